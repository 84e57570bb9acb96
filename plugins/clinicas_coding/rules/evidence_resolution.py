"""Decides from all statements of a condition whether the patient currently has it."""

from collections import defaultdict
from dataclasses import dataclass

from clinicas import phrase_key
from clinicas_coding.code_book import CodeBook
from clinicas_coding.drop_reasons import DropReason
from clinicas_coding.rules.code_matcher import CodeMatch
from clinicas_coding.rules.confidence import estimate_confidence
from clinicas_coding.rules.findings import Finding, Priority, merge_findings, resolve_rule_code
from clinicas_coding.rules.rule_tables import CodeRules, RuleTables
from clinicas_coding.rules.statement import (
    CONCLUSION_SECTIONS,
    PAST_SECTIONS,
    PLAN_SECTIONS,
    VISIT_REASON_SECTIONS,
    Note,
    Role,
    Statement,
)
from clinicas_coding.rules.vocabulary import Vocabulary, Words
from clinicas_types import Assertable, Mention

_RESOLVED = f"{DropReason.HISTORICAL}: it is over"
_FAMILY = f"{DropReason.FAMILY}: not the patient's"
_STAY_SECTIONS = CONCLUSION_SECTIONS | {"hospital_course"}
_SECTION_RANKS = dict.fromkeys(CONCLUSION_SECTIONS, 2) | {"findings": 1}
_PRINCIPAL_WORDS = {"principal", "primary"}


@dataclass(slots=True)
class CodedStatement:
    """One of the codes of a statement."""

    statement: Statement
    match: CodeMatch
    rules: CodeRules
    section: str
    section_rank: int
    drop_reason: str | None = None

    def has_attribute(self, attribute: str) -> bool:
        return attribute in self.rules.attributes


