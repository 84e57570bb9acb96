"""Agreement of each exported form of a note with the clean note: `python tests/benchmarks/layout.py [FORM...]`.

The rules were tuned on both corpora, so the figures are not held out.
"""

import re
import sys
import textwrap
from collections import Counter

from peers import get_data_path, read_records

import clinicas


def wrap_lines(text, width):
    return "\n".join(
        textwrap.fill(line, width, break_long_words=False, break_on_hyphens=False) for line in text.split("\n")
    )


def add_markdown(text):
    text = re.sub(r"(?m)^([A-Z][A-Z ]{3,})$", r"## \1", text)
    text = re.sub(r"(?m)^((?:[-•] )?)([A-Z][\w ]{0,30}:)", r"\1**\2**", text)
    return re.sub(r"\b([Dd]enies|No|Nil)\b(?![\w ]*:\*)", r"**\1**", text)


FORMS = {
    "spaces": lambda text: text.replace("\n", " "),
    "collapsed-spaces": lambda text: " ".join(text.split()),
    "commas": lambda text: text.replace("\n", ","),
    "spaced-commas": lambda text: text.replace("\n", ", "),
    "literal-newlines": lambda text: text.replace("\n", "\\n"),
    "no-break-spaces": lambda text: text.replace(" ", "\xa0"),
    "cr-cr-lf": lambda text: text.replace("\n", "\r\r\n"),
    "br-tags": lambda text: text.replace("\n", "<br>"),
    "wrapped": lambda text: wrap_lines(text, 72),
    "double-spaced": lambda text: text.replace("\n", "\n\n"),
    "double-spaced-wrapped": lambda text: wrap_lines(text, 60).replace("\n", "\n\n"),
    "markdown": add_markdown,
}


def collect_results(pipeline, texts):
    """Return the codes and the negated mentions of `texts`, each keyed by the index of its note."""
    codes, negations = Counter(), Counter()
    for index, doc in enumerate(pipeline.pipe(texts)):
        codes.update((index, code.code) for code in doc.codes)
        negations.update((index, re.findall(r"\w*", m.text)[0]) for m in doc.mentions if m.negated)
    return codes, negations


def compute_f1(expected, actual):
    return 2 * (expected & actual).total() / (expected.total() + actual.total())


def main():
    pipeline = clinicas.load("clinical")
    print("| Corpus | Form | Code F1 | Negation F1 |\n|---|---|---|---|")
    for corpus in ("visit-notes", "gp-notes"):
        texts = [record["text"] for record in read_records(get_data_path(f"{corpus}/notes.jsonl"))]
        expected_codes, expected_negations = collect_results(pipeline, texts)
        for form in sys.argv[1:] or FORMS:
            codes, negations = collect_results(pipeline, map(FORMS[form], texts))
            scores = [
                compute_f1(expected_codes, codes),
                compute_f1(expected_negations, negations),
            ]
            print(f"| {corpus} | {form} | " + " | ".join(f"{score:.3f}" for score in scores) + " |")


if __name__ == "__main__":
    main()
