import json
import sys

import jsonschema
import pytest
from hypothesis import example, given
from hypothesis import strategies as st
from ruamel.yaml import YAML

import clinicas
from clinicas import ClinicasError, Document
from support import ROOT, TOYS, run_cli

BASE = "steps:\n  - use: tokens\n  - use: spotter\n"


@pytest.fixture
def load_descriptor(write_file):
    return lambda text, settings=(): clinicas.load(write_file("p.yaml", text), settings, [TOYS])


def get_mention_texts(doc):
    return [mention.text for mention in doc.mentions]


@pytest.mark.parametrize(
    ("text", "line", "message"),
    [
        ("steps:\n  - use: tokens\n  - use: spoter\n", 3, "unknown annotator 'spoter'. Did you mean 'spotter'?"),
        (BASE + "    with:\n      limit: 2\n      wrds: [a]\n", 6, "unknown parameter 'wrds'. Did you mean 'words'?"),
        (BASE + "    with: {limit: many}\n", 4, "limit should be a valid integer"),
        (BASE + "    with: {style: fansy}\n", 4, "Did you mean 'fancy'?"),
        (BASE + "    with: {file: none.txt}\n", 4, "none.txt does not exist"),
        (BASE + "    with: {file: $term}\n", 4, "unknown resource 'term'"),
        (BASE + "    whit: {}\n", 4, "unknown key 'whit'. Did you mean 'with'?"),
        (BASE + "  - {use: trouble, name: spotter}\n", 4, "duplicate step name 'spotter'"),
        ("resources: {lexicon: []}\nsteps: [{include: lookup}]", 1, "Did you mean 'lexicons'?"),
        ("steps:\n  - include: text\n  - use: dictionary\n  - use: rule-coder\n", 4, "Put `use: assertion` between"),
        ("steps:\n  - use: spotter\n  - use: tokens\n", 2, "Move it after 'tokens'"),
        ("steps:\n  - use: spotter\n", 2, "Add `use: tokens` before it"),
        ("steps:\n  - use: text\n", 2, "Write `include: text`"),
        ("steps:\n  - tokens\n", 2, "write `- use: tokens`"),
        ("steps:\n  - include: txet\n", 2, "Did you mean 'text'?"),
        ("steps:\n  - include: p.yaml\n", 2, "circular include: p.yaml -> p.yaml"),
        ("steps:\n  - include: text\n    with:\n      tokns: {a: 1}\n", 4, "unknown step 'tokns'"),
        ("step:\n  - use: tokens\n", 1, "Did you mean 'steps'?"),
        ("steps:\n\t- use: tokens\n", 2, "Indent with spaces"),
        ("steps: []\nsteps: []\n", 2, "'steps'"),
        ("format: 99\nsteps: []\n", 1, "from a newer Clinicas"),
        ("steps: !!python/object/apply:os.getcwd []\n", 1, "is not allowed"),
        ("types:\n  Mention: {}\nsteps: []\n", 2, "duplicate type name 'Mention'"),
        ("types:\n  A:\n    features: {n: number}\nsteps: []\n", 3, "should be str, int, float, bool"),
        ("types:\n  A:\n    features: {text: str}\nsteps: []\n", 2, "'text'"),
        (BASE + "    when: {has: Mentoin}\n", 4, "Did you mean 'Mention'?"),
        (BASE + "    when: {has: Mention, where: {negatd: true}}\n", 4, "Did you mean 'negated'?"),
    ],
)
def test_invalid_descriptor_reports_line_and_fix(load_descriptor, text, line, message):
    with pytest.raises(ClinicasError) as error:
        load_descriptor(text)
    assert f"p.yaml, line {line}: " in str(error.value)
    assert message in str(error.value)


def test_outermost_override_applies_and_paths_are_relative_to_their_file(load_descriptor, write_file):
    write_file("inner/words.txt", "rash")
    write_file("words.txt", "gout")
    write_file("inner/base.yaml", BASE + "    with: {file: words.txt, words: cough}\n")
    include = "steps:\n  - include: inner/base.yaml\n"
    note = "cough fever rash gout"
    assert get_mention_texts(load_descriptor(include)(note)) == ["cough", "rash"]
    assert get_mention_texts(load_descriptor(include + "    with: {spotter: {file: words.txt}}")(note)) == [
        "cough",
        "gout",
    ]
    assert get_mention_texts(
        load_descriptor(include + "    with: {spotter.words: []}", ["spotter.words=[fever]"])(note)
    ) == ["fever", "rash"]
    assert get_mention_texts(load_descriptor(include, {"spotter.skip": True})(note)) == []
    assert load_descriptor(include, ["spotter.use=trouble"])["spotter"].name == "trouble"


def test_a_shared_resource_is_loaded_once_and_again_when_it_changes(load_descriptor, write_file):
    path = write_file("words.txt", "rash")
    step = "    with: {file: $terms}\n"
    text = f"resources: {{terms: words.txt}}\n{BASE}{step}  - use: spotter\n    name: again\n{step}"
    assert get_mention_texts(load_descriptor(text)("rash gout")) == ["rash"]
    assert sys.modules["clinicas_plugin_toy_plugin"].LOADED_PATHS.count(path) == 1
    write_file("words.txt", "gout ")
    assert get_mention_texts(load_descriptor(text)("rash gout")) == ["gout"]


def test_numbers_are_preserved_as_strings(load_descriptor):
    assert load_descriptor(BASE + "    with: {words: [780.60, 011, no], limit: 7}")["spotter"].words == (
        "780.60",
        "011",
        "no",
    )


