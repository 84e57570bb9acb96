"""A postprocedural hemorrhage, hematoma or seroma is coded in the chapter of its body system (guideline I.C.19.g.5)."""

from operator import attrgetter

from clinicas_coding.code_ranges import CodeSet
from clinicas_coding.rules.body_systems import COMPLICATIONS, BodySystem, load_body_systems
from clinicas_coding.rules.families.base import CodeFamily
from clinicas_coding.rules.statement import Note, Statement
from clinicas_coding.rules.synonyms import CONTINUATION
from clinicas_coding.rules.term_index import CUSTOM_TERM, TITLE
from clinicas_coding.rules.vocabulary import SIDES

_COMPLICATIONS = frozenset(COMPLICATIONS)
_RETAINED_CODES = CodeSet.parse("J95.0 K94 N99.5 O00-O9A T81.1 T82-T86")
"""Shock, and the complications of devices, stomas and childbirth, have other codes."""
_TEMPORAL_LINKS = frozenset({"after", "following", "post"})
_PHRASE_ENDS = _TEMPORAL_LINKS | {"and", "with", ";"}
_MAX_DISTANCE = 8
"""Tokens from a complication to its site or operation."""
_get_head_word = attrgetter("query.context.head_word")


class PostproceduralBleedingFamily(CodeFamily):
    def select_sentences(self, note: Note) -> list[list[Statement]]:
        return [
            statements
            for statements in note.sentences
            if not _COMPLICATIONS.isdisjoint(map(_get_head_word, statements))
        ]

    def update_sentence(self, note: Note, statements: list[Statement], words: list[str]) -> None:
        for statement in statements:
            if _get_head_word(statement) in _COMPLICATIONS and not _has_final_code(statement):
                self._code_complication(note, statement)

    def _code_complication(self, note: Note, statement: Statement) -> None:
        table, sentence, extent = load_body_systems(), statement.sentence, statement.extent
        window = range(max(extent.start - 2, sentence.start), min(extent.stop + _MAX_DISTANCE, sentence.stop))
        if "postprocedural" in statement.words:
            operation = table.find_operation(note, sentence)
            # A collection, or a bleeding site, may belong to any of the note's operations.
            if _get_head_word(statement) == "hemorrhage" and self.vocabulary.sites.isdisjoint(statement.words):
                operation = operation or table.find_main_operation(note)
        elif not (operation := _find_preceding_operation(note, statement)):
            return
        site_stop = next((index for index in window[2:] if _PHRASE_ENDS & {*note.get_words(index, index + 1)}), None)
        site = table.find_site(note, range(window.start, site_stop or window.stop))
        if system := site or operation:
            code = system.get_complication_code(_get_head_word(statement), operation)
            sides = SIDES.intersection(note.get_words(window.start, window.stop))
            statement.matches = self.matcher.match_code(code, "a postprocedural complication, by body system", sides)


def _has_final_code(statement: Statement) -> bool:
    origins = (CUSTOM_TERM, TITLE) if statement.is_complete else CUSTOM_TERM
    return bool(statement.combined_code) or any(
        match.reference.code in _RETAINED_CODES or match.reason.startswith(origins) for match in statement.matches
    )


def _find_preceding_operation(note: Note, statement: Statement) -> BodySystem | None:
    """Return the system of the operation in "hematoma after thyroidectomy" or "post-thyroidectomy hematoma"."""
    table, sentence, extent = load_body_systems(), statement.sentence, statement.extent
    start = max(extent.start - 3, sentence.start)
    if note.doc.tokens.norms[start : start + 2] == ["post", ""]:
        return table.find_operation_at(note, start + 2, extent.stop)
    # Bleeding with a specific code, such as menorrhagia, may only follow the operation in time (guideline I.B.16).
    if _get_head_word(statement) == "hemorrhage" and statement.matches and not statement.has_code("R58"):
        return None
    # In "subdural hematoma s/p craniotomy", the operation is the treatment.
    links = _TEMPORAL_LINKS - {"post"} if statement.matches else _TEMPORAL_LINKS
    if links.isdisjoint(note.get_words(extent.stop, min(extent.stop + 1, sentence.stop))):
        return None
    start = extent.stop + 1
    while note.canonical[start : start + 1] == [CONTINUATION]:
        start += 1
    return table.find_operation_at(note, start, sentence.stop)
