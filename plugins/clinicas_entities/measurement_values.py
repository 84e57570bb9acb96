"""The `measurement-values` annotator."""

import re
from functools import cached_property
from math import inf

from pydantic import BaseModel

from clinicas import Annotator, Document, Source, read_yaml
from clinicas.components import resolve_source
from clinicas_entities.number_parser import NUMBER, parse_number
from clinicas_entities.text_windows import DATA_DIRECTORY, Pattern, find_windows, get_lowercase_text
from clinicas_types import Comparator, Measurement, Sentence

_COMPOUND_UNIT = (
    r"(?:[x×*]\s?10\s?(?:\^|\*|e)?[\d³⁶⁹]{1,2}\s?|[mµμunpk]?(?:g|mol|eq|i?u|l|osm)|mm|k|cells|copies|units)?"
    r"\s?/\s?(?:[dmµμu]?l|mcl|mm[3³]|hr?|hpf|min|kg|g|mol)(?:/1\.73\s?m[2²])?"
)
# A number before one of these is a dose, time, date or ordinal.
_NOT_A_VALUE = (
    r"(?![./:]?\d|-\d+-\d|\s*-?(?:(?:mg|mcg|meq|iu|units?|ml|tabs?|tablets?)\b(?!\s?/\s?(?:[dmµμu]?l|min|g|mmol))"
    r"|(?:liters?|hours?|hrs?|days?|weeks?|wks?|months?|years?|times|[ap]m|st|nd|rd|th|daily)\b(?!/)))"
)
_YEAR_OR_TIME = r"(?:19|20)\d\d(?: was|:)|0\d{3}"
_FEET_AND_INCHES = re.compile(r"""\W*(?:is |of )?([4-7])\s?(?:'|’|ft\.?|feet|foot)\s?(\d\d?(?:\.\d)?)?(?!\d)""")
_PRECEDING_PERCENTAGE = re.compile(rf"(?<![\d.-])({NUMBER})\s?%\s\Z")
# "EF was 25% in 2019 and is now 50%"
_UPDATE = re.compile(
    r"(?:\W+(?:in|on|last|at) [\w/]+)?(?:\W+(?:and|but|is|has|it|which))*\W+"
    r"(?=now|currently|(?:improved|recovered|increased|decreased|dropped|rose|fell) to)"
)
_LIST_SEPARATOR = re.compile(r"\s?/\s?|,? and |, ")
_VALUE_LIST = re.compile(
    rf"[\s:=]*(?:(?:of|is|was|were|are)\s+)?({NUMBER}(?:(?:{_LIST_SEPARATOR.pattern}){NUMBER})++){_NOT_A_VALUE}"
)
_MAX_PANEL_SIZE = 8


class _Vocabulary(BaseModel, extra="forbid", defer_build=True):
    connectors: Pattern
    comparators: dict[Comparator, re.Pattern[str]]
    units: dict[str, re.Pattern[str]]
    scores: re.Pattern[str]
    joined_names: dict[str, str]
    bounds: dict[str, tuple[float, float]]


