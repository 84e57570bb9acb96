"""Write XMI that passes the INCEpTION import checks, and its layer definitions."""

import json
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from pathlib import Path

from clinicas import Document, Memo, Output, get_custom_annotations, get_reference_features, sanitize_file_name
from clinicas.document import get_feature_targets
from clinicas.util import pause_garbage_collection
from clinicas_exchange.cas.loaded_cas import LoadedCas
from clinicas_exchange.cas.type_descriptors import TypeEntry
from clinicas_exchange.directory_writer import UimaDirectoryWriter
from clinicas_exchange.inception import layers
from clinicas_exchange.inception.custom_layers import encode_features
from clinicas_exchange.inception.layers import Layer
from clinicas_exchange.inception.preannotations import compute_digest
from clinicas_exchange.inception.reader import METADATA, read_record
from clinicas_exchange.inception.row_writer import Row, RowWriter
from clinicas_exchange.inception.selection import get_custom_layers
from clinicas_exchange.spans import WORD, trim_spans
from clinicas_types import (
    ASSERTION_VALUES,
    BUILT_IN,
    Annotation,
    CodeCandidate,
    CodeLabel,
    Column,
    Mention,
    Offsets,
    Sentence,
    Token,
)

LAYERS_FILE = "layers.json"

_REJECTED_NAME_CHARACTER = re.compile("[`#%&{}$!@+'=]")


class InceptionWriter(UimaDirectoryWriter):
    """XMI for INCEpTION, with `layers.json`, which must be imported into the project first."""

    name = "inception"

    def get_default_types(self) -> Sequence[TypeEntry]:
        layer_types = [entry for layer in layers.BUILT_IN for entry in layer.get_types()]
        return [*layer_types, TypeEntry(Sentence.type_name), TypeEntry(Token.type_name)]

    def get_file_stem(self, id: str) -> str:
        return _REJECTED_NAME_CHARACTER.sub("_", super().get_file_stem(id))

    @pause_garbage_collection()
    def render(self, doc: Document) -> Output:
        first_word = WORD.search(doc.text)
        if first_word is None:
            doc.remark("empty documents omitted, since INCEpTION rejects them")
            return Output()
        source = self.get_native_source(doc, "INCEpTION", _is_from_inception)
        rows = _collect_rows(doc, source, first_word.span())
        rows[layers.RECORD] = self._build_record_rows(doc, source, rows, first_word.span())
        custom = [layer for layer in rows if layer not in layers.BUILT_IN]
        for layer in custom:
            layer.validate_names()
        described = {layer.name for layer in (*layers.BUILT_IN, *custom)}
        for name in sorted(set(get_custom_layers(source)) - described) if source else ():
            doc.remark(f"documents with the layer {name}, which is not in {LAYERS_FILE}, so the project must have it")
        xmi = RowWriter(doc, source, rows).render()
        entries = [entry for layer in custom for entry in layer.get_types()]
        output = self.build_output(xmi, source, [_omit_declared_features(entry, source) for entry in entries])
        for layer in custom:
            output.shared[f"layer-{sanitize_file_name(layer.title)}.json"] = json.dumps(layer.to_json()).encode()
        return output

    def _build_record_rows(
        self, doc: Document, source: LoadedCas | None, rows: dict[Layer, list[Row]], first_word: Offsets
    ) -> list[Row]:
        columns = [(column.begin, column.end, column.name) for column in doc.select(Column)]
        record = {"id": doc.id, "meta": doc.meta, "columns": columns}
        digests = read_record(doc, source).get("digests") if source else None
        annotations = [*doc.mentions, *doc.codes, *get_custom_annotations(doc)]
        if not source and any(getattr(annotation, "source", True) for annotation in annotations):  # gold has none
            digests = {
                layer.title: compute_digest(layer, [(row.spans, row.values) for row in layer_rows])
                for layer, layer_rows in rows.items()
                if layer_rows or layer in layers.BUILT_IN
            }
        if not (digests or doc.meta or columns or self.get_file_stem(doc.id) != doc.id):
            return []
        return [
            Row([first_word], {"record": json.dumps(record | {"digests": digests} if digests else record, default=str)})
        ]

    def finish(self, parts: Iterable[bytes], directory: Path) -> None:
        super().finish(parts, directory)
        described = [layer.to_json() for layer in layers.BUILT_IN]
        for path in sorted(directory.glob("layer-*.json")):
            described.append(json.loads(path.read_bytes()))
            path.unlink()
        (directory / LAYERS_FILE).write_text(json.dumps(described, indent=2) + "\n", "utf-8")


