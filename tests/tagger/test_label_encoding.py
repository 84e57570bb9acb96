"""Conversion between spans and labels."""

from collections import Counter
from itertools import pairwise

import pytest
from hypothesis import given
from hypothesis import strategies as st

from clinicas_tagger.label_encoding import TRANSITION_MASK, decode_labels, encode_mentions, to_label_ids
from clinicas_tagger.tagger_input import TaggerInput, merge_fragments
from clinicas_tagger.training import encode_gold
from support import load_pipeline

LENGTH = 12
FRAGMENT = st.tuples(st.integers(0, LENGTH - 1), st.integers(1, 3)).map(lambda p: (p[0], min(LENGTH, p[0] + p[1])))
MENTION = st.lists(FRAGMENT, min_size=1, max_size=3).map(merge_fragments)


@pytest.mark.parametrize(
    ("labels", "mentions"),
    [
        ("OSBEBIE", [((1, 2),), ((2, 4),), ((4, 7),)]),
        ("LlLH", [((0, 1), (3, 4)), ((2, 4),)]),  # chest and abdominal pain
        ("LLllH", [((0, 2), (4, 5))]),  # left atrium is moderately dilated
        ("HHRrR", [((0, 3),), ((0, 2), (4, 5))]),  # injection site pain, redness
    ],
)
def test_encoding_examples(labels, mentions):
    assert encode_mentions(mentions, len(labels)) == labels
    assert decode_labels(labels) == mentions


@given(st.sets(MENTION, max_size=6))
def test_labels_are_valid_and_encode_only_input_mentions(mentions):
    labels = encode_mentions(mentions, LENGTH)
    assert len(labels) == LENGTH
    assert set(decode_labels(labels)) <= mentions
    assert not any(TRANSITION_MASK[pair] for pair in pairwise(to_label_ids(f"O{labels}O")))


@given(MENTION.filter(lambda mention: len(mention) <= 2))
def test_mention_with_one_or_two_fragments_round_trips(mention):
    assert decode_labels(encode_mentions([mention], LENGTH)) == [mention]


def run_round_trip(text, draw_mentions):
    [tagger_input], warning_counts = TaggerInput.from_documents([load_pipeline("text")(text)], ()), Counter()
    gold = draw_mentions(tagger_input)
    return (
        gold,
        {
            tagger_input.to_spans(fragments)
            for fragments in decode_labels(encode_gold(tagger_input, gold, warning_counts))
        },
        warning_counts,
    )


TEXT = st.lists(st.sampled_from([*" \n\r\f.,-/(é🙂\u0301", "pain", "İß", "3.5", "Crohn's", "\n\n"]), min_size=2).map(
    "".join
)


@given(TEXT, st.data())
def test_token_aligned_spans_round_trip(text, data):
    def draw_mentions(tagger_input):
        boundaries = [
            sorted(data.draw(st.sets(st.integers(sentence.start, sentence.stop))))
            for sentence in tagger_input.sentences
        ]
        return {tagger_input.to_spans((fragment,)) for indexes in boundaries for fragment in pairwise(indexes)}

    gold, decoded, warning_counts = run_round_trip(text, draw_mentions)
    assert decoded == gold
    assert not warning_counts


@given(TEXT, st.data())
def test_every_span_round_trips_or_is_counted(text, data):
    offsets = st.sets(st.integers(0, len(text)), min_size=2, max_size=4).map(sorted)
    mentions = st.sets(offsets.map(lambda bounds: tuple(zip(bounds[::2], bounds[1::2], strict=False))), max_size=4)
    gold, decoded, warning_counts = run_round_trip(text, lambda _: data.draw(mentions))
    assert len(gold - decoded) <= warning_counts.total()
