"""Serializes a document as a JSON record: the output, input and gold format. See docs/formats.md."""

from collections.abc import Callable, Iterable, Sequence
from functools import cached_property
from itertools import chain
from typing import Any

from clinicas.document.document import Document
from clinicas.document.evidence import apply_effects
from clinicas.document.mention_columns import ConceptEntry, MentionColumns
from clinicas.document.metadata import remove_free_text
from clinicas.util.memoize import Memo
from clinicas_types import (
    ASSERTION_VALUES,
    BUILT_IN,
    Annotation,
    Assertable,
    Code,
    CodeCandidate,
    CodeLabel,
    Column,
    Concept,
    Feature,
    Mention,
    Section,
)

Record = dict[str, Any]

ASSERTION_KEYS = frozenset({*ASSERTION_VALUES, "affirmed", "cues", "unlabelled"})
CONCEPT_KEYS = frozenset({"concept", "name", "concept_name", "concept_codes", "semantic_types"})
ANNOTATION_KEYS = frozenset({"type", "spans", "text", "features", "section"})

_BUILT_IN = frozenset(BUILT_IN)
_LISTED_TYPES: tuple[type[Annotation], ...] = (Mention, Code, Section, Column)


def _cache_by_type[R](function: Callable[[type[Annotation]], R]) -> Callable[[type[Annotation]], R]:
    return Memo(function).__getitem__  # mypy rejects annotation classes as arguments of a `functools.cache` wrapper


def to_record(doc: Document, text: bool = True, warnings: bool = False) -> Record:
    """Return the JSON record of `doc`. With `text=False`, the record contains no note text.

    With `warnings=True`, it lists `doc.remarks` if there are any, as JSON Lines output and server responses do.
    """
    serializer = _Serializer(doc, text)
    record: Record = {
        "id": doc.id,
        "text": doc.text if text else None,
        "meta": doc.meta if text else remove_free_text(doc.meta),
        "mentions": serializer.serialize_mentions(),
        "codes": list(map(serializer.serialize_code, doc.select(CodeLabel))),
    }
    if candidates := doc.select(CodeCandidate):
        record["candidates"] = list(map(serializer.serialize_code, candidates))
    if custom := get_custom_annotations(doc):
        record["annotations"] = list(map(serializer.serialize_annotation, custom))
    if sections := doc.select(Section):
        record["sections"] = [{"span": [s.begin, s.end], "name": s.name, "body": s.body} for s in sections]
    if columns := doc.select(Column):
        record["columns"] = [{"span": [column.begin, column.end], "name": column.name} for column in columns]
    if warnings and doc.remarks:
        record["warnings"] = list(doc.remarks)
    return record


def get_custom_annotations(doc: Document) -> list[Annotation]:
    """Return the annotations of descriptor and plugin types, except subtypes of Mention and Code."""
    if _BUILT_IN.issuperset(doc.types):
        return []
    custom_types = set(doc.types) - _BUILT_IN
    selections = [doc.select(cls) for cls in custom_types if not issubclass(cls, Mention | Code)]
    annotations = dict.fromkeys(chain(*selections))
    return sorted(annotations, key=lambda annotation: (annotation.begin, annotation.end, type(annotation).__name__))


def get_assertion_labels(annotation: Assertable) -> list[str]:
    """Return the non-default assertion values of `annotation`, such as `["negated", "family"]`."""
    flags = [name for name in ASSERTION_VALUES if getattr(annotation, name) is True]
    return flags if annotation.subject == "patient" else [*flags, annotation.subject]


def get_custom_features(annotation_type: type[Annotation]) -> list[str]:
    """Return the names of the primitive features of `annotation_type`, except those of Assertable or Mention."""
    return [feature.name for feature in get_record_features(annotation_type) if not feature.is_reference]


def get_reference_features(annotation_type: type[Annotation]) -> list[Feature]:
    """Return the features of `annotation_type` that refer to annotations, except `concept`, `cues` and `pieces`."""
    return [feature for feature in get_record_features(annotation_type) if feature.is_reference]


