"""Feature values in formats that store them as strings or as links, such as brat and INCEpTION."""

import json
import re
from collections.abc import Callable, Mapping, Sequence
from typing import Any

from clinicas.document.document import Document
from clinicas.document.records import get_reference_features
from clinicas_types import Annotation, Feature, Offsets, Span

_NUMBER = r"(?:\d{1,3}(?:,\d{3})+|\d+)(?:\.\d+)?|\.\d+"
_QUANTITY = re.compile(
    rf"(?P<comparator>[<>]=?|[≤≥])?\s*(?P<value>-?(?:{_NUMBER}))(?:\s*(?:[-\u2013]|to)\s*(?P<upper>{_NUMBER}))?"
    r"\s*(?P<unit>(?:[^\W\d_x]|[%°])\S*|/[^\W\d]\S*)?"
)


def format_feature_value(value: Any) -> str:
    """Return a string unchanged, a whole number without decimals, and any other primitive or array as JSON."""
    if isinstance(value, str):
        return value
    if isinstance(value, float) and value.is_integer() and abs(value) < 1e15:
        return str(int(value))
    return json.dumps(value if isinstance(value, int | float | None) else list(value), ensure_ascii=False)


def parse_feature_value(feature: Feature, text: str) -> Any:
    """Return the value of `feature` that `text` represents. Raise ValueError if it is not a valid one."""
    value: Any
    if feature.is_array:
        value = tuple(json.loads(text)) if text.startswith("[") else (text,)
    elif feature.value_type is bool:
        value = {"true": True, "false": False}.get(text.lower(), text)
    else:
        value = feature.value_type(text)
    if not feature.accepts(value):
        raise ValueError(f"'{feature.name}' must be {feature.expected}")
    return value


def parse_quantity(text: str) -> dict[str, Any]:
    """Return the `comparator`, `value`, `upper` and `unit` of a text such as "<5 mg", or {} for any other text."""
    if not (match := _QUANTITY.fullmatch(text.strip())):
        return {}
    numbers = {name: match[name] and float(match[name].replace(",", "")) for name in ("value", "upper")}
    comparator = {"≤": "<=", "≥": ">="}.get(match["comparator"], match["comparator"])
    return {"comparator": comparator, **numbers, "unit": match["unit"]}


def create_annotation(
    doc: Document, cls: type[Annotation], spans: Sequence[Offsets], values: Mapping[str, Any]
) -> Annotation:
    """Return a `cls` on `spans` of `doc`, with those `values` that it has features for. It is not validated yet."""
    arguments = {feature.name: values.get(feature.name, feature.default) for feature in cls.get_features()}
    arguments |= {name: () for name, is_array in cls.references if is_array and arguments[name] is None}
    if len(spans) > 1 and "pieces" in arguments:
        arguments["pieces"] = tuple(Span(*span) for span in sorted(spans))
    elif len(spans) > 1:
        doc.remark(f"discontinuous annotations that were read as one span: {cls.__name__}")
    return cls(min(spans)[0], max(end for _, end in spans), **arguments)


def get_feature_targets(annotation: Annotation, feature: Feature) -> list[Annotation]:
    """Return the annotations that the reference `feature` of `annotation` points to."""
    value = getattr(annotation, feature.name)
    return [] if value is None else list(value) if feature.is_array else [value]


def set_feature_targets(annotation: Annotation, feature: Feature, targets: Sequence[Annotation]) -> None:
    """Point the reference `feature` of `annotation` to `targets`, or to the first one if it is not an array."""
    setattr(annotation, feature.name, tuple(targets) if feature.is_array else next(iter(targets), None))


def replace_targets(annotation: Annotation, get_replacement: Callable[[Annotation], Annotation | None]) -> None:
    """Replace each reference of `annotation`, and remove those for which `get_replacement` returns None."""
    for feature in get_reference_features(type(annotation)):
        if targets := get_feature_targets(annotation, feature):
            set_feature_targets(annotation, feature, list(filter(None, map(get_replacement, targets))))
