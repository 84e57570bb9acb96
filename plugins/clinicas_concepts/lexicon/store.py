"""SQLite storage for lexicon entries, which are read on demand."""

import sqlite3
from collections.abc import Iterable, Iterator
from functools import cached_property, lru_cache
from itertools import batched
from pathlib import Path
from typing import Any, Self

import orjson

from clinicas import ClinicasError, word_rules
from clinicas.text import PhraseTrie, pack_trie
from clinicas_concepts.database import Database, write_database
from clinicas_concepts.lexicon.entry import IGNORED_WORDS, Entry, MatchConstraint, compute_term_key

FORMAT = 1
ID_LINK, CODE_LINK, PARENT_LINK = "id", "code", "parent"
SIGNATURE = b"SQLite format 3\0"

_BATCH_ENTRY_COUNT = 100
_MAX_CACHED_WORD_COUNT = 400_000
_TABLES = """
    CREATE TABLE about (format INTEGER, word_rules TEXT);
    CREATE TABLE entries (number INTEGER PRIMARY KEY, row BLOB);
    CREATE TABLE terms (key TEXT, rank INTEGER, entry INTEGER, guard BLOB, PRIMARY KEY (key, rank, entry, guard))
        WITHOUT ROWID;
    CREATE TABLE links (name TEXT, kind TEXT, entry INTEGER, PRIMARY KEY (name, kind, entry)) WITHOUT ROWID;
    CREATE TABLE trie (data BLOB);
    CREATE TEMP TABLE new_terms (key, rank, entry, guard);
    CREATE TEMP TABLE new_links (name, kind, entry);
"""
# Sorted inserts are much faster.
_INDEXES = """
    INSERT OR IGNORE INTO terms SELECT * FROM new_terms WHERE key != '' ORDER BY key;
    INSERT OR IGNORE INTO links SELECT * FROM new_links ORDER BY name;
"""


def _get_rules_fingerprint() -> str:
    return " ".join([word_rules(), *sorted(IGNORED_WORDS)])


def _encode_key(key: Iterable[str]) -> str:
    return "".join([f"{word} " for word in key]).encode(errors="replace").decode()


def _populate_tables(database: sqlite3.Connection, entries: Iterable[Entry]) -> None:
    database.executescript(_TABLES)
    database.execute("INSERT INTO about VALUES (?, ?)", (FORMAT, _get_rules_fingerprint()))
    _insert_entries(database, entries)
    database.executescript(_INDEXES)
    trie = pack_trie((key.split(), 0) for (key,) in database.execute("SELECT DISTINCT key FROM terms"))
    database.execute("INSERT INTO trie VALUES (zeroblob(?))", (len(trie),))
    with database.blobopen("trie", "data", 1) as blob:  # a bound parameter would be copied twice
        blob.write(trie)
    database.commit()


def _insert_entries(database: sqlite3.Connection, entries: Iterable[Entry]) -> None:
    # No token contains whitespace, so the key of a term is the concatenation of the keys of its words.
    encode_word = lru_cache(_MAX_CACHED_WORD_COUNT)(lambda word: _encode_key(compute_term_key(word)))
    for batch in batched(enumerate(entries), _BATCH_ENTRY_COUNT, strict=False):
        rows = [(row_id, orjson.dumps(entry.to_row())) for row_id, entry in batch]
        terms = [
            (
                "".join(map(encode_word, text.split())),
                rank,
                row_id,
                orjson.dumps(list(constraint)) if constraint else b"",
            )
            for row_id, entry in batch
            for text, rank, constraint in entry.terms
        ]
        links = [
            (name, link_type, row_id)
            for row_id, entry in batch
            for link_type, names in ((ID_LINK, (entry.id,)), (CODE_LINK, entry.codes), (PARENT_LINK, entry.parents))
            for name in names
        ]
        database.executemany("INSERT INTO entries VALUES (?, ?)", rows)
        database.executemany("INSERT INTO new_terms VALUES (?, ?, ?, ?)", terms)
        database.executemany("INSERT INTO new_links VALUES (?, ?, ?)", links)


def is_lexicon_file(path: Path) -> bool:
    if not path.is_file():
        return False
    with path.open("rb") as file:
        return file.read(len(SIGNATURE)) == SIGNATURE


def write_store(path: Path, entries: Iterable[Entry]) -> None:
    """`path` must not exist yet."""
    write_database(path, lambda connection: _populate_tables(connection, entries))


class Store:
    """A thread-safe reader for one stored lexicon."""

    def __init__(self, database: Database, name: str, source: object) -> None:
        self._database = database
        self.name = name
        self._source = source
        self.is_file = isinstance(source, Path)
        metadata = self._fetch_rows("SELECT format, word_rules FROM about")
        if not metadata or metadata[0][0] != FORMAT:
            raise ClinicasError(f"{source}: this lexicon is from a newer Clinicas. Upgrade, or build it again.")
        self.is_current: bool = metadata[0][1] == _get_rules_fingerprint()
        """Whether the keys were computed with the current normalization rules."""

    @classmethod
    def from_path(cls, path: Path, name: str) -> Self:
        return cls(Database.from_path(path), name, path)

    @classmethod
    def from_entries(cls, entries: Iterable[Entry], name: str) -> Self:
        database = sqlite3.connect(":memory:", check_same_thread=False)
        _populate_tables(database, entries)
        return cls(Database(database), name, name)

    @cached_property
    def trie(self) -> PhraseTrie:
        """The keys of all terms."""
        try:
            return PhraseTrie(self._database.read_blob("trie", "data"))
        except ValueError, TypeError, IndexError, sqlite3.DatabaseError:
            raise self._create_corruption_error() from None

    def get_senses(self, key: tuple[str, ...]) -> Iterator[tuple[Entry, MatchConstraint | None]]:
        """Return the entries and constraints for the term `key`, in rank order."""
        query = "SELECT row, guard FROM terms JOIN entries ON entry = number WHERE key = ? ORDER BY rank, entry"
        return (self._decode_row(row, constraint) for row, constraint in self._fetch_rows(query, _encode_key(key)))

    def find_linked(self, link_type: str, name: str) -> list[Entry]:
        query = "SELECT row FROM links JOIN entries ON entry = number WHERE name = ? AND kind = ? ORDER BY entry"
        rows = self._fetch_rows(query, name.encode(errors="replace").decode(), link_type)
        return [self._decode_row(row)[0] for (row,) in rows]

    def __iter__(self) -> Iterator[Entry]:
        last_number = -1
        query = "SELECT number, row FROM entries WHERE number > ? ORDER BY number LIMIT 1000"
        while rows := self._fetch_rows(query, last_number):
            yield from (self._decode_row(row)[0] for _, row in rows)
            last_number = rows[-1][0]

    def _decode_row(self, row: bytes, constraint: bytes = b"") -> tuple[Entry, MatchConstraint | None]:
        try:
            entry = Entry.from_row(orjson.loads(row), self.name)
            return entry, MatchConstraint(*orjson.loads(constraint)) if constraint else None
        except ValueError, TypeError:
            raise self._create_corruption_error() from None

    def _fetch_rows(self, query: str, *values: object) -> list[Any]:
        try:
            return self._database.fetch_rows(query, *values)
        except sqlite3.DatabaseError, UnicodeDecodeError:
            raise self._create_corruption_error() from None

    def _create_corruption_error(self) -> ClinicasError:
        return ClinicasError(f"{self._source}: this is not a Clinicas lexicon, or it is damaged. Build it again.")
