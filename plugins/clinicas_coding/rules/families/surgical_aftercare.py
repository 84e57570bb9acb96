"""Routine care after an operation (guideline I.C.21.c.7)."""

import re
from collections.abc import Iterator

from clinicas_coding.code_book import CodeBook
from clinicas_coding.code_ranges import CodeSet
from clinicas_coding.drop_reasons import DropReason
from clinicas_coding.rules.body_systems import load_body_systems
from clinicas_coding.rules.findings import Finding, Priority, build_rule_findings
from clinicas_coding.rules.statement import ASSESSMENT_SECTIONS, Note, find_span
from clinicas_types import Offsets, Section, Sentence

_DEFAULT_CODE = "Z48.89"
_SECTIONS = ASSESSMENT_SECTIONS | {"chief_complaint"}
_POSTOPERATIVE_VISIT = re.compile(
    r"\b(?:post[- ]?op(?:erative)? (?:day|visit|check|follow[- ]?up|course)\b"
    r"(?! (?:in|on|at|next|scheduled|\w+ (?:days?|weeks?))\b)|(?:(?-i:POD) ?#?|pod ?#) ?\d"
    r"|(?P<interval>(?:days?|weeks?) (?:status post|s/p|post(?:-?op)?|out from|after)\b))",
    re.IGNORECASE,
)
_REQUIRED_FRAGMENTS = ("post", "pod", "day", "week")
"""Each match of _POSTOPERATIVE_VISIT has one of these, which are much faster to search for."""
_OTHER_VISIT = re.compile(
    r"\b(?:(?:on|by|until|at|next) (?:the |his |her )?$|return|will|plan|schedul|rtc|expect|discuss"
    r"|follow[- ]?up (?:in|for)|(?:was|were|had|if)\b)",
    re.IGNORECASE,
)
_INTERVAL_SUBJECT = re.compile(
    r"(?:^|[:,;]) *(?:\d+[.)] +|[-*•] *)?(?:(?:(?:the )?patient|pt|s?he|who) (?:is|presents|returns) )?"
    r"(?:(?:now|about|approximately|almost|nearly|just|only|here|doing well) )*[\w.]+[ -]$",
    re.IGNORECASE,
)
"""The interval describes the patient today, unlike that of "resume warfarin 2 days after" or "her son is 2 weeks"."""
_ROUTINE_RECOVERY = re.compile(
    r"(?<!not )\b(?:(?:doing|healing|recovering|progressing) (?:very )?(?:well|nicely|as expected)"
    r"|(?:normal|routine) post)",
    re.IGNORECASE,
)
"""Without this, a note that has a diagnosis or a symptom may be a visit for that, or one before the operation."""
_COMPLICATED = re.compile(r"(?<!\bno )(?<!without )\bcomplicat", re.IGNORECASE)
_BLOCKING_CODES = CodeSet.parse(
    "D78 E89.8 G97 H59 H95 I97 J95 K91 L76 M96.8 N99 O00-O9A S00-T34 T81-T87 Z39 Z47 Z48.0-Z48.81"
)
"""Complications, injuries, childbirth, and more specific aftercare."""


def code_surgical_aftercare(note: Note, code_book: CodeBook, findings: list[Finding]) -> list[Finding]:
    """Return the aftercare code of the operated body system. It replaces _DEFAULT_CODE in `findings`."""
    for span, sentence, needs_operation in _find_postoperative_phrases(note):
        active = [finding for finding in findings if not finding.is_dropped]
        if any(finding.reference.code in _BLOCKING_CODES for finding in active):
            break
        table, indexes = load_body_systems(), note.doc.tokens.get_overlapping_indexes(*sentence)
        if needs_operation:
            system = table.find_operation_at(note, note.doc.tokens.get_overlapping_indexes(*span).stop, indexes.stop)
        else:
            system = table.find_operation(note, indexes)
        # With a diagnosis in the sentence, the care is directed at that.
        if (needs_operation and not system) or any(_is_diagnosis_in(finding, sentence) for finding in active):
            continue
        has_problem = any(not finding.reference.code.startswith("Z") for finding in active)
        if has_problem and not _ROUTINE_RECOVERY.search(note.doc.text, *sentence):
            continue
        system = system or table.find_main_operation(note)
        code = system.aftercare_code if system else _DEFAULT_CODE
        for finding in active:
            if finding.reference.code == _DEFAULT_CODE != code:
                finding.mark_dropped(f"{DropReason.LESS_SPECIFIC} {code}")
        return build_rule_findings(code_book, code, "aftercare", [span], Priority.CONCLUSION)
    return []


def _find_postoperative_phrases(note: Note) -> Iterator[tuple[Offsets, Offsets, bool]]:
    """Yield each phrase that dates this visit after an operation, its sentence, and whether it is only an interval."""
    doc, text = note.doc, note.doc.text
    if not any(map(text.lower().__contains__, _REQUIRED_FRAGMENTS)):
        return
    sections = [(section.begin, section.end) for section in doc.select(Section) if section.name in _SECTIONS]
    for begin, end in sections if note.section_names - {""} else [(0, len(text))]:
        for match in _POSTOPERATIVE_VISIT.finditer(text, begin, end):
            start, stop = find_span(doc.get_spans(Sentence), match.start()) or match.span()
            start, stop = max(start, match.start() - 80), min(stop, match.end() + 120)
            if _OTHER_VISIT.search(text, start, match.start()) or _COMPLICATED.search(text, start, stop):
                continue
            if not match["interval"] or _INTERVAL_SUBJECT.search(text[start : match.start()]):
                yield match.span(), (start, stop), bool(match["interval"])


def _is_diagnosis_in(finding: Finding, sentence: Offsets) -> bool:
    begin, end = sentence
    return finding.reference.code[0] not in "RZ" and any(begin <= span[0] < end for span in finding.evidence)
