"""Runs a cohort query over JSON Lines results, or over notes that it annotates first."""

import gzip
import zlib
from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import closing
from dataclasses import dataclass, field
from functools import partial
from itertools import chain, islice
from pathlib import Path
from typing import Any

import orjson

from clinicas import ClinicasError, Document, Pipeline, load, read, to_record
from clinicas_cohorts.database import Database
from clinicas_cohorts.evaluation import Evaluator
from clinicas_cohorts.findings import load_batches
from clinicas_cohorts.notes import NoteOptions, NotePartitions
from clinicas_cohorts.plan import FIXED_COLUMNS, QueryPlan, read_query
from clinicas_cohorts.records import RecordDecoder
from clinicas_types import Code, CodeLabel

_SAMPLE_NOTE_COUNT = 1000
_MAX_RECORD_BYTES = 64 << 20


@dataclass
class Cohort:
    columns: list[str] = field(default_factory=list)
    rows: list[tuple[Any, ...]] = field(default_factory=list)
    member_count: int = 0
    patient_count: int = 0
    warnings: list[str] = field(default_factory=list)
    failures: list[str] = field(default_factory=list)
    """The notes that could not be read or annotated. The query does not see them."""


def select_cohort(
    query: str | Path,
    *inputs: Any,
    pipeline: str | Path | Pipeline = "entities",
    patient_column: str | None = None,
    by_note: bool = False,
    date_column: str | None = None,
    day_first: bool | None = None,
    all_patients: bool = False,
    no_text: bool = False,
    workers: int = 1,
    **reader_options: Any,
) -> Cohort:
    """Return the patients of `inputs` who meet the YAML file `query`. The parameters are those of `clinicas cohort`."""
    file, criteria = read_query(Path(query))
    if not isinstance(pipeline, Pipeline):
        # A cohort concerns all of a patient's conditions, and not only those that a visit addressed.
        pipeline = load(pipeline, ["rule-coder.scope=all"] if pipeline in ("entities", "clinical") else ())
    plan = QueryPlan(file, criteria, pipeline)
    options = NoteOptions(patient_column, by_note, date_column, day_first)
    result = Cohort([*FIXED_COLUMNS, *(name for leaf in plan.leaves for name in (leaf.name, f"{leaf.name} evidence"))])
    paths = [_find_result_files(source) for source in inputs]
    line_sources: list[tuple[object, Iterator[bytes]]] = [(path, _read_lines(path)) for path in chain(*paths)]
    if note_sources := [source for source, files in zip(inputs, paths, strict=True) if not files]:
        if any(leaf.annotation_type is Code for leaf in plan.leaves) and not pipeline.produces_type(CodeLabel):
            raise ClinicasError("the query tests codes, but the pipeline assigns none")
        docs = _validate_columns(read(*note_sources, keep_going=True, **reader_options), plan, options)
        line_sources.append(("the annotated notes", _annotate_notes(docs, pipeline, workers, result)))
    list_keys = sorted({leaf.list_key for leaf in plan.leaves if leaf.list_key})
    decoder = RecordDecoder(list_keys, partial(options.is_key_used, plan=plan))
    batches = decoder.decode_batches(line_sources)
    first_batch = next(batches)  # forks the pipeline's workers before DuckDB starts its threads
    with closing(Database(plan.parameters)) as database:
        load_batches(database, plan, chain([first_batch], batches), no_text)
        if not decoder.note_count:
            raise ClinicasError("the input has no notes")
        if "annotations" in list_keys and any(paths) and not decoder.has_annotations:
            raise ClinicasError(
                "the query tests a type other than Mention, but the results have only mentions and codes. "
                "Pass the notes instead, or the results of `clinicas run entities`."
            )
        partitions = NotePartitions(database, plan, options, sorted(decoder.meta_keys))
        evaluator = Evaluator(database, plan, all_patients)
        for _ in partitions.load_each():
            evaluator.evaluate_partition()
    result.rows, result.patient_count = evaluator.get_rows(), partitions.patient_count
    result.member_count = sum(row[1] for row in result.rows)
    result.warnings += [*partitions.get_warnings(), *evaluator.get_warnings()]
    return result


def _find_result_files(source: object) -> list[Path]:
    """Return the files of `source` if it is JSON Lines output of Clinicas, or a directory of such files."""
    if not isinstance(source, str | Path):
        return []
    path = Path(source)
    files = sorted(path.rglob("*")) if path.is_dir() else [path]
    files = [file for file in files if file.is_file() and not file.name.endswith(".manifest.json")]
    return files if all(map(_is_result_file, files)) else []


def _is_result_file(path: Path) -> bool:
    if not path.name.lower().removesuffix(".gz").endswith((".jsonl", ".ndjson")):
        return False
    try:
        return any(map(_is_annotated, map(orjson.loads, islice(_read_lines(path), _SAMPLE_NOTE_COUNT))))
    except ValueError, ClinicasError:  # the reader of notes reports the cause
        return False


def _read_lines(path: Path) -> Iterator[bytes]:
    try:
        with gzip.open(path) if path.suffix == ".gz" else path.open("rb") as file:
            while line := file.readline(_MAX_RECORD_BYTES):
                if len(line) == _MAX_RECORD_BYTES:
                    raise ClinicasError(f"{path}: a record exceeds the limit of {_MAX_RECORD_BYTES >> 20} MB")
                yield line
    except (OSError, EOFError, zlib.error) as error:
        raise ClinicasError(f"{path}: {getattr(error, 'strerror', None) or 'this gzip file is damaged'}") from None


def _is_annotated(record: object) -> bool:
    """`clinicas convert` writes the same keys as a pipeline, but with no annotations."""
    if not (isinstance(record, dict) and record.keys() >= {"id", "text", "meta", "mentions", "codes"}):
        return False
    return record["text"] is None or any(map(record.get, ("mentions", "codes", "annotations")))


def _validate_columns(docs: Iterator[Document], plan: QueryPlan, options: NoteOptions) -> Iterator[Document]:
    """Report a missing column before the notes are annotated, and not after."""
    sample = list(islice(docs, _SAMPLE_NOTE_COUNT))
    if readable := [doc for doc in sample if not doc.error]:
        options.select_keys(sorted({key for doc in readable for key in doc.meta}), plan)
    return chain(sample, docs)


def _annotate_notes(docs: Iterable[Document], pipeline: Pipeline, workers: int, result: Cohort) -> Iterator[bytes]:
    """Yield the record of each of `docs`, and add the failures and the reader's warnings to `result`."""
    remarks, has_records = Counter[str](), False
    for doc in pipeline.pipe(_count_remarks(docs, remarks), workers, keep_going=True):
        if doc.error:
            result.failures.append(f"{doc.id}: {doc.error}")
        else:
            has_records = True
            yield orjson.dumps(to_record(doc) | {"text": None}, default=str)
    if result.failures and not has_records:
        raise ClinicasError(f"no note could be annotated. {result.failures[0]}")
    result.warnings += [f"{message}: {count:,}" for message, count in remarks.items()]


def _count_remarks(docs: Iterable[Document], remarks: Counter[str]) -> Iterator[Document]:
    """Yield `docs`, and add the warnings of their reader to `remarks`."""
    for doc in docs:
        remarks.update(doc.remarks)
        yield doc
