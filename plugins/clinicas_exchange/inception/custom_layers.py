"""Convert between annotations of plugin and descriptor types and the annotations of their layers."""

from collections.abc import Mapping
from typing import Any

from clinicas import ClinicasError, Document, get_concept, get_reference_features
from clinicas.document import (
    create_annotation,
    format_feature_value,
    get_concept_name_key,
    has_concept,
    parse_feature_value,
    set_feature_targets,
)
from clinicas_exchange.cas.loaded_cas import LoadedCas, Structure
from clinicas_exchange.inception import layers
from clinicas_exchange.inception.feature_mapping import get_stripped_string
from clinicas_exchange.inception.layers import Layer
from clinicas_exchange.inception.selection import get_link_targets, get_spans
from clinicas_types import Annotation, Concept, Relation


def encode_features(annotation: Annotation) -> dict[str, Any]:
    """Return the values of the primitive layer features for `annotation`."""
    cls, concept = type(annotation), get_concept(annotation)
    values = {}
    for feature in layers.get_primitive_features(cls):
        value = getattr(annotation, feature.name)
        is_empty = value is None or (feature.is_array and not value)
        values[feature.name] = None if is_empty else value if isinstance(value, bool) else format_feature_value(value)
    if has_concept(cls):
        values |= {
            "concept": concept.cui if concept else None,
            get_concept_name_key(cls): concept.name if concept else None,
        }
    return values


def decode_annotation(doc: Document, source: LoadedCas, cls: type[Annotation], structure: Structure) -> Annotation:
    """Return the `cls` for `structure`, without its references."""
    values: dict[str, Any] = {"category": ""} if cls is Relation else {}  # an annotator may leave it blank
    for feature in layers.get_primitive_features(cls):
        if (text := get_stripped_string(structure, feature.name)) is not None:
            try:
                values[feature.name] = parse_feature_value(feature, text)
            except ValueError:
                doc.remark(f"values of {cls.__name__}.{feature.name} skipped, since they are not {feature.expected}")
        if not feature.accepts(values.get(feature.name, feature.default)):
            raise ClinicasError(f"the {cls.__name__} at offset {structure.begin} needs a value for '{feature.name}'")
    if has_concept(cls):
        cui, name = (get_stripped_string(structure, key) for key in ("concept", get_concept_name_key(cls)))
        values["concept"] = Concept(structure.begin, structure.end, cui=cui, name=name) if cui or name else None
    return create_annotation(doc, cls, get_spans(doc, source, structure), values)


def decode_references(
    doc: Document, source: LoadedCas, structure: Structure, annotations: Mapping[int, Annotation]
) -> None:
    """Set the references of the annotation for `structure`. `annotations` is keyed by the `id()` of structures."""
    annotation = annotations[id(structure)]
    layer = Layer.from_type(type(annotation))
    for feature in get_reference_features(type(annotation)):
        if layer.is_relation:
            structures = source.resolve_references(structure, layers.RELATION_ENDS[feature.name])
        elif feature.name in layer.links:
            structures = get_link_targets(source, structure, feature.name)
        else:
            continue
        targets = [annotations.get(id(target)) for target in structures]
        valid_targets = [target for target in targets if target and isinstance(target, feature.value_type)]
        set_feature_targets(annotation, feature, valid_targets)
        if count := len(targets) - len(valid_targets if feature.is_array else valid_targets[:1]):
            doc.remark(f"targets of {layer.title}.{feature.name} skipped, since the feature cannot hold them", count)
    if isinstance(annotation, Relation) and annotation.head:
        annotation.begin, annotation.end = annotation.head.begin, annotation.head.end
