"""Complications of devices, implants, grafts, stomas and transplants (guidelines I.B.16 and I.C.19.g)."""

from functools import cached_property

from clinicas_coding.code_ranges import CodeSet
from clinicas_coding.rules.code_matcher import CodeMatch
from clinicas_coding.rules.device_complications import Complication, ComplicationFinder, load_complication_finder
from clinicas_coding.rules.families.base import CodeFamily
from clinicas_coding.rules.statement import Note, Statement
from clinicas_coding.rules.term_index import CUSTOM_TERM, INCLUSION_TERM, TITLE
from clinicas_coding.rules.vocabulary import SIDES

_COMPLICATIONS = CodeSet.parse("I25.7 I25.81 I70.3-I70.7 J95.0 K94 K95 M97 N99.5 T80.2 T82-T86")
_LOCATION_DISTANCE = 5
"""Tokens between a complication and a site or side that refines its code."""


class DeviceFamily(CodeFamily):
    @cached_property
    def _finder(self) -> ComplicationFinder:
        return load_complication_finder(self.vocabulary)

    def select_sentences(self, note: Note) -> list[list[Statement]]:
        starts = {item.term.start for item in self._finder.find_complications(note.doc)}
        return [items for items in note.sentences if not starts.isdisjoint(items[0].sentence)] if starts else []

    def update_sentence(self, note: Note, statements: list[Statement], words: list[str]) -> None:
        if any(map(_has_authoritative_code, statements)):
            return
        coded: list[Statement] = []
        extent = range(statements[0].extent.start, max(item.extent.stop for item in statements))
        for complication in self._finder.find_nearby_complications(note.doc, extent):
            for owner in _find_overlapping(statements, complication.term)[:1]:
                if owner not in coded:
                    own_matches = self.matcher.find_matches(owner.query) if complication.has_own_code else ()
                    owner.matches = tuple([item for item in own_matches if item.reference.code not in _COMPLICATIONS])
                    coded.append(owner)
                owner.matches = self._match_complication(note, owner.sentence, complication) + owner.matches
                owner.combined_code = ""
                for device in _find_overlapping(statements, complication.device):
                    if device not in coded and owner.matches:
                        device.combined_code = owner.matches[0].reference.code
                        owner.evidence += device.evidence

    def _match_complication(self, note: Note, sentence: range, complication: Complication) -> tuple[CodeMatch, ...]:
        span = complication.span
        words = note.get_words(
            max(span.start - _LOCATION_DISTANCE, sentence.start), min(span.stop + _LOCATION_DISTANCE, sentence.stop)
        )
        location = frozenset([*words, complication.site]) & (self.vocabulary.sites | SIDES)
        context = self.vocabulary.add_hypernyms(location | {"subsequent"}.intersection(words))
        return self.matcher.match_code(complication.code, "a complication of a device or graft", context)


def _has_authoritative_code(statement: Statement) -> bool:
    """Return whether a custom term, or an official term that spans the sentence, gives the complication code."""
    origins = (CUSTOM_TERM, TITLE, INCLUSION_TERM) if statement.is_complete else CUSTOM_TERM
    return any(item.reference.code in _COMPLICATIONS and item.reason.startswith(origins) for item in statement.matches)


def _find_overlapping(statements: list[Statement], span: range) -> list[Statement]:
    return [item for item in statements if item.extent.start < span.stop and span.start < item.extent.stop]
