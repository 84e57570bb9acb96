"""Parses the XML of the alphabetic indexes, the neoplasm table and the drug table."""

import re
from collections.abc import Iterator
from itertools import islice, product

from clinicas_coding.building.tabular import Element, normalize_space

type TermPath = tuple[str, ...]
"""The titles of a main term and its subterms."""

_MAX_VARIANTS = 8
_IGNORED_TEXT = re.compile(r"\([^()]*\)|\bNEC\b|\bNOS\b")
_NEOPLASM_BEHAVIORS = {
    "2": "malignant neoplasm of",
    "3": "secondary malignant neoplasm of",
    "4": "carcinoma in situ of",
    "5": "benign neoplasm of",
    "6": "neoplasm of uncertain behavior of",
    "7": "neoplasm of unspecified behavior of",
}


def read_index(root: Element) -> Iterator[tuple[str, str]]:
    """Yield each phrase of an alphabetic index with its code, which may be incomplete."""
    terms = list(_walk_terms(root))
    targets = {key: node for path, node in reversed(terms) for key in _get_reference_keys(path)}
    for path, node in terms:
        entries = [(path, node)]
        if node.find("code") is None and (target := _follow_reference(node, targets)) is not None:
            entries = [(path, target)]
            if len(path) == 1:  # a synonym also takes the subterms of its target
                entries += [((*path, _get_title(child)), child) for child in target.findall("term")]
        for entry_path, entry in entries:
            if code := _parse_code(entry.findtext("code")):
                yield from ((phrase, code) for phrase in _expand_path(entry_path))


def read_neoplasm_table(root: Element) -> Iterator[tuple[str, str]]:
    for (_, *sites), node in _walk_terms(root):
        for cell in node.findall("cell") if sites else ():
            if (code := _parse_code(cell.text)) and (behavior := _NEOPLASM_BEHAVIORS.get(cell.get("col"))):
                yield from ((f"{behavior} {site}", code) for site in _expand_path(tuple(sites)))


def read_drug_table(root: Element) -> Iterator[tuple[str, str]]:
    """Yield each substance with the code of its accidental poisoning."""
    terms = list(_walk_terms(root))
    targets = {key: node for path, node in reversed(terms) for key in _get_reference_keys(path)}
    for path, node in terms:
        for entry in (node, _follow_reference(node, targets)):
            if entry is not None and (code := _parse_code(entry.findtext("cell[@col='2']"))):
                yield from ((name, code) for name in _expand_path(path))
                break


def _walk_terms(parent: Element, path: TermPath = ()) -> Iterator[tuple[TermPath, Element]]:
    for node in parent.findall("term" if path else "letter/mainTerm"):
        node_path = (*path, _get_title(node))
        yield node_path, node
        yield from _walk_terms(node, node_path)


def _get_title(node: Element) -> str:
    """Return the title of `node` without its nonessential modifiers."""
    return _normalize_title(" ".join(node.xpath("title/text()")))


def _normalize_title(text: str) -> str:
    return normalize_space(_IGNORED_TEXT.sub(" ", text)).replace(" ,", ",").strip(", ").lower()


def _parse_code(text: str | None) -> str:
    """Remove the dash that marks an incomplete code."""
    return normalize_space(text).rstrip("-.")


def _get_reference_keys(path: TermPath) -> list[str]:
    """A see-reference quotes either the whole title of each level, or only its first alternative."""
    return [", ".join(path), ", ".join([title.partition(", ")[0] for title in path])]


def _follow_reference(node: Element, targets: dict[str, Element]) -> Element | None:
    reference = _normalize_title(node.findtext("see") or node.findtext("seeAlso") or "")
    return targets.get(re.sub(r", by (?:site|type)$", "", reference))


def _expand_path(path: TermPath) -> Iterator[str]:
    return map(" ".join, islice(product(*map(_split_alternatives, path)), _MAX_VARIANTS))


def _split_alternatives(title: str) -> list[str]:
    """Split word forms, as in "abdomen, abdominal". Other commas precede a qualifier, as in "fever, rheumatic"."""
    first, *others = title.split(", ")
    if others and " " not in first and all(other[:3] == first[:3] for other in others):
        # In "bronchus, bronchial tube", the words after the last form belong to every form.
        last_form, _, shared_words = others[-1].partition(" ")
        return [f"{form} {shared_words}".rstrip() for form in (first, *others[:-1], last_form)]
    return [title]
