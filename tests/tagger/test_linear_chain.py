"""CRF inference and training, against brute force, finite differences and python-crfsuite."""

import itertools
from zlib import crc32

import numpy as np
import pycrfsuite
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.sparse import csr_array, eye_array
from scipy.special import logsumexp

from clinicas_tagger import optimization
from clinicas_tagger.feature_hashing import KeyIndex, hash_substrings
from clinicas_tagger.linear_chain import PackedSequences, Posterior, find_best_path
from clinicas_tagger.optimization import DesignMatrix, TrainingProblem

LABEL_COUNT = 3


def pack_sequences(lengths):
    stops = np.cumsum(lengths)
    return PackedSequences(stops - lengths, stops), [
        range(stop - n, stop) for stop, n in zip(stops, lengths, strict=True)
    ]


def enumerate_paths(scores, transitions):
    paths = np.array(list(itertools.product(range(LABEL_COUNT), repeat=len(scores))))
    totals = scores[np.arange(len(scores)), paths].sum(axis=1) + transitions[paths[:, :-1], paths[:, 1:]].sum(axis=1)
    return paths, totals


@given(st.lists(st.integers(1, 5), min_size=1, max_size=4), st.integers(0, 1000))
def test_decoding_and_probabilities_agree_with_brute_force(lengths, seed):
    rng = np.random.default_rng(seed)
    size = sum(lengths)
    scores, transitions = rng.normal(0, 2, (size, LABEL_COUNT)), rng.normal(0, 2, (LABEL_COUNT, LABEL_COUNT))
    sequences, token_ranges = pack_sequences(lengths)
    path = sequences.unpack_columns(find_best_path(sequences, sequences.pack_columns(scores.T), transitions), size)
    posterior, columns = (
        Posterior(sequences, sequences.pack_columns(scores.T), transitions),
        sequences.unpack_columns(np.arange(size), size),
    )
    log_partition = 0
    for sequence in token_ranges:
        paths, totals = enumerate_paths(scores[sequence], transitions)
        log_partition += logsumexp(totals)
        path_probabilities = np.exp(totals - logsumexp(totals))
        assert list(path[sequence]) == list(paths[totals.argmax()])
        assert posterior.compute_marginals()[0, columns[sequence]] == pytest.approx(path_probabilities @ (paths == 0))
        span = slice(len(sequence) // 3, len(sequence) // 3 + 3)
        labels = path[sequence[span]]
        actual = posterior.compute_span_probabilities(columns[sequence[span]], labels, np.array([len(labels)]))
        assert actual == pytest.approx([path_probabilities[(paths[:, span] == labels).all(axis=1)].sum()])
    assert posterior.compute_log_partition() == pytest.approx(log_partition)


def create_random_problem(lengths, features, margin=0.0):
    rng = np.random.default_rng(0)
    present = rng.random((sum(lengths), features)) < 0.4
    present[:, 0] = True  # a token with no features could tie
    gold = (present @ rng.normal(size=(features, LABEL_COUNT)) + rng.normal(size=(len(present), LABEL_COUNT))).argmax(
        axis=1
    )
    sequences, token_ranges = pack_sequences(lengths)
    design_matrix = DesignMatrix(
        np.arange(features), csr_array(present[sequences.batch_indexes] * 1.0), eye_array(features, format="csr")
    )
    offsets = sequences.pack_columns(margin * (np.arange(LABEL_COUNT)[:, None] != gold))
    return (
        TrainingProblem(
            design_matrix, sequences, gold[sequences.batch_indexes], offsets, np.zeros((LABEL_COUNT, LABEL_COUNT))
        ),
        present,
        gold,
        token_ranges,
    )


@pytest.mark.parametrize("lengths", [[4, 1, 7, 4], [1, 1]])
def test_gradient_matches_finite_differences(lengths):
    problem, *_ = create_random_problem(lengths, features=5, margin=2.0)
    weights = np.random.default_rng(1).normal(size=(5 + LABEL_COUNT, LABEL_COUNT))
    perturbations = np.eye(weights.size).reshape(-1, *weights.shape) * 1e-5
    derivatives = [
        (problem.compute_loss(weights + perturbation)[0] - problem.compute_loss(weights - perturbation)[0]) / 2e-5
        for perturbation in perturbations
    ]
    assert problem.compute_loss(weights)[1].ravel() == pytest.approx(derivatives, abs=1e-6)


def test_python_crfsuite_finds_the_same_weights_and_labels(tmp_path, monkeypatch):
    monkeypatch.setattr(optimization, "_TOLERANCE", 1e-8)
    features = 8
    problem, present, gold, token_ranges = create_random_problem([3, 9, 6, 1, 12] * 8, features)
    rows = features + LABEL_COUNT
    weights = problem.fit_weights(np.zeros((rows, LABEL_COUNT)), np.ones(rows), 200, optimization.ignore_progress)

    items = [[list(map(str, np.flatnonzero(present[index]))) for index in sequence] for sequence in token_ranges]
    options = {"c2": 1.0, "feature.possible_states": True, "feature.possible_transitions": True}
    trainer = pycrfsuite.Trainer(params=options, verbose=False)
    for sequence, tokens in zip(token_ranges, items, strict=True):
        trainer.append(tokens, list(map(str, gold[sequence])))
    trainer.train(str(tmp_path / "model"))
    tagger = pycrfsuite.Tagger()
    tagger.open(str(tmp_path / "model"))

    crfsuite_weights = [
        [table[str(row), str(label)] for label in range(LABEL_COUNT)]
        for table, count in [(tagger.info().state_features, features), (tagger.info().transitions, LABEL_COUNT)]
        for row in range(count)
    ]
    assert weights == pytest.approx(np.array(crfsuite_weights), abs=0.01)
    sequences, weights = problem.sequences, np.array(crfsuite_weights)
    path = sequences.unpack_columns(
        find_best_path(sequences, sequences.pack_columns((present @ weights[:features]).T), weights[features:]),
        len(gold),
    )
    assert list(map(str, path)) == [label for tokens in items for label in tagger.tag(tokens)]


@pytest.mark.parametrize("overflow", [np.nan, np.inf, -np.inf])
def test_optimizer_backtracks_after_an_overflow(overflow):
    def compute_objective(point):
        """The first step has length 1, so it overflows."""
        value = 1 + 100 * (point[0] - 0.2) ** 2 if point[0] < 0.5 else overflow
        return value, 200 * (point - 0.2)

    assert optimization.minimize_objective(compute_objective, np.zeros(1), 20) == pytest.approx([0.2], abs=1e-3)


KEYS = st.integers(0, 50) | st.integers(0, 2**32 - 1) | st.integers(2**32 - 3, 2**32 - 1)


@settings(max_examples=30)
@given(st.sets(KEYS), st.lists(KEYS))
def test_key_index_matches_linear_search(keys, other_keys):
    keys = sorted(keys)
    query_keys = keys + other_keys
    batch_indexes = KeyIndex(np.array(keys, np.uint32)).find_indexes(np.array(query_keys, np.uint32))
    assert batch_indexes.tolist() == [keys.index(key) if key in keys else len(keys) for key in query_keys]


@given(st.binary(max_size=20), st.integers(1, 10))
def test_substring_hashes_match_zlib(data, max_size):
    padded = data + bytes(max_size)
    expected = [[crc32(padded[index : index + size]) for index in range(len(data))] for size in range(1, max_size + 1)]
    assert hash_substrings(data, max_size).tolist() == expected
