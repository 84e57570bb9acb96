"""Transfers annotated documents from a worker. The annotations of a batch are unpickled when one is first accessed."""

import copyreg
import io
import pickle
import threading
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from types import NoneType
from typing import Any, NamedTuple, SupportsIndex
from weakref import WeakValueDictionary

from cassis import Sofa

from clinicas.components.annotator import Annotator
from clinicas.document.annotation_index import ListIndex
from clinicas.document.document import Document
from clinicas.text.tokenizer import Tokens
from clinicas.util.garbage_collection import pause_garbage_collection
from clinicas_types import Annotation
from clinicas_types.base import Array

_create_instance = vars(copyreg)["__newobj__"]


class SerializedBatch(NamedTuple):
    documents: bytes
    """The documents, with a placeholder for each ListIndex."""
    index_states: bytes


@dataclass(frozen=True)
class DocumentTransfer:
    annotators: Sequence[Annotator]
    """Both processes have them, so they are serialized by index."""

    def serialize_documents(self, docs: list[Document]) -> SerializedBatch | list[Document]:
        """Return `docs` itself, for ordinary pickling, if an attribute such as `reader_state` holds an annotation."""
        document_file, state_file = io.BytesIO(), io.BytesIO()
        pickler = _DocumentPickler(document_file)
        try:
            pickler.dump((docs, pickler.loader))
        except _SharedAnnotationError:
            return docs
        states = [index.get_state(self._is_transferable) for index in pickler.indexes]
        _StatePickler(state_file, self.annotators).dump(states)
        return SerializedBatch(document_file.getvalue(), state_file.getvalue())

    def deserialize_documents(self, batch: SerializedBatch | list[Document]) -> list[Document]:
        if isinstance(batch, list):
            return batch
        docs, loader = pickle.loads(batch.documents)
        loader.load_states = lambda: _StateUnpickler(batch.index_states, self.annotators).load()
        return list(docs)

    def _is_transferable(self, factory: Callable[[], Any]) -> bool:
        """Return whether `factory`, from `Document.defer`, only applies a method of an annotator to tokens."""
        if type(factory) is not partial or factory.keywords or list(map(type, factory.args)) != [Tokens]:
            return False
        owner = getattr(factory.func, "__self__", None)
        is_method = getattr(owner, getattr(factory.func, "__name__", ""), None) == factory.func
        return is_method and any(owner is annotator for annotator in self.annotators)


class _SharedAnnotationError(Exception):
    """An annotation would be in both pickles of a batch, and lose its identity."""


class _DocumentPickler(pickle.Pickler):
    def __init__(self, file: io.BytesIO) -> None:
        super().__init__(file, pickle.HIGHEST_PROTOCOL)
        self.indexes: list[ListIndex] = []
        self.loader = _StateLoader()

    def reducer_override(self, value: Any) -> Any:
        if isinstance(value, Annotation):
            raise _SharedAnnotationError
        if isinstance(value, ListIndex):
            self.indexes.append(value)
            return _PendingIndex, (self.loader, len(self.indexes) - 1)
        return (_StateLoader, ()) if value is self.loader else NotImplemented


class _StatePickler(pickle.Pickler):
    def __init__(self, file: io.BytesIO, annotators: Sequence[Annotator]) -> None:
        super().__init__(file, pickle.HIGHEST_PROTOCOL)
        self._annotator_indexes = {id(annotator): index for index, annotator in enumerate(annotators)}

    def reducer_override(self, value: Any) -> Any:
        cls = type(value)
        if isinstance(value, Annotation):
            # `__getstate__` copies the attributes, which takes longer than pickling them.
            state = value.__dict__
            if value.type is None and cls._assignable_names.issuperset(state):
                return _create_instance, (cls,), state
        elif cls is Sofa:  # `ListIndex.__setstate__` assigns its own
            return NoneType, ()
        elif cls is Array:
            return tuple, (value.elements,)
        elif id(value) in self._annotator_indexes:
            return _get_annotator, (self._annotator_indexes[id(value)],)
        return NotImplemented


def _get_annotator(index: int) -> Annotator:
    """A name in pickles, which `_StateUnpickler` resolves to its own annotators."""
    raise NotImplementedError


class _StateUnpickler(pickle.Unpickler):
    def __init__(self, data: bytes, annotators: Sequence[Annotator]) -> None:
        super().__init__(io.BytesIO(data))
        self._annotators = annotators

    def find_class(self, module_name: str, name: str) -> Any:
        value = super().find_class(module_name, name)
        return self._annotators.__getitem__ if value is _get_annotator else value


class _StateLoader:
    """Restores all indexes of a batch together, since an annotation may refer to one in another view."""

    load_states: Callable[[], list[Any]]

    def __init__(self) -> None:
        self.pending_indexes = WeakValueDictionary[int, _PendingIndex]()  # a cycle would delay freeing the batch
        self._lock = threading.Lock()

    def restore_indexes(self) -> None:
        with self._lock, pause_garbage_collection():
            if not self.pending_indexes:
                return
            for number, state in enumerate(self.load_states()):
                restored = ListIndex.__new__(ListIndex)
                restored.__setstate__(state)
                index: Any = self.pending_indexes.get(number)
                if index is not None:
                    index.__dict__, index.__class__ = restored.__dict__, ListIndex
            self.pending_indexes.clear()


class _PendingIndex(ListIndex):
    """A placeholder that becomes a ListIndex on the first access to an attribute."""

    def __init__(self, loader: _StateLoader, number: int) -> None:
        self._loader = loader
        loader.pending_indexes[number] = self

    def _restore_state(self) -> None:
        if loader := self.__dict__.get("_loader"):  # None if another thread has restored it
            loader.restore_indexes()

    def __getattr__(self, name: str) -> Any:
        _PendingIndex._restore_state(self)
        return getattr(self, name)

    def __reduce_ex__(self, protocol: SupportsIndex) -> Any:
        _PendingIndex._restore_state(self)
        return self.__reduce_ex__(protocol)
