"""Assertion accuracy, compared with negspaCy and medspaCy: `python tests/benchmarks/assertion.py [--no-peers]`.

The cues were tuned on the even ids of negex-kit and chest-xrays, and on ctakes-notes. The odd ids are held out.
"""

import re
import sys

from peers import get_data_path, load_chest_reports, read_records, read_rows, run_peer

import clinicas

FINDINGS = ("atelectasis", "cardiomegaly", "effusion", "pneumothorax", "emphysema", "pneumonia")
SPLITS = {"all": (0, 1), "even ids": (0,), "odd ids, held out": (1,)}


def compute_f1(gold, predicted):
    return 2 * len(gold & predicted) / (len(gold) + len(predicted))


def is_set(value):
    return value not in (False, "patient")


def compute_value_f1(gold, results, value):
    """Return the F1 of `value`. Peers expand spans to tokens, so a prediction matches if it covers the gold end."""
    expected, predicted = set(), set()
    for record in gold:
        for index, mention in enumerate(record["mentions"]):
            end = mention["spans"][-1][1]
            covering = [m for m in results[record["id"]]["mentions"] if m["spans"][-1][0] < end <= m["spans"][-1][1]]
            if any(value not in prediction for prediction in covering):
                return None
            if is_set(mention[value]):
                expected.add((record["id"], index))
            if any(is_set(prediction[value]) for prediction in covering):
                predicted.add((record["id"], index))
    return compute_f1(expected, predicted)


def compute_findings_f1(gold, results):
    """Return the F1 over (report, finding) pairs, from non-negated mentions whose text or name has the finding."""
    expected = {(row["uid"], word) for row in gold for word in FINDINGS if word in row["findings"].lower()}
    predicted = {
        (row["uid"], word)
        for row in gold
        for mention in results[row["uid"]]["mentions"]
        for word in FINDINGS
        if not mention["negated"] and re.search(word, f"{mention['text']} {mention.get('name')}", re.IGNORECASE)
    }
    return compute_f1(expected, predicted)


def strip_labels(records):
    return [{**record, "mentions": [{"spans": m["spans"]} for m in record["mentions"]]} for record in records]


def run_clinicas(name, records):
    return [clinicas.to_record(doc) for doc in clinicas.load(name).pipe(map(clinicas.from_record, records))]


def main():
    kit, notes = (read_records(get_data_path(f"{corpus}/dev.jsonl")) for corpus in ("negex-kit", "ctakes-notes"))
    inputs, reports = [strip_labels(kit), strip_labels(notes)], load_chest_reports()
    systems = {"Clinicas": [*(run_clinicas("assertion", corpus) for corpus in inputs), run_clinicas("lookup", reports)]}
    for peer in () if "--no-peers" in sys.argv else ("negspaCy", "medspaCy"):
        runs = run_peer(peer.lower(), "given", inputs) + run_peer(peer.lower(), "hpo", [reports])
        systems[peer] = [results for results, _ in runs]

    def print_row(title, corpus, score, gold, *value):
        scores = [score(gold, {r["id"]: r for r in results[corpus]}, *value) for results in systems.values()]
        print(f"| {title} | " + " | ".join("" if score is None else f"{score:.3f}" for score in scores) + " |")

    print(f"| F1 | {' | '.join(systems)} |\n|---|" + "---|" * len(systems))
    for value in ("negated", "historical", "conditional", "subject"):
        for split, parities in SPLITS.items():
            records = [record for record in kit if int(record["id"]) % 2 in parities]
            print_row(f"negex-kit, {value}, {split}", 0, compute_value_f1, records, value)
    for value in ("negated", "uncertain"):
        print_row(f"ctakes-notes, {value}", 1, compute_value_f1, notes, value)
    labels = read_rows(get_data_path("chest-xrays/findings.csv"))
    for split, parities in SPLITS.items():
        print_row(
            f"chest-xrays, six findings, {split}",
            2,
            compute_findings_f1,
            [r for r in labels if int(r["uid"]) % 2 in parities],
        )


if __name__ == "__main__":
    main()
