"""Annotates the input into the review database, in a background process."""

import hashlib
import io
import multiprocessing
import os
import signal
import socket
import sys
import zlib
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from multiprocessing.connection import Connection as Pipe
from multiprocessing.process import BaseProcess
from sqlite3 import Connection
from typing import Any, BinaryIO

import orjson
from pydantic import PrivateAttr

from clinicas import ClinicasError, Document, FileWriter, Output, Pipeline, describe_error, to_record
from clinicas.cli import print_message
from clinicas.io import Inputs
from clinicas.runtime import Runner
from clinicas_web.page import serialize_data_line
from clinicas_web.records import Record, get_concept_keys
from clinicas_web.review.database import ReviewDatabase
from clinicas_web.review.decisions import Decisions, apply_decisions
from clinicas_web.review.notes import StoredNote, get_timestamp
from clinicas_web.review.search import build_concept_row, index_note

_NICENESS = 10  # so that annotation does not slow the app


class _RecordCollector(FileWriter):
    """Collects records until `take_records` is called."""

    name = "review"
    _parts: list[bytes] = PrivateAttr(default_factory=list)

    def render(self, doc: Document) -> Output:
        return Output(serialize_data_line(to_record(doc)))

    def render_failure(self, doc: Document) -> Output:
        """Retain the text, if it was read, so that the reviewer can code it manually."""
        record = to_record(Document(doc.text, doc.id, doc.meta), text=bool(doc.text))
        return Output(serialize_data_line(record | {"error": doc.error, "origin": doc.origin and str(doc.origin)}))

    def finish(self, parts: Iterable[bytes], out: BinaryIO) -> None:
        for part in parts:
            self._parts.append(part)

    def take_records(self) -> list[bytes]:
        parts, self._parts[:] = self._parts.copy(), []
        return parts


