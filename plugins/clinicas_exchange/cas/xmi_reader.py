"""Read XMI, and record where it differs from the form that Java writes, so that the writer reproduces it."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import lru_cache
from typing import Any

from cassis import TypeSystem
from cassis.typesystem import is_array
from lxml import etree

from clinicas import ClinicasError, Memo, Types
from clinicas_exchange.cas import xml
from clinicas_exchange.cas.feature_layout import Slot, format_java_float, get_layout
from clinicas_exchange.cas.loaded_cas import LoadedCas, Structure
from clinicas_exchange.cas.passthrough import extract_passthrough
from clinicas_exchange.cas.structure_loader import Parser, StructureLoader, Table, ValueKind
from clinicas_exchange.cas.type_descriptors import FeatureEntry, TypeEntry
from clinicas_exchange.cas.type_resolution import Descriptors, get_schema
from clinicas_exchange.cas.xml import NO_NAMESPACE, XMI, XMI_ID
from clinicas_types import Annotation

_TAG = re.compile(r"\{http:///(.+)\.ecore\}(.+)")
_VIEW = "uima.cas.View"
_INFERRED_RANGES = frozendict(begin="uima.cas.Integer", end="uima.cas.Integer")  # of an annotation without a sofa


@dataclass(slots=True, eq=False)
class _XmiTable(Table):
    child_names: tuple[str, ...] = ()
    """Those of `names` that are child elements. Their values are lists."""


class _ElementError(Exception):
    """Its arguments are the index of a child of the root, and a message."""


class _Href(str):
    """The target of a child element's `href`."""


class _ElementCollector(xml.ParserTarget):
    """Adds each child of the root to a table."""

    def __init__(self) -> None:
        self.tables: dict[tuple[Any, ...], _XmiTable] = {}
        self.order: list[_XmiTable] = []
        self.prefixes: dict[str, str] = {}
        self._depth = 0
        self._attributes: dict[str, str] = {}
        self._children: dict[str, list[str | None]] = {}
        self._href: str | None = None
        self._texts: list[str] = []
        self.data = self._texts.append

    def start_ns(self, prefix: str, namespace: str) -> None:
        if not self._depth and prefix and prefix != "xmi":
            self.prefixes[namespace] = prefix

    def start(self, tag: str, attributes: dict[str, str]) -> None:
        self._depth += 1
        if self._depth == 2:
            self._attributes = attributes or {}
        elif self._depth == 3 and (not attributes or list(attributes) == ["href"]):
            self._href = attributes["href"] if attributes else None
            if self._texts:
                self._reject_text()
        elif self._depth > 1:
            raise _ElementError(len(self.order), "has a structure nested inside it, which is not supported")
        elif tag != f"{{{XMI}}}XMI":
            raise ClinicasError(f"this is not XMI: its root is <{tag.rpartition('}')[2]}>, not <xmi:XMI>")
        self._texts.clear()

    def end(self, tag: str) -> None:
        self._depth -= 1
        if self._depth == 1:
            attributes, children = self._attributes, self._children
            xmi_id = attributes.pop(XMI_ID, "")
            key = (tag, *attributes, None, *children) if children else (tag, *attributes)
            table = self.tables.get(key) or self._add_table(key)
            table.ids.append(xmi_id)
            table.values += attributes.values()
            if children:
                table.values += children.values()
                children.clear()
            if self._texts:
                self._reject_text()
            self.order.append(table)
        elif self._depth == 2:
            text = "".join(self._texts) or None
            value = text if self._href is None else _Href(self._href.removeprefix("#") or text or "")
            self._children.setdefault(tag, []).append(value)
            self._texts.clear()

    def _add_table(self, key: tuple[Any, ...]) -> _XmiTable:
        if not (type_name := _get_type_name(key[0])):
            raise _ElementError(len(self.order), "is not of a UIMA type, and cannot be preserved")
        for name in filter(self._attributes.__contains__, self._children):
            raise _ElementError(len(self.order), f"has '{name}' more than once")
        self.tables[key] = _XmiTable(type_name, (*self._attributes, *self._children), child_names=(*self._children,))
        return self.tables[key]

    def _reject_text(self) -> None:
        if "".join(self._texts).strip():
            raise _ElementError(len(self.order), "has text content, which is not supported")

    def create_error(self, table: Table, index: int, message: str) -> _ElementError:
        """Return the error for the element `index` of `table`."""
        return _ElementError([position for position, other in enumerate(self.order) if other is table][index], message)


