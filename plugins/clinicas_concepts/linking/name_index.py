"""A cached index of lexicon names by their stems."""

import json
import sqlite3
import threading
from collections.abc import Callable, Iterator, Sequence
from functools import cached_property, partial
from pathlib import Path
from typing import Any, NamedTuple
from zlib import crc32

from clinicas import ClinicasError, cached_file, normal_form, resource
from clinicas.components import resolve_source
from clinicas_concepts.database import Database, write_database
from clinicas_concepts.lexicon import entry as entry_module
from clinicas_concepts.lexicon.entry import MatchConstraint, compute_term_key
from clinicas_concepts.lexicon.loader import BUILTIN_LEXICON_PATH, open_lexicon
from clinicas_concepts.linking.spell_corrector import SpellCorrector, encode_phonetically
from clinicas_concepts.linking.stemmer import load_stemmer
from clinicas_concepts.semantic_types import DISORDER_TYPES

Sources = tuple[Path | str, ...]

_CODE_PATHS = [
    *(Path(__file__).with_name(f"{name}.py") for name in ("name_index", "spell_corrector", "stemmer")),
    Path(entry_module.__file__),
]
_FILTER_BITS_PER_NAME = 32
_NAME_COLUMNS = "bag, words, rank, entry"
_TABLES = """
    CREATE TABLE names (bag TEXT, words TEXT, rank INTEGER, entry TEXT, number INTEGER, PRIMARY KEY (bag, number))
        WITHOUT ROWID;
    CREATE TEMP TABLE new_names (bag, words, rank, entry, number);
"""


class Name(NamedTuple):
    bag: str
    words: str
    """The normal forms, joined by spaces."""
    rank: int
    entry: str
    """An `Entry.id`."""


def is_context_independent(constraint: MatchConstraint | None, words: Sequence[str]) -> bool:
    """Return whether a term with `constraint` keeps its sense in any rewording that consists of `words`."""
    if constraint is None:
        return True
    is_restrictive = constraint.surface_forms or constraint.after or constraint.before
    return not is_restrictive and {*constraint.not_after, *constraint.not_before}.isdisjoint(words)


class CachedDatabase:
    """Read-only tables derived from `sources`, rebuilt when those change or the file is corrupt."""

    def __init__(self, name: str, sources: Sequence[Path], populate: Callable[[sqlite3.Connection], None]) -> None:
        write = partial(write_database, populate=populate)
        self._get_path = partial(cached_file, name, [*sources, *_CODE_PATHS], write)
        self._lock = threading.Lock()
        self._open_database()

    def _open_database(self) -> None:
        self._path = self._get_path()
        self._database = Database.from_path(self._path)

    def fetch_rows(self, query: str, *values: object) -> list[Any]:
        with self._lock:
            try:
                return self._database.fetch_rows(query, *values)
            except sqlite3.DatabaseError:
                self._database.close()
                try:
                    self._path.unlink(missing_ok=True)
                except OSError:
                    raise ClinicasError(f"{self._path}: this cached index is damaged. Delete it.") from None
                self._open_database()
                return self._database.fetch_rows(query, *values)


