"""Select the reader for a term file: table, cTAKES BSV, OBO, RxNorm or UMLS."""

import gzip
import re
import zlib
from collections.abc import Iterable, Iterator
from pathlib import Path

from clinicas import ClinicasError, limits, open_text
from clinicas_concepts.lexicon.entry import Entry, Term
from clinicas_concepts.lexicon.importers.obo import read_obo
from clinicas_concepts.lexicon.importers.rxnorm import find_rxnorm_file, read_rxnorm
from clinicas_concepts.lexicon.importers.term_table import read_term_table
from clinicas_concepts.lexicon.importers.umls import read_umls
from clinicas_concepts.lexicon.lexicon import Lexicon
from clinicas_concepts.lexicon.store import Store, is_lexicon_file
from clinicas_concepts.semantic_types import find_type


def read_entries(path: Path, base_lexicon: Lexicon, vocabularies: Iterable[str] = ()) -> Iterable[Entry]:
    """Return the entries in `path`. Tables may refer to `base_lexicon`; `vocabularies` filters UMLS strings."""
    extension = path.suffix.lower()
    if is_lexicon_file(path):
        return Store.from_path(path, path.name)
    if rxnorm_path := find_rxnorm_file(path):
        return read_rxnorm(rxnorm_path)
    if path.is_dir() or extension == ".rrf":
        return read_umls(path, frozenset(vocabularies))
    if path.name.lower().endswith((".obo", ".obo.gz")):
        return _read_obo_entries(path)
    if extension == ".bsv":
        return _read_bsv_entries(path)
    if extension in (".csv", ".tsv", ".txt"):
        return read_term_table(path, base_lexicon)
    raise ClinicasError(
        f"{path}: this is not a Clinicas lexicon, or it is damaged. "
        "Terms are read from .csv, .tsv, .txt, .bsv, .obo and .obo.gz files, and from MRCONSO.RRF or RXNCONSO.RRF."
    )


def _read_lines(path: Path) -> Iterator[str]:
    with open_text(path) as file:
        yield from (line.encode(errors="replace").decode() for line in file)


def _read_compressed_lines(path: Path) -> Iterator[str]:
    try:
        with gzip.open(path, "rt", encoding="utf-8-sig", errors="replace") as file:
            size = 0
            while line := file.readline(limits.LINE_CHARACTERS):
                if (size := size + len(line)) > limits.ZIP_BYTES:
                    raise ClinicasError(
                        f"{path}: its uncompressed size exceeds the limit of {limits.ZIP_BYTES:,} bytes"
                    )
                yield line
    except gzip.BadGzipFile, EOFError, zlib.error:
        raise ClinicasError(f"{path}: this is not a gzip file, or it is damaged") from None


def _read_obo_entries(path: Path) -> Iterator[Entry]:
    """Yield entries with exact synonyms only, and the lowest of their CUIs."""
    records = list(read_obo(_read_compressed_lines(path) if path.suffix.lower() == ".gz" else _read_lines(path)))
    if not records:
        raise ClinicasError(f"{path}: no [Term] in this file has an id and a name")
    ids = {record.id: min(record.cuis, default=record.id) for record in records}
    for record in records:
        yield Entry(
            ids[record.id],
            record.name,
            min(record.cuis, default=None),
            codes=tuple(record.codes),
            parents=tuple(ids.get(parent, parent) for parent in record.parents),
            terms=(Term(record.name), *(Term(synonym, rank=1) for synonym in record.synonyms)),
        )


def _read_bsv_entries(path: Path) -> Iterator[Entry]:
    """Parse lines of `CUI|text`, `CUI|TUI|text` or `CUI|TUI|text|preferred name`."""
    rows: dict[str, list[tuple[str, str, str]]] = {}
    for line_number, line in enumerate(_read_lines(path), 1):
        if not line.strip() or line.lstrip().startswith(("//", "#")):
            continue
        id, *cells = (cell.strip() for cell in line.split("|"))
        type_name, text, preferred, *_ = ["", *cells, ""] if len(cells) == 1 else [*cells, "", "", ""]
        digits = re.fullmatch(r"[Cc]?0*([0-9]{1,7})", id)
        semantic_type = find_type(type_name)
        is_local_id = re.fullmatch(r"[A-Za-z_]+[0-9]+", id)
        if not (digits or is_local_id) or not cells or (type_name and not semantic_type):
            raise ClinicasError(f"{path}, line {line_number}: expected CUI|text or CUI|TUI|text|name")
        cui = f"C{digits[1]:0>7}" if digits else id
        rows.setdefault(cui, []).append((semantic_type.id if semantic_type else "", text, preferred))
    for cui, concept_rows in rows.items():
        types, texts, names = (list(dict.fromkeys(filter(None, column))) for column in zip(*concept_rows, strict=True))
        if texts:
            yield Entry(cui, [*names, *texts][0], cui, tuple(types), terms=tuple(map(Term, texts)))
