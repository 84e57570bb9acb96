"""Wordings of each kind of note that clinical NLP tools commonly misread."""

import re
from pathlib import Path

import pytest

import clinicas

MENTION_MARKUP = re.compile(r"«([^«»|]+)\|?([-NF]?)»")
ESCAPES = {r"\n": "\n", r"\t": "\t", "\\\\": "\\"}
LINES = Path(__file__).with_name("note_wordings.txt").read_text("utf-8").splitlines()


@pytest.fixture(scope="module")
def unscoped_pipeline():
    return clinicas.load("clinical", {"rule-coder.scope": "all"})


def has_expected_value(mentions, flag):
    if flag == "-":
        return not any(mention.affirmed for mention in mentions)
    values = [{"": m.affirmed, "N": m.negated, "F": m.subject == "family"}[flag] for m in mentions]
    return bool(values) and all(values)


def find_errors(pipeline, line):
    """Return the mentions and codes of `line` that `pipeline` gets wrong."""
    note, _, expected_codes = line.partition(" => ")
    note = re.sub(r"\\[nt\\]", lambda escape: ESCAPES[escape[0]], note)
    doc = pipeline(MENTION_MARKUP.sub(r"\1", note))
    errors, affirmed = [], []
    for match in MENTION_MARKUP.finditer(note):
        # Extraction from HTML changes offsets, so the mention is located by its occurrence index.
        occurrence_index = MENTION_MARKUP.sub(r"\1", note[: match.start()]).count(match[1])
        begin = list(re.finditer(re.escape(match[1]), doc.text))[occurrence_index].start()
        mentions = [m for m in doc.mentions if any(b < begin + len(match[1]) and begin < e for b, e in m.spans)]
        is_merged = any(mention in affirmed for mention in mentions)
        if is_merged or not has_expected_value(mentions, match[2]):
            errors.append((match[0], [(m.text, m.source, [cue.text for cue in m.cues]) for m in mentions]))
        affirmed += [mention for mention in mentions if mention.affirmed]
    codes = [code.code for code in doc.codes]
    for expected in expected_codes.split():
        if any(code.startswith(expected[1:]) for code in codes) != (expected[0] == "+"):
            errors.append((expected, codes))
    return errors


@pytest.mark.parametrize("line", [line for line in LINES if line and not line.startswith("# ")])
def test_note_has_expected_mentions_and_codes(unscoped_pipeline, line):
    assert not find_errors(unscoped_pipeline, line)
