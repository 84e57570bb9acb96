"""The assertion annotator."""

from collections.abc import Sequence
from functools import cached_property
from itertools import chain, compress
from operator import attrgetter
from pathlib import Path

from pydantic import field_validator

from clinicas import BatchAnnotator, Document, Example, Source, Sources, Trainable, Training, TypeName, Types
from clinicas.document import CueKey, Evidence, apply_evidence, create_cues
from clinicas_text.assertion.cue_matcher import Targets
from clinicas_text.assertion.cue_resolver import CueResolver
from clinicas_text.assertion.cues import CueLexicon, load_cues
from clinicas_text.phrase_file import resolve_sources
from clinicas_types import ASSERTION_VALUES, Annotation, Assertable, Cue, Mention, Sentence, Token
lazy from clinicas_text.assertion.correction_model import CorrectionModel

_get_values = attrgetter(*ASSERTION_VALUES, "cues", "unlabelled")
_DEFAULT_VALUES = _get_values(Assertable)


class AssertionFinder(BatchAnnotator, Trainable):
    """Classifies each mention as negated, uncertain, historical, conditional or generic, and sets its subject.

    It processes every assertable type, and replaces existing assertion values and cues.
    """

    name = "assertion"
    needs = (Token, Sentence, Assertable)
    gives = (Cue, Assertable)
    learns = ASSERTION_VALUES

    cues: Sources = ("builtin",)
    """Cue files. A later file overrides the labels of the same phrase in a previous file."""
    only_type: TypeName = Assertable
    """Set the values of this type only. Other annotations keep theirs."""
    model: Source | None = None
    """Learned corrections to the rules. Training does not continue from them."""

    @field_validator("only_type")
    @classmethod
    def _validate_type(cls, annotation_type: type[Annotation]) -> type[Annotation]:
        if not issubclass(annotation_type, Assertable):
            raise ValueError(f"{annotation_type.__name__} has no assertion values")
        return annotation_type

    def outputs(self) -> Types:
        return (Cue, self.only_type)

    @cached_property
    def _lexicon(self) -> CueLexicon:
        return load_cues(resolve_sources(self.cues, "cues.txt"))

    @cached_property
    def _corrections(self) -> CorrectionModel | None:
        return CorrectionModel.load_model(self.model, self.name) if isinstance(self.model, Path) else None

    def is_ready(self) -> bool:
        return True

    def train(self, examples: Sequence[Example], training: Training) -> None:
        corpus = []
        for item in examples:
            if targets := item.gold.select(Assertable):
                [evidence_by_target] = self._apply_rules([item.doc], [_describe_targets(targets)])
                corpus.append((item.doc, *self._filter_targets(targets, evidence_by_target)))
        model = CorrectionModel.from_corpus(corpus)
        model.save_model(training.folder)
        if model.weights:
            training.remark(f"learned corrections to the rules for: {', '.join(model.weights)}")
        else:
            training.remark("the rules are unchanged: no learned correction was better in cross-validation")

    def annotate_batch(self, docs: Sequence[Document]) -> None:
        needs_objects = self._corrections or self.only_type is not Assertable
        columns_by_doc = [None if needs_objects else doc.get_mention_columns() for doc in docs]
        pairs = zip(docs, columns_by_doc, strict=True)
        annotations_by_doc = [[] if columns else doc.select(Assertable) for doc, columns in pairs]
        targets_by_doc = [
            (columns.spans, ()) if columns else _describe_targets(annotations)
            for columns, annotations in zip(columns_by_doc, annotations_by_doc, strict=True)
        ]
        results = zip(docs, columns_by_doc, annotations_by_doc, self._apply_rules(docs, targets_by_doc), strict=True)
        for doc, columns, annotations, evidence in results:
            if columns:
                columns.evidence = evidence
            elif annotations:
                self._update_annotations(doc, *self._filter_targets(annotations, evidence))

    def _apply_rules(self, docs: Sequence[Document], targets_by_doc: list[Targets]) -> list[list[Evidence]]:
        """Return the evidence for each target of each of `docs`."""
        if not any(spans for spans, _ in targets_by_doc):
            return [[] for _ in docs]
        evidence_by_doc = CueResolver(docs, self._lexicon).collect_evidence(targets_by_doc)
        for evidence in chain(*evidence_by_doc):
            if len(evidence) > 1:
                _remove_overridden_effects(evidence)
        return evidence_by_doc

    def _filter_targets(
        self, targets: list[Assertable], evidence_by_target: list[Evidence]
    ) -> tuple[list[Assertable], list[Evidence]]:
        """Return the `targets` that are of `only_type`, and their evidence."""
        if self.only_type is Assertable:
            return targets, evidence_by_target
        is_selected = [isinstance(target, self.only_type) for target in targets]
        return list(compress(targets, is_selected)), list(compress(evidence_by_target, is_selected))

    def _update_annotations(self, doc: Document, targets: list[Assertable], evidence_by_target: list[Evidence]) -> None:
        if self._corrections:
            self._corrections.correct_evidence(doc, targets, evidence_by_target)
            for evidence in evidence_by_target:
                _remove_overridden_effects(evidence)
        _store_evidence(doc, targets, evidence_by_target)


def _describe_targets(annotations: list[Assertable]) -> Targets:
    imported_indexes = {
        index
        for index, annotation in enumerate(annotations)
        if not (isinstance(annotation, Mention) and (annotation.source or annotation.concept))
    }
    return [annotation.spans for annotation in annotations], imported_indexes


def _remove_overridden_effects(evidence: Evidence) -> None:
    """Apply effect precedence: "nothing to suggest pneumonia" is negated, not uncertain."""
    if "uncertain" in evidence and not evidence.keys().isdisjoint(("negated", "conditional", "generic")):
        del evidence["uncertain"]
    if "family" in evidence and "other" in evidence:
        del evidence["other"]


def _store_evidence(doc: Document, targets: list[Assertable], evidence_by_target: list[Evidence]) -> None:
    """Replace the assertion values and the cues of `targets`."""
    cues = _add_cues(doc, create_cues(evidence_by_target)) if any(evidence_by_target) else {}
    replaced: list[Cue] = []
    for target, evidence in zip(targets, evidence_by_target, strict=True):
        if _get_values(target) != _DEFAULT_VALUES:
            replaced += target.cues or ()
            _reset_values(target)
        if evidence:
            apply_evidence(target, evidence, cues)
    if replaced:
        doc.remove(*set(replaced).difference(cues.values()))


def _reset_values(target: Assertable) -> None:
    for name in (*ASSERTION_VALUES, "cues"):
        setattr(target, name, getattr(Assertable, name))
    if target.unlabelled:
        target.unlabelled = tuple(name for name in target.unlabelled if name not in ASSERTION_VALUES)


def _add_cues(doc: Document, cues: dict[CueKey, Cue]) -> dict[CueKey, Cue]:
    """Add `cues` to `doc`, and return them. A cue that `doc` has already is reused, with the new scope."""
    existing = {((cue.begin, cue.end), cue.effect): cue for cue in doc.select(Cue)}
    reused = {key: existing[key] for key in cues if key in existing} if existing else {}
    for key, cue in reused.items():
        if (scope := cues[key].scope) and not (cue.scope and cue.scope.spans == scope.spans):
            stale_scopes, cue.scope = cue.get_targets(), doc.add(scope)
            doc.remove(*stale_scopes)
    added = [cue for key, cue in cues.items() if key not in reused]
    doc.extend_unchecked(added, [cue.scope for cue in added if cue.scope])
    return cues | reused
