"""Behavior that INCEpTION's import, curation and recommenders require."""

import json

import pytest

import clinicas
from clinicas import Document
from clinicas.document import PREANNOTATED_WARNING
from support import load_pipeline, run_cli
from uima_samples import build_xmi, find_import_violations, parse_document, render_document, write_documents


@pytest.mark.parametrize("character", "\u200b\u200d\u202a\u202e\u2060\u206f")
def test_no_annotation_begins_or_ends_on_an_invisible_character(character):
    doc = load_pipeline("lookup")(f"{character}Cough.{character} No fever{character}")
    assert not find_import_violations(render_document(doc, "inception"))


def test_rejected_file_name_characters_are_replaced(tmp_path):
    (tmp_path / "O'Neil #1.txt").write_text("Cough.")
    run_cli("convert", tmp_path / "O'Neil #1.txt", "--to", "inception", "-o", tmp_path / "out")
    assert [path.name for path in (tmp_path / "out").glob("*.xmi")] == ["O_Neil _1.xmi"]
    assert [doc.id for doc in clinicas.read(tmp_path / "out")] == ["O'Neil #1"]


def test_code_rank_is_curatable(tmp_path):
    directory = write_documents([Document("Cough.", "note")], "inception", tmp_path / "out")
    layers = {layer["uiName"]: layer for layer in json.loads((directory / "layers.json").read_text())}
    assert {feature["name"]: feature["curatable"] for feature in layers["DocumentCode"]["features"]}["rank"]


@pytest.mark.parametrize(
    ("features", "expected"),
    [
        (['concept="C1"', 'negated="true"'], [("C1", True, "patient")]),
        (['negated="true"', 'subject="family"', 'concept="CUI-less"'], [(None, True, "family")]),
        (['concept="C1" negated="false" polarity="negated"'], [("C1", True, "patient")]),
        (['concept="C1"', 'concept="C2" negated="true"'], [("C1", False, "patient"), ("C2", True, "patient")]),
    ],
)
def test_accepted_assertion_suggestion_gives_one_mention(features, expected):
    elements = [
        f'<custom:Disorder xmi:id="{id}" sofa="1" begin="3" end="12" {values}/>'
        for id, values in enumerate(features, 2)
    ]
    doc = parse_document(build_xmi("".join(elements), members=" ".join(map(str, range(2, len(features) + 2)))))
    assert [(mention.get("concept.cui"), mention.negated, mention.subject) for mention in doc.mentions] == expected


def test_only_unedited_export_is_reported_as_preannotated():
    serialized = render_document(load_pipeline("lookup")("Cough. No fever."), "inception")
    assert PREANNOTATED_WARNING in parse_document(serialized).remarks
    assert PREANNOTATED_WARNING in parse_document(serialized.replace(b' negated="false"', b"")).remarks
    assert PREANNOTATED_WARNING not in parse_document(serialized.replace(b'negated="true"', b'negated="false"')).remarks


def test_json_cas_without_structures_is_an_empty_document(tmp_path):
    (tmp_path / "data.json").write_text('{"%TYPES": {}, "%VIEWS": {"_InitialView": {"%SOFA": 1, "%MEMBERS": []}}}')
    assert [doc.text for doc in clinicas.read(tmp_path / "data.json")] == [""]
