"""Builds validated steps from a descriptor. Errors name the file and line, and precede any document."""

import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from pydantic import TypeAdapter, ValidationError

from clinicas.components.annotator import Annotator
from clinicas.components.parameters import REPLACE_KEY, Many, ValidationContext, is_sources_field
from clinicas.components.registry import Registry
from clinicas.pipeline.conditions import Condition
from clinicas.pipeline.descriptor import (
    FORMAT_VERSION,
    MODEL_DESCRIPTOR_NAME,
    Descriptor,
    StepEntry,
    TypeDeclaration,
    is_model_directory,
)
from clinicas.pipeline.step import Step
from clinicas.pipeline.validation import StepOrderError, make_unique_name, plan_steps
from clinicas.util.errors import ClinicasError, suggest
from clinicas.util.yaml_file import YamlFile, format_validation_error, get_primary_error
from clinicas_types import ENTITY_TYPES, Section, Sentence, Token


@dataclass(frozen=True)
class ConfigValue:
    """A value and its location: the path `keys` in `file`."""

    value: Any
    file: YamlFile
    keys: tuple[str | int, ...] = ()

    def __getitem__(self, key: str | int) -> ConfigValue:
        return ConfigValue(self.value[key], self.file, (*self.keys, key))

    def items(self) -> Iterator[tuple[str, ConfigValue]]:
        return ((key, self[key]) for key in self.value or {})

    def create_error(self, message: str, *nested_keys: str | int) -> ClinicasError:
        return self.file.create_error((*self.keys, *nested_keys), message)

    def validate_as(self, type_hint: Any) -> Any:
        try:
            return TypeAdapter(type_hint).validate_python(self.value)
        except ValidationError as error:
            raise self.create_error(error.errors()[0]["msg"]) from None


@dataclass
class _StepSpec:
    """A step whose parameters can still be overridden."""

    name: str
    use: ConfigValue
    parameters: dict[str, ConfigValue]
    sections: tuple[str, ...] = ()
    view: str | None = None
    conditions: list[ConfigValue] = field(default_factory=list)

    def references_other_step(self) -> bool:
        return any(re.fullmatch(r"\$[\w-]+\.\w+", str(config.value)) for config in self.parameters.values())


