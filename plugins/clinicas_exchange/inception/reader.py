"""Convert INCEpTION layers to mentions, codes and the pipeline's custom types."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import orjson

from clinicas import ClinicasError, Document, Types, get_assertion_labels, suggest
from clinicas.document import PREANNOTATED_WARNING
from clinicas_exchange.cas.derived_annotations import add_derived
from clinicas_exchange.cas.feature_layout import get_layout
from clinicas_exchange.cas.loaded_cas import LoadedCas, Structure, get_string
from clinicas_exchange.inception import layers
from clinicas_exchange.inception.custom_layers import decode_annotation, decode_references
from clinicas_exchange.inception.feature_mapping import FeatureRule, MentionFactory, get_stripped_string
from clinicas_exchange.inception.layers import Layer
from clinicas_exchange.inception.preannotations import compute_layer_digest
from clinicas_exchange.inception.project import CURATOR, INITIAL_CAS
from clinicas_exchange.inception.selection import get_custom_layers, get_link_targets, get_spans, select_layer
from clinicas_types import (
    ASSERTION_VALUES,
    ENTITY_TYPES,
    Annotation,
    Code,
    CodeLabel,
    Column,
    Mention,
    Span,
)

METADATA = "de.tudarmstadt.ukp.dkpro.core.api.metadata.type.DocumentMetaData"

_DISORDER_TITLES = ("disorder", "disorders", "disease", "diseases", "diseasedisorder", "disease_disorder")
_POSITION_FEATURES = {"sofa", "begin", "end"}


def get_document_name(source: LoadedCas, name: str) -> str:
    """Return the document title if the file `name` is the annotator's user name, as in an export; else `name`."""
    directory, slash, stem = name.rpartition("/")
    for metadata in source.select_in_all(METADATA):
        title = get_string(metadata, "documentTitle")
        if title and stem in (get_string(metadata, "documentId"), CURATOR, INITIAL_CAS):
            return strip_xmi_suffix(title if directory.rpartition("/")[2] == title else directory + slash + title)
    return name


def strip_xmi_suffix(name: str) -> str:
    """Return `name` without the `.xmi` that `--to inception` appends."""
    return name.removesuffix(".xmi")


@dataclass(frozen=True)
class LayerReader:
    layer_names: Sequence[str]
    """The mention layers from `--layer`. If empty, they are detected by name."""
    rules: Sequence[FeatureRule]
    types: Types

    def convert_view(self, doc: Document, source: LoadedCas) -> None:
        custom = get_custom_layers(source)
        if not custom and not self.layer_names:
            return
        mention_layers = [name for requested in self.layer_names for name in _resolve_layer(requested, doc, source)]
        if self.layer_names:
            doc.remove(*doc.mentions)
        else:
            mention_layers = [name for name in custom if name.rpartition(".")[2].lower() in _DISORDER_TITLES]
        classes = self._find_layer_types(source, [name for name in custom if name not in mention_layers])
        annotations: dict[int, Annotation] = dict(self._convert_mentions(doc, source, mention_layers))
        structures = [structure for name in classes for structure in select_layer(doc, source, name)]
        annotations |= {id(item): decode_annotation(doc, source, classes[item.type.name], item) for item in structures}
        for structure in structures:
            decode_references(doc, source, structure, annotations)
        add_derived(doc, source, (Mention, *classes.values()), dict.fromkeys(annotations.values()))
        add_derived(doc, source, (Code,), _convert_codes(doc, source))
        if record := read_record(doc, source):
            source.name, source.meta = record["id"], record["meta"]
            add_derived(doc, source, (Column,), record["columns"])
        if digests := record.get("digests"):
            exported = [layers.DISORDER, layers.CODE, *map(Layer.from_type, classes.values())]
            current = {layer.title: compute_layer_digest(doc, source, layer) for layer in exported}
            if current == digests:
                doc.remark(PREANNOTATED_WARNING)
        converted = {*mention_layers, *classes, *(layer.name for layer in layers.BUILT_IN)}
        for name in () if self.layer_names else sorted(set(custom) - converted):
            if count := len(source.select(doc.view_name, name)):
                doc.remark(f"annotations of the layer {name}, which --layer would read as mentions", count)

    def _find_layer_types(self, source: LoadedCas, names: Sequence[str]) -> dict[str, type[Annotation]]:
        """Return the annotation type of each of the layers `names` that has one."""
        declared = {layers.PREFIX + cls.__name__: cls for cls in (*ENTITY_TYPES, *self.types)}
        classes = {name: declared[name] for name in names if name in declared}
        return {
            name: cls
            for name, cls in classes.items()
            if not issubclass(cls, Mention | Code)
            and (cls not in ENTITY_TYPES or _has_same_features(source, name, cls))
        }

    def _convert_mentions(self, doc: Document, source: LoadedCas, names: Sequence[str]) -> dict[int, Mention]:
        """Return the mentions of the layers `names` by the `id()` of their structures.

        A Disorder takes precedence over an annotation of another layer with the same spans.
        """
        by_layer = {name: self._convert_layer(doc, source, name) for name in names}
        mentions = by_layer.pop(layers.DISORDER.name, {})
        disorders = {mention.spans: mention for mention in mentions.values()}
        for name, layer_mentions in by_layer.items():
            for key, mention in layer_mentions.items():
                mentions[key] = disorders.get(mention.spans, mention)
                if mention.spans in disorders:
                    doc.remark(f"annotations of the layer {name} skipped, since a Disorder has the same spans")
        return mentions

    def _convert_layer(self, doc: Document, source: LoadedCas, layer: str) -> dict[int, Mention]:
        features = get_layout(source.schema.typesystem.get_type(layer)).slots.keys() - _POSITION_FEATURES
        factory = MentionFactory(layer, features, self.rules, len(self.layer_names) < 2 and not source.schema.inferred)
        structures, link = select_layer(doc, source, layer), factory.link_feature
        linked = {id(part) for head in structures for part in get_link_targets(source, head, link) if part is not head}
        heads = [structure for structure in structures if id(structure) not in linked]
        mentions = {id(head): factory.create_mention(doc, head, get_spans(doc, source, head, link)) for head in heads}
        _merge_stacked_assertions(doc, mentions, {id(head) for head in heads if factory.has_identity(head)})
        return mentions


