"""Builds a document from its JSON record. See docs/formats.md."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import cached_property, partial
from typing import Any

from clinicas.document.assertion_values import NO_CONCEPT_IDS
from clinicas.document.document import Document
from clinicas.document.record_types import TypeResolver, get_feature_values
from clinicas.document.records import (
    Record,
    get_concept_name_key,
    get_record_features,
    get_reserved_keys,
    has_concept,
)
from clinicas.util.errors import ClinicasError, suggest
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
    Cue,
    Mention,
    Offsets,
    Section,
    Sentence,
    Span,
    Token,
)

SPAN_MISMATCH_WARNING = "spans whose offsets do not match their text"

_RECORD_KEYS = {"id", "text", "meta", "mentions", "codes", "candidates", "sections", "columns", "annotations"}
_OPTIONAL_CODE_KEYS = ("description", "edition", "score", "source", "reason", "assumed")
_BUILT_IN_BY_NAME = frozendict({cls.__name__: cls for cls in BUILT_IN})
_MALFORMED_ITEM_ERRORS = (KeyError, TypeError, ValueError, AttributeError, IndexError)


def from_record(record: Mapping[str, Any], types: Sequence[type[Annotation]] = (), id: str = "") -> Document:
    """Build a Document from `record`, which requires only `text`. Unknown keys are stored in `meta`."""
    if not isinstance(record, Mapping) or "text" not in record:
        raise ClinicasError('a record must be a JSON object with a "text"')
    meta = record.get("meta") or {}
    if not isinstance(meta, dict):
        raise ClinicasError('"meta" must be a JSON object')
    extra_fields = {key: value for key, value in record.items() if key not in _RECORD_KEYS}
    if "mentions" in record and "codes" in record:
        extra_fields.pop("warnings", None)  # those of a previous run; in other records, the key is user data
    text = record["text"]
    is_absent = text is None or text != text  # pandas writes null or NaN for an empty cell
    if is_absent and (record.get("mentions") or record.get("annotations")):
        raise ClinicasError("the record has mentions but no text. Results written with --no-text cannot be read back")
    doc_id = id if record.get("id") is None else str(record["id"])
    doc = Document("" if is_absent else text, doc_id, extra_fields | meta)
    if any(map(record.get, _ITEM_PARSERS)):
        _RecordParser(doc, record, types).add_items()
    return doc


class _RecordParser:
    """Parses the items of a record's lists into annotations."""

    def __init__(self, doc: Document, record: Mapping[str, Any], types: Sequence[type[Annotation]]) -> None:
        self.doc, self.record = doc, record
        self.types = TypeResolver(record, types)
        self.cues: dict[tuple[int, int, str], Cue] = {}
        self.parsed_items: list[tuple[str, int, Any, Annotation]] = []
        self.references: dict[Annotation, Record] = {}
        """The unresolved values of each annotation's reference features."""
        self.inline_targets: dict[object, Annotation] = {}
        """The targets that have no item in the record, such as a Sentence."""

    def add_items(self) -> None:
        """Parse all items before adding any, because an item can refer to a later one."""
        key, number = "", 0
        try:
            for key in filter(self.record.get, _ITEM_PARSERS):
                items, (parse_item, _) = self.record[key], _ITEM_PARSERS[key]
                for number, item in enumerate(items if isinstance(items, list) else [None], 1):
                    self.parsed_items.append((key, number, item, parse_item(self, item)))
            for key, number, _, annotation in self.parsed_items:  # noqa: B007
                self.resolve_references(annotation)
            try:
                self.doc.extend(annotation for *_, annotation in self.parsed_items)
            except ClinicasError:
                for key, number, _, annotation in self.parsed_items:  # noqa: B007
                    if annotation.sofa is None:
                        self.doc.add(annotation)  # raises the error again, for a known item
                raise
        except ClinicasError as error:
            raise ClinicasError(f'"{key}", item {number}: {error}') from None
        except _MALFORMED_ITEM_ERRORS:
            raise ClinicasError(f'"{key}", item {number}: it should look like {_ITEM_PARSERS[key][1]}') from None

    def parse_column(self, item: Record) -> Column:
        return Column(*item["span"], name=item["name"])

    def parse_section(self, item: Record) -> Section:
        return Section(*item["span"], name=item["name"], body=item.get("body", 0))

    def parse_mention(self, item: Record) -> Annotation:
        cls = self.types.get_type("mentions", item) if "features" in item and "type" in item else Mention
        return self._parse_typed_item(cls, item, "mentions")

    def parse_custom_annotation(self, item: Record) -> Annotation:
        return self._parse_typed_item(self.types.get_type("annotations", item), item, "annotations")

    def _parse_typed_item(self, cls: type[Annotation], item: Record, key: str) -> Annotation:
        spans = _parse_spans(item)
        values = self._parse_features(cls, item, key)
        references = {name: values.pop(name) for name, _ in cls.references if values.get(name)}
        begin, end = min(spans)[0], max(end for _, end in spans)
        if issubclass(cls, Assertable):
            absent = [feature.name for feature in get_record_features(cls) if feature.name not in values | references]
            values |= self._parse_assertion(item, absent + ["concept"] * (has_concept(cls) and "concept" not in item))
        if has_concept(cls):
            values["concept"] = _parse_concept(item, get_concept_name_key(cls), begin, end)
        values |= dict.fromkeys(references)
        if issubclass(cls, Mention):
            annotation: Annotation = cls.from_spans(spans, **values, **_get_non_null(item, "label", "score", "source"))
        else:
            annotation = cls(begin, end, **values)
            if len(spans) > 1 and cls.spans is Annotation.spans:
                self.doc.remark(f"discontinuous annotations that were read as one span: {cls.__name__}")
        if references:
            self.references[annotation] = references
        covered_text = "".join(self.doc.text[begin:end] for begin, end in sorted(spans))
        if item.get("text") and "".join(item["text"].split()) != "".join(covered_text.split()):
            self.doc.remark(SPAN_MISMATCH_WARNING)
        return annotation

    def _parse_features(self, cls: type[Annotation], item: Record, key: str) -> Record:
        features = {feature.name: feature for feature in get_record_features(cls)}
        reserved_keys = get_reserved_keys(cls)
        nested_values = {} if cls is Mention else item.get("features") or {}
        for name in nested_values.keys() - features.keys():
            raise ClinicasError(f"{cls.__name__} has no feature '{name[:40]}'. {suggest(name, features)}")
        for name in item.keys() - reserved_keys:
            if name not in features:
                self.doc.remark(f"keys of {key} that are not read: {name[:40]}")
            elif item[name] != nested_values.get(name, item[name]):
                self.doc.remark(f'values that differ from those in "features", which were read instead: {name}')
        return {
            name: _to_tuple(value)
            for name, value in get_feature_values(item, reserved_keys).items()
            if name in features and (value is not None or features[name].optional)
        }

    def _parse_assertion(self, item: Record, absent_features: Iterable[str]) -> Record:
        absent = [name for name in ASSERTION_VALUES if item.get(name) is None]
        cues = tuple(self._parse_cue(cue["effect"], *cue["span"]) for cue in item.get("cues") or ())
        unlabelled = tuple(dict.fromkeys([*absent, *item.get("unlabelled", ()), *absent_features]))
        return {**_get_non_null(item, *ASSERTION_VALUES), "cues": cues, "unlabelled": unlabelled}

    def _parse_cue(self, effect: Any, begin: int, end: int) -> Cue:
        return self.cues.setdefault((begin, end, effect), Cue(begin, end, effect=effect))

    def parse_code(self, item: Record, cls: type[Code] = CodeLabel) -> Code:
        evidence = tuple(Span(begin, end) for begin, end in item.get("evidence") or ())
        features = _get_non_null(item, *_OPTIONAL_CODE_KEYS)
        return cls(system=item.get("system", ""), code=item["code"], evidence=evidence, **features)

    def resolve_references(self, annotation: Annotation) -> None:
        for name, value in self.references.get(annotation, {}).items():
            if isinstance(value, tuple):
                setattr(annotation, name, tuple(self._find_target(name, reference) for reference in value))
            else:
                setattr(annotation, name, self._find_target(name, value))

    def _find_target(self, feature_name: str, reference: Any) -> Annotation:
        if not isinstance(reference, dict) or not reference.keys() >= {"type", "spans"}:
            raise ClinicasError(f'"{feature_name}" should look like {{"type": "Mention", "spans": [[10, 19]]}}')
        type_name, spans = reference["type"], _parse_spans(reference)
        if "features" in reference and type_name in _BUILT_IN_BY_NAME:
            key = (type_name, tuple(spans), repr(reference["features"]))
            if key not in self.inline_targets:
                self.inline_targets[key] = self._create_inline_target(type_name, spans[0], reference["features"])
            return self.inline_targets[key]
        targets, occurrence = self._targets[type_name, tuple(sorted(spans))], reference.get("occurrence", 1)
        if not 1 <= occurrence <= len(targets):
            raise ClinicasError(f'"{feature_name}" refers to a {type_name[:40]} at {spans} that the record lacks')
        return targets[int(occurrence) - 1]

    def _create_inline_target(self, type_name: str, span: Offsets, features: Record) -> Annotation:
        target = _BUILT_IN_BY_NAME[type_name](*span, **features)
        if isinstance(target, Token | Sentence):
            # It stays unindexed: a step would treat the document as already segmented.
            self.doc.validate_annotation(target)
            target.sofa = self.doc.get_view_contents()[0].sofa
        return target

    @cached_property
    def _targets(self) -> dict[tuple[str, tuple[Offsets, ...]], list[Annotation]]:
        targets = defaultdict(list)
        for _, _, item, annotation in self.parsed_items:
            spans = _parse_spans(item) if "spans" in item else annotation.spans
            targets[type(annotation).__name__, tuple(sorted(spans))].append(annotation)
        return targets


