"""The editions of ICD-10-CM, and the selection of one by a document's date of service."""

import logging
from collections.abc import Sequence
from datetime import date
from functools import cache
from typing import NamedTuple, Self
lazy import multiprocessing

from clinicas import Document
from clinicas.util import find_service_date


class Edition(NamedTuple):
    name: str
    first_day: date = date.min
    last_day: date = date.max

    @classmethod
    def from_fiscal_year(cls, year: int) -> Self:
        return cls(f"FY{year}", date(year - 1, 10, 1), date(year, 9, 30))


BUILTIN_EDITIONS = (Edition.from_fiscal_year(2026), Edition.from_fiscal_year(2027))
"""In ascending order. The last is the default."""


def select_edition(doc: Document, editions: Sequence[Edition]) -> Edition:
    """Return the one of `editions` that is nearest to the date of service of `doc`, by default the last."""

    def find_edition(day: date) -> Edition:
        return next((edition for edition in editions if day <= edition.last_day), editions[-1])

    key, dates = find_service_date(doc.meta) or (None, ())
    day = dates[0] if dates else date.today()
    edition = find_edition(day) if dates else editions[-1]
    remedy = "(`clinicas codebook build` builds other editions)"
    if key and not dates:
        report_warning(doc, f"documents whose '{key}' is not a date, coded in {edition.name}")
    elif len(set(map(find_edition, dates))) > 1:
        report_warning(doc, f"documents whose '{key}' is ambiguous between two editions, read as month/day/year")
    if day > edition.last_day:
        report_warning(doc, f"documents coded in {edition.name}, which expired on {edition.last_day} {remedy}")
    elif dates and day < edition.first_day:
        report_warning(doc, f"documents coded in {edition.name}, but dated before {edition.first_day} {remedy}")
    return edition


def report_warning(doc: Document, message: str) -> None:
    """Add `message` to the remarks of `doc` once, however many coders report it, and log it once per run."""
    doc.remarks[message] = 1
    _log_warning(message)


@cache
def _log_warning(message: str) -> None:
    if multiprocessing.parent_process() is None:
        logging.getLogger("clinicas.remarks").warning("Clinicas: there are %s", message)
