"""Write JSON CAS 0.4.0."""

import base64
import json
import math
from typing import Any

import orjson
from cassis import Sofa
from cassis.typesystem import is_array

from clinicas import ClinicasError
from clinicas_exchange.cas.feature_layout import NULL, SOFA, Layout, Slot, format_java_float, get_layout
from clinicas_exchange.cas.json_reader import Json
from clinicas_exchange.cas.loaded_cas import Structure
from clinicas_exchange.cas.serialization_plan import SerializationPlan, View
from clinicas_exchange.cas.type_descriptors import TypeEntry, describe_types, merge_types
from clinicas_types import Token, cassis_adapter


class JsonCasSerializer:
    """Serializes one file, including the declarations of the types that it uses."""

    def __init__(self, plan: SerializationPlan) -> None:
        self.plan = plan
        self._structures: list[Json] = []
        source = plan.source
        if source and source.schema.inferred:
            raise ClinicasError(
                f"JSON CAS must declare its types, and {source.schema.inferred[0].name} is not fully declared. "
                "Pass the input's type system with --typesystem."
            )
        # In XMI a sofa may share its id with a structure.
        conflicts = [view.sofa for view in plan.views.values() if source and view.sofa.xmiID in source.by_id]
        self._sofa_ids = {id(sofa): plan.allocate_ids(1)[0] for sofa in conflicts}

    def render(self) -> bytes:
        views = {name: self._add_view(view) for name, view in self.plan.views.items()}
        used = {Token.type_name: cassis_adapter.get_uima_type(Token)} if self._structures else {}
        for xmi_id, uima_type, structure in self.plan:
            if uima_type.name != NULL:
                used[uima_type.name] = uima_type
                self._add_structure(self._sofa_ids.get(id(structure), xmi_id), get_layout(uima_type), structure)
        self._structures.sort(key=lambda structure: structure["%TYPE"] != SOFA)
        types = {entry.name: _encode_type(entry) for entry in merge_types(describe_types(used.values()))}
        root = {"%TYPES": types, "%FEATURE_STRUCTURES": self._structures, "%VIEWS": views}
        try:
            return orjson.dumps(root, option=orjson.OPT_APPEND_NEWLINE)
        except orjson.JSONEncodeError:  # a lone surrogate, which JSON allows only as an escape
            return json.dumps(root).encode() + b"\n"

    def _get_sofa_id(self, sofa: Sofa) -> int:
        return self._sofa_ids.get(id(sofa), self.plan.get_id(sofa))

    def _add_view(self, view: View) -> Json:
        sofa = self._get_sofa_id(view.sofa)
        if view.tokens:
            begins, ends = view.get_token_offsets()
            self._structures += [
                {"%ID": xmi_id, "%TYPE": Token.type_name, "@sofa": sofa, "begin": begin, "end": end}
                for xmi_id, begin, end in zip(view.token_ids, begins, ends, strict=True)
            ]
        return {"%SOFA": sofa, "%MEMBERS": [*view.members, *view.token_ids]}

    def _add_structure(self, xmi_id: int, layout: Layout, structure: Structure) -> None:
        record: Json = {"%ID": xmi_id, "%TYPE": layout.type.name}
        self._structures.append(record)
        for slot in layout.slots.values():
            value = getattr(structure, slot.attribute)
            if slot.name == "sofa":
                record["@sofa"] = self._get_sofa_id(self.plan.resolve_sofa(value))
            elif slot.name == "elements" and is_array(layout.type):
                record["%ELEMENTS"] = self._encode_array(slot, value or ())
            elif value is None or (slot.collection and not value):
                continue
            elif slot.collection or slot.value_type == "reference":
                record[f"@{slot.name}"] = self._encode_reference(slot, value)
            elif slot.value_type == "float":
                record[slot.name if math.isfinite(value) else f"#{slot.name}"] = _encode_float(value)
            else:
                record[slot.name] = value
        if layout.is_annotation:
            converter = cassis_adapter.get_offset_converter(self.plan.resolve_sofa(structure.sofa))
            for name in ("begin", "end") if converter.astral else ():
                record[name] = converter.python_to_external(record[name])

    def _encode_reference(self, slot: Slot, value: Any) -> int | None:
        if not isinstance(value, tuple | list):
            return self.plan.get_id(value) or None
        (xmi_id,) = self.plan.allocate_ids(1)
        self._structures.append({"%ID": xmi_id, "%TYPE": slot.collection, "%ELEMENTS": self._encode_array(slot, value)})
        return xmi_id

    def _encode_array(self, slot: Slot, values: Any) -> Any:
        if slot.value_type == "bytes":
            return base64.b64encode(bytes(byte % 256 for byte in values)).decode()
        if slot.value_type == "reference":
            return [self.plan.get_id(value) or None for value in values]
        return list(map(_encode_float, values) if slot.value_type == "float" else values)


def _encode_float(value: float) -> float | str:
    return float(value) if math.isfinite(value) else format_java_float(value)


def _encode_type(entry: TypeEntry) -> Json:
    declared: Json = {"%NAME": entry.name, "%SUPER_TYPE": entry.parent}
    if entry.description:
        declared["%DESCRIPTION"] = entry.description
    for feature in entry.features:
        properties = declared[feature.name] = {"%NAME": feature.name, "%RANGE": feature.range}
        if feature.range == "uima.cas.FSArray":
            properties["%RANGE"] = f"{feature.element or 'uima.cas.TOP'}[]"
        elif is_array(feature.range):
            properties["%RANGE"] = f"{feature.range.removesuffix('Array')}[]"
        elif feature.element:
            properties["%ELEMENT_TYPE"] = feature.element
        if feature.multiple_references:
            properties["%MULTIPLE_REFERENCES_ALLOWED"] = True
    return declared
