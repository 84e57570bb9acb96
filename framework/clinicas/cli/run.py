"""`clinicas run` and `clinicas convert`."""

import os
import sys
from functools import cache
from pathlib import Path
from time import perf_counter
from typing import Annotated, Any

import typer

from clinicas.cli.options import (
    FromFormat,
    Overrides,
    PipelineName,
    Plugins,
    drop_unset_options,
    validate_format_options,
)
from clinicas.cli.terminal import print_message, show_progress
from clinicas.components.formats import Writer
from clinicas.components.registry import get_registry
from clinicas.io.format_selection import create_format, select_writer_class
from clinicas.io.inputs import PARTIAL_SUFFIX, Inputs
from clinicas.io.run_statistics import RunStatistics
from clinicas.io.summary_writer import SummaryWriter
from clinicas.io.temporary_copies import GZIP_SUFFIX
from clinicas.pipeline.pipeline import Pipeline, load
from clinicas.runtime.runner import Runner
from clinicas.util import limits
from clinicas.util.errors import ClinicasError
from clinicas.util.urls import is_url, redact_url
from clinicas_types import CodeLabel, Cue

Paths = Annotated[
    list[str],
    typer.Argument(
        metavar="INPUT", help="Files, directories, a database URL, or - for standard input.", show_default=False
    ),
]
OutputPath = Annotated[
    str | None,
    typer.Option(
        "-o",
        "--output",
        metavar="PATH",
        help="A file, whose extension selects the format, a directory or a database URL.",
    ),
]
ToFormat = Annotated[str | None, typer.Option("--to", metavar="FORMAT", help="The output format. See `clinicas list`.")]
WorkerCount = Annotated[int | None, typer.Option(min=1, help="Worker processes. Default: up to one per core.")]
Resume = Annotated[bool, typer.Option("--resume", help="Resume an interrupted run.")]
TimeLimit = Annotated[float, typer.Option(min=0.01, max=1e6, metavar="SECONDS", help="The timeout for one document.")]

_MAX_PRINTED_FAILURES = 100
_DEFAULT_WORKER_COUNT = min(os.process_cpu_count() or 1, 16)


def run_pipeline(
    pipeline: PipelineName,
    inputs: Paths,
    output: OutputPath = None,
    to: ToFormat = None,
    input_format: FromFormat = None,
    overrides: Overrides = None,
    workers: WorkerCount = None,
    resume: Resume = False,
    time_limit: TimeLimit = limits.SECONDS_PER_DOCUMENT,
    plugin: Plugins = None,
    **options: Any,
) -> None:
    """Annotate notes. Without -o, show each code with its evidence."""
    loaded = load(pipeline, overrides or (), plugin or ())
    _execute_run(_create_runner(loaded, inputs, input_format, output, to, options, workers, time_limit), output, resume)


def convert_documents(
    inputs: Paths,
    output: OutputPath = None,
    to: ToFormat = None,
    input_format: FromFormat = None,
    workers: WorkerCount = None,
    resume: Resume = False,
    time_limit: TimeLimit = limits.SECONDS_PER_DOCUMENT,
    plugin: Plugins = None,
    **options: Any,
) -> None:
    """Change the format of documents, without annotating them."""
    empty_pipeline = Pipeline([], registry=get_registry(*plugin or ()))
    runner = _create_runner(empty_pipeline, inputs, input_format, output, to, options, workers, time_limit)
    _execute_run(runner, output, resume)


def _create_runner(
    pipeline: Pipeline,
    paths: list[str],
    input_format: str | None,
    output: str | None,
    to: str | None,
    options: dict[str, Any],
    workers: int | None,
    time_limit: float,
) -> Runner:
    options = drop_unset_options(options)
    writer = _select_writer(pipeline, output, to, options)
    inputs = Inputs(paths, input_format, options, pipeline.types, pipeline.registry)
    validate_format_options(options, [*inputs.active_readers.values(), writer])
    return Runner(pipeline, inputs, writer, workers or _DEFAULT_WORKER_COUNT, time_limit)