class EvidenceResolver:
    """Resolves the statements of one note, whose section names are `sections`."""

    def __init__(
        self,
        code_book: CodeBook,
        vocabulary: Vocabulary,
        tables: RuleTables,
        sections: set[str],
        is_study: bool,
        is_inpatient: bool,
    ) -> None:
        self._code_book, self._vocabulary, self._tables = code_book, vocabulary, tables
        self._is_study, self._is_inpatient = is_study, is_inpatient and not is_study
        self._has_conclusion = not sections.isdisjoint(CONCLUSION_SECTIONS)
        self._has_results = is_study and (self._has_conclusion or "findings" in sections)

    def resolve_findings(
        self, note: Note, scope_reasons: dict[Statement, str] | None, keep_incidental: bool
    ) -> list[Finding]:
        """Return one finding per code, which is dropped if all of its statements are.

        `scope_reasons` has the statements outside the encounter. It is None if the whole note is coded.
        """
        items = [self._build_item(statement, match) for statement in note.statements for match in statement.matches]
        _propagate_to_nested(items)
        self._apply_conclusions(items)
        if not keep_incidental:
            self._drop_incidental(items)
        active_codes = {item.match.base_code for item in items if not item.drop_reason}
        findings = []
        for item in items:
            statement, is_active = item.statement, item.match.base_code in active_codes
            for finding in filter(None, (self._build_finding(item), self._build_history_finding(item, is_active))):
                if statement.combined_code and not finding.is_dropped:
                    finding.mark_dropped(f"{DropReason.COMBINED} {statement.combined_code}")
                elif scope_reasons is not None and not finding.is_dropped:
                    finding.score *= estimate_confidence(statement, finding.assumed_details, item.rules.is_symptom)
                    if statement in scope_reasons:
                        finding.mark_dropped(scope_reasons[statement])
                findings.append(finding)
        if self._is_inpatient:
            self._mark_principal(note, findings)
        return merge_findings(findings)

    def is_current(self, statement: Statement) -> bool:
        """Return whether `statement` says that the patient has the condition now."""
        return not (statement.combined_code or self._build_item(statement, statement.matches[0]).drop_reason)

    def _build_item(self, statement: Statement, match: CodeMatch) -> CodedStatement:
        rules, section = self._tables.get_rules(match.reference), statement.section
        item = CodedStatement(statement, match, rules, section, _SECTION_RANKS.get(section, 0))
        item.drop_reason = self._find_drop_reason(item)
        return item

    def _find_drop_reason(self, item: CodedStatement) -> str | None:
        assertion, section = item.statement.assertion, item.section
        # Guideline III.A: what was treated during a stay is coded even if it resolved.
        is_stay = section == "diagnosis" or (self._is_inpatient and section in _STAY_SECTIONS)
        if is_stay and _is_resolved_recently(item):
            return None
        # Guidelines II.H and III.C: a diagnosis that is still uncertain at discharge is coded as established.
        reason = _get_assertion_reason(
            assertion, ignore_uncertainty=self._is_inpatient and section in CONCLUSION_SECTIONS
        )
        if reason:
            return reason
        if item.statement.query.context.is_generic:
            return f"{DropReason.GENERIC}: the name of a test or a measure"
        if item.statement.query.context.is_advice and self._has_conclusion and not item.section_rank:
            return f"{DropReason.ONLY_IN} advice"
        if section == "allergies" and not item.has_attribute("allergy"):
            return f"{DropReason.CONDITIONAL}: a reaction listed under allergies"
        statement = item.statement
        is_listed = statement.role is Role.PROBLEM and section not in PLAN_SECTIONS and not statement.is_planned
        if item.has_attribute("encounter") and not (is_listed or section in VISIT_REASON_SECTIONS):
            return f"{DropReason.CONDITIONAL}: not the reason for this encounter"
        is_status = assertion.historical or (is_listed and statement.is_complete and section in CONCLUSION_SECTIONS)
        if item.has_attribute("operation") and not is_status:
            return f"{DropReason.CONDITIONAL}: the operation may only be planned"
        if self._is_resolved(item):
            return _RESOLVED
        if (cause := statement.cause) and item.has_attribute("nonspecific") and self._is_diagnosis(cause):
            return f"{DropReason.EXPLAINED} {cause.matches[0].reference.code}"
        is_query = section == "indication" and item.has_attribute("shown") and "known" not in item.match.context_words
        return DropReason.ONLY_INDICATION.value if is_query and self._has_results else None

    def _is_diagnosis(self, statement: Statement) -> bool:
        is_disease = statement.matches and self._code_book[statement.matches[0].reference.code].code_class != "symptom"
        is_disease = is_disease and not statement.matches[0].reference.code.endswith("S")  # a sequela needs its effect
        return bool(is_disease) and not statement.has_code("V", "W", "X", "Y", "Z") and self.is_current(statement)

    def _is_resolved(self, item: CodedStatement) -> bool:
        words, statement, context = item.match.context_words, item.statement, item.statement.query.context
        if item.has_attribute("status"):
            return False
        if words & self._vocabulary.past_cues or (context.is_in_remission and item.has_attribute("curable")):
            return True
        if not statement.assertion.historical or context.is_ongoing or "chronic" in words:
            return False
        return item.section not in VISIT_REASON_SECTIONS if item.rules.is_symptom else not item.has_attribute("chronic")

    def _mark_principal(self, note: Note, findings: list[Finding]) -> None:
        """Put first the diagnosis labeled as principal, else the first discharge diagnosis (guideline section II)."""
        ranks = {
            statement.mention.spans[0]: (
                not _PRINCIPAL_WORDS.intersection(
                    note.get_words(max(statement.sentence.start - 4, 0), statement.extent.start)[:5]
                ),
                statement.section != "diagnosis",
            )
            for statement in note.statements
            if statement.section in CONCLUSION_SECTIONS
        }
        candidates = [
            finding
            for finding in findings
            if finding.evidence[0] in ranks and not finding.is_dropped and finding.sort_key[0] == Priority.CONCLUSION
        ]
        diagnoses = [
            finding for finding in candidates if self._code_book[finding.reference.code].code_class != "symptom"
        ]
        if principal := min(diagnoses or candidates, key=lambda finding: ranks[finding.evidence[0]], default=None):
            principal.sort_key = Priority.PRINCIPAL, principal.sort_key[1]

    def _apply_conclusions(self, items: list[CodedStatement]) -> None:
        """Drop each diagnosis that a higher-ranked section reports as negated, uncertain or cured."""
        vocabulary = self._vocabulary
        denials: dict[str, dict[Words, CodedStatement]] = defaultdict(dict)
        for item in [item for item in items if item.section_rank and item.drop_reason]:
            is_cured = item.drop_reason == _RESOLVED and item.match.context_words & vocabulary.past_cues
            is_denied = item.drop_reason in (DropReason.NEGATED, DropReason.UNCERTAIN)
            if is_cured or (is_denied and item.statement.mention.subject == "patient"):
                # "No large effusion" does not negate a small effusion.
                denials[item.match.condition][item.match.context_words & vocabulary.restrictive_qualifiers] = item
        for item in items if denials else ():
            if not (item.drop_reason or item.statement.assertion.historical or item.rules.is_symptom):
                is_query = self._is_study and item.section == "indication"  # any denial overrides the indication
                for qualifiers, denial in denials[item.match.condition].items():
                    if denial.section_rank > item.section_rank and (is_query or qualifiers <= item.match.context_words):
                        item.drop_reason = f"{denial.drop_reason} in the {denial.section.replace('_', ' ')}"

    def _drop_incidental(self, items: list[CodedStatement]) -> None:
        indicated_codes = {item.match.base_code for item in items if item.section in VISIT_REASON_SECTIONS}
        for item in items:
            is_only_in_findings = self._has_conclusion and item.section == "findings"
            is_incidental = item.has_attribute("incidental") or "incidental" in item.match.context_words
            is_eligible = item.drop_reason in (None, _RESOLVED) and item.match.base_code not in indicated_codes
            if is_eligible and (is_only_in_findings or is_incidental):
                item.drop_reason = DropReason.INCIDENTAL.value

    def _build_finding(self, item: CodedStatement) -> Finding:
        match, statement = item.match, item.statement
        sort_key = self._get_priority(item), statement.mention.begin
        return Finding(
            match.reference,
            match.reason,
            sort_key,
            match.assumed_details,
            match.score,
            match.context_words,
            [*statement.evidence],
            item.drop_reason,
        )

    def _get_priority(self, item: CodedStatement) -> Priority:
        if item.has_attribute("status"):
            return Priority.STATUS
        if item.section in VISIT_REASON_SECTIONS and (self._is_study or not item.statement.assertion.historical):
            return Priority.VISIT_REASON
        is_incidental = self._is_study and item.has_attribute("incidental")
        if item.statement.assertion.historical or item.section in PAST_SECTIONS or is_incidental:
            return Priority.BACKGROUND
        if item.section in CONCLUSION_SECTIONS:
            return Priority.CONCLUSION
        return Priority.SYMPTOM if item.rules.is_symptom else Priority.DISEASE

    def _build_history_finding(self, item: CodedStatement, is_active: bool) -> Finding | None:
        """Return the history code of a resolved condition, or of a blood relative's condition."""
        rule, mention = item.rules.history, item.statement.mention
        if rule and item.drop_reason == _RESOLVED and not is_active:
            code, history_type = rule.personal_code, "personal"
        elif rule and item.drop_reason == _FAMILY and self._is_blood_relative(mention):
            code, history_type = rule.family_code, "family"
        else:
            return None
        reference = resolve_rule_code(self._code_book, code)
        reason = f"{history_type} history of {item.match.base_code}"
        return reference and Finding(
            reference, reason, (Priority.STATUS, mention.begin), score=item.match.score, evidence=list(mention.spans)
        )

    def _is_blood_relative(self, mention: Mention) -> bool:
        words = [word for cue in mention.cues if cue.effect == "family" for word in phrase_key(cue.text)]
        return self._vocabulary.non_blood_relatives.isdisjoint(words)


