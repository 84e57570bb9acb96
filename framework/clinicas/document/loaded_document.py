"""A document that was read from a UIMA file and may have foreign structures."""

from collections.abc import Iterator, Mapping
from itertools import chain, count
from operator import attrgetter
from typing import Any

from cassis import Cas, Sofa, TypeSystem

from clinicas.document.annotation_index import CasIndex, ListIndex, ViewContents
from clinicas.document.document import Document
from clinicas_types import Annotation, Token, cassis_adapter

type Groups = Mapping[str, list[Any]]
"""The indexed structures of one view, by UIMA type name."""


class _LoadedIndex(ListIndex):
    """A ListIndex that retains foreign structures, and gives each added annotation a type and an id of the file."""

    def __init__(self, sofa: Sofa, groups: Groups, typesystem: TypeSystem, ids: Iterator[int]) -> None:
        super().__init__(sofa.sofaID, sofa.sofaString or "")
        self.sofa, self.typesystem, self.ids = sofa, typesystem, ids
        self._foreign_groups = {}
        for name, members in groups.items():
            if isinstance(members[0], Annotation):
                super().extend(sorted(members, key=attrgetter("xmiID")))  # the order of a CAS for equal offsets
            else:
                self._foreign_groups[name] = members

    def extend(self, annotations: list[Any]) -> None:
        cassis_adapter.synchronize_annotations(annotations, self.typesystem)
        cassis_adapter.set_values(annotations, "xmiID", self.ids)
        super().extend(annotations)

    def get_contents(self) -> ViewContents:
        self.select(Token)  # creates the Token objects, which the file's type system may give more features
        groups = super().get_contents().groups
        return ViewContents(self.sofa, {**self._foreign_groups, **groups})


class LoadedDocument(Document):
    """Stores annotations in plain lists, like any Document. Its CAS has the file's type system, structures and ids."""

    def __init__(
        self, typesystem: TypeSystem, sofas: Mapping[str, Sofa], members: Mapping[str, Groups], last_id: int
    ) -> None:
        """`sofas` and `members` are by view name. The annotations in `members` must be valid and synchronized."""
        super().__init__(sofas[cassis_adapter.INITIAL_VIEW].sofaString or "")
        ids = count(last_id + 1)
        self._views = {name: _LoadedIndex(sofa, members[name], typesystem, ids) for name, sofa in sofas.items()}

    @property
    def cas(self) -> Cas:
        self._build_cas()
        return super().cas

    def _build_cas(self) -> None:
        indexes = {name: index for name, index in self._views.items() if isinstance(index, _LoadedIndex)}
        if current := indexes.get(self.view_name):
            members = {name: list(chain(*index.get_contents().groups.values())) for name, index in indexes.items()}
            sofas = [index.sofa for index in indexes.values()]
            cas = cassis_adapter.assemble_cas(current.typesystem, sofas, members, next(current.ids) - 1)
            for name, index in indexes.items():
                self._views[name] = CasIndex(cas.get_view(name))
                self._views[name].cache = index.cache

    def create_view(self, name: str, text: str) -> Document:
        self._build_cas()  # which numbers the new sofa
        return super().create_view(name, text)

    def __getstate__(self) -> Any:
        self._build_cas()  # foreign structures are picklable only as part of a CAS
        return super().__getstate__()
