"""A process pool that preserves input order, and fails only the item that crashes a worker or times out."""

import gc
import multiprocessing
import pickle
import signal
import sys
import time
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from multiprocessing.connection import Connection, wait
from pathlib import Path
from typing import Any

from clinicas.components.registry import get_registry
from clinicas.pipeline import main_process
from clinicas.util.errors import ClinicasError

# A forked worker shares the parent's loaded resources. Forking is unsafe on other platforms.
_USE_FORK = sys.platform == "linux"
_MAX_QUEUED_BATCHES_PER_WORKER = 4


@dataclass(eq=False)
class _Task[Item, Result]:
    items: list[Item]
    result: Result | None = None
    worker: _Worker | None = None
    deadline: float = 0


class _Worker:
    def __init__(self, function: Callable[[Any], Any], plugins: tuple[Path, ...], siblings: list[_Worker]) -> None:
        self.connection, child_connection = multiprocessing.Pipe()
        inherited = [worker.connection for worker in (self, *siblings)] if _USE_FORK else []
        context: Any = multiprocessing.get_context("fork" if _USE_FORK else "spawn")
        arguments = (function if _USE_FORK else pickle.dumps(function), plugins, child_connection, inherited)
        self.process = context.Process(target=_run_worker, args=arguments, daemon=True)
        self.process.start()
        child_connection.close()

    def kill_process(self) -> None:
        self.process.kill()
        self.process.join()
        self.connection.close()


def _run_worker(function: Any, plugins: tuple[Path, ...], connection: Connection, inherited: list[Connection]) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    for parent_connection in inherited:
        parent_connection.close()  # so that every worker gets EOF if the parent is killed
    if isinstance(function, bytes):
        get_registry(*plugins)
        function = pickle.loads(function)
    gc.freeze()
    gc.set_threshold(100_000)  # a batch allocates many objects and almost no cycles
    with suppress(EOFError, ConnectionError):
        while True:
            connection.send(function(connection.recv()))


@dataclass
class WorkerPool[Item, Result]:
    process_batch: Callable[[list[Item]], Result]
    create_failure: Callable[[Item, str], Result]
    """Called with an item that crashed its worker or timed out, and the reason."""
    worker_count: int
    timeout: float
    plugins: tuple[Path, ...] = ()
    needs_worker: Callable[[list[Item]], bool] = lambda items: True
    """Whether the first batch is large or might crash a process. If not, it is tried in the main process."""
    _workers: list[_Worker] = field(default_factory=list)
    _tasks: deque[_Task[Item, Result]] = field(default_factory=deque)

    def map(self, batches: Iterable[list[Item]]) -> Iterator[Result]:
        if self.worker_count < 1:
            raise ClinicasError(f"the number of workers must be at least 1, not {self.worker_count}")
        batches = iter(batches)
        if not (first_batch := next(batches, None)):
            return
        self._tasks.append(_Task(first_batch, self._try_in_main_process(first_batch)))
        try:
            while True:
                self._dispatch_tasks()
                if self._tasks and (result := self._tasks[0].result) is not None:
                    self._tasks.popleft()
                    yield result
                elif self._has_capacity() and (batch := next(batches, None)):
                    self._tasks.append(_Task(batch))
                elif self._tasks:
                    self._collect_results()
                else:
                    return
        finally:
            for worker in self._workers:
                worker.kill_process()

    def _try_in_main_process(self, items: list[Item]) -> Result | None:
        if self.timeout < main_process.TIMEOUT_SECONDS or self.needs_worker(items):
            return None
        # It processes a copy, as a worker does, so that a timeout leaves `items` unchanged.
        return main_process.call_with_timeout(lambda: self.process_batch(pickle.loads(pickle.dumps(items))))

    def _get_pending_tasks(self) -> list[_Task[Item, Result]]:
        return [task for task in self._tasks if task.worker is None and task.result is None]

    def _has_capacity(self) -> bool:
        return not self._get_pending_tasks() and len(self._tasks) < _MAX_QUEUED_BATCHES_PER_WORKER * self.worker_count

    def _dispatch_tasks(self) -> None:
        busy = {task.worker for task in self._tasks}
        idle = [worker for worker in self._workers if worker not in busy]
        for task in self._get_pending_tasks():
            if not idle and len(self._workers) < self.worker_count:
                idle.append(_Worker(self.process_batch, self.plugins, self._workers))
                self._workers += idle
            if not idle:
                return
            worker = idle.pop()
            try:
                worker.connection.send(task.items)
                task.worker, task.deadline = worker, time.monotonic() + self.timeout
            except ConnectionError:  # the worker died while idle, so the task stays pending
                self._remove_worker(worker)

    def _collect_results(self) -> None:
        running = {task.worker.connection: task for task in self._tasks if task.worker}
        timeout = min((task.deadline for task in running.values()), default=0) - time.monotonic()
        ready = wait(list(running), max(timeout, 0))
        for connection, task in running.items():
            if connection in ready:
                try:
                    task.result, task.worker = connection.recv(), None
                except EOFError, OSError:
                    self._fail_or_split_task(task, "its worker process died")
            elif time.monotonic() > task.deadline:
                self._fail_or_split_task(task, f"it exceeded the time limit of {self.timeout:g} s")

    def _fail_or_split_task(self, task: _Task[Item, Result], reason: str) -> None:
        assert task.worker
        self._remove_worker(task.worker)
        task.worker = None
        if len(task.items) == 1:
            task.result = self.create_failure(task.items[0], reason)
            return
        index = self._tasks.index(task)
        del self._tasks[index]
        for item in reversed(task.items):
            self._tasks.insert(index, _Task([item]))

    def _remove_worker(self, worker: _Worker) -> None:
        worker.kill_process()
        self._workers.remove(worker)
