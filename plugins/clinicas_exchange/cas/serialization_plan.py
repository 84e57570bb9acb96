"""Select the structures to serialize and assign their ids, for both XMI and JSON CAS."""

import json
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from itertools import chain

from cassis import Sofa
from cassis.typesystem import Type

from clinicas import Document, Tokens
from clinicas_exchange.cas.derived_annotations import collect_unchanged_ids
from clinicas_exchange.cas.feature_layout import NULL
from clinicas_exchange.cas.loaded_cas import LoadedCas, Structure
from clinicas_types import Annotation, Record, Sentence, Token, cassis_adapter

type StructureFilter = Callable[[Structure], bool] | None


@dataclass
class View:
    sofa: Sofa
    members: list[int]
    tokens: Tokens | None = None
    """Tokens stored as arrays, without annotation objects."""
    token_ids: range = range(0)
    is_declared: bool = False
    """Whether the input declares the view, which is then written even without members."""

    def get_token_offsets(self) -> tuple[list[int], list[int]]:
        """Return the UTF-16 begins and ends of `tokens`."""
        assert self.tokens
        begins, ends, converter = self.tokens.begins, self.tokens.ends, cassis_adapter.get_offset_converter(self.sofa)
        if converter.astral:
            return list(map(converter.python_to_external, begins)), list(map(converter.python_to_external, ends))
        return begins, ends


class SerializationPlan:
    """Iteration yields the structures to serialize. `get_id` appends a structure that has no id yet."""

    def __init__(self, doc: Document, keep: StructureFilter = None) -> None:
        """With `keep`, the plan has only the sofas of `doc` and the input structures for which `keep` is true."""
        self.source = source = LoadedCas.from_document(doc)
        self._ids: dict[int, int] = {}
        self._queue: list[Structure] = []
        self._last_id = 0
        sofas, indexed, tokens = {}, {}, {}
        for sofa, groups, token_arrays in doc.get_view_contents():
            name = sofa.sofaID
            if not source and _can_use_token_arrays(groups):
                token_arrays = doc.view(name).tokens
                del groups[Token.type_name]
            sofas[name], tokens[name] = sofa, token_arrays
            indexed[name] = [member for type_name in sorted(groups) for member in groups[type_name]]
        if source:
            self._enqueue_loaded(source, indexed, keep)
        self.views: dict[str, View] = {}
        for name, members in indexed.items():
            view = self.views[name] = View(sofas[name], [], is_declared=bool(source and name in source.members))
            if view.sofa.sofaString is not None or name != cassis_adapter.INITIAL_VIEW:
                self.get_id(view.sofa)
            if source:
                members = self._sort_by_file_order(source, name, members)
            if keep:
                members = list(filter(self.contains, members))
            elif source:
                omitted = collect_unchanged_ids(doc.view(name), source)
                members = [member for member in members if id(member) not in omitted]
            passthrough = source.passthrough.members.get(view.sofa.xmiID, []) if source else []
            view.members = passthrough + self._get_ids(members)
            if not keep and (token_arrays := tokens[name]):
                self.add_tokens(view, token_arrays)
        if not keep:
            self._add_record(doc, indexed[cassis_adapter.INITIAL_VIEW])

    def _enqueue_loaded(self, source: LoadedCas, indexed: dict[str, list[Structure]], keep: StructureFilter) -> None:
        removed = set(map(id, chain(*source.members.values()))) - set(map(id, chain(*indexed.values())))
        # Without a type system, references to a removed token or sentence are unknown, so it is retained.
        retained = (Token, Sentence) if source.schema.inferred else ()
        for structure in source.structures:
            is_selected = not keep or isinstance(structure, Sofa) or structure.type.name == NULL or keep(structure)
            if is_selected and (id(structure) not in removed or isinstance(structure, retained)):
                self._queue.append(structure)
        self._ids = {id(structure): structure.xmiID for structure in self._queue}
        self._last_id = max([source.passthrough.last_id, *self._ids.values()])

    def _sort_by_file_order(self, source: LoadedCas, view: str, members: list[Structure]) -> list[Structure]:
        positions = {id(member): index for index, member in enumerate(source.members.get(view, ()))}
        return sorted(members, key=lambda member: positions.get(id(member), len(positions)))

    def _add_record(self, doc: Document, members: list[Structure]) -> None:
        meta = json.dumps(doc.meta, ensure_ascii=False, default=str)
        candidates = members if self.source or doc.has_cas else ()
        record = next((member for member in candidates if type(member) is Record), None)
        if record:
            record.id, record.meta = doc.id, meta
        elif not self.source or (doc.id, doc.meta) != (self.source.name, self.source.meta):
            record, view = Record(id=doc.id, meta=meta), self.views[cassis_adapter.INITIAL_VIEW]
            record.sofa = view.sofa
            view.members.append(self.get_id(record))

    def _get_ids(self, members: list[Structure]) -> list[int]:
        if self.source or len(self.views) > 1:
            return list(map(self.get_id, members))
        ids = self.allocate_ids(len(members))
        self._ids.update(zip(map(id, members), ids, strict=True))
        self._queue += members
        return list(ids)

    def add_tokens(self, view: View, tokens: Tokens) -> None:
        view.tokens, view.token_ids = tokens, self.allocate_ids(len(tokens))

    def allocate_ids(self, count: int) -> range:
        self._last_id += count
        return range(self._last_id - count + 1, self._last_id + 1)

    def get_id(self, structure: Structure) -> int:
        xmi_id = self._ids.get(id(structure))
        if xmi_id is None:
            if structure is None or (structure.type and structure.type.name == NULL):
                return 0
            xmi_id = self._ids[id(structure)] = self.allocate_ids(1)[0]
            self._queue.append(structure)
        return xmi_id

    def contains(self, structure: Structure) -> bool:
        return id(structure) in self._ids

    def __iter__(self) -> Iterator[tuple[int, Type, Structure]]:
        for structure in self._queue:
            uima_type = structure.type or cassis_adapter.get_uima_type(structure.lineage[0])
            yield self._ids[id(structure)], uima_type, structure

    def resolve_sofa(self, sofa: Sofa | None) -> Sofa:
        """Return the output sofa for `sofa`, which may be None or stale on an unindexed annotation."""
        return self.views.get(sofa.sofaID if sofa else "", self.views[cassis_adapter.INITIAL_VIEW]).sofa


def _can_use_token_arrays(groups: dict[str, list[Structure]]) -> bool:
    """Return whether `groups` has Token objects and no feature that can refer to one."""
    classes = [type(members[0]) for members in groups.values()]
    if Token.type_name not in groups or not all(issubclass(cls, Annotation) for cls in classes):
        return False
    has_reference = any(issubclass(Token, feature.value_type) for cls in classes for feature in cls.get_features())
    return not has_reference and sum(issubclass(cls, Token) for cls in classes) == 1
