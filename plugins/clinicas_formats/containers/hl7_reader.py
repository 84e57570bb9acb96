"""HL7 v2: each MDM document and each ORU order is one note."""

import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from clinicas import ClinicasError, Document, Origin, Raw, Reader
from clinicas_formats.containers.notes import (
    CANCELLED,
    SUPERSEDED,
    build_meta,
    create_document,
    create_withdrawn_document,
)
from clinicas_formats.text import validate_encoding
lazy from clinicas_formats.containers.hl7_messages import Message, read_messages
lazy from clinicas_formats.containers.hl7_text import extract_report

_GENERIC_EXTENSIONS = (".txt", ".dat", ".msg", "")
_FILE_START = re.compile(rb"(\xef\xbb\xbf)?\s*(MSH|FHS|BHS)\|\^~")
_MESSAGE_TYPES = ("ORU", "MDM")
_CONTENT_SEGMENTS = ("OBX", "NTE")
_SKIPPED_WARNING = "HL7 messages that were skipped, since they are not ORU or MDM or have no OBX"
_ADDENDUM = re.compile(r"(?i)[|^]\W*addendum\b|&ADT\b")


@dataclass
class _Version:
    """One report in a file. A later message can withdraw it."""

    id: str
    line: int
    message_time: str
    is_note: bool
    """Whether it is an ORU or MDM report that has content or withdraws a report."""
    status: str | None
    scope: tuple[str, ...]
    """The sender, patient and procedure within which `number` is unique."""
    number: str
    replaced_numbers: list[str]


class Hl7Reader(Reader):
    """HL7 v2 ORU and MDM messages. Each order or document is one note."""

    name = "hl7"
    endings = (".hl7", ".er7")

    def can_read(self, path: Path) -> bool:
        if path.suffix.lower() not in _GENERIC_EXTENSIONS:
            return super().can_read(path)
        with path.open("rb") as file:
            return _FILE_START.match(file.read(64)) is not None

    def split(self, path: Path, name: str) -> Iterator[Raw]:
        versions = [_read_version(report, line, name) for line, report in _read_reports(path)]
        notes = [version for version in versions if version.is_note]
        if not notes:
            raise ClinicasError("the file has no ORU or MDM message with an OBX segment")
        _withdraw_replaced_versions(notes)
        _make_ids_unique(notes)
        warnings = +Counter({_SKIPPED_WARNING: len(versions) - len(notes)})
        for version, (line, report) in zip(versions, _read_reports(path), strict=True):
            if version.is_note:
                yield Raw(version.id, Origin(str(path), line), ("\r".join(report), version.status, warnings))
                warnings = Counter()

    def parse(self, raw: Raw) -> Document:
        report, status, file_warnings = raw.data
        validate_encoding(report)
        message, warnings = Message(report.split("\r")), Counter[str](file_warnings)
        if status:
            return create_withdrawn_document(status, raw.id, _read_meta(message), warnings)
        return create_document(extract_report(message, warnings), raw.id, _read_meta(message), warnings)


def _read_reports(path: Path) -> Iterator[tuple[int, list[str]]]:
    return ((line, report) for line, segments in read_messages(path) for report in _split_reports(segments))


def _split_reports(segments: list[str]) -> Iterator[list[str]]:
    """Yield the segments of each report, after the MSH, PID and PV1 segments that apply to it."""
    is_document = any(segment.startswith("TXA") for segment in segments)
    context, report = segments[:1], list[str]()
    for segment in segments[1:]:
        name = segment[:3]
        if name in ("PID", "OBR") and report and not is_document:
            yield context + report
            report = []
        if name == "PID":
            context = [segments[0], segment]
        elif name == "PV1":
            context.append(segment)
        elif name in ("OBR", "TXA", "OBX") or (name == "NTE" and report):
            report.append(segment)
    yield context + report


def _read_version(report: list[str], line: int, default_id: str) -> _Version:
    header = Message([segment for segment in report if not segment.startswith(_CONTENT_SEGMENTS)])
    content = next((segment for segment in report if segment.startswith(_CONTENT_SEGMENTS)), "")
    is_note, event = header.get_value("MSH", 9) in _MESSAGE_TYPES, header.get_value("MSH", 9, 2)
    status = _read_status(header) if is_note else None
    number = header.get_value("TXA", 12, 1, 3) or header.get_value("OBR", 3) or header.get_value("OBR", 2)
    procedure = "" if header.get_field("TXA", 12) else header.get_value("OBR", 4, 1, 2)
    # MSH-14 marks the continuation of a long message.
    is_addition = event in ("T05", "T06") or header.get_field("MSH", 14) or _ADDENDUM.search(content)
    replaced_numbers = [] if is_addition and not status else [number]
    if event in ("T09", "T10"):
        replaced_numbers.append(header.get_value("TXA", 13, 1, 3))
    return _Version(
        id=number or header.get_value("MSH", 10) or default_id,
        line=line,
        message_time=header.get_value("MSH", 7),
        is_note=is_note and bool(content or status),
        status=status,
        scope=(header.get_field("MSH", 3), header.get_field("MSH", 4), _read_patient_id(header), procedure),
        number=number,
        replaced_numbers=list(filter(None, replaced_numbers)),
    )


def _withdraw_replaced_versions(versions: list[_Version]) -> None:
    """Set the status of each version that a later message replaces or cancels."""
    current: dict[tuple[str, ...], list[_Version]] = {}
    for version in sorted(versions, key=lambda version: version.message_time):
        for key in ((*version.scope, number) for number in version.replaced_numbers):
            if key in current and current[key][-1].line != version.line:
                for earlier in current.pop(key):
                    earlier.status = version.status or SUPERSEDED
        current.setdefault((*version.scope, version.number), []).append(version)


def _make_ids_unique(versions: list[_Version]) -> None:
    """Add `#2`, `#3` and so on to repeated ids. The valid version of a report keeps the plain id."""
    counts = Counter[str]()
    for version in sorted(versions, key=lambda version: bool(version.status)):
        counts[version.id] += 1
        if counts[version.id] > 1:
            version.id += f"#{counts[version.id]}"


def _read_status(header: Message) -> str | None:
    availability = header.get_value("TXA", 19)
    if header.get_value("MSH", 9, 2) == "T11" or availability == "CA" or header.get_value("OBR", 25) == "X":
        return CANCELLED
    return SUPERSEDED if availability == "OB" else None


def _read_patient_id(message: Message) -> str:
    """Return the medical record number, or else the first identifier that is not a Social Security number."""
    identifiers = [item for item in message.get_repetitions("PID", 3) if item[0] and item[4:5] != ["SS"]]
    identifiers.sort(key=lambda item: item[4:5] not in (["MR"], ["MRN"]))
    return identifiers[0][0] if identifiers else message.get_value("PID", 2)


def _read_meta(message: Message) -> dict[str, Any]:
    time_fields = (("TXA", 4), ("OBR", 7), ("OBX", 14), ("TXA", 6), ("PV1", 44), ("MSH", 7))
    return build_meta(
        patient_id=_read_patient_id(message),
        encounter_id=message.get_value("PV1", 19) or message.get_value("PID", 18),
        note_type=message.get_value("TXA", 2, 2, 1) or message.get_value("OBR", 4, 2, 1),
        timestamps=(message.get_value(*field) for field in time_fields),
        sex=message.get_value("PID", 8),
        birth_date=message.get_value("PID", 7),
    )
