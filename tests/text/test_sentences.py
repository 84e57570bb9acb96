from itertools import pairwise

import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

from clinicas import ClinicasError, Document
from clinicas_text.assertion import AssertionFinder
from clinicas_types import Abbreviation, Mention, Section, Sentence, Term
from support import load_pipeline

LONG_LINE = "The patient is a pleasant woman who came today and denies any"


@pytest.mark.parametrize(
    "marked",
    [
        "No fever. ¦Has a cough.",
        "no fever. ¦has a cough",
        "Temp 38.5 today. ¦Seen by Dr. Jones vs. Mr. Lee.",
        "Takes 2 tabs p.o. b.i.d. for E. coli. ¦Low vitamin D. ¦No rash.",
        "Pt. denies pain, e.g. Angina.",
        "Has pain.¦No fever.",
        "1. Gout. ¦2. Asthma\n¦3) Rash",
        "Issues\n¦-no fever\n¦* cough\n¦• rash ¦• itch",
        "Wheezing: no\n¦rash: yes\n¦Vertigo - no\n¦Cough",
        "Imp: ? UTI or ?stone",
        "Fever? No. ¦Cough? ¦It is dry.",
        "Diabetes ...... No\n¦gout ...... Yes",
        "No edema\n  \n¦murmur heard",
        "no fever\n¦cough",
        "Denies pain or\nSOB. ¦Jaundice is\nnew.",
        f"{LONG_LINE} chest\npain.",
        f"{LONG_LINE} pain\n¦Cough is new.",
        f"{LONG_LINE.upper()} CHEST\nPAIN.",
        "Has hepatitis A\n¦No rash",
        'She said "no pain." ¦Then left… 🙂 ok!! ¦Good',
        "Denies pain and\n¦Plan: rest",
    ],
)
@pytest.mark.parametrize("line_end", ["\n", "\r\n", "\r"])
def test_sentence_boundaries(marked, line_end):
    marked = marked.replace("\n", line_end)
    sentences = load_pipeline("text")(marked.replace("¦", "")).select(Sentence)
    assert [sentence.text for sentence in sentences] == [part.strip() for part in marked.split("¦")]


def test_existing_sentences_are_preserved():
    doc = Document("One. Two.")
    doc.add(Sentence(0, 9))
    assert [sentence.text for sentence in load_pipeline("text")(doc).select(Sentence)] == ["One. Two."]


FRAGMENTS = [*"\n\r\f\t .?!:-•()#*é🙂\ufeff\x1c\x85", "FH", "Plan", "no", "1", "Aa Bb", "AB", "WOUND CARE", "pyrexia"]


@settings(derandomize=True, max_examples=500, deadline=None)
@given(st.lists(st.sampled_from(FRAGMENTS), max_size=25).map("".join) | st.text())
def test_sentences_cover_tokens_without_overlap(text):
    doc = load_pipeline("text")(text)
    sentences = [sentence.text for sentence in doc.select(Sentence)]
    assert all(doc.finder(Sentence)(begin) for begin in doc.tokens.begins)
    assert all(sentence and sentence == sentence.strip() for sentence in sentences)
    annotation_types = (Sentence, Section, Term, Abbreviation)
    assert all(left.end <= right.begin for cls in annotation_types for left, right in pairwise(doc.select(cls)))
    expected = [repr(doc.select(cls)) for cls in annotation_types]
    assert [repr(load_pipeline("text")(doc).select(cls)) for cls in annotation_types] == expected


@settings(derandomize=True, max_examples=200, deadline=None)
@given(st.lists(st.sampled_from([*"[]{}|$=,\n -", "stop", "except", "[stop]\n", "[negated forward]\n", "a"])))
@example([])
def test_cue_file_loads_or_raises_error_with_location(tmp_path_factory, parts):
    path = tmp_path_factory.mktemp("lists") / "cues.txt"
    path.write_text("".join(parts) + "\n[negated forward]\nkein")
    try:
        annotator = AssertionFinder(cues={"only": path})
        annotator.prepare()
    except ClinicasError as error:
        message = str(error)
    else:
        doc = load_pipeline("text")("Kein Fieber")
        mention = doc.add(Mention(5, 11))
        annotator.process(doc)
        assert mention.negated
        return
    assert message.startswith(f"{path}, line ")
    assert parts, "the valid cue file was rejected"
