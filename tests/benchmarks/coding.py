"""Accuracy of the untrained `clinical` pipeline against expert labels and official titles."""

import argparse
import random
import re
from collections import Counter
from itertools import pairwise

from peers import get_data_path

import clinicas

SAMPLE_SIZE = 1000
SCORE_BANDS = (0, 0.5, 0.7, 0.85, 1.01)


def get_codes(doc):
    """Return the codes of `doc` except external causes, which the labels use unevenly."""
    return {code.code: code for code in doc.codes if code.code[0] not in "VWXY"}


def score_visit_notes(pipeline, errors):
    """The rules were developed on the notes at even indexes. The others are held out."""
    gold_docs = list(clinicas.read(get_data_path("visit-notes/coded.jsonl")))
    pairs = [(gold.id, get_codes(gold), get_codes(pipeline(gold.text))) for gold in gold_docs]
    print("| Visit notes | Precision | Recall | F1 | Category F1 |\n|---|---|---|---|---|")
    for name, subset in {"development": pairs[::2], "held out": pairs[1::2], "all": pairs}.items():
        precision, recall, f1 = compute_scores([(set(gold), set(codes)) for _, gold, codes in subset])
        categories = [({code[:3] for code in gold}, {code[:3] for code in codes}) for _, gold, codes in subset]
        print(f"| {name} | {precision:.3f} | {recall:.3f} | {f1:.3f} | {compute_scores(categories)[2]:.3f} |")
    for name, subset in {"development": pairs[::2], "held out": pairs[1::2]}.items():
        print(f"\n| Score, {name} | Codes | Mean score | Precision |\n|---|---|---|---|")
        results = [(code.score, code.code in gold) for _, gold, codes in subset for code in codes.values()]
        for low, high in pairwise(SCORE_BANDS):
            if band := [result for result in results if low <= result[0] < high]:
                mean_score, precision = (sum(column) / len(band) for column in zip(*band, strict=True))
                print(f"| {low} to {min(high, 1)} | {len(band)} | {mean_score:.2f} | {precision:.2f} |")
    for id, gold, codes in pairs[::2] if errors else ():
        if gold.keys() != codes.keys():
            extra = [
                (code.code, code.evidence[-1].text, code.score) for code in codes.values() if code.code not in gold
            ]
            print(id, "missed", sorted(gold.keys() - codes.keys()), "extra", extra)


def compute_scores(pairs):
    correct = sum(len(gold & predicted) for gold, predicted in pairs)
    precision, recall = (correct / sum(len(pair[index]) for pair in pairs) for index in (1, 0))
    return precision, recall, 2 * precision * recall / (precision + recall)


def score_phrases(pipeline, errors):
    """The phrases at even indexes were read. The others are held out."""
    gold_docs = list(clinicas.read(get_data_path("condition-phrases/dev.jsonl")))
    results = [(gold.text, set(get_codes(gold)), set(get_codes(pipeline(gold.text)))) for gold in gold_docs]
    for name, subset in {"development": results[::2], "held out": results[1::2], "all": results}.items():
        print(f"Condition phrases, {name}: {sum(gold == codes for _, gold, codes in subset) / len(subset):.3f}")
    for text, gold, codes in results[::2] if errors else ():
        if gold != codes:
            print(text.removeprefix("ASSESSMENT: "), *sorted(gold), "->", *sorted(codes))


def score_titles(pipeline, errors, seed=0):
    """Code a sample of official titles, verbatim and with the side moved to the front."""
    book = pipeline["rule-coder"].code_book
    leaves = [code for code in book if book.is_leaf(code) and code[0] not in "UVWXY"]
    leaves = [code for code in leaves if not re.search(r"(?i)\bother\b", book[code].title)]
    billable = [code for leaf in leaves for code in book.expand_seventh_characters(leaf) or [leaf]]
    sided = [code for code in leaves if len(re.findall(r"\b(?:left|right)\b", book[code].title)) == 1]
    samples = {"leaf titles": leaves, "billable titles": billable, "leaf titles, side first": sided}
    for name, population in samples.items():
        counts = Counter()
        for expected in random.Random(seed).sample(population, SAMPLE_SIZE):
            title = book[expected].title
            if population is sided:
                title = re.sub(r"(.*) (left|right)\b(.*)", r"\2 \1\3", title.lower())
            codes = [code.code for code in pipeline(f"ASSESSMENT: {title}.").codes]
            hits = [expected in (code, book.get_stem(code)) for code in codes]
            counts.update(included=any(hits), alone=hits == [True])
            if errors and hits != [True]:
                print(expected, title, "->", *codes)
        print(name, {key: count / SAMPLE_SIZE for key, count in counts.items()})


if __name__ == "__main__":
    parts = {"notes": score_visit_notes, "phrases": score_phrases, "titles": score_titles}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", choices=parts, default=list(parts))
    parser.add_argument("--errors", action="store_true", help="list the errors on development data")
    arguments = parser.parse_args()
    for part in arguments.parts:
        parts[part](clinicas.load("clinical"), arguments.errors)
