"""Generates help, the reference page and the JSON Schema from the declarations of annotators, formats and types."""

import ast
import inspect
import textwrap
from collections.abc import Iterable
from contextlib import suppress
from functools import cache
from itertools import pairwise
from typing import Any

from pydantic import BaseModel
from pydantic.json_schema import GenerateJsonSchema

from clinicas.components.annotator import Annotator, Trainable
from clinicas.components.base import Component
from clinicas.components.registry import Registry
from clinicas.pipeline.conditions import Condition
from clinicas.pipeline.descriptor import Descriptor
from clinicas_types import Annotation

PARAMETER_COLUMNS = ("Parameter", "Type", "Default", "Description")
FEATURE_COLUMNS = ("Feature", "Type", "Description")


def get_docstring(item: object) -> str:
    """Return the docstring written on `thing`: not an inherited one, nor the descriptor that dataclasses generates."""
    docstring = item.__doc__ if inspect.isfunction(item) else vars(item).get("__doc__")
    return inspect.cleandoc(docstring) if isinstance(docstring, str) else ""


def get_summary(item: object) -> str:
    return " ".join(get_docstring(item).partition("\n\n")[0].split())


@cache
def get_field_docs(cls: type) -> dict[str, str]:
    """Return the docstring of each field of `cls`. It parses source code, so avoid calling it at startup."""
    docs: dict[str, str] = {}
    for owner in reversed(cls.__mro__):
        if owner is BaseModel:
            continue
        with suppress(OSError, TypeError, SyntaxError):
            definition: Any = ast.parse(textwrap.dedent(inspect.getsource(owner))).body[0]
            for statement, next_statement in pairwise(definition.body):
                match statement, next_statement:
                    case ast.AnnAssign(target=ast.Name(id=name)), ast.Expr(value=ast.Constant(value=str(text))):
                        docs[name] = " ".join(text.split())
    return docs


class _SchemaGenerator(GenerateJsonSchema):
    """Uses each field's docstring as its description, and omits excluded fields."""

    ignored_warning_kinds = {"skipped-choice", "non-serializable-default"}  # a class as a default value

    def model_schema(self, schema: Any) -> dict[str, Any]:
        result = super().model_schema(schema)
        properties = result.get("properties", {})
        for name, info in schema["cls"].model_fields.items():
            key = info.alias or name
            if info.exclude:
                properties.pop(key, None)
            elif key in properties:
                properties[key].setdefault("description", get_field_docs(schema["cls"]).get(name, ""))
        return result

    def field_title_should_be_set(self, schema: Any) -> bool:
        return False


def _build_model_schema(model: type[BaseModel], definitions: dict[str, Any], prefix: str) -> dict[str, Any]:
    schema = model.model_json_schema(ref_template=f"#/$defs/{prefix}{{model}}", schema_generator=_SchemaGenerator)
    definitions.update({prefix + name: part for name, part in schema.pop("$defs", {}).items()})
    return schema


def build_descriptor_schema(registry: Registry) -> dict[str, Any]:
    """Return a JSON Schema for descriptors, with the parameters of every installed annotator."""
    definitions: dict[str, Any] = {}
    schema = _build_model_schema(Descriptor, definitions, "")
    step = definitions["StepEntry"]
    step["oneOf"] = [{"required": ["use"]}, {"required": ["include"]}]
    step["properties"]["when"] = _build_model_schema(Condition, definitions, "")
    step["properties"]["use"]["enum"] = sorted(registry.annotators.entries)
    step["properties"]["include"]["examples"] = sorted(registry.pipelines.entries)
    step["allOf"] = []
    resource = {"type": "string", "pattern": r"^\$"}
    for cls in registry.annotators:
        parameters = _build_model_schema(cls, definitions, f"{cls.name}.")
        for name, field_schema in parameters.get("properties", {}).items():
            parameters["properties"][name] = {
                "description": field_schema.get("description"),
                "anyOf": [field_schema, resource],
            }
        condition = {"properties": {"use": {"const": cls.name}}, "required": ["use"]}
        step["allOf"].append({"if": condition, "then": {"properties": {"with": parameters}}})
    return {"$schema": "https://json-schema.org/draft/2020-12/schema", **schema, "$defs": definitions}


