"""Semantic type frequencies of gold mentions (Table 1 of the 2013 paper), and a filter trained on them."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from functools import cached_property
from typing import Literal, NamedTuple

from pydantic import Field

from clinicas import ClinicasError, Document, Example, Settings, Trainable, Training
from clinicas.components import read_model_json, translate_load_errors, write_model_json
from clinicas.text import build_overlap_test, iterate_offsets
from clinicas_concepts.semantic_types import DEFAULT_TYPES, TypeId
from clinicas_types import Concept, Mention

NO_TYPE = "No-type"
_MODEL_FILE = "types.json"


class TypeCount(NamedTuple):
    semantic_type: str
    concepts: int
    occurrences: int


def count_types(examples: Iterable[Example]) -> list[TypeCount]:
    """Count gold mentions by the semantic types of overlapping concepts, in descending frequency."""
    occurrences = Counter[str]()
    concepts: dict[str, set[str | None]] = defaultdict(set)
    for example in examples:
        by_offset = defaultdict(list)
        for concept in example.doc.select(Concept):
            for offset in range(concept.begin, concept.end):
                by_offset[offset].append(concept)
        for mention in example.gold.mentions:
            overlapping = {concept for offset in iterate_offsets(mention.spans) for concept in by_offset[offset]}
            typed = [(id, concept.cui or concept.name) for concept in overlapping for id in concept.semantic_types]
            occurrences.update({type_id for type_id, _ in typed} or [NO_TYPE])
            for type_id, id in typed:
                concepts[type_id].add(id)
    rows = [TypeCount(type_id, len(concepts[type_id]), count) for type_id, count in occurrences.items()]
    return sorted(rows, key=lambda row: (-row.occurrences, row.semantic_type))


class _Model(Settings):
    format: Literal["1"]
    semantic_types: tuple[TypeId, ...]


class TypeFilter(Trainable):
    """Creates mentions for concepts with the most frequent semantic types of a corpus. Untrained, uses ten defaults."""

    name = "type-filter"
    only_finds = True
    needs = (Concept,)
    gives = (Mention,)
    learns = ("spans",)

    top: int = Field(default=10, ge=1)
    """The number of most frequent types that training retains."""

    def is_ready(self) -> bool:
        return True

    @cached_property
    def _types(self) -> frozenset[str]:
        if self.model is None or self.model == "builtin":
            return frozenset(DEFAULT_TYPES)
        with translate_load_errors(self.model, self.name):
            return frozenset(_Model.model_validate(read_model_json(self.model / _MODEL_FILE, 1)).semantic_types)

    def process(self, doc: Document) -> None:
        is_covered = build_overlap_test((mention.begin, mention.end) for mention in doc.mentions)
        selected = [concept for concept in doc.select(Concept) if not self._types.isdisjoint(concept.semantic_types)]
        uncovered = [concept for concept in selected if not is_covered(concept.begin, concept.end)]
        doc.extend([Mention(concept.begin, concept.end, concept=concept, source=self.step) for concept in uncovered])

    def train(self, examples: Sequence[Example], training: Training) -> None:
        types = [row.semantic_type for row in count_types(examples) if row.semantic_type != NO_TYPE][: self.top]
        if not types:
            raise ClinicasError("no gold mention overlaps a concept that has a semantic type")
        write_model_json(training.folder / _MODEL_FILE, {"format": "1", "semantic_types": types})
        training.remark(f"keeps the semantic types {', '.join(types)}")
