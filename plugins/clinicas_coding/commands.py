"""`clinicas codebook`."""

from pathlib import Path
from typing import Annotated

import typer

from clinicas import ClinicasError
from clinicas_coding.book_file import is_book_file, write_book_file
from clinicas_coding.code_book import ICD10, CodeBook, group_rows
lazy from clinicas_coding.building.book_builder import build_book
lazy from clinicas_coding.building.download import Download

application = typer.Typer(no_args_is_help=True)


@application.command("build")
def build_code_book(
    downloads: Annotated[list[Path], typer.Argument(help="The official zip files, directories, XML files or addenda.")],
    output: Annotated[Path, typer.Option("-o", "--output", help="The code book file to write.")],
) -> None:
    """Build a code book from the CDC's download of an ICD-10-CM edition."""
    if output.exists() and not (output.is_file() and is_book_file(output)):
        raise ClinicasError(f"{output} exists and is not a code book. Choose another --output.")
    download = Download()
    download.add_paths(downloads)
    table = build_book(download)
    write_book_file(output, table)
    book = CodeBook(ICD10, output, group_rows(table))
    for name, part in download.parts.items():
        print(f"{name}: {part.source}")
    for addenda in download.addenda:
        print(f"addenda: {addenda.source}")
    print(
        f"Wrote {book.edition}, in force from {book.period.first_day} to {book.period.last_day}: "
        f"{len(book.get_billable_codes()):,} billable codes, {len(book.index_terms):,} index terms, "
        f"{len(book.substances):,} substances.\nUse it with --set rule-coder.book={output}"
    )
