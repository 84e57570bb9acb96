"""The `signatures` annotator: dose, route, frequency and duration."""

import re
from bisect import bisect_left
from collections.abc import Iterable
from functools import cached_property
from typing import Any

from pydantic import BaseModel

from clinicas import Annotator, Document, Memo, Source, read_yaml
from clinicas.components import resolve_source
from clinicas_entities.number_parser import COUNT, NUMBER, parse_number
from clinicas_entities.text_windows import DATA_DIRECTORY, MAX_WINDOW_LENGTH, find_windows, get_lowercase_text
from clinicas_types import Medication, Sentence

type _Values = dict[Any, Any]

_PERIOD = r"(?:hourly|hours?|hrs?|h|daily|days?|d|weekly|weeks?|wks?|monthly|months?|mos?|years?|yrs?)"
_PERIODS = {"h": ("hour", 1 / 24), "d": ("day", 1), "w": ("week", 7), "m": ("month", 30), "y": ("year", 365)}
_RANGE = rf"(?:\s*(?:-|–|to|or)\s*{COUNT})?"
_RATE = r"(?:\s?/\s?(?:kg|m2|m²|day|d|hr|h|hour|min|dose|week)\b)*"
_BARE_DOSE = re.compile(
    rf"\s+(?:(?:from\s+{NUMBER}\s+)?to\s+)?({NUMBER})(?![\d/:%.-]\d|\s*(?:x|times|{_PERIOD}(?<!ly)|[ap]m)\b|[.)]\s+\w|\w|\s?/|\s?(?:mg|mcg|units?)\b)"
)
_CLAUSE_END = re.compile(
    r";|\b(?:but|because|while|then|followed by|until|alternating|max(?:imum)?|not to exceed|no more than"
    r"|(?:and|,) (?:he|she|we|will|is|was|has|his|her|checks?|follow|return|drinks?|smokes?))\b"
)
_DIRECTIONS = re.compile(r"\s*(?:take|sig|inject|inhale|apply|instill|p\.?r\.?n)\b")
_MASS_UNITS = ("g", "mg", "mcg", "mEq", "unit")
_REPEATED_COUNT = r"(?:\s\(\w+\))?"  # "2 (two) times daily"
_PREFIX_GAP = re.compile(r"\s*(?:(?:doses? |course |tablets? |bolus )?of\s+)?")
_TITRATION_GAP = re.compile(r"\s*(?:(?:up |down )?to|-+>|→)\s*")
_MAX_GAP_WORDS = 6
_MAX_FORM_COUNT = 6  # a higher count is the quantity dispensed


class _Vocabulary(BaseModel, extra="forbid", defer_build=True):
    units: dict[str, re.Pattern[str]]
    forms: dict[str, re.Pattern[str]]
    routes: dict[str, re.Pattern[str]]
    frequencies: list[tuple[float, re.Pattern[str]]]
    times_of_day: dict[str, re.Pattern[str]]
    as_needed: re.Pattern[str]


