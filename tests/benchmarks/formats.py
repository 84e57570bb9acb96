"""The CPU time of each writer and reader: `python tests/benchmarks/formats.py [writers] [readers]`.

Each writes or reads one short report, one 2 MB note, and many notes that never repeat, with the results of `clinical`.
"""

import json
import logging
import sys
import tempfile
import textwrap
import time
from collections import deque
from functools import cache, partial
from html import escape
from itertools import batched
from pathlib import Path

from measurement import format_seconds, measure_call, print_header, print_row, run_benchmarks, scale_count
from workloads import SHORT_REPORT, build_long_note, generate_notes

sys.path.insert(0, str(Path(__file__).parents[1]))

import clinicas
import container_samples as samples

NOTE_COUNT = scale_count(500)
WRITERS = "jsonl csv parquet sql html omop fhir brat pubtator share cmc xmi jsoncas ctakes inception"
READERS = "jsonl csv parquet sql brat pubtator share cmc xmi jsoncas ctakes inception"
"""These read the output of the writer of the same name."""
READER_OPTIONS = {
    "csv": {"text_column": "text"},
    "parquet": {"text_column": "text"},
    "sql": {"query": "SELECT id, text FROM clinicas_documents"},
}

measure_cpu = partial(measure_call, clock=time.process_time)


def encode_pdf(text):
    pages = batched(textwrap.wrap(text.translate(str.maketrans("()\\", "[]/")), 75), 50, strict=False)
    return samples.build_pdf(
        *("".join(samples.draw_text(line, 720 - 12 * row) for row, line in enumerate(page)) for page in pages)
    )


ENCODERS = {
    "txt": lambda text: text,
    "json": lambda text: json.dumps([{"text": text}]),
    "html": lambda text: "".join(f"<p>{escape(line)}</p>" for line in text.splitlines()),
    "rtf": lambda text: r"{\rtf1\ansi " + text.translate(str.maketrans("{}\\", "()/")).replace("\n", "\\par ") + "}",
    "docx": lambda text: samples.build_docx(*text.splitlines()),
    "pdf": encode_pdf,
    "hl7": lambda text: samples.build_oru(*map(samples.build_obx, text.translate(samples.HL7_ESCAPES).splitlines())),
    "xml": lambda text: samples.build_cda(samples.build_structured_body(("Note", escape(text)))),
    "ndjson": lambda text: json.dumps(samples.build_document_reference("1", text)),
}
"""The content of a file with one note, by extension: `xml` is C-CDA, and `ndjson` is FHIR."""


@cache
def get_workloads():
    return [SHORT_REPORT], [build_long_note()], generate_notes(NOTE_COUNT)


@cache
def annotate_workloads():
    """Return the documents of each workload, and the CPU seconds of annotating the last."""
    pipeline, results = clinicas.load("clinical"), []
    for texts in get_workloads():
        docs = [clinicas.Document(text, str(index), {"patient_id": index}) for index, text in enumerate(texts)]
        seconds = measure_cpu(list, pipeline.pipe(docs))
        results.append(docs)
    return results, seconds


@cache
def write_workloads(name):
    """Return the output of the writer `name` for each workload, and the CPU seconds of writing it."""
    workloads, _ = annotate_workloads()
    writer_class = clinicas.load("text").registry.writers.get(name)
    extension = "".join(writer_class.endings[:1]) if issubclass(writer_class, clinicas.FileWriter) else ""
    results = []
    for index, docs in enumerate([workloads[0], *workloads]):  # the first call imports the writer's libraries
        output = f"sqlite:///{index}.db" if name == "sql" else f"{name}-{index}{extension}"
        results.append((output, measure_cpu(clinicas.write, docs, output, name)))
    return results[1:]


def measure_reading(sources, **options):
    return [measure_cpu(deque, clinicas.read(source, **options), 0) for source in [sources[0], *sources]][1:]


def write_note_files(texts, extension):
    directory = Path(tempfile.mkdtemp(dir="."))
    encode = ENCODERS[extension]
    for index, text in enumerate(texts):
        content = encode(text)
        (directory / f"{index}.{extension}").write_bytes(content.encode() if isinstance(content, str) else content)
    return directory


def format_times(short_seconds, long_seconds, many_seconds):
    return format_seconds(short_seconds), format_seconds(long_seconds), f"{1e6 * many_seconds / NOTE_COUNT:,.0f} µs"


def benchmark_writers():
    columns = "One report", "A 2 MB note", f"Each of {NOTE_COUNT:,} notes"
    print_header("Writer", *columns, "Throughput of `clinical`, relative to `jsonl`")
    _, annotation_seconds = annotate_workloads()
    baseline_seconds = annotation_seconds + write_workloads("jsonl")[-1][1]
    for name in WRITERS.split():
        times = [seconds for _, seconds in write_workloads(name)]
        print_row(f"`{name}`", *format_times(*times), f"{baseline_seconds / (annotation_seconds + times[-1]):.2f}")


def benchmark_readers():
    print_header("Reader", "One report", "A 2 MB note", f"Each of {NOTE_COUNT:,} notes")
    for name in READERS.split():
        outputs = [output for output, _ in write_workloads(name)]
        print_row(f"`{name}`", *format_times(*measure_reading(outputs, **READER_OPTIONS.get(name, {}))))
    for extension in ENCODERS:
        directories = [write_note_files(texts, extension) for texts in get_workloads()]
        print_row(f"`.{extension}` files", *format_times(*measure_reading(directories)))


if __name__ == "__main__":
    logging.disable()  # the warnings about data that a format cannot store
    run_benchmarks({"writers": benchmark_writers, "readers": benchmark_readers})
