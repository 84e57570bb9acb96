import pickle
from concurrent.futures import ThreadPoolExecutor

import pytest
from hypothesis import given
from hypothesis import strategies as st

import clinicas
from clinicas import Document, to_record
from clinicas_types import Annotation, Assertable, Concept, Cue, Mention, Sentence, Span

FRAGMENTS = [
    *("no ", "possible ", "history of ", "mother had ", "if ", " was ruled out", ", ", " or ", ". ", "\n"),
    *("fever", "chest pain", "heart is mildly enlarged", "n/v/d", "pulmonary embolism (PE) ", "PE", "Family History: "),
]
TEXTS = st.lists(st.sampled_from(FRAGMENTS), max_size=10).map(" ".join)


@pytest.fixture(scope="module")
def lookup():
    return clinicas.load("lookup")


def annotate_objects(pipeline, text):
    """Run `pipeline`, and create the objects after each step."""
    doc = Document(text)
    for step in pipeline.steps:
        step.process_batch([doc])
        doc.select(Annotation)
    return doc


def describe_annotations(doc):
    return sorted((repr(item), repr(item.get_targets()), item.text) for item in doc.select(Annotation))


@given(texts=st.lists(TEXTS, min_size=1, max_size=3), include_text=st.booleans())
def test_columns_give_the_same_results_as_objects(lookup, texts, include_text):
    for text, doc in zip(texts, lookup.pipe(texts), strict=True):
        expected = annotate_objects(lookup, text)
        assert to_record(doc, include_text) | {"id": ""} == to_record(expected, include_text)
        assert {Concept, Cue, Mention, Span} & set(doc.types) == {Concept, Cue, Mention, Span} & set(expected.types)
        assert describe_annotations(doc) == describe_annotations(expected)


def test_a_record_needs_no_objects(lookup):
    doc = lookup("No fever. The heart is mildly enlarged.")
    assert [mention["negated"] for mention in to_record(doc)["mentions"]] == [True, False]
    assert doc.get_mention_columns() is not None


@pytest.mark.parametrize("annotation_type", [Annotation, Assertable, Mention, Concept, Cue, Span])
def test_selection_creates_the_objects_once(lookup, annotation_type):
    doc = lookup("No fever.")
    selection = doc.select(annotation_type)
    assert selection
    assert doc.get_mention_columns() is None
    assert doc.select(annotation_type) == selection
    assert doc.mentions[0].cues[0].scope.text == "fever."


@pytest.mark.parametrize(
    "convert",
    [lambda doc: pickle.loads(pickle.dumps(doc)), lambda doc: Document.from_cas(doc.cas)],
    ids=["pickle", "cas"],
)
def test_conversions_retain_the_mentions(lookup, convert):
    assert [(item.text, item.negated) for item in convert(lookup("No fever.")).mentions] == [("fever", True)]


def test_added_mentions_join_the_columns(lookup):
    doc = lookup("No fever today.")
    doc.add(Mention(9, 14))
    assert [item["text"] for item in to_record(doc)["mentions"]] == ["fever", "today"]


def test_a_restricted_document_hides_columns_outside_its_spans(lookup):
    doc = lookup("No fever. Has asthma.")
    restricted = doc.restrict_to([tuple(zip(*doc.get_spans(Sentence), strict=True))[1]])
    assert [item["text"] for item in to_record(restricted)["mentions"]] == ["asthma"]


def test_records_share_no_lists(lookup):
    first, second = to_record(lookup("No fever. No fever."))["mentions"]
    assert not any(isinstance(value, list) and value is second[key] for key, value in first.items())


def test_threads_select_the_same_mentions(lookup):
    doc = lookup("No gout. Possible asthma. " * 3000)
    with ThreadPoolExecutor(2) as executor:
        assert list(executor.map(lambda _: len(doc.mentions), range(2))) == [6000, 6000]
