"""Dates in the `meta` of a document."""

import re
from collections.abc import Mapping
from contextlib import suppress
from datetime import date, datetime
from functools import lru_cache

# In descending order of priority: an inpatient stay is coded in the edition of its discharge date.
_DATE_KEY = re.compile(
    r"(dateofdischarge|disch(?:arge)?(?:date|time))"
    r"|(dateofservice|servicedate|dos)"
    r"|(dateof(?:encounter|visit|study|exam)|(?:encounter|visit|study|exam)(?:start)?date)"
    r"|((?:note|chart|report|document)(?:date|time))"
    r"|(dateofadmission|admi(?:t|ssion)(?:date|time))"
    r"|(date)"
)
_HL7_TIMESTAMP = re.compile(r"^(\d{4})(\d\d)(\d\d)(?:\d\d){0,3}(?:\.\d+)?(?:[+-]\d{4})?$")
_TIME_SUFFIX = re.compile(r"(?:T|,?\s+)\d\d?:\d\d.*")
_DATE_FORMATS = (
    *("%Y %m %d", "%m %d %Y", "%d %m %Y", "%m %d %y", "%d %m %y"),
    *("%b %d %Y", "%B %d %Y", "%d %b %Y", "%d %B %Y", "%d %b %y", "%d%b%Y"),
)
_MISSING_VALUES = {"", "none", "null", "nan", "nat", "<na>", "na", "n/a"}


@lru_cache(4096)
def parse_date(text: str) -> tuple[date, ...]:
    """Return every valid interpretation of `text`, month-first before day-first."""
    text = _TIME_SUFFIX.sub("", _HL7_TIMESTAMP.sub(r"\1-\2-\3", text))
    fields = " ".join(re.findall(r"[^\W_]+", text))
    dates = []
    for date_format in _DATE_FORMATS:
        with suppress(ValueError):
            dates.append(datetime.strptime(fields, date_format).date())
    return tuple(dates)


def rank_date_key(key: str) -> int | None:
    """Return the priority of `key` as the name of a date of service, from 1, or None if it is no such name."""
    match = _DATE_KEY.fullmatch(re.sub(r"[\W_]", "", key.lower()).replace("datetime", "date"))
    return match.lastindex if match else None


def find_service_date(meta: Mapping[str, object]) -> tuple[str, tuple[date, ...]] | None:
    """Return the key of the date of service in `meta` and the interpretations of its value, if there is one."""
    candidates = []
    for key, value in meta.items():
        if (rank := rank_date_key(str(key))) and (text := str(value).strip()).lower() not in _MISSING_VALUES:
            dates = parse_date(text)
            candidates.append((not dates, rank, str(key), dates))
    return min(candidates)[2:] if candidates else None
