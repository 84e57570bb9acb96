"""Compares the annotations of a type other than Mention: spans, feature values and relations."""

from collections.abc import Collection, Iterator, Sequence
from typing import Any

from clinicas.document.document import Document
from clinicas.document.feature_values import format_feature_value, get_feature_targets
from clinicas.document.records import get_concept, get_custom_annotations, get_record_features, has_concept
from clinicas.evaluation.comparison import Comparison, Spans
from clinicas_types import ASSERTION_VALUES, Annotation, Assertable, Feature, Relation

_PROVENANCE_FEATURES = ("source", "score")


def compare_type(
    comparison: Comparison, gold: Document, predicted: Document, name: str, scores_spans: bool = True
) -> None:
    """Count strict span matches for the type `name`, and each labeled feature where the span is exact."""
    expected, actual = (
        {tuple(annotation.spans): annotation for annotation in reversed(_select_by_name(doc, name))}
        for doc in (gold, predicted)
    )
    if scores_spans:
        comparison.compare_sets(name, expected.keys(), actual.keys())
        for spans in expected.keys() - actual.keys():
            comparison.add_error(f"missed {name}", spans, gold=expected[spans].text)
        for spans in actual.keys() - expected.keys():
            comparison.add_error(f"spurious {name}", spans, predicted=actual[spans].text)
    for spans in filter(actual.__contains__, expected):
        _compare_features(comparison, name, spans, expected[spans], actual[spans])


def compare_relations(comparison: Comparison, gold: Document, predicted: Document, categories: Collection[str]) -> None:
    """Count the relations of `categories` whose category, head spans and tail spans all match."""
    expected, actual = (
        {
            (relation.category, tuple(head.spans), tuple(tail.spans)): f"{head.text}: {tail.text}"
            for relation in doc.select(Relation)
            if relation.category in categories and (head := relation.head) and (tail := relation.tail)
        }
        for doc in (gold, predicted)
    )
    comparison.compare_sets("Relation", expected.keys(), actual.keys())
    for category in categories:
        subsets = ({key for key in keys if key[0] == category} for keys in (expected, actual))
        comparison.compare_sets(f"Relation.{category}", *subsets)
    for key in expected.keys() ^ actual.keys():
        kind = "missed" if key in expected else "spurious"
        spans = tuple(sorted({*key[1], *key[2]}))
        comparison.add_error(f"{kind} {key[0]} relation", spans, expected.get(key), actual.get(key))


def _select_by_name(doc: Document, name: str) -> Sequence[Annotation]:
    """Select by name, since gold that was read without the pipeline has inferred types."""
    return [item for item in (*doc.mentions, *get_custom_annotations(doc)) if type(item).__name__ == name]


def _compare_features(comparison: Comparison, name: str, spans: Spans, gold: Annotation, predicted: Annotation) -> None:
    """A value is positive if it is not the default. A wrong positive is a false positive and a false negative."""
    for feature in _iterate_labeled_features(gold, type(predicted)):
        expected, actual = (_get_comparable_value(annotation, feature) for annotation in (gold, predicted))
        negatives: tuple[Any, ...] = (None, frozenset(), _normalize_value(feature.default))
        is_positive, is_predicted = (value not in negatives for value in (expected, actual))
        if expected == actual or not (is_positive or is_predicted):
            comparison.add_counts(f"{name}.{feature.name}", tp=is_positive, fp=0, fn=0)
        else:
            comparison.add_counts(f"{name}.{feature.name}", tp=0, fp=is_predicted, fn=is_positive)
            texts = (format_feature_value(sorted(v) if isinstance(v, frozenset) else v) for v in (expected, actual))
            comparison.add_error(f"wrong {name}.{feature.name}", spans, *texts)


def _iterate_labeled_features(gold: Annotation, cls: type[Annotation]) -> Iterator[Feature]:
    names = {feature.name for feature in get_record_features(cls)}.difference(_PROVENANCE_FEATURES)
    names.update(ASSERTION_VALUES if issubclass(cls, Assertable) else (), ["concept"] * has_concept(cls))
    names.intersection_update(feature.name for feature in gold.get_features())
    for feature in cls.get_features():
        if isinstance(gold, Assertable):
            is_labeled = feature.name not in gold.unlabelled
        else:
            is_labeled = getattr(gold, feature.name, None) not in (None, ())
        if feature.name in names and is_labeled:
            yield feature


def _get_comparable_value(annotation: Annotation, feature: Feature) -> Any:
    if feature.name == "concept" and has_concept(type(annotation)):
        return concept.cui if (concept := get_concept(annotation)) else None
    if feature.is_reference:
        return frozenset(tuple(target.spans) for target in get_feature_targets(annotation, feature))
    return _normalize_value(getattr(annotation, feature.name))


def _normalize_value(value: Any) -> Any:
    """Ignore the case of a string, the rounding error of a number, and the order of an array."""
    if isinstance(value, str):
        return value.casefold()
    if isinstance(value, float):
        return float(f"{value:.6g}") if not value.is_integer() else value
    return value if isinstance(value, int | None) else frozenset(map(_normalize_value, value))
