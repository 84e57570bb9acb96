"""Time and memory of the other commands: `python tests/benchmarks/commands.py [evaluate] [train] [build]`."""

from pathlib import Path

from measurement import USAGE_COLUMNS, measure_command, print_header, print_row, run_benchmarks, scale_count
from peers import get_data_path, read_records, write_records

TERM_COUNT = 1000


def measure(label, *arguments):
    print_row(label, *measure_command(*arguments).format_cells())


def measure_on_gold(command, pipeline, corpus, document_counts, *options):
    records = read_records(get_data_path(corpus))
    for count in dict.fromkeys(map(scale_count, document_counts)):
        gold = [records[index % len(records)] | {"id": str(index)} for index in range(count)]
        label = f"`{command} {pipeline}`, {count:,} documents of {Path(corpus).parent}"
        measure(label, command, pipeline, write_records(Path("gold.jsonl"), gold), *options)


def benchmark_evaluation():
    measure_on_gold("evaluate", "clinical", "codiesp/train.jsonl", (10, 500))
    measure_on_gold("evaluate", "assertion", "negex-kit/dev.jsonl", (2000, 20_000))


def benchmark_training():
    measure_on_gold("train", "disorders", "drug-labels/train.jsonl", (20,), "-o", "model")
    measure_on_gold("train", "icd10-learn", "codiesp/train.jsonl", (50, 200), "-o", "model")


def benchmark_building():
    Path("terms.csv").write_text("term\n" + "".join(f"disorder type {number}\n" for number in range(TERM_COUNT)))
    measure(f"`lexicon build`, {TERM_COUNT:,} terms", "lexicon", "build", "terms.csv", "-o", "terms.lexicon")
    download = get_data_path("../terminology/icd10cm/icd10cm-tables-April-1-2026.zip")
    measure("`codebook build`, ICD-10-CM 2026", "codebook", "build", download, "-o", "icd10cm.book")


if __name__ == "__main__":
    print_header("Command", *USAGE_COLUMNS)
    run_benchmarks({"evaluate": benchmark_evaluation, "train": benchmark_training, "build": benchmark_building})
