"""Round trips of Clinicas documents through XMI and JSON CAS."""

import pickle
from importlib import resources

import cassis
import pytest
from hypothesis import given, settings

import clinicas
from clinicas import Document
from clinicas_exchange.cas.type_descriptors import TypeEntry, get_built_in_types, write_descriptor
from clinicas_types import Concept, Mention, Token
from support import ROOT, load_in_java, load_pipeline, run_cli
from uima_documents import TEXT, Smoking, build_full_document, generate_documents, snapshot_document
from uima_samples import build_xmi, parse_document, render_document, write_documents

FORMATS = pytest.mark.parametrize("format_name", ["xmi", "jsoncas"])
SHIPPED = resources.files("clinicas_types") / "TypeSystem.xml"


def test_the_shipped_type_system_is_current():
    """Regenerate it with `python tests/exchange/test_round_trip.py`."""
    assert SHIPPED.read_bytes() == write_descriptor(get_built_in_types())


@FORMATS
@pytest.mark.parametrize("types", [(), (Smoking,)], ids=["undeclared", "declared"])
def test_round_trip_is_lossless(tmp_path, format_name, types):
    (restored,) = clinicas.read(write_documents([build_full_document()], format_name, tmp_path / "out"), types=types)
    assert snapshot_document(restored) == snapshot_document(build_full_document())
    assert [code.code for code in restored.codes] == ["I51.7", "A00.0"]
    assert snapshot_document(pickle.loads(pickle.dumps(restored))) == snapshot_document(restored)
    assert render_document(restored, format_name) == render_document(build_full_document(), format_name)


@FORMATS
@settings(max_examples=50)
@given(generate_documents())
def test_generated_documents_round_trip(format_name, doc):
    serialized = render_document(doc, format_name)
    restored = parse_document(serialized)
    assert render_document(restored, format_name) == serialized
    assert snapshot_document(restored) == snapshot_document(doc)


def test_writing_builds_no_cas_and_no_token_objects():
    doc = build_full_document()
    render_document(doc)
    assert not doc.has_cas
    assert doc.get_view_contents()[0].tokens


def test_java_loads_the_same_content_as_from_cassis(tmp_path):
    directory = write_documents([build_full_document()], "xmi", tmp_path / "out")
    with_cas = build_full_document()
    cas = with_cas.cas
    (tmp_path / "from-cas.xmi").write_bytes(render_document(with_cas))
    cas.to_xmi(tmp_path / "cassis.xmi")
    dump = load_in_java(directory / "TypeSystem.xml", *directory.glob("*.xmi"), *tmp_path.glob("*.xmi"))
    # cassis writes no Record, and writes the empty arrays that Clinicas omits.
    lines = [line.replace("=[]", "=null") for line in dump.splitlines() if "type.Record" not in line]
    third = len(lines) // 3
    assert lines[:third] == lines[third:-third] == lines[-third:]
    assert "clinicas.type.Mention[begin='19', end='28', negated='true'" in dump  # one more than Python's offsets


def test_cassis_reads_both_formats(tmp_path):
    directory = write_documents([build_full_document()], "xmi", tmp_path / "out")
    from_xmi = cassis.load_cas_from_xmi(
        next(directory.glob("*.xmi")), cassis.load_typesystem(directory / "TypeSystem.xml")
    )
    from_json = cassis.load_cas_from_json(render_document(load_pipeline("lookup")(TEXT), "jsoncas").decode())
    for cas in (from_xmi, from_json):
        assert cas.sofa_string == TEXT
        assert cas.select(Mention.type_name)[0].get_covered_text() == "pneumonia"
        assert len(cas.select(Token.type_name)) == len(build_full_document().tokens)


def test_illegal_xml_characters_are_replaced_without_shifting_offsets():
    doc = Document("a\x0cb\x00c\ufffed\uffff pain")
    doc.add(Mention(9, 13))
    restored = parse_document(render_document(doc))
    assert (restored.text, restored.mentions[0].text) == ("a b\ufffdc\ufffdd\ufffd pain", "pain")
    assert list(doc.remarks.values()) == [4]
    assert parse_document(render_document(doc, "jsoncas")).text == doc.text


def test_unindexed_concept_is_written():
    doc = Document("cough")
    doc.add(Mention(0, 5)).concept = Concept(0, 5, cui="C0010200")
    assert [concept.cui for concept in parse_document(render_document(doc)).select(Concept)] == ["C0010200"]


def test_type_created_through_cassis_is_declared(tmp_path):
    doc = parse_document(build_xmi("", "cough"), write_descriptor([TypeEntry("example.Private")]))
    cas = doc.cas
    uima_type = cas.typesystem.create_type("example.Late")
    cas.typesystem.create_feature(uima_type, "count", "uima.cas.Integer")
    cas.add(uima_type(begin=0, end=5, count=3))
    (restored,) = clinicas.read(write_documents([doc], "xmi", tmp_path / "out"))
    assert restored.cas.select("example.Late")[0].count == 3


def test_output_is_the_same_with_workers_and_when_run_again(tmp_path):
    records = "".join(
        f'{{"id": "n{number}", "text": "No pneumonia. Cough for {number} days."}}\n' for number in range(300)
    )
    (tmp_path / "notes.jsonl").write_text(records)
    run_cli("run", "lookup", tmp_path / "notes.jsonl", "--to", "xmi", "-o", tmp_path / "first", "--workers", 1)
    run_cli("run", "lookup", tmp_path / "first", "--to", "xmi", "-o", tmp_path / "second", "--workers", 2)
    first, second = read_files(tmp_path / "first"), read_files(tmp_path / "second")
    assert len(first) == 301
    assert first == second
    assert first["TypeSystem.xml"] == SHIPPED.read_bytes()


@pytest.mark.parametrize("format_name", ["xmi", "jsoncas", "ctakes", "inception"])
def test_pipeline_is_idempotent(tmp_path, format_name):
    first = write_documents(
        map(load_pipeline("clinical"), clinicas.read(ROOT / "docs/examples/notes")), format_name, tmp_path / "first"
    )
    second = write_documents(map(load_pipeline("clinical"), clinicas.read(first)), format_name, tmp_path / "second")
    assert read_files(first) == read_files(second)


def read_files(directory):
    return {path.name: path.read_bytes() for path in directory.iterdir()}


def test_document_is_not_mistaken_for_a_companion_file(tmp_path):
    ids = ["layers", "note", "note.clinicas"]
    directory = write_documents([Document("Cough.", id) for id in ids], "jsoncas", tmp_path / "out")
    assert sorted(doc.id for doc in clinicas.read(directory)) == ids


if __name__ == "__main__":
    SHIPPED.write_bytes(write_descriptor(get_built_in_types()))
