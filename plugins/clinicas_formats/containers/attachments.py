"""The text of an attachment in HL7 v2 or FHIR, which can also be a whole CDA document."""

from collections import Counter

from clinicas_formats.containers.ccda import extract_cda, is_cda
from clinicas_formats.containers.content import extract_content
from clinicas_formats.containers.safe_xml import parse_xml_document


def extract_attachment(data: bytes, warnings: Counter[str]) -> str:
    return extract_cda(parse_xml_document(data), warnings) if is_cda(data) else extract_content(data, warnings)