class SignatureParser(Annotator):
    """Sets the dose, route, frequency and duration of each medication from the words around it."""

    name = "signatures"
    needs = (Sentence, Medication)
    gives = (Medication,)

    vocabulary: Source = "builtin"
    """A YAML file of units, forms, routes and frequencies."""

    @cached_property
    def _grammar(self) -> _Grammar:
        return _Grammar(read_yaml(resolve_source(self.vocabulary, DATA_DIRECTORY / "signatures.yaml"), _Vocabulary))

    def process(self, doc: Document) -> None:
        if not (medications := doc.select(Medication)):
            return
        text = get_lowercase_text(doc)
        # In reverse, so that "IV" in "aspirin and IV heparin" is assigned to heparin first.
        next_begin = len(text)
        windows = find_windows(doc, medications)
        sentences = doc.get_spans(Sentence)
        next_values: _Values = {}
        for index, medication in reversed(list(enumerate(medications))):
            begin, end = windows[index]
            if directions := _DIRECTIONS.match(text, end):  # "Oxycodone 5 mg. Take 1 tablet every 6 hours."
                sentence_count = bisect_left(sentences.begins, directions.end())
                sentence_end = sentences.ends[sentence_count - 1] if sentence_count else 0
                if directions.end() <= sentence_end <= next_begin:
                    end = min(sentence_end, end + MAX_WINDOW_LENGTH)
            values = self._parse_suffix(text, medication.end, max(medication.end, min(end, next_begin)))
            follows_medication = index > 0 and medications[index - 1].end == begin
            prefix_values, next_begin = self._parse_prefix(text, begin, medication.begin, follows_medication)
            values = self._grammar.compute_features(prefix_values | values)
            if _has_synonym(text, medications[index : index + 2]):
                values = next_values
            next_values = values
            for name, value in values.items():
                setattr(medication, name, value)

    def _parse_prefix(self, text: str, begin: int, end: int, follows_medication: bool) -> tuple[_Values, int]:
        """Return the values of the items that directly precede a medication at `end`, and their first offset."""
        values: _Values = {}
        start = end
        for match in reversed(list(self._grammar.pattern.finditer(text, max(begin, end - 40), end))):
            if not _PREFIX_GAP.fullmatch(text, match.end(), start):
                break
            values |= self._grammar.values[match[0]]
            start = match.start()
        if follows_medication and not text[begin:start].strip():
            return {}, end
        return values, start

    def _parse_suffix(self, text: str, begin: int, end: int) -> _Values:
        if clause_end := _CLAUSE_END.search(text, begin, end):
            end = clause_end.start()
        values: _Values = {}
        position = begin
        for match in self._grammar.pattern.finditer(text, begin, end):
            if len(text[position : match.start()].split()) > _MAX_GAP_WORDS:
                break
            if values and _TITRATION_GAP.fullmatch(text, position, match.start()):
                values |= self._grammar.values[match[0]]  # "from 25 mg daily to 50 mg twice daily"
                values |= self._parse_suffix(text, match.start(), end)
                break
            item_values = self._grammar.values[match[0]]
            if "form_count" in item_values and "dose" in values and text[position : match.start()].endswith("("):
                item_values = {}  # "1000 mg (2 tablets)" states the dose, not the strength
            values = item_values | values
            position = match.end()
        is_unitless = "dose" not in values and "form_count" not in values
        if is_unitless and (number := _BARE_DOSE.match(text, begin, end)):
            values["dose"] = parse_number(number[1])
        return values


def _has_synonym(text: str, pair: list[Medication]) -> bool:
    """Return whether `pair` is two names of one drug, as in "Coumadin (warfarin) 5 mg"."""
    is_same_drug = len(pair) == 2 and pair[0].ingredient is not None and pair[0].ingredient == pair[1].ingredient
    return is_same_drug and text[pair[0].end : pair[1].begin] in (" (", "(")


