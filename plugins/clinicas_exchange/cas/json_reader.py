"""Read JSON CAS 0.4.0."""

import base64
import json
import math
from contextlib import suppress
from functools import lru_cache, partial
from itertools import chain, compress, cycle, product
from types import NoneType
from typing import Any

import orjson
from cassis import TypeSystem
from cassis.typesystem import array_type_name_for_type, is_array

from clinicas import ClinicasError, Types, decode
from clinicas_exchange.cas.feature_layout import NULL, Layout, get_layout
from clinicas_exchange.cas.loaded_cas import LoadedCas, Structure
from clinicas_exchange.cas.structure_loader import Parser, StructureLoader, Table, ValueKind
from clinicas_exchange.cas.type_descriptors import FeatureEntry, TypeEntry, write_descriptor
from clinicas_exchange.cas.type_resolution import Descriptors, get_schema

Json = dict[str, Any]

_SECTIONS = {"%HEADER", "%TYPES", "%FEATURE_STRUCTURES", "%VIEWS"}
_NONFINITE = {"NaN": math.nan, "Infinity": math.inf, "Inf": math.inf, "-Infinity": -math.inf, "-Inf": -math.inf}


def load_json_cas(data: bytes | str, descriptors: Descriptors, types: Types = ()) -> LoadedCas:
    """Load the JSON CAS `data`. `descriptors` apply only if it declares no types."""
    root = _parse_json(data)
    try:
        return _load_root(root if isinstance(root, dict) else {"%FEATURE_STRUCTURES": root}, descriptors, types)
    except KeyError, TypeError, ValueError, AttributeError:
        raise ClinicasError("this is not JSON CAS 0.4.0: a key is missing, or its value has the wrong type") from None


def _parse_json(data: bytes | str) -> Any:
    with suppress(orjson.JSONDecodeError):  # it supports neither lone surrogates nor encodings other than UTF-8
        return orjson.loads(data)
    try:
        return json.loads(decode(data, "JSON CAS") if isinstance(data, bytes) else data)
    except json.JSONDecodeError as error:
        raise ClinicasError(f"this is not valid JSON, at line {error.lineno}, column {error.colno}") from None
    except ValueError, RecursionError:
        raise ClinicasError("this JSON is nested too deeply, or has a number that is too long") from None


def _load_root(root: Json, descriptors: Descriptors, types: Types) -> LoadedCas:
    if not root.keys() & _SECTIONS:
        raise KeyError("%FEATURE_STRUCTURES")
    if (encoding := root.get("%HEADER", {}).get("%OFFSET_ENCODING", "UTF-16")) != "UTF-16":
        raise ClinicasError(f"%OFFSET_ENCODING is {encoding}, and only UTF-16 is supported")
    if declarations := root.get("%TYPES"):
        descriptors = (_convert_types(orjson.dumps(declarations)),)
    source = LoadedCas(get_schema(descriptors, types))
    tables, order = _collect_tables(root.pop("%FEATURE_STRUCTURES", []))
    ids = list(chain.from_iterable(table.ids for table in tables))
    if not {int}.issuperset(map(type, ids)) or min(ids) < 0 or len(unique_ids := set(ids)) < len(ids):
        raise ClinicasError("each structure needs a unique, positive %ID")
    for table in tables:
        _resolve_keys(table, source.schema.typesystem)
    views = [
        view for view in root.get("%VIEWS", {}).values() if view.get("%MEMBERS") or view.get("%SOFA") in unique_ids
    ]
    loader = _JsonLoader(source)
    loader.load(tables, order, [(view["%SOFA"], view["%MEMBERS"]) for view in views])
    loader.arrange_structures()
    return source


def _collect_tables(rows: list[Json] | dict[str, Json]) -> tuple[list[Table], list[Table]]:
    """Return the tables, whose `names` are JSON keys, and the table of each structure. The first is NULL."""
    if isinstance(rows, dict):
        rows = [{"%ID": int(key), **row} for key, row in rows.items()]
    tables: dict[tuple[str, ...], Table] = {}
    order = []
    for row in chain([{"%ID": 0, "%TYPE": NULL}], rows):
        xmi_id, type_name = row.pop("%ID"), row.pop("%TYPE")
        present = {key: value for key, value in row.items() if value is not None} if None in row.values() else row
        table = tables.get(key := (type_name, *present)) or tables.setdefault(key, Table(type_name, key[1:]))
        table.ids.append(xmi_id)
        table.values += present.values()
        order.append(table)
    return list(tables.values()), order


def _resolve_keys(table: Table, typesystem: TypeSystem) -> None:
    """Replace the JSON notation of the type and the features of `table` with their UIMA names."""
    if table.type_name.endswith("[]"):
        table.type_name = array_type_name_for_type(table.type_name[:-2])
    if not typesystem.contains_type(table.type_name, True):
        raise ClinicasError(f"the type {table.type_name} is not declared. Pass its type system with --typesystem.")
    try:
        names = _get_feature_names(get_layout(typesystem.get_type(table.type_name)), table.names)
    except ClinicasError as error:
        raise ClinicasError(f"structure {table.ids[0]}: {error}") from None
    if None in names:
        table.values = list(compress(table.values, cycle(names)))
    table.names = tuple(filter(None, names))
    if is_array(table.type_name) and not table.names:
        table.names, table.values = ("elements",), [[] for _ in table.ids]


