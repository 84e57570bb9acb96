"""FHIR R4 output, as one NDJSON file for each resource type. See docs/fhir-and-omop.md."""

from collections.abc import Iterable
from contextlib import ExitStack
from functools import cache
from pathlib import Path

import orjson

from clinicas import Document, FolderWriter, Output
lazy from clinicas_formats.fhir_builder import ResourceBuilder


class FhirWriter(FolderWriter):
    """FHIR R4 NDJSON: the patient's conditions, medications, allergies, observations and procedures."""

    name = "fhir"

    patient_column: str | None = None
    """The column of patient ids."""
    no_text: bool = False
    """Omit note text from the output."""

    def render(self, doc: Document) -> Output:
        resources = ResourceBuilder(doc, self.patient_column, self.no_text).build_resources()
        return Output(b"\n".join(item["resourceType"].encode() + b" " + orjson.dumps(item) for item in resources))

    def finish(self, parts: Iterable[bytes], directory: Path) -> None:
        with ExitStack() as stack:
            open_file = cache(lambda name: stack.enter_context((directory / f"{name.decode()}.ndjson").open("wb")))
            for part in parts:
                for line in part.splitlines():
                    resource_type, _, resource = line.partition(b" ")
                    open_file(resource_type).write(resource + b"\n")
