"""Build the feature structures of an XMI or JSON CAS file.

The readers group structures that have the same type and features into a table. What depends on the type system is then
computed once per table, and one loop without bytecode parses and assigns all its values.
"""

from abc import ABC, abstractmethod
from collections import Counter, deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import lru_cache
from itertools import chain, cycle, repeat
from operator import call
from typing import Any, NamedTuple

from cassis import Sofa
from cassis.typesystem import is_array

from clinicas import ClinicasError
from clinicas_exchange.cas.feature_layout import NULL, SOFA, Layout, get_items, get_layout
from clinicas_exchange.cas.loaded_cas import LoadedCas, Structure
from clinicas_exchange.cas.passthrough import Views
from clinicas_types import Annotation, cassis_adapter
from clinicas_types.cassis_adapter import INITIAL_VIEW, set_values

type Parser = Callable[[Any], Any]
"""Raises KeyError for an unresolved reference, and ValueError or TypeError for another invalid value."""


@dataclass(slots=True, eq=False)
class Table:
    """The structures of one type that have the same features in the file."""

    type_name: str
    names: tuple[str, ...]
    ids: list[Any] = field(default_factory=list)
    values: list[Any] = field(default_factory=list)
    """For each of `ids`, the unparsed value of each of `names`."""
    structures: list[Structure] = field(default_factory=list)

    def get_column(self, name: str) -> list[Any]:
        return self.values[self.names.index(name) :: len(self.names)]


class ValueKind(NamedTuple):
    """What determines the parser of a feature."""

    value_type: str
    """A `ValueType`, or "sofa"."""
    collection: str = ""
    is_elements: bool = False
    """Whether the feature is the `elements` of an array."""
    is_declared: bool = False
    """Whether a Clinicas type declares the feature."""
    is_tuple: bool = False
    """Whether a Clinicas type declares it as an array."""


class _TablePlan:
    """How to assign the features `names` to structures of one type."""

    def __init__(self, layout: Layout, names: tuple[str, ...]) -> None:
        cls = cassis_adapter.get_bound_class(layout.type)
        self.declared = {feature.name: feature for feature in cls.get_features()} if cls else {}
        self.attributes = [layout.slots[name].attribute for name in names]
        self.kinds = [self._get_kind(layout, name) for name in names]
        positions = ("sofa", "begin", "end") if layout.is_annotation else ("sofa",)
        self.absent_positions = [name for name in positions if name in layout.slots and name not in names]
        self.defaults: dict[str, Any] = {}
        """The values of absent features, except for those that the class provides."""
        for name in layout.slots.keys() - {*names, *positions} if cls else ():
            feature, attribute = self.declared.get(name), layout.slots[name].attribute
            default = feature and (() if feature.is_array else None if feature.optional else feature.default)
            if getattr(cls, attribute, ...) != default:
                self.defaults[attribute] = default
        self.set_value = cassis_adapter.get_setter(layout.type)

    def _get_kind(self, layout: Layout, name: str) -> ValueKind:
        slot, feature = layout.slots[name], self.declared.get(name)
        if name == "sofa":
            return ValueKind("sofa")
        is_tuple = feature is not None and feature.is_array
        return ValueKind(slot.value_type, slot.collection, is_array(layout.type), feature is not None, is_tuple)


_get_table_plan = lru_cache(maxsize=2000)(_TablePlan)


