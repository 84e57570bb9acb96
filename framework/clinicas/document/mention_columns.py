"""Mentions as parallel lists. Lookup, assertion and the JSON writer need no object for a mention, concept or cue."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Protocol

from clinicas.document.evidence import Evidence, apply_evidence, create_cues
from clinicas_types import Annotation, Concept, Cue, Mention, Offsets, Span


class ConceptEntry(Protocol):
    """A terminology entry, which the mentions of one concept share."""

    @property
    def cui(self) -> str | None: ...
    @property
    def name(self) -> str: ...
    @property
    def codes(self) -> Sequence[str]: ...
    @property
    def semantic_types(self) -> Sequence[str]: ...
    def create_concept(self, begin: int, end: int, origin: str) -> Concept: ...


@dataclass(slots=True)
class MentionColumns:
    """The mentions that the step `source` found in one text, in text order."""

    source: str
    spans: Sequence[Sequence[Offsets]]
    entries: Sequence[ConceptEntry]
    evidence: Sequence[Evidence]
    """Empty for each mention until assertion has run."""

    def get_types(self) -> list[type[Annotation]]:
        """Return the types of `create_annotations`."""
        if any(self.evidence):
            return [Concept, Mention, Cue, Span]
        return [Concept, Mention, Span] if max(map(len, self.spans)) > 1 else [Concept, Mention]

    def create_annotations(self) -> list[Annotation]:
        """Return the mentions, and every annotation that they refer to."""
        concepts, mentions, fragments = [], [], list[Span]()
        for spans, entry in zip(self.spans, self.entries, strict=True):
            begin, end = spans[0][0], spans[-1][1]
            concepts.append(concept := entry.create_concept(begin, end, self.source))
            mentions.append(mention := Mention(begin, end, concept=concept, source=self.source))
            if len(spans) > 1:
                mention.pieces = tuple([Span(*span) for span in spans])
                fragments += mention.pieces
        if not any(self.evidence):
            return [*concepts, *mentions, *fragments]
        cues = create_cues(self.evidence)
        for mention, evidence in zip(mentions, self.evidence, strict=True):
            if evidence:
                apply_evidence(mention, evidence, cues)
        return [*concepts, *mentions, *fragments, *cues.values(), *[cue.scope for cue in cues.values() if cue.scope]]
