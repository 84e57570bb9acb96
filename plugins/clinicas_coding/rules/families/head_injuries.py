"""The sixth character of an intracranial injury: the duration of the loss of consciousness."""

import re

from clinicas_coding.rules.families.base import CodeFamily
from clinicas_coding.rules.statement import Note, Statement

_UNKNOWN_DURATION_CODE = re.compile(r"S06\...9.")
_MAX_MINUTES = frozendict({"1": 30, "2": 59, "3": 359, "4": 1440})
"""By sixth character. The code for a longer duration depends on the outcome."""


class HeadInjuryFamily(CodeFamily):
    def select_sentences(self, note: Note) -> list[list[Statement]]:
        return note.find_sentences_with_match(lambda match: match.reference.code.startswith("S06"))

    def update_sentence(self, note: Note, statements: list[Statement], words: list[str]) -> None:
        for statement in statements:
            code = statement.matches[0].reference.code if statement.matches else ""
            if _UNKNOWN_DURATION_CODE.match(code) and (minutes := note.unconscious_minutes) is not None:
                character = next((key for key, limit in _MAX_MINUTES.items() if minutes <= limit), code[-2])
                timed_code = code[:-2] + character + code[-1]
                if timed_code in self.code_book:  # a concussion has no code for more than 30 minutes
                    statement.matches = self.matcher.match_code(timed_code, "the duration of unconsciousness")
