"""Convert MetaMap offsets to document offsets, validating each span against the text."""

import re
import unicodedata
from bisect import bisect_right
from collections.abc import Iterator, Sequence

from clinicas import Memo
from clinicas_concepts.metamap.parser import Hit, Record

_PARAGRAPH_START = re.compile(r"(?:\A\s*\n|\n\s*\n|\r\n)(?=[^\r\n])")
_PARAGRAPH_LOOKAHEAD = 20


def _transliterate_character(code: int) -> str:
    base = unicodedata.normalize("NFKD", chr(code))[0]
    if base == "\n" or (base.isascii() and base.isprintable()):
        return base
    return {"‘": "'", "’": "'", "“": '"', "”": '"', "–": "-", "—": "-", "‐": "-"}.get(base, " ")


_ASCII = Memo(_transliterate_character)


def to_ascii(text: str) -> str:
    """Return `text` transliterated to ASCII, preserving offsets."""
    return text.translate(_ASCII)


def _build_offset_maps(text: str) -> list[Sequence[int]]:
    """Return candidate maps from MetaMap offsets to offsets in `text`, for UTF-16 and line ending differences."""

    def build_offset_map(widths: dict[int, int]) -> list[int]:
        return [index for index in range(len(text) + 1) for _ in range(widths.get(index, 1))]

    def find_widths(pattern: str, width: int) -> dict[int, int]:
        return {match.start(): width for match in re.finditer(pattern, text)}

    utf16_widths = find_widths("[\U00010000-\U0010ffff]", 2)
    line_ends = [find_widths(r"(?<!\r)\n", 2), find_widths(r"(?<=\r)\n", 0)]
    changes = [utf16_widths, *(utf16_widths | change for change in line_ends if change)]
    return [range(len(text) + 1), *(build_offset_map(change) for change in changes if change)]


def _sort_alphanumerics(text: str) -> list[str]:
    return sorted(re.findall("[a-z0-9]", to_ascii(text).lower()))


def _iterate_matching_hits(hits: list[Hit], text: str, offsets: Sequence[int], origin: int) -> Iterator[Hit]:
    for hit in hits:
        if hit.spans and all(0 <= begin < end < len(offsets) - origin for begin, end in hit.spans):
            spans = sorted((offsets[origin + begin], offsets[origin + end - 1] + 1) for begin, end in set(hit.spans))
            fragments = [text[begin:end] for begin, end in spans]
            is_trimmed = all(fragment and fragment == fragment.strip() for fragment in fragments)
            letters = _sort_alphanumerics("".join(fragments))
            if is_trimmed and letters and letters in map(_sort_alphanumerics, hit.texts):
                yield hit._replace(spans=tuple(spans))


def align_hits(records: list[Record], text: str) -> list[Hit]:
    """Return the hits that match `text`, in its offsets. A record's offsets may be relative to a paragraph."""
    paragraphs = [match.end() for match in _PARAGRAPH_START.finditer(text)]
    alignments = (_align_records(records, text, offset_map, paragraphs) for offset_map in _build_offset_maps(text))
    return max(map(list, alignments), key=len)


def _align_records(records: list[Record], text: str, offset_map: Sequence[int], paragraphs: list[int]) -> Iterator[Hit]:
    origins = [0, *(bisect_right(offset_map, start - 1) for start in paragraphs)]
    next_index = 0
    for record in records:
        best: list[Hit] = []
        lookahead = range(next_index, min(next_index + _PARAGRAPH_LOOKAHEAD, len(origins)))
        for index in (*lookahead, max(next_index - 1, 0), 0):
            matching = list(_iterate_matching_hits(record.hits, text, offset_map, origins[index]))
            if len(matching) > len(best):
                best, next_index = matching, index + 1
            if len(best) == len(record.hits):
                break
        yield from best
