"""Expands the pattern of a medspaCy rule to the phrases that it matches."""

import re
from itertools import product
from math import prod
from typing import Any

_MAX_PHRASE_COUNT = 5_000
_TEXT_ATTRIBUTES = ("LOWER", "TEXT", "ORTH", "NORM", "LEMMA")
_CLITIC = re.compile(r" (?=['’]s?(?: |$)|n['’]t\b|[,:.])")
_OPTIONAL_OPERATORS = ("?", "{0,1}", "{,1}")


class UnsupportedRuleError(ValueError):
    """The rule has no equivalent. The message is the reason."""


def expand_pattern(rule: dict[str, Any], differences: list[str]) -> list[str]:
    """Return the phrases of `rule`, and append to `differences` how they match differently from the rule."""
    pattern = rule.get("pattern")
    if pattern is None:
        return [" ".join(rule["literal"].split())]
    if isinstance(pattern, str):
        if not re.fullmatch(r"[\w :/'-]+", pattern):
            raise UnsupportedRuleError("the pattern is a regular expression")
        return [pattern.strip()]
    if not isinstance(pattern, list) or not all(isinstance(token, dict) for token in pattern):
        raise UnsupportedRuleError("the pattern is not a list of token objects")
    choices = [_expand_token({key.upper(): value for key, value in token.items()}, differences) for token in pattern]
    if prod(map(len, choices)) > _MAX_PHRASE_COUNT:
        raise UnsupportedRuleError(f"the pattern expands to more than {_MAX_PHRASE_COUNT:,} phrases")
    phrases = (_CLITIC.sub("", " ".join(" ".join(words).split())) for words in product(*choices))
    return list(filter(None, dict.fromkeys(phrases)))


def _expand_token(token: dict[str, Any], differences: list[str]) -> list[str]:
    operator = token.pop("OP", None)
    if operator not in (None, "1", *_OPTIONAL_OPERATORS):
        raise UnsupportedRuleError(f"the pattern has the operator {operator}")
    if len(token) != 1 or next(iter(token)) not in _TEXT_ATTRIBUTES:
        raise UnsupportedRuleError(f"the pattern tests {' and '.join(token) or 'a wildcard token'}")
    [(attribute, value)] = token.items()
    if isinstance(value, dict) and [key.upper() for key in value] != ["IN"]:
        raise UnsupportedRuleError(f"the pattern uses {' and '.join(value)}")
    words = next(iter(value.values())) if isinstance(value, dict) else [value]
    if not isinstance(words, list) or not all(isinstance(word, str) for word in words):
        raise UnsupportedRuleError(f"the value of {attribute} is not text")
    if attribute == "LEMMA":
        differences.append("a lemma matches only itself and its plural")
    elif attribute in ("TEXT", "ORTH") and any(word.lower() != word.upper() for word in words):
        differences.append("case is ignored")
    return words + [""] * (operator in _OPTIONAL_OPERATORS)
