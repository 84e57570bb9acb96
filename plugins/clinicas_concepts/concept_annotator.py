"""The base class of `dictionary` and `metamap`: concept selection and mention creation."""

from collections.abc import Iterable, Sequence
from functools import cached_property

from clinicas import Annotator, ConceptInfo, Document, Many, Sources, Types
from clinicas.text import build_overlap_test
from clinicas_concepts.lexicon.entry import Entry
from clinicas_concepts.lexicon.lexicon import Lexicon
from clinicas_concepts.lexicon.loader import open_lexicon
from clinicas_concepts.semantic_types import DEFAULT_TYPES, DISORDER_TYPES, TypeId
from clinicas_types import Concept, Mention, Offsets, Span

ConceptMatch = tuple[tuple[Offsets, ...], Concept, bool]
"""The spans, their concept, and whether the annotator marked it as negated."""


class ConceptSelector:
    def __init__(self, semantic_types: Iterable[str], vocabularies: Iterable[str]) -> None:
        self.semantic_types = frozenset(semantic_types)
        self.vocabularies = frozenset(map(str.upper, vocabularies))

    def is_selected(self, types: Sequence[str], vocabularies: Iterable[str]) -> bool:
        """Return whether a concept is selected. Empty `types` passes the semantic type filter."""
        if self.vocabularies and self.vocabularies.isdisjoint(vocabularies):
            return False
        return not types or "all" in self.semantic_types or not self.semantic_types.isdisjoint(types)

    def matches_entry(self, entry: Entry) -> bool:
        return self.is_selected(entry.semantic_types, (code.partition(":")[0] for code in entry.codes))


class ConceptAnnotator(Annotator):
    gives = (Concept, Mention)

    lexicons: Sources = ("builtin",)
    """`builtin`, term files, or files from `clinicas lexicon build`. Later lexicons take precedence."""
    semantic_types: Many[TypeId] = DEFAULT_TYPES
    """Keep concepts of these types, each as `T047`, `dsyn` or `Disease or Syndrome`; or `all`."""
    vocabularies: Many[str] = ()
    """Keep only concepts with a code in one of these, such as `SNOMEDCT_US`."""
    mentions: bool = True
    """Whether each disorder becomes a Mention, as well as a Concept."""

    def outputs(self) -> Types:
        return self.gives if self.mentions else (Concept,)

    @cached_property
    def lexicon(self) -> Lexicon:
        return open_lexicon(self.lexicons)

    @property
    def selector(self) -> ConceptSelector:
        return ConceptSelector(self.semantic_types, self.vocabularies)

    def get_concept_lineage(self, reference: str) -> list[ConceptInfo]:
        """Return the concept whose id, code or name is `reference`, then its ancestors, nearest first."""
        entries = self.lexicon.resolve_all(reference)[:1]
        seen_ids = {entry.id for entry in entries}
        for entry in entries:
            parent_ids = [id for id in entry.parents if id not in seen_ids]
            seen_ids.update(parent_ids)
            entries += filter(None, map(self.lexicon.get_entry, parent_ids))
        return [ConceptInfo(entry.id, entry.names) for entry in entries]

    def get_concept_descendants(self, reference: str) -> list[ConceptInfo]:
        """Return the concept whose id, code or name is `reference`, then its descendants."""
        root = self.lexicon.resolve_reference(reference)
        entries = self.lexicon.get_descendants(root) if root else []
        return [ConceptInfo(entry.id, entry.names, entry.codes) for entry in entries]

    def add_concepts(self, doc: Document, matches: Iterable[ConceptMatch]) -> None:
        """Add the concepts of `matches` and their mentions to `doc`. Input mentions are preserved."""
        existing = {(old.begin, old.end, old.cui): old for old in doc.select(Concept) if old.origin == self.step}
        mentions = {mention.spans: mention for mention in doc.select(Mention)}
        input_spans = [(mention.begin, mention.end) for mention in mentions.values() if mention.source is None]
        overlaps_input = input_spans and build_overlap_test(input_spans)
        has_only_disorders, step = "all" not in self.semantic_types, self.step
        new_concepts, new_mentions, new_fragments = [], [], list[Span]()
        for spans, created, negated in matches:
            begin, end = created.begin, created.end
            concept = existing.get((begin, end, created.cui), created) if existing else created
            if concept is created:
                new_concepts.append(concept)
            if not (self.mentions and (has_only_disorders or _is_disorder(concept))):
                continue
            if mentions and (mention := mentions.get(spans)):
                mention.concept = mention.concept or concept
            elif not (overlaps_input and overlaps_input(begin, end)):
                fragments = tuple([Span(*span) for span in spans]) if len(spans) > 1 else ()
                new_fragments += fragments
                new_mentions.append(
                    Mention(begin, end, pieces=fragments, concept=concept, negated=negated, source=step)
                )
        doc.extend_unchecked(new_concepts)
        doc.extend_unchecked(new_mentions, new_fragments)


def _is_disorder(concept: Concept) -> bool:
    return not concept.semantic_types or not DISORDER_TYPES.isdisjoint(concept.semantic_types)