class PipelineBuilder:
    def __init__(self, source: str | Path, overrides: Mapping[str, ConfigValue], registry: Registry) -> None:
        self.registry = registry
        self.declarations: dict[str, TypeDeclaration] = {}
        self._types = {cls.__name__: cls for cls in registry.types}
        self._resources: dict[str, ConfigValue] = {}
        self._referenced_resources: set[str] = set()
        self.description, specs = self._read_descriptor(resolve_descriptor_path(str(source), Path(), registry), ())
        self._apply_overrides(specs, overrides)
        for spec in specs:
            for cls in self._get_annotator_class(spec).gives:
                self._types.setdefault(cls.__name__, cls)
        self._steps: dict[str, Step] = {}
        for spec in sorted(specs, key=_StepSpec.references_other_step):
            self._steps[spec.name] = self._build_step(spec)
        self._check_resources_are_used(specs)
        try:
            self.plan = plan_steps([self._steps[spec.name] for spec in specs], registry)
            for error in self.plan.missing_producers.values():
                raise error
        except StepOrderError as error:
            raise next(spec for spec in specs if spec.name == error.step_name).use.create_error(str(error)) from None

    def _read_descriptor(self, path: Path, include_stack: tuple[Path, ...]) -> tuple[str, list[_StepSpec]]:
        file = YamlFile.read(path)
        root = ConfigValue(file.data, file)
        version = str(file.data.get("format", FORMAT_VERSION)) if isinstance(file.data, dict) else ""
        if version.isdecimal() and int(version) > FORMAT_VERSION:
            raise root.create_error(f"format {version} is from a newer Clinicas. Upgrade Clinicas.", "format")
        descriptor = file.validate(Descriptor)
        for name, declaration in descriptor.types.items():
            self._declare_type(name, declaration, root["types"][name])
        for name in descriptor.resources:
            self._resources.setdefault(name, root["resources"][name])
        specs: dict[str, _StepSpec] = {}
        for index, entry in enumerate(descriptor.steps):
            config = root["steps"][index]
            for spec in self._expand_entry(entry, config, (*include_stack, path)):
                if entry.name in specs:
                    raise config.create_error(f"duplicate step name '{entry.name}'. Choose another `name`.")
                spec.name = make_unique_name(spec.name, specs)
                specs[spec.name] = spec
        if path.name == MODEL_DESCRIPTOR_NAME and is_model_directory(path.parent):
            for spec in specs.values():
                for name, value in self._get_annotator_class(spec).defaults_in_older_models.items():
                    spec.parameters.setdefault(name, ConfigValue(value, file))
        return descriptor.description, list(specs.values())

    def _declare_type(self, name: str, declaration: TypeDeclaration, config: ConfigValue) -> None:
        if not re.fullmatch("[A-Za-z][A-Za-z0-9_]*", name):
            raise config.create_error(f"invalid type name '{name}'. Use an identifier, such as EjectionFraction.")
        try:
            cls = declaration.create_type(name)
        except TypeError as error:
            raise config.create_error(str(error)) from None
        if self._types.get(name) in ENTITY_TYPES:  # a descriptor may declare its own Medication or Procedure
            del self._types[name]
        if self._types.setdefault(name, cls) is not cls:
            raise config.create_error(f"duplicate type name '{name}'. Choose another name.")
        self.declarations[name] = declaration

    def _expand_entry(self, entry: StepEntry, config: ConfigValue, include_stack: tuple[Path, ...]) -> list[_StepSpec]:
        parameters = dict(config["with"].items()) if entry.with_ else {}
        if entry.use is not None:
            specs = [_StepSpec(entry.name or entry.use.rpartition(":")[2], config["use"], parameters)]
        else:
            try:
                path = resolve_descriptor_path(entry.include or "", include_stack[-1].parent, self.registry)
            except ClinicasError as error:
                raise config.create_error(str(error), "include") from None
            if path in include_stack:
                cycle = " -> ".join(file.name for file in (*include_stack[include_stack.index(path) :], path))
                raise config.create_error(f"circular include: {cycle}. Remove one include.", "include")
            _, specs = self._read_descriptor(path, include_stack)
            self._apply_overrides(specs, parameters)
        for spec in specs:
            self._referenced_resources.update(str(item.value).removeprefix("$") for item in spec.parameters.values())
            # Included segmentation steps process the full text, because `sections` depends on their output.
            if entry.use or {Section, Sentence, Token}.isdisjoint(self._get_annotator_class(spec).gives):
                spec.sections = spec.sections or entry.sections
            spec.view = spec.view or entry.view
            spec.conditions += [config["when"]] if entry.when else []
        return specs

    def _apply_overrides(self, specs: list[_StepSpec], overrides: Mapping[str, ConfigValue]) -> None:
        changes: list[tuple[str, str, ConfigValue]] = []
        for target, config in overrides.items():
            name, dot, key = target.partition(".")
            if not dot and not isinstance(config.value, dict):
                raise config.create_error(f"expected a step name and a parameter, as in STEP.{target}")
            changes += [(name, key, config)] if dot else [(name, *pair) for pair in config.items()]
        # `use` is applied first, because it clears the parameters.
        for name, key, config in sorted(changes, key=lambda change: (change[1] != "use", change[1] == "skip")):
            spec = next((spec for spec in specs if spec.name == name), None)
            if name == "resources":
                if key not in self._resources:
                    raise config.create_error(f"unknown resource '{key}'. {suggest(key, self._resources)}")
                self._resources[key] = config
            elif spec is None:
                raise config.create_error(f"unknown step '{name}'. {suggest(name, [spec.name for spec in specs])}")
            elif key == "use":
                spec.use, spec.parameters = config, {}
            elif key == "skip":
                if config.validate_as(bool):
                    specs.remove(spec)
            elif key == "sections":
                spec.sections = config.validate_as(Many[str])
            elif key == "when":
                spec.conditions = [config]
            else:
                spec.parameters[key] = config

    def _get_annotator_class(self, spec: _StepSpec) -> type[Annotator]:
        name = str(spec.use.value)
        try:
            return self.registry.annotators.get(name)
        except ClinicasError as error:
            message = f"{error}\nIf a plugin file defines it, pass the file with --plugin."
            if name in self.registry.pipelines.entries:
                message = f"'{name}' is a pipeline, not an annotator. Write `include: {name}`."
            raise spec.use.create_error(message) from None

    def _build_step(self, spec: _StepSpec) -> Step:
        cls = self._get_annotator_class(spec)
        context = ValidationContext(types=self._types)
        parameters = {name: config for name, config in self._resources.items() if name in cls.get_parameters()}
        parameters |= {name: self._resolve_reference(config) for name, config in spec.parameters.items()}
        values = {"step": spec.name} | {name: _migrate_value(cls, name, config) for name, config in parameters.items()}
        try:
            annotator = cls.model_validate(values, context=context)
        except ValidationError as error:
            details = get_primary_error(error)
            name, *nested_keys = details["loc"] or ("",)
            message = f"{spec.name}: {format_validation_error(details, cls, 'parameter')}"
            raise parameters.get(str(name), spec.use).create_error(message, *nested_keys) from None
        conditions = tuple(config.file.validate(Condition, *config.keys, context=context) for config in spec.conditions)
        when = Condition(all=conditions) if len(conditions) > 1 else next(iter(conditions), None)
        return Step(annotator, spec.sections, spec.view, when)

    def _resolve_reference(self, config: ConfigValue) -> ConfigValue:
        """Return the target of `$RESOURCE` or `$STEP.PARAM`, or `config` if it is not a reference."""
        reference = config.value
        if not (isinstance(reference, str) and re.fullmatch(r"\$[\w-]+(\.\w+)?", reference)):
            return config
        if "." in reference:
            values = {f"${name}.{key}": value for name, step in self._steps.items() for key, value in step.annotator}
            if reference not in values:
                raise config.create_error(f"unknown step parameter {reference}. {suggest(reference, values)}")
            return ConfigValue(values[reference], config.file, config.keys)
        name = reference[1:]
        if name not in self._resources:
            raise config.create_error(f"unknown resource '{name}'. {suggest(name, self._resources)}")
        self._referenced_resources.add(name)
        return self._resources[name]

    def _check_resources_are_used(self, specs: list[_StepSpec]) -> None:
        """Reject an unused resource: a misspelled name would silently omit the user's data."""
        names = self._referenced_resources.union(*(self._get_annotator_class(spec).get_parameters() for spec in specs))
        for name, config in self._resources.items():
            if name not in names:
                raise config.create_error(f"no step uses the resource '{name}'. {suggest(name, names)}")


