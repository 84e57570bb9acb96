"""Nearest-name search by TF-IDF cosine over stems and their affixes."""

import sqlite3
from array import array
from collections import defaultdict
from collections.abc import Callable, Iterable
from math import log, sqrt
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from clinicas import Memo
from clinicas_concepts.linking.name_index import CachedDatabase, Name, NameIndex
from clinicas_concepts.linking.stemmer import CAUSE_MARK, NEGATION_MARK

Postings = NDArray[np.intc]
Vector = dict[str, float]

_AFFIX_LENGTH = 5
_AFFIX_WEIGHT = 0.5
_MAX_POSTINGS = 30_000


def get_index_keys(stems: Iterable[str]) -> dict[str, float]:
    """Return weighted keys: stems, and affixes that relate "hepatotoxic" to "hepatopathy" and "neurotoxic"."""
    keys: dict[str, float] = {}
    for marked in stems:
        stem = marked.lstrip(CAUSE_MARK + NEGATION_MARK)
        keys |= {stem: 1, f"{stem[:_AFFIX_LENGTH]}-": _AFFIX_WEIGHT, f"-{stem[-_AFFIX_LENGTH:]}": _AFFIX_WEIGHT}
    return keys


def build_postings(bags: Iterable[str]) -> dict[str, Postings]:
    """Return the indexes of the `bags` that contain each key."""
    postings: dict[str, array[int]] = defaultdict(lambda: array("i"))
    for index, bag in enumerate(bags):
        for key in get_index_keys(bag.split()):
            postings[key].append(index)
    return {key: np.frombuffer(indexes, np.intc) for key, indexes in postings.items()}


class TfidfSearch:
    """Searches lexicon names, or other names with the lexicon's IDF weights."""

    def __init__(self, index: NameIndex) -> None:
        self._index = index
        self._database = CachedDatabase("linker-search", [*index.sources, Path(__file__)], self._populate_tables)
        [(norms,)] = self._database.fetch_rows("SELECT lengths FROM names")
        self._norms = np.frombuffer(norms, np.float32)
        self.get_idf = Memo(self._read_idf).__getitem__
        self._get_vector = Memo(self._compute_vector, 20_000).__getitem__

    def search_lexicon(self, bag: str, limit: int) -> list[Name]:
        return self._index.get_names_at(self.find_nearest(self._read_postings, self._norms, bag, limit))

    def find_nearest(
        self, postings: Callable[[str], Postings | None], norms: NDArray[np.float32], bag: str, limit: int
    ) -> list[int]:
        """Return the indexes of up to `limit` names nearest to `bag`. Keys past `_MAX_POSTINGS` are skipped."""
        lists: list[Postings] = []
        weights: list[float] = []
        for key, weight in sorted(self._get_vector(bag).items(), key=lambda item: -self.get_idf(item[0])):
            if (indexes := postings(key)) is not None:
                if lists and sum(map(len, lists)) + len(indexes) > _MAX_POSTINGS:
                    break
                lists.append(indexes)
                weights.append(weight * weight)
        if not lists:
            return []
        matches, dot_products = _sum_postings(lists, weights)
        scores = dot_products / norms[matches]
        limit = min(limit, len(scores))
        (best,) = (scores >= np.partition(scores, -limit)[-limit]).nonzero()
        return list(map(int, matches[best[np.argsort(-scores[best], kind="stable")[:limit]]]))

    def compute_cosine(self, bag: str, other_bag: str) -> float:
        vector, other_vector = self._get_vector(bag), self._get_vector(other_bag)
        return sum([weight * other_vector[key] for key, weight in vector.items() if key in other_vector])

    def _compute_vector(self, bag: str) -> Vector:
        vector = {key: weight * self.get_idf(key) for key, weight in get_index_keys(bag.split()).items()}
        norm = sqrt(sum(weight * weight for weight in vector.values()))
        return {key: weight / norm for key, weight in vector.items()}

    def _read_idf(self, key: str) -> float:
        rows = self._database.fetch_rows("SELECT count FROM postings WHERE key = ?", key)
        return _compute_idf(rows[0][0] if rows else 0, len(self._norms))

    def _read_postings(self, key: str) -> Postings | None:
        rows = self._database.fetch_rows("SELECT numbers FROM postings WHERE key = ?", key)
        return np.frombuffer(rows[0][0], np.intc) if rows else None

    def _populate_tables(self, database: sqlite3.Connection) -> None:
        postings = build_postings(self._index.iterate_bags())
        database.execute("CREATE TABLE postings (key TEXT PRIMARY KEY, count INTEGER, numbers BLOB)")
        rows = ((key, len(indexes), indexes.tobytes()) for key, indexes in postings.items())
        database.executemany("INSERT INTO postings VALUES (?, ?, ?)", rows)
        database.execute("CREATE TABLE names AS SELECT ? AS lengths", (compute_norms(postings).tobytes(),))


def _sum_postings(lists: list[Postings], weights: list[float]) -> tuple[Postings, NDArray[Any]]:
    """Return the distinct indexes in `lists`, and for each the sum of the `weights` of the lists that contain it."""
    indexes = np.concatenate(lists)
    order = indexes.argsort(kind="stable")  # merges the sorted runs, which is several times faster than `np.unique`
    indexes = indexes[order]
    is_first = np.concatenate(([True], indexes[1:] != indexes[:-1]))
    return indexes[is_first], np.bincount(is_first.cumsum() - 1, np.repeat(weights, list(map(len, lists)))[order])


def compute_norms(postings: dict[str, Postings]) -> NDArray[np.float32]:
    """Return the L2 norm of each bag's vector."""
    count = max((int(indexes[-1]) + 1 for indexes in postings.values()), default=0)
    squares = np.zeros(count, np.float32)
    for key, indexes in postings.items():
        squares[indexes] += (_compute_idf(len(indexes), count) * (_AFFIX_WEIGHT if "-" in key else 1)) ** 2
    return np.sqrt(squares)


def _compute_idf(count: int, total: int) -> float:
    return log(2 + total / (count + 5))
