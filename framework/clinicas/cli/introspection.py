"""`clinicas check`, `list`, `describe` and `schema`."""

import json
from pathlib import Path
from typing import Annotated, Any

import typer

from clinicas.cli import reference
from clinicas.cli.options import Overrides, PipelineName, Plugins
from clinicas.cli.terminal import print_message, print_table
from clinicas.components.annotator import Annotator
from clinicas.components.base import Component
from clinicas.components.registry import get_registry
from clinicas.pipeline.pipeline import Pipeline, load
from clinicas.util.errors import ClinicasError, suggest
from clinicas.util.yaml_file import YamlFile


def check_pipeline(pipeline: PipelineName, overrides: Overrides = None, plugin: Plugins = None) -> None:
    """Check a pipeline and its files, and show its steps and the types that flow between them."""
    loaded = load(pipeline, overrides or (), plugin or ())
    for step in loaded.steps:
        if not step.is_untrained:
            step.annotator.prepare()
    _print_steps(loaded)
    print(f"{pipeline} is valid.")


def _print_steps(pipeline: Pipeline) -> None:
    rows = []
    for step in pipeline.steps:
        annotator = step.annotator
        notes = {
            f"uses {annotator.name}": annotator.name != step.name,
            f"in {', '.join(step.sections)}": step.sections,
            f"on view {step.view}": step.view,
            "on a condition": step.when,
            "not trained yet": step.is_untrained,
        }
        type_cells = map(reference.format_type_names, (annotator.inputs(), annotator.outputs()))
        rows.append([step.name, *type_cells, "; ".join(note for note, applies in notes.items() if applies)])
    print_table(pipeline.description, ("Step", "Needs", "Gives", ""), rows)
    if pipeline.from_input:
        print(f"From the input: {reference.format_type_names(pipeline.from_input)}")


def list_components(plugin: Plugins = None) -> None:
    """List the pipelines, annotators, readers, writers, types and commands, with their packages."""
    registry = get_registry(*plugin or ())
    for component_registry in registry.component_registries:
        entries = sorted(component_registry.entries.items())
        rows = [[name, entry.package, _get_summary(entry.item)] for name, group in entries for entry in group]
        print_table("", (component_registry.category.capitalize(), "Package", "Description"), rows)
    for warning in registry.warnings:
        print_message(f"warning: {warning}")


def _get_summary(item: Any) -> str:
    if not isinstance(item, Path):
        return reference.get_summary(item)
    try:
        data = YamlFile.read(item).data
    except ClinicasError, OSError:
        return "(cannot be read)"
    return str(data.get("description", "")) if isinstance(data, dict) else ""


def describe_component(
    name: Annotated[str | None, typer.Argument(help="An annotator, pipeline, format or type.")] = None,
    markdown: Annotated[bool, typer.Option("--markdown", help="Describe everything, as a reference page.")] = False,
    plugin: Plugins = None,
) -> None:
    """Explain an annotator, pipeline, format or type, with its parameters."""
    registry = get_registry(*plugin or ())
    if markdown:
        print(reference.render_markdown(registry), end="")
        return
    if name is None:
        raise ClinicasError("missing NAME, as in `clinicas describe assertion`. `clinicas list` shows the names.")
    categories = [category for category in registry.component_registries if category is not registry.commands]
    matches = [category for category in categories if name.rpartition(":")[2] in category.entries]
    if not matches and Path(name).exists():
        _print_steps(load(name, plugins=plugin or ()))
    elif not matches:
        registered_names = [key for category in categories for key in category.entries]
        raise ClinicasError(f"unknown name '{name}'. {suggest(name, registered_names)} See `clinicas list`.")
    for component_registry in matches:
        print(f"{name} ({component_registry.category})")
        item = component_registry.get(name)
        if isinstance(item, Path):
            _print_steps(load(name, plugins=plugin or ()))
            continue
        print(reference.get_docstring(item))
        print(f"{reference.format_requirements(item)}\n" if issubclass(item, Annotator) else "")
        if not issubclass(item, Component):
            print_table(item.type_name, reference.FEATURE_COLUMNS, reference.build_feature_rows(item))
        elif item.get_parameters():
            print_table("", reference.PARAMETER_COLUMNS, reference.build_parameter_rows(item))


def print_schema(plugin: Plugins = None) -> None:
    """Print a JSON Schema for descriptors, covering the installed plugins, for use in an editor."""
    print(json.dumps(reference.build_descriptor_schema(get_registry(*plugin or ())), indent=2))
