"""Decides how a sentence presents each of its conditions."""

from itertools import takewhile

from clinicas_coding.rules.statement import DIAGNOSIS_SECTIONS, PLAN_SECTIONS, Note, Role, Statement
from clinicas_coding.rules.vocabulary import Vocabulary

_ROLE_SECTIONS = DIAGNOSIS_SECTIONS | PLAN_SECTIONS | {"hospital_course"}


class RoleAssigner:
    def __init__(self, vocabulary: Vocabulary) -> None:
        self._vocabulary = vocabulary
        self._role_cues = vocabulary.report_cues | vocabulary.presentation_cues

    def assign_roles(self, note: Note) -> None:
        for statements in note.sentences:
            if statements[0].section in _ROLE_SECTIONS:
                self._assign_sentence_roles(note, statements)

    def _assign_sentence_roles(self, note: Note, statements: list[Statement]) -> None:
        vocabulary, start = self._vocabulary, statements[0].sentence.start
        is_prose = is_reported = False
        for statement in statements:
            words = note.get_words(start, statement.extent.start)
            # "History of" opens a problem too, so a report cue counts only in prose.
            is_prose = is_prose or not vocabulary.narrative_words.isdisjoint(words)
            for cue in filter(self._role_cues.__contains__, words):
                is_reported = cue in vocabulary.report_cues
            introducers = [word for word in words if word not in vocabulary.modifiers][-2:]
            following = note.get_words(statement.extent.stop, min(statement.extent.stop + 4, statement.sentence.stop))
            is_treated = not vocabulary.treatment_cues.isdisjoint(introducers)
            statement.is_initial = not introducers and statement is statements[0]
            statement.is_planned = any(map(vocabulary.future_cues.__contains__, takewhile(str.isalnum, following)))
            if not (is_prose or (is_treated and statement.section in PLAN_SECTIONS)):
                statement.role = Role.PROBLEM
            elif is_reported:
                statement.role = Role.REPORTED
            elif is_treated or not vocabulary.status_cues.isdisjoint(following):
                statement.role = Role.TREATED
            start = max(start, statement.extent.stop)
