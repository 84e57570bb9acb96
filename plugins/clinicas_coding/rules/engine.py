"""The stages of the rule coder, assembled for one code book."""

from collections.abc import Sequence
from typing import NamedTuple

from clinicas import Document
from clinicas_coding.code_book import ICD10, CodeBook
from clinicas_coding.data_files import Paths
from clinicas_coding.rules.code_matcher import CodeMatcher
from clinicas_coding.rules.code_selection import CodeSelector
from clinicas_coding.rules.detail_propagation import DetailPropagator
from clinicas_coding.rules.encounter_scope import EncounterScope, find_conclusion_sections
from clinicas_coding.rules.evidence_resolution import EvidenceResolver
from clinicas_coding.rules.families.base import CodeFamily
from clinicas_coding.rules.families.biopsies import BiopsyFamily
from clinicas_coding.rules.families.cancer_therapy import code_cancer_therapy
from clinicas_coding.rules.families.devices import DeviceFamily
from clinicas_coding.rules.families.external_causes import ExternalCauseCoder
from clinicas_coding.rules.families.head_injuries import HeadInjuryFamily
from clinicas_coding.rules.families.infarctions import InfarctionFamily
from clinicas_coding.rules.families.injury_aftercare import InjuryAftercareFamily
from clinicas_coding.rules.families.measurements import code_body_mass_index, code_gestational_age
from clinicas_coding.rules.families.metastases import MetastasisFamily
from clinicas_coding.rules.families.operations import OperationFamily
from clinicas_coding.rules.families.organisms import OrganismFamily
from clinicas_coding.rules.families.postprocedural_bleeding import PostproceduralBleedingFamily
from clinicas_coding.rules.families.screening import ScreeningFamily
from clinicas_coding.rules.families.sequelae import SequelaFamily
from clinicas_coding.rules.families.skin_lesions import SkinLesionFamily
from clinicas_coding.rules.families.substances import SubstanceFamily, load_substances
from clinicas_coding.rules.families.surgical_aftercare import code_surgical_aftercare
from clinicas_coding.rules.families.underdosing import code_underdosing
from clinicas_coding.rules.families.vaccinations import code_vaccination
from clinicas_coding.rules.findings import Finding, merge_findings
from clinicas_coding.rules.mention_context import ContextExtractor
from clinicas_coding.rules.presumed_causes import CausePresumer
from clinicas_coding.rules.problem_completion import ProblemCompleter
from clinicas_coding.rules.rule_tables import RuleTables
from clinicas_coding.rules.statement import PAST_SECTIONS, Note, Statement
from clinicas_coding.rules.statement_extension import StatementExtender
from clinicas_coding.rules.statement_matcher import load_statement_matcher
from clinicas_coding.rules.statement_parser import StatementParser
from clinicas_coding.rules.statement_roles import RoleAssigner
from clinicas_coding.rules.term_index import TermIndex
from clinicas_coding.rules.treatment_goals import mark_goals
from clinicas_coding.rules.vocabulary import Vocabulary

_FAMILY_TYPES = (
    ScreeningFamily,
    DeviceFamily,
    PostproceduralBleedingFamily,
    SkinLesionFamily,
    BiopsyFamily,
    InfarctionFamily,
    HeadInjuryFamily,
    InjuryAftercareFamily,
    OperationFamily,
    SequelaFamily,
    MetastasisFamily,
    OrganismFamily,
)


class CodingOptions(NamedTuple):
    codes_encounter: bool
    is_inpatient: bool
    assumes_study: bool
    codes_incidental: bool
    codes_external_causes: bool


