"""`clinicas.write`: stores Documents in any output format."""

import logging
import shutil
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

from clinicas.components.registry import get_registry
from clinicas.document.document import Document
from clinicas.io.format_selection import create_format, select_writer_class
from clinicas.io.run_statistics import format_failure
from clinicas.pipeline.pipeline import create_batches
from clinicas.runtime.batch_job import render_batch
from clinicas.runtime.checkpoint import open_checkpoint
from clinicas.runtime.output_publisher import create_publisher
from clinicas.util.errors import ClinicasError, suggest
from clinicas.util.version import VERSION
from clinicas_types import Annotation


def write(
    docs: Document | Iterable[Document],
    path: str | Path,
    format: str | None = None,
    types: Sequence[type[Annotation]] = (),
    **options: Any,
) -> None:
    """Write `docs` to a file, directory or database URL, atomically. `options` are writer parameters, such as `rows`.

    `format` names the writer, by default from the file extension. `types` are custom annotation types to declare.
    An existing `path` is replaced only if it is an unmodified output of Clinicas.
    """
    writer_class = select_writer_class(get_registry().writers, path, format)
    for option in options.keys() - writer_class.get_parameters():
        choices = suggest(option, writer_class.get_parameters())
        raise ClinicasError(f"{writer_class.name} output has no option '{option}'. {choices}")
    writer = create_format(writer_class, options, types)
    writer.prepare()
    publisher = create_publisher(path, writer)
    publisher.validate_output()
    manifest = {"versions": {"clinicas": VERSION}, "output": publisher.describe_writer()}
    directory = publisher.create_checkpoint_directory()
    with open_checkpoint(directory) as checkpoint:
        try:
            total = checkpoint.start_run(manifest, resume=False)
            for batch in create_batches([docs] if isinstance(docs, Document) else docs, _get_size):
                valid_docs = [doc for doc in batch if doc.error is None]
                result = render_batch(writer, batch)
                errors = (format_failure(doc) for doc in valid_docs if doc.error)
                if message := result.fatal_error or next(errors, None):
                    raise ClinicasError(message)
                checkpoint.append_batch(result)
                total.add_statistics(result.statistics)
            summary = {"counts": total.counts, "failures": total.failures, "remarks": total.warnings}
            publisher.publish_outputs(checkpoint, manifest | summary)
        except BaseException:
            shutil.rmtree(directory, ignore_errors=True)
            raise
    shutil.rmtree(directory)
    failures = [f"failed documents: {total.counts['failed']:,}"] if total.counts["failed"] else []
    for line in (*failures, *total.format_warnings()):
        logging.getLogger("clinicas").warning("note: %s", line)


def _get_size(doc: Document) -> int:
    if not isinstance(doc, Document):
        raise ClinicasError(f"write() takes Documents, not a value of type {type(doc).__name__}")
    return len(doc.text)
