"""The `when` key of a step: a declarative predicate on a document."""

from collections.abc import Sequence
from contextlib import suppress
from functools import cached_property
from typing import Any, Self

from pydantic import Field, model_validator

from clinicas.components.base import Settings
from clinicas.components.parameters import Many, TypeName
from clinicas.document.document import Document
from clinicas.util.errors import suggest
from clinicas.util.number_range import NumberRange, parse_expected_value
from clinicas.util.tables import normalize_header
from clinicas_types import Annotation, Measurement

ExpectedValues = Many[str | bool | None]
type Alternatives = Sequence[NumberRange | str]


class Condition(Settings):
    """True if every specified key is true."""

    meta: dict[str, ExpectedValues] = {}
    """Each of these keys of `meta` has one of the listed values, ignoring case, or satisfies a comparison: `">=65"`."""
    has: TypeName | None = None
    """The document has an annotation of this type."""
    where: dict[str, ExpectedValues] = {}
    """That annotation has these feature values, or satisfies comparisons. A dotted path follows a reference."""
    any: tuple[Condition, ...] = ()
    """At least one of these conditions is true."""
    all: tuple[Condition, ...] = ()
    """All of these conditions are true."""
    not_: Condition | None = Field(default=None, alias="not")
    """This condition is false."""

    @model_validator(mode="after")
    def _validate_values(self) -> Self:
        if self.where and self.has is None:
            raise ValueError("`where` requires `has`, the annotation type that it applies to")
        _ = self._expected_meta, self._expected_features
        return self

    @cached_property
    def _expected_meta(self) -> dict[str, Alternatives]:
        return {normalize_header(key): list(map(parse_expected_value, values)) for key, values in self.meta.items()}

    @cached_property
    def _expected_features(self) -> dict[str, Alternatives]:
        return {path: parse_feature_condition(self.has, path, values) for path, values in self.where.items()}

    def matches_document(self, doc: Document) -> bool:
        meta = {normalize_header(key): value for key, value in doc.meta.items()}
        return (
            all(_matches_value(meta.get(key), expected) for key, expected in self._expected_meta.items())
            and (self.has is None or any(map(self._matches_annotation, doc.select(self.has))))
            and (not self.any or any(condition.matches_document(doc) for condition in self.any))
            and all(condition.matches_document(doc) for condition in self.all)
            and not (self.not_ and self.not_.matches_document(doc))
        )

    def _matches_annotation(self, annotation: Annotation) -> bool:
        features = self._expected_features.items()
        return all(_matches_value(_get_value(annotation, path), expected) for path, expected in features)


def parse_feature_condition(annotation_type: Any, path: str, values: Sequence[str | bool | None]) -> Alternatives:
    """Return the parsed `values` of a `where` entry. Raise ValueError if `path` or a value is invalid."""
    cls, choices = annotation_type, None
    for name in path.split("."):
        features = _get_features(cls)
        if name not in features:
            raise ValueError(f"{cls.__name__} has no feature '{name}'. {suggest(name, features)}")
        cls, choices = features[name]
    expected = [parse_expected_value(value, cls) for value in values]
    for value, parsed in zip(values, expected, strict=True):
        if choices and parsed and isinstance(parsed, str) and parsed not in map(str.lower, choices):
            raise ValueError(f"{path} cannot be '{value}'. {suggest(parsed, choices)}")
    return expected


def _get_features(cls: Any) -> dict[str, tuple[type, Any]]:
    """Return the value type and the allowed values of each feature of `cls`, except arrays of references."""
    if not issubclass(cls, Annotation):
        return {}
    derived = {"text": (str, None)} | ({"affirmed": (bool, None)} if hasattr(cls, "affirmed") else {})
    features = [feature for feature in cls.get_features() if not (feature.is_array and feature.is_reference)]
    return {feature.name: (feature.value_type, feature.choices) for feature in features} | derived


def _get_value(annotation: Annotation, path: str) -> object:
    if path == "value" and isinstance(annotation, Measurement) and annotation.value is not None:
        return NumberRange.from_result(annotation.value, annotation.upper, annotation.comparator)
    return annotation.get(path)


def _matches_value(value: object, expected: Alternatives) -> bool:
    if isinstance(value, Sequence) and not isinstance(value, str | NumberRange):
        return any(_matches_value(element, expected) for element in value or [None])
    if isinstance(value, float) and value.is_integer():
        value = int(value)
    text = "" if value is None else str(value).strip().lower()
    if text in expected:
        return True
    ranges = [item for item in expected if isinstance(item, NumberRange)]
    with suppress(ValueError):  # a value that is not a number satisfies no comparison
        return any(
            item.contains_range(value if isinstance(value, NumberRange) else item.parse(text)) for item in ranges
        )
    return False
