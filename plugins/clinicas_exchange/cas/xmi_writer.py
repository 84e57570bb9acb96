"""Write XMI directly from the document's indexes, without building a CAS, token objects or an XML tree."""

import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import cache, lru_cache
from math import copysign
from operator import attrgetter, getitem
from typing import Any

from cassis import Sofa

from clinicas import Document, Memo
from clinicas_exchange.cas import xml
from clinicas_exchange.cas.feature_layout import NULL, Layout, Slot, format_java_float, get_items, get_layout
from clinicas_exchange.cas.loaded_cas import SerializedForm, Structure
from clinicas_exchange.cas.serialization_plan import SerializationPlan, View
from clinicas_exchange.cas.type_descriptors import DOCUMENT_ANNOTATION
from clinicas_exchange.cas.xml import NO_NAMESPACE, XMI
from clinicas_types import Offsets, Token, cassis_adapter

Values = Mapping[str, str | int | float | list[int] | None]
"""Features by name. A reference is an id."""

_FORMATTERS: dict[str, Callable[[Any], str]] = {
    "text": lambda value: xml.escape(str(value)),
    "boolean": lambda value: "true" if value else "false",
    "integer": lambda value: str(int(value)),
    "float": format_java_float,
}
_VALUE_TYPES = {str: "text", bool: "boolean", int: "integer", float: "float"}
_ATTRIBUTE = re.compile(r' ([^ =]+)="([^"]*)"')


class _AttributeCache(dict[Any, str]):
    """A cache of one feature's serialized attribute by value. A lookup is much faster than formatting."""

    def __init__(self, slot: Slot) -> None:
        super().__init__({None: ""})
        self._slot, self._zero = slot, f' {slot.name}="0.0"'

    def __missing__(self, value: Any) -> str:
        if self._slot.value_type == "float" and not value:  # not cached, since 0.0 equals -0.0
            return self._zero if copysign(1, value) > 0 else self._zero.replace('"0', '"-0')
        attribute = f' {self._slot.name}="{_FORMATTERS[self._slot.value_type](value)}"'
        if len(self) < 500 and len(attribute) < 200:
            self[value] = attribute
        return attribute


class _TypePlan:
    """The precomputed accessors and attribute caches for one type."""

    def __init__(self, layout: Layout) -> None:
        self.layout = layout
        self.has_sofa = "sofa" in layout.slots
        positional = ("sofa", "begin", "end") if layout.is_annotation else ("sofa",)
        slots = [slot for slot in layout.slots.values() if slot.name not in positional]
        primitive = [slot for slot in slots if slot.value_type != "reference" and not slot.collection]
        self.complex_slots = [slot for slot in slots if slot not in primitive]
        self.attributes = list(map(_AttributeCache, primitive))
        # Two extra names make the result a tuple for any number of features.
        self.values = attrgetter(*(slot.attribute for slot in primitive), "xmiID", "xmiID")
        bound = cassis_adapter.get_bound_class(layout.type)
        self.bound_features = {feature.name for feature in bound.get_features()} if bound else set()


_get_type_plan = lru_cache(maxsize=500)(_TypePlan)


