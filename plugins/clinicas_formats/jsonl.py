"""JSON Lines and JSON arrays: one record per document."""

import json
import re
from collections.abc import Iterator
from functools import lru_cache
from pathlib import Path
from typing import Any, NamedTuple, TextIO

import orjson

from clinicas import (
    ClinicasError,
    Document,
    FileWriter,
    Origin,
    Output,
    Raw,
    Table,
    from_record,
    limits,
    open_text,
    to_record,
)
from clinicas_formats.note_columns import (
    ID_HEADERS,
    NOTE_HEADERS,
    UNREAD_TEXT_WARNING,
    NoteColumnReader,
    contains_prose,
    is_section_header,
    join_columns,
)
from clinicas_formats.text import validate_encoding

_BLOCK_CHARACTERS = 1 << 16
_RECORDS_START = re.compile(r'\s*(\[\s*)?\{\s*"|\s*\[\s*\]\s*$')
# The keys of FHIR, JSON CAS and an INCEpTION project.
_OTHER_FORMAT_KEY = re.compile(r'"(resourceType|%TYPES|%FEATURE_STRUCTURES|_referenced_fss|source_documents)"\s*:')
_RECORD_SEPARATOR = re.compile(r"[\s,\[\]]*")
_OFFSET_KEYS = frozenset(["mentions", "annotations", "sections", "columns"])


class _NoteKeys(NamedTuple):
    text: tuple[str, ...]
    id: str | None


class JsonLinesReader(NoteColumnReader):
    """One JSON object per line, with `text` and optionally `id`, `meta`, `mentions` and `codes`."""

    name = "jsonl"
    endings = (".jsonl", ".ndjson")

    def split(self, path: Path, name: str) -> Iterator[Raw]:
        with open_text(path) as file:
            for line_number, line in enumerate(file, 1):
                if not line.isspace():
                    yield Raw(f"{name}-{line_number}", Origin(str(path), line_number), line)

    def can_read_stream(self, path: Path) -> bool:
        return _read_head(path).lstrip().startswith('{"') and _contains_records(path)

    def parse(self, raw: Raw) -> Document:
        record = _parse_object(raw.data)
        keys = _find_note_keys(tuple(record), tuple(self.text_column), self.id_column)
        id = raw.id if keys.id is None or record[keys.id] is None else str(record[keys.id])
        try:
            doc = self._create_document(record, keys, id)
        except ClinicasError as error:
            return Document.from_error(id, str(error))
        for key in () if self.text_column else record.keys() & doc.meta.keys():
            if contains_prose(key, record[key]):
                doc.remark(f"{UNREAD_TEXT_WARNING}: {key[:40]}")
        return doc

    def _create_document(self, record: dict[str, Any], keys: _NoteKeys, id: str) -> Document:
        if not keys.text:
            raise ClinicasError('a record must be a JSON object with a "text". Name another key with --text-column.')
        # An id under any key but "id" also stays in `meta`, with its type.
        fields = {key: value for key, value in record.items() if key not in keys.text} | {"id": id}
        if keys.id != "id" and "id" in record and isinstance(meta := record.get("meta") or {}, dict):
            fields["meta"] = {"id": record["id"]} | meta
        if len(keys.text) == 1 and not is_section_header(keys.text[0]):
            return from_record(fields | {"text": record[keys.text[0]]}, self.types)
        texts = [value if value == value and value is not None else "" for value in map(record.get, keys.text)]
        if not all(isinstance(text, str) for text in texts):
            raise ClinicasError(f"the values of {', '.join(keys.text)} must be strings")
        text, columns = join_columns(keys.text, texts)
        doc = from_record(fields | {"text": text}, self.types)
        doc.extend(columns)
        return doc


class JsonReader(JsonLinesReader):
    """A JSON array of the records that `jsonl` reads, or one such record."""

    name = "json"
    endings = (".json",)  # type: ignore[assignment]

    def can_read(self, path: Path) -> bool:
        """Accept a file whose first record has a text key, since other JSON files are common beside notes."""
        if not (super().can_read(path) and _contains_records(path)):
            return False
        for raw in self.split(path, ""):
            return bool(self.text_column or _find_note_keys(tuple(_parse_object(raw.data)), (), None).text)
        return True

    def can_read_stream(self, path: Path) -> bool:
        return not super().can_read_stream(path) and _contains_records(path)

    def split(self, path: Path, name: str) -> Iterator[Raw]:
        with open_text(path) as file:
            for number, (line_number, record) in enumerate(_split_json_values(file), 1):
                yield Raw(f"{name}-{number}", Origin(str(path), line_number), record)


