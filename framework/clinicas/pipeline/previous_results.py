"""Removes the results of a previous run from a document, so that a pipeline creates them again."""

import re
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from typing import Self

from clinicas.components.registry import Registry
from clinicas.document.document import Document
from clinicas.pipeline.step import Step
from clinicas.pipeline.validation import plan_steps
from clinicas_types import Annotation, Column, Concept, Cue, Mention, Section, Sentence, Term, Token

_TEXT_STRUCTURE_TYPES = frozenset([Column, Section, Sentence, Token])
_REPEATED_STEP_SUFFIX = re.compile(r"-\d+$")
_RESULT_COLUMNS = ("status", "codes", "descriptions", "affirmed", "not_affirmed", "error")
_RESULT_COLUMN_PREFIX = "clinicas_"


@dataclass(frozen=True)
class PreviousResults:
    """Identifies stale annotations by their `source`. Those from people and other tools have another, or none."""

    step_names: Collection[str]
    registry: Registry | None
    """Set if the pipeline finds disorders from the text alone, and so replaces the results of every annotator."""
    views: Collection[str]

    @classmethod
    def from_steps(cls, steps: Sequence[Step], registry: Registry) -> Self:
        outputs = {output for step in steps for output in step.annotator.outputs()}
        finds_disorders = {Mention, Concept} <= outputs and not plan_steps(steps, registry).input_types
        views = {step.view for step in steps if step.view}
        return cls({step.name for step in steps}, registry if finds_disorders else None, views)

    def remove_from(self, doc: Document) -> None:
        for view in (doc, *(doc.view(name) for name in self.views if name in doc.views)):
            if not _TEXT_STRUCTURE_TYPES.issuperset(view.types):
                self._remove_annotations(view)
        if self.step_names and "not_affirmed" in doc.meta:
            _remove_result_columns(doc)

    def _is_stale(self, source: object) -> bool:
        if not isinstance(source, str):
            return False
        if source in self.step_names:
            return True
        return self.registry is not None and _REPEATED_STEP_SUFFIX.sub("", source) in self.registry.annotators.entries

    def _remove_annotations(self, doc: Document) -> None:
        types = [cls for cls in doc.types if cls not in _TEXT_STRUCTURE_TYPES and cls not in (Term, Concept)]
        results: dict[Annotation, None] = dict.fromkeys(result for cls in types for result in doc.select(cls))
        stale = dict.fromkeys(result for result in results if self._is_stale(getattr(result, "source", None)))
        # An annotation that an input annotation refers to, such as the argument of a person's relation, is input too.
        for target in [target for result in results if result not in stale for target in result.get_targets()]:
            stale.pop(target, None)
        targets = [target for result in stale for target in result.get_targets() if isinstance(target, Concept | Cue)]
        for mention in doc.mentions:
            if mention.concept and self._is_stale(mention.concept.origin):
                mention.concept = None
        targets += [concept for concept in doc.select(Concept) if self._is_stale(concept.origin)]
        in_use = {target for result in results if result not in stale for target in result.get_targets()}
        doc.remove(*stale, *dict.fromkeys(target for target in targets if target not in in_use))


def _remove_result_columns(doc: Document) -> None:
    """Remove the result columns of a table with one row per document. One that collided has a prefix."""
    names = [_RESULT_COLUMN_PREFIX * (_RESULT_COLUMN_PREFIX + name in doc.meta) + name for name in _RESULT_COLUMNS]
    if all(name in doc.meta for name in names):
        doc.meta = {name: value for name, value in doc.meta.items() if name not in names}
