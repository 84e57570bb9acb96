"""`clinicas train` and `clinicas evaluate`."""

import json
import re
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
from clinicas.cli.terminal import print_message, print_table, show_progress
from clinicas.document.document import Document
from clinicas.evaluation.comparison import PredictionError
from clinicas.evaluation.evaluator import Evaluation, evaluate
from clinicas.evaluation.report import ReportWriter, build_json_report, build_page_data, build_tables
from clinicas.io.inputs import Inputs
from clinicas.io.run_statistics import RunStatistics
from clinicas.pipeline.pipeline import Pipeline, load
from clinicas.training.trainer import train
from clinicas.util.errors import ClinicasError

Corpus = Annotated[
    list[str], typer.Argument(metavar="CORPUS", help="Files or directories with gold labels.", show_default=False)
]
Seed = Annotated[int, typer.Option(min=0, help="The same seed gives the same result.")]
FromScratch = Annotated[bool, typer.Option("--from-scratch", help="Ignore the pipeline's existing models.")]

_REPORT_START = re.compile(rb'(?s)$|[\[{\s]+"pipeline": "[^\n]*\s+"scores"|<!doctype html>.*?<body class="evaluation')


def _read_gold(
    paths: list[str], input_format: str | None, options: dict[str, Any], pipeline: Pipeline, output: Path | None
) -> tuple[list[Document], RunStatistics]:
    options = drop_unset_options(options)
    inputs = Inputs(paths, input_format, options, pipeline.types, pipeline.registry)
    validate_format_options(options, inputs.active_readers.values())
    if output:
        inputs.check_not_overwritten(output)
    docs = list(map(inputs.parser.parse, inputs))
    statistics = RunStatistics(warnings=inputs.warnings)
    for doc in docs:
        statistics.add_document(doc)
    _print_warnings(statistics)
    return [doc for doc in docs if doc.error is None], statistics


def _print_warnings(statistics: RunStatistics) -> None:
    for failure in statistics.failures:
        print_message(f"failed: {failure}")
    for warning in statistics.format_warnings():
        print_message(f"note: {warning}")


def train_pipeline(
    pipeline: PipelineName,
    corpus: Corpus,
    output: Annotated[Path, typer.Option("-o", "--output", metavar="MODEL", help="The model directory to write.")],
    input_format: FromFormat = None,
    overrides: Overrides = None,
    seed: Seed = 0,
    from_scratch: FromScratch = False,
    plugin: Plugins = None,
    **options: Any,
) -> None:
    """Train a pipeline on gold labels. The model directory then runs like any pipeline."""
    start_time = perf_counter()
    loaded = load(pipeline, overrides or (), plugin or ())
    gold, statistics = _read_gold(corpus, input_format, options, loaded, output)
    with show_progress() as progress:
        trained = train(loaded, gold, output, seed=seed, from_scratch=from_scratch, progress=progress)
    for warning in trained.remarks:
        print_message(f"note: {warning}")
    command = " ".join([f"clinicas run {output} INPUT", *(f"--plugin {path}" for path in plugin or ())])
    print_message(f"Trained on {len(gold):,} documents in {perf_counter() - start_time:.1f} s. Try: {command}")
    raise typer.Exit(1 if statistics.counts["failed"] else 0)


def evaluate_pipeline(
    pipeline: PipelineName,
    corpus: Corpus,
    compare: Annotated[list[str] | None, typer.Option(metavar="PIPELINE", help="Also score this pipeline.")] = None,
    train_on: Annotated[
        list[str] | None, typer.Option("--train", metavar="CORPUS", help="Train on this corpus first.")
    ] = None,
    folds: Annotated[int | None, typer.Option(min=2, help="Cross-validate, with this many folds.")] = None,
    splits: Annotated[int | None, typer.Option(min=1, help="Train and score on this many random splits.")] = None,
    test_share: Annotated[float, typer.Option(min=0, max=1, help="The test fraction of each split.")] = 0.2,
    ignore_codes: Annotated[
        list[str] | None, typer.Option(metavar="RANGE", help="Do not score these codes, such as R05 or V00-Y99.")
    ] = None,
    errors: Annotated[bool, typer.Option("--errors", help="List the errors.")] = False,
    by_code: Annotated[bool, typer.Option("--by-code", help="Show the scores of each code.")] = False,
    as_json: Annotated[bool, typer.Option("--json", help="Print JSON.")] = False,
    output: Annotated[Path | None, typer.Option("-o", "--output", help="Also write a .html or .json report.")] = None,
    input_format: FromFormat = None,
    overrides: Overrides = None,
    seed: Seed = 0,
    from_scratch: FromScratch = False,
    plugin: Plugins = None,
    **options: Any,
) -> None:
    """Score a pipeline against gold labels: spans, concepts, assertion values and codes."""
    pipelines = [load(pipeline, overrides or (), plugin or ())]
    pipelines += [load(name, (), plugin or ()) for name in compare or ()]
    writer_class = pipelines[0].registry.writers.find_by_extension(output) if output else None
    writer = writer_class() if writer_class and issubclass(writer_class, ReportWriter) else None
    if output and output.suffix.lower() != ".json" and writer is None:
        raise ClinicasError(f"{output}: the file extension of a report must be .html or .json")
    if output and output.is_file() and not _REPORT_START.match(output.read_bytes()):
        raise ClinicasError(f"{output} exists and is not an evaluation report. Delete it, or choose another output.")
    gold, statistics = _read_gold(corpus, input_format, options, pipelines[0], output)
    training, training_statistics = (
        _read_gold(train_on, input_format, options, pipelines[0], output) if train_on else (None, RunStatistics())
    )
    settings: dict[str, Any] = {
        "folds": folds,
        "splits": splits,
        "test_share": test_share,
        "from_scratch": from_scratch,
        "ignore_codes": ignore_codes or (),
    }
    with show_progress() as progress:
        results = [
            evaluate(item, gold, train_on=training, seed=seed, progress=progress, **settings) for item in pipelines
        ]
    for result in results:
        _print_warnings(result.statistics)
        result.statistics.add_statistics(statistics)
    reports = [build_json_report(result, errors) for result in results]
    report = json.dumps(reports if compare else reports[0], indent=2)
    if as_json:
        print(report)
    else:
        _print_results(results, by_code, errors)
    if output:
        output.parent.mkdir(parents=True, exist_ok=True)
        with output.open("wb") as out:
            if writer:
                writer.set_terminology(pipelines[0].terminology)
                writer.evaluation(build_page_data(results, f"{pipeline} on {', '.join(corpus)}"), out)
            else:
                out.write(report.encode())
    raise typer.Exit(1 if training_statistics.failures or any(result.statistics.failures for result in results) else 0)


def _print_results(results: list[Evaluation], by_code: bool, errors: bool) -> None:
    for table in build_tables(results, by_code):
        print_table(**table)
    for result in results if errors else ():
        rows = [_format_error_row(doc, error) for doc, error in result.mistakes]
        print_table(f"Errors of {result.pipeline}", ("Document", "Offsets", "Kind", "Text", "Gold", "Predicted"), rows)


def _format_error_row(doc: Document, error: PredictionError) -> list[str]:
    offsets = " ".join(f"{begin}-{end}" for begin, end in error.spans)
    text = " ".join(doc.text[begin:end] for begin, end in error.spans)
    return [doc.id, offsets, error.category, text[:80], error.gold or "", error.predicted or ""]
