"""Reads the rows of a lexicon's term table that give their term a code."""

import re
from collections.abc import Iterable, Iterator
from pathlib import Path

from clinicas import read_table
from clinicas.util import parse_rows
from clinicas_coding.code_book import ICD9, ICD10, CodeBook

_TERM_HEADERS = ("term", "terms", "text", "phrase")
_TABLE_EXTENSIONS = (".csv", ".tsv", ".txt")
_BARE_ICD10_CODE = re.compile(r"[A-Z]\d[0-9A-Z](\.?[0-9A-Z]{1,4})?")


def read_coded_terms(sources: Iterable[Path | str], code_book: CodeBook) -> Iterator[tuple[str, str]]:
    """Yield the term and the billable code of each row that has exactly one code for `code_book`."""
    for path in sources:
        if isinstance(path, Path) and path.suffix.lower() in _TABLE_EXTENSIONS:
            yield from filter(None, _read_table(path, code_book))


def _read_table(path: Path, code_book: CodeBook) -> Iterator[tuple[str, str] | None]:
    table = read_table(path, _TERM_HEADERS)
    headers = (_TERM_HEADERS, (code_book.system,), ("codes", "code"), (ICD10,))
    indexes = [table.find_column(*names) for names in headers]

    def parse_row(cells: list[str]) -> tuple[str, str] | None:
        term, own_code, references, icd10 = ("" if index is None else cells[index].strip() for index in indexes)
        codes = [code.strip() for code in re.split(r"[;|]", references.upper())]
        icd10_codes = [code.removeprefix("ICD10CM:") for code in codes if code.startswith("ICD10CM:")]
        icd10 = icd10.upper() or next(filter(_BARE_ICD10_CODE.fullmatch, codes), "")
        if own_code or (icd10 and code_book.system == ICD10):
            if not (code := code_book.resolve_billable(own_code.upper() or icd10)):
                raise ValueError(f"{own_code or icd10} is not a billable code of {code_book.system}")
            return term, code
        # A prefixed code is a cross-reference, which need not be billable.
        icd10 = icd10 or (icd10_codes[0] if len(icd10_codes) == 1 else "")
        code = code_book.map_from_icd10(icd10) if icd10 and code_book.system in (ICD9, ICD10) else None
        return (term, code) if code else None

    return parse_rows(table, parse_row)
