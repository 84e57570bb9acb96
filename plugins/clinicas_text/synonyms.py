"""The synonym normalizer of Crammer et al. (2007), section 3.1.1."""

import gzip
from functools import cached_property, partial
from pathlib import Path

from clinicas import (
    Annotator,
    Document,
    Phrases,
    Source,
    Sources,
    Tokens,
    cached,
    phrase_key,
    read_table,
    resource,
)
from clinicas.components import resolve_source
from clinicas.text import PackedPhrases, pack_phrases
from clinicas.util import PackedMapping, parse_rows
from clinicas_text.phrase_file import DATA_DIRECTORY
from clinicas_types import Term, Token

_NUMBER_NORM = "<num>"
MESH_PATH = DATA_DIRECTORY / "mesh-synonyms.tsv.gz"

type _Entry = tuple[tuple[str, ...], str]


def _build_entries(term: str, synonyms: list[str]) -> list[_Entry]:
    normal = " ".join(word for word in phrase_key(term) if word != ",")
    return [(phrase_key(surface_form), normal) for surface_form in (term, *synonyms)]


def read_mesh_text() -> str:
    return gzip.decompress(MESH_PATH.read_bytes()).decode()


def _read_mesh_entries() -> list[_Entry]:
    rows = [line.split("\t") for line in read_mesh_text().splitlines()]
    entries = [entry for term, *synonyms in rows for entry in _build_entries(term, synonyms)]
    return [(key, normal) for key, normal in entries if key != (normal,)]


def _read_table_entries(path: Path) -> list[_Entry]:
    table = read_table(path, "term", "synonym")
    term, synonym = table.find_column("term") or 0, table.find_column("synonym") or 0

    def parse_row(cells: list[str]) -> list[_Entry]:
        if not (phrase_key(cells[term]) and phrase_key(cells[synonym])):
            raise ValueError("a row needs both a term and a synonym")
        return _build_entries(cells[term], [cells[synonym]])

    return [entry for entries in parse_rows(table, parse_row) for entry in entries]


@resource
def _load_synonyms(sources: tuple[Source, ...]) -> Phrases[str]:
    def pack_tables() -> bytes:
        tables = [_read_table_entries(path) if isinstance(path, Path) else _read_mesh_entries() for path in sources]
        return pack_phrases(entry for table in tables for entry in table)

    paths = [resolve_source(source, MESH_PATH) for source in sources]
    return PackedPhrases(PackedMapping(cached("synonyms", [*paths, Path(__file__)], pack_tables)), str)


class SynonymNormalizer(Annotator):
    """Annotates numbers and synonyms with their normal form. Existing terms are preserved."""

    name = "synonyms"
    needs = (Token,)
    gives = (Term,)

    tables: Sources = ("builtin",)
    """CSV files with the columns `term` and `synonym`. A later table overrides a previous one."""

    @cached_property
    def _synonyms(self) -> Phrases[str]:
        return _load_synonyms(self.tables)

    def process(self, doc: Document) -> None:
        doc.defer(Term, partial(self._find_terms, doc.tokens))

    def _find_terms(self, tokens: Tokens) -> list[Term]:
        norms, begins, ends = tokens.norms, tokens.begins, tokens.ends
        number_indexes = {index for index, norm in enumerate(norms) if norm < ":" and norm >= "0"}
        terms = []
        for start, stop, normal in self._synonyms.find(norms):
            if stop - start > 1 or normal != norms[start]:
                terms.append(Term(begins[start], ends[stop - 1], normal=normal))
                number_indexes.difference_update(range(start, stop))
        return terms + [Term(begins[index], ends[index], normal=_NUMBER_NORM) for index in sorted(number_indexes)]
