"""Digests of exported annotations, which show whether an annotator has changed them."""

import hashlib
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from clinicas import Document
from clinicas_exchange.cas.loaded_cas import LoadedCas, get_string
from clinicas_exchange.inception.layers import Layer
from clinicas_exchange.inception.selection import get_spans, select_layer
from clinicas_types import Offsets

_UNSET_VALUES = ("none", "", "false", "0")  # INCEpTION exports an unset number or checkbox as 0 or false


def compute_digest(layer: Layer, rows: Iterable[tuple[Sequence[Offsets], Mapping[str, Any]]]) -> str:
    """Return a digest of the spans and primitive values in `rows`, regardless of their order."""
    lines = []
    for spans, values in rows:
        texts = {feature.name: str(values.get(feature.name)).strip().lower() for feature in layer.features}
        lines.append(repr((sorted(spans), sorted(item for item in texts.items() if item[1] not in _UNSET_VALUES))))
    return hashlib.blake2b("".join(sorted(lines)).encode(), digest_size=8).hexdigest()


def compute_layer_digest(doc: Document, source: LoadedCas, layer: Layer) -> str:
    rows = [
        (get_spans(doc, source, structure), {item.name: get_string(structure, item.name) for item in layer.features})
        for structure in select_layer(doc, source, layer.name)
    ]
    return compute_digest(layer, rows)
