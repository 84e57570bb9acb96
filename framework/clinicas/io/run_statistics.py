"""Counts, failures, warnings and timings of a run."""

from collections import Counter
from dataclasses import dataclass, field
from typing import Literal

from clinicas.document.document import Document
from clinicas.document.records import get_custom_annotations

type Status = Literal["coded", "no code", "empty", "failed"]  # stored in tables and manifests

_MAX_EXAMPLE_IDS = 3
_MAX_FAILURES = 10_000


def get_status(doc: Document) -> Status:
    if doc.error is not None:
        return "failed"
    if doc.codes:
        return "coded"
    return "no code" if doc.text.strip() else "empty"


def format_failure(doc: Document) -> str:
    """Return the id, origin and error of the failed `doc`."""
    cause = doc.error or ""
    if doc.origin and doc.origin.file not in cause:
        cause = f"{doc.origin}: {cause}"
    return f"{doc.id}: {cause}"


@dataclass
class RunStatistics:
    counts: Counter[str] = field(default_factory=Counter)
    """The numbers of documents, mentions and codes, and of documents by status."""
    failures: list[str] = field(default_factory=list)
    warnings: Counter[str] = field(default_factory=Counter)
    example_ids: dict[str, list[str]] = field(default_factory=dict)
    """The ids of the first documents with each warning."""
    seconds: dict[str, float] = field(default_factory=dict)

    def add_document(self, doc: Document) -> None:
        counts = self.counts
        counts["documents"] += 1
        counts[get_status(doc)] += 1
        if doc.error is None:
            columns = doc.get_mention_columns()
            counts["mentions"] += len(columns.spans if columns else doc.mentions)
            counts["codes"] += len(doc.codes)
            if custom_count := len(get_custom_annotations(doc)):
                counts["other annotations"] += custom_count
        else:
            self.failures.append(format_failure(doc))
        for warning, count in doc.remarks.items():
            self.add_warning(warning, count, doc.id)

    def add_warning(self, warning: str, count: int, *document_ids: str) -> None:
        self.warnings[warning] += count
        if document_ids:
            self.example_ids[warning] = [*self.example_ids.get(warning, ()), *document_ids][:_MAX_EXAMPLE_IDS]

    def add_statistics(self, other: RunStatistics) -> None:
        self.counts.update(other.counts)
        self.failures += other.failures[: _MAX_FAILURES - len(self.failures)]
        for warning, count in other.warnings.items():
            self.add_warning(warning, count, *other.example_ids.get(warning, ()))
        for step_name, seconds in other.seconds.items():
            self.seconds[step_name] = self.seconds.get(step_name, 0) + seconds

    def format_warnings(self) -> list[str]:
        """Return one line per warning. Warnings of the form `topic: detail` are grouped by topic."""
        lines: dict[str, list[str]] = {}
        for warning, count in sorted(self.warnings.items(), key=lambda pair: (-pair[1], pair[0])):
            topic, _, detail = warning.partition(": ")
            examples = f" (first in {', '.join(self.example_ids[warning])})" if warning in self.example_ids else ""
            lines.setdefault(topic, []).append(f"{detail} ({count:,})" if detail else f"{count:,}{examples}")
        return [f"{topic}: {', '.join(details)}" for topic, details in lines.items()]
