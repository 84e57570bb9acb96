"""The text layer of a PDF, as positioned lines. `pdf_layout` joins them into paragraphs."""

import math
import re
from bisect import bisect_left
from collections import Counter
from collections.abc import Callable
from contextlib import closing
from functools import partial
from itertools import repeat
from threading import Lock
from typing import Any
lazy import ctypes

lazy import pypdfium2

from clinicas import ClinicasError, limits
from clinicas_formats.containers.pdf_layout import LINE_END_HYPHEN, Line, Page, Word, join_pages

_LINE = re.compile(rf"[^\r\n{LINE_END_HYPHEN}]+{LINE_END_HYPHEN}?")
_WORD = re.compile(r"\S+")
_NUMBER_SUFFIX = re.compile(r"(?<=[a-z]{3})\d{1,3}\W?$")
_LIST_NUMBER = re.compile(r"^\d{1,2}\.(?=[A-Z])")
_MAX_STAMP_CHARACTERS = 200  # a fax header or a patient label on a scanned page
_MAX_RULE_THICKNESS = 2.5  # in points
_PDFIUM_LOCK = Lock()  # PDFium is not thread-safe

type Box = tuple[float, float, float, float]
"""Left, bottom, right and top."""


def extract_pdf(data: bytes, warnings: Counter[str]) -> str:
    """Return the text, without page headers and footers. Pages with no text layer are counted in `warnings`."""
    try:
        with _PDFIUM_LOCK, pypdfium2.PdfDocument(data) as pdf:
            pages, scanned_count = _read_pages(pdf)
    except pypdfium2.PdfiumError as error:
        cause = "needs a password" if error.err_code == pypdfium2.raw.FPDF_ERR_PASSWORD else "is damaged"
        raise ClinicasError(f"the PDF {cause}") from None
    if not (text := join_pages(pages)):
        raise ClinicasError("the PDF has no text layer, as is usual for a scan. Run OCR on it first.")
    if scanned_count:
        warnings["scanned PDF pages that were not read, since they have no text layer"] += scanned_count
    return text


def _read_pages(pdf: Any) -> tuple[list[Page], int]:
    """Return the pages that have a text layer, and the number of scanned pages."""
    if len(pdf) > limits.PDF_PAGES:
        raise ClinicasError(f"the PDF has {len(pdf):,} pages, and the limit is {limits.PDF_PAGES:,}")
    pdf.init_forms()
    pages, character_count = [], 0
    for index in range(len(pdf)):
        if pdf.formenv:  # field values become page text
            with closing(pdf[index]) as page:
                page.flatten()
        with closing(pdf[index]) as page:
            text_page = page.get_textpage()
            character_count += text_page.count_chars()
            if character_count > limits.DOCUMENT_CHARACTERS:
                raise ClinicasError(f"the PDF has more than the limit of {limits.DOCUMENT_CHARACTERS:,} characters")
            if text_page.count_chars() > _MAX_STAMP_CHARACTERS or not _is_image(page):
                pages.append(Page(_read_lines(page, text_page), *page.get_size()))
    return pages, len(pdf) - len(pages)


def _is_image(page: Any) -> bool:
    boxes = (image.get_bounds() for image in page.get_objects([pypdfium2.raw.FPDF_PAGEOBJ_IMAGE]))
    image_area = sum((right - left) * (top - bottom) for left, bottom, right, top in boxes)
    return bool(image_area > page.get_width() * page.get_height() / 2)


def _read_lines(page: Any, text_page: Any) -> list[Line]:
    get_code_point, handle = pypdfium2.raw.FPDFText_GetUnicode, text_page.raw
    # Unlike get_text_range, this keeps the string indexes equal to the character indexes.
    text = "".join(map(chr, map(get_code_point, repeat(handle), range(text_page.count_chars()))))
    rotate_box = partial(_rotate_box, page.get_rotation(), page.get_bbox())
    rules = _find_horizontal_rules(page, rotate_box)
    rows: list[list[Word]] = []
    for line in _LINE.finditer(text):
        words = [_read_word(text_page, match, rotate_box) for match in _WORD.finditer(text, *line.span())]
        if words and rows and _continues_row(rows[-1][-1], words[0]):
            rows[-1] += words
        elif words:
            rows.append(words)
    if rules:
        rows = [[word._replace(text="") if _is_struck_through(word, rules) else word for word in row] for row in rows]
    return [line for line in map(Line, rows) if line.text]


def _read_word(text_page: Any, match: re.Match[str], rotate_box: Callable[[Box], Box]) -> Word:
    text, begin = match[0], match.start()
    # Character boxes vary with the glyphs, so the vertical extent comes from the baseline and the font size.
    x, y, size = ctypes.c_double(), ctypes.c_double(), _get_font_size(text_page, begin)
    pypdfium2.raw.FPDFText_GetCharOrigin(text_page.raw, begin, x, y)
    left, baseline, _, _ = rotate_box((x.value, y.value, x.value, y.value))
    _, _, right, _ = rotate_box(text_page.get_charbox(match.end() - 1, loose=True))
    if not text.isalpha():
        if (suffix := _NUMBER_SUFFIX.search(text)) and _get_font_size(text_page, begin + suffix.start()) < 0.8 * size:
            text = f"{text[: suffix.start()]}^{suffix[0]}"  # a footnote mark
        text = _LIST_NUMBER.sub(r"\g<0> ", text)
    return Word(text, left, baseline - 0.2 * size, right, baseline + 0.9 * size)


def _get_font_size(text_page: Any, index: int) -> float:
    matrix = pypdfium2.raw.FS_MATRIX()
    pypdfium2.raw.FPDFText_GetMatrix(text_page.raw, index, matrix)
    return abs(float(pypdfium2.raw.FPDFText_GetFontSize(text_page.raw, index))) * math.hypot(matrix.c, matrix.d)


def _continues_row(previous: Word, word: Word) -> bool:
    """PDFium can insert a line break between table cells, or before a superscript."""
    return word.left > previous.left and abs(word.bottom - previous.bottom) < previous.height / 2


def _rotate_box(degrees: int, page_box: Box, box: Box) -> Box:
    """Return `box` in the coordinates of the displayed page, which is rotated clockwise by `degrees`."""
    left, bottom, right, top = box
    width, height = page_box[2:]
    for _ in range(degrees // 90):
        left, bottom, right, top = bottom, width - right, top, width - left
        width, height = height, width
    return left, bottom, right, top


def _find_horizontal_rules(page: Any, rotate_box: Callable[[Box], Box]) -> list[tuple[float, float, float]]:
    """Return the y, left and right of each thin horizontal path, sorted."""
    paths = page.get_objects([pypdfium2.raw.FPDF_PAGEOBJ_PATH], max_depth=1)
    boxes = (rotate_box(path.get_bounds()) for path in paths)
    return sorted(((low + top) / 2, left, right) for left, low, right, top in boxes if top - low < _MAX_RULE_THICKNESS)


def _is_struck_through(word: Word, rules: list[tuple[float, float, float]]) -> bool:
    height = word.height
    begin, end = bisect_left(rules, (word.bottom + 0.3 * height,)), bisect_left(rules, (word.bottom + 0.62 * height,))
    tolerance = height / 2  # punctuation may be outside the struck range
    return begin < end and any(
        left < word.left + tolerance and right > word.right - tolerance and left < (word.left + word.right) / 2 < right
        for _, left, right in rules[begin:end]
    )
