"""SQLite files that are written once and then read by any thread."""

import errno
import sqlite3
import threading
from collections.abc import Callable
from contextlib import closing
from pathlib import Path
from typing import Any, Self
from urllib.parse import quote

_MAX_MAPPED_BYTES = 64 << 20


def write_database(path: Path, populate: Callable[[sqlite3.Connection], None]) -> None:
    """Create the database `path`. A full or unwritable disk raises OSError."""
    try:
        with closing(sqlite3.connect(path)) as connection, connection:
            connection.executescript("PRAGMA journal_mode = OFF; PRAGMA synchronous = OFF")
            populate(connection)
    except sqlite3.OperationalError as error:
        if error.sqlite_errorcode & 0xFF in (sqlite3.SQLITE_FULL, sqlite3.SQLITE_IOERR, sqlite3.SQLITE_CANTOPEN):
            raise OSError(errno.EIO, str(error), str(path)) from error
        raise


class Database:
    def __init__(self, connection: sqlite3.Connection) -> None:
        self._connection = connection
        self._lock = threading.Lock()

    @classmethod
    def from_path(cls, path: Path) -> Self:
        uri = f"file:{quote(bytes(path.resolve()))}?immutable=1"  # `Path.as_uri` would import an HTTP client
        connection = sqlite3.connect(uri, uri=True, check_same_thread=False)
        connection.execute(f"PRAGMA mmap_size = {_MAX_MAPPED_BYTES}")
        return cls(connection)

    def close(self) -> None:
        self._connection.close()

    __del__ = close

    def read_blob(self, table: str, column: str) -> bytes:
        """Return the value in the first row. A query would copy it twice."""
        with self._lock, self._connection.blobopen(table, column, 1, readonly=True) as blob:
            return blob.read()

    def fetch_rows(self, query: str, *values: object) -> list[Any]:
        with self._lock:
            return self._connection.execute(query, values).fetchall()
