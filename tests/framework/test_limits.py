"""Input that exceeds a limit is rejected, in a process with a memory limit."""

import resource
import struct
import zipfile

import pytest

from clinicas import limits
from support import run_cli


def limit_memory():
    resource.setrlimit(resource.RLIMIT_AS, (1 << 30, 1 << 30))


def run_failing_command(*arguments, status=2):
    return run_cli(*arguments, status=status, preexec_fn=limit_memory, timeout=60).stderr


ALIASES = "a0: &a0 [x, x]\n" + "".join(f"a{n}: &a{n} [*a{n - 1}, *a{n - 1}, *a{n - 1}]\n" for n in range(1, 30))


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (ALIASES, "counting aliases"),
        ("steps: &a [*a]", "nested deeper"),
        ("steps: " + "[" * 100_000, "nested deeper"),
        ("#" * (limits.YAML_BYTES + 1), "the limit is 5,000,000"),
    ],
    ids=["aliases", "self-reference", "nesting", "size"],
)
def test_yaml_limits(write_file, text, message):
    assert message in run_failing_command("check", write_file("p.yaml", text))


@pytest.mark.parametrize("name", ["note.txt", "notes.jsonl", "notes.csv", "notes.pubtator"])
def test_line_larger_than_memory_is_rejected(write_file, name):
    path = write_file(name, {"notes.csv": "id,text\n1,", "notes.pubtator": "1|t|"}.get(name, "") + "a" * (2 << 20))
    with path.open("ab") as file:
        file.truncate(1 << 30)  # sparse
    assert "limit" in run_failing_command("convert", path)


def test_oversized_document_does_not_abort_the_run(write_file):
    notes = write_file("n.csv", f"id,text\n1,{'a' * (limits.DOCUMENT_CHARACTERS + 1)}\n2,fine\n")
    stderr = run_failing_command("convert", notes, status=1)
    assert "line 2: the text has 5,000,001 characters, and the limit is 5,000,000" in stderr
    assert "2 documents (1 failed)" in stderr


def test_deeply_nested_json_is_rejected(write_file):
    assert "nested too deeply" in run_failing_command(
        "convert", write_file("n.jsonl", '{"text": "", "meta": ' + "[" * 100_000), status=1
    )


def test_oversized_workbook_is_rejected(tmp_path):
    path = tmp_path / "n.xlsx"
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("xl/sharedStrings.xml", "a" * 12345)
    path.write_bytes(path.read_bytes().replace(struct.pack("<I", 12345), struct.pack("<I", limits.WORKBOOK_BYTES + 1)))
    assert "unpacked it has" in run_failing_command("convert", path)
