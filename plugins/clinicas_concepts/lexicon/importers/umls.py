"""A streaming reader for the English strings of a UMLS release."""

import re
import sqlite3
from collections.abc import Iterator
from contextlib import closing
from itertools import groupby
from operator import itemgetter
from pathlib import Path

from clinicas import ClinicasError, open_text
from clinicas_concepts.lexicon.entry import Entry, MatchConstraint, Term, is_acronym

_CUI, _LANGUAGE, _STATUS, _STRING_TYPE, _IS_PREFERRED = 0, 1, 2, 4, 6
_SOURCE, _CODE, _STRING, _SUPPRESS = 11, 13, 14, 16
_QUALIFIER = re.compile(r" \((disorder|finding|morphologic abnormality|event|situation)\)$|,? NOS$|^\[[DMXV]\] ?")
_LINK_QUERY = "SELECT is_parent, value FROM links WHERE cui = ? ORDER BY rowid"


def read_umls(path: Path, vocabularies: frozenset[str]) -> Iterator[Entry]:
    """`path` is MRCONSO.RRF or its directory, which must contain MRSTY.RRF. An optional MRREL.RRF adds parents."""
    concepts_path = next(path.rglob("MRCONSO.RRF"), path / "MRCONSO.RRF") if path.is_dir() else path
    with closing(sqlite3.connect("")) as database:  # a temporary file, since a release has millions of concepts
        database.execute("CREATE TABLE links (cui TEXT, is_parent INTEGER, value TEXT)")
        database.executemany("INSERT INTO links VALUES (?, ?, ?)", _read_links(concepts_path, vocabularies))
        database.execute("CREATE INDEX links_by_cui ON links (cui)")
        # A release is sorted by CUI.
        for cui, group in groupby(read_rrf_rows(concepts_path, 18), itemgetter(_CUI)):
            english = [row for row in group if row[_LANGUAGE] == "ENG"]
            rows = [row for row in english if row[_SUPPRESS] in ("N", "") and _is_selected(row[_SOURCE], vocabularies)]
            if rows:
                name = _remove_qualifier(max(english, key=_get_preference)[_STRING])
                texts = dict.fromkeys([_remove_qualifier(row[_STRING]) for row in rows])
                codes = dict.fromkeys([f"{row[_SOURCE]}:{row[_CODE]}" for row in rows])
                terms = tuple([term for text in texts if (term := create_term(text, name))])
                links = dict.fromkeys(database.execute(_LINK_QUERY, (cui,)))
                types = tuple([value for is_parent, value in links if not is_parent])
                parents = tuple([value for is_parent, value in links if is_parent])
                yield Entry(cui, name, cui, types, tuple(codes), parents, terms)


def _remove_qualifier(text: str) -> str:
    return _QUALIFIER.sub("", text) if text.endswith((")", "NOS")) or text.startswith("[") else text


def create_term(text: str, name: str) -> Term | None:
    """Return the term for `text`, or None if it is under three characters. Acronyms are case-sensitive."""
    if len(text) < 3:
        return None
    constraint = MatchConstraint(surface_forms=(text,), not_in_uppercase=text.isalpha()) if is_acronym(text) else None
    return Term(text, int(text.lower() != name.lower()), constraint)


def _get_preference(row: list[str]) -> tuple[bool, bool, bool]:
    return row[_STATUS] == "P", row[_STRING_TYPE] == "PF", row[_IS_PREFERRED] == "Y"


def _is_selected(source: str, vocabularies: frozenset[str]) -> bool:
    return not vocabularies or source in vocabularies


def _read_links(concepts_path: Path, vocabularies: frozenset[str]) -> Iterator[tuple[str, int, str]]:
    """Yield (CUI, 0, semantic type) and (CUI, 1, parent CUI)."""
    for row in read_rrf_rows(concepts_path.with_name("MRSTY.RRF"), 6):
        yield row[0], 0, row[1]
    relations_path = concepts_path.with_name("MRREL.RRF")
    for row in read_rrf_rows(relations_path, 16) if relations_path.exists() else ():
        # Only is-a links: other hierarchies include part-of links and groupings.
        if row[3] == "PAR" and row[7] == "inverse_isa" and _is_selected(row[10], vocabularies):
            yield row[0], 1, row[4]


def read_rrf_rows(path: Path, width: int) -> Iterator[list[str]]:
    if not path.is_file():
        raise ClinicasError(f"{path} does not exist. UMLS is read from a directory with MRCONSO.RRF and MRSTY.RRF.")
    with open_text(path) as file:
        for number, line in enumerate(file, 1):
            row = (line if line.isascii() else line.encode(errors="replace").decode()).rstrip("\r\n").split("|")
            if len(row) >= width:
                yield row
            elif line.strip():
                raise ClinicasError(f"{path}, line {number}: expected {width} '|'-separated fields, found {len(row)}")
