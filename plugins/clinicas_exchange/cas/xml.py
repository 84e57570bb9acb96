"""Parse XML without DTDs or external entities, and encode it so that Java reads the same characters."""

import codecs
import re
from collections.abc import Iterable
from contextlib import suppress
from typing import Any

from lxml import etree

from clinicas import ClinicasError
from clinicas.util import parse_xml, replace_illegal_characters

Element = Any

XMI = "http://www.omg.org/XMI"
XMI_ID = f"{{{XMI}}}id"
NULL_TAG, SOFA_TAG, VIEW_TAG = (f"{{http:///uima/cas.ecore}}{name}" for name in ("NULL", "Sofa", "View"))
NO_NAMESPACE = "uima.noNamespace"
"""The XMI package name for a type without a package."""

REPLACEMENT_WARNING = "characters that XML forbids, each replaced by one character"

_CONTROLS = [code for code in range(32) if chr(code) not in "\t\n\r"]
_CONTROL_BYTES = bytes(_CONTROLS)
_BY_REFERENCE_IN_1_1 = re.compile("[\x01-\x08\x0b\x0c\x0e-\x1f\x7f-\x9f\u2028]")
_ESCAPES = {"&": "&amp;", "<": "&lt;", ">": "&gt;", '"': "&quot;", "\n": "&#10;", "\r": "&#13;", "\t": "&#9;"}

# lxml parses only XML 1.0, so XML 1.1 control characters are mapped to the 32 Unicode noncharacters.
_FIRST_PLACEHOLDER = 0xFDD0
_PLACEHOLDERS = {_FIRST_PLACEHOLDER + code: code for code in _CONTROLS}
_VERSION_1_1 = re.compile(rb"""(?:\xef\xbb\xbf)?<\?xml\s+version\s*=\s*["']1\.1""")
_SMALL_REFERENCE = re.compile(rb"&#(?:x0*([01]?[0-9a-fA-F])|0*([0-9]{1,2}));")
_DOCTYPE_ERROR = "this XML has a DOCTYPE, which UIMA files do not use and Clinicas does not load. Remove it."


class ParserTarget:
    """The base class for a receiver of lxml's parser events, which is faster than reading a tree."""

    def doctype(self, *identifiers: str | None) -> None:
        raise ClinicasError(_DOCTYPE_ERROR)

    def close(self) -> None:
        """lxml requires this method."""


def parse_document(data: bytes | str, target: ParserTarget | None = None) -> tuple[Element, bool]:
    """Return the root of `data`, or `target`, and whether `data` has placeholders that need `restore_controls`."""
    if isinstance(data, bytes) and data.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        data = data.decode("utf-16", errors="replace")
    options = {"encoding": "utf-8" if isinstance(data, str) else None, "huge_tree": True, "remove_pis": True}
    original = (data.encode(errors="surrogatepass") if isinstance(data, str) else data).lstrip()
    if b"<!ENTITY" in original:
        raise ClinicasError(_DOCTYPE_ERROR)
    parsable = _SMALL_REFERENCE.sub(_to_placeholder, original) if _VERSION_1_1.match(original) else original
    try:
        root: Element = _parse_events(parsable, target, options) if target else parse_xml(parsable, **options)
    except etree.XMLSyntaxError as error:
        raise _create_syntax_error(*error.position) from None
    if not target and root.getroottree().docinfo.doctype:
        raise ClinicasError(_DOCTYPE_ERROR)
    return root, parsable != original


def _parse_events(data: bytes, target: ParserTarget, options: dict[str, Any]) -> ParserTarget:
    # With `resolve_entities=False`, a target receives "&" as "&#38;". No entity can be declared without a DOCTYPE.
    parser = etree.XMLParser(target=target, resolve_entities="internal", no_network=True, **options)
    etree.fromstring(data, parser)
    for error in parser.error_log.filter_from_errors():  # an undeclared prefix, for which only a tree parser raises
        raise _create_syntax_error(error.line, error.column)
    return target


def _create_syntax_error(line: int, column: int) -> ClinicasError:
    """The lxml message is omitted, since it may quote note text."""
    return ClinicasError(f"this is not well-formed XML, at line {line}, column {column}")


def _to_placeholder(reference: re.Match[bytes]) -> bytes:
    code = int(reference[1], 16) if reference[1] else int(reference[2])
    return b"&#%d;" % (_FIRST_PLACEHOLDER + code) if code in _CONTROLS else reference[0]


def restore_controls(text: str) -> str:
    return text.translate(_PLACEHOLDERS)


def escape(text: str) -> str:
    """Return `text` escaped for an attribute or element. Parsers normalize unescaped line breaks to spaces."""
    for character, reference in _ESCAPES.items():
        if character in text:
            text = text.replace(character, reference)
    return text


def encode_xml(lines: Iterable[str], keep_controls: bool = False) -> tuple[bytes, int]:
    """Return the XML file for `lines` and the count of replaced characters. `keep_controls` selects XML 1.1."""
    if keep_controls:
        lines = (_BY_REFERENCE_IN_1_1.sub(lambda match: f"&#{ord(match[0])};", line) for line in lines)
    lines = [f'<?xml version="1.{keep_controls:d}" encoding="UTF-8"?>', *lines]
    with suppress(UnicodeEncodeError):
        data = b"\n".join(map(str.encode, lines))  # joining strings would widen the ASCII lines, which is slow
        if len(data.translate(None, _CONTROL_BYTES)) == len(data) and not _has_noncharacter(data):
            return data, 0
    body, replaced_count = replace_illegal_characters("\n".join(lines))
    return body.encode(), replaced_count


def _has_noncharacter(data: bytes) -> bool:
    return b"\xef" in data and ("\ufffe".encode() in data or "\uffff".encode() in data)
