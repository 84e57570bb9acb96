"""Clinicas and a new plugin, built as wheels and installed outside the checkout."""

import json
import os
import subprocess
import sys
import venv

import pytest

from support import ROOT


def run_command(*command, **options):
    result = subprocess.run(command, capture_output=True, text=True, **options)
    assert result.returncode == 0, result.stdout + result.stderr
    return result.stdout


@pytest.fixture(scope="module")
def install_directory(tmp_path_factory):
    """A directory whose `env` is a new virtual environment with the Clinicas wheel and no extras."""
    directory = tmp_path_factory.mktemp("install")
    venv.create(directory / "env")
    run_command(sys.executable, "-m", "pip", "wheel", "--no-deps", "--wheel-dir", directory, ROOT)
    install_packages(directory, *directory.glob("*.whl"))
    return directory


def install_packages(directory, *packages):
    python = directory / "env/bin/python"
    run_command(sys.executable, "-m", "pip", "--python", python, "install", "--no-compile", *packages)


def run_clinicas(directory, *arguments, **options):
    return run_command(directory / "env/bin/clinicas", *arguments, cwd=directory, **options)


@pytest.mark.xdist_group("install")
def test_installed_wheel_assigns_expected_codes(install_directory):
    note_path = ROOT / "docs/examples/notes/clinic-visit.txt"
    record = json.loads(run_clinicas(install_directory, "run", "clinical", note_path, "--to", "jsonl"))
    assert [code["code"] for code in record["codes"]] == ["J18.9", "I10", "E11.9", "M25.562"]


@pytest.mark.xdist_group("install")
@pytest.mark.parametrize("name", ["clinical", "lookup", "radiology", "entities"])
def test_first_run_builds_no_cache(install_directory, tmp_path, name):
    environment = os.environ | {"CLINICAS_CACHE": str(tmp_path)}
    run_clinicas(install_directory, "run", name, ROOT / "docs/examples/notes", env=environment)
    assert not list(tmp_path.iterdir())


@pytest.mark.xdist_group("install")
def test_generated_plugin_installs_passes_its_tests_and_runs_with_two_workers(install_directory):
    run_clinicas(install_directory, "new-plugin", "clinicas-smoking")
    plugin_directory = install_directory / "clinicas-smoking"
    install_packages(install_directory, f"{plugin_directory}[test]")
    assert "2 passed" in run_command(install_directory / "env/bin/pytest", cwd=plugin_directory)

    descriptor = "steps:\n  - include: smoking\n    with: {smoking: {words: [smoker, vaper]}}\n"
    (install_directory / "custom.yaml").write_text(descriptor)
    (install_directory / "notes.jsonl").write_text('{"text": "Former vaper. Not a smoker."}\n' * 600)
    output = run_clinicas(install_directory, "run", "custom.yaml", "notes.jsonl", "--workers", "2", "--to", "jsonl")
    annotations = [annotation for line in output.splitlines() for annotation in json.loads(line)["annotations"]]
    values = [(annotation["features"]["status"], annotation["negated"]) for annotation in annotations]
    assert values == [("former", False), ("current", True)] * 600
