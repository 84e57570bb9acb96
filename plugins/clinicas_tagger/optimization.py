"""Weight estimation by L2-regularized maximum likelihood, with L-BFGS."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
from scipy.optimize import OptimizeResult, minimize
from scipy.sparse import csr_array, eye_array, hstack, vstack

from clinicas_tagger.feature_hashing import KeyIndex
from clinicas_tagger.features import FeatureSet, extract_features
from clinicas_tagger.linear_chain import Array, PackedSequences, Posterior
from clinicas_tagger.token_batch import TokenBatch

type Objective = Callable[[Array], tuple[float, Array]]
type ProgressCallback = Callable[[int, int], None]

_MIN_FREQUENT_COUNT = 20
_HISTORY_SIZE = 6
_CONVERGENCE_WINDOW = 5
_TOLERANCE = 1e-3
"""Training stops once `_CONVERGENCE_WINDOW` iterations reduce the objective by less than this fraction."""


def ignore_progress(completed_count: int, total: int) -> None:
    pass


def minimize_objective(
    objective: Objective, start: Array, max_iterations: int, progress: ProgressCallback = ignore_progress
) -> Array:
    """Return the minimizer of the convex, positive `objective`, which is evaluated in the precision of `start`."""
    values = [objective(start)[0]]

    def evaluate_point(point: Array) -> tuple[float, Array]:
        with np.errstate(all="ignore"):
            value, gradient = objective(point.astype(start.dtype))
        if np.isfinite(value) and np.isfinite(gradient).all():
            return value, gradient
        # After an overflow, a finite increase makes the line search backtrack. NaN or infinity would abort it.
        return 2 * values[-1], np.zeros_like(gradient)

    def check_convergence(intermediate_result: OptimizeResult) -> None:
        progress(len(values), max_iterations)
        values.append(value := intermediate_result.fun)
        if len(values) > _CONVERGENCE_WINDOW and values[-1 - _CONVERGENCE_WINDOW] - value < _TOLERANCE * value:
            raise StopIteration

    progress(0, max_iterations)
    options = {"maxiter": max_iterations, "maxcor": _HISTORY_SIZE}
    result = minimize(evaluate_point, start, jac=True, method="L-BFGS-B", callback=check_convergence, options=options)
    progress(max_iterations, max_iterations)
    return np.asarray(result.x, start.dtype)


class _SharedFeatures(NamedTuple):
    """Rows of feature keys that many tokens share."""

    row_ids: Array
    """The row of each batch index."""
    keys: Array
    start_indexes: Array
    """The index in `keys` of each row's first key."""


def _iterate_shared_features(batch: TokenBatch, features: FeatureSet) -> Iterator[_SharedFeatures]:
    """Yield the features of each annotation run, and those of the word at each offset from a token."""
    run_starts = batch.find_annotation_runs()
    run_keys = extract_features(features.annotation_templates, batch, run_starts)
    yield _SharedFeatures(run_starts.searchsorted(np.arange(batch.size), "right") - 1, *_flatten_rows(run_keys.T))
    word_keys = features.extract_word_features(batch.words)
    for offset in range(-features.max_offset, features.max_offset + 1):
        rows = [row for row, template in enumerate(features.word_templates) if offset in template.offsets[0]]
        yield _SharedFeatures(batch.shift_column(batch.word_ids, offset), *_flatten_rows(word_keys[rows].T))
    if "ngrams" in features.names:
        yield _SharedFeatures(batch.shift_column(batch.word_ids, 0), *features.extract_ngram_features(batch.words))


@dataclass(frozen=True)
class DesignMatrix:
    """The token-feature matrix, factored as `occurrences @ factors` so that shared features are stored once."""

    keys: Array
    occurrences: csr_array
    factors: csr_array

    @classmethod
    def from_batch(
        cls, batch: TokenBatch, sequences: PackedSequences, features: FeatureSet, required_keys: Array, min_count: int
    ) -> DesignMatrix:
        """Return the matrix of the features that are in `required_keys` or occur at least `min_count` times."""
        token_keys = extract_features(features.token_templates, batch, sequences.batch_indexes).T
        groups = list(_iterate_shared_features(batch, features))
        keys = np.unique(np.concatenate([token_keys.ravel(), *(group.keys for group in groups)]))
        key_index = KeyIndex(keys)
        occurrences = [_build_indicator_matrix(key_index.find_indexes(token_keys), len(keys))]
        factors = [eye_array(len(keys), dtype=np.float32)]
        for row_ids, group_keys, start_indexes in groups:
            occurrences.append(_build_indicator_matrix(row_ids[sequences.batch_indexes, None], len(start_indexes)))
            bounds = np.append(start_indexes, len(group_keys))
            factors.append(_build_ragged_matrix(key_index.find_indexes(group_keys), bounds, len(keys)))
        full_matrix = cls(keys, hstack(occurrences, "csr"), vstack(factors, "csr"))
        retained = np.flatnonzero((full_matrix.count_features() >= min_count) | np.isin(keys, required_keys))
        retained_factors = full_matrix.factors[:, retained]
        used = np.flatnonzero(np.diff(retained_factors.indptr))
        return cls(keys[retained], full_matrix.occurrences[:, used], retained_factors[used])

    def count_features(self) -> Array:
        counts: Array = self.factors.T @ self.occurrences.sum(axis=0)
        return counts


