"""The tokenizer that notes, terms and cues share, so that their tokens are comparable."""

import re
from bisect import bisect_left, bisect_right
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Self

from clinicas.text.normalization import normal_form
from clinicas_types import Offsets

_TOKEN = re.compile(
    r"""\s*+(
      [A-Za-z][A-Za-z0-9]*+(?![^\ ,.])                               # the common case, for speed
    | [^\W\d_](?:[^\W_]|[\u0300-\u036f\xad])*+(?:['’‘´`′][A-Za-z]{1,2}\b)?  # T2DM, Crohn's, doesn't
    | \d++(?:\.\d++|,\d{3}\b)*+(?:(?:st|nd|rd|th)\b)?                # 3.5, 1,200, 5th
    | \S(?:[\ufe0f\U0001f3fb-\U0001f3ff]|\u200d\S)*+                 # punctuation, or a whole emoji
    )""",
    re.VERBOSE,
)


def split_words(text: str) -> list[str]:
    """Return the tokens of `text`. Together they contain every character but whitespace."""
    return _TOKEN.findall(text.rstrip())


@dataclass
class Tokens:
    """The tokens of a text as parallel, read-only lists, which is much cheaper than one object per token."""

    words: list[str]
    begins: list[int]
    ends: list[int]

    @classmethod
    def from_text(cls, text: str) -> Self:
        """Tokenize one short `text`. `TokenColumns.from_texts` is faster for notes."""
        words, begins, ends, end = split_words(text), [], [], 0
        for word in words:
            begins.append(begin := text.find(word, end))
            ends.append(end := begin + len(word))
        return cls(words, begins, ends)

    @classmethod
    def concatenate(cls, parts: Sequence[Tokens]) -> Self:
        tokens = cls([], [], [])
        tokens.norms = []
        for part in parts:
            tokens.words += part.words
            tokens.begins += part.begins
            tokens.ends += part.ends
            tokens.norms += part.norms
        return tokens

    @cached_property
    def norms(self) -> list[str]:
        """Each word's `normal_form`."""
        return list(map(normal_form, self.words))

    def __len__(self) -> int:
        return len(self.words)

    def get_slice(self, start: int, stop: int) -> Tokens:
        tokens = Tokens(self.words[start:stop], self.begins[start:stop], self.ends[start:stop])
        tokens.norms = self.norms[start:stop]
        return tokens

    def get_overlapping_indexes(self, begin: int, end: int) -> range:
        """Return the indexes of the tokens that overlap `text[begin:end]`."""
        return range(bisect_right(self.ends, begin), bisect_left(self.begins, end))

    def get_offsets(self, start: int, stop: int) -> Offsets:
        """Return the character offsets of `words[start:stop]`."""
        return self.begins[start], self.ends[stop - 1]


def phrase_key(phrase: str) -> tuple[str, ...]:
    """Return the non-empty normal forms of the tokens of `phrase`, which are its key for matching."""
    return tuple(filter(None, map(normal_form, split_words(phrase))))
