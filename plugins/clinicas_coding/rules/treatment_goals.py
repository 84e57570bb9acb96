"""Distinguishes a weight loss that the clinician advises from one that the patient has."""

import re

from clinicas_coding.rules.statement import Note

_WEIGHT_LOSS_CODE = "R63.4"
_THERAPY = (
    r"(?:(?<!poor )diet(?:ary (?:changes?|modifications?))?|exercise|(?-i:PT)|physical (?:therapy|activity)"
    r"|physiotherapy|lifestyle changes?|nsaids?|cpap|ppi|bracing|ice|tylenol|acetaminophen|ibuprofen|naproxen"
    r"|\w+ (?:cessation|restriction|modification)s?|(?:low[\w -]{1,15}|dash|healthy|mediterranean) diet)"
)
_SEPARATOR = r"(?:,? (?:and|&|\+) |, |/)"
_GOAL_CUE = (
    r"(?:(?:recommend|encourag|advis|emphasi[sz]|attempt|suggest)\w*|try|continue|counsel\w* (?:on|about|regarding)"
    r"|work(?:ing)? on|benefit from|importance of|aim for|goal(?: of| is)?|modification,? including"
    r"|(?:treat|manage)d? with)"
)
_GOAL_MODIFIER = r"(?:a|some|gradual|modest|continued|further|(?:\d+(?:-\d+)? ?(?:%|lbs?|pound|kg)))"
_GOAL_PREFIX = re.compile(
    rf"\b(?:{_GOAL_CUE}:? (?:{_GOAL_MODIFIER} )*|{_THERAPY}{_SEPARATOR}|intentional )$", re.IGNORECASE
)
_GOAL_SUFFIX = re.compile(
    r"(?: (?:is|was|were|strongly|also))* (?:advised|encouraged|recommended|counsel|program|goal|medication|surgery"
    r"|effort|plan(?= (?:discussed|reviewed)|[.,])|(?:would|will|should|may) (?:help|improve|benefit))"
    rf"|(?:,? (?:and|&|\+) |/| (?:through|via) ){_THERAPY}\b(?! intolerance)"
    rf"|, {_THERAPY}\b(?! (?!and |or |control|program|regimen|daily|as |for |\w+ed\b(?<!related)(?<!unchanged))\w)",
    re.IGNORECASE,
)
_FINDING = re.compile(r"\b(?:unintentional|unintended|unexplained|abnormal|involuntary|despite)\b", re.IGNORECASE)
_MAX_CONTEXT_LENGTH = 80


def mark_goals(note: Note) -> None:
    """Make the mention in "weight loss, PT and NSAIDs" generic."""
    text = note.doc.text
    for statement in note.statements:
        if statement.matches and statement.matches[0].reference.icd10 == _WEIGHT_LOSS_CODE:
            begin, end = statement.mention.begin, statement.mention.end
            start = max(note.doc.tokens.begins[statement.sentence.start], begin - _MAX_CONTEXT_LENGTH)
            is_goal = _GOAL_PREFIX.search(text, start, begin) or _GOAL_SUFFIX.match(text, end)
            if is_goal and not _FINDING.search(text, start, end):
                statement.query = statement.query._replace(context=statement.query.context._replace(is_generic=True))
