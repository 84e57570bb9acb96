"""PubTator: `id|t|title`, `id|a|abstract`, then a line for each mention."""

import re
from collections.abc import Iterator
from pathlib import Path

from clinicas import ClinicasError, Document, FileWriter, Origin, Output, Raw, get_assertion_labels, open_text
from clinicas_formats.corpus_base import (
    ASSERTION_LABELS,
    PRESENT,
    CorpusReader,
    has_assertions,
    parse_assertions,
    replace_line_breaks,
    warn_omitted_types,
)
from clinicas_formats.text import read_first_line, validate_encoding

_TEXT_LINE = re.compile(r"([^|\t]+)\|([ta])\|(.*)", re.DOTALL)
_OFFSET = re.compile(r"[0-9]{1,9}")


class PubTatorReader(CorpusReader):
    """PubTator. The text is the title, a space and the abstract. Concept ids are preserved verbatim."""

    name = "pubtator"
    endings = (".pubtator",)

    def can_read(self, path: Path) -> bool:
        return super().can_read(path) or (path.suffix == ".txt" and bool(re.match(rb"\d+\|t\|", read_first_line(path))))

    def split(self, path: Path, name: str) -> Iterator[Raw]:
        raw = None
        with open_text(path) as file:
            for line_number, line in enumerate(file, 1):
                match = _TEXT_LINE.match(line)
                if match and match[2] == "t":
                    yield from [raw] if raw else []
                    raw = Raw(match[1], Origin(str(path), line_number), [])
                if raw:
                    raw.data.append(line.rstrip("\r\n"))
                elif line.strip():
                    raise ClinicasError(f"{path}, line {line_number}: a PubTator document begins with ID|t|TITLE")
        yield from [raw] if raw else []

    def parse(self, raw: Raw) -> Document:
        text_parts = [match[3] for match in map(_TEXT_LINE.match, raw.data) if match]
        validate_encoding("".join(raw.data))
        doc = Document(" ".join(filter(None, text_parts)) if text_parts[0] else " ".join(text_parts), raw.id)
        for line_number, line in enumerate(raw.data, raw.origin.line or 1):
            fields = line.split("\t")
            if len(fields) >= 5 and _OFFSET.fullmatch(fields[1]) and _OFFSET.fullmatch(fields[2]):
                self._parse_mention(doc, fields)
            elif len(fields) >= 4 and fields[1][:1].isalpha():
                doc.remark("relations between concepts, which are not read")
            elif line.strip() and not _TEXT_LINE.match(line):
                raise ClinicasError(f"line {line_number} should be id, begin, end, text, label and concept, with tabs")
        return doc

    def _parse_mention(self, doc: Document, fields: list[str]) -> None:
        _, begin, end, text, label, *optional_fields = fields
        labels = set(optional_fields[1].split("|")) if len(optional_fields) > 1 else set()
        values = parse_assertions(labels) if labels and labels <= {PRESENT, *ASSERTION_LABELS} else None
        concept = optional_fields[0] if optional_fields else None
        self.add_mention(doc, label, [(int(begin), int(end))], text, concept, values=values)


class PubTatorWriter(FileWriter):
    """PubTator, with assertion values in a seventh column. A discontinuous mention becomes its covering span."""

    name = "pubtator"
    endings = (".pubtator",)

    def render(self, doc: Document) -> Output:
        id, text = replace_line_breaks(doc.id).replace("|", "_") or "_", replace_line_breaks(doc.text)
        title_end = re.search(r"(?<=[.?!]) (?=.)|$", text)
        assert title_end
        lines = [f"{id}|t|{text[: title_end.start()]}", f"{id}|a|{text[title_end.end() :]}"]
        for mention in doc.mentions:
            fields = [id, mention.begin, mention.end, text[mention.begin : mention.end], mention.label or "Disease"]
            if "concept" not in mention.unlabelled or has_assertions(mention):
                fields.append(mention.get("concept.cui") or "-1")
            if has_assertions(mention):
                fields.append("|".join(get_assertion_labels(mention)) or PRESENT)
            if mention.pieces:
                doc.remark("discontinuous mentions, written as one span since PubTator has no fragments")
            lines.append("\t".join(replace_line_breaks(str(field)) for field in fields))
        warn_omitted_types(doc, "PubTator")
        return Output("\n".join([*lines, "", ""]).encode())
