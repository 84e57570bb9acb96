"""The serialized layout of a UIMA type's features."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from decimal import Decimal
from typing import Any, Literal

from cassis.typesystem import Feature, Type, is_array, is_list

from clinicas_types import Annotation, cassis_adapter

ValueType = Literal["text", "boolean", "integer", "float", "bytes", "reference"]

NULL, SOFA = "uima.cas.NULL", "uima.cas.Sofa"

_VALUE_TYPES: dict[str, ValueType] = {
    "String": "text",
    "Boolean": "boolean",
    **dict.fromkeys(("Byte", "Short", "Integer", "Long"), "integer"),
    **dict.fromkeys(("Float", "Double"), "float"),
}


@dataclass(frozen=True)
class Slot:
    name: str
    attribute: str
    """The Python attribute name."""
    value_type: ValueType
    collection: str = ""
    """The type name of an array or list that XMI serializes inline, otherwise empty."""


@dataclass(frozen=True, eq=False)
class Layout:
    type: Type
    features: list[Feature]
    slots: dict[str, Slot]
    lineage: list[str]
    is_annotation: bool


_layouts: dict[int, Layout] = {}


def get_layout(uima_type: Type) -> Layout:
    # Keyed by identity, since equality of cassis types is slow.
    layout = _layouts.get(id(uima_type))
    if layout is None or layout.features is not uima_type.all_features:
        if len(_layouts) > 500:
            _layouts.clear()
        slots = [_create_slot(uima_type, feature) for feature in uima_type.all_features]
        by_name = {slot.name: slot for slot in slots}
        lineage = get_lineage(uima_type)
        layout = Layout(uima_type, uima_type.all_features, by_name, lineage, Annotation.type_name in lineage)
        _layouts[id(uima_type)] = layout
    return layout


def get_lineage(uima_type: Type) -> list[str]:
    """Return the names of `uima_type` and its supertypes, excluding TOP."""
    return [uima_type.name, *get_lineage(uima_type.supertype)] if uima_type.supertype else []


def _create_slot(owner: Type, feature: Feature) -> Slot:
    range_type = owner if is_array(owner) else feature.rangeType  # an array's only feature is `elements`
    is_collection = is_array(range_type) or is_list(range_type)
    inline = is_array(owner) or (is_collection and not feature.multipleReferencesAllowed)
    name = get_lineage(range_type)[-1].removeprefix("uima.cas.") if range_type.supertype else ""
    if inline:
        name = range_type.short_name.removesuffix("Array").removesuffix("List")
    value_type: ValueType = "bytes" if inline and name == "Byte" else _VALUE_TYPES.get(name, "reference")
    collection = range_type.name if inline else ""
    return Slot(cassis_adapter.get_serialized_name(feature), feature.name, value_type, collection)


def get_items(collection: Any) -> Sequence[Any]:
    """Return the elements of a UIMA array, a UIMA list or a Python sequence."""
    if isinstance(collection, tuple | list | bytes):
        return collection
    if hasattr(collection, "elements"):
        return collection.elements or ()
    nodes: dict[int, Any] = {}
    while hasattr(collection, "head") and id(collection) not in nodes:
        nodes[id(collection)] = collection.head
        collection = collection.tail
    return list(nodes.values())


def format_java_float(value: float) -> str:
    """Return `value` in the notation of Java's `Double.toString`."""
    if not math.isfinite(value):
        return "NaN" if math.isnan(value) else "Infinity" if value > 0 else "-Infinity"
    if value == 0 or 1e-3 <= abs(value) < 1e7:
        return repr(float(value))
    digits, _, exponent = f"{Decimal(repr(float(value))).normalize():E}".partition("E")
    return f"{digits}{'' if '.' in digits else '.0'}E{int(exponent)}"
