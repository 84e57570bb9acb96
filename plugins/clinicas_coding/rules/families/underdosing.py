"""A prescribed drug that the patient takes less often than prescribed, or stopped (guideline I.C.19.e.5.c)."""

import re

from clinicas import Phrases
from clinicas_coding.code_book import CodeBook
from clinicas_coding.rules.families.substances import Substance, build_substance_code
from clinicas_coding.rules.findings import Finding, build_rule_findings
from clinicas_coding.rules.statement import CONCLUSION_SECTIONS, Note

_CUE_WORDS = frozenset(
    {"taking", "take", "using", "ran", "run", "missed", "missing", "skipping", "rationing", "noncompliance", "afford"}
)
_CUE_BEFORE = re.compile(
    # Without a possessive, "not taking aspirin" does not imply a prescription.
    r"(?:(?:(?:\bnot|n't)(?: been)?|\bstopped|\bquit) (?:taking|using) (?:his|her|their)"
    r"|\b(?:(?:ran|has run) out of|(?:missed|missing|skipping) (?:\w+ ){0,2}doses? of|skipping|rationing"
    r"|forg[eo]t\w* to take|non-?(?:complian|adheren)\w+ (?:with|to)|(?:cannot|can't|unable to) afford)"
    r"(?: his| her| their| the)?) $",
    re.IGNORECASE,
)
_NOT_UNDERDOSING = re.compile(
    r"\b(?:if|when|den\w+|never|(?:no|not|n't) (?:\w+ )?(?:missed|missing|skipping|run)|avoid|advised|instructed"
    r"|directed|told|per|held|hold\w*|discontinued|needed|prn|history|previously|last year)\b",
    re.IGNORECASE,
)
_REASONS = (
    ("Z91.120", re.compile(r"\b(?:cost|afford|expens|financ|copay|insurance)", re.IGNORECASE)),
    ("Z91.138", re.compile(r"\bforg[eo]t", re.IGNORECASE)),
    ("Z91.128", re.compile(r"\b(?:side effect|on (?:his|her|their) own|stopped|quit)", re.IGNORECASE)),
)
_OTHER_REASON_CODE = "Z91.148"
_UNDERDOSING_CHARACTER = "6"
_MAX_CUE_LENGTH = 60


def code_underdosing(note: Note, code_book: CodeBook, substances: Phrases[Substance]) -> list[Finding]:
    """Return the codes of the drug and of the reason in "not taking his amlodipine because of cost"."""
    text, tokens, findings = note.doc.text, note.doc.tokens, []
    for section, begin, end in note.find_sentence_spans(_CUE_WORDS):
        if section not in CONCLUSION_SECTIONS or _NOT_UNDERDOSING.search(text, begin, end):
            continue
        reason_code = next((code for code, pattern in _REASONS if pattern.search(text, begin, end)), _OTHER_REASON_CODE)
        for start, stop, substance in substances.find(tokens.norms, tokens.get_overlapping_indexes(begin, end)):
            name_begin, name_end = tokens.get_offsets(start, stop)
            cue = _CUE_BEFORE.search(text, max(begin, name_begin - _MAX_CUE_LENGTH), name_begin)
            if cue and (drug_code := build_substance_code(code_book, substance, _UNDERDOSING_CHARACTER)):
                for code in (drug_code, reason_code):
                    findings += build_rule_findings(code_book, code, "underdosing", [(cue.start(), name_end)])
    return findings