@_cache_by_type
def get_record_features(annotation_type: type[Annotation]) -> tuple[Feature, ...]:
    """Return the features that a record stores in `features`: those that have no dedicated key."""
    base = next(cls for cls in (Mention, Assertable, Annotation) if issubclass(annotation_type, cls))
    features = annotation_type.get_features()[len(base.get_features()) :]
    return tuple(feature for feature in features if not _is_concept_feature(feature))


@_cache_by_type
def has_concept(annotation_type: type[Annotation]) -> bool:
    """Return whether `annotation_type` has the feature `concept: Concept | None`."""
    return any(map(_is_concept_feature, annotation_type.get_features()))


def _is_concept_feature(feature: Feature) -> bool:
    return feature.name == "concept" and feature.value_type is Concept and not feature.is_array


def get_concept(annotation: Annotation) -> Concept | None:
    """Return the concept of `annotation`, or None if it has none or its type has no `concept` feature."""
    return getattr(annotation, "concept", None) if has_concept(type(annotation)) else None


@_cache_by_type
def get_concept_name_key(annotation_type: type[Annotation]) -> str:
    """Return the key of the concept's name: `name`, unless `annotation_type` has a feature of that name."""
    return "concept_name" if "name" in get_custom_features(annotation_type) else "name"


@_cache_by_type
def get_reserved_keys(annotation_type: type[Annotation]) -> frozenset[str]:
    """Return the keys with a fixed meaning. A feature with such a name is stored only in `features`."""
    keys = ANNOTATION_KEYS
    if issubclass(annotation_type, Assertable):
        keys |= ASSERTION_KEYS
    if has_concept(annotation_type):
        keys |= CONCEPT_KEYS - {"name"} | {get_concept_name_key(annotation_type)}
    return keys | {"source", "score", "label"} if issubclass(annotation_type, Mention) else keys


