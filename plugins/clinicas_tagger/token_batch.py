"""A batch of documents as one padded token sequence, with a column of feature keys per token attribute."""

import re
import string
from array import array
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence, Sized
from dataclasses import dataclass
from itertools import chain, count
from operator import attrgetter
from struct import Struct

import numpy as np

from clinicas import Memo, normal_form, phrase_key
from clinicas.document import get_token_columns
from clinicas.text import concatenate_ranges, map_to_array
from clinicas_tagger.feature_hashing import hash_feature
from clinicas_tagger.linear_chain import Array
from clinicas_tagger.tagger_input import TaggerInput, locate_annotations
from clinicas_tagger.templates import ANNOTATION_COLUMNS, WORD_COLUMNS
from clinicas_types import Abbreviation, Annotation, Section

_SEGMENTS = "IBES"
"""The label of a token in a span, indexed by whether it is the first token plus twice whether it is the last."""
_SHAPES = [(r"[^\W\dA-Z]+", "a"), ("[A-Z]{3,}", "AAA"), ("[A-Z]", "A"), (r"\d+", "0")]
_SHAPE_RULES = [(re.compile(pattern), replacement) for pattern, replacement in _SHAPES]
_CHARACTER_CLASSES = bytes.maketrans((string.ascii_letters + string.digits).encode(), b"a" * 26 + b"A" * 26 + b"0" * 10)
_pack_word_keys = Struct(f"{len(WORD_COLUMNS)}I").pack


def _hash_shape(character_classes: bytes) -> int:
    shape = character_classes.decode()
    for pattern, replacement in _SHAPE_RULES:
        shape = pattern.sub(replacement, shape)
    return hash_feature(shape)


def _hash_word(word: str) -> bytes:
    """Return the packed keys of `word`, in the order of `WORD_COLUMNS`."""
    norm = "0" if word[:1].isdigit() else normal_form(word) or word
    shape_key = _SHAPE_KEYS[word.encode("utf-8", "replace").translate(_CHARACTER_CLASSES)]
    return _pack_word_keys(hash_feature(norm), shape_key, hash_feature(word[-3:].lower()), hash_feature(norm[:5]))


def _hash_concept(attributes: tuple[str | None, str | None, Sequence[str], Sequence[str]]) -> bytes:
    """Return the packed keys of the columns `type`, `vocabularies` and `cui`, for each of `_SEGMENTS`."""
    cui, name, semantic_types, codes = attributes
    semantic_type = "".join(semantic_types[:1])
    vocabularies = " ".join(sorted({code.partition(":")[0] for code in codes}))
    return _CATEGORY_KEYS[semantic_type] + _CATEGORY_KEYS[vocabularies] + _hash_values([cui or name or ""] * 4)


def _hash_values(values: Iterable[str]) -> bytes:
    return array("I", map(hash_feature, values)).tobytes()


_SHAPE_KEYS = Memo(_hash_shape, 10_000)
_WORD_KEYS = Memo(_hash_word)
_CATEGORY_KEYS = Memo[str, bytes](lambda value: _hash_values([segment + value for segment in _SEGMENTS]), 10_000)
_CONCEPT_KEYS = Memo(_hash_concept, 10_000)


def hash_word_columns(words: Sequence[str]) -> Array:
    """Return the keys of `words`, with a row for each of WORD_COLUMNS."""
    return np.frombuffer(b"".join(map(_WORD_KEYS.__getitem__, words)), np.uint32).reshape(-1, len(WORD_COLUMNS)).T


@dataclass
class Window:
    """A contiguous slice of a token batch. Its columns have `margin` additional values at each end."""

    margin: int
    starts: Array
    """The start index of each sentence."""
    stops: Array
    words: list[str]
    """The distinct words."""
    word_ids: Array
    """The column of each token's index in `words`."""
    columns: dict[str, Array]
    """Keys for each token."""

    @property
    def size(self) -> int:
        return len(self.word_ids) - 2 * self.margin

    def shift_column(self, column: Array, offset: int) -> Array:
        """Return the value of `column` at `offset` from each index."""
        return column[self.margin + offset : len(column) - self.margin + offset]

    def find_annotation_runs(self) -> Array:
        """Return the start indexes of the runs in which no annotation column changes at the offsets -1, 0 and 1."""
        is_change = np.zeros(len(self.word_ids), bool)
        for name in ANNOTATION_COLUMNS:
            is_change[1:] |= self.columns[name][1:] != self.columns[name][:-1]
        is_start = self.shift_column(is_change, -1) | self.shift_column(is_change, 0) | self.shift_column(is_change, 1)
        is_start[0] = True
        return is_start.nonzero()[0]


