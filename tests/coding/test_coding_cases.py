"""End-to-end cases for the `clinical` and `radiology` pipelines."""

from functools import cache
from pathlib import Path

import pytest

import clinicas


@cache
def load_pipeline(header):
    name, *settings = header.strip("[]").split()
    return clinicas.load(name, [f"rule-coder.{setting}" for setting in settings])


def read_cases():
    for path in sorted(Path(__file__).parent.glob("*_cases.txt")):
        for line in path.read_text("utf-8").splitlines():
            if line.startswith("["):
                header = line
            elif line and not line.startswith("#"):
                text, codes = line.split(" =>")
                yield pytest.param(header, text.replace(" // ", "\n"), codes.split(), id=text[:60])


@pytest.mark.parametrize(("header", "text", "expected_codes"), list(read_cases()))
def test_note_gets_expected_codes(header, text, expected_codes):
    assert sorted(code.code for code in load_pipeline(header)(text).codes) == sorted(expected_codes)
