"""Batched inference for a linear-chain CRF.

Arrays have a row for each label and a column for each token. Columns hold every sequence's first token, then every
second token, and so on, so that one numpy call advances all the sequences by a step.
"""

from itertools import pairwise
from math import log
from typing import Any

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]

FORBIDDEN_SCORE = -1e4
"""The score of a forbidden transition. Unlike infinity, it is safe to multiply by zero."""
_MIN_POTENTIAL = 1e-15
_DOUBLE_PRECISION_STEPS = 8
"""The number of time steps between rescalings in double precision. `_MIN_POTENTIAL` to this power cannot underflow."""


class PackedSequences:
    """The column layout of the sequences with the token ranges `starts[i]:stops[i]` in one batch."""

    def __init__(self, starts: Array, stops: Array) -> None:
        lengths = stops - starts
        order = (-lengths).argsort(kind="stable")
        widths = len(lengths) - np.bincount(lengths).cumsum()[:-1]
        step_offsets = widths.cumsum() - widths
        steps = np.arange(len(widths)).repeat(widths)
        self.batch_indexes: Array = starts[order][np.arange(len(steps)) - step_offsets[steps]] + steps
        """The batch index of each column."""
        self.last_columns = step_offsets[lengths[order] - 1] + np.arange(len(lengths))
        self.step_slices = [
            (slice(previous, previous + width), slice(current, current + width))
            for (previous, current), width in zip(pairwise(step_offsets.tolist()), widths[1:].tolist(), strict=True)
        ]
        """For each time step, its source columns and its target columns."""

    def pack_columns(self, by_index: Array) -> Array:
        """Return the columns of `by_index`, which has one per batch index, in packed order."""
        return by_index.take(self.batch_indexes, axis=1)

    def unpack_columns(self, by_column: Array, size: int) -> Array:
        """Return the values of `by_column` by batch index, with zeros outside the sequences."""
        by_index = np.zeros(size, by_column.dtype)
        by_index[self.batch_indexes] = by_column
        return by_index


def find_best_path(sequences: PackedSequences, scores: Array, transitions: Array) -> Array:
    """Return each column's label on the most probable path (Viterbi)."""
    best_scores = scores.copy()
    transition_weights = transitions[:, :, None]
    for previous, current in sequences.step_slices:
        step_scores = best_scores[:, current]
        step_scores += np.maximum.reduce(best_scores[:, None, previous] + transition_weights)
    path: Array = best_scores.argmax(axis=0)
    for previous, current in reversed(sequences.step_slices):
        path[previous] = (best_scores[:, previous] + transitions.take(path[current], axis=1)).argmax(axis=0)
    return path


class Posterior:
    """The distribution over paths, by the forward-backward algorithm with rescaling."""

    def __init__(self, sequences: PackedSequences, scores: Array, transitions: Array) -> None:
        self._sequences = sequences
        self._transition_weights = transition_weights = np.exp(transitions)
        max_scores = scores.max(axis=0)
        # The lower bound keeps a path possible if the best labels of two adjacent tokens are incompatible.
        potentials = np.exp(np.maximum(scores - max_scores, log(_MIN_POTENTIAL)))
        forward, normalizers = potentials.copy(), np.ones_like(max_scores)
        rescaling_interval = 1 if scores.dtype == np.float32 else _DOUBLE_PRECISION_STEPS
        for step, (previous, current) in enumerate(sequences.step_slices):
            step_forward = forward[:, current]
            step_forward *= transition_weights.T @ forward[:, previous]
            if step % rescaling_interval == 0:
                step_forward /= np.add.reduce(step_forward, out=normalizers[current])
        # The forward values of each sequence's last token must sum to 1.
        last_sums = np.add.reduce(forward[:, sequences.last_columns])
        forward[:, sequences.last_columns] /= last_sums
        normalizers[sequences.last_columns] *= last_sums
        potentials /= normalizers
        backward = np.ones_like(potentials)
        for previous, current in reversed(sequences.step_slices):
            np.matmul(transition_weights, potentials[:, current] * backward[:, current], out=backward[:, previous])
        self._potentials, self._forward, self._backward = potentials, forward, backward
        self._normalizers, self._max_scores = normalizers, max_scores

    def compute_log_partition(self) -> float:
        """Return the logarithm of the partition function, summed over the sequences."""
        return float(np.log(self._normalizers).sum(dtype=float) + self._max_scores.sum(dtype=float))

    def compute_marginals(self) -> Array:
        """Return the probability of each label at each token."""
        product: Array = self._forward * self._backward
        return product

    def compute_expected_transitions(self) -> Array:
        suffix_weights = self._potentials * self._backward
        steps = self._sequences.step_slices
        pairs = sum(self._forward[:, previous] @ suffix_weights[:, current].T for previous, current in steps)
        expected: Array = pairs * self._transition_weights
        return expected

    def compute_span_probabilities(self, columns: Array, labels: Array, lengths: Array) -> Array:
        """Return the probability of each span's `labels`. `columns` concatenates spans of the given `lengths`."""
        stops = lengths.cumsum()
        starts, ends = stops - lengths, stops - 1
        factors = self._potentials[labels, columns]
        factors[1:] *= self._transition_weights[labels[:-1], labels[1:]]
        factors[starts] = self._forward[labels[starts], columns[starts]]
        product: Array = np.multiply.reduceat(factors, starts) * self._backward[labels[ends], columns[ends]]
        return product
