"""The visible text of HTML."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
lazy from html import unescape

lazy from lxml import etree

from clinicas_formats.containers.plain_text import BULLET, CHECKBOXES, format_table, normalize_text

# fmt: off
_PARAGRAPH_TAGS = frozenset(("p", "h1", "h2", "h3", "h4", "h5", "h6", "blockquote", "pre", "hr", "section", "article"))
_BLOCK_TAGS = _PARAGRAPH_TAGS | {
    "html", "body", "div", "ul", "ol", "li", "dl", "dt", "dd", "table", "tr", "td", "th", "caption", "header", "footer",
    "main", "aside", "address", "center", "form", "fieldset", "legend", "figure", "figcaption", "details", "summary",
    "textarea",
}
_INVISIBLE_TAGS = frozenset((
    "title", "script", "style", "template", "noscript", "nav", "button", "svg", "iframe", "xml", "del", "s", "strike",
))
_KNOWN_TAGS = _BLOCK_TAGS | _INVISIBLE_TAGS | {
    "a", "b", "i", "u", "em", "strong", "span", "font", "sub", "sup", "small", "big", "mark", "ins", "code", "tt",
    "label", "br", "wbr", "img", "input", "select", "option", "head", "meta", "link", "base", "col", "colgroup",
    "thead", "tbody", "tfoot",
}
# fmt: on

_DOCUMENT_START = re.compile(r"(?i)\s*+(<\?xml[^<>]*>\s*+)?<(!doctype html|html|body|p>)")
_LINE_BREAK_TAG = re.compile(r"(?i)</?br ?/?>")
_START_TAG = re.compile(r"""<([A-Za-z][\w:.-]*+)((?:"[^"<]*"|'[^'<]*'|[^<>])*+)(>?)""")
_END_TAG = re.compile(r"</([A-Za-z][\w:.-]*+)\s*>")
_ENTITY = re.compile(r"&(nbsp|amp|[lg][te]|quot|apos|[lr][sd]quo|[mn]dash|bull|deg|#\d{2,5}|#x[\da-fA-F]{2,4});")
_BOOLEAN_ATTRIBUTES = re.compile(r"(?i)(\s|/|hidden|selected|checked|disabled|nowrap|noshade|open)*+")
_WHITESPACE = re.compile(r"[ \t\r\n\f]+")

_INVISIBLE_STYLE = re.compile(r"(?i)display\s*:\s*none|visibility\s*:\s*hidden|mso-hide\s*:\s*all|line-through")
_PREFORMATTED_STYLE = re.compile(r"(?i)white-space\s*:\s*(pre|break-spaces)")
_NO_MARGIN_STYLE = re.compile(r"(?i)margin(-bottom)?\s*:\s*0(?![.\d]*[1-9])")
_SPACED_STYLE = re.compile(r"(?i)display\s*:\s*(inline-block|table-cell)")
_BLOCK_STYLE = re.compile(r"(?i)display\s*:\s*(block|list-item|table-row)")
_CSS_COMMENT = re.compile(r"(?s)/\*.*?(\*/|\Z)|<!--|-->")
_CSS_TOKEN = re.compile(r"([^{}]*+)([{}]|\Z)")


def is_html(text: str) -> bool:
    """Return whether `text` has markup that clinical prose, such as `<120` or `<no data>`, cannot match."""
    if "<" in text and (_DOCUMENT_START.match(text) or _LINE_BREAK_TAG.search(text) or _has_known_element(text)):
        return True
    return "&" in text and _ENTITY.search(text) is not None


def _has_known_element(text: str) -> bool:
    names = _find_end_tags(text) & _KNOWN_TAGS
    return bool(names) and any(tag[3] and tag[1].lower() in names for tag in _START_TAG.finditer(text))


def _find_end_tags(text: str) -> set[str]:
    return set(map(str.lower, _END_TAG.findall(text)))


def extract_html(html: str) -> str:
    """Return the text that a browser shows, without deleted and struck-through text."""
    if "<" not in html and "&lt;" in html and _has_known_element(unescaped := unescape(html)):
        html = unescaped
    end_tags = _find_end_tags(html)

    def escape_unless_tag(tag: re.Match[str]) -> str:
        name, attributes, closing_bracket = tag[1].lower(), tag[2], tag[3]
        if name == "html" and closing_bracket:  # separates concatenated documents; the parser would ignore it
            return "<br>"
        is_element = name in _KNOWN_TAGS or name in end_tags or attributes.endswith("/") or '="' in attributes
        is_tag = closing_bracket and is_element and ("=" in attributes or _BOOLEAN_ATTRIBUTES.fullmatch(attributes))
        return tag[0] if is_tag else "&lt;" + tag[0][1:]

    # In plain text with a few inline tags, the line breaks are significant.
    has_blocks = _DOCUMENT_START.match(html) or (html.lstrip().startswith("<") and end_tags & _BLOCK_TAGS)
    parser = etree.HTMLParser(target=_TextCollector(not has_blocks), encoding="utf-8", huge_tree=True)
    source = "<body>" + _START_TAG.sub(escape_unless_tag, html)
    return normalize_text(etree.fromstring(source.encode(errors="replace"), parser))


@dataclass
class _TextBuffer:
    """The text of the page or of one table cell. Separators are pending until text follows them."""

    parts: list[str] = field(default_factory=list)
    line_breaks: int = 0
    prefix: str = ""

    def require_line_breaks(self, count: int) -> None:
        self.line_breaks = max(self.line_breaks, count)

    def write(self, text: str, is_preformatted: bool = False) -> None:
        if not is_preformatted:
            text = _WHITESPACE.sub(" ", text)
            if self.line_breaks or not self.parts or self.parts[-1].endswith((" ", "\n")):
                text = text.lstrip(" ")
        elif self.line_breaks:
            text = text.removeprefix("\r").removeprefix("\n")
        if text:
            self.parts.append("\n" * self.line_breaks + self.prefix + text)
            self.line_breaks, self.prefix = 0, ""


