"""Overlap tests and merging for half-open `(begin, end)` spans of characters or tokens."""

from bisect import bisect_left
from collections.abc import Callable, Iterable, Iterator
from itertools import accumulate, chain, starmap
from operator import ge
from typing import NamedTuple

from clinicas_types import Offsets


class SpanLists(NamedTuple):
    """Sorted spans as parallel lists, which is much cheaper than one annotation per span."""

    begins: list[int]
    ends: list[int]


def iterate_offsets(spans: Iterable[Offsets]) -> Iterator[int]:
    """Yield every offset of each of `spans`, in input order. An offset in several spans is repeated."""
    return chain.from_iterable(starmap(range, spans))


def collect_offsets(spans: Iterable[Offsets]) -> set[int]:
    """Return the offsets that `spans` cover. Faster than `set(iterate_offsets(spans))` for one or two spans."""
    return {offset for begin, end in spans for offset in range(begin, end)}


def build_overlap_test(spans: Iterable[Offsets]) -> Callable[[int, int], bool]:
    """Return an O(log n) predicate: whether any of `spans` begins before `end` and ends after `begin`."""
    sorted_spans = sorted(spans)
    max_ends = [0, *accumulate((end for _, end in sorted_spans), max)]
    return lambda begin, end: max_ends[bisect_left(sorted_spans, (end,))] > begin


def merge_spans(spans: Iterable[Offsets], should_merge: Callable[[int, int], object] = ge) -> list[Offsets]:
    """Merge consecutive `spans` where `should_merge(previous_end, begin)` is true. `spans` is not sorted first.

    The default merges sorted spans that overlap or are adjacent.
    """
    merged: list[Offsets] = []
    for begin, end in spans:
        if merged and should_merge(merged[-1][1], begin):
            merged[-1] = (merged[-1][0], max(end, merged[-1][1]))
        else:
            merged.append((begin, end))
    return merged
