"""Builds a code book from the parts of an official download."""

from collections.abc import Callable, Iterator
from datetime import date

from clinicas import ClinicasError
from clinicas_coding.building.addenda import apply_addenda, load_equivalents
from clinicas_coding.building.alphabetic_index import read_drug_table, read_index, read_neoplasm_table
from clinicas_coding.building.download import Download, PartName
from clinicas_coding.building.replacements import find_replacements
from clinicas_coding.building.tabular import Element, Rows, read_tabular_list
from clinicas_coding.code_book import ICD10, CodeBook, create_book, load_code_book, serialize_book
from clinicas_coding.editions import BUILTIN_EDITIONS, Edition

# In ascending order of priority.
_TERM_READERS: dict[PartName, Callable[[Element], Iterator[tuple[str, str]]]] = {
    "external cause index": read_index,
    "neoplasm table": read_neoplasm_table,
    "alphabetic index": read_index,
}


def build_book(download: Download) -> dict[str, str]:
    """Return the keys and values of the code book file for `download`."""
    edition, rows = _read_base_edition(download)
    sources = [load_code_book(ICD10, edition=builtin.name) for builtin in BUILTIN_EDITIONS]
    for addenda in sorted(download.addenda, key=lambda addenda: (addenda.year, addenda.previous_year)):
        book = create_book(rows)
        # A download includes the addenda that led to it, which its tabular list already reflects.
        if addenda.year >= edition.last_day.year and not all(code in book for code in addenda.changes["Add"]):
            rows = apply_addenda(rows, addenda)
            edition = _create_edition(addenda.year, is_april_update=addenda.previous_year == addenda.year)
            sources.append(book)
    book, equivalents = create_book(rows), load_equivalents(BUILTIN_EDITIONS[-1].last_day.year)
    replacements: dict[str, str] = {}
    for source in sources:
        replacements |= find_replacements(source, book, equivalents)
    terms = {
        phrase: replacements.get(code, code)
        for name, read_terms in _TERM_READERS.items()
        if name in download.parts
        for phrase, code in reversed(list(read_terms(download.parts[name].root)))
        if code in book or code in replacements
    }
    substances = _read_substances(download, book, replacements)
    return serialize_book(edition, rows, replacements=replacements, index=terms, substances=substances)


def _create_edition(year: int, is_april_update: bool) -> Edition:
    edition = Edition.from_fiscal_year(year)
    return Edition(f"{edition.name} (April {year})", date(year, 4, 1), edition.last_day) if is_april_update else edition


def _read_base_edition(download: Download) -> tuple[Edition, Rows]:
    """Return the tabular list of `download`, or else the built-in edition that its other parts extend."""
    if tabular := download.parts.get("tabular list"):
        try:
            rows = read_tabular_list(tabular.root)
        except ValueError as error:
            raise ClinicasError(f"{tabular.source}: {error}") from None
        if not rows:
            raise ClinicasError(f"{tabular.source}: the tabular list has no codes")
        # Only the file name distinguishes an April update.
        return _create_edition(tabular.year, "april" in tabular.source.rpartition("/")[2].lower()), rows
    years = [addenda.previous_year for addenda in download.addenda] or [part.year for part in download.parts.values()]
    if not years:
        raise ClinicasError("the inputs contain no ICD-10-CM XML file and no code addenda. PDF files are not read.")
    if (edition := Edition.from_fiscal_year(min(years))) not in BUILTIN_EDITIONS:
        raise ClinicasError(f"{edition.name} is not built in, so the inputs must include its tabular list as XML")
    book = load_code_book(ICD10, edition=edition.name)
    return book.period, {code: book.get_row(code) for code in book}


def _read_substances(download: Download, book: CodeBook, replacements: dict[str, str]) -> dict[str, str]:
    substances: dict[str, str] = {}
    for name, code in read_drug_table(download.parts["drug table"].root) if "drug table" in download.parts else ():
        # The last character of the stem is the intent.
        if (stem := book.get_stem(replacements.get(code, code))) in book and stem.endswith("1"):
            substances.setdefault(name, stem[:-1])
    return substances
