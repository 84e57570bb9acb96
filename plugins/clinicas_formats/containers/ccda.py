"""C-CDA and other CDA R2 documents: section titles and narrative, or the attachment of a `nonXMLBody`."""

import re
from collections import Counter
from pathlib import Path
from typing import Any
lazy import zlib

lazy from lxml import etree

from clinicas import ClinicasError, Document, Raw, limits
from clinicas_formats.containers.content import decode_base64, extract_content, extract_markup
from clinicas_formats.containers.file_readers import SingleNoteReader
from clinicas_formats.containers.notes import build_meta, create_document
lazy from clinicas_formats.containers.html import extract_html
lazy from clinicas_formats.containers.safe_xml import parse_xml_document

_NAMESPACES = frozendict(v3="urn:hl7-org:v3")
_ROOT_TAG = re.compile(rb"(?s)[^<]*+(?:<\?.*?\?>\s*|<!--.*?-->\s*)*+<(!DOCTYPE\s+)?(\w+:)?ClinicalDocument[\s>]")
_HEAD_BYTES = 65_536
_SSN_ROOT = "2.16.840.1.113883.4.1"
_HTML_TAGS = frozendict(
    component="div", section="section", title="h2", text="div", paragraph="p", item="li", footnote="div"
) | {tag: tag for tag in ("table", "tr", "td", "th", "caption", "br", "sub", "sup")}
_ENCOUNTER = "v3:componentOf/v3:encompassingEncounter"
_PATIENT_ROLE = "v3:recordTarget/v3:patientRole"


class CcdaReader(SingleNoteReader):
    """A C-CDA document is one note: its section titles and narrative."""

    name = "ccda"
    endings = (".xml", ".cda", ".ccd", ".ccda")

    def can_read(self, path: Path) -> bool:
        if path.suffix.lower() != ".xml":
            return super().can_read(path)
        return self.can_read_stream(path)

    def can_read_stream(self, path: Path) -> bool:
        with path.open("rb") as file:
            return is_cda(file.read(_HEAD_BYTES))

    def parse(self, raw: Raw) -> Document:
        root, warnings = parse_xml_document(raw.data), Counter[str]()
        return create_document(extract_cda(root, warnings), raw.id, _read_meta(root), warnings)


def is_cda(data: bytes) -> bool:
    return _ROOT_TAG.match(data[:_HEAD_BYTES].replace(b"\0", b"")) is not None  # UTF-16 has NUL bytes


def extract_cda(root: Any, warnings: Counter[str]) -> str:
    if (attachment := root.find("{*}component/{*}nonXMLBody/{*}text")) is not None:
        return _extract_attachment(attachment, warnings)
    if (body := root.find("{*}component/{*}structuredBody")) is None:
        raise ClinicasError("the XML is not a CDA document: it has no structuredBody or nonXMLBody")
    for section in body.iterfind(".//{*}section"):
        # The narrative is the attested content. Entries repeat it in coded form.
        section[:] = [child for child in section if etree.QName(child).localname in ("title", "text", "component")]
    for element in list(body.iter(etree.Element)):
        _convert_to_html(element)
    return extract_html("<html>" + etree.tostring(body, encoding="unicode", method="html"))


def _convert_to_html(element: Any) -> None:
    name, attributes = etree.QName(element).localname, dict(element.attrib)
    element.attrib.clear()
    if attributes.get("revised") == "delete" or "strike" in attributes.get("styleCode", "").lower():
        element.tag = "del"
    elif name == "list":
        element.tag = "ol" if attributes.get("listType") == "ordered" else "ul"
    else:
        element.tag = _HTML_TAGS.get(name, "span")
    # Some senders put a whole plain-text note in one element, with line breaks for layout.
    if len(element) == 0 and re.search(r"\S\r?\n+\S", element.text or ""):
        element.set("style", "white-space: pre")


def _extract_attachment(element: Any, warnings: Counter[str]) -> str:
    content = "".join([element.text or "", *(child.tail or "" for child in element)]).strip()
    if not content:
        raise ClinicasError("the nonXMLBody is empty or given only by URL, which is never fetched")
    if element.get("representation") != "B64":
        return extract_markup(content)
    data = decode_base64(content)
    if compression := element.get("compression"):
        data = _decompress(data, compression)
    return extract_content(data, warnings)


def _decompress(data: bytes, compression: str) -> bytes:
    # 47 accepts a zlib or gzip header, and -15 accepts raw deflate data.
    decompressor = zlib.decompressobj(-15 if compression == "DF" else 47)
    try:
        data = decompressor.decompress(data, limits.CONTAINER_BYTES)
    except zlib.error:
        raise ClinicasError("the compressed nonXMLBody is damaged, or is not deflate, gzip or zlib data") from None
    if not decompressor.eof:
        raise ClinicasError(f"the nonXMLBody is truncated, or exceeds the limit of {limits.CONTAINER_BYTES:,} bytes")
    return data


def _read_meta(root: Any) -> dict[str, Any]:
    def find_value(*paths: str) -> str | None:
        values = (value for path in paths for value in root.xpath(path, namespaces=dict(_NAMESPACES)))
        return next(map(str, values), None)

    patient_id = f"{_PATIENT_ROLE}/v3:id[not(@nullFlavor or @root='{_SSN_ROOT}')]"
    encounter_id = f"{_ENCOUNTER}/v3:id[not(@nullFlavor)]"
    # The serviceEvent of a summary can span the patient's lifetime, so its `low` is not a date of service.
    time_paths = (
        f"{_ENCOUNTER}/v3:effectiveTime/@value",
        f"{_ENCOUNTER}/v3:effectiveTime/v3:low/@value",
        "v3:documentationOf/v3:serviceEvent/v3:effectiveTime/@value",
        "v3:effectiveTime/@value",
    )
    return build_meta(
        patient_id=find_value(f"{patient_id}/@extension", f"{patient_id}/@root"),
        encounter_id=find_value(f"{encounter_id}/@extension", f"{encounter_id}/@root"),
        note_type=find_value("v3:code/@displayName", "v3:code/@code"),  # the title can contain the patient's name
        timestamps=map(find_value, time_paths),
        sex=find_value(f"{_PATIENT_ROLE}/v3:patient/v3:administrativeGenderCode/@code"),
        birth_date=find_value(f"{_PATIENT_ROLE}/v3:patient/v3:birthTime/@value"),
    )
