"""The Document and the `meta` of a note from a container."""

import re
from collections import Counter
from collections.abc import Iterable, Mapping
from datetime import date
from typing import Any

from clinicas import Document

ENTERED_IN_ERROR, CANCELLED, SUPERSEDED = "entered-in-error", "cancelled", "superseded"

_TIMESTAMP = re.compile(r"(\d{4})-?(\d\d)-?(\d\d)(?:T?(\d\d):?(\d\d):?(\d\d)?[.\d]*(?:(Z)|([+-]\d\d):?(\d\d))?)?")
_SEXES = frozendict(f="female", female="female", m="male", male="male")


def create_document(text: str, id: str, meta: Mapping[str, Any], warnings: Counter[str]) -> Document:
    doc = Document(text, id, meta)
    doc.remarks.update(warnings)
    return doc


def create_withdrawn_document(status: str, id: str, meta: Mapping[str, Any], warnings: Counter[str]) -> Document:
    """Return a document with no text, so that the note is listed in the output and gets no codes."""
    warnings[f"notes whose text was not read, since their status is {status}"] += 1
    return create_document("", id, {**meta, "status": status}, warnings)


def build_meta(
    *,
    patient_id: str | None,
    encounter_id: str | None,
    note_type: str | None,
    timestamps: Iterable[str | None],
    sex: str | None,
    birth_date: str | None,
) -> dict[str, Any]:
    """Return the keys that have a value. `date` is the first valid item of `timestamps`."""
    timestamp = next(filter(None, map(_format_timestamp, timestamps)), None)
    meta = {
        "patient_id": patient_id,
        "encounter_id": encounter_id,
        "date": timestamp,
        "note_type": note_type,
        "sex": _SEXES.get((sex or "").lower()),
        "age": _compute_age(_format_timestamp(birth_date), timestamp),
    }
    return {key: value for key, value in meta.items() if value not in (None, "")}


def _format_timestamp(timestamp: str | None) -> str | None:
    """Convert an HL7 or FHIR timestamp to ISO 8601. Return None unless it has a valid year, month and day."""
    if not (match := _TIMESTAMP.match(timestamp or "")):
        return None
    year, month, day, hour, minute, second, utc, offset_hours, offset_minutes = match.groups()
    try:
        iso_date = date(int(year), int(month), int(day)).isoformat()
    except ValueError:
        return None
    offset = "+00:00" if utc else f"{offset_hours}:{offset_minutes}" if offset_hours else ""
    return f"{iso_date}T{hour}:{minute}:{second or '00'}{offset}" if hour else iso_date


def _compute_age(birth_date: str | None, timestamp: str | None) -> int | None:
    if not birth_date or not timestamp or timestamp[:10] < birth_date[:10]:
        return None
    return int(timestamp[:4]) - int(birth_date[:4]) - (timestamp[5:10] < birth_date[5:10])
