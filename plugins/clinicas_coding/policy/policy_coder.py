"""The `policy` annotator."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

from clinicas import Document, Many, Memo, Phrases, Sources, phrase_key
from clinicas.text import collect_offsets, iterate_offsets
from clinicas_coding.drop_reasons import DropReason
from clinicas_coding.policy.base import ReportCoder
from clinicas_coding.policy.report_parser import PhraseMatch, Report
from clinicas_coding.policy.schema import Policy, ResolvedPolicy, Rule, build_phrase_matcher, read_policies
from clinicas_types import Code, CodeCandidate, CodeLabel, Offsets


@dataclass
class _RuleResult:
    """The result of a rule whose keywords occur in the note."""

    policy: Policy
    rule: Rule
    code: str
    evidence: list[Offsets]
    drop_reason: str | None
    dropped_by: _RuleResult | None = None

    def should_yield(self, covered_offsets: set[int]) -> bool:
        """Return whether this result, or the one that dropped it, yields to a coder that covers its evidence."""
        if self.dropped_by:
            return self.dropped_by.should_yield(covered_offsets)
        return self.policy.yields and not covered_offsets.isdisjoint(iterate_offsets(self.evidence))


class PolicyCoder(ReportCoder):
    """Applies coding policies: ordered rules of keywords, sections and blocking phrases."""

    name = "policy"

    policies: Sources = ("builtin",)
    """YAML files of policies. A later policy replaces an earlier one of the same name."""
    yield_to: Many[str] = ()
    """Upstream coders. A policy with `yields` ignores the text that they have coded or dropped."""

    @cached_property
    def _policies(self) -> list[ResolvedPolicy]:
        policies = [resolved for source in self.policies for resolved in read_policies(source, self.code_book)]
        return list({resolved.policy.name: resolved for resolved in policies}.values())

    @cached_property
    def _matchers(self) -> Memo[tuple[str, ...], Phrases[str]]:
        return Memo(build_phrase_matcher)

    @cached_property
    def _first_words(self) -> Memo[tuple[str, ...], set[str]]:
        """A prefilter: most notes lack the first word of every keyword."""
        return Memo(lambda phrases: {phrase_key(phrase)[0] for phrase in phrases})

    def process(self, doc: Document) -> None:
        report = self.parse_report(doc)
        results = [result for policy, rules in self._policies for result in self._apply_policy(policy, rules, report)]
        if diagnosis := next((result for result in results if not (result.drop_reason or result.rule.symptom)), None):
            for result in results:
                if result.rule.symptom and not result.drop_reason:
                    result.drop_reason, result.dropped_by = f"{DropReason.EXPLAINED} {diagnosis.code}", diagnosis
        if results and self.yield_to:
            upstream_codes = [code for code in doc.select(Code) if code.source in self.yield_to]
            covered_offsets = collect_offsets(span for code in upstream_codes for span in code.spans)
            results = [result for result in results if not result.should_yield(covered_offsets)]
        codes: dict[str, Code] = {}
        for result in sorted(results, key=lambda result: bool(result.drop_reason)):
            codes.setdefault(result.code, self._convert_result(result))
        self.replace_codes(doc, codes.values())

    def _convert_result(self, result: _RuleResult) -> Code:
        name = f"policy '{result.policy.name}'"
        if result.drop_reason:
            reason = f"{result.drop_reason} ({name})"
            return self.create_code(CodeCandidate, result.code, result.evidence, reason=reason, score=0.0)
        rule_number = result.policy.rules.index(result.rule) + 1
        return self.create_code(CodeLabel, result.code, result.evidence, reason=f"{name}, rule {rule_number}")

    def _apply_policy(self, policy: Policy, rules: list[tuple[Rule, str]], report: Report) -> Iterator[_RuleResult]:
        stop_result = None
        for rule, code in rules:
            matches = self._find_phrases(report, rule.keywords, rule.except_)
            eligible = [match for match in matches if not rule.section or {*rule.section} & {*match.sentence.sections}]
            if not eligible or (rule.only_with and not self._find_phrases(report, rule.only_with)):
                continue
            reasons = [_find_keyword_drop_reason(rule, match, report) for match in eligible]
            accepted = [match for match, reason in zip(eligible, reasons, strict=True) if not reason]
            reason = self._find_rule_drop_reason(policy, rule, matches, report) if accepted else reasons[0]
            result = _RuleResult(policy, rule, code, report.get_spans(accepted or eligible), reason)
            if stop_result and not reason:
                result.drop_reason, result.dropped_by = f"{DropReason.STOPPED} {stop_result.code}", stop_result
            elif rule.stop and not reason:
                stop_result = result
            yield result

    def _find_phrases(self, report: Report, phrases: Many[str], exceptions: Many[str] = ()) -> list[PhraseMatch]:
        if self._first_words[phrases].isdisjoint(report.distinct_words):
            return []
        return [match for match in report.find_phrases(self._matchers[phrases + exceptions]) if match.phrase in phrases]

    def _find_rule_drop_reason(
        self, policy: Policy, rule: Rule, matches: list[PhraseMatch], report: Report
    ) -> str | None:
        """Return the drop reason from `rule.unless_denied_in` or `policy.unless`, if any."""
        for match in matches:
            if {*rule.unless_denied_in} & {*match.sentence.sections} and "negated" in report.get_assertion(match):
                return f"{DropReason.NEGATED} elsewhere"
        for match in self._find_phrases(report, policy.unless):
            if not report.get_assertion(match):
                return f"{DropReason.BLOCKED} '{match.phrase}'"
        return None


def _find_keyword_drop_reason(rule: Rule, match: PhraseMatch, report: Report) -> str | None:
    left_context = report.cue_window.get_left_context(match.sentence.tokens, match.start)
    for _, _, phrase in rule.blocking_phrases.find(report.norms, left_context):
        return f"{DropReason.BLOCKED} '{phrase}'"
    if effects := report.get_assertion(match) - rule.allowed_effects:
        return " and ".join(map(DropReason, sorted(effects)))
    if rule.at_most_words and report.section_word_counts[match.sentence.sections[0]] > rule.at_most_words:
        return f"{DropReason.SECTION_TOO_LONG} {rule.at_most_words} words"
    return None
