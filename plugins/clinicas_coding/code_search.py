"""Interactive search of a code book, by words or by code."""

import re
import sqlite3
from collections.abc import Iterable, Iterator
from itertools import chain, islice

from clinicas import CodeInfo, resource
from clinicas_coding.code_book import CodeBook

_WORD = re.compile(r"[^\W_]+")
_OPTIONAL_WORDS = frozenset({"a", "an", "and", "in", "of", "s", "the", "to"})
_TITLE_WORDS = frozendict(cancer="malignant", tumor="neoplasm", renal="kidney", cardiac="heart", hepatic="liver")
"""The word that titles use for a word of a query."""
_SEARCH_QUERY = """
    SELECT code FROM codes WHERE codes MATCH ?
    ORDER BY bm25(codes, 0, 10, 3, 1) * (1 + 0.3 * is_default) LIMIT ?
"""


class CodeSearch:
    """A full-text index of the titles, inclusion terms and ancestors' titles of the leaves of `book`."""

    def __init__(self, book: CodeBook) -> None:
        self._book = book
        self._stems_by_key = {_normalize_code(stem): stem for stem in book}
        self._database = sqlite3.connect(":memory:", check_same_thread=False)
        self._database.execute(
            "CREATE VIRTUAL TABLE codes USING fts5"
            "(code UNINDEXED, title, terms, context, is_default UNINDEXED, tokenize='porter unicode61')"
        )
        rows = map(self._build_row, filter(book.is_leaf, book))
        self._database.executemany("INSERT INTO codes VALUES (?, ?, ?, ?, ?)", rows)

    def _build_row(self, stem: str) -> tuple[str, str, str, str, bool]:
        row, *ancestors = map(self._book.get_row, self._book.get_lineage(stem))
        context = " ".join(f"{ancestor.title} {ancestor.terms}" for ancestor in ancestors)
        return stem, row.title, row.terms, " ".join(dict.fromkeys(context.split())), "unspecified" in row.title.lower()

    def search_codes(self, query: str, expanded_query: str, indexed_codes: Iterable[str], limit: int) -> list[CodeInfo]:
        """Return the codes that begin with `query`, then `indexed_codes`, then those with all words of either query."""
        resolved_codes = filter(None, map(self._book.resolve_billable, indexed_codes))
        word_matches = chain(self._find_by_words(query, limit), self._find_by_words(expanded_query, limit))
        codes = chain(self._find_by_code(query), resolved_codes, word_matches)
        unique_codes = dict.fromkeys(islice(codes, 2 * limit))
        return list(map(self._describe_code, islice(unique_codes, limit)))

    def _find_by_code(self, query: str) -> Iterator[str]:
        """Yield the matching code and its children, so that a category can be browsed one level at a time."""
        book, key = self._book, _normalize_code(query)
        if not key:
            return
        stem = next(filter(None, (self._stems_by_key.get(key[:end]) for end in range(len(key), 0, -1))), None)
        if stem and book.is_leaf(stem):
            yield from (code for code in self._expand_leaf(stem) if _normalize_code(code).startswith(key))
        for other_key, other in self._stems_by_key.items():
            if other_key.startswith(key) and (other == stem or book.get_lineage(other)[1:2] in ([], [stem])):
                yield from self._expand_leaf(other) if other == stem else [other]

    def _find_by_words(self, query: str, limit: int) -> Iterator[str]:
        """Yield one code for each matching leaf. Its other seventh characters are found by code."""
        words = [word for word in _WORD.findall(query.lower()) if word not in _OPTIONAL_WORDS]
        expression = " AND ".join(map(_build_expression, words))
        for (stem,) in self._database.execute(_SEARCH_QUERY, (expression, limit)).fetchall() if words else ():
            yield self._expand_leaf(stem)[0]

    def _expand_leaf(self, stem: str) -> list[str]:
        return list(self._book.expand_seventh_characters(stem)) or [stem]

    def _describe_code(self, code: str) -> CodeInfo:
        book, entry = self._book, self._book[code]
        rows = list(map(book.get_row, book.get_lineage(book.get_stem(code))))
        notes = {
            "Includes": "; ".join(entry.terms),
            "Excludes1": _join_codes(row.excludes for row in rows),
            "Code first": _join_codes(row.code_first for row in rows),
            "Use additional code": _join_codes(row.additional_codes for row in rows),
        }
        notes = {label: text for label, text in notes.items() if text}
        return CodeInfo(book.system, code, entry.title, book.edition, entry.billable, notes)


@resource
def load_code_search(book: CodeBook) -> CodeSearch:
    return CodeSearch(book)


def _build_expression(word: str) -> str:
    """Return the FTS5 expression for `word` or its title word. An alphabetic word may be incomplete."""
    return f'("{_TITLE_WORDS.get(word, word)}" OR "{word}"*)' if word.isalpha() else f'"{word}"'


def _normalize_code(code: str) -> str:
    return code.strip().replace(".", "").upper()


def _join_codes(cells: Iterable[str]) -> str:
    return ", ".join(dict.fromkeys(" ".join(cells).replace("|", " ").split()))
