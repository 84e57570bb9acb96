"""Map between corpus concept ids and lexicon entries."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence

from clinicas_concepts.lexicon.entry import Entry
from clinicas_concepts.lexicon.lexicon import Lexicon

UMLS = "UMLS"
SEPARATOR = "|"
NO_CONCEPT_ID = ""

PrefixPair = tuple[str, str]
"""The prefix of a code in the lexicon and in the corpus: `("MSH:", "")` or `("MSH:", "MESH:")`."""

_CUI = re.compile(r"C\d{7}")


class IdMapper:
    def __init__(self, id_prefixes: Sequence[PrefixPair], lexicon: Lexicon) -> None:
        self.id_prefixes = id_prefixes
        self._lexicon = lexicon

    def get_ids(self, entry: Entry) -> list[str]:
        codes = list(map(_split_prefix, _get_codes(entry)))
        return [target + local for source, target in self.id_prefixes for prefix, local in codes if prefix == source]

    def find_entry(self, id: str) -> Entry | None:
        return next(self.find_entries(id), None)

    def find_entries(self, id: str) -> Iterator[Entry]:
        prefix, local = _split_prefix(id)
        for lexicon_prefix, corpus_prefix in self.id_prefixes:
            if corpus_prefix == prefix and lexicon_prefix == f"{UMLS}:":
                yield from filter(None, [self._lexicon.get_entry(local)])
            elif corpus_prefix == prefix:
                yield from self._lexicon.find_by_code(lexicon_prefix + local)


def learn_id_prefixes(labels: Iterable[tuple[str, Entry | None]]) -> list[PrefixPair]:
    """Return prefix pairs in descending frequency. `labels` pairs gold ids with the entries matched by rules."""
    votes: Counter[PrefixPair] = Counter()
    for id, entry in labels:
        for corpus_prefix, local in map(_split_prefix, split_id(id)):
            codes = [f"{UMLS}:{local}"] if _CUI.fullmatch(local) else entry.codes if entry else ()
            votes.update((prefix, corpus_prefix) for prefix, other in map(_split_prefix, codes) if other == local)
    return [pair for pair, _ in votes.most_common()]


def split_id(id: str) -> list[str]:
    """Split `D1|D2` (two disorders) or `D1+D2` (one disorder that is both)."""
    return re.split(r"[|+]", id)


def get_id_prefix(id: str) -> str:
    """Return the non-numeric prefix of `id`: `D`, `C` or `OMIM:`."""
    return id.rstrip("0123456789.")


def _get_codes(entry: Entry) -> list[str]:
    return [f"{UMLS}:{entry.cui}", *entry.codes] if entry.cui else list(entry.codes)


def _split_prefix(code: str) -> tuple[str, str]:
    prefix, colon, local = code.rpartition(":")
    return prefix + colon, local
