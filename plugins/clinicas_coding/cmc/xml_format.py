"""The challenge's XML format: typed text parts, with the codes of each coder and of the majority."""

from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import islice
from pathlib import Path
from typing import BinaryIO, NamedTuple

lazy from lxml import etree

from clinicas import ClinicasError, Document, FileWriter, Origin, Output, Raw, Reader
from clinicas.util import ILLEGAL_CHARACTERS, iterate_elements
from clinicas_coding.code_book import ICD9
from clinicas_types import CodeLabel, Column, Section

MAJORITY = "CMC_MAJORITY"
CODERS_KEY = "coders"
"""The `meta` key for the codes of the individual coders."""

_HISTORY_TYPE = "CLINICAL_HISTORY"


class _RawReport(NamedTuple):
    parts: list[tuple[str, str]]
    """The type and content of each `<text>`."""
    codes: list[tuple[str, str, str]]
    """The origin, system and value of each `<code>`."""


def _find_majority_codes(votes: Mapping[str, Sequence[str]]) -> list[str]:
    counts = Counter(code for codes in votes.values() for code in dict.fromkeys(codes))
    return [code for code, count in counts.items() if 2 * count > len(votes)]


class ChallengeReader(Reader):
    """The XML of the 2007 CMC challenge. The majority codes are the gold labels, and each coder's go into `meta`."""

    name = "cmc"
    endings = (".xml",)

    def can_read(self, path: Path) -> bool:
        """Return whether `path` starts with a `docs` or `doc` element, since XMI files can end in .xml too."""
        if not super().can_read(path):
            return False
        try:
            with path.open("rb") as file:
                return any(element.tag in ("docs", "doc") for element in islice(iterate_elements(file, "start"), 3))
        except OSError, etree.XMLSyntaxError:
            return True  # `split` reports the error; otherwise the file would be read as plain text

    def split(self, path: Path, name: str) -> Iterator[Raw]:
        doc_count = 0
        with path.open("rb") as file:
            try:
                for doc_count, doc in enumerate(iterate_elements(file, "end", "doc"), 1):
                    if next(doc.iter(etree.Entity), None) is not None:
                        raise ClinicasError(f"{path}, line {doc.sourceline}: entities are not supported. Expand them.")
                    parts = [(text.get("type", ""), "".join(text.itertext())) for text in doc.iter("text")]
                    codes = [
                        (code.get("origin", MAJORITY), code.get("type", ICD9), (code.text or "").strip())
                        for code in doc.iter("code")
                    ]
                    location = Origin(str(path), doc.sourceline)
                    yield Raw(doc.get("id") or f"{name}-{doc_count}", location, _RawReport(parts, codes))
                    doc.clear()
            except etree.XMLSyntaxError as error:
                # The parser's own message may quote the report.
                raise ClinicasError(f"{path}, line {error.lineno or 1}: this is not well-formed XML") from None
        if not doc_count:
            raise ClinicasError(f"{path}: it has no <doc> elements, so it is not in the challenge's format")

    def parse(self, raw: Raw) -> Document:
        report: _RawReport = raw.data
        if not report.parts:
            raise ClinicasError("the <doc> has no <text>")
        votes: dict[str, list[str]] = {}
        for origin, _, code in report.codes:
            if not code:
                raise ClinicasError("a <code> is empty")
            votes.setdefault(origin, []).append(code)
        gold = votes.pop(MAJORITY, None) or _find_majority_codes(votes)
        doc = Document("\n\n".join([text for _, text in report.parts]), raw.id, {CODERS_KEY: votes} if votes else None)
        begin = 0
        for text_type, text in report.parts:
            if text_type:
                doc.add(Column(begin, begin + len(text), name=text_type.lower()))
            begin += len(text) + 2
        systems = {code: system for _, system, code in report.codes}
        doc.extend(CodeLabel(system=systems[code], code=code, source=MAJORITY) for code in dict.fromkeys(gold))
        return doc


class ChallengeWriter(FileWriter):
    """The XML of the 2007 CMC challenge. A pipeline's codes have the origin `CLINICAS`."""

    name = "cmc"

    def render(self, doc: Document) -> Output:
        root = etree.Element("doc", id=_clean_text(doc.id), type="RADIOLOGY_REPORT")
        codes, texts = etree.SubElement(root, "codes"), etree.SubElement(root, "texts")
        rows = [(_get_origin(label), label.system, label.code) for label in doc.codes]
        rows += [(coder, ICD9, code) for coder, coder_codes in get_coder_votes(doc).items() for code in coder_codes]
        for origin, system, code in rows:
            etree.SubElement(codes, "code", origin=_clean_text(origin), type=_clean_text(system)).text = _clean_text(
                code
            )
        for text_type, text in _split_text_parts(doc):
            etree.SubElement(texts, "text", {"type": _clean_text(text_type)} if text_type else {}).text = _clean_text(
                text
            )
        return Output(etree.tostring(root, encoding="utf-8", pretty_print=True))

    def finish(self, parts: Iterable[bytes], out: BinaryIO) -> None:
        out.write(b'<?xml version="1.0" encoding="UTF-8"?>\n<docs>\n')
        out.writelines(parts)
        out.write(b"</docs>\n")


def _get_origin(label: CodeLabel) -> str:
    return MAJORITY if label.source in (None, MAJORITY) else "CLINICAS"


def get_coder_votes(doc: Document) -> dict[str, list[str]]:
    """Return the codes of each individual coder in `doc.meta`."""
    votes = doc.meta.get(CODERS_KEY)
    items = votes.items() if isinstance(votes, dict) else ()
    return {str(coder): list(map(str, codes)) for coder, codes in items if isinstance(codes, list)}


def _split_text_parts(doc: Document) -> list[tuple[str, str]]:
    if columns := doc.select(Column):
        return [(column.name.upper(), column.text) for column in columns]
    sections = doc.select(Section)
    preamble = doc.text[: sections[0].begin].strip() if sections else doc.text
    types = [_HISTORY_TYPE if section.name == "indication" else section.name.upper() for section in sections]
    parts = list(zip(types, [section.text[section.body :].strip() for section in sections], strict=True))
    return [("", preamble), *parts] if preamble or not parts else parts


def _clean_text(text: str) -> str:
    return ILLEGAL_CHARACTERS.sub(" ", text)
