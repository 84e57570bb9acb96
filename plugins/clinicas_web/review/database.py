"""The SQLite file of a review: its format, connections and locking. See docs/review.md."""

import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass
from pathlib import Path

from clinicas import ClinicasError

FORMAT_VERSION = 1
_APPLICATION_ID = int.from_bytes(b"ClRv")
_BUSY_TIMEOUT_SECONDS = 30

# A key is never reused, so a URL or an open tab cannot refer to another text later.
_SCHEMA = f"""
    BEGIN;
    PRAGMA application_id = {_APPLICATION_ID};
    PRAGMA user_version = {FORMAT_VERSION};
    CREATE TABLE runs (
        run INTEGER PRIMARY KEY, pipeline TEXT, input_digest TEXT, started TEXT, finished TEXT, messages TEXT
    );
    CREATE TABLE notes (
        key INTEGER PRIMARY KEY AUTOINCREMENT, id TEXT, digest TEXT, run INTEGER, position INTEGER, in_queue INTEGER,
        failed INTEGER, confidence REAL, summary TEXT, status TEXT DEFAULT 'open', revision INTEGER DEFAULT 0
    );
    CREATE INDEX notes_by_id ON notes (id, digest, run);
    CREATE INDEX notes_by_position ON notes (in_queue, position, status, failed, confidence);
    CREATE TABLE records (note INTEGER PRIMARY KEY REFERENCES notes ON DELETE CASCADE, record BLOB);
    CREATE TABLE decisions (
        note INTEGER REFERENCES notes, revision INTEGER, undo_revision INTEGER, reviewer TEXT, time TEXT, action TEXT,
        state TEXT, PRIMARY KEY (note, revision)
    );
    CREATE TABLE search_texts (
        note INTEGER PRIMARY KEY REFERENCES notes ON DELETE CASCADE, identifiers TEXT, text TEXT
    );
    CREATE TABLE search_annotations (
        note INTEGER REFERENCES notes ON DELETE CASCADE, label TEXT, text TEXT, concept TEXT, assertions TEXT,
        PRIMARY KEY (note, label, assertions)
    ) WITHOUT ROWID;
    CREATE TABLE search_concepts (concept TEXT PRIMARY KEY, lineage_names TEXT);
    COMMIT;
"""


@dataclass(frozen=True)
class ReviewDatabase:
    path: Path

    def create_if_missing(self) -> None:
        """Create the file, readable only by its owner. SQLite gives its journal files the same mode."""
        self.path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        if not self.path.exists() or self.path.stat().st_size == 0:
            self.path.touch(0o600)
            self.path.chmod(0o600)
            with self.connect() as connection:
                connection.executescript(_SCHEMA)
                connection.execute("PRAGMA journal_mode = WAL")

    def validate_format(self) -> None:
        if not self.path.is_file():
            raise ClinicasError(f"the review database {self.path} does not exist. Specify it with --database.")
        with self.connect() as connection:
            query = "SELECT * FROM pragma_application_id, pragma_user_version"
            application_id, version = connection.execute(query).fetchone()
        if application_id != _APPLICATION_ID:
            raise ClinicasError(f"{self.path} is not a review database. Choose another --database.")
        if version > FORMAT_VERSION:
            raise ClinicasError(f"{self.path} has format {version}, from a newer Clinicas. Upgrade to open it.")

    @contextmanager
    def connect(self) -> Iterator[sqlite3.Connection]:
        """Yield a new connection in autocommit mode."""
        try:
            with closing(sqlite3.connect(self.path, timeout=_BUSY_TIMEOUT_SECONDS, autocommit=True)) as connection:
                connection.row_factory = sqlite3.Row
                connection.executescript("PRAGMA foreign_keys = ON; PRAGMA secure_delete = ON")
                yield connection
        except sqlite3.DatabaseError as error:
            raise ClinicasError(f"cannot use the review database {self.path}: {error}") from None

    @contextmanager
    def begin_transaction(self) -> Iterator[sqlite3.Connection]:
        """Yield a connection that holds the write lock. The commit is durable when the block exits."""
        with self.connect() as connection:
            connection.executescript("PRAGMA synchronous = FULL; BEGIN IMMEDIATE")
            yield connection
            connection.execute("COMMIT")

    @contextmanager
    def acquire_session_lock(self) -> Iterator[None]:
        """Exclude a second `clinicas review`, which would replace the queue. The lock ends with the process."""
        lock_path = Path(f"{self.path}-lock")
        lock_path.touch(0o600)
        with closing(sqlite3.connect(lock_path, timeout=0, autocommit=True)) as connection:
            try:
                connection.executescript("PRAGMA journal_mode = OFF; BEGIN EXCLUSIVE")
            except sqlite3.OperationalError:
                raise ClinicasError(
                    f"{self.path} is in use by another `clinicas review`. Stop it, or choose another --database."
                ) from None
            yield
