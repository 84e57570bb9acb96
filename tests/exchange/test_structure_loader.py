"""The construction of feature structures from XMI and JSON CAS, and of the CAS on demand."""

import gc
import json
import weakref

import cassis
import pytest

from clinicas import ClinicasError
from clinicas_exchange.cas.type_descriptors import FeatureEntry, TypeEntry, write_descriptor
from clinicas_types import Mention, Section, Token
from support import load_pipeline
from uima_documents import build_full_document
from uima_samples import build_xmi, iterate_xmi_samples, list_elements, parse_document, render_document

THING = '<x:Thing xmi:id="7" sofa="1" begin="3" end="12"/>'
SOFA = {"%ID": 1, "%TYPE": "uima.cas.Sofa", "sofaID": "_InitialView", "sofaString": "No pneumonia."}


def describe_thing(range_name):
    return write_descriptor([TypeEntry("example.Thing", features=(FeatureEntry("size", range_name),))])


def build_json_cas(*structures):
    views = {"_InitialView": {"%SOFA": 1, "%MEMBERS": [structures[0]["%ID"]]}}
    return json.dumps({"%FEATURE_STRUCTURES": [*structures, SOFA], "%VIEWS": views})


def build_json_mention(**values):
    return {"%ID": 2, "%TYPE": Mention.type_name, "@sofa": 1, "begin": 3, "end": 12, **values}


def describe_value(value):
    if isinstance(value, list):
        return list(map(describe_value, value))
    if hasattr(value, "elements"):
        return describe_value(value.elements)
    if hasattr(value, "head"):
        return [describe_value(value.head), describe_value(value.tail)]
    return ("id", value.xmiID) if hasattr(value, "xmiID") else repr(value)


def describe_structures(cas):
    return {
        structure.xmiID: {
            feature.name: describe_value(structure[feature.name]) for feature in structure.type.all_features
        }
        for view in cas.views
        for structure in view.get_all_fs()
    }


@pytest.mark.filterwarnings("ignore:Trying to add feature")
def test_structures_equal_those_that_cassis_loads():
    samples = [(path, types) for path, types in iterate_xmi_samples() if {"suite", "xml1_0"}.intersection(path.parts)]
    samples = [(path, types) for path, types in samples if b"sofaString" in path.read_bytes()]  # cassis needs a text
    assert len(samples) >= 8
    for path, types in samples:
        expected = cassis.load_cas_from_xmi(path, cassis.load_typesystem(types))
        actual = parse_document(path.read_bytes(), types.read_bytes()).cas
        assert describe_structures(actual) == describe_structures(expected), path


def test_cas_is_built_on_demand_with_the_added_annotations():
    doc = load_pipeline("lookup")(parse_document(build_xmi(THING, members="7")))
    serialized = render_document(doc)
    assert not doc.has_cas
    structures = doc.view("_InitialView").cas.views[0].get_all_fs()
    assert doc.has_cas
    assert {"example.Thing", Token.type_name, Mention.type_name} <= {structure.type.name for structure in structures}
    assert doc.cas.select(Mention.type_name) == doc.mentions
    assert render_document(doc) == serialized
    ids = [structure.xmiID for structure in (*structures, doc.add(Mention(0, 2)))]
    assert (min(ids), len(set(ids))) == (7, len(ids))


def test_new_view_of_a_foreign_document_has_its_own_sofa_number():
    doc = parse_document(build_xmi(THING, members="7"))
    doc.create_view("translation", "Keine Pneumonie.").add(Mention(6, 15))
    restored = parse_document(render_document(doc))
    assert [sofa.sofaNum for sofa in restored.cas.sofas] == [1, 2]
    assert restored.view("translation").mentions[0].text == "Pneumonie"


def test_views_keep_their_order_when_their_sofas_have_different_features():
    sofas = (
        '<cas:Sofa xmi:id="2" sofaNum="2" sofaID="second" sofaURI="notes/2.txt"/>'
        '<cas:Sofa xmi:id="3" sofaNum="3" sofaID="third" mimeType="text" sofaString="Cough."/>'
    )
    assert parse_document(build_xmi(sofas)).views == ["_InitialView", "second", "third"]


@pytest.mark.parametrize("format_name", ["xmi", "jsoncas", "inception"])
def test_document_is_freed_without_garbage_collection(format_name):
    serialized = render_document(build_full_document(), format_name)
    gc.disable()
    try:
        reference = weakref.ref(parse_document(serialized).mentions[0])
        assert reference() is None
    finally:
        gc.enable()