def _has_same_features(source: LoadedCas, name: str, cls: type[Annotation]) -> bool:
    """Return whether the layer `name` is that of `cls`, and not a project's own layer with the same name."""
    expected = {feature.name for feature in Layer.from_type(cls).get_types()[0].features}
    actual = get_layout(source.types[name]).slots.keys() - _POSITION_FEATURES
    return actual <= expected if source.schema.inferred else actual >= expected


def _merge_stacked_assertions(doc: Document, mentions: dict[int, Mention], identified: set[int]) -> None:
    """Merge each mention that has only assertion values into the one on its spans that has a concept or label.

    INCEpTION stacks such a pair when an annotator accepts a suggestion for a checkbox.
    """
    receivers = {mention.spans: mention for key, mention in mentions.items() if key in identified}
    for key, mention in mentions.items():
        labels = [] if key in identified else get_assertion_labels(mention)
        if labels and (receiver := receivers.get(mention.spans)):
            for name in {label if label in ASSERTION_VALUES else "subject" for label in labels}:
                setattr(receiver, name, getattr(mention, name))
            mentions[key] = receiver
            doc.remark("annotations with only assertion values, merged into another on the same span")


def _resolve_layer(requested: str, doc: Document, source: LoadedCas) -> list[str]:
    """Return a list of at most one layer name that matches the full or short name `requested`."""
    uima_types = source.schema.typesystem.get_types()
    names = [uima_type.name for uima_type in uima_types if get_layout(uima_type).is_annotation]
    if requested in names:
        return [requested]
    matches = [name for name in names if name.lower().endswith(f".{requested.lower()}")]
    custom = [name for name in matches if name.startswith(layers.CUSTOM_PREFIXES)] or matches
    if len(custom) > 1:
        raise ClinicasError(f"several layers are named '{requested}'. Pass the full name: {', '.join(custom)}.")
    if not custom and source.schema.inferred:
        doc.remark(f"documents with no annotation of the layer '{requested}'")
    elif not custom:
        suggestions = [name for name in names if name.startswith(layers.CUSTOM_PREFIXES)] or names
        titles = [name.rpartition(".")[2] for name in suggestions]
        raise ClinicasError(f"there is no layer '{requested}'. {suggest(requested, titles)}")
    return custom


def _convert_codes(doc: Document, source: LoadedCas) -> Iterator[CodeLabel]:
    """Yield each distinct code in rank order, followed by the unranked codes that an annotator added."""

    def get_sort_key(structure: Structure) -> tuple[float, int]:
        value = get_string(structure, "rank") or ""
        return (int(value) if value.isdecimal() else 0) or float("inf"), structure.begin

    structures = sorted(select_layer(doc, source, layers.CODE.name), key=get_sort_key)
    default_system = next(filter(None, (get_stripped_string(structure, "system") for structure in structures)), "")
    codes: dict[tuple[str, str], CodeLabel] = {}
    for structure in structures:
        system = get_stripped_string(structure, "system") or default_system
        code = get_stripped_string(structure, "code")
        if code is None:
            doc.remark(f"{layers.CODE.title} annotations skipped, since they have no code")
            continue
        description, origin = get_stripped_string(structure, "description"), get_stripped_string(structure, "source")
        label = CodeLabel(system=system, code=code, description=description, source=origin)
        label = codes.setdefault((system, code), label)
        if get_string(structure, "noEvidence") != "true":
            label.evidence = (*label.evidence, *(Span(*span) for span in get_spans(doc, source, structure)))
    yield from codes.values()


def read_record(doc: Document, source: LoadedCas) -> dict[str, Any]:
    """Return the content of the ClinicasRecord of `doc`, or {} if it has none."""
    for structure in select_layer(doc, source, layers.RECORD.name):
        try:
            record = orjson.loads(get_string(structure, "record") or "")
            columns = [Column(begin, end, name=name) for begin, end, name in record["columns"]]
            return {**record, "id": str(record["id"]), "meta": dict(record["meta"]), "columns": columns}
        except ValueError, KeyError, TypeError:
            raise ClinicasError(f"its {layers.RECORD.title} annotation is damaged. Delete it.") from None
    return {}
