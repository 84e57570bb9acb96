import gc
import weakref

import pytest
from hypothesis import example, given
from hypothesis import strategies as st

import clinicas
from clinicas_types import Sentence, Token

FRAGMENTS = [
    *("no ", "chest ", "pain", "cough", "non-", "bilious vomiting", "Denies:", "not", ", ", ". ", "\n", " - ", "+ "),
    *("resolved", "These include ", "Risks were explained", "His mother is ill. She has ", "FAMILY HISTORY:\n"),
    *("diver-\nticulitis", "adverse effects ", "include ", "verify clinically", "atrial fibrillation (AF)", " AF "),
]


@pytest.fixture(scope="module")
def lookup():
    return clinicas.load("lookup")


@given(st.lists(st.lists(st.sampled_from(FRAGMENTS), max_size=6).map("".join), min_size=2, max_size=4))
@example(["no chest", "pain"])
@example(["Denies:", "cough"])
@example(["cough", "", "Verify clinically."])
@example(["Risks were explained.", "These include pain."])
def test_a_document_has_the_same_result_alone_and_in_a_batch(lookup, texts):
    expected = [clinicas.to_record(lookup(text))["mentions"] for text in texts]
    docs = list(map(clinicas.Document, texts))
    for step in lookup.steps:  # unlike `pipe`, this does not retry a failed batch
        step.process_batch(docs)
    assert [clinicas.to_record(doc)["mentions"] for doc in docs] == expected


def test_a_subclass_that_overrides_process_is_called_for_every_document(lookup):
    class RemarkingDictionary(type(lookup["dictionary"])):
        def process(self, doc):
            super().process(doc)
            doc.remark("called")

    pipeline = clinicas.Pipeline.of(lookup["tokens"], lookup["sentences"], RemarkingDictionary())
    for doc in pipeline("gout"), *pipeline.pipe(["gout", "cough"]):
        assert (doc.remarks, len(doc.mentions)) == ({"called": 1}, 1)


def test_a_document_does_not_retain_the_tokens_of_its_batch(lookup):
    first, second = lookup.pipe(["gout", "cough"])
    reference = weakref.ref(second.tokens)
    del second
    gc.collect()
    assert reference() is None and first.tokens.words == ["gout"]


def test_building_the_cas_between_steps_changes_no_code():
    doc = clinicas.Document("Assessment: Gout. Lyme, malaria, and dengue panel.")
    for step in clinicas.load("clinical").steps:
        step.process_batch([doc])
        assert doc.cas.sofa_string == doc.text
    assert [code.code for code in doc.codes] == ["M10.9"]


def test_imported_tokens_with_punctuation_are_coded():
    doc = clinicas.Document("Assessment: Acne.")
    doc.extend([Token(0, 11), Token(12, 17)])
    assert [code.code for code in clinicas.load("clinical")(doc).codes] == ["L70.9"]


def test_a_sentence_boundary_inside_a_token_splits_no_term(lookup):
    doc = clinicas.Document("Has chest pain.")
    doc.extend([Sentence(0, 12), Sentence(12, 15)])
    assert [mention.text for mention in lookup(doc).mentions] == ["chest pain"]


@pytest.mark.parametrize(("term", "expected_count"), [("ward pnuemonia", 1), ("pnuemonia ward", 0)])
def test_only_the_first_word_of_a_custom_term_is_exempt_from_correction(write_file, term, expected_count):
    pipeline = clinicas.load("lookup", {"resources.lexicons": write_file("terms.csv", f"term\n{term}\n")})
    assert len(pipeline("Has pnuemonia.").mentions) == expected_count
