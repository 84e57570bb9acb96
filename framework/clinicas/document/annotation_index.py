"""The annotation index of one view, backed by plain lists (fast) or by a cassis CAS."""

from bisect import bisect_left, bisect_right
from collections.abc import Callable, Iterable, Sequence
from functools import cached_property, partial
from itertools import chain, compress, filterfalse, groupby
from operator import attrgetter
from threading import RLock
from typing import Any, NamedTuple

from cassis import Cas, Sofa

from clinicas.document.mention_columns import MentionColumns
from clinicas.text.spans import SpanLists
from clinicas.text.tokenizer import Tokens
from clinicas.util.errors import ClinicasError
from clinicas_types import Annotation, Concept, Cue, Mention, Span, Token, cassis_adapter
from clinicas_types.base import set_unchecked

_NO_TOKENS = Tokens([], [], [])
_BEGIN = attrgetter("begin")
_OFFSETS = attrgetter("begin", "end")
_MENTION_COLUMN_MASK = (Mention.lineage_mask | Concept.type_bit | Cue.type_bit | Span.type_bit) & ~Annotation.type_bit


class ViewContents(NamedTuple):
    """The sofa and the indexed feature structures of one view."""

    sofa: Sofa
    groups: dict[str, list[Any]]
    """The indexed structures of each UIMA type, foreign ones too, in text order."""
    tokens: Tokens | None = None
    """The tokens, if they have no Token objects and are therefore not in `groups`."""


def _convert_to_token_arrays(tokens: Sequence[Token], text: str) -> Tokens:
    begins, ends = [token.begin for token in tokens], [token.end for token in tokens]
    return Tokens([text[begin:end] for begin, end in zip(begins, ends, strict=True)], begins, ends)


def _validate_not_tokenized(tokens: Tokens) -> None:
    if tokens:
        raise ClinicasError("the document has tokens already")


def _add_new_targets(index: ListIndex | CasIndex, members: Sequence[Annotation]) -> None:
    """Index the unindexed annotations that `members`, which have the same type, refer to."""
    if members and members[0].references:
        for target in [target for annotation in members for target in annotation.get_targets()]:
            if target.sofa is None:
                target.sofa = index.sofa
                index.extend([target])
                _add_new_targets(index, [target])


