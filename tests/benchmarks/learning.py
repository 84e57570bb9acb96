"""Accuracy and training time of the trainable coders on cmc-words and codiesp. `--ablate` runs a feature ablation."""

import sys
import tempfile
import time
from pathlib import Path
from typing import get_args

import clinicas
from clinicas_coding.cmc.results_table import format_results
from clinicas_coding.learning import candidate_generation, label_set_features

sys.path.insert(0, str(Path(__file__).parent.parent))
from support import get_shared_path

SCORES = ("precision", "recall", "f1", "macro_f1", "mean_average_precision")


def read_corpus(name):
    return list(clinicas.read(get_shared_path(f"data/{name}.jsonl")))


def print_header(title):
    print(f"\n| {title} | P | R | F1 | Macro F1 | MAP |\n|---|---|---|---|---|---|")


def print_row(name, result):
    print(f"| {name} | " + " | ".join(f"{result[f'codes.{score}']:.3f}" for score in SCORES) + " |", flush=True)


def time_training(name, docs, directory):
    start_time = time.process_time()
    trained = clinicas.train(name, docs, Path(directory, name)).pipeline
    print(f"\nTraining `{name}` on {len(docs)} documents takes {time.process_time() - start_time:.1f} s of CPU.")
    return trained


def run_benchmark(cmc, train, dev):
    print("cmc-words; the trainable coders over ten 80/20 splits\n")
    for line in format_results(cmc):
        print(line, flush=True)
    with tempfile.TemporaryDirectory() as directory:
        time_training("cmc-cascade-learn", cmc, directory)
        trained = time_training("icd10-learn", train, directory)
        print_header("codiesp, train to dev")
        print_row("`clinical`, untrained", clinicas.evaluate("clinical", dev))
        print_row("`icd10-learn`", clinicas.evaluate(trained, dev))


def run_ablation(title, name, families, docs, extra_variants=(), **options):
    print_header(title)
    variants = {"all features": {}} | {f"without `{family}`": {"mira.without": family} for family in get_args(families)}
    for variant, settings in (variants | dict(extra_variants)).items():
        print_row(variant, clinicas.evaluate(clinicas.load(name, settings), docs, **options))


if __name__ == "__main__":
    cmc, train, dev = read_corpus("cmc-words/all"), read_corpus("codiesp/train"), read_corpus("codiesp/dev")
    if "--ablate" in sys.argv:
        as_published = {"the paper's gamma and loss": {"mira.gamma": 0.001, "mira.missed_cost": 1}}
        run_ablation(
            "cmc-words, five folds", "cmc-cascade-learn", label_set_features.FeatureFamily, cmc, as_published, folds=5
        )
        run_ablation("codiesp, train to dev", "icd10-learn", candidate_generation.FeatureFamily, dev, train_on=train)
    else:
        run_benchmark(cmc, train, dev)
