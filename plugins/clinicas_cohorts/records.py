"""Decodes JSON Lines results into batches that have only the fields that a query reads."""

import json
from array import array
from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Iterator
from dataclasses import dataclass, field
from functools import cache
from itertools import count
from typing import Annotated, Any

import msgspec

from clinicas import ClinicasError

NO_SPAN = (-1, -1)

_MAX_BATCH_ROW_COUNT = 150_000
_MAX_BATCH_ITEM_COUNT = 20_000

type _Offset = Annotated[int, msgspec.Meta(ge=0, lt=1 << 31)]
type _Spans = tuple[tuple[_Offset, _Offset], ...] | None


class _Annotation(msgspec.Struct, omit_defaults=True, gc=False):
    spans: _Spans = None
    type: str | None = None
    text: str | None = None
    concept: str | None = None
    concept_name: str | None = None
    section: str | None = None
    negated: bool | None = None
    uncertain: bool | None = None
    historical: bool | None = None
    conditional: bool | None = None
    generic: bool | None = None
    affirmed: bool | None = None
    subject: str | None = None
    features: msgspec.Raw = msgspec.Raw()
    name: Any = None
    code: Any = None
    """`name` and `code` can also be features of a custom type."""


class _Code(_Annotation):
    spans: _Spans = msgspec.field(default=None, name="evidence")
    system: str | None = None
    score: float | None = None


ITEM_STRUCTURE = json.dumps(
    {item.name: "BOOLEAN" if item.type == bool | None else "VARCHAR" for item in msgspec.structs.fields(_Code)}
)
"""The argument of DuckDB's `from_json` that parses an item of a batch."""


@dataclass
class Batch:
    """Annotations that differ only in their offsets share one item, so that a predicate is evaluated once for all."""

    notes: list[tuple[int, str | None, bytes]] = field(default_factory=list)
    """The number, id and JSON metadata of each note."""
    item_indexes: dict[tuple[str, bytes], int] = field(default_factory=lambda: defaultdict(count().__next__))
    """The index of each item, by the key of its list in the record and its JSON without offsets."""
    occurrences: array[int] = field(default_factory=lambda: array("q"))
    """Four numbers for each annotation: its note's number, its item's index, and the offsets of its first span."""

    @property
    def is_full(self) -> bool:
        row_count = len(self.notes) + len(self.occurrences) // 4
        return row_count >= _MAX_BATCH_ROW_COUNT or len(self.item_indexes) >= _MAX_BATCH_ITEM_COUNT


class RecordDecoder:
    """Reads the lists `list_keys` of each record, and the `meta` keys that `is_meta_key_used` selects."""

    def __init__(self, list_keys: Collection[str], is_meta_key_used: Callable[[str], bool]) -> None:
        self.note_count = 0
        self.meta_keys: set[str] = set()
        """All keys of `meta`, whether or not they are used."""
        self.has_annotations = False
        """Whether any record has an item in its list `annotations`."""
        self._list_keys = list_keys
        self._is_meta_key_used = cache(is_meta_key_used)
        types: dict[str, Any] = {"id": str | int | float, "meta": dict[str, msgspec.Raw], "mentions": list[_Annotation]}
        types |= {key: list[_Code] if key == "codes" else list[_Annotation] for key in list_keys}
        record_type = msgspec.defstruct("Record", [(key, value | None, None) for key, value in types.items()], gc=False)
        self._decoder = msgspec.json.Decoder(record_type, strict=False)

    def decode_batches(self, sources: Iterable[tuple[object, Iterable[bytes]]]) -> Iterator[Batch]:
        """Each of `sources` is a label for errors, and lines. The last batch may be empty."""
        batch = Batch()
        for label, lines in sources:
            for line_number, line in enumerate(lines, 1):
                if not line.isspace():
                    try:
                        self._add_record(batch, self._decode_record(line))
                    except ValueError, RecursionError:  # its message may quote a note
                        message = "this is not a record that `clinicas run` wrote"
                        raise ClinicasError(f"{label}, line {line_number}: {message}") from None
                if batch.is_full:
                    yield batch
                    batch = Batch()
        yield batch

    def _decode_record(self, line: bytes) -> Any:
        try:
            return self._decoder.decode(line)
        except msgspec.DecodeError:  # `json.dumps` writes NaN, which msgspec rejects
            return self._decoder.decode(msgspec.json.encode(json.loads(line)))

    def _add_record(self, batch: Batch, record: Any) -> None:
        if record.mentions is None:
            raise ClinicasError("some records of the input are notes, and not results of `clinicas run`")
        encode, note = msgspec.json.encode, self.note_count
        meta = {key: value for key, value in (record.meta or {}).items() if self._is_meta_key_used(key)}
        batch.notes.append((note, None if record.id is None else str(record.id), encode(meta)))
        for key in self._list_keys:
            for item in getattr(record, key) or ():
                begin, end = item.spans[0] if item.spans else NO_SPAN
                item.spans = None
                batch.occurrences.extend((note, batch.item_indexes[key, encode(item)], begin, end))
        self.has_annotations = self.has_annotations or bool(getattr(record, "annotations", None))
        self.meta_keys.update(record.meta or ())
        self.note_count += 1
