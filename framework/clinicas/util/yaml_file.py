"""YAML files that retain node positions, so that errors include a line number."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, get_args

import orjson
from pydantic import BaseModel, ValidationError
from pydantic_core import ErrorDetails
from ruamel.yaml import YAML, MappingNode, Node, SequenceNode
from ruamel.yaml.error import YAMLError

from clinicas.util import limits
from clinicas.util.cache import cached
from clinicas.util.errors import ClinicasError, suggest
from clinicas.util.text_files import read_text

Keys = Sequence[str | int]
type RootNode = Node | None  # a lazy alias, so that declaring YamlFile does not import the parser

_TAG_PREFIX = "tag:yaml.org,2002:"
_cached_directories: set[Path] = set()


def enable_yaml_cache(directory: Path) -> None:
    """Cache the parsed YAML files under `directory`, a built-in package. Users' files may contain note text."""
    _cached_directories.add(directory)


class YamlString(str):
    """A string from a YAML file, with the directory that a relative path in it is resolved against."""

    folder: Path


@dataclass(frozen=True)
class YamlFile:
    source: Path | str
    data: Any
    root: RootNode

    @classmethod
    def read(cls, path: Path) -> YamlFile:
        if _cached_directories.isdisjoint(path.parents):
            return _parse_file(path)
        name = f"yaml-{path.parent.name}-{path.stem}"
        data = orjson.loads(cached(name, [path, Path(__file__)], lambda: orjson.dumps(_parse_file(path).data)))
        return _CachedYamlFile(path, _attach_directory(data, path.parent), None)

    @classmethod
    def parse(cls, text: str, source: Path | str, folder: Path) -> YamlFile:
        try:
            root = YAML(typ="safe", pure=True).compose(text)
        except YAMLError as error:
            mark = getattr(error, "problem_mark", None)
            location = f"{source}, line {mark.line + 1}" if mark else source
            reason = getattr(error, "problem", None) or "it contains a control character"
            hint = " Indent with spaces, not tabs." if "\\t" in reason else ""
            raise ClinicasError(f"{location}: this is not valid YAML: {reason}.{hint}") from None
        except RecursionError:
            raise ClinicasError(f"{source}: nested deeper than the limit of {limits.NESTING}") from None
        return cls(source, _NodeConverter(source, folder).convert_node(root, 0) if root else None, root)

    def get_location(self, *keys: str | int) -> str:
        """Return the file and line of the value under `keys`, or of its nearest existing ancestor."""
        if isinstance(self.source, str):
            return self.source
        node = located_node = self.root
        for key in keys:
            if isinstance(node, MappingNode):
                located_node, node = next((pair for pair in node.value if pair[0].value == key), (located_node, node))
            elif isinstance(node, SequenceNode) and isinstance(key, int) and key < len(node.value):
                located_node = node = node.value[key]
        return f"{self.source}, line {located_node.start_mark.line + 1 if located_node else 1}"

    def create_error(self, keys: Keys, message: str) -> ClinicasError:
        return ClinicasError(f"{self.get_location(*keys)}: {message}")

    def validate[Model: BaseModel](self, model: type[Model], *keys: str | int, context: object = None) -> Model:
        """Return the data under `keys` as `model`. Raise ClinicasError with the line number if it is invalid."""
        data = self.data
        for key in keys:
            data = data[key]
        try:
            return model.model_validate({} if data is None else data, context=context)
        except ValidationError as error:
            details = get_primary_error(error)
            raise self.create_error([*keys, *details["loc"]], format_validation_error(details, model)) from None


class _CachedYamlFile(YamlFile):
    def get_location(self, *keys: str | int) -> str:
        return _parse_file(Path(self.source)).get_location(*keys)


def _parse_file(path: Path) -> YamlFile:
    return YamlFile.parse(read_text(path, limits.YAML_BYTES), path, path.parent)


def _attach_directory(value: Any, directory: Path) -> Any:
    """Return a copy of `value` in which each string, other than a key, is a YamlString of `directory`."""
    if isinstance(value, str):
        text = YamlString(value)
        text.folder = directory
        return text
    if isinstance(value, dict):
        return {key: _attach_directory(item, directory) for key, item in value.items()}
    return [_attach_directory(item, directory) for item in value] if isinstance(value, list) else value


