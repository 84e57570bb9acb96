"""Span normalization between Clinicas and other UIMA tools."""

import re
from collections.abc import Iterable, Iterator, Sequence

from clinicas import Document
from clinicas_exchange.cas.loaded_cas import Structure
from clinicas_types import Offsets

# INCEpTION trims zero-width characters, direction marks and the byte order mark like whitespace.
_NOT_BLANK = r"[^\s\u200b-\u200f\u202a-\u202e\u2060-\u206f\ufeff]"
WORD = re.compile(f"{_NOT_BLANK}+")
_VISIBLE = re.compile(f"{_NOT_BLANK}(?:.*{_NOT_BLANK})?", re.DOTALL)


def trim_spans(text: str, spans: Iterable[Sequence[int]]) -> list[Offsets]:
    """Return `spans` without leading and trailing whitespace, dropping blank ones."""
    return [match.span() for begin, end in spans if (match := _VISIBLE.search(text, begin, end))]


def clip_overlaps(spans: Iterable[Offsets]) -> Iterator[Offsets]:
    """Yield `spans` sorted, each clipped to begin at or after the end of the previous one."""
    previous_end = 0
    for begin, end in sorted(spans):
        if end > begin and end > previous_end:
            yield begin if begin > previous_end else previous_end, end
            previous_end = end


def find_gaps(spans: Sequence[Offsets], length: int) -> list[Offsets]:
    """Return the ranges of a text of `length` that the sorted, disjoint `spans` do not cover."""
    edges = [0, *(edge for span in spans for edge in span), length]
    return [(begin, end) for begin, end in zip(edges[::2], edges[1::2], strict=True) if begin < end]


def filter_in_bounds(doc: Document, structures: Iterable[Structure]) -> Iterator[Structure]:
    length = len(doc.text)
    for structure in structures:
        if 0 <= getattr(structure, "begin", -1) < getattr(structure, "end", -1) <= length:
            yield structure
        else:
            doc.remark("annotations skipped, since they are empty or outside the text")


def get_offsets(structures: Iterable[Structure]) -> list[Offsets]:
    return [(structure.begin, structure.end) for structure in structures]
