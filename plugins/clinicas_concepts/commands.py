"""`clinicas lexicon`."""

from collections import Counter
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Annotated, Any

import typer

import clinicas
from clinicas import ClinicasError, Document, Example
from clinicas.cli import print_table
from clinicas.util import write_atomically
from clinicas_concepts.concept_annotator import ConceptSelector
from clinicas_concepts.lexicon.entry import Entry
from clinicas_concepts.lexicon.importers.dispatch import read_entries
from clinicas_concepts.lexicon.loader import open_lexicon
from clinicas_concepts.lexicon.store import is_lexicon_file, write_store
from clinicas_concepts.semantic_types import find_type, parse_type_id
from clinicas_concepts.type_filter import NO_TYPE, count_types

application = typer.Typer(no_args_is_help=True)


@application.command("build")
def build_lexicon(
    sources: Annotated[
        list[Path], typer.Argument(exists=True, help="UMLS directories; OBO, BSV, CSV or lexicon files.")
    ],
    output: Annotated[Path, typer.Option("--output", "-o", help="The lexicon to write.")],
    vocabulary: Annotated[
        list[str] | None, typer.Option(help="Keep only this vocabulary, such as SNOMEDCT_US.")
    ] = None,
    semantic_type: Annotated[list[str] | None, typer.Option(help="Keep only this type, such as T047 or dsyn.")] = None,
) -> None:
    """Build an indexed lexicon file, which opens in constant time."""
    if output.exists() and not is_lexicon_file(output):
        raise ClinicasError(f"{output} exists and is not a lexicon. Choose another name.")
    try:
        selector = ConceptSelector(tuple(map(parse_type_id, semantic_type or ())) or ("all",), tuple(vocabulary or ()))
    except ValueError as error:
        raise ClinicasError(str(error)) from None
    counts = Counter[str]()

    def read_selected_entries() -> Iterator[Entry]:
        for source in sources:
            for entry in read_entries(source, open_lexicon(("builtin",)), selector.vocabularies):
                if entry.blocked or selector.matches_entry(entry):
                    counts["concepts"] += 1
                    counts["terms"] += len(entry.terms)
                    yield entry

    with write_atomically(output) as temp_path:
        write_store(temp_path, read_selected_entries())
        if not counts["terms"]:
            raise ClinicasError("no terms were found. Check the sources, --vocabulary and --semantic-type.")
    print(f"{output}: {counts['concepts']:,} entries and {counts['terms']:,} terms")


@application.command("lookup")
def look_up_terms(
    terms: Annotated[list[str], typer.Argument(help="Terms, CUIs, or codes such as MSH:D011014.")],
    lexicon: Annotated[list[str] | None, typer.Option(help="`builtin` or a file. Later ones take precedence.")] = None,
    descendants: Annotated[bool, typer.Option("--descendants", help="List the first match's descendants.")] = False,
) -> None:
    """Print the concepts that match each term, in rank order."""
    terminology = open_lexicon(tuple(name if name == "builtin" else Path(name) for name in lexicon or ["builtin"]))
    matches = {term: terminology.resolve_all(term) for term in terms}
    for term, entries in matches.items():
        if entries:
            rows = map(_format_entry, terminology.get_descendants(entries[0]) if descendants else entries)
            print_table(f"{term}:", ["CUI", "Name", "Semantic types", "Codes"], list(rows))
        else:
            print(f"{term}: not in the lexicon")
    if not all(matches.values()):
        raise typer.Exit(1)


@application.command("types")
def print_type_counts(
    corpus: Annotated[list[Path], typer.Argument(help="Files or directories with gold mentions.")],
    pipeline: Annotated[str, typer.Option(help="The pipeline that annotates concepts.")] = "share-lookup",
    from_: Annotated[
        str | None, typer.Option("--from", help="The input format, if the extension is ambiguous.")
    ] = None,
    label: Annotated[list[str] | None, typer.Option(help="Count only gold mentions with this label.")] = None,
) -> None:
    """Count the gold mentions of a corpus by the semantic types of overlapping concepts."""
    annotate = clinicas.load(pipeline)
    options: dict[str, Any] = {"label": label} if label else {}
    gold_documents = clinicas.read(*corpus, format=from_, **options)
    rows = count_types(Example(annotate(Document(gold.text, gold.id, gold.meta)), gold) for gold in gold_documents)
    if not rows:
        raise ClinicasError("the corpus has no gold mentions")
    cells = [
        [_format_types([id]), "" if id == NO_TYPE else id, f"{concepts:,}" if concepts else "-", f"{count:,}"]
        for id, concepts, count in rows
    ]
    print_table("", ["Semantic type", "Id", "Unique concepts", "Occurrences"], cells)


def _format_entry(entry: Entry) -> list[str]:
    return [entry.cui or "-", entry.name, _format_types(entry.semantic_types), " ".join(entry.codes)]


def _format_types(ids: Iterable[str]) -> str:
    return "; ".join(semantic_type.name if (semantic_type := find_type(id)) else id for id in ids)
