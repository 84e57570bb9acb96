"""Each check of `check_annotator` fails on an annotator that breaks it."""

import itertools
import pickle
import random

import pytest

from clinicas import Annotator, Trainable, from_record
from clinicas.testing import check_annotator
from clinicas_types import Mention, Sentence
from toy_plugin import Memorizer, WordAnnotator

GOLD = [from_record({"text": "fever", "mentions": [{"spans": [[0, 5]]}]})]


def create_annotator(process, **members):
    members = {"name": "faulty", "gives": (Mention,), "process": lambda self, doc: process(doc), **members}
    return type("Faulty", (Trainable if "train" in members else Annotator,), members)()


def get_or_add_mention(doc, **features):
    return doc.mentions[0] if doc.mentions else doc.add(Mention(0, 0, **features))


def create_trainable(save):
    return create_annotator(
        get_or_add_mention, learns=("spans",), train=lambda self, examples, training: save(training.folder / "model")
    )


COUNTER = itertools.count()
FAULTS = [
    ("offsets_and_values", create_annotator(lambda doc: setattr(get_or_add_mention(doc), "end", 10**6))),
    ("offsets_and_values", create_annotator(lambda doc: setattr(get_or_add_mention(doc), "negated", "yes"))),
    ("empty_and_non_ascii_text", create_annotator(lambda doc: doc.text[0])),
    ("empty_and_non_ascii_text", create_annotator(lambda doc: doc.add(Mention(0, len(doc.text.encode()))))),
    ("declared_types", create_annotator(lambda doc: doc.add(Sentence(0, 0)))),
    ("batch_independence", create_annotator(lambda doc: get_or_add_mention(doc, label=str(next(COUNTER))))),
    (
        "batch_independence",
        create_annotator(get_or_add_mention, process_batch=lambda self, docs: get_or_add_mention(docs[0])),
    ),
    ("idempotence", create_annotator(lambda doc: doc.add(Mention(0, 0)))),
    ("xmi_round_trip", create_annotator(lambda doc: get_or_add_mention(doc, label="\0"))),
    ("model_persistence", create_trainable(lambda path: None)),
    ("model_persistence", create_trainable(lambda path: path.write_text(str(random.random())))),
    ("model_persistence", create_trainable(lambda path: path.write_bytes(pickle.dumps({})))),
]


@pytest.mark.parametrize(("check", "annotator"), FAULTS)
def test_faulty_annotator_fails_its_check(check, annotator):
    with pytest.raises(AssertionError, match=f"fails the check {check}"):
        check_annotator(annotator, gold=GOLD)


def test_conforming_annotators_pass():
    assert check_annotator(WordAnnotator(), before="text") is None
    assert check_annotator(Memorizer(), gold=GOLD) is None
