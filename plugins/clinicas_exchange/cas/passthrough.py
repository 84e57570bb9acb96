"""Retain XMI structures as unparsed text, for a caller that only adds annotations."""

from dataclasses import dataclass, field

from lxml import etree

from clinicas_exchange.cas.xml import NULL_TAG, SOFA_TAG, VIEW_TAG, XMI, XMI_ID, Element, parse_document

Views = list[tuple[int | None, list[int]]]
"""For each view, the id of its sofa and the ids of its members."""


@dataclass
class Passthrough:
    """The unparsed structures, which only the XMI writer serializes."""

    xml: str = ""
    last_id: int = 0
    members: dict[int | None, list[int]] = field(default_factory=dict)
    """Member ids by sofa id."""


def extract_passthrough(data: bytes | str) -> tuple[bytes | str, Passthrough | None]:
    """Return XMI with only the sofas and views of `data`, and the remainder. Nonstandard XMI is not split."""
    root, has_controls = parse_document(data)
    views = root.findall(VIEW_TAG)
    ids = [element.get(XMI_ID, "") for element in root if element.tag != VIEW_TAG]
    sofa_ids = [view.get("sofa", "") for view in views]
    has_valid_ids = all(map(str.isdecimal, ids + sofa_ids)) and len(set(map(int, sofa_ids))) == len(views)
    has_arrays = root.find(f"{SOFA_TAG}[@sofaArray]") is not None
    if has_controls or has_arrays or not (_has_standard_prefixes(root) and has_valid_ids):
        return data, None
    sofas = etree.Element(root.tag, nsmap=root.nsmap)
    sofas.extend(list(root.iterchildren(NULL_TAG, SOFA_TAG, VIEW_TAG)))
    body = etree.tostring(root, encoding="unicode").partition(">")[2].rpartition("</")[0]
    return etree.tostring(sofas, encoding="utf-8"), Passthrough(body.strip(), max(map(int, ids), default=0))


def _has_standard_prefixes(root: Element) -> bool:
    """Return whether the children of `root` keep their namespaces under the root that the XMI writer creates."""
    prefixes = root.nsmap
    return None not in prefixes and prefixes.get("xmi") == XMI and len(set(prefixes.values())) == len(prefixes)
