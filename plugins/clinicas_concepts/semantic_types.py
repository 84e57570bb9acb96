"""The UMLS semantic types, by id, MetaMap abbreviation and name."""

import re
from functools import cache
from pathlib import Path
from typing import Annotated, NamedTuple

from pydantic import AfterValidator

from clinicas import normalize_header, suggest


class SemanticType(NamedTuple):
    id: str
    abbreviation: str
    name: str


DEFAULT_TYPES = ("T047", "T184", "T046", "T037", "T019", "T191", "T048", "T190", "T020", "T033")
"""The ten types selected in the 2013 ShARe/CLEF paper."""
DISORDER_TYPES = frozenset({*DEFAULT_TYPES, "T049", "T050"})
"""The Disorders semantic group."""


@cache
def _load_types_by_name() -> dict[str, SemanticType]:
    lines = Path(__file__).with_name("data").joinpath("semantic-types.txt").read_text("utf-8").splitlines()
    types = [SemanticType(*line.split(maxsplit=2)) for line in lines]
    return {normalize_header(name): semantic_type for semantic_type in types for name in semantic_type}


def find_type(name: str) -> SemanticType | None:
    """Return the type for `name`, written as `T047`, `47`, `dsyn` or `Disease or Syndrome`."""
    number = re.fullmatch(r"[Tt]?([0-9]{1,3})", name.strip())
    if number is None:
        return _load_types_by_name().get(normalize_header(name))
    id = f"T{int(number[1]):03}"
    return _load_types_by_name().get(id.lower(), SemanticType(id, id, id))


def parse_type_id(name: str) -> str:
    if semantic_type := find_type(name):
        return semantic_type.id
    names = [alias for semantic_type in _load_types_by_name().values() for alias in semantic_type[1:]]
    message = f"unknown semantic type '{name}'. Write it as T047, dsyn or Disease or Syndrome. {suggest(name, names)}"
    raise ValueError(message.strip())


TypeId = Annotated[str, AfterValidator(lambda name: name if name == "all" else parse_type_id(name))]
"""A semantic type id, abbreviation or name, or `all`."""
