"""The server's speed, and its correctness and memory under load: `python tests/benchmarks/server.py [NAME...]`.

`throughput` compares /annotate under 20 clients with `clinicas run`, each with two workers. `recommender` measures
INCEpTION's routes. It starts a server of its own on loopback, and needs Linux for the memory figures.
"""

import asyncio
import io
import json
import os
import re
import statistics
import sys
import tempfile
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from itertools import islice
from pathlib import Path

from measurement import print_header, print_row, run_benchmarks, scale_count
from workloads import create_records, generate_notes, load_long_notes, load_reports

sys.path.insert(0, str(Path(__file__).parents[1]))

import clinicas
import support
from clinicas.io import Inputs
from clinicas.runtime import Runner
from clinicas_formats.jsonl import JsonLinesWriter
from inception_client import build_document, build_request, build_type_system, parse_suggestions, run_server

REQUEST_COUNT, CLIENT_COUNT, WORD_COUNT, NOTE_COUNT = max(scale_count(2000), 8), 8, 500, 20
THROUGHPUT_CLIENT_COUNT, WORKER_COUNT, LATENCY_SAMPLE_COUNT = 20, 2, 20
TIMEOUT_SECONDS = 600
TRAINED_PROJECT = 1
MALFORMED = {
    "not JSON": (lambda body: json.dumps(body)[:-50], 422),
    "no metadata": (lambda body: json.dumps({**body, "metadata": None}), 422),
    "truncated XMI": (lambda body: json.dumps({**body, "document": {"xmi": body["document"]["xmi"][:5000]}}), 400),
    "unknown layer": (lambda body: json.dumps({**body, "metadata": {**body["metadata"], "layer": "a.B"}}), 400),
}


def post_json(server, path, content):
    return server.client.post(path, content=content, headers={"Content-Type": "application/json"})


def get_process_ids(server):
    """Return the id of the server's process, then those of its workers."""
    pid = server.process.pid
    return [pid, *Path(f"/proc/{pid}/task/{pid}/children").read_text().split()]


def get_memory_mb(server):
    """Return the proportional set size of the server and its workers, which counts shared pages once."""
    summaries = (Path(f"/proc/{pid}/smaps_rollup").read_text() for pid in get_process_ids(server))
    return sum(int(re.search(r"Pss:\s*(\d+)", summary)[1]) for summary in summaries) / 1024


def get_cpu_seconds(pid):
    user, system = Path(f"/proc/{pid}/stat").read_text().split()[13:15]
    return (int(user) + int(system)) / 100


