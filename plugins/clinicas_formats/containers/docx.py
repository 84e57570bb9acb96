"""The visible text of a Word document, with tracked changes accepted."""

import io
from collections import defaultdict
from collections.abc import Iterator
from functools import lru_cache
from typing import Any
lazy import zipfile
lazy import zlib

from clinicas import ClinicasError, limits
from clinicas_formats.containers.plain_text import BULLET, CHECKBOXES, format_table, normalize_text
from clinicas_formats.containers.safe_xml import parse_xml_document

_SKIPPED_TAGS = frozenset(("del", "moveFrom", "Fallback", "pPr", "rPr", "sdtPr"))
_HIDING_PROPERTIES = ("vanish", "strike", "dstrike")
_CHARACTERS = frozendict(tab="\t", ptab="\t", br="\n", cr="\n", noBreakHyphen="-")
_FALSE_VALUES = ("0", "false", "off")


def extract_docx(data: bytes) -> str:
    """Return the body, text boxes, footnotes and endnotes. Page headers, footers and comments are omitted."""
    try:
        with zipfile.ZipFile(io.BytesIO(data)) as archive:
            # Word Online names the main part document2.xml.
            body, second_body, numbering, *notes = (
                _parse_part(_read_part(archive, f"word/{name}.xml"))
                for name in ("document", "document2", "numbering", "footnotes", "endnotes")
            )
            styles = _index_styles(_read_part(archive, "word/styles.xml"))
    except zipfile.BadZipFile, zlib.error, EOFError, RuntimeError:
        raise ClinicasError("the DOCX file is damaged or encrypted") from None
    if (body := second_body if body is None else body) is None:
        raise ClinicasError("the zip file is not a Word document: it has no word/document.xml")
    if body.find(".//{*}altChunk") is not None:
        raise ClinicasError("the DOCX file embeds unconverted content (altChunk). Open it in Word and save it again.")
    renderer = _Renderer(styles, numbering)
    return normalize_text("\n".join(renderer.render_blocks(part) for part in (body, *notes) if part is not None))


def _read_part(archive: zipfile.ZipFile, name: str) -> bytes | None:
    if name not in archive.namelist():
        return None
    with archive.open(name) as file:
        data = file.read(limits.DOCX_PART_BYTES + 1)
    if len(data) > limits.DOCX_PART_BYTES:
        raise ClinicasError(f"{name} expands to more than the limit of {limits.DOCX_PART_BYTES:,} bytes")
    return data


def _parse_part(data: bytes | None) -> Any:
    return None if data is None else parse_xml_document(data)


@lru_cache(maxsize=1)  # the notes of one template have the same styles, which are larger than a note
def _index_styles(data: bytes | None) -> dict[str | None, Any]:
    return _index_children(_parse_part(data), "style", "styleId")


def _get_name(element: Any) -> str:
    return str(element.tag).rpartition("}")[2]


def _get_attribute(element: Any, name: str = "val") -> str | None:
    """Return an attribute in the namespace of `element`, which differs between transitional and strict files."""
    return None if element is None else element.get(element.tag.rpartition("}")[0] + "}" + name)


def _index_children(parent: Any, tag: str, key: str) -> dict[str | None, Any]:
    return {} if parent is None else {_get_attribute(child, key): child for child in parent.iterfind("{*}" + tag)}


def _find_outermost(parent: Any, *names: str) -> Iterator[Any]:
    """Yield the descendants in `names`, through wrappers such as content controls, insertions and hyperlinks."""
    for child in parent:
        name = _get_name(child)
        if name in names:
            yield child
        elif name not in _SKIPPED_TAGS and not (name == "sdt" and _is_placeholder(child)):
            yield from _find_outermost(child, *names)


def _is_placeholder(content_control: Any) -> bool:
    return content_control.find("{*}sdtPr/{*}showingPlcHdr") is not None


