"""The work of a worker process: parsing, annotating and rendering one batch."""

import marshal
from collections.abc import Sequence
from dataclasses import dataclass
from time import perf_counter
from typing import NamedTuple

from clinicas.components.formats import Output, Writer
from clinicas.document.document import Document
from clinicas.document.metadata import remove_free_text
from clinicas.io.inputs import InputItem, InputParser
from clinicas.io.run_statistics import RunStatistics
from clinicas.pipeline.pipeline import Pipeline, create_batches
from clinicas.util.debug import print_debug_traceback
from clinicas.util.errors import FatalWriterError, describe_error
from clinicas_types import CodeLabel

type StoredOutput = tuple[str, bytes, dict[str, bytes], dict[str, bytes]]
"""A document's id, then the `part`, `files` and `shared` of its Output."""


class BatchResult(NamedTuple):
    ids: list[str]
    outputs: bytes
    """A StoredOutput for each document. The worker serializes them, so that the main process only copies bytes."""
    statistics: RunStatistics
    fatal_error: str | None


def deserialize_outputs(outputs: bytes) -> list[StoredOutput]:
    return list(marshal.loads(outputs, allow_code=False))


@dataclass(frozen=True)
class BatchJob:
    parser: InputParser
    pipeline: Pipeline
    writer: Writer

    def __call__(self, items: list[InputItem]) -> BatchResult:
        start_time = perf_counter()
        docs = list(map(self.parser.parse, items))
        seconds = {"(reading)": perf_counter() - start_time}
        for doc in docs if self.pipeline.produces_type(CodeLabel) else ():
            if input_code_count := sum(code.source is None for code in doc.codes):
                doc.remark("codes in the input, which are retained in the output", input_code_count)
        for batch in create_batches(docs):
            self.pipeline.annotate(batch, seconds)
        start_time = perf_counter()
        result = render_batch(self.writer, docs)
        result.statistics.seconds = seconds | {"(writing)": perf_counter() - start_time}
        return result

    def create_failure(self, item: InputItem, reason: str) -> BatchResult:
        """Return the result for an `item` that crashed its worker or timed out."""
        _, raw = item
        # A line or row contains its id and columns, and is too simple for parsing to have been the cause.
        doc = self.parser.parse(item) if raw.origin.line else Document.from_error(raw.id, reason, raw.origin)
        doc.error = reason
        return render_batch(self.writer, [doc])


def render_batch(writer: Writer, docs: Sequence[Document]) -> BatchResult:
    """Return the outputs and statistics of `docs`. If rendering one fails, its `error` is set."""
    _warn_of_omissions(writer, docs)
    outputs: list[StoredOutput] = []
    shared_names: set[str] = set()
    fatal_error = None
    try:
        for doc in docs:
            output = _render_document(writer, doc)
            shared = {name: data for name, data in output.shared.items() if name not in shared_names}
            shared_names.update(shared)
            outputs.append((str(doc.id), output.part, dict(output.files), shared))
    except FatalWriterError as error:
        fatal_error = str(error)
    statistics = RunStatistics()
    for doc in docs:
        statistics.add_document(doc)
    return BatchResult([doc.id for doc in docs], marshal.dumps(outputs, allow_code=False), statistics, fatal_error)


def _warn_of_omissions(writer: Writer, docs: Sequence[Document]) -> None:
    for doc in docs if getattr(writer, "no_text", False) else ():
        for name in doc.meta.keys() - remove_free_text(doc.meta).keys():
            doc.remark(f"cells that --no-text omits, since they may be note text: {str(name)[:40]}")
    for doc in () if writer.supports_views else docs:
        if (other_views := doc.views[1:]) and any(doc.view(name).types for name in other_views):
            doc.remark(f"documents with annotations on other views, which {writer.name} omits (xmi retains them)")


def _render_document(writer: Writer, doc: Document) -> Output:
    if doc.error is None:
        try:
            return _validate_output(writer.render(doc))
        except FatalWriterError:
            raise
        except Exception as error:
            doc.error = f"it cannot be written as {writer.name}: {describe_error(error)}"
            print_debug_traceback(error, f"writer '{writer.name}' failed on document {doc.id}")
    try:
        return writer.render_failure(doc)
    except Exception as error:
        print_debug_traceback(error, f"writer '{writer.name}' failed on the error record of {doc.id}")
        return Output()


def _validate_output(output: Output) -> Output:
    for data in (output.part, *output.files.values(), *output.shared.values()):
        if not isinstance(data, bytes):
            raise FatalWriterError("a writer's Output must contain bytes. Encode its text.")
    return output
