"""Conformance checks for annotators. Call `check_annotator` from a plugin's tests."""

import shutil
import tempfile
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from cassis import load_cas_from_xmi, load_typesystem

from clinicas.components.annotator import Annotator, Example, Trainable, Training
from clinicas.document.document import Document
from clinicas.pipeline.pipeline import Pipeline, load
from clinicas.training.gold import copy_without_labels
from clinicas.util.cache import compute_digest, find_files
from clinicas.util.errors import ClinicasError
from clinicas_types import Annotation, Span, cassis_adapter

__all__ = ["check_annotator"]

_SAMPLE_TEXTS = (
    "HISTORY: Cough and fever for 3 days. Mother has asthma.\nIMPRESSION: Pneumonia. No pleural effusion.",
    "Ex-smoker, 20 pack years.\r\n\r\n- hypertension\r\n- possible heart failure (HF)\r\nReturn if HF worsens.",
)
_EDGE_CASE_TEXTS = ("", " \n\t", ".", "38 °C 🙂 große Ödeme, 咳嗽. İstanbul ﬁbrosis. No cough 👩‍⚕️ or fever.")


@dataclass(frozen=True)
class _CheckContext:
    annotator: Annotator
    before: Pipeline
    texts: Sequence[str]

    def create_inputs(self) -> list[Document]:
        return [self.before(text) for text in self.texts]

    def create_outputs(self) -> list[Document]:
        docs = self.create_inputs()
        for doc in docs:
            self.annotator.process(doc)
        return docs


def check_annotator(
    annotator: Annotator,
    texts: Sequence[str] = (),
    before: Pipeline | str | Path | None = None,
    gold: Sequence[Document] = (),
) -> None:
    """Raise AssertionError, naming the check, if `annotator` fails a conformance check.

    `texts` are notes that it annotates. `before` is a pipeline that produces the types that it needs.
    A trainable annotator is trained on `gold` first.
    """
    before = before if isinstance(before, Pipeline) else load(before) if before else Pipeline([])
    for needed in annotator.inputs():
        if not before.produces_type(needed):
            raise ClinicasError(f"'{annotator.name}' needs {needed.__name__}. Pass its producer pipeline as `before`.")
    context = _CheckContext(annotator, before, (*texts, *_SAMPLE_TEXTS))
    with tempfile.TemporaryDirectory() as directory:
        if isinstance(annotator, Trainable):
            if not gold:
                raise ClinicasError(f"'{annotator.name}' is trainable. Pass some documents to train on as `gold`.")
            context = _run_check(_check_model_persistence, annotator, context, gold, Path(directory))
        _run_check(_check_offsets_and_values, annotator, context)
        _run_check(_check_empty_and_non_ascii_text, annotator, context)
        context = replace(context, texts=(*context.texts, *_EDGE_CASE_TEXTS))
        for check in (_check_declared_types, _check_batch_independence, _check_idempotence, _check_xmi_round_trip):
            _run_check(check, annotator, context)


def _run_check(check: Callable[..., Any], annotator: Annotator, *arguments: Any) -> Any:
    try:
        return check(*arguments)
    except Exception as error:
        check_name = check.__name__.removeprefix("_check_")
        raise AssertionError(f"'{annotator.name}' fails the check {check_name}: {error!r}") from error


def _assert_true(condition: bool, message: str) -> None:
    if not condition:
        raise AssertionError(message)


def _count_annotations(doc: Document) -> Counter[tuple[Any, ...]]:
    return Counter((view, *_make_comparable(item)) for view in doc.views for item in doc.view(view).select(Annotation))


def _make_comparable(value: Any) -> Any:
    if isinstance(value, Annotation):
        features = [getattr(value, feature.name) for feature in value.get_features()]
        shallow = [
            (item.begin, item.end) if isinstance(item, Annotation) else _make_comparable(item) for item in features
        ]
        return (type(value), value.begin, value.end, *shallow)
    if isinstance(value, float):
        return round(value, 4)
    return value if isinstance(value, str | int | None) else tuple(map(_make_comparable, value))


def _find_differing_types(counts: Counter[tuple[Any, ...]], other: Counter[tuple[Any, ...]]) -> set[type[Annotation]]:
    return {key[1] for key in (counts - other) + (other - counts)}


def _assert_same_annotations(docs: Sequence[Document], others: Sequence[Document], situation: str) -> None:
    for doc, other in zip(docs, others, strict=True):
        types = _find_differing_types(_count_annotations(doc), _count_annotations(other))
        _assert_true(not types, f"{', '.join(sorted(cls.__name__ for cls in types))} annotations differ {situation}")


def _check_offsets_and_values(context: _CheckContext) -> None:
    """Validate all annotations again, because features can be assigned after `add`."""
    for doc in context.create_outputs():
        for view in map(doc.view, doc.views):
            for annotation in view.select(Annotation):
                view.validate_annotation(annotation)


def _check_empty_and_non_ascii_text(context: _CheckContext) -> None:
    _check_offsets_and_values(replace(context, texts=_EDGE_CASE_TEXTS))


def _check_declared_types(context: _CheckContext) -> None:
    for before, after in zip(context.create_inputs(), context.create_outputs(), strict=True):
        for cls in _find_differing_types(_count_annotations(before), _count_annotations(after)):
            _assert_true(issubclass(cls, (Span, *context.annotator.outputs())), f"{cls.__name__} is not in `gives`")


def _check_batch_independence(context: _CheckContext) -> None:
    reversed_docs = context.create_inputs()[::-1]
    context.annotator.process_batch(reversed_docs)
    _assert_same_annotations(context.create_outputs(), reversed_docs[::-1], "when run as a batch in reverse order")


def _check_idempotence(context: _CheckContext) -> None:
    docs = context.create_outputs()
    context.annotator.process_batch(docs)
    _assert_same_annotations(context.create_outputs(), docs, "when it runs again on its own output")


def _check_xmi_round_trip(context: _CheckContext) -> None:
    copies = []
    for doc in context.create_outputs():
        cas = doc.cas
        typesystem = load_typesystem(cas.typesystem.to_xml() or "")
        cassis_adapter.bind_all(typesystem, [cls for view in doc.views for cls in doc.view(view).types])
        copies.append(Document.from_cas(load_cas_from_xmi(cas.to_xmi() or "", typesystem)))
    _assert_same_annotations(context.create_outputs(), copies, "after writing XMI and reading it back")


def _check_model_persistence(context: _CheckContext, gold: Sequence[Document], directory: Path) -> _CheckContext:
    """Check that the model is deterministic, has no pickle and can be moved. Return the trained context."""
    assert isinstance(context.annotator, Trainable)
    first, second, moved = directory / "first", directory / "second", directory / "moved"
    for target in (first, second):
        target.mkdir()
        examples = [Example(context.before(copy_without_labels(doc, context.before)), doc) for doc in gold]
        context.annotator.with_model(context.annotator.model).train(examples, Training(target))
    _assert_true(bool(find_files(first)), "training saved nothing")
    digests = {compute_digest(find_files(target)) for target in (first, second)}
    _assert_true(len(digests) == 1, "the same seed gave two different models")
    for path in find_files(first):
        data = path.read_bytes()
        _assert_true(not (data.startswith(b"\x80") and data.endswith(b".")), f"{path.name} is a pickle")
    expected = replace(context, annotator=context.annotator.with_model(first)).create_outputs()
    shutil.move(first, moved)
    trained = replace(context, annotator=context.annotator.with_model(moved))
    _assert_same_annotations(expected, trained.create_outputs(), "after moving the model")
    return trained