class _Renderer:
    def __init__(self, styles: dict[str | None, Any], numbering: Any) -> None:
        self._styles = styles
        self._lists = _index_children(numbering, "num", "numId")
        self._list_definitions = _index_children(numbering, "abstractNum", "abstractNumId")
        self._item_counts: dict[str | None, dict[str, int]] = defaultdict(dict)

    def render_blocks(self, parent: Any) -> str:
        return "".join(
            self._render_paragraph(block) if _get_name(block) == "p" else self._render_table(block)
            for block in _find_outermost(parent, "p", "tbl")
        )

    def _render_table(self, table: Any) -> str:
        rows = [row for row in _find_outermost(table, "tr") if row.find("{*}trPr/{*}del") is None]
        return format_table([list(map(self.render_blocks, _find_outermost(row, "tc"))) for row in rows]) + "\n"

    def _render_paragraph(self, paragraph: Any) -> str:
        style = _get_attribute(paragraph.find("{*}pPr/{*}pStyle"))
        parts, text_boxes = list[str](), list[str]()
        for run in _find_outermost(paragraph, "r"):
            styles = (_get_attribute(run.find("{*}rPr/{*}rStyle")), style)
            if not any(_is_enabled(self._find_property(run, "rPr", name, *styles)) for name in _HIDING_PROPERTIES):
                parts += map(_render_run_content, run)
                text_boxes += map(self.render_blocks, _find_outermost(run, "txbxContent"))
        if (text := "".join(parts)).strip():
            is_heading = self._find_property(paragraph, "pPr", "outlineLvl", style) is not None
            text = "\n" * is_heading + (self._get_list_marker(paragraph, style) + text)
        is_merged = paragraph.find("{*}pPr/{*}rPr/{*}del") is not None and not text_boxes
        return text + "\n" * (not is_merged) + "".join(text_boxes)

    def _find_property(self, element: Any, group: str, name: str, *style_ids: str | None) -> Any:
        """Return the property `name` in `group` of `element`, or else of the styles and their base styles."""
        path = f"{{*}}{group}/{{*}}{name}"
        found = element.find(path)
        for style_id in style_ids:
            for _ in range(limits.NESTING):
                if found is not None or (style := self._styles.get(style_id)) is None:
                    break
                found, style_id = style.find(path), _get_attribute(style.find("{*}basedOn"))
        return found

    def _get_list_marker(self, paragraph: Any, style: str | None) -> str:
        properties = self._find_property(paragraph, "pPr", "numPr", style)
        list_id = None if properties is None else _get_attribute(properties.find("{*}numId"))
        if list_id not in self._lists:
            return ""
        level = _get_attribute(properties.find("{*}ilvl")) or "0"
        definition = self._list_definitions.get(_get_attribute(self._lists[list_id].find("{*}abstractNumId")))
        level_definition = _index_children(definition, "lvl", "ilvl").get(level)
        number_format = "bullet" if level_definition is None else _get_attribute(level_definition.find("{*}numFmt"))
        if number_format in ("bullet", "none"):
            return f"{BULLET} " if number_format == "bullet" else ""
        counts = {key: count for key, count in self._item_counts[list_id].items() if key <= level}
        self._item_counts[list_id] = counts | {level: counts.get(level, 0) + 1}
        return f"{self._item_counts[list_id][level]}. "


def _is_enabled(toggle: Any) -> bool:
    return toggle is not None and _get_attribute(toggle) not in _FALSE_VALUES


def _render_run_content(element: Any) -> str:
    match _get_name(element):
        case "t":
            return element.text or ""
        case "sym":
            return chr(int(_get_attribute(element, "char") or "20", 16))
        case "fldChar" if (checkbox := element.find(".//{*}checkBox")) is not None:
            checked = checkbox.find("{*}checked")
            return CHECKBOXES[_is_enabled(checkbox.find("{*}default") if checked is None else checked)]
        case name:
            return _CHARACTERS.get(name, "")
