"""The readable summary that a run prints when it has no output file."""

import re
from collections.abc import Iterator

from pydantic import Field

from clinicas.components.formats import FileWriter, Output
from clinicas.document.document import Document
from clinicas.document.records import get_assertion_labels, get_custom_annotations
from clinicas.io.annotation_labels import format_features, get_display_text, is_entity_type
from clinicas_types import (
    ENTITY_TYPES,
    Annotation,
    Assertable,
    Code,
    CodeCandidate,
    Mention,
    Relation,
    Section,
    Severity,
)

_CONTEXT_LENGTH = 32
_MAX_EVIDENCE_SPANS = 2
_BOLD, _DIM, _CYAN = "1", "2", "36"
_CONTROL_CHARACTER = re.compile("[\x00-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]")


def make_printable(text: str) -> str:
    """Return `text` as one line, with control characters replaced."""
    return _CONTROL_CHARACTER.sub("?", re.sub(r"\s+", " ", text))


def _get_context(text: str, begin: int, end: int) -> tuple[str, str]:
    """Return the complete words before and after a span, within its sentence and `_CONTEXT_LENGTH` characters."""
    before = re.split(r"\n|[.;]\s", text[max(0, begin - _CONTEXT_LENGTH) : begin])[-1]
    after = re.split(r"[\r\n]|(?<=[.;])\s", text[end : end + _CONTEXT_LENGTH])[0]
    if len(before) == _CONTEXT_LENGTH:
        before = "…" + before.partition(" ")[2]
    if len(after) == _CONTEXT_LENGTH:
        after = after.rpartition(" ")[0] + "…"
    return make_printable(before).lstrip(), make_printable(after)


class SummaryWriter(FileWriter):
    """Each code with its evidence, then the disorders and other annotations, formatted for a terminal."""

    name = "summary"

    explain: bool = False
    """Also show the reason for each code, and the codes that were considered and dropped."""
    no_text: bool = False
    """Omit note text from the results."""
    use_color: bool = Field(default=False, exclude=True)

    def render(self, doc: Document) -> Output:
        lines = [line for code in doc.codes for line in self._format_code(doc, code)]
        for code in doc.select(CodeCandidate) if self.explain else ():
            reason = "" if self.no_text else f": {code.reason}"
            lines.append(self._apply_style(f"not {code.code} {code.description or ''}{reason}", _DIM))
        custom = get_custom_annotations(doc)
        lines += self._format_findings([*doc.mentions, *(item for item in custom if not is_entity_type(item))])
        lines += self._format_entities(list(filter(is_entity_type, custom)))
        body = "".join(f"  {line}\n" for line in lines or ["nothing found" if doc.text.strip() else "empty"])
        return Output(f"{self._apply_style(doc.id, _BOLD)}\n{body}\n".encode(errors="replace"))

    def _format_code(self, doc: Document, code: Code) -> Iterator[str]:
        assumed = self._apply_style(f" (assumed: {', '.join(code.assumed)})", _DIM) if code.assumed else ""
        padding = " " * (8 - len(code.code))
        yield f"{self._apply_style(code.code, _CYAN)}{padding} {make_printable(code.description or '')}{assumed}"
        if self.no_text:
            return
        find_section = doc.finder(Section)
        for begin, end in code.spans[:_MAX_EVIDENCE_SPANS]:
            before, after = _get_context(doc.text, begin, end)
            section = find_section(begin)
            location = "  " + self._apply_style(f"({section.name})", _DIM) if section else ""
            yield f"{'':9}{before}[{self._apply_style(doc.text[begin:end], _BOLD)}]{after}{location}"
        if self.explain and code.reason:
            yield " " * 9 + self._apply_style(code.reason, _DIM)

    def _format_findings(self, annotations: list[Annotation]) -> list[str]:
        groups: dict[str, dict[str, str]] = {"present": {}}
        for annotation in annotations:
            assertion = ", ".join(get_assertion_labels(annotation)) if isinstance(annotation, Assertable) else ""
            label = self._format_label(annotation)
            groups.setdefault(assertion or "present", {}).setdefault(label.casefold(), label)
        return [
            f"{self._apply_style(assertion + ':', _DIM)} {make_printable('; '.join(labels.values()))}"
            for assertion, labels in groups.items()
            if labels
        ]

    def _format_entities(self, annotations: list[Annotation]) -> Iterator[str]:
        """Yield a heading for each type or relation category, and a line for each distinct annotation."""
        groups: dict[str, dict[str, str]] = {cls.__name__: {} for cls in ENTITY_TYPES}
        tails = {annotation.tail for annotation in annotations if isinstance(annotation, Relation)}
        for annotation in annotations:
            if isinstance(annotation, Relation):
                heading = f"Relation: {annotation.category}"
                line = " -> ".join(self._format_entity(end, False) for end in annotation.get_targets())
            elif isinstance(annotation, Severity) and annotation in tails:
                continue
            else:
                heading, line = type(annotation).__name__, self._format_entity(annotation, True)
            groups.setdefault(heading, {}).setdefault(line.casefold(), line)
        for heading, lines in groups.items():
            yield from [self._apply_style(heading, _DIM)] if lines else ()
            yield from (f"  {make_printable(line)}" for line in lines.values())

    def _format_entity(self, annotation: Annotation, include_features: bool) -> str:
        assertion = ", ".join(get_assertion_labels(annotation)) if isinstance(annotation, Assertable) else ""
        features = ", ".join(format_features(annotation, self.no_text)) if include_features else ""
        text = get_display_text(annotation, self.no_text)
        return text + (f" ({assertion})" if assertion else "") + (f": {features}" if features else "")

    def _format_label(self, annotation: Annotation) -> str:
        if isinstance(annotation, Mention):
            name = annotation.concept.name if annotation.concept else None
            return (name or "(no concept)") if self.no_text else annotation.text
        features = ", ".join(format_features(annotation, self.no_text))
        return f"{type(annotation).__name__}({features or ('' if self.no_text else annotation.text)})"

    def _apply_style(self, text: str, style: str) -> str:
        return f"\x1b[{style}m{make_printable(text)}\x1b[0m" if self.use_color else make_printable(text)
