"""A running `clinicas review`. For tests and benchmarks."""

import os
import re
import subprocess
import time
from contextlib import contextmanager
from dataclasses import dataclass

import httpx

import support


def wait_until(get_value, timeout=120, interval=0.03):
    deadline = time.monotonic() + timeout
    while not (value := get_value()):
        assert time.monotonic() < deadline, f"timed out after {timeout} s"
        time.sleep(interval)
    return value


@dataclass
class ReviewServer:
    process: subprocess.Popen
    url: str
    client: httpx.Client

    def wait_for_annotation(self, timeout=120):
        wait_until(lambda: self.client.get("progress").json()["state"] != "running", timeout, interval=0.3)

    def get_note(self, id):
        summaries = self.client.post("summaries", json=self.client.post("queue", json={}).json()["keys"]).json()
        return self.client.get(f"notes/{next(item['key'] for item in summaries if item['id'] == id)}").json()

    def save_note(self, note, action="Edit"):
        """Save `note["record"]` as the app does, and return the response."""
        body = {"digest": note["digest"], "revision": note["revision"], "action": action, "decisions": note["record"]}
        return self.client.post(f"notes/{note['key']}/decisions", json=body)


@contextmanager
def run_review(directory, *arguments):
    """Start the app on a free loopback port. Its database and its log go in `directory`."""
    log_path = directory / "review.log"
    with log_path.open("w") as output:
        command = [*support.COMMAND, "review", *map(str, arguments), "--reviewer", "coder-1", "--no-browser"]
        environment = os.environ | {"CLINICAS_TOKEN": ""}
        process = subprocess.Popen(command, stdout=output, stderr=output, cwd=directory, env=environment)

    def find_url():
        assert process.poll() is None, log_path.read_text()
        return re.search(r"http://127\.0\.0\.1:\d+/\S+/", log_path.read_text())

    try:
        url = wait_until(find_url)[0]
        with httpx.Client(base_url=url, timeout=60, trust_env=False) as client:
            yield ReviewServer(process, url, client)
    finally:
        process.terminate()
        process.wait(30)
