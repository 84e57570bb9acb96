"""The parser of word lists: labeled groups of phrase patterns. See docs/text.md."""

import re
from collections.abc import Collection, Iterator
from dataclasses import dataclass, field
from itertools import product
from math import prod
from pathlib import Path

from clinicas import ClinicasError, Source, limits, read_text, suggest
from clinicas.components import resolve_source

DATA_DIRECTORY = Path(__file__).parent / "data"

_MAX_EXPANSIONS = 20_000
_LABELS = re.compile(r"(?:\[\s*[^\W\d][\w \t]+\]\s*)+")
_DEFINITION = re.compile(r"\$(\w+)\s*(\+?)=\s*(.*)")
_ALTERNATIVES = re.compile(r"\{([^{}]*)\}")


@dataclass
class PhraseGroup:
    """The phrases under one line of `[labels]`. Each label is a list of words."""

    location: str
    labels: list[list[str]]
    phrases: list[str] = field(default_factory=list)

    def validate_labels(self, words: Collection[str], valid_words: Collection[str]) -> None:
        for word in words:
            if word not in valid_words:
                raise ClinicasError(f"{self.location}: unknown label '{word}'. {suggest(word, valid_words)}")


def resolve_sources(sources: tuple[Source, ...], builtin_name: str) -> tuple[Path, ...]:
    return tuple(resolve_source(source, DATA_DIRECTORY / builtin_name) for source in sources)


def read_groups(path: Path) -> list[PhraseGroup]:
    groups: list[PhraseGroup] = []
    variables: dict[str, str] = {}
    for location, line in _read_lines(path):
        if _LABELS.fullmatch(line):
            groups.append(PhraseGroup(location, [label.lower().split() for label in re.findall(r"\[(.*?)\]", line)]))
        elif definition := _DEFINITION.fullmatch(line):
            name, is_append, value = definition.groups()
            variables[name] = f"{variables[name]}|{value}" if is_append and name in variables else value
        elif re.match(r"\[\w\w", line):
            raise ClinicasError(f"{location}: a label is words in [brackets], with nothing else on its line")
        elif not groups:
            raise ClinicasError(f"{location}: put a [label] line above the first phrase")
        else:
            for pattern in filter(str.strip, re.split(r",(?:\s|$)", line)):
                groups[-1].phrases += _expand_alternatives(_expand_variables(pattern, variables, location), location)
    return groups


def _read_lines(path: Path) -> Iterator[tuple[str, str]]:
    if path.is_dir():
        raise ClinicasError(f"{path}: expected a text file, found a directory")
    for line_number, line in enumerate(read_text(path, limits.YAML_BYTES).splitlines(), 1):
        if (line := line.strip()) and not line.startswith("#"):
            yield f"{path}, line {line_number}", line


def _expand_variables(pattern: str, variables: dict[str, str], location: str) -> str:
    def expand_variable(match: re.Match[str]) -> str:
        if match[1] not in variables:
            raise ClinicasError(f"{location}: undefined variable '{match[1]}'. {suggest(match[1], variables)}")
        return "{" + variables[match[1]] + "}"

    return re.sub(r"\$(\w+)", expand_variable, pattern)


def _expand_alternatives(pattern: str, location: str) -> list[str]:
    """Return every expansion of the `{a|b}` groups in `pattern`. `location` is the file and line, for errors."""
    parts = _ALTERNATIVES.split(pattern)
    if re.search("[{}]", "".join(parts)):
        raise ClinicasError(f"{location}: each {{ needs its }}, with no braces, $variable or comma between them")
    choices = [part.split("|") if index % 2 else [part] for index, part in enumerate(parts)]
    if prod(map(len, choices)) > _MAX_EXPANSIONS:
        raise ClinicasError(f"{location}: pattern expands to more than the limit of {_MAX_EXPANSIONS:,} phrases")
    return [phrase for combination in product(*choices) if (phrase := "".join(combination).strip())]
