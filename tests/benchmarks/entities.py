"""Accuracy and speed of `entities`: python tests/benchmarks/entities.py [ctakes] [maccrobat] [speed] [--errors]

Every fourth MACCROBAT report is held out. --errors lists the errors on the other reports, and on cTAKES's notes.
"""

import json
import os
import sys
import time
from collections import Counter, defaultdict
from pathlib import Path

import clinicas
from clinicas_types import AnatomicalSite, Measurement, Medication, Procedure, Relation, Severity

DATA = Path(os.environ["CLINICAS_SHARED"], "data")
LIST_ERRORS = "--errors" in sys.argv
# MACCROBAT has one label for tests and diagnostic procedures.
MACCROBAT_LABELS = {
    "Medication": "Medication",
    "Therapeutic_procedure": "Procedure, therapeutic",
    "Diagnostic_procedure": "Measurement or diagnostic Procedure",
    "Biological_structure": "AnatomicalSite",
    "Severity": "Severity",
}
DISORDER_LABELS = ("Sign_symptom", "Disease_disorder")


def overlaps(first, second):
    """Return whether two items, each a tuple of spans, overlap in every span."""
    return all(a[0] < b[1] and b[0] < a[1] for a, b in zip(first, second, strict=True))


class Scores:
    def __init__(self):
        self.counts, self.errors = defaultdict(Counter), defaultdict(Counter)

    def add_document(self, label, gold, predicted, text):
        counts = self.counts[label]
        counts.update(gold=len(gold), predicted=len(predicted), exact=len(gold & predicted))
        counts["correct"] += sum(any(overlaps(item, other) for other in gold) for item in predicted)
        counts["found"] += sum(any(overlaps(item, other) for other in predicted) for item in gold)
        for error_type, items in (("missed", gold - predicted), ("spurious", predicted - gold)):
            self.errors[label, error_type].update(" > ".join(text[slice(*span)] for span in item) for item in items)

    def print_table(self, title):
        print(f"{title}\n{'':38}gold   exact P, R, F1     overlap P, R, F1")
        for label, counts in self.counts.items():
            cells = []
            for correct, found in ((counts["exact"],) * 2, (counts["correct"], counts["found"])):
                precision, recall = correct / max(counts["predicted"], 1), found / max(counts["gold"], 1)
                cells.append(f"{precision:.2f} {recall:.2f} {2 * precision * recall / (precision + recall or 1):.2f}")
            print(f"{label:36}{counts['gold']:6}   {cells[0]}     {cells[1]}")
        for key, errors in self.errors.items() if LIST_ERRORS else ():
            print(*key, ", ".join(f"{text} {count}" for text, count in errors.most_common(60)), end="\n\n")


def score_ctakes(pipeline):
    scores = Scores()
    for record in map(json.loads, (DATA / "ctakes-notes/entities.jsonl").read_text("utf-8").splitlines()):
        doc = pipeline(record["text"])
        for cls in (Medication, AnatomicalSite, Procedure):
            # A discontinuous mention counts as its covering span, which no prediction is expected to equal.
            spans = [item["spans"] for item in record["annotations"] if item["type"] == cls.__name__]
            gold = {((pieces[0][0], pieces[-1][1]),) for pieces in spans}
            scores.add_document(cls.__name__, gold, {tuple(item.spans) for item in doc.select(cls)}, doc.text)
    scores.print_table("cTAKES's example notes")


def read_maccrobat(path):
    """Return the spans by label. A relation is a pair of spans, head first."""
    rows = [line.split("\t")[:2] for line in path.read_text("utf-8").splitlines() if "\t" in line]
    fields = {key: value.replace(";", " ").split() for key, value in rows}
    items = {key: (cells[0], (int(cells[1]), int(cells[-1]))) for key, cells in fields.items() if key[0] == "T"}
    items |= {key: items[cells[0].partition(":")[2]] for key, cells in fields.items() if key[0] == "E"}
    gold = defaultdict(set)
    for label, span in items.values():
        gold[MACCROBAT_LABELS.get(label)].add((span,))
    for cells in (cells for key, cells in fields.items() if key[0] == "R" and cells[0] in ("MODIFY", "CAUSE")):
        arguments = [items[cell.partition(":")[2]] for cell in cells[1:3]]
        for (tail_label, tail), (head_label, head) in (arguments, arguments[::-1]):
            if tail_label == "Biological_structure" and head_label.endswith((*DISORDER_LABELS, "procedure")):
                gold["site"].add((head, tail))
            elif tail_label == "Severity" and head_label in DISORDER_LABELS:
                gold["severity"].add((head, tail))
            elif tail_label in DISORDER_LABELS and head_label == "Medication":
                gold["reason"].add((head, tail))
    return gold


def get_maccrobat_label(annotation):
    is_diagnostic = (
        isinstance(annotation, Procedure) and annotation.concept and "T060" in annotation.concept.semantic_types
    )
    if is_diagnostic or isinstance(annotation, Measurement):
        return MACCROBAT_LABELS["Diagnostic_procedure"]
    return MACCROBAT_LABELS["Therapeutic_procedure"] if isinstance(annotation, Procedure) else type(annotation).__name__


def score_maccrobat(pipeline):
    scores = Scores()
    for number, path in enumerate(sorted((DATA / "maccrobat").glob("*.ann")), 1):
        if (number % 4 == 0) == LIST_ERRORS:
            continue
        doc = pipeline(path.with_suffix(".txt").read_text("utf-8", newline=""))
        gold, predicted = read_maccrobat(path), defaultdict(set)
        for cls in (Medication, Measurement, Procedure, AnatomicalSite, Severity):
            for annotation in doc.select(cls):
                predicted[get_maccrobat_label(annotation)].add(tuple(annotation.spans))
        for relation in doc.select(Relation):
            predicted[relation.category].add(tuple((item.begin, item.end) for item in (relation.head, relation.tail)))
        for label in (*MACCROBAT_LABELS.values(), "site", "severity", "reason"):
            scores.add_document(label, gold[label], predicted[label], doc.text)
    scores.print_table(f"MACCROBAT, {'development' if LIST_ERRORS else 'held-out'} reports")


def measure_speed(pipeline):
    texts = [doc.text for doc in clinicas.read(DATA / "transcribed-notes")][:200]
    word_count = sum(len(text.split()) for text in texts)
    pipelines = {"clinical": clinicas.load("clinical"), "entities": pipeline}
    seconds = defaultdict(list)
    for _ in range(4):
        for name, candidate in pipelines.items():
            start_time = time.process_time()
            for doc in candidate.pipe(texts):
                clinicas.to_record(doc)
            seconds[name].append(time.process_time() - start_time)
    for name, durations in seconds.items():
        print(f"{name}: {word_count / min(durations):,.0f} words per CPU second")


if __name__ == "__main__":
    benchmarks = {"ctakes": score_ctakes, "maccrobat": score_maccrobat, "speed": measure_speed}
    for name in [name for name in benchmarks if name in sys.argv] or benchmarks:
        benchmarks[name](clinicas.load("entities"))
