"""Accessors for JSON records."""

from typing import Any

type Record = dict[str, Any]


def get_annotations(record: Record) -> list[Record]:
    return [*record.get("mentions", ()), *record.get("annotations", ())]


def get_concept_key(annotation: Record) -> str:
    """Return the reference by which a Terminology finds the concept of `annotation`, or an empty string."""
    return str(annotation.get("concept") or annotation.get("concept_name", annotation.get("name")) or "")


def get_concept_keys(record: Record) -> set[str]:
    return set(map(get_concept_key, get_annotations(record))) - {""}
