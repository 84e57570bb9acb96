"""The review app, the HTML pages and the server."""

from collections.abc import Callable

from clinicas import FileWriter, hookimpl
from clinicas_web.writer import HtmlWriter
lazy from clinicas_web.cli import review, review_export, serve


@hookimpl
def clinicas_writers() -> list[type[FileWriter]]:
    return [HtmlWriter]


@hookimpl
def clinicas_commands() -> list[Callable[..., None]]:
    return [serve, review, review_export]
