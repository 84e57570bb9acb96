"""The syntax of a brat `.ann` file, and of the feature values in its annotator notes."""

import json
import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple

from clinicas import ClinicasError
from clinicas.document import find_assertion_value, format_feature_value
from clinicas_formats.text import read_note
from clinicas_types import Offsets

LINE_BREAKS = "\r\n\v\f\x1c-\x1e\x85\u2028\u2029"
"""A character class of the line breaks at which brat splits an `.ann` file."""

_TEXT_BOUND = re.compile(r"(T\S*)\t(\S+) (\d{1,9} \d{1,9}(?:; ?\d{1,9} \d{1,9})*) *(?:\t(.*))?")
_STRING = r'"(?:[^"\\]|\\["\\/bfnrt]|\\u[0-9a-fA-F]{4})*+"'
_NOTE_VALUE = re.compile(rf'(?:^|; *)(\w+)=(?:({_STRING})|(\[(?:{_STRING}|[^][";])*+\]|[^;]*))')
_UNQUOTED_STRING = re.compile(r'(?!None$)[^\s;"\[]+(?: [^\s;]+)*')


class TextBound(NamedTuple):
    label: str
    spans: list[Offsets]
    text: str | None


class Link(NamedTuple):
    """A brat relation between the text-bound annotations `head` and `tail`."""

    id: str
    label: str
    head: str
    tail: str


@dataclass
class Standoff:
    """The content of one file, by annotation id. What refers to an event is stored with its trigger."""

    text_bounds: dict[str, TextBound] = field(default_factory=dict)
    assertion_labels: dict[str, list[str]] = field(default_factory=dict)
    values: dict[str, dict[str, str | None]] = field(default_factory=dict)
    """The attributes, and the `name=value` pairs of the notes."""
    concepts: dict[str, tuple[str, str]] = field(default_factory=dict)
    links: list[Link] = field(default_factory=list)

    @classmethod
    def from_file(cls, path: Path) -> Standoff:
        standoff = cls()
        lines = re.split(r"\r\n|[\r\n]", read_note(path))
        events = filter(None, (re.match(r"(E\S*)\t[^\s:]*:(\S+)", line) for line in lines))
        triggers = {event[1]: event[2] for event in events}
        for number, line in enumerate(lines, 1):
            if line.strip() and not standoff._parse_line(line, triggers):
                raise ClinicasError(f"{path}, line {number}: invalid brat line. Expected, e.g., T1<tab>Disorder 0 5")
        return standoff

    def _parse_line(self, line: str, triggers: Mapping[str, str]) -> bool:
        """Store the content of `line`, and return whether it is valid."""
        id, _, remainder = line.partition("\t")
        body, _, note = remainder.partition("\t")
        words = body.split()
        target = triggers.get(words[1], words[1]) if len(words) > 1 else ""
        if match := _TEXT_BOUND.fullmatch(line):
            offsets = list(map(int, re.findall(r"\d+", match[3])))
            self.text_bounds[id] = TextBound(match[2], list(zip(offsets[::2], offsets[1::2], strict=True)), match[4])
        elif id.startswith(("A", "M")) and target:
            self.values.setdefault(target, {})[words[0]] = words[2] if len(words) > 2 else "true"
            if label := find_assertion_value(words[0], *words[2:3]):
                self.assertion_labels.setdefault(target, []).append(label)
        elif id.startswith("N") and len(words) > 2:
            source, _, concept = words[2].partition(":")
            self.concepts.setdefault(target, (words[2] if source == "OMIM" else concept, note.strip()))
        elif id.startswith("R") and len(words) > 2:
            head, tail = (word.partition(":")[2] for word in words[1:3])
            self.links.append(Link(id, words[0], triggers.get(head, head), triggers.get(tail, tail)))
        elif id.startswith("#") and target:
            self.values[target] = _parse_note(note) | self.values.get(target, {})
        else:
            return id.startswith(("E", "R", "*", "#")) and bool(words)
        return True


def format_note(values: Mapping[str, Any]) -> str:
    """Return `values` as one line of `name=value` pairs."""

    def format_value(value: Any) -> str:
        needs_quotes = isinstance(value, str) and not _UNQUOTED_STRING.fullmatch(value)
        text = json.dumps(value, ensure_ascii=False) if needs_quotes else format_feature_value(value)
        return "None" if value is None else re.sub(f"[{LINE_BREAKS}]", lambda match: f"\\u{ord(match[0]):04x}", text)

    return "; ".join(f"{name}={format_value(value)}" for name, value in values.items())


def _parse_note(note: str) -> dict[str, str | None]:
    return {
        name: json.loads(quoted, strict=False) if quoted else None if unquoted == "None" else unquoted.strip()
        for name, quoted, unquoted in _NOTE_VALUE.findall(note)
    }