@dataclass
class _Element:
    """The state of an open element. Its children inherit it."""

    buffer: _TextBuffer
    is_preformatted: bool
    tag: str = ""
    is_visible: bool = True
    line_breaks: int = 0
    rows: list[list[_TextBuffer]] | None = None
    list_parent: _Element | None = None
    item_number: int = 0


class _TextCollector:
    """An lxml parser target. It builds no tree, so unclosed tags can nest to any depth."""

    def __init__(self, is_preformatted: bool) -> None:
        self._stack = [_Element(_TextBuffer(), is_preformatted)]
        self._style_parts: list[str] = []
        self._styles_by_selector: dict[str, str] = {}

    def start(self, tag: str, attributes: Mapping[str, str]) -> None:
        parent = self._stack[-1]
        element = replace(parent, tag=tag, line_breaks=0)
        self._stack.append(element)
        style = self._get_style(tag, attributes)
        is_unselected = tag == "option" and "selected" not in attributes
        is_page_margin = tag == "div" and attributes.get("title") in ("header", "footer")  # from LibreOffice
        is_hidden = "hidden" in attributes or _INVISIBLE_STYLE.search(style)
        if tag in _INVISIBLE_TAGS or is_hidden or is_unselected or is_page_margin:
            element.is_visible = False
        if not element.is_visible:
            return
        element.is_preformatted |= tag in ("pre", "textarea") or bool(_PREFORMATTED_STYLE.search(style))
        if tag in _BLOCK_TAGS or _BLOCK_STYLE.search(style):
            is_compact = parent.list_parent or (tag == "p" and _NO_MARGIN_STYLE.search(style))
            element.line_breaks = 2 if tag in _PARAGRAPH_TAGS and not is_compact else 1
        elif _SPACED_STYLE.search(style):
            element.buffer.write(" ")
        self._start_content(element, attributes)
        element.buffer.require_line_breaks(element.line_breaks)

    def _start_content(self, element: _Element, attributes: Mapping[str, str]) -> None:
        match element.tag:
            case "br":
                element.buffer.line_breaks += 1
            case "ul" | "ol":
                start = attributes.get("start", "")
                element.list_parent, element.item_number = element, int(start[:6]) if start.isdecimal() else 1
            case "li" if element.list_parent and element.list_parent.tag == "ol":
                element.buffer.prefix = f"{element.list_parent.item_number}. "
                element.list_parent.item_number += 1
            case "li":
                element.buffer.prefix = f"{BULLET} "
            case "table":
                element.rows = []
            case "tr" if element.rows is not None:
                element.rows.append([])
            case "td" | "th" if element.rows:
                element.buffer = _TextBuffer()
                element.rows[-1].append(element.buffer)
            case "input" if attributes.get("type", "").lower() in ("checkbox", "radio"):
                element.buffer.write(" " + CHECKBOXES["checked" in attributes])
            case "input" if attributes.get("type", "text").lower() in ("text", "number", "date"):
                element.buffer.write(f" {attributes.get('value', '')} ")

    def data(self, text: str) -> None:
        element = self._stack[-1]
        if element.tag == "style":
            self._style_parts.append(text)
        elif element.is_visible:
            is_exponent = element.tag == "sup" and text.isdecimal()
            element.buffer.write("^" * is_exponent + text, element.is_preformatted)

    def end(self, tag: str) -> None:
        element = self._stack.pop()
        if tag == "style":
            self._parse_style_sheet("".join(self._style_parts))
            self._style_parts.clear()
        elif tag == "table" and element.is_visible and element.rows:
            element.buffer.require_line_breaks(1)
            rows = [["".join(cell.parts) for cell in row] for row in element.rows]
            element.buffer.write(format_table(rows), is_preformatted=True)
        element.buffer.require_line_breaks(element.line_breaks)

    def close(self) -> str:
        return "".join(self._stack[0].buffer.parts)

    def _get_style(self, tag: str, attributes: Mapping[str, str]) -> str:
        """Return the element's CSS declarations. Of those for one property, only the most specific remains."""
        if not self._styles_by_selector:
            return attributes.get("style", "")
        classes = [f"{prefix}.{name}" for prefix in ("", tag) for name in attributes.get("class", "").split()]
        styles = [self._styles_by_selector.get(key, "") for key in (tag, *classes, f"#{attributes.get('id')}")]
        return _merge_styles(*styles, attributes.get("style", ""))

    def _parse_style_sheet(self, css: str) -> None:
        """Store the top-level rules. Rules inside `@media` are conditional, and are ignored."""
        open_selectors: list[str] = []
        for text, brace in _CSS_TOKEN.findall(_CSS_COMMENT.sub("", css)):
            if brace == "{":
                open_selectors.append(text.rpartition(";")[2])
            elif open_selectors and (selectors := open_selectors.pop()) and not open_selectors:
                style = _merge_styles(text)
                for selector in map(str.strip, selectors.split(",")):
                    self._styles_by_selector[selector] = _merge_styles(
                        self._styles_by_selector.get(selector, ""), style
                    )


def _merge_styles(*styles: str) -> str:
    declarations = ";".join(styles).split(";")
    return ";".join({item.partition(":")[0].strip().lower(): item for item in declarations}.values())