class ListIndex:
    def __init__(self, name: str, text: str) -> None:
        self._name, self._text = name, text
        self.cache: dict[object, Any] = {}
        self.deferred_spans: dict[type[Annotation], SpanLists] = {}
        self.mention_columns: MentionColumns | None = None
        """They become annotations when one of their types is selected, or when anything is added or removed."""
        self._annotations_by_type: dict[type[Annotation], list[Any]] = {}
        self._supertype_mask = 0
        """The lineage of each stored or deferred type."""
        self._deferred_mask = 0
        """Each type that has been deferred. Its factory may create subtypes."""
        self._selections: dict[type[Annotation], list[Any]] = {}
        self._deferred: dict[type[Annotation], Callable[[], Iterable[Annotation]]] = {}
        self._tokens: Tokens | None = None
        self._lock = RLock()
        """Held while deferred annotations are created, so that threads can read a document together."""

    @cached_property
    def sofa(self) -> Sofa:
        return cassis_adapter.create_sofa(self._name, self._text)

    @property
    def tokens(self) -> Tokens:
        if self._tokens is None:
            if not self._supertype_mask & Token.type_bit:
                return _NO_TOKENS
            self._tokens = _convert_to_token_arrays(self.select(Token), self._text)
        return self._tokens

    @tokens.setter
    def tokens(self, tokens: Tokens) -> None:
        _validate_not_tokenized(self.tokens)
        self._tokens = tokens
        self.defer(Token, partial(map, Token, tokens.begins, tokens.ends))

    def defer(self, annotation_type: type[Annotation], factory: Callable[[], Iterable[Annotation]]) -> None:
        if self.mention_columns:
            self._materialize_mentions()
        if self._supertype_mask & annotation_type.type_bit:
            groups = (members for cls, members in self._annotations_by_type.items() if annotation_type in cls.lineage)
            if any(groups):
                return
        self._deferred.setdefault(annotation_type, factory)
        self._supertype_mask |= annotation_type.lineage_mask
        self._deferred_mask |= annotation_type.type_bit
        self._selections.clear()

    def defer_spans(self, annotation_type: type[Annotation], spans: SpanLists) -> None:
        if not (self._supertype_mask & annotation_type.type_bit or self._deferred_mask & annotation_type.lineage_mask):
            self.deferred_spans[annotation_type] = spans
        self.defer(annotation_type, partial(map, annotation_type, *spans))

    def defer_mentions(self, columns: MentionColumns) -> bool:
        if self._supertype_mask & _MENTION_COLUMN_MASK or self._deferred_mask & Annotation.type_bit:
            return False
        self.mention_columns = columns
        self._supertype_mask |= _MENTION_COLUMN_MASK | Annotation.type_bit
        self._selections.pop(Annotation, None)
        return True

    def _materialize_mentions(self) -> None:
        if columns := self.mention_columns:
            self.mention_columns = None
            self._attach_annotations(columns.create_annotations())

    def _attach_annotations(self, annotations: list[Annotation]) -> None:
        for annotation in annotations:
            set_unchecked(annotation, "sofa", self.sofa)
        self.extend(annotations)

    def _materialize_deferred(self, *annotation_types: type[Annotation]) -> None:
        self._materialize_mentions()
        # Materializing a type also materializes its deferred supertypes, so membership is checked lazily.
        for annotation_type in filter(self._deferred.__contains__, annotation_types):
            annotations = list(self._deferred.pop(annotation_type)())
            self.deferred_spans.pop(annotation_type, None)
            tokens = self._tokens  # `extend` resets the arrays, which are still valid
            self._attach_annotations(annotations)
            self._tokens = tokens

    def get_types(self) -> list[type[Annotation]]:
        with self._lock:
            types = [*self._deferred, *compress(self._annotations_by_type, self._annotations_by_type.values())]
            return types + self.mention_columns.get_types() if self.mention_columns else types

    def select[A: Annotation](self, annotation_type: type[A], within: Annotation | None = None) -> list[A]:
        if not (self._supertype_mask & annotation_type.type_bit or self._deferred_mask & annotation_type.lineage_mask):
            return []
        if (selection := self._selections.get(annotation_type)) is None:
            with self._lock:
                selection = self._selections[annotation_type] = self._build_selection(annotation_type)
        if within is None:
            return selection.copy()
        start, stop = bisect_left(selection, within.begin, key=_BEGIN), bisect_right(selection, within.end, key=_BEGIN)
        return [annotation for annotation in selection[start:stop] if annotation.end <= within.end]

    def _build_selection(self, annotation_type: type[Annotation]) -> list[Any]:
        if annotation_type is Annotation or annotation_type.type_bit & _MENTION_COLUMN_MASK:
            self._materialize_mentions()
        for deferred_type in [*self._deferred]:
            if annotation_type in deferred_type.lineage or deferred_type in annotation_type.lineage:
                self._materialize_deferred(deferred_type)
        selection = []
        for cls, members in self._annotations_by_type.items():
            if annotation_type in cls.lineage:
                selection += members
        selection.sort(key=_OFFSETS)
        return selection

    def extend(self, annotations: list[Any]) -> None:
        for annotation_type, members in groupby(annotations, type):
            self._prepare_mutation(annotation_type).extend(members)

    def remove(self, annotations: Iterable[Annotation]) -> None:
        removed = set(annotations)
        for cls in self._annotations_by_type.keys() & map(type, removed):
            members = self._prepare_mutation(cls)
            members[:] = filterfalse(removed.__contains__, members)
        for annotation in removed:
            annotation.sofa = None

    def _prepare_mutation(self, annotation_type: Any) -> list[Any]:
        """Return the list of `annotation_type`, after materializing its supertypes and invalidating selections."""
        if self.mention_columns:
            self._materialize_mentions()
        for ancestor in annotation_type.lineage:
            if ancestor in self._deferred:
                self._materialize_deferred(ancestor)
            if ancestor in self._selections:
                del self._selections[ancestor]
        if Token in annotation_type.lineage:
            self._tokens = None
        if (members := self._annotations_by_type.get(annotation_type)) is None:
            members = self._annotations_by_type[annotation_type] = []
            self._supertype_mask |= annotation_type.lineage_mask
        return members

    def _complete_annotations(self, except_types: set[type[Annotation]]) -> None:
        """Materialize the deferred types other than `except_types`, and index every annotation that is referred to."""
        with self._lock:
            self._materialize_deferred(*filterfalse(except_types.__contains__, self._deferred))
            for members in list(self._annotations_by_type.values()):
                _add_new_targets(self, members)

    def get_contents(self) -> ViewContents:
        self._complete_annotations(except_types={Token})
        groups = {
            cls.type_name: sorted(members, key=_OFFSETS)
            for cls, members in self._annotations_by_type.items()
            if members
        }
        return ViewContents(self.sofa, groups, self._tokens if Token in self._deferred else None)

    def move_to_cas(self, cas: Cas, install: bool = False) -> CasIndex:
        if install:
            cassis_adapter.install_sofa(cas, self.sofa)
        self._materialize_deferred(*self._deferred)
        index = CasIndex(cas.get_view(self.sofa.sofaID))
        index.cache = self.cache
        index.extend(list(chain(*self._annotations_by_type.values())))
        return index

    def __getstate__(self) -> tuple[Any, ...]:
        return self.get_state(lambda factory: False)

    def get_state(self, is_picklable: Callable[[Callable[[], Any]], bool]) -> tuple[Any, ...]:
        """Return the argument of `__setstate__`. A type remains deferred if `is_picklable` accepts its factory."""
        picklable_types = [cls for cls, factory in self._deferred.items() if is_picklable(factory)]
        self._complete_annotations(except_types={Token, *self.deferred_spans, *picklable_types})
        factories = {cls: self._deferred[cls] for cls in picklable_types if cls in self._deferred}
        tokens = self._tokens if Token in self._deferred else None
        return self._name, self._text, self._annotations_by_type, self.deferred_spans, tokens, factories

    def __setstate__(self, state: tuple[Any, ...]) -> None:
        name, text, annotations_by_type, deferred_spans, tokens, factories = state
        ListIndex.__init__(self, name, text)
        for members in annotations_by_type.values():
            self._attach_annotations(members)
        for annotation_type, spans in deferred_spans.items():
            self.defer_spans(annotation_type, spans)
        if tokens:
            self.tokens = tokens
        for annotation_type, factory in factories.items():
            self.defer(annotation_type, factory)


