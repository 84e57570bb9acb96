"""Detection of heading candidates. The `sections` module selects those that start a section."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from operator import attrgetter
from pathlib import Path
from typing import NamedTuple

import orjson

from clinicas import Memo, cached, normal_form, normalize_header, resource
from clinicas_text import phrase_file
from clinicas_text.line_patterns import FORM_ANSWER
from clinicas_text.phrase_file import read_groups

SUBHEADING = "subheading"

_LINE = re.compile(
    r"""\n(?P<blank>\s*\n)?[^\S\n]*+(?=(?P<first_word>[\w/]{0,30}+))
    (?:(?![A-Za-z ]++(?<![HIVXx])[.,])  # rejects most prose, for speed
    (?P<heading>
      (?P<markup>\#{1,6}[ ]*+\**+|[*_=]{2,}+[ ]?|\[)?(?P<number>(?:\d\d?|[IVX]{1,4})[.)][ \t]++)?
      (?P<label>[^\W\d_][\w/&'’()]{0,30}+(?:(?:[ ]{1,6}+|-)[\w/&'’()]{1,30}+){0,7}+)[ \t]*+[*=\#\]]*+
      (?:(?P<colon>[:：][*_]*+|(?<=[ ])[-–—](?=\s)|-(?=\s)|(?<=[A-Z]H|Hx|HX)\.(?=\s))|(?=[\r\n]|$)|(?<=[*\]]))
    )(?P<alone>(?=[ \t]*+(?:[\r\n]|$)))?)?""",
    re.VERBOSE,
)
_COLON = re.compile(":")
_WORDS_BEFORE_COLON = re.compile(r"(?:[\w/&]++[ ]){0,5}[\w/&]++")  # matched on reversed text
_FORM_VALUE = re.compile(rf"\s*{FORM_ANSWER}[^\w\n]*(?:\n|$)")
_CAPITALIZED_WORDS = re.compile(
    r"[A-Z](?=[A-Z/]|[a-z]++\s++(?:and |of |for |& )?[A-Z\d•*#-])"
    r"(?<![\w/'’-].)[\w/]*+(?:[ ](?:(?:and|of|for|&)[ ])?[A-Z][\w/]*+)*+"
)
_BODY_START = re.compile(r"\s++[A-Z\d•*#-]")
_CONTINUATION = re.compile(r"[ ](?:(?i:of|is|was|are|were|for|with|and|or|in|to)\b|[A-Z][a-z]+[ ]and[ ][A-Z][a-z]+:)")
_JOINED = re.compile(r"(?i)(?:\b(?:no|the|a|of|his|her|and|or|with|see|in|on|for)|[•*-])[ ]$")
_ONE_WORD_SECTIONS = ("assessment", "impression", "diagnosis", "plan", "findings", "medications", "allergies")
"""Sections whose one-word headings are recognized without a colon even if they are not distinguished by case."""
_AMBIGUOUS_LABELS = ("PE", "VS", "CC")
"""Headings only with a colon, at the start of a line or sentence: PE is also an embolism."""
_MAX_HEADING_WORDS = 5
_MAX_ACRONYM_LENGTH = 4
_SENTENCE_THEN_LABEL = re.compile(r" [a-z]\w* [A-Z]\w*$")
_VALUE = re.compile(r" *(?:\d+(?![.)] )|(?i:yes\b|(?:no|never|none) *(?:[.,\r\n]|$)))")
_get_begin = attrgetter("begin")


class Heading(NamedTuple):
    begin: int
    end: int
    name: str | None
    """The section name; None for an unknown heading."""
    style: str = ""
    """The formatting: `markup`, `uppercase`, `alone` (on its line) or empty."""


def _normalize_label(label: str) -> str:
    return normalize_header(label.replace("&", "and"))


def _is_run_in_heading(text: str, heading: Heading, is_delimited: bool) -> bool:
    """Return whether case and context mark `heading` as one. `is_delimited` means that it starts a sentence."""
    begin, end = heading.begin, heading.end
    label = text[begin:end]
    if len(label) < 2 or label in _AMBIGUOUS_LABELS or not text[end : end + 1].isspace():
        return False
    if _CONTINUATION.match(text, end) or _JOINED.search(text, max(begin - 9, 0), begin):
        return False
    has_body_start, has_many_words = bool(_BODY_START.match(text, end)), " " in label
    if not label.isupper() or text[max(begin - 20, 0) : end + 20].isupper():
        is_unambiguous = has_many_words or heading.name in _ONE_WORD_SECTIONS
        return has_body_start and is_unambiguous and (is_delimited or (has_many_words and not label.isupper()))
    if len(label) <= _MAX_ACRONYM_LENGTH and label not in ("PLAN", "A/P"):
        return text.startswith(" - ", end) or (is_delimited and has_body_start and len(label) > 2)
    return True


@dataclass
class HeadingMatcher:
    names: dict[str, str] = field(default_factory=dict)
    brief_sections: set[str] = field(default_factory=set)
    bare_headings: set[str] = field(default_factory=set)
    """Lowercase words that are headings at the start of a line, even without a colon."""

    keywords: dict[str, set[str]] = field(default_factory=dict)
    """By section name, the normal forms of which a line needs one to continue that section."""

    def __post_init__(self) -> None:
        memo = Memo[str, str | None](lambda label: self.names.get(_normalize_label(label)), 10_000)
        self.get_section_name = memo.__getitem__

    def find_headings(self, text: str, is_flattened: bool) -> list[Heading]:
        """Return the headings of `text` in order."""
        headings = list(self._find_at_line_starts(text))
        if ":" in text:
            headings += self._find_inline(text, {heading.end for heading in headings})
        if is_flattened:
            headings += self._find_run_in(text)
        headings.sort(key=_get_begin)
        return headings

    def _find_at_line_starts(self, text: str) -> Iterator[Heading]:
        for line in _LINE.finditer("\n" + text):
            if line["heading"] and (heading := self._parse_heading(line)):
                yield heading
            elif (word := line["first_word"]).lower() in self.bare_headings:
                yield Heading(line.start("first_word") - 1, line.end("first_word") - 1, self.get_section_name(word))

    def _parse_heading(self, line: re.Match[str]) -> Heading | None:
        label, colon, is_alone = line["label"], line["colon"], line["alone"] is not None
        suffix = line.string[line.end() : line.end() + 20]
        name = self.get_section_name(label)
        is_uppercase = label.isupper() and len(label) > 4
        style = "markup" if line["markup"] else "uppercase" if is_uppercase else "alone" if is_alone else ""
        if name:
            # "P: 80" is a pulse, and "A: No" an answer.
            is_valid = (
                (len(label) > 1 or not _VALUE.match(suffix))
                if colon
                else len(label) > 1 and label not in _AMBIGUOUS_LABELS
            )
        elif line["number"] or label.count(" ") > 4 or _FORM_VALUE.match(suffix):
            is_valid = False
        elif colon:
            is_valid = colon[0] in ":："
        else:
            is_valid = is_alone and bool(line["markup"] or (is_uppercase and line["blank"]))
        return Heading(line.start("heading") - 1, line.end() - 1, name, style) if is_valid else None

    def _find_run_in(self, text: str) -> Iterator[Heading]:
        """Yield the known headings that have neither a colon nor a line of their own."""
        for match in _CAPITALIZED_WORDS.finditer(text):
            if " " not in match[0] and not self.get_section_name(match[0]):
                continue
            words, begin, index = match[0].split(" "), match.start(), 0
            is_delimited = text[max(begin - 3, 0) : begin].rstrip(" ")[-1:] in ("", ".", "\n", "?", "!")
            while index < len(words):
                heading = self._match_run_in(text, begin, words[index : index + _MAX_HEADING_WORDS], is_delimited)
                end = heading.end if heading else begin + len(words[index])
                if heading:
                    yield heading
                index += text.count(" ", begin, end) + 1
                begin, is_delimited = end + 1, bool(heading)

    def _match_run_in(self, text: str, begin: int, words: list[str], is_delimited: bool) -> Heading | None:
        """Return the longest prefix of `words` that is a section's heading, unless it is part of a sentence."""
        for word_count in range(len(words), 0, -1):
            label = " ".join(words[:word_count])
            if name := self.get_section_name(label):
                heading = Heading(begin, begin + len(label), name, "uppercase" if label.isupper() else "alone")
                return heading if _is_run_in_heading(text, heading, is_delimited) else None
        return None

    def _find_inline(self, text: str, heading_ends: set[int]) -> Iterator[Heading]:
        is_lowercase = text.islower()
        for colon in _COLON.finditer(text):
            offset = colon.start() - text.endswith(" ", 0, colon.start())
            if colon.end() not in heading_ends and (
                match := _WORDS_BEFORE_COLON.match(text[max(offset - 60, 0) : offset][::-1])
            ):
                yield from self._match_before_colon(text, offset, colon.end(), match[0][::-1], is_lowercase)

    def _match_before_colon(
        self, text: str, words_end: int, end: int, words: str, is_lowercase: bool
    ) -> Iterator[Heading]:
        """Yield the longest suffix of `words` that is a heading. It must follow punctuation, or be capitalized."""
        while len(words) > 1:
            begin = words_end - len(words)
            prefix = text[max(begin - 2, 0) : begin]
            is_delimited = prefix == "  " or prefix.rstrip(" ").endswith((".", ";", "|", "\t", "?", "!"))
            name = self.get_section_name(words)
            is_capitalized = words[0].isupper() and words not in _AMBIGUOUS_LABELS
            is_caseless = name and (" " in words or name in _ONE_WORD_SECTIONS) and len(words) > 3 and is_lowercase
            if name and (is_delimited or ((is_capitalized or is_caseless) and prefix.strip(" -*•"))):
                yield Heading(begin, end, name, "uppercase" if words.isupper() else "")
                return
            if is_delimited and words[0].isupper() and words.count(" ") < 3 and not _SENTENCE_THEN_LABEL.search(words):
                yield Heading(begin, end, None)
                return
            words = words.partition(" ")[2]