class MeasurementValues(Annotator):
    """Sets the value, range, comparator and unit of each measurement from the text after its name."""

    name = "measurement-values"
    needs = (Sentence, Measurement)
    gives = (Measurement,)

    vocabulary: Source = "builtin"
    """A YAML file of connecting words, comparators, units and plausible bounds."""

    @cached_property
    def _vocabulary(self) -> _Vocabulary:
        return read_yaml(resolve_source(self.vocabulary, DATA_DIRECTORY / "measurements.yaml"), _Vocabulary)

    @cached_property
    def _pattern(self) -> re.Pattern[str]:
        vocabulary = self._vocabulary
        connectors = vocabulary.connectors.pattern
        comparators = "|".join(pattern.pattern for pattern in vocabulary.comparators.values())
        unit = "|".join([_COMPOUND_UNIT, *(pattern.pattern for pattern in vocabulary.units.values())])
        previous_value = (
            rf"(?<!ranged )(?<!ranges )(?<!ranging )from\s+{NUMBER}(?:/{NUMBER})?\s?(?:{unit})?\s+to\b"
            rf"|{NUMBER}\s?(?:-+>|→)"
        )
        # Parentheses before another number hold a date or a reference range, not the value.
        parentheses = r"\((?![^()]{1,25}\)[\s:=]*(?:was |is |of )?[<>]?\d+(?![.)]\s+\w))|\([^()]{1,25}\)"
        gap = rf"(?:{previous_value}|[\s:=~≈+*)-]|{parentheses}|,(?= which)|(?:{connectors})(?![a-z]))"
        return re.compile(
            rf"{gap}{{0,24}}?(?P<between>between\s)?(?P<comparator>{comparators})?\s*"
            rf"(?!{_YEAR_OR_TIME})(?P<value>{NUMBER})(?!\s?(?:-+>|→))"
            rf"(?:(?:'?s|\s?%)?\s?(?:-|–|to|(?(between)and|(?!)))\s?(?P<upper>{NUMBER}))?"
            rf"(?:(?:'?s)?\s?(?:/|over)\s?(?P<second>{NUMBER}))?{_NOT_A_VALUE}(?:'?s\b)?"
            rf"(?:\s?(?P<unit>{unit})(?![a-z]))?"
        )

    @cached_property
    def _joined_name_pattern(self) -> re.Pattern[str]:
        # With the word boundary in a lookbehind, the search skips quickly to a name's first letter.
        names = [rf"{name}(?<=\b{name})" for name in map(re.escape, self._vocabulary.joined_names)]
        return re.compile(rf"(?:{'|'.join(names)})(?=\d\d)")

    def process(self, doc: Document) -> None:
        self._add_joined_names(doc)
        if not (measurements := doc.select(Measurement)):
            return
        text = get_lowercase_text(doc)
        previous = None
        panel: list[Measurement] = []  # a list of names, whose values may follow the last one
        for measurement, (begin, end) in zip(measurements, find_windows(doc, measurements), strict=True):
            measurement.name = measurement.name and measurement.name.lower()
            separator = text[previous.end : measurement.begin] if previous else ""
            panel = [*panel[-_MAX_PANEL_SIZE:], measurement] if _LIST_SEPARATOR.fullmatch(separator) else [measurement]
            if values := _parse_value_list(panel, separator, text, end):
                for item, value in zip(panel[-len(values) :], values, strict=True):
                    item.value = value
            elif measurement.name == "height" and (height := _FEET_AND_INCHES.match(text, measurement.end, end)):
                measurement.value, measurement.unit = 12 * int(height[1]) + float(height[2] or 0), "in"
            elif match := self._pattern.match(text, measurement.end, end):
                update = _UPDATE.match(text, match.end(), end)
                latest = update and self._pattern.match(text, update.end(), end)
                self._set_values(measurement, latest if latest and latest["unit"] == match["unit"] else match, doc.text)
            elif not (previous and previous.end == begin) and (
                percentage := _PRECEDING_PERCENTAGE.search(text, max(begin, measurement.begin - 8), measurement.begin)
            ):
                measurement.value, measurement.unit = parse_number(percentage[1]), "%"
            previous = measurement

    def _add_joined_names(self, doc: Document) -> None:
        """Add names such as "BP" in "BP120/80", which are not whole tokens and so are not found by a dictionary."""
        if matches := list(self._joined_name_pattern.finditer(doc.text)):
            names, begins = self._vocabulary.joined_names, {other.begin for other in doc.select(Measurement)}
            new_matches = [match for match in matches if match.start() not in begins]
            doc.extend(Measurement(*match.span(), name=names[match[0]], source=self.step) for match in new_matches)

    def _set_values(self, measurement: Measurement, match: re.Match[str], original_text: str) -> None:
        vocabulary, name = self._vocabulary, measurement.name or ""
        value = parse_number(match["value"])
        lower_bound, upper_bound = vocabulary.bounds.get(name, (-inf, inf))
        if not lower_bound <= value <= upper_bound:
            return
        if match["second"] and name == "blood pressure":
            measurement.diastolic = parse_number(match["second"])
        elif match["second"] and not vocabulary.scores.fullmatch(name):
            return  # a date
        measurement.value = value
        if match["upper"] and (upper := parse_number(match["upper"])) > value:
            measurement.upper = upper
        if comparator := match["comparator"]:
            symbols = (symbol for symbol, pattern in vocabulary.comparators.items() if pattern.fullmatch(comparator))
            measurement.comparator = next(symbols)
        if unit := match["unit"]:
            units = (normal for normal, pattern in vocabulary.units.items() if pattern.fullmatch(unit))
            measurement.unit = next(units, original_text[slice(*match.span("unit"))].strip())
        elif name == "ejection fraction" and value < 1:  # 0.55 would otherwise satisfy "<40"
            measurement.value, measurement.unit = round(100 * value, 2), "%"
            measurement.upper = measurement.upper and round(100 * measurement.upper, 2)


def _parse_value_list(panel: list[Measurement], separator: str, text: str, end: int) -> list[float]:
    """Return the values that follow a list of names, as in "AST/ALT 40/55" and "BUN and creatinine 20 and 1.1"."""
    match = _VALUE_LIST.match(text, panel[-1].end, end) if len(panel) > 1 else None
    if not match or ("/" in match[1]) != ("/" in separator):
        return []
    values = _LIST_SEPARATOR.split(match[1])
    return list(map(parse_number, values)) if len(values) <= len(panel) else []
