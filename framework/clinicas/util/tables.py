"""Tables with any separator, a title above the header, blank rows, and column names in any case."""

import csv
import difflib
import re
from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import chain, islice, product
from pathlib import Path

from clinicas.util.csv_rows import CsvParser, Quoting, UnreadableRow
from clinicas.util.errors import ClinicasError, suggest
from clinicas.util.spreadsheets import Row, read_parquet_rows, read_workbook_sheets
from clinicas.util.text_files import open_text

_SEPARATORS = ",\t;|"
_MAX_HEADER_ROW = 30
_COMMON_COLUMN_PATTERN = re.compile(r"(?i:\w+[ _])?(?i:u?id|mrn|date|name|patient|code|term|text|number|#)|\w+I[Dd]")
_MAX_LISTED_ALIASES = 6


def normalize_header(column_name: str) -> str:
    """Return a comparison key that is equal for `Note Text`, ` note_text` and `NOTE-TEXT`."""
    return re.sub(r"[\W_]+", "", column_name).casefold()


class MissingColumnError(ClinicasError):
    """A table that is not empty lacks a required column."""


@dataclass
class Table:
    path: Path | str
    """The file, or a label for another source."""
    header: list[str]
    raw_rows: Iterator[Row]
    """The non-blank rows below the header, unpadded. Some may be UnreadableRow."""

    @property
    def rows(self) -> Iterator[Row]:
        """The rows, padded to the length of the header. An UnreadableRow raises ClinicasError."""
        for line, cells in self.raw_rows:
            if isinstance(cells, UnreadableRow):
                raise ClinicasError(f"{self.path}, line {line}: {cells[0]}")
            yield line, cells + [""] * (len(self.header) - len(cells))

    def find_column(self, *names: str) -> int | None:
        """Return the index of the first of `names` that is a column of the table."""
        for name in names:
            key = normalize_header(name)
            indexes = [index for index, column_name in enumerate(self.header) if normalize_header(column_name) == key]
            exact = [index for index in indexes if self.header[index] == name]
            if len(exact or indexes) > 1:
                raise ClinicasError(f"{self.path}: several columns are called '{name}'. Rename all but one.")
            if indexes:
                return (exact or indexes)[0]
        return None

    @classmethod
    def from_rows(cls, path: Path | str, rows: Iterable[Row], required: Sequence[Collection[str]]) -> Table:
        """Create the table whose header is the row with the `required` columns, each a collection of aliases."""
        non_blank_rows = (row for row in rows if "".join(row[1]).strip())
        first_rows = list(islice(non_blank_rows, _MAX_HEADER_ROW))
        if not first_rows:
            raise ClinicasError(f"{path}: the table is empty")
        header_index = _find_header_index(first_rows, required)
        if header_index is None:
            raise MissingColumnError(f"{path}: {_describe_missing_column(first_rows, required)}")
        header = [column_name.strip() for column_name in first_rows[header_index][1]]
        return cls(path, header, chain(first_rows[header_index + 1 :], non_blank_rows))


def _find_missing(cells: list[str], required: Sequence[Collection[str]]) -> list[Collection[str]]:
    keys = {normalize_header(cell) for cell in cells if len(cell) < 200}
    return [names for names in required if keys.isdisjoint(map(normalize_header, names))]


def _find_header_index(first_rows: list[Row], required: Sequence[Collection[str]]) -> int | None:
    candidates = [index for index, (_, cells) in enumerate(first_rows) if not _find_missing(cells, required)]
    # A title row may equal a column name, so prefer a row with several cells.
    return max(candidates, key=lambda index: sum(map(bool, first_rows[index][1])) > 1, default=None)


def _describe_missing_column(first_rows: list[Row], required: Sequence[Collection[str]]) -> str:
    _, cells = min(first_rows, key=lambda row: (len(_find_missing(row[1], required)), sum(map(bool, row[1])) < 2))
    names = list(_find_missing(cells, required)[0])
    expected = " or ".join(f"'{name}'" for name in names[:_MAX_LISTED_ALIASES])
    column_names = [cell.strip() for cell in cells if cell.strip()]
    # Without a header this row is patient data, which must not be quoted.
    if len(_find_missing(cells, required)) < len(required) or any(map(_COMMON_COLUMN_PATTERN.fullmatch, column_names)):
        return f"no column is called {expected}. {suggest(names[0], [name[:40] for name in column_names])}"
    close_matches = difflib.get_close_matches(names[0], column_names, n=1, cutoff=0.8)
    hint = f"Did you mean '{close_matches[0]}'?" if close_matches else "The table needs a header row."
    return f"no column is called {expected}. {hint}"


def read_table(
    path: Path, *required: str | Collection[str], sheet: str | None = None, quoting: Quoting = "auto"
) -> Table:
    """Open the CSV, TSV, Excel or Parquet file `path`, which must have the `required` columns."""
    required_columns = [(names,) if isinstance(names, str) else names for names in required]
    with path.open("rb") as file:
        signature = file.read(4)
    if signature == b"PAR1":
        return Table.from_rows(path, read_parquet_rows(path), required_columns)
    if signature == b"PK\x03\x04" or path.suffix.lower() == ".xlsx":
        return _read_workbook(path, required_columns, sheet)
    return Table.from_rows(
        path, _read_csv_rows(path, _create_parser(path, required_columns, quoting)), required_columns
    )


def _read_workbook(path: Path, required_columns: Sequence[Collection[str]], sheet: str | None) -> Table:
    sheets = read_workbook_sheets(path)
    if sheet is not None and sheet not in sheets:
        raise ClinicasError(f"{path}: no sheet is called '{sheet}'. {suggest(sheet, sheets)}")
    tables, errors = {}, []
    for name in [sheet] if sheet else sheets:
        try:
            tables[name] = Table.from_rows(path, sheets[name], required_columns)
        except ClinicasError as error:
            errors.append(error)
    if len(tables) > 1:
        raise ClinicasError(f"{path}: several sheets have these columns ({', '.join(tables)}). Choose with --sheet.")
    if not tables:
        raise errors[0] if errors else ClinicasError(f"{path}: the workbook has no sheets")
    return next(iter(tables.values()))


def _create_parser(path: Path, required_columns: Sequence[Collection[str]], quoting: Quoting) -> CsvParser:
    """Return a parser for the separator that yields the most `required_columns` in one line."""
    with open_text(path) as file:
        lines = [line for _ in range(3 * _MAX_HEADER_ROW) if (line := file.readline(10_000)).strip()]
    keys = {normalize_header(name) for names in required_columns for name in names}
    lines[1:] = [line for line in lines[1:] if any(map(normalize_header(line).__contains__, keys))]

    def score_separator(choice: tuple[str, str]) -> tuple[int, bool, int]:
        separator, line = choice
        cells = next(csv.reader([line], delimiter=separator, skipinitialspace=True))
        match_count = len(required_columns) - len(_find_missing(cells, required_columns))
        return match_count, bool(match_count) or line in lines[:1], len(cells)

    separator, header = max(product(_SEPARATORS, lines), key=score_separator, default=(",", ""))
    _, _, column_count = score_separator((separator, header))
    return CsvParser(separator, f"{separator} " in header, column_count, quoting)


def _read_csv_rows(path: Path, parser: CsvParser) -> Iterator[Row]:
    with open_text(path) as file:
        yield from parser.parse_rows(file)
