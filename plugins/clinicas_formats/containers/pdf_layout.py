"""Paragraphs from the positioned lines of a PDF. Coordinates are in points, from the bottom left of the page."""

import re
from collections import Counter
from itertools import groupby, pairwise
from typing import NamedTuple

from clinicas_formats.containers.plain_text import format_table, normalize_text

LINE_END_HYPHEN = "\x02"
"""PDFium's replacement for a hyphen and the line break after it."""

_MARGIN_FRACTION = 0.12  # of the page height, at the top and at the bottom
_MIN_TEXT_WIDTH_FRACTION = 0.7  # no line is wrapped unless some line extends this far across the page
_PARAGRAPH_SPACING = 1.3  # relative to the line spacing
_CELL_GAP = 1.5  # relative to the line height
_OVERLAY_FRACTION = 0.06  # of the page height: where a browser draws the page header, after the body
_COMPOUND_PREFIXES = frozenset(("anti", "non", "self", "well", "post", "follow", "left", "right", "high", "low"))
_PAGE_NUMBER = re.compile(r"(?i)\bpage:? \d+ ?(of|/) ?\d+|(^|[:|] )page:? \d+$")
_NUMBER = re.compile(r"\d+")
_ITEM_START = re.compile(r"[•·▪◦\uf0b7\uf0a7☐☒☑*-] |\[[ xX]\]|\d{1,2}[.)] |[A-Z][\w/&-]*( [\w/&-]+){0,3}:")
_HYPHENATED_WORD = re.compile(rf"\b(\w++){LINE_END_HYPHEN}\s*(\w*)")


class Word(NamedTuple):
    text: str
    left: float
    bottom: float
    right: float
    top: float

    @property
    def height(self) -> float:
        return self.top - self.bottom


class Line:
    def __init__(self, words: list[Word]) -> None:
        self.first_word, self.last_word = words[0], words[-1]
        cells = [[words[0]]]
        for previous, word in pairwise(words):
            if word.left - previous.right > _CELL_GAP * word.height:
                cells.append([])
            cells[-1].append(word)
        self.cells = [" ".join(word.text for word in cell if word.text) for cell in cells]
        self.cell_centers = [(cell[0].left + cell[-1].right) / 2 for cell in cells]
        self.text = format_table([self.cells]) if len(cells) > 1 else self.cells[0]
        self.y, self.height = self.last_word.bottom, self.last_word.height


class Page(NamedTuple):
    lines: list[Line]
    width: float
    height: float


