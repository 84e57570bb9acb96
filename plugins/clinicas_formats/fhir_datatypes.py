"""FHIR R4 data types for concepts, quantities and dosages."""

from collections.abc import Iterable
from typing import Any

from clinicas_types import Code, Concept, Measurement, Medication

type Element = dict[str, Any]

_CODE_SYSTEMS = frozendict(
    {
        "SNOMEDCT_US": "http://snomed.info/sct",
        "RXNORM": "http://www.nlm.nih.gov/research/umls/rxnorm",
        "LNC": "http://loinc.org",
        "MSH": "https://www.nlm.nih.gov/mesh",
        "HPO": "http://human-phenotype-ontology.org",
    }
)
_ASSIGNED_CODE_SYSTEMS = frozendict(
    {"ICD-10-CM": "http://hl7.org/fhir/sid/icd-10-cm", "ICD-9-CM": "http://hl7.org/fhir/sid/icd-9-cm"}
)
_UMLS_SYSTEM = "http://www.nlm.nih.gov/research/umls"
_UCUM_CODES = frozendict(
    {unit.lower(): unit for unit in ("%", "/min", "kg", "g", "mg", "mL", "cm", "ms", "s", "fL", "kg/m2", "mL/min")}
    | {unit.lower(): unit for unit in ("mg/dL", "g/dL", "g/L", "mg/L", "mmol/L", "ng/mL", "pg/mL", "U/L", "mmol/mol")}
    | {"mmhg": "mm[Hg]", "°f": "[degF]", "°c": "Cel", "lb": "[lb_av]", "in": "[in_i]", "mcg": "ug", "meq/l": "meq/L"}
)


def remove_empty_values(value: Any) -> Any:
    """Return `value` without nulls, empty strings, empty lists and empty objects, none of which FHIR allows."""
    if isinstance(value, dict):
        return {key: item for key in value if (item := remove_empty_values(value[key])) not in (None, "", [], {})}
    if isinstance(value, list):
        return [item for item in map(remove_empty_values, value) if item not in (None, "", [], {})]
    return value


def create_coded_value(system: str, code: str) -> Element:
    return {"coding": [{"system": system, "code": code}]}


def create_codeable_concept(concept: Concept | None, text: str, assigned_codes: Iterable[Code] = ()) -> Element:
    """A vocabulary with several cross-references is omitted, since they are not all equivalent to the concept."""
    codings = [
        {"system": _ASSIGNED_CODE_SYSTEMS[code.system], "code": code.code, "display": code.description}
        for code in assigned_codes
        if code.system in _ASSIGNED_CODE_SYSTEMS
    ]
    references = [reference.partition(":") for reference in concept.codes] if concept else []
    for vocabulary, system in _CODE_SYSTEMS.items():
        if len(codes := {code for prefix, _, code in references if prefix == vocabulary}) == 1:
            codings.append({"system": system, "code": codes.pop()})
    if concept and concept.cui and concept.cui[0] == "C" and len(concept.cui) == len("C0000000"):
        codings.append({"system": _UMLS_SYSTEM, "code": concept.cui, "display": concept.name})
    return {"coding": codings, "text": text}


def create_quantity(value: float, unit: str | None, comparator: str | None = None) -> Element:
    code = _UCUM_CODES.get((unit or "").lower())
    quantity = {"value": int(value) if value == int(value) else value, "comparator": comparator, "unit": unit}
    return quantity | {"system": code and "http://unitsofmeasure.org", "code": code}


def create_result(measurement: Measurement) -> Element:
    """Return the `value[x]` or the `component` of an Observation."""
    value, unit = measurement.value, measurement.unit
    if value is None:
        return {"valueString": measurement.interpretation}
    if measurement.diastolic is not None:
        pressures = {"8480-6": value, "8462-4": measurement.diastolic}
        components = [
            {"code": create_coded_value(_CODE_SYSTEMS["LNC"], code), "valueQuantity": create_quantity(pressure, "mmHg")}
            for code, pressure in pressures.items()
        ]
        return {"component": components}
    if measurement.upper is not None:
        return {"valueRange": {"low": create_quantity(value, unit), "high": create_quantity(measurement.upper, unit)}}
    return {"valueQuantity": create_quantity(value, unit, measurement.comparator)}


def create_dosage(medication: Medication) -> Element:
    dosage: Element = {"asNeededBoolean": medication.as_needed or None, "route": {"text": medication.route}}
    if medication.dose is not None:
        dosage["doseAndRate"] = [{"doseQuantity": create_quantity(medication.dose, medication.dose_unit)}]
    if rate := medication.doses_per_day:
        frequency, period = (int(rate), 1) if rate == int(rate) else (1, round(1 / rate, 1 if rate < 1 else 3))
        dosage["timing"] = {"repeat": {"frequency": frequency, "period": period, "periodUnit": "d"}}
    return dosage
