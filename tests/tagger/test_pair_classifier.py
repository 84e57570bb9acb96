"""The classifier that pairs the fragments of discontinuous mentions."""

import itertools
import json
import re
import shutil

import numpy as np
import pytest

import clinicas
from clinicas import ClinicasError, Document
from clinicas_tagger.optimization import fit_logistic
from clinicas_types import Mention

LAB_TESTS = ["sodium", "lipase", "albumin", "amylase", "ferritin"]
NOTE = "Saw raised or lowered urea and lactate levels today. Has glorp."


def create_gold_document(first, second, last_word):
    """Return a document in which two heads share two modifiers, which token labels cannot encode."""
    doc = Document(f"Saw raised or lowered {first} and {second} levels {last_word}. Has glorp.")
    span = {match[0]: match.span() for match in re.finditer(r"\w+", doc.text)}
    pairs = [("raised", first), ("raised", second), ("lowered", second)]
    doc.extend(Mention.from_spans([span[left], span[right]]) for left, right in pairs)
    doc.add(Mention(*span["glorp"]))
    return doc


CORPUS = [
    create_gold_document(*tests, last_word)
    for tests in itertools.permutations(LAB_TESTS, 2)
    for last_word in ("today", "again")
]


def read_classifier_json(model_directory):
    return json.loads((model_directory / "crf/crf.json").read_bytes())["pairer"]


def serialize_mentions(doc):
    return clinicas.to_record(doc)["mentions"]


@pytest.fixture(scope="module")
def model_directory(tmp_path_factory):
    model_directory = tmp_path_factory.mktemp("pairs") / "model"
    clinicas.train("share-crf", [Document(""), *CORPUS], model_directory)
    return model_directory


def test_finds_pairs_that_labels_cannot_encode(model_directory):
    predictions = clinicas.load(model_directory)(NOTE).mentions
    assert sorted(mention.text for mention in predictions) == [
        "glorp",
        "lowered lactate",
        "raised lactate",
        "raised urea",
    ]
    assert all(0.5 <= mention.score <= 1 for mention in predictions)


def test_batching_and_rerunning_give_the_same_mentions(model_directory):
    model, texts = clinicas.load(model_directory), [NOTE, "", "🙂", "Fine.", NOTE.replace(".", ",") * 30]
    docs = list(model.pipe(texts))
    assert list(map(serialize_mentions, docs)) == [serialize_mentions(model(text)) for text in texts]
    assert list(map(serialize_mentions, docs)) == [serialize_mentions(model(doc)) for doc in docs]


def test_training_is_deterministic(model_directory, tmp_path):
    clinicas.train("share-crf", [Document(""), *CORPUS], tmp_path / "again")
    assert (tmp_path / "again/crf/crf.json").read_bytes() == (model_directory / "crf/crf.json").read_bytes()


def test_too_few_pairs_neither_create_nor_remove_a_classifier(model_directory, tmp_path):
    clinicas.train("share-crf", CORPUS[:5], tmp_path / "new")
    clinicas.train(model_directory, CORPUS[:5], tmp_path / "further")
    assert read_classifier_json(tmp_path / "new") is None
    assert read_classifier_json(tmp_path / "further") == read_classifier_json(model_directory) is not None


@pytest.mark.parametrize("weights", [{"-1": 0.5}, {"word": 0.5}, {"1": None}, []])
def test_invalid_weights_are_rejected(model_directory, tmp_path, weights):
    path = shutil.copytree(model_directory, tmp_path / "model") / "crf/crf.json"
    path.write_text(json.dumps(json.loads(path.read_bytes()) | {"pairer": {"usage": {}, "weights": weights}}))
    with pytest.raises(ClinicasError, match="damaged"):
        clinicas.load(tmp_path / "model")(NOTE)


def test_logistic_regression_recovers_the_log_odds():
    features = np.repeat(np.array([[7], [8]], np.uint32), 100, axis=0)
    is_positive = np.concatenate([np.arange(100) < positive_count for positive_count in (80, 10)])
    assert fit_logistic(features, is_positive, 1e-3, 50) == pytest.approx({7: np.log(4), 8: -np.log(9)}, abs=0.02)