class Workload:
    """Requests in a real project's type system, and the expected results, computed in this process."""

    def __init__(self, pipeline):
        recorded = json.loads(
            support.get_shared_path("interop/inception/recommender/predict_sentence_sentiment.json").read_text()
        )
        self.types = build_type_system(recorded["typeSystem"])
        prefixes = (
            re.match(rf"(\s*\S++){{{WORD_COUNT}}}", doc.text)
            for doc in clinicas.read(support.get_shared_path("data/visit-notes"))
        )
        self.docs = [pipeline(match[0]) for match in islice(filter(None, prefixes), NOTE_COUNT)]
        self.bodies = [
            build_request(types=self.types, document=build_document(doc.text, types=self.types)) for doc in self.docs
        ]
        annotations = [build_document(doc.text, self.get_annotations(doc), self.types) for doc in self.docs[:5]]
        self.training = json.dumps(build_request(project=TRAINED_PROJECT, types=self.types, documents=annotations))
        self.responses = []

    @staticmethod
    def get_annotations(doc):
        return {mention.text: {} for mention in doc.mentions if not mention.pieces}.items()

    def check_each_note(self, server):
        for doc, body in zip(self.docs, self.bodies, strict=True):
            response = post_json(server, "/inception/predict", json.dumps(body))
            actual = {(suggestion.begin, suggestion.end) for suggestion in parse_suggestions(response, self.types)}
            assert actual == {(mention.begin, mention.end) for mention in doc.mentions}
            self.responses.append(response.content)

    def send_request(self, server, request_index):
        """Send request `request_index` of the workload. Return its category and whether the response was correct."""
        note_index, slot = request_index // 10 % len(self.docs), request_index % 10
        doc, body = self.docs[note_index], self.bodies[note_index]
        if slot == 0:
            corrupt, status = list(MALFORMED.values())[request_index // 10 % len(MALFORMED)]
            return "malformed", post_json(server, "/inception/predict", corrupt(body)).status_code == status
        if slot == 1:
            status = post_json(server, "/inception/train", self.training).status_code
            return "train, accepted" if status == 204 else "train, 429", status in (204, 429)
        if slot == 2:
            retrained = {**body, "metadata": {**body["metadata"], "projectId": TRAINED_PROJECT}}
            actual = parse_suggestions(post_json(server, "/inception/predict", json.dumps(retrained)), self.types)
            return "predict, model being swapped", bool(actual) and actual[0].sofa.sofaString == doc.text
        if slot < 6:
            response = post_json(server, "/annotate", json.dumps({"text": doc.text}))
            return "annotate", response.json() == clinicas.to_record(doc)
        return "predict", post_json(server, "/inception/predict", json.dumps(body)).content == self.responses[
            note_index
        ]


def measure_latency(server, workload):
    contents, times, before = (
        [json.dumps(body) for body in workload.bodies] * 10,
        [],
        get_cpu_seconds(server.process.pid),
    )
    for content in contents:
        started = time.perf_counter()
        post_json(server, "/inception/predict", content).raise_for_status()
        times.append(1000 * (time.perf_counter() - started))
    yield f"Prediction for {WORD_COUNT} words, median", f"{statistics.median(times):.0f} ms"
    yield "95th percentile", f"{statistics.quantiles(times, n=20)[-1]:.0f} ms"
    yield (
        "Server's CPU time a prediction",
        f"{1000 * (get_cpu_seconds(server.process.pid) - before) / len(times):.0f} ms",
    )


def measure_under_load(server, workload):
    deadline, memory_samples = time.monotonic() + TIMEOUT_SECONDS, []

    def send_before_deadline(request_index):
        if time.monotonic() > deadline:
            return "not sent in time", False
        if request_index % (REQUEST_COUNT // 8) == 0:
            memory_samples.append(get_memory_mb(server))
        try:
            return workload.send_request(server, request_index)
        except Exception as error:
            return type(error).__name__, False

    with ThreadPoolExecutor(CLIENT_COUNT) as clients:
        results = list(clients.map(send_before_deadline, range(REQUEST_COUNT)))
    category_counts = Counter(category for category, _ in results)
    yield (
        f"{REQUEST_COUNT:,} requests from {CLIENT_COUNT} clients",
        "; ".join(f"{category}: {n}" for category, n in category_counts.most_common()),
    )
    yield "Wrong or lost answers", sum(not is_correct for _, is_correct in results)
    yield "Models swapped in", server.wait_for_training(TRAINED_PROJECT, timeout=120)["version"]
    yield (
        "Server's memory, first to last",
        " ".join(f"{size:.0f}" for size in [*memory_samples, get_memory_mb(server)]) + " MB",
    )


async def post_notes(port, bodies, client_count):
    """Return the seconds of each request. It uses asyncio streams, since httpx would take much of the server's CPU."""
    remaining_bodies, durations = iter(bodies), []
    header = (
        b"POST /annotate HTTP/1.1\r\nHost: localhost\r\nContent-Type: application/json\r\nContent-Length: %d\r\n\r\n"
    )

    async def run_client():
        reader, writer = await asyncio.open_connection("127.0.0.1", port)
        for body in remaining_bodies:
            start_time = time.perf_counter()
            writer.write(header % len(body) + body)
            response_header = await reader.readuntil(b"\r\n\r\n")
            assert response_header.startswith(b"HTTP/1.1 200"), response_header
            await reader.readexactly(int(re.search(rb"content-length: (\d+)", response_header)[1]))
            durations.append(time.perf_counter() - start_time)
        writer.close()

    await asyncio.gather(*(run_client() for _ in range(client_count)))
    return durations


def measure_batch_seconds(pipeline, bodies, directory):
    """Return the time of what `clinicas run` does after start-up."""
    path = directory / "notes.jsonl"
    path.write_bytes(b"\n".join(bodies))
    inputs = Inputs([str(path)], None, {}, pipeline.types, pipeline.registry)
    start_time = time.perf_counter()
    Runner(pipeline, inputs, JsonLinesWriter(), WORKER_COUNT).write_to_stream(io.BytesIO())
    return time.perf_counter() - start_time


def compare_throughput(name="clinical"):
    """Both sides start each corpus in new workers, so their memo tables are equally cold."""
    corpora = {
        "long notes": load_long_notes(),
        "chest reports": load_reports(),
        "generated notes": generate_notes(5000),
    }
    pipeline = clinicas.load(name)
    pipeline.prepare()
    columns = "Batch, notes/s", "HTTP", "Ratio", "Batch CPU", "Server + worker CPU", "Median latency, 1 client"
    print_header(f"`{name}`", *columns)
    for label, texts in corpora.items():
        bodies = [json.dumps(record).encode() for record in create_records(texts[: scale_count(len(texts))])]
        with (
            tempfile.TemporaryDirectory() as directory,
            run_server(Path(directory), name, "--workers", WORKER_COUNT) as server,
        ):
            server.client.get("/health").raise_for_status()
            initial_batch_cpu = sum(os.times()[:4])
            batch_seconds = measure_batch_seconds(pipeline, bodies, Path(directory))
            batch_cpu_ms = 1000 * (sum(os.times()[:4]) - initial_batch_cpu) / len(bodies)
            port, pids = server.client.base_url.port, get_process_ids(server)
            initial_cpu, start_time = list(map(get_cpu_seconds, pids)), time.perf_counter()
            asyncio.run(post_notes(port, bodies, THROUGHPUT_CLIENT_COUNT))
            http_seconds = time.perf_counter() - start_time
            cpu_ms = [
                1000 * (get_cpu_seconds(pid) - initial) / len(bodies)
                for pid, initial in zip(pids, initial_cpu, strict=True)
            ]
            latency = statistics.median(asyncio.run(post_notes(port, bodies[:LATENCY_SAMPLE_COUNT], 1)))
        print_row(
            f"{len(bodies):,} {label}",
            *(f"{len(bodies) / seconds:,.0f}" for seconds in (batch_seconds, http_seconds)),
            f"{http_seconds / batch_seconds:.2f}",
            f"{batch_cpu_ms:.2f} ms",
            f"{cpu_ms[0]:.2f} + {sum(cpu_ms[1:]):.2f} ms",
            f"{1000 * latency:.1f} ms",
        )


def measure_recommender(name="disorders"):
    workload = Workload(clinicas.load(name))
    print_header(f"`clinicas serve {name}`", "Result")
    with tempfile.TemporaryDirectory() as directory, run_server(Path(directory), name) as server:
        workload.check_each_note(server)
        for measure in (measure_latency, measure_under_load):
            for row in measure(server, workload):
                print_row(*row)


if __name__ == "__main__":
    run_benchmarks({"throughput": compare_throughput, "recommender": measure_recommender})
