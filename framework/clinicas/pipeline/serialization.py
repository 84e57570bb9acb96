"""Serializes a pipeline with every step and parameter, and a copy of each file that it uses."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

from ruamel.yaml import YAML

from clinicas.pipeline.descriptor import FORMAT_VERSION, MODEL_DESCRIPTOR_NAME, MODEL_HEADER
from clinicas.pipeline.pipeline import Pipeline

_COPIES_DIRECTORY = "files"


def serialize_pipeline(pipeline: Pipeline, serialize_path: Callable[[Path], str] = str) -> dict[str, Any]:
    """Return the descriptor of `pipeline` as JSON-compatible data, with includes expanded."""

    def serialize_value(value: Any) -> Any:
        if isinstance(value, dict):
            return {str(key): serialize_value(item) for key, item in value.items()}
        if isinstance(value, list | tuple | set | frozenset):
            return [serialize_value(item) for item in (value if isinstance(value, list | tuple) else sorted(value))]
        if isinstance(value, Path):
            return serialize_path(value)
        return value if isinstance(value, bool | int | float | None) else getattr(value, "pattern", str(value))

    steps = []
    for step in pipeline.steps:
        entry = {
            "use": pipeline.registry.annotators.get_name(type(step.annotator)),
            "name": step.name,
            "with": step.annotator.model_dump(by_alias=True, warnings=False),
            "sections": step.sections,
            "view": step.view,
            "when": step.when and step.when.model_dump(by_alias=True, exclude_defaults=True),
        }
        steps.append({key: serialize_value(value) for key, value in entry.items() if value})
    types = {name: serialize_value(declaration.model_dump()) for name, declaration in pipeline.declarations.items()}
    return {"format": FORMAT_VERSION, "description": str(pipeline.description), "types": types, "steps": steps}


def save_pipeline(pipeline: Pipeline, directory: Path) -> None:
    """Write `pipeline` to `directory`, with a copy of every external file, so that `directory` can be moved."""
    copies: dict[Path, Path] = {}

    def copy_into_directory(path: Path) -> str:
        if not path.is_relative_to(directory) and path not in copies:
            copy = copies[path] = directory / _COPIES_DIRECTORY / str(len(copies) + 1) / path.name
            copy.parent.mkdir(parents=True)
            path.copy(copy, preserve_metadata=path.is_dir())
        return copies.get(path, path).relative_to(directory).as_posix()

    with (directory / MODEL_DESCRIPTOR_NAME).open("w", encoding="utf-8") as file:
        file.write(MODEL_HEADER)
        YAML().dump(serialize_pipeline(pipeline, copy_into_directory), file)
