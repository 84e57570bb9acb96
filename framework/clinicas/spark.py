"""Annotates a Spark DataFrame. Requires the `spark` extra, and Clinicas installed on every executor."""

import atexit
import hashlib
import io
import shutil
import tempfile
import zipfile
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import Any

import orjson
lazy import pyarrow

from clinicas.document.document import Document
from clinicas.document.records import get_custom_annotations, get_reserved_keys, to_record
from clinicas.pipeline.pipeline import Pipeline, load
from clinicas.pipeline.serialization import save_pipeline
from clinicas.util.errors import ClinicasError, describe_error, require, suggest

__all__ = ["annotate"]

_SPANS_TYPE = "array<array<int>>"
_ASSERTION_FIELDS = (
    "negated boolean, uncertain boolean, historical boolean, conditional boolean, subject string, generic boolean, "
    "affirmed boolean, cues array<struct<span array<int>, effect string>>"
)
_CONCEPT_FIELDS = "concept_codes array<string>, semantic_types array<string>"
_RESULT_SCHEMA = f"""
    mentions array<struct<spans {_SPANS_TYPE}, text string, concept string, name string, {_ASSERTION_FIELDS},
        section string, source string, score double, {_CONCEPT_FIELDS}, type string, features string>>,
    codes array<struct<system string, code string, description string, score double, source string, section string,
        assumed array<string>, evidence {_SPANS_TYPE}, reason string, edition string>>,
    annotations array<struct<type string, spans {_SPANS_TYPE}, text string, features string, {_ASSERTION_FIELDS},
        section string, concept string, name string, {_CONCEPT_FIELDS}>>,
    error string"""

_pipeline_cache: dict[str, Pipeline] = {}


def annotate(frame: Any, pipeline: Pipeline | str | Path, text_column: str = "text") -> Any:
    """Return `frame` with the columns `mentions`, `codes`, `annotations` and `error`, computed from `text_column`."""
    types = require("pyspark.sql.types", "spark")
    pipeline = pipeline if isinstance(pipeline, Pipeline) else load(pipeline)
    pipeline.prepare()
    results = types.StructType.fromDDL(_RESULT_SCHEMA)
    if text_column not in frame.columns:
        raise ClinicasError(f"the DataFrame has no column '{text_column}'. {suggest(text_column, frame.columns)}")
    if not isinstance(frame.schema[text_column].dataType, types.StringType):
        raise ClinicasError(f"the column '{text_column}' must contain strings")
    for name in {column.lower() for column in frame.columns}.intersection(results.names):
        raise ClinicasError(f"the DataFrame already has a column '{name}'. Rename it: the results use that name.")
    arrow_schema = require("pyspark.sql.pandas.types", "spark").to_arrow_schema(results)
    function = partial(_annotate_batches, _pack_pipeline(pipeline), text_column, arrow_schema)
    return frame.mapInArrow(function, types.StructType([*frame.schema, *results]))


def _pack_pipeline(pipeline: Pipeline) -> bytes:
    """Return a zip archive of the descriptor, lexicons, models and plugin files, which Spark sends with the task."""
    packed = io.BytesIO()
    with tempfile.TemporaryDirectory() as temp_directory, zipfile.ZipFile(packed, "w", zipfile.ZIP_DEFLATED) as archive:
        directory = Path(temp_directory).resolve()
        save_pipeline(pipeline, directory)
        files = filter(Path.is_file, sorted(directory.rglob("*")))
        members = {path.relative_to(directory).as_posix(): path for path in files}
        members |= {f"plugins/{path.name}": path for path in pipeline.registry.plugin_files}
        for name, path in members.items():
            # No timestamps, so that the same pipeline has the same digest and workers reuse it.
            archive.writestr(zipfile.ZipInfo(name), path.read_bytes(), zipfile.ZIP_DEFLATED)
    return packed.getvalue()


def _unpack_pipeline(packed: bytes) -> Pipeline:
    key = hashlib.sha256(packed).hexdigest()
    if key not in _pipeline_cache:
        directory = Path(tempfile.mkdtemp(prefix="clinicas-"))
        atexit.register(shutil.rmtree, directory, ignore_errors=True)
        zipfile.ZipFile(io.BytesIO(packed)).extractall(directory)
        _pipeline_cache[key] = load(directory, plugins=sorted(directory.glob("plugins/*")))
    return _pipeline_cache[key]


def _annotate_batches(packed: bytes, text_column: str, results: Any, batches: Iterator[Any]) -> Iterator[Any]:
    pipeline = _unpack_pipeline(packed)
    reads_meta = any(step.when for step in pipeline.steps)
    for batch in batches:
        rows = (batch if reads_meta else batch.select([text_column])).to_pylist()
        docs = pipeline.pipe((_create_document(pipeline, row.pop(text_column), row) for row in rows), keep_going=True)
        added = pyarrow.RecordBatch.from_pylist(list(map(_build_result_row, docs)), schema=results)
        yield pyarrow.RecordBatch.from_arrays(batch.columns + added.columns, names=batch.schema.names + results.names)


def _create_document(pipeline: Pipeline, text: str | None, meta: dict[str, Any]) -> Document:
    try:
        return pipeline.registry.extract_text(Document(text or "", meta=meta))
    except ClinicasError as error:
        return Document.from_error("", describe_error(error))


def _build_result_row(doc: Document) -> dict[str, Any]:
    if doc.error is not None:
        return {"error": doc.error}
    record = to_record(doc)
    items = [*record["mentions"], *record.setdefault("annotations", [])]
    for annotation, item in zip([*doc.mentions, *get_custom_annotations(doc)], items, strict=True):
        if "features" in item:
            # A feature beside `type` may have the name of a field of the schema, and another value type.
            for name in item["features"].keys() - get_reserved_keys(type(annotation)):
                del item[name]
            item["features"] = orjson.dumps(item["features"]).decode()
            item["name"] = item.get("concept_name", item.get("name"))
    return record
