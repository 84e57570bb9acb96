"""Rules between codes: specificity, combinations, explained symptoms, Excludes1 and code-first notes."""

import re
from collections import defaultdict
from collections.abc import Callable
from functools import lru_cache

from clinicas_coding.code_book import CodeBook
from clinicas_coding.code_ranges import CodeSet
from clinicas_coding.drop_reasons import DropReason
from clinicas_coding.rules.category_index import get_category
from clinicas_coding.rules.families.routine_visits import refine_routine_visits
from clinicas_coding.rules.findings import Finding, Priority, merge_findings, resolve_rule_code
from clinicas_coding.rules.refinement import CodeRefiner
from clinicas_coding.rules.rule_tables import CodeReference, CombinationRule, RuleTables
from clinicas_coding.rules.statement import Note
from clinicas_coding.rules.vocabulary import BILATERAL, LEFT, RIGHT, SIDES, Vocabulary

_UNRELATED = re.compile(r"\b(?:unrelated|not related|independent of|separate)", re.IGNORECASE)
_OFFSET_DELTA = 0.25
"""Subtracted from the offset of a finding to sort another one directly before it."""
_TRIMESTERS = frozenset({"trimester1", "trimester2", "trimester3"})
_OBSTETRIC_PREFIXES = ("O", "Z34")
_OPPOSITE_SIDES = {frozenset({LEFT}), frozenset({RIGHT})}


