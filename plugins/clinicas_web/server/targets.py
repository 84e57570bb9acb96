"""The record key that a recommender suggests, and learns from a layer's annotations."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

from pydantic import TypeAdapter

from clinicas import ClinicasError, Pipeline, suggest
from clinicas.document import NO_CONCEPT, find_mention_feature
from clinicas_types import ASSERTION_VALUES, Offsets

type Record = dict[str, Any]

MENTION_KEYS = ("concept", "name", *ASSERTION_VALUES)


@dataclass(frozen=True)
class Suggestion:
    span: Offsets
    value: Any
    score: float
    explanation: str


@dataclass(frozen=True)
class Target:
    """One key of the items in one list of a record, such as the `concept` of `mentions`."""

    collection: str
    key: str
    label: str | None = None
    """A constant value to suggest for every mention."""
    type_name: str | None = None
    """The name of a custom annotation type."""
    value_type: type = str

    @classmethod
    def from_name(cls, name: str | None, feature: str, pipeline: Pipeline) -> Target:
        """Return the target `name` from the URL or, if it is None, the one that matches the layer's `feature`."""
        targets = {key: cls("mentions", key) for key in MENTION_KEYS} | {"code": cls("codes", "code")}
        for custom_type in pipeline.types:
            for field in custom_type.get_features():
                if not (field.is_reference or field.is_array):
                    target = cls("annotations", field.name, None, custom_type.__name__, field.value_type)
                    targets[str(target)] = target
        default_name = find_mention_feature(feature) or feature.lower()
        name = name or (default_name if default_name in targets else "label=Disorder")
        if name.startswith("label="):
            return cls("mentions", "label", label=name.removeprefix("label="))
        if name not in targets:
            raise ClinicasError(f"the URL names an unknown target. {suggest(name, [*targets, 'label=LABEL'])}")
        return targets[name]

    def __str__(self) -> str:
        return f"label={self.label}" if self.label else ".".join(filter(None, (self.type_name, self.key)))

    def iterate_suggestions(self, record: Record) -> Iterator[Suggestion]:
        for item in record.get(self.collection, ()):
            value = self._get_value(item)
            if item.get("type") != self.type_name or value is None or value is False:
                continue
            explanation = _format_explanation(item, record["text"])
            for begin, end in item["evidence"] if self.collection == "codes" else [_get_covering_span(item["spans"])]:
                yield Suggestion((begin, end), value, item.get("score", 1.0), explanation)

    def _get_value(self, item: Record) -> Any:
        value = self.label or {**item, **item.get("features", {})}.get(self.key)
        return NO_CONCEPT if value is None and (self.collection, self.key) == ("mentions", "concept") else value

    @property
    def mention_key(self) -> str:
        """The key of a mention that holds the feature's value, when a layer is read for training."""
        return self.key if self.collection == "mentions" else "label"

    def to_gold_item(self, mention: Record) -> Record | None:
        """Return the gold item for a layer annotation that was read as `mention`, or None to skip it."""
        label = mention.get("label")
        if self.collection == "mentions":
            return mention if not self.label or label in (None, self.label) else None
        if label is None:
            return None
        if self.collection == "codes":
            return {"code": label, "evidence": mention["spans"]}
        value: Any = TypeAdapter(self.value_type).validate_python(label)
        return {"type": self.type_name, "spans": [_get_covering_span(mention["spans"])], "features": {self.key: value}}


def _get_covering_span(spans: Sequence[Offsets]) -> Offsets:
    return spans[0][0], spans[-1][1]


def _format_explanation(item: Record, text: str) -> str:
    """Return an explanation such as: Pneumonia (C0032285); negated; cue "no"; by dictionary."""
    name, concept_id = item.get("name") or item.get("description") or item.get("type"), item.get("concept")
    spans = item.get("spans", ())
    parts = [
        f"{name} ({concept_id})" if name and concept_id else name or concept_id,
        len(spans) > 1 and "fragments: " + " … ".join(text[begin:end] for begin, end in spans),
        *[key for key in ("affirmed", *ASSERTION_VALUES) if item.get(key) is True],
        item.get("subject", "patient") != "patient" and f"subject: {item['subject']}",
        *[f'cue "{text[slice(*cue["span"])]}"' for cue in item.get("cues", ())],
        item.get("reason"),
        item.get("source") and f"by {item['source']}",
    ]
    return "; ".join(part for part in parts if part)
