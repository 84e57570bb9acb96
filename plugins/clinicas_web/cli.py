"""The `serve`, `review` and `review-export` commands."""

import importlib.util
import os
from pathlib import Path
from typing import Annotated, Any, cast, get_args
lazy import getpass

from typer import Argument, Option

from clinicas import ClinicasError
from clinicas.cli import (
    FromFormat,
    Overrides,
    PipelineName,
    Plugins,
    drop_unset_options,
    print_message,
    validate_format_options,
)
lazy from clinicas import load
lazy from clinicas.io import Inputs
lazy from clinicas.util import write_atomically
lazy from clinicas_web.review.annotation_run import AnnotationRun
lazy from clinicas_web.review.database import ReviewDatabase
lazy from clinicas_web.review.export import ExportFormat, count_earlier_notes, export_notes
lazy from clinicas_web.review.session import run_session
lazy from clinicas_web.server.lifecycle import run_server
lazy from clinicas_web.server.training_process import PipelineConfig

Port = Annotated[int, Option(min=0, max=65535, help="0 selects a free port.")]
WorkerCount = Annotated[int, Option(min=1, help="Annotation processes.", show_default=False)]
DatabasePath = Annotated[Path, Option(dir_okay=False, help="The SQLite file of the notes and decisions.")]

_DEFAULT_DATABASE = Path("clinicas-review.db")
_CPU_COUNT = os.process_cpu_count() or 1
_SERVE_WORKER_COUNT = min(_CPU_COUNT, 4)
_REVIEW_WORKER_COUNT = min(max(_CPU_COUNT - 1, 1), 4)


def serve(
    pipeline: PipelineName,
    host: Annotated[str, Option(help="Address to bind. Unless loopback, CLINICAS_TOKEN is required.")] = "127.0.0.1",
    port: Port = 8000,
    models: Annotated[
        Path | None,
        Option(file_okay=False, help="Directory for the models that INCEpTION trains. Default: a temporary one."),
    ] = None,
    settings: Overrides = None,
    workers: WorkerCount = _SERVE_WORKER_COUNT,
    plugins: Plugins = None,
) -> None:
    """Serve a pipeline: a page to paste a note into, POST /annotate, and a recommender for INCEpTION."""
    _require_server_extra("serve")
    pipeline_config = PipelineConfig(pipeline=pipeline, settings=settings or [], plugins=plugins or [])
    run_server(pipeline_config, host, port, _get_token(), models, workers)


def review(
    pipeline: PipelineName,
    paths: Annotated[list[str], Argument(metavar="INPUT", help="The notes, as for `run`.", show_default=False)],
    database: DatabasePath = _DEFAULT_DATABASE,
    reviewer: Annotated[str | None, Option(help="The name saved with each decision. Default: the login name.")] = None,
    host: Annotated[str, Option(help="Address to bind.")] = "127.0.0.1",
    port: Port = 0,
    browser: Annotated[bool, Option(help="Open the app in the default browser.")] = True,
    input_format: FromFormat = None,
    overrides: Overrides = None,
    workers: WorkerCount = _REVIEW_WORKER_COUNT,
    plugins: Plugins = None,
    **options: Any,
) -> None:
    """Review and correct codes and mentions in a browser. Each decision is saved at once."""
    _require_server_extra("review")
    if "-" in paths:
        raise ClinicasError("`review` cannot read standard input. Save the notes in a file.")
    loaded, options = load(pipeline, overrides or (), plugins or ()), drop_unset_options(options)
    inputs = Inputs(paths, input_format, options, loaded.types, loaded.registry)
    validate_format_options(options, inputs.active_readers.values())
    run = AnnotationRun(ReviewDatabase(database.resolve()), loaded, inputs, workers)
    run_session(run, reviewer or getpass.getuser(), host, port, _get_token(), browser)


def review_export(
    output: Annotated[Path, Option("-o", "--output", help="A .csv file for final codes, or a .jsonl file for gold.")],
    database: DatabasePath = _DEFAULT_DATABASE,
    include_earlier: Annotated[bool, Option("--all", help="Include the notes of earlier inputs.")] = False,
    force: Annotated[bool, Option("--force", help="Replace an existing output file.")] = False,
) -> None:
    """Export the notes that `review` marked as done."""
    review_database, format = ReviewDatabase(database), output.suffix.lower().removeprefix(".")
    if format not in get_args(ExportFormat.__value__):
        raise ClinicasError(f"{output}: the file extension must be .csv (final codes) or .jsonl (gold)")
    review_database.validate_format()
    if output.exists() and not (force and output.is_file() and not output.samefile(database)):
        raise ClinicasError(f"{output} exists. Choose another path, or replace a file with --force.")
    with write_atomically(output) as temp_path:
        temp_path.touch(0o600)
        with temp_path.open("wb") as out:
            note_count = export_notes(review_database, cast(ExportFormat, format), out, include_earlier)
    print_message(f"Wrote {note_count:,} done note{'s' * (note_count != 1)} to {output}.")
    with review_database.connect() as connection:
        if not include_earlier and (earlier_count := count_earlier_notes(connection)):
            print_message(f"note: done notes of earlier inputs, which --all includes: {earlier_count:,}")


def _require_server_extra(command: str) -> None:
    if not all(map(importlib.util.find_spec, ("fastapi", "httptools", "uvicorn"))):
        raise ClinicasError(
            f"`{command}` needs a web server. Install Clinicas with its `server` extra: pip install '.[server]'"
        )


def _get_token() -> str | None:
    return os.environ.get("CLINICAS_TOKEN") or None
