"""The label scores of each token: sums of feature weights."""

from itertools import batched, filterfalse

import numpy as np

from clinicas_tagger.feature_hashing import KeyIndex
from clinicas_tagger.features import FeatureSet, Template, extract_features
from clinicas_tagger.linear_chain import Array
from clinicas_tagger.token_batch import Window

_MAX_CACHED_WORDS = 50_000
_MAX_KEYS_PER_LOOKUP = 2**14
"""A short text needs few NumPy calls, and a batch needs temporary arrays that fit the CPU cache."""


def _subtract_first_label(weights: Array) -> Array:
    """Return the other columns of `weights` less the first, in single precision, and a zero row for unknown keys."""
    differences = np.zeros((len(weights) + 1, weights.shape[1] - 1), np.float32)
    half_values = np.arange(2**16, dtype=np.uint16).view(np.float16).astype(np.float32)
    for start in range(0, len(weights), _MAX_KEYS_PER_LOOKUP):
        rows = weights[start : start + _MAX_KEYS_PER_LOOKUP]
        if rows.dtype == np.float16:  # a table lookup is three times as fast as `astype`
            rows = half_values.take(rows.view(np.uint16), mode="wrap")
        output = differences[start : start + len(rows)]
        np.subtract(rows.T[1:], rows.T[0], out=output.T, dtype=np.float32, order="C")
    return differences


class TokenScorer:
    """Scores are relative to the first label, which changes no probability.

    A row of weights for five labels then has 16 bytes, which NumPy gathers three times faster than 20.
    """

    def __init__(self, features: FeatureSet, keys: Array, weights: Array) -> None:
        self._features = features
        self._key_index = KeyIndex(keys)
        self._weights = _subtract_first_label(weights)
        self._offsets = range(-features.max_offset, features.max_offset + 1)
        self._packed_word_scores: dict[str, bytes] = {}

    def score_tokens(self, window: Window) -> Array:
        """Return the scores, with a row per label and a column per index of `window`."""
        features, run_starts = self._features, window.find_annotation_runs()
        run_sums = np.zeros((len(run_starts), self._weights.shape[1]), np.float32)
        self._add_weights(run_sums, features.annotation_templates, window, run_starts)
        sums = run_sums.repeat(np.concatenate((run_starts[1:], [window.size])) - run_starts, axis=0)
        self._add_weights(sums, features.token_templates, window, slice(None))
        for offset, by_word in zip(self._offsets, self._get_word_scores(window.words), strict=True):
            sums += by_word.take(window.shift_column(window.word_ids, offset), axis=0, mode="wrap")
        scores = np.zeros((sums.shape[1] + 1, window.size), np.float32)
        scores[1:] = sums.T
        return scores

    def _add_weights(self, sums: Array, templates: list[Template], window: Window, indexes: Array | slice) -> None:
        for group in batched(templates, _MAX_KEYS_PER_LOOKUP // len(sums) + 1, strict=False):
            for weights in self._get_weights(extract_features(group, window, indexes)):
                sums += weights

    def _get_weights(self, keys: Array) -> Array:
        return self._weights.take(self._key_index.find_indexes(keys), axis=0, mode="wrap")

    def _get_word_scores(self, words: list[str]) -> Array:
        """Return what each of `words` adds to the scores of nearby tokens, indexed by offset, word and label."""
        cache = self._packed_word_scores
        if len(cache) > _MAX_CACHED_WORDS:
            cache = self._packed_word_scores = {}  # not `clear`, since another thread may be reading it
        if missing := list(filterfalse(cache.__contains__, words)):
            by_word = self._compute_word_scores(missing).transpose(1, 0, 2).reshape(len(missing), -1)
            cache.update(zip(missing, map(np.ndarray.tobytes, by_word), strict=True))
        scores = np.frombuffer(b"".join(map(cache.__getitem__, words)), np.float32)
        return scores.reshape(len(words), len(self._offsets), -1).transpose(1, 0, 2)

    def _compute_word_scores(self, words: list[str]) -> Array:
        features, center = self._features, self._offsets.index(0)
        scores = np.zeros((len(self._offsets), len(words), self._weights.shape[1]), np.float32)
        template_weights = self._get_weights(features.extract_word_features(words))
        for (_, _, (offsets,)), weights in zip(features.word_templates, template_weights, strict=True):
            scores[center + offsets.start : center + offsets.stop] += weights
        if "ngrams" in features.names:
            keys, start_indexes = features.extract_ngram_features(words)
            scores[center] += np.add.reduceat(self._get_weights(keys), start_indexes)
        return scores