@lru_cache(maxsize=1000)
def _get_type_name(tag: str) -> str | None:
    match = _TAG.fullmatch(tag)
    return match and f"{match[1].replace('/', '.')}.{match[2]}".removeprefix(f"{NO_NAMESPACE}.")


def load_xmi(data: bytes | str, descriptors: Descriptors, types: Types = (), texts_only: bool = False) -> LoadedCas:
    """Load the XMI `data`, inferring the types and features that `descriptors` do not declare."""
    parsable, passthrough = extract_passthrough(data) if texts_only else (data, None)
    elements = _ElementCollector()
    try:
        _, has_controls = xml.parse_document(parsable, elements)
        tables = [table for table in elements.tables.values() if table.type_name != _VIEW]
        views = list(_parse_views(elements))
        for table in tables:
            _parse_ids(elements, table)
        schema = get_schema(descriptors, types)
        if inferred := tuple(_infer_types(schema.typesystem, elements, tables)):
            schema = get_schema(descriptors, types, inferred)
        source = LoadedCas(schema, prefixes=elements.prefixes, has_controls=has_controls)
        if passthrough:
            source.passthrough, passthrough.members = passthrough, dict(views)
            views = [(sofa_id, []) for sofa_id, _ in views]
        _XmiLoader(source, elements).load(tables, filter(set(tables).__contains__, elements.order), views)
    except _ElementError as error:
        if passthrough:
            return load_xmi(data, descriptors, types)  # raises the error for the element's index in `data`
        index, message = error.args
        element = xml.parse_document(data)[0][index]  # parser events have no line numbers
        raise ClinicasError(f"line {element.sourceline}: <{etree.QName(element).localname}> {message}") from None
    finally:
        vars(elements).clear()  # lxml's parser has a reference cycle, which would retain the whole document
    return source


def _parse_views(elements: _ElementCollector) -> Iterator[tuple[int | None, list[int]]]:
    for table in [table for table in elements.tables.values() if table.type_name == _VIEW]:
        unsupported = {*table.names, *[XMI_ID] * any(table.ids)} - {"sofa", "members"}
        for name in (*sorted(unsupported), *table.child_names):
            message = f"has '{name}', which is not supported. Save the complete CAS, not a delta."
            raise elements.create_error(table, 0, message)
        for index in range(len(table.ids)):
            sofa, members = (
                table.get_column(name)[index] if name in table.names else "" for name in ("sofa", "members")
            )
            try:
                yield int(sofa) if sofa else None, list(map(int, members.split()))
            except ValueError:
                raise elements.create_error(table, index, "has an id that is not a number") from None


def _parse_ids(elements: _ElementCollector, table: Table) -> None:
    if not all(map(str.isdecimal, table.ids)):
        index = list(map(str.isdecimal, table.ids)).index(False)
        raise elements.create_error(table, index, "has no xmi:id, or one that is not a number")
    table.ids = list(map(int, table.ids))


def _infer_types(typesystem: TypeSystem, elements: _ElementCollector, tables: list[_XmiTable]) -> Iterator[TypeEntry]:
    """Yield entries for what `typesystem` lacks. Numbers and references are indistinguishable, so all are strings."""
    by_type: dict[str, list[_XmiTable]] = {}
    for table in tables:
        if not _is_declared(typesystem, table.type_name, table.names):
            by_type.setdefault(table.type_name, []).append(table)
    for type_name, group in sorted(by_type.items()):
        is_declared = typesystem.contains_type(type_name, True)
        owners = {name: table for table in group for name in table.names}
        parent = "uima.cas.TOP"
        if "sofa" in owners:
            parent = Annotation.type_name if owners.keys() & {"begin", "end"} else "uima.cas.AnnotationBase"
        slots = get_layout(typesystem.get_type(type_name if is_declared else parent)).slots
        ranges = {name: _INFERRED_RANGES.get(name, "uima.cas.String") for name in owners if name not in slots}
        for name in ranges:
            if name.startswith("{") or name == "xmiID":
                raise elements.create_error(owners[name], 0, f"has '{name}', which cannot be preserved")
            if type_name.startswith("uima.cas.") or type_name == Annotation.type_name:
                raise elements.create_error(owners[name], 0, f"has '{name}', which UIMA does not define")
            if any(max(map(len, table.get_column(name))) > 1 for table in group if name in table.child_names):
                ranges[name] = "uima.cas.StringArray"
        yield TypeEntry(type_name, parent, tuple(FeatureEntry(*item) for item in ranges.items()))