class _Grammar:
    """A pattern for the items of a prescription, and the feature values of each matched text."""

    def __init__(self, vocabulary: _Vocabulary) -> None:
        self._vocabulary = vocabulary
        unit = _join_patterns(vocabulary.units.values())
        items = [
            # An increment, a quantity dispensed and a concentration are not doses.
            rf"(?P<ignored>by\s+{NUMBER}\s?(?:{unit})(?:\s+(?:every|each|per|a)\s+(?:{COUNT}\s+)?{_PERIOD})?"
            rf"|(?:#|(?:disp\w*|qty|quantity|total of)[\s:#]+){COUNT}"
            rf"|{NUMBER}\s?(?:{unit})\s?(?:/|per )\s?(?:{NUMBER}\s?)?ml)",
            rf"(?P<frequency>{_join_patterns(pattern for _, pattern in vocabulary.frequencies)})",
            rf"(?P<time>{_join_patterns(vocabulary.times_of_day.values())})",
            rf"(?:from\s+{NUMBER}\s*(?:to|-)\s*)?(?P<dose>{NUMBER})(?:\s?(?:[-–/]|to)\s?{NUMBER})?[\s-]*"
            rf"(?P<unit>{unit})(?P<rate>{_RATE})(?!\s?/\s?d?l\b)",
            rf"(?P<count>{COUNT}){_RANGE}{_REPEATED_COUNT}\s*(?P<form>{_join_patterns(vocabulary.forms.values())})",
            rf"(?:(?P<adverb>once|twice)|(?P<times>{COUNT}){_RANGE}{_REPEATED_COUNT}\s*(?:times|x))"
            rf"[\s/-]*(?:(?:a|per|each|every)\s+)?(?P<period>{_PERIOD})",
            rf"(?:q\.?|every)\s*(?:(?P<other>other)|(?P<interval>{COUNT}){_RANGE})?[\s-]*(?P<interval_unit>{_PERIOD})",
            rf"(?:(?P<hours>{COUNT})[\s-]*|q(?=\d))?(?P<adjective>hourly|weekly|monthly)|q(?P<bare_hours>4|6|8|12|24)",
            rf"(?:for|x|×)\s*(?:(?:a total of|another|the next)\s+)?(?P<length>{COUNT}|a\b){_RANGE}"
            rf"\s*(?:more\s+)?(?P<length_unit>{_PERIOD})",
            r"(?:for|x)\s*(?P<numerator>\d\d?)/(?P<denominator>7|52)",  # British shorthand for days and weeks
            rf"(?P<course>{COUNT})[ -](?P<course_unit>{_PERIOD})(?=\s+course)",
            rf"(?P<route>{_join_patterns(vocabulary.routes.values())})",
            rf"(?P<as_needed>{vocabulary.as_needed.pattern})",
        ]
        self.pattern = re.compile(rf"(?<![\w.])(?=[\w.×#])(?:{'|'.join(items)})(?!\w)")
        self.values = Memo(self._parse_item, 5000)

    def compute_features(self, values: _Values) -> _Values:
        """Return `values` with the form count and the times of day converted to a dose and a frequency."""
        features = dict(values)
        if form_count := features.pop("form_count", None):
            if "dose" not in features:
                features["dose"], features["dose_unit"] = form_count
            elif form_count[1] in ("tablet", "capsule") and features["dose_unit"] in _MASS_UNITS:
                features["dose"] = round(features["dose"] * form_count[0], 6)
        time_count = sum(features.pop(("time", name), 0) for name in self._vocabulary.times_of_day)
        if time_count and features.get("doses_per_day", 1) == 1:
            features["doses_per_day"] = float(time_count)
        return features

    def _parse_item(self, item: str) -> _Values:
        match = self.pattern.match(f"{item} course")  # satisfies the lookahead of "7-day course"
        assert match
        vocabulary = self._vocabulary
        if match["ignored"]:
            return {}
        if match["time"]:
            return {("time", _find_key(vocabulary.times_of_day.items(), match["time"])): 1}
        if match["dose"]:
            unit = _find_key(vocabulary.units.items(), match["unit"]) + match["rate"].replace(" ", "")
            return {"dose": parse_number(match["dose"]), "dose_unit": unit}
        if match["count"]:
            count, form = parse_number(match["count"]), _find_key(vocabulary.forms.items(), match["form"])
            return {"form_count": (count, form)} if count <= _MAX_FORM_COUNT else {}
        if length := match["length"] or match["course"] or match["numerator"]:
            period = match["length_unit"] or match["course_unit"] or ("day" if match["denominator"] == "7" else "week")
            count, (unit, _) = parse_number(length), _PERIODS[period[0]]
            return {"duration": f"{count:g} {unit}{'s' * (count != 1)}"}
        if match["route"]:
            return {"route": _find_key(vocabulary.routes.items(), match["route"])}
        if match["as_needed"]:
            return {"as_needed": True}
        if match["frequency"]:
            return {"doses_per_day": _find_key(vocabulary.frequencies, match["frequency"])}
        period = match["period"] or match["interval_unit"] or match["adjective"] or "hour"
        interval = "2" if match["other"] else match["interval"] or match["hours"] or match["bare_hours"] or "1"
        day_count = _PERIODS[period[0]][1] * parse_number(interval)
        dose_count = parse_number(match["adverb"] or match["times"] or "1")
        return {"doses_per_day": round(dose_count / day_count, 4)} if day_count else {}


def _join_patterns(patterns: Iterable[re.Pattern[str]]) -> str:
    return "|".join(pattern.pattern for pattern in patterns)


def _find_key[Key](patterns: Iterable[tuple[Key, re.Pattern[str]]], text: str) -> Key:
    return next(key for key, pattern in patterns if pattern.fullmatch(text))