class XmiSerializer:
    """Serializes one file. Writers for other tools add elements or override features before `render`."""

    def __init__(self, doc: Document, plan: SerializationPlan | None = None) -> None:
        self.doc = doc
        self.plan = plan or SerializationPlan(doc)
        self.layouts: list[Layout] = []
        """The layouts of the serialized types."""
        source = self.plan.source
        self._forms = source.forms if source else {}
        self._prefixes = {**(source.prefixes if source else {}), XMI: "xmi"}
        self._tags: dict[str, str] = {}
        self._added: list[str] = []
        self._overrides: dict[int, Values] = {}
        self._sofas: dict[int, tuple[str, Callable[[int], int] | None]] = {}

    def add_element(self, type_name: str, values: Values | str, view: View | None = None, xmi_id: int = 0) -> int:
        """Add an element, indexed in `view` if provided, and return its id: `xmi_id`, or by default a new one.

        `values` may be a result of `format_attributes`.
        """
        xmi_id = xmi_id or self.plan.allocate_ids(1)[0]
        if view:
            view.members.append(xmi_id)
        attributes = values if isinstance(values, str) else format_attributes(values)
        self._added.append(f'<{self._get_tag(type_name)} xmi:id="{xmi_id}"{attributes}/>')
        return xmi_id

    def add_annotation(self, view: View, type_name: str, span: Offsets, values: Values, xmi_id: int = 0) -> int:
        ids = (xmi_id,) if xmi_id else self.plan.allocate_ids(1)
        self.add_annotations(view, ids, [(type_name, span, format_attributes(values))])
        return ids[0]

    def add_annotations(self, view: View, ids: Sequence[int], rows: Iterable[tuple[str, Offsets, str]]) -> None:
        """For each of `ids`, `rows` has a type name, a span and a result of `format_attributes`."""
        sofa, to_utf16 = self._sofas.get(id(view.sofa)) or self._resolve_sofa(view.sofa)
        view.members += ids
        for xmi_id, (type_name, span, attributes) in zip(ids, rows, strict=True):
            begin, end = map(to_utf16, span) if to_utf16 else span
            tag = self._tags.get(type_name) or self._get_tag(type_name)
            self._added.append(f'<{tag} xmi:id="{xmi_id}"{sofa} begin="{begin}" end="{end}"{attributes}/>')

    def add_document_annotation(self) -> None:
        view = self.plan.views[cassis_adapter.INITIAL_VIEW]
        self.plan.get_id(view.sofa)  # the plan omits a sofa without text until a structure refers to it
        self.add_annotation(view, DOCUMENT_ANNOTATION, (0, len(self.doc.text)), {"language": "en"})

    def override_features(self, structure: Structure, values: Values) -> None:
        self._overrides[self.plan.get_id(structure)] = values

    def render(self) -> bytes:
        source = self.plan.source
        lines = [] if source else [f'<{self._get_tag(NULL)} xmi:id="0"/>']
        views = self.plan.views.values()
        tokens = [self._format_tokens(view) for view in views if view.tokens]
        lines += [*self._format_structures(), *tokens, *self._added]
        if source and source.passthrough.xml:
            lines.append(source.passthrough.xml)
        lines += [self._format_view(view) for view in views if view.members or view.tokens or view.is_declared]
        prefixes = sorted(self._prefixes.items())
        namespaces = _join_attributes({f"xmlns:{prefix}": xml.escape(name) for name, prefix in prefixes})
        lines = [f'<xmi:XMI{namespaces} xmi:version="2.0">', *lines, "</xmi:XMI>\n"]
        data, replaced_count = xml.encode_xml(lines, keep_controls=bool(source and source.has_controls))
        if replaced_count:
            self.doc.remark(xml.REPLACEMENT_WARNING, replaced_count)
        return data

    def _format_structures(self) -> list[str]:
        lines: list[str] = []
        type_plans: dict[int, tuple[_TypePlan, str]] = {}
        current = None
        for xmi_id, uima_type, structure in self.plan:
            if uima_type is not current:
                current = uima_type
                if id(current) not in type_plans:
                    self.layouts.append(get_layout(current))
                    type_plans[id(current)] = _get_type_plan(self.layouts[-1]), self._get_tag(current.name)
                type_plan, tag = type_plans[id(current)]
            attributes, children = self._format_position(structure, type_plan) if type_plan.has_sofa else "", ""
            if type_plan.attributes:
                attributes += "".join(map(getitem, type_plan.attributes, type_plan.values(structure), strict=False))
            for slot in type_plan.complex_slots:
                value = getattr(structure, slot.attribute)
                # Clinicas arrays default to empty, whereas a foreign array distinguishes empty from absent.
                if value is None or (slot.collection and slot.name in type_plan.bound_features and not value):
                    continue
                if self._overrides and slot.name in self._overrides.get(xmi_id, ()):
                    continue  # formatting the old value would serialize its targets
                if slot.value_type == "text" and (strings := get_items(value)):
                    children += _format_strings(slot.name, tuple(strings))
                else:
                    attributes += f' {slot.name}="{self._format_inline(slot, value)}"'
            if self._forms or self._overrides:
                form, overrides = self._forms.get((current.name, structure.xmiID)), self._overrides.get(xmi_id)
                if form or overrides:
                    attributes, children = _apply_form(attributes, children, form or SerializedForm(), overrides or {})
            if children:
                lines.append(f'<{tag} xmi:id="{xmi_id}"{attributes}>{children}</{tag}>')
            else:
                lines.append(f'<{tag} xmi:id="{xmi_id}"{attributes}/>')
        return lines

    def _format_position(self, structure: Structure, type_plan: _TypePlan) -> str:
        sofa, to_utf16 = self._sofas.get(id(structure.sofa)) or self._resolve_sofa(structure.sofa)
        if not type_plan.layout.is_annotation:
            return sofa
        if to_utf16:
            return f'{sofa} begin="{to_utf16(structure.begin)}" end="{to_utf16(structure.end)}"'
        return f'{sofa} begin="{structure.begin}" end="{structure.end}"'

    def _resolve_sofa(self, input_sofa: Sofa | None) -> tuple[str, Callable[[int], int] | None]:
        sofa = self.plan.resolve_sofa(input_sofa)
        converter = cassis_adapter.get_offset_converter(sofa)
        resolved = f' sofa="{self.plan.get_id(sofa)}"', converter.python_to_external if converter.astral else None
        return self._sofas.setdefault(id(input_sofa), resolved)

    def _format_inline(self, slot: Slot, value: Any) -> str:
        if not slot.collection:
            return str(self.plan.get_id(value))
        if slot.value_type == "reference":
            return " ".join(map(str, map(self.plan.get_id, get_items(value))))
        if slot.value_type == "bytes":
            return bytes(byte % 256 for byte in get_items(value)).hex().upper()
        return " ".join(_FORMATTERS[slot.value_type](0 if item is None else item) for item in get_items(value))

    def _format_tokens(self, view: View) -> str:
        sofa, _ = self._resolve_sofa(view.sofa)
        begins, ends = view.get_token_offsets()
        # Joining preformatted parts takes half the time of formatting a line per token.
        start_tag = f'<{self._get_tag(Token.type_name)} xmi:id="'
        parts = [start_tag, "", f'"{sofa} begin="', "", '" end="', "", '"/>\n'] * len(begins)
        parts[1::7], parts[3::7], parts[5::7] = map(_format_numbers, (view.token_ids, begins, ends))
        parts[-1] = '"/>'
        return "".join(parts)

    def _format_view(self, view: View) -> str:
        sofa = f' sofa="{self.plan.get_id(view.sofa)}"' if self.plan.contains(view.sofa) else ""
        members = " ".join(_format_numbers([*view.members, *view.token_ids]))
        return f'<{self._get_tag("uima.cas.View")}{sofa} members="{members}"/>'

    def _get_tag(self, type_name: str) -> str:
        if type_name not in self._tags:
            namespace, prefix, name = _split_type_name(type_name)
            while namespace not in self._prefixes and prefix in self._prefixes.values():
                prefix += "_"
            self._tags[type_name] = f"{self._prefixes.setdefault(namespace, prefix)}:{name}"
        return self._tags[type_name]