class RuleEngine:
    def __init__(
        self,
        code_book: CodeBook,
        vocabulary: Vocabulary,
        term_index: TermIndex,
        tables: RuleTables,
        options: CodingOptions,
        substance_paths: Paths,
        cause_paths: Paths,
    ) -> None:
        self._code_book, self._vocabulary, self._tables, self._options = code_book, vocabulary, tables, options
        statement_matcher = load_statement_matcher(code_book, term_index, vocabulary)
        extractor, refiner = ContextExtractor(vocabulary), statement_matcher.refiner
        self._matcher = matcher = CodeMatcher(code_book, term_index, vocabulary, tables, refiner, extractor)
        self._parser = StatementParser(vocabulary, extractor, matcher, options.assumes_study)
        self._role_assigner = RoleAssigner(vocabulary)
        self._extender = StatementExtender(code_book, vocabulary, extractor, matcher, statement_matcher)
        self._propagator = DetailPropagator(vocabulary, matcher)
        self._completer = ProblemCompleter(vocabulary, matcher, refiner)
        self._cause_presumer = CausePresumer(vocabulary, tables)
        self._selector = CodeSelector(code_book, vocabulary, tables, refiner)
        self._cause_coder = ExternalCauseCoder(code_book, vocabulary, cause_paths)
        self._families: list[CodeFamily] = []
        if code_book.system == ICD10:
            tools = code_book, vocabulary, matcher, statement_matcher
            self._families += [family(*tools) for family in _FAMILY_TYPES]
            self._substances = load_substances(code_book, substance_paths)
            self._families.append(SubstanceFamily(*tools, self._substances))

    def find_codes(self, docs: Sequence[Document]) -> list[list[Finding]]:
        """Return the assigned and the dropped codes of each of `docs`, the primary code first."""
        parser, propagator = self._parser, self._propagator
        canonical_tokens = self._vocabulary.canonicalizer.canonicalize_documents(docs)
        notes = list(map(parser.create_note, docs, canonical_tokens, strict=True))
        stages = (
            parser.match_mentions,
            self._role_assigner.assign_roles,
            self._extender.extend_statements,
            parser.link_statements,
            mark_goals,
            *[family.update_note for family in self._families],
            propagator.propagate_sides,
            propagator.propagate_sex,
        )
        # One stage at a time over all notes keeps its code and tables in the CPU caches.
        for stage in stages:
            for note in notes:
                stage(note)
        findings = list(map(self._resolve_findings, notes))
        return list(map(self._selector.select_codes, findings, notes, strict=True))

    def _resolve_findings(self, note: Note) -> list[Finding]:
        options = self._options
        resolver = EvidenceResolver(
            self._code_book, self._vocabulary, self._tables, note.section_names, note.is_study, options.is_inpatient
        )
        conclusions = find_conclusion_sections(note) if options.codes_encounter and not note.is_study else None
        scope_reasons = self._apply_scope(note, conclusions, resolver) if conclusions else None
        findings = resolver.resolve_findings(note, scope_reasons, options.codes_incidental)
        if self._code_book.system == ICD10:
            findings += code_gestational_age(note, self._code_book, findings)
            findings += code_body_mass_index(note, self._code_book, findings)
            if not note.is_study:
                findings = self._add_care_codes(note, findings)
            if options.codes_external_causes:
                findings += self._cause_coder.find_causes(note, findings)
            elif options.codes_encounter:
                self._cause_coder.drop_causes(findings)
        return findings

    def _add_care_codes(self, note: Note, findings: list[Finding]) -> list[Finding]:
        """Return `findings` with the codes that describe care and need no mention."""
        added = [
            *code_vaccination(note, self._code_book),
            *code_underdosing(note, self._code_book, self._substances),
            *code_cancer_therapy(note, self._code_book, findings),
        ]
        if not self._options.is_inpatient:  # the stay of an operation is coded by its diagnosis
            added += code_surgical_aftercare(note, self._code_book, findings)
        return merge_findings(findings + added) if added else findings

    def _is_earlier_event(self, statement: Statement) -> bool:
        return statement.section in PAST_SECTIONS and self._matcher.has_attribute(statement.matches[0], "event")

    def _apply_scope(self, note: Note, conclusions: set[str], resolver: EvidenceResolver) -> dict[Statement, str]:
        """Complete the reportable statements from the others, and return the drop reason of each of those."""
        self._completer.complete_problems(note)
        self._propagator.propagate_location(note)
        scope = EncounterScope(note, conclusions, self._options.is_inpatient, self._matcher)
        reportable = dict.fromkeys(scope.find_reportable())
        others = [statement for statement in note.statements if statement.matches and statement not in reportable]
        sources = [
            statement
            for statement in others
            if resolver.is_current(statement) and not self._is_earlier_event(statement)
        ]
        targets = [statement for statement in reportable if not statement.combined_code]
        self._propagator.propagate_conditions(targets, sources)
        underlying = self._cause_presumer.find_underlying(note, sources, list(filter(resolver.is_current, targets)))
        return {statement: scope.get_drop_reason(statement) for statement in others if statement not in underlying}
