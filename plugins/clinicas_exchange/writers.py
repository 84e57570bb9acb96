"""The lossless writers: XMI and JSON CAS."""

from collections.abc import Sequence
from functools import lru_cache

from clinicas import Document, FolderWriter, Output
from clinicas.util import pause_garbage_collection
from clinicas_exchange.cas import type_descriptors
from clinicas_exchange.cas.feature_layout import Layout
from clinicas_exchange.cas.json_writer import JsonCasSerializer
from clinicas_exchange.cas.serialization_plan import SerializationPlan
from clinicas_exchange.cas.type_descriptors import DOCUMENT_ANNOTATION, TypeEntry, collect_names, get_built_in_types
from clinicas_exchange.cas.type_resolution import Schema
from clinicas_exchange.cas.xmi_writer import XmiSerializer
from clinicas_exchange.directory_writer import UimaDirectoryWriter
from clinicas_types import Sentence, Token, cassis_adapter


class XmiWriter(UimaDirectoryWriter):
    """A UIMA XMI file for each document, and a shared TypeSystem.xml. The input's types are preserved."""

    name = "xmi"

    def get_default_types(self) -> Sequence[TypeEntry]:
        return get_built_in_types()

    @pause_garbage_collection()
    def render(self, doc: Document) -> Output:
        xmi = XmiSerializer(doc)
        data, source = xmi.render(), xmi.plan.source
        extra_types = _find_added_types(source.schema if source else None, frozenset(xmi.layouts))
        classes = {cassis_adapter.get_bound_class(layout.type) for layout in xmi.layouts}
        return self.build_output(data, source, extra_types, has_bound=bool(classes - {None, Token, Sentence}))


@lru_cache(maxsize=256)
def _find_added_types(schema: Schema | None, layouts: frozenset[Layout]) -> tuple[TypeEntry, ...]:
    """Return the types in `layouts` that steps added or extended: not built in, declared or inferred."""
    existing = collect_names(get_built_in_types()) | (schema.names if schema else frozenset())
    inferred = {entry.name for entry in schema.inferred} if schema else set()
    used = type_descriptors.describe_types(layout.type for layout in layouts)
    added = [entry for entry in used if entry.name not in inferred and not collect_names([entry]) <= existing]
    return type_descriptors.merge_types(entry for entry in added if entry.name != DOCUMENT_ANNOTATION)


class JsonCasWriter(FolderWriter):
    """A UIMA JSON CAS file for each document, with its types inside."""

    name = "jsoncas"
    supports_views = True

    @pause_garbage_collection()
    def render(self, doc: Document) -> Output:
        return Output(files={".json": JsonCasSerializer(SerializationPlan(doc)).render()})
