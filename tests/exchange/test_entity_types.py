"""Entities, relations and the references of plugin types in UIMA formats."""

import json
import re
from collections import Counter

import pytest

import clinicas
from clinicas_types import AnatomicalSite, Measurement, Medication, Mention, Procedure, Relation
from entity_documents import Regimen, build_entity_document, summarize_annotations
from support import get_shared_path, load_in_java
from uima_samples import (
    build_xmi,
    find_import_violations,
    list_elements,
    parse_document,
    render_document,
    write_documents,
)

CTAKES_SAMPLE = "interop/ctakes/v6.0.0/mcode-relation.xmi"


@pytest.mark.parametrize(
    ("format_name", "types"),
    [(name, types) for name in ("xmi", "jsoncas", "ctakes") for types in ([Regimen], [])] + [("inception", [Regimen])],
)
def test_annotations_round_trip(tmp_path, format_name, types):
    doc = build_entity_document()
    for directory in (tmp_path / "first", tmp_path / "second"):
        (doc,) = clinicas.read(write_documents([doc], format_name, directory), types=types)
        assert summarize_annotations(doc) == summarize_annotations(build_entity_document())
        assert {relation.tail for relation in doc.select(Relation)} >= set(doc.mentions)


def test_inception_output_has_valid_relation_and_link_layers(tmp_path):
    directory = write_documents([build_entity_document()], "inception", tmp_path / "out")
    assert not find_import_violations((directory / "note.xmi").read_bytes())
    layers = {layer["uiName"]: layer for layer in json.loads((directory / "layers.json").read_text())}
    assert layers["Relation"]["type"] == "relation"
    assert [feature["name"] for feature in layers["Regimen"]["features"] if feature["link_type_name"]] == [
        "drugs",
        "indication",
    ]
    assert {feature["type"] for feature in layers["Measurement"]["features"]} == {"uima.cas.String", "uima.cas.Boolean"}
    (restored,) = clinicas.read(directory, types=[Regimen])
    assert list_elements(render_document(restored, "inception")) == list_elements((directory / "note.xmi").read_bytes())
    assert "RegimenDrugsLink" in load_in_java(directory / "TypeSystem.xml", directory / "note.xmi")


def test_removed_annotation_leaves_no_dangling_reference_in_inception(tmp_path):
    directory = write_documents([build_entity_document()], "inception", tmp_path / "out")
    (doc,) = clinicas.read(directory, types=[Regimen])
    doc.remove(*doc.mentions, *doc.select(Procedure))
    serialized = render_document(doc, "inception")
    assert not find_import_violations(serialized)
    assert not re.search(rb":(Relation|Disorder|Procedure|RegimenIndicationLink) ", serialized)


def test_project_layer_with_name_of_entity_type_is_not_converted():
    doc = parse_document(build_xmi('<custom:Procedure xmi:id="2" sofa="1" begin="3" end="12" kind="x"/>', members="2"))
    assert not doc.select(Procedure) and "webanno.custom.Procedure" in " ".join(doc.remarks)


def test_ctakes_types_hold_attributes_without_the_sidecar():
    doc = build_entity_document()
    doc.remove(*doc.select(Regimen))
    ignored_keys = ("unlabelled", "source", "ingredient", "drug_classes", "name")
    restored = parse_document(render_document(doc, "ctakes"))
    assert summarize_annotations(restored, ignored_keys) == summarize_annotations(doc, ignored_keys)


@pytest.mark.parametrize("version", ["4.0.0", "6.0.0", "7.0.0-SNAPSHOT"])
def test_java_loads_ctakes_entities_in_strict_mode(tmp_path, version):
    directory = write_documents([build_entity_document()], "ctakes", tmp_path / "out")
    dump = load_in_java(get_shared_path(f"interop/ctakes/typesystems/ctakes-{version}.xml"), directory / "note.xmi")
    for expected in ("Enteral_Oral", "LabMention", "LocationOfTextRelation", "ManagesTreatsTextRelation"):
        assert expected in dump


def test_ctakes_output_is_converted_or_counted():
    (doc,) = clinicas.read(get_shared_path(CTAKES_SAMPLE))
    assert [len(doc.select(cls)) for cls in (Medication, Procedure, AnatomicalSite, Measurement)] == [6, 25, 8, 0]
    assert Counter(relation.category for relation in doc.select(Relation)) == {"site": 16, "severity": 3}
    assert doc.remarks["cTAKES structures that only UIMA output keeps: MeasurementAnnotation"] == 5
    assert summarize_annotations(clinicas.from_record(clinicas.to_record(doc))) == summarize_annotations(doc)


@pytest.mark.parametrize("format_name", ["ctakes", "xmi"])
def test_changes_to_ctakes_entities_round_trip(tmp_path, format_name):
    (doc,) = clinicas.read(get_shared_path(CTAKES_SAMPLE))
    medication = doc.select(Medication)[0]
    medication.negated = True
    doc.add(Relation(medication.begin, medication.end, category="reason", head=medication, tail=doc.mentions[0]))
    (restored,) = clinicas.read(write_documents([doc], format_name, tmp_path / "out"))
    assert summarize_annotations(restored) == summarize_annotations(doc)


def test_new_reference_to_unmodified_ctakes_mention_round_trips(tmp_path):
    (doc,) = clinicas.read(get_shared_path(CTAKES_SAMPLE))
    doc.add(Regimen(0, 7, indication=doc.mentions[0]))
    (restored,) = clinicas.read(write_documents([doc], "xmi", tmp_path / "out"), types=[Regimen])
    assert restored.select(Regimen)[0].indication in restored.select(Mention)
