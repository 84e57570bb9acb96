"""FHIR resources in JSON and NDJSON files, and the references between them."""

import re
from collections import ChainMap
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

import orjson

from clinicas import ClinicasError, decode, open_text
from clinicas_formats.containers.content import read_container

type Resource = dict[str, Any]

NOTE_TYPES = ("DocumentReference", "DiagnosticReport")
NDJSON_EXTENSIONS = (".ndjson", ".jsonl")

_HEAD_BYTES = 65_536
_RESOURCE_TYPE = re.compile(rb'(?<!\\)"resourceType"\s*:\s*"(\w+)"')
_REFERENCE = re.compile(r"(?:^|/)([A-Z]\w+/[^/?]+)(?:/_history/[^/]+)?$")
_REFERENCED_FIELDS = frozendict(Patient=("gender", "birthDate"), Encounter=("period",), Binary=("data",))


def detect_resource_type(path: Path) -> str | None:
    """Return the first `resourceType` near the start of `path`, or else near its end, where sorted keys put it."""
    with path.open("rb") as file:
        sample = file.read(_HEAD_BYTES)
        file.seek(max(file.tell(), path.stat().st_size - _HEAD_BYTES))
        match = _RESOURCE_TYPE.search((sample + file.read()).replace(b"\0", b""))  # UTF-16 has NUL bytes
    for candidate in (sample.partition(b"\n")[0], sample) if match else ():
        with suppress(orjson.JSONDecodeError):
            # A note record can have a "resourceType" too, but the "text" of a resource is never a string.
            first_value = orjson.loads(candidate)
            return None if get_string(first_value, "text") else get_string(first_value, "resourceType")
    return match[1].decode() if match else None


def read_resources(path: Path) -> Iterator[tuple[int | None, str | None, Resource | ClinicasError]]:
    """Yield the line, the `fullUrl` and the content of each resource. An invalid NDJSON line yields its error."""
    if not _is_ndjson(path):
        yield from ((None, *entry) for entry in _flatten(_parse_json(decode(read_container(path), path))))
        return
    with open_text(path) as file:
        for line_number, line in enumerate(file, 1):
            try:
                yield from ((line_number, *entry) for entry in _flatten(_parse_json(line.strip() or "[]")))
            except ClinicasError as error:
                yield line_number, None, error


def _is_ndjson(path: Path) -> bool:
    if path.suffix.lower() in NDJSON_EXTENSIONS:
        return True
    with open_text(path) as file:
        return next(file, "").rstrip().endswith("}") and next(file, "").startswith("{")


def _parse_json(text: str) -> Any:
    try:
        return orjson.loads(text)
    except orjson.JSONDecodeError as error:
        raise ClinicasError(f"invalid JSON at line {error.lineno}, column {error.colno}") from None


def _flatten(value: Any, url: str | None = None) -> Iterator[tuple[str | None, Resource]]:
    if isinstance(value, list):
        for item in value:
            yield from _flatten(item)
    elif not isinstance(value, dict) or not isinstance(value.get("resourceType"), str):
        raise ClinicasError('a FHIR resource must be a JSON object with a "resourceType"')
    elif value["resourceType"] == "Bundle":
        for entry in get_list(value, "entry"):
            if resource := get_path(entry, "resource"):
                yield from _flatten(resource, get_string(entry, "fullUrl"))
    else:
        yield url, value


def get_path(value: Any, path: str) -> Any:
    """Return the value at the dotted `path`, or None. Where the path crosses a list, its first item is used."""
    for key in path.split("."):
        value = value[0] if isinstance(value, list) and value else value
        value = value.get(key) if isinstance(value, dict) else None
    return value


def get_string(value: Any, *paths: str) -> str | None:
    return next((item for path in paths if isinstance(item := get_path(value, path), str) and item), None)


def get_list(value: Any, path: str) -> list[Any]:
    return items if isinstance(items := get_path(value, path), list) else []


def normalize_reference(reference: str) -> str:
    """Return `Type/id` for a relative or absolute URL, and any other `reference` unchanged."""
    return match[1] if (match := _REFERENCE.search(reference)) else reference


def get_key(resource: Resource) -> str:
    return f"{resource['resourceType']}/{resource.get('id')}"


class ResourceIndex:
    """The fields that notes need from other resources. Names and addresses are not stored."""

    def __init__(self, parent: ResourceIndex | None = None) -> None:
        """`parent` resolves the references that this index lacks, and is not modified."""
        self._resources: ChainMap[str, Resource] = parent._resources.new_child() if parent else ChainMap()

    def add(self, resource: Resource, url: str | None = None) -> None:
        if fields := _REFERENCED_FIELDS.get(resource["resourceType"]):
            summary = {key: resource.get(key) for key in ("id", *fields)}
            self._resources[get_key(resource)] = summary
            if url:
                self._resources[normalize_reference(url)] = summary

    def resolve(self, reference: str | None, source: Resource) -> Resource:
        """Return the target of a `reference` in `source`, or an empty resource."""
        if reference and reference.startswith("#"):
            return next((item for item in get_list(source, "contained") if get_path(item, "id") == reference[1:]), {})
        return self._resources.get(normalize_reference(reference or ""), {})
