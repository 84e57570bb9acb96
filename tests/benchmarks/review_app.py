"""Review app latency with 20,000 notes in the queue: python tests/benchmarks/review_app.py [NOTE_COUNT]

The queue begins with the visit notes, on which the next-note time is measured. The rest are chest reports.
"""

import csv
import json
import shutil
import statistics
import sys
import tempfile
import time
from itertools import chain, cycle, islice
from pathlib import Path

from playwright.sync_api import sync_playwright

sys.path.insert(0, str(Path(__file__).parents[1]))

import support
from web.conftest import CHROMIUM_ARGUMENTS
from web.review_client import run_review

SAMPLE_COUNT = 30

# Runs inside the page, from the key press to the frame after the next note is rendered.
MEASURE_NEXT_NOTE = """async (key) => {
    const getId = () => document.querySelector("article h2").textContent;
    const [started, id] = [performance.now(), getId()];
    const {promise, resolve} = Promise.withResolvers();
    const observer = new MutationObserver(() => getId() !== id && resolve());
    observer.observe(document.querySelector(".view"), {childList: true});
    document.activeElement.dispatchEvent(new KeyboardEvent("keydown", {key, bubbles: true}));
    await promise;
    await new Promise((resolve) => requestAnimationFrame(() => setTimeout(resolve)));
    observer.disconnect();
    return performance.now() - started;
}"""


def write_notes(path, note_count):
    visits = [json.loads(line)["text"] for line in support.get_shared_path("data/visit-notes/notes.jsonl").open()]
    rows = csv.DictReader(support.get_shared_path("data/chest-xrays/reports.csv").open())
    reports = [f"FINDINGS: {row['findings']}\nIMPRESSION: {row['impression']}" for row in rows]
    texts = islice(chain(visits, visits, cycle(reports)), note_count)
    path.write_text("".join(json.dumps({"id": f"n{index}", "text": text}) + "\n" for index, text in enumerate(texts)))


def print_next_note_time(page, label, key):
    def get_cpu_seconds():
        metrics = session.send("Performance.getMetrics")["metrics"]
        return next(metric["value"] for metric in metrics if metric["name"] == "ThreadTime")

    durations, session = [], page.context.new_cdp_session(page)
    session.send("Performance.enable")
    start_seconds = get_cpu_seconds()
    for _ in range(SAMPLE_COUNT):
        durations.append(page.evaluate(MEASURE_NEXT_NOTE, key))
        page.wait_for_timeout(300)
    median, percentile = statistics.median(durations), statistics.quantiles(durations, n=10)[-1]
    cpu_ms = 1000 * (get_cpu_seconds() - start_seconds) / SAMPLE_COUNT
    print(
        f"| {label} | median {median:.0f} ms, 90th percentile {percentile:.0f} ms, page CPU {cpu_ms:.0f} ms |",
        flush=True,
    )


def print_request_time(server, label, path, body):
    seconds = min(server.client.post(path, json=body).raise_for_status().elapsed.total_seconds() for _ in range(3))
    print(f"| {label} | {1000 * seconds:.0f} ms |")


def main(note_count=20_000):
    with tempfile.TemporaryDirectory() as name, sync_playwright() as playwright:
        directory = Path(name)
        write_notes(directory / "notes.jsonl", int(note_count))
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"), args=CHROMIUM_ARGUMENTS)
        page, start_time = browser.new_page(viewport={"width": 1440, "height": 900}), time.perf_counter()
        with run_review(directory, "clinical", "notes.jsonl") as server:
            page.goto(server.url)
            page.wait_for_selector(".panel")
            print(f"| Review app, {note_count} notes | |\n|---|---|")
            print(f"| First note on screen | {time.perf_counter() - start_time:.1f} s |", flush=True)
            page.wait_for_selector(f".entry >> nth={SAMPLE_COUNT}", timeout=0)
            print_next_note_time(page, "Next note, during annotation", "n")
            server.wait_for_annotation(timeout=3600)
            print(f"| All notes annotated | {time.perf_counter() - start_time:.0f} s |")
            page.reload()
            page.wait_for_selector(".panel")
            print_next_note_time(page, "Next note", "n")
            print_next_note_time(page, "Save as done, then next note", "d")
            print_request_time(server, "Sort by confidence", "queue", {"order": "confidence"})
            print_request_time(server, "Search the queue", "queue", {"query": "effusion"})
            print_request_time(server, "Search with an assertion", "queue", {"query": "edema", "assertion": "negated"})
            print_request_time(server, "Search the code book", "notes/1/code-search", {"query": "knee pain"})
        print(f"| Database | {(directory / 'clinicas-review.db').stat().st_size / 1e6:.0f} MB |")


if __name__ == "__main__":
    main(*sys.argv[1:])
