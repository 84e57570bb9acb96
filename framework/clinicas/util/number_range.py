"""Numeric conditions, such as `<40` and `40..50`."""

import re
from math import inf, nextafter
from typing import NamedTuple, Self

_NUMBER = r"([-+]?(?:\d{1,3}(?:,\d{3})+(?:\.\d+)?|\d+\.\d+|\d+|\.\d+))\s*%?"
_COMPARISON = re.compile(rf"(<=|>=|<|>|==?|)\s*{_NUMBER}")
_INTERVAL = re.compile(rf"{_NUMBER}\s*(?:\.\.|-|–|to)\s*{_NUMBER}")
_OPERATOR_PREFIX = re.compile(r"\s*(?:[<>≤≥]|[!=]=|=[<>])=?\s*[^\s=]")
_SYMBOLS = str.maketrans({"≤": "<=", "≥": ">="})


class NumberRange(NamedTuple):
    """A closed interval. A strict bound is stored as the adjacent float."""

    lower: float
    upper: float

    @classmethod
    def parse(cls, text: str) -> Self:
        """Parse a number, a comparison or an inclusive interval. Raise ValueError for any other `text`."""
        normalized = text.strip().translate(_SYMBOLS)
        if match := _COMPARISON.fullmatch(normalized):
            return cls.from_result(float(match[2].replace(",", "")), comparator=match[1])
        if match := _INTERVAL.fullmatch(normalized):
            lower, upper = (float(number.replace(",", "")) for number in match.groups())
            if lower <= upper:
                return cls(lower, upper)
        raise ValueError(
            f"'{text}' is not a number, a comparison such as \"<40\", or an ascending range such as 40..50"
        )

    @classmethod
    def from_result(cls, value: float, upper: float | None = None, comparator: str | None = None) -> Self:
        """Return the values that a result may have. A result that is stated as a range has its midpoint."""
        if upper is not None:
            value = (value + upper) / 2
        match comparator:
            case "<" | "<=":
                return cls(-inf, value if comparator == "<=" else nextafter(value, -inf))
            case ">" | ">=":
                return cls(value if comparator == ">=" else nextafter(value, inf), inf)
        return cls(value, value)

    def contains_range(self, other: NumberRange) -> bool:
        return self.lower <= other.lower and other.upper <= self.upper


def parse_expected_value(value: str | bool | None, value_type: type | None = None) -> NumberRange | str:
    """Return a value of `where` or `meta` as a range, or as lowercase text. `value_type` is that of the feature."""
    text = "" if value is None else str(value).strip()
    is_comparison = _OPERATOR_PREFIX.match(text) or (".." in text and _INTERVAL.fullmatch(text))
    if text and value_type is bool and text.lower() not in ("true", "false"):
        raise ValueError(f"'{text}' is not true or false")
    return NumberRange.parse(text) if text and (value_type in (int, float) or is_comparison) else text.lower()
