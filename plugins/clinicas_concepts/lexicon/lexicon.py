"""Queries over the built-in and custom term stores."""

from collections.abc import Iterable, Iterator, Sequence

from clinicas.text import PhraseTrie
from clinicas_concepts.lexicon.entry import Entry, MatchConstraint, compute_term_key
from clinicas_concepts.lexicon.importers.obo import normalize_code
from clinicas_concepts.lexicon.store import CODE_LINK, ID_LINK, PARENT_LINK, Store


class Lexicon:
    """A stack of stores, in which later stores take precedence."""

    def __init__(self, stores: Sequence[Store] = ()) -> None:
        self._stores = list(reversed(stores))

    def with_custom_stores(self, other: Lexicon) -> Lexicon:
        """Return this lexicon with the stores of `other` that are not built in, which take precedence."""
        return Lexicon([*(store for store in other._stores if store.name != "builtin"), *self._stores][::-1])

    def find_by_term(self, text: str) -> list[Entry]:
        """Return the concepts with the term `text` in rank order, ignoring case and match constraints."""
        return _deduplicate(entry for entry, _ in self.get_senses(compute_term_key(text)) if not entry.blocked)

    def get_entry(self, id: str) -> Entry | None:
        return next(iter(self._find_by_id(id)), None)

    def find_by_code(self, code: str) -> list[Entry]:
        """Return the concepts with `code`, such as `MSH:D011014`, in stored order."""
        return _deduplicate(self._find_linked(CODE_LINK, code))

    def resolve_reference(self, reference: str) -> Entry | None:
        return next(iter(self.resolve_all(reference)), None)

    def resolve_all(self, reference: str) -> list[Entry]:
        """Return the concepts whose id, or else code, or else name is `reference`."""
        by_id = self._find_by_id(reference.upper() if reference.isalnum() else reference)
        code_matches = self.find_by_code(normalize_code(reference))
        # Descendants often share a code with their ancestor, so sort the ancestor first.
        ids = {entry.id for entry in code_matches}
        code_matches.sort(key=lambda entry: not ids.isdisjoint(entry.parents))
        return by_id[:1] or code_matches or self.find_by_term(reference)

    def get_descendants(self, entry: Entry) -> list[Entry]:
        """Return `entry` and all its descendants."""
        entries, seen = [entry], {entry.id}
        for parent in entries:
            added = _deduplicate(child for child in self._find_linked(PARENT_LINK, parent.id) if child.id not in seen)
            seen.update(child.id for child in added)
            entries += added
        return entries

    def __iter__(self) -> Iterator[Entry]:
        """Yield every unblocked entry, once for each store that contains it."""
        return (entry for store in self._stores for entry in store if not entry.blocked)

    def iterate_imported_entries(self) -> Iterator[Entry]:
        """Yield the unblocked entries that were read from term files, and not from a stored lexicon."""
        return (entry for store in self._stores if not store.is_file for entry in store if not entry.blocked)

    def get_senses(self, key: tuple[str, ...]) -> list[tuple[Entry, MatchConstraint | None]]:
        return list(self.iterate_senses(key))

    def iterate_senses(self, key: tuple[str, ...]) -> Iterator[tuple[Entry, MatchConstraint | None]]:
        """Lazily yield the entries and constraints for the term `key`, up to an unconditional block."""
        for store in self._stores:
            for entry, constraint in store.get_senses(key):
                yield entry, constraint
                if entry.blocked and not constraint:
                    return

    def get_tries(self) -> list[PhraseTrie]:
        """Return the term keys of each store."""
        return [store.trie for store in self._stores]

    def _find_by_id(self, id: str) -> list[Entry]:
        """A CUI that a curated CUI replaced is retained as a code, and still identifies its concept."""
        return self._find_linked(ID_LINK, id) or self._find_linked(CODE_LINK, f"UMLS:{id}")

    def _find_linked(self, link_type: str, name: str) -> list[Entry]:
        return [entry for store in self._stores for entry in store.find_linked(link_type, name) if not entry.blocked]


def _deduplicate(entries: Iterable[Entry]) -> list[Entry]:
    by_id: dict[str, Entry] = {}
    for entry in entries:
        by_id.setdefault(entry.id, entry)
    return list(by_id.values())
