"""Linker accuracy on gold spans, and speed. `--folds` uses only the training splits."""

import argparse
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from lexicon import generate_umls, get_peak_megabytes, read_notes
from peers import get_data_path

import clinicas
from clinicas_concepts.linking.linker import Linker

ACCURACY = "concepts.strict_accuracy"


def load_linking_pipeline(*steps):
    with tempfile.TemporaryDirectory() as directory:
        descriptor = Path(directory, "linking.yaml")
        descriptor.write_text("steps:\n  - include: text\n" + "".join(f"  - {step}\n" for step in steps))
        return clinicas.load(descriptor)


def read_corpus(corpus):
    return list(clinicas.read(get_data_path(corpus)))


def measure_accuracy(folds):
    linker = load_linking_pipeline("{use: linker, with: {compose: false}}")
    exact = load_linking_pipeline("{use: linker, with: {compose: false, threshold: 1}}")
    print("| Corpus | Linker | Accuracy on gold spans |\n|---|---|---|")
    for corpus in ("ctakes-notes", "e3c"):
        gold = read_corpus(f"{corpus}/dev.jsonl")
        print(f"| {corpus} | exact names only | {clinicas.evaluate(exact, gold)[ACCURACY]:.3f} |")
        print(f"| {corpus} | untrained | {clinicas.evaluate(linker, gold)[ACCURACY]:.3f} |")
    print(f"| e3c | trained, 2 folds | {clinicas.evaluate(linker, gold, folds=2)[ACCURACY]:.3f} |")
    for corpus in ("ncbi-disease", "bc5cdr"):
        train = read_corpus(f"{corpus}/train.pubtator")
        if folds:
            method, result = f"{folds} folds of train", clinicas.evaluate(linker, train, folds=folds)
        else:
            method, result = "on dev", clinicas.evaluate(linker, read_corpus(f"{corpus}/dev.pubtator"), train_on=train)
        print(f"| {corpus} | trained, {method} | {result[ACCURACY]:.3f} |")


def measure_speed():
    """Print the time per word with cold caches, then with warm caches."""
    steps = [step.annotator for step in clinicas.load("disorders").steps]
    index = [step.name for step in steps].index("linker")
    before, linker = clinicas.Pipeline.of(*steps[:index]), steps[index]
    texts = read_notes()
    words = sum(len(text.split()) for text in texts)
    print("| Pass over visit-notes | Microseconds a word |\n|---|---|")
    linker.prepare()
    for name in ("first", "second"):
        docs = list(before.pipe(texts))
        start = time.process_time()
        linker.process_batch(docs)
        print(f"| {name} | {(time.process_time() - start) / words * 1e6:.2f} |")
    print()


def measure_linking(lexicon):
    """Print time and memory use. Run this in a separate process to isolate them."""
    docs = list(clinicas.load("disorders").pipe(read_notes()))
    for mention in [mention for doc in docs for mention in doc.mentions]:
        mention.concept = None
    linker, start, memory = Linker(lexicons=lexicon), time.process_time(), get_peak_megabytes()
    linker.prepare()
    opened = time.process_time()
    linker.process_batch(docs)
    seconds_per_mention = (time.process_time() - opened) / sum(len(doc.mentions) for doc in docs)
    print(f"{opened - start:.2f} s | {seconds_per_mention * 1e6:.0f} µs | {get_peak_megabytes() - memory} MB |")


def measure_scaling(string_count):
    print("| Lexicon | Run | Opening | A mention | Added memory |\n|---|---|---|---|---|")
    with tempfile.TemporaryDirectory() as name:
        directory, path = Path(name), Path(name, "big.lexicon")
        generate_umls(directory, string_count)
        command = [Path(sys.executable).with_name("clinicas"), "lexicon", "build", directory, "-o", path]
        subprocess.run(command, check=True, capture_output=True)
        for run in ("first", "later"):
            print(f"| {string_count:,} generated strings | {run} | ", end="", flush=True)
            subprocess.run(
                [sys.executable, __file__, "--use", path], check=True, env=os.environ | {"CLINICAS_CACHE": name}
            )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--folds", type=int)
    parser.add_argument("--strings", type=int, help="measure only the cost of a lexicon of this many strings")
    parser.add_argument("--use", help=argparse.SUPPRESS)
    arguments = parser.parse_args()
    if arguments.use:
        measure_linking(arguments.use)
    elif arguments.strings:
        measure_scaling(arguments.strings)
    else:
        measure_speed()
        measure_accuracy(arguments.folds)
