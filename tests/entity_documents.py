"""A document with every entity type and a plugin type with references, for round-trip tests."""

from collections.abc import Sequence

from clinicas import Document, to_record
from clinicas_types import (
    AnatomicalSite,
    Annotation,
    Concept,
    Measurement,
    Medication,
    Mention,
    Procedure,
    Relation,
    Severity,
)

TEXT = "🙂 Stop Lasix 40 mg for severe edema of the left leg. No biopsy. LVEF <35%. Allergic to penicillin."


class Regimen(Annotation):
    note: str | None = None
    cycles: int | None = None
    drugs: Sequence[Medication] = ()
    indication: Mention | None = None


def find_span(words):
    return TEXT.index(words), TEXT.index(words) + len(words)


def build_entity_document(note='say "no"; None'):
    doc = Document(TEXT, "note")
    edema, leg = Mention(*find_span("edema")), AnatomicalSite(*find_span("leg"), laterality="left")
    lasix = Medication(
        *find_span("Lasix"),
        concept=Concept(*find_span("Lasix"), cui="C0016860", name="Furosemide"),
        ingredient="furosemide",
        drug_classes=("loop diuretic", "a]; b"),
        dose=40,
        dose_unit="mg",
        route="oral",
        doses_per_day=0.5,
        as_needed=True,
        duration="10 days",
        status="stopped",
    )
    penicillin = Medication(*find_span("penicillin"), status="allergy")
    severe = Severity(*find_span("severe"), level="severe")
    for category, head, tail in (("site", edema, leg), ("severity", edema, severe), ("reason", lasix, edema)):
        doc.add(Relation(head.begin, head.end, category=category, head=head, tail=tail))
    doc.add(Procedure(*find_span("biopsy"), negated=True))
    doc.add(Measurement(*find_span("LVEF"), name="ejection fraction", value=35, comparator="<", unit="%"))
    doc.add(Regimen(*find_span("Stop"), note=note, cycles=0, drugs=(lasix, penicillin), indication=edema))
    return doc


def summarize_annotations(doc, ignored_keys=("unlabelled",)):
    """Return the items of `annotations`, without `features`, which repeats their values."""
    items = to_record(doc).get("annotations", [])
    items = [{key: item[key] for key in item if key not in ("features", *ignored_keys)} for item in items]
    return sorted(items, key=lambda item: (item["type"], item["spans"], item.get("category")))
