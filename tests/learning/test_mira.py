"""MIRA, compared with a general solver and with exhaustive enumeration."""

from itertools import product

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.optimize import minimize

import clinicas
from clinicas_coding.learning import mira
from clinicas_coding.learning.candidate_model import find_best_subsets
from learning_corpora import NOTES, REPORTS, build_corpus


def solve_primal(differences, violations, gamma):
    """Return the weight update that SLSQP finds for the primal program, with its slack variables."""
    basis, reduced = np.linalg.qr(differences.T)  # the step lies in the span of the differences
    size, k = reduced.shape
    matrix = np.hstack([reduced.T, np.eye(k)])
    result = minimize(
        lambda x: (x[:size] @ x[:size] / 2 + gamma * x[size:].sum(), np.concatenate([x[:size], np.full(k, gamma)])),
        np.concatenate([np.zeros(size), violations.clip(0)]),
        jac=True,
        method="SLSQP",
        bounds=[(None, None)] * size + [(0, None)] * k,
        constraints={"type": "ineq", "fun": lambda x: matrix @ x - violations, "jac": lambda x: matrix},
        options={"ftol": 1e-14, "maxiter": 500},
    )
    return basis @ result.x[:size]


@given(st.integers(0, 10**6), st.integers(1, 30), st.integers(1, 12), st.sampled_from([0.001, 0.1, 1, 100]))
def test_the_update_solves_the_quadratic_program(seed, k, features, gamma):
    """With fewer features than competitors the program is degenerate, as it is when competitors share codes."""
    random = np.random.default_rng(seed)
    differences = random.integers(-1, 2, (k, features)).astype(float)
    violations = random.integers(-2, 4, k).astype(float)
    step = mira.solve_dual(differences @ differences.T, violations, gamma) @ differences
    assert step == pytest.approx(solve_primal(differences, violations, gamma), abs=2e-4)


class VerifiedInstance:
    """A training instance that verifies each of its updates."""

    def __init__(self, instance, gamma, checked):
        self.instance, self.gamma, self.checked = instance, gamma, checked

    def build_constraints(self, weights, k):
        if constraints := self.instance.build_constraints(weights, k):
            differences = np.zeros((len(constraints.violations), len(weights)))
            for row, unit_vector in zip(differences, np.eye(len(differences)), strict=True):
                indexes, values = constraints.compute_update(unit_vector)
                assert len(set(indexes)) == len(indexes)
                row[indexes] = values
            assert constraints.gram == pytest.approx(differences @ differences.T)
            losses = constraints.violations + differences @ weights
            assert losses == pytest.approx(losses.round()), "the scores and the differences must agree"
            step = mira.solve_dual(constraints.gram, constraints.violations, self.gamma) @ differences
            assert np.abs(step - solve_primal(differences, constraints.violations, self.gamma)).max() < 1e-4
            self.checked.append(step)
        return constraints


@pytest.mark.parametrize(("pipeline", "notes"), [("cmc-cascade-learn", REPORTS), ("icd10-learn", NOTES)])
def test_training_updates_match_general_solver(pipeline, notes, tmp_path, monkeypatch):
    train_weights, checked = mira.train_weights, []

    def train_verified(instances, size, **options):
        return train_weights(
            [VerifiedInstance(instance, options["gamma"], checked) for instance in instances], size, **options
        )

    monkeypatch.setattr(mira, "train_weights", train_verified)
    settings = {"mira.passes": 3, "mira.missed_cost": 2}
    clinicas.train(clinicas.load(pipeline, settings), build_corpus(notes), tmp_path / "model")
    assert len(checked) >= len(notes) / 2


def test_the_weights_are_the_mean_of_those_after_each_document():
    history = []

    class UnsatisfiableInstance:
        def build_constraints(self, weights, k):
            history.append(weights.copy())
            return mira.Constraints(np.array([9.0]), np.eye(1), lambda alpha: (np.array([len(history) % 2]), alpha))

    mean = mira.train_weights([UnsatisfiableInstance()] * 3, 2, k=1, passes=2, gamma=0.5, seed=0)
    assert mean == pytest.approx(np.mean([*history[1:], [1.5, 1.5]], axis=0))


@given(st.lists(st.integers(-9, 9), max_size=7), st.integers(1, 40))
def test_best_subsets_match_enumeration(scores, k):
    scores = np.array(scores, float)
    subsets = find_best_subsets(scores, k)
    all_scores = sorted((np.dot(subset, scores) for subset in product((0, 1), repeat=len(scores))), reverse=True)
    assert list(subsets @ scores) == all_scores[:k]
    assert len({tuple(row) for row in subsets}) == len(subsets)
