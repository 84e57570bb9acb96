"""Start-up, workers and note length: `python tests/benchmarks/scale.py [startup] [workers] [length]`."""

import os
import re
import subprocess
import sys
import tempfile
import time
from collections import deque
from unittest import mock

from measurement import (
    measure_call,
    measure_command,
    measure_min_seconds,
    print_header,
    print_row,
    run_benchmarks,
    scale_count,
)
from workloads import SHORT_REPORT, build_long_note, generate_notes, write_notes

import clinicas

PYTHON_PROGRAM = "import sys, clinicas; clinicas.load(sys.argv[1])(sys.argv[2])"
NOTE_COUNT = scale_count(40_000)


def benchmark_startup():
    note_path = write_notes([SHORT_REPORT])
    print_header("One note", "Command", "Python", "Command, with an empty CLINICAS_CACHE")
    for name in ("lookup", "entities", "clinical"):
        with mock.patch.dict(os.environ, CLINICAS_CACHE=tempfile.mkdtemp(dir=".")):
            first_seconds = measure_command("run", name, note_path).seconds
            command_seconds = measure_min_seconds("run", name, note_path, repeat_count=5)
            program = [sys.executable, "-c", PYTHON_PROGRAM, name, SHORT_REPORT]
            python_seconds = min(measure_call(subprocess.check_call, program) for _ in range(5))
        print_row(f"`{name}`", *(f"{seconds:.2f} s" for seconds in (command_seconds, python_seconds, first_seconds)))


def measure_run(texts, worker_count):
    """Return the seconds after start-up of `clinicas run` with one core for each worker."""
    options = "-o", "output.jsonl", "--workers", worker_count
    startup_seconds = measure_min_seconds("run", "clinical", write_notes(texts[:1]), *options, core_count=worker_count)
    usage = measure_command("run", "clinical", write_notes(texts), *options, core_count=worker_count)
    return usage.seconds - startup_seconds


def benchmark_workers():
    texts = generate_notes(NOTE_COUNT)
    print_header(f"`clinical` on {NOTE_COUNT:,} notes", "One worker, notes/s", "Two workers", "Speedup")

    def print_speeds(label, serial_seconds, parallel_seconds):
        speeds = (f"{len(texts) / seconds:,.0f}" for seconds in (serial_seconds, parallel_seconds))
        print_row(label, *speeds, f"{serial_seconds / parallel_seconds:.2f}")

    print_speeds("`clinicas run`", measure_run(texts, 1), measure_run(texts, 2))
    pipeline = clinicas.load("clinical")
    pipeline.prepare()
    # The workers run first, so that they do not inherit filled memo tables. Their annotations are unpickled on access.
    reading_seconds = measure_call(deque, (doc.codes for doc in pipeline.pipe(texts, 2)), 0)
    parallel_seconds, serial_seconds = (measure_call(deque, pipeline.pipe(texts, count), 0) for count in (2, 1))
    print_speeds("`pipe`", serial_seconds, parallel_seconds)
    print_speeds("`pipe`, reading each document's codes", serial_seconds, reading_seconds)


def benchmark_length():
    pipeline = clinicas.load("clinical")
    text = build_long_note()
    text = text[: len(text) // 40]
    variants = {"original": text, "no line breaks": " ".join(text.split()), "words only": re.sub(r"\W+", " ", text)}

    def measure_cpu_seconds(note):
        return min(measure_call(lambda: clinicas.to_record(pipeline(note)), clock=time.process_time) for _ in range(3))

    print_header("One note", "Time for ten times the length")
    for name, note in variants.items():
        print_row(name, f"{measure_cpu_seconds(note * 10) / measure_cpu_seconds(note):.1f}x")


if __name__ == "__main__":
    run_benchmarks({"startup": benchmark_startup, "workers": benchmark_workers, "length": benchmark_length})