class CasIndex:
    mention_columns = None

    def __init__(self, cas: Cas) -> None:
        self.cas = cas
        self.sofa = cas.get_sofa()
        self._by_type = next(view for view in cas.views if view.sofa is self.sofa).type_index
        self._tokens = _NO_TOKENS
        self.cache: dict[object, Any] = {}

    @property
    def tokens(self) -> Tokens:
        if len(self._tokens) != sum(map(len, self._get_type_indexes(Token))):
            self._tokens = _convert_to_token_arrays(self.select(Token), self.sofa.sofaString or "")
        return self._tokens

    @tokens.setter
    def tokens(self, tokens: Tokens) -> None:
        _validate_not_tokenized(self.tokens)
        self.extend(list(map(Token, tokens.begins, tokens.ends, strict=False)))
        self._tokens = tokens

    def _get_type_indexes(self, annotation_type: type[Annotation]) -> list[Any]:
        return [members for members in self._by_type.values() if members and isinstance(members[0], annotation_type)]

    def get_types(self) -> list[type[Annotation]]:
        return list(dict.fromkeys(type(members[0]) for members in self._get_type_indexes(Annotation)))

    def select[A: Annotation](self, annotation_type: type[A], within: Annotation | None = None) -> list[A]:
        selection: list[A] = []
        for members in self._get_type_indexes(annotation_type):
            if within is None:
                selection += members
            else:
                candidates = members.irange_key((within.begin,), (within.end + 1,))
                selection += [annotation for annotation in candidates if annotation.end <= within.end]
        return sorted(selection, key=_OFFSETS)

    def extend(self, annotations: list[Any]) -> None:
        cassis_adapter.synchronize_annotations(annotations, self.cas.typesystem)
        for annotation in annotations:
            self.cas.add(annotation, keep_id=False)

    def remove(self, annotations: Iterable[Annotation]) -> None:
        for annotation in annotations:
            if annotation in self._by_type[annotation.type.name]:
                self.cas.remove(annotation)
            if isinstance(annotation, Token):
                self._tokens = _NO_TOKENS
            annotation.sofa = None

    def get_contents(self) -> ViewContents:
        for members in self._get_type_indexes(Annotation):
            _add_new_targets(self, members)
        return ViewContents(self.sofa, {name: list(members) for name, members in self._by_type.items() if members})

    def synchronize_annotations(self) -> None:
        """Synchronize the features that were loaded or assigned since the previous call."""
        for members in self._get_type_indexes(Annotation):
            if members[0].get_features():
                cassis_adapter.synchronize_annotations(list(members), self.cas.typesystem)
                _add_new_targets(self, list(members))
