"""Detects documents that share an id."""

import sqlite3

DUPLICATE_ID_WARNING = "documents with the same id as an earlier document"


class DuplicateIdDetector:
    """Stores hashes of ids in a temporary database, so that memory does not grow with the input."""

    def __init__(self) -> None:
        self._connection = sqlite3.connect("", check_same_thread=False)
        self._connection.executescript("PRAGMA journal_mode = OFF; CREATE TABLE ids (hash INTEGER PRIMARY KEY)")

    def add_id(self, id: str) -> bool:
        """Record `id`, and return whether it is a duplicate. An empty id never is."""
        return id != "" and not self._connection.execute("INSERT OR IGNORE INTO ids VALUES (?)", (hash(id),)).rowcount

    def __del__(self) -> None:
        self._connection.close()
