"""Exports the completed notes of a review: final codes as CSV, and gold as JSON Lines."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from sqlite3 import Connection
from typing import Any, BinaryIO, Literal

import orjson

from clinicas.util import write_csv
from clinicas_types import ASSERTION_VALUES
from clinicas_web.records import Record
from clinicas_web.review.database import ReviewDatabase
from clinicas_web.review.decisions import FINAL_DECISIONS, Decisions
from clinicas_web.review.notes import StoredNote

type ExportFormat = Literal["csv", "jsonl"]

_CODE_COLUMNS = ("position", "system", "code", "description", "edition", "decision", "replaces", "evidence")
_REVIEW_COLUMNS = ("reviewer", "reviewed_at", "comment")
_GOLD_CODE_KEYS = {"system", "code", "description", "edition", "evidence"}


@dataclass(frozen=True)
class _CompletedNote:
    record: Record
    decisions: Decisions
    reviewer: str
    time: str


def export_notes(database: ReviewDatabase, format: ExportFormat, out: BinaryIO, include_earlier: bool = False) -> int:
    """Write the done notes of the queue, and of earlier inputs if `include_earlier` is true. Return their count."""
    with database.connect() as connection:
        connection.execute("BEGIN")  # one snapshot, although the app may be writing
        query = "SELECT key FROM notes WHERE status = 'done' AND (in_queue OR ?) ORDER BY run, position"
        keys = [key for (key,) in connection.execute(query, (include_earlier,))]
        if format == "jsonl":
            records = map(_build_gold_record, _read_notes(connection, keys))
            out.writelines(orjson.dumps(record, option=orjson.OPT_APPEND_NEWLINE) for record in records)
        else:
            meta_keys = list({key: None for note in _read_notes(connection, keys) for key in note.record["meta"]})
            columns = ("id", *_CODE_COLUMNS, *_REVIEW_COLUMNS)
            header = [*columns, *(f"meta.{key}" if key in columns else key for key in meta_keys)]
            write_csv(out, header, _build_code_rows(_read_notes(connection, keys), meta_keys))
    return len(keys)


def count_earlier_notes(connection: Connection) -> int:
    """Return the number of done notes that are not in the queue."""
    return int(connection.execute("SELECT count(*) FROM notes WHERE in_queue = 0 AND status = 'done'").fetchone()[0])


def _read_notes(connection: Connection, keys: Iterable[int]) -> Iterator[_CompletedNote]:
    for key in keys:
        note = StoredNote(connection, key)
        entry = note.get_log_entry(note.revision)
        assert entry
        yield _CompletedNote(note.record, note.get_decisions(note.revision), entry["reviewer"], entry["time"])


def _build_gold_record(note: _CompletedNote) -> Record:
    """Return only what the reviewer can correct. Concepts and other annotation types are therefore omitted."""
    mentions = [
        mention.model_dump(include={"spans", *ASSERTION_VALUES} - set(mention.unlabelled))
        for mention in note.decisions.mentions
        if mention.decision in FINAL_DECISIONS
    ]
    codes = [code for code in note.decisions.codes if code.decision in FINAL_DECISIONS]
    gold = {key: note.record[key] for key in ("id", "text", "meta", "columns") if key in note.record}
    return gold | {"mentions": mentions, "codes": [code.model_dump(include=_GOLD_CODE_KEYS) for code in codes]}


def _build_code_rows(notes: Iterable[_CompletedNote], meta_keys: list[str]) -> Iterator[list[Any]]:
    """Yield a row for each final code, and one with empty code columns for a note that has none."""
    for note in notes:
        text, meta = note.record["text"], note.record["meta"]
        codes = [code for code in note.decisions.codes if code.decision in FINAL_DECISIONS]
        rows = [
            code.model_dump() | {"position": position, "evidence": [text[begin:end] for begin, end in code.evidence]}
            for position, code in enumerate(codes, 1)
        ]
        for row in rows or [{}]:
            review_cells = (note.reviewer, note.time, note.decisions.comment)
            yield [note.record["id"], *map(row.get, _CODE_COLUMNS), *review_cells, *map(meta.get, meta_keys)]
