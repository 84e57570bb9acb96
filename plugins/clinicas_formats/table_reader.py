"""Tables of notes in files and pandas DataFrames."""

import re
import sys
from collections.abc import Iterator
from contextlib import suppress
from itertools import chain, islice
from pathlib import Path
from typing import Any

from clinicas import Origin, Raw, normalize_header, read_table
from clinicas.util import MissingColumnError, Quoting
from clinicas_formats.note_columns import ID_HEADERS, NOTE_HEADERS, SECTION_HEADERS
from clinicas_formats.row_reader import SAMPLE_ROW_COUNT, RowReader, create_raw, deduplicate_header
from clinicas_formats.row_validation import RowValidator
from clinicas_formats.text import read_first_line

_COLUMN_NAME = re.compile(r"[\w#][\w #./()-]{0,40}|")


class TableReader(RowReader):
    """CSV, TSV, Excel or Parquet. Each row is a document: its text columns become sections, the others `meta`."""

    name = "csv"
    endings = (".csv", ".tsv", ".xlsx", ".parquet")

    sheet: str | None = None
    """The sheet to read, where a workbook has several."""
    quoting: Quoting = "auto"
    """Whether a CSV or TSV file quotes its cells: standard or none. By default, an ambiguous row fails."""

    def split(self, path: Path, name: str) -> Iterator[Raw]:
        table = self._open_table(lambda required: read_table(path, *required, sheet=self.sheet, quoting=self.quoting))
        header, indexes = deduplicate_header(table.header), self._find_columns(table)
        rows = iter(RowValidator(table.raw_rows, len(header), min(indexes.text), indexes.id))
        sample = list(islice(rows, SAMPLE_ROW_COUNT))
        self._validate_unread_columns(table, indexes, [row.cells for row in sample])
        for number, (line, cells, error) in enumerate(chain(sample, rows), 1):
            yield create_raw(Origin(str(path), line, header), cells, indexes, f"{name}-{number}", error)

    def can_read_stream(self, path: Path) -> bool:
        """Accept a header with a text column and an id column, or any header above rows of its own width."""
        if self.text_column or self.id_column:
            return True
        with suppress(MissingColumnError):
            table = read_table(path, NOTE_HEADERS + SECTION_HEADERS)
            if any(normalize_header(name).endswith(("id", "mrn")) for name in table.header):
                return all(map(_COLUMN_NAME.fullmatch, table.header))
        table = read_table(path)
        widths = [len(cells) for _, cells in islice(table.raw_rows, SAMPLE_ROW_COUNT)]
        if len(table.header) == 1:
            return table.header[0].lower() in ("text", "note_text", "report_text")
        has_regular_rows = len(widths) > 1 and widths.count(len(table.header)) >= 0.9 * len(widths)
        is_prose = b", " in read_first_line(path)
        return has_regular_rows and not is_prose and all(map(_COLUMN_NAME.fullmatch, table.header))

    def can_read_source(self, source: object) -> bool:
        return "pandas" in sys.modules and isinstance(source, sys.modules["pandas"].DataFrame)

    def split_source(self, source: Any, label: str) -> Iterator[Raw]:
        """Yield the rows of the DataFrame `source`. Its index provides the ids if no column does."""
        frame = source.reset_index([name for name in source.index.names if name and name not in source.columns])
        id_keys = set(map(normalize_header, ID_HEADERS))
        if not self.id_column and id_keys.isdisjoint(normalize_header(str(name)) for name in frame.columns):
            frame.insert(0, "id", source.index.to_flat_index())
        rows = (list(map(_convert_pandas_value, row)) for row in frame.itertuples(index=False, name=None))
        return self._split_typed_rows(label, list(map(str, frame.columns)), rows)


def _convert_pandas_value(value: Any) -> Any:
    """Return the standard library's equivalent of a pandas or NumPy `value`, and None for a missing one."""
    if isinstance(value, str):
        return value
    if sys.modules["pandas"].isna(value) is True:
        return None
    for method in ("to_pydatetime", "to_pytimedelta", "tolist"):
        if hasattr(value, method):
            return getattr(value, method)()
    return value
