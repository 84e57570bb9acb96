import io
import json
import zipfile
from itertools import islice, pairwise

import pytest
from hypothesis import given, settings
from lxml import etree

import clinicas
from clinicas import ClinicasError, Document
from clinicas_types import Column
from support import get_shared_path, load_in_java, load_pipeline, run_cli
from uima_documents import Smoking, build_full_document, generate_documents, summarize_mentions
from uima_samples import (
    CORPORA,
    build_xmi,
    find_import_violations,
    list_elements,
    parse_document,
    read_corpus,
    render_document,
    write_documents,
)

PROJECTS = "interop/inception/projects"


@pytest.mark.parametrize("name", CORPORA)
def test_corpora_pass_the_import_checks(name):
    """Checks four documents per corpus; the benchmark checks all."""
    docs = list(islice(read_corpus(name), 4))
    assert docs
    for number, doc in enumerate(docs):
        assert not find_import_violations(
            render_document(load_pipeline("lookup")(doc) if number % 2 else doc, "inception")
        )


@settings(max_examples=50)
@given(generate_documents("ab .\r\n🙂\x0c\x00\u200e\xa0"))
def test_generated_documents_pass_the_import_checks(doc):
    if doc.text.replace("\u200e", "").strip():
        serialized = render_document(doc, "inception")
        assert not find_import_violations(serialized)
        assert [code.code for code in parse_document(serialized).codes] == [code.code for code in doc.codes]


def test_import_checks_detect_violations():
    serialized = render_document(load_pipeline("lookup")("No cough."), "inception")
    assert find_import_violations(serialized.replace(b'begin="3" end="8" concept', b'begin="2" end="8" concept'))
    assert find_import_violations(serialized.replace(b'begin="0" end="2"', b'begin="0" end="4"'))


def test_empty_document_is_omitted(tmp_path):
    doc = Document(" \n", "empty")
    assert not list(write_documents([doc], "inception", tmp_path / "out").glob("*.xmi"))
    assert "INCEpTION rejects" in next(iter(doc.remarks))


def test_fragments_codes_meta_and_custom_types_round_trip(tmp_path):
    doc = build_full_document()
    directory = write_documents([doc], "inception", tmp_path / "out")
    (restored,) = clinicas.read(directory, types=[Smoking])
    assert (restored.id, restored.meta, summarize_mentions(restored)) == (doc.id, doc.meta, summarize_mentions(doc))
    assert [(code.code, code.spans) for code in restored.codes] == [(code.code, code.spans) for code in doc.codes]
    assert [(smoking.status, smoking.packs, smoking.subject) for smoking in restored.select(Smoking)] == [
        ("current", 1.5, "family")
    ]
    assert restored.select(Column)[0].name == "report"
    (path,) = directory.glob("*.xmi")
    assert (
        list_elements(render_document(restored, "inception"))
        == list_elements(render_document(restored))
        == list_elements(path.read_bytes())
    )
    assert "webanno.custom.DisorderPiecesLink[role='piece'" in load_in_java(directory / "TypeSystem.xml", path)


def test_layers_declare_every_written_feature(tmp_path):
    directory = write_documents([build_full_document()], "inception", tmp_path / "out")
    layers = {layer["name"]: layer for layer in json.loads((directory / "layers.json").read_text())}
    (reference,) = json.loads(get_shared_path("interop/inception/layers/layer_PHI_v1.1.json").read_text("utf-8"))
    links = {feature["link_type_name"] for layer in layers.values() for feature in layer["features"]}
    for element in etree.parse(next(directory.glob("*.xmi"))).iterfind("{http:///webanno/custom.ecore}*"):
        name = f"webanno.custom.{etree.QName(element).localname}"
        if name not in links:
            features = {feature["name"] for feature in layers[name]["features"]}
            assert set(element.keys()[1:]) <= {"sofa", "begin", "end", *features}
    for layer in layers.values():
        assert layer.keys() <= reference.keys()
        assert all(feature.keys() <= reference["features"][0].keys() for feature in layer["features"])