def _migrate_value(cls: type[Annotator], name: str, config: ConfigValue) -> Any:
    """Return the value of the parameter `name`, with the meaning that it has in the format of its file."""
    is_format_1 = isinstance(config.file.data, dict) and str(config.file.data.get("format")) == "1"
    if is_format_1 and is_sources_field(cls.model_fields.get(name)) and not isinstance(config.value, dict):
        return {REPLACE_KEY: config.value}
    return config.value


def resolve_descriptor_path(name: str, base_directory: Path, registry: Registry) -> Path:
    """Return the descriptor path for `name`: a registered pipeline, or a path relative to `base_directory`."""
    path = base_directory / Path(name).expanduser()
    if name not in registry.pipelines.entries:
        for candidate in (path, path / MODEL_DESCRIPTOR_NAME):
            if candidate.is_file():
                return candidate.resolve()
        if path.is_dir():
            raise ClinicasError(f"{path} is not a model directory: {MODEL_DESCRIPTOR_NAME} not found")
        if path.suffix or len(Path(name).parts) > 1:
            raise ClinicasError(f"{path} does not exist")
    return registry.pipelines.get(name)


def parse_setting(setting: str) -> tuple[str, ConfigValue]:
    """Return the target and the YAML value of `STEP.PARAM=VALUE`."""
    target, equals, text = setting.partition("=")
    if not equals or "." not in target:
        raise ClinicasError(f"--set {setting}: expected STEP.PARAM=VALUE")
    file = YamlFile.parse(text, f"--set {target}", Path())
    return target.strip(), ConfigValue(file.data, file)
