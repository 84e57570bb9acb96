"""The hooks that register components. A plugin is a module named in the `clinicas` entry point group."""

from collections.abc import Callable, Iterable
from pathlib import Path

import pluggy

from clinicas.components.annotator import Annotator
from clinicas.components.extraction import TextExtractor
from clinicas.components.formats import Reader, Writer
from clinicas_types import Annotation

hookimpl = pluggy.HookimplMarker("clinicas")
_hookspec = pluggy.HookspecMarker("clinicas")


@_hookspec
def clinicas_annotators() -> Iterable[type[Annotator]]:
    """Return annotator classes, for `use:`."""
    raise NotImplementedError


@_hookspec
def clinicas_types() -> Iterable[type[Annotation]]:
    """Return annotation types, for descriptors and readers."""
    raise NotImplementedError


@_hookspec
def clinicas_readers() -> Iterable[type[Reader]]:
    """Return reader classes, for `--from`."""
    raise NotImplementedError


@_hookspec
def clinicas_extractors() -> Iterable[type[TextExtractor]]:
    """Return text extractor classes, for markup in a note's text. The first that accepts a text is applied."""
    raise NotImplementedError


@_hookspec
def clinicas_writers() -> Iterable[type[Writer]]:
    """Return writer classes, for `--to`."""
    raise NotImplementedError


@_hookspec
def clinicas_pipelines() -> Iterable[Path]:
    """Return descriptor paths. Each is registered under its file name without the extension."""
    raise NotImplementedError


@_hookspec
def clinicas_commands() -> Iterable[Callable[..., object]]:
    """Return Typer command functions. Each is registered under its name, with hyphens for underscores.

    For a command with subcommands, include a function that is annotated to return a `typer.Typer`.
    """
    raise NotImplementedError
