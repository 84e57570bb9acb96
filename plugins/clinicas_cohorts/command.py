"""`clinicas cohort`."""

import os
import sys
from pathlib import Path
from typing import Annotated, Any

lazy import typer

from clinicas import ClinicasError
lazy from clinicas.util import write_atomically, write_csv
lazy from clinicas_cohorts.selection import select_cohort

_SEPARATORS = frozendict({".csv": ",", ".tsv": "\t"})
_MAX_DEFAULT_WORKER_COUNT = 16


def cohort(
    query: Annotated[Path, typer.Argument(metavar="QUERY", help="A YAML file of criteria.")],
    inputs: Annotated[list[str], typer.Argument(metavar="INPUT", help="Notes, or JSON Lines from `clinicas run`.")],
    output: Annotated[Path | None, typer.Option("-o", "--output", help="A .csv or .tsv file.")] = None,
    pipeline: Annotated[str, typer.Option(help="Annotates notes, and supplies the lexicons and types.")] = "entities",
    patient_column: Annotated[str | None, typer.Option(help="The column of patient ids.")] = None,
    by_note: Annotated[bool, typer.Option("--by-note", help="Treat each note as a separate patient.")] = False,
    date_column: Annotated[str | None, typer.Option(help="The column of note dates.")] = None,
    day_first: Annotated[
        bool | None, typer.Option("--day-first/--month-first", help="The order of dates such as 03/04/2025.")
    ] = None,
    all_patients: Annotated[bool, typer.Option("--all", help="Also list the patients outside the cohort.")] = False,
    no_text: Annotated[bool, typer.Option("--no-text", help="Omit note text from the evidence.")] = False,
    input_format: Annotated[str | None, typer.Option("--from", metavar="FORMAT", help="The format of notes.")] = None,
    workers: Annotated[int | None, typer.Option(min=1, help="Worker processes. Default: one per core.")] = None,
    **options: Any,
) -> None:
    """Select the patients whose notes meet the criteria of a query, with the evidence."""
    if output:
        _validate_output(output)
    result = select_cohort(
        query,
        *inputs,
        pipeline=pipeline,
        patient_column=patient_column,
        by_note=by_note,
        date_column=date_column,
        day_first=day_first,
        all_patients=all_patients,
        no_text=no_text,
        format=input_format,
        workers=workers or min(os.process_cpu_count() or 1, _MAX_DEFAULT_WORKER_COUNT),
        **{name: value for name, value in options.items() if value},
    )
    if output:
        with write_atomically(output) as path, path.open("wb") as file:
            write_csv(file, result.columns, result.rows, _SEPARATORS[output.suffix.lower()])
    else:
        write_csv(sys.stdout.buffer, result.columns, result.rows)
        sys.stdout.buffer.flush()
    lines = [*(f"failed: {failure}" for failure in result.failures), *(f"note: {text}" for text in result.warnings)]
    summary = f"{result.member_count:,} of {result.patient_count:,} patients are in the cohort."
    print(*lines, summary + (f" Wrote {output}." if output else ""), sep="\n", file=sys.stderr)
    if result.failures:
        raise typer.Exit(1)


def _validate_output(output: Path) -> None:
    if (separator := _SEPARATORS.get(output.suffix.lower())) is None:
        raise ClinicasError(f"{output}: a cohort is written to a .csv or .tsv file")
    if output.exists():
        with output.open("rb") as file:
            header = file.readline(100)
        if header and not header.startswith(f"patient{separator}in_cohort{separator}".encode()):
            raise ClinicasError(f"{output} exists and is not a cohort. Remove it, or select another -o.")
