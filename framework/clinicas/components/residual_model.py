"""Logistic regression on top of a prior, for steps that learn corrections to rules from few examples."""

import math
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
lazy from scipy.optimize import minimize
lazy from scipy.sparse import csr_array

_MIN_FEATURE_COUNT = 3
_MIN_Z_SCORE = 2.0


class ResidualInstance(NamedTuple):
    """A binary decision whose log-odds are `prior` plus the weighted sum of `features`.

    Each weight has a standard normal prior, so a feature with a larger value needs fewer examples to override `prior`.
    """

    prior: float
    features: Mapping[str, float]

    def compute_probability(self, weights: Mapping[str, float]) -> float:
        log_odds = self.prior + sum([weights.get(name, 0.0) * value for name, value in self.features.items()])
        return (1 + math.tanh(log_odds / 2)) / 2


def fit_residual_weights(examples: Sequence[tuple[ResidualInstance, bool]]) -> dict[str, float]:
    """Return the maximum a posteriori weights for the labeled `examples`. A feature needs three examples."""
    counts = Counter(name for instance, _ in examples for name in instance.features)
    names = sorted(name for name, count in counts.items() if count >= _MIN_FEATURE_COUNT)
    if not (columns := {name: index for index, name in enumerate(names)}):
        return {}
    entries = [
        (value, row, columns[name])
        for row, (instance, _) in enumerate(examples)
        for name, value in instance.features.items()
        if name in columns
    ]
    values, *coordinates = zip(*entries, strict=True)
    matrix = csr_array((values, coordinates), shape=(len(examples), len(names)))
    priors, labels = np.array([(instance.prior, label) for instance, label in examples], np.float64).T

    def compute_loss(weights: NDArray[np.float64]) -> tuple[float, NDArray[np.float64]]:
        log_odds = priors + matrix @ weights
        loss = (np.logaddexp(0, log_odds) - labels * log_odds).sum() + np.square(weights).sum() / 2
        return loss, matrix.T @ ((1 + np.tanh(log_odds / 2)) / 2 - labels) + weights

    result = minimize(compute_loss, np.zeros(len(names)), jac=True, method="L-BFGS-B", tol=1e-6)
    return dict(zip(names, result.x.round(4).tolist(), strict=True))


def is_significant_gain(gains: Iterable[float]) -> bool:
    """Return whether the sum of the paired differences `gains` is positive by a one-sided sign-flip test."""
    values = list(gains)
    return sum(values) > _MIN_Z_SCORE * math.hypot(*values)
