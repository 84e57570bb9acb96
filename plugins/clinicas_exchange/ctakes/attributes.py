"""Convert between the features of entities and the modifiers and attributes of cTAKES mentions."""

import re
from collections.abc import Iterator
from typing import Any

from clinicas import Document
from clinicas.document import format_feature_value, parse_quantity
from clinicas_exchange.cas.loaded_cas import LoadedCas, Structure, get_string
from clinicas_types import AnatomicalSite, Annotation, Measurement, Medication

type Attribute = dict[str, str | None]
"""The `value`, or the `number` and `unit`, of a cTAKES attribute."""

_ENTERAL_ROUTES = ("oral", "gastric", "rectal")
_PARENTERAL_ROUTE = re.compile(r"intra(venous|-arterial|muscular|cardiac|thecal|peritoneal)|subcutaneous|trans\w+")
_STATUS_CHANGES = frozendict(started="start", stopped="stop", changed="change")
_DAYS_BY_UNIT = frozendict(hour=1 / 24, hourly=1 / 24, day=1, daily=1, week=7, weekly=7, month=30, monthly=30)
_LATERALITIES = ("left", "right", "bilateral")


class AttributeReader:
    def __init__(self, doc: Document, source: LoadedCas) -> None:
        self.doc, self.source = doc, source
        self.converted: set[int] = set()
        """The `id()` of each structure whose content became a feature value."""

    def read_features(self, cls: type[Annotation], mention: Structure) -> dict[str, Any]:
        """Return the features of `cls` that `mention` has a value for."""
        values: dict[str, Any] = {}
        if cls is Medication:
            values = dict(self._read_medication(mention))
        elif cls is Measurement:
            values = self._read_lab_value(mention)
        elif cls is AnatomicalSite:
            side = (self._read_attribute(mention, "bodySide").get("value") or "").lower()
            values = {"laterality": side} if side in _LATERALITIES else {}
        return values

    def _read_attribute(self, mention: Structure, feature: str) -> Attribute:
        """Return the attribute that `feature` refers to, directly or through a modifier."""
        for modifier in self.source.resolve_references(mention, feature):
            self.converted.add(id(modifier))
            return self.read_modifier(modifier)
        return {}

    def read_modifier(self, modifier: Structure) -> Attribute:
        attribute = next(iter(self.source.resolve_references(modifier, "normalizedForm")), modifier)
        values = {name: get_string(attribute, name) or None for name in ("value", "number", "unit", "indicated")}
        if not any(values.values()) and hasattr(modifier, "begin"):
            values["value"] = self.doc.text[modifier.begin : modifier.end]
        return values

    def _read_medication(self, mention: Structure) -> Iterator[tuple[str, Any]]:
        strength = self._read_attribute(mention, "medicationStrength")
        quantity = parse_quantity(strength.get("number") or strength.get("value") or "")
        count = _parse_number(self._read_attribute(mention, "medicationDosage").get("value") or "1")
        if quantity and quantity["upper"] is None and count:
            yield from {"dose": quantity["value"] * count, "dose_unit": strength["unit"] or quantity["unit"]}.items()
        elif strength:
            self.doc.remark("cTAKES medication strengths skipped, since they are not a single number")
        if route := self._read_attribute(mention, "medicationRoute").get("value"):
            yield "route", re.sub("^(par)?enteral_", "", route.lower())
        if duration := self._read_attribute(mention, "medicationDuration").get("value"):
            yield "duration", duration
        yield from self._read_frequency(self._read_attribute(mention, "medicationFrequency"))
        change = self._read_attribute(mention, "medicationStatusChange").get("value")
        if self._read_attribute(mention, "medicationAllergy").get("indicated") == "true":
            yield "status", "allergy"
        elif change:
            statuses = {external: internal for internal, external in _STATUS_CHANGES.items()}
            is_change = change.lower().startswith(("increase", "decrease"))
            yield "status", "changed" if is_change else statuses.get(change.lower(), "current")

    def _read_frequency(self, frequency: Attribute) -> Iterator[tuple[str, Any]]:
        words = (frequency.get("unit") or "").lower().split()
        number = _parse_number(frequency.get("number") or "1")
        if "prn" in words:
            yield "as_needed", True
        if number and words and words[0] in _DAYS_BY_UNIT:
            yield "doses_per_day", number / _DAYS_BY_UNIT[words[0]]
        elif frequency and words != ["prn"]:
            self.doc.remark("cTAKES medication frequencies skipped, since they are not a count per unit of time")

    def _read_lab_value(self, mention: Structure) -> dict[str, Any]:
        for relation in self.source.resolve_references(mention, "labValue"):
            for result in get_argument(self.source, relation, "arg2"):
                attribute = self.read_modifier(result)
                if values := parse_quantity(attribute["number"] or attribute["value"] or ""):
                    self.converted.update((id(relation), id(result)))
                    return values | {"unit": attribute["unit"] or values["unit"]}
        return {}


def get_argument(source: LoadedCas, relation: Structure, feature: str) -> list[Structure]:
    """Return a list of at most one annotation: the argument `feature` of the text relation `relation`."""
    arguments = source.resolve_references(relation, feature)
    return [target for argument in arguments for target in source.resolve_references(argument, "argument")]


def _parse_number(text: str) -> float | None:
    quantity = parse_quantity(text)
    return float(quantity["value"]) if quantity and quantity["upper"] is None else None


def encode_attributes(entity: Annotation) -> Iterator[tuple[str, Attribute]]:
    """Yield the name and values of each cTAKES attribute of `entity`, such as `MedicationRoute`."""
    if isinstance(entity, AnatomicalSite) and entity.laterality:
        yield "BodySide", {"value": entity.laterality}
    if not isinstance(entity, Medication):
        return
    if entity.dose is not None:
        yield "MedicationStrength", {"number": format_feature_value(entity.dose), "unit": entity.dose_unit}
    if route := entity.route:
        prefix = "Enteral_" if route in _ENTERAL_ROUTES else "Parenteral_" * bool(_PARENTERAL_ROUTE.fullmatch(route))
        yield "MedicationRoute", {"value": prefix + route.capitalize()}
    if entity.doses_per_day is not None:
        unit = "day prn" if entity.as_needed else "day"
        yield "MedicationFrequency", {"number": format_feature_value(entity.doses_per_day), "unit": unit}
    elif entity.as_needed:
        yield "MedicationFrequency", {"unit": "prn"}
    if entity.duration:
        yield "MedicationDuration", {"value": entity.duration}
    if entity.status in _STATUS_CHANGES:
        yield "MedicationStatusChange", {"value": _STATUS_CHANGES[entity.status]}


def encode_lab_value(measurement: Measurement) -> Attribute:
    """Return the `LabValue` of `measurement`, or {} if it has no value. Its number includes a comparator or range."""
    if measurement.value is None:
        return {}
    numbers = (number for number in (measurement.value, measurement.upper) if number is not None)
    return {
        "number": (measurement.comparator or "") + "-".join(map(format_feature_value, numbers)),
        "unit": measurement.unit,
    }
