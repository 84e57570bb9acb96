"""`clinical` through each interface on two cores: `python tests/benchmarks/interfaces.py [INTERFACE...]`.

Each annotates one short report, one 2 MB note, and 100,000 notes that never repeat. The times are wall-clock, and
exclude start-up except for the command.
"""

import asyncio
import json
import multiprocessing
import os
import sys
from collections import deque
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from pathlib import Path
from statistics import median

import pyspark
from measurement import (
    format_seconds,
    measure_call,
    measure_command,
    print_header,
    print_row,
    read_peak_megabytes,
    run_benchmarks,
    scale_count,
)
from pyspark.sql import SparkSession
from server import THROUGHPUT_CLIENT_COUNT, WORKER_COUNT, post_notes, run_server
from workloads import SHORT_REPORT, build_long_note, create_records, generate_notes, write_notes

import clinicas
from clinicas.spark import annotate

PIPELINE = "clinical"
NOTE_COUNT = scale_count(100_000)
SMALL_NOTE_COUNT = NOTE_COUNT // 10
REPEAT_COUNT = 5


def measure_interface(label, process, get_peak_megabytes, note_count=NOTE_COUNT):
    """Print a row for `process`, which annotates a list of texts and returns the seconds that it took."""
    short_seconds = median(process([SHORT_REPORT]) for _ in range(REPEAT_COUNT))
    rate = note_count / process(generate_notes(note_count))
    memory = f"{get_peak_megabytes():.0f} MB" if get_peak_megabytes else ""
    times = map(format_seconds, (short_seconds, process([build_long_note()])))
    print_row(label, *times, f"{note_count:,}", f"{rate:,.0f}", memory)


def benchmark_command():
    usages = []

    def process(texts):
        usages.append(
            measure_command("run", PIPELINE, write_notes(texts), "-o", "out.jsonl", "--workers", WORKER_COUNT)
        )
        return usages[-1].seconds

    for note_count in (SMALL_NOTE_COUNT, NOTE_COUNT):
        measure_interface("`clinicas run`", process, lambda: usages[-1].peak_megabytes, note_count)


def measure_python(worker_count):
    """Measure `pipe`, or a call for each text if `worker_count` is None."""
    pipeline = clinicas.load(PIPELINE)
    pipeline.prepare()
    label = f"`pipe(workers={worker_count})`" if worker_count else "A Python call"
    annotate_texts = partial(pipeline.pipe, workers=worker_count) if worker_count else partial(map, pipeline)
    note_count = NOTE_COUNT if worker_count == WORKER_COUNT else SMALL_NOTE_COUNT
    measure_interface(label, lambda texts: measure_call(deque, annotate_texts(texts), 0), None, note_count)


def benchmark_python():
    for worker_count in (None, 1, WORKER_COUNT):  # each in a new process, so that its memo tables start empty
        with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as executor:
            executor.submit(measure_python, worker_count).result()


def benchmark_http():
    with run_server(Path.cwd(), PIPELINE, "--workers", WORKER_COUNT) as server:

        def process(texts):
            bodies = [json.dumps(record).encode() for record in create_records(texts)]
            client_count = min(THROUGHPUT_CLIENT_COUNT, len(bodies))
            return measure_call(asyncio.run, post_notes(server.client.base_url.port, bodies, client_count))

        label = f"HTTP, {THROUGHPUT_CLIENT_COUNT} clients"
        measure_interface(label, process, partial(read_peak_megabytes, server.process.pid))


def benchmark_spark():
    os.environ.update(PYSPARK_PYTHON=sys.executable, SPARK_HOME=pyspark.__path__[0], SPARK_LOCAL_IP="127.0.0.1")
    options = {"spark.ui.enabled": False, "spark.ui.showConsoleProgress": False}
    with SparkSession.builder.master(f"local[{WORKER_COUNT}]").config(map=options).getOrCreate() as session:
        pipeline = clinicas.load(PIPELINE)

        def process(texts):
            frame = session.read.schema("id string, text string").json(str(write_notes(texts).resolve()))
            frame = frame.repartition(WORKER_COUNT)
            return measure_call(lambda: annotate(frame, pipeline).write.format("noop").mode("overwrite").save())

        process([SHORT_REPORT] * 10)  # starts the executors' Python processes
        measure_interface("Spark", process, None)


if __name__ == "__main__":
    print_header(f"`{PIPELINE}` through", "One report", "A 2 MB note", "Notes", "Notes/s", "Peak memory of a process")
    run_benchmarks(
        {"command": benchmark_command, "python": benchmark_python, "http": benchmark_http, "spark": benchmark_spark}
    )
