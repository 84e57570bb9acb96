"""Computes scores and bootstrap confidence intervals from counts."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from statistics import fmean

lazy import numpy as np

type Counts = Mapping[str, float]

_BOOTSTRAP_SAMPLE_COUNT = 1000
_THRESHOLDS = (0.0, 0.1, 0.2, 0.3, 0.4, 0.5, 0.6, 0.7, 0.8, 0.9, 0.95)
_RATIOS = {  # numerator and denominator, by score name
    "concepts.strict_accuracy": ("concepts.right", "concepts.gold"),
    "concepts.relaxed_accuracy": ("concepts.right", "concepts.exact"),
    "codes.exact_match": ("codes.exact", "codes.documents"),
    "codes.mean_average_precision": ("codes.precision", "codes.ranked"),
}


@dataclass(frozen=True)
class ConfusionCounts:
    """The numbers of true positives, false positives and false negatives."""

    tp: float
    fp: float
    fn: float

    def compute_scores(self) -> dict[str, float]:
        """Return `precision`, `recall` and `f1`."""
        tp, fp, fn = self.tp, self.fp, self.fn
        ratios = {"precision": (tp, tp + fp), "recall": (tp, tp + fn), "f1": (2 * tp, 2 * tp + fp + fn)}
        return {name: _divide_or_zero(*operands) for name, operands in ratios.items()}


@dataclass(frozen=True)
class ThresholdScores:
    """The result of accepting only the predicted codes whose score is at least `threshold`."""

    threshold: float
    accepted_count: int
    coverage: float
    """The fraction of all predicted codes that is accepted."""
    precision: float
    recall: float


def _divide_or_zero(numerator: float, denominator: float) -> float:
    return numerator / denominator if denominator else 0.0


def sum_counts(all_counts: Iterable[Counts]) -> dict[str, float]:
    total = Counter[str]()
    for counts in all_counts:
        total.update(counts)
    return dict(total)


def compute_scores(counts: Counts) -> dict[str, float]:
    """Return scores by name, such as `strict.f1`. A measure with no gold and no predictions is omitted."""
    scores: dict[str, float] = {}
    for measure in [name.removesuffix(".tp") for name in counts if name.endswith(".tp")]:
        confusion = ConfusionCounts(*(counts[f"{measure}.{cell}"] for cell in ("tp", "fp", "fn")))
        if confusion != ConfusionCounts(0, 0, 0):
            scores |= {f"{measure}.{name}": score for name, score in confusion.compute_scores().items()}
    for name, (numerator, denominator) in _RATIOS.items():
        if numerator in counts:
            scores[name] = _divide_or_zero(counts[numerator], counts[denominator])
    return scores


def build_code_table(counts: Counter[tuple[str, str]]) -> dict[str, ConfusionCounts]:
    """Return the confusion counts of each code, in descending order of gold frequency."""
    table = {code: ConfusionCounts(counts[code, "tp"], counts[code, "fp"], counts[code, "fn"]) for code, _ in counts}
    return dict(sorted(table.items(), key=lambda row: (-row[1].tp - row[1].fn, row[0])))


def compute_macro_scores(table: Mapping[str, ConfusionCounts]) -> dict[str, float]:
    rows = [confusion.compute_scores() for confusion in table.values()]
    return {f"codes.macro_{name}": fmean(row[name] for row in rows) for name in (rows[0] if rows else ())}


def compute_threshold_scores(scored_codes: Sequence[tuple[float, bool]], gold_count: float) -> list[ThresholdScores]:
    """Return a row for each threshold that accepts at least one of `scored_codes`."""
    rows = []
    for threshold in _THRESHOLDS:
        if accepted := [is_correct for score, is_correct in scored_codes if score >= threshold]:
            coverage, recall = len(accepted) / len(scored_codes), _divide_or_zero(sum(accepted), gold_count)
            rows.append(ThresholdScores(threshold, len(accepted), coverage, fmean(accepted), recall))
    return rows


def compute_intervals(documents: Sequence[Counts], seed: int) -> dict[str, tuple[float, float]]:
    """Return the 95% percentile interval of each score, resampling `documents` with replacement."""
    names = list(sum_counts(documents))
    matrix = np.array([[counts.get(name, 0) for name in names] for counts in documents], dtype=float)
    rng = np.random.default_rng(seed)
    samples: dict[str, list[float]] = {}
    for _ in range(_BOOTSTRAP_SAMPLE_COUNT):
        weights = np.bincount(rng.integers(len(matrix), size=len(matrix)), minlength=len(matrix))
        for name, score in compute_scores(dict(zip(names, (weights @ matrix).tolist(), strict=True))).items():
            samples.setdefault(name, []).append(score)
    bounds = {name: np.quantile(scores, [0.025, 0.975]) for name, scores in samples.items()}
    return {name: (float(low), float(high)) for name, (low, high) in bounds.items()}
