"""The parser of `.terms` files.

    [label; label]                       applies to the lines below it
    $name = a|b                          defines `$name`, which stands for {a|b}
    name CUI CODE: synonym, synonym      one concept. All but the name is optional
    * {hip|knee} surgery                 one concept for each expansion

A name that starts with `@` is a drug class. ConceptRecord.terms describes the prefixes of synonyms.
"""

import re
from collections.abc import Iterator
from itertools import product
from pathlib import Path

from clinicas_entities.building.concept import ConceptRecord

_CONCEPT = re.compile(r"(?P<at>@?)(?P<name>.+?)(?: (?P<cui>C\d{7}))?(?: (?P<code>\d{3,}(?:-\d)?))?(?:: (?P<terms>.+))?")


def expand_terms(patterns: str) -> list[str]:
    """Return every expansion of the comma-separated `patterns`, which may contain `{a|b}` groups."""
    terms = []
    for pattern in re.split(r",\s+", patterns.strip()):
        choices = [part.split("|") for part in re.split(r"[{}]", pattern)]
        terms += [" ".join("".join(parts).split()) for parts in product(*choices)]
    return list(filter(None, terms))


def read_curated_terms(path: Path, vocabulary: str = "") -> Iterator[ConceptRecord]:
    """Yield the concepts in `path`, whose codes belong to `vocabulary`."""
    labels: list[str] = []
    variables: dict[str, str] = {}
    for line in path.read_text("utf-8").splitlines():
        if definition := re.fullmatch(r"\$(\w+) = (.+)", line):
            variables[definition[1]] = f"{{{definition[2]}}}"
            continue
        line = re.sub(r"\$(\w+)", lambda match: variables[match[1]], line)
        if line.startswith("["):
            labels = list(filter(None, line.strip("[]").split("; ")))
        elif line.startswith("* "):
            yield from (ConceptRecord(name, [name], labels=labels) for name in expand_terms(line[2:]))
        elif not line.startswith("#") and (match := _CONCEPT.fullmatch(line)):
            name, synonyms = match["name"], expand_terms(match["terms"] or "")
            is_restricted = f"?{name}" in map(str.lower, synonyms)
            terms = synonyms if is_restricted else [name, *synonyms]
            codes = [f"{vocabulary}:{match['code']}"] if match["code"] else []
            yield ConceptRecord(name, terms, match["cui"], codes, labels, is_class=bool(match["at"]))
