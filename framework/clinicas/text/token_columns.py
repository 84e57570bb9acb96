"""The tokens of a batch of texts as arrays, so that a step can test every token without a Python loop."""

from bisect import bisect_left, bisect_right
from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cache, cached_property
from itertools import accumulate, chain, count, pairwise
from typing import Self

lazy import numpy as np

from clinicas.text.arrays import MIN_VECTORIZED_TOKENS, Array, concatenate_ranges, map_to_array
from clinicas.text.cue_scopes import TokenRange
from clinicas.text.normalization import normal_form
from clinicas.text.spans import SpanLists
from clinicas.text.tokenizer import Tokens, split_words

_LAST_WHITESPACE = 0x3000
_MAX_TEXT_LENGTH = 2**32


@dataclass(eq=False)
class TokenColumns:
    """The tokens of several texts in one sequence. A batch index is a position in that sequence."""

    parts: list[Tokens]
    """The tokens of each text."""
    part_starts: list[int]
    """The batch index of the first token of each part, then the token count."""
    joined: Tokens
    """All `parts`, by batch index. Offsets are relative to each token's own text."""
    words: list[str]
    """The words that `word_ids` refers to. From `from_texts`, they are few, but not all distinct."""
    norms: list[str]
    """The `normal_form` of each of `words`."""
    word_ids: Array

    @classmethod
    def from_texts(cls, texts: Sequence[str]) -> Self:
        """Tokenize `texts`, with the same result as `Tokens.from_text` for each."""
        text = "\n".join(texts)
        if len(all_runs := text.split()) < MIN_VECTORIZED_TOKENS // 2:
            return cls.from_parts(list(map(Tokens.from_text, texts)))
        # No token contains whitespace, so each distinct run of other characters is tokenized only once.
        runs, run_ids = _deduplicate(all_runs)
        words = split_words(" ".join(runs))
        word_lengths = map_to_array(len, words)
        run_stops = word_lengths.cumsum().searchsorted(map_to_array(len, runs).cumsum(), "right")
        run_starts = np.concatenate(([0], run_stops[:-1]))
        word_ids = concatenate_ranges(run_starts[run_ids], (run_stops - run_starts)[run_ids])

        code_points = np.frombuffer(text.encode("utf-32-le", "surrogatepass"), np.uint32)
        (token_characters,) = _build_character_table().take(code_points, mode="clip").nonzero()
        lengths = word_lengths[word_ids]
        begins = token_characters[lengths.cumsum() - lengths]

        text_starts = np.cumsum([0, *(len(text) + 1 for text in texts)])
        part_starts = begins.searchsorted(text_starts).tolist()
        begins -= text_starts[:-1].repeat(np.diff(part_starts))
        norms = list(map(normal_form, words))
        joined = Tokens(_gather(words, word_ids), begins.tolist(), (begins + lengths).tolist())
        joined.norms = _gather(norms, word_ids)
        parts = [joined.get_slice(start, stop) for start, stop in pairwise(part_starts)]
        columns = cls(parts, part_starts, joined, words, norms, word_ids)
        columns.begins = begins + columns.text_offsets.repeat(np.diff(part_starts))
        columns.ends = columns.begins + lengths
        return columns

    @classmethod
    def from_parts(cls, parts: list[Tokens]) -> Self:
        joined = parts[0] if len(parts) == 1 else Tokens.concatenate(parts)
        part_starts = list(accumulate(map(len, parts), initial=0))
        return cls(parts, part_starts, joined, joined.words, joined.norms, np.arange(len(joined)))

    @cached_property
    def text_offsets(self) -> Array:
        """The amount added to the offsets of each part in `begins` and `ends`, which makes them ascending."""
        return np.arange(0, len(self.parts) * _MAX_TEXT_LENGTH, _MAX_TEXT_LENGTH)

    @cached_property
    def begins(self) -> Array:
        return self._join_offsets([part.begins for part in self.parts])

    @cached_property
    def ends(self) -> Array:
        return self._join_offsets([part.ends for part in self.parts])

    def map_norms(self, function: Callable[[str], object], dtype: type = int) -> Array:
        """Return `function` of the normal form of each token."""
        return map_to_array(function, self.norms, dtype)[self.word_ids]

    def map_words(self, function: Callable[[str], object], dtype: type = int) -> Array:
        """Return `function` of the word of each token."""
        return map_to_array(function, self.words, dtype)[self.word_ids]

    def get_token_ranges(self, spans_by_part: Sequence[SpanLists]) -> list[TokenRange]:
        """Return the batch indexes of the tokens that overlap each span, in one list."""
        return [
            (shift + bisect_right(part.ends, begin), shift + bisect_left(part.begins, end))
            for part, shift, spans in zip(self.parts, self.part_starts, spans_by_part, strict=False)
            for begin, end in zip(*spans, strict=True)
        ]

    def join_spans(self, spans_by_part: Sequence[SpanLists]) -> tuple[Array, Array]:
        """Return the begins and the ends of all spans, comparable with `begins` and `ends`."""
        begins, ends = zip(*spans_by_part, strict=True)
        return self._join_offsets(begins), self._join_offsets(ends)

    def find_overlapping_ranges(self, begins: Array, ends: Array) -> tuple[Array, Array]:
        """Return the start and the stop batch index of the tokens that overlap each span from `join_spans`."""
        return self.ends.searchsorted(begins, "right"), self.begins.searchsorted(ends)

    def _join_offsets(self, offsets_by_part: Sequence[list[int]]) -> Array:
        offsets: Array = np.fromiter(chain(*offsets_by_part), int)
        if len(offsets_by_part) > 1:
            offsets += self.text_offsets.repeat(list(map(len, offsets_by_part)))
        return offsets


def _deduplicate(strings: list[str]) -> tuple[list[str], Array]:
    """Return the distinct `strings`, and the index of each of `strings` among them."""
    ids: dict[str, int] = defaultdict(count().__next__)
    string_ids = map_to_array(ids.__getitem__, strings)
    return list(ids), string_ids


def _gather(strings: list[str], indexes: Array) -> list[str]:
    gathered: list[str] = np.fromiter(strings, object, len(strings)).take(indexes).tolist()
    return gathered


@cache
def _build_character_table() -> Array:
    """Return whether each code point is part of a token. The last element stands for all higher code points."""
    return ~np.strings.isspace(np.arange(_LAST_WHITESPACE + 2, dtype=np.uint32).view("U1"))
