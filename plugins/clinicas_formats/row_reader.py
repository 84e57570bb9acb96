"""The base class of readers whose input has one document per row."""

import re
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from itertools import chain, islice
from typing import Any, NamedTuple

from clinicas import ClinicasError, Document, Origin, Raw, Table, decode
from clinicas.util import MissingColumnError
from clinicas_formats.note_columns import (
    ID_HEADERS,
    NOTE_HEADERS,
    SECTION_HEADERS,
    UNREAD_TEXT_WARNING,
    NoteColumnReader,
    contains_prose,
    is_section_header,
    join_columns,
)
from clinicas_formats.text import validate_encoding
from clinicas_types import CodeLabel

SAMPLE_ROW_COUNT = 50
_UNNAMED_PREFIX = "unnamed column "


class ColumnIndexes(NamedTuple):
    """The zero-based indexes of the text, id and code columns."""

    text: tuple[int, ...]
    id: int | None
    codes: int | None


class RowReader(NoteColumnReader):
    """Each row is a document: its text columns become sections, the others `meta`."""

    code_column: str | None = None
    """A column with each note's codes, for training or evaluation."""

    def _open_table(self, open_table: Callable[[list[Collection[str]]], Table]) -> Table:
        """Call `open_table` with the required columns, each a collection of aliases."""
        names = [*self.text_column, *filter(None, (self.id_column, self.code_column))]
        required: list[Collection[str]] = [(name,) for name in names]
        try:
            return open_table(required if self.text_column else [*required, NOTE_HEADERS + SECTION_HEADERS])
        except MissingColumnError as error:
            if self.text_column:
                raise
            raise MissingColumnError(f"{error} Name the column of notes with --text-column.") from None

    def _find_columns(self, table: Table) -> ColumnIndexes:
        matches = dict.fromkeys(map(table.find_column, self.text_column or NOTE_HEADERS))
        text = [index for index in matches if index is not None]
        id = table.find_column(*([self.id_column] if self.id_column else ID_HEADERS))
        codes = table.find_column(self.code_column) if self.code_column else None
        if not self.text_column:
            if len(text) > 1:
                choices = " and ".join(table.header[index] for index in text)
                raise ClinicasError(f"{table.path}: {choices} could each be the note. Choose with --text-column.")
            text = sorted([*text, *(index for index, name in enumerate(table.header) if is_section_header(name))])
        if id in text:
            raise ClinicasError(f"{table.path}: one column cannot be both the id and the text")
        return ColumnIndexes(tuple(text), id, codes)

    def _validate_unread_columns(self, table: Table, indexes: ColumnIndexes, sample: Iterable[Sequence[Any]]) -> None:
        """Raise ClinicasError if another column has sentences, which may or may not be part of the note."""
        used_indexes = {*indexes.text, indexes.id, indexes.codes}
        unread = {
            name: None
            for cells in sample
            for index, (name, cell) in enumerate(zip(table.header, cells, strict=False))
            if name and index not in used_indexes and contains_prose(name, cell)
        }
        if unread and not self.text_column:
            selected = ", ".join(table.header[index] for index in indexes.text)
            raise ClinicasError(
                f"{table.path}: there are sentences in {', '.join(unread)}, as well as in {selected}. "
                "Name each column of the note with --text-column."
            )

    def _split_typed_rows(self, label: str, header: Sequence[str], rows: Iterator[Sequence[Any]]) -> Iterator[Raw]:
        """Yield the documents for `rows` of Python values, which keep their types. `label` names the source."""
        table = self._open_table(lambda required: Table.from_rows(label, [(0, list(header))], required))
        sample = list(islice(rows, SAMPLE_ROW_COUNT))
        indexes, names = self._find_columns(table), deduplicate_header(table.header)
        self._validate_unread_columns(table, indexes, sample)
        for number, cells in enumerate(chain(sample, rows), 1):
            yield create_raw(Origin(label, number, names), cells, indexes, str(number))

    def parse(self, raw: Raw) -> Document:
        *cells, indexes, row_error = raw.data
        header = raw.origin.header
        cells += [""] * (len(header) - len(cells))
        # An id that is not a string stays in `meta`, from where it is written with its type.
        meta = {
            name: cell
            for index, (name, cell) in enumerate(zip(header, cells, strict=False))
            if index not in indexes.text and not (index == indexes.id and cell == raw.id)
            if not (name.startswith(_UNNAMED_PREFIX) and cell == "")
        }
        try:
            if row_error:
                raise ClinicasError(row_error)
            validate_encoding("".join([cell for cell in cells if isinstance(cell, str)]))
            texts = [_convert_to_text(cells[index]) for index in indexes.text]
            text, columns = join_columns([header[index] for index in indexes.text], texts)
            doc = Document(text, raw.id, meta)
        except ClinicasError as error:
            doc = Document.from_error(_replace_surrogates(raw.id), str(error))
            doc.meta = {name: _replace_surrogates(cell) for name, cell in meta.items()}
            return doc
        doc.extend(columns)
        if indexes.codes is not None:
            codes = re.findall(r"[\w.]+", _convert_to_text(cells[indexes.codes]).upper())
            doc.extend(CodeLabel(system="", code=code) for code in codes)
        for name, cell in () if self.text_column else meta.items():
            if contains_prose(name, cell):
                doc.remark(f"{UNREAD_TEXT_WARNING}: {name}")
        return doc


def create_raw(origin: Origin, cells: Sequence[Any], indexes: ColumnIndexes, default_id: str, error: str = "") -> Raw:
    id = ""
    if indexes.id is not None:
        origin = origin._replace(id_column=origin.header[indexes.id])
        id = _format_id(cells[indexes.id]) if indexes.id < len(cells) else ""
    return Raw(id or default_id, origin, (*cells, indexes, error))


def deduplicate_header(header: list[str]) -> tuple[str, ...]:
    names: dict[str, None] = {}
    for number, header_cell in enumerate(header, 1):
        name = header_cell or f"{_UNNAMED_PREFIX}{number}"
        names[f"{name} {number}" if name in names else name] = None
    return tuple(names)


def _format_id(cell: Any) -> str:
    if isinstance(cell, float) and cell.is_integer():  # pandas stores an integer column with nulls as floats
        cell = int(cell)
    return cell.hex() if isinstance(cell, bytes) else _convert_to_text(cell).strip()


def _convert_to_text(cell: Any) -> str:
    return "" if cell is None else decode(cell, "a binary cell") if isinstance(cell, bytes) else str(cell)


def _replace_surrogates(cell: Any) -> Any:
    return cell.encode(errors="replace").decode() if isinstance(cell, str) else cell
