"""Code book search and concept lineage, through `Pipeline.terminology`."""

import pytest

import clinicas
import support


def search_codes(query, limit=10, **meta):
    return support.load_pipeline("clinical").terminology.get_code_searcher().search_codes(query, meta, limit)


@pytest.mark.parametrize(
    ("query", "expected_code"),
    [
        ("j189", "J18.9"),
        (" J18.9 ", "J18.9"),
        ("S93.401D", "S93.401D"),
        ("pneumonia", "J18.9"),
        ("personal history of breast cancer", "Z85.3"),
        ("fracture distal radius left", "S52.502A"),
        ("HTN", "I10"),
        ("chronic systolic chf", "I50.22"),
        ("pain knee left", "M25.562"),
        ("hypothyroidism unspec", "E03.9"),
    ],
)
def test_first_result(query, expected_code):
    assert search_codes(query)[0].code == expected_code


def test_category_lists_its_children_and_a_leaf_its_seventh_characters():
    results = {result.code: result.billable for result in search_codes("J18")}
    assert results == {"J18": False, "J18.0": True, "J18.1": True, "J18.2": True, "J18.8": True, "J18.9": True}
    assert [result.code for result in search_codes("S93.401")] == ["S93.401A", "S93.401D", "S93.401S"]


@pytest.mark.parametrize("query", ["", " . ", '"', "zzzz OR *", "title:zzzz NEAR(", "\0", "😀"])
def test_query_syntax_is_literal(query):
    assert search_codes(query) == []


def test_result_has_the_edition_of_the_note_and_the_instructions():
    [result] = search_codes("E11.22", limit=1, date="2026-01-15")
    assert result.edition.startswith("FY2026")
    assert "N18" in result.notes["Use additional code"]


def test_concept_lineage():
    terminology = support.load_pipeline("clinical").terminology
    concept, *ancestors = terminology.get_concept_lineage("bacterial pneumonia")
    assert concept.id == "C0004626"
    assert "C0032285" in [ancestor.id for ancestor in ancestors]
    assert not terminology.get_concept_lineage("no such concept")


def test_pipeline_without_a_coder_has_no_searcher():
    assert clinicas.Pipeline.of().terminology.get_code_searcher() is None