_CODE_EXAMPLE = '{"system": "ICD-10-CM", "code": "R05.9"}'
_ITEM_PARSERS: Mapping[str, tuple[Callable[[_RecordParser, Any], Annotation], str]] = frozendict(
    mentions=(_RecordParser.parse_mention, '{"spans": [[10, 19]]}'),
    codes=(_RecordParser.parse_code, _CODE_EXAMPLE),
    candidates=(partial(_RecordParser.parse_code, cls=CodeCandidate), _CODE_EXAMPLE),
    sections=(_RecordParser.parse_section, '{"span": [0, 40], "name": "impression"}'),
    columns=(_RecordParser.parse_column, '{"span": [0, 40], "name": "findings"}'),
    annotations=(_RecordParser.parse_custom_annotation, '{"type": "Smoking", "spans": [[0, 6]], "features": {}}'),
)
"""By record key: the parser of one list item, and an example item for error messages."""


def _parse_spans(item: Record) -> list[Offsets]:
    return [(begin, end) for begin, end in item["spans"]]


def _parse_concept(item: Record, name_key: str, begin: int, end: int) -> Concept | None:
    cui = None if item.get("concept") in NO_CONCEPT_IDS else item.get("concept")
    name, codes = item.get(name_key), item.get("concept_codes") or ()
    if not (cui or name or codes):
        return None
    return Concept(
        begin,
        end,
        cui=cui,
        name=name,
        codes=_to_tuple(codes),
        semantic_types=_to_tuple(item.get("semantic_types") or ()),
    )


def _get_non_null(item: Record, *names: str) -> Record:
    return {name: item[name] for name in names if item.get(name) is not None}


def _to_tuple(value: Any) -> Any:
    return tuple(value) if isinstance(value, list) else value
