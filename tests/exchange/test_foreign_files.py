"""Third-party UIMA files are preserved completely or rejected with a specific error."""

import io
import json
import pickle
import re
import zipfile

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import clinicas
from clinicas import ClinicasError, limits
from clinicas_exchange.cas.type_descriptors import FeatureEntry, TypeEntry, write_descriptor
from clinicas_types import Sentence
from support import get_shared_path, load_in_java, load_pipeline
from uima_documents import build_full_document
from uima_samples import build_xmi, iterate_xmi_samples, list_elements, parse_document, render_document, write_documents


def describe_thing(range_name="uima.cas.Integer", name="size"):
    return write_descriptor([TypeEntry("example.Thing", features=(FeatureEntry(name, range_name),))])


THING = '<x:Thing xmi:id="2" sofa="1" begin="3" end="12" size="5"/>'


def build_zip(files):
    data = io.BytesIO()
    with zipfile.ZipFile(data, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in files.items():
            archive.writestr(name, content)
    return data.getvalue()


@pytest.mark.parametrize("typed", [True, False], ids=["typed", "untyped"])
def test_samples_preserve_every_element_and_attribute(typed):
    samples = list(iterate_xmi_samples())
    assert len(samples) >= 40
    for path, typesystem in samples:
        doc = parse_document(path.read_bytes(), typesystem.read_bytes() if typed and typesystem else None)
        assert list_elements(render_document(doc)) == list_elements(path.read_bytes()), path


def test_foreign_documents_can_be_pickled():
    links = "".join(f'<x:Thing xmi:id="{index}" size="{index + 1}"/>' for index in range(2, 3000))
    chain = build_xmi(links + '<x:Thing xmi:id="3000"/>', members="2").encode(), describe_thing("example.Thing")
    samples = [
        (path.read_bytes(), types and types.read_bytes())
        for path, types in iterate_xmi_samples()
        if "e3c" not in path.parts
    ]
    for original, typesystem in (chain, *samples):
        doc = parse_document(original, typesystem)
        unpickled = pickle.loads(pickle.dumps(doc))
        assert clinicas.to_record(unpickled) == clinicas.to_record(doc)
        assert render_document(unpickled) == render_document(doc)


def test_java_loads_the_same_content_with_a_merged_type_system(tmp_path):
    names = ["uima/xml1_0/casWithLists", "uima/suite/cas_with_collections", "inception/webanno-testSimpleSlotFeature"]
    originals = [get_shared_path(f"interop/{name}/data.xmi") for name in names]
    docs = list(clinicas.read(*originals))
    through_json = [parse_document(render_document(doc, "jsoncas")) for doc in docs]
    for number, doc in enumerate(docs + through_json):
        doc.id = doc.reader_state.name = str(number)
    directory = write_documents(docs + through_json, "xmi", tmp_path / "out")
    lines = load_in_java(directory / "TypeSystem.xml", *originals, *sorted(directory.glob("*.xmi"))).splitlines()
    third = len(lines) // 3
    assert lines[:third] == lines[third:-third] == lines[-third:]


def test_conflicting_type_systems_are_written_separately(tmp_path):
    docs = [
        parse_document(build_xmi(THING, members="2"), describe_thing()),
        parse_document(build_xmi(THING.replace("5", "big"), members="2"), describe_thing("uima.cas.String")),
    ]
    docs[1].id = "other"
    directory = write_documents(docs, "xmi", tmp_path / "out")
    assert {path.name for path in directory.glob("*.xml")} == {"TypeSystem.xml", "other.typesystem.xml"}
    assert [doc.cas.select("example.Thing")[0].size for doc in clinicas.read(directory)] == [5, "big"]


def test_allowed_values_are_preserved(tmp_path):
    sizes = TypeEntry("example.Size", "uima.cas.String", allowed_values=("5", "6"))
    both = write_descriptor([sizes, TypeEntry("example.Thing", features=(FeatureEntry("size", sizes.name),))])
    directory = write_documents([parse_document(build_xmi(THING, members="2"), both)], "xmi", tmp_path / "out")
    assert "<string>6</string>" in (directory / "TypeSystem.xml").read_text()


def test_json_cas_samples_round_trip(tmp_path):
    for path in [
        *get_shared_path("interop/uima/jsoncas").iterdir(),
        *get_shared_path("interop/inception/jsoncas").iterdir(),
    ]:
        before, (doc,) = json.loads(path.read_bytes()), clinicas.read(path)
        after = json.loads(render_document(doc, "jsoncas"))
        structures = before["%FEATURE_STRUCTURES"]
        structures = (
            [{"%ID": int(key), **value} for key, value in structures.items()]
            if isinstance(structures, dict)
            else structures
        )
        assert {structure["%ID"]: structure for structure in after["%FEATURE_STRUCTURES"]} == {
            structure["%ID"]: structure for structure in structures
        }
        assert after["%VIEWS"] == before["%VIEWS"]


def test_pipeline_reuses_tokens_and_preserves_other_structures(tmp_path):
    path = get_shared_path("data/e3c/xmi/EN100017.xml")
    (doc,) = clinicas.read(path)
    counts = len(doc.tokens), len(doc.select(Sentence))
    directory = write_documents([load_pipeline("lookup")(doc)], "xmi", tmp_path / "out")
    serialized = (directory / "EN100017.xmi").read_bytes()
    changed = set(map(repr, list_elements(path.read_bytes()))) - set(map(repr, list_elements(serialized)))
    assert ["}View'" in element for element in changed] == [True]
    assert "webanno" not in (directory / "TypeSystem.xml").read_text()  # inferred types are not declared
    (restored,) = clinicas.read(directory)
    assert restored.mentions
    assert (len(restored.tokens), len(restored.select(Sentence))) == counts
    # A second run creates its own annotations again, with new ids, and leaves none of the old ones.
    assert len(list_elements(render_document(load_pipeline("lookup")(restored)))) == len(list_elements(serialized))
    assert clinicas.to_record(restored) == clinicas.to_record(doc)
    with pytest.raises(ClinicasError, match="--typesystem"):
        render_document(restored, "jsoncas")


def test_foreign_annotations_have_code_point_offsets():
    body = '<x:Thing xmi:id="2" sofa="1" begin="3" end="7" from="3"/><x:Thing xmi:id="3" sofa="1" begin="8" end="10"/>'
    doc = parse_document(build_xmi(body, "🙂 pain 🙂", members="2"), describe_thing("example.Thing", "from"))
    (annotation,) = doc.cas.select("example.Thing")
    assert (annotation.get_covered_text(), annotation["from"].get_covered_text()) == ("pain", "🙂")
    annotation.end = 4
    assert b'begin="3" end="5" from="3"' in render_document(doc)


@pytest.mark.parametrize(
    ("body", "typesystem"),
    [
        ('<x:Thing xmi:id="2" sofa="1" begin="1" end="99"/>', describe_thing()),
        ('<x:Thing xmi:id="2" size="1e-05"/>', describe_thing("uima.cas.Double")),
        ('<x:Thing xmi:id="2" sofa="1" size="a b"/>', describe_thing("uima.cas.StringArray")),
        (
            '<x:Thing xmi:id="2" sofa="1"><size>1</size><size>2</size></x:Thing>',
            describe_thing("uima.cas.IntegerArray"),
        ),
        (
            '<x:Thing xmi:id="2" sofa="1"><size href="#2"/><size href="#0"/></x:Thing>',
            describe_thing("uima.cas.FSArray"),
        ),
        ('<x:Thing xmi:id="2" sofa="1"><size/><size> a&#13;b</size></x:Thing>', describe_thing("uima.cas.StringArray")),
        ('<x:Thing xmi:id="2" sofa="1" colour="red"/><x:Unreached xmi:id="9" class="3"/>', describe_thing()),
    ],
)
def test_nonstandard_valid_forms_are_preserved(body, typesystem):
    original = build_xmi(body, "🙂 pain", members="2").encode()
    for descriptor in (typesystem, None):
        assert list_elements(render_document(parse_document(original, descriptor))) == list_elements(original)


def test_xml_1_1_preserves_control_characters():
    doc = parse_document(build_xmi(THING.replace("5", "&#x1B;"), "No&#12;pneumonia.", "2", version="1.1"))
    assert doc.text == "No\x0cpneumonia."
    assert re.match(rb'(?s)<\?xml version="1.1".*"No&#12;pneumonia.".*size="&#27;"', render_document(doc))


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (build_xmi(THING)[:-5], "not well-formed XML, at line 6"),
        ("<notes/>", "not XMI"),
        (build_xmi(THING).replace("\n", '\n<!DOCTYPE x [<!ENTITY e "text">]>', 1), "DOCTYPE"),
        (build_xmi(THING).replace("\n", '\n<!DOCTYPE x SYSTEM "absent.dtd">', 1), "DOCTYPE"),
        (
            build_xmi(THING.replace('"5"', '"secret"')),
            "line 5: <Thing> has a value of 'size' that is not of type integer",
        ),
        (build_xmi(THING, members="7"), "the id 7"),
        (build_xmi(THING + THING), "two structures have the id 2"),
        (build_xmi('<x:Thing sofa="1"/>'), "<Thing> has no xmi:id"),
        (build_xmi('<x:Thing xmi:id="2"><size><deep/></size></x:Thing>'), "nested"),
        (build_xmi("<xmi:Documentation/>"), "<Documentation> is not of a UIMA type"),
        (build_xmi('<cas:View sofa="1" added_members="2"/>'), "added_members"),
        (build_xmi('<clinicas:Mention xmi:id="2" sofa="1" begin="3" end="99"/>'), "is outside the text"),
        (build_xmi('<clinicas:Mention xmi:id="2" sofa="1" begin="3" end="5" concept="8"/>'), "invalid 'concept'"),
        ('{"%TYPES": {"a.B": {"%SUPER_TYPE": "uima.cas.TOP", "a b": {"%RANGE": "a.B"}}}}', "not a name that UIMA"),
        ('{"%FEATURE_STRUCTURES": [{"%ID": 1, "%TYPE": "a.B"}]}', "a.B is not declared"),
    ],
)
def test_unsupported_content_raises_a_specific_error(content, message):
    with pytest.raises(ClinicasError, match=message) as caught:
        parse_document(content, describe_thing())
    assert "secret" not in str(caught.value)