def read_yaml[Model: BaseModel](path: Path, model: type[Model]) -> Model:
    """Read `path` as the pydantic `model`. Raise ClinicasError with the line number and a fix if it is invalid."""
    return YamlFile.read(path).validate(model)


class _NodeConverter:
    """Converts nodes to built-in types. Tags never construct objects, and alias expansion is bounded."""

    def __init__(self, source: Path | str, folder: Path) -> None:
        self.source, self.folder, self.node_count = source, folder, 0

    def convert_node(self, node: Node, depth: int) -> Any:
        self.node_count += 1
        if depth > limits.NESTING:
            raise self._create_error(node, f"nested deeper than the limit of {limits.NESTING}")
        if self.node_count > limits.YAML_VALUES:
            raise self._create_error(node, f"more than the limit of {limits.YAML_VALUES:,} values, counting aliases")
        tag = str(node.tag).removeprefix(_TAG_PREFIX)
        if tag == "seq":
            return [self.convert_node(item, depth + 1) for item in node.value]
        if tag == "map":
            return self._convert_mapping(node, depth + 1)
        if tag == "null":
            return None
        if tag == "bool":
            return node.value.lower() == "true"
        if tag not in ("str", "int", "float", "timestamp", "value"):
            raise self._create_error(node, f"the tag '{tag}' is not allowed")
        # Numbers remain strings, so that the code 780.60 keeps its zero. Pydantic converts them where needed.
        return _attach_directory(node.value, self.folder)

    def _convert_mapping(self, node: Node, depth: int) -> dict[str, Any]:
        merged: dict[str, Any] = {}
        explicit: dict[str, Any] = {}
        for key, item in node.value:
            if not isinstance(key.value, str):
                raise self._create_error(key, "a key must be plain text")
            if key.value in explicit:
                raise self._create_error(key, f"'{key.value}' is given twice. Remove one.")
            value = self.convert_node(item, depth)
            if key.value == "<<" and isinstance(value, dict):
                merged.update(value)
            else:
                explicit[key.value] = value
        return merged | explicit

    def _create_error(self, node: Node, message: str) -> ClinicasError:
        return ClinicasError(f"{self.source}, line {node.start_mark.line + 1}: {message}")


def get_primary_error(error: ValidationError) -> ErrorDetails:
    """Return the error to report. An unknown key has priority, since a misspelling also causes a missing key."""
    return min(error.errors(), key=lambda details: details["type"] != "extra_forbidden")


def format_validation_error(details: ErrorDetails, model: type[BaseModel], noun: str = "key") -> str:
    names = [key for key in details["loc"] if isinstance(key, str)]
    name = names[-1] if names else "this"
    if details["type"] == "extra_forbidden":
        return f"unknown {noun} '{name}'. {suggest(name, _get_valid_keys(model, names[:-1]))}"
    if details["type"] == "missing":
        return f"the {noun} '{name}' is missing"
    if details["type"] in ("model_type", "dict_type"):
        return f"{name} should be written as `key: value` lines"
    message = details["msg"].removeprefix("Value error, ").replace("Input should", "should").replace("tuple", "list")
    if details["type"] == "literal_error":
        choices = details.get("ctx", {})["expected"].replace(" or ", ", ").replace("'", "").split(", ")
        return f"{name} cannot be '{details['input']}'. {suggest(str(details['input']), choices)}"
    if message.startswith("should"):
        return f"{name} {message}"
    return f"{name}: {message}" if names else message


def _get_valid_keys(model: type[BaseModel], names: list[str]) -> list[str]:
    fields = {info.alias or name: info for name, info in model.model_fields.items() if not info.exclude}
    field_info = next((fields[name] for name in names if name in fields), None)
    nested_model = _find_nested_model(field_info.annotation) if field_info else None
    return _get_valid_keys(nested_model, names[1:]) if nested_model else list(fields)


def _find_nested_model(hint: Any) -> type[BaseModel] | None:
    if isinstance(hint, type) and issubclass(hint, BaseModel):
        return hint
    return next(filter(None, map(_find_nested_model, get_args(hint))), None)