def join_pages(pages: list[Page]) -> str:
    """Return the text of `pages`, with wrapped lines joined and a blank line between paragraphs."""
    pages = _remove_headers_and_footers(pages)
    for page in pages:
        _format_tables(page.lines)
    spacings = sorted(
        spacing
        for page in pages
        for above, below in pairwise(page.lines)
        if (spacing := _get_spacing(above, below)) > 0.8
    )
    line_spacing = spacings[len(spacings) // 10] if spacings else 1
    right_edges: dict[float, float] = {}
    for page in pages:
        edges = (line.last_word.right for line in page.lines)
        right_edges[page.width] = max(right_edges.get(page.width, 0), _MIN_TEXT_WIDTH_FRACTION * page.width, *edges)
    parts: list[str] = []
    previous = None
    for page in pages:
        for line in page.lines:
            if (
                previous
                and line is not page.lines[0]
                and _get_spacing(previous, line) > _PARAGRAPH_SPACING * line_spacing
            ):
                parts.append("\n\n")
            elif previous:
                parts.append(" " if _is_wrapped(previous, line, right_edges[page.width]) else "\n")
            parts.append(line.text)
            previous = line
    return normalize_text(_join_hyphenated_words("".join(parts)))


def _format_tables(lines: list[Line]) -> None:
    """Replace each run of lines with several cells by one line that has the text of the whole table."""
    rows = {line for line in lines if len(line.cells) > 1}
    # A row with only its first cell, such as an unanswered question, does not end the table.
    for above, line, below in zip(lines, lines[1:], lines[2:], strict=False):
        if _is_in_grid(above, line, below):
            rows.add(line)
    runs = [(is_table, list(run)) for is_table, run in groupby(lines, rows.__contains__)]
    lines.clear()
    for is_table, run in runs:
        if is_table and len(run) > 1:
            run[0].text = format_table([_align_cells(line, run[0]) for line in run])
            run[0].last_word, run[1:] = run[-1].last_word, []
        lines += run


def _is_in_grid(above: Line, line: Line, below: Line) -> bool:
    """Return whether `line` is evenly spaced between two rows, and ends before their second cells."""
    if min(len(above.cells), len(below.cells)) < 2:
        return False
    is_evenly_spaced = abs(_get_spacing(above, line) - _get_spacing(line, below)) < 0.1
    return is_evenly_spaced and line.last_word.right < min(above.cell_centers[1], below.cell_centers[1])


def _align_cells(line: Line, header: Line) -> list[str]:
    """Return the cells of `line`, with an empty string for each column of `header` in which it has no text."""
    if len(line.cells) >= len(header.cells):
        return line.cells
    row = [line.cells[0]] + [""] * (len(header.cells) - 1)
    for cell, center in zip(line.cells[1:], line.cell_centers[1:], strict=True):
        index = min(range(1, len(row)), key=lambda index: abs(header.cell_centers[index] - center))
        row[index] += f" {cell}"
    return row


def _get_spacing(above: Line, below: Line) -> float:
    return (above.last_word.bottom - below.y) / max(min(above.height, below.height), 1)


def _is_wrapped(line: Line, next_line: Line, right_edge: float) -> bool:
    """Return whether `line` ended only because the first word of `next_line` did not fit."""
    word = next_line.first_word
    return (
        line.last_word.right + line.height / 2 + word.right - word.left > right_edge
        and abs(line.height - word.height) < line.height / 5
        and "\n" not in line.text + next_line.text
        and not line.text.endswith((".", "?", "!"))
        and not _ITEM_START.match(next_line.text)
    )


def _remove_headers_and_footers(pages: list[Page]) -> list[Page]:
    """Remove the lines in the margins that have a page number, recur on most pages, or are drawn over the page."""

    def get_margin_key(line: Line, page: Page) -> tuple[str, int] | None:
        is_in_margin = min(line.y, page.height - line.y) < _MARGIN_FRACTION * page.height
        return (_NUMBER.sub("0", line.text), round(line.y)) if is_in_margin else None

    page_counts = Counter(key for page in pages for key in {get_margin_key(line, page) for line in page.lines})

    def is_body(line: Line, page: Page, number: int) -> bool:
        if (key := get_margin_key(line, page)) is None:
            return True
        has_number = _PAGE_NUMBER.search(line.text) or line.cells[-1] == f"{number}/{len(pages)}"
        is_overlay = line.y > max(page.lines[0].y + line.height, (1 - _OVERLAY_FRACTION) * page.height)
        is_number = line.text.strip("- ") == str(number)
        return not (has_number or is_number or is_overlay or page_counts[key] >= max(2, len(pages) / 2))

    return [
        page._replace(lines=[line for line in page.lines if is_body(line, page, number)])
        for number, page in enumerate(pages, 1)
    ]


def _join_hyphenated_words(text: str) -> str:
    """Remove a line-end hyphen inside a word (`pneu-monia`), and keep one inside a compound (`left-sided`)."""
    vocabulary = set(re.findall(r"\w+", _HYPHENATED_WORD.sub(" ", text).lower()))

    def join_parts(match: re.Match[str]) -> str:
        head, tail = match.groups()
        is_compound = (
            text.endswith("-", 0, match.start())
            or head.lower() in _COMPOUND_PREFIXES
            or not (head.isalpha() and tail.isalpha() and tail.islower())
            or (not vocabulary.isdisjoint((head.lower(), tail)) and (head + tail).lower() not in vocabulary)
        )
        return head + "-" * is_compound + tail

    return _HYPHENATED_WORD.sub(join_parts, text).replace(LINE_END_HYPHEN, "-")
