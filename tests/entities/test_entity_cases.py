"""The `entities` pipeline on short notes. The expected values are model-labelled."""

import json
from pathlib import Path

import pytest
from ruamel.yaml import YAML

import clinicas_types
from clinicas_types import Relation
from support import ROOT, load_pipeline

CASES = [json.loads(line) for line in (ROOT / "tests/data/entities.jsonl").read_text("utf-8").splitlines()]
WORDINGS = YAML(typ="safe").load(Path(__file__).with_name("wordings.yaml"))
RELATIONS = WORDINGS.pop("Relation")


def get_values(annotation, names):
    return {name: list(value) if isinstance(value := getattr(annotation, name), tuple) else value for name in names}


@pytest.mark.parametrize("case", CASES, ids=lambda case: case["id"])
def test_case_has_expected_annotations(case):
    doc = load_pipeline("entities")(case["text"])
    for item in case["annotations"]:
        expected = {name: item[name] for name in item.keys() - {"type", "text", "features"}} | item.get("features", {})
        annotations = doc.select(getattr(clinicas_types, item["type"]))
        [annotation] = [other for other in annotations if other.text.removeprefix("left ") == item["text"]]
        assert get_values(annotation, expected) == expected


@pytest.mark.parametrize(("type_name", "text"), [(name, text) for name, texts in WORDINGS.items() for text in texts])
def test_wording_has_expected_features(type_name, text):
    annotations = {
        item.text: item for item in load_pipeline("entities")(text).select(getattr(clinicas_types, type_name))
    }
    expected = WORDINGS[type_name][text]
    actual = {
        key: get_values(annotations[key], values or ()) if key in annotations else None
        for key, values in expected.items()
    }
    assert actual == expected


@pytest.mark.parametrize("text", RELATIONS)
def test_wording_has_expected_relations(text):
    relations = load_pipeline("entities")(text).select(Relation)
    assert sorted(f"{relation.category} {relation.tail.text}" for relation in relations) == sorted(RELATIONS[text])


def test_feature_named_value_passes_cas_type_check():
    assert load_pipeline("entities")("EF 30%. No CT.").cas.typecheck() == []
