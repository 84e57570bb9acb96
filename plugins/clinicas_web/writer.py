"""The `html` writer: the review page, the evaluation page, and a Document in a notebook."""

import html
from collections.abc import Iterable, Iterator, Mapping
from typing import Any, BinaryIO

import orjson
from pydantic import PrivateAttr

from clinicas import Document, FileWriter, Output, Terminology, to_record
from clinicas_web.page import render_page, serialize_data_line
from clinicas_web.records import get_concept_keys


class HtmlWriter(FileWriter):
    """One page for reviewing notes with their mentions and codes. It needs no network."""

    name = "html"
    endings = (".html", ".htm")

    no_text: bool = False
    """Leave the notes' text out of the results."""

    _terminology: Terminology = PrivateAttr(default_factory=Terminology)

    def set_terminology(self, terminology: Terminology) -> None:
        self._terminology = terminology

    def render(self, doc: Document) -> Output:
        return Output(serialize_data_line(to_record(doc, not self.no_text)))

    def render_failure(self, doc: Document) -> Output:
        return Output(serialize_data_line({"id": doc.id, "error": doc.error, "origin": doc.origin and str(doc.origin)}))

    def finish(self, parts: Iterable[bytes], out: BinaryIO) -> None:
        out.writelines(map(str.encode, render_page("report", "Report", self._append_hierarchy(parts))))

    def _append_hierarchy(self, parts: Iterable[bytes]) -> Iterator[bytes]:
        """Yield `parts`, then a line with the ancestors and synonyms of their concepts, for the search."""
        concept_keys: set[str] = set()
        for part in parts:
            concept_keys |= get_concept_keys(orjson.loads(part))
            yield part
        lineages = {key: self._terminology.get_concept_lineage(key) for key in sorted(concept_keys)}
        names = {concept.id: concept.names for lineage in lineages.values() for concept in lineage}
        lineage_ids = [(key, [concept.id for concept in lineage]) for key, lineage in lineages.items()]
        yield serialize_data_line({"lineages": lineage_ids, "names": list(names.items())})

    def evaluation(self, report: Mapping[str, Any], out: BinaryIO) -> None:
        """Write the evaluation page for `report` to `out`: the scores, and each error in context."""
        error_doc_ids = {error["document"] for error in report["errors"]}
        texts = [(doc_id, text) for doc_id, text in report["texts"].items() if doc_id in error_doc_ids]
        errors = [self._name_concepts(error) if "concept" in error["kind"] else error for error in report["errors"]]
        data = serialize_data_line({**report, "errors": errors, "texts": texts})
        out.writelines(map(str.encode, render_page("evaluation", report["title"], [data])))

    def _name_concepts(self, error: dict[str, Any]) -> dict[str, Any]:
        """Return `error` with the name of each concept after its id."""
        lineages = {side: self._terminology.get_concept_lineage(error[side] or "") for side in ("gold", "predicted")}
        return error | {side: f"{error[side]} {lineage[0].names[0]}" for side, lineage in lineages.items() if lineage}

    def preview(self, doc: Document) -> str:
        """Return an iframe that shows `doc`, isolated from the notebook's styles and scripts."""
        rendered = self.render_failure(doc) if doc.error else self.render(doc)
        source = html.escape("".join(render_page("preview", doc.id or "Note", [rendered.part])))
        style = f"width: 100%; height: {_estimate_height(doc)}px; border: 1px solid #d5dbe1; resize: vertical"
        return f'<iframe title="Annotated note" sandbox="allow-scripts" style="{style}" srcdoc="{source}"></iframe>'


def _estimate_height(doc: Document) -> int:
    """Return an estimated height in pixels, because an iframe cannot size itself. Overflow scrolls."""
    line_count = doc.text.count("\n") + len(doc.text) // 70
    row_count = len(doc.mentions) + 2 * len(doc.codes)
    return min(640, 220 + 30 * max(line_count, row_count))
