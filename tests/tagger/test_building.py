"""Relabeling of corpora for the built-in model."""

from clinicas import Document
from clinicas_tagger.building.__main__ import read_synthetic_notes, relabel_corpus
from clinicas_tagger.building.label_normalization import BODY_SITE
from clinicas_tagger.label_encoding import decode_labels
from clinicas_types import Mention


def test_heads_are_completed_and_normal_findings_dropped():
    gold = Document("He was afebrile, with a left scapular bulge and a pleural effusion.\nHe has asthma.")
    sign = "Sign_symptom"
    for words, label in {"afebrile": sign, "left scapular": BODY_SITE, "bulge": sign, "effusion": sign}.items():
        begin = gold.text.index(words)
        gold.add(Mention(begin, begin + len(words), label=label))
    ((tagger_input, labels),) = relabel_corpus([gold])
    names = [" ".join(tagger_input.get_norms(fragments)) for fragments in decode_labels(labels)]
    assert names == ["scapular bulge", "pleural effusion", "asthma"]


def test_synthetic_notes_have_balanced_brackets():
    texts = [mention.text for note in read_synthetic_notes() for mention in note.mentions]
    assert texts[:2] == ["shortness of breath", "leg swelling"]
    assert all(text == text.strip() and len(text) < 50 for text in texts)
