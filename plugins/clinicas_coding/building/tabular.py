"""Parses the XML of the ICD-10-CM tabular list."""

import re
from collections.abc import Iterable, Iterator
from typing import Any

from clinicas_coding.code_book import CodeRow
from clinicas_coding.code_ranges import CodeSet

type Element = Any
type Rows = dict[str, CodeRow]

_CODE = r"(?:[A-Z]\d[\dA-Z]|QA\d)(?:\.[\dA-Z]+)?"
_REFERENCE = re.compile(rf"({_CODE})(?:\.?-?\s*-\s*({_CODE}))?")
_REFERENCE_LIST = re.compile(rf"\([^()]*\)|categor(?:y|ies) {_CODE}(?:-{_CODE})?")
_DEFAULT_SEVENTHS = "A90"
_FATAL_INJURY_NOTE = "7th characters D and S do not apply"


def insert_dot(code: str, category_length: int = 3) -> str:
    return f"{code[:category_length]}.{code[category_length:]}".rstrip(".")


def normalize_space(text: str | None) -> str:
    return " ".join((text or "").split())


def read_tabular_list(root: Element) -> Rows:
    rows: Rows = {}
    for chapter in root.findall("chapter"):
        sections = [(CodeSet.parse(section.get("id", "")), section) for section in chapter.findall("section")]
        for category in chapter.findall("section/diag"):
            groups = [section for codes, section in sections if category.findtext("name", "") in codes]
            rows.update(_read_subtree(category, "", False, *groups, chapter))
    return rows


def _read_subtree(
    node: Element, characters: str, limits_fatal: bool, *groups: Element
) -> Iterator[tuple[str, CodeRow]]:
    """Yield the rows of `node` and its descendants. `groups` are the section and chapter of a category."""
    code, children = normalize_space(node.findtext("name")), node.findall("diag")
    definitions = {item.get("char"): normalize_space(item.text) for item in node.findall("*/extension")}
    characters = "".join(sorted(definitions, key=lambda character: character not in _DEFAULT_SEVENTHS)) or characters
    limits_fatal |= any(_FATAL_INJURY_NOTE in note for note in _get_notes([node], "*"))
    if limits_fatal and code[6:] in ("7", "8"):
        characters = "A"
    row = CodeRow(
        title=normalize_space(node.findtext("desc")),
        billable="" if children or characters else "1",
        terms="|".join(_get_notes([node], "inclusionTerm", "includes")),
        excludes=_extract_references([node], "excludes1"),
        code_first=_extract_references([node], "codeFirst"),
        seventh_characters="" if children else characters,
        seventh_definitions="|".join([f"{character} {text}" for character, text in definitions.items()]),
        additional_codes=_extract_references([node, *groups], "useAdditionalCode", "codeAlso"),
    )
    yield code, row
    for child in children:
        yield from _read_subtree(child, characters, limits_fatal)


def _get_notes(nodes: Iterable[Element], *tags: str) -> list[str]:
    return [normalize_space(note.text) for node in nodes for tag in tags for note in node.findall(f"{tag}/note")]


def _extract_references(nodes: Iterable[Element], *tags: str) -> str:
    """Return the code ranges in the `tags` notes of `nodes`, except compound ones like `(E08-E13 with .22)`."""
    texts = [text for note in _get_notes(nodes, *tags) for text in _REFERENCE_LIST.findall(note) if "with" not in text]
    ranges = ["-".join(filter(None, bounds)) for text in texts for bounds in _REFERENCE.findall(text)]
    return " ".join(dict.fromkeys(ranges))
