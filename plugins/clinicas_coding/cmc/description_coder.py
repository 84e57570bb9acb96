"""The `description-coder` annotator."""

from collections import defaultdict
from collections.abc import Iterator
from functools import cached_property
from typing import Literal

from clinicas import Document
from clinicas_coding.drop_reasons import DropReason
from clinicas_coding.policy.base import ReportCoder
from clinicas_coding.policy.description_index import DescriptionIndex, DescriptionMatch
from clinicas_coding.policy.report_parser import Report
from clinicas_types import Code, CodeCandidate, CodeLabel, Offsets


class DescriptionCoder(ReportCoder):
    """Assigns each code whose title, or one of whose terms, occurs in a sentence. For small code books."""

    name = "description-coder"

    match: Literal["words", "phrase"] = "words"
    """Whether the words of a description may occur anywhere in the sentence, or must be adjacent and in order."""
    negation: bool = True
    """Drop a disease if its sentence has a negation or uncertainty cue, and a symptom if it is itself negated."""
    drop_symptoms: bool = True
    """Drop all symptoms if any disease is coded."""

    @cached_property
    def _descriptions(self) -> DescriptionIndex:
        return DescriptionIndex(self.code_book, [code for code, entry in self.code_book.items() if entry.billable])

    def process(self, doc: Document) -> None:
        report = self.parse_report(doc)
        accepted: defaultdict[str, list[Offsets]] = defaultdict(list)
        dropped: dict[str, tuple[str, list[Offsets]]] = {}
        for match, drop_reason in self._find_matches(report):
            if drop_reason:
                dropped.setdefault(match.code, (drop_reason, report.get_spans(match.words)))
            else:
                accepted[match.code] += report.get_spans(match.words)
        diseases = [code for code in accepted if self.code_book[code].code_class == "disease"]
        if self.drop_symptoms and diseases:
            for code in [code for code in accepted if self.code_book[code].code_class == "symptom"]:
                dropped[code] = (f"{DropReason.EXPLAINED} {diseases[0]}", accepted.pop(code))
        codes: list[Code] = [
            self.create_code(CodeLabel, code, accepted[code], reason="a sentence holds its description")
            for code in sorted(accepted, key=lambda code: code not in diseases)
        ]
        codes += [
            self.create_code(CodeCandidate, code, evidence, reason=reason, score=0.0)
            for code, (reason, evidence) in dropped.items()
            if code not in accepted
        ]
        self.replace_codes(doc, codes)

    def _find_matches(self, report: Report) -> Iterator[tuple[DescriptionMatch, str | None]]:
        """Yield each match with its drop reason, if any."""
        for sentence in report.sentences:
            matches = self._descriptions.find_matches(report, sentence)
            if self.match == "phrase":
                matches = [match for match in matches if match.is_contiguous]
            cues = report.find_cues(sentence.tokens) if matches else ()
            sentence_effects = {trigger.effect for _, _, rule in cues for trigger in rule.forward + rule.backward}
            for match in matches:
                effects = report.find_cue_effects(sentence, match.words[-1])
                if self.code_book[match.code].code_class == "symptom":
                    effects &= {"negated"}
                else:
                    effects = (effects | sentence_effects) & {"negated", "uncertain"}
                supersets = (other for other in matches if other.code != match.code and {*match.words} < {*other.words})
                if self.negation and effects:
                    yield match, DropReason(min(effects)).value
                elif self.match == "words" and (superset := next(supersets, None)):
                    yield match, f"{DropReason.LESS_SPECIFIC} {superset.code}"
                else:
                    yield match, None