def _is_from_inception(source: LoadedCas) -> bool:
    """Return whether `source` is an INCEpTION export, whose tokens, sentences and layers are written unchanged."""
    names = source.types.keys()
    has_layers = METADATA in names or bool(get_custom_layers(source))
    return has_layers and {Token.type_name, Sentence.type_name} <= names


def _omit_declared_features(entry: TypeEntry, source: LoadedCas | None) -> TypeEntry:
    """Return `entry` without the features that the project declares, which may have another range."""
    names = source.schema.names if source and source.schema.declared else frozenset()
    return replace(entry, features=tuple(item for item in entry.features if (entry.name, item.name) not in names))


def _collect_rows(doc: Document, source: LoadedCas | None, first_word: Offsets) -> dict[Layer, list[Row]]:
    """Return the rows of each layer that Clinicas manages, with trimmed spans."""
    rows: dict[Layer, list[Row]] = {layers.DISORDER: [], layers.CODE: []}
    for _, classes in source.derived_states if source else ():  # a step may have removed all annotations of a type
        rows |= {Layer.from_type(cls): [] for cls in classes if cls not in BUILT_IN}
    for mention in doc.mentions:
        concept = mention.concept
        values = {"concept": concept.cui if concept else None, "name": concept.name if concept else None}
        assertion = {name: getattr(mention, name) for name in ASSERTION_VALUES}
        assertion |= {} if mention.negated else {layers.POLARITY: None}
        rows[layers.DISORDER].append(Row(mention.spans, {**values, "label": mention.label, **assertion}, mention))
        if mention.lineage[0] is not Mention:
            doc.remark(f"mentions written as a plain Disorder, without the features of {type(mention).__name__}")
    codes: dict[tuple[str, str], CodeLabel] = {}
    for code in doc.codes:
        codes.setdefault((code.system, code.code), code)
    for rank, code in enumerate(codes.values(), 1):
        evidence = trim_spans(doc.text, code.spans)
        values = {"system": code.system, "code": code.code, "description": code.description, "source": code.source}
        rows[layers.CODE].append(Row(evidence or [first_word], {**values, "rank": rank, "noEvidence": not evidence}))
    get_layer = Memo(Layer.from_type)
    for annotation in get_custom_annotations(doc):
        rows.setdefault(get_layer[type(annotation)], []).append(_build_custom_row(annotation))
    if unlabeled_count := sum("negated" in mention.unlabelled for mention in doc.mentions):
        doc.remark("mentions with no value for negation, which INCEpTION shows as not negated", unlabeled_count)
    if candidates := doc.select(CodeCandidate):
        doc.remark("candidate codes omitted, since only assigned codes are written", len(candidates))
    rows = {layer: list(_trim_rows(doc, layer_rows)) for layer, layer_rows in rows.items()}
    spans = {row.annotation: row.spans for layer in rows if not layer.is_relation for row in rows[layer]}
    return {layer: list(_resolve_links(doc, layer, layer_rows, spans)) for layer, layer_rows in rows.items()}


def _build_custom_row(annotation: Annotation) -> Row:
    features = [feature for feature in get_reference_features(type(annotation)) if feature.name != layers.PIECES]
    links = {feature.name: get_feature_targets(annotation, feature) for feature in features}
    return Row(annotation.spans, encode_features(annotation), annotation, links)


def _trim_rows(doc: Document, rows: list[Row]) -> Iterator[Row]:
    for row in rows:
        visible = list(dict.fromkeys(trim_spans(doc.text, row.spans)))
        if visible != list(row.spans):
            doc.remark("annotations trimmed of whitespace" if visible else "blank annotations omitted")
        if visible:
            yield row._replace(spans=visible)


def _resolve_links(
    doc: Document, layer: Layer, rows: list[Row], spans: Mapping[Annotation | None, Sequence[Offsets]]
) -> Iterator[Row]:
    """Yield `rows` with only the link targets that have `spans`. A relation has the offsets of its tail."""
    for row in rows:
        links = {name: [target for target in targets if target in spans] for name, targets in row.links.items()}
        if links != row.links:
            doc.remark("references omitted, since their target is not on a span layer")
        if not layer.is_relation:
            yield row._replace(links=links)
        elif all(links.values()):
            yield row._replace(spans=spans[links["tail"][0]][:1], links=links)
        else:
            doc.remark("relations omitted, since INCEpTION requires both ends")
