"""Helpers shared by tests and benchmarks."""

import os
import shutil
import subprocess
import sys
from functools import cache
from pathlib import Path

import pytest

import clinicas

ROOT = Path(__file__).parent.parent
TOYS = ROOT / "tests/toy_plugin.py"
COMMAND = [str(Path(sys.executable).with_name("clinicas"))]


def skip_or_fail(reason):
    """Skip for want of something outside the project. In CI, everything must be there."""
    if os.environ.get("CI"):
        pytest.fail(reason)
    pytest.skip(reason)


def get_shared_path(relative):
    """A path in the folder of outside data, such as `data/e3c/dev.jsonl`."""
    folder = os.environ.get("CLINICAS_SHARED")
    if not folder or not Path(folder, relative).exists():
        skip_or_fail(f"needs {relative} in the folder that CLINICAS_SHARED names")
    return Path(folder, relative).resolve()


def load_in_java(typesystem, *files):
    """What Java UIMA sees in XMI files, loaded strictly: one sorted line for each indexed structure."""
    if not (shutil.which("java") and Path("/usr/share/java/uimaj-core.jar").exists()):
        skip_or_fail("needs Java and Debian's libuima-core-java")
    result = subprocess.run([get_shared_path("tools/uima-load"), typesystem, *files], capture_output=True, text=True)
    assert result.returncode == 0, result.stderr
    return result.stdout


def run_cli(*arguments, status=0, **options):
    """Run the installed command, and check its exit status."""
    result = subprocess.run([*COMMAND, *map(str, arguments)], capture_output=True, encoding="utf-8", **options)
    assert result.returncode == status, result.stdout + result.stderr
    assert "Traceback" not in result.stderr
    return result


@cache
def load_pipeline(name):
    """A built-in pipeline, loaded once for all tests."""
    return clinicas.load(name)
