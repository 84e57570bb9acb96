"""The tagger's view of a document, and conversion between character offsets and token ranges."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import chain, islice
from operator import attrgetter

lazy import numpy as np

from clinicas import Document, Tokens
from clinicas.document import get_token_columns
from clinicas.text import Array, TokenColumns, map_to_array, merge_spans
from clinicas_types import Annotation, Concept, Mention, Offsets, Sentence

type TokenRange = tuple[int, int]
type Fragments = tuple[TokenRange, ...]
type Predictions = dict[Fragments, float]
"""A document's mentions, each with its confidence."""

_MAX_SEQUENCE_LENGTH = 120


@dataclass
class TaggerInput:
    """The sentences of one document, with the annotations of upstream steps."""

    doc: Document
    sentences: Sequence[range]
    """Ranges of tokens."""
    concepts: Sequence[Concept]
    term_fragments: dict[Mention, Fragments]
    """The dictionary's mentions."""

    def __post_init__(self) -> None:
        self.tokens = self.doc.tokens

    @classmethod
    def from_documents(cls, docs: Sequence[Document], dictionaries: Sequence[str]) -> list[TaggerInput]:
        columns = get_token_columns(docs)
        terms_by_doc = [[term for term in doc.select(Mention) if term.source in dictionaries] for doc in docs]
        starts, stops = locate_annotations(columns, terms_by_doc)
        term_fragments = zip(zip(starts.tolist(), stops.tolist(), strict=True), strict=True)
        inputs = []
        for doc, sentences, terms in zip(docs, _find_sentences(columns, docs), terms_by_doc, strict=True):
            concepts = [concept for concept in doc.select(Concept) if concept.origin in dictionaries]
            inputs.append(item := cls(doc, sentences, concepts, dict(zip(terms, term_fragments, strict=False))))
            for term, ((start, stop),) in item.term_fragments.items():
                if term.pieces or start == stop:
                    item.term_fragments[term] = item.to_fragments(term.spans)
        return inputs

    def to_fragments(self, spans: Iterable[Offsets]) -> Fragments:
        """Return the token ranges that `spans` overlap."""
        fragments: Fragments = ()
        for begin, end in spans:
            if tokens := self.tokens.get_overlapping_indexes(begin, end):
                fragments += ((tokens.start, tokens.stop),)
        return merge_fragments(fragments) if len(fragments) > 1 else fragments

    def get_norms(self, fragments: Fragments) -> list[str]:
        """Return the normal forms of the words in `fragments`."""
        return [norm for start, stop in fragments for norm in self.tokens.norms[start:stop] if norm]

    def to_spans(self, fragments: Fragments) -> tuple[Offsets, ...]:
        return tuple([self.tokens.get_offsets(*fragment) for fragment in fragments])


def merge_fragments(fragments: Iterable[TokenRange]) -> Fragments:
    return tuple(merge_spans(sorted(fragments)))


def locate_annotations(
    columns: TokenColumns, annotations_by_doc: Sequence[Sequence[Annotation]]
) -> tuple[Array, Array]:
    """Return the start and the stop index, within its document, of the tokens that each annotation overlaps."""
    annotations, counts = list(chain(*annotations_by_doc)), list(map(len, annotations_by_doc))
    text_offsets, part_starts = np.array([columns.text_offsets, columns.part_starts[:-1]]).repeat(counts, axis=1)
    begins, ends = (map_to_array(attrgetter(name), annotations) + text_offsets for name in ("begin", "end"))
    starts, stops = columns.find_overlapping_ranges(begins, ends)
    return starts - part_starts, stops - part_starts


def _find_sentences(columns: TokenColumns, docs: Sequence[Document]) -> list[list[range]]:
    """Return the token ranges of each document's sentences, which are disjoint, not empty and limited in length."""
    spans = columns.join_spans([doc.get_spans(Sentence) for doc in docs])
    starts, stops = columns.find_overlapping_ranges(*spans)
    starts[1:] = np.maximum(starts[1:], np.maximum.accumulate(stops)[:-1])  # an input's sentences may overlap
    starts, stops = starts[starts < stops], stops[starts < stops]
    part_starts = np.array(columns.part_starts)
    counts = np.diff(starts.searchsorted(part_starts))
    shifts = part_starts[:-1].repeat(counts)
    ranges = map(range, (starts - shifts).tolist(), (stops - shifts).tolist(), strict=True)
    by_doc = [list(islice(ranges, count)) for count in counts.tolist()]
    for index in set(part_starts.searchsorted(starts[stops - starts > _MAX_SEQUENCE_LENGTH], "right") - 1):
        by_doc[index] = [part for tokens in by_doc[index] for part in _split_sentence(tokens, columns.parts[index])]
    return by_doc


def _split_sentence(sentence: range, tokens: Tokens) -> Iterable[range]:
    """Split `sentence`, at punctuation if possible: the longest sequence determines the number of time steps."""
    start = sentence.start
    while sentence.stop - start > _MAX_SEQUENCE_LENGTH:
        max_stop = start + _MAX_SEQUENCE_LENGTH
        candidate_stops = range(max_stop, max_stop - _MAX_SEQUENCE_LENGTH // 2, -1)
        stop = next((index for index in candidate_stops if tokens.words[index - 1] in ",;:.)*"), max_stop)
        yield range(start, stop)
        start = stop
    yield range(start, sentence.stop)
