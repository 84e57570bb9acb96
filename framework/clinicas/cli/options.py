"""Arguments and options that several commands take."""

import inspect
from collections.abc import Callable, Iterable, Mapping, Sequence
from pathlib import Path
from typing import Annotated, Any, get_args, get_origin

import typer

from clinicas.components.formats import Format
from clinicas.components.registry import Registry
from clinicas.io.format_selection import format_flag
from clinicas.io.summary_writer import SummaryWriter
from clinicas.util.errors import ClinicasError
lazy from clinicas.cli.reference import get_field_docs

PipelineName = Annotated[
    str,
    typer.Argument(metavar="PIPELINE", help="A built-in name, a YAML file or a model directory.", show_default=False),
]
Overrides = Annotated[
    list[str] | None, typer.Option("--set", metavar="STEP.PARAM=VALUE", help="Override a step's parameter.")
]
Plugins = Annotated[list[Path] | None, typer.Option("--plugin", metavar="FILE.py", help="Load a plugin file.")]
FromFormat = Annotated[
    str | None, typer.Option("--from", metavar="FORMAT", help="The input format. Default: by file extension.")
]

_COMMON_FLAGS = frozenset(["--output", "--to", "--from", "--set", "--workers", "--plugin"])


def add_format_options(
    command: Callable[..., None], registry: Registry, include_writers: bool, arguments: Sequence[str]
) -> None:
    """Replace the `**options` of `command` with one option per parameter of the registered formats.

    That loads every format, so it is skipped if the command-line `arguments` have no option but `_COMMON_FLAGS`.
    """
    signature = inspect.signature(command)
    parameters = {name: parameter for name, parameter in signature.parameters.items() if name != "options"}
    flags = {argument.partition("=")[0] for argument in arguments if argument.startswith("--") or argument == "-h"}
    panels: dict[str, list[type[Format]]] = {}
    if flags - _COMMON_FLAGS:
        panels["Reading"] = list(registry.readers)
        panels["Writing"] = [*registry.writers, SummaryWriter] if include_writers else []
    shows_help = not flags.isdisjoint(["-h", "--help"])
    for panel, classes in panels.items():
        for cls in classes:
            for name, info in cls.get_parameters().items():
                help_text = _describe_option(name, cls, classes) if shows_help else ""
                option = typer.Option(format_flag(name), help=help_text, rich_help_panel=panel, show_default=False)
                option_type = _get_option_type(info.annotation)
                hint: Any = Annotated[option_type if option_type is bool else option_type | None, option]
                parameter = inspect.Parameter(name, inspect.Parameter.KEYWORD_ONLY, default=None, annotation=hint)
                parameters.setdefault(name, parameter)
    command.__signature__ = signature.replace(parameters=list(parameters.values()))  # type: ignore[attr-defined]
    command.__annotations__ = {name: parameter.annotation for name, parameter in parameters.items()}


def _describe_option(name: str, cls: type[Format], classes: Iterable[type[Format]]) -> str:
    format_names = ", ".join(other.name for other in classes if name in other.get_parameters())
    return f"{get_field_docs(cls).get(name, '')} ({format_names})"


def _get_option_type(hint: Any) -> Any:
    """Return the type of a flag, a repeated option or a string option. The format validates the value."""
    if hint is bool:
        return bool
    is_repeated = any(get_origin(member) in (tuple, list, set, frozenset) for member in (hint, *get_args(hint)))
    return list[str] if is_repeated else str


def drop_unset_options(options: Mapping[str, Any]) -> dict[str, Any]:
    return {name: value for name, value in options.items() if value not in (None, False, [], ())}


def validate_format_options(options: Mapping[str, Any], formats: Iterable[Format]) -> None:
    """Raise ClinicasError if no format supports a key of `options`. Ignoring --no-text would leak note text."""
    formats = list(formats)
    for name in options:
        if not any(name in format.get_parameters() for format in formats):
            format_names = " or ".join(dict.fromkeys(format.name for format in formats))
            advice = "Remove it, or select another format with -o, --to or --from."
            raise ClinicasError(f"{format_flag(name)} does not apply to {format_names}. {advice}")
