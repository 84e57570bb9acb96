"""The mechanism, activity and place of an injury (guideline I.C.20)."""

from functools import cached_property

from clinicas import Phrases, phrase_key
from clinicas.util import read_rows
from clinicas_coding.code_book import CodeBook
from clinicas_coding.code_ranges import INJURY_CODES, CodeSet
from clinicas_coding.data_files import Paths
from clinicas_coding.drop_reasons import DropReason
from clinicas_coding.rules.findings import Finding, Priority
from clinicas_coding.rules.rule_tables import CodeReference
from clinicas_coding.rules.statement import CONCLUSION_SECTIONS, VISIT_REASON_SECTIONS, Note
from clinicas_coding.rules.term_index import expand_terms
from clinicas_coding.rules.vocabulary import Vocabulary
from clinicas_types import Sentence

_EXTERNAL_CAUSES = CodeSet.parse("V00-Y99")
_CIRCUMSTANCES = "Y92", "Y93"
_SECTIONS = CONCLUSION_SECTIONS | VISIT_REASON_SECTIONS | {"history_of_present_illness"}
_DENIALS = {"no", "not", "denies", "denied", "without", "avoid"}
_SCORE = 0.5


class ExternalCauseCoder:
    def __init__(self, code_book: CodeBook, vocabulary: Vocabulary, paths: Paths) -> None:
        self._code_book, self._vocabulary, self._paths = code_book, vocabulary, paths

    @cached_property
    def _terms(self) -> Phrases[str]:
        rows = read_rows(self._paths, lambda code, terms: (code, expand_terms(terms)), ("code", "terms"))
        return Phrases((phrase_key(term), code) for code, terms in rows for term in terms if code in self._code_book)

    def find_causes(self, note: Note, findings: list[Finding]) -> list[Finding]:
        """Return at most one mechanism, one place and one activity, if `findings` include an injury."""
        codes = [finding.reference.code for finding in findings if not finding.is_dropped]
        if not (injury := next(filter(INJURY_CODES.__contains__, codes), None)):
            return []
        tokens, candidates = note.doc.tokens, []
        for sentence in note.doc.select(Sentence):
            indexes = tokens.get_overlapping_indexes(sentence.begin, sentence.end)
            section = note.find_section(sentence.begin)
            for start, stop, code in (
                self._terms.find(tokens.norms, indexes) if not section or section.name in _SECTIONS else ()
            ):
                if _DENIALS.isdisjoint(note.get_words(indexes.start, start)):
                    candidates.append((start - stop, tokens.get_offsets(start, stop), code))
        coded_groups, causes = {_get_group(code) for code in codes if code in _EXTERNAL_CAUSES}, []
        encounter = "S" if injury[-1] == "S" else "A" if injury[-1] in "ABC" else "D"
        for _, span, code in sorted(candidates):
            group = _get_group(code)
            if group not in coded_groups and (encounter == "A" or group not in _CIRCUMSTANCES):
                coded_groups.add(group)
                code = code if self._code_book.get_stem(code) == code else code[:-1] + encounter
                reason, sort_key = f"the external cause of {injury}", (Priority.EXTERNAL_CAUSE, bool(group))
                causes.append(Finding(CodeReference(code, code), reason, sort_key, score=_SCORE, evidence=[span]))
        return causes

    def drop_causes(self, findings: list[Finding]) -> None:
        """Drop the external causes that the note names as conditions, such as a fall, unless it names nothing else."""
        active = [finding for finding in findings if not finding.is_dropped]
        causes = [finding for finding in active if finding.reference.code in _EXTERNAL_CAUSES]
        if len(causes) < len(active):
            for finding in causes:
                finding.mark_dropped(f"{DropReason.ONLY_IN} the circumstances: set external_causes=true to report it")


def _get_group(code: str) -> str:
    """Return the category of a place or an activity, and "" for a mechanism."""
    return code[:3] if code.startswith(_CIRCUMSTANCES) else ""