def _select_writer(pipeline: Pipeline, output: str | None, to: str | None, options: dict[str, Any]) -> Writer:
    if output is None and to is None:
        use_color = sys.stdout.isatty() and not os.environ.get("NO_COLOR")
        return create_format(SummaryWriter, options, ()).model_copy(update={"use_color": use_color})
    return create_format(select_writer_class(pipeline.registry.writers, output, to), options, pipeline.types)


def _execute_run(runner: Runner, output: str | None, resume: bool) -> None:
    start_time = perf_counter()
    to_stdout = output is None or output == "-"
    if resume and to_stdout:
        raise ClinicasError("--resume requires the -o of the interrupted run")
    with show_progress(enabled=not (to_stdout and sys.stdout.isatty())) as update_progress:
        if sys.stderr.isatty():
            runner.on_progress = lambda total: update_progress(
                f"{total.counts['documents']:,} documents", *_get_progress(runner.inputs)
            )
        if output is None or to_stdout:
            total = runner.write_to_stream(sys.stdout.buffer)
        elif Path(output).is_char_device() or Path(output).is_fifo():
            with Path(output).open("wb") as device:
                total = runner.write_to_stream(device)
        else:
            total = _run_to_path(runner, output, resume)
    label = redact_url(output) if is_url(output) else output
    _print_summary(runner, total, "" if to_stdout else f" Wrote {label}.", perf_counter() - start_time)
    if total.counts["failed"]:
        raise typer.Exit(1)


def _run_to_path(runner: Runner, output: str, resume: bool) -> RunStatistics:
    try:
        return runner.write_to_path(output, resume)
    except KeyboardInterrupt, OSError:
        if Path(f"{Path(output)}{PARTIAL_SUFFIX}").exists() and not runner.inputs.has_stream:
            print_message(f"Stopped before {output} was written. Add --resume to the same command to continue.")
        raise


def _get_progress(inputs: Inputs) -> tuple[int, int]:
    """Return the completed and total counts of files or, for a single file, of lines."""
    if len(inputs.files) > 1:
        return inputs.started_file_count - 1, len(inputs.files)
    path = inputs.files[0].path
    has_lines = inputs.line_number and not inputs.has_stream and not path.lower().endswith(GZIP_SUFFIX)
    return (inputs.line_number, _count_lines(path)) if has_lines else (0, 0)


@cache
def _count_lines(path: str) -> int:
    with Path(path).open("rb") as file:
        return sum(block.count(b"\n") for block in iter(lambda: file.read(1 << 20), b""))


def _print_summary(runner: Runner, total: RunStatistics, output_message: str, seconds: float) -> None:
    for failure in total.failures[:_MAX_PRINTED_FAILURES]:
        print_message(f"failed: {failure}")
    if total.counts["failed"] > _MAX_PRINTED_FAILURES:
        print_message(
            f"failed: {total.counts['failed'] - _MAX_PRINTED_FAILURES:,} more"
            + (", listed in the manifest" if output_message else "")
        )
    for line in total.format_warnings():
        print_message(f"note: {line}")
    if runner.pipeline.needs_mentions and not total.counts["mentions"]:
        print_message("note: this pipeline finds no mentions itself, and the input had none")
    if not runner.pipeline.produces_type(Cue) and any(step.annotator.only_finds for step in runner.pipeline.steps):
        print_message("note: this pipeline has no assertion step, so negation and uncertainty are not annotated")
    counts = total.counts
    has_codes = counts["codes"] or runner.pipeline.produces_type(CodeLabel)
    status_names = ("coded", "no code", "empty", "failed") if has_codes else ("empty", "failed")
    statuses = [f"{counts[status]:,} {status}" for status in status_names if counts[status]]
    visibility = {"mentions": True, "other annotations": counts["other annotations"], "codes": has_codes}
    totals = [_format_count(counts[name], name) for name, is_visible in visibility.items() if is_visible]
    documents = _format_count(counts["documents"], "documents") + (f" ({', '.join(statuses)})" if statuses else "")
    print_message(f"{documents}, {', '.join(totals)}, {seconds:.1f} s.{output_message}")


def _format_count(number: int, plural_noun: str) -> str:
    return f"{number:,} {plural_noun.removesuffix('s') if number == 1 else plural_noun}"
