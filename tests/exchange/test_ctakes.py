import pytest
from hypothesis import given, settings
from lxml import etree

import clinicas
from clinicas import ClinicasError, to_record
from clinicas_types import CodeLabel, Mention, Section, Sentence
from support import get_shared_path, load_in_java, load_pipeline, run_cli
from uima_documents import build_full_document, generate_documents, summarize_mentions
from uima_samples import list_elements, parse_document, render_document, write_documents


def read_sample(**options):
    (doc,) = clinicas.read(get_shared_path("interop/ctakes/v6.0.0/mcode-relation.xmi"), **options)
    return doc


def test_ctakes_types_are_converted_with_or_without_a_type_system():
    doc = read_sample()
    assert to_record(doc) == to_record(
        read_sample(typesystem=get_shared_path("interop/ctakes/typesystems/ctakes-6.0.0.xml"))
    )
    depression = next(mention for mention in doc.mentions if mention.text == "depression")
    assert (depression.historical, depression.negated, depression.source) == (True, False, "ctakes")
    assert depression.concept.cui.startswith("C00") and depression.concept.codes[0].startswith("SNOMEDCT_US:")
    assert any(mention.subject == "family" for mention in doc.mentions)
    assert doc.tokens.words[:2] == ["Patient", "Jenny"] and "\n" not in doc.tokens.words
    assert doc.select(Sentence)[0].end == 194
    assert not doc.select(Section)  # SIMPLE_SEGMENT is not a section


def test_ctakes_output_directory_is_coded(tmp_path):
    coding = tmp_path / "coding.yaml"
    coding.write_text("steps: [{include: text}, {use: rule-coder, with: {system: ICD-10-CM}}]")
    run_cli("run", coding, get_shared_path("interop/ctakes/v4.0.0"), "-o", tmp_path / "out.jsonl")
    docs = {doc.id: doc for doc in clinicas.read(tmp_path / "out.jsonl")}
    assert [code.code for code in docs["test4"].codes] == ["R50.9"]


def test_ctakes_input_round_trips_unchanged():
    for path in get_shared_path("interop/ctakes").glob("*/*.xmi"):
        doc = load_pipeline("text")(parse_document(path.read_bytes()))
        assert list_elements(render_document(doc, "ctakes")) == list_elements(path.read_bytes()), path


def test_derived_annotations_are_not_duplicated():
    serialized = render_document(load_pipeline("text")(read_sample()))
    assert b":Mention " not in serialized and b"segmentation" not in serialized
    assert summarize_mentions(parse_document(serialized)) == summarize_mentions(read_sample())


@pytest.mark.parametrize("format_name", ["ctakes", "xmi", "inception"])
def test_a_mention_that_a_step_negates_is_negated_in_the_output(format_name):
    doc = read_sample()
    doc.mentions[0].negated = True
    doc.add(Mention(0, 7, uncertain=True))
    assert sorted(summarize_mentions(parse_document(render_document(doc, format_name))), key=repr) == sorted(
        summarize_mentions(doc), key=repr
    )


@pytest.mark.parametrize("version", ["4.0.0", "6.0.0", "7.0.0-SNAPSHOT"])
def test_java_loads_output_in_strict_mode(tmp_path, version):
    directory = write_documents([build_full_document()], "ctakes", tmp_path / "out")
    dump = load_in_java(get_shared_path(f"interop/ctakes/typesystems/ctakes-{version}.xml"), *directory.glob("*.xmi"))
    (pneumonia,) = [line for line in dump.splitlines() if "Mention[begin='19', end='28'" in line]
    for value in ("DiseaseDisorderMention", "polarity='-1'", "typeID='2'", "cui='C0032285'", "codingScheme='MSH'"):
        assert value in pneumonia


def test_output_follows_ctakes_value_conventions():
    root = etree.fromstring(render_document(load_pipeline("lookup")("Mother had fever.\nHbA1c 7.5 %"), "ctakes"))
    (fever,) = root.findall("{*}SignSymptomMention")
    assert [fever.get(name) for name in ("typeID", "polarity", "subject")] == ["3", "1", "family_member"]
    assert [word.get("capitalization") for word in root.findall("{*}WordToken")] == ["1", "0", "0", "2"]
    assert root.find("{*}NumToken").get("numType") == "2"
    assert root.find("{*}NewlineToken").get("tokenNumber") == "4"
    assert all("ctakes" in element.tag or "///uima/" in element.tag for element in root)


def test_sidecar_round_trips_data_without_a_ctakes_equivalent(tmp_path):
    doc = build_full_document()
    directory = write_documents([doc], "ctakes", tmp_path / "out")
    assert doc.remarks["document codes have no cTAKES equivalent, and are stored in .clinicas.json files"] == 2
    (restored,) = clinicas.read(directory)
    assert to_record(restored) == to_record(doc)
    assert not restored.remarks  # TypeSystem.xml declares every written type
    next(directory.glob("*.clinicas.json")).write_text("{")
    with pytest.raises(ClinicasError, match="damaged"):
        list(clinicas.read(directory))


@settings(max_examples=50)
@given(generate_documents())
def test_generated_mentions_round_trip(doc):
    doc.remove(*(mention for mention in doc.mentions if any(begin == end for begin, end in mention.spans)))
    assert set(map(repr, summarize_mentions(parse_document(render_document(doc, "ctakes"))))) == set(
        map(repr, summarize_mentions(doc))
    )


def test_other_assertion_changes_do_not_modify_ctakes_mentions():
    doc = read_sample()
    doc.mentions[0].historical = not doc.mentions[0].historical
    assert summarize_mentions(parse_document(render_document(doc, "ctakes"))) == summarize_mentions(read_sample())
    assert any("differ from those of cTAKES" in warning for warning in doc.remarks)


def test_sidecar_is_skipped_if_the_text_changed(tmp_path):
    directory = write_documents(
        [load_pipeline("clinical")(clinicas.Document("Has\fcough.", "n"))], "ctakes", tmp_path / "out"
    )
    assert next(clinicas.read(directory)).codes
    (directory / "n.xmi").write_bytes((directory / "n.xmi").read_bytes().replace(b"Has cough", b"Not cough"))
    (doc,) = clinicas.read(directory)
    assert not doc.codes and any("the text has changed" in warning for warning in doc.remarks)


def test_mentions_without_polarity_stay_unlabeled(tmp_path):
    doc = clinicas.from_record({"id": "n", "text": "No cough.", "mentions": [{"spans": [[3, 8]]}]})
    (restored,) = clinicas.read(write_documents([doc], "ctakes", tmp_path / "out"))
    assert "negated" in restored.mentions[0].unlabelled
    unlabeled = parse_document(render_document(doc, "ctakes").replace(b'polarity="1"', b'polarity="0"'))
    assert any("no polarity" in warning for warning in unlabeled.remarks)


def test_codes_in_additional_views_are_reported_as_omitted():
    doc = clinicas.Document("Cough.")
    doc.create_view("second", "Fever.").add(CodeLabel(system="ICD-10-CM", code="R50.9"))
    render_document(doc, "ctakes")
    assert doc.remarks["codes and custom annotations in additional views omitted"] == 1
