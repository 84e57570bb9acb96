"""Runs a pipeline over input files in worker processes, writing to a stream or to a resumable output path."""

import platform
import shutil
import sys
import time
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field
from datetime import UTC, datetime
from importlib import metadata
from itertools import islice
from pathlib import Path
from typing import Any, BinaryIO

from clinicas.components.formats import FileWriter, Writer
from clinicas.components.plugins import BUILTIN_PACKAGE
from clinicas.io.duplicate_ids import DUPLICATE_ID_WARNING, DuplicateIdDetector
from clinicas.io.inputs import INPUT_DIRECTORIES_KEY, TEXT_READER, InputItem, Inputs
from clinicas.io.run_statistics import RunStatistics
from clinicas.pipeline import main_process
from clinicas.pipeline.pipeline import Pipeline, create_batches
from clinicas.pipeline.serialization import serialize_pipeline
from clinicas.pipeline.worker_pool import WorkerPool
from clinicas.runtime.batch_job import BatchJob, BatchResult, deserialize_outputs
from clinicas.runtime.checkpoint import open_checkpoint
from clinicas.runtime.output_publisher import OutputParts, create_publisher
from clinicas.util import limits
from clinicas.util.cache import compute_digest, find_files
from clinicas.util.errors import ClinicasError
from clinicas.util.urls import is_url
from clinicas.util.version import VERSION


@dataclass
class Runner:
    pipeline: Pipeline
    inputs: Inputs
    writer: Writer
    worker_count: int = 1
    timeout: float = limits.SECONDS_PER_DOCUMENT
    on_progress: Callable[[RunStatistics], None] = lambda total: None
    _duplicate_detector: DuplicateIdDetector = field(default_factory=DuplicateIdDetector, init=False)

    def write_to_stream(self, stream: BinaryIO) -> RunStatistics:
        if not isinstance(self.writer, FileWriter):
            raise ClinicasError(f"{self.writer.name} output is a directory. Specify it with -o.")
        total = RunStatistics(warnings=self.inputs.warnings.copy())
        results = self._process_items(self.inputs, total)
        parts = iter(OutputParts(output for result in results for output in deserialize_outputs(result.outputs)))
        self.writer.finish(parts if self.writer.streams else list(parts), stream)
        stream.flush()
        return total

    def write_to_path(self, path: str | Path, resume: bool = False) -> RunStatistics:
        """Write to a file, a directory or a URL."""
        publisher = create_publisher(path, self.writer)
        if resume and (self.inputs.has_stream or is_url(path)):
            raise ClinicasError("--resume requires input and output files, not standard input or a database URL")
        if not is_url(path):
            self.inputs.check_not_overwritten(Path(path), self.pipeline.source_paths)
        publisher.validate_output()
        start_time = time.perf_counter()
        self.pipeline.prepare()
        configuration = self._get_configuration() | {"output": publisher.describe_writer()}
        directory = publisher.create_checkpoint_directory()
        with open_checkpoint(directory) as checkpoint:
            total = checkpoint.start_run(configuration, resume)
            for id, *_ in checkpoint:
                self._duplicate_detector.add_id(id)
            try:
                for result in self._process_items(islice(self.inputs, total.counts["documents"], None), total):
                    checkpoint.append_batch(result)
            except ClinicasError:
                if not total.counts["documents"]:
                    shutil.rmtree(directory, ignore_errors=True)
                raise
            total.warnings.update(self.inputs.warnings)
            summary = _summarize_run(self.inputs, total, time.perf_counter() - start_time)
            publisher.publish_outputs(checkpoint, configuration | summary)
        shutil.rmtree(directory)
        return total

    def _process_items(self, items: Iterable[InputItem], total: RunStatistics) -> Iterator[BatchResult]:
        self.pipeline.prepare()
        self.writer.prepare()
        self.writer.set_terminology(self.pipeline.terminology)
        job = BatchJob(self.inputs.parser, self.pipeline, self.writer)
        plugin_files = self.pipeline.registry.plugin_files
        pool = WorkerPool(job, job.create_failure, self.worker_count, self.timeout, plugin_files, self._needs_worker)
        for result in pool.map(create_batches(items, lambda item: item[1].size)):
            if result.fatal_error:
                raise ClinicasError(result.fatal_error)
            if duplicates := list(filter(self._duplicate_detector.add_id, result.ids)):
                result.statistics.add_warning(DUPLICATE_ID_WARNING, len(duplicates), *duplicates)
            yield result
            total.add_statistics(result.statistics)
            self.on_progress(total)

    def _needs_worker(self, items: list[InputItem]) -> bool:
        """Return whether `items` are large, or involve third-party code or the parser of a file format."""
        return (
            self.pipeline.has_external_code
            or not all(reader == TEXT_READER or raw.origin.line for reader, raw in items)
            or sum(raw.size for _, raw in items) > main_process.MAX_CHARACTERS
        )

    def _get_configuration(self) -> dict[str, Any]:
        """Return everything but the writer that determines the results."""
        readers = {name: reader.model_dump(mode="json") for name, reader in self.inputs.active_readers.items()}
        resources, packages = _find_resource_files(self.pipeline), self.pipeline.registry.packages
        return {
            "pipeline": serialize_pipeline(self.pipeline),
            "resources": {name: compute_digest(files) for name, files in resources.items() if files},
            "versions": {"python": platform.python_version()} | {name: _get_version(name) for name in packages},
            "input": {"readers": readers, "files": len(self.inputs.files), "sha256": self.inputs.compute_digest()},
        }


def _get_version(package: str) -> str:
    return VERSION if package == BUILTIN_PACKAGE else metadata.version(package)


def _find_resource_files(pipeline: Pipeline) -> dict[str, list[Path]]:
    """Return the user's lexicons, models and plugin files, and the data files of each plugin package in use."""
    resources = {str(path): find_files(path) for path in pipeline.source_paths}
    for package in sorted({type(step.annotator).__module__.partition(".")[0] for step in pipeline.steps}):
        resources[f"builtin:{package}"] = sorted(
            directory / name
            for root in getattr(sys.modules[package], "__path__", ())
            for directory, _, names in Path(root).walk()
            for name in names
            if not name.endswith((".py", ".pyc", ".typed"))
        )
    return resources


def _summarize_run(inputs: Inputs, total: RunStatistics, seconds: float) -> dict[str, Any]:
    return {
        INPUT_DIRECTORIES_KEY: inputs.directories,
        "finished": datetime.now(UTC).isoformat(timespec="seconds"),
        "counts": total.counts,
        "failures": total.failures,
        "remarks": total.warnings,
        "seconds": round(seconds, 3),
        "seconds_by_step": {step_name: round(duration, 3) for step_name, duration in total.seconds.items()},
    }
