"""Routine care of a healing injury takes the seventh character D, and no aftercare code (guideline I.C.19.c)."""

import re

from clinicas_coding.code_ranges import INJURY_CODES
from clinicas_coding.rules.families.base import CodeFamily
from clinicas_coding.rules.statement import AFFIRMED, ASSESSMENT_SECTIONS, VISIT_REASON_SECTIONS, Note, Role, Statement

_AFTERCARE_CODES = ("Z47.89", "Z48.0", "Z48.89")
_AFTERCARE = re.compile(
    r"\b(?:(?:suture|staple|stitch|cast)(?:e?s)? (?:removal|removed)|(?:wound|cast) (?:re)?check|aftercare"
    r"|(?:weeks?|months?) (?:out|post|status post|s/p))\b",
    re.IGNORECASE,
)
_PLANNED_OR_COMPLICATED = re.compile(
    r"\b(?:(?:in|after|at|next) (?:\d|one|two|week)|(?:removal|check),? \d|return|will|needs?|plan|schedul|rtc"
    r"|nonunion|malunion|delayed)",
    re.IGNORECASE,
)
_FIXATION = re.compile(r"\b(?:status post|s/p) (?:\w+ )?(?:orif|open reduction|pinning|nailing)\b", re.IGNORECASE)
_REMOTE = re.compile(r"\b(?:(?:19|20)\d\d|years?|remote|history|hx|healed|old)\b", re.IGNORECASE)
_SUBSEQUENT = frozenset({"subsequent", "healing"})


class InjuryAftercareFamily(CodeFamily):
    def select_sentences(self, note: Note) -> list[list[Statement]]:
        return (
            [] if note.is_study else note.find_sentences_with_match(lambda match: match.reference.code in INJURY_CODES)
        )

    def update_sentence(self, note: Note, statements: list[Statement], words: list[str]) -> None:
        injuries = [item for item in statements if item.matches and item.matches[0].reference.code in INJURY_CODES]
        if not injuries or injuries[0].section not in ASSESSMENT_SECTIONS | VISIT_REASON_SECTIONS:
            return
        text = note.get_text(injuries[0].sentence.start, injuries[0].sentence.stop)
        if _PLANNED_OR_COMPLICATED.search(text) or _REMOTE.search(text):
            return
        reasons = [*note.visit_reasons, *statements]
        aftercare = [item for item in reasons if item.has_code(*_AFTERCARE_CODES) and item.mention.affirmed]
        is_postoperative = injuries[0].section in ASSESSMENT_SECTIONS and bool(_FIXATION.match(text))
        if not (aftercare or is_postoperative or _AFTERCARE.search(text)):
            return
        for injury in injuries:
            if injury.mention.affirmed and injury.role is not Role.REPORTED:
                injury.matches = self.matcher.refine_matches(injury.matches, _SUBSEQUENT, ", in its aftercare")
                injury.assertion = AFFIRMED
                for statement in aftercare:
                    statement.combined_code = injury.matches[0].reference.code
