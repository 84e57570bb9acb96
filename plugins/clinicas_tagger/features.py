"""Extraction of each token's feature keys from the templates."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import zip_longest
from typing import NamedTuple

import numpy as np

from clinicas_tagger.feature_hashing import combine_keys, hash_feature, hash_substrings
from clinicas_tagger.linear_chain import Array
from clinicas_tagger.templates import ANNOTATION_COLUMNS, TEMPLATES, WORD_COLUMNS, Feature, NgramLength, WindowSize
from clinicas_tagger.token_batch import Window, hash_word_columns

_MAX_WORD_LENGTH = 30


class Template(NamedTuple):
    key: int
    columns: tuple[str, ...]
    offsets: tuple[range, ...]
    """For each of `columns`, the offsets from the token at which it is read."""


@dataclass(frozen=True)
class FeatureSet:
    names: tuple[Feature, ...]
    window: WindowSize
    ngram_length: NgramLength

    @property
    def max_offset(self) -> int:
        """An upper bound on the distance from a token to the tokens that its features read."""
        return max(self.window, 2)

    @cached_property
    def word_templates(self) -> list[Template]:
        """The templates that read a single word, and are evaluated once per distinct word."""
        return [item for item in self._templates if len(item.columns) == 1 and item.columns[0] in WORD_COLUMNS]

    @cached_property
    def annotation_templates(self) -> list[Template]:
        """The templates that read only annotations, and are therefore constant over runs of tokens."""
        return [item for item in self._templates if set(item.columns).issubset(ANNOTATION_COLUMNS)]

    @cached_property
    def token_templates(self) -> list[Template]:
        return [item for item in self._templates if item not in self.word_templates + self.annotation_templates]

    def extract_word_features(self, words: Sequence[str]) -> Array:
        """Return the keys of `word_templates`, with a row per template and a column per word."""
        rows = [WORD_COLUMNS.index(template.columns[0]) for template in self.word_templates]
        return combine_keys(_stack_keys(self.word_templates), hash_word_columns(words)[rows])

    def extract_ngram_features(self, words: Sequence[str]) -> tuple[Array, Array]:
        """Return the keys of each exact word and its character n-grams, and the index of each word's first key."""
        padded_words = [f"<{word[-_MAX_WORD_LENGTH:].lower()}>".encode("utf-8", "replace") for word in words]
        lengths = np.fromiter(map(len, padded_words), np.intp, len(words))
        stops = lengths.cumsum()
        starts = stops - lengths
        keys = hash_substrings(b"".join(padded_words), self.ngram_length)
        is_feature = np.arange(self.ngram_length)[:, None] < stops.repeat(lengths) - np.arange(keys.shape[1])
        # Single characters are not features. Their row stores the key of the exact word instead.
        is_feature[0] = False
        is_feature[0, starts], keys[0, starts] = True, [hash_feature(f"={word}") for word in words]
        counts = np.add.reduceat(is_feature.sum(axis=0), starts)
        return keys.T[is_feature.T], counts.cumsum() - counts

    @cached_property
    def _templates(self) -> list[Template]:
        templates = [self._parse_template(text) for name in self.names for text in TEMPLATES.get(name, ())]
        return sorted(templates, key=lambda template: -len(template.columns))

    def _parse_template(self, text: str) -> Template:
        columns, specs = zip(*re.findall(r"([a-z]+)(\S*)", text), strict=True)
        return Template(hash_feature(text), columns, tuple(map(self._parse_offsets, specs)))

    def _parse_offsets(self, spec: str) -> range:
        windows = {"<": range(-self.window, 0), ">": range(1, self.window + 1)}
        return windows[spec] if spec in windows else range(int(spec or 0), int(spec or 0) + 1)


def extract_features(templates: Sequence[Template], window: Window, indexes: Array | slice) -> Array:
    """Return a row of keys at `indexes` for each of `templates`, which are in descending order of column count."""
    keys = _stack_keys(templates).repeat(len(window.shift_column(window.word_ids, 0)[indexes]), axis=1)
    for terms in zip_longest(*(zip(template.columns, template.offsets, strict=True) for template in templates)):
        values = [window.shift_column(window.columns[name], span.start)[indexes] for name, span in filter(None, terms)]
        keys[: len(values)] = combine_keys(keys[: len(values)], np.array(values))
    return keys


def _stack_keys(templates: Sequence[Template]) -> Array:
    return np.array([template.key for template in templates], np.uint32)[:, None]
