"""The rows of delimited text, whose producer may or may not have quoted its cells."""

import csv
import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import Literal

from clinicas.util import limits
from clinicas.util.spreadsheets import Row

Quoting = Literal["auto", "standard", "none"]

_QUOTING_HINT = 'A cell that begins with a quote must end with one, and a quote inside it is written "".'
_AMBIGUITY_MESSAGE = (
    "lines {} to {} could be one quoted row or separate unquoted rows. "
    "Pass `--quoting none` if each line is a row, or `--quoting standard` if they are one row."
)

csv.field_size_limit(limits.LINE_CHARACTERS)


class UnreadableRow(list[str]):
    """A placeholder for a row that could not be parsed. Its only element is the error message."""


class UnquotedRow(list[str]):
    """A line with no quoted cell. If the producer does not quote line breaks, it may be a fragment of a row."""


@dataclass(frozen=True)
class CsvParser:
    separator: str
    skip_initial_space: bool
    column_count: int
    quoting: Quoting = "auto"

    def parse_rows(self, file: Iterable[str]) -> Iterator[Row]:
        if self.quoting == "none":
            yield from enumerate(map(self._split_line, file), 1)
            return
        lines: list[str] = []  # those of the current row
        quotes_line_breaks = False

        def record_line(line: str) -> str:
            lines.append(line)
            return line

        reader = csv.reader(
            map(record_line, file), strict=True, delimiter=self.separator, skipinitialspace=self.skip_initial_space
        )
        while True:
            line_number = reader.line_num + 1
            lines.clear()
            try:
                cells = next(reader)
            except StopIteration:
                return
            except csv.Error as error:
                yield from self._recover_rows(line_number, lines, error)
                continue
            if self.quoting == "auto" and len(lines) > 1:
                if self._resembles_rows(lines):
                    cells = UnreadableRow([_AMBIGUITY_MESSAGE.format(line_number, reader.line_num)])
                else:
                    quotes_line_breaks = True
            elif self.quoting == "auto" and not quotes_line_breaks and lines[0].count('"') == "".join(cells).count('"'):
                cells = UnquotedRow(cells)
            yield line_number, cells

    def _split_line(self, line: str) -> UnquotedRow:
        return UnquotedRow(line.rstrip("\r\n").split(self.separator))

    def _recover_rows(self, line_number: int, lines: list[str], error: csv.Error) -> Iterator[Row]:
        """Yield `lines` as unquoted rows if they are tab-separated and complete, and otherwise one UnreadableRow."""
        if self.quoting == "auto" and self.separator == "\t" and self._resembles_rows(lines):
            yield from enumerate(map(self._split_line, lines), line_number)
        else:
            extent = f", which extends to line {line_number + len(lines) - 1}," if len(lines) > 1 else ""
            yield line_number, UnreadableRow([f"the row{extent} cannot be read ({error}). {_QUOTING_HINT}"])

    def _resembles_rows(self, lines: list[str]) -> bool:
        """Return whether the first of `lines`, and most of the others, would be complete rows without quoting."""
        first, *others = [line for line in lines if not line.isspace()]
        shape = get_cell_shape(first.partition(self.separator)[0])

        def is_complete(line: str) -> bool:
            if self.separator == "\t":
                return line.count("\t") == self.column_count - 1
            # Prose contains the other separators, so the line must also begin with a similar id.
            has_id = "0" in shape and get_cell_shape(line.partition(self.separator)[0]) == shape
            return has_id and line.count(self.separator) >= self.column_count - 1

        if self.column_count < 2 or not is_complete(first):
            return False
        return not others or (is_complete(others[-1]) and 2 * sum(map(is_complete, others)) > len(others))


def get_cell_shape(cell: str) -> str:
    """Return `cell` with each number replaced by 0, which is equal for most ids of one column."""
    return re.sub(r"\d+", "0", cell.strip())