def test_custom_layer_is_mapped_to_mentions():
    path = get_shared_path("data/e3c/xmi/EN100017.xml")
    (unmapped,) = clinicas.read(path)
    assert not unmapped.mentions and any("CLINENTITY" in warning for warning in unmapped.remarks)
    (doc,) = clinicas.read(path, layer="CLINENTITY", feature="concept=entityID")
    assert (doc.mentions[0].text, doc.mentions[0].concept.cui) == ("facial puffiness", "C0151602")
    assert "negated" in doc.mentions[0].unlabelled
    assert list_elements(render_document(doc)) == list_elements(path.read_bytes())
    (events,) = clinicas.read(path, layer="EVENT")
    assert (events.mentions[0].text, events.mentions[0].negated) == ("history", True)  # polarity="NEG"


def test_invalid_mappings_raise_specific_errors():
    content = build_xmi('<custom:Problem xmi:id="2" sofa="1" begin="3" end="12" status="ruled out"/>', members="2")
    with pytest.raises(ClinicasError, match="--feature negated=status:VALUE"):
        parse_document(content, layer="Problem", feature="negated=status")
    assert parse_document(content, layer="Problem", feature="negated=status:Ruled out,absent").mentions[0].negated
    obama = get_shared_path("interop/inception/obama")
    with pytest.raises(ClinicasError, match=r"no layer 'NamedEntty'. Did you mean 'NamedEntity'"):
        list(clinicas.read(obama, layer="NamedEntty"))
    with pytest.raises(ClinicasError, match=r"no feature 'valu'. Did you mean 'value'"):
        list(clinicas.read(obama, layer="NamedEntity", feature="label=valu"))
    with pytest.raises(ClinicasError, match="Did you mean 'negated'"):
        list(clinicas.read(obama, feature="negatd=value"))


def test_curated_project_preserves_document_names():
    docs = list(clinicas.read(get_shared_path(f"{PROJECTS}/2025-jsoncas.zip"), layer="PHI", feature="kind"))
    assert len(docs) == 15 and "minister_angehörige.txt" in [doc.id for doc in docs]
    assert all("CURATION_USER" in doc.origin.file for doc in docs)
    assert (docs[0].mentions[0].text, docs[0].mentions[0].label) == ("Johann Hofer", "NAME_PATIENT")


def test_a_document_export_is_not_named_after_its_annotator():
    assert [doc.id for doc in clinicas.read(get_shared_path("interop/inception/pos-2021"))] == ["test1.txt"]


def test_multiple_annotators_require_the_annotator_option(tmp_path):
    path = get_shared_path(f"{PROJECTS}/2021-pos-xmi.zip")
    with pytest.raises(ClinicasError, match="--annotator, from: ia-test1, ia-test2, ia-test3"):
        list(clinicas.read(path))
    with pytest.raises(ClinicasError, match="finished by zesch"):
        list(clinicas.read(path, annotator="zesch"))
    assert [doc.id for doc in clinicas.read(path, annotator="zesch", unfinished=True)] == ["test1.txt"]
    zipfile.ZipFile(path).extractall(tmp_path)
    for project in (path, tmp_path):
        docs = list(clinicas.read(project, annotator="ia-test2"))
        assert [doc.id for doc in docs] == ["test1.txt", "test2.txt", "test3.txt"]
        assert all(doc.origin.file.endswith("ia-test2.xmi") for doc in docs)
        assert sum(docs[0].remarks.values()) == 8


@pytest.mark.parametrize("name", ["2024-with-recommenders", "webanno-3.6.1-curated"])
def test_export_without_xmi_raises_with_instructions(name):
    with pytest.raises(ClinicasError, match=r"only \.ser.*secondary format"):
        list(clinicas.read(get_shared_path(f"{PROJECTS}/{name}.zip")))


def add_missed_disorder(data, text):
    """Return the XMI `data` with a Disorder on the word that the pipeline missed."""
    root = etree.fromstring(data)
    begin, view = text.index("the wobbles") + 4, root.find("{*}View")
    values = {"{http://www.omg.org/XMI}id": "900", "sofa": view.get("sofa"), "begin": str(begin), "end": str(begin + 7)}
    etree.SubElement(root, "{http:///webanno/custom.ecore}Disorder", values)
    view.set("members", view.get("members") + " 900")
    return etree.tostring(root)


