"""The plain-text form of lines, lists and tables, shared by all containers."""

import re
from collections.abc import Sequence

BULLET = "•"
CHECKBOXES = frozendict({True: "[x] ", False: "[ ] "})

_CHARACTER_REPLACEMENTS = str.maketrans(
    dict.fromkeys("\xad\u200b\ufeff\x00", "")
    | dict.fromkeys("\xa0\u2007\u202f", " ")
    | {"\u2011": "-"}
    # Symbol and Wingdings glyphs, which word processors store in the private use area.
    | dict.fromkeys("\uf0b7\uf0a7\uf0d8\uf076", BULLET)
    | dict.fromkeys("\uf0fe\uf0fd\uf078", "☒")
    | dict.fromkeys("\uf0a8\uf06f\uf071", "☐")
    | {"\uf0fc": "✓", "\uf0b0": "°", "\uf0b1": "±", "\uf0b3": "≥", "\uf0a3": "≤"}
)
_EXTRA_BLANK_LINES = re.compile(r"\n{3,}")
_CHECK_MARK = re.compile(r"(?i)x|\[x\]|[✓✔√☒☑]")
_EMPTY_CHECKBOX = re.compile(r"\[ ?\]|☐|")
_ANSWER = re.compile(r"(?i)(yes|no|y|n|none|present|absent|positive|negative|pos|neg|denie[sd]|unknown|[+-])\.?")
_LIST_MARKER = re.compile(rf"[{BULLET}·*☐☒☑]|\[[ x]\]|\d{{1,2}}[.)]")
_COLUMN_NAME = re.compile(
    r"(?i)(\w+ )?(condition|problem|diagnos[ie]s|relation|relationship|relative|member|status|date|comment|note|value|"
    r"result|reaction|onset|age|dose|type|description|detail)s?"
)
_MAX_LABEL_CHARACTERS = 60


def normalize_text(text: str) -> str:
    """Return `text` with LF line endings, no trailing spaces, no invisible characters and no repeated blank line."""
    lines = (text if text.isascii() else text.translate(_CHARACTER_REPLACEMENTS)).splitlines()
    return _EXTRA_BLANK_LINES.sub("\n\n", "\n".join(map(str.rstrip, lines))).strip("\n")


def format_table(rows: Sequence[Sequence[str]]) -> str:
    """Return one line for each row. Form answers are moved next to their questions, as in `Fever: No`."""
    rows = [[normalize_text(cell).strip() for cell in row] for row in rows]
    has_column_names = bool(rows) and any(map(_COLUMN_NAME.fullmatch, rows[0][1:]))
    header: Sequence[str] = ()
    lines: list[str] = []
    for index, row in enumerate(rows):
        if sum(map(_is_answer, row)) > 1 and _has_check_marks(rows[index + 1 : index + 2]):
            header = row
        elif header and len(header) == len(row):
            lines.append(_format_checked_row(header, row))
        elif index == 1 and len(row) == len(rows[0]) > 1 and all(map(_is_answer, row)):
            lines[:] = map(format_row, zip(rows[0], row, strict=True))
        else:
            lines.append(format_row(row, is_record=has_column_names))
    return "\n".join(filter(None, lines))


def format_row(row: Sequence[str], is_record: bool = False) -> str:
    """Return `label: value` for two cells, unless `is_record` is true. Otherwise separate the cells with `|`."""
    cells = [cell for cell in row if cell]
    if len(cells) > 1 and _LIST_MARKER.fullmatch(cells[0]):
        cells[:2] = [f"{cells[0]} {cells[1]}"]
    if len(cells) == 2 and not is_record and "\n" not in cells[0] and len(cells[0]) <= _MAX_LABEL_CHARACTERS:
        return cells[0].removesuffix(":") + (":\n" if "\n" in cells[1] else ": ") + cells[1]
    # A cell with several lines belongs to a page layout, not to a record.
    return ("\n" if any("\n" in cell for cell in cells) else " | ").join(cells)


def _is_answer(cell: str) -> bool:
    return _ANSWER.fullmatch(cell) is not None


def _has_check_marks(rows: Sequence[Sequence[str]]) -> bool:
    return any(_CHECK_MARK.fullmatch(cell) for row in rows for cell in row)


def _format_checked_row(header: Sequence[str], row: Sequence[str]) -> str:
    """Replace each check mark in `row` with its column's name. A question with no mark gets an empty checkbox."""
    texts = [cell for cell in row if not _CHECK_MARK.fullmatch(cell) and not _EMPTY_CHECKBOX.fullmatch(cell)]
    answers = [name for name, cell in zip(header, row, strict=True) if _CHECK_MARK.fullmatch(cell)]
    if len(texts) == 1 and not answers:
        return CHECKBOXES[False] + texts[0]
    return "\n".join([format_row([*texts[:1], *answers]), *texts[1:]])
