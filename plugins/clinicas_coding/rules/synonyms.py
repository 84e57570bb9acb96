"""Replaces the synonyms in a phrase or a note with their canonical words."""

from bisect import bisect_right
from collections import defaultdict
from collections.abc import Mapping, Sequence
from itertools import chain, pairwise, repeat

lazy import numpy as np

from clinicas import Document, Memo, Phrases, phrase_key
from clinicas.document import get_token_columns
from clinicas.text import TokenColumns

type PhraseKey = tuple[str, ...]

BOUNDARY, CONTINUATION, DASH = "|", "\t", "–"
# The flags of a normal form.
_FIRST_WORD, _SECOND_WORD, _HYPHEN = 1, 2, 4


class Canonicalizer:
    """`synonyms` maps phrase keys to canonical words. `boundaries` are the words that end the context of a mention."""

    def __init__(self, synonyms: Mapping[PhraseKey, PhraseKey], boundaries: frozenset[str] = frozenset()) -> None:
        self._synonyms, self._boundaries = synonyms, boundaries
        phrases = {key: words for key, words in synonyms.items() if len(key) > 1}
        self._phrases = Phrases(phrases.items())
        self._flags = defaultdict(int, {"": _HYPHEN | _SECOND_WORD})
        for first_word, second_word, *_ in phrases:
            self._flags[first_word] |= _FIRST_WORD
            self._flags[second_word] |= _SECOND_WORD
        self._tokens, self._phrase_tokens = Memo(self._canonicalize_norm), Memo(self._join_words)

    def canonicalize_phrase(self, phrase: str) -> list[str]:
        """Return the words of `phrase`, with each synonym replaced by its canonical form."""
        norms = list(phrase_key(phrase))
        keys = list(zip(norms))
        words = list(map(self._synonyms.get, keys, keys, strict=True))
        for start, stop, target in self._phrases.find(norms):
            words[start:stop] = [target, *[()] * (stop - start - 1)]
        return list(chain.from_iterable(words))

    def canonicalize_documents(self, docs: Sequence[Document]) -> list[list[str]]:
        """Return, for each of `docs`, the canonical words of each token, joined by spaces. The result is cached.

        A phrase is stored at its first token, followed by CONTINUATION. BOUNDARY prefixes boundaries and punctuation.
        """
        if any(self not in doc.cache or doc.cache[self][0] is not doc.tokens for doc in docs):
            columns = get_token_columns(docs)
            canonical = self._canonicalize_columns(columns)
            for doc, (start, stop) in zip(docs, pairwise(columns.part_starts), strict=True):
                doc.cache[self] = doc.tokens, canonical[start:stop]
        return [doc.cache[self][1] for doc in docs]

    def find_compound_tokens(self) -> dict[str, list[str]]:
        """Return, by word, the canonical tokens that contain it together with other words."""
        tokens_by_word = defaultdict(list)
        for token in sorted({self._join_words(words) for words in self._synonyms.values() if len(words) > 1}):
            for word in set(token.split()):
                tokens_by_word[word].append(token)
        return tokens_by_word

    def _canonicalize_columns(self, columns: TokenColumns) -> list[str]:
        canonical: list[str] = columns.map_norms(self._tokens.__getitem__, object).tolist()
        flags = np.fromiter(map(self._flags.get, columns.norms, repeat(0)), np.uint8)[columns.word_ids]
        part_starts, norms = columns.part_starts, columns.joined.norms
        # A hyphen followed by a space is a dash.
        for index in np.logical_and(flags[:-1] & _HYPHEN, columns.ends[:-1] < columns.begins[1:]).nonzero()[0].tolist():
            if index + 1 < part_starts[bisect_right(part_starts, index)]:
                canonical[index] = BOUNDARY + DASH
        stop = 0
        for start in np.logical_and(flags[:-1] & _FIRST_WORD, flags[1:] & _SECOND_WORD).nonzero()[0].tolist():
            if start >= stop and (
                match := self._phrases.match_at(norms, start, part_starts[bisect_right(part_starts, start)])
            ):
                _, stop, words = match
                canonical[start:stop] = [self._phrase_tokens[words], *[CONTINUATION] * (stop - start - 1)]
        return canonical

    def _canonicalize_norm(self, norm: str) -> str:
        if norm.isalnum() and norm not in self._boundaries and (norm,) not in self._synonyms:
            return norm
        return self._join_words(self._synonyms.get((norm,), (norm,)))

    def _join_words(self, words: PhraseKey) -> str:
        escaped = [word.replace(BOUNDARY, DASH) for word in " ".join(words).split()]
        return " ".join([BOUNDARY * (word in self._boundaries or not word[0].isalnum()) + word for word in escaped])
