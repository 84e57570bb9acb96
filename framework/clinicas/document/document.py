"""The Document: a typed interface to one CAS."""

import copy
import re
from bisect import bisect_right
from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import partial
from operator import attrgetter
from typing import Any, NamedTuple

from cassis import Cas

from clinicas.document import display, pickling
from clinicas.document.annotation_index import CasIndex, ListIndex, ViewContents
from clinicas.document.mention_columns import MentionColumns
from clinicas.document.validation import validate_annotation
from clinicas.text.spans import SpanLists
from clinicas.text.tokenizer import Tokens
from clinicas.util import limits
from clinicas.util.errors import ClinicasError, suggest
from clinicas_types import BUILT_IN, Annotation, CodeLabel, Mention, Offsets, Span, cassis_adapter
from clinicas_types.base import set_unchecked

_BEGIN = attrgetter("begin")
_END = attrgetter("end")
_SOFA = attrgetter("sofa")
_SURROGATE_PATTERN = re.compile("[\ud800-\udfff]")  # from a truncated emoji; cannot be encoded


class Origin(NamedTuple):
    """The source location of a document."""

    file: str
    line: int | None = None
    header: tuple[str, ...] = ()
    """The column names, if the document is a table row."""
    id_column: str | None = None

    def __str__(self) -> str:
        return self.file if self.line is None else f"{self.file}, line {self.line}"


