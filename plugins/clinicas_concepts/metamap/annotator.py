"""The `metamap` annotator."""

from collections.abc import Iterator
from functools import cached_property

from pydantic import Field

from clinicas import SPAN_MISMATCH_WARNING, ClinicasError, DataPath, Document
from clinicas.text import iterate_offsets
from clinicas_concepts.concept_annotator import ConceptAnnotator, ConceptMatch
from clinicas_concepts.metamap.backends import Installation, SavedDirectory, SavedFile
from clinicas_concepts.metamap.offset_alignment import align_hits
from clinicas_concepts.metamap.parser import Hit
from clinicas_types import Concept


class MetaMap(ConceptAnnotator):
    """Takes concepts from MetaMap or MetaMapLite: from saved output, or by running your installation."""

    name = "metamap"

    output: DataPath | None = None
    """Saved MMI, XML or JSON: one file, or a directory with one file per document id. Without it, MetaMap is run."""
    disambiguate: bool = True
    """Run MetaMap with word sense disambiguation, which needs its WSD server."""
    timeout: float = Field(default=600, gt=0)
    """The timeout for one document, in seconds."""

    @cached_property
    def _backend(self) -> Installation | SavedFile | SavedDirectory:
        if self.output is None:
            return Installation(self.vocabularies, self.disambiguate, self.timeout)
        return SavedDirectory(self.output) if self.output.is_dir() else SavedFile(self.output)

    def process(self, doc: Document) -> None:
        records = self._backend.get_records(doc) if doc.text.strip() else []
        hits = align_hits(records, doc.text)
        if mismatch_count := sum(len(record.hits) for record in records) - len(hits):
            if not hits:
                raise ClinicasError("no span of MetaMap's output matches this note. Was it made from another text?")
            doc.remark(SPAN_MISMATCH_WARNING, mismatch_count)
        self.add_concepts(doc, map(self._create_match, self._select_hits(hits)))

    def _select_hits(self, hits: list[Hit]) -> Iterator[Hit]:
        """Yield one hit per span, preferring the longest, then the highest score, then the lowest CUI."""
        selector = self.selector
        # MMI output has no vocabularies, so MetaMap itself must have applied that restriction.
        hits = [hit for hit in hits if selector.is_selected(hit.semantic_types, hit.sources or selector.vocabularies)]
        covered: set[int] = set()
        for hit in sorted(hits, key=lambda hit: (-sum(end - begin for begin, end in hit.spans), -hit.score, hit.cui)):
            if not covered.issuperset(iterate_offsets(hit.spans)):
                covered.update(iterate_offsets(hit.spans))
                yield hit

    def _create_match(self, hit: Hit) -> ConceptMatch:
        entry = self.lexicon.get_entry(hit.cui)
        concept = Concept(
            hit.spans[0][0],
            max(end for _, end in hit.spans),
            cui=hit.cui,
            name=hit.name,
            semantic_types=hit.semantic_types,
            codes=entry.codes if entry else (),
            score=hit.score,
            origin=self.step,
        )
        return hit.spans, concept, hit.negated
