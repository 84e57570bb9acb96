"""Recovery of a note's line structure after export. Every function preserves length, and therefore offsets."""

import re
from itertools import pairwise
from typing import NamedTuple

from clinicas import Document
from clinicas_text.line_patterns import BULLET, LABEL

_UNUSUAL_SPACES = "\xa0\u1680\u202f\u205f\u3000\ufeff" + "".join(map(chr, range(0x2000, 0x200C)))
_LINE_TERMINATOR = re.compile("\r{0,3}\n|[\r\f\v\x85\u2028\u2029¶]")
# Escapes of JSON, HL7 and Excel. The lookbehind excludes a Windows path.
_ESCAPE = re.compile(
    r"\\(?<!\b[A-Z]:\\)(?:\\{0,3}+(?:(?:r\\{1,4}+)?n|r(?![a-z])|\.br\\|X0[AD]\\|u000[aAdD]"
    r"|(?P<space>t(?![a-z])|u00[aA]0)))"
)
_EXCEL_ESCAPE = re.compile(r"_x000[AD]_\n?")
_ATTRIBUTES = r"""(?:\s++[\w:-]++=(?:"[^"<>]*+"|'[^'<>]*+'|[^\s<>]++))*+\s*+/?>"""
_HTML_TAG = re.compile(
    r"</?(?:br|p|div|li|[uo]l|tr|h[1-6r]|table|tbody|body|html|paragraph|list|item|section|title"
    rf"|(?P<space>[biu]|em|strong|span|font|t[dh]|content)){_ATTRIBUTES}",
    re.IGNORECASE,
)
_HTML_ENTITY = re.compile(r"&(?:#1[03];|#x[aAdD];|(?P<space>nbsp;|#160;))")
_ENCODED_WHITESPACE = ("\\", _ESCAPE), ("_", _EXCEL_ESCAPE), ("<", _HTML_TAG), ("&", _HTML_ENTITY)
"""Each pattern, after a character that all of its matches contain."""
_ENCODED_APOSTROPHE = re.compile(r"(?:â€™|\ufffd|&#0?39;|&#x27;|&apos;|&rsquo;|&#8217;)([st])\b")
_DAMAGED_CONTRACTION = re.compile(
    r"""n(?:''|\\'|[‛＇?" ])t\b(?:(?<=(?:esn|idn|asn|adn|ldn).t)|(?<=\b(?:don|isn).t)|(?<=haven.t)|(?<='t))"""
)
_BLOCK_QUOTE = re.compile(r"^>++(?= ++[^\W\d])", re.MULTILINE)
_STRIKETHROUGH = re.compile(r"~~(?<!~~~)(?=\w)[^\n~]{1,200}+(?<=\S)~~(?!~)")
_DELIMITED_HEADING = re.compile(r"(?:HISTORY|ASSESSMENT|IMPRESSION):?([~;])")
_EMPHASIS = re.compile(r"([*_`])(?<![\w*].)(\1{0,2}+)(?=[^\s*_])([^\n*_`]{1,200}+)(?<=\S)\1\2(?![\w*])")

_COMMA_AS_NEWLINE = re.compile(
    r""",(?:(?<=[a-z]{3}\.,)(?<!etc\.,)(?<![A-Z][a-z]{3}\.,)(?=[ ]?[A-Z,]|\d\.)|(?<=[.:][ ],)|(?<=:,)|(?<=:[ ][ ],)
    | (?=,[A-Z]|[ ],[ ][A-Z]|[A-Z][\w ]{1,30}:)|(?<=[a-z][ ],)(?=[ ]?[A-Z][\w ]{1,30}:)
    | (?<=HISTORY,|ESSMENT,|History,|essment,)(?=\w)|(?=(?:ASSESSMENT|IMPRESSION|PLAN),))""",
    re.VERBOSE,
)
_UNSPACED_COMMA = re.compile(
    r",(?:(?<![\w)%'’+],)(?<!\.[a-zA-Z]\.,)(?!(?<=\w ,) [a-z])"
    r"|(?=[A-Z•*-]|\d\d?[.)]\s|,(?! ?[a-z]))|(?<=[A-Z]{4},)(?=\S)|(?<!\d,)(?=\d))"
)
_COMMA_BEFORE_CAPITAL = re.compile(",[A-Z]")
_SPACED_COMMA = re.compile(r",(?= (?:[A-Z](?:[a-z]| ?[A-Z]{3}|\w*:)|[•*,-]|\d\d?[.)]\s))")
_INLINE_BULLET = re.compile(r" (?:(?<=[.:] )|(?<=  ))(?=[-*] ?[A-Z][a-z]|[-*] [A-Za-z]|#{1,6} [A-Z])")
_LIST_NUMBER = re.compile(r"(\d(?<!\S\d)\d?)[.)][ \t]++(?=[^\W\d])")
_SECOND_ITEM = re.compile(r"2(?:[.)] |\.\t)")
_TAKES_NUMBER = re.compile(r"(?i)\b(?:type|grade|stage|class|day|week|of|to|or|and|is|was|x|gravida|para|figure) $")

