"""Vaccines administered at the visit (guideline I.C.21.c.2)."""

import re

from clinicas_coding.code_book import CodeBook
from clinicas_coding.rules.findings import Finding, build_rule_findings
from clinicas_coding.rules.statement import CONCLUSION_SECTIONS, PLAN_SECTIONS, Note

_CARE_SECTIONS = CONCLUSION_SECTIONS | PLAN_SECTIONS
_NAMES = (
    "vaccine|vaccination|immunization|tdap|dtap|td|mmr|ipv|hib|pcv13|pcv15|pcv20|pcv21|ppsv23"
    "|shingrix|prevnar|pneumovax|gardasil|fluzone|pediarix|varivax"
)
_TRIGGER_WORDS = frozenset({*_NAMES.split("|"), "shot", "booster", "hepatitisvaccine"})
_DISEASE = "(?:flu|influenza|tetanus|covid(?:-19)?|pneumonia|pneumococcal|shingles|hpv|rsv)"
_VACCINE = (
    rf"\b(?:{_NAMES}|hep(?:atitis)? [ab](?= #| given| administered)"
    rf"|{_DISEASE} (?:shot|booster))s?\b"
)
_GAP = r",?(?: (?!discuss|counsel|review|offer|about|regarding|information|handout|prescription)\S+){0,5}? "
_ADMINISTERED = re.compile(
    rf"{_VACCINE}{_GAP}(?:given|administered)\b|\b(?:given|gave|administered):?{_GAP}{_VACCINE}"
    rf"|^\W*(?:plan\W+)?(?:{_DISEASE} )?{_VACCINE} today",
    re.IGNORECASE,
)
_RECEIVED = re.compile(
    rf"{_VACCINE}{_GAP}(?:updated|done|received)\b|\b(?:received?|got|give){_GAP}{_VACCINE}", re.IGNORECASE
)
_TODAY = re.compile(r"\b(?:today|this visit|in (?:the )?(?:office|clinic))\b", re.IGNORECASE)
_EXCLUSION = re.compile(
    r"\b(?:no(?! (?:adverse|reaction|complication))|not|never|none|if|declin\w+|refus\w+|defer\w+|due|up.to.date"
    r"|recommend\w*|should|consider|will(?! .{0,60}today)|to be|next|after(?! (?:\w+ )?(?:consent|counsel))"
    r"|last|ago|yesterday|previous\w*|prior|already|earlier|since|history|at (?:birth|age)"
    r"|(?:19|20)\d\d|\d+/\d+/\d+|(?:in|on) (?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)\w*"
    r"|pharmacy|elsewhere|outside|(?:his|her) (?:son|daughter|wife|husband|child))\b",
    re.IGNORECASE,
)
"""The vaccine is refused, planned or past, or was given elsewhere or to a relative."""
_CLAUSE = re.compile(
    r"(?:(?!\bbut\b|, (?:\w+ ){0,3}(?:declin|refus|defer|due|up to|will|next|no|return|follow))[^;])+", re.IGNORECASE
)


def code_vaccination(note: Note, code_book: CodeBook) -> list[Finding]:
    """Return Z23 for each vaccine that is administered at this visit."""
    spans = [
        clause.span()
        for section, begin, end in note.find_sentence_spans(_TRIGGER_WORDS)
        for clause in _CLAUSE.finditer(note.doc.text, begin, end)
        if _is_administered(" ".join(clause[0].split()), section)
    ]
    return build_rule_findings(code_book, "Z23", "a vaccine administered at this visit", spans)


def _is_administered(clause: str, section: str) -> bool:
    if _TODAY.search(clause):
        return bool(_ADMINISTERED.search(clause) or _RECEIVED.search(clause)) and not _EXCLUSION.search(clause)
    return section in _CARE_SECTIONS and bool(_ADMINISTERED.search(clause)) and not _EXCLUSION.search(clause)