class _Serializer:
    """Converts the annotations of one document to the items of its record."""

    def __init__(self, doc: Document, include_text: bool) -> None:
        self.doc, self.include_text = doc, include_text
        self._find_section = doc.finder(Section)

    def get_section_name(self, offset: int) -> str | None:
        section = self._find_section(offset)
        return section.name if section else None

    def serialize_mentions(self) -> list[Record]:
        if columns := self.doc.get_mention_columns():
            return self._serialize_columns(columns)
        return list(map(self.serialize_mention, self.doc.select(Mention)))

    def _serialize_columns(self, columns: MentionColumns) -> list[Record]:
        records, text = [], self.doc.text
        for spans, entry, evidence in zip(columns.spans, columns.entries, columns.evidence, strict=True):
            records.append(record := _MENTION_TEMPLATES[columns.source, *evidence].copy())
            begin, end = spans[0]
            record["spans"] = [[begin, end]] if len(spans) == 1 else list(map(list, spans))
            if self.include_text:
                record["text"] = text[begin:end] if len(spans) == 1 else " ".join([text[slice(*s)] for s in spans])
            _add_concept(record, entry, "name")
            record["cues"] = [{"span": [*span], "effect": effect} for effect, (span, _) in evidence.items()]
            record["section"] = self.get_section_name(begin)
        return records

    def serialize_mention(self, mention: Mention) -> Record:
        begin, end, cls = mention.begin, mention.end, type(mention)
        if mention.pieces or cls is not Mention:
            spans, text = list(map(list, mention.spans)), mention.text
        else:
            spans, text = [[begin, end]], self.doc.text[begin:end]
        record: Record = {"spans": spans, "text": text if self.include_text else None}
        _add_concept(record, mention.concept, get_concept_name_key(cls))
        _add_assertion(record, mention)
        record["section"] = self.get_section_name(begin)
        record["source"] = mention.source
        record["score"] = mention.score
        if mention.label is not None:
            record["label"] = mention.label
        if cls.type_name != Mention.type_name:
            record["type"] = cls.__name__
            self._add_features(record, mention)
        return record

    def serialize_annotation(self, annotation: Annotation) -> Record:
        record = self._identify_annotation(annotation)
        self._add_features(record, annotation)
        if has_concept(type(annotation)):
            _add_concept(record, get_concept(annotation), get_concept_name_key(type(annotation)))
        record["section"] = self.get_section_name(annotation.begin)
        if isinstance(annotation, Assertable):
            _add_assertion(record, annotation)
        return record

    def serialize_code(self, code: Code) -> Record:
        evidence = [[span.begin, span.end] for span in code.evidence]
        return {
            "system": code.system,
            "code": code.code,
            "description": code.description,
            "score": code.score,
            "source": code.source,
            "section": self.get_section_name(evidence[0][0]) if evidence else None,
            "assumed": list(code.assumed),
            "evidence": evidence,
            "reason": code.reason if self.include_text else None,  # a learned coder's reason quotes words
            "edition": code.edition,
        }

    def _identify_annotation(self, annotation: Annotation) -> Record:
        has_text = self.include_text and annotation.sofa is not None
        return {
            "type": type(annotation).__name__,
            "spans": list(map(list, annotation.spans)),
            "text": annotation.text if has_text else None,
        }

    def _add_features(self, record: Record, annotation: Annotation) -> None:
        values = self._serialize_features(annotation, get_record_features(type(annotation)))
        reserved_keys = get_reserved_keys(type(annotation))
        record |= {name: value for name, value in values.items() if name not in reserved_keys}
        record["features"] = values

    def _serialize_features(self, annotation: Annotation, features: Iterable[Feature]) -> Record:
        values = {}
        for feature in features:
            value = getattr(annotation, feature.name)
            if value is not None and feature.is_array:
                value = list(filter(None, map(self._serialize_reference, value)) if feature.is_reference else value)
            elif value is not None and feature.is_reference:
                value = self._serialize_reference(value)
            values[feature.name] = value
        return values

    def _serialize_reference(self, target: Annotation) -> Record | None:
        reference = self._identify_annotation(target)
        if occurrence := self._occurrences.get(target):
            return reference | {"occurrence": occurrence} if occurrence > 1 else reference
        if isinstance(target, _LISTED_TYPES) or target.lineage[0] not in _BUILT_IN:
            self.doc.remark("references omitted, since their target is not in the document")
            return None
        # The record has no list for the type of `target`, so the reference holds its values.
        primitives = [feature for feature in target.get_features() if not feature.is_reference]
        return reference | {"features": self._serialize_features(target, primitives)}

    @cached_property
    def _occurrences(self) -> dict[Annotation, int]:
        """The 1-based index of each item of the record among those with the same type and spans."""
        counts: dict[object, int] = {}
        occurrences = {}
        for annotation in chain(*map(self.doc.select, _LISTED_TYPES), get_custom_annotations(self.doc)):
            key = (type(annotation).__name__, tuple(annotation.spans))
            occurrences[annotation] = counts[key] = counts.get(key, 0) + 1
        return occurrences


def _create_mention_template(key: Sequence[Any]) -> Record:
    """Return the record of an empty mention. `key` is its source, then the effects on it."""
    source, *effects = key
    apply_effects(mention := Mention(source=source), effects)
    return _Serializer(Document(""), include_text=False).serialize_mention(mention)


_MENTION_TEMPLATES = Memo(_create_mention_template)


def _add_concept(record: Record, concept: Concept | ConceptEntry | None, name_key: str) -> None:
    record["concept"] = concept.cui if concept else None
    record[name_key] = concept.name if concept else None
    record["concept_codes"] = list(concept.codes) if concept else []
    record["semantic_types"] = list(concept.semantic_types) if concept else []


def _add_assertion(record: Record, annotation: Assertable) -> None:
    record["negated"] = annotation.negated
    record["uncertain"] = annotation.uncertain
    record["historical"] = annotation.historical
    record["conditional"] = annotation.conditional
    record["subject"] = annotation.subject
    record["generic"] = annotation.generic
    record["affirmed"] = annotation.affirmed
    record["cues"] = [{"span": [cue.begin, cue.end], "effect": cue.effect} for cue in annotation.cues or ()]
    if annotation.unlabelled:
        record["unlabelled"] = list(annotation.unlabelled)
