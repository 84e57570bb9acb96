"""Parameter types for components."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Annotated, Any, Literal, TypeVar

from pydantic import (
    BeforeValidator,
    GetJsonSchemaHandler,
    PlainSerializer,
    PlainValidator,
    ValidationInfo,
    ValidatorFunctionWrapHandler,
    WithJsonSchema,
    WrapValidator,
)
from pydantic.fields import FieldInfo

from clinicas.util.errors import suggest
from clinicas_types import BUILT_IN, Annotation

Item = TypeVar("Item")


@dataclass(frozen=True)
class ValidationContext:
    """The base directory and the types against which a descriptor's parameters are resolved."""

    folder: Path = Path()
    types: Mapping[str, type[Annotation]] = field(default_factory=lambda: {cls.__name__: cls for cls in BUILT_IN})


def _validate_path(value: Any, info: ValidationInfo) -> Path:
    if not isinstance(value, str | Path):
        raise ValueError("this should be the path of a file or directory")
    path = getattr(value, "folder", (info.context or ValidationContext()).folder) / Path(value).expanduser()
    if not path.exists():
        raise ValueError(f"{path} does not exist. Paths in a descriptor are relative to that file")
    return path.resolve()


def _validate_source(value: Any, info: ValidationInfo) -> Path | str:
    return "builtin" if value == "builtin" else _validate_path(value, info)


def resolve_source(source: Path | str, builtin_path: Path) -> Path:
    """Return the path for a `Source` parameter: `builtin_path` if `source` is "builtin"."""
    return builtin_path if source == "builtin" else Path(source)


def _validate_type_name(value: Any, info: ValidationInfo) -> type[Annotation]:
    if isinstance(value, type) and issubclass(value, Annotation):
        return value
    types = (info.context or ValidationContext()).types
    if not isinstance(value, str) or value not in types:
        raise ValueError(f"unknown type '{value}'. {suggest(str(value), types)}")
    return types[value]


def _wrap_scalar(value: Any) -> Any:
    return value if isinstance(value, list | tuple) else [value]


class _OneOrMore:
    def __get_pydantic_json_schema__(self, schema: Any, handler: GetJsonSchemaHandler) -> dict[str, Any]:
        array_schema = handler(schema)
        return {"anyOf": [array_schema, array_schema["items"]]}


def _describe_string(title: str) -> WithJsonSchema:
    return WithJsonSchema({"type": "string", "title": title})


DataPath = Annotated[Path, PlainValidator(_validate_path), _describe_string("path")]
"""A file or directory that must exist."""

Source = Annotated[Path | Literal["builtin"], PlainValidator(_validate_source), _describe_string("builtin or path")]
"""`builtin`, for the data that ships with the annotator, or a file or directory that must exist."""

TypeName = Annotated[
    type[Annotation],
    PlainValidator(_validate_type_name),
    PlainSerializer(lambda annotation_type: annotation_type.__name__),
    _describe_string("type name"),
]
"""An annotation type, given by its short name."""

Many = Annotated[tuple[Item, ...], BeforeValidator(_wrap_scalar), _OneOrMore()]
"""A list parameter that also accepts a single value."""

REPLACE_KEY = "only"
"""The key of a `Sources` value that omits the built-in data. Stored in model directories: do not change."""


class SourceList(tuple[Path | str, ...]):
    """A validated `Sources` value. It is complete, so passing it to another step adds nothing."""

    __slots__ = ()


def _validate_sources(value: Any, validate_list: ValidatorFunctionWrapHandler) -> SourceList:
    if isinstance(value, SourceList):
        return value
    if isinstance(value, Mapping):
        if list(value) != [REPLACE_KEY]:
            raise ValueError(f"expected a list of files, or {{{REPLACE_KEY}: [FILE]}} to omit the built-in data")
        return SourceList(validate_list(value[REPLACE_KEY]))
    sources = validate_list(value)
    return SourceList(sources if "builtin" in sources or not sources else ("builtin", *sources))


def _serialize_sources(sources: tuple[Path | str, ...]) -> Any:
    return tuple(sources) if "builtin" in sources else {REPLACE_KEY: tuple(sources)}


class _SourcesSchema:
    def __get_pydantic_json_schema__(self, schema: Any, handler: GetJsonSchemaHandler) -> dict[str, Any]:
        list_schema = handler(schema)
        replacement = {"type": "object", "properties": {REPLACE_KEY: list_schema}, "additionalProperties": False}
        return {"anyOf": [*list_schema["anyOf"], replacement]}


_SOURCES_VALIDATOR = WrapValidator(_validate_sources)

Sources = Annotated[Many[Source], _SOURCES_VALIDATOR, PlainSerializer(_serialize_sources), _SourcesSchema()]
"""Files that add to the built-in data. The value starts with `builtin`, unless it was given as `{only: [FILE]}`."""


def is_sources_field(field_info: FieldInfo | None) -> bool:
    return field_info is not None and _SOURCES_VALIDATOR in field_info.metadata
