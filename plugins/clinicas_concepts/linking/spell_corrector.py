"""Correct an out-of-vocabulary word if it has one unambiguous correction."""

import re
from bisect import bisect_left
from functools import cached_property
from itertools import compress
from string import ascii_lowercase

from clinicas import Memo
from clinicas_concepts.linking.stemmer import Stemmer

_MIN_LENGTH = 6
"""Shorter words are too often one letter away from another word."""
_MIN_PHONETIC_LENGTH = 8
_LETTERS = list(ascii_lowercase)
_SILENT = re.compile(r"(.)(?=\1)|h")
_PHONETIC_CLASSES = str.maketrans("eiouykz", "aaaaacs")


class SpellCorrector:
    def __init__(self, words: str, phonetic_codes: str, stemmer: Stemmer) -> None:
        """`words` is the sorted vocabulary and `phonetic_codes` their `encode_phonetically`, both joined by spaces."""
        self._words, self._joined_codes = words.split(), phonetic_codes
        self._stemmer = stemmer
        self.correct_spelling = Memo(self._find_correction).__getitem__

    @cached_property
    def _vocabulary(self) -> frozenset[str]:
        return frozenset(self._words)

    @cached_property
    def _phonetic_codes(self) -> list[str]:
        return self._joined_codes.split(" ")

    def _find_correction(self, word: str) -> str:
        index = bisect_left(self._words, word)  # a short run need not build `_vocabulary`
        is_known = word in self._words[index : index + 1]
        if len(word) < _MIN_LENGTH or is_known or not word.isalpha() or self._stemmer.is_listed(word):
            return word
        candidates = self._vocabulary.intersection(generate_edits(word))
        if not candidates and len(word) >= _MIN_PHONETIC_LENGTH:
            candidates = self._find_homophones(word)
        allowed = [other for other in sorted(candidates) if not self._has_contrasting_affix(word, other)]
        corrections = {self._stemmer.get_stems(other): other for other in allowed}
        return corrections.popitem()[1] if len(corrections) == 1 else word

    def _has_contrasting_affix(self, word: str, other: str) -> bool:
        for has_affix, affixes in (str.startswith, self._stemmer.prefixes), (str.endswith, self._stemmer.suffixes):
            first, second = ({affix for affix in affixes if has_affix(text, affix)} for text in (word, other))
            if first and second and first != second:
                return True
        return False

    def _find_homophones(self, word: str) -> frozenset[str]:
        """Return the words with the same first two letters and phonetic code as `word`."""
        indexes = slice(bisect_left(self._words, word[:2]), bisect_left(self._words, word[:2] + "~"))
        code, codes = encode_phonetically(word), self._phonetic_codes[indexes]
        return frozenset(compress(self._words[indexes], map(code.__eq__, codes)) if code in codes else ())


def encode_phonetically(word: str) -> str:
    return _SILENT.sub("", word.replace("ph", "f").translate(_PHONETIC_CLASSES))


def generate_edits(word: str) -> list[str]:
    """Return the single edits of `word`, except of the first letter, which can negate it: "afebrile"."""
    edits: list[str] = []
    for index in range(1, len(word) + 1):
        before, after = word[:index], word[index:]
        edits += before + after[1:], before + after[1:2] + after[:1] + after[2:]
        # One `join` and one `split` build the insertions or substitutions much faster than a loop does.
        for suffix in after, after[1:]:
            edits += f"{before}{f'{suffix} {before}'.join(_LETTERS)}{suffix}".split(" ")
    return edits
