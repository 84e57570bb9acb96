import re
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import clinicas
from clinicas import ClinicasError, Document, Pipeline
from clinicas_text.assertion import AssertionFinder
from clinicas_types import Assertable, Cue, Mention, Span
from support import load_pipeline

MENTION_MARKUP = re.compile(r"<([^<>|]+)\|?([A-Z]*)>")
LINES = Path(__file__).with_name("assertions.txt").read_text("utf-8").splitlines()


def parse_markup(note):
    """Return a document of `note` without markup, with a mention for each `<text|FLAGS>`."""
    doc = Document(MENTION_MARKUP.sub(r"\1", note))
    for match in MENTION_MARKUP.finditer(note):
        begin = len(MENTION_MARKUP.sub(r"\1", note[: match.start()]))
        doc.add(Mention(begin, begin + len(match[1])))
    return doc


def format_flags(mention):
    values = [mention.negated, mention.uncertain, mention.historical, mention.conditional, mention.generic]
    values += [mention.subject == "family", mention.subject == "other"]
    return "".join(flag for flag, value in zip("NUHCGFO", values, strict=True) if value)


def build_pipeline(tmp_path, cues):
    path = tmp_path / "cues.txt"
    path.write_text(cues, "utf-8")
    steps = [step.annotator for step in load_pipeline("text").steps]
    return Pipeline.of(*steps, AssertionFinder(cues=["builtin", path]))


@pytest.mark.parametrize("line", [line for line in LINES if line and not line.startswith("#")])
def test_assertion_values(line):
    for line_end in ("\n", "\r\n"):
        note = line.replace(r"\n", line_end)
        doc = load_pipeline("assertion")(parse_markup(note))
        assert [(mention.text, format_flags(mention)) for mention in doc.mentions] == MENTION_MARKUP.findall(note)


def test_mentions_share_cue_with_scope():
    doc = load_pipeline("assertion")(parse_markup("No evidence of <fever> or <rash> but tired."))
    (cue,) = doc.select(Cue)
    assert (cue.text, cue.effect, cue.scope.text) == ("No", "negated", "evidence of fever or rash")
    assert [mention.cues for mention in doc.mentions] == [(cue,), (cue,)]


def test_section_cue_is_heading():
    (mention,) = load_pipeline("assertion")(parse_markup("Allergies:\n<rash>")).mentions
    assert {cue.text for cue in mention.cues} == {"Allergies:"}


def test_cue_between_fragments_applies_to_mention():
    doc = Document("The atrium is not dilated.")
    doc.add(Mention.from_spans([(4, 10), (18, 25)]))
    assert load_pipeline("assertion")(doc).mentions[0].negated


def test_only_prefix_cues_apply_inside_mention():
    doc = Document("No appetite. Possible stone.")
    doc.extend([Mention(0, 11, source="crf"), Mention(13, 27, source="crf")])
    assert [format_flags(mention) for mention in load_pipeline("assertion")(doc).mentions] == ["", "U"]


def test_custom_assertable_type_is_classified():
    class Smoking(Assertable):
        pass

    doc = Document("Denies smoking.")
    doc.add(Smoking(7, 14))
    assert load_pipeline("assertion")(doc).select(Smoking)[0].negated


def test_input_values_and_cues_are_replaced():
    input_mention = {"spans": [[4, 9]], "negated": True, "cues": [{"span": [0, 3], "effect": "negated"}]}
    doc = load_pipeline("assertion")(clinicas.from_record({"text": "Has fever.", "mentions": [input_mention]}))
    assert doc.mentions[0].affirmed
    assert doc.mentions[0].unlabelled == ("concept",)
    assert not doc.select(Cue)


def test_later_file_adds_and_overrides_cues(tmp_path):
    custom_pipeline = build_pipeline(
        tmp_path, "[negated forward]\nkein{e|}\n[ignore]\npossible\n[uncertain sections]\nplan"
    )
    doc = custom_pipeline(parse_markup("Keine <Angina>. Possible <gout>. No <rash>.\nPlan: <asthma>"))
    assert [format_flags(mention) for mention in doc.mentions] == ["N", "", "N", "U"]


def test_later_file_adds_and_overrides_skipped_words(tmp_path):
    custom_pipeline = build_pipeline(tmp_path, "[skip]\nduly\n[uncertain forward]\nclinically")
    doc = custom_pipeline(parse_markup("<Gout> was duly excluded by MRI. Clinically <asthma>."))
    assert [format_flags(mention) for mention in doc.mentions] == ["N", "U"]


@pytest.mark.parametrize(
    ("cues", "message"),
    [
        ("\n[negatd forward]\nno", "line 2: unknown label 'negatd'.*negated"),
        ("[negated]\nno", "line 1: a label needs exactly one of"),
        ("[forward]\nno", "line 1: 'forward' needs an effect"),
        ("no", r"line 1: put a \[label\]"),
        ("[stop]\nbut {also", "line 2: each { needs"),
        ("[stop]\n$verbs", "line 2: undefined variable 'verbs'"),
        ("[stop]\n" + "{a|b}" * 40, "line 2: .* limit"),
        ("[stop]\nbut\n[negated forwrd\nno", "line 3: a label"),
    ],
)
def test_cue_file_error_has_line_number(tmp_path, cues, message):
    with pytest.raises(ClinicasError, match=message):
        build_pipeline(tmp_path, cues)("text")


FRAGMENTS = [
    "no",
    "<fever>",
    "<no rash>",
    "or",
    "and",
    ",",
    ":",
    "(",
    ")",
    "?",
    "-",
    "+",
    "\n",
    "\n- ",
    ".",
    "FH:",
    "if",
]
FRAGMENTS += ["mother", "resolved", "with", "is", "not", "vs", "history of", "denies:", "é🙂"]
FRAGMENTS += ["*", "really", "worried that her", "for 2 days"]


@settings(derandomize=True, max_examples=300, deadline=None)
@given(st.lists(st.sampled_from(FRAGMENTS), max_size=14).map(" ".join))
def test_every_value_has_cue_and_annotator_is_idempotent(note):
    assertion_pipeline = load_pipeline("assertion")
    doc = assertion_pipeline(parse_markup(note))
    for mention in doc.mentions:
        assert len(mention.cues) == len(format_flags(mention))
        assert all(cue.scope.begin < mention.end and mention.begin < cue.scope.end for cue in mention.cues)
    record, spans = clinicas.to_record(doc), repr(doc.select(Span))
    assert clinicas.to_record(assertion_pipeline(doc)) == record
    assert repr(doc.select(Span)) == spans
    assert repr(assertion_pipeline(clinicas.from_record(record)).select(Span)) == spans