def _is_declared(typesystem: TypeSystem, type_name: str, features: tuple[str, ...]) -> bool:
    return (
        typesystem.contains_type(type_name, True)
        and not features - get_layout(typesystem.get_type(type_name)).slots.keys()
    )


class _XmiLoader(StructureLoader):
    def __init__(self, source: LoadedCas, elements: _ElementCollector) -> None:
        super().__init__(source)
        self._elements = elements

    def create_value_error(self, table: Table, index: int, problem: str) -> Exception:
        return self._elements.create_error(table, index, f"has {problem}")

    def create_parser(self, kind: ValueKind) -> Parser:
        parse = self._create_item_parser(kind.value_type)
        if not kind.collection:
            return parse

        def parse_items(value: str | list[str | None]) -> list[Any]:
            return [word and parse(word) for word in (value.split() if isinstance(value, str) else value)]

        parse_list = parse if kind.value_type == "bytes" else parse_items
        if kind.is_elements or kind.is_tuple:
            return parse_list
        return lambda value: self._create_collection(kind.collection, parse_list(value))

    def _create_item_parser(self, value_type: str) -> Parser:
        by_id, sofas_by_id = self.source.by_id, self.sofas_by_id
        if value_type == "reference":
            return lambda text: by_id[int(text)]
        if value_type == "sofa":
            return Memo[str, Structure](lambda text: sofas_by_id[int(text)]).__getitem__
        return xml.restore_controls if value_type == "text" and self.source.has_controls else _PARSERS[value_type]

    def _create_collection(self, type_name: str, items: list[Any]) -> Structure:
        get_type = self.source.schema.typesystem.get_type
        if is_array(type_name):
            return get_type(type_name)(elements=items)
        name = type_name.removeprefix("uima.cas.")
        node, node_type = get_type(f"uima.cas.Empty{name}")(), get_type(f"uima.cas.NonEmpty{name}")
        for item in reversed(items):
            node = node_type(head=item, tail=node)
        return node

    def fill_table(self, table: Table) -> None:
        assert isinstance(table, _XmiTable)
        slots = get_layout(table.structures[0].type).slots
        for name in table.child_names:
            self._fold_children(table, slots[name])
        super().fill_table(table)
        for slot in map(slots.__getitem__, table.names):
            if slot.value_type == "float" or (slot.collection and slot.value_type == "text"):
                self._record_forms(table, slot)

    def fill_absent_position(self, structures: list[Structure], name: str) -> None:
        super().fill_absent_position(structures, name)
        for structure in structures:
            self.source.get_form(structure).values[name] = (str(structure.sofa.xmiID) if name == "sofa" else "0", None)

    def _fold_children(self, table: Table, slot: Slot) -> None:
        """Replace child elements with the equivalent attribute, except for strings, which may contain spaces."""
        is_strings = slot.collection and slot.value_type == "text"
        for index, children in enumerate(table.get_column(slot.name)):
            is_href = type(children[0]) is _Href
            if len(children) > 1 and not slot.collection:
                raise self.create_value_error(table, index, f"'{slot.name}' more than once")
            if is_href or not is_strings:
                form = self.source.get_form(table.structures[index])
                form.encodings[slot.name] = "href" if is_href else "children" if slot.collection else "child"
                position = index * len(table.names) + table.names.index(slot.name)
                table.values[position] = " ".join([text or "" for text in children])

    def _record_forms(self, table: Table, slot: Slot) -> None:
        """Record the floats that are not in Java's notation, and the strings that are joined in an attribute."""
        for structure, value in zip(table.structures, table.get_column(slot.name), strict=True):
            if slot.value_type == "float":
                if (default := _JAVA_NOTATIONS[value]) != value:
                    self.source.get_form(structure).values[slot.name] = (default, xml.escape(value))
            elif isinstance(value, str) and value.strip():
                self.source.get_form(structure).encodings.setdefault(slot.name, "attribute")


def _parse_boolean(text: str) -> bool:
    return bool(("false", "true").index(text))


_PARSERS: dict[str, Parser] = {
    "text": str,
    "boolean": Memo(_parse_boolean).__getitem__,
    "integer": int,
    "float": float,
    "bytes": lambda text: list(bytes.fromhex(text)),
}
_JAVA_NOTATIONS = Memo[str, str](lambda text: " ".join([format_java_float(float(word)) for word in text.split()]), 1000)
