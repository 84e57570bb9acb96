"""Files stored by release 0.1.0 load with the same results. Uses only the documented API."""

import json
import shutil

import pytest
from ruamel.yaml import YAML

import clinicas
from support import ROOT, run_cli

FIXTURES = ROOT / "tests/fixtures/0.1.0"
MODEL_NAMES = ["crf", "crf-pairs", "linker", "type-filter", "mira", "mira-candidates"]
OUTPUT_NAMES = ["results.jsonl", "results.csv", "xmi", "jsoncas", "ctakes", "inception", "brat", "share"]


def read_records(relative_path):
    return [json.loads(line) for line in (FIXTURES / relative_path).read_text(encoding="utf-8").splitlines()]


def assert_contains(actual, expected, location):
    """Assert that `actual` equals `expected`, except that its dictionaries may have additional keys."""
    if isinstance(expected, dict):
        for key, value in expected.items():
            assert key in actual, f"{location}: missing key {key!r}"
            assert_contains(actual[key], value, f"{location}.{key}")
    elif isinstance(expected, list):
        assert len(actual) == len(expected), location
        for index, value in enumerate(expected):
            assert_contains(actual[index], value, f"{location}[{index}]")
    elif isinstance(expected, float):
        assert actual == pytest.approx(expected, abs=1e-5), location
    else:
        assert actual == expected, location


def assert_records_match(documents, relative_path):
    expected = read_records(relative_path)
    assert expected
    assert_contains(json.loads(json.dumps(list(map(clinicas.to_record, documents)))), expected, relative_path)


def assert_model_output_matches(name, settings=()):
    pipeline = clinicas.load(FIXTURES / "models" / name, settings)
    documents = [pipeline(record["text"]) for record in read_records("inputs/test.jsonl")]
    assert_records_match(documents, f"expected/models/{name}.jsonl")


@pytest.mark.parametrize("name", MODEL_NAMES)
def test_model_returns_stored_output_and_scores(name):
    assert_model_output_matches(name)


def test_linker_returns_stored_concept_scores():
    """JSON Lines records omit concept scores, so these are compared separately."""
    expected = read_records("expected/linker-scores.jsonl")
    pipeline = clinicas.load(FIXTURES / "models/linker")
    actual = [
        [mention.concept and [mention.concept.cui, mention.concept.score] for mention in document.mentions]
        for document in pipeline.pipe(clinicas.from_record(record["input"]) for record in expected)
    ]
    assert_contains(actual, [record["concepts"] for record in expected], "concepts")


def test_icd10_learn_keeps_the_scope_that_it_was_trained_with():
    """Unlike the other models, this one depends on the built-in lexicon, tagger and rule coder, which improve."""
    assert clinicas.load(FIXTURES / "models/icd10-learn")["rule-coder"].scope == "all"


def test_icd10_learn_f1_is_at_least_stored_f1():
    [expected] = read_records("expected/icd10-learn-scores.json")
    result = clinicas.evaluate(FIXTURES / "models/icd10-learn", clinicas.read(FIXTURES / "inputs/test.jsonl"))
    assert result["codes.f1"] >= expected["codes.f1"] > 0


@pytest.mark.parametrize("name", OUTPUT_NAMES)
def test_reader_returns_stored_records(name):
    options = {"format": name} if name in ("brat", "share") else {}
    assert_records_match(clinicas.read(FIXTURES / "outputs" / name, **options), f"expected/outputs/{name}.jsonl")


@pytest.fixture
def descriptors(tmp_path):
    """The stored descriptors with `format: 1`, so that their data files replace the built-in data as in 0.1.0."""
    directory = shutil.copytree(FIXTURES / "descriptors", tmp_path / "descriptors")
    for path in (directory / "annotate.yaml", directory / "type-filter.yaml"):
        YAML().dump({"format": 1, **YAML().load(path)}, path)
    return directory


def test_descriptor_without_format_adds_its_files_to_builtin_data():
    pipeline = clinicas.load(FIXTURES / "descriptors/annotate.yaml")
    assert pipeline["dictionary"].lexicons == ("builtin", FIXTURES / "descriptors/terms.lexicon")
    assert pipeline("No pneumonia.").mentions[0].negated


def test_descriptor_and_lexicon_return_stored_output(descriptors):
    pipeline = clinicas.load(descriptors / "annotate.yaml")
    assert_records_match(pipeline.pipe(clinicas.read(FIXTURES / "inputs/notes.jsonl")), "outputs/results.jsonl")


def test_training_overwrites_stored_model_directory(tmp_path, descriptors):
    model_directory = shutil.copytree(FIXTURES / "models/type-filter", tmp_path / "model")
    run_cli("train", descriptors / "type-filter.yaml", FIXTURES / "inputs/train.jsonl", "-o", model_directory)
    documents = map(clinicas.load(model_directory), [record["text"] for record in read_records("inputs/test.jsonl")])
    assert_records_match(documents, "expected/models/type-filter.jsonl")


def test_manifest_has_stored_keys_and_counts(tmp_path, descriptors):
    run_cli("run", descriptors / "annotate.yaml", FIXTURES / "inputs/notes.jsonl", "-o", tmp_path / "out.jsonl")
    actual = json.loads((tmp_path / "out.jsonl.manifest.json").read_bytes())
    expected = json.loads((FIXTURES / "outputs/results.jsonl.manifest.json").read_bytes())
    assert actual.keys() >= expected.keys()
    assert_contains(actual["counts"], expected["counts"], "counts")
