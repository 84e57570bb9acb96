"""`clinicas import-medspacy`."""

import sys
from collections import Counter
from pathlib import Path
from typing import Annotated

lazy import typer

from clinicas import ClinicasError
lazy from clinicas.util import write_atomically, write_csv
lazy from clinicas_exchange.medspacy.conversion import ReportRow, RuleConverter

_MAX_PRINTED_RULES = 20


def import_medspacy(
    files: Annotated[
        list[Path], typer.Argument(metavar="FILE", help="JSON files of target, context or section rules.")
    ],
    output: Annotated[Path, typer.Option("-o", "--output", help="A new directory for the converted rules.")],
) -> None:
    """Convert medspaCy rules to terms, cues, headings and a pipeline, and report those with no equivalent."""
    if output.exists() and (output.is_file() or any(output.iterdir())):
        raise ClinicasError(f"{output} already exists. Remove it, or select another -o.")
    converter = RuleConverter()
    for path in files:
        converter.add_file(path)
    with write_atomically(output) as directory:
        directory.mkdir()
        _write_files(converter, directory)
    for row in [row for row in converter.report if row.reason][:_MAX_PRINTED_RULES]:
        print(f"{row.status}: {row.file}, {row.rule} {row.literal!r}: {row.reason}", file=sys.stderr)
    counts = Counter(row.status for row in converter.report)
    totals = f"{counts['imported']:,} imported, {counts['approximated']:,} approximated, {counts['skipped']:,} skipped"
    print(f"Rules: {totals}. {output / 'report.csv'} lists each.", file=sys.stderr)


def _write_files(converter: RuleConverter, directory: Path) -> None:
    resources = []
    if converter.terms:
        resources.append("lexicons: [terms.csv]")
        with (directory / "terms.csv").open("wb") as file:
            rows = [(term, *cells) for term, cells in converter.terms.items()]
            write_csv(file, ("term", "concept", "semantic type"), rows)
    for name, groups in (("cues", converter.cues), ("headings", converter.headings)):
        if blocks := [
            "\n".join([labels, *dict.fromkeys(phrases), ""]) for labels, phrases in groups.items() if phrases
        ]:
            resources.append(f"{name}: [{name}.txt]")
            (directory / f"{name}.txt").write_text("\n".join(blocks))
    descriptor = f"description: Imported medspaCy rules\nresources: {{{', '.join(resources)}}}\n"
    (directory / "pipeline.yaml").write_text(f"{descriptor}steps:\n  - include: entities\n")
    with (directory / "report.csv").open("wb") as file:
        write_csv(file, ReportRow._fields, converter.report)