@dataclass
class AnnotationRun:
    """One run of `pipeline`. A note with the id and text of a stored one takes its place, and keeps its decisions."""

    database: ReviewDatabase
    pipeline: Pipeline
    inputs: Inputs
    worker_count: int = 1
    _run_id: int | None = None
    _note_count: int = 0
    _indexed_concepts: set[str] = field(default_factory=set)

    def annotate_inputs(self, on_batch: Callable[[], None] = lambda: None) -> None:
        collector = _RecordCollector()

        def store_batch(_: object) -> None:
            self._store_records(collector.take_records())
            on_batch()

        runner = Runner(self.pipeline, self.inputs, collector, self.worker_count, on_progress=store_batch)
        statistics = runner.write_to_stream(io.BytesIO())
        warnings = statistics.format_warnings()
        if not self._note_count:
            raise ClinicasError("the input has no documents")
        with self.database.begin_transaction() as connection:
            connection.execute("DELETE FROM notes WHERE run < ? AND revision = 0", (self._run_id,))
            connection.execute("UPDATE notes SET in_queue = 0 WHERE run < ?", (self._run_id,))
            update = "UPDATE runs SET finished = ?, messages = ? WHERE run = ?"
            connection.execute(update, (get_timestamp(), "\n".join(warnings), self._run_id))
        for warning in warnings:
            print_message(f"note: {warning}")
        print_message(f"Annotation finished. Documents: {self._note_count:,}; failed: {statistics.counts['failed']:,}.")

    def record_error(self, message: str) -> None:
        with self.database.begin_transaction() as connection:
            connection.execute("UPDATE runs SET messages = ? WHERE run = ?", (message, self._run_id))

    def _start_run(self) -> None:
        """Empty the queue, unless the input is unchanged: then it stays usable while its notes are updated."""
        options = [reader.model_dump_json() for reader in self.inputs.active_readers.values()]
        digest = _compute_digest(" ".join([self.inputs.compute_digest(), *options]))
        with self.database.begin_transaction() as connection:
            previous = connection.execute("SELECT input_digest FROM runs ORDER BY run DESC").fetchone()
            if self.inputs.has_stream or not previous or previous["input_digest"] != digest:
                connection.execute("UPDATE notes SET in_queue = 0")
            insert = "INSERT INTO runs (pipeline, input_digest, started) VALUES (?, ?, ?)"
            self._run_id = connection.execute(insert, (self.pipeline.name, digest, get_timestamp())).lastrowid

    def _store_records(self, parts: list[bytes]) -> None:
        if self._run_id is None:  # deferred, so that an unreadable input leaves the queue as it was
            self._start_run()
        records = list(map(orjson.loads, parts))
        concepts = {key for record in records for key in get_concept_keys(record)} - self._indexed_concepts
        self._indexed_concepts |= concepts
        concept_rows = [build_concept_row(concept, self.pipeline.terminology) for concept in concepts]
        blobs = [zlib.compress(part, 1) for part in parts]
        with self.database.begin_transaction() as connection:
            if connection.execute("SELECT max(run) FROM runs").fetchone()[0] != self._run_id:
                raise ClinicasError("a later run has replaced this one")
            connection.executemany("INSERT OR REPLACE INTO search_concepts VALUES (?, ?)", concept_rows)
            for record, blob in zip(records, blobs, strict=True):
                self._store_record(connection, record, blob)

    def _store_record(self, connection: Connection, record: Record, blob: bytes) -> None:
        self._note_count += 1
        identity = (record["id"], _compute_digest(record["text"] or ""))
        query = "SELECT key, revision FROM notes WHERE id = ? AND digest = ? AND run < ? ORDER BY key"
        key, revision = connection.execute(query, (*identity, self._run_id)).fetchone() or (None, 0)
        key = key or connection.execute("INSERT INTO notes (id, digest) VALUES (?, ?)", identity).lastrowid
        assert key
        update = "UPDATE notes SET run = ?, position = ?, in_queue = 1, failed = ?, confidence = ? WHERE key = ?"
        confidence = min((code["score"] for code in record["codes"]), default=None)
        connection.execute(update, (self._run_id, self._note_count, "error" in record, confidence, key))
        connection.execute("INSERT OR REPLACE INTO records VALUES (?, ?)", (key, blob))
        if revision:
            StoredNote(connection, key).update_index()
        else:
            index_note(connection, key, apply_decisions(record, Decisions()))


def _compute_digest(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()


@contextmanager
def start_in_background(run: AnnotationRun, listener: socket.socket) -> Iterator[BaseProcess]:
    """Yield the process of `run` once it has stored its first batch. Call this before any thread starts."""
    context: Any = multiprocessing.get_context("fork" if sys.platform == "linux" else "spawn")
    receiver, sender = context.Pipe(duplex=False)
    process = context.Process(target=_run_process, args=(run, sender, listener))
    process.start()
    sender.close()
    try:
        try:
            error_message = receiver.recv()
        except EOFError:
            error_message = "the annotation process died"
        if error_message:
            raise ClinicasError(error_message)
        yield process
    finally:
        process.terminate()
        process.join()


def _lower_priority() -> None:
    """Call this after the first batch. The reviewer waits for that one, and a busy machine would starve it."""
    if sys.platform != "win32":
        for process in (multiprocessing.current_process(), *multiprocessing.active_children()):
            with suppress(OSError):  # the process has exited, or its priority is already lower
                os.setpriority(os.PRIO_PROCESS, process.pid or 0, _NICENESS)


def _run_process(run: AnnotationRun, pipe: Pipe, listener: socket.socket) -> None:
    listener.close()  # so that the port is released if the server is killed
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    parent_id, has_reported = os.getppid(), False

    def report_batch() -> None:
        nonlocal has_reported
        if os.getppid() != parent_id:
            sys.exit()
        if not has_reported:
            has_reported = True
            _lower_priority()
            pipe.send(None)

    try:
        run.annotate_inputs(report_batch)
    except Exception as error:
        if has_reported:
            print_message(f"error: annotation stopped, so the queue is incomplete: {describe_error(error)}")
            run.record_error(describe_error(error))
        else:
            pipe.send(describe_error(error))