def test_a_step_can_be_limited_to_sections(load_descriptor):
    pipeline = load_descriptor("steps:\n  - include: text\n  - use: spotter\n    sections: [Impression]\n")
    assert get_mention_texts(pipeline("HISTORY: fever.\nIMPRESSION: cough.")) == ["cough"]


def test_an_included_pipeline_can_be_limited_to_sections(load_descriptor):
    doc = load_descriptor("steps: [{include: lookup, sections: impression}]")("HISTORY: fever.\nIMPRESSION: no cough.")
    assert [(mention.text, mention.negated) for mention in doc.mentions] == [("cough", True)]


def test_skipped_documents_are_counted(load_descriptor):
    doc = load_descriptor("steps:\n  - include: text\n  - {use: spotter, sections: impresion}")("IMPRESSION: cough.")
    assert doc.remarks == {"documents with none of the `sections` of a step: spotter": 1}


def test_assertion_is_repeated_for_later_annotations(load_descriptor, write_file):
    write_file("terms.csv", "term,parent\nweak pump,heart failure\n")
    pipeline = load_descriptor(
        "resources: {lexicons: [builtin, terms.csv]}\ntypes: {Drug: {}}\nsteps:\n  - include: lookup\n"
        "  - {use: pattern, with: {type: Drug, patterns: warfarin}}\n"
        "  - {use: pattern, with: {type: Drug, patterns: aspirin}}\n"
        "  - {use: filter, with: {concepts: heart failure}}\n"
    )
    assert [step.name for step in pipeline.steps][-4:] == ["pattern", "pattern-2", "filter", "assertion-2"]
    record = clinicas.to_record(pipeline("Has a weak pump and gout. No warfarin. On aspirin."))
    actual = [(item["text"], item["affirmed"]) for item in record["mentions"] + record["annotations"]]
    assert actual == [("weak pump", True), ("warfarin", False), ("aspirin", True)]


def test_a_step_can_run_on_another_view(load_descriptor):
    doc = Document("fever")
    doc.create_view("plan", "cough")
    load_descriptor("steps:\n  - {use: tokens, view: plan}\n  - {use: spotter, view: plan}\n")(doc)
    assert (get_mention_texts(doc), get_mention_texts(doc.view("plan"))) == ([], ["cough"])


@pytest.mark.parametrize(
    ("when", "expected"),
    [
        ("{meta: {modality: [ct, MR]}}", True),
        ("{meta: {beds: 3, modality: XR}}", False),
        ("{has: Mention, where: {concept.cui: X-fever, affirmed: true}}", False),
        ("{has: Mention, where: {concept.cui: X-cough, affirmed: true}}", True),
        ("{not: {has: Mention}}", False),
        ("{any: [{meta: {beds: 4}}, {meta: {beds: 3}}]}", True),
    ],
)
def test_a_step_can_run_on_a_condition(load_descriptor, when, expected):
    doc = Document("Cough, no fever", meta={"Modality": "CT", "beds": 3})
    assert bool(load_descriptor(f"{BASE}  - use: toy-coder\n    when: {when}\n")(doc).codes) == expected


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "cp1252"])
def test_a_descriptor_may_be_saved_on_windows(write_file, encoding):
    path = write_file("p.yaml", "description: Ménière’s\r\nsteps:\r\n  - use: tokens\r\n", encoding)
    assert clinicas.load(path).description == "Ménière’s"


KEYS = ["steps", "use", "include", "with", "when", "types", "features", "name", "has", "resources", "words", "not"]
VALUES = st.recursive(
    st.sampled_from([None, True, 1, "", "tokens", "spotter", "text", "$a", "a.b", "Mention", "\0", "~x"]),
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(st.sampled_from(KEYS), inner, max_size=3),
    max_leaves=6,
)
STEPS = st.lists(st.dictionaries(st.sampled_from(KEYS), VALUES, max_size=2), max_size=2)


@example("steps: [{use: tokens}]")
@given(st.text() | VALUES.map(json.dumps) | STEPS.map(lambda steps: json.dumps({"steps": steps})))
def test_any_descriptor_loads_or_raises_clinicas_error(tmp_path_factory, text):
    path = tmp_path_factory.getbasetemp() / "fuzz.yaml"
    path.write_bytes(text.encode())
    try:
        assert clinicas.load(path, plugins=[TOYS]).name == str(path)
    except ClinicasError as error:
        assert "fuzz.yaml" in str(error)
        assert text != "steps: [{use: tokens}]"


def test_check_shows_the_flow_of_types(toy):
    rows = [line.split() for line in run_cli("check", *toy).stdout.splitlines()]
    assert ["toy-coder", "Mention", "CodeLabel"] in rows


def test_describe_and_list_come_from_the_declaration():
    assert "The words to annotate." in run_cli("describe", "spotter", "--plugin", TOYS).stdout
    assert ["spotter", "toy_plugin.py"] in [
        line.split()[:2] for line in run_cli("list", "--plugin", TOYS).stdout.split("\n")
    ]


def test_schema_validates_built_in_pipelines_and_plugin_parameters():
    schema = jsonschema.Draft202012Validator(json.loads(run_cli("schema", "--plugin", TOYS).stdout))
    for path in ROOT.glob("pipelines/*.yaml"):
        schema.validate(YAML(typ="safe").load(path))
    assert schema.is_valid({"steps": [{"use": "spotter", "with": {"words": "a", "limit": 1}}]})
    assert not schema.is_valid({"steps": [{"use": "spotter", "with": {"wrds": "a"}}]})
    assert not schema.is_valid({"steps": [{"use": "spoter"}]})
