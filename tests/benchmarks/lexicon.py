"""Lexicons at scale: `python tests/benchmarks/lexicon.py [STRINGS]`."""

import json
import random
import resource
import subprocess
import sys
import tempfile
import time
from itertools import accumulate
from pathlib import Path

from measurement import scale_count
from peers import get_data_path, read_records

import clinicas
from clinicas_concepts.dictionary import Dictionary
from clinicas_concepts.lexicon.loader import open_lexicon

STRINGS_PER_CONCEPT = 3


def read_notes():
    return [record["text"] for record in read_records(get_data_path("visit-notes/notes.jsonl"))]


def generate_umls(directory, string_count):
    """Write synthetic UMLS files: strings of one to six words, with a Zipf distribution."""
    rng = random.Random(0)
    words = sorted({word for text in read_notes() for word in text.lower().split() if word.isalpha()})
    rng.shuffle(words)
    words += ["".join(rng.choices("abcdefghiklmnoprtuv", k=9)) for _ in range(300_000)]
    weights = list(accumulate(1 / (rank + 10) for rank in range(len(words))))
    with (directory / "MRCONSO.RRF").open("w") as concepts, (directory / "MRSTY.RRF").open("w") as types:
        for number in range(string_count // STRINGS_PER_CONCEPT):
            types.write(f"C{number:07}|T047|B2|Disease or Syndrome|AT1||\n")
            for _ in range(STRINGS_PER_CONCEPT):
                text = " ".join(rng.choices(words, cum_weights=weights, k=rng.randint(1, 6)))
                concepts.write(f"C{number:07}|ENG|P|L1|PF|S1|Y|A1||||SNOMEDCT_US|PT|{number}|{text}|0|N||\n")


def get_peak_megabytes():
    return int(Path("/proc/self/status").read_text().split("VmHWM:")[1].split()[0]) // 1024


def measure_lookup(lexicon):
    """Print time and memory use. Run this in a separate process to isolate them."""
    docs = list(clinicas.load("text").pipe(read_notes()))
    words = sum(len(doc.text.split()) for doc in docs if doc.tokens.norms)
    dictionary = Dictionary(lexicons=lexicon)
    started = time.process_time()
    dictionary.prepare()
    figures = [f"{time.process_time() - started:.2f} s"]
    for _ in ("cold", "warm"):
        docs = [doc for doc in clinicas.load("text").pipe(read_notes()) if doc.tokens.norms]
        started = time.process_time()
        dictionary.process_batch(docs)
        figures.append(f"{(time.process_time() - started) / words * 1e6:.2f} µs")
    print(json.dumps([*figures, f"{get_peak_megabytes()} MB"]))


def print_measurements(name, lexicon):
    result = subprocess.run([sys.executable, __file__, "--use", lexicon], capture_output=True, check=True)
    print(f"| {name} | {' | '.join(json.loads(result.stdout))} |")


def main(string_count):
    entries = list(open_lexicon(("builtin",)))
    cuis, terms = sum(bool(entry.cui) for entry in entries), sum(len(entry.terms) for entry in entries)
    print(f"The shipped lexicon has {len(entries):,} concepts, {cuis:,} CUIs and {terms:,} terms.\n")
    print("| Lexicon | Opening | A word, first pass | A word, later | Peak memory |\n|---|---|---|---|---|")
    print_measurements("shipped", "builtin")
    with tempfile.TemporaryDirectory() as name:
        directory, path = Path(name), Path(name, "big.lexicon")
        generate_umls(directory, string_count)
        command = [Path(sys.executable).with_name("clinicas"), "lexicon", "build", directory, "-o", path]
        subprocess.run(command, check=True, capture_output=True)
        built = resource.getrusage(resource.RUSAGE_CHILDREN)
        print_measurements(f"{string_count:,} generated strings", path)
        print(
            f"\nBuilding it took {built.ru_utime + built.ru_stime:.0f} s and {built.ru_maxrss // 1024} MB, "
            f"and the file has {path.stat().st_size >> 20} MB."
        )


if __name__ == "__main__":
    if sys.argv[1:2] == ["--use"]:
        measure_lookup(sys.argv[2])
    else:
        main(int(sys.argv[1]) if sys.argv[1:] else scale_count(3_000_000))
