"""Logistic regression on top of a prior."""

import pytest

from clinicas.components import ResidualInstance, fit_residual_weights, is_significant_gain


def test_weight_is_a_stationary_point_of_the_posterior():
    instance = ResidualInstance(2.0, {"feature": 1.5})
    weights = fit_residual_weights([(instance, False)] * 5 + [(instance, True)])
    assert weights["feature"] == pytest.approx(1.5 * (1 - 6 * instance.compute_probability(weights)), abs=0.01)


def test_rare_feature_has_no_weight():
    assert fit_residual_weights([(ResidualInstance(2.0, {"feature": 9.0}), False)] * 2) == {}


@pytest.mark.parametrize(
    ("gains", "expected"), [([], False), ([1] * 4, False), ([1] * 5, True), ([1, 1, -1] * 5, False)]
)
def test_gain_must_be_significant(gains, expected):
    assert is_significant_gain(gains) is expected
