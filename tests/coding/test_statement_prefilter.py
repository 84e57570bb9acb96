"""The category prefilter of the statement matcher rejects only text that has no match."""

import pytest

import clinicas


@pytest.fixture(scope="module")
def annotator():
    return clinicas.load("clinical")["index-terms"]


def find_accepted_text(annotator, text):
    doc = clinicas.Document(text)
    doc.tokens = clinicas.Tokens.from_text(text)
    (canonical,) = annotator.vocabulary.canonicalizer.canonicalize_documents([doc])
    limit = annotator._statement_matcher.find_match_limit(canonical, 0, len(canonical))
    return text if limit == len(canonical) else text[: doc.tokens.begins[limit]]


def test_rejected_titles_and_terms_have_no_match(annotator):
    entries = [entry for _, entry in annotator.code_book.items()][::10]
    texts = [text for entry in entries for text in (entry.title, *entry.terms) if len(text) < 150]
    rejected = [text for text in texts if find_accepted_text(annotator, text) != text]
    assert not list(filter(annotator._statement_matcher.match_text, rejected))


def test_a_word_of_another_category_ends_the_accepted_text(annotator):
    assert find_accepted_text(annotator, "type 2 diabetes with foot ulcer") == "type 2 diabetes with foot ulcer"
    assert find_accepted_text(annotator, "gout and glaucoma") == "gout and "
