"""The visible text of RTF. striprtf decodes it, after `_RtfFilter` has handled the markup that striprtf ignores."""

import re
from dataclasses import dataclass, replace
from itertools import groupby

lazy from striprtf.striprtf import rtf_to_text

from clinicas import ClinicasError
from clinicas_formats.containers.plain_text import BULLET, format_table, normalize_text

_SIGNATURE = re.compile(r"[\s\ufeff]*+\{\\rtf")
_TOKEN = re.compile(r"(?s)(?:\\\*\s*)?\\([a-zA-Z]{1,32})(-?\d{1,10})? ?|\\'[\da-fA-F]{2}|\\.|[{}]|[^\\{}]+")
_HIDING_WORDS = frozenset(("v", "deleted", "strike", "striked"))
_CHARACTER_WORDS = frozenset(
    ["u", "tab", "line", "bullet", "emdash", "endash", "lquote", "rquote", "ldblquote", "rdblquote"]
)
_SKIPPED_GROUPS = frozenset(("pict", "fldinst", "objdata", "sp", "shprslt", "nonesttables", "stylesheet", "fonttbl"))
_UNWRAPPED_GROUPS = frozenset(("shp", "shpinst", "shpgrp", "listtext", "pntext", "nesttableprops"))
_FLOATING_GROUPS = frozenset(("shptxt", "footnote"))
# Unicode noncharacters, which mark the table structure in the output of striprtf.
_CELL_END, _ROW_END, _CELL_LINE_BREAK = "\ufdd0", "\ufdd1", "\ufdd2"
_TABLE_MARKS = frozendict(cell=_CELL_END, row=_ROW_END + r"\par ", nestcell=" ", nestrow=_CELL_LINE_BREAK)
_SYMBOL_BULLET = re.compile(r"(?m)^ *[·§\uf0b7]\t")


def is_rtf(text: str) -> bool:
    return _SIGNATURE.match(text) is not None


def extract_rtf(rtf: str) -> str:
    """Return the body text, without hidden, deleted and struck-through text."""
    text = rtf_to_text(_RtfFilter().filter_source(rtf), errors="replace")
    text = text.encode("utf-16", "surrogatepass").decode("utf-16", "replace")  # RTF stores UTF-16 code units
    blocks = [
        format_table([row.replace(_CELL_LINE_BREAK, "\n").rstrip(_ROW_END).split(_CELL_END)[:-1] for row in lines])
        if is_table
        else "\n".join(lines).replace(_CELL_LINE_BREAK, "\n").replace(_CELL_END, "\t").replace(_ROW_END, "")
        for is_table, lines in groupby(text.split("\n"), lambda line: line.endswith(_CELL_END + _ROW_END))
    ]
    return normalize_text(_SYMBOL_BULLET.sub(f"{BULLET} ", "\n".join(blocks)))


@dataclass
class _Group:
    """The state of an open `{` group. Nested groups inherit it."""

    output: list[str]
    hidden_by: frozenset[str] = frozenset()
    is_skipped: bool = False
    is_in_table: bool = False


class _RtfFilter:
    """Removes invisible text, marks table cells, and moves text boxes and footnotes after their paragraph."""

    def __init__(self) -> None:
        self._body: list[str] = []
        self._floating: list[str] = []
        self._stack = [_Group(self._body)]
        self._font = "0"
        self._character_sets: dict[str, str] = {}

    def filter_source(self, rtf: str) -> str:
        position = rtf.index("{")
        while token := _TOKEN.search(rtf, position):
            position, group = token.end(), self._stack[-1]
            if token[1] == "f":
                self._font = token[2] or "0"
            if token[1] == "bin":
                position += max(int(token[2] or 0), 0)
            elif token[0] == "{":
                self._stack.append(replace(group))
                group.output.append("{")
            elif token[0] == "}":
                self._stack.pop()
                if len(self._stack) == 1:
                    return self._build_output()
                self._stack[-1].output.append("}")
            elif token[1] == "fcharset":
                self._character_sets[self._font] = token[2] or "0"
            elif group.is_skipped:
                continue
            elif token[1]:
                self._handle_control_word(group, token[1], token[2])
            elif token[0] in ("\\\n", "\\\r"):
                self._handle_control_word(group, "par", None)
            elif not group.hidden_by:
                group.output.append(token[0])
            if token[1] and token[0].startswith("\\*") and token[1] not in _UNWRAPPED_GROUPS | _FLOATING_GROUPS:
                group.is_skipped = True
        raise ClinicasError("the RTF is truncated: a '{' group is not closed. Export the note again, at full length.")

    def _build_output(self) -> str:
        # striprtf takes quadratic time on an irregular font table, so it gets a minimal one.
        fonts = (rf"\f{font}\fcharset{number.lstrip('-')} x;" for font, number in self._character_sets.items())
        return "".join((r"{{\fonttbl", *fonts, "}", *self._body[1:], r"\par ", *self._floating, "}"))

    def _handle_control_word(self, group: _Group, word: str, argument: str | None) -> None:
        if word in _HIDING_WORDS:
            group.hidden_by = group.hidden_by - {word} if argument == "0" else group.hidden_by | {word}
        elif word == "plain":
            group.hidden_by = frozenset()
        elif word in ("intbl", "pard"):
            group.is_in_table = word == "intbl"
        elif word in _SKIPPED_GROUPS:
            group.is_skipped = True
        elif word in _FLOATING_GROUPS:
            group.output = self._floating
            group.output.append(r"\par ")
        elif word in _TABLE_MARKS:
            group.output.append(_TABLE_MARKS[word])
        elif word in ("par", "line") and group.is_in_table:
            group.output.append(_CELL_LINE_BREAK)
        elif word == "par" and self._floating and group.output is self._body:
            self._body += (*self._floating, r"\par ")
            self._floating.clear()
        elif word in ("u", "uc") and not -0x8000 <= int(argument or -0x10000) <= 0xFFFF:
            return
        elif word not in _UNWRAPPED_GROUPS and not (group.hidden_by and word in _CHARACTER_WORDS):
            group.output.append(f"\\{word}{argument or ''} ")
