"""`Pipeline.of` applies the same checks as a descriptor."""

import pytest

import clinicas
from clinicas import ClinicasError, Document, Pipeline
from toy_plugin import WordAnnotator


@pytest.fixture(scope="module")
def lookup():
    return clinicas.load("lookup")


@pytest.mark.parametrize("text", ["Cough.", Document("Cough.")])
def test_missing_input_type_is_rejected(lookup, text):
    pipeline = Pipeline.of(lookup["dictionary"])
    with pytest.raises(ClinicasError, match="'dictionary' needs Token annotations"):
        pipeline(text)
    with pytest.raises(ClinicasError, match="'dictionary' needs Token annotations"):
        list(pipeline.pipe([text]))


def test_document_may_provide_the_input_type(lookup):
    pipeline = Pipeline.of(lookup["dictionary"])
    docs = pipeline.pipe(clinicas.load("text").pipe(["Cough.", " "]))
    assert [[mention.text for mention in doc.mentions] for doc in docs] == [["Cough"], []]


def test_wrong_step_order_is_rejected(lookup):
    with pytest.raises(ClinicasError, match="Move it after 'tokens'"):
        Pipeline.of(lookup["dictionary"], lookup["tokens"])
    with pytest.raises(ClinicasError, match="Move it after 'dictionary'"):
        Pipeline.of(*(lookup[name] for name in ("tokens", "sentences", "assertion", "dictionary")))


def test_assertion_is_repeated_for_later_mentions(lookup):
    first_steps = lookup["tokens"], lookup["sentences"], WordAnnotator(words="fever")
    pipeline = Pipeline.of(*first_steps, lookup["assertion"], lookup["dictionary"])
    assert [mention.affirmed for mention in pipeline("No cough.").mentions] == [False]


def test_duplicate_step_names_are_numbered(lookup):
    pipeline = Pipeline.of(lookup["tokens"], WordAnnotator(words="cough"), WordAnnotator(words="fever"))
    assert [mention.source for mention in pipeline("cough fever").mentions] == ["spotter", "spotter-2"]
