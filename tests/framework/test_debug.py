"""`--debug` prints the traceback of a plugin's exception, without local variables."""

import subprocess

import pytest

from support import COMMAND, run_cli

PLUGIN = """
from clinicas import Annotator, Document, FileWriter, Origin, Output, Raw, Reader, hookimpl

def raise_error(text, stage):
    if stage in text:
        raise ValueError("injected fault")

class FaultyReader(Reader):
    name = "faulty"
    def split(self, path, name):
        raise_error(path.read_text(), "split")
        yield Raw(name, Origin(str(path)), path.read_text())
    def parse(self, raw):
        raise_error(raw.data, "parse")
        return Document(raw.data, raw.id)

class FaultyAnnotator(Annotator):
    name = "faulty"
    def process(self, doc):
        raise_error(doc.text, "process")

class FaultyWriter(FileWriter):
    name = "faulty"
    def render(self, doc):
        raise_error(doc.text, "render")
        return Output()

clinicas_readers = hookimpl(lambda: [FaultyReader])
clinicas_annotators = hookimpl(lambda: [FaultyAnnotator])
clinicas_writers = hookimpl(lambda: [FaultyWriter])
"""


def run_with_debug(*arguments, **options):
    return subprocess.run([*COMMAND, *arguments, "--debug"], capture_output=True, text=True, **options).stderr


@pytest.mark.parametrize("stage", ["split", "parse", "process", "render"])
def test_debug_prints_traceback_without_note_text(write_file, stage):
    descriptor, note = write_file("p.yaml", "steps: [{use: faulty}]"), write_file("note.txt", f"Zyxwv {stage}")
    arguments = [
        "run",
        descriptor,
        note,
        "--from",
        "faulty",
        "--to",
        "faulty",
        "--plugin",
        write_file("faulty.py", PLUGIN),
    ]
    assert "injected fault" not in run_cli(*arguments, status=2 if stage == "split" else 1).stderr
    report = run_with_debug(*arguments)
    assert f", in {stage}\n" in report
    assert "ValueError: injected fault" in report
    assert "Zyxwv" not in report


def test_debug_prints_traceback_of_plugin_file_that_fails_to_load(write_file):
    report = run_with_debug("list", "--plugin", write_file("broken.py", "\nimport no_such_module"))
    assert 'broken.py", line 2, in <module>' in report


def test_plugin_command_keeps_its_own_debug_option(write_file):
    source = """
from pathlib import Path
from clinicas import hookimpl

def echo(debug: bool = False, plugin: Path | None = None):
    print(debug)

clinicas_commands = hookimpl(lambda: [echo])
"""
    assert run_cli("echo", "--debug", "--plugin", write_file("echo.py", source)).stdout == "True\n"
