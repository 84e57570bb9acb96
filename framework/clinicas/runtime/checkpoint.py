"""The completed batches of an unfinished run, in a SQLite database from which the run can resume."""

import errno
import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import orjson

from clinicas.io.run_statistics import RunStatistics
from clinicas.runtime.batch_job import BatchResult, StoredOutput, deserialize_outputs
from clinicas.util.errors import ClinicasError

CHECKPOINT_NAME = "checkpoint-1.sqlite"  # 1 is the format version
_SCHEMA = """
    PRAGMA locking_mode = EXCLUSIVE; PRAGMA page_size = 32768; PRAGMA journal_mode = WAL; PRAGMA synchronous = NORMAL;
    CREATE TABLE IF NOT EXISTS run (configuration);
    CREATE TABLE IF NOT EXISTS batches (statistics, outputs);"""


@dataclass
class Checkpoint:
    _connection: sqlite3.Connection

    def start_run(self, configuration: dict[str, Any], resume: bool) -> RunStatistics:
        """Return the statistics of the stored batches, which are first deleted unless `resume` is true."""
        total, serialized = RunStatistics(), orjson.dumps(configuration)
        rows = self._connection.execute("SELECT statistics FROM batches ORDER BY rowid") if resume else ()
        for (statistics,) in rows:
            total.add_statistics(RunStatistics(**orjson.loads(statistics)))
        if not total.counts["documents"]:
            self._connection.executescript("DELETE FROM batches; DELETE FROM run;")
            self._connection.execute("INSERT INTO run VALUES (?)", (serialized,))
        stored = orjson.loads(self._connection.execute("SELECT configuration FROM run").fetchone()[0])
        if changed := [key for key, value in orjson.loads(serialized).items() if stored.get(key) != value]:
            advice = "Restore them, or omit --resume to start again."
            raise ClinicasError(f"cannot resume, because these have changed: {', '.join(changed)}. {advice}")
        return total

    def append_batch(self, result: BatchResult) -> None:
        # The serialization of outputs is specific to the Python version, which is part of the run's configuration.
        self._connection.execute("INSERT INTO batches VALUES (?, ?)", (orjson.dumps(result.statistics), result.outputs))

    def __iter__(self) -> Iterator[StoredOutput]:
        """Yield the output of each stored document, in input order."""
        for (outputs,) in self._connection.execute("SELECT outputs FROM batches ORDER BY rowid"):
            yield from deserialize_outputs(outputs)


@contextmanager
def open_checkpoint(directory: Path) -> Iterator[Checkpoint]:
    """Yield the checkpoint in `directory`, locked against other runs. Each batch is one transaction."""
    try:
        with closing(sqlite3.connect(directory / CHECKPOINT_NAME, timeout=0, autocommit=True)) as connection:
            connection.executescript(_SCHEMA)
            yield Checkpoint(connection)
    except sqlite3.DatabaseError as error:
        match getattr(error, "sqlite_errorcode", 0) & 0xFF:
            case sqlite3.SQLITE_BUSY:
                raise ClinicasError(f"another run is writing to {directory}. Wait, or choose another output.") from None
            case sqlite3.SQLITE_FULL | sqlite3.SQLITE_IOERR | sqlite3.SQLITE_CANTOPEN | sqlite3.SQLITE_READONLY:
                raise OSError(errno.EIO, f"{error}. Check free space and permissions.", str(directory)) from error
            case sqlite3.SQLITE_CORRUPT | sqlite3.SQLITE_NOTADB:
                raise ClinicasError(f"the checkpoint in {directory} is corrupt. Delete that directory.") from error
        raise
