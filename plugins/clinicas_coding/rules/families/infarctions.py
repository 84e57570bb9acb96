"""A myocardial infarction is acute for four weeks, and old after that (guideline I.C.9.e)."""

import re

from clinicas_coding.rules.families.base import CodeFamily
from clinicas_coding.rules.statement import AFFIRMED, Note, Statement

_ACUTE_CODE, _OLD_CODE = "I21", "I25.2"
_MAX_ACUTE_DAYS = 28
_DAYS_PER_UNIT = frozendict(d=1, w=7, m=30, y=365)
_NUMBER_WORDS = "one two three four five six seven eight nine ten eleven twelve"
_COUNTS = {word: count for count, word in enumerate(_NUMBER_WORDS.split(), 1)}
_COUNTS |= {"a": 1, "last": 1, "couple of": 2, "few": 3, "several": 3}
_DURATION = rf"\b(?P<count>\d+|{'|'.join(_COUNTS)})[ -](?P<unit>day|week|wk|month|year|yr)s?"
_INTERVAL_BEFORE = re.compile(
    rf"{_DURATION} (?:status post|s/p|post|after|out from|since|ago,? s?he (?:had|suffered))[ -](?:\w+ ){{0,3}}$",
    re.IGNORECASE,
)
_INTERVAL_AFTER = re.compile(
    rf"[, (]*(?:(?:about|approximately|just|a) )*{_DURATION}(?:(?<=last week)| (?:ago|earlier|prior|previously))\b",
    re.IGNORECASE,
)
_MAX_CONTEXT_LENGTH = 60


class InfarctionFamily(CodeFamily):
    def select_sentences(self, note: Note) -> list[list[Statement]]:
        return note.find_sentences_with_match(lambda match: match.reference.code.startswith(_ACUTE_CODE))

    def update_sentence(self, note: Note, statements: list[Statement], words: list[str]) -> None:
        for statement in statements:
            is_infarction = statement.has_code(_ACUTE_CODE) and statement.mention.affirmed
            if not is_infarction or (days := _find_elapsed_days(note.doc.text, statement)) is None:
                continue
            if days <= _MAX_ACUTE_DAYS:
                statement.assertion, statement.affects_care = AFFIRMED, True
            else:
                statement.matches = self.matcher.match_code(_OLD_CODE, "an infarction more than four weeks ago")


def _find_elapsed_days(text: str, statement: Statement) -> int | None:
    """Return the interval in "one week status post MI" or "MI three months ago"."""
    begin, end = statement.mention.begin, statement.mention.end
    match = _INTERVAL_AFTER.match(text, end) or _INTERVAL_BEFORE.search(
        text, max(begin - _MAX_CONTEXT_LENGTH, 0), begin
    )
    if not match:
        return None
    count = match["count"].lower()
    return (_COUNTS.get(count) or int(count)) * _DAYS_PER_UNIT[match["unit"][0].lower()]
