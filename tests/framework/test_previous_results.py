import pytest

import clinicas
from clinicas_types import Cue, Relation
from support import load_pipeline

TEXT = "Gout and asthma. No fever."


def get_sources(annotations):
    return [annotation.source for annotation in annotations]


@pytest.mark.parametrize("output_format", ["jsonl", "xmi"])
def test_blocked_term_loses_its_mention_and_code(write_file, tmp_path, output_format):
    first = load_pipeline("clinical")(TEXT)
    assert len(first.codes) == 2
    clinicas.write([first], tmp_path / "first", format=output_format)
    lexicons = ["builtin", str(write_file("terms.csv", "term,block\ngout,yes\n"))]
    updated = clinicas.load("clinical", {"resources.lexicons": lexicons})
    (second,) = updated.pipe(clinicas.read(tmp_path / "first", format=output_format))
    assert [mention.text for mention in second.mentions] == ["asthma", "fever"]
    assert clinicas.to_record(second)["codes"] == clinicas.to_record(updated(TEXT))["codes"]


def test_annotations_from_people_and_other_tools_are_retained():
    mentions = [{"spans": [[0, 2]], "source": source} for source in (None, "ctakes", "crf", "dictionary-2")]
    codes = [{"code": "A", "source": source} for source in (None, "reviewer", "rule-coder")]
    doc = load_pipeline("lookup")(clinicas.from_record({"text": "Xy.", "mentions": mentions, "codes": codes}))
    assert (get_sources(doc.mentions), get_sources(doc.codes)) == ([None, "ctakes"], [None, "reviewer"])


@pytest.mark.parametrize(("source", "expected_count"), [("linker", 0), ("reviewer", 1)])
def test_relation_is_removed_or_keeps_its_arguments(source, expected_count):
    doc = load_pipeline("lookup")(TEXT)
    first, second, _ = doc.mentions
    doc.add(Relation(0, 4, category="site", head=first, tail=second, source=source))
    load_pipeline("lookup")(doc)
    assert (len(doc.select(Relation)), doc.mentions.count(first), len(doc.mentions)) == (
        expected_count,
        expected_count,
        3,
    )


def test_pipeline_that_needs_mentions_retains_previous_ones():
    doc = load_pipeline("assertion")(load_pipeline("clinical")(TEXT))
    assert (len(doc.mentions), len(doc.codes)) == (3, 2)


def test_second_run_in_place_equals_the_first():
    doc = load_pipeline("clinical")(TEXT)
    expected = clinicas.to_record(doc)
    assert clinicas.to_record(load_pipeline("clinical")(doc)) == expected
    assert len(doc.select(Cue)) == 1


def test_result_columns_of_a_previous_table_are_replaced(tmp_path):
    first = load_pipeline("clinical")(clinicas.Document(TEXT, "1", {"status": "final"}))
    clinicas.write([first], tmp_path / "first.csv")
    (second,) = load_pipeline("clinical").pipe(clinicas.read(tmp_path / "first.csv"))
    assert second.meta == {"status": "final"}
