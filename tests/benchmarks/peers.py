"""Corpus helpers, and a runner for negspaCy and medspaCy.

The peers require numpy<2, which has no build for Python 3.15, so they run on PEER_PYTHON in `.venv-peers`.
"""

import csv
import json
import os
import subprocess
import sys
import tempfile
from pathlib import Path

BENCHMARK_DIRECTORY = Path(__file__).resolve().parent
VENV_DIRECTORY = (BENCHMARK_DIRECTORY.parent.parent / ".venv-peers").resolve()  # `venv` rejects a symbolic link
REQUIREMENTS_PATH = BENCHMARK_DIRECTORY / "peers-requirements.txt"
PEER_PYTHON = "python3.11"
SINGLE_THREAD_ENV = {**os.environ, "OMP_NUM_THREADS": "1", "OPENBLAS_NUM_THREADS": "1"}


def get_data_path(relative_path):
    if "CLINICAS_SHARED" not in os.environ:
        sys.exit("Set CLINICAS_SHARED to the directory that contains data/.")
    return Path(os.environ["CLINICAS_SHARED"], "data", relative_path)


def read_records(path):
    with path.open(encoding="utf-8") as lines:
        return [json.loads(line) for line in lines]


def write_records(path, records):
    path.write_text("".join(json.dumps(record) + "\n" for record in records), "utf-8")
    return path


def read_rows(path):
    with path.open(encoding="utf-8", newline="") as file:
        return list(csv.DictReader(file))


def load_chest_reports():
    rows = read_rows(get_data_path("chest-xrays/reports.csv"))
    return [{"id": row["uid"], "text": f"{row['findings']}\n\n{row['impression']}"} for row in rows]


def _prepare_environment():
    """Install the peers if their requirements changed, and return the path of their interpreter."""
    python, stamp_path = VENV_DIRECTORY / "bin/python", VENV_DIRECTORY / REQUIREMENTS_PATH.name
    requirements = REQUIREMENTS_PATH.read_text()
    if not stamp_path.exists() or stamp_path.read_text() != requirements:
        subprocess.run([PEER_PYTHON, "-m", "venv", "--clear", "--without-pip", VENV_DIRECTORY], check=True)
        pip = [sys.executable, "-m", "pip", "--python", python]
        subprocess.run([*pip, "install", "-q", "-r", REQUIREMENTS_PATH], check=True, stdout=sys.stderr)
        stamp_path.write_text(requirements)
    return python


def run_peer(peer, mode, corpora):
    """Return `(output records, CPU seconds)` for each list of records in `corpora`. See peer_pipelines.py."""
    with tempfile.TemporaryDirectory() as input_directory, tempfile.TemporaryDirectory() as output_directory:
        paths = [write_records(Path(input_directory, f"{index}.jsonl"), corpus) for index, corpus in enumerate(corpora)]
        script = BENCHMARK_DIRECTORY / "peer_pipelines.py"
        command = [_prepare_environment(), script, peer, mode, output_directory, *paths]
        seconds = subprocess.check_output(command, text=True, env=SINGLE_THREAD_ENV).split()
        results = [read_records(Path(output_directory, path.name)) for path in paths]
    return list(zip(results, map(float, seconds[-len(paths) :]), strict=True))
