"""A running `clinicas serve`, and the requests that INCEpTION would send it. For tests and benchmarks."""

import os
import re
import subprocess
import time
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cache
from pathlib import Path

import cassis
import httpx

import support

LAYER = "webanno.custom.Problem"
SEGMENTATION = "de.tudarmstadt.ukp.dkpro.core.api.segmentation.type"
FEATURES = {"concept": "String", "kind": "String", "code": "String", "negated": "Boolean", "percent": "Integer"}
FEATURES |= {"CUI": "String", "polarity": "String"}


@dataclass
class Server:
    process: subprocess.Popen
    url: str
    client: httpx.Client
    log_path: Path

    def wait_for_training(self, project, layer=LAYER, timeout=60):
        """Return the model's status once its training has finished. `timeout` is in seconds."""
        for _ in range(timeout * 10):
            status = self.client.get("/health").json()["models"][f"{project}-{layer}"]
            if not status["training"]:
                return status
            time.sleep(0.1)
        raise TimeoutError("training did not end")


@contextmanager
def run_server(directory, *arguments, token=""):
    """Start a server on a free loopback port. Its log and its temporary files go in `directory`."""
    log_path = directory / "server.log"
    (directory / "tmp").mkdir(exist_ok=True)
    environment = {**os.environ, "CLINICAS_TOKEN": token, "TMPDIR": str(directory / "tmp")}
    with log_path.open("w") as output:
        command = [*support.COMMAND, "serve", *map(str, arguments), "--port", "0"]
        process = subprocess.Popen(command, stdout=output, stderr=output, env=environment)
    try:
        deadline = time.monotonic() + 60
        while not (url_match := re.search(r"http://127\.0\.0\.1:\d+", log_path.read_text())):
            assert process.poll() is None and time.monotonic() < deadline, log_path.read_text()
            time.sleep(0.05)
        with httpx.Client(base_url=f"{url_match[0]}/{token}", timeout=60, trust_env=False) as client:
            yield Server(process, url_match[0], client, log_path)
    finally:
        process.terminate()
        process.wait(30)


@cache
def build_type_system(project_xml=None):
    """Return a type system with a disorder layer and INCEpTION's prediction features, extending `project_xml`."""
    types = cassis.load_typesystem(project_xml) if project_xml else cassis.TypeSystem()
    for name in () if project_xml else ("Token", "Sentence"):
        types.create_type(f"{SEGMENTATION}.{name}")
    layer = types.create_type(LAYER)
    for name, range_name in FEATURES.items():
        types.create_feature(layer, name, f"uima.cas.{range_name}")
        types.create_feature(layer, f"{name}_score", "uima.cas.Double")
        types.create_feature(layer, f"{name}_score_explanation", "uima.cas.String")
    types.create_feature(layer, "inception_internal_predicted", "uima.cas.Boolean")
    return types


def build_document(text, annotations=(), types=None):
    """Return a request's document. `annotations` has the covered text and the features of each one."""
    types = types or build_type_system()
    cas = cassis.Cas(types, sofa_string=text)
    for name, pattern in (("Token", r"\w+|[^\w\s]"), ("Sentence", r"\S[^.\n]*\.?")):
        uima_type = types.get_type(f"{SEGMENTATION}.{name}")
        defaults = _get_default_values(uima_type)
        cas.add_all(uima_type(begin=match.start(), end=match.end(), **defaults) for match in re.finditer(pattern, text))
    for covered_text, features in annotations:
        begin = text.index(covered_text)
        cas.add(types.get_type(LAYER)(begin=begin, end=begin + len(covered_text), **features))
    return {"xmi": cas.to_xmi(), "documentId": 7, "userId": "anna"}


def _get_default_values(uima_type):
    """Return zero values for the numeric and boolean features of `uima_type`, which Java always serializes."""
    zeros = {"uima.cas.Double": 0.0, "uima.cas.Integer": 0, "uima.cas.Boolean": False}
    return {item.name: zeros[item.rangeType.name] for item in uima_type.features if item.rangeType.name in zeros}


def build_request(feature="concept", project=0, types=None, metadata=(), **body):
    """Return a request body. Pass `document` to predict, or `documents` to train."""
    defaults = {
        "layer": LAYER,
        "feature": feature,
        "projectId": project,
        "anchoringMode": "tokens",
        "crossSentence": False,
    }
    return {"typeSystem": (types or build_type_system()).to_xml(), "metadata": defaults | dict(metadata), **body}


def parse_suggestions(response, types=None, layer=LAYER):
    """Return the suggestions in `response`, which must load strictly with the request's type system."""
    assert response.status_code == 200, response.text
    cas = cassis.load_cas_from_xmi(response.json()["document"], types or build_type_system())
    return [annotation for annotation in cas.select(layer) if annotation.inception_internal_predicted]
