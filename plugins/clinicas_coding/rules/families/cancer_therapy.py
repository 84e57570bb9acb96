"""Encounters for chemotherapy and immunotherapy (guideline I.C.2.e)."""

import re

from clinicas_coding.code_book import CodeBook
from clinicas_coding.code_ranges import CodeSet
from clinicas_coding.rules.findings import Finding, Priority, build_rule_findings
from clinicas_coding.rules.statement import Note

_MALIGNANCIES = CodeSet.parse("C00-C96")
_IMMUNOTHERAPY = r"immunotherapy|\w+mab|keytruda|opdivo"
_THERAPY_VISIT = re.compile(
    r"\b(?:(?:here|presents|presenting|returns|admitted|admission|encounter)(?: today)? for"
    r"|proceed(?:ing)? with(?=[^.\n]{0,80}today))"
    r"(?: (?:his|her|their|the|a|next|first|second|third|\w+th|\d\w\w|scheduled|adjuvant|neoadjuvant|palliative))*"
    rf" (?:(?:cycle (?:#? ?\d+|of)|c\d+ ?d\d+)\b|(?:antineoplastic )?(?:chemo(?:therapy)?|{_IMMUNOTHERAPY})\b(?!-))"
    r"[^.;\n]{0,60}",
    re.IGNORECASE,
)
_NOT_THERAPY = re.compile(
    r"\b(?:not|if|was|were|hold|held|delay|defer|clearance|teach|educat|consult|discuss|plan|follow|option|evaluat"
    r"|toxicit|side effect|induced|related|port|radiation)",
    re.IGNORECASE,
)
_IMMUNOTHERAPY_ONLY = re.compile(rf"(?!.*(?:chemo|chop|platin|taxel|fol[fi]))(?=.*(?:{_IMMUNOTHERAPY}))", re.IGNORECASE)


def code_cancer_therapy(note: Note, code_book: CodeBook, findings: list[Finding]) -> list[Finding]:
    """Return the first-listed code of a visit for the administration of chemotherapy or immunotherapy."""
    if not any(not finding.is_dropped and finding.reference.code in _MALIGNANCIES for finding in findings):
        return []
    text = note.doc.text
    for match in _THERAPY_VISIT.finditer(text):
        preceding = text[max(match.start() - 20, 0) : match.start()].rpartition(".")[2]
        if not _NOT_THERAPY.search(preceding + match[0]):
            code = "Z51.12" if _IMMUNOTHERAPY_ONLY.match(match[0]) else "Z51.11"
            return build_rule_findings(code_book, code, "a visit for therapy", [match.span()], Priority.PRINCIPAL)
    return []
