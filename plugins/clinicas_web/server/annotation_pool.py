"""The worker processes of `POST /annotate`. Requests that arrive while all workers are busy form the next batch."""

import asyncio
import gc
import math
import multiprocessing
import pickle
import signal
import socket
import struct
import sys
from collections import deque
from contextlib import suppress
from typing import Any, NamedTuple

from clinicas import Pipeline, limits
from clinicas_web.server.annotation_job import AnnotationJob, AnnotationResult
from clinicas_web.server.training_process import PipelineConfig

_MAX_BATCH_BYTES = 100_000
_MAX_BATCH_DELAY_SECONDS = 0.005
_LENGTH_PREFIX = struct.Struct("Q")


class _Request(NamedTuple):
    body: bytes
    future: asyncio.Future[AnnotationResult]


class AnnotationPool:
    """Create it before any thread starts or the server listens, because it forks."""

    def __init__(self, config: PipelineConfig, pipeline: Pipeline, worker_count: int) -> None:
        shared_pipeline = pipeline if sys.platform == "linux" else None  # forking is unsafe on other platforms
        self._workers = [_Worker(config, shared_pipeline) for _ in range(worker_count)]
        self._idle_workers = self._workers.copy()  # a stack, so that one client always gets the warmest caches
        self._queue: deque[_Request] = deque()
        self._running_count = 0
        self._request_arrived = asyncio.Event()
        self._tasks: dict[_Worker, asyncio.Task[None]] = {}  # the event loop keeps only weak references

    async def annotate_body(self, body: bytes) -> AnnotationResult:
        request = _Request(body, asyncio.get_running_loop().create_future())
        self._queue.append(request)
        self._request_arrived.set()
        if self._idle_workers:
            worker = self._idle_workers.pop()
            self._tasks[worker] = asyncio.create_task(self._drain_queue(worker))
        return await request.future

    async def _drain_queue(self, worker: _Worker) -> None:
        while batch := self._take_batch():
            self._running_count += len(batch)
            results = await worker.annotate_bodies([request.body for request in batch])
            share = self._get_share()
            self._running_count -= len(batch)
            for request, result in zip(batch, results, strict=True):
                if not request.future.cancelled():
                    request.future.set_result(result)
            if share > 1:
                await self._wait_for_queue_length(share)
        self._idle_workers.append(worker)

    def _get_share(self) -> int:
        """Return the number of unfinished requests per worker."""
        return math.ceil((len(self._queue) + self._running_count) / len(self._workers))

    async def _wait_for_queue_length(self, length: int) -> None:
        """Let the clients that just got a response send their next request, since each batch has a fixed cost."""
        with suppress(TimeoutError):
            async with asyncio.timeout(_MAX_BATCH_DELAY_SECONDS):
                while len(self._queue) < length:
                    self._request_arrived.clear()
                    await self._request_arrived.wait()

    def _take_batch(self) -> list[_Request]:
        """Take one worker's share of the requests. A long note is a batch of its own, so no short one awaits it."""
        batch: list[_Request] = []
        byte_count = 0
        for _ in range(min(self._get_share(), len(self._queue))):
            byte_count += len(self._queue[0].body)
            if batch and byte_count > _MAX_BATCH_BYTES:
                break
            batch.append(self._queue.popleft())
        return batch

    def close(self) -> None:
        for worker in self._workers:
            worker.kill_process()


class _Worker:
    def __init__(self, config: PipelineConfig, pipeline: Pipeline | None) -> None:
        self._config = config
        self._start_process(pipeline)

    def _start_process(self, pipeline: Pipeline | None) -> None:
        """Fork a process that shares `pipeline`. If it is None, spawn one that loads its own."""
        self._socket, child_socket = socket.socketpair()
        self._socket.setblocking(False)
        context: Any = multiprocessing.get_context("fork" if pipeline else "spawn")
        arguments = (self._config, pipeline, child_socket, self._socket)
        self._process = context.Process(target=_run_worker, args=arguments, daemon=True)
        with child_socket:
            self._process.start()

    def kill_process(self) -> None:
        self._process.kill()
        self._process.join()
        self._socket.close()

    async def annotate_bodies(self, bodies: list[bytes]) -> list[AnnotationResult]:
        """If the process dies or times out, each body is retried alone, so that only the cause fails."""
        try:
            if not self._process.is_alive():
                self._socket.close()
                self._start_process(None)  # the server has threads and connections by now, so it must not fork
            async with asyncio.timeout(limits.SECONDS_PER_DOCUMENT):
                await asyncio.get_running_loop().sock_sendall(self._socket, pickle.dumps(bodies))
                (size,) = _LENGTH_PREFIX.unpack(await self._receive_bytes(_LENGTH_PREFIX.size))
                results: list[AnnotationResult] = pickle.loads(await self._receive_bytes(size))
                return results
        except TimeoutError:
            detail = f"the note exceeded the time limit of {limits.SECONDS_PER_DOCUMENT:g} s"
        except EOFError, OSError:
            detail = "the worker process died on this note"
        self.kill_process()
        if len(bodies) == 1:
            return [AnnotationResult.from_error(500, detail)]
        return [result for body in bodies for result in await self.annotate_bodies([body])]

    async def _receive_bytes(self, size: int) -> bytearray:
        data = bytearray()
        while len(data) < size:
            if not (chunk := await asyncio.get_running_loop().sock_recv(self._socket, size - len(data))):
                raise EOFError
            data += chunk
        return data


def _run_worker(
    config: PipelineConfig, pipeline: Pipeline | None, connection: socket.socket, parent_connection: socket.socket
) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    parent_connection.close()  # so that this process gets EOF if the server is killed
    connection.setblocking(True)
    job = AnnotationJob(pipeline or config.load_pipeline())
    gc.freeze()
    gc.set_threshold(100_000)  # a batch allocates many objects and almost no cycles
    with suppress(EOFError, ConnectionError), connection.makefile("rb") as stream:
        while True:
            data = pickle.dumps(job(pickle.load(stream)))
            connection.sendall(_LENGTH_PREFIX.pack(len(data)) + data)