@resource
def load_headings(paths: tuple[Path, ...]) -> HeadingMatcher:
    def pack_tables() -> bytes:
        matcher = _read_headings(paths)
        tables = matcher.names, matcher.brief_sections, matcher.bare_headings, matcher.keywords
        return orjson.dumps(tables, default=sorted)

    sources = [*paths, Path(__file__), Path(phrase_file.__file__)]
    names, brief_sections, bare_headings, keywords = orjson.loads(cached("headings", sources, pack_tables))
    keyword_sets = {name: set(words) for name, words in keywords.items()}
    return HeadingMatcher(names, set(brief_sections), set(bare_headings), keyword_sets)


def _read_headings(paths: tuple[Path, ...]) -> HeadingMatcher:
    matcher = HeadingMatcher()
    for path in paths:
        for group in read_groups(path):
            for name, *flags in group.labels:
                group.validate_labels(flags, ["brief", "bare", "keywords"])
                if "keywords" in flags:
                    matcher.keywords.setdefault(name, set()).update(map(normal_form, group.phrases))
                    continue
                matcher.names.update(dict.fromkeys(map(_normalize_label, [name, *group.phrases]), name))
                if "brief" in flags:
                    matcher.brief_sections.add(name)
                if "bare" in flags:
                    matcher.bare_headings.update(map(str.lower, group.phrases))
    return matcher
