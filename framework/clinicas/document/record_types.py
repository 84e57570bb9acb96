"""Selects the annotation type of each item of a JSON record, and infers the types that no plugin declares."""

from collections.abc import Collection, Mapping, Sequence
from typing import Any

from clinicas.document.records import (
    ANNOTATION_KEYS,
    ASSERTION_KEYS,
    CONCEPT_KEYS,
    Record,
    get_record_features,
    get_reserved_keys,
)
from clinicas_types import ENTITY_TYPES, Annotation, Assertable, Concept, Feature, Mention, declare_type


def get_feature_values(item: Record, reserved_keys: Collection[str]) -> Record:
    """Return the feature values of `item`: its keys that are not reserved, overridden by those in `features`."""
    return {key: value for key, value in item.items() if key not in reserved_keys} | (item.get("features") or {})


class TypeResolver:
    """Maps the type names of one record to classes."""

    def __init__(self, record: Mapping[str, Any], declared_types: Sequence[type[Annotation]]) -> None:
        self._record, self._declared_types = record, declared_types
        self._types: dict[tuple[str, str], type[Annotation]] = {}

    def get_type(self, key: str, item: Record) -> type[Annotation]:
        """Return the type of `item`, an element of the list `key`."""
        name = item["type"]
        if (key, name) not in self._types:
            items = [other for other in self._record[key] if isinstance(other, dict) and other.get("type") == name]
            cls = next((cls for cls in (*reversed(self._declared_types), *ENTITY_TYPES) if cls.__name__ == name), None)
            # A user's own type may have the name of an entity type, and other features.
            if cls is None or (cls in ENTITY_TYPES and _has_other_features(cls, items)):
                cls = _infer_type(name, items, is_mention=key == "mentions")
            self._types[key, name] = cls
        return self._types[key, name]


def _has_other_features(annotation_type: type[Annotation], items: Sequence[Record]) -> bool:
    features = {feature.name: feature for feature in get_record_features(annotation_type)}
    return any(
        name not in features or not (value is None or features[name].is_reference or features[name].accepts(value))
        for item in items
        for name, value in (item.get("features") or {}).items()
    )


def _infer_type(name: str, items: Sequence[Record], is_mention: bool) -> type[Annotation]:
    """Declare a type with the features of all `items`, so that they are preserved."""
    if not name.isidentifier():
        raise ValueError(name)
    keys = {key for item in items for key in item}
    nested_keys = {key for item in items for key in item.get("features") or ()}
    dedicated_keys = keys - nested_keys
    parent = Mention if is_mention else Assertable if dedicated_keys & ASSERTION_KEYS else Annotation
    reserved_keys = get_reserved_keys(parent) | ANNOTATION_KEYS
    features = []
    if "concept" in dedicated_keys and not is_mention:
        reserved_keys |= CONCEPT_KEYS
        features.append(Feature("concept", Concept))
    values_by_name: dict[str, list[Any]] = {}
    for item in items:
        for key, value in get_feature_values(item, reserved_keys).items():
            if key in nested_keys or _is_feature(key, value):
                values_by_name.setdefault(key, []).append(value)
    features += [_infer_feature(key, values) for key, values in values_by_name.items()]
    return declare_type(f"custom.{name}", parent, tuple(features))


def _is_feature(key: str, value: Any) -> bool:
    """Return whether a key beside `type` can be a feature. Other tools' keys, such as `begin`, cannot."""
    is_foreign_object = isinstance(value, dict) and "spans" not in value
    return key.isascii() and key.isidentifier() and not (key in ("begin", "end") or is_foreign_object)


def _infer_feature(name: str, values: Sequence[Any]) -> Feature:
    elements = [element for value in values for element in (value if isinstance(value, list) else [value])]
    value_types = [type(element) for element in elements if element is not None] or [str]
    value_type = float if float in value_types else Annotation if dict in value_types else value_types[0]
    return Feature(name, value_type, is_array=any(isinstance(value, list) for value in values))
