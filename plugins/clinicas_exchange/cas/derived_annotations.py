"""Clinicas annotations derived from foreign ones. They are not serialized unless a step modifies them."""

from collections.abc import Callable, Iterable
from itertools import chain
from operator import attrgetter
from typing import Any

from clinicas import Document, Memo, Tokens, Types, get_custom_annotations
from clinicas.document import replace_targets
from clinicas.text import SpanLists
from clinicas_exchange.cas.loaded_cas import LoadedCas
from clinicas_types import Annotation, Concept, Mention, Offsets, Sentence, Token


def add_derived(doc: Document, source: LoadedCas, classes: Types, derived: Iterable[Annotation]) -> None:
    """Add `derived`, except for each of `classes` that `doc` has annotations of, which are newer and take precedence.

    The annotations of `classes` may refer to each other, so all are serialized if a step modifies one.
    """
    superseded = tuple(cls for cls in classes if doc.select(cls))
    if not superseded:
        had_concepts = Mention in classes and bool(doc.select(Concept))
        doc.extend(derived)
        if not had_concepts:
            classes = (*classes, Concept) if Mention in classes else classes
            source.derived_states[doc.view_name, classes] = _capture_state(doc, classes)
    elif len(superseded) < len(classes):
        newer = {(cls, tuple(item.spans)): item for cls in superseded for item in doc.select(cls)}

        def get_newer(target: Annotation) -> Annotation | None:
            cls = next((cls for cls in superseded if isinstance(target, cls)), None)
            return newer.get((cls, tuple(target.spans))) if cls else target

        added = [annotation for annotation in derived if not isinstance(annotation, (*superseded, Concept))]
        for annotation in added:
            replace_targets(annotation, get_newer)
        doc.extend(added)


def add_derived_spans(doc: Document, source: LoadedCas, cls: type[Annotation], spans: Iterable[Offsets]) -> None:
    """Like `add_derived`, for sentences or tokens with the sorted `spans`. No annotation object is created."""
    if doc.select(cls):
        return
    offsets = list(chain.from_iterable(spans))
    begins, ends = offsets[::2], offsets[1::2]
    source.derived_states[doc.view_name, (cls,)] = [SpanLists(begins, ends)]
    if offsets and cls is Token:
        doc.tokens = Tokens([doc.text[begin:end] for begin, end in zip(begins, ends, strict=True)], begins, ends)
    elif offsets:
        doc.add_spans(cls, SpanLists(begins, ends))


def collect_unchanged_ids(doc: Document, source: LoadedCas) -> set[int]:
    """Return the `id()` of each derived annotation in `doc` that no step has modified or refers to."""
    ids = set[int]()
    for (view_name, classes), state in source.derived_states.items():
        if view_name == doc.view_name and state == _capture_state(doc, classes):
            group = {annotation for cls in classes for annotation in doc.select(cls)}
            group.update([target for owner in group if owner.references for target in owner.get_targets()])
            others = (annotation for annotation in get_custom_annotations(doc) if annotation not in group)
            if all(group.isdisjoint(annotation.get_targets()) for annotation in others):
                ids.update(map(id, group))
    return ids


def _capture_state(doc: Document, classes: Types) -> list[Any]:
    return [
        doc.get_spans(cls) if cls in (Sentence, Token) else list(map(_capture_values, doc.select(cls)))
        for cls in classes
    ]


def _capture_values(annotation: Annotation) -> tuple[Any, ...]:
    get_values, array_names = _ACCESSORS[type(annotation)]
    return annotation, get_values(annotation), [tuple(getattr(annotation, name) or ()) for name in array_names]


def _create_accessors(cls: type[Annotation]) -> tuple[Callable[[Annotation], Any], list[str]]:
    """Return a getter of the spans and the scalar features of `cls`, and the names of its array features."""
    scalars = [feature.name for feature in cls.get_features() if not feature.is_array]
    return attrgetter("spans", *scalars), [feature.name for feature in cls.get_features() if feature.is_array]


_ACCESSORS = Memo(_create_accessors, 1000)
