"""The labels of clinical brat corpora, such as MACCROBAT, for the entity types and their relations."""

from collections import Counter
from typing import Any, NamedTuple

from clinicas.document import parse_quantity
from clinicas_formats.brat.standoff import Standoff
from clinicas_types import AnatomicalSite, Annotation, Measurement, Medication, Mention, Procedure, Severity

_TEST_LABEL = "diagnostic_procedure"
_TYPES: frozendict[str, type[Annotation]] = frozendict(
    medication=Medication,
    drug=Medication,
    procedure=Procedure,
    therapeutic_procedure=Procedure,
    diagnostic_procedure=Procedure,
    biological_structure=AnatomicalSite,
    anatomical_site=AnatomicalSite,
    severity=Severity,
)
_MODIFIER_LABELS = {("lab_value", _TEST_LABEL), ("dosage", "medication")}


class Modifiers(NamedTuple):
    """The entities that hold feature values of other entities."""

    values: dict[str, dict[str, Any]]
    """By the id of the modified entity."""
    ids: set[str]
    """The ids of the modifiers and their relations."""


def find_type(label: str, has_value: bool) -> type[Annotation] | None:
    """Return the entity type for `label`. A diagnostic procedure that has a result is a Measurement."""
    return Measurement if has_value and label.lower() == _TEST_LABEL else _TYPES.get(label.lower())


def read_modifiers(standoff: Standoff) -> Modifiers:
    """Return the results of tests and the doses of medications. A value is labeled if it is a single quantity."""
    labels = {id: text_bound.label.lower() for id, text_bound in standoff.text_bounds.items()}
    links = [link for link in standoff.links if (labels.get(link.head), labels.get(link.tail)) in _MODIFIER_LABELS]
    link_counts = Counter(link.tail for link in links)
    modifiers = Modifiers({}, set())
    for link in links:
        values = parse_quantity(standoff.text_bounds[link.head].text or "") if link_counts[link.tail] == 1 else {}
        values.pop("unit", None)  # the corpus does not normalize units
        if labels[link.tail] != _TEST_LABEL:
            values = {"dose": values["value"]} if values and values["upper"] is None else {}
        modifiers.values[link.tail] = values
        modifiers.ids.update((link.id, link.head) if values else ())
    return modifiers


def convert_relation(label: str, head: Annotation, tail: Annotation) -> tuple[str, Annotation, Annotation]:
    """Return the category, head and tail of a relation. `MODIFY` points from the site or severity to its owner."""
    if label == "MODIFY" and isinstance(head, AnatomicalSite) and isinstance(tail, Mention | Procedure):
        return "site", tail, head
    if label == "MODIFY" and isinstance(head, Severity) and isinstance(tail, Mention):
        return "severity", tail, head
    return label, head, tail
