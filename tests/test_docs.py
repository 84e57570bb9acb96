"""Runs the code blocks of each page in a directory that contains only the examples. See CONTRIBUTING.md."""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from support import ROOT, run_cli

PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
CODE_BLOCK = re.compile(r"^```(\w*)([^\n]*)\n(.*?)^```$", re.MULTILINE | re.DOTALL)
OUTPUT_SEPARATOR = "\0"


def run_command(command, directory):
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    result = subprocess.run(command, cwd=directory, env={**os.environ, "PATH": path}, capture_output=True, text=True)
    assert result.returncode == 0, f"{command[-1]}\n{result.stdout}{result.stderr}"
    return result.stdout


def normalize_lines(text):
    return [" ".join(line.split()) for line in text.splitlines() if line.strip() not in ("", "...")]


def assert_output_matches(expected, actual):
    """Assert that the lines of `expected` are a subsequence of the lines of `actual`, ignoring whitespace."""
    remaining_lines = iter(normalize_lines(actual))
    for line in normalize_lines(expected):
        if line not in remaining_lines:
            raise AssertionError(f"line {line!r} is missing or out of order in:\n{actual}")


def check_code_blocks(markdown, directory):
    """Run the shell blocks of `markdown` in order, then its Python blocks as one script, and check the outputs."""
    python_blocks, expected_python_outputs = [], []
    shell_output = None  # None unless the last executable block was a shell block
    for language, options, code in CODE_BLOCK.findall(markdown):
        if title := re.search(r'title="(.+?)"', options):
            (directory / title[1]).parent.mkdir(parents=True, exist_ok=True)
            (directory / title[1]).write_text(code, "utf-8")
        elif "output" in options and shell_output is None:
            expected_python_outputs[-1] += code
        elif "output" in options:
            assert_output_matches(code, shell_output)
        elif language == "sh" and "no-run" not in options:
            shell_output = run_command(["bash", "-euo", "pipefail", "-c", code], directory)
        elif language == "python" and "no-run" not in options:
            python_blocks.append(code)
            expected_python_outputs.append("")
            shell_output = None
    if python_blocks:
        script = f"print({OUTPUT_SEPARATOR!r}, flush=True)\n".join(python_blocks)
        outputs = run_command([sys.executable, "-c", script], directory).split(OUTPUT_SEPARATOR)
        for expected, actual in zip(expected_python_outputs, outputs, strict=True):
            assert_output_matches(expected, actual)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_code_blocks_run(page, tmp_path):
    shutil.copytree(ROOT / "docs/examples", tmp_path / "examples")
    shutil.copytree(ROOT / "docs/examples", tmp_path / "docs/examples")
    check_code_blocks(page.read_text("utf-8"), tmp_path)


@pytest.mark.parametrize(("language", "template"), [("sh", "echo {}"), ("python", "print({!r})")])
@pytest.mark.parametrize("incorrect_output", ["d", "c\nb", "b\nb", "a"])
def test_incorrect_output_is_detected(language, template, incorrect_output, tmp_path):
    a, b, c = map(template.format, "abc")
    markdown = f"```{language}\n{a}\n```\n```{language}\n{b}\n{c}\n```\n```text output\n"
    check_code_blocks(f"{markdown}b\nc\n```", tmp_path)
    with pytest.raises(AssertionError, match="missing or out of order"):
        check_code_blocks(f"{markdown}{incorrect_output}\n```", tmp_path)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_relative_link_targets_exist(page):
    links = re.findall(
        r"\]\((?!https?:|#)([^)#]+)", re.sub("`[^`\n]+`", "", CODE_BLOCK.sub("", page.read_text("utf-8")))
    )
    assert [link for link in links if not (page.parent / link).exists()] == []


def test_reference_is_up_to_date():
    assert run_cli("describe", "--markdown").stdout == (ROOT / "docs/reference.md").read_text("utf-8")