class NameIndex:
    def __init__(self, lexicons: Sources, wording_paths: tuple[Path, ...]) -> None:
        self.lexicon = open_lexicon(lexicons)
        self.stemmer = load_stemmer(wording_paths)
        self.sources = [*(resolve_source(source, BUILTIN_LEXICON_PATH) for source in lexicons), *wording_paths]
        self._database = CachedDatabase("linker-names", self.sources, self._populate_tables)

    @cached_property
    def spell_corrector(self) -> SpellCorrector:
        [(words, codes)] = self._database.fetch_rows("SELECT words, phonetic_codes FROM vocabulary")
        return SpellCorrector(words, codes, self.stemmer)

    @cached_property
    def _bag_filter(self) -> bytes:
        """A bit set of the hashes of all bags. Most queried bags are absent, and then need no query."""
        bits: bytes = self._database.fetch_rows("SELECT bits FROM bag_filter")[0][0]
        return bits

    def may_contain_bag(self, bag: str) -> bool:
        """Return False for about 97% of the bags that no name has, and True for all others."""
        bits, checksum = self._bag_filter, crc32(bag.encode("utf-8", "replace"))
        return bits[(checksum >> 3) % len(bits)] & (1 << (checksum & 7)) != 0

    def find_by_bag(self, bag: str) -> list[Name]:
        query = f"SELECT {_NAME_COLUMNS} FROM names WHERE bag = ? ORDER BY number"
        return list(map(Name._make, self._database.fetch_rows(query, bag.encode(errors="replace").decode())))

    def get_names_at(self, indexes: Sequence[int]) -> list[Name]:
        """Return the names at `indexes` in the order of `iterate_bags`."""
        query = f"SELECT {_NAME_COLUMNS} FROM names WHERE number IN (SELECT value FROM json_each(?)) ORDER BY number"
        return list(map(Name._make, self._database.fetch_rows(query, json.dumps(indexes))))

    def iterate_bags(self) -> Iterator[str]:
        row_count = 0
        query = "SELECT bag FROM names WHERE number >= ? ORDER BY number LIMIT 10000"
        while rows := self._database.fetch_rows(query, row_count):
            yield from (bag for (bag,) in rows)
            row_count += len(rows)

    def _populate_tables(self, database: sqlite3.Connection) -> None:
        vocabulary: set[str] = set()
        database.executescript(_TABLES)
        rows = ((*name, number) for number, name in enumerate(self._iterate_names(vocabulary)))
        name_count = database.executemany("INSERT INTO new_names VALUES (?, ?, ?, ?, ?)", rows).rowcount
        database.execute("INSERT INTO names SELECT * FROM new_names ORDER BY bag, number")  # sorted inserts are faster
        database.execute("CREATE INDEX by_number ON names (number)")
        bits = bytearray(name_count * _FILTER_BITS_PER_NAME // 8 + 1)
        for (bag,) in database.execute("SELECT DISTINCT bag FROM names"):
            byte_index, bit_index = divmod(crc32(bag.encode()), 8)
            bits[byte_index % len(bits)] |= 1 << bit_index
        database.execute("CREATE TABLE bag_filter AS SELECT ? AS bits", (bits,))
        words = sorted(vocabulary)
        columns = " ".join(words), " ".join(map(encode_phonetically, words))
        database.execute("CREATE TABLE vocabulary AS SELECT ? AS words, ? AS phonetic_codes", columns)

    def _iterate_names(self, vocabulary: set[str]) -> Iterator[Name]:
        """Yield the names of disorders, except terms constrained to a surface form or context."""
        for entry in self.lexicon:
            if entry.semantic_types and DISORDER_TYPES.isdisjoint(entry.semantic_types):
                continue
            names: dict[frozenset[str], Name] = {}
            for term in sorted(entry.terms, key=lambda term: term.rank):
                is_indexed = is_context_independent(term.constraint, ()) and self._preserves_symbols(term.text)
                words = compute_term_key(term.text) if is_indexed else ()
                vocabulary.update(filter(str.isalpha, words))
                if bag := self.stemmer.parse_phrase(words).bag:
                    names.setdefault(frozenset(words) - {","}, Name(bag, " ".join(words), term.rank, entry.id))
            yield from names.values()

    def _preserves_symbols(self, text: str) -> bool:
        """Return False if stemming drops a symbol, such as the gene in "HIS deficiency" (a pronoun)."""
        symbols = [word for word in text.split() if word.isupper() and word.isalpha()]
        return text.isupper() or all(self.stemmer.get_stems(normal_form(word)) for word in symbols)


@resource
def open_index(lexicons: Sources, wording_paths: tuple[Path, ...]) -> NameIndex:
    return NameIndex(lexicons, wording_paths)
