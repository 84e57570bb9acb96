"""Terminal output: messages, progress bars and tables."""

import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from time import monotonic

lazy from rich import box, progress
lazy from rich.console import Console
lazy from rich.table import Column, Table
lazy from rich.text import Text

from clinicas.io.summary_writer import make_printable
from clinicas.training.trainer import ProgressCallback, ignore_progress

_REFRESH_SECONDS = 0.1


def print_message(message: str) -> None:
    """Print `message` to standard error, so that results can be piped."""
    print(*map(make_printable, message.splitlines()), sep="\n", file=sys.stderr)


@contextmanager
def show_progress(enabled: bool = True) -> Iterator[ProgressCallback]:
    if not (enabled and sys.stderr.isatty()):
        yield ignore_progress
        return
    description_column = progress.TextColumn("{task.description}", markup=False)
    columns = description_column, progress.BarColumn(), progress.TaskProgressColumn(), progress.TimeElapsedColumn()
    console = Console(stderr=True)
    # Refreshed manually, because a refresh thread would make forking workers unsafe.
    with progress.Progress(*columns, console=console, auto_refresh=False, transient=True, redirect_stdout=False) as bar:
        task = bar.add_task("starting", total=None)
        refresh_time = 0.0

        def update_progress(description: str, completed: int, total: int) -> None:
            nonlocal refresh_time
            if monotonic() - refresh_time > _REFRESH_SECONDS:
                bar.update(task, description=description, completed=completed, total=total or None, refresh=True)
                refresh_time = monotonic()

        yield update_progress


def print_table(title: str, columns: Sequence[str], rows: Sequence[Sequence[str]]) -> None:
    """Print `rows` under the headings `columns` to standard output, with control characters replaced."""
    headings = [Column(Text(column), overflow="fold") for column in columns]
    table = Table(*headings, box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False)
    for row in rows:
        table.add_row(*(Text(make_printable(cell)) for cell in row))
    console = Console(width=None if sys.stdout.isatty() else 160)
    if title:
        console.print(Text(title, style="bold"))
    console.print(table)
    console.print()
