"""Encounters for screening (guideline I.C.21.c.5)."""

from clinicas_coding.code_ranges import CodeSet
from clinicas_coding.rules.families.base import CodeFamily
from clinicas_coding.rules.statement import AFFIRMED, CONCLUSION_SECTIONS, VISIT_REASON_SECTIONS, Note, Role, Statement

_SCREENING = "screening"
_SCREENING_CODES = CodeSet.parse("Z11-Z13")
_OTHER_SCREENING_CODE = "Z13.89"


class ScreeningFamily(CodeFamily):
    def select_sentences(self, note: Note) -> list[list[Statement]]:
        return note.find_sentences_with_word(_SCREENING)

    def update_sentence(self, note: Note, statements: list[Statement], words: list[str]) -> None:
        if statements[0].section not in CONCLUSION_SECTIONS | VISIT_REASON_SECTIONS:
            return
        for statement in statements:
            mention, context = statement.mention, statement.query.context
            preceding = note.get_words(statement.sentence.start, statement.extent.start)
            is_target = (_SCREENING in preceding and "for" in preceding[preceding.index(_SCREENING) :]) or (
                note.get_words(statement.extent.stop, statement.extent.stop + 1) == [_SCREENING]
            )
            is_listed = statement.role is Role.PROBLEM or statement.section in VISIT_REASON_SECTIONS
            if not (is_target and is_listed) or mention.negated or mention.historical or statement.has_code("Z"):
                continue
            match = self.statement_matcher.match_in_range(
                _SCREENING_CODES, statement.words - {_SCREENING}, frozenset({_SCREENING})
            )
            code = match.codes[0].code if match else _OTHER_SCREENING_CODE
            statement.matches, statement.assertion = self.matcher.match_code(code, "screening"), AFFIRMED
            statement.query = statement.query._replace(context=context._replace(is_generic=False))
