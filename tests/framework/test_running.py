import json
import os
import pickle
import random
import re
import resource
import signal
import subprocess
import time
from functools import partial

import pytest

import clinicas
from clinicas import ClinicasError
from clinicas.pipeline import worker_pool
from clinicas.runtime.checkpoint import CHECKPOINT_NAME, open_checkpoint
from support import COMMAND, TOYS, run_cli


def format_jsonl(*texts):
    return "".join(json.dumps({"id": f"n{number}", "text": text}) + "\n" for number, text in enumerate(texts))


def read_ids(path):
    return [json.loads(line)["id"] for line in path.read_text().splitlines()]


@pytest.fixture
def large_input(write_file):
    return write_file("notes.jsonl", format_jsonl(*(f"Note {number}: cough, no fever." for number in range(2000))))


def test_summary_shows_codes_with_evidence(toy):
    result = run_cli("run", *toy, "-", input="Dry cough \x1b[2J today. No fever.")
    assert "COUGH    A toy\n           Dry [cough] ?[2J today.\n" in result.stdout
    assert "negated: fever" in result.stdout
    assert "1 document (1 coded)" in result.stderr


def test_failed_document_does_not_affect_other_documents(toy, write_file, tmp_path):
    notes = write_file(
        "notes.jsonl", format_jsonl("cough", "RAISE secret", "DIE", "HANG", "fever") + '{"text": secret\n'
    )
    result = run_cli("run", *toy, notes, "-o", tmp_path / "out.jsonl", "--time-limit", 1.5, status=1)
    assert read_ids(tmp_path / "out.jsonl") == ["n0", "n4"]
    manifest = (tmp_path / "out.jsonl.manifest.json").read_text()
    for report in (result.stderr, manifest):
        assert "secret" not in report
        assert f"n1: {notes}, line 2: step 'trouble' failed: KeyError" in report
        assert f"n2: {notes}, line 3: its worker process died" in report
        assert f"n3: {notes}, line 4: it exceeded the time limit" in report
        assert re.search("line 6: .*JSON", report)


def test_workers_give_the_same_bytes_in_order(toy, large_input, tmp_path):
    for count in (1, 3):
        run_cli("run", *toy, large_input, "-o", tmp_path / f"{count}.jsonl", "--workers", count)
    assert (tmp_path / "1.jsonl").read_bytes() == (tmp_path / "3.jsonl").read_bytes()
    assert read_ids(tmp_path / "3.jsonl") == read_ids(large_input)


@pytest.mark.parametrize("fork", [True, False])
def test_pipe_with_workers(write_file, monkeypatch, fork):
    monkeypatch.setattr(worker_pool, "_USE_FORK", fork)
    steps = "[{use: tokens}, {use: trouble}, {use: spotter}, {use: pattern, with: {type: N, patterns: '(?P<n>\\d+)'}}]"
    pipeline = clinicas.load(
        write_file("p.yaml", f"types: {{N: {{features: {{n: int}}}}}}\nsteps: {steps}"), plugins=[TOYS]
    )
    texts = [f"cough {number}" for number in range(600)]
    expected = list(map(clinicas.to_record, pipeline.pipe(texts)))
    assert list(map(clinicas.to_record, pipeline.pipe(texts, workers=2))) == expected
    assert pickle.loads(pickle.dumps(pipeline))("fever").mentions


def test_pipe_raises_or_keeps_going(toy):
    pipeline = clinicas.load(toy[0], plugins=[TOYS])
    assert [bool(doc.error) for doc in pipeline.pipe(["a", "RAISE", None], keep_going=True)] == [False, True, True]
    with pytest.raises(ClinicasError, match="document 2: step 'trouble' failed"):
        list(pipeline.pipe(["a", "RAISE"]))


