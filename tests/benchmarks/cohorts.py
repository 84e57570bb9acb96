"""A cohort query over a million synthetic results: `python tests/benchmarks/cohorts.py`.

The records are copies of a few annotated notes, five for each patient.
"""

from datetime import date, timedelta
from pathlib import Path

import orjson
from measurement import USAGE_COLUMNS, measure_command, print_header, print_row, run_benchmarks, scale_count

import clinicas

EXAMPLES = Path(__file__).resolve().parents[2] / "docs/examples/cardiology.csv"
NOTE_COUNT, NOTES_PER_PATIENT = scale_count(1_000_000), 5
QUERY = """
all:
  - concept: heart failure
  - {has: Measurement, concept: ejection fraction, where: {value: "<40"}}
  - not: {has: Medication, concept: ACE inhibitor}
"""


def generate_records(path, note_count):
    records = [clinicas.to_record(doc) for doc in clinicas.load("entities").pipe(clinicas.read(EXAMPLES))]
    with path.open("wb") as file:
        for index in range(note_count):
            day = date(2020, 1, 1) + timedelta(index * 37 % 2000)
            meta = {"patient_id": f"P{index // NOTES_PER_PATIENT}", "date": day}
            file.write(orjson.dumps(records[index % len(records)] | {"id": str(index), "meta": meta}) + b"\n")


def benchmark_query():
    results, query = Path("results.jsonl"), Path("query.yaml")
    generate_records(results, NOTE_COUNT)
    query.write_text(QUERY)
    usage = measure_command("cohort", query, results, "-o", "cohort.csv")
    print_header("`clinicas cohort`", *USAGE_COLUMNS)
    label = f"{NOTE_COUNT:,} results, {results.stat().st_size / 1e9:.2f} GB"
    print_row(label, *usage.format_cells())


if __name__ == "__main__":
    run_benchmarks({"query": benchmark_query})
