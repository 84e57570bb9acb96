"""XML parsing for DOCX and C-CDA, neither of which uses a DTD."""

from typing import Any

lazy from lxml import etree

from clinicas import ClinicasError
from clinicas.util import parse_xml


def parse_xml_document(data: bytes) -> Any:
    """Return the root element. Raise ClinicasError if `data` is malformed or declares entities."""
    try:
        root = parse_xml(data.lstrip(), huge_tree=True, remove_pis=True)  # an attachment can exceed 10 MB
    except etree.XMLSyntaxError as error:
        line, column = error.position
        raise ClinicasError(f"the XML is not well-formed at line {line}, column {column}") from None
    dtd = root.getroottree().docinfo.internalDTD
    if dtd is not None and (dtd.entities() or dtd.system_url):
        raise ClinicasError("the XML declares entities or an external DTD, which are never resolved")
    return root
