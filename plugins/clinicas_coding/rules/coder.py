"""The `rule-coder` annotator."""

from collections import defaultdict
from collections.abc import Sequence
from functools import cached_property
from typing import Literal

from clinicas import BatchAnnotator, Document, Memo, Sources
from clinicas_coding.code_book import ICD10, CodeBook
from clinicas_coding.data_files import resolve_tables
from clinicas_coding.drop_reasons import cite_guideline
from clinicas_coding.rules.base import IndexCoder
from clinicas_coding.rules.engine import CodingOptions, RuleEngine
from clinicas_coding.rules.findings import Finding
from clinicas_coding.rules.lexicon_terms import read_coded_terms
from clinicas_coding.rules.rule_tables import load_rule_tables
from clinicas_types import Code, CodeCandidate, CodeLabel, Cue, Mention, Sentence, Token

_DIAGNOSIS_ROLES = frozendict(
    outpatient=("first-listed diagnosis (guideline IV.G)", "coexisting condition (guideline IV.J)"),
    inpatient=("principal diagnosis (guideline II)", "additional diagnosis (guideline III)"),
)
"""The role of the first code, and of the others, in each setting."""


class RuleCoder(BatchAnnotator, IndexCoder):
    """Assigns billable codes to the diagnostic statements of a note, the primary code first. Needs no training."""

    name = "rule-coder"
    needs = (Token, Sentence, Mention, Cue)
    gives = (CodeLabel, CodeCandidate)
    defaults_in_older_models = frozendict(scope="all")

    scope: Literal["encounter", "all"] = "encounter"
    """`encounter` codes what was assessed, treated or the reason for the visit; `all`, every affirmed condition."""
    setting: Literal["outpatient", "inpatient"] = "outpatient"
    """`inpatient` also codes uncertain discharge diagnoses and the hospital course, the principal diagnosis first."""
    external_causes: bool = False
    """Code the mechanism, place and activity of an injury (V00-Y99)."""
    studies: bool = False
    """Treat every note as the report of one study. Otherwise its sections decide."""
    incidental: bool = True
    """Code incidental findings: those that the impression omits, and degenerative changes not in the indication."""
    explains: Sources = ("builtin",)
    """Tables of the symptoms and general codes that a diagnosis makes redundant."""
    combinations: Sources = ("builtin",)
    """Tables of the codes that represent two conditions together."""
    history: Sources = ("builtin",)
    """Tables of personal- and family-history codes."""
    substances: Sources = ("builtin",)
    """Tables of drugs and chemicals, with their poisoning and long-term therapy codes."""
    causes: Sources = ("builtin",)
    """Tables of the phrases that describe external causes."""
    lexicons: Sources = ("builtin",)
    """The pipeline's lexicons. A row of a term table that has a code becomes a term of the index."""

    @cached_property
    def _engines(self) -> Memo[CodeBook, RuleEngine]:
        """The engine for each edition. That of the default edition loads before the first note."""
        engines = Memo(self._build_engine)
        engines[self.code_book] = self._build_engine(self.code_book)
        return engines

    def annotate_batch(self, docs: Sequence[Document]) -> None:
        docs_by_book = defaultdict(list)
        for doc in docs:
            docs_by_book[self.select_code_book(doc)].append(doc)
        for book, book_docs in docs_by_book.items():
            for doc, findings in zip(book_docs, self._engines[book].find_codes(book_docs), strict=True):
                codes = [self._convert_finding(finding, finding is findings[0], book) for finding in findings]
                self.remove_codes(doc)
                doc.extend_unchecked(codes, [span for code in codes for span in code.evidence])

    def _build_engine(self, code_book: CodeBook) -> RuleEngine:
        sources = self.traits, self.history, self.explains, self.combinations
        file_names = "traits.csv", "history.csv", "explains.csv", "combinations.csv"
        return RuleEngine(
            code_book,
            self.vocabulary,
            self.load_term_index(code_book, tuple(read_coded_terms(self.lexicons, code_book))),
            load_rule_tables(code_book, *map(resolve_tables, sources, file_names, strict=True)),
            CodingOptions(
                self.scope == "encounter",
                self.setting == "inpatient",
                self.studies,
                self.incidental,
                self.external_causes,
            ),
            resolve_tables(self.substances, "substances.csv"),
            resolve_tables(self.causes, "external-causes.csv"),
        )

    def _convert_finding(self, finding: Finding, is_first: bool, code_book: CodeBook) -> Code:
        code_type: type[Code] = CodeLabel
        score, reason = finding.score, finding.reason
        if finding.drop_reason:
            code_type, score, reason = CodeCandidate, score / 4, f"{cite_guideline(finding.drop_reason)}; from {reason}"
        elif code_book.system == ICD10:
            reason += f"; {_DIAGNOSIS_ROLES[self.setting][not is_first]}"
        code, assumed = finding.reference.code, finding.assumed_details
        return self.create_code(
            code_type, code, finding.evidence, code_book, score=round(score, 3), reason=reason, assumed=assumed
        )
