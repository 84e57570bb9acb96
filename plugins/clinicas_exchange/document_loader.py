"""Load one UIMA file as a Document, converting cTAKES and INCEpTION annotations to Clinicas types."""

from collections.abc import Mapping
from typing import NamedTuple

from clinicas import Document
from clinicas.util import pause_garbage_collection
from clinicas_exchange.archives import detect_format
from clinicas_exchange.cas.document_adapter import apply_record, create_document
from clinicas_exchange.cas.json_reader import load_json_cas
from clinicas_exchange.cas.type_resolution import Descriptors
from clinicas_exchange.cas.xmi_reader import load_xmi
from clinicas_exchange.ctakes import reader as ctakes
from clinicas_exchange.ctakes import sidecar
from clinicas_exchange.inception.reader import LayerReader, get_document_name


class Payload(NamedTuple):
    """The content of one file and of its companion files."""

    content: bytes | str
    type_systems: Descriptors = ()
    sidecar: bytes | None = None
    has_id: bool = False
    """Whether the supplied name is the document id, regardless of the file's metadata."""
    remarks: Mapping[str, int] = frozendict()
    texts_only: bool = False
    """Whether to parse only the sofas of XMI. The `xmi` writer copies the other structures through."""


@pause_garbage_collection()
def load_document(payload: Payload, name: str, layers: LayerReader) -> Document:
    is_json = _is_json(payload.content)
    if is_json:
        source = load_json_cas(payload.content, payload.type_systems, layers.types)
    else:
        source = load_xmi(payload.content, payload.type_systems, layers.types, payload.texts_only)
    doc = create_document(source)
    doc.remarks.update(payload.remarks)
    source.name = name if payload.has_id else ctakes.get_document_id(source, get_document_name(source, name))
    for view in map(doc.view, doc.views):
        layers.convert_view(view, source)
        if ctakes.is_from_ctakes(source) and not layers.layer_names:
            ctakes.convert_view(view, source)
    doc.id, doc.meta = source.name, dict(source.meta)
    apply_record(doc, source)
    if payload.sidecar and not is_json:
        sidecar.restore_sidecar(doc, payload.sidecar, layers.types)
    if source.sofas[doc.view_name].sofaString is None:
        doc.remark("files with no text in their initial view (a step's `view` chooses another)")
    if source.schema.inferred:
        doc.remark("files with types that no type system declares, which were inferred (see --typesystem)")
    return doc


def _is_json(content: bytes | str) -> bool:
    head = content[:1000].encode(errors="replace") if isinstance(content, str) else content
    return detect_format(head) == "jsoncas"
