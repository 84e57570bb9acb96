"""Learning curves of `icd10-learn` on visit-notes, with the expert labels and with simulated site conventions.

Each of `--splits` random orders is cut into folds. A model is trained on `size` notes from outside each fold.
"""

import argparse
import random
import sys
import tempfile
from pathlib import Path

import clinicas
from clinicas import Example, Training
from clinicas_types import CodeCandidate

sys.path.insert(0, str(Path(__file__).parent.parent))
from support import get_shared_path

SIZES = (10, 30, 60)
FOLD_COUNT = 10
REPLACEMENTS = {"I10": "I15.9", "E11.9": "E11.8", "F32.A": "F32.9"}


def select_history(doc):
    return {code.code for code in doc.select(CodeCandidate) if code.reason.startswith("only in the past medical")}


SITES = {
    "expert labels": lambda gold, doc: gold,
    "three codes replaced": lambda gold, doc: {REPLACEMENTS.get(code, code) for code in gold},
    "no symptom or status codes": lambda gold, doc: {code for code in gold if code[0] not in "RZ"},
    "medical history coded": lambda gold, doc: gold | select_history(doc),
    "external causes coded": lambda gold, doc: (
        {code for code in gold if not is_external_cause(code)} | set(filter(is_external_cause, get_codes(doc)))
    ),
}


def is_external_cause(code):
    return code[0] in "VWXY"


def get_codes(doc):
    return {code.code: code.score for code in doc.codes}


def compute_f1(pairs):
    return (
        2 * sum(len(gold & set(codes)) for gold, codes in pairs) / sum(len(gold) + len(codes) for gold, codes in pairs)
    )


def cross_validate(coder, docs, gold, size, split_count):
    """Return the gold codes and the predicted scores by code, for each note of each split."""
    pairs = []
    examples = [
        Example(doc, clinicas.from_record({"text": doc.text, "codes": [{"code": code} for code in codes]}))
        for doc, codes in zip(docs, gold, strict=True)
    ]
    for seed in range(split_count):
        generator = random.Random(seed)
        order = generator.sample(range(len(docs)), len(docs))
        for fold in range(FOLD_COUNT):
            test = order[fold::FOLD_COUNT]
            train = generator.sample([index for index in order if index not in test], size)
            with tempfile.TemporaryDirectory() as directory:
                coder.train([examples[index] for index in train], Training(Path(directory)))
                trained = coder.with_model(Path(directory))
                for index in test:
                    doc = docs[index]
                    codes = trained.build_codes(trained.parse_report(doc), trained.get_upstream_codes(doc))
                    pairs.append((gold[index], {c.code: c.score for c in codes if not isinstance(c, CodeCandidate)}))
    return pairs


def remove_external_causes(pairs):
    return [
        ({c for c in gold if not is_external_cause(c)}, {c: s for c, s in codes.items() if not is_external_cause(c)})
        for gold, codes in pairs
    ]


def print_curves(site_names, split_count):
    corpus = list(clinicas.read(get_shared_path("data/visit-notes/coded.jsonl")))
    untrained = list(map(get_codes, clinicas.load("clinical").pipe(doc.text for doc in corpus)))
    docs = list(clinicas.load("clinical", {"rule-coder.external_causes": True}).pipe(doc.text for doc in corpus))
    coder = clinicas.load("icd10-learn")["mira"]
    print("| Labels | Untrained | " + " | ".join(f"{size} notes" for size in SIZES) + " | Mean score, precision |")
    print("|---" * (len(SIZES) + 3) + "|")
    for name in site_names:
        gold = [SITES[name](set(get_codes(labeled)), doc) for labeled, doc in zip(corpus, docs, strict=True)]
        results = [list(zip(gold, untrained, strict=True))]
        results += [cross_validate(coder, docs, gold, size, split_count) for size in SIZES]
        if name != "external causes coded":
            results = list(map(remove_external_causes, results))
        labels = [(score, code in expected) for expected, codes in results[-1] for code, score in codes.items()]
        calibration = ", ".join(f"{sum(column) / len(labels):.2f}" for column in zip(*labels, strict=True))
        print(
            f"| {name} | " + " | ".join(f"{compute_f1(pairs):.3f}" for pairs in results),
            f"| {calibration} |",
            flush=True,
        )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sites", nargs="*", choices=SITES, default=list(SITES))
    parser.add_argument("--splits", type=int, default=2)
    arguments = parser.parse_args()
    print_curves(arguments.sites, arguments.splits)
