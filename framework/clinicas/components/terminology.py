"""Queries of the code books and lexicons of a pipeline, through optional methods of its annotators."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple, Protocol, runtime_checkable

from clinicas.components.annotator import Annotator
from clinicas_types import Annotation


class CodeInfo(NamedTuple):
    system: str
    code: str
    description: str
    edition: str | None = None
    billable: bool = True
    notes: Mapping[str, str] = frozendict()
    """The code book's instructions by label, such as `Excludes1`."""


class ConceptInfo(NamedTuple):
    id: str
    names: Sequence[str]
    """The preferred name, then the synonyms."""
    codes: Sequence[str] = ()
    """Codes in other vocabularies, such as `MSH:D011014`."""


@runtime_checkable
class CodeSearcher(Protocol):
    def search_codes(self, query: str, meta: Mapping[str, Any], limit: int) -> Sequence[CodeInfo]:
        """Return up to `limit` codes for `query`, words or a code prefix, best first. `meta` is the document's."""


@runtime_checkable
class ConceptResolver(Protocol):
    def get_concept_lineage(self, reference: str) -> Sequence[ConceptInfo]:
        """Return the concept whose id or name is `reference`, then its ancestors. Empty if it is unknown."""

    def get_concept_descendants(self, reference: str) -> Sequence[ConceptInfo]:
        """Return the concept whose id or name is `reference`, then its descendants. Empty if it is unknown."""


@dataclass(frozen=True)
class Terminology:
    annotators: Sequence[Annotator] = ()

    def get_code_searcher(self) -> CodeSearcher | None:
        """Return the last annotator that can search its code book, since it decides the final codes."""
        return next((item for item in reversed(self.annotators) if isinstance(item, CodeSearcher)), None)

    def get_concept_lineage(self, reference: str) -> Sequence[ConceptInfo]:
        """Return the lineage from the first annotator that knows `reference`."""
        resolvers = (item for item in self.annotators if isinstance(item, ConceptResolver))
        return next(filter(None, (resolver.get_concept_lineage(reference) for resolver in resolvers)), ())

    def get_concept_descendants(self, reference: str, annotation_type: type[Annotation]) -> Sequence[ConceptInfo]:
        """Return the descendants from the first annotator that outputs `annotation_type` and knows `reference`."""
        producers = (item for item in self.annotators if annotation_type in item.outputs())
        resolvers = (item for item in producers if isinstance(item, ConceptResolver))
        return next(filter(None, (resolver.get_concept_descendants(reference) for resolver in resolvers)), ())