@pytest.mark.parametrize(
    ("body", "typesystem"),
    [
        ('<x:Thing xmi:id="7" size="a &amp; b &amp;#38; &lt;"/>', None),
        ('<x:Thing xmi:id="7"><size>a &amp; b</size><size/></x:Thing>', describe_thing("uima.cas.StringList")),
        ('<x:Thing xmi:id="7" begin="1" end="2"/><x:Thing xmi:id="8" end="2" begin="1"/>', None),
        ('<clinicas:Span xmi:id="7" sofa="1" begin="0" end="2" text="No"/>', None),
    ],
)
def test_values_are_preserved(body, typesystem):
    original = build_xmi(body, members="7").encode()
    assert list_elements(render_document(parse_document(original, typesystem))) == list_elements(original)


@pytest.mark.parametrize("texts_only", [False, True])
def test_error_has_the_line_of_the_invalid_element(texts_only):
    sofas = [f'<cas:Sofa xmi:id="{xmi_id}" sofaNum="{number}" sofaID="v{xmi_id}"/>' for xmi_id, number in ("22", "3x")]
    with pytest.raises(ClinicasError, match="line 7: <Sofa> has a value of 'sofaNum' that is not of type integer"):
        parse_document(build_xmi("\n".join([THING, *sofas])), texts_only=texts_only)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (build_xmi('<x:Thing xmi:id="7" undeclared:size="1"/>'), "not well-formed XML, at line 5"),
        (build_xmi('<t:Annotation xmlns:t="http:///uima/tcas.ecore" xmi:id="7" id="1"/>'), "UIMA does not define"),
        (build_xmi('<x:Thing xmi:id="7">secret</x:Thing>'), "line 5: <Thing> has text content"),
        (build_xmi('<x:Thing xmi:id="7"><size/>secret</x:Thing>'), "line 5: <Thing> has text content"),
        (build_xmi('<x:Thing xmi:id="7" size="1"><size>2</size></x:Thing>'), "'size' more than once"),
        (build_xmi('<x:Thing xmi:id="7" sofa="9"/>'), "line 5: <Thing> has an invalid 'sofa'.*the id 9"),
        (build_xmi('<clinicas:Mention xmi:id="7" sofa="1" negated="secret"/>'), "'negated'.*type boolean"),
        (build_xmi('<clinicas:Mention xmi:id="7" sofa="1" subject="secret"/>'), "structure 7: Mention.subject must"),
        (build_xmi('<clinicas:Mention xmi:id="7" sofa="1" cues="0"/>'), "structure 7: Mention.cues must"),
        (build_xmi('<clinicas:Section xmi:id="7" sofa="1"/>'), "structure 7: Section.name must be str"),
        (build_json_cas(build_json_mention(negated="secret")), "structure 2 has a value of 'negated'.*boolean"),
        (build_json_cas(build_json_mention(begin=True)), "structure 2 has a value of 'begin'.*integer"),
        (build_json_cas(build_json_mention(concept=1)), "structure 2: 'concept' has a value of the wrong type"),
        (build_json_cas(build_json_mention(colour="secret")), "structure 2: .* has no feature 'colour'"),
        (build_json_cas(build_json_mention(**{"@concept": 9})), "structure 2 has an invalid 'concept'.*the id 9"),
        (build_json_cas(build_json_mention(**{"@concept": "secret"})), "structure 2 has an invalid 'concept'"),
        (build_json_cas(build_json_mention(**{"@cues": 2})), "structure 2 has a value of 'cues'"),
        (build_json_cas(build_json_mention(), build_json_mention()), "unique, positive %ID"),
    ],
)
def test_invalid_value_raises_a_specific_error(content, message):
    with pytest.raises(ClinicasError, match=message) as caught:
        parse_document(content)
    assert "secret" not in str(caught.value)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
def test_json_cas_with_null_values_and_reserved_keys(encoding):
    section = build_json_mention(**{"%TYPE": Section.type_name, "%FLAGS": [], "name": "résumé", "body": None})
    mention = build_json_mention(**{"%ID": 3, "@cues": 4, "@concept": None, "#score": "Inf"})
    root = json.loads(build_json_cas(section, mention, {"%ID": 4, "%TYPE": "clinicas.type.Cue[]"}))
    root["%VIEWS"]["_InitialView"]["%MEMBERS"].append(3)
    doc = parse_document(json.dumps(root, ensure_ascii=False).encode(encoding))
    assert [(section.name, section.body) for section in doc.select(Section)] == [("résumé", 0)]
    assert [(mention.cues, mention.concept, mention.score) for mention in doc.mentions] == [((), None, float("inf"))]
