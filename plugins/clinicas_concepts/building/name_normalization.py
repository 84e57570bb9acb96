"""Convert terminology names to the surface forms used in clinical text."""

import re

_QUALIFIER = re.compile(
    r"\s*[(\[](disease|disorder|finding|morphologic abnormality|qualifier value|ambiguous|formerly|clinical)[)\]]"
    r"|,? (NOS|unspecified|Not Otherwise Specified)(?= \(\w+\)$|$)|^\[\w\]|^Unspecified ",
    re.IGNORECASE,
)
_TRAILING_ACRONYM = re.compile(r" \([A-Z]{2,}\)$")
_DESCRIPTION = re.compile(
    r"caused by mutation|susceptibility to|protection against|modifier of|disease or disorder|^obsolete|[\[\]&]"
    r"|^(other|no|normal) ",
    re.IGNORECASE,
)
_SUBTYPE = re.compile(r"(type|stage|grade|class|group) \w+|\d\w*", re.IGNORECASE)


def normalize_name(name: str) -> list[str]:
    """Return the forms of `name` without qualifiers and in natural word order; none if it is a description."""
    name = " ".join(_QUALIFIER.sub("", _TRAILING_ACRONYM.sub("", name)).split())
    if not name or _DESCRIPTION.search(name):
        return []
    head, *rest = name.split(", ")
    if not rest or "(" in name:
        return [name]
    if all(map(_SUBTYPE.fullmatch, rest)):
        return [" ".join([head, *rest]), name]
    if len(rest) > 2 or re.search(r"\b(and|or|with|due)\b", name, re.IGNORECASE):
        return [name]
    # Uninverted, "Pain, Chest" would match part of "pain, chest tightness".
    subtypes = [part for part in rest if _SUBTYPE.fullmatch(part)]
    return [" ".join([*(part for part in reversed(rest) if part not in subtypes), head, *subtypes])]


def move_site_first(name: str) -> list[str]:
    """Return "navicular bone fracture" for "Fracture of navicular bone"."""
    parts = re.fullmatch(r"(\w+) of (?:the )?(\w+(?: \w+)?)", name)
    return [f"{parts[2]} {parts[1].lower()}"] if parts else []
