"""The linear model of `mira-candidates`: the score of a code set is the sum of the scores of its codes."""

import heapq
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Annotated, Self

import numpy as np
from pydantic import Field
lazy from scipy.sparse import csr_array

from clinicas_coding.learning.association_mining import AssociationCounts
from clinicas_coding.learning.candidate_features import Candidate
from clinicas_coding.learning.correction_model import CorrectionModel
from clinicas_coding.learning.mira import Constraints, Floats, Indexes
from clinicas_coding.learning.model_metadata import FORMAT_VERSION, ModelMetadata

type SparseMatrix = csr_array  # a type alias is lazy, so only training imports scipy


class CandidateMetadata(ModelMetadata):
    format: int = FORMAT_VERSION
    features: list[str]
    counts: Annotated[AssociationCounts, Field(alias="lessons")]
    corrections: CorrectionModel | None = None
    """None if the weights decide alone: in format 1, and without upstream coders."""

    @property
    def weight_count(self) -> int:
        return len(self.features)


def find_best_subsets(scores: Floats, k: int) -> Floats:
    """Return the `k` best subsets as binary rows. Each is the best subset with the lowest-cost elements flipped."""
    order = np.argsort(np.abs(scores), kind="stable")[:k].tolist()
    costs = np.abs(scores[order]).tolist()
    flip_sets: list[tuple[int, ...]] = [()]
    heap: list[tuple[float, tuple[int, ...]]] = [(costs[0], (0,))] if costs else []
    while heap and len(flip_sets) < k:
        cost, flips = heapq.heappop(heap)
        flip_sets.append(flips)
        if (next_index := flips[-1] + 1) < len(costs):
            heapq.heappush(heap, (cost + costs[next_index], (*flips, next_index)))
            heapq.heappush(heap, (cost + costs[next_index] - costs[next_index - 1], (*flips[:-1], next_index)))
    subsets = np.tile(scores > 0, (len(flip_sets), 1))
    for row, flips in zip(subsets, flip_sets, strict=True):
        for index in flips:
            row[order[index]] = not row[order[index]]
    return subsets.astype(np.float64)


@dataclass(frozen=True)
class CandidateInstance:
    """A training note. Gold codes that are not candidates are ignored, since they add the same loss to every set."""

    codes: list[str]
    matrix: SparseMatrix
    """One row per candidate, and one column per index in `weight_indexes`."""
    weight_indexes: Indexes
    gold_mask: Floats
    costs: Floats
    """The loss for misclassifying each candidate."""

    @classmethod
    def from_candidates(
        cls,
        candidates: Sequence[Candidate],
        gold: frozenset[str],
        feature_ids: dict[str, int],
        missed_cost: float,
        extra_cost: float,
    ) -> Self:
        """Return the instance for one note, and add its new features to `feature_ids`."""
        rows = [candidate.features for candidate in candidates]
        ids = [feature_ids.setdefault(name, len(feature_ids)) for row in rows for name in row]
        weight_indexes, columns = np.unique(ids, return_inverse=True)
        values = [value for row in rows for value in row.values()]
        matrix = csr_array((values, columns, np.cumsum([0, *map(len, rows)])))
        gold_mask = np.array([candidate.code in gold for candidate in candidates], np.float64)
        codes = [candidate.code for candidate in candidates]
        return cls(codes, matrix, weight_indexes, gold_mask, np.where(gold_mask, missed_cost, extra_cost))

    def compute_margins(self, weights: Floats) -> Floats:
        margins: Floats = self.matrix @ weights[self.weight_indexes]
        return margins

    def build_constraints(self, weights: Floats, k: int) -> Constraints | None:
        scores = self.compute_margins(weights)
        # Loss-augmented decoding: by score alone, the k best sets are nearly identical.
        errors = self.gold_mask - find_best_subsets(scores + self.costs * (1 - 2 * self.gold_mask), k)
        violations = np.abs(errors) @ self.costs - errors @ scores
        if violations.max() <= 0:
            return None
        deltas = errors @ self.matrix
        return Constraints(violations, deltas @ deltas.T, lambda alpha: (self.weight_indexes, alpha @ deltas))