_LINE_GAP = re.compile(r"\n(?:[ \t]*+\n)*+")
_SPACED_CONTINUATION = re.compile(r"\n(?:(?<=[\w,-]\n)|(?<=[\w,] \n)|(?<=[\w,]  \n))[ ]*+\n(?=[ ]*+[a-z])")
_WRAP_WIDTHS = range(38, 135)
_MIN_FULL_LINES = 3
_MIN_SPACED_LINES = 8
_MIN_FLATTENED_SHARE = 0.7


class Layout(NamedTuple):
    text: str
    """The note with `\\n` for each line break, however it was encoded, and spaces for wrapping and HTML tags."""
    plain_text: str
    """`text` with spaces in place of Markdown emphasis."""
    is_flattened: bool
    """Whether the note has so few lines that spaces may have replaced its line breaks."""


def get_layout(doc: Document) -> Layout:
    """Return the layout of `doc`, which is computed once for all steps."""
    cache = doc.cache
    layout: Layout | None = cache.get(Layout)
    if layout is None:
        layout = cache[Layout] = _recover_layout(doc.text)
    return layout


def _recover_layout(text: str) -> Layout:
    text = _decode_whitespace(text)
    if "," in text and _COMMA_AS_NEWLINE.search(text):
        text = "\n".join(map(_decode_commas, text.split("\n")))
    lines = text.split("\n")
    is_flattened = max(map(len, lines)) > _MIN_FLATTENED_SHARE * len(text)
    text = "\n".join(map(_split_list_items, lines))
    if len(lines) > 1:
        text = _unwrap_lines(_remove_double_spacing(text))
    if "*" in text or "_" in text or "`" in text:
        return Layout(text, _EMPHASIS.sub(lambda match: match[3].center(len(match[0])), text), is_flattened)
    return Layout(text, text, is_flattened)


def _replace_with_whitespace(match: re.Match[str]) -> str:
    return (" " if match.lastgroup == "space" else "\n").rjust(len(match[0]))


def _decode_whitespace(text: str) -> str:
    if not text.isascii():
        for space in filter(text.__contains__, _UNUSUAL_SPACES):
            text = text.replace(space, " ")
        text = text.replace("º", "°")
    if any(map(text.__contains__, "\r\f\v" if text.isascii() else "\r\f\v\x85\u2028\u2029¶")):
        text = _LINE_TERMINATOR.sub(_replace_with_whitespace, text)
    for marker, pattern in _ENCODED_WHITESPACE:
        if marker in text:
            text = pattern.sub(_replace_with_whitespace, text)
    if "&" in text or "â" in text or "\ufffd" in text:
        text = _ENCODED_APOSTROPHE.sub(lambda match: f"'{match[1]}".ljust(len(match[0])), text)
    if ">" in text and text.count(">") > 1:
        text = _BLOCK_QUOTE.sub(lambda match: " " * len(match[0]), text)
    if "~" in text:
        text = _STRIKETHROUGH.sub(lambda match: " " * len(match[0]), text)
    if "\n" not in text and ("~" in text or "Y;" in text) and (heading := _DELIMITED_HEADING.search(text)):
        text = text.replace(heading[1], "\n")
    return _DAMAGED_CONTRACTION.sub(lambda match: "n't".ljust(len(match[0])), text)