def test_manifest_records_run_configuration(toy, write_file, tmp_path):
    words = write_file("words.txt", "rash")
    run_cli("run", *toy, write_file("a.txt", "rash"), "-o", tmp_path / "o.csv", "--set", f"spotter.file={words}")
    manifest = json.loads((tmp_path / "o.csv.manifest.json").read_text())
    assert manifest["pipeline"]["steps"][2]["with"]["file"] == str(words)
    assert len(manifest["resources"][str(words)]) == 64
    assert manifest["counts"] == {"documents": 1, "coded": 1, "mentions": 1, "codes": 1}
    assert {"clinicas", "spotter"} <= manifest["versions"].keys() | manifest["seconds_by_step"].keys()


def test_input_is_never_overwritten(toy, write_file, tmp_path):
    notes = write_file("in/notes.jsonl", format_jsonl("cough"))
    (tmp_path / "link.jsonl").symlink_to(notes)
    for output in ([notes], [tmp_path / "link.jsonl"], [notes.parent, "--to", "brat"]):
        assert "would overwrite the input" in run_cli("run", *toy, notes.parent, "-o", *output, status=2).stderr
    assert notes.read_text() == format_jsonl("cough")


def test_output_directory_is_replaced_only_if_unmodified(write_file, tmp_path):
    command = ["convert", write_file("a.txt", "cough"), "--to", "brat", "-o", tmp_path / "out"]
    run_cli(*command)
    run_cli(*command)
    corrected = write_file("out/a.ann", "T1\tDisorder 0 5\tcough\n")
    assert "contains other files" in run_cli(*command, status=2).stderr
    assert corrected.read_text().startswith("T1")


def test_file_names_are_unique_and_inside_output_directory(write_file, tmp_path):
    names = ["a", "a", "../up", "/abs", "..", "", "CON", "x" * 400, "a/b", "a\\b"]
    notes = write_file(
        "n.jsonl", "".join(json.dumps({"id": id, "text": str(index)}) + "\n" for index, id in enumerate(names))
    )
    run_cli("convert", notes, "--to", "brat", "-o", tmp_path / "deep/out")
    assert {path.parent for path in tmp_path.rglob("*.txt")} == {tmp_path / "deep/out"}
    assert sorted(path.read_text() for path in tmp_path.rglob("*.txt")) == list("0123456789")


def test_unsupported_option_is_rejected(write_file, tmp_path):
    result = run_cli("convert", write_file("a.txt", "x"), "--to", "brat", "-o", tmp_path / "out", "--no-text", status=2)
    assert "--no-text does not apply" in result.stderr


def interrupt_run(command, log_path, signal_number, delay):
    """Start a run, and send it a signal `delay` seconds after it has added batches to its write-ahead log."""

    def get_log_size():
        return log_path.stat().st_size if log_path.exists() else 0

    min_size = get_log_size() + 500_000
    restore_sigint = partial(signal.signal, signal.SIGINT, signal.SIG_DFL)  # a background job inherits SIG_IGN
    options = {"stderr": subprocess.PIPE, "start_new_session": True, "preexec_fn": restore_sigint}
    process = subprocess.Popen([*COMMAND, *map(str, command)], **options)
    while process.poll() is None and get_log_size() < min_size:
        time.sleep(0.002)
    time.sleep(delay)
    (os.killpg if signal_number == signal.SIGINT else os.kill)(process.pid, signal_number)
    message = process.communicate()[1].decode()  # returns only after the workers have exited
    assert process.returncode != 0
    assert "Traceback" not in message
    return message


