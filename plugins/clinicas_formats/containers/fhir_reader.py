"""FHIR R4: each DocumentReference and DiagnosticReport is one note."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator
from functools import cached_property, partial
from hashlib import sha256
from pathlib import Path
from typing import Any

from clinicas import ClinicasError, Document, Memo, Origin, Raw, Reader
from clinicas_formats.containers.content import decode_base64, extract_markup, join_parts
from clinicas_formats.containers.fhir_resources import (
    NDJSON_EXTENSIONS,
    NOTE_TYPES,
    Resource,
    ResourceIndex,
    detect_resource_type,
    get_key,
    get_list,
    get_path,
    get_string,
    normalize_reference,
    read_resources,
)
from clinicas_formats.containers.notes import (
    CANCELLED,
    ENTERED_IN_ERROR,
    SUPERSEDED,
    build_meta,
    create_document,
    create_withdrawn_document,
)
lazy from clinicas_formats.containers.attachments import extract_attachment

_REFERENCED_TYPES = ("Patient", "Encounter", "Binary")
_REFERENCE_PREFIX = re.compile(r"^(urn:uuid:|urn:oid:|[A-Z]\w+/)")
_DUPLICATE = "duplicate"
_MAX_CACHED_EXPORTS = 1000


class FhirReader(Reader):
    """FHIR R4 DocumentReference and DiagnosticReport resources: single, in a Bundle, or in a bulk export."""

    name = "fhir"
    endings = (".json", *NDJSON_EXTENSIONS)

    @cached_property
    def _export_files(self) -> Memo[Path, dict[Path, str]]:
        """By directory, so that the time to read an export is linear in the number of its files."""
        return Memo(_find_export_files, _MAX_CACHED_EXPORTS)

    @cached_property
    def _export_indexes(self) -> Memo[Path, ResourceIndex]:
        return Memo(lambda directory: _index_export(self._export_files[directory]), 1)

    def can_read(self, path: Path) -> bool:
        return super().can_read(path) and self.can_read_stream(path)

    def can_read_stream(self, path: Path) -> bool:
        return detect_resource_type(path) is not None

    def get_companion_files(self, path: Path) -> Iterable[Path]:
        return self._export_files[path.parent].keys() if _is_export_notes_file(path) else ()

    def split(self, path: Path, name: str) -> Iterator[Raw]:
        index = ResourceIndex(self._export_indexes[path.parent] if _is_export_notes_file(path) else None)
        replaced = _index_resources(path, index)
        note_count = 0
        first_types: dict[bytes, str] = {}
        for line, url, resource in read_resources(path):
            origin = Origin(str(path), line)
            if isinstance(resource, ClinicasError):
                note_count += 1
                yield Raw(f"{name}-{line}", origin, str(resource))
            elif resource["resourceType"] in NOTE_TYPES:
                note_count += 1
                meta, attachments = _read_meta(resource, index), _read_attachments(resource, index)
                conclusion = get_string(resource, "conclusion") or ""
                status = _read_status(resource)
                if not status and not replaced.isdisjoint((get_key(resource), url)):
                    status = SUPERSEDED
                # US Core has servers expose one report as both resource types.
                if not status and line is None and any(attachments) and not conclusion:
                    digest = sha256(repr((meta.get("patient_id"), meta.get("encounter_id"), attachments)).encode())
                    if first_types.setdefault(digest.digest(), resource["resourceType"]) != resource["resourceType"]:
                        status = _DUPLICATE
                narrative = "" if attachments else _get_report_narrative(resource)
                data = (meta, status, conclusion, narrative, *attachments)
                yield Raw(get_string(resource, "id") or f"{name}-{line or note_count}", origin, data)
        if not note_count:
            raise ClinicasError("the FHIR file has no DocumentReference or DiagnosticReport")

    def parse(self, raw: Raw) -> Document:
        if isinstance(raw.data, str):
            raise ClinicasError(raw.data)
        meta, status, conclusion, narrative, *attachments = raw.data
        warnings = Counter[str]()
        if status:
            return create_withdrawn_document(status, raw.id, meta, warnings)
        extractors = [partial(_extract_data, data, warnings) for data in attachments]
        extractors += [partial(extract_markup, narrative), partial(extract_markup, conclusion)]
        text = join_parts(extractors, lambda extract: extract(), warnings)
        if not text:
            warnings["FHIR resources with no attachment, conclusion or narrative"] += 1
        return create_document(text, raw.id, meta, warnings)


def _is_export_notes_file(path: Path) -> bool:
    return path.suffix.lower() == ".ndjson" and detect_resource_type(path) in NOTE_TYPES


def _find_export_files(directory: Path) -> dict[Path, str]:
    """Return the resource type of each file without notes in the bulk export `directory`."""
    files = filter(Path.is_file, directory.glob("*.ndjson", case_sensitive=False))
    types = {file: detect_resource_type(file) for file in files}
    return {file: name for file, name in types.items() if name and name not in (*NOTE_TYPES, "Bundle")}


def _index_export(resource_types: dict[Path, str]) -> ResourceIndex:
    index = ResourceIndex()
    for file, name in resource_types.items():
        if name in _REFERENCED_TYPES:
            _index_resources(file, index)
    return index


def _index_resources(path: Path, index: ResourceIndex) -> set[str]:
    """Add the resources of `path` to `index`, and return the references of the notes that they replace."""
    replaced = set()
    for _, url, resource in read_resources(path):
        if isinstance(resource, ClinicasError):
            continue
        index.add(resource, url)
        for relation in get_list(resource, "relatesTo"):
            target = get_string(relation, "target.reference")
            if target and get_path(relation, "code") == "replaces" and _read_status(resource) != ENTERED_IN_ERROR:
                replaced.add(normalize_reference(target))
    return replaced


def _read_status(resource: Resource) -> str | None:
    statuses = (resource.get("status"), resource.get("docStatus"))
    return next((status for status in (ENTERED_IN_ERROR, SUPERSEDED, CANCELLED) if status in statuses), None)


def _read_attachments(resource: Resource, index: ResourceIndex) -> list[str | None]:
    """Return the base64 data of each attachment, or None if it is not in the input."""
    attachments = [get_path(content, "attachment") for content in get_list(resource, "content")]
    return [
        get_string(attachment, "data") or get_string(index.resolve(get_string(attachment, "url"), resource), "data")
        for attachment in (*attachments, *get_list(resource, "presentedForm"))
    ]


def _get_report_narrative(resource: Resource) -> str:
    """Return the XHTML of a DiagnosticReport, unless it was generated from the structured data."""
    is_authored = resource["resourceType"] == "DiagnosticReport" and (
        get_path(resource, "text.status") == "additional" or not resource.get("conclusion")
    )
    return (is_authored and get_string(resource, "text.div")) or ""


def _extract_data(data: str | None, warnings: Counter[str]) -> str:
    if data is None:
        raise ClinicasError("an attachment is given only by URL, which is never fetched. Export it with its data.")
    return extract_attachment(decode_base64(data), warnings)


def _read_meta(resource: Resource, index: ResourceIndex) -> dict[str, Any]:
    def resolve_target(*paths: str) -> tuple[str | None, Resource]:
        """Return the id and the content of the resource that the Reference at one of `paths` points to."""
        reference = get_string(resource, *(f"{path}.reference" for path in paths)) or ""
        target = index.resolve(reference, resource)
        if reference.startswith("#"):  # the id of a contained resource is not unique
            return get_string(target, "identifier.value"), target
        if "?" in reference:  # a conditional reference can search by name
            return (match[1] if (match := re.search(r"[?&]identifier=(?:[^|&]*\|)?([^&]+)", reference)) else None), {}
        target_id = get_string(target, "id") or _REFERENCE_PREFIX.sub("", normalize_reference(reference))
        return target_id or get_string(resource, *(f"{path}.identifier.value" for path in paths)), target

    patient_id, patient = resolve_target("subject")
    encounter_id, encounter = resolve_target("context.encounter", "encounter")
    note_type = resource.get("type") or resource.get("code")
    return build_meta(
        patient_id=patient_id,
        encounter_id=encounter_id,
        note_type=get_string(note_type, "text", "coding.display", "coding.code"),
        timestamps=(
            get_string(resource, "context.period.start", "effectiveDateTime", "effectivePeriod.start"),
            get_string(encounter, "period.start"),
            get_string(resource, "content.attachment.creation", "date", "issued"),
        ),
        sex=get_string(patient, "gender"),
        birth_date=get_string(patient, "birthDate"),
    )
