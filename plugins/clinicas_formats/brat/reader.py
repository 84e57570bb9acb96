"""Reads brat entities as mentions and annotations of other types, and brat relations as references."""

import re
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from functools import cached_property, lru_cache
from pathlib import Path
from typing import Any

from clinicas import ClinicasError, Document, Origin, Raw, get_custom_features, get_reference_features
from clinicas.document import get_feature_targets, parse_feature_value, set_feature_targets
from clinicas.text import merge_spans
from clinicas_formats.brat import corpus_labels
from clinicas_formats.brat.standoff import LINE_BREAKS, Link, Standoff
from clinicas_formats.brat.writer import CONFIG_FILE_NAME
from clinicas_formats.corpus_base import CorpusReader, create_gold_annotation, parse_assertions
from clinicas_formats.text import read_note
from clinicas_types import BUILT_IN, ENTITY_TYPES, Annotation, Code, Mention, Relation


@lru_cache(maxsize=4)
def _find_labeled_features(directory: Path, mtime_ns: int) -> frozenset[str]:
    """Return the features that any file in `directory` sets; brat omits false values. `mtime_ns` is a cache key.

    A feature of one type has the form `label.feature`.
    """
    names: set[str] = set()
    for path in directory.glob("*.ann"):
        with suppress(ClinicasError, OSError):
            standoff = Standoff.from_file(path)
            names.update(*standoff.assertion_labels.values(), ["concept"] * bool(standoff.concepts))
            for id, (label, _, _) in standoff.text_bounds.items():
                names.update(f"{label}.{name}" for name in standoff.values.get(id, ()))
    return frozenset("subject" if name in ("family", "other") else name for name in names)


class BratReader(CorpusReader):
    """brat standoff. Attributes become assertion values and features, references concepts, and relations links."""

    name = "brat"
    endings = (".ann",)

    @cached_property
    def _types_by_label(self) -> dict[str, type[Annotation]]:
        classes = [cls for cls in (*ENTITY_TYPES, *self.types) if cls not in BUILT_IN and not issubclass(cls, Code)]
        return {cls.__name__: cls for cls in classes}

    def can_read(self, path: Path) -> bool:
        return super().can_read(path) or (path.suffix == ".txt" and path.with_suffix(".ann").exists())

    def get_companion_files(self, path: Path) -> Iterable[Path]:
        text = path.with_suffix(".txt")
        return [path.with_name(CONFIG_FILE_NAME), text] if path.suffix == ".ann" else []

    def split(self, path: Path, name: str) -> Iterator[Raw]:
        labeled_features = _find_labeled_features(path.parent, path.parent.stat().st_mtime_ns)
        yield Raw(name, Origin(str(path)), (path, labeled_features))

    def parse(self, raw: Raw) -> Document:
        path, labeled_features = raw.data
        doc = Document(read_note(path.with_suffix(".txt")), raw.id)
        standoff = Standoff.from_file(path.with_suffix(".ann"))
        modifiers = corpus_labels.read_modifiers(standoff)
        annotations = {}
        for id, (label, spans, text) in standoff.text_bounds.items():
            if id in modifiers.ids and not self.is_selected(label):
                continue
            cls = self._select_type(label, has_value=id in modifiers.values)
            # brat splits a span into fragments at each line break.
            spans = merge_spans(spans, lambda end, begin: re.fullmatch(f"[{LINE_BREAKS}]+", doc.text[end:begin]))
            if self.accepts_annotation(doc, label, spans, text, cls):
                values = parse_assertions(standoff.assertion_labels.get(id, ()))
                values = {feature: value for feature, value in values.items() if feature in labeled_features}
                values |= _parse_features(doc, cls, standoff.values.get(id, {}), labeled_features)
                values |= modifiers.values.get(id, {})
                concept, name = standoff.concepts.get(id, ("" if "concept" in labeled_features else None, None))
                annotations[id] = create_gold_annotation(doc, cls, label, spans, concept, name, values)
        links = [link for link in standoff.links if link.id not in modifiers.ids]
        relations = [_apply_link(doc, link, annotations, standoff.values.get(link.id, {})) for link in links]
        doc.extend([*annotations.values(), *filter(None, relations)])
        return doc

    def _select_type(self, label: str, has_value: bool) -> type[Annotation]:
        if self.is_selected(label):
            return Mention
        return self._types_by_label.get(label) or corpus_labels.find_type(label, has_value) or Mention


def _parse_features(
    doc: Document, cls: type[Annotation], texts: Mapping[str, str | None], labeled_features: frozenset[str]
) -> dict[str, Any]:
    """Return the values of the labeled features of `cls`. One that `texts` omits has its default value."""
    names, values = get_custom_features(cls), {}
    for feature in (feature for feature in cls.get_features() if feature.name in names) if names else ():
        if (text := texts.get(feature.name)) is not None:
            try:
                values[feature.name] = parse_feature_value(feature, text)
            except ValueError:
                doc.remark(f"values of {cls.__name__}.{feature.name} skipped, since they are not {feature.expected}")
        elif f"{cls.__name__}.{feature.name}" in labeled_features:
            values[feature.name] = None if feature.name in texts and feature.optional else feature.default
    return values


def _apply_link(
    doc: Document, link: Link, annotations: Mapping[str, Annotation], values: Mapping[str, str | None]
) -> Relation | None:
    """Set the reference feature that `link` names or, if its head has no such feature, return a Relation."""
    head, tail = annotations.get(link.head), annotations.get(link.tail)
    if head is None or tail is None:
        doc.remark("relations skipped, since an argument is not read")
        return None
    for feature in get_reference_features(type(head)):
        if feature.name == link.label and isinstance(tail, feature.value_type) and "category" not in values:
            set_feature_targets(head, feature, [*get_feature_targets(head, feature), tail])
            return None
    category, head, tail = corpus_labels.convert_relation(values.get("category") or link.label, head, tail)
    return Relation(head.begin, head.end, category=category, head=head, tail=tail, source=values.get("source"))
