"""The build hook that adds the caches of the built-in pipelines to the wheel, so that a first run builds none.

The options are in pyproject.toml. A cache file is named by the content of its sources, so a stale one is never used.
"""

import os
import shutil
import subprocess
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from hatchling.builders.hooks.plugin.interface import BuildHookInterface
from packaging.requirements import Requirement

PRECOMPILED_PACKAGE = "clinicas_precompiled"
# Pipelines share their first steps, so in reverse order concurrent processes rarely build the same cache.
PREPARE_SCRIPT = """
import sys
from pathlib import Path
_, name, *search_path = sys.argv
sys.path[:0] = search_path  # pip's build isolation removes the directories of an editable install from PYTHONPATH
import clinicas
for step in reversed(clinicas.load(name).steps):
    step.annotator.prepare()
for directory in map(Path, search_path):
    for path in directory.glob("clinicas_*/**/*.yaml"):
        clinicas.YamlFile.read(path)
"""


class PrecompileHook(BuildHookInterface):
    def dependencies(self):
        return [line for line in self.metadata.core.dependencies if Requirement(line).name in self.config["libraries"]]

    def initialize(self, version, build_data):
        self._temp_directory = tempfile.TemporaryDirectory()
        site_directory = Path(self._temp_directory.name)
        self._register_plugins(site_directory)
        # As a package on the search path, it also hides the caches of an installed Clinicas from the build.
        cache_directory = site_directory / PRECOMPILED_PACKAGE
        cache_directory.mkdir()
        (cache_directory / "__init__.py").touch()
        source_directories = {Path(self.root, package).parent for package in self.build_config.packages}
        environment = os.environ | {"CLINICAS_CACHE": str(cache_directory)}

        def prepare_pipeline(name):
            command = [sys.executable, "-c", PREPARE_SCRIPT, name, site_directory, *source_directories]
            subprocess.run(command, cwd=site_directory, env=environment, check=True)

        with ThreadPoolExecutor(os.process_cpu_count()) as executor:
            list(executor.map(prepare_pipeline, self.config["pipelines"]))
        build_data["force_include"][str(cache_directory)] = PRECOMPILED_PACKAGE

    def finalize(self, version, build_data, artifact_path):
        self._temp_directory.cleanup()

    def _register_plugins(self, site_directory):
        """Write the entry points and the renamed packages of the project to `site_directory`, as an installer would."""
        metadata_directory = site_directory / f"clinicas-{self.metadata.version}.dist-info"
        metadata_directory.mkdir()
        (metadata_directory / "METADATA").write_text("Name: clinicas\n")
        lines = [f"{name} = {module}" for name, module in self.metadata.core.entry_points["clinicas"].items()]
        (metadata_directory / "entry_points.txt").write_text("\n".join(["[clinicas]", *lines]))
        for source, package in self.build_config.force_include.items():
            shutil.copytree(source, site_directory / package)
