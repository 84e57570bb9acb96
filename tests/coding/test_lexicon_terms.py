"""One row of a term table adds a term and its code."""

import pytest

import clinicas
from clinicas import ClinicasError


def load_pipeline(write_file, table):
    write_file("terms.csv", table)
    return clinicas.load(write_file("pipeline.yaml", "resources: {lexicons: terms.csv}\nsteps: [{include: entities}]"))


@pytest.mark.parametrize(
    "table", ["term,code\nzorby wobble,r42", "Term;ICD-10-CM\nzorby wobble;R42", "term,codes\nzorby wobble,ICD10CM:R42"]
)
def test_one_row_adds_a_mention_and_its_code(write_file, table):
    pipeline = load_pipeline(write_file, table)
    doc = pipeline("Has a zorby wobble.")
    assert [code.code for code in doc.codes] == ["R42"]
    assert [tuple(mention.concept.codes) for mention in doc.mentions] == [("ICD10CM:R42",)]
    assert not clinicas.get_custom_annotations(doc)
    assert not pipeline("No zorby wobble.").codes


def test_disorder_table_may_name_a_parent_under_entities(write_file):
    assert load_pipeline(write_file, "term,parent\nzorbitis,fever")("Has zorbitis.").mentions[0].text == "zorbitis"


def test_code_overrides_the_builtin_code(write_file):
    assert [code.code for code in load_pipeline(write_file, "term,code\ncough,R05.3")("Cough.").codes] == ["R05.3"]


def test_invalid_code_is_reported_with_its_line(write_file):
    with pytest.raises(ClinicasError, match=r"line 3: R42\.7 is not a billable"):
        load_pipeline(write_file, "term,code\nzorbitis,\nzorby wobble,R42.7").prepare()
