"""Correct misspellings of the common words of the built-in lexicon, at the cost of one hash lookup per word."""

import re
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import chain, compress, count, product
from operator import ne
from pathlib import Path
from typing import Self

import orjson

from clinicas_concepts.linking.spell_corrector import generate_edits

BUILTIN_SPELLINGS_PATH = Path(__file__).with_name("data") / "spellings.json"

_MIN_LENGTH = 6
_MIN_PARTICIPLE_LENGTH = 8
_MIN_LONG_WORD_LENGTH = 8
_CONSONANT_CLASSES = str.maketrans("kzs", "ccc", "aeiouyh")
_REPEATED_LETTER = re.compile(r"(.)(?=\1)")


def _compute_skeleton(word: str) -> str:
    """Return a key that ignores vowels, silent h, doubled letters, and the choice of c, k, s or z."""
    return word[0] + _REPEATED_LETTER.sub("", word[1:].replace("tion", "sion").translate(_CONSONANT_CLASSES))


def _is_distinctive(word: str) -> bool:
    """Reject short words and short participles, which have many valid neighbors: pitting, putting, potting."""
    return word.isalpha() and len(word) >= (_MIN_PARTICIPLE_LENGTH if word.endswith(("ing", "ed")) else _MIN_LENGTH)


def _get_affix_keys(word: str) -> tuple[str, str]:
    """Return two keys, of which one typo after the first letter changes at most one."""
    return word[:3], f"{word[0]}-{word[-3:]}"


def _is_typo(word: str, target: str) -> bool:
    """Return whether `word` is `target` with one letter omitted, other than the last, or with two transposed."""
    index = next(compress(count(), map(ne, word, target, strict=False)), None)
    if index is None:
        return False
    return word[index:] in (target[index + 1 :], target[index : index + 2][::-1] + target[index + 2 :])


@dataclass(frozen=True)
class Spellings:
    words_by_skeleton: dict[str, list[str]]
    valid_words: list[str]
    """Correctly spelled words that are one edit from a target word, such as `structure` from `stricture`."""

    @classmethod
    def from_words(cls, target_words: Iterable[str], other_words: Iterable[str]) -> Self:
        spellings = cls({}, [])
        for word in sorted(set(filter(_is_distinctive, target_words))):
            spellings.words_by_skeleton.setdefault(_compute_skeleton(word), []).append(word)
        valid_words = sorted({word for word in other_words if spellings.correct_word(word) != word})
        return replace(spellings, valid_words=valid_words)

    @classmethod
    def read_builtin(cls) -> Self:
        return cls(**orjson.loads(BUILTIN_SPELLINGS_PATH.read_bytes()))

    @cached_property
    def _long_words(self) -> dict[tuple[str, int], list[str]]:
        """The long target words, by each of their affix keys and each length that a typo of them can have."""
        words_by_key = defaultdict(list)
        for word in chain.from_iterable(self.words_by_skeleton.values()):
            if len(word) >= _MIN_LONG_WORD_LENGTH + word.endswith(("ing", "ed")):
                for key in product(_get_affix_keys(word), (len(word), len(word) - 1)):
                    words_by_key[key].append(word)
        return words_by_key

    def correct_word(self, word: str) -> str:
        """Return the only target word that `word` is a misspelling or a typo of, or else `word`."""
        if len(word) < _MIN_LENGTH:
            return word
        candidates = self.words_by_skeleton.get(_compute_skeleton(word), ())
        if word in candidates:
            return word
        # A different last letter usually marks another word form, not a misspelling.
        corrections = {other for other in candidates if other[-1] == word[-1] and abs(len(other) - len(word)) <= 1}
        if corrections:
            corrections.intersection_update(generate_edits(word))
        if not corrections:
            groups = [self._long_words.get((key, len(word)), ()) for key in _get_affix_keys(word)]
            corrections = {other for group in groups for other in group if _is_typo(word, other)}
        return corrections.pop() if len(corrections) == 1 and word not in self.valid_words else word
