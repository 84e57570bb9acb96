"""Lexicon entries, their terms, and match constraints."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from itertools import takewhile
from typing import Any, NamedTuple

from clinicas import Tokens, phrase_key
from clinicas_types import Concept

IGNORED_WORDS = frozenset({"", "–", "the", "his", "her", "my"})
"""Normal forms that are ignored inside a term. The normal form of a hyphen is empty."""
CUI = re.compile(r"[Cc][0-9]{7}")
NUMBER = "0"
LINE_BOUNDARY = "^"
SHORTHAND_PREFIX = "SHORTHAND:"
"""The id prefix of an entry such as "n/v/d", whose parents are the concepts of its letters, in order."""

_NEAR_TOKEN_COUNT = 7
_DIAGNOSIS_WORDS = frozenset(phrase_key("has have with of for known hx pmh pmhx diagnosed remitting progressive"))


def compute_term_key(text: str) -> tuple[str, ...]:
    return tuple([word for word in phrase_key(text) if word not in IGNORED_WORDS])


def is_acronym(text: str) -> bool:
    """Return True for UTI, SCA3, CJD and HFrEF, but not for Crohn or EPILEPSY."""
    return " " not in text and len(text) <= 7 and (sum(map(str.isupper, text)) > 1 or any(map(str.isdigit, text)))


class MatchConstraint(NamedTuple):
    """Context for an ambiguous term. Neighbors are normal forms, NUMBER or LINE_BOUNDARY. Stored by position."""

    surface_forms: Sequence[str] = ()
    after: Sequence[str] = ()
    before: Sequence[str] = ()
    """The term must follow a word of `after`, or precede a word of `before`."""
    not_after: Sequence[str] = ()
    not_before: Sequence[str] = ()
    not_in_uppercase: bool = False
    """Reject the term in uppercase text, such as ALL in ALL LINES REMOVED."""
    only_before: Sequence[str] = ()
    """For a noun that is also an adjective: "a cold for days", but not "a cold lunch"."""
    not_near: Sequence[str] = ()
    """Words that indicate another sense nearby in the sentence, unless the term follows a word such as "has"."""

    def is_satisfied(self, text: str, tokens: Tokens, start: int, stop: int) -> bool:
        begin, end = tokens.get_offsets(start, stop)
        if self.surface_forms and text[begin:end] not in self.surface_forms:
            return False
        previous = _get_neighbor(text, tokens, start - 1, gap=start)
        following = _get_neighbor(text, tokens, stop, gap=stop)
        if previous in self.not_after or following in self.not_before:
            return False
        if self.only_before and following not in self.only_before:
            return False
        if self.not_near and previous not in _DIAGNOSIS_WORDS:
            left = reversed(tokens.norms[max(start - _NEAR_TOKEN_COUNT, 0) : start])
            right = tokens.norms[stop : stop + _NEAR_TOKEN_COUNT]
            if any(word in self.not_near for side in (left, right) for word in takewhile(".".__ne__, side)):
                return False
        if self.not_in_uppercase and _is_uppercase(tokens.words[max(start - 3, 0) : stop + 3]):
            return False
        return not (self.after or self.before) or previous in self.after or following in self.before


def _get_neighbor(text: str, tokens: Tokens, index: int, gap: int) -> str:
    if not 0 <= index < len(tokens) or "\n" in text[tokens.ends[gap - 1] : tokens.begins[gap]]:
        return LINE_BOUNDARY
    return NUMBER if tokens.words[index][0].isdigit() else tokens.norms[index] or "-"


def _is_uppercase(words: list[str]) -> bool:
    letters = [word for word in words if word.isalpha()]
    return len(letters) > 1 and "".join(letters).isupper()


class Term(NamedTuple):
    text: str
    rank: int = 0
    """Entries that share a term are sorted by ascending rank."""
    constraint: MatchConstraint | None = None


@dataclass(frozen=True, slots=True)
class Entry:
    id: str
    """The CUI, or else the first code, or else the name."""
    name: str
    cui: str | None = None
    semantic_types: tuple[str, ...] = ()
    codes: tuple[str, ...] = ()
    parents: tuple[str, ...] = ()
    terms: tuple[Term, ...] = field(default=(), repr=False, compare=False)
    features: Mapping[str, str] = field(default_factory=dict, repr=False, compare=False)
    """The cells of a term table row, by column name."""
    blocked: bool = False
    """Whether the terms produce no concept and suppress the shorter terms inside them."""
    lexicon: str | None = field(default=None, compare=False)
    """`builtin`, or the name of the file that it was read from."""

    @property
    def names(self) -> list[str]:
        """The distinct surface forms, preferred name first."""
        return list(dict.fromkeys([self.name, *(term.text for term in self.terms)]))

    def create_concept(self, begin: int, end: int, origin: str, score: float = 1.0) -> Concept:
        return Concept(
            begin,
            end,
            cui=self.cui,
            name=self.name,
            semantic_types=self.semantic_types,
            codes=self.codes,
            score=score,
            origin=origin,
            lexicon=self.lexicon,
        )

    def to_row(self) -> list[Any]:
        """Return the stored JSON representation. The field order is part of the lexicon format."""
        terms = [[text, rank, constraint and list(constraint)] for text, rank, constraint in self.terms]
        identity = [self.id, self.name, self.cui]
        return [*identity, self.semantic_types, self.codes, self.parents, terms, self.features, self.blocked]

    @classmethod
    def from_row(cls, row: list[Any], lexicon: str | None = None) -> Entry:
        id, name, cui, types, codes, parents, terms, features, blocked = row
        terms = tuple([Term(text, rank, fields and MatchConstraint(*fields)) for text, rank, fields in terms])
        return cls(id, name, cui, tuple(types), tuple(codes), tuple(parents), terms, features, blocked, lexicon)
