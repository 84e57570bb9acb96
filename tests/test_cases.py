"""Short notes that cover common errors of clinical NLP tools. The expected values are model-labelled."""

import json
import re

import pytest

import clinicas
from support import ROOT, load_pipeline


def read_cases(name):
    return [json.loads(line) for line in (ROOT / "tests/data" / name).read_text("utf-8").splitlines()]


NOTE_CASES = read_cases("notes.jsonl")
CASES = read_cases("cases.jsonl") + read_cases("coding.jsonl") + NOTE_CASES
CASES += [{**case, "pipeline": "disorders"} for case in CASES if case["pipeline"] == "lookup"]
MAX_EXTRA_CHARACTERS = 12  # a matching span may be this much longer than the expected text


def find_matching_mentions(record, expected):
    """Return the mentions of `record` that cover the text of the `expected` mention."""
    if "pieces" in expected:
        return [
            m for m in record["mentions"] if m["text"] == expected["text"] and len(m["spans"]) == expected["pieces"]
        ]
    occurrences = list(re.finditer(re.escape(expected["text"]), record["text"]))
    begin, end = occurrences[expected.get("occurrence", 1) - 1].span()
    max_length = end - begin + MAX_EXTRA_CHARACTERS
    return [
        mention
        for mention in record["mentions"]
        if any(
            span_begin <= begin and end <= span_end <= span_begin + max_length
            for span_begin, span_end in mention["spans"]
        )
    ]


@pytest.mark.parametrize("case", CASES, ids=lambda case: f"{case['pipeline']}-{case['id']}")
def test_note_has_expected_mentions_and_codes(case):
    record = clinicas.to_record(load_pipeline(case["pipeline"])(case["text"]))
    for expected in case.get("mentions", ()):
        values = {key: value for key, value in expected.items() if key not in ("text", "pieces", "occurrence")}
        matches = find_matching_mentions(record, expected)
        assert matches, f"no mention of {expected['text']}"
        assert all(values.items() <= mention.items() for mention in matches), matches
    codes = [code["code"] for code in record["codes"]]
    assert len(record["mentions"]) == case.get("mentions_exactly", len(record["mentions"]))
    assert sorted(codes) == sorted(case.get("codes_exactly", codes))
    assert set(case.get("codes_include", ())) <= set(codes)
    assert not [code for code in codes if code.startswith(tuple(case.get("codes_exclude", ())))]


@pytest.fixture(scope="module")
def unscoped_pipeline():
    return clinicas.load("clinical", {"rule-coder.scope": "all"})


@pytest.mark.parametrize("case", [case for case in NOTE_CASES if "codes_exclude" in case], ids=lambda case: case["id"])
def test_excluded_codes_are_absent_in_every_scope(unscoped_pipeline, case):
    codes = [code.code for code in unscoped_pipeline(case["text"]).codes]
    assert not [code for code in codes if code.startswith(tuple(case["codes_exclude"]))]