@pytest.mark.parametrize("format_name", ["xmi", "jsoncas"])
@settings(max_examples=50)
@given(data=st.data())
def test_mutated_file_loads_or_raises_clinicas_error(format_name, data):
    words = re.split(r'([\s"<>:,\[\]])', render_document(build_full_document(), format_name).decode())
    assert parse_document("".join(words)).text == build_full_document().text
    indexes = [index for index, word in enumerate(words) if word[:1].isalnum()]
    for index in data.draw(st.lists(st.sampled_from(indexes), min_size=1, max_size=2)):
        words[index] = data.draw(
            st.sampled_from(["", "0", "1", "2", "-1", "999", "1.5", "true", "null", "x", "{}", "sofa"])
        )
    try:
        doc = parse_document("".join(words))
    except ClinicasError:
        return
    assert parse_document(render_document(doc)).text == doc.text
    assert clinicas.to_record(doc)["text"] == doc.text


@pytest.mark.parametrize(("format_name", "name"), [("xmi", "note.xmi"), ("jsoncas", "note.json")])
def test_error_for_a_truncated_file_names_the_file(write_file, format_name, name):
    path = write_file(name, render_document(build_full_document(), format_name)[:-20])
    with pytest.raises(ClinicasError, match=rf"{name}.*at line \d+"):
        list(clinicas.read(path))


