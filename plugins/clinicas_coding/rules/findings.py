"""A finding: one code with its evidence."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from enum import IntEnum

from clinicas_coding.code_book import CodeBook
from clinicas_coding.drop_reasons import DropReason
from clinicas_coding.rules.code_matcher import RULE_SCORE
from clinicas_coding.rules.rule_tables import CodeReference
from clinicas_coding.rules.vocabulary import Words
from clinicas_types import Offsets


class Priority(IntEnum):
    """The output order of codes."""

    PRINCIPAL = -1
    CONCLUSION = 0
    VISIT_REASON = 1
    DISEASE = 2
    SYMPTOM = 3
    BACKGROUND = 4
    STATUS = 5
    EXTERNAL_CAUSE = 6


@dataclass(slots=True, eq=False)
class Finding:
    reference: CodeReference
    reason: str
    """The index entry or rule that gave the code."""
    sort_key: tuple[Priority, float]
    """The priority and the character offset."""
    assumed_details: tuple[str, ...] = ()
    score: float = 1.0
    context_words: Words = frozenset()
    evidence: list[Offsets] = field(default_factory=list)
    drop_reason: str | None = None

    @property
    def is_dropped(self) -> bool:
        return self.drop_reason is not None

    def mark_dropped(self, reason: str) -> None:
        self.drop_reason = reason

    def merge_evidence(self, other: Finding) -> None:
        self.evidence += other.evidence
        self.context_words |= other.context_words
        self.sort_key, self.score = min(self.sort_key, other.sort_key), max(self.score, other.score)
        self.assumed_details = tuple([detail for detail in self.assumed_details if detail in other.assumed_details])


def merge_findings(findings: Iterable[Finding]) -> list[Finding]:
    """Return one finding per code, sorted. An active finding replaces the dropped findings of its code."""
    by_code: dict[str, Finding] = {}
    for finding in sorted(findings, key=lambda finding: (finding.drop_reason is not None, finding.sort_key)):
        first = by_code.setdefault(finding.reference.code, finding)
        if first is finding:
            continue
        if first.is_dropped == finding.is_dropped:
            first.merge_evidence(finding)
        elif not first.is_dropped and (finding.drop_reason or "").startswith(DropReason.ONLY_IN):
            first.evidence += finding.evidence
    return list(by_code.values())


def build_rule_findings(
    code_book: CodeBook,
    code: str,
    reason: str,
    spans: Iterable[Offsets],
    priority: Priority = Priority.STATUS,
    context_words: Words = frozenset(),
) -> list[Finding]:
    """Return a finding of the ICD-10-CM `code` for each of `spans`, which need not be mentions."""
    return [
        Finding(CodeReference(code, code), reason, (priority, span[0]), (), RULE_SCORE, context_words, [span])
        for span in spans
        if code in code_book
    ]


def resolve_rule_code(code_book: CodeBook, rule_code: str) -> CodeReference | None:
    """Return the billable code in `code_book` for a code from a rule table."""
    code = code_book.map_from_icd10(rule_code) or code_book.resolve_billable(rule_code)
    return CodeReference(code, rule_code) if code else None
