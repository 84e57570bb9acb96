"""XML parsing without entity expansion or network access, and the characters that XML 1.0 forbids.

The message of `XMLSyntaxError` may quote note text: report only its position.
"""

import re
from collections.abc import Iterator
from typing import Any, BinaryIO

lazy from lxml import etree

ILLEGAL_CHARACTERS = re.compile(r"[\x00-\x08\x0b\x0c\x0e-\x1f\ud800-\udfff\ufffe\uffff]")
_PARSER_OPTIONS = frozendict(resolve_entities=False, no_network=True, remove_comments=True)


def parse_xml(data: bytes | str, **options: Any) -> Any:
    """Return the root element of `data`. `options` are additional arguments of `etree.XMLParser`."""
    return etree.fromstring(data, etree.XMLParser(**_PARSER_OPTIONS, **options))


def iterate_elements(file: BinaryIO, event: str, tag: str | None = None) -> Iterator[Any]:
    """Parse `file` incrementally, and yield each element named `tag` at its "start" or "end" `event`."""
    return (element for _, element in etree.iterparse(file, (event,), tag=tag, **_PARSER_OPTIONS))


def replace_illegal_characters(text: str) -> tuple[str, int]:
    """Return `text` as valid XML 1.0 characters, and the replacement count. Offsets and tokens are preserved."""
    return ILLEGAL_CHARACTERS.subn(lambda match: " " if match[0].isspace() else "\ufffd", text)
