"""Select the annotations of INCEpTION layers, and follow their link features."""

from clinicas import Document
from clinicas_exchange.cas.feature_layout import get_layout
from clinicas_exchange.cas.loaded_cas import LoadedCas, Structure, get_string
from clinicas_exchange.inception import layers
from clinicas_exchange.spans import filter_in_bounds, get_offsets
from clinicas_types import Offsets, cassis_adapter

_PREDICTED = "inception_internal_predicted"


def get_custom_layers(source: LoadedCas) -> list[str]:
    """Return the names of the custom layers that have annotations in `source`."""
    custom = [uima_type for name, uima_type in source.types.items() if name.startswith(layers.CUSTOM_PREFIXES)]
    unbound = [uima_type for uima_type in custom if cassis_adapter.get_bound_class(uima_type) is None]
    return [uima_type.name for uima_type in unbound if get_layout(uima_type).is_annotation]


def select_layer(doc: Document, source: LoadedCas, layer: str) -> list[Structure]:
    """Return the annotations of `layer`, excluding recommender suggestions."""
    members = source.select(doc.view_name, layer)
    return list(filter_in_bounds(doc, (member for member in members if get_string(member, _PREDICTED) != "true")))


def get_link_targets(source: LoadedCas, structure: Structure, feature: str = layers.PIECES) -> list[Structure]:
    links = source.resolve_references(structure, feature)
    return [target for link in links for target in source.resolve_references(link, "target")]


def get_spans(doc: Document, source: LoadedCas, structure: Structure, feature: str = layers.PIECES) -> list[Offsets]:
    fragments = filter_in_bounds(doc, get_link_targets(source, structure, feature))
    return list(dict.fromkeys(get_offsets([structure, *fragments])))