class CodeSelector:
    def __init__(self, code_book: CodeBook, vocabulary: Vocabulary, tables: RuleTables, refiner: CodeRefiner) -> None:
        self._code_book, self._vocabulary, self._tables, self._refiner = code_book, vocabulary, tables, refiner
        self._get_excludes = lru_cache(4096)(code_book.get_excludes)
        self._get_code_first = lru_cache(4096)(code_book.get_code_first)

    def select_codes(self, findings: list[Finding], note: Note) -> list[Finding]:
        """Return `findings` with combination codes added and redundant codes dropped, the primary code first."""
        if not _filter_active(findings):
            return findings
        findings = self._apply_trimester(findings)
        self._drop_less_specific(_filter_active(findings))
        findings = self._apply_combinations(findings, note)
        refine_routine_visits(note, active := _filter_active(findings))
        if len(active) > 1:
            self._drop_explained(active)
            self._drop_excluded(_filter_active(findings), note)
            self._apply_code_first(_filter_active(findings))
        return merge_findings(findings)

    def _apply_trimester(self, findings: list[Finding]) -> list[Finding]:
        """Give each obstetric code the trimester that any finding states."""
        trimesters = _TRIMESTERS.intersection(
            word for finding in _filter_active(findings) for word in finding.context_words
        )
        for finding in findings if len(trimesters) == 1 else ():
            if finding.reference.code.startswith(_OBSTETRIC_PREFIXES):
                finding.context_words |= trimesters
                code = self._refiner.refine_code(finding.reference.code, finding.context_words)[0].code
                finding.reference = CodeReference(code, code)
                finding.assumed_details = self._refiner.find_assumed_details(code, finding.context_words)
        return merge_findings(findings) if trimesters else findings

    def _drop_less_specific(self, findings: list[Finding]) -> None:
        categories = defaultdict(list)
        for finding in findings:
            categories[get_category(finding.reference.code)].append(finding)
        for siblings in categories.values():
            for general in siblings if len(siblings) > 1 else ():
                others = (other for other in siblings if other is not general and not other.is_dropped)
                if specific := next((other for other in others if self._is_more_specific(other, general)), None):
                    specific.evidence += general.evidence
                    specific.sort_key = min(specific.sort_key, general.sort_key)
                    general.mark_dropped(f"{DropReason.LESS_SPECIFIC} {specific.reference.code}")

    def _is_more_specific(self, specific: Finding, general: Finding) -> bool:
        """Return whether the title of `specific` implies every word in the title of `general`."""
        vocabulary, get_title = self._vocabulary, self._refiner.get_title
        required = get_title(general.reference.code).required_words - (vocabulary.default_words - general.context_words)
        implied = vocabulary.add_hypernyms(get_title(specific.reference.code).required_words)
        return "other" not in required and required <= (implied | SIDES if BILATERAL in implied else implied)

    def _apply_combinations(self, findings: list[Finding], note: Note) -> list[Finding]:
        row = -1
        while True:
            active = {finding: self._tables.get_rules(finding.reference) for finding in _filter_active(findings)}
            primary_rows = frozenset().union(*[rules.primary_rows for rules in active.values()])
            secondary_rows = frozenset().union(*[rules.secondary_rows for rules in active.values()])
            if not (pending_rows := [index for index in primary_rows & secondary_rows if index > row]):
                return findings
            row = min(pending_rows)
            rule = self._tables.combinations[row]
            is_blocked = any(finding.reference.is_in(rule.blocking_codes) for finding in active)
            if rule.system in ("", self._code_book.system) and not is_blocked:
                primary = next(finding for finding, rules in active.items() if row in rules.primary_rows)
                secondary = [finding for finding, rules in active.items() if row in rules.secondary_rows]
                findings = merge_findings([*findings, *self._apply_combination(rule, [primary, *secondary], note)])

    def _apply_combination(self, rule: CombinationRule, parts: list[Finding], note: Note) -> list[Finding]:
        """Drop the `parts` that `rule` replaces, and return the findings that it adds."""
        reference = resolve_rule_code(self._code_book, rule.result_code) if rule.result_code else parts[0].reference
        context = frozenset().union(*[part.context_words for part in parts])
        missing_words = self._vocabulary.parse_title(rule.required_text).required_words - context
        if reference is None or (missing_words and not missing_words <= note.patient.words):
            return []
        codes = [refined.code for refined in self._refiner.refine_code(reference.code, context)]
        for part in parts:
            if part.reference.is_in(rule.replaced_codes) and part.reference.code not in codes:
                part.mark_dropped(f"{DropReason.COMBINED} {codes[0]}")
        priority, offset = min(part.sort_key for part in parts)
        return [
            Finding(
                reference._replace(code=code),
                reason="combination: " + (rule.note or " with ".join([part.reference.code for part in parts])),
                sort_key=(priority, offset - _OFFSET_DELTA),
                assumed_details=self._refiner.find_assumed_details(code, context),
                score=min(part.score for part in parts),
                context_words=context,
                evidence=[span for part in parts for span in part.evidence],
            )
            for code in (codes if rule.result_code else ())
        ]

    def _drop_explained(self, findings: list[Finding]) -> None:
        diagnoses = defaultdict(list)
        for finding in findings:
            for row in self._tables.get_rules(finding.reference).diagnosis_rows:
                diagnoses[row].append(finding)
        for finding in findings:
            rows = sorted(self._tables.get_rules(finding.reference).explained_rows & diagnoses.keys())
            causes = [cause for row in rows for cause in diagnoses[row] if self._can_replace(cause, finding)]
            if cause := min(causes, key=lambda cause: cause.sort_key, default=None):
                finding.mark_dropped(f"{DropReason.EXPLAINED} {cause.reference.code}")
                cause.sort_key = min(cause.sort_key, finding.sort_key)

    def _can_replace(self, cause: Finding, finding: Finding) -> bool:
        sides = {cause.context_words & SIDES, finding.context_words & SIDES}
        if cause is finding or cause.is_dropped or sides == _OPPOSITE_SIDES:
            return False
        if cause.reference.code.endswith("S"):
            return False  # a sequela is coded with its residual condition
        # Asthma in the past history does not explain a current cough.
        is_symptom = self._code_book[finding.reference.code].code_class == "symptom"
        return not (is_symptom and finding.sort_key[0] < Priority.BACKGROUND <= cause.sort_key[0])

    def _drop_excluded(self, findings: list[Finding], note: Note) -> None:
        """Drop each code whose Excludes1 note names another. If two exclude each other, the first is retained."""
        find_members = _index_by_code(findings)
        for finding in reversed(findings):
            for other in find_members(self._get_excludes(finding.reference.code)):
                if self._can_replace(other, finding) and not self._are_unrelated(finding, other, note):
                    finding.mark_dropped(f"{DropReason.EXCLUDED} {other.reference.code} (Excludes1)")
                    break

    def _are_unrelated(self, first: Finding, second: Finding, note: Note) -> bool:
        """Return whether the exception to Excludes1 applies (guideline I.A.12.a): other sites, or a statement so."""
        first_sites, second_sites = (finding.context_words & self._vocabulary.sites for finding in (first, second))
        if not (first_sites <= second_sites or second_sites <= first_sites):
            return True
        return any(
            _UNRELATED.search(note.doc.text, max(begin - 20, 0), end + 60)
            for begin, end in first.evidence + second.evidence
        )

    def _apply_code_first(self, findings: list[Finding]) -> None:
        find_members = _index_by_code(findings)
        for finding in findings:
            priority, offset = finding.sort_key
            for other in find_members(self._get_code_first(finding.reference.code)):
                if other is not finding:
                    other.sort_key = min(other.sort_key, (priority, offset - _OFFSET_DELTA))


def _index_by_code(findings: list[Finding]) -> Callable[[CodeSet], list[Finding]]:
    """Return a function from a set of codes to the `findings` in it, in their original order."""
    order = sorted(range(len(findings)), key=lambda index: findings[index].reference.code)
    codes = [findings[index].reference.code for index in order]

    def find_members(code_set: CodeSet) -> list[Finding]:
        ranks = code_set.find_members(codes) if code_set.bounds else []
        return [findings[index] for index in sorted(map(order.__getitem__, ranks))] if ranks else []

    return find_members


def _filter_active(findings: list[Finding]) -> list[Finding]:
    return [finding for finding in findings if finding.drop_reason is None]
