"""A loaded UIMA file, with the state needed to serialize it without changes."""

from collections import defaultdict
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, Literal

from cassis import Sofa

from clinicas import Document
from clinicas_exchange.cas.feature_layout import NULL, get_items, get_layout
from clinicas_exchange.cas.passthrough import Passthrough
from clinicas_exchange.cas.type_resolution import Schema
from clinicas_types import Annotation

Structure = Any
"""A feature structure of any type."""


@dataclass
class SerializedForm:
    """The differences between a structure's serialization in the input and the default one."""

    values: dict[str, tuple[str, str | None]] = field(default_factory=dict)
    """By feature: the default string and the input's string, which is None if the input omits the feature."""
    encodings: dict[str, Literal["attribute", "child", "children", "href"]] = field(default_factory=dict)


@dataclass
class LoadedCas:
    """The `reader_state` of a document that was read from a UIMA file."""

    schema: Schema
    structures: list[Structure] = field(default_factory=list)
    """In file order, including sofas and unreachable structures."""
    by_type: dict[str, list[Structure]] = field(default_factory=dict)
    """`structures` by type name."""
    by_id: dict[int, Structure] = field(default_factory=dict)
    """Without sofas."""
    sofas: dict[str, Sofa] = field(default_factory=dict)
    """By view name, the initial view first."""
    members: dict[str, list[Structure]] = field(default_factory=dict)
    """The indexed structures, by view name."""
    forms: dict[tuple[str, int], SerializedForm] = field(default_factory=dict)
    """By type name and id, since a sofa may share its id with another structure."""
    prefixes: dict[str, str] = field(default_factory=dict)
    """By namespace."""
    has_controls: bool = False
    """Whether the file is XML 1.1 with control characters that XML 1.0 forbids."""
    passthrough: Passthrough = field(default_factory=Passthrough)
    name: str = ""
    meta: dict[str, Any] = field(default_factory=dict)
    """`name` and `meta` are the document's id and meta as the file defines them without a Record."""
    derived_states: dict[tuple[str, tuple[type[Annotation], ...]], list[Any]] = field(default_factory=dict)
    """By view name and classes: the state of derived annotations when they were created."""

    @classmethod
    def from_document(cls, doc: Document) -> LoadedCas | None:
        return doc.reader_state if isinstance(doc.reader_state, cls) else None

    def get_form(self, structure: Structure) -> SerializedForm:
        return self.forms.setdefault((structure.type.name, structure.xmiID), SerializedForm())

    @cached_property
    def types(self) -> dict[str, Any]:
        return {name: group[0].type for name, group in self.by_type.items()}

    @cached_property
    def members_by_type(self) -> dict[str, dict[str, list[Structure]]]:
        """`members` by view name and type name."""
        views = {}
        for view in self.sofas:
            groups = defaultdict(list)
            for member in self.members.get(view, ()):
                groups[member.type.name].append(member)
            views[view] = dict(groups)
        return views

    @cached_property
    def _subtypes(self) -> dict[str, list[str]]:
        subtypes = defaultdict(list)
        for name, uima_type in self.types.items():
            for supertype in get_layout(uima_type).lineage:
                subtypes[supertype].append(name)
        return subtypes

    def select(self, view: str, *type_names: str) -> list[Structure]:
        """Return the structures indexed in `view` that are instances of any of `type_names`, in file order."""
        return self._select_types(view, [name for parent in type_names for name in self._subtypes.get(parent, ())])

    def select_packages(self, view: str, *prefixes: str) -> list[Structure]:
        """Return the structures indexed in `view` whose type name starts with any of `prefixes`, in file order."""
        return self._select_types(view, [name for name in self.by_type if name.startswith(prefixes)])

    def _select_types(self, view: str, type_names: list[str]) -> list[Structure]:
        groups = self.members_by_type.get(view, {})
        names = groups.keys() & type_names
        if len(names) > 1:
            return [member for member in self.members[view] if member.type.name in names]
        return groups[names.pop()].copy() if names else []

    def select_in_all(self, type_name: str) -> list[Structure]:
        return [structure for view in self.members for structure in self.select(view, type_name)]

    def resolve_references(self, structure: Structure, feature: str) -> list[Structure]:
        """Return the targets of `feature`. Without a type system, its value is a string of ids."""
        value = getattr(structure, feature, None)
        if value is None:
            return []
        values: list[Any] = [value]
        if isinstance(value, str):
            values = [self.by_id.get(int(word)) for word in value.split() if word.isdecimal()]
        targets = [item for value in values for item in (get_items(value) if hasattr(value, "elements") else [value])]
        return [target for target in targets if hasattr(target, "type") and target.type.name != NULL]


def get_string(structure: Structure, feature: str) -> str | None:
    """Return a primitive `feature` as its XMI string, which is the same with or without a type system."""
    value = getattr(structure, f"{feature}_" if feature in ("type", "self") else feature, None)
    if value is None or type(value) is str:
        return value
    if type(value) is bool:
        return "true" if value else "false"
    return str(value) if type(value) in (int, float) else None
