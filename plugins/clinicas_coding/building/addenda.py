"""Derives an edition from the previous one and the official addenda, which list only billable codes and titles."""

import re
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

from clinicas import ClinicasError
from clinicas.util import read_rows
from clinicas_coding.building.replacements import find_replacement
from clinicas_coding.building.tabular import Rows, insert_dot, normalize_space
from clinicas_coding.code_book import CodeBook, CodeRow, create_book, remove_seventh_character

_CHANGE = re.compile(r"^(Add|Delete|Revise to): +([A-Z][\dA-Z]{2,6}) +(.+)", re.MULTILINE)
_TOTAL = re.compile(r"(\d+) codes in \D*10\D*(\d{4})")


class Annotation(NamedTuple):
    """A row of `FY<year>.csv`."""

    title: str
    equivalent: str
    terms: str


@dataclass(frozen=True)
class Addenda:
    source: str = field(compare=False)
    previous_year: int
    year: int
    billable_count: int
    changes: dict[str, dict[str, str]]
    """The titles by code, for `Add`, `Delete` and `Revise to`."""

    @classmethod
    def parse(cls, text: str, source: str) -> Addenda | None:
        """Return None unless `text` is the addenda of a code list."""
        changes: dict[str, dict[str, str]] = {"Add": {}, "Delete": {}, "Revise to": {}}
        for action, code, title in _CHANGE.findall(text):
            changes[action][insert_dot(code)] = normalize_space(title)
        if not any(changes.values()):
            return None
        if len(totals := _TOTAL.findall(text)) != 2:
            raise ClinicasError(f"{source}: the addenda lack their two closing `N codes in FILE` lines")
        return cls(source, int(totals[0][1]), int(totals[1][1]), int(totals[1][0]), changes)


def load_annotations(year: int) -> dict[str, Annotation]:
    paths = [path for path in [Path(__file__).with_name(f"FY{year}.csv")] if path.exists()]
    return dict(read_rows(paths, lambda code, *cells: (code, Annotation(*cells)), ("code", *Annotation._fields)))


def load_equivalents(year: int) -> dict[str, str]:
    return {code: row.equivalent for code, row in load_annotations(year).items() if row.equivalent}


def apply_addenda(previous_rows: Rows, addenda: Addenda) -> Rows:
    previous, rows, annotations = create_book(previous_rows), dict(previous_rows), load_annotations(addenda.year)
    for code, title in (addenda.changes["Revise to"] | addenda.changes["Add"]).items():
        _add_code(rows, code, title, previous)
    deleted = {previous.get_stem(code): code for code in addenda.changes["Delete"] if code in previous}
    for stem in deleted:
        _delete_leaf(rows, stem)
    _add_headings(rows, [code for code in rows if code not in previous_rows], annotations)
    book = create_book(rows)
    if (count := len(book.get_billable_codes())) != addenda.billable_count:
        raise ClinicasError(
            f"{addenda.source}: the addenda state {addenda.billable_count:,} billable codes, but applying them gives "
            f"{count:,}. They need the tabular list of FY{addenda.previous_year}, after its last update."
        )
    equivalents = load_equivalents(addenda.year)
    for code, annotation in annotations.items():
        if annotation.terms and (predecessor := annotation.equivalent or previous.get_lineage(code)[0]):
            _move_terms(rows, predecessor, code, annotation.terms)
    for stem, code in deleted.items():
        if successor := find_replacement(code, previous, book, equivalents):
            terms = rows.get(stem, previous_rows[stem]).terms
            _move_terms(rows, stem, book.get_stem(successor), terms)
            moved = [new for new, old in equivalents.items() if old == stem]
            _extend_references(rows, stem, moved if stem in rows else [book.get_stem(successor)])
    return rows


def _add_code(rows: Rows, code: str, title: str, previous: CodeBook) -> None:
    definition = previous.get_seventh_definitions(code).get(code[7:], "")
    if not (definition and title.lower().endswith(f", {definition.lower()}")):
        rows[code] = rows.get(code, CodeRow(""))._replace(title=title, billable="1")
        return
    stem = remove_seventh_character(code)
    row = rows.get(stem, CodeRow(""))
    characters = "".join(dict.fromkeys(row.seventh_characters + code[7]))
    rows[stem] = row._replace(title=title[: -len(definition) - 2], billable="", seventh_characters=characters)


def _delete_leaf(rows: Rows, stem: str) -> None:
    """Turn `stem` into a heading if it was subdivided. Otherwise remove it, and the headings that become empty."""
    rows[stem] = rows[stem]._replace(billable="", seventh_characters="")
    while stem and not any(code.startswith(stem) and code != stem for code in rows):
        rows.pop(stem, None)
        stem = stem[:-1]


def _add_headings(rows: Rows, new_codes: list[str], annotations: dict[str, Annotation]) -> None:
    prefixes = {code[:length] for code in new_codes for length in range(3, len(code))} - rows.keys()
    for heading in sorted(prefixes):
        if not heading.endswith((".", "X")):
            titles = [rows[code].title.split() for code in new_codes if code.startswith(heading)]
            shared_words = [word for word in titles[0] if all(word in title for title in titles)]
            derived_title = " ".join(shared_words or titles[0]).rstrip(",")
            rows[heading] = CodeRow((heading in annotations and annotations[heading].title) or derived_title)


def _move_terms(rows: Rows, source: str, target: str, terms: str) -> None:
    moved = terms.split("|")
    if source in rows:
        remaining = [term for term in rows[source].terms.split("|") if term not in moved]
        rows[source] = rows[source]._replace(terms="|".join(remaining))
    rows[target] = rows[target]._replace(terms="|".join(filter(None, [rows[target].terms, *moved])))


def _extend_references(rows: Rows, deleted_code: str, successors: list[str]) -> None:
    """Make the notes that refer to `deleted_code` refer to its `successors` too."""
    for code, row in rows.items() if successors else ():
        for name in ("excludes", "code_first", "additional_codes"):
            if deleted_code in (references := getattr(row, name).split()):
                rows[code] = row = CodeRow(**row._asdict() | {name: " ".join([*references, *successors])})