def fit_logistic(features: Array, is_positive: Array, l2: float, iterations: int) -> dict[int, float]:
    """Return a weight for each key in `features` (a row per example) that is frequent or in a positive example."""
    unique_keys, counts = np.unique(features, return_counts=True)
    keys = np.union1d(unique_keys[counts >= _MIN_FREQUENT_COUNT], features[is_positive])
    occurrences = _build_indicator_matrix(KeyIndex(keys).find_indexes(features), len(keys) + 1)[:, :-1]
    scale = _compute_scale(l2, occurrences.sum(axis=0))

    def compute_objective(point: Array) -> tuple[float, Array]:
        weights = point * scale
        scores = occurrences @ weights
        losses = np.logaddexp(0, scores)
        value = losses.sum(dtype=float) - scores[is_positive].sum(dtype=float) + l2 * float(weights @ weights)
        return value, (occurrences.T @ (np.exp(scores - losses) - is_positive) + 2 * l2 * weights) * scale

    weights = minimize_objective(compute_objective, np.zeros_like(scale), iterations) * scale
    return dict(zip(keys.tolist(), weights.astype(float).round(4).tolist(), strict=True))


def _compute_scale(l2: Array | float, counts: Array) -> Array:
    """Return a diagonal preconditioner. Frequent features have more curvature; scaling saves most iterations."""
    scale: Array = (2 * l2 + 0.1 * np.sqrt(counts)) ** -0.5
    return scale


def _flatten_rows(matrix: Array) -> tuple[Array, Array]:
    """Return the values of `matrix`, and the index of each row's first value."""
    return matrix.ravel(), np.arange(len(matrix)) * matrix.shape[1]


def _build_indicator_matrix(columns: Array, column_count: int) -> csr_array:
    return _build_ragged_matrix(columns.ravel(), np.arange(len(columns) + 1) * columns.shape[1], column_count)


def _build_ragged_matrix(columns: Array, bounds: Array, column_count: int) -> csr_array:
    indexes = columns.astype(np.int32), bounds.astype(np.int32)
    return csr_array((np.ones(len(columns), np.float32), *indexes), shape=(len(bounds) - 1, column_count))


@dataclass(frozen=True)
class TrainingProblem:
    """Weights have a column for each label, a row for each feature, and then a row of transitions for each label."""

    design_matrix: DesignMatrix
    sequences: PackedSequences
    gold: Array
    """The gold label of each token."""
    score_offsets: Array
    """Fixed scores to add for each label and token."""
    transition_mask: Array
    """Fixed scores to add to the transitions."""

    @cached_property
    def _gold_transitions(self) -> Array:
        counts = np.zeros(self.transition_mask.shape)
        for previous, current in self.sequences.step_slices:
            np.add.at(counts, (self.gold[previous], self.gold[current]), 1)
        return counts

    def compute_loss(self, weights: Array) -> tuple[float, Array]:
        """Return the negative log-likelihood of the gold labels, and its gradient."""
        matrix, label_count, tokens = self.design_matrix, len(self.transition_mask), np.arange(len(self.gold))
        token_scores = matrix.occurrences @ (matrix.factors @ weights[:-label_count])
        scores = np.add(token_scores.T, self.score_offsets, order="C")
        transitions = weights[-label_count:] + self.transition_mask
        posterior = Posterior(self.sequences, scores, transitions)
        gold_score = scores[self.gold, tokens].sum(dtype=float) + (self._gold_transitions * transitions).sum()
        residuals = posterior.compute_marginals()
        residuals[self.gold, tokens] -= 1
        gradient = [
            matrix.factors.T @ (matrix.occurrences.T @ residuals.T),
            posterior.compute_expected_transitions() - self._gold_transitions,
        ]
        return posterior.compute_log_partition() - gold_score, np.concatenate(gradient, dtype=weights.dtype)

    def fit_weights(self, prior: Array, l2: Array, iterations: int, progress: ProgressCallback) -> Array:
        """Return the weights that minimize the loss plus each row's `l2` times its squared distance from `prior`."""
        label_count = len(self.transition_mask)
        counts = np.append(self.design_matrix.count_features(), [len(self.gold)] * label_count)
        scale, penalties = (np.repeat(row, label_count).astype(prior.dtype) for row in (_compute_scale(l2, counts), l2))

        def compute_objective(point: Array) -> tuple[float, Array]:
            delta = point * scale
            value, gradient = self.compute_loss(prior + delta.reshape(prior.shape))
            penalized_change = penalties * delta
            return value + float(penalized_change @ delta), (gradient.ravel() + 2 * penalized_change) * scale

        point = minimize_objective(compute_objective, np.zeros_like(scale), iterations, progress)
        weights: Array = prior + (point * scale).reshape(prior.shape)
        return weights
