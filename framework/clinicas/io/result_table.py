"""Results as table rows that can be joined with the input table. See docs/formats.md."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import Any, Literal

from clinicas.document.document import Document
from clinicas.document.feature_values import get_feature_targets
from clinicas.document.metadata import remove_free_text
from clinicas.document.records import (
    get_assertion_labels,
    get_concept,
    get_custom_annotations,
    get_record_features,
)
from clinicas.io.annotation_labels import format_features, is_entity_type
from clinicas.io.run_statistics import get_status
from clinicas.util.cell_values import format_cell, get_cell_type
from clinicas.util.errors import ClinicasError, FatalWriterError, require, suggest
from clinicas.util.tables import normalize_header
from clinicas_types import ASSERTION_VALUES, Annotation, Assertable, Code, Column, Mention, Relation, Section, Severity

RowType = Literal["documents", "codes", "mentions", "patients"]
type Row = dict[str, Any]
type DocumentRows = tuple[dict[str, Any], list[Row]]
"""The input cells of one document, and its result rows."""

_LOCATION_COLUMNS = {"section": str, "column": str, "begin": int, "end": int, "spans": list}
_FINDING_COLUMNS = {"codes": list, "descriptions": list, "affirmed": list, "not_affirmed": list}
COLUMNS: dict[RowType, dict[str, type]] = {
    "documents": {"status": str, **_FINDING_COLUMNS, "error": str},
    "patients": {"documents": int, "failed": int, "with_findings": int, **_FINDING_COLUMNS, "ids": list},
    "codes": {
        "rank": int,
        "system": str,
        "code": str,
        "description": str,
        "score": float,
        "evidence": str,
        **_LOCATION_COLUMNS,
    }
    | {"all_evidence": list, "assumed": list, "source": str, "reason": str, "edition": str},
    "mentions": {"type": str, "text": str, "concept": str, "name": str, "affirmed": bool}
    | {value: str if value == "subject" else bool for value in ASSERTION_VALUES}
    | {"cues": list, **_LOCATION_COLUMNS, "score": float, "source": str, "concept_codes": list},
}


@dataclass(frozen=True)
class ResultTableBuilder:
    """Builds the result table with one row per document, code, mention or patient, as selected by `rows`."""

    rows: RowType = "documents"
    no_text: bool = False
    patient_column: str | None = None

    def __post_init__(self) -> None:
        if self.rows not in COLUMNS:
            raise ClinicasError(f"rows cannot be '{self.rows}'. {suggest(self.rows, COLUMNS)}")
        if (self.rows == "patients") != (self.patient_column is not None):
            raise ClinicasError("--rows patients and --patient-column must be used together")

    def build_rows(self, doc: Document) -> DocumentRows:
        """Return the input cells and the result rows of `doc`."""
        input_cells = self._get_input_cells(doc)
        if self.rows == "documents":
            return input_cells, [self._build_document_row(doc)]
        if self.rows == "patients":
            return self._get_patient_cell(doc, input_cells), [self._build_document_row(doc) | {"ids": [doc.id]}]
        if doc.error is not None:
            return input_cells, []
        builder = _AnnotationRowBuilder(doc, self.no_text)
        if self.rows == "codes":
            return input_cells, [builder.build_code_row(code, rank) for rank, code in enumerate(doc.codes, 1)]
        return input_cells, list(map(builder.build_mention_row, [*doc.mentions, *get_custom_annotations(doc)]))

    def _get_input_cells(self, doc: Document) -> dict[str, Any]:
        header, id_column = (doc.origin.header, doc.origin.id_column) if doc.origin else ((), None)
        texts = {column.name: column.text for column in doc.select(Column)} or {"text": doc.text}
        if header and doc.error is not None and not doc.select(Column):
            texts = {}
        meta = remove_free_text(doc.meta) if self.no_text and self.rows != "patients" else doc.meta
        cells = meta | (texts if self.rows == "documents" and not self.no_text else {})
        id_column = id_column or _make_unique_column_name("id", cells)
        if id_column not in header:
            return {id_column: doc.id} | {name: cells[name] for name in header if name in cells} | cells
        cells.setdefault(id_column, doc.id)
        return {name: cells[name] for name in header if name in cells} | cells

    def _build_document_row(self, doc: Document) -> Row:
        annotations = [] if doc.error else [*doc.mentions, *get_custom_annotations(doc)]
        codes = [] if doc.error else doc.codes
        labels = {
            self._format_label(item): getattr(item, "affirmed", True)
            for item in annotations
            if not isinstance(item, Relation | Severity)
        }
        return {
            "status": get_status(doc),
            "codes": [code.code for code in codes],
            "descriptions": [code.description or "" for code in codes],
            "affirmed": [label for label, affirmed in labels.items() if affirmed],
            "not_affirmed": [label for label, affirmed in labels.items() if not affirmed],
            "error": doc.error,
        }

    def _format_label(self, annotation: Annotation) -> str:
        if isinstance(annotation, Mention):
            label = self._get_name(annotation) or "unnamed"
        else:
            name = self._get_name(annotation) if is_entity_type(annotation) else None
            pairs = [pair for pair in format_features(annotation, self.no_text) if not pair.endswith(f"={name}")]
            label = " ".join(filter(None, [type(annotation).__name__, name, *pairs]))
        assertion = ", ".join(get_assertion_labels(annotation)) if isinstance(annotation, Assertable) else ""
        return f"{label} ({assertion})" if assertion else label

    def _get_name(self, annotation: Annotation) -> str | None:
        concept = get_concept(annotation)
        return (concept and concept.name) or (None if self.no_text else " ".join(annotation.text.split()))

    def _get_patient_cell(self, doc: Document, input_cells: dict[str, Any]) -> dict[str, Any]:
        column_name = self.patient_column or ""
        name = next((name for name in input_cells if normalize_header(name) == normalize_header(column_name)), None)
        if name is None and doc.error is None:
            error_class = FatalWriterError if doc.origin and doc.origin.header else ClinicasError
            raise error_class(f"there is no column '{column_name}' to group by. {suggest(column_name, input_cells)}")
        value = input_cells.get(name or "")
        return {column_name: value.strip() if isinstance(value, str) else value}

    def build_table(self, parts: Iterable[DocumentRows]) -> tuple[dict[str, type], Iterator[list[Any]]]:
        """Return the value type of each column, and the rows. `parts` is iterated twice."""
        if self.rows == "patients":
            parts = _group_by_patient(parts)
        input_types: dict[str, set[type]] = {}
        result_columns = dict(COLUMNS[self.rows])
        feature_types: dict[str, set[type]] = {}
        for cells, rows in parts:
            for name, cell in cells.items():
                input_types.setdefault(name, set()).update(() if cell is None else (get_cell_type(cell),))
            for row in rows:
                for name in list(row)[len(result_columns) :]:
                    feature_types.setdefault(name, set()).update(() if row[name] is None else (type(row[name]),))
        result_columns |= {name: _find_common_type(types) for name, types in feature_types.items()}
        input_columns = {name: _find_common_type(types) for name, types in input_types.items()} or {"id": str}
        columns = dict(input_columns)
        for name, cls in result_columns.items():
            columns[_make_unique_column_name(name.removeprefix("."), columns)] = cls
        table = (
            [format_cell(cells.get(name)) if cls is str else cells.get(name) for name, cls in input_columns.items()]
            + [format_cell(row.get(name)) if cls is str else row.get(name) for name, cls in result_columns.items()]
            for cells, rows in parts
            for row in rows
        )
        return columns, table


class _AnnotationRowBuilder:
    """Builds rows for the annotations of one document, with offsets relative to their input column."""

    def __init__(self, doc: Document, no_text: bool) -> None:
        self.text = None if no_text else doc.text
        self.find_section, self.find_column = doc.finder(Section), doc.finder(Column)

    def get_texts(self, spans: Iterable[tuple[int, int]]) -> list[str]:
        return [self.text[begin:end] for begin, end in spans] if self.text else []

    def get_location(self, begin: int, end: int, spans: Iterable[tuple[int, int]]) -> Row:
        section = self.find_section(begin)
        column, begin, end = self._to_column_offsets(begin, end)
        fragments = [self._to_column_offsets(*span) for span in spans]
        labels = [f"{name}:{begin}-{end}" if name else f"{begin}-{end}" for name, begin, end in fragments]
        return {"section": section and section.name, "column": column, "begin": begin, "end": end, "spans": labels}

    def _to_column_offsets(self, begin: int, end: int) -> tuple[str | None, int, int]:
        column = self.find_column(begin)
        return (column.name, begin - column.begin, end - column.begin) if column else (None, begin, end)

    def build_code_row(self, code: Code, rank: int) -> Row:
        texts = self.get_texts(code.spans)
        row = {name: getattr(code, name) for name in ("system", "code", "description", "score", "source", "edition")}
        row |= {"rank": rank, "evidence": next(iter(texts), None), "all_evidence": texts, "assumed": [*code.assumed]}
        row["reason"] = None if self.text is None else code.reason
        return row | (self.get_location(*code.spans[0], code.spans) if code.spans else {})

    def build_mention_row(self, annotation: Annotation) -> Row:
        row: Row = dict.fromkeys(COLUMNS["mentions"])
        row |= self.get_location(annotation.begin, annotation.end, annotation.spans)
        row |= {"type": type(annotation).__name__, "text": " ".join(self.get_texts(annotation.spans)) or None}
        if isinstance(annotation, Assertable):
            row |= {name: getattr(annotation, name) for name in ("affirmed", *ASSERTION_VALUES)}
            # An unlabeled value stays empty, so that it is not read as affirmed.
            row |= {name: None for name in annotation.unlabelled if name in ASSERTION_VALUES}
            if annotation.affirmed and "negated" in annotation.unlabelled:
                row["affirmed"] = None
            row["cues"] = self.get_texts((cue.begin, cue.end) for cue in annotation.cues)
        if concept := get_concept(annotation):
            row |= {"concept": concept.cui, "name": concept.name, "concept_codes": list(concept.codes)}
        if isinstance(annotation, Mention):
            row |= {"score": annotation.score, "source": annotation.source}
        for feature in get_record_features(type(annotation)):
            # The dot distinguishes a feature from a result column with the same name.
            name, value = f".{feature.name}", getattr(annotation, feature.name)
            if feature.is_reference:
                row |= self._describe_targets(name, get_feature_targets(annotation, feature))
            elif feature.name in ("name", "source") and is_entity_type(annotation):
                row[feature.name] = value or row[feature.name]
            elif feature.name in getattr(annotation, "unlabelled", ()) and value == feature.default:
                row[name] = None
            else:
                row[name] = value if isinstance(value, str | int | float | None) else list(value)
        return row

    def _describe_targets(self, name: str, targets: list[Annotation]) -> Row:
        """Return the cells of a reference feature, with which its targets' rows can be found."""
        locations = [self.get_location(target.begin, target.end, target.spans) for target in targets]
        cells = {
            name: [" ".join(self.get_texts(target.spans)) for target in targets] if self.text else [],
            f"{name}_type": [type(target).__name__ for target in targets],
            f"{name}_spans": [span for location in locations for span in location["spans"]],
        }
        return {column: "; ".join(values) or None for column, values in cells.items()}