@lru_cache(maxsize=1000)
def _split_type_name(type_name: str) -> tuple[str, str, str]:
    """Return the namespace, a namespace prefix and the short name of `type_name`."""
    package, _, name = type_name.rpartition(".")
    parts = (package or NO_NAMESPACE).split(".")
    prefix = next((part for part in reversed(parts) if part != "type" and not part.startswith("xml")), "type")
    return f"http:///{'/'.join(parts)}.ecore", prefix, name


@cache
def _get_number_strings() -> list[str]:
    return list(map(str, range(20_000)))


def _format_numbers(numbers: Any) -> list[str]:
    try:
        return list(map(_get_number_strings().__getitem__, numbers))
    except IndexError:
        return list(map(str, numbers))


def _select_formatter(value_type: type) -> Callable[[Any], str]:
    if value_type is int:
        return str
    if issubclass(value_type, list):
        return lambda ids: " ".join(map(str, ids))
    return next(_FORMATTERS[name] for cls, name in _VALUE_TYPES.items() if issubclass(value_type, cls))


_FORMATTERS_BY_TYPE = Memo(_select_formatter)


def format_attributes(values: Values) -> str:
    return "".join(
        [f' {name}="{_FORMATTERS_BY_TYPE[type(value)](value)}"' for name, value in values.items() if value is not None]
    )


def _join_attributes(attributes: Mapping[str, str | None]) -> str:
    return "".join([f' {name}="{value}"' for name, value in attributes.items() if value is not None])


@lru_cache(maxsize=2000)
def _format_strings(name: str, strings: tuple[str | None, ...]) -> str:
    """Cached, since the same lists of codes and semantic types recur."""
    return _format_children(name, [xml.escape(text or "") for text in strings])


def _format_children(name: str, texts: list[str]) -> str:
    return f"<{name}>" + f"</{name}><{name}>".join(texts) + f"</{name}>"


def _apply_form(attributes: str, children: str, form: SerializedForm, overrides: Values) -> tuple[str, str]:
    """Return `attributes` and `children` in the input's `form`, with `overrides` applied."""
    values: dict[str, str | None] = dict(_ATTRIBUTE.findall(attributes))
    values |= {name: original for name, (default, original) in form.values.items() if values.get(name) == default}
    values |= {name: None if new is None else _FORMATTERS_BY_TYPE[type(new)](new) for name, new in overrides.items()}
    for name, encoding in form.encodings.items():
        child = re.compile(f"<{re.escape(name)}>([^<]*)</{re.escape(name)}>")
        texts, value = child.findall(children), values.pop(name, None)
        if value is not None:
            texts = [value] if encoding == "child" else value.split()
        children = child.sub("", children)
        if encoding == "href":
            children += "".join(f'<{name} href="#{text}"/>' for text in texts)
        elif encoding == "attribute" and not any(" " in text for text in texts):
            values[name] = " ".join(texts)
        elif texts:
            children += _format_children(name, texts)
    return _join_attributes(values), children
