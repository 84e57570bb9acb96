"""An exported form of a note has the same sections, sentences and assertion values as the clean note."""

import re
import textwrap

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from clinicas import Document
from clinicas_text.layout import get_layout
from clinicas_types import Section, Sentence
from support import load_pipeline

NOTE = """HISTORY OF PRESENT ILLNESS

She came to the clinic this morning with a cough, and on direct questioning she denies any recent chest pain, \
hemoptysis, night sweats, weight loss, or shortness of breath. There is no history of asthma or of recurrent \
Lyme disease in the years since she moved to the coast.

FAMILY HISTORY

Colon cancer in her father
Glaucoma

REVIEW OF SYSTEMS

Skin: No rash
Neurologic: Headache since Monday

ASSESSMENT AND PLAN

1. Acute bronchitis
2. Type 2 diabetes.
- Continue metformin."""


def wrap_lines(text):
    return "\n".join(textwrap.fill(line, 60) for line in text.split("\n"))


LINE_BREAKS = [
    " ",
    ",",
    ", ",
    "\\n",
    "\\r\\n",
    "\\\\n",
    "\\.br\\",
    "_x000D_\n",
    "<br/>",
    "&#10;",
    "\r\r\n",
    "\n\n",
    "\v",
]
FORMS = {repr(line_break): NOTE.replace("\n", line_break) for line_break in LINE_BREAKS} | {
    "collapsed": " ".join(NOTE.split()),
    "no-break spaces": NOTE.replace(" ", "\xa0"),
    "wrapped": wrap_lines(NOTE),
    "double-spaced and wrapped": wrap_lines(NOTE).replace("\n", "\n\n"),
    "markdown": re.sub(r"denies|No\b|Skin:|Acute bronchitis|FAMILY HISTORY", r"**\g<0>**", NOTE),
}


def describe_mentions(text):
    doc = load_pipeline("lookup")(Document(text))
    assert doc.text == text
    find_section, find_sentence = doc.finder(Section), doc.finder(Sentence)
    return [
        (m.concept.name, m.negated, m.subject, find_section(m.begin).name, find_sentence(m.begin).text.strip("*")[:2])
        for m in doc.mentions
    ]


@pytest.mark.parametrize("form", FORMS)
def test_form_has_same_mentions_as_clean_note(form):
    expected = describe_mentions(NOTE)
    assert len(expected) > 12
    assert describe_mentions(FORMS[form]) == expected


@pytest.mark.parametrize(
    "text",
    [
        "Denies Fever,Chills,Cough and rash",
        "Takes 1,200 mg p.o., Tylenol, etc., Motrin",
        r"Saved in C:\notes today",
        "BP <120 and HR >60, a<b, x_1 and y_2, 2*3*4",
        "1. Diabetes type 2. Stable on metformin",
    ],
)
def test_ordinary_text_is_unchanged(text):
    assert get_layout(Document(text)).plain_text == text


@pytest.mark.parametrize(
    "text",
    ["He was sent to ENT for ASSESSMENT of tinnitus.", "See the Family History form", "NO FAMILY HISTORY OF GOUT"],
)
def test_heading_words_inside_sentence_start_no_section(text):
    assert load_pipeline("text")(text).select(Section) == []


def test_line_end_hyphen_joins_only_known_words():
    tokens = load_pipeline("text")("left-\nsided diver-\r\nticulitis").tokens
    assert tokens.words == ["left", "-", "sided", "diverticulitis"]
    assert tokens.get_offsets(3, 4) == (12, 29)


FRAGMENTS = [*"\n\r ,.:*_-\\\xa0", "\\n", "<br>", "&nbsp;", "â€™t", "1. ", "2. ", "PLAN", "No", "de-\nnies", "a" * 40]


@settings(derandomize=True, max_examples=300, deadline=None)
@given(st.lists(st.sampled_from(FRAGMENTS), max_size=30).map("".join))
def test_layout_preserves_offsets(text):
    doc = load_pipeline("text")(Document(text))
    assert len(get_layout(doc).text) == len(get_layout(doc).plain_text) == len(text)
    assert all(
        text[begin] == word[0]
        for begin, word in zip(doc.tokens.begins, doc.tokens.words, strict=True)
        if word[0].isalpha() and "â" not in text
    )
