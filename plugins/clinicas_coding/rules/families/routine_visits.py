"""Routine examinations (guideline I.C.21.c.13) and prenatal visits (I.C.15.b.1)."""

import re
from collections.abc import Iterator

from clinicas_coding.code_ranges import CodeSet
from clinicas_coding.rules.findings import Finding
from clinicas_coding.rules.patient import find_gravidity
from clinicas_coding.rules.rule_tables import CodeReference
from clinicas_coding.rules.statement import Note

_ABNORMAL_EXAMINATION_CODES = frozendict({"Z00.00": "Z00.01", "Z00.129": "Z00.121"})
_CHILD_EXAMINATION_CODES = {"Z00.110", "Z00.111", "Z00.121", "Z00.129"}
_ACUTE_CODES = CodeSet.parse("A00-B99 H10 H60-H66 J00-J22 L00-L99 N39.0 R00-R94 S00-T34")
_NEW_OR_WORSE = re.compile(
    r"\b(?:newly|new (?:diagnosis|onset|finding)|new(?= *(?:[.,;)]|$))|^\W*new|worsening|uncontrolled|exacerbation"
    r"|poorly controlled|(?:not at|above) goal|(?:found|noted|diagnosed) (?:today|on exam))\b",
    re.IGNORECASE,
)
_UNCHANGED = re.compile(
    r"\b(?:stable|controlled|unchanged|known|chronic|improv\w+|not? \w*(?:worse|exacerb)\w+)\b", re.I
)
_NO_ABNORMAL_FINDINGS = re.compile(r"\b(?:no|without|w/o) abnormal finding", re.IGNORECASE)
_VISIT_AGE = re.compile(
    r"\b(?:(\d\d?)[ -](day|week)s?[ -](?:old[ -])?(?:well|wcc|newborn|weight)|(?:day of life|dol) #?(\d\d?)\b)",
    re.IGNORECASE,
)
_FIRST_WEEK_DAYS, _NEWBORN_DAYS = 7, 28
_PRENATAL_PREFIX = "Z34.9"


def refine_routine_visits(note: Note, findings: list[Finding]) -> None:
    """Complete the codes of examinations and prenatal visits among the active `findings`."""
    for finding in findings:
        if finding.reference.code.startswith(("Z00", _PRENATAL_PREFIX)):
            code, reason = next(_generate_refinements(note, finding, findings), (finding.reference.code, ""))
            if code != finding.reference.code:
                finding.reference, finding.assumed_details = CodeReference(code, code), ()
                finding.reason += f", {reason}"


def _generate_refinements(note: Note, encounter: Finding, findings: list[Finding]) -> Iterator[tuple[str, str]]:
    """Yield each code that may replace that of `encounter`, with its reason, in order of precedence."""
    code = encounter.reference.code
    if code.startswith(_PRENATAL_PREFIX) and (gravidity := find_gravidity(note.doc)):
        yield f"Z34.{0 if gravidity == 1 else 8}{code[-1]}", "refined by gravidity"
    if code in _CHILD_EXAMINATION_CODES and (days := _find_age_in_days(note)) is not None and days <= _NEWBORN_DAYS:
        yield "Z00.110" if days <= _FIRST_WEEK_DAYS else "Z00.111", "refined by the newborn's age"
    if code in _ABNORMAL_EXAMINATION_CODES and not _NO_ABNORMAL_FINDINGS.search(note.doc.text):
        for finding in findings:
            if _is_abnormal_finding(note, finding):
                yield _ABNORMAL_EXAMINATION_CODES[code], f"with the abnormal finding {finding.reference.code}"


def _find_age_in_days(note: Note) -> int | None:
    if note.patient.age is not None:
        return round(note.patient.age * 365)
    match = _VISIT_AGE.search(note.doc.text)
    return match and int(match[1] or match[3]) * (7 if (match[2] or "").lower() == "week" else 1)


def _is_abnormal_finding(note: Note, finding: Finding) -> bool:
    """Return whether the condition is new or worse. A stable, known condition is no abnormal finding."""
    if finding.reference.code.startswith("Z"):
        return False
    sentence = note.get_sentence_text(finding.evidence[0][0])
    if _UNCHANGED.search(sentence):
        return False
    return finding.reference.code in _ACUTE_CODES or bool(_NEW_OR_WORSE.search(sentence))
