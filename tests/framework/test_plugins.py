import os
import subprocess

import pytest

from support import COMMAND, run_cli

CONFLICTING_PLUGIN = """
from clinicas import Annotator, hookimpl
from clinicas_types import Annotation

class Duplicate(Annotator):
    name = "duplicate"
    def process(self, doc):
        doc.meta["by"] = __name__

class BuiltinNameConflict(Duplicate):
    name = "tokens"

class Mention(Annotation):
    pass

@hookimpl
def clinicas_annotators():
    return [Duplicate, BuiltinNameConflict]

@hookimpl
def clinicas_types():
    return [Mention]
"""


@pytest.fixture
def plugin_environment(write_file, tmp_path):
    """An environment with one plugin that cannot be imported, and two with conflicting names."""
    for name, source in {
        "broken": "import no_such_module",
        "left": CONFLICTING_PLUGIN,
        "right": CONFLICTING_PLUGIN,
    }.items():
        write_file(f"site/{name}_plugin.py", source)
        write_file(f"site/{name}_package-1.0.dist-info/METADATA", f"Name: {name}-package\nVersion: 1.0\n")
        write_file(f"site/{name}_package-1.0.dist-info/entry_points.txt", f"[clinicas]\n{name} = {name}_plugin\n")
    return {**os.environ, "PYTHONPATH": str(tmp_path / "site")}


def test_faulty_plugins_do_not_stop_other_pipelines(plugin_environment):
    assert "present: cough" in run_cli("run", "lookup", "-", input="cough", env=plugin_environment).stdout


def test_list_reports_plugin_errors_with_their_packages(plugin_environment):
    warnings = run_cli("list", env=plugin_environment).stderr
    assert "broken_plugin of broken-package failed to load: ModuleNotFoundError" in warnings
    assert "right-package and left-package both have the annotator 'duplicate'" in warnings
    assert "left-package and clinicas both have the type 'Mention'" in warnings


def test_debug_prints_traceback_of_installed_plugin(plugin_environment):
    result = subprocess.run([*COMMAND, "--debug", "list"], env=plugin_environment, capture_output=True, check=True)
    assert b'broken_plugin.py", line 1, in <module>' in result.stderr


def test_package_prefix_resolves_name_conflict(plugin_environment, write_file):
    def run_annotator(use, status):
        pipeline = write_file("p.yaml", f"steps: [{{use: '{use}'}}]")
        return run_cli("run", pipeline, "-", "--to", "jsonl", input="x", env=plugin_environment, status=status)

    assert "'left-package:duplicate' or 'right-package:duplicate'" in run_annotator("duplicate", 2).stderr
    assert '"by":"right_plugin"' in run_annotator("right-package:duplicate", 0).stdout
    assert "broken-package failed to load" in run_annotator("missing", 2).stderr


def test_plugin_file_with_a_failing_hook_is_an_error(write_file):
    path = write_file("failing.py", "import clinicas\n@clinicas.hookimpl\ndef clinicas_writers():\n    raise OSError\n")
    assert "failed to load" in run_cli("check", "text", "--plugin", path, status=2).stderr


def test_new_plugin_overwrites_nothing(write_file, tmp_path):
    write_file("clinicas-x/existing.txt", "")
    assert "already exists" in run_cli("new-plugin", tmp_path / "clinicas-x", status=2).stderr
    assert "not a valid package name" in run_cli("new-plugin", tmp_path / "1 x", status=2).stderr


def test_list_and_describe_accept_a_type_without_docstring(write_file):
    plugin = write_file("undocumented.py", CONFLICTING_PLUGIN.replace("Mention", "Undocumented"))
    rows = [line.split() for line in run_cli("list", "--plugin", plugin).stdout.splitlines()]
    assert ["Undocumented", "undocumented.py"] in rows
    assert "Undocumented (type)" in run_cli("describe", "Undocumented", "--plugin", plugin).stdout


FORMATS_PLUGIN = """
from clinicas import Document, FileWriter, Origin, Output, Raw, Reader, hookimpl

class SiteReader(Reader):
    name = "site"
    endings = (".txt",)
    def split(self, path, name):
        yield Raw(name, Origin(str(path)))
    def parse(self, raw):
        return Document("from the plugin", raw.id)

class SiteWriter(FileWriter):
    name = "site"
    endings = (".csv",)
    def render(self, doc):
        return Output(doc.text.encode())

clinicas_readers = hookimpl(lambda: [SiteReader])
clinicas_writers = hookimpl(lambda: [SiteWriter])
"""


def test_shadowed_reader_and_writer_are_reported(write_file, tmp_path):
    write_file("notes/a.txt", "x")
    plugin, output = write_file("site.py", FORMATS_PLUGIN), tmp_path / "out.csv"
    command = ["convert", write_file("notes/b.txt", "x").parent, "-o", output, "--plugin", plugin]
    report = run_cli(*command).stderr
    assert report.count("`--from site` or `--from text`") == report.count("`--to site` or `--to csv`") == 1
    assert "warning" not in run_cli(*command, "--from", "site", "--to", "site").stderr
    assert output.read_text() == "from the plugin" * 2
    assert "warning" not in run_cli("convert", write_file("a.jsonl", '{"text": "x"}'), "--plugin", plugin).stderr
