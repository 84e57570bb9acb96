"""Selects the text and id columns of a table, or keys of a JSON object, by name."""

import re
from collections.abc import Sequence
from functools import lru_cache

from clinicas import Many, Reader, normalize_header
from clinicas_types import Column

NOTE_HEADERS = ("text", "note_text", "note", "report_text", "report", "notes")
"""The names of a column that contains a whole note."""
SECTION_HEADERS = (
    *("findings", "impression", "addendum", "addenda", "conclusion", "interpretation", "narrative", "indication"),
    *("history", "hpi", "history_of_present_illness", "chief_complaint", "hospital_course", "assessment"),
    "assessment_and_plan",
)
ID_HEADERS = ("id", "note_id", "document_id", "doc_id", "report_id", "uid")
UNREAD_TEXT_WARNING = "cells with sentences that were not read (select columns with --text-column)"

_COLUMN_SEPARATOR = "\n\n"
_SECTION_HEADER = re.compile(
    rf"(report|note|clinical|final)?({'|'.join(map(normalize_header, SECTION_HEADERS))})s?(text)?\d*"
)
_SENTENCE_END = re.compile(r" [a-z]{2,}\b.*[.!?]\s*$", re.DOTALL)
_MIN_PROSE_WORD_COUNT = 12
_PROSE_SAMPLE_LENGTH = 300
_RESULT_HEADERS = ("descriptions", "affirmed", "not_affirmed", "error")  # of Clinicas's own tables


class NoteColumnReader(Reader):
    """A reader of records with named fields."""

    text_column: Many[str] = ()
    """A column or key with note text. Repeatable. By default, text, note or report, and sections such as impression."""
    id_column: str | None = None
    """The column or key of document ids. By default, the one named id or note_id, or else the row number."""


@lru_cache(maxsize=1024)
def is_section_header(name: str) -> bool:
    return _SECTION_HEADER.fullmatch(normalize_header(name)) is not None


def contains_prose(name: str, cell: object) -> bool:
    """Return whether `cell`, of the column `name`, has sentences rather than a label or an id."""
    if not isinstance(cell, str) or " " not in cell or name in _RESULT_HEADERS or cell.startswith(("{", "[")):
        return False
    sample = cell[:_PROSE_SAMPLE_LENGTH]
    return len(sample.split()) >= _MIN_PROSE_WORD_COUNT or _SENTENCE_END.search(sample) is not None


def join_columns(names: Sequence[str], texts: Sequence[str]) -> tuple[str, list[Column]]:
    """Return the document text for the cells `texts`, and a Column for each."""
    columns, begin = [], 0
    for name, text in zip(names, texts, strict=True):
        columns.append(Column(begin, begin + len(text), name=name))
        begin += len(text) + len(_COLUMN_SEPARATOR)
    return _COLUMN_SEPARATOR.join(texts), columns