def _decode_commas(line: str) -> str:
    """Return `line` with the line breaks that an export replaced with commas."""
    if "," in line and _COMMA_AS_NEWLINE.search(line):
        if line.count("., ") + line.count(" , ") > 2 * len(_COMMA_BEFORE_CAPITAL.findall(line)):
            line = _SPACED_COMMA.sub("\n", line)
        line = _UNSPACED_COMMA.sub("\n", line)
    return line


def _split_list_items(line: str) -> str:
    """Return `line` with a line break before each bullet or item number."""
    # A search for one character is many times faster than one for two.
    if ("-" in line and " -" in line) or "*" in line or "#" in line:
        line = _INLINE_BULLET.sub("\n", line)
    if ("2" in line and _SECOND_ITEM.search(line)) or ("1" in line and " 1. " in line):
        line = _split_numbered_list(line)
    return line


def _split_numbered_list(line: str) -> str:
    """Return `line` with a line break before each number of a sequence 1, 2, 3."""
    characters, expected_number = list(line), 1
    for match in _LIST_NUMBER.finditer(line):
        number, prefix = int(match[1]), line[max(match.start() - 10, 0) : match.start()]
        starts_list = number == 1 and not prefix.rstrip()[-1:].islower()
        if (starts_list or 1 < number == expected_number) and not _TAKES_NUMBER.search(prefix):
            expected_number = number + 1
            if prefix.rstrip(" ")[-1:] not in ("", "\n", "#", "*"):
                characters[match.start() - 1] = "\n"
    return "".join(characters)


def _remove_double_spacing(text: str) -> str:
    """Return `text` without the empty line after each line, if it is not just a series of paragraphs."""
    if "\n\n" not in text and "\n \n" not in text and "\n  " not in text:
        return text
    if text.count("\n") < _MIN_FULL_LINES:
        return _SPACED_CONTINUATION.sub(_replace_with_whitespace, text)
    newline_counts = [gap.count("\n") for gap in _LINE_GAP.findall(text.strip())]
    has_short_lines = len(newline_counts) >= max(_MIN_SPACED_LINES, len(text) // _WRAP_WIDTHS.stop * 2)
    is_spaced = 1 not in newline_counts and 2 in newline_counts
    if is_spaced and (max(newline_counts) > 3 or has_short_lines or _find_wrap_width(text)):
        return _LINE_GAP.sub(lambda gap: gap[0].replace("\n", " ", gap[0].count("\n") // 2), text)
    return _SPACED_CONTINUATION.sub(_replace_with_whitespace, text)


def _find_wrap_width(text: str) -> int | None:
    """Return the column at which `text` is hard-wrapped, if several full lines end in mid-sentence."""
    if text.count("\n") < _MIN_FULL_LINES:
        return None
    lines = list(filter(None, map(str.rstrip, text.split("\n"))))
    width = max([len(line) for line in lines if " " in line], default=0)
    if width not in _WRAP_WIDTHS:
        return None
    full_lines = [
        (line, following.lstrip()) for line, following in pairwise(lines) if _overflows(line, following, width)
    ]
    continued_count = sum(following[0].islower() and line[-1] != "." for line, following in full_lines)
    is_uppercase = text.isupper() and len(full_lines) * 3 > len(lines)
    return width if (len(full_lines) if is_uppercase else continued_count) >= _MIN_FULL_LINES else None


def _overflows(line: str, following: str, width: int) -> bool:
    """Return whether the first word of `following` would not have fitted on `line`."""
    return len(line) + 1 + len(following.lstrip().partition(" ")[0]) > width


def _unwrap_lines(text: str) -> str:
    """Return `text` with a space for each line break that hard wrapping inserted."""
    if not (width := _find_wrap_width(text)):
        return text
    lines = text.split("\n")
    parts: list[str] = []
    for line, following in pairwise(lines):
        content = following.strip()
        is_wrapped = content and line.strip() and _overflows(line.rstrip(), content, width)
        is_wrapped = is_wrapped and not (BULLET.match(content) or _starts_field(content))
        parts += line, " " if is_wrapped else "\n"
    return "".join(parts) + lines[-1]


def _starts_field(line: str) -> bool:
    """Return whether `line` is a heading or starts with a short, capitalized label."""
    label = LABEL.match(line)
    return line[0].isupper() and (
        label[0].count(" ") < 4 if label else line.isupper() and len(line) < 30 and line[-1] != "."
    )
