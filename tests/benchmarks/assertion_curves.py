"""Learning curves of `assertion` on gold spans: F1 by cross-validation, with `size` training documents per fold."""

import random
import sys
import tempfile
from collections import Counter
from pathlib import Path

import clinicas

sys.path.insert(0, str(Path(__file__).parent.parent))
from support import get_shared_path

FOLD_COUNT = 5
CORPORA = {
    "negex-kit": ((10, 30, 60, 300, 1800), ("negated", "historical", "conditional")),
    "ctakes-notes": ((1, 2, 4), ("negated", "uncertain")),
}


def count_outcomes(pipeline, gold_docs, values):
    """Return the number of mentions for each (value, gold label, prediction)."""
    counts = Counter()
    for gold in gold_docs:
        record = {"text": gold.text, "mentions": [{"spans": mention.spans} for mention in gold.mentions]}
        for expected, actual in zip(gold.mentions, pipeline(clinicas.from_record(record)).mentions, strict=True):
            labeled = [value for value in values if value not in expected.unlabelled]
            counts.update((value, getattr(expected, value), getattr(actual, value)) for value in labeled)
    return counts


def cross_validate(pipeline, docs, size, values):
    generator, counts = random.Random(0), Counter()
    docs = generator.sample(docs, len(docs))
    for fold in range(FOLD_COUNT):
        train = generator.sample([doc for index, doc in enumerate(docs) if index % FOLD_COUNT != fold], size)
        with tempfile.TemporaryDirectory() as directory:
            trained = clinicas.train(pipeline, train, Path(directory, "model")).pipeline
            counts += count_outcomes(trained, docs[fold::FOLD_COUNT], values)
    return counts


def print_row(name, counts, values):
    errors = {value: counts[value, True, False] + counts[value, False, True] for value in values}
    scores = [2 * counts[value, True, True] / (2 * counts[value, True, True] + errors[value]) for value in values]
    print(f"| {name} | " + " | ".join(f"{score:.3f}" for score in scores) + " |", flush=True)


if __name__ == "__main__":
    pipeline = clinicas.load("assertion")
    for name, (sizes, values) in CORPORA.items():
        docs = list(clinicas.read(get_shared_path(f"data/{name}/dev.jsonl")))
        print(f"\n| {name} | {' | '.join(values)} |\n" + "|---" * (len(values) + 1) + "|")
        print_row("rules", count_outcomes(pipeline, docs, values), values)
        for size in sizes:
            print_row(size, cross_validate(pipeline, docs, size, values), values)