def test_type_system_is_resolved_from_directory_zip_or_option(write_file):
    content = build_xmi(THING, members="2")
    write_file("sibling/typesystem.xml", describe_thing())
    inner = build_zip({"n.xmi": content, "TypeSystem.xml": describe_thing()})
    readers = [
        clinicas.read(write_file("sibling/n.xml", content.replace("UTF-8", "UTF-16"), "utf-16").parent),
        clinicas.read(write_file("outer.zip", build_zip({"inner.zip": inner, "__MACOSX/._inner.zip": "x"}))),
        clinicas.read(write_file("untyped/n.xmi", content), typesystem=write_file("types.xml", describe_thing())),
    ]
    assert [(doc.id, doc.cas.select("example.Thing")[0].size) for docs in readers for doc in docs] == [("n", 5)] * 3


@pytest.mark.parametrize("limit", ["ZIP_BYTES", "UIMA_FILE_BYTES"])
def test_zip_size_limits_are_enforced(write_file, monkeypatch, limit):
    monkeypatch.setattr(limits, limit, 5_000)
    path = write_file("big.zip", build_zip({"inner.zip": build_zip({"n.xmi": build_xmi(" " * 6_000)})}))
    with pytest.raises(ClinicasError, match=r"limit (of|is) 5,000"):
        list(clinicas.read(path))


def test_zips_without_uima_files_are_skipped(write_file):
    write_file("notes/photos.zip", build_zip({"a.png": "x"}))
    assert [doc.id for doc in clinicas.read(write_file("notes/a.txt", "Cough.").parent)] == ["a"]


def test_passthrough_structures_are_written_with_new_annotations():
    for path, typesystem in iterate_xmi_samples():
        doc = parse_document(path.read_bytes(), typesystem and typesystem.read_bytes(), texts_only=True)
        assert list_elements(render_document(doc)) == list_elements(path.read_bytes()), path
    doc = parse_document(build_xmi(THING, members="2"), describe_thing(), texts_only=True)
    assert not doc.cas.select("example.Thing")
    doc.cas.add(doc.cas.typesystem.get_type("example.Thing")(begin=0, end=2, size=1))
    things = parse_document(render_document(doc), describe_thing()).cas.select("example.Thing")
    assert [(structure.xmiID, structure.size) for structure in things] == [(3, 1), (2, 5)]


def test_negative_zero_is_preserved():
    zeros = "".join(
        f'<x:Thing xmi:id="{index}" size="{size}"/>' for index, size in enumerate(("0.0", "-0.0", "0.0"), 2)
    )
    content = build_xmi(zeros, members="2 3 4").encode()
    assert re.findall(
        rb'size="(.*?)"', render_document(parse_document(content, describe_thing("uima.cas.Double")))
    ) == [b"0.0", b"-0.0", b"0.0"]


def test_damaged_zip_member_does_not_affect_other_members(write_file):
    archive = build_zip(
        {"a.xmi": build_xmi(""), "b.zip": build_zip({"b.xmi": build_xmi("")})[:-30], "c.xmi": build_xmi("")}
    )
    docs = list(clinicas.read(write_file("notes.zip", archive[:60] + b"????" + archive[64:]), keep_going=True))
    assert [(doc.id, doc.error) for doc in docs] == [
        ("a", "a.xmi in this zip is damaged or encrypted."),
        ("b", "b.zip in this zip is damaged."),
        ("c", None),
    ]
