"""Convert a loaded CAS to a Document."""

from itertools import chain, repeat
from operator import attrgetter
from typing import Any

import orjson

from clinicas import ClinicasError, Document
from clinicas.document import LoadedDocument, validate_annotation
from clinicas_exchange.cas.feature_layout import NULL, SOFA, get_layout
from clinicas_exchange.cas.loaded_cas import LoadedCas
from clinicas_types import Annotation, Record, cassis_adapter
from clinicas_types.cassis_adapter import INITIAL_VIEW


def create_document(source: LoadedCas) -> Document:
    """Return a Document with the structures of `source`. It retains `source`, unless Clinicas wrote all of it."""
    groups = [group for group in source.by_type.values() if isinstance(group[0], Annotation)]
    for group in groups:
        _validate_annotations(group)
    if _is_written_by_clinicas(source):
        doc = Document(source.sofas[INITIAL_VIEW].sofaString or "")
        for name, sofa in source.sofas.items():
            view = doc if name == INITIAL_VIEW else doc.create_view(name, sofa.sofaString or "")
            for members in source.members_by_type[name].values():
                view.extend_unchecked(sorted(members, key=attrgetter("xmiID")))
        return doc
    typesystem = source.schema.typesystem
    for group in groups:
        if group[0].get_features():
            cassis_adapter.synchronize_annotations(group, typesystem)
    last_id = max(*(sofa.xmiID for sofa in source.sofas.values()), max(source.by_id))
    doc = LoadedDocument(typesystem, source.sofas, source.members_by_type, last_id)
    doc.reader_state = source
    return doc


def _validate_annotations(annotations: list[Any]) -> None:
    """Validate `annotations`, which have the same type."""
    sofa, length, has_features = None, 0, bool(annotations[0].get_features())
    for annotation in annotations:
        if annotation.sofa is not sofa:
            sofa, length = annotation.sofa, len(annotation.sofa.sofaString or "")
        if not 0 <= annotation.begin <= annotation.end <= length:
            raise ClinicasError(f"structure {annotation.xmiID}: this {type(annotation).__name__} is outside the text")
        if has_features:
            try:
                validate_annotation(annotation, length)
            except ClinicasError as error:
                raise ClinicasError(f"structure {annotation.xmiID}: {error}") from None


def apply_record(doc: Document, source: LoadedCas) -> None:
    """Set the id and meta of `doc` from its Record, and remove the UIMA state if `doc` does not retain `source`."""
    for record in doc.select(Record)[:1]:
        try:
            doc.id, doc.meta = record.id or doc.id, dict(orjson.loads(record.meta))
        except ValueError, TypeError:
            raise ClinicasError("the `meta` of its Record is not a JSON object") from None
        if doc.reader_state is None:
            doc.remove(record)
            for attribute in ("type", "xmiID"):
                cassis_adapter.set_values(chain(*source.members.values()), attribute, repeat(None))


def _is_written_by_clinicas(source: LoadedCas) -> bool:
    """Return whether `source` has a Record, and only texts and indexed annotations of Clinicas types."""
    if Record.type_name not in source.members_by_type[INITIAL_VIEW] or source.has_controls:
        return False
    for name, uima_type in source.types.items():
        cls = cassis_adapter.get_bound_class(uima_type)
        is_bound = cls and cls.type_name == name and len(get_layout(uima_type).slots) == len(cls.get_features()) + 3
        if not is_bound and name not in (NULL, SOFA):
            return False
    annotation_count = sum(len(group) for name, group in source.by_type.items() if name not in (NULL, SOFA))
    members = list(chain(*source.members.values()))
    has_texts = all(sofa.sofaString is not None for sofa in source.sofas.values())
    has_null = any(NULL in groups for groups in source.members_by_type.values())
    return has_texts and not has_null and annotation_count == len(members) == len(set(members))
