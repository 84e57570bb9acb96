import copy
import multiprocessing
import pickle
from concurrent.futures import ThreadPoolExecutor

import pytest

import clinicas
from clinicas import Document
from clinicas.pipeline.document_transfer import DocumentTransfer
from clinicas_types import Annotation, Concept, Mention, Term
from support import load_pipeline

TEXTS = [f"FINDINGS: No effusion. Heart attack {number} days ago.\nIMPRESSION: Pneumonia." for number in range(600)]


def transfer_documents(*docs):
    transfer = DocumentTransfer([])
    return transfer.deserialize_documents(pickle.loads(pickle.dumps(transfer.serialize_documents(list(docs)))))


def describe_document(doc):
    return clinicas.to_record(doc), doc.tokens, sorted((repr(item), item.text) for item in doc.select(Annotation))


def create_document():
    doc = Document("Cough and fever.")
    doc.add(Mention(0, 5, concept=Concept(0, 5, name="Cough")))
    return doc


def test_workers_return_the_same_annotations_as_ordinary_pickling():
    pipeline = load_pipeline("clinical")
    expected = pickle.loads(pickle.dumps(list(pipeline.pipe(TEXTS))))
    actual = list(pipeline.pipe(TEXTS, workers=2))
    assert actual[0].select(Term)
    with ThreadPoolExecutor(4) as executor:
        assert list(executor.map(describe_document, actual)) == list(map(describe_document, expected))


def test_small_input_starts_no_worker_and_is_not_modified():
    doc = Document("Pneumonia.")
    results = load_pipeline("clinical").pipe([doc], workers=2)
    child_processes = set(multiprocessing.active_children())
    assert next(results).mentions
    assert set(multiprocessing.active_children()) <= child_processes
    assert not doc.mentions


@pytest.mark.parametrize("copy_document", [copy.deepcopy, lambda doc: transfer_documents(doc)[0]])
def test_document_can_be_copied_before_its_annotations_are_loaded(copy_document):
    (doc,) = transfer_documents(create_document())
    assert describe_document(copy_document(doc)) == describe_document(create_document())


def test_annotations_are_loaded_after_the_rest_of_the_batch_is_freed():
    doc = transfer_documents(create_document(), create_document())[1]
    doc.add(Mention(10, 15))
    assert [mention.text for mention in doc.mentions] == ["Cough", "fever"]
    assert doc.mentions[0].concept is doc.select(Concept)[0]


def test_reference_to_another_view_is_preserved():
    doc = create_document()
    doc.create_view("translation", "Toux").add(Mention(0, 4, concept=doc.mentions[0].concept))
    (result,) = transfer_documents(doc)
    assert result.view("translation").mentions[0].concept.text == "Cough"


def test_annotation_in_reader_state_keeps_its_identity():
    doc = create_document()
    doc.reader_state = doc.mentions
    (result,) = transfer_documents(doc)
    assert result.reader_state[0] is result.mentions[0]


def test_unpicklable_factories_and_private_attributes_are_not_transferred():
    doc = create_document()
    doc.mentions[0]._callback = lambda: None
    doc.defer(Term, lambda: [Term(0, 5, normal="cough")])
    (result,) = transfer_documents(doc)
    assert [term.text for term in result.select(Term)] == ["Cough"]
    assert not hasattr(result.mentions[0], "_callback")
