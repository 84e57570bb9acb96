"""Formats evaluations as tables, error lists and JSON."""

from collections.abc import Sequence
from dataclasses import asdict
from typing import Any, BinaryIO, Protocol, runtime_checkable

from clinicas.evaluation.evaluator import Evaluation

_TITLES = {
    "strict": "spans, strict",
    "relaxed": "spans, relaxed",
    "codes": "codes, micro",
    "code_categories": "codes, first 3 characters",
}
_OTHER_SCORES = {
    "concepts.strict_accuracy": "concept accuracy, strict",
    "concepts.relaxed_accuracy": "concept accuracy, relaxed",
    "codes.macro_precision": "codes, macro precision",
    "codes.macro_recall": "codes, macro recall",
    "codes.macro_f1": "codes, macro F1",
    "codes.exact_match": "codes, exact match",
    "codes.mean_average_precision": "codes, mean average precision",
}
_SCORE_NAMES = ("precision", "recall", "f1")


@runtime_checkable
class ReportWriter(Protocol):
    """A writer that can also write the result of `build_page_data`."""

    def evaluation(self, report: dict[str, Any], out: BinaryIO, /) -> None: ...


def _format_interval(evaluation: Evaluation, score: str) -> str:
    return "{:.3f} to {:.3f}".format(*evaluation.intervals[score]) if score in evaluation.intervals else ""


def build_tables(evaluations: Sequence[Evaluation], by_code: bool = True) -> list[dict[str, Any]]:
    measures = dict.fromkeys(name[:-3] for result in evaluations for name in result.scores if name.endswith(".f1"))
    main_rows = [
        [
            _TITLES.get(measure, measure),
            result.pipeline,
            *(f"{result[f'{measure}.{score}']:.3f}" for score in _SCORE_NAMES),
            _format_interval(result, f"{measure}.f1"),
            *(f"{result.counts[f'{measure}.{cell}']:,.0f}" for cell in ("tp", "fp", "fn")),
        ]
        for measure in measures
        for result in evaluations
        if f"{measure}.f1" in result.scores
    ]
    other_rows = [
        [title, result.pipeline, f"{result[score]:.3f}", _format_interval(result, score)]
        for score, title in _OTHER_SCORES.items()
        for result in evaluations
        if score in result.scores
    ]
    code_rows = [
        [
            code,
            result.pipeline,
            *(f"{score:.3f}" for score in row.compute_scores().values()),
            *map(str, asdict(row).values()),
        ]
        for result in evaluations
        for code, row in result.by_code.items()
        if by_code
    ]
    threshold_rows = [
        [f"{row.threshold:.2f}", result.pipeline, f"{row.accepted_count:,}"]
        + [f"{score:.3f}" for score in (row.coverage, row.precision, row.recall)]
        for result in evaluations
        # Of the thresholds that accept the same codes, only the highest is shown.
        for row in {row.accepted_count: row for row in result.by_threshold}.values()
    ]
    tables = [
        ("Scores", ["Measure", "Pipeline", "P", "R", "F1", "95% interval", "TP", "FP", "FN"], main_rows),
        ("More scores", ["Measure", "Pipeline", "Score", "95% interval"], other_rows),
        ("Codes by score threshold", ["Threshold", "Pipeline", "Accepted", "Coverage", "P", "R"], threshold_rows),
        ("By code", ["Code", "Pipeline", "P", "R", "F1", "TP", "FP", "FN"], code_rows),
    ]
    return [{"title": title, "columns": columns, "rows": rows} for title, columns, rows in tables if rows]


def build_error_records(evaluation: Evaluation) -> list[dict[str, Any]]:
    return [
        {"pipeline": evaluation.pipeline, "document": doc.id, "kind": error.category}
        | {"spans": error.spans, "gold": error.gold, "predicted": error.predicted}
        for doc, error in evaluation.mistakes
    ]


def build_json_report(evaluation: Evaluation, include_errors: bool) -> dict[str, Any]:
    """Return the JSON report. Errors contain note text, so they require `include_errors`."""
    return {
        "pipeline": evaluation.pipeline,
        "scores": evaluation.scores,
        "intervals": evaluation.intervals,
        "counts": evaluation.counts,
        "splits": evaluation.splits,
        "by_code": {code: asdict(row) | row.compute_scores() for code, row in evaluation.by_code.items()},
        "by_threshold": list(map(asdict, evaluation.by_threshold)),
        "remarks": evaluation.statistics.warnings,
        "failures": evaluation.statistics.failures,
        **({"errors": build_error_records(evaluation)} if include_errors else {}),
    }


def build_page_data(evaluations: Sequence[Evaluation], title: str) -> dict[str, Any]:
    texts: dict[str, str] = {}
    errors = []
    for result in evaluations:
        for (doc, _), error in zip(result.mistakes, build_error_records(result), strict=True):
            while texts.setdefault(error["document"], doc.text) != doc.text:
                error["document"] += "~"  # another document has this id
            errors.append(error)
    return {"title": title, "tables": build_tables(evaluations), "errors": errors, "texts": texts}