def _group_by_patient(parts: Iterable[DocumentRows]) -> list[DocumentRows]:
    """Return one row per patient. Each document without a patient id gets a separate row."""
    patients: dict[object, tuple[dict[str, Any], list[Row]]] = {}
    for number, (cells, rows) in enumerate(parts):
        patients.setdefault(format_cell(next(iter(cells.values()))) or number, (cells, []))[1].extend(rows)
    return [(cells, [_merge_document_rows(documents)]) for cells, documents in patients.values()]


def _merge_document_rows(documents: list[Row]) -> Row:
    codes = {code: title for row in documents for code, title in zip(row["codes"], row["descriptions"], strict=True)}
    return {
        "documents": len(documents),
        "failed": sum(row["status"] == "failed" for row in documents),
        "with_findings": sum(bool(row["codes"] or row["affirmed"]) for row in documents),
        "codes": list(codes),
        "descriptions": list(codes.values()),
        **{
            name: list(dict.fromkeys(item for row in documents for item in row[name]))
            for name in ("affirmed", "not_affirmed", "ids")
        },
    }


def _make_unique_column_name(name: str, used_names: Iterable[str]) -> str:
    """Return `name`, prefixed until it differs from all `used_names`, ignoring case."""
    keys = {key.casefold() for key in used_names}
    while name.casefold() in keys:
        name = f"clinicas_{name}"
    return name


def _find_common_type(types: set[type]) -> type:
    return next(iter(types)) if len(types) == 1 else float if types == {int, float} else str


def to_dataframe(
    docs: Document | Iterable[Document],
    rows: RowType = "mentions",
    no_text: bool = False,
    patient_column: str | None = None,
) -> Any:
    """Return `docs` as a pandas DataFrame with the columns of the CSV output. Requires the `tables` extra."""
    pandas = require("pandas", "tables")
    builder = ResultTableBuilder(rows, no_text, patient_column)
    columns, table = builder.build_table(list(map(builder.build_rows, [docs] if isinstance(docs, Document) else docs)))
    frame = pandas.DataFrame(list(table), columns=list(columns), dtype=object)
    dtypes = {name: _select_dtype(cls, name in COLUMNS[rows] or frame[name].hasnans) for name, cls in columns.items()}
    return frame.astype({name: dtype for name, dtype in dtypes.items() if dtype}).infer_objects()


def _select_dtype(cls: type, is_nullable: bool) -> str | None:
    dtypes = {bool: "boolean", int: "Int64"} if is_nullable else {bool: "bool", int: "int64"}
    return "float64" if cls is float else dtypes.get(cls)
