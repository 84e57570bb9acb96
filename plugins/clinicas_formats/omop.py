"""The NOTE_NLP table of the OMOP Common Data Model, version 5.4."""

import re
import zlib
from collections.abc import Iterable, Iterator
from datetime import date
from functools import cached_property
from pathlib import Path
from typing import Any

import orjson
from pydantic import Field

from clinicas import (
    ClinicasError,
    DataPath,
    Document,
    FolderWriter,
    Output,
    get_concept,
    get_custom_annotations,
    get_custom_features,
)
from clinicas.util import VERSION, write_csv
from clinicas_types import ASSERTION_VALUES, Annotation, Assertable, Medication, Mention, Relation, Section
lazy from clinicas_formats.omop_vocabulary import AthenaVocabulary, ConceptKey

COLUMNS = (
    "note_nlp_id",
    "note_id",
    "section_concept_id",
    "snippet",
    "offset",
    "lexical_variant",
    "note_nlp_concept_id",
    "note_nlp_source_concept_id",
    "nlp_system",
    "nlp_date",
    "nlp_datetime",
    "term_exists",
    "term_temporal",
    "term_modifiers",
)
_SNIPPET_CONTEXT = 40
_TEXT_WIDTH, _MODIFIERS_WIDTH = 250, 2000
_MAX_ID = 2**31 - 1
# A database would store the apostrophe that escapes a spreadsheet formula, so these characters are removed instead.
_FORMULA_PREFIX = re.compile(r"^[-+=@＝＋－＠ ]+")


class OmopWriter(FolderWriter):
    """NOTE_NLP.csv for OMOP CDM 5.4: a row for each mention. CUIs and codes are in `term_modifiers`."""

    name = "omop"

    no_text: bool = False
    """Omit note text from the output."""

    athena: DataPath | None = None
    """The directory of an Athena vocabulary download. Without it, every concept id is 0."""
    first_id: int | None = Field(default=None, ge=1, le=_MAX_ID)
    """The `note_nlp_id` of the first row. By default it is derived from the rows, so it differs between batches."""

    @cached_property
    def _vocabulary(self) -> AthenaVocabulary | None:
        return AthenaVocabulary(self.athena) if self.athena else None

    def render(self, doc: Document) -> Output:
        find_section = doc.finder(Section)
        codes_by_offset: dict[int, list[str]] = {}
        for code in doc.codes:
            for begin, _ in code.spans:
                codes_by_offset.setdefault(begin, []).append(f"{code.system}:{code.code}")
        rows = []
        for annotation in (*doc.mentions, *get_custom_annotations(doc)):
            if isinstance(annotation, Relation):
                doc.remark("relations, which NOTE_NLP cannot store")
                continue
            section, codes = find_section(annotation.begin), codes_by_offset.get(annotation.begin, ())
            modifiers = {"section": section and section.name, "codes": " ".join(codes)}
            rows.append(self._build_row(doc, annotation, modifiers))
        if rows and not doc.id.isdecimal():
            doc.remark("documents whose id is not the integer that OMOP's note_id must be")
        if doc.codes:
            doc.remark("document codes, which NOTE_NLP stores only as modifiers of their mentions", len(doc.codes))
        return Output(orjson.dumps(rows))

    def _build_row(self, doc: Document, annotation: Annotation, modifiers: dict[str, Any]) -> dict[str, Any]:
        concept = get_concept(annotation)
        name = (concept and concept.name) or type(annotation).__name__
        status = annotation.status if isinstance(annotation, Medication) else None
        is_absent = annotation.get("affirmed") is False or status == "allergy"
        type_name = "Mention" if isinstance(annotation, Mention) else type(annotation).__name__
        snippet = doc.text[max(0, annotation.begin - _SNIPPET_CONTEXT) : annotation.end + _SNIPPET_CONTEXT]
        if isinstance(annotation, Mention):
            features = {"cui": annotation.get("concept.cui")}
        else:
            cls = type(annotation)
            features = {"type": cls.__name__} | {"cui": concept and concept.cui}
            features |= {key: _format_modifier(annotation.get(key)) for key in get_custom_features(cls)}
        unlabeled = annotation.unlabelled if isinstance(annotation, Assertable) else ASSERTION_VALUES
        values = {key: str(annotation.get(key)).lower() for key in ASSERTION_VALUES if key not in unlabeled}
        pairs = [f"{key}={value}" for key, value in (values | features | modifiers).items() if value not in (None, "")]
        return {
            "concept": [type_name, (concept.name or "").lower(), [*concept.codes]] if concept and self.athena else None,
            "note_id": doc.id,
            "snippet": None if self.no_text else _format_text(snippet),
            "offset": annotation.begin,
            "lexical_variant": _format_text("" if self.no_text else annotation.text) or _format_text(name),
            "term_exists": "N" if is_absent else None if "negated" in unlabeled else "Y",
            "term_temporal": "past" if annotation.get("historical") or status == "stopped" else "present",
            "term_modifiers": ";".join(pairs)[:_MODIFIERS_WIDTH],
        }

    def finish(self, parts: Iterable[bytes], directory: Path) -> None:
        with (directory / "NOTE_NLP.csv").open("wb") as file:
            write_csv(file, COLUMNS, ([row.get(name) for name in COLUMNS] for row in self._complete_rows(parts)))

    def _complete_rows(self, parts: Iterable[bytes]) -> Iterator[dict[str, Any]]:
        """Yield the rows of `parts` with their ids. `parts` is iterated more than once."""
        concept_ids = {}
        if self._vocabulary:
            keys = {_parse_key(row["concept"]) for part in parts for row in orjson.loads(part) if row["concept"]}
            concept_ids = self._vocabulary.map_concepts(keys)
        constants = {"nlp_system": f"Clinicas {VERSION}", "nlp_date": date.today().isoformat()}
        first_id = self.first_id or _derive_first_id(parts)
        for id, row in enumerate((row for part in parts for row in orjson.loads(part)), first_id):
            if id > _MAX_ID:
                raise ClinicasError(
                    f"note_nlp_id exceeds {_MAX_ID:,}, the largest integer of the CDM. Lower --first-id."
                )
            standard_id, source_id = concept_ids[_parse_key(row["concept"])] if row["concept"] else (0, 0)
            ids = {"note_nlp_id": id, "note_nlp_concept_id": standard_id, "note_nlp_source_concept_id": source_id}
            yield row | constants | ids | {"section_concept_id": 0}


def _derive_first_id(parts: Iterable[bytes]) -> int:
    """Return a hash of `parts` that leaves an id for each of their rows."""
    checksum = row_count = 0
    for part in parts:
        checksum, row_count = zlib.crc32(part, checksum), row_count + len(orjson.loads(part))
    return 1 + checksum % max(_MAX_ID - row_count, 1)


def _parse_key(fields: list[Any]) -> ConceptKey:
    return ConceptKey(fields[0], fields[1], tuple(fields[2]))


def _format_text(text: str) -> str:
    return _FORMULA_PREFIX.sub("", " ".join(text.split()))[:_TEXT_WIDTH]


def _format_modifier(value: object) -> object:
    return "|".join(map(str, value)) if isinstance(value, list | tuple) else value