@lru_cache(maxsize=2000)
def _get_feature_names(layout: Layout, keys: tuple[str, ...]) -> list[str | None]:
    """Return the feature name for each of `keys`, or None for a reserved key."""
    names: list[str | None] = []
    for key in keys:
        if key.startswith("%"):
            names.append("elements" if key == "%ELEMENTS" and is_array(layout.type) else None)
            continue
        slot = layout.slots.get(key[1:] if key.startswith(("@", "#")) else key)
        if slot is None:
            raise ClinicasError(f"{layout.type.name} has no feature '{key}'")
        if key.startswith("@") != (slot.value_type == "reference" or bool(slot.collection)):
            raise ClinicasError(f"'{key}' has a value of the wrong type")
        names.append(slot.name)
    return names


@lru_cache(maxsize=64)
def _convert_types(declarations: bytes) -> bytes:
    """Return the descriptor for a serialized %TYPES. Cached, since most files of a corpus declare the same types."""
    return write_descriptor([_parse_type(*item) for item in orjson.loads(declarations).items()])


def _parse_type(name: str, declared: Json) -> TypeEntry:
    features = tuple(_parse_feature(key, feature) for key, feature in declared.items() if not key.startswith("%"))
    return TypeEntry(name, declared["%SUPER_TYPE"], features, declared.get("%DESCRIPTION") or "")


def _parse_feature(name: str, declared: Json) -> FeatureEntry:
    range_name, element = declared["%RANGE"], declared.get("%ELEMENT_TYPE") or ""
    if range_name.endswith("[]"):
        range_name, element = array_type_name_for_type(range_name[:-2]), range_name[:-2]
    if range_name not in ("uima.cas.FSArray", "uima.cas.FSList"):
        element = ""
    is_shared = bool(declared.get("%MULTIPLE_REFERENCES_ALLOWED"))
    return FeatureEntry(name, range_name, element, is_shared, declared.get("%DESCRIPTION") or "")


def _create_type_check(*types: type) -> Parser:
    def check_type(value: Any) -> Any:
        if type(value) not in types:
            raise TypeError
        return value

    return check_type


_check_list, _check_number = _create_type_check(list), _create_type_check(float, int)
_PARSERS: dict[str, Parser] = {
    "text": _create_type_check(str, NoneType),
    "boolean": _create_type_check(bool),
    "integer": _create_type_check(int),
    "float": lambda value: _check_number(_NONFINITE.get(value, value)),
    "bytes": lambda value: base64.b64decode(value) if value else [],
}


class _JsonLoader(StructureLoader):
    def __init__(self, source: LoadedCas) -> None:
        super().__init__(source)
        self._inline_collections: list[Structure] = []

    def create_value_error(self, table: Table, index: int, problem: str) -> Exception:
        return ClinicasError(f"structure {table.ids[index]} has {problem}")

    def create_parser(self, kind: ValueKind) -> Parser:
        if kind.value_type == "sofa":
            return self.sofas_by_id.__getitem__
        if kind.collection and not kind.is_elements:
            return partial(self._resolve_collection, kind.collection)
        parse = self.source.by_id.__getitem__ if kind.value_type == "reference" else _PARSERS[kind.value_type]
        if not kind.is_elements or kind.value_type == "bytes":
            return parse
        if kind.value_type == "reference":
            return lambda ids: [None if xmi_id is None else parse(xmi_id) for xmi_id in _check_list(ids)]
        return lambda values: list(map(parse, _check_list(values)))

    def _resolve_collection(self, type_name: str, xmi_id: int) -> Structure:
        collection = self.source.by_id[xmi_id]
        if type_name not in get_layout(collection.type).lineage:
            raise TypeError
        self._inline_collections.append(collection)
        return collection

    def arrange_structures(self) -> None:
        """Put each sofa and its array first, and remove the collections that XMI serializes inline, unless indexed."""
        source, inline = self.source, {}
        for node in self._inline_collections:
            while node is not None and id(node) not in inline:
                inline[id(node)], node = node.type.name, getattr(node, "tail", None)
        type_names = set(inline.values())
        for name, groups in product(type_names, source.members_by_type.values()):
            for member in groups.get(name, ()):
                inline.pop(id(member), None)
        for name in type_names:
            source.by_type[name] = [structure for structure in source.by_type[name] if id(structure) not in inline]
        source.by_type = {name: group for name, group in source.by_type.items() if group}
        sofas = [structure for sofa in self.sofas for structure in (sofa.sofaArray, sofa)]
        first = {id(structure): structure for structure in (source.by_id[0], *sofas) if structure is not None}
        omitted = inline.keys() | first.keys()
        source.structures = [*first.values(), *[item for item in source.structures if id(item) not in omitted]]
