"""Converts the annotations of one document to FHIR R4 resources."""

import re
from base64 import b64encode
from bisect import bisect_left, bisect_right
from collections import defaultdict
from collections.abc import Iterator
from hashlib import sha256
from itertools import accumulate

from clinicas import ClinicasError, Document, get_concept, get_custom_annotations
from clinicas.util import MISSING_IDS, find_patient_keys, find_service_date
from clinicas_formats.fhir_datatypes import (
    Element,
    create_codeable_concept,
    create_coded_value,
    create_dosage,
    create_result,
    remove_empty_values,
)
from clinicas_types import Annotation, Assertable, Code, Measurement, Medication, Mention, Procedure, Relation

_EXTENSIONS = "http://hl7.org/fhir/StructureDefinition"
_TERMINOLOGY = "http://terminology.hl7.org/CodeSystem"
_FHIR_ID = re.compile(r"[A-Za-z0-9][A-Za-z0-9.-]{0,63}")
_RECORD_NUMBER_KEY = re.compile(r"(?i)mrn|record")
_INTERPRETATIONS = frozendict(high="H", low="L", normal="N", abnormal="A", positive="POS", negative="NEG")


def _compute_id(*parts: object) -> str:
    return sha256(repr(parts).encode()).hexdigest()[:32]


def _is_affirmed(annotation: Annotation) -> bool:
    return not isinstance(annotation, Assertable) or (annotation.affirmed and "negated" not in annotation.unlabelled)


