"""Codes for a number in the note: weeks of gestation (Z3A) and body mass index (Z68)."""

import re

from clinicas_coding.code_book import CodeBook
from clinicas_coding.code_ranges import CodeSet
from clinicas_coding.rules.findings import Finding, build_rule_findings
from clinicas_coding.rules.patient import find_body_mass_index, find_gestational_age
from clinicas_coding.rules.statement import Note

_WEIGHT_DIAGNOSES = CodeSet.parse("E40-E46 E66 F50.0 O99.21 R63.4 R63.6 R64")
_ANTEPARTUM_CODES = CodeSet.parse("O09-O60 O98-O9A Z33.1 Z34")
_MIN_ADULT_BMI_AGE = 20
_ADULT_BMI_RANGE = re.compile(r"(\d+(?:\.\d)?)( or less)?.*, adult")
_PREGNANCY_FRAGMENT = re.compile(r"g(?:nan|estation|a\b|\d+ ?p\d)")
_NUMBER_OF_WEEKS = re.compile(r"\d[ -]*+w")
_MIN_WEEKS, _MAX_WEEKS = 8, 42
_SECOND_TRIMESTER_WEEK, _THIRD_TRIMESTER_WEEK = 14, 28
_MIN_MATERNAL_AGE = 10


def code_gestational_age(note: Note, code_book: CodeBook, findings: list[Finding]) -> list[Finding]:
    """Return the code for the weeks of gestation. Its trimester completes the obstetric codes of the note."""
    spans = [item.evidence[0] for item in findings if not item.is_dropped and item.reference.code in _ANTEPARTUM_CODES]
    if not (spans or _may_state_gestational_age(note.doc.text)):
        return []
    if not (weeks := find_gestational_age(note.doc, spans)) or note.patient.sex == "male":
        return []
    if note.patient.age is not None and note.patient.age < _MIN_MATERNAL_AGE:
        return []
    digits = "01" if weeks.value < _MIN_WEEKS else "49" if weeks.value > _MAX_WEEKS else f"{weeks.value:02}"
    trimester = 1 + (weeks.value >= _SECOND_TRIMESTER_WEEK) + (weeks.value >= _THIRD_TRIMESTER_WEEK)
    words = frozenset({"pregnancy", f"trimester{trimester}"})
    return build_rule_findings(code_book, f"Z3A.{digits}", "weeks of gestation", [weeks.span], context_words=words)


def code_body_mass_index(note: Note, code_book: CodeBook, findings: list[Finding]) -> list[Finding]:
    """Return the code for an adult's body mass index, which accompanies only a weight diagnosis (guideline I.B.14)."""
    if not any(not finding.is_dropped and finding.reference.code in _WEIGHT_DIAGNOSES for finding in findings):
        return []
    age, index = note.patient.age, find_body_mass_index(note.doc)
    if not index or (age is not None and age < _MIN_ADULT_BMI_AGE):
        return []
    ranges = {code: _ADULT_BMI_RANGE.search(code_book[code].title) for code in code_book.find_by_prefix("Z68.")}
    minimums = {
        code: 0 if match[2] else float(match[1]) for code, match in ranges.items() if match and code_book.is_leaf(code)
    }
    code = max((code for code in minimums if minimums[code] <= index.value), key=minimums.__getitem__, default="")
    return build_rule_findings(code_book, code, "body mass index", [index.span])


def _may_state_gestational_age(text: str) -> bool:
    """Return a necessary condition for `find_gestational_age` without spans that is much faster to test."""
    text = text.lower()
    return bool(("iup" in text or _PREGNANCY_FRAGMENT.search(text)) and _NUMBER_OF_WEEKS.search(text))
