"""Span operations, compared with brute force on seeded random spans."""

import random
from itertools import groupby

import pytest

from clinicas.text.spans import build_overlap_test, collect_offsets, iterate_offsets, merge_spans

OFFSETS = range(40)


def generate_span_lists():
    generator = random.Random(0)
    for _ in range(200):
        begins = generator.choices(range(30), k=generator.randrange(8))
        yield [(begin, begin + generator.randint(1, 8)) for begin in begins]


def get_covered_offsets(spans):
    return {offset for offset in OFFSETS if any(begin <= offset < end for begin, end in spans)}


def test_iterate_offsets_preserves_order_and_duplicates():
    assert list(iterate_offsets([(4, 6), (2, 2), (0, 1), (5, 7)])) == [4, 5, 0, 5, 6]


def test_collect_offsets_matches_brute_force():
    for spans in generate_span_lists():
        assert collect_offsets(spans) == get_covered_offsets(spans)


def test_overlap_test_matches_brute_force():
    for spans in generate_span_lists():
        has_overlap, covered = build_overlap_test(iter(spans)), get_covered_offsets(spans)
        for begin in OFFSETS:
            for end in (begin + 1, begin + 2, begin + 9):
                assert has_overlap(begin, end) == bool(covered.intersection(range(begin, end)))


@pytest.mark.parametrize("max_gap", [0, 1, 3])
def test_merge_spans_matches_brute_force(max_gap):
    for spans in generate_span_lists():
        gaps = [(end, begin) for _, end in spans for begin, _ in spans if begin - end <= max_gap]
        covered = get_covered_offsets(spans + gaps)
        runs = [list(run) for is_covered, run in groupby(OFFSETS, covered.__contains__) if is_covered]
        expected = [(run[0], run[-1] + 1) for run in runs]
        assert merge_spans(sorted(spans), lambda end, begin: begin - end <= max_gap) == expected
        assert max_gap or merge_spans(sorted(spans)) == expected


def test_merge_spans_preserves_input_order():
    text = "chest\npain and cough"
    spans = [(15, 20), (0, 5), (6, 10)]
    assert merge_spans(spans, lambda end, begin: text[end:begin] == "\n") == [(15, 20), (0, 10)]
