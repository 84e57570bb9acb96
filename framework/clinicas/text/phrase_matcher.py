"""Multi-phrase matching over normal forms."""

from collections import defaultdict
from collections.abc import Callable, Container, Iterable, Iterator, Sequence
from itertools import compress
from typing import Any

from clinicas.util.memoize import Memo
from clinicas.util.packed_mapping import PackedMapping, pack_mapping


class Phrases[Value]:
    """A trie that matches many phrases against a list of normal forms. Hyphens inside a match are skipped."""

    def __init__(self, entries: Iterable[tuple[Iterable[str], Value]] = ()) -> None:
        self._trie: dict[Any, Any] = {}
        self.first_words: Container[str] = self._trie
        for key, value in entries:
            self.add(key, value)

    def add(self, key: Iterable[str], value: Value) -> None:
        """Map `key`, a result of `phrase_key`, to `value`, replacing any previous value."""
        node = self._trie
        for norm in key:
            node = node.setdefault(norm, {})
        node[None] = value

    def find(self, norms: list[str], within: range | None = None) -> Iterator[tuple[int, int, Value]]:
        """Yield `(start, stop, value)` for the leftmost-longest, non-overlapping matches in `norms`."""
        within = range(len(norms)) if within is None else within
        next_start, limit = within.start, within.stop
        for start in compress(within, map(self.first_words.__contains__, norms[next_start:limit])):
            if start >= next_start and (match := self.match_at(norms, start, limit)):
                next_start = match[1]
                yield match

    def match_at(self, norms: list[str], start: int, limit: int) -> tuple[int, int, Value] | None:
        """Return the longest match in `norms[start:limit]` that begins at `start`, in the form that `find` yields."""
        node, index, match = norms[start] in self.first_words and self._trie[norms[start]], start, None
        while node:
            index += 1
            if None in node:
                match = start, index, node[None]
            while index < limit and not norms[index]:
                index += 1
            node = index < limit and node.get(norms[index])
        return match


def pack_phrases(entries: Iterable[tuple[Sequence[str], object]]) -> bytes:
    """Serialize `entries`, whose values must be JSON types, for PackedPhrases."""
    entries_by_word = defaultdict(list)
    for key, value in entries:
        if key:
            entries_by_word[key[0]].append((key, value))
    return pack_mapping(entries_by_word)


class PackedPhrases[Value](Phrases[Value]):
    """Read-only phrases from `pack_phrases`. Those with the same first word are loaded when that word first occurs."""

    def __init__(self, packed: PackedMapping, decode_value: Callable[[Any], Value]) -> None:
        def load_subtrie(word: str) -> Any:
            return Phrases((key, decode_value(value)) for key, value in packed[word])._trie[word]

        self._trie, self.first_words = Memo(load_subtrie), frozenset(packed)