class ResourceBuilder:
    def __init__(self, doc: Document, patient_column: str | None, no_text: bool) -> None:
        self._doc, self._no_text = doc, no_text
        self._subject = self._create_subject(patient_column)
        self._note_id = _compute_id(doc.id, self._subject, doc.text)
        _, dates = find_service_date(doc.meta) or (None, ())
        if len(set(dates)) > 1:
            doc.remark("dates that may have the day or the month first, which FHIR output omits")
        self._date = dates[0].isoformat() if len(set(dates)) == 1 else None
        self._annotations = [*doc.mentions, *get_custom_annotations(doc)]
        self._tails: dict[tuple[Annotation | None, str], list[Annotation]] = defaultdict(list)
        for relation in self._annotations:
            if isinstance(relation, Relation) and relation.tail and _is_affirmed(relation.tail):
                self._tails[relation.head, relation.category].append(relation.tail)
        self._codes = doc.codes
        self._evidence = sorted((*span, index) for index, code in enumerate(self._codes) for span in code.spans)
        self._max_evidence_ends = list(accumulate((end for _, end, _ in self._evidence), max))

    def build_resources(self) -> Iterator[Element]:
        """Yield the DocumentReference of the note, then a resource for each affirmed annotation."""
        yield remove_empty_values(self._create_document_reference())
        # The disorder steps also mark operations, such as "CABG", and do not detect that one is only planned.
        planned_ends = {item.end for item in self._annotations if isinstance(item, Procedure) and item.planned}
        for index, annotation in enumerate(self._annotations):
            if not isinstance(annotation, Mention | Medication | Measurement | Procedure):
                continue
            if not _is_affirmed(annotation) or (isinstance(annotation, Mention) and annotation.end in planned_ends):
                self._doc.remark("findings that are not affirmed for the patient, which FHIR output omits")
            elif resource := self._convert_annotation(annotation):
                id = _compute_id(self._note_id, index, annotation.spans)
                header = {"resourceType": None, "id": id, "extension": self._create_source_extensions(annotation)}
                yield remove_empty_values(header | resource)

    def _create_subject(self, patient_column: str | None) -> Element:
        keys = find_patient_keys(self._doc.meta, patient_column)
        if patient_column and not keys:
            raise ClinicasError(f"there is no column '{patient_column}' with the patient id")
        for key in keys:
            id = re.sub(r"^(\d+)\.0$", r"\1", str(self._doc.meta[key]).strip())
            if id.lower() not in MISSING_IDS:
                # On a server, the resource id that equals a record number may be another patient's.
                is_resource_id = _FHIR_ID.fullmatch(id) and not _RECORD_NUMBER_KEY.search(key)
                return {"reference": (is_resource_id and f"Patient/{id}") or None, "identifier": {"value": id}}
        self._doc.remark("documents with no patient id, whose FHIR subject is unknown (see --patient-column)")
        return {"extension": [{"url": f"{_EXTENSIONS}/data-absent-reason", "valueCode": "unknown"}]}

    def _create_document_reference(self) -> Element:
        data = None if self._no_text else b64encode(self._doc.text.encode()).decode()
        attachment = {"contentType": "text/plain; charset=utf-8", "data": data, "creation": self._date}
        return {
            "resourceType": "DocumentReference",
            "id": self._note_id,
            "identifier": [{"value": self._doc.id}],
            "status": "current",
            "subject": self._subject,
            "content": [{"attachment": attachment}],
        }

    def _create_source_extensions(self, annotation: Annotation) -> list[Element]:
        return [
            {
                "url": f"{_EXTENSIONS}/derivation-reference",
                "extension": [
                    {"url": "reference", "valueReference": {"reference": f"DocumentReference/{self._note_id}"}},
                    {"url": "offset", "valueInteger": begin},
                    {"url": "length", "valueInteger": end - begin},
                ],
            }
            for begin, end in annotation.spans
        ]

    def _create_concept(self, annotation: Annotation) -> Element:
        concept = get_concept(annotation)
        name = (concept and concept.name) or getattr(annotation, "level", None) or type(annotation).__name__
        codes = self._find_codes(annotation) if isinstance(annotation, Mention) else []
        text = name if self._no_text else " ".join(annotation.text.split())
        if (laterality := getattr(annotation, "laterality", None)) and laterality not in text.lower():
            text = f"{laterality} {text}"
        return create_codeable_concept(concept, text, codes)

    def _find_codes(self, mention: Mention) -> list[Code]:
        """Return the codes whose evidence overlaps `mention`, in the document's order."""
        start, stop = bisect_right(self._max_evidence_ends, mention.begin), bisect_left(self._evidence, (mention.end,))
        indexes = {index for _, end, index in self._evidence[start:stop] if end > mention.begin}
        return [self._codes[index] for index in sorted(indexes)]

    def _create_related_concepts(self, annotation: Annotation, category: str) -> list[Element]:
        return list(map(self._create_concept, self._tails.get((annotation, category), ())))

    def _convert_annotation(self, annotation: Mention | Medication | Measurement | Procedure) -> Element | None:
        code, sites = self._create_concept(annotation), self._create_related_concepts(annotation, "site")
        match annotation:
            case Mention():
                return {
                    "resourceType": "Condition",
                    "severity": next(iter(self._create_related_concepts(annotation, "severity")), None),
                    "code": code,
                    "bodySite": sites,
                    "subject": self._subject,
                    "recordedDate": self._date,
                }
            case Medication(status="allergy"):
                return {
                    "resourceType": "AllergyIntolerance",
                    "clinicalStatus": create_coded_value(f"{_TERMINOLOGY}/allergyintolerance-clinical", "active"),
                    "category": ["medication"],
                    "code": code,
                    "patient": self._subject,
                    "recordedDate": self._date,
                }
            case Medication():
                is_stopped = annotation.status == "stopped"
                return {
                    "resourceType": "MedicationStatement",
                    "status": "stopped" if is_stopped else "unknown" if annotation.historical else "active",
                    "medicationCodeableConcept": code,
                    "subject": self._subject,
                    "dateAsserted": self._date,
                    "reasonCode": self._create_related_concepts(annotation, "reason"),
                    "dosage": [create_dosage(annotation)],
                }
            case Procedure():
                resource = {"resourceType": "Procedure", "status": "completed", "code": code}
                return resource | {"subject": self._subject, "bodySite": sites}
        return self._create_observation(annotation, code)

    def _create_observation(self, measurement: Measurement, code: Element) -> Element | None:
        if measurement.value is None and measurement.interpretation is None:
            self._doc.remark("measurements with no result, which FHIR output omits")
            return None
        flag = _INTERPRETATIONS.get(measurement.interpretation or "")
        return {
            "resourceType": "Observation",
            "status": "final",
            "code": code,
            "subject": self._subject,
            "effectiveDateTime": None if measurement.historical else self._date,
            "interpretation": [flag and create_coded_value(f"{_TERMINOLOGY}/v3-ObservationInterpretation", flag)],
        } | create_result(measurement)
