import pytest

from clinicas import Phrases
from clinicas.text import CueRule, CueWindow, Trigger

NEGATED = (Trigger("negated"),)
RULES = Phrases(
    [
        (["no"], CueRule(forward=NEGATED, answer=NEGATED)),
        (["excluded"], CueRule(backward=NEGATED)),
        (["but"], CueRule(boundaries={"clause": "stop"})),
        (["with"], CueRule()),
    ]
)


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("no a b fever", {"negated"}),
        ("no a b c fever", set()),
        ("no cough but fever", set()),
        ("fever is excluded", {"negated"}),
        ("fever with cough excluded", set()),
        ("fever : no", {"negated"}),
        ("fever , no cough", set()),
    ],
)
def test_cue_window_effects(text, expected):
    norms = text.split()
    start = norms.index("fever")
    assert CueWindow(RULES, norms, size=3).find_effects(range(len(norms)), start, start + 1) == expected
