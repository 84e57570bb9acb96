"""Rows and yes/no cells of the tables that users edit, with the file and line number in errors."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from pathlib import Path

from clinicas.util.errors import ClinicasError
from clinicas.util.tables import Table, read_table

BOOLEAN_WORDS = frozendict(true=True, yes=True, false=False, no=False)
_BOOLEAN_CELLS = BOOLEAN_WORDS | {"y": True, "1": True, "n": False, "0": False}


def parse_rows[T](
    table: Table, parse: Callable[[list[str]], T], *, skip_comments: bool = False, allow_extra_cells: bool = False
) -> Iterator[T]:
    """Yield `parse(cells)` for each row of `table`. A ValueError becomes a ClinicasError with the line number."""
    for line_number, cells in table.rows:
        if skip_comments and cells[0].startswith("#"):
            continue
        try:
            if not allow_extra_cells and "".join(cells[len(table.header) :]).replace("\0", "").strip():
                raise ValueError("the row has more cells than the header. Put quotes around a cell with a comma")
            yield parse(cells)
        except ValueError as error:
            raise ClinicasError(f"{table.path}, line {line_number}: {error}") from None


def read_rows[T](
    paths: Iterable[Path], parse: Callable[..., T], required: Sequence[str], optional: Sequence[str] = ()
) -> Iterator[T]:
    """Yield `parse(*cells)` for each row that is not a `#` comment: the stripped `required` and `optional` columns."""

    def read_file(path: Path) -> Iterator[T]:
        table = read_table(path, *required)
        indexes = [table.find_column(name) for name in (*required, *optional)]
        return parse_rows(
            table,
            lambda cells: parse(*["" if index is None else cells[index].strip() for index in indexes]),
            skip_comments=True,
        )

    for path in paths:
        yield from read_file(path)


def parse_yes_no(cell: str, column_name: str, extra_values: Mapping[str, bool]) -> bool:
    """Return `cell` as a boolean. `extra_values` adds lowercase spellings, such as "" for an empty cell."""
    value = _BOOLEAN_CELLS.get(key := cell.lower(), extra_values.get(key))
    if value is None:
        raise ValueError(f"{column_name} should be yes or no, not '{cell}'")
    return value
