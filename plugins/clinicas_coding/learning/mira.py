"""k-best MIRA with slack variables and weight averaging, independent of text and codes.

Each update is the smallest change that ranks the gold output above each of the k best competitors by its loss:

    minimize ½‖w - w_old‖² + gamma Σ ξᵢ    subject to    w · (f(gold) - f(competitorᵢ)) ≥ lossᵢ - ξᵢ,  ξᵢ ≥ 0
"""

from collections.abc import Callable, Sequence
from typing import NamedTuple, Protocol

import numpy as np
from numpy.typing import NDArray

type Floats = NDArray[np.float64]
type Indexes = NDArray[np.intp]

_TOLERANCE = 1e-6
_RIDGE = 1e-9
"""Keeps the Gram matrix invertible: competitors share codes, so their constraints can be linearly dependent."""


class Constraints(NamedTuple):
    """One constraint per competitor, on the difference vector `f(gold) - f(competitor)`."""

    violations: Floats
    """The loss of each competitor minus the margin of the gold output over it."""
    gram: Floats
    """The dot products of the difference vectors."""
    compute_update: Callable[[Floats], tuple[Indexes, Floats]]
    """Returns a weighted sum of the difference vectors, as distinct weight indexes and their values."""


class TrainingInstance(Protocol):
    def build_constraints(self, weights: Floats, k: int) -> Constraints | None:
        """Return the constraints of the `k` best outputs, or None if all are satisfied."""


def train_weights(
    instances: Sequence[TrainingInstance],
    weight_count: int,
    *,
    k: int,
    passes: int,
    gamma: float,
    seed: int,
    report_progress: Callable[[int, int], None] = lambda completed, total: None,
) -> Floats:
    """Return the mean of the weight vectors after each instance of each pass."""
    weights, weighted_updates = np.zeros(weight_count), np.zeros(weight_count)
    random = np.random.default_rng(seed)
    for epoch in range(passes):
        for step, index in enumerate(random.permutation(len(instances)).tolist(), epoch * len(instances)):
            if constraints := instances[index].build_constraints(weights, k):
                alpha = solve_dual(constraints.gram, constraints.violations, gamma)
                indexes, update = constraints.compute_update(alpha)
                weights[indexes] += update
                weighted_updates[indexes] += step * update  # the previous `step` vectors lack this update
        report_progress(epoch + 1, passes)
    return weights - weighted_updates / max(1, passes * len(instances))


def solve_dual(gram: Floats, violations: Floats, gamma: float) -> Floats:
    """Return the `a` that maximizes `a·violations - ½ a·gram·a` for `0 ≤ a ≤ gamma`, by the active-set method."""
    size = len(violations)
    gram = gram + _RIDGE * np.eye(size)
    alpha, gradient = np.zeros(size), violations.copy()
    directions = np.ones(size)  # the feasible direction of each multiplier at a bound; 0 for a free multiplier
    for _ in range(20 * size):
        projected_gradient = gradient * directions
        entering = projected_gradient.argmax()
        if projected_gradient[entering] < _TOLERANCE:
            break
        directions[entering] = 0
        while len(free := (directions == 0).nonzero()[0]):
            rows, slope = gram[free], gradient[free]
            newton_step = slope / rows[0, free] if len(free) == 1 else np.linalg.solve(rows[:, free], slope)
            step_limits = [
                ((gamma if delta > 0 else 0) - value) / delta if delta else 1.0
                for value, delta in zip(alpha[free].tolist(), newton_step.tolist(), strict=True)
            ]
            max_step = min(step_limits)
            update = min(max_step, 1) * newton_step
            alpha[free] += update
            gradient -= update @ rows
            if max_step >= 1:
                break
            blocking = step_limits.index(max_step)
            directions[free[blocking]] = -1 if newton_step[blocking] > 0 else 1
    return alpha
