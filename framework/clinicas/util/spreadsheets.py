"""The cells of Excel and Parquet files, as the strings that an equivalent CSV file would contain."""

import re
import zipfile
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import datetime, time
from pathlib import Path
from typing import Any

lazy import openpyxl
lazy from openpyxl.utils.escape import unescape

from clinicas.util import limits
from clinicas.util.errors import ClinicasError, require

Row = tuple[int, list[str]]
"""A line or row number, and the cells that begin there."""

_BATCH_SIZE = 256


@contextmanager
def _wrap_errors(path: Path, label: str) -> Iterator[None]:
    """Replace library exceptions, whose classes vary and whose messages may quote cells, with ClinicasError."""
    try:
        yield
    except ClinicasError, PermissionError:
        raise
    except Exception:
        raise ClinicasError(f"{path}: this is not a readable {label}. It may be damaged or have a password.") from None


def _format_value(value: Any) -> str:
    if isinstance(value, float):
        value = None if value != value else int(value) if value.is_integer() else value
    elif isinstance(value, datetime) and value.time() == time():
        value = value.date()
    elif isinstance(value, bytes):
        value = value.decode(errors="surrogateescape")
    return "" if value is None else str(value)


def read_parquet_rows(path: Path) -> Iterator[Row]:
    parquet = require("pyarrow.parquet", "tables")
    options = {"buffer_size": 1 << 20, "pre_buffer": False}
    with _wrap_errors(path, "Parquet file"), parquet.ParquetFile(path, **options) as file:
        yield 0, file.schema_arrow.names
        batches = file.iter_batches(_BATCH_SIZE, use_threads=False)
        rows = (row for batch in batches for row in zip(*(column.to_pylist() for column in batch.columns), strict=True))
        yield from enumerate((list(map(_format_value, row)) for row in rows), 1)


def read_workbook_sheets(path: Path) -> dict[str, Iterator[Row]]:
    with _wrap_errors(path, "Excel workbook"):
        with zipfile.ZipFile(path) as archive:
            size = sum(member.file_size for member in archive.infolist())
        if size > limits.WORKBOOK_BYTES:
            raise ClinicasError(f"{path}: unpacked it has {size:,} bytes, and the limit is {limits.WORKBOOK_BYTES:,}")
        workbook = openpyxl.load_workbook(path.open("rb"), read_only=True, data_only=True)
        return {sheet.title: _read_sheet_rows(path, sheet) for sheet in workbook.worksheets}


def _read_sheet_rows(path: Path, sheet: Any) -> Iterator[Row]:
    sheet.reset_dimensions()  # some programs record the wrong size, which would hide rows
    with _wrap_errors(path, "Excel workbook"):
        width = 0
        for number, cells in enumerate(sheet.iter_rows(), 1):
            row = [unescape(cell.value) if isinstance(cell.value, str) else _format_cell(cell) for cell in cells]
            width = max(width, len(row))
            yield number, row + [""] * (width - len(row))


def _format_cell(cell: Any) -> str:
    """Format `cell`, preserving zero padding: 00123 or 780.60 is an id or a code."""
    zero_format = isinstance(cell.value, int | float) and re.fullmatch(r"(0+)(?:\.(0+))?", cell.number_format or "")
    if zero_format and round(cell.value, decimal_count := len(zero_format[2] or "")) == cell.value:
        return f"{cell.value:0{len(zero_format[0])}.{decimal_count}f}"
    return _format_value(cell.value)