def _read_head(path: Path) -> str:
    with path.open("rb") as file:
        return file.read(_BLOCK_CHARACTERS).replace(b"\0", b"").decode("ascii", "ignore")  # UTF-16 has NUL bytes


def _contains_records(path: Path) -> bool:
    head = _read_head(path)
    return _RECORDS_START.match(head) is not None and not _OTHER_FORMAT_KEY.search(head)


def _split_json_values(file: TextIO) -> Iterator[tuple[int, str]]:
    """Yield the line number and source text of each element of the array in `file`, without loading all of it."""
    decoder, buffer, offset, line_number, depth = json.JSONDecoder(), "", 0, 1, 0
    while True:
        separator = _RECORD_SEPARATOR.match(buffer, offset)
        assert separator
        line_number += separator[0].count("\n")
        depth += separator[0].count("[") - separator[0].count("]")
        offset = separator.end()
        try:
            _, end = decoder.raw_decode(buffer, offset)
        except (ValueError, RecursionError) as error:
            pending = buffer[offset:]
            is_within_limit = len(pending) <= limits.LINE_CHARACTERS
            if is_within_limit and (block := file.read(max(len(pending), _BLOCK_CHARACTERS))):
                buffer, offset = pending + block, 0
                continue
            if not (pending or depth):
                return
            cause = getattr(error, "msg", "nested too deeply") if pending else "the array is not closed"
            if not is_within_limit:
                cause += f", or longer than the limit of {limits.LINE_CHARACTERS:,} characters"
            raise ClinicasError(f"the record at line {line_number} is not valid JSON: {cause}.") from None
        yield line_number, buffer[offset:end]
        line_number += buffer.count("\n", offset, end)
        offset = end


def _parse_object(source: str) -> dict[str, Any]:
    validate_encoding(source)
    try:
        record = json.loads(source)  # unlike orjson, json accepts pandas' NaN and large integers
    except json.JSONDecodeError as error:
        raise ClinicasError(f"not one valid JSON object: {error.msg}, at character {error.pos + 1}") from None
    except RecursionError, ValueError:
        raise ClinicasError("the JSON is nested too deeply, or a number has too many digits") from None
    if not isinstance(record, dict):
        raise ClinicasError('a record must be a JSON object with a "text"')
    return record


@lru_cache(maxsize=64)
def _find_note_keys(keys: tuple[str, ...], text_names: tuple[str, ...], id_name: str | None) -> _NoteKeys:
    """Select among `keys` as among the columns of a table, except that "text" itself is never ambiguous."""
    table = Table("the record", list(keys), iter(()))

    def find_key(*names: str) -> str | None:
        return None if (index := table.find_column(*names)) is None else keys[index]

    for name in filter(None, (*text_names, id_name)):
        if find_key(name) is None:
            raise ClinicasError(f"the record has no key '{name}'")
    text = list(dict.fromkeys(filter(None, map(find_key, text_names or NOTE_HEADERS))))
    if not text_names:
        if "text" in text:
            text = ["text"]
        if len(text) > 1:
            raise ClinicasError(f"{' and '.join(text)} could each be the note. Choose with --text-column.")
        if not text or _OFFSET_KEYS.isdisjoint(keys):
            text += filter(is_section_header, keys)
    return _NoteKeys(tuple(text), find_key(*([id_name] if id_name else ID_HEADERS)))


class JsonLinesWriter(FileWriter):
    """One JSON object per line, with the text, its mentions and its codes."""

    name = "jsonl"
    endings = (".jsonl", ".ndjson")

    no_text: bool = False
    """Omit note text from the output."""

    def render(self, doc: Document) -> Output:
        record = to_record(doc, not self.no_text, warnings=True)
        return Output(orjson.dumps(record, default=str, option=orjson.OPT_APPEND_NEWLINE))