class StructureLoader(ABC):
    """Fills `source`. A subclass parses the values of one format."""

    def __init__(self, source: LoadedCas) -> None:
        self.source = source
        self.sofas: list[Sofa] = []
        """In file order."""
        self.sofas_by_id: dict[int, Structure] = {}
        self._parsers: dict[ValueKind, Parser] = {}

    @abstractmethod
    def create_parser(self, kind: ValueKind) -> Parser:
        """Return the parser for `kind`. With `kind.is_tuple`, its result may be any collection."""

    @abstractmethod
    def create_value_error(self, table: Table, index: int, problem: str) -> Exception:
        """Return the error that the structure `index` of `table` has `problem`."""

    def load(self, tables: Sequence[Table], order: Iterable[Table], views: Views) -> None:
        """`order` has the table of each structure, in file order."""
        self._create_structures(tables)
        remaining = {table: iter(table.structures) for table in tables}
        self.source.structures = list(map(next, map(remaining.__getitem__, order)))
        for table in tables:
            if table.type_name == SOFA:
                self.fill_table(table)
        self._register_sofas()
        # Arrays come first, since a Clinicas annotation copies their elements.
        for table in sorted(tables, key=lambda table: not is_array(table.type_name)):
            if table.type_name != SOFA:
                self.fill_table(table)
        self._convert_offsets()
        for sofa_id, member_ids in views:
            self._load_view(sofa_id, member_ids)
        self._parsers.clear()  # they refer to `self`, and a cycle would delay freeing the document

    def _create_structures(self, tables: Sequence[Table]) -> None:
        source = self.source
        for table in tables:
            uima_type = source.schema.typesystem.get_type(table.type_name)
            table.structures = cassis_adapter.create_structures(uima_type, table.ids)
            source.by_type.setdefault(table.type_name, []).extend(table.structures)
            index = self.sofas_by_id if table.type_name == SOFA else source.by_id
            index.update(zip(table.ids, table.structures, strict=True))
        id_lists = [table.ids for table in tables if table.type_name != SOFA]
        if len(source.by_id) < sum(map(len, id_lists)):
            duplicate = next(xmi_id for xmi_id, count in Counter(chain(*id_lists)).items() if count > 1)
            raise ClinicasError(f"two structures have the id {duplicate}")
        if 0 not in source.by_id:
            source.by_id[0] = source.schema.typesystem.get_type(NULL)(xmiID=0)

    def _register_sofas(self) -> None:
        self.sofas = [structure for structure in self.source.structures if type(structure) is Sofa]
        by_name = {sofa.sofaID: sofa for sofa in self.sofas}
        if min(len(by_name), len(self.sofas_by_id)) < len(self.sofas):
            raise ClinicasError("two sofas have the same id or name")
        initial = by_name.get(INITIAL_VIEW) or cassis_adapter.create_sofa(INITIAL_VIEW, None)
        self.source.sofas = {INITIAL_VIEW: initial, **by_name}

    def fill_table(self, table: Table) -> None:
        structures = table.structures
        plan = _get_table_plan(get_layout(structures[0].type), table.names)
        parsers = [self._parsers.get(kind) or self._add_parser(kind) for kind in plan.kinds]
        owners = chain.from_iterable(zip(*[structures] * len(parsers), strict=True))
        values = map(call, cycle(parsers), table.values)
        try:
            deque(map(plan.set_value, owners, cycle(plan.attributes), values), 0)
        except KeyError, ValueError, TypeError:
            raise next(self._find_errors(table, plan.kinds)) from None
        for attribute, default in plan.defaults.items():
            deque(map(plan.set_value, structures, repeat(attribute), repeat(default)), 0)
        for name in plan.absent_positions:
            self.fill_absent_position(structures, name)

    def fill_absent_position(self, structures: list[Structure], name: str) -> None:
        """Set the default of `name`, which is "sofa", "begin" or "end"."""
        set_values(structures, name, repeat(self.source.sofas[INITIAL_VIEW] if name == "sofa" else 0))

    def _add_parser(self, kind: ValueKind) -> Parser:
        parse = self.create_parser(kind)

        def parse_tuple(value: Any) -> tuple[Any, ...]:
            items = tuple(get_items(parse(value)))
            has_none = kind.value_type == "text" and None in items  # XMI reads an empty string as None
            return tuple([item or "" for item in items]) if has_none else items

        def parse_reference(value: Any) -> Structure:
            return None if (target := parse(value)).type.name == NULL else target

        is_reference = kind.is_declared and kind.value_type == "reference"
        self._parsers[kind] = parse_tuple if kind.is_tuple else parse_reference if is_reference else parse
        return self._parsers[kind]

    def _find_errors(self, table: Table, kinds: list[ValueKind]) -> Iterator[Exception]:
        """Yield an error for each invalid value in `table`. The messages omit values, which may be note text."""
        for name, kind in zip(table.names, kinds, strict=True):
            for index, value in enumerate(table.get_column(name)):
                try:
                    self._parsers[kind](value)
                except KeyError as error:
                    problem = f"an invalid '{name}': {create_reference_error(error.args[0])}"
                    yield self.create_value_error(table, index, problem)
                except ValueError, TypeError:
                    expected = "reference" if kind.value_type == "sofa" else kind.value_type
                    yield self.create_value_error(table, index, f"a value of '{name}' that is not of type {expected}")

    def _convert_offsets(self) -> None:
        """Convert UTF-16 offsets to code point offsets."""
        if not any(cassis_adapter.get_offset_converter(sofa).astral for sofa in self.source.sofas.values()):
            return
        for group in self.source.by_type.values():
            for name in ("begin", "end") if get_layout(group[0].type).is_annotation else ():
                set_values(group, name, [self._convert_offset(structure, name) for structure in group])

    def _convert_offset(self, structure: Structure, name: str) -> int:
        converter, utf16_offset = cassis_adapter.get_offset_converter(structure.sofa), getattr(structure, name)
        offset: int = converter.external_to_python(utf16_offset)
        if (round_trip := converter.python_to_external(offset)) != utf16_offset:  # inside a surrogate pair
            self.source.get_form(structure).values[name] = (str(round_trip), str(utf16_offset))
        return offset

    def _load_view(self, sofa_id: int | None, member_ids: list[int]) -> None:
        try:
            sofa = self.source.sofas[INITIAL_VIEW] if sofa_id is None else self.sofas_by_id[sofa_id]
            members = list(map(self.source.by_id.__getitem__, member_ids))
        except KeyError as error:
            raise create_reference_error(error.args[0]) from None
        self.source.members.setdefault(sofa.sofaID, []).extend(members)
        for member in members if len(self.source.sofas) > 1 else ():
            if isinstance(member, Annotation) and member.sofa is not sofa:
                raise ClinicasError(f"the view {sofa.sofaID} indexes structure {member.xmiID}, which has another sofa")


def create_reference_error(xmi_id: Any) -> ClinicasError:
    target = f"the id {xmi_id}" if str(xmi_id).isdecimal() else "an id"
    return ClinicasError(f"unresolved reference: {target} is not in the file")
