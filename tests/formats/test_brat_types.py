"""Features, references and relations in brat, and other details of corpus formats."""

from collections import Counter

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import clinicas
from clinicas import Document
from clinicas_types import Measurement, Medication, Mention, Relation
from entity_documents import Regimen, build_entity_document, summarize_annotations
from support import get_shared_path
from uima_samples import write_documents


@settings(max_examples=40, deadline=None)
@given(st.text('a ;="[\\\n\t\u2028') | st.just("None"))
def test_annotations_round_trip(tmp_path_factory, note):
    doc = build_entity_document(note)
    directory = write_documents([doc], "brat", tmp_path_factory.mktemp("brat") / "out")
    (restored,) = clinicas.read(directory, types=[Regimen])
    assert summarize_annotations(restored) == summarize_annotations(doc)
    assert not doc.remarks and not restored.remarks


def test_configuration_declares_relations_and_attributes(tmp_path):
    directory = write_documents([build_entity_document()], "brat", tmp_path / "out")
    lines = (directory / "annotation.conf").read_text().splitlines()
    assert {"reason\tArg1:<ENTITY>, Arg2:<ENTITY>", "laterality\tArg:AnatomicalSite, Value:left|right|bilateral"} < {
        *lines
    }
    assert "Relation" not in lines


@pytest.mark.parametrize("separator", "\xa0\t")
def test_text_column_has_the_exact_text(tmp_path, separator):
    doc = Document(f"chest{separator}pain", "note")
    doc.add(Mention(0, 10))
    directory = write_documents([doc], "brat", tmp_path / "out")
    assert (directory / "note.ann").read_text("utf-8") == f"T1\tDisorder 0 10\t{doc.text}\n"
    assert [mention.text for doc in clinicas.read(directory) for mention in doc.mentions] == [doc.text]


def test_maccrobat_labels_become_entities_and_relations():
    docs = list(clinicas.read(get_shared_path("data/maccrobat")))
    categories = Counter(relation.category for doc in docs for relation in doc.select(Relation))
    assert sum(len(doc.select(Medication)) for doc in docs) == 1080
    assert categories["severity"] == 352 and categories["site"] > 2000
    measurement = next(item for doc in docs for item in doc.select(Measurement) if item.value is not None)
    assert "value" not in measurement.unlabelled and "name" in measurement.unlabelled


def test_pubtator_hyphen_is_no_concept(tmp_path):
    (tmp_path / "a.pubtator").write_text("1|t|Gout\n1|a|\n1\t0\t4\tGout\tDisease\t-\n")
    assert [mention.concept for doc in clinicas.read(tmp_path / "a.pubtator") for mention in doc.mentions] == [None]
