"""Short descriptions of annotations other than mentions, for the summary and for tables."""

from clinicas.document.feature_values import format_feature_value, get_feature_targets
from clinicas.document.records import get_concept, get_record_features
from clinicas_types import ENTITY_TYPES, Annotation


def is_entity_type(annotation: Annotation) -> bool:
    """Return whether `annotation` has one of the types of the `entities` pipeline, or a subtype."""
    return isinstance(annotation, ENTITY_TYPES)


def get_display_text(annotation: Annotation, no_text: bool) -> str:
    """Return the covered text of `annotation` on one line or, with `no_text`, its concept's name or its offsets."""
    if no_text or annotation.sofa is None:
        concept = get_concept(annotation)
        return (concept and concept.name) or f"{annotation.begin}-{annotation.end}"
    return " ".join(annotation.text.split())


def format_features(annotation: Annotation, no_text: bool) -> list[str]:
    """Return `name=value` for each feature that is set. An entity's default values and `source` are omitted."""
    pairs = []
    for feature in get_record_features(type(annotation)):
        value = getattr(annotation, feature.name)
        if feature.is_reference:
            text = "|".join(get_display_text(target, no_text) for target in get_feature_targets(annotation, feature))
        elif value is None or (is_entity_type(annotation) and (value == feature.default or feature.name == "source")):
            continue
        elif feature.is_array:
            text = "|".join(map(format_feature_value, value))
        else:
            text = format_feature_value(value) if is_entity_type(annotation) else str(value)
        pairs += [f"{feature.name}={text}"] if text else []
    return pairs
