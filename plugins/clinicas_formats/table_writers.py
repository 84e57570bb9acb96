"""Results as tables: CSV, TSV and Parquet."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from datetime import date, datetime, time
from decimal import Decimal
from functools import cached_property
from itertools import batched
from typing import Any, BinaryIO, ClassVar
from uuid import UUID

import orjson
lazy import pyarrow as pa
lazy from pyarrow import parquet

from clinicas import Document, FileWriter, Output, ResultTableBuilder, RowType, require
from clinicas.util import AwareDatetime, decode_cells, encode_cells, write_csv

_ROW_GROUP_SIZE = 10_000


def serialize_rows(builder: ResultTableBuilder, doc: Document) -> bytes:
    """Return the input cells and result rows of `doc` as one line of JSON."""
    cells, rows = builder.build_rows(doc)
    return orjson.dumps([encode_cells(cells), rows])


@dataclass(frozen=True)
class ParsedParts:
    """Parses one line from `serialize_rows` in each of `parts`. It can be iterated as often as `parts` can."""

    parts: Iterable[bytes]
    line_index: int = 0

    def __iter__(self) -> Iterator[Any]:
        for part in self.parts:
            cells, rows = orjson.loads(part.split(b"\n")[self.line_index])
            yield decode_cells(cells), rows


class _TableWriter(FileWriter):
    streams = False

    rows: RowType = "documents"
    """The unit that each row represents."""
    patient_column: str | None = None
    """Aggregate the results by this column, one row per patient."""
    no_text: bool = False
    """Omit note text from the output."""

    @cached_property
    def _table_builder(self) -> ResultTableBuilder:
        is_aggregated = self.patient_column and "rows" not in self.model_fields_set
        return ResultTableBuilder("patients" if is_aggregated else self.rows, self.no_text, self.patient_column)

    def render(self, doc: Document) -> Output:
        return Output(serialize_rows(self._table_builder, doc))

    render_failure = render


class CsvWriter(_TableWriter):
    """A row for each document, code, mention or patient, with the input columns."""

    name = "csv"
    endings = (".csv",)
    separator: ClassVar[str] = ","

    def finish(self, parts: Iterable[bytes], file: BinaryIO) -> None:
        write_csv(file, *self._table_builder.build_table(ParsedParts(parts)), self.separator)


class TsvWriter(CsvWriter):
    """As `csv`, with tabs."""

    name = "tsv"
    endings = (".tsv",)
    separator = "\t"


class ParquetWriter(_TableWriter):
    """As `csv`, with typed columns. Needs the `tables` extra."""

    name = "parquet"
    endings = (".parquet",)

    def prepare(self) -> None:
        require("pyarrow.parquet", "tables")
        super().prepare()

    def finish(self, parts: Iterable[bytes], file: BinaryIO) -> None:
        columns, rows = self._table_builder.build_table(ParsedParts(parts))
        schema = pa.schema({name: _get_arrow_type(cls, name, parts) for name, cls in columns.items()})
        with parquet.ParquetWriter(file, schema) as writer:
            for group in batched(rows, _ROW_GROUP_SIZE, strict=False):
                arrays = [
                    [value and str(value) for value in values] if cls is UUID else values
                    for cls, values in zip(columns.values(), zip(*group, strict=True), strict=True)
                ]
                writer.write_batch(pa.record_batch(arrays, schema=schema))


def _get_arrow_type(cls: type, name: str, parts: Iterable[bytes]) -> Any:
    if cls is Decimal:
        values = (cells.get(name) for cells, _ in ParsedParts(parts))
        return pa.decimal128(38, max((max(0, -value.as_tuple().exponent) for value in values if value), default=0))
    return {
        int: pa.int64(),
        float: pa.float64(),
        bool: pa.bool_(),
        list: pa.list_(pa.string()),
        date: pa.date32(),
        time: pa.time64("us"),
        datetime: pa.timestamp("us"),
        AwareDatetime: pa.timestamp("us", "UTC"),
        bytes: pa.binary(),
    }.get(cls, pa.string())
