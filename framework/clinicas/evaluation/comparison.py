"""Compares one document with its gold. Results are counts, so that documents can be pooled and resampled."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence, Set
from dataclasses import dataclass, field

from clinicas.document.assertion_values import NO_CONCEPT
from clinicas.document.document import Document
from clinicas.evaluation.code_filter import CodeFilter, normalize_code
from clinicas.text.spans import iterate_offsets
from clinicas_types import ASSERTION_VALUES, Code, CodeCandidate, Mention, Offsets

type Spans = tuple[Offsets, ...]

_CATEGORY_LENGTH = 3


@dataclass(frozen=True)
class PredictionError:
    """One difference between gold and prediction. `category` is, for example, "missed" or "wrong concept"."""

    category: str
    spans: Spans
    gold: str | None = None
    predicted: str | None = None


@dataclass
class Comparison:
    code_filter: CodeFilter = field(default_factory=CodeFilter)
    counts: dict[str, float] = field(default_factory=lambda: defaultdict(int))
    """Keyed by names such as `strict.tp`, which the JSON report stores."""
    by_code: Counter[tuple[str, str]] = field(default_factory=Counter)
    scored_codes: list[tuple[float, bool]] = field(default_factory=list)
    """The score of each predicted code, and whether it is correct."""
    errors: list[PredictionError] = field(default_factory=list)

    def compare_spans(self, gold: Document, predicted: Document) -> None:
        """Count ShARe's strict and relaxed matches. Duplicates count once, and relaxed matches are not one to one."""
        expected, actual = _index_by_spans(gold.mentions), _index_by_spans(predicted.mentions)
        self.compare_sets("strict", expected.keys(), actual.keys())
        correct, recalled = _find_overlaps(actual, expected), _find_overlaps(expected, actual)
        self.add_counts("relaxed", tp=len(correct), fp=len(actual) - len(correct), fn=len(expected) - len(recalled))
        for spans in expected.keys() - actual.keys():
            if spans in recalled:
                self.add_error("wrong span", spans, expected[spans].text, actual[recalled[spans]].text)
            else:
                self.add_error("missed", spans, gold=expected[spans].text)
        self.errors += [
            PredictionError("spurious", key, None, actual[key].text) for key in actual if key not in correct
        ]

    def compare_concepts(self, gold: Document, predicted: Document) -> None:
        """Count ShARe's accuracy: the exact span with the correct concept, where NO_CONCEPT is an ordinary label."""
        actual = _index_by_spans(predicted.mentions)
        expected: dict[Spans, set[str]] = {}
        for mention in gold.mentions:
            if "concept" not in mention.unlabelled:
                expected.setdefault(tuple(mention.spans), set()).add(_get_concept_id(mention))
        for spans, concepts in expected.items():
            prediction = _get_concept_id(actual[spans]) if spans in actual else None
            self.add_counts("concepts", gold=1, exact=prediction is not None, right=prediction in concepts)
            if prediction is not None and prediction not in concepts:
                self.add_error("wrong concept", spans, min(concepts), prediction)

    def compare_assertions(self, gold: Document, predicted: Document) -> None:
        """Count each labeled value on mentions with an exact span. Any subject except the patient is positive."""
        predictions = _index_by_spans(predicted.mentions)
        for spans, mention in _index_by_spans(gold.mentions).items():
            for name in ASSERTION_VALUES if spans in predictions else ():
                if name not in mention.unlabelled:
                    expected, actual = getattr(mention, name), getattr(predictions[spans], name)
                    is_positive, is_predicted = expected not in (False, "patient"), actual not in (False, "patient")
                    if expected == actual:
                        self.add_counts(name, tp=is_positive, fp=0, fn=0)
                    else:
                        self.add_counts(name, tp=0, fp=is_predicted, fn=is_positive)
                        self.add_error(f"wrong {name}", spans, str(expected).lower(), str(actual).lower())

    def compare_codes(self, gold: Document, predicted: Document) -> None:
        expected, actual = self._index_by_code(gold.codes), self._index_by_code(predicted.codes)
        self.compare_sets("codes", expected.keys(), actual.keys())
        categories = [{key[:_CATEGORY_LENGTH] for key in codes} for codes in (expected, actual)]
        self.compare_sets("code_categories", *categories)
        self.scored_codes += [(code.score, key in expected) for key, code in actual.items()]
        self.add_counts("codes", documents=1, exact=expected.keys() == actual.keys())
        for key, code in (actual | expected).items():
            cell = "fp" if key not in expected else "tp" if key in actual else "fn"
            self.by_code[code.code.strip().upper(), cell] += 1
            label = f"{code.code} {code.description or ''}".strip()
            if cell == "fp":
                self.add_error("spurious code", tuple(code.spans), predicted=label)
            elif cell == "fn":
                self.add_error("missed code", tuple(code.spans), gold=label)
        if expected:
            candidates = _sort_by_score(predicted.select(CodeCandidate))
            ranking = self._index_by_code(_sort_by_score(predicted.codes) + candidates)
            ranks = [rank for rank, key in enumerate(ranking, 1) if key in expected]
            average_precision = sum(hit_count / rank for hit_count, rank in enumerate(ranks, 1)) / len(expected)
            self.add_counts("codes", ranked=1, precision=average_precision)

    def _index_by_code(self, codes: Iterable[Code]) -> dict[str, Code]:
        index: dict[str, Code] = {}
        for code in self.code_filter.filter_codes(codes):
            index.setdefault(normalize_code(code.code), code)
        return index

    def compare_sets(self, measure: str, expected: Set[object], actual: Set[object]) -> None:
        self.add_counts(measure, tp=len(expected & actual), fp=len(actual - expected), fn=len(expected - actual))

    def add_counts(self, measure: str, **amounts: float) -> None:
        for name, amount in amounts.items():
            self.counts[f"{measure}.{name}"] += amount

    def add_error(self, category: str, spans: Spans, gold: str | None = None, predicted: str | None = None) -> None:
        self.errors.append(PredictionError(category, spans, gold, predicted))


def _index_by_spans(mentions: Sequence[Mention]) -> dict[Spans, Mention]:
    return {tuple(mention.spans): mention for mention in reversed(mentions)}


def _find_overlaps(queries: Iterable[Spans], targets: Iterable[Spans]) -> dict[Spans, Spans]:
    """Map each of `queries` that shares a character with one of `targets` to that target."""
    by_offset = {offset: spans for spans in targets for offset in iterate_offsets(spans)}
    return {spans: by_offset[offset] for spans in queries for offset in iterate_offsets(spans) if offset in by_offset}


def _get_concept_id(mention: Mention) -> str:
    return (mention.concept.cui if mention.concept else None) or NO_CONCEPT


def _sort_by_score(codes: Iterable[Code]) -> list[Code]:
    return sorted(codes, key=lambda code: -code.score)
