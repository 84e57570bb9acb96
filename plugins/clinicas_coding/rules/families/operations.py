"""The status after an operation, and the aftercare of a joint replacement (guidelines I.C.21.c.3 and I.C.21.c.7)."""

import re

from clinicas_coding.rules.families.base import CodeFamily
from clinicas_coding.rules.statement import CONCLUSION_SECTIONS, Note, Role, Statement
from clinicas_types import Assertable

_JOINT_REPLACEMENT, _AFTERCARE_CODE = "Z96.6", "Z47.1"
_AFTERCARE = re.compile(
    r"\baftercare\b|\b(?:days?|weeks?) (?:out|post|status post|s/p)|\bpost-?op\w* (?:visit|check|day)", re.IGNORECASE
)
_STATUS = re.compile(r"\b(?:stable|doing well|functioning|continue|aftercare|post-?op)", re.IGNORECASE)
_PLANNED = re.compile(r"\b(?:candidate|eval|list|plan|schedul|pre-?op|await|consider|workup|refer)", re.IGNORECASE)
_HISTORICAL = Assertable(historical=True)


class OperationFamily(CodeFamily):
    def select_sentences(self, note: Note) -> list[list[Statement]]:
        if note.is_study:
            return []
        return note.find_sentences_with_match(lambda match: self.matcher.has_attribute(match, "operation"))

    def update_sentence(self, note: Note, statements: list[Statement], words: list[str]) -> None:
        operation = statements[0]
        if not (operation.section in CONCLUSION_SECTIONS and operation.role is Role.PROBLEM and operation.matches):
            return
        text = note.get_text(operation.sentence.start, operation.sentence.stop)
        is_operation = self.matcher.has_attribute(operation.matches[0], "operation") and operation.mention.affirmed
        if not is_operation or operation.is_planned or _PLANNED.search(text):
            return
        if _STATUS.search(text):
            operation.assertion = _HISTORICAL  # "kidney transplant, stable" has been performed
        if operation.has_code(_JOINT_REPLACEMENT) and _AFTERCARE.search(text) and len(statements) == 1:
            operation.assertion = _HISTORICAL
            operation.matches = self.matcher.match_code(_AFTERCARE_CODE, "aftercare") + operation.matches
