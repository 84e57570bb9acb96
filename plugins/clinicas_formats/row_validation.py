"""Detects rows in which an unquoted separator or line break shifts the cells."""

import re
from collections.abc import Iterable, Iterator
from itertools import chain, islice
from typing import NamedTuple

from clinicas import UnreadableRow
from clinicas.util import UnquotedRow, get_cell_shape

_SAMPLE_ROW_COUNT = 50
_SENTENCE = re.compile(r"\s*[^\d\s]+( [^\d\s]+){2,}\s*")
_FOOTER = re.compile(r"(?i)\W*(total\b.*\d|\d[\d,]* (rows?|records?)\b).*")
_LINE_BREAK_ADVICE = "Quote any cell that contains a line break."


class ValidatedRow(NamedTuple):
    line: int
    cells: list[str]
    """If `error` is set, only the leading cells that cannot be note text."""
    error: str = ""


class RowValidator:
    """Compares each row with statistics of the first rows."""

    def __init__(self, rows: Iterable[tuple[int, list[str]]], width: int, text_index: int, id_index: int | None):
        remaining = iter(rows)
        sample = list(islice(remaining, _SAMPLE_ROW_COUNT))
        self._rows = chain(sample, remaining)
        self._width, self._text_index, self._id_index = width, text_index, id_index
        complete_rows = [cells for _, cells in sample if len(cells) == width and not isinstance(cells, UnreadableRow)]
        leading_cells = (cells[:text_index] for cells in complete_rows)
        self._shapes = {(index, get_cell_shape(cell)) for cells in leading_cells for index, cell in enumerate(cells)}
        ids = [cells[id_index].strip() for cells in complete_rows] if id_index is not None else []
        self._has_single_word_ids = 2 * sum(" " in id for id in ids) <= len(ids)

    def __iter__(self) -> Iterator[ValidatedRow]:
        """Yield the rows. One that continues on later lines is one failed row, since its text is incomplete."""
        pending: ValidatedRow | None = None
        previous: list[str] = []
        for line, cells in self._rows:
            if pending and self._is_continuation(previous, cells):
                error = f"line {line} is not a row, and may continue this row's note. {_LINE_BREAK_ADVICE}"
                pending = ValidatedRow(pending.line, self._get_safe_cells(previous), error)
                continue
            if pending:
                yield pending
            error = self._find_error(cells)
            pending, previous = ValidatedRow(line, self._get_safe_cells(cells) if error else cells, error), cells
        if pending:
            yield pending

    def _is_continuation(self, row: list[str], cells: list[str]) -> bool:
        """Return whether the line `cells` is more likely the rest of the note in `row` than another row."""
        if not (isinstance(row, UnquotedRow) and isinstance(cells, UnquotedRow) and 0 < self._text_index < len(row)):
            return False
        if len(cells) <= self._text_index:
            return not (self._get_safe_cells(cells) or _FOOTER.fullmatch(cells[0]))
        index = self._id_index if self._id_index is not None and self._id_index < self._text_index else 0
        expected, actual = row[index].strip(), cells[index].strip()
        # In prose, a space follows the comma.
        has_prose_comma = cells[1].startswith(" ") and not row[1].startswith(" ")
        if get_cell_shape(actual) == get_cell_shape(expected):
            return has_prose_comma and abs(len(actual) - len(expected)) > 1 and cells[1][1:2].islower()
        if has_prose_comma or not actual:
            return has_prose_comma
        is_id_expected = index == self._id_index or len(cells) != self._width or expected.isdecimal()
        if not (is_id_expected and re.fullmatch(r"\S*\d\S*", expected)):
            return False
        return " " in actual or (actual.isalpha() and (expected.isdecimal() or cells[index + 1][:1].islower()))

    def _find_error(self, cells: list[str]) -> str:
        if isinstance(cells, UnreadableRow):
            return cells[0]
        if "".join(cells[self._width :]).strip():
            advice = "Quote any cell that contains the separator."
            return f"the row has {len(cells)} cells, but the header has {self._width}. {advice}"
        if len(cells) <= self._text_index and not self._get_safe_cells(cells):
            return f"the row ends before its text column. {_LINE_BREAK_ADVICE}"
        if self._id_index == 0 and self._has_single_word_ids and _SENTENCE.fullmatch(cells[0]):
            return f"the row has a sentence where its id should be. {_LINE_BREAK_ADVICE}"
        return ""

    def _get_safe_cells(self, cells: list[str]) -> list[str]:
        """Return the leading `cells` that cannot be note text, and are therefore safe to report."""
        leading_cells = cells[: self._text_index]
        for index, shape in enumerate(map(get_cell_shape, leading_cells)):
            if " " in shape or (shape != "0" and (index, shape) not in self._shapes):
                return leading_cells[:index]
        return leading_cells
