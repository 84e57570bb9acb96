"""The body system of an operation or a site, which selects the code of a complication or of aftercare."""

import re
from collections import Counter
from collections.abc import Iterator
from itertools import takewhile
from typing import NamedTuple

from clinicas import Phrases, phrase_key, resource
from clinicas.util import read_rows
from clinicas_coding.data_files import DATA_DIRECTORY
from clinicas_coding.rules.statement import PAST_SECTIONS, Note, get_cached_value
from clinicas_coding.rules.term_index import expand_terms

COMPLICATIONS = ("hemorrhage", "hematoma", "seroma")

_REMOTE_OR_PLANNED = re.compile(
    r"\b(?:(?:19|20)\d\d|(?:years?|months?) ago|remote|history|hx|h/o|prior|previous|plan\w*|schedul\w+|will|next"
    r"|consider\w*|recommend\w*|tomorrow)\b",
    re.IGNORECASE,
)
_CLAUSE_ENDS = re.compile(r"[,;:.\n]")
_MAX_CLAUSE_CHARACTERS = 50
_NOUN_PHRASE_ENDS = frozenset({"and", "or", "to", "for", "with", "of", "in", "before", "after", "then", "requiring"})
_MAX_MODIFIER_TOKENS = 5


class BodySystem(NamedTuple):
    complication_codes: frozendict[str, tuple[str, ...]]
    """For each of COMPLICATIONS, its code after a procedure on this system and after any other procedure."""
    aftercare_code: str

    def get_complication_code(self, complication: str, operated_system: BodySystem | None) -> str:
        own_codes = self.complication_codes[complication]
        if operated_system is None:
            return own_codes[own_codes[0].startswith("L")]  # every operation leaves a wound in the skin
        operated_codes = operated_system.complication_codes[complication]
        is_obstetric = operated_codes[0].startswith("O")  # that chapter takes precedence at any site
        return operated_codes[0] if is_obstetric or own_codes[1] == operated_codes[1] else own_codes[1]


class BodySystemTable:
    def __init__(self) -> None:
        self.operations, self.sites = Phrases[BodySystem](), Phrases[BodySystem]()
        path, columns = DATA_DIRECTORY / "operations.csv", (*COMPLICATIONS, "aftercare", "operations")
        for *cells, aftercare_code, operations, sites in read_rows([path], lambda *row: row, columns, ("sites",)):
            codes = frozendict(zip(COMPLICATIONS, [tuple(cell.split()) for cell in cells], strict=True))
            for phrases, terms in ((self.operations, operations), (self.sites, sites)):
                for term in expand_terms(terms):
                    phrases.add(phrase_key(term), BodySystem(codes, aftercare_code))

    def find_operation(self, note: Note, indexes: range) -> BodySystem | None:
        """Return the system of the first recent operation in the token `indexes`."""
        return next((system for _, system in self._find_recent_operations(note, indexes)), None)

    def find_operation_at(self, note: Note, start: int, stop: int) -> BodySystem | None:
        """Return the system of the recent operation that heads the noun phrase at the token `start`."""
        norms = note.doc.tokens.norms[start : min(start + _MAX_MODIFIER_TOKENS + 1, stop)]
        phrase = list(takewhile(lambda norm: (norm or "a").isalnum() and norm not in _NOUN_PHRASE_ENDS, norms))
        index, system = next(self._find_recent_operations(note, range(start, stop)), (stop, None))
        return system if index < start + len(phrase) else None

    def find_site(self, note: Note, indexes: range) -> BodySystem | None:
        """Return the system of the first site in the token `indexes`."""
        return next((system for _, _, system in self.sites.find(note.doc.tokens.norms, indexes)), None)

    def find_main_operation(self, note: Note) -> BodySystem | None:
        """Return the most frequent system among the recent operations outside the past history."""
        return get_cached_value(note.doc, self, lambda: self._find_most_frequent_operation(note))

    def _find_most_frequent_operation(self, note: Note) -> BodySystem | None:
        tokens = note.doc.tokens
        counts = Counter(
            system
            for start, system in self._find_recent_operations(note, range(len(tokens)))
            if not (section := note.find_section(tokens.begins[start])) or section.name not in PAST_SECTIONS
        )
        return max(counts, key=counts.__getitem__, default=None)

    def _find_recent_operations(self, note: Note, indexes: range) -> Iterator[tuple[int, BodySystem]]:
        """Yield the first token and the system of each operation whose clause does not call it remote or planned."""
        text, tokens = note.doc.text, note.doc.tokens
        for start, stop, system in self.operations.find(tokens.norms, indexes):
            begin, end = tokens.get_offsets(start, stop)
            before = _CLAUSE_ENDS.split(text[max(begin - _MAX_CLAUSE_CHARACTERS, 0) : begin])[-1]
            after = _CLAUSE_ENDS.split(text[end : end + _MAX_CLAUSE_CHARACTERS])[0]
            if not _REMOTE_OR_PLANNED.search(f"{before} {after}"):
                yield start, system


@resource
def load_body_systems() -> BodySystemTable:
    return BodySystemTable()