class TokenBatch(Window):
    """`margin` padding tokens separate the documents, so that features do not read another document."""

    def __init__(self, inputs: Sequence[TaggerInput], margin: int) -> None:
        self.margin = margin
        self._inputs = inputs
        self._tokens = tokens = get_token_columns([item.doc for item in inputs])
        part_starts = np.array(tokens.part_starts)
        self._token_counts = part_starts[1:] - part_starts[:-1]
        self.document_offsets = part_starts[:-1] + margin * np.arange(len(inputs))
        """The batch index of each document's first token."""
        sentences = [item.sentences for item in inputs]
        ranges, shifts = list(chain(*sentences)), self._repeat_offsets(sentences)
        self.starts, self.stops = (map_to_array(attrgetter(name), ranges) + shifts for name in ("start", "stop"))

        indexes = concatenate_ranges(self.document_offsets + margin, self._token_counts)
        ids: dict[str, int] = defaultdict(count(1).__next__, {"": 0})
        self.word_ids = np.zeros(len(indexes) + margin * (len(inputs) + 1), np.intp)
        self.word_ids[indexes] = tokens.map_words(ids.__getitem__)
        self.words = list(ids)

        word_keys = hash_word_columns(self.words).take(self.word_ids, axis=1)
        self.columns = dict(zip(WORD_COLUMNS, word_keys, strict=True))
        names = "spacing", "position", *ANNOTATION_COLUMNS
        self.columns |= zip(names, np.zeros((len(names), len(self.word_ids)), np.uint32), strict=True)
        self.columns["spacing"][indexes] = self._compute_spacing()
        # The first word indicates the document type: WARNINGS, or ADVERSE in ADVERSE REACTIONS.
        openings = [hash_feature(normal_form(next(filter(str.isalpha, part.words), ""))) for part in tokens.parts]
        self.columns["opening"][indexes] = np.array(openings).repeat(self._token_counts)
        self._fill_positions()
        self._fill_column("section", Section, lambda section: section.name)
        self._fill_column("abbreviation", Abbreviation, lambda short: "".join(phrase_key(short.expansion)[-1:]))
        self._fill_concept_columns()
        self._fill_flags()

    def iterate_windows(self, size: int) -> Iterator[tuple[int, Window]]:
        """Yield the offset and content of windows of about `size` tokens: complete sentences with their context."""
        if not len(self.starts):
            return
        if self.size <= size:
            yield 0, self
            return
        splits = np.flatnonzero(np.diff(self.starts // size)) + 1
        for starts, stops in zip(np.split(self.starts, splits), np.split(self.stops, splits), strict=True):
            offset = int(starts[0])
            indexes = slice(offset, stops[-1] + 2 * self.margin)
            used, ids = np.unique(self.word_ids[indexes], return_inverse=True)
            words = [self.words[word_id] for word_id in used.tolist()]
            columns = {name: keys[indexes] for name, keys in self.columns.items()}
            yield offset, Window(self.margin, starts - offset, stops - offset, words, ids, columns)

    def _compute_spacing(self) -> Array:
        """Return the number of characters before each token since the previous one, up to 3."""
        previous_ends = self._tokens.text_offsets.repeat(self._token_counts)
        previous_ends[1:] = np.maximum(previous_ends[1:], self._tokens.ends[:-1])
        spacing: Array = np.maximum(np.minimum(self._tokens.begins - previous_ends, 3), 0)
        return spacing

    def _fill_positions(self) -> None:
        """Assign 1, 2 and 3 to the first tokens of a sentence, plus 4 to its last token."""
        positions = self.shift_column(self.columns["position"], 0)
        for position in (3, 2, 1):
            indexes = self.starts + (position - 1)
            positions[indexes[indexes < self.stops]] = position
        positions[self.stops - 1] += 4

    def _fill_column[A: Annotation](self, name: str, annotation_type: type[A], get_value: Callable[[A], str]) -> None:
        annotations = [item.doc.select(annotation_type) for item in self._inputs]
        if keys := [hash_feature(get_value(annotation)) for annotation in chain(*annotations)]:
            indexes, rows, _ = self._expand_spans(annotations, *locate_annotations(self._tokens, annotations))
            self.columns[name][indexes] = np.array(keys)[rows]

    def _fill_concept_columns(self) -> None:
        concepts = [item.concepts for item in self._inputs]
        attributes = [(item.cui, item.name, tuple(item.semantic_types), tuple(item.codes)) for item in chain(*concepts)]
        keys = np.frombuffer(b"".join(map(_CONCEPT_KEYS.__getitem__, attributes)), np.uint32)
        indexes, rows, segments = self._expand_spans(concepts, *locate_annotations(self._tokens, concepts))
        token_keys = keys.reshape(-1, 3, len(_SEGMENTS))[rows, :, segments]
        for name, values in zip(("type", "vocabularies", "cui"), token_keys.T, strict=True):
            self.columns[name][indexes] = values

    def _fill_flags(self) -> None:
        terms = [list(filter(None, item.term_fragments.values())) for item in self._inputs]
        starts = np.array([fragments[0][0] for fragments in chain(*terms)], int)
        stops = np.array([fragments[-1][1] for fragments in chain(*terms)], int)
        indexes, _, segments = self._expand_spans(terms, starts, stops)
        self.columns["flag"][indexes] = np.frombuffer(_CATEGORY_KEYS[""], np.uint32)[segments]

    def _expand_spans(self, spans_by_doc: Sequence[Sized], starts: Array, stops: Array) -> tuple[Array, Array, Array]:
        """Return, for each token of each span, its column index, the span's index, and its index in `_SEGMENTS`."""
        rows = np.arange(len(starts)).repeat(lengths := np.maximum(stops - starts, 0))
        indexes = concatenate_ranges(starts, lengths)
        segments = (indexes == starts[rows]) + 2 * (indexes + 1 == stops[rows])
        return indexes + (self._repeat_offsets(spans_by_doc) + self.margin)[rows], rows, segments

    def _repeat_offsets(self, items_by_doc: Sequence[Sized]) -> Array:
        """Return the document offset for each item."""
        offsets: Array = self.document_offsets.repeat(list(map(len, items_by_doc)))
        return offsets