@pytest.mark.parametrize("output", [["out.jsonl"], ["out.csv"], ["out", "--to", "brat"]])
def test_killed_run_resumes_with_identical_output(toy, write_file, tmp_path, output):
    notes = write_file("notes.jsonl", format_jsonl(*(f"{number} cough" + " " * 2000 for number in range(1500))))
    target, expected = tmp_path / output[0], tmp_path / "whole" / output[0]
    run_cli("run", *toy, notes, "-o", expected, *output[1:])
    options = ["--set", "trouble.delay_seconds=0.003", "--workers", 2, "--resume"]
    command = ["run", *toy, notes, *options, "-o", target, *output[1:]]
    log_path = tmp_path / f"{output[0]}.partial/{CHECKPOINT_NAME}-wal"
    rng = random.Random(output[0])
    for signal_number in (signal.SIGKILL, signal.SIGINT, signal.SIGKILL):
        message = interrupt_run(command, log_path, signal_number, rng.uniform(0, 0.04))
        assert not target.exists()
        assert not list(tmp_path.glob("*.manifest.json"))
        assert ("--resume" in message) == (signal_number == signal.SIGINT)
    assert "1,500 documents" in run_cli(*command).stderr

    def read_files(path):
        return {file.name: file.read_bytes() for file in (path.iterdir() if path.is_dir() else [path])}

    assert read_files(target) == read_files(expected)
    assert not list(tmp_path.glob("*.partial"))


def test_run_resumes_after_full_disk_unless_configuration_changed(toy, large_input, tmp_path):
    def limit_file_size():
        signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
        resource.setrlimit(resource.RLIMIT_FSIZE, (800_000, 800_000))

    command = ["run", *toy, large_input, "-o", tmp_path / "out.jsonl"]
    assert "--resume" in run_cli(*command, status=2, preexec_fn=limit_file_size).stderr
    assert not (tmp_path / "out.jsonl").exists()
    assert "changed: pipeline" in run_cli(*command, "--resume", "--set", "spotter.limit=1", status=2).stderr
    original = large_input.read_bytes()
    large_input.write_bytes(original.replace(b"cough", b"tough", 1))
    assert "changed: input" in run_cli(*command, "--resume", status=2).stderr
    large_input.write_bytes(original)
    run_cli(*command, "--resume")
    assert read_ids(tmp_path / "out.jsonl") == read_ids(large_input)


def test_two_first_runs_share_a_cache(write_file, tmp_path):
    write_file("site/clinicas_precompiled/__init__.py", "")  # hides the installed caches
    environment = {**os.environ, "CLINICAS_CACHE": str(tmp_path / "cache"), "PYTHONPATH": str(tmp_path / "site")}
    command = [*COMMAND, "run", "clinical", write_file("a.txt", "Pneumonia. Seen by Dr Zyxwv."), "--to", "jsonl"]
    runs = [subprocess.Popen(command, stdout=subprocess.PIPE, env=environment) for _ in range(2)]
    outputs = {run.communicate()[0] for run in runs}
    outputs.add(subprocess.check_output(command, env=environment))
    assert len(outputs) == 1
    assert b"J18.9" in outputs.pop()
    assert not any(b"zyxwv" in path.read_bytes().lower() for path in tmp_path.glob("cache/*"))


def test_corrupt_cache_is_rebuilt(tmp_path, monkeypatch):
    monkeypatch.setenv("CLINICAS_CACHE", str(tmp_path))
    assert clinicas.cached("x", [], lambda: b"first") == clinicas.cached("x", [], lambda: b"second")
    (stored,) = tmp_path.iterdir()
    stored.write_bytes(stored.read_bytes()[:-1])
    assert clinicas.cached("x", [], lambda: b"third") == b"third"


def test_checkpoint_is_locked_against_a_second_run(write_file, tmp_path):
    (tmp_path / "out.jsonl.partial").mkdir()
    with open_checkpoint(tmp_path / "out.jsonl.partial"):
        pass
    with open_checkpoint(tmp_path / "out.jsonl.partial"):  # an existing database, with no write yet
        result = run_cli("convert", write_file("a.txt", "x"), "-o", tmp_path / "out.jsonl", status=2)
    assert "another run is writing" in result.stderr


def test_corrupt_checkpoint_is_reported(write_file, tmp_path):
    write_file(f"out.jsonl.partial/{CHECKPOINT_NAME}", "x" * 2000)
    assert "is corrupt" in run_cli("convert", write_file("a.txt", "x"), "-o", tmp_path / "out.jsonl", status=2).stderr
