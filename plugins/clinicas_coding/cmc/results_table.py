"""`clinicas cmc-table`: the 2007 paper's Table 1, and inter-annotator agreement."""

from collections.abc import Iterator, Sequence
from itertools import combinations
from pathlib import Path
from statistics import fmean
from typing import Annotated

import typer

import clinicas
from clinicas import Document
from clinicas_coding.cmc.xml_format import get_coder_votes

SYSTEMS = {
    "BL": ("cmc-baseline", 0.6679),
    "RULE": ("cmc-rule", 0.820),
    "CASCADE": ("cmc-cascade", 0.853),
    "LEARN": ("cmc-learn", 0.846),
    "CASCADE+LEARN": ("cmc-cascade-learn", 0.865),
}
"""The paper's name for each system, its pipeline, and the F1 that the paper reports."""


def cmc_table(
    corpus: Annotated[list[Path], typer.Argument(help="Reports with gold codes, such as the challenge's XML.")],
    splits: Annotated[int, typer.Option(min=1, help="The number of 80/20 splits for the trainable coders.")] = 10,
    seed: Annotated[int, typer.Option(min=0, help="The random seed of the splits.")] = 0,
) -> None:
    """Score the five systems of the 2007 coding paper, as in its Table 1."""
    for line in format_results(list(clinicas.read(*corpus)), splits, seed):
        print(line, flush=True)


def format_results(docs: Sequence[Document], splits: int = 10, seed: int = 0) -> Iterator[str]:
    """Yield Markdown lines. As in the paper, the untrained systems are scored on all `docs`."""
    yield "| System        | Precision | Recall | F1    | F1 in the paper |"
    yield "|---------------|-----------|--------|-------|-----------------|"
    for system, (pipeline, published) in SYSTEMS.items():
        result = clinicas.evaluate(pipeline, docs, splits=splits if "LEARN" in system else None, seed=seed)
        runs = result.splits
        precision, recall, f1 = (fmean(run[f"codes.{name}"] for run in runs) for name in ("precision", "recall", "f1"))
        yield f"| {system:13} | {precision:<9.3f} | {recall:<6.3f} | {f1:.3f} | {published:<15.3f} |"
    if agreement := compute_agreement(docs):
        yield f"\nAgreement between coders, as micro-F1: {fmean(agreement.values()):.3f} on average."
        yield from (f"  {first} and {second}: {f1:.3f}" for (first, second), f1 in agreement.items())
        yield from (f"  {coder} and the majority: {f1:.3f}" for coder, f1 in compute_gold_agreement(docs).items())


def compute_agreement(docs: Sequence[Document]) -> dict[tuple[str, str], float]:
    """Return the micro-F1 of each pair of coders."""
    votes = _collect_votes(docs)
    return {(first, second): _compute_f1(votes[first], votes[second]) for first, second in combinations(votes, 2)}


def compute_gold_agreement(docs: Sequence[Document]) -> dict[str, float]:
    """Return the micro-F1 of each coder, which is biased upward because the gold includes that coder's vote."""
    gold = {(index, label.code) for index, doc in enumerate(docs) for label in doc.codes}
    return {coder: _compute_f1(codes, gold) for coder, codes in _collect_votes(docs).items()}


def _collect_votes(docs: Sequence[Document]) -> dict[str, set[tuple[int, str]]]:
    votes: dict[str, set[tuple[int, str]]] = {}
    for index, doc in enumerate(docs):
        for coder, codes in get_coder_votes(doc).items():
            votes.setdefault(coder, set()).update((index, code) for code in codes)
    return dict(sorted(votes.items()))


def _compute_f1(first: set[tuple[int, str]], second: set[tuple[int, str]]) -> float:
    return 2 * len(first & second) / max(1, len(first) + len(second))
