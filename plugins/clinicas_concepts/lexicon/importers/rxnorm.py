"""A reader for the ingredients and brand names of an RxNorm release."""

from collections import defaultdict
from collections.abc import Container, Iterator
from pathlib import Path

from clinicas_concepts.lexicon.entry import Entry
from clinicas_concepts.lexicon.importers.umls import create_term, read_rrf_rows

_CONCEPTS_FILE = "RXNCONSO.RRF"
_RXCUI, _SOURCE, _TERM_TYPE, _STRING, _SUPPRESS = 0, 11, 12, 14, 16
_FIRST_RXCUI, _SECOND_RXCUI, _RELATION = 0, 4, 7
_INGREDIENT, _COMBINATION = "IN", "MIN"
_TERM_TYPES = (_INGREDIENT, _COMBINATION, "PIN", "BN")  # the other types are products, with a strength or form
_INGREDIENT_RELATIONS = ("has_tradename", "tradename_of", "has_form", "form_of")
_PHARMACOLOGIC_SUBSTANCE = "T121"


def find_rxnorm_file(path: Path) -> Path | None:
    """Return RXNCONSO.RRF if `path` is that file, or a directory that contains it and is not a UMLS release."""
    if not path.is_dir():
        return path if path.name.upper() == _CONCEPTS_FILE else None
    return None if any(path.rglob("MRCONSO.RRF")) else min(path.rglob(_CONCEPTS_FILE), default=None)


def read_rxnorm(path: Path) -> Iterator[Entry]:
    """`path` is RXNCONSO.RRF. An optional RXNREL.RRF beside it gives the ingredients of brands and salts."""
    rows = {
        row[_RXCUI]: row
        for row in read_rrf_rows(path, 18)
        if row[_SOURCE] == "RXNORM" and row[_TERM_TYPE] in _TERM_TYPES and row[_SUPPRESS] in ("N", "")
    }
    ingredient_ids = {rxcui for rxcui, row in rows.items() if row[_TERM_TYPE] == _INGREDIENT}
    links = _read_ingredient_links(path.with_name("RXNREL.RRF"), ingredient_ids)
    for rxcui, row in rows.items():
        name = row[_STRING]
        if term := create_term(name, name):
            is_generic = row[_TERM_TYPE] in (_INGREDIENT, _COMBINATION)
            ingredients = [name] if is_generic else [rows[linked][_STRING] for linked in links.get(rxcui, ())]
            features = {"ingredient": " / ".join(sorted(map(str.lower, ingredients)))}
            code = f"RXNORM:{rxcui}"
            yield Entry(code, name, None, (_PHARMACOLOGIC_SUBSTANCE,), (code,), terms=(term,), features=features)


def _read_ingredient_links(path: Path, ingredient_ids: Container[str]) -> dict[str, set[str]]:
    """Return the ingredient ids by brand or salt id. A release lists each relation in both directions."""
    links = defaultdict(set)
    for row in read_rrf_rows(path, 16) if path.exists() else ():
        if row[_RELATION] in _INGREDIENT_RELATIONS and row[_SECOND_RXCUI] in ingredient_ids:
            links[row[_FIRST_RXCUI]].add(row[_SECOND_RXCUI])
    return links
