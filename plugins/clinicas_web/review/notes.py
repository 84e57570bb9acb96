"""Reads and writes one note of the review database. Decisions are an append-only log of states."""

import zlib
from datetime import UTC, datetime
from sqlite3 import Connection, Row
from typing import Any

import orjson

from clinicas import ClinicasError
from clinicas_web.records import Record
from clinicas_web.review.decisions import Decisions, apply_decisions
from clinicas_web.review.search import index_note


class UnknownNoteError(ClinicasError):
    pass


class RevisionConflictError(ClinicasError):
    """The client's copy of a note is out of date."""


def get_timestamp() -> str:
    return datetime.now(UTC).isoformat(timespec="seconds")


class StoredNote:
    def __init__(self, connection: Connection, key: int) -> None:
        self._connection, self.key = connection, key
        row = connection.execute("SELECT * FROM notes JOIN records ON note = key WHERE key = ?", (key,)).fetchone()
        if row is None:
            raise UnknownNoteError(f"the review database has no note {key}")
        self.digest, self.revision, self.in_queue = row["digest"], row["revision"], bool(row["in_queue"])
        self.record: Record = orjson.loads(zlib.decompress(row["record"]))

    def get_log_entry(self, revision: int) -> Row | None:
        """Return None for revision 0, which precedes the first decision."""
        query = "SELECT * FROM decisions WHERE note = ? AND revision = ?"
        entry: Row | None = self._connection.execute(query, (self.key, revision)).fetchone()
        return entry

    def get_decisions(self, revision: int) -> Decisions:
        entry = self.get_log_entry(revision)
        return Decisions.model_validate_json(entry["state"]) if entry else Decisions()

    def build_view(self) -> dict[str, Any]:
        """Return the note as the app shows it."""
        history_query = "SELECT reviewer, time, action FROM decisions WHERE note = ? ORDER BY revision DESC"
        changed_query = "SELECT 1 FROM notes WHERE id = ? AND digest != ? AND revision AND NOT in_queue"
        has_earlier_text = self._connection.execute(changed_query, (self.record["id"], self.digest)).fetchone()
        return {
            "key": self.key,
            "digest": self.digest,
            "revision": self.revision,
            "in_queue": self.in_queue,
            "text_changed": bool(has_earlier_text),
            "history": list(map(dict, self._connection.execute(history_query, (self.key,)))),
            "record": apply_decisions(self.record, self.get_decisions(self.revision)),
        }

    def validate_revision(self, digest: str, revision: int) -> None:
        if (digest, revision) != (self.digest, self.revision):
            entry = self.get_log_entry(self.revision)
            author = f", by {entry['reviewer']} ({entry['action']})" if entry else ""
            raise RevisionConflictError(f"The note {self.record['id']} was changed in another tab{author}.")

    def save_decisions(self, decisions: Decisions, reviewer: str, action: str) -> None:
        if self.record["text"] is None:
            raise ClinicasError("this document could not be read, so it cannot be reviewed")
        decisions.validate_for_text(self.record["text"])
        decided_mentions = [mention for mention in decisions.mentions if mention.decision != "pending"]
        self._append_entry(decisions.model_copy(update={"mentions": decided_mentions}), reviewer, action, self.revision)

    def undo_last_action(self, reviewer: str) -> None:
        entry = self.get_log_entry(self.revision)
        if entry is None or entry["undo_revision"] is None:
            raise ClinicasError("There is nothing to undo in this note.")
        target_revision = entry["undo_revision"]
        # An action is always stored directly after the revision that undoing it restores.
        query = "SELECT action FROM decisions WHERE note = ? AND revision = ?"
        (action,) = self._connection.execute(query, (self.key, target_revision + 1)).fetchone()
        target = self.get_log_entry(target_revision)
        undo_revision = target["undo_revision"] if target else None
        self._append_entry(self.get_decisions(target_revision), reviewer, f"Undo: {action}", undo_revision)

    def _append_entry(self, decisions: Decisions, reviewer: str, action: str, undo_revision: int | None) -> None:
        self.revision += 1
        state = decisions.model_dump_json(exclude_defaults=True)
        entry = (self.key, self.revision, undo_revision, reviewer, get_timestamp(), action, state)
        self._connection.execute("INSERT INTO decisions VALUES (?, ?, ?, ?, ?, ?, ?)", entry)
        update = "UPDATE notes SET revision = ?, status = ? WHERE key = ?"
        self._connection.execute(update, (self.revision, decisions.status, self.key))
        self.update_index()

    def update_index(self) -> None:
        index_note(self._connection, self.key, apply_decisions(self.record, self.get_decisions(self.revision)))
