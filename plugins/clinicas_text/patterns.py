"""Regular expressions whose named groups fill a type's features."""

import re
from functools import cached_property
from typing import Any, Self

from pydantic import model_validator

from clinicas import Annotator, Document, Many, TypeName, Types, suggest
from clinicas.util import BOOLEAN_WORDS
from clinicas_types import Feature


class Pattern(Annotator):
    """Adds an annotation for each match of a regular expression. A named group fills the feature of that name."""

    name = "pattern"
    only_finds = True

    type: TypeName
    """The type to add: one from the descriptor's `types`, or from a plugin."""
    patterns: Many[str]
    """Python regular expressions. Where matches overlap, the first pattern takes precedence."""
    values: dict[str, str | bool | float] = {}
    """Features to set on every match, unless a group fills them."""
    ignore_case: bool = True
    """Whether matching is case-insensitive."""

    def outputs(self) -> Types:
        return (self.type,)

    @cached_property
    def features(self) -> dict[str, Feature]:
        features = self.type.get_features()
        return {feature.name: feature for feature in features if not (feature.is_array or feature.is_reference)}

    @cached_property
    def expressions(self) -> list[re.Pattern[str]]:
        return [re.compile(pattern, re.MULTILINE | re.IGNORECASE * self.ignore_case) for pattern in self.patterns]

    @model_validator(mode="after")
    def _validate_features(self) -> Self:
        if any("\b" in pattern for pattern in self.patterns):
            raise ValueError("inside double quotes, YAML turns \\b into a backspace. Put the pattern in single quotes")
        try:
            groups = [name for expression in self.expressions for name in expression.groupindex]
        except re.error as error:
            raise ValueError(f"a pattern is not a valid regular expression: {error}") from None
        for name in (*groups, *self.values):
            if name not in self.features:
                raise ValueError(f"{self.type.__name__} has no feature '{name}'. {suggest(name, self.features)}")
        for name, value in self.values.items():
            if _parse_value(str(value), self.features[name]) is None:
                raise ValueError(f"the value of '{name}' must be {self.features[name].expected}")
        return self

    def process(self, doc: Document) -> None:
        covered = bytearray(len(doc.text))
        for existing in doc.select(self.type):
            covered[existing.begin : existing.end] = b"\1" * (existing.end - existing.begin)
        for expression in self.expressions:
            for match in expression.finditer(doc.text):
                if match[0] and covered.find(1, *match.span()) < 0:
                    covered[match.start() : match.end()] = b"\1" * len(match[0])
                    doc.add(self.type(*match.span(), **self._extract_features(match, doc)))

    def _extract_features(self, match: re.Match[str], doc: Document) -> dict[str, Any]:
        values = {}
        for name, text in (self.values | {name: text for name, text in match.groupdict().items() if text}).items():
            if (value := _parse_value(str(text), self.features[name])) is None:
                doc.remark(
                    f"{self.step}: matches whose '{name}' is not set, since the value is invalid for the feature"
                )
            else:
                values[name] = value
        return values


def _parse_value(text: str, feature: Feature) -> Any:
    """Return `text` as a value of `feature`, or None if it is invalid."""
    normalized = " ".join(text.split()).casefold()
    if feature.choices:
        return next((choice for choice in feature.choices if str(choice).casefold() == normalized), None)
    if feature.value_type is bool:
        return BOOLEAN_WORDS.get(normalized)
    if feature.value_type is str:
        return text
    number = re.sub(r"(?<=\d),(?=\d{3}\b)", "", normalized)  # 1,200; a decimal comma is rejected below
    if not re.fullmatch(r"[-+]?\d{1,30}" if feature.value_type is int else r"[-+]?(\d{1,30}\.?\d*|\.\d+)", number):
        return None
    return value if feature.accepts(value := feature.value_type(number)) else None
