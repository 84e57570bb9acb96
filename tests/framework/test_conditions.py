"""Comparisons in the `when` key of a step."""

import pytest
from pydantic import ValidationError

from clinicas import Document
from clinicas.pipeline.conditions import Condition
from clinicas_types import Measurement, Medication


def matches_annotation(annotation, **where):
    doc = Document("text")
    doc.add(annotation)
    return Condition(has=type(annotation), where=where).matches_document(doc)


@pytest.mark.parametrize(
    ("features", "condition", "expected"),
    [
        ({"value": 35}, "<40", True),
        ({"value": 40}, "<40", False),
        ({"value": 40}, "≤ 40%", True),
        ({"value": 40}, "40.0", True),
        ({"value": 5}, "<40", True),
        ({"value": 100}, "<40", False),
        ({"value": 1200}, ">1,000", True),
        ({"value": -3}, "-5..-1", True),
        ({"value": 50}, "40-50", True),
        ({"value": 60}, ["<40", ">55"], True),
        ({}, "<40", False),
        ({}, None, True),
        ({"value": 35, "upper": 40}, "<40", True),
        ({"value": 35, "upper": 45}, "<40", False),
        ({"value": 40, "comparator": "<"}, "<40", True),
        ({"value": 35, "comparator": ">"}, "<40", False),
        ({"value": 55, "comparator": ">"}, "55", False),
    ],
)
def test_numeric_feature_is_compared(features, condition, expected):
    assert matches_annotation(Measurement(0, 4, **features), value=condition) is expected


def test_array_and_comparator_features_match_as_text():
    assert matches_annotation(Medication(0, 4, drug_classes=("statin", "Other")), drug_classes="other")
    assert matches_annotation(Measurement(0, 4, comparator="<="), comparator="<=")


@pytest.mark.parametrize(
    ("age", "expected"), [("70", True), (65, True), ("9", False), ("unknown", False), (None, False)]
)
def test_meta_is_compared(age, expected):
    assert Condition(meta={"age": ">=65"}).matches_document(Document("", meta={"Age": age})) is expected


@pytest.mark.parametrize(
    "where", [{"dose": "under 40"}, {"dose": "50..40"}, {"route": "!=oral"}, {"status": "active"}, {"negated": "no"}]
)
def test_value_that_cannot_match_is_rejected(where):
    with pytest.raises(ValidationError, match=r"is not|cannot be"):
        Condition(has=Medication, where=where)