def build_parameter_rows(cls: type[Component]) -> list[list[str]]:
    definitions: dict[str, Any] = {}
    schema = _build_model_schema(cls, definitions, "")
    return [
        [
            name,
            _format_type(field_schema, definitions),
            _format_default(name, field_schema, schema),
            field_schema.get("description", ""),
        ]
        for name, field_schema in schema.get("properties", {}).items()
    ]


def _format_default(name: str, field_schema: dict[str, Any], schema: dict[str, Any]) -> str:
    if name in schema.get("required", ()):
        return "(required)"
    value = field_schema.get("default")
    if isinstance(value, list):
        return ", ".join(map(str, value))
    return str(value).lower() if isinstance(value, bool) else "" if value in (None, {}) else str(value)


def _format_type(field_schema: dict[str, Any], definitions: dict[str, Any]) -> str:
    if "$ref" in field_schema:
        return _format_type(definitions[field_schema["$ref"].rpartition("/")[2]], definitions)
    if "anyOf" in field_schema:
        options = [_format_type(item, definitions) for item in field_schema["anyOf"] if item.get("type") != "null"]
        lists = [option for option in options if option.startswith("list of")]
        return " or ".join(lists or options)
    if "enum" in field_schema:
        return ", ".join(map(str, field_schema["enum"]))
    if field_schema.get("type") == "array":
        return f"list of {_format_type(field_schema.get('items', {}), definitions)}"
    if "properties" in field_schema:
        return "{" + ", ".join(field_schema["properties"]) + "}"
    return str(field_schema.get("title") or field_schema.get("type", "any").replace("object", "mapping"))


def build_feature_rows(cls: type[Annotation]) -> list[list[str]]:
    docs = get_field_docs(cls.lineage[0])
    return [[feature.name, feature.expected, docs.get(feature.name, "")] for feature in cls.get_features()]


def format_type_names(types: Iterable[type[Annotation]]) -> str:
    return ", ".join(cls.__name__ for cls in types)


def format_requirements(cls: type[Annotator]) -> str:
    learns = f" Learns from gold {', '.join(cls.learns)}." if issubclass(cls, Trainable) else ""
    needs, gives = (format_type_names(types) or "nothing" for types in (cls.needs, cls.gives))
    return f"Needs: {needs}. Gives: {gives}.{learns}"


def render_markdown(registry: Registry) -> str:
    def render_entry(name: str, text: str, columns: tuple[str, ...], rows: list[list[str]]) -> str:
        lines = [columns, ["---"] * len(columns), *([f"`{row[0]}`", *row[1:]] for row in rows)] if rows else []
        table = "".join("| " + " | ".join(cell.replace("|", r"\|") for cell in line) + " |\n" for line in lines)
        return f"### {name}\n\n{text}\n\n{table}".rstrip()

    parts = ["# Reference", "Generated from the declarations by `clinicas describe --markdown`.", "## Annotators"]
    for cls in sorted(registry.annotators, key=lambda cls: cls.name):
        parts.append(
            render_entry(
                cls.name,
                f"{get_docstring(cls)}\n\n{format_requirements(cls)}",
                PARAMETER_COLUMNS,
                build_parameter_rows(cls),
            )
        )
    for title, formats in (("Readers", registry.readers), ("Writers", registry.writers)):
        parts += [f"## {title}", "A parameter such as `id_column` is the option `--id-column`."]
        parts += [
            render_entry(cls.name, get_docstring(cls), PARAMETER_COLUMNS, build_parameter_rows(cls)) for cls in formats
        ]
    parts.append("## Types")
    for annotation_type in registry.types:
        text = f"`{annotation_type.type_name}`. {get_docstring(annotation_type)}"
        parts.append(render_entry(annotation_type.__name__, text, FEATURE_COLUMNS, build_feature_rows(annotation_type)))
    return "\n\n".join(parts) + "\n"
