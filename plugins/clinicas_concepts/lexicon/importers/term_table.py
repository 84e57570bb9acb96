"""CSV and TSV term tables, with one term per row."""

import re
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

from clinicas import normalize_header, read_table
from clinicas.util import parse_rows, parse_yes_no
from clinicas_concepts.lexicon.entry import CUI, Entry, MatchConstraint, Term, compute_term_key
from clinicas_concepts.lexicon.importers.obo import normalize_code
from clinicas_concepts.lexicon.lexicon import Lexicon
from clinicas_concepts.semantic_types import find_type, parse_type_id

_COLUMNS = {
    "term": ("term", "terms", "text", "phrase"),
    "concept": ("concept", "cui", "concept id"),
    "name": ("name", "preferred name"),
    "types": ("semantic type", "semantic types", "tui"),
    "codes": ("codes", "code"),
    "ICD10CM": ("ICD-10-CM",),
    "ICD9CM": ("ICD-9-CM",),
    "parents": ("parent", "parents"),
    "case": ("case sensitive",),
    "block": ("block", "blocked"),
}
_BARE_ICD10_CODE = re.compile(r"(?i)[A-Z]\d[0-9A-Z](\.?[0-9A-Z]{1,4})?")
_EXTRA_BOOLEANS = frozendict({"": False, "x": True})


def read_term_table(path: Path, base_lexicon: Lexicon) -> Iterator[Entry]:
    table = read_table(path, _COLUMNS["term"])
    indexes = {column: table.find_column(*headings) for column, headings in _COLUMNS.items()}

    def parse_row(cells: list[str]) -> Entry:
        cells = [cell.replace("\0", "").strip().encode(errors="replace").decode() for cell in cells]
        row = {column: "" if index is None else cells[index] for column, index in indexes.items()}
        features = dict(zip(map(normalize_header, table.header), cells, strict=False))
        return replace(_parse_entry(row, base_lexicon), features=features)

    return parse_rows(table, parse_row)


def _parse_entry(row: dict[str, str], base_lexicon: Lexicon) -> Entry:
    text = " ".join(row["term"].split())
    if not compute_term_key(text):
        raise ValueError("the term is empty")
    is_case_sensitive = parse_yes_no(row["case"], "case sensitive", _EXTRA_BOOLEANS)
    term = Term(text, constraint=MatchConstraint(surface_forms=(text,)) if is_case_sensitive else None)
    if parse_yes_no(row["block"], "block", _EXTRA_BOOLEANS):
        return Entry(f"BLOCKED:{text}", text, terms=(term,), blocked=True)
    concept = _resolve_concept(row["concept"], row["name"] or text, base_lexicon)
    types = [row["types"]] if find_type(row["types"]) else _split_list(row["types"])
    parents = [_resolve_parent_id(parent, base_lexicon) for parent in _split_list(row["parents"])]
    return replace(
        concept,
        name=row["name"] or concept.name,
        semantic_types=tuple(map(parse_type_id, types)) or concept.semantic_types,
        codes=tuple(dict.fromkeys([*_parse_codes(row), *concept.codes])),
        parents=(*parents, *concept.parents),
        terms=(term,),
    )


def _parse_codes(row: dict[str, str]) -> list[str]:
    codes = [f"{system}:{row[system].upper()}" for system in ("ICD10CM", "ICD9CM") if row[system]]
    for code in _split_list(row["codes"]):
        codes.append(f"ICD10CM:{code.upper()}" if _BARE_ICD10_CODE.fullmatch(code) else normalize_code(code))
    return codes


def _resolve_concept(reference: str, name: str, base_lexicon: Lexicon) -> Entry:
    """Return the concept of `base_lexicon` for `reference` (a CUI, code or name), or else a new concept."""
    if concept := base_lexicon.resolve_reference(reference or name):
        return concept
    if CUI.fullmatch(reference):
        return Entry(reference.upper(), name, reference.upper())
    if re.fullmatch(r"[Cc][0-9]+", reference):
        raise ValueError(f"'{reference}' is not a CUI, which is a C and seven digits")
    if re.fullmatch(r"\S+:\S+", reference):
        return Entry(normalize_code(reference), name, codes=(normalize_code(reference),))
    return Entry(f"TERM:{(reference or name).lower()}", reference or name)


def _resolve_parent_id(reference: str, base_lexicon: Lexicon) -> str:
    if concept := base_lexicon.resolve_reference(reference):
        return concept.id
    raise ValueError(f"unknown concept '{reference}'. A parent must be in an earlier lexicon")


def _split_list(cell: str) -> list[str]:
    return [item.strip() for item in re.split(r"[;|]", cell) if item.strip()]
