"""Serialize the annotations of layers. Those that an INCEpTION export already has keep their ids."""

import re
from collections import defaultdict, deque
from collections.abc import Mapping, Sequence
from operator import le, lt
from typing import NamedTuple

from clinicas import Document, Tokens
from clinicas_exchange.cas.loaded_cas import LoadedCas, Structure
from clinicas_exchange.cas.serialization_plan import SerializationPlan
from clinicas_exchange.cas.xmi_writer import Values, XmiSerializer
from clinicas_exchange.inception import layers
from clinicas_exchange.inception.layers import Layer
from clinicas_exchange.inception.selection import get_link_targets, get_spans, select_layer
from clinicas_exchange.spans import WORD, clip_overlaps, find_gaps, get_offsets, trim_spans
from clinicas_types import Annotation, Offsets, Sentence, Token, cassis_adapter

_MAX_SENTENCES, _MAX_TOKENS = 20_000, 2_000_000
_LINE = re.compile(r"[^\r\n]+")


class Row(NamedTuple):
    """One annotation of a layer."""

    spans: Sequence[Offsets]
    values: Values
    annotation: Annotation | None = None
    links: Mapping[str, Sequence[Annotation]] = frozendict()
    """The targets of each link feature, or the ends of a relation."""


class RowWriter:
    def __init__(self, doc: Document, source: LoadedCas | None, rows: Mapping[Layer, Sequence[Row]]) -> None:
        self.doc, self.source = doc, source
        self.rows = [(layer, row) for layer, layer_rows in rows.items() for row in layer_rows]
        self.matches: dict[int, Structure] = {}
        """By row index: the input structure with the same layer and spans."""
        self.unchanged_links: set[tuple[int, str]] = set()
        self.removed: set[int] = set()
        if source:
            self._match_rows(source, list(rows))
            self._match_links(source)
        self.xmi = XmiSerializer(doc, SerializationPlan(doc, self._keep_structure))
        self.view = self.xmi.plan.views[cassis_adapter.INITIAL_VIEW]

    def _keep_structure(self, structure: Structure) -> bool:
        is_bound = cassis_adapter.get_bound_class(structure.type) not in (None, Token, Sentence)
        return self.source is not None and not is_bound and id(structure) not in self.removed

    def _match_rows(self, source: LoadedCas, written_layers: Sequence[Layer]) -> None:
        candidates = defaultdict[tuple[Layer, tuple[Offsets, ...]], deque[Structure]](deque)
        for layer in written_layers:
            for structure in select_layer(self.doc, source, layer.name):
                candidates[layer, tuple(sorted(get_spans(self.doc, source, structure)))].append(structure)
        for index, (layer, row) in enumerate(self.rows):
            if structures := candidates[layer, tuple(sorted(row.spans))]:
                self.matches[index] = structures.popleft()
        for (layer, _), structures in candidates.items():
            for structure in structures:
                links = [link for name in layer.links for link in source.resolve_references(structure, name)]
                self.removed.update(map(id, [structure, *links, *get_link_targets(source, structure)]))
        for structure in self.matches.values():
            self.removed.difference_update(map(id, [structure, *get_link_targets(source, structure)]))

    def _match_links(self, source: LoadedCas) -> None:
        structures = {self.rows[index][1].annotation: structure for index, structure in self.matches.items()}
        for index, structure in self.matches.items():
            layer, row = self.rows[index]
            for name, targets in () if layer.is_relation else row.links.items():
                input_ids = list(map(id, get_link_targets(source, structure, name)))
                if input_ids == [id(structures.get(target)) for target in targets]:
                    self.unchanged_links.add((index, name))
                else:
                    self.removed.update(map(id, source.resolve_references(structure, name)))

    def render(self) -> bytes:
        plan = self.xmi.plan
        if view_count := len(plan.views) - 1:
            self.doc.remark("additional views, which INCEpTION hides; their new annotations are omitted", view_count)
        if not self.source:
            self._add_segmentation()
        ids = [
            plan.get_id(self.matches[index]) if index in self.matches else plan.allocate_ids(1)[0]
            for index in range(len(self.rows))
        ]
        ids_by_annotation = {row.annotation: xmi_id for (_, row), xmi_id in zip(self.rows, ids, strict=True)}
        for index, (layer, row) in enumerate(self.rows):
            values = dict(row.values)
            for name, targets in row.links.items():
                target_ids = [ids_by_annotation[target] for target in targets]
                if layer.is_relation:
                    values[layers.RELATION_ENDS[name]] = target_ids[0]
                elif (index, name) not in self.unchanged_links:
                    values[name] = self._add_links(layer, name, name, target_ids)
            if index in self.matches:
                self.xmi.override_features(self.matches[index], values)
                continue
            if layers.PIECES in layer.links:
                pieces = [self.xmi.add_annotation(self.view, layers.PIECE.name, span, {}) for span in row.spans[1:]]
                values[layers.PIECES] = self._add_links(layer, layers.PIECES, "piece", pieces)
            self.xmi.add_annotation(self.view, layer.name, row.spans[0], values, ids[index])
        return self.xmi.render()

    def _add_links(self, layer: Layer, feature: str, role: str, target_ids: Sequence[int]) -> list[int]:
        link_type = layer.get_link_type(feature)
        return [self.xmi.add_element(link_type, {"role": role, "target": target_id}) for target_id in target_ids]

    def _add_segmentation(self) -> None:
        """Add non-overlapping tokens and sentences that cover every non-whitespace character."""
        text = self.doc.text
        tokens = _normalize_tokens(text, self.doc.tokens or Tokens.from_text(text))
        sentences = list(clip_overlaps(get_offsets(self.doc.select(Sentence))))
        lines = [line.span() for gap in find_gaps(sentences, len(text)) for line in _LINE.finditer(text, *gap)]
        sentences = trim_spans(text, sorted(sentences + lines))
        self.xmi.add_document_annotation()
        rows = [(Sentence.type_name, span, "") for span in sentences]
        self.xmi.add_annotations(self.view, self.xmi.plan.allocate_ids(len(rows)), rows)
        self.xmi.plan.add_tokens(self.view, tokens)
        if len(sentences) > _MAX_SENTENCES or len(tokens) > _MAX_TOKENS:
            limits = f"{_MAX_SENTENCES:,} sentences or {_MAX_TOKENS:,} tokens"
            self.doc.remark(f"documents that exceed the INCEpTION default limits of {limits}")


def _normalize_tokens(text: str, tokens: Tokens) -> Tokens:
    """Return `tokens` sorted, without overlaps, and trimmed of whitespace."""
    begins, ends = tokens.begins, tokens.ends
    is_disjoint = all(map(lt, begins, ends, strict=True)) and all(map(le, ends, begins[1:], strict=False))
    if is_disjoint and WORD.fullmatch("".join(tokens.words)):
        return tokens
    spans = trim_spans(text, clip_overlaps(zip(begins, ends, strict=True)))
    return Tokens([text[begin:end] for begin, end in spans], [begin for begin, _ in spans], [end for _, end in spans])