def write_project_export(path, directory, texts):
    """Write a project export to `path`, in which the last document is unfinished."""
    names = [f"{id}.xmi" for id in texts]
    states = ["FINISHED"] * (len(names) - 1) + ["IN_PROGRESS"]
    manifest = {
        "source_documents": [{"name": name, "state": "ANNOTATION_IN_PROGRESS"} for name in names],
        "annotation_documents": [
            {"name": name, "user": "ann", "state": state} for name, state in zip(names, states, strict=True)
        ],
    }
    with zipfile.ZipFile(path, "w") as project:
        project.writestr("exportedproject.json", json.dumps(manifest))
        for name, text in zip(names, texts.values(), strict=True):
            original = (directory / name).read_bytes()
            project.writestr(f"source/{name}", original)
            for user, data in {"INITIAL_CAS": original, "ann": add_missed_disorder(original, text)}.items():
                with zipfile.ZipFile(inner := io.BytesIO(), "w") as document:
                    document.writestr(f"{user}.xmi", data)
                    document.write(directory / "TypeSystem.xml", "TypeSystem.xml")
                project.writestr(f"annotation/{name}/{user}.zip", inner.getvalue())
    return path


def test_annotate_export_correct_import_train_evaluate(tmp_path):
    complaints = ["cough", "fever", "headache", "nausea", "asthma", "diarrhea", "pneumonia"]
    texts = {
        f"n{index}": f"No {first}. She has the wobbles and {second}."
        for index, (first, second) in enumerate(pairwise(complaints))
    }
    docs = [load_pipeline("lookup")(Document(text, id)) for id, text in texts.items()]
    export = write_project_export(tmp_path / "project.zip", write_documents(docs, "inception", tmp_path / "out"), texts)
    gold = list(clinicas.read(export))
    assert [doc.id for doc in gold] == list(texts)[:-1]
    assert [(mention.text, mention.negated) for mention in gold[0].mentions] == [
        ("cough", True),
        ("wobbles", False),
        ("fever", False),
    ]
    (tmp_path / "learn.yaml").write_text("steps: [{include: text}, {use: dictionary}, {use: crf}, {use: assertion}]")
    run_cli("train", tmp_path / "learn.yaml", export, "-o", tmp_path / "model")
    before, after = (
        json.loads(run_cli("evaluate", name, export, "--json").stdout) for name in ("lookup", tmp_path / "model")
    )
    assert before["scores"]["strict.recall"] < after["scores"]["strict.recall"] == 1


@pytest.mark.parametrize(
    ("features", "negated", "expected_warning"),
    [
        ([], False, "no value for negation"),
        (["negated=status:ruled-out"], False, "no --feature lists"),
        (["negated=Status:ruled out"], False, "has no feature 'Status'"),
        (["negated=status:ruled out"], True, None),
        (["negated=status:absent", "uncertain=status:ruled out"], False, None),
    ],
)
def test_possibly_unmapped_negation_produces_a_warning(features, negated, expected_warning):
    content = build_xmi('<custom:Problem xmi:id="2" sofa="1" begin="3" end="12" status="ruled out"/>', members="2")
    doc = parse_document(content, layer="Problem", feature=features)
    warnings = [warning for warning in doc.remarks if "--feature" in warning]
    assert doc.mentions[0].negated == negated
    assert [expected_warning in warning for warning in warnings] == [True] * bool(expected_warning)


def test_boolean_assertion_feature_is_unlabeled():
    doc = parse_document(
        build_xmi('<custom:Disease xmi:id="2" sofa="1" begin="3" end="12" assertion="true"/>', members="2")
    )
    assert not doc.mentions[0].negated and "negated" in doc.mentions[0].unlabelled


def test_custom_layer_round_trips_without_duplicate_mentions():
    exported = render_document(load_pipeline("lookup")("No cough."), "inception").replace(
        b"custom:Disorder", b"custom:Disease"
    )
    doc = parse_document(exported)
    restored = parse_document(render_document(doc, "inception"))
    assert summarize_mentions(restored) == summarize_mentions(doc) and len(restored.mentions) == 1
    assert any("webanno.custom.Disease, which is not in layers.json" in warning for warning in doc.remarks)


@pytest.mark.parametrize(("name", "feature"), [("Disorder", "grade"), ("Home", "address")])
def test_custom_types_with_reserved_names_are_rejected(tmp_path, name, feature):
    step = f"{{use: pattern, with: {{type: {name}, patterns: '(?P<{feature}>x)'}}}}"
    (tmp_path / "custom.yaml").write_text(f"types: {{{name}: {{features: {{{feature}: str}}}}}}\nsteps: [{step}]")
    with pytest.raises(ClinicasError, match=f"{name}.*Rename it"):
        render_document(clinicas.load(tmp_path / "custom.yaml")("x"), "inception")
