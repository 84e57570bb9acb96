"""Parameters that list data files add to the built-in data, unless they are given as `{only: ...}`."""

import pickle

import pytest

import clinicas
from clinicas import ClinicasError
from clinicas.components.parameters import is_sources_field
from clinicas.components.registry import get_registry
from clinicas.pipeline.serialization import save_pipeline
from clinicas_text.assertion import AssertionFinder

NOTE = "No pneumonia. Zilch asthma."


@pytest.fixture
def cues_path(write_file):
    return write_file("cues.txt", "[negated forward]\nzilch\n")


def load_with_cues(write_file, value, header=""):
    return clinicas.load(
        write_file("p.yaml", f"{header}steps: [{{include: lookup, with: {{assertion.cues: {value}}}}}]")
    )


def get_negations(pipeline):
    return [mention.negated for mention in pipeline(NOTE).mentions]


@pytest.mark.parametrize(
    ("header", "value", "expected"),
    [
        ("", "cues.txt", [True, True]),
        ("", "[cues.txt]", [True, True]),
        ("", "[builtin, cues.txt]", [True, True]),
        ("", "{only: cues.txt}", [False, True]),
        ("", "[]", [False, False]),
        ("format: 1\n", "[cues.txt]", [False, True]),
        ("format: 1\n", "[builtin, cues.txt]", [True, True]),
    ],
)
@pytest.mark.usefixtures("cues_path")
def test_meaning_is_preserved_by_saving(write_file, tmp_path, header, value, expected):
    pipeline = load_with_cues(write_file, value, header)
    assert get_negations(pipeline) == expected
    (tmp_path / "model").mkdir()
    save_pipeline(pipeline, tmp_path / "model")
    assert get_negations(clinicas.load(tmp_path / "model")) == expected


def test_override_of_format_1_descriptor_adds(write_file, cues_path):
    path = write_file("old.yaml", "format: 1\nsteps: [{include: lookup}]")
    assert get_negations(clinicas.load(path, {"assertion.cues": [str(cues_path)]})) == [True, True]


def test_replacement_is_preserved_by_step_reference_and_pickle(write_file, cues_path):
    steps = "[{include: lookup, with: {assertion.cues: {only: cues.txt}}}, "
    steps += "{use: assertion, name: second, with: {cues: $assertion.cues}}]"
    annotator = clinicas.load(write_file("p.yaml", f"steps: {steps}"))["second"]
    assert annotator.cues == (cues_path,)
    assert AssertionFinder(cues=pickle.loads(pickle.dumps(annotator)).cues).cues == (cues_path,)


@pytest.mark.parametrize(
    ("value", "message"), [("{olny: cues.txt}", r"\{only: \[FILE\]\}"), ("{only: missing.txt}", "does not exist")]
)
def test_invalid_value_error_has_location(write_file, value, message):
    with pytest.raises(ClinicasError, match=f"p.yaml, line 1.*{message}"):
        load_with_cues(write_file, value)


def test_every_list_that_defaults_to_builtin_adds():
    fields = [
        (cls.name, name, info)
        for cls in get_registry().annotators
        for name, info in cls.model_fields.items()
        if info.default == ("builtin",)
    ]
    assert fields
    assert [(annotator, name) for annotator, name, info in fields if not is_sources_field(info)] == []
