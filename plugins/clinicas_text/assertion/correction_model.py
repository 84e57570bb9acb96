"""Learned corrections to the assertion rules: one residual model for each effect that gains from one."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Self, get_args

from pydantic import BaseModel, FiniteFloat

from clinicas import Document
from clinicas.components import (
    ResidualInstance,
    fit_residual_weights,
    is_significant_gain,
    read_model_json,
    translate_load_errors,
    write_model_json,
)
from clinicas.document import Evidence
from clinicas_text.assertion.correction_features import build_contexts
from clinicas_types import Assertable, Effect

type LabeledInstances = list[tuple[ResidualInstance, bool]]

_FORMAT_VERSION = 1
_MODEL_FILE = "corrections.json"
_FOLD_COUNT = 5
_SUBJECT_EFFECTS = ("family", "other")


class CorrectionModel(BaseModel):
    format: int = _FORMAT_VERSION
    weights: dict[Effect, dict[str, FiniteFloat]]

    @classmethod
    def from_corpus(cls, corpus: Sequence[tuple[Document, list[Assertable], list[Evidence]]]) -> Self:
        """Train on each document with its gold targets and the evidence of the rules for them."""
        contexts = [build_contexts(doc, targets) for doc, targets, _ in corpus]
        weights = {}
        for effect in get_args(Effect):
            groups = [
                [
                    (context.build_instance(effect, evidence), label)
                    for context, target, evidence in zip(doc_contexts, targets, evidence_by_target, strict=True)
                    if (label := _get_gold_label(target, effect)) is not None
                ]
                for doc_contexts, (_, targets, evidence_by_target) in zip(contexts, corpus, strict=True)
            ]
            if is_significant_gain(_cross_validate(groups)):
                weights[effect] = fit_residual_weights([example for group in groups for example in group])
        return cls(weights=weights)

    @classmethod
    def load_model(cls, directory: Path, annotator_name: str) -> Self:
        with translate_load_errors(directory, annotator_name):
            return cls.model_validate(read_model_json(directory / _MODEL_FILE, _FORMAT_VERSION))

    def save_model(self, directory: Path) -> None:
        write_model_json(directory / _MODEL_FILE, self)

    def correct_evidence(self, doc: Document, targets: list[Assertable], evidence_by_target: list[Evidence]) -> None:
        """Add and remove effects in `evidence_by_target`. An added effect's cue is its highest-weighted phrase."""
        if not self.weights:
            return
        for context, target, evidence in zip(build_contexts(doc, targets), targets, evidence_by_target, strict=True):
            instances = {effect: context.build_instance(effect, evidence) for effect in self.weights}
            for effect, weights in self.weights.items():
                if instances[effect].compute_probability(weights) < 0.5:
                    evidence.pop(effect, None)
                elif effect not in evidence:
                    phrases = [(weights.get(name, 0.0), span) for name, span in context.word_spans.items()]
                    _, cue = max(phrases, default=(0.0, target.spans[-1]))
                    evidence[effect] = cue, (target.begin, target.end)


def _get_gold_label(target: Assertable, effect: Effect) -> bool | None:
    """Return whether `target` has `effect`, or None if that value is unlabelled."""
    if effect in _SUBJECT_EFFECTS:
        return None if "subject" in target.unlabelled else target.subject == effect
    return None if effect in target.unlabelled else bool(getattr(target, effect))


def _cross_validate(groups: Sequence[LabeledInstances]) -> Iterator[int]:
    """Yield 1 for each held-out error of the rules that the model corrects, and -1 for each error that it adds."""
    groups = list(filter(None, groups))
    for fold in range(min(_FOLD_COUNT, len(groups))):
        others = [example for index, group in enumerate(groups) if index % _FOLD_COUNT != fold for example in group]
        weights = fit_residual_weights(others)
        for group in groups[fold::_FOLD_COUNT]:
            for instance, label in group:
                yield ((instance.compute_probability(weights) >= 0.5) == label) - ((instance.prior > 0) == label)
