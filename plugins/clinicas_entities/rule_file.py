"""The file format of `context-rules`. See docs/entities.md."""

import re
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Self

from pydantic import BaseModel, model_validator

from clinicas import ClinicasError, Memo, read_yaml, suggest
from clinicas_entities.text_windows import Pattern
from clinicas_types import Annotation

_SEPARATOR = r"(?:,\s*(?:(?:and|or)\b)?|[/+&(]|\b(?:and/or|and|or|nor|plus|as well as)\b)"

type Value = str | bool | float | None


class Rule(BaseModel, extra="forbid"):
    """Conditions, all of which must hold, and actions. Patterns match lowercase text."""

    before: Pattern | None = None
    after: Pattern | None = None
    text: Pattern | None = None
    section: Pattern | None = None
    overlaps: str | None = None
    inside: str | None = None
    where: dict[str, Value] = {}
    set: dict[str, Value] = {}
    extend: bool = False
    remove: bool = False

    @model_validator(mode="after")
    def _validate_actions(self) -> Self:
        if not (self.set or self.extend or self.remove):
            raise ValueError("a rule needs `set`, `extend` or `remove`")
        if self.extend and not self.before:
            raise ValueError("`extend` needs `before`")
        return self


class RuleFile(BaseModel, extra="forbid"):
    before_gap: Pattern | None = None
    """Words that may occur between a `before` match and the annotation."""
    after_gap: Pattern | None = None
    """Words that may occur between the annotation and an `after` match, or before a list separator."""
    lists: bool = False
    """Whether the items of a list share the text before its first item and after its last item."""
    rules: list[Rule]


@dataclass(frozen=True)
class CompiledRule:
    """A pattern is compiled on first use, since one note needs few of them."""

    rule: Rule
    before_suffix: str
    after_prefix: str

    @cached_property
    def before(self) -> re.Pattern[str] | None:
        return self.rule.before and re.compile(rf"(?<!\w)({self.rule.before.pattern}){self.before_suffix}")

    @cached_property
    def after(self) -> re.Pattern[str] | None:
        return self.rule.after and re.compile(rf"{self.after_prefix}({self.rule.after.pattern})(?!\w)")


class RuleSet:
    def __init__(self, file: RuleFile) -> None:
        before_gap = rf"(?:[\s:-]+(?:{file.before_gap.pattern})){{0,6}}" if file.before_gap else ""
        # Each word is atomic. Otherwise a run of digits could be split into words in exponentially many ways.
        after_word = rf"(?>(?:{file.after_gap.pattern})(?![a-z]))" if file.after_gap else "(?!)"
        before_suffix = rf"{before_gap}[\s:-]*\Z"
        after_prefix = rf"(?:[\s,:()-]*+{after_word}){{0,10}}[\s,:()-]*"
        self._rules = [
            CompiledRule(rule, r"\s*\Z" if rule.extend else before_suffix, after_prefix) for rule in file.rules
        ]
        any_before = "|".join(rule.before.pattern for rule in file.rules if rule.before)
        any_after = "|".join(rule.after.pattern for rule in file.rules if rule.after)
        self.any_before = re.compile(rf"(?<!\w)(?:{any_before}){before_suffix}")
        """Matches wherever a `before` pattern does. It rejects most annotations with one search."""
        self.any_after = re.compile(rf"{after_prefix}(?:{any_after})(?!\w)")
        """The same for the `after` patterns."""
        separator = rf"(?:[\s(]*+{after_word}){{0,10}}[\s)]*{_SEPARATOR}\s*(?:(?:an?|the|his|her)\s+)?"
        self.list_separator = re.compile(separator) if file.lists else None
        self.select_rules = Memo(self._select_rules, 5000).__getitem__

    def _select_rules(self, key: tuple[str, bool, bool]) -> list[CompiledRule]:
        """Return the rules that can apply, given the annotation's text and the results of the `any` patterns."""
        text, has_before_match, has_after_match = key
        return [
            compiled
            for compiled in self._rules
            if (has_before_match or not compiled.rule.before) and (has_after_match or not compiled.rule.after)
            if not compiled.rule.text or compiled.rule.text.fullmatch(text)
        ]


def load_rule_set(path: Path, annotation_type: type[Annotation]) -> RuleSet:
    file = read_yaml(path, RuleFile)
    features = {feature.name: feature for feature in annotation_type.get_features()}
    for number, rule in enumerate(file.rules, 1):
        for name, value in [*rule.set.items(), *rule.where.items()]:
            if name not in features:
                message = f"{annotation_type.__name__} has no feature '{name}'. {suggest(name, features)}"
                raise ClinicasError(f"{path}, rule {number}: {message}")
            if not features[name].accepts(value):
                raise ClinicasError(f"{path}, rule {number}: '{name}' must be {features[name].expected}")
    return RuleSet(file)
