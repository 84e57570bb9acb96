"""Read, merge and write type system descriptors as plain data. cassis would drop a type's allowed values."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cache, lru_cache

from cassis.typesystem import Type, is_predefined

from clinicas import ClinicasError
from clinicas_exchange.cas import xml
from clinicas_types import BUILT_IN, Annotation, cassis_adapter

DOCUMENT_ANNOTATION = "uima.tcas.DocumentAnnotation"
CUSTOM_TYPE_MARKER = " (Declared in Clinicas.)"
"""The stored suffix of a custom type's description. It lets a pipeline that lacks the type create its class."""


@dataclass(frozen=True)
class FeatureEntry:
    name: str
    range: str
    element: str = ""
    multiple_references: bool = False
    description: str = ""


@dataclass(frozen=True)
class TypeEntry:
    name: str
    parent: str = Annotation.type_name
    features: tuple[FeatureEntry, ...] = ()
    description: str = ""
    allowed_values: tuple[str, ...] = ()
    """The values of a subtype of String."""


@lru_cache(maxsize=16)
def read_descriptor(descriptor: bytes | str) -> tuple[TypeEntry, ...]:
    """Return the types in `descriptor`. Its imports are not followed."""
    try:
        root, _ = xml.parse_document(descriptor)
    except ClinicasError as error:
        raise ClinicasError(f"the type system cannot be read: {error}") from None
    if next(root.iter("{*}typeSystemDescription"), None) is None:
        raise ClinicasError("the type system cannot be read: it has no <typeSystemDescription>")
    return tuple(map(_parse_type, root.iter("{*}typeDescription")))


def _get_texts(element: xml.Element, *names: str) -> list[str]:
    texts = {child.tag.rpartition("}")[2]: child.text or "" for child in element}
    return [texts.get(name, "").strip() for name in names]


def _parse_type(element: xml.Element) -> TypeEntry:
    name, parent, description = _get_texts(element, "name", "supertypeName", "description")
    features = tuple(map(_parse_feature, element.iter("{*}featureDescription")))
    allowed_values = tuple(value.text or "" for value in element.iter("{*}string"))
    return TypeEntry(name, parent, features, description, allowed_values)


def _parse_feature(element: xml.Element) -> FeatureEntry:
    tags = "name", "rangeTypeName", "elementType", "multipleReferencesAllowed", "description"
    name, range_name, element_type, multiple_references, description = _get_texts(element, *tags)
    return FeatureEntry(name, range_name, element_type, multiple_references == "true", description)


def merge_types(entries: Iterable[TypeEntry]) -> tuple[TypeEntry, ...]:
    """Return one entry per type, sorted by name, with the union of its features. Raise on a conflict."""
    merged: dict[str, TypeEntry] = {}
    for entry in entries:
        existing = merged.setdefault(entry.name, entry)
        if existing is entry or existing == entry:
            continue
        if existing.parent != entry.parent:
            raise ClinicasError(f"{entry.name} is declared as a subtype of both {existing.parent} and {entry.parent}")
        features = {feature.name: feature for feature in existing.features}
        for feature in entry.features:
            first = features.setdefault(feature.name, feature)
            if (first.range, first.multiple_references) != (feature.range, feature.multiple_references):
                raise ClinicasError(f"the feature {entry.name}:{feature.name} has conflicting declarations")
        allowed_values = tuple(dict.fromkeys(existing.allowed_values + entry.allowed_values))
        merged[entry.name] = replace(existing, features=tuple(features.values()), allowed_values=allowed_values)
    return tuple(merged[name] for name in sorted(merged))


def collect_names(entries: Sequence[TypeEntry]) -> frozenset[tuple[str, str]]:
    """Return `(type name, "")` for each type and `(type name, feature name)` for each feature."""
    with_features = [(entry.name, feature.name) for entry in entries for feature in entry.features]
    return frozenset([*with_features, *((entry.name, "") for entry in entries)])


def describe_types(types: Iterable[Type]) -> list[TypeEntry]:
    """Return entries for the cassis `types` and, transitively, their supertypes and range types."""
    entries: dict[str, TypeEntry] = {}
    pending = list(types)
    while pending:
        uima_type = pending.pop()
        if uima_type is not None and uima_type.name not in entries and not is_predefined(uima_type):
            entries[uima_type.name] = _describe_type(uima_type)
            pending.append(uima_type.supertype)
            pending += [used for feature in uima_type.features for used in (feature.rangeType, feature.elementType)]
    return list(entries.values())


def _describe_type(uima_type: Type) -> TypeEntry:
    features = tuple(
        FeatureEntry(
            cassis_adapter.get_serialized_name(feature),
            feature.rangeType.name,
            feature.elementType.name if feature.elementType else "",
            bool(feature.multipleReferencesAllowed),
            feature.description or "",
        )
        for feature in uima_type.features
    )
    description, bound = uima_type.description or "", cassis_adapter.get_bound_class(uima_type)
    if bound and bound.type_name == uima_type.name and bound not in BUILT_IN:
        description = description.removesuffix(CUSTOM_TYPE_MARKER) + CUSTOM_TYPE_MARKER
    return TypeEntry(uima_type.name, uima_type.supertype.name, features, description)


@cache
def get_built_in_types() -> tuple[TypeEntry, ...]:
    return merge_types(describe_types(cassis_adapter.get_typesystem().get_type(cls.type_name) for cls in BUILT_IN))


def write_descriptor(entries: Iterable[TypeEntry]) -> bytes:
    root_tag = 'typeSystemDescription xmlns="http://uima.apache.org/resourceSpecifier"'
    return xml.encode_xml([_format_element(root_tag, _format_element("types", *map(_format_type, entries)))])[0]


def _format_element(tag: str, *children: str) -> str:
    body = "".join(f"  {line}\n" for child in children for line in child.split("\n") if line)
    return f"<{tag}>\n{body}</{tag.partition(' ')[0]}>\n"


def _format_leaves(**texts: str) -> list[str]:
    return [f"<{tag}>{xml.escape(text)}</{tag}>" for tag, text in texts.items() if text]


def _format_type(entry: TypeEntry) -> str:
    children = _format_leaves(name=entry.name, description=entry.description, supertypeName=entry.parent)
    if entry.features:
        children.append(_format_element("features", *map(_format_feature, entry.features)))
    if entry.allowed_values:
        values = [_format_element("value", f"<string>{xml.escape(value)}</string>") for value in entry.allowed_values]
        children.append(_format_element("allowedValues", *values))
    return _format_element("typeDescription", *children)


def _format_feature(feature: FeatureEntry) -> str:
    leaves = _format_leaves(
        name=feature.name,
        description=feature.description,
        rangeTypeName=feature.range,
        elementType=feature.element,
        multipleReferencesAllowed="true" if feature.multiple_references else "",
    )
    return _format_element("featureDescription", *leaves)
