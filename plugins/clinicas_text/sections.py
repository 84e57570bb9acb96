"""Sections, from headings and from a table's columns."""

import re
from collections.abc import Iterator
from functools import cached_property

from clinicas import Annotator, Document, Sources, phrase_key
from clinicas_text.headings import SUBHEADING, Heading, HeadingMatcher, load_headings
from clinicas_text.layout import Layout, get_layout
from clinicas_text.line_patterns import BULLET
from clinicas_text.phrase_file import resolve_sources
from clinicas_types import Column, Section

_UNKNOWN_SECTION = "other"
"""The section name for an unknown heading. The heading itself is note text, which must not appear in a name."""
_VISIT_NAMES = {"chief_complaint", "past_medical_history", "medications", "assessment", "plan", "assessment_and_plan"}
"""Sections that occur in a visit note, but not in a radiology report."""
_BODY_LINE = re.compile(r"(?P<gap>\s*+)(?P<content>[^\n]++)")
_NARRATIVE = re.compile(
    r"(?i)\b(?:patient|pt|s?he|i|we|you|is|was|has|had|feels?|reports|presents|presenting|complains|c/o|today|now"
    r"|since|for \d|days?|weeks?|will|start|continue)\b"
)
_REFERS_BACK = re.compile(r"(?i)(?:no|nil|none|denies|negative|positive|otherwise|also|there|both|they|died|and|or)\b")
_MAX_ITEM_WORDS = 5


def _find_brief_section_end(text: str, heading: Heading, limit: int, keywords: set[str] | None) -> int:
    """Return the offset of the first line after `heading` that is not part of its section, or `limit`."""
    lines = (line for line in _BODY_LINE.finditer(text, heading.end, limit) if line["content"].strip("-=_ "))
    if not (first := next(lines, None)):
        return limit

    def has_keyword(content: str) -> bool:
        return bool(keywords and keywords.intersection(phrase_key(content)))

    first_gap, previous = first["gap"].count("\n"), first["content"].rstrip()
    is_list = first_gap > 0 or not (has_keyword(previous) or previous.endswith(".") or _REFERS_BACK.match(previous))
    for line in lines:
        gap, content = line["gap"], line["content"].rstrip()
        is_item = is_list and not _NARRATIVE.search(content)
        is_short_item = is_item and content.count(" ") < _MAX_ITEM_WORDS
        if not content[0].isalpha() or BULLET.match(content) or previous.endswith((",", ":")):
            is_inside = True
        elif gap.count("\n") > 1:
            is_inside = has_keyword(content) or (is_short_item and gap.count("\n") == first_gap)
        else:
            is_wrapped = content[0].islower() and len(previous) > 50 and previous[-1] != "."
            is_inside = not keywords or is_wrapped or gap.endswith(("  ", "\t")) or has_keyword(content)
            is_inside = is_inside or bool(_REFERS_BACK.match(content)) or (is_item if first_gap else is_short_item)
        if not is_inside:
            return line.start("content")
        previous = content
    return limit


class SectionFinder(Annotator):
    """Splits the document into sections at headings and columns. Existing sections are preserved."""

    name = "sections"
    gives = (Section,)

    headings: Sources = ("builtin",)
    """Files of section names and their headings. A later file overrides a previous one."""

    @cached_property
    def _matcher(self) -> HeadingMatcher:
        return load_headings(resolve_sources(self.headings, "headings.txt"))

    def process(self, doc: Document) -> None:
        if doc.select(Section):
            return
        sections: list[Section] = []
        layout, offset = get_layout(doc), 0
        for column in doc.select(Column):
            if column.begin >= offset:
                sections += self._split_sections(layout, offset, column.begin, None)
                name = self._matcher.get_section_name(column.name)
                name = column.name if name in (None, SUBHEADING) else name
                sections += self._split_sections(layout, column.begin, column.end, name)
                offset = column.end
        sections += self._split_sections(layout, offset, len(doc.text), None)
        if not sections:
            return
        if histories := [section for section in sections if section.name == "history"]:
            is_visit = any(section.name in _VISIT_NAMES for section in sections)
            for section in histories:
                section.name = "history_of_present_illness" if is_visit else "indication"
        doc.extend_unchecked(sections)

    def _split_sections(self, layout: Layout, begin: int, end: int, column: str | None) -> Iterator[Section]:
        part = layout.text[begin:end]
        headings = self._matcher.find_headings(part, layout.is_flattened)
        starts = self._find_section_starts(part, column, headings) if headings or column else []
        for next_index, start in enumerate(starts, 1):
            limit = starts[next_index].begin if next_index < len(starts) else len(part)
            if start.name in self._matcher.brief_sections and start.end > start.begin:
                brief_end = _find_brief_section_end(part, start, limit, self._matcher.keywords.get(start.name))
                if column and brief_end < limit:
                    yield Section(begin + brief_end, begin + len(part[:limit].rstrip()), name=column)
                limit = brief_end
            if start.name and (length := len(part[start.begin : limit].rstrip())):
                offset = begin + start.begin
                yield Section(offset, offset + length, name=start.name, body=min(start.end - start.begin, length))

    def _find_section_starts(self, text: str, column: str | None, headings: list[Heading]) -> list[Heading]:
        """Return the `headings` that start a section. One without a name starts a span outside any section."""
        starts = [Heading(0, 0, column)]
        for heading in headings:
            current = starts[-1]
            if heading.name == SUBHEADING or heading.begin < current.end:
                continue
            if heading.name:
                starts.append(heading)
            elif self._terminates_section(current, heading, text):
                starts.append(heading._replace(name=_UNKNOWN_SECTION))
        return starts

    def _terminates_section(self, current: Heading, unknown: Heading, text: str) -> bool:
        """Return whether `unknown`, a heading without a name, ends the section of `current`."""
        if current.name is None:
            return bool(unknown.style)
        if current.name in self._matcher.brief_sections and current.end > current.begin:
            has_body = unknown.begin - current.end > 80 or bool(text[current.end : unknown.begin].strip(" \t\r\n-=_"))
            return has_body or (bool(unknown.style) and text[unknown.end - 1] in ":*")
        return bool(unknown.style) and unknown.style == current.style
