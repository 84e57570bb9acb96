import io
import os
import re
import signal
import subprocess
import sys

import clinicas
from clinicas import YamlFile
from clinicas.components.registry import get_registry
from clinicas.io import Inputs
from clinicas.pipeline import main_process
from clinicas.runtime import Runner
from clinicas_formats.jsonl import JsonLinesWriter
from support import run_cli


def test_run_imports_only_the_code_that_it_uses(write_file):
    result = run_cli("run", "lookup", write_file("a.txt", "No cough."), env=os.environ | {"PYTHONVERBOSE": "1"})
    modules = set(re.findall(r"^import '([\w.]+)'", result.stderr, re.MULTILINE))
    assert "clinicas_concepts.dictionary" in modules
    assert not modules & {"scipy", "rich", "ssl", "jinja2", "clinicas_tagger.model", "clinicas_coding.rules.engine"}


def test_warm_run_of_one_note_needs_no_worker_or_yaml_parser(write_file):
    for _ in range(2):  # the first run may build caches
        result = run_cli("run", "lookup", write_file("a.txt", "No cough."), env=os.environ | {"PYTHONVERBOSE": "1"})
    assert "negated: cough" in result.stdout
    assert not re.search(r"^import '(multiprocessing|ruamel)", result.stderr, re.MULTILINE)


def test_slow_note_moves_from_main_process_to_worker(write_file, monkeypatch):
    monkeypatch.setattr(main_process, "TIMEOUT_SECONDS", 0.05)
    steps = "[{use: pattern, with: {type: N, patterns: '(a+)+b'}}]"
    pipeline = clinicas.load(write_file("p.yaml", f"types: {{N: {{}}}}\nsteps: {steps}"))
    inputs = Inputs([write_file("slow.txt", "a" * 60), write_file("fast.txt", "aab")])
    total = Runner(pipeline, inputs, JsonLinesWriter(), timeout=0.5).write_to_stream(io.BytesIO())
    assert (total.counts["documents"], total.counts["failed"]) == (2, 1)
    assert "exceeded the time limit of 0.5 s" in total.failures[0]
    assert signal.getsignal(signal.SIGALRM) is signal.SIG_DFL


def test_cached_yaml_file_equals_parsed_file():
    path = get_registry().pipelines.get("clinical")
    cached_file, parsed_file = YamlFile.read(path), YamlFile.parse(path.read_text("utf-8"), path, path.parent)
    assert cached_file.root is None
    assert cached_file.data == parsed_file.data
    assert cached_file.data["description"].folder == path.parent
    assert cached_file.get_location("steps", 1) == parsed_file.get_location("steps", 1)


def test_user_yaml_file_is_not_cached(write_file, tmp_path, monkeypatch):
    get_registry()
    monkeypatch.setenv("CLINICAS_CACHE", str(tmp_path / "cache"))
    assert YamlFile.read(write_file("a.yaml", "key: value")).data == {"key": "value"}
    assert not (tmp_path / "cache").exists()


def test_python_api_imports_only_the_annotators_that_it_uses():
    program = "import clinicas, sys; clinicas.load('lookup')('No cough.'); print(*sys.modules)"
    for _ in range(2):  # the first run may build the index of annotators
        modules = set(subprocess.check_output([sys.executable, "-c", program], text=True).split())
    assert "clinicas_concepts.dictionary" in modules
    assert not modules & {"typer", "clinicas_concepts.linking.linker", "clinicas_exchange.readers"}


def test_third_party_plugin_imports_stay_eager(write_file):
    write_file("site/side_effect.py", "print('imported for its side effect')")
    plugin_path = write_file("plugin.py", "import side_effect")
    result = run_cli(
        "list", "--plugin", plugin_path, env=os.environ | {"PYTHONPATH": str(plugin_path.with_name("site"))}
    )
    assert "imported for its side effect" in result.stdout