def _get_assertion_reason(assertion: Assertable, ignore_uncertainty: bool) -> str | None:
    if assertion.negated or (assertion.uncertain and not ignore_uncertainty):
        return str(DropReason.NEGATED if assertion.negated else DropReason.UNCERTAIN)
    if assertion.conditional or assertion.generic:
        return str(DropReason.CONDITIONAL if assertion.conditional else DropReason.GENERIC)
    if assertion.subject == "patient":
        return None
    return _FAMILY if assertion.subject == "family" else f"{DropReason.OTHER_SUBJECT}: not the patient's"


def _is_resolved_recently(item: CodedStatement) -> bool:
    """Return whether "resolved" is the only cue of the statement."""
    cues = [phrase_key(cue.text) for cue in item.statement.mention.cues]
    return all("resolved" in cue for cue in cues) and (bool(cues) or "resolved" in item.match.context_words)


def _propagate_to_nested(items: list[CodedStatement]) -> None:
    """Drop nested mentions together. Other tools annotate "breast cancer" and "cancer", and may negate only one."""
    contiguous = [item for item in items if not item.statement.mention.pieces]
    reasons = {
        item.statement.mention.end: item.drop_reason for item in contiguous if not item.statement.assertion.affirmed
    }
    for item in contiguous:
        item.drop_reason = item.drop_reason or reasons.get(item.statement.mention.end)
