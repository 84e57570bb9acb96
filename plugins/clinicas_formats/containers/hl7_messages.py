"""HL7 v2 framing and field access."""

import re
from collections.abc import Iterator
from functools import lru_cache
from pathlib import Path
from typing import Any

lazy import hl7

from clinicas import ClinicasError, limits, open_text

_FRAME_BOUNDARY = re.compile("[\x0b\x1c\x1a\ufeff]")  # MLLP, and the marks at the ends of concatenated files
_MESSAGE_START = re.compile(r"MSH([^\w\s])[^\w\s]{3,5}\1")
_BATCH_SEGMENTS = ("FHS", "BHS", "BTS", "FTS")
_SEGMENT_NAME = re.compile(r"[A-Z][A-Z\d]{2}")
_ESCAPE_BODY = r"[FSTREHN]|X(?:[\da-fA-F]{2})+|\.(?:br|fi|nf|ce)|\.(?:sp|in|ti|sk) ?[+-]?\d{0,3}"
_FORMATTING = frozendict({"H": "", "N": "", ".br": "\n", ".sp": "\n", ".ce": "\n", ".in": "", ".ti": ""})

type Segment = list[str]
"""The name, then the escaped fields."""


def read_messages(path: Path) -> Iterator[tuple[int, list[str]]]:
    """Yield the line number and the segments of each message, without batch segments and MLLP framing."""
    segments: list[list[str]] = []
    first_line, size, separator, blank_count = 0, 0, "", 0
    for line_number, line in _read_lines(path):
        if start := _MESSAGE_START.match(line.lstrip()):
            if segments:
                yield first_line, list(map("".join, segments))
            segments, first_line, size, separator = [[line.lstrip()]], line_number, 0, start[1]
            if len(set(separators := _parse_delimiters(start[0][:8]).separators)) < len(separators):
                raise ClinicasError(f"line {line_number}: MSH-2 repeats a separator. It is usually ^~\\&")
        elif not segments or not line:
            pass
        elif not (line[3:4] == separator and _SEGMENT_NAME.match(line)):
            segments[-1].append("\n" * (1 + blank_count) + line)  # line breaks inside a field
        elif line.startswith("ADD"):
            segments[-1].append(line[4:])
        elif not line.startswith(_BATCH_SEGMENTS):
            segments.append([line])
        size, blank_count = size + len(line), 0 if line else 1
        if size > limits.CONTAINER_BYTES:
            raise ClinicasError(f"line {first_line}: a message exceeds the limit of {limits.CONTAINER_BYTES:,} bytes")
    if not segments:
        raise ClinicasError("the file has no HL7 v2 message: no line starts with an MSH segment")
    yield first_line, list(map("".join, segments))


def _read_lines(path: Path) -> Iterator[tuple[int, str]]:
    with open_text(path) as file:
        for line_number, line in enumerate(file, 1):
            yield from ((line_number, part) for part in _FRAME_BOUNDARY.split(line.rstrip("\r\n")))


@lru_cache
def _parse_delimiters(prefix: str) -> Any:
    """Return an empty `hl7.Message` with the delimiters of `prefix`, which is the start of an MSH segment."""
    return hl7.parse(prefix)


class Message:
    """A parsed message in which an absent segment, field or component is an empty string."""

    def __init__(self, segments: list[str]) -> None:
        self._delimiters = _parse_delimiters(segments[0][:8])
        field_separator, self.repetition_separator, self.component_separator = self._delimiters.separators[1:4]
        # `hl7.parse` would build objects for all components of all fields, which is ten times slower.
        self.segments = [segment.split(field_separator) for segment in (*segments[:-1], segments[-1].rstrip())]
        self.segments[0].insert(1, field_separator)  # MSH-1
        self._first_segments = {segment[0]: segment for segment in reversed(self.segments)}
        escape = re.escape(self._delimiters.esc)
        self._escape_pattern = re.compile(f"{escape}({_ESCAPE_BODY}){escape}")

    def get_field(self, segment: Segment | str, index: int) -> str:
        """Return the escaped field. `segment` is a segment, or a name that selects the first such segment."""
        fields = self._first_segments.get(segment, []) if isinstance(segment, str) else segment
        value = fields[index] if index < len(fields) else ""
        return "" if value == '""' else value

    def get_repetitions(self, segment: Segment | str, index: int) -> list[list[str]]:
        """Return the unescaped components of each repetition of the field."""
        return [
            [self.unescape(component).strip() for component in repetition.split(self.component_separator)]
            for repetition in self.get_field(segment, index).split(self.repetition_separator)
        ]

    def get_value(self, segment: Segment | str, index: int, *positions: int) -> str:
        """Return the first non-empty component at the 1-based `positions`, by default the first component."""
        components = self.get_repetitions(segment, index)[0]
        return next(filter(None, ("".join(components[position - 1 : position]) for position in positions or (1,))), "")

    def unescape(self, value: str) -> str:
        """Replace the valid escape sequences. Unlike in `hl7`, other backslashes remain, as in `n\\v\\d`."""
        return self._escape_pattern.sub(self._replace_escape, value)

    def _replace_escape(self, escape: re.Match[str]) -> str:
        if not escape[1].startswith("X"):
            # A repeat count above 2 only adds whitespace.
            sequence = re.sub(r"\d+", lambda count: str(min(int(count[0]), 2)), escape[0].replace(" ", ""))
            return str(self._delimiters.unescape(sequence, dict(_FORMATTING)))
        data = bytes.fromhex(escape[1][1:])
        return data.decode("utf-8" if "UTF" in self.get_field("MSH", 18).upper() else "cp1252", "replace")
