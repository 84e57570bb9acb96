"""The schema of a descriptor file."""

from pathlib import Path
from typing import Any, Literal, Self

from pydantic import Field, field_validator, model_validator

from clinicas.components.base import Settings
from clinicas.components.parameters import Many
from clinicas_types import Annotation, Assertable, Feature, declare_type

FORMAT_VERSION = 2
"""In format 1, a list of data files replaced the built-in data unless it contained `builtin`."""
MODEL_DESCRIPTOR_NAME = "pipeline.yaml"
# Stored in model directories: do not change.
MODEL_HEADER = "# A trained Clinicas model. Use this folder as a pipeline.\n"
_FEATURE_TYPES = frozendict(str=str, int=int, float=float, bool=bool)


class TypeDeclaration(Settings):
    description: str = ""
    """What the type represents."""
    assertable: bool = True
    """Whether the type has assertion values, such as `negated`."""
    features: dict[str, Literal["str", "int", "float", "bool"] | tuple[str, ...]] = {}
    """The value type of each feature, or the list of its allowed values."""

    @field_validator("features", mode="before")
    @classmethod
    def _validate_features(cls, features: Any) -> Any:
        reserved = {"begin", "end", "affirmed", "section", *(feature.name for feature in Assertable.get_features())}
        for name, value_type in features.items() if isinstance(features, dict) else ():
            if name in reserved:
                raise ValueError(f"the feature name '{name}' is reserved. Choose another name")
            if not isinstance(value_type, list) and value_type not in list(_FEATURE_TYPES):
                raise ValueError(f"'{name}' should be {', '.join(_FEATURE_TYPES)}, or a list of values")
        return features

    def create_type(self, name: str) -> type[Annotation]:
        features = tuple(
            Feature(key, _FEATURE_TYPES[spec]) if isinstance(spec, str) else Feature(key, str, choices=spec)
            for key, spec in self.features.items()
        )
        return declare_type(f"custom.{name}", Assertable if self.assertable else Annotation, features, self.description)


class StepEntry(Settings):
    use: str | None = None
    """The annotator to run."""
    include: str | None = None
    """Another pipeline to run here: a built-in name, a YAML file or a model directory."""
    name: str | None = None
    """The step's name, for `--set` and overrides. Defaults to the annotator's name."""
    with_: dict[str, Any] | None = Field(default=None, alias="with")
    """The annotator's parameters or, for `include`, overrides by step name."""
    sections: Many[str] = ()
    """Process only these sections."""
    view: str | None = None
    """Process this view of the document."""
    when: dict[str, Any] | None = None
    """Process only documents that meet this condition."""

    @model_validator(mode="before")
    @classmethod
    def _reject_string(cls, data: Any) -> Any:
        if isinstance(data, str):
            raise ValueError(f"write `- use: {data}` for an annotator, or `- include: {data}` for a pipeline")
        return data

    @model_validator(mode="after")
    def _validate_use_or_include(self) -> Self:
        if (self.use is None) == (self.include is None):
            raise ValueError("a step requires either `use`, for an annotator, or `include`, for a pipeline")
        if self.include and self.name:
            raise ValueError("`name` is not allowed with `include`: included steps keep their names")
        return self


class Descriptor(Settings):
    """A Clinicas pipeline."""

    format: int = FORMAT_VERSION
    """The format version of this file."""
    description: str = ""
    """The purpose of the pipeline."""
    resources: dict[str, Any] = {}
    """Values that several steps share. A parameter refers to one as `$name`, and an including file overrides it."""
    types: dict[str, TypeDeclaration] = {}
    """Custom annotation types, by name."""
    steps: tuple[StepEntry, ...]
    """The steps to run, in order."""


def is_model_directory(directory: Path) -> bool:
    """Return whether `save_pipeline` wrote `directory`."""
    descriptor = directory / MODEL_DESCRIPTOR_NAME
    return descriptor.is_file() and descriptor.read_bytes().startswith(MODEL_HEADER.encode())
