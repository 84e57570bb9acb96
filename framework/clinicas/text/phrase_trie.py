"""A read-only trie in arrays, which matches many phrases at all positions of a batch together."""

import sys
from array import array
from collections import defaultdict
from collections.abc import Iterable, Sequence
from itertools import chain, compress, count

import orjson
lazy import numpy as np

from clinicas.text.arrays import MIN_VECTORIZED_TOKENS, Array, concatenate_ranges
from clinicas.text.cue_scopes import TokenRange
from clinicas.util.memoize import Memo

type TrieMatch = tuple[int, int, int, int]
"""The index of a range, the start and stop of a phrase in it, and the phrase's node."""

UNKNOWN_WORD = 0
"""The word id of a token that is in no phrase."""
SKIPPED_WORD = -1
"""The word id of a token that is ignored inside a match, such as a hyphen."""
_NO_VALUE = -1


def pack_trie(entries: Iterable[tuple[Sequence[str], int]]) -> bytes:
    """Serialize phrase keys and their non-negative values for PhraseTrie. A repeated key keeps its last value."""
    word_ids: dict[str, int] = defaultdict(count(1).__next__)
    key_words, key_lengths, key_values = array("i"), array("i"), array("i")
    for key, value in entries:
        if key:
            key_words.extend(map(word_ids.__getitem__, key))
            key_lengths.append(len(key))
            key_values.append(value)
    radix, encoded_words = len(word_ids) + 1, orjson.dumps(list(word_ids))
    del word_ids  # here and below, this lowers the peak memory for a lexicon of millions of terms
    levels, nodes = _number_nodes(np.asarray(key_words), np.asarray(key_lengths), radix)
    del key_words
    edge_count = sum(map(len, levels))
    values, is_parent = np.full(radix + edge_count, _NO_VALUE, np.int32), np.zeros(radix + edge_count, bool)
    values[nodes] = key_values
    for edges in levels:
        is_parent[edges // radix] = True
    header, sentinel = np.array([edge_count + 1, len(values)], np.int64), np.array([np.iinfo(np.int64).max])
    return b"".join([*(part.data for part in (header, *levels, sentinel, values, is_parent)), encoded_words])


def _number_nodes(words: Array, lengths: Array, radix: int) -> tuple[list[Array], Array]:
    """Return the sorted edges of each level, and the node of each key. `words` has the word ids of all keys."""
    first_indexes = lengths.cumsum(dtype=np.int32) - lengths
    nodes, active, node_count, levels = words[first_indexes], np.arange(len(lengths), dtype=np.int32), radix, []
    for depth in range(1, lengths.max(initial=0)):
        active = active[lengths[active] > depth]
        key_edges = nodes[active].astype(np.int64) * radix + words[first_indexes[active] + depth]
        edges, edge_indexes = np.unique(key_edges, return_inverse=True)
        nodes[active] = node_count + edge_indexes
        node_count += len(edges)
        levels.append(edges)
    return levels, nodes


class PhraseTrie:
    """A reader for the result of `pack_trie`.

    The node of a one-word prefix is the id of that word. An edge is `parent * (word count + 1) + word id`, which is
    exact, and the other nodes are numbered in the order of their edges.
    """

    def __init__(self, data: bytes) -> None:
        edge_count, node_count = np.frombuffer(data, np.int64, 2).tolist()
        self._edges = np.frombuffer(data, np.int64, edge_count, offset := 16)
        self._values = np.frombuffer(data, np.int32, node_count, offset := offset + self._edges.nbytes)
        self.values: Sequence[int] = self._values.data
        """The value of each node."""
        self._is_parent = np.frombuffer(data, bool, node_count, offset := offset + self._values.nbytes)
        self._words = ["", *orjson.loads(memoryview(data)[offset + node_count :])]
        self.word_ids: dict[str, int] = dict(zip(self._words[1:], count(1)))
        self._children = Memo(self._find_child)

    def is_first_word(self, word: str) -> bool:
        node = self.word_ids.get(word, UNKNOWN_WORD)
        return bool(self._is_parent[node]) or self.values[node] != _NO_VALUE

    def get_key(self, node: int) -> tuple[str, ...]:
        words = []
        while node >= len(self._words):
            node, word_id = divmod(self._edges.item(node - len(self._words)), len(self._words))
            words.append(self._words[word_id])
        return self._words[node], *reversed(words)

    def find_all(self, word_ids: Array, ranges: Sequence[TokenRange], max_gap: int = sys.maxsize) -> list[TrieMatch]:
        """Return every phrase inside each of `ranges`, ordered by range, then by start, then the longest first.

        A phrase may contain up to `max_gap` consecutive tokens with the id SKIPPED_WORD.
        """
        if len(word_ids) < MIN_VECTORIZED_TOKENS:
            return self._walk_each_start(word_ids.tolist(), ranges, max_gap)
        starts, stops = np.fromiter(chain(*ranges), int).reshape(-1, 2).T
        lengths = (stops - starts).clip(0)
        indexes, range_numbers = concatenate_ranges(starts, lengths), np.arange(len(ranges)).repeat(lengths)
        (retained,) = (word_ids[indexes] != SKIPPED_WORD).nonzero()
        indexes, range_numbers = indexes[retained], range_numbers[retained]
        is_continued = (np.diff(range_numbers) == 0) & (np.diff(indexes) - 1 <= max_gap)
        firsts, lasts, nodes = self._walk_all_starts(word_ids[indexes], is_continued)
        columns = range_numbers[firsts], indexes[firsts], indexes[lasts] + 1, nodes
        return list(zip(*map(np.ndarray.tolist, columns), strict=True))

    def _walk_all_starts(self, word_ids: Array, is_continued: Array) -> tuple[Array, Array, Array]:
        """Return the first index, last index and node of each match. All candidates advance one level at a time."""
        next_ids = np.append(word_ids[1:] * is_continued, UNKNOWN_WORD)
        (firsts,) = word_ids.nonzero()
        lasts, nodes = firsts, word_ids[firsts]
        levels = [(firsts, lasts, nodes)]
        while len(active := (next_ids[lasts] * self._is_parent[nodes]).nonzero()[0]):
            edges = nodes[active] * len(self._words) + next_ids[lasts[active]]
            edge_indexes = self._edges.searchsorted(edges)
            (found,) = (self._edges[edge_indexes] == edges).nonzero()
            active = active[found]
            firsts, lasts, nodes = firsts[active], lasts[active] + 1, edge_indexes[found] + len(self._words)
            levels.append((firsts, lasts, nodes))
        firsts, lasts, nodes = map(np.concatenate, zip(*reversed(levels), strict=True))
        (complete,) = (self._values[nodes] != _NO_VALUE).nonzero()
        order = complete[firsts[complete].argsort(kind="stable")]
        return firsts[order], lasts[order], nodes[order]

    def _walk_each_start(self, word_ids: list[int], ranges: Sequence[TokenRange], max_gap: int) -> list[TrieMatch]:
        matches: list[TrieMatch] = []
        values, children, word_count = self.values, self._children, len(self._words)
        for number, (first, limit) in enumerate(ranges):
            for start in compress(range(first, limit), word_ids[first:limit]):
                node, stop, match_count = word_ids[start], start + 1, len(matches)
                while node > 0:
                    if values[node] != _NO_VALUE:
                        matches.insert(match_count, (number, start, stop, node))
                    index = stop
                    while index < limit and word_ids[index] == SKIPPED_WORD:
                        index += 1
                    if index == limit or not word_ids[index] or index - stop > max_gap:
                        break
                    node, stop = children[node * word_count + word_ids[index]], index + 1
        return matches

    def _find_child(self, edge: int) -> int:
        index = int(self._edges.searchsorted(edge))
        return index + len(self._words) if self._edges[index] == edge else UNKNOWN_WORD
