"""The base reader and shared functions for annotated corpora."""

import re
from collections.abc import Iterable, Sequence
from typing import Any

from clinicas import (
    SPAN_MISMATCH_WARNING,
    Document,
    Many,
    Reader,
    get_custom_annotations,
    get_custom_features,
    normalize_header,
)
from clinicas.document import NO_CONCEPT_IDS, create_annotation, has_concept
from clinicas_types import ASSERTION_VALUES, Annotation, Assertable, Concept, Mention, Offsets

ASSERTION_LABELS = {"negated", "uncertain", "historical", "conditional", "generic", "family", "other"}
PRESENT = "present"

_DISORDER = re.compile(r"(?i)diseas|disorder|symptom|problem|finding|^condition$|^diagnosis|adverse|modifier$|mention$")


class CorpusReader(Reader):
    label: Many[str] = ()
    """A label to read as a disorder; repeatable. By default, labels such as Disease and Sign_symptom."""

    def is_selected(self, label: str) -> bool:
        """Return whether `--label` names `label`."""
        return bool(self.label) and normalize_header(label) in map(normalize_header, self.label)

    def add_mention(
        self,
        doc: Document,
        label: str,
        spans: Sequence[Offsets],
        text: str | None = None,
        concept: str | None = None,
        values: dict[str, Any] | None = None,
    ) -> None:
        if self.accepts_annotation(doc, label, spans, text, Mention):
            doc.add(create_gold_annotation(doc, Mention, label, spans, concept, None, values or {}))

    def accepts_annotation(
        self, doc: Document, label: str, spans: Sequence[Offsets], text: str | None, cls: type[Annotation]
    ) -> bool:
        """Return whether to read an annotation as `cls`, and add a warning to `doc` for each problem."""
        if cls is Mention and not (self.is_selected(label) if self.label else _DISORDER.search(label)):
            doc.remark(f"labels not read as disorders (see --label): {label[:40]}")
            return False
        if not all(0 <= begin < end <= len(doc.text) for begin, end in spans):
            doc.remark("gold spans outside the text, which are skipped")
            return False
        covered_text = "".join(doc.text[begin:end] for begin, end in spans)
        if text is not None and _remove_whitespace(text) != _remove_whitespace(covered_text):
            doc.remark(SPAN_MISMATCH_WARNING)
        return True


def create_gold_annotation(
    doc: Document,
    cls: type[Annotation],
    label: str,
    spans: Sequence[Offsets],
    concept: str | None,
    name: str | None,
    values: dict[str, Any],
) -> Annotation:
    """`concept` is None if the corpus has no concepts, and `values` has only the labeled values."""
    if issubclass(cls, Assertable):
        unlabelled = [key for key in (*ASSERTION_VALUES, *get_custom_features(cls)) if key not in values]
        values = values | {"unlabelled": (*unlabelled, *["concept"] * (concept is None and has_concept(cls)))}
    if concept is not None and concept.strip() not in ("", *NO_CONCEPT_IDS) and has_concept(cls):
        begin, end = min(spans)[0], max(end for _, end in spans)
        values = values | {"concept": Concept(begin, end, cui=concept.strip(), name=name or None)}
    return create_annotation(doc, cls, spans, values | {"label": label} if cls is Mention else values)


def _remove_whitespace(text: str) -> str:
    return "".join(text.split())


def parse_assertions(labels: Iterable[str]) -> dict[str, Any]:
    """Return all six assertion values, given the `labels` of those that differ from the default."""
    label_set = set(labels)
    subject = next((subject for subject in ("family", "other") if subject in label_set), "patient")
    return {name: subject if name == "subject" else name in label_set for name in ASSERTION_VALUES}


def has_assertions(mention: Mention) -> bool:
    return not set(ASSERTION_VALUES) <= set(mention.unlabelled)


def replace_line_breaks(text: str) -> str:
    """Return `text` with each line break and tab replaced by one space, preserving offsets."""
    return re.sub(r"[^\S ]", " ", text)


def warn_omitted_types(doc: Document, format_name: str, include_custom: bool = True) -> None:
    counts = {
        "codes": len(doc.codes),
        "annotations of other types": len(get_custom_annotations(doc)) if include_custom else 0,
    }
    for description, count in counts.items():
        if count:
            doc.remark(f"{description} omitted, since {format_name} does not support them", count)
