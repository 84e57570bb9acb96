"""Build the built-in lexicon."""

import lzma
from collections.abc import Iterator
from dataclasses import asdict
from itertools import chain
from operator import methodcaller
from pathlib import Path
from typing import Annotated

import orjson
import typer

from clinicas.util import write_atomically
from clinicas_concepts.building.concept_merger import CURATED, LABEL, ConceptMerger, get_term_key
from clinicas_concepts.building.curated_cuis import assign_curated_cuis
from clinicas_concepts.building.curated_terms import (
    TERMS_DIRECTORY,
    add_contexts,
    add_curated_terms,
    add_shorthand,
    read_curated_cui_names,
    read_lines,
    remove_excluded_links,
)
from clinicas_concepts.building.semantic_type_rules import assign_types
from clinicas_concepts.building.sources import Sources
from clinicas_concepts.building.term_filter import filter_terms
from clinicas_concepts.lexicon.entry import Entry, Term
from clinicas_concepts.lexicon.loader import BUILTIN_LEXICON_PATH
from clinicas_concepts.misspellings import BUILTIN_SPELLINGS_PATH, Spellings

_MIN_TARGET_VOTES = 3 * LABEL


def merge_sources(sources: Sources) -> ConceptMerger:
    merger = ConceptMerger()
    ontologies = sources.read_ontologies()
    mesh, tree_numbers = sources.read_mesh()
    cui_names = sources.read_cui_names()
    merger.add_ontologies(ontologies, cui_names, read_curated_cui_names())
    merger.add_without_cui([*mesh, *sources.read_icd()])
    merger.add_cuis(cui_names)
    merger.link_parents()
    assign_types(list(merger.by_id.values()), ontologies, tree_numbers)
    filter_terms(merger, sources.read_gene_symbols())
    add_curated_terms(merger)
    merger.merge_duplicates()
    merger.link_by_name()
    remove_excluded_links(merger)
    assign_curated_cuis(merger)
    add_shorthand(merger)
    add_contexts(merger)
    return merger


def create_entries(merger: ConceptMerger) -> Iterator[Entry]:
    """Yield the entries in descending order of source record count."""
    ranked = {key: sorted(builders, key=methodcaller("get_rank_key", key)) for key, builders in merger.by_key.items()}
    for builder in sorted(merger.by_id.values(), key=lambda builder: (-len(builder.records), builder.id)):
        yield Entry(
            builder.id,
            builder.name[0].upper() + builder.name[1:],
            builder.cui,
            semantic_types=(builder.semantic_type,) if builder.semantic_type else (),
            codes=tuple(builder.codes),
            parents=tuple(dict.fromkeys(parent.id for parent in builder.parents if parent is not builder)),
            terms=tuple(
                Term(text, ranked[key].index(builder), builder.constraints.get(key))
                for key, text in builder.surface_forms.items()
            ),
            blocked=builder.semantic_type is None,
        )


def create_spellings(merger: ConceptMerger) -> Spellings:
    """Return a corrector for the words of curated terms, and for one-word names that several sources share."""
    target_keys = [
        key
        for key, builders in merger.by_key.items()
        if any(builder.votes[key] >= (CURATED if len(key) > 1 else _MIN_TARGET_VOTES) for builder in builders)
    ]
    valid_words = get_term_key(" ".join(read_lines(TERMS_DIRECTORY / "valid-words.txt")))
    return Spellings.from_words(chain.from_iterable(target_keys), set(chain(valid_words, *merger.by_key)))


def build_lexicon(wheels: Annotated[Path, typer.Argument(help="The directory for the terminologies' wheels.")]) -> None:
    merger = merge_sources(Sources(wheels))
    entries = list(create_entries(merger))
    with write_atomically(BUILTIN_SPELLINGS_PATH) as temp_path:
        temp_path.write_bytes(orjson.dumps(asdict(create_spellings(merger)), option=orjson.OPT_APPEND_NEWLINE))
    with write_atomically(BUILTIN_LEXICON_PATH) as temp_path:
        rows = b"".join(orjson.dumps(entry.to_row()) + b"\n" for entry in entries)
        temp_path.write_bytes(lzma.compress(rows, preset=3))
    cui_count = sum(entry.cui is not None for entry in entries)
    term_count = sum(len(entry.terms) for entry in entries)
    print(f"{len(entries):,} concepts, {cui_count:,} with a CUI, and {term_count:,} terms")


if __name__ == "__main__":
    typer.run(build_lexicon)
