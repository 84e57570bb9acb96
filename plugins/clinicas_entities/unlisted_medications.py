"""The `unlisted-medications` annotator."""

import re
from collections.abc import Iterator
from functools import cached_property

from clinicas import Annotator, Document, read_text
from clinicas.text import build_overlap_test
from clinicas_entities.text_windows import DATA_DIRECTORY
from clinicas_types import Assertable, Medication, Offsets, Section

_WORD = r"[A-Za-z]{4,30}"
_LIST_ITEM = re.compile(
    r"(?:^|[,;:/]|\band\b)[ \t]*(?:(?:\d+[.)]|[-*•])[ \t]*)?([A-Z][a-z]{2,30})[ \t\r]*(?=[,;./\n]|$|and\b)", re.M
)
_STRENGTH = re.compile(r"\d\s?(?:mg|mcg)\b(?!\s?/\s?d?[lL])")
_NAME_BEFORE_STRENGTH = re.compile(rf"\b({_WORD})[ \t]+[\d.,/-]+\Z")
_MAX_NAME_DISTANCE = 45


class UnlistedMedications(Annotator):
    """Adds misspelled and rare drugs, with no concept: a word before a strength, or an item of a medication list."""

    name = "unlisted-medications"
    only_finds = True
    needs = (Section,)
    gives = (Medication,)

    @cached_property
    def _excluded_words(self) -> frozenset[str]:
        return frozenset(read_text(DATA_DIRECTORY / "non-drug-words.txt").split())

    def process(self, doc: Document) -> None:
        spans = {span for span in _find_candidates(doc) if not self._is_excluded(doc.text[slice(*span)].lower())}
        if spans:
            is_covered = build_overlap_test((other.begin, other.end) for other in doc.select(Assertable))
            doc.extend([Medication(*span, source=self.step) for span in sorted(spans) if not is_covered(*span)])

    def _is_excluded(self, word: str) -> bool:
        return word.endswith(("ed", "ing", "ly", "tion", "ment")) or not self._excluded_words.isdisjoint(
            (word, word.removesuffix("s"))
        )


def _find_candidates(doc: Document) -> Iterator[Offsets]:
    text = doc.text
    for strength in _STRENGTH.finditer(text):
        end = strength.start() + 1
        if name := _NAME_BEFORE_STRENGTH.search(text, max(end - _MAX_NAME_DISTANCE, 0), end):
            yield name.span(1)
    for section in doc.select(Section):
        if section.name == "medications":
            # The list ends at a blank line, and must contain a known drug.
            body = text[section.begin + section.body : section.end]
            begin = section.end - len(body.lstrip())
            end = begin + len(re.split(r"\n\s*\n", body.lstrip(), maxsplit=1)[0])
            if any(medication.concept and medication.begin < end for medication in doc.select(Medication, section)):
                yield from (item.span(1) for item in _LIST_ITEM.finditer(text, max(begin - 2, section.begin), end))