class Document:
    """A text and its annotations. Offsets are Python string indexes, and the text is immutable.

    Annotations are stored in plain lists until `cas` is first accessed. After that the CAS stores them,
    and a change through either interface is visible in both.
    """

    origin: Origin | None = None
    error: str | None = None
    """The error message, if the document failed."""
    reader_state: Any = None
    """Data from the reader, with which a writer of the same format reproduces the input file."""

    def __init__(self, text: str, id: str = "", meta: Mapping[str, Any] | None = None) -> None:
        if not isinstance(text, str):
            raise ClinicasError(f"a document's text must be a string, not {type(text).__name__}")
        if len(text) > limits.DOCUMENT_CHARACTERS:
            raise ClinicasError(
                f"the text has {len(text):,} characters, and the limit is {limits.DOCUMENT_CHARACTERS:,}"
            )
        self.text = _replace_surrogates(text)
        self.id = id
        self.meta = {key: _replace_surrogates(value) for key, value in dict(meta).items()} if meta else {}
        self.remarks: dict[str, int] = {}
        self.view_name = cassis_adapter.INITIAL_VIEW
        self._views: dict[str, ListIndex | CasIndex] = {self.view_name: ListIndex(self.view_name, self.text)}
        self._span_filter: Callable[[Annotation], bool] | None = None

    @classmethod
    def from_cas(cls, cas: Cas, id: str = "", meta: Mapping[str, Any] | None = None) -> Document:
        """Wrap `cas`, whose type system was passed to `clinicas_types.cassis_adapter.bind_all` before loading."""
        doc = cls(cas.get_view(cassis_adapter.INITIAL_VIEW).sofa_string or "", id, meta)
        doc._views = _index_views(cas)
        doc._synchronize_views()
        return doc

    @classmethod
    def from_error(cls, id: str, cause: str, origin: Origin | None = None) -> Document:
        """Create a placeholder for a document that could not be read, with `cause` as its `error`."""
        doc = cls("", id)
        doc.error, doc.origin = cause, origin
        return doc

    # Reading

    def select[A: Annotation](self, annotation_type: type[A], within: Annotation | None = None) -> list[A]:
        """Return the annotations of `annotation_type` and its subtypes in text order, optionally inside `within`."""
        if not (isinstance(annotation_type, type) and issubclass(annotation_type, Annotation)):
            raise self._create_type_error(annotation_type)
        annotations = self._views[self.view_name].select(annotation_type, within)
        return list(filter(self._span_filter, annotations)) if self._span_filter else annotations

    def get_spans(self, annotation_type: type[Annotation]) -> SpanLists:
        """Return the offsets of `select(annotation_type)`, without creating the annotations of `add_spans`."""
        index = self._views[self.view_name]
        if isinstance(index, ListIndex) and annotation_type in index.deferred_spans and not self._span_filter:
            return index.deferred_spans[annotation_type]
        annotations = self.select(annotation_type)
        return SpanLists(list(map(_BEGIN, annotations)), list(map(_END, annotations)))

    def get_mention_columns(self) -> MentionColumns | None:
        """Return the columns from `defer_mentions` while they have no objects. They are then the only assertables."""
        return None if self._span_filter else self._views[self.view_name].mention_columns

    @property
    def mentions(self) -> list[Mention]:
        return self.select(Mention)

    @property
    def codes(self) -> list[CodeLabel]:
        """The assigned codes, the principal code first."""
        return self.select(CodeLabel)

    @property
    def tokens(self) -> Tokens:
        """The tokens as parallel lists, which is much faster than `select(Token)`. Empty before tokenization."""
        return self._views[self.view_name].tokens

    @tokens.setter
    def tokens(self, tokens: Tokens) -> None:
        self._views[self.view_name].tokens = tokens

    def finder[A: Annotation](self, annotation_type: type[A]) -> Callable[[int], A | None]:
        """Return a function from an offset to the annotation there, for non-overlapping types such as Section."""
        annotations = self.select(annotation_type)
        begins = list(map(_BEGIN, annotations))

        def find_annotation(offset: int) -> A | None:
            index = bisect_right(begins, offset)
            return annotations[index - 1] if index and offset < annotations[index - 1].end else None

        return find_annotation

    @property
    def types(self) -> list[type[Annotation]]:
        """The declared types that this view has annotations of."""
        return self._views[self.view_name].get_types()

    @property
    def cache(self) -> dict[object, Any]:
        """Values that annotators derive from this view, such as its line structure. They are never stored."""
        return self._views[self.view_name].cache

    def _create_type_error(self, value: object) -> ClinicasError:
        names = [annotation_type.__name__ for annotation_type in (*BUILT_IN, *self.types)]
        return ClinicasError(
            f"expected an annotation class, such as clinicas_types.Mention, not a value of type "
            f"{type(value).__name__}. {suggest(value if isinstance(value, str) else '', names)}"
        )

    # Writing

    def add[A: Annotation](self, annotation: A) -> A:
        """Validate and add `annotation`, together with any new annotations that it refers to."""
        self.extend((annotation,))
        return annotation

    def extend(self, annotations: Iterable[Annotation]) -> None:
        """Add `annotations` atomically: if one is invalid, none is added."""
        pending = list(filter(self._span_filter, annotations) if self._span_filter else annotations)
        if not pending:
            return
        if any(map(_SOFA, pending)):
            raise ClinicasError("an annotation cannot be added twice")
        index = self._views[self.view_name]
        sofa, length = index.sofa, len(self.text)
        added = []
        try:
            for annotation in pending:
                if annotation.sofa is None:
                    validate_annotation(annotation, length)
                    set_unchecked(annotation, "sofa", sofa)
                    added.append(annotation)
                    if annotation.references:
                        pending += annotation.get_targets()
        except ClinicasError:
            for annotation in added:
                annotation.sofa = None
            raise
        index.extend(added)

    def extend_unchecked(self, annotations: list[Any], targets: Sequence[Annotation] = ()) -> None:
        """Like `extend`, without validation. `targets` must list the new annotations that `annotations` refer to."""
        if self._span_filter:
            self.extend(annotations)
        elif annotations:
            index, added = self._views[self.view_name], [*annotations, *targets]
            for annotation in added:
                set_unchecked(annotation, "sofa", index.sofa)
            index.extend(added)

    def add_spans(self, annotation_type: type[Annotation], spans: SpanLists) -> None:
        """Like `defer`, for annotations without features. `spans` must be sorted and inside the text."""
        index = self._views[self.view_name]
        if isinstance(index, ListIndex) and not self._span_filter:
            index.defer_spans(annotation_type, spans)
        else:
            self.defer(annotation_type, partial(map, annotation_type, *spans))

    def defer_mentions(self, columns: MentionColumns) -> bool:
        """Add `columns`, which must not be empty, or return False if they would have to be merged with annotations."""
        index = self._views[self.view_name]
        return isinstance(index, ListIndex) and not self._span_filter and index.defer_mentions(columns)

    def defer[A: Annotation](self, annotation_type: type[A], factory: Callable[[], Iterable[A]]) -> None:
        """Register `factory` to create the annotations of `annotation_type` when they are first accessed.

        If the document already has annotations of that type, `factory` is not called.
        """
        if not (isinstance(annotation_type, type) and issubclass(annotation_type, Annotation)):
            raise self._create_type_error(annotation_type)
        index = self._views[self.view_name]
        if isinstance(index, ListIndex) and not self._span_filter:
            index.defer(annotation_type, factory)
        elif not self.select(annotation_type):
            self.extend(factory())

    def validate_annotation(self, annotation: Annotation) -> None:
        """Raise ClinicasError if `annotation` has offsets outside the text, or an invalid feature value."""
        validate_annotation(annotation, len(self.text))

    def remove(self, *annotations: Annotation) -> None:
        """Remove `annotations` and their Spans. To change an annotation's offsets, remove it and add it again."""
        if not annotations:
            return
        spans = [target for annotation in annotations for target in annotation.get_targets() if type(target) is Span]
        self._views[self.view_name].remove([*annotations, *spans])

    def remark(self, what: str, count: int = 1) -> None:
        """Add `count` to the warning `what` in the run summary, such as "spans that do not match the text"."""
        self.remarks[what] = self.remarks.get(what, 0) + count

    # Views

    @property
    def views(self) -> list[str]:
        self._discover_cas_views()
        return list(self._views)

    def view(self, name: str) -> Document:
        """Return the view `name`: another text of the same document, with separate annotations."""
        if name not in self.views:
            raise ClinicasError(f"the document has no view '{name}'. {suggest(name, self._views)}")
        doc_copy = copy.copy(self)
        doc_copy.view_name, doc_copy.text, doc_copy._span_filter = name, self._views[name].sofa.sofaString or "", None
        return doc_copy

    def create_view(self, name: str, text: str) -> Document:
        if name in self.views:
            raise ClinicasError(f"the document has a view '{name}' already")
        index = ListIndex(name, text)
        self._views[name] = index.move_to_cas(self.cas, install=True) if self.has_cas else index
        return self.view(name)

    def restrict_to(self, spans: Sequence[Offsets]) -> Document:
        """Return a proxy of the document whose `select` and `add` ignore annotations that begin outside `spans`."""
        sorted_spans = sorted(spans)
        begins = [begin for begin, _ in sorted_spans]

        def is_in_spans(annotation: Annotation) -> bool:
            positions = [(begin, bisect_right(begins, begin)) for begin, _ in annotation.spans]
            return not positions or any(index and begin < sorted_spans[index - 1][1] for begin, index in positions)

        doc_copy = copy.copy(self)
        doc_copy._span_filter = is_in_spans
        return doc_copy

    # The CAS

    @property
    def has_cas(self) -> bool:
        """Whether the CAS has been built. Hot paths avoid building it."""
        return isinstance(self._views[self.view_name], CasIndex)

    @property
    def cas(self) -> Cas:
        """The `cassis.Cas` of this view. Each access synchronizes all annotations, so store it in a variable."""
        pending = [index for index in self._views.values() if isinstance(index, ListIndex)]
        if pending:
            types = frozenset(annotation_type for index in pending for annotation_type in index.get_types())
            cas = cassis_adapter.create_cas(cassis_adapter.get_typesystem(types), [index.sofa for index in pending])
            self._views.update({index.sofa.sofaID: index.move_to_cas(cas) for index in pending})
        self._synchronize_views()
        current = self._views[self.view_name]
        assert isinstance(current, CasIndex)
        return current.cas

    def get_view_contents(self) -> list[ViewContents]:
        """Return the contents of each view for UIMA writers, without building the CAS or Token objects."""
        self._discover_cas_views()
        return [index.get_contents() for index in self._views.values()]

    def _synchronize_views(self) -> None:
        for index in self._views.values():
            if isinstance(index, CasIndex):
                index.synchronize_annotations()

    def _discover_cas_views(self) -> None:
        index = self._views[self.view_name]
        if isinstance(index, CasIndex):
            for sofa in index.cas.sofas:
                if sofa.sofaID not in self._views:
                    self._views[sofa.sofaID] = CasIndex(index.cas.get_view(sofa.sofaID))

    def __getstate__(self) -> Any:
        if not self.has_cas:
            return vars(self)
        return pickling.serialize_cas(self.cas, {**vars(self), "_views": None})

    def __setstate__(self, state: Any) -> None:
        if isinstance(state, tuple):
            cas, state = pickling.deserialize_cas(*state)
            state["_views"] = _index_views(cas)
        vars(self).update(state)

    def __copy__(self) -> Document:
        doc_copy = object.__new__(type(self))
        vars(doc_copy).update(vars(self))
        return doc_copy

    def __repr__(self) -> str:
        return f"<Document {self.id!r}: {len(self.mentions)} mentions, {len(self.codes)} codes>"

    def _repr_html_(self) -> str | None:
        return display.render_html(self)


def _replace_surrogates[Value](value: Value) -> Value | str:
    return _SURROGATE_PATTERN.sub("\ufffd", value) if isinstance(value, str) and not value.isascii() else value


def _index_views(cas: Cas) -> dict[str, ListIndex | CasIndex]:
    return {sofa.sofaID: CasIndex(cas.get_view(sofa.sofaID)) for sofa in cas.sofas}
