"""The entry point of the `clinicas` command."""

import io
import os
import sys
from collections.abc import Callable
from itertools import pairwise
from typing import Annotated, Any
lazy import inspect
lazy import logging

lazy import typer

from clinicas.cli.startup import configure_interpreter, exit_without_finalization
from clinicas.util.version import VERSION
lazy from clinicas.cli.introspection import check_pipeline, describe_component, list_components, print_schema
lazy from clinicas.cli.options import add_format_options
lazy from clinicas.cli.run import convert_documents, run_pipeline
lazy from clinicas.cli.scaffold import create_plugin
lazy from clinicas.cli.terminal import print_message
lazy from clinicas.cli.train import evaluate_pipeline, train_pipeline
lazy from clinicas.components.registry import Registry, get_registry
lazy from clinicas.util.debug import DEBUG_VARIABLE, print_debug_traceback
lazy from clinicas.util.errors import describe_error

_ERROR_EXIT_STATUS = 2
_DEBUG_HELP = "Print the traceback of each error. An exception's message may contain note text."

# The lambdas defer the lazy imports, so that only the selected command's module is loaded.
_COMMANDS: dict[str, Callable[[], Callable[..., Any]]] = {
    "run": lambda: run_pipeline,
    "convert": lambda: convert_documents,
    "train": lambda: train_pipeline,
    "evaluate": lambda: evaluate_pipeline,
    "check": lambda: check_pipeline,
    "list": lambda: list_components,
    "describe": lambda: describe_component,
    "schema": lambda: print_schema,
    "new-plugin": lambda: create_plugin,
}


def main() -> None:
    configure_interpreter()
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="replace")
    if sys.stderr.isatty():
        logging.getLogger("clinicas").addHandler(logging.StreamHandler())
        logging.getLogger("clinicas").setLevel(logging.INFO)
    logging.getLogger("clinicas.remarks").disabled = True  # the summary of a run reports them
    if "--debug" in sys.argv:
        os.environ[DEBUG_VARIABLE] = "1"
    try:
        _run_application(sys.argv[1:])
    except Exception as error:
        print_debug_traceback(error, "the command failed")
        print_message(f"error: {describe_error(error)}")
        sys.exit(_ERROR_EXIT_STATUS)


def _run_application(arguments: list[str]) -> None:
    registry = get_registry(*_find_plugin_files(arguments))
    application = typer.Typer(
        no_args_is_help=True,
        add_completion=False,
        pretty_exceptions_enable=False,  # it can print local variables, which contain note text
        rich_markup_mode="markdown",
        context_settings={"help_option_names": ["-h", "--help"]},
    )
    application.callback()(_handle_global_options)
    remaining = [argument for argument in arguments if argument != "--debug"]  # valid at any position
    for name in _select_commands(remaining[0] if remaining else "", registry):
        command: Callable[..., Any] = _COMMANDS[name]() if name in _COMMANDS else registry.commands.get(name)
        signature = inspect.signature(command)
        if "**options" in str(signature):
            add_format_options(command, registry, name in ("run", "convert"), remaining)
        if "debug" in signature.parameters and arguments[:1] == [name]:  # a plugin command's own option
            remaining = arguments
        if "Typer" in str(signature.return_annotation):
            application.add_typer(command(), name=name, help=command.__doc__)
        else:
            application.command(name, epilog=f"`--debug`: {_DEBUG_HELP}")(command)
    try:
        application(remaining, prog_name="clinicas")
    except SystemExit as request:
        # A third-party plugin may rely on finalization to flush its files.
        if request.code == 0 and remaining[:1] == ["run"] and not registry.has_external_plugins:
            exit_without_finalization()
        raise


def _select_commands(requested_name: str, registry: Registry) -> list[str]:
    """Return the commands to load: `requested_name` if it exists, and otherwise all, for the help or the error."""
    if requested_name in _COMMANDS or requested_name in registry.commands.entries:
        return [requested_name]
    return list(dict.fromkeys([*_COMMANDS, *registry.commands.entries]))


def _find_plugin_files(arguments: list[str]) -> list[str]:
    """Return the values of `--plugin`. They are parsed first, because a plugin can add commands and options."""
    words = [word for argument in arguments for word in argument.split("=", argument.startswith("--plugin="))]
    return [path for option, path in pairwise(words) if option == "--plugin"]


def _print_version(is_requested: bool) -> None:
    if is_requested:
        print(VERSION)
        raise typer.Exit


def _handle_global_options(
    version: Annotated[bool, typer.Option("--version", callback=_print_version, help="Show the version.")] = False,
    debug: Annotated[bool, typer.Option("--debug", help=_DEBUG_HELP)] = False,
) -> None:
    """Disorders and ICD codes from clinical notes, each with its evidence.

    Try: `clinicas run clinical note.txt`
    """
