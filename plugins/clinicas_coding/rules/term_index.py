"""An inverted index of code descriptions, each stored as a bag of words."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from functools import cached_property
from itertools import chain, product
from operator import itemgetter
from pathlib import Path
from typing import NamedTuple

from clinicas import Memo, cached, resource
from clinicas.util import PackedMapping, map_cache, pack_mapping, read_rows
from clinicas_coding.code_book import ICD9, ICD10, CodeBook, load_code_book
from clinicas_coding.data_files import DATA_DIRECTORY, Paths
from clinicas_coding.rules.category_index import get_category, pack_categories_by_word
from clinicas_coding.rules.rule_tables import AttributeTable, CodeReference, load_attribute_table
from clinicas_coding.rules.vocabulary import Vocabulary, Words

NO_CODE = "-"
# Trained `mira-candidates` models store these origins in feature names.
INDEX_TERM, CUSTOM_TERM, TITLE, INCLUSION_TERM = "index term", "own term", "title", "inclusion term"
ALPHABETIC_INDEX_TERM = "Alphabetic Index term"
CURATED_ORIGINS = (INDEX_TERM, CUSTOM_TERM)


class Description(NamedTuple):
    words: Words
    reference: CodeReference
    origin: str
    is_restricted: bool = False
    """Whether it matches only a statement of which it accounts for every word."""

    @classmethod
    def from_line(cls, line: str) -> Description:
        words, code, icd10, origin, marker = line.split("\t")
        return cls(frozenset(words.split()), CodeReference(code, icd10), origin, bool(marker))

    def to_line(self) -> str:
        return "\t".join([" ".join(sorted(self.words)), *self.reference, self.origin, "!" * self.is_restricted])


class AnchoredTerms:
    """The curated terms to search for in running text. The anchor of a term is a token with its rarest word."""

    def __init__(self, packed: PackedMapping) -> None:
        self.anchors = frozenset(packed)
        self._companions = Memo[str, frozenset[str]](lambda anchor: frozenset(packed[anchor][0]))
        self._terms = Memo[str, list[Description]](lambda anchor: list(map(Description.from_line, packed[anchor][1])))

    def find_terms(self, anchor: str, window: list[str]) -> list[Description]:
        """Return the terms of `anchor` whose words all occur in the canonical tokens `window`, longest first."""
        if self._companions[anchor].isdisjoint(window):
            return []
        words = set(" ".join(window).split())
        return [term for term in self._terms[anchor] if term.words <= words]


class TermIndex:
    """Each description is keyed by its two rarest words, and is parsed only when a query contains both."""

    def __init__(self, packed: PackedMapping) -> None:
        self._packed = packed
        packed_buckets = packed.get_nested("buckets")
        self._bucket_words = frozenset(packed_buckets)
        self._buckets: Memo[str, dict[str, list[str]]] = Memo(packed_buckets.__getitem__)
        self._descriptions = Memo(Description.from_line, 15_000)
        self._subsets = Memo(self._search_subsets, 10_000)
        self._words = frozenset(self._categories_by_word)

    def find_subsets(self, words: Iterable[str], include_restricted: bool = False) -> list[Description]:
        """Return every description whose words are a subset of `words`."""
        entries = self._subsets[self._words.intersection(words)]
        return [entry for entry in entries if include_restricted or not entry.is_restricted]

    def _search_subsets(self, query: Words) -> list[Description]:
        lines = []
        for word in self._bucket_words & query:
            bucket = self._buckets[word]
            for second_word in query:
                if second_word in bucket:
                    lines += bucket[second_word]
        lines.sort()
        return [entry for entry in map(self._descriptions.__getitem__, lines) if entry.words <= query]

    @cached_property
    def _categories_by_word(self) -> PackedMapping:
        return self._packed.get_nested("categories")

    def get_categories(self, word: str) -> list[str]:
        """Return the categories of the descriptions that contain `word`."""
        return self._categories_by_word[word] if word in self._categories_by_word else []  # noqa: SIM401

    def load_anchored_terms(self) -> AnchoredTerms:
        return AnchoredTerms(self._packed.get_nested("anchored"))


class ExtendedTermIndex(TermIndex):
    """A cached index with additional descriptions, which replace those with the same words."""

    def __init__(self, base: TermIndex, descriptions: Iterable[Description]) -> None:
        super().__init__(base._packed)
        self._additions: dict[str, dict[Words, Description]] = defaultdict(dict)
        self._added_categories: dict[str, set[str]] = defaultdict(set)
        for description in descriptions:
            self._additions[min(description.words)][description.words] = description
            for word in description.words:
                self._added_categories[word].add(get_category(description.reference.code))

    def get_categories(self, word: str) -> list[str]:
        return [*super().get_categories(word), *self._added_categories.get(word, ())]

    def find_subsets(self, words: Iterable[str], include_restricted: bool = False) -> list[Description]:
        query = frozenset(words)
        buckets = [self._additions[word] for word in sorted(query) if word in self._additions]
        added = {key: entry for bucket in buckets for key, entry in bucket.items() if key <= query}
        entries = super().find_subsets(query, include_restricted)
        return [entry for entry in entries if entry.words not in added] + list(added.values())


@resource
def load_term_index(code_book: CodeBook, vocabulary: Vocabulary, term_paths: Paths, trait_paths: Paths) -> TermIndex:
    sources = [code_book.path, *vocabulary.cache_sources, *trait_paths, Path(__file__)]

    def build_titles() -> bytes:
        arguments = code_book, vocabulary, load_attribute_table(trait_paths)
        descriptions = chain(
            _read_alphabetic_index(code_book, vocabulary),
            _map_icd10_terms(*arguments),
            _read_official_terms(*arguments),
        )
        return "\n".join(map(Description.to_line, descriptions)).encode()

    def build_index() -> bytes:
        curated_terms = list(_read_term_tables(code_book, term_paths, vocabulary))
        if not code_book.is_official:
            return _serialize_index([*curated_terms, *_read_custom_terms(code_book, vocabulary)], vocabulary)
        # Titles take seconds to build, so a separate cache keeps edits to a term table fast.
        titles = cached(f"code-titles-{code_book.cache_name}", sources, build_titles).decode().splitlines()
        return _serialize_index([*map(Description.from_line, titles), *curated_terms], vocabulary)

    index = map_cache(f"code-index-{code_book.cache_name}", [*sources, *term_paths], build_index)
    return TermIndex(PackedMapping(index))


def _serialize_index(descriptions: Iterable[Description], vocabulary: Vocabulary) -> bytes:
    """Return the packed TermIndex. Of descriptions with equal words, all but the last are restricted."""
    entries = [entry for entry in descriptions if entry.words]
    preferred = {entry.words: entry for entry in entries if not entry.is_restricted}
    restricted = [
        entry._replace(is_restricted=True)
        for entry in entries
        if entry.is_restricted or entry.origin not in CURATED_ORIGINS
    ]
    unique = list({(entry.words, entry.reference): entry for entry in (*restricted, *preferred.values())}.values())
    buckets: dict[str, dict[str, list[str]]] = defaultdict(lambda: defaultdict(list))
    for entry, words in zip(unique, _sort_words_by_frequency(unique, vocabulary.qualifiers), strict=True):
        buckets[words[0]][words[:2][-1]].append(entry.to_line())
    anchored_lines = _group_by_anchor(
        [entry for entry in preferred.values() if entry.origin in CURATED_ORIGINS], vocabulary
    )
    categories = pack_categories_by_word([(entry.reference.code, entry.words) for entry in unique])
    return pack_mapping(
        {"buckets": pack_mapping(buckets), "anchored": pack_mapping(anchored_lines), "categories": categories}
    )


def _group_by_anchor(curated_terms: list[Description], vocabulary: Vocabulary) -> dict[str, tuple[set[str], list[str]]]:
    """Return, for each anchor, the tokens with the second rarest word of any of its terms, and the lines of the terms.

    Most built-in one-word terms are omitted as too ambiguous.
    """
    terms = [
        term
        for term in curated_terms
        if term.origin != INDEX_TERM or len(term.words) > 1 or term.words <= vocabulary.standalone_terms
    ]
    terms.sort(key=lambda term: (-len(term.words), term.to_line()))
    terms_by_word = defaultdict(list)
    for term, words in zip(terms, _sort_words_by_frequency(terms, vocabulary.modifiers), strict=True):
        terms_by_word[words[0]].append((words[:2][-1], term.to_line()))
    compound_tokens = vocabulary.canonicalizer.find_compound_tokens()
    groups = {}
    for anchor in sorted({token for word in terms_by_word for token in (word, *compound_tokens[word])}):
        entries = [entry for word in anchor.split() for entry in terms_by_word.get(word, ())]
        companions = {token for word, _ in entries for token in (word, *compound_tokens[word])}
        groups[anchor] = companions, [line for _, line in entries]
    return groups


def _sort_words_by_frequency(terms: list[Description], last_words: Words) -> list[list[str]]:
    """Return the words of each term, the rarest first and `last_words` last."""
    counts = Counter(word for term in terms for word in term.words)
    ranks = {word: (word in last_words, count, word) for word, count in counts.items()}
    return [sorted(term.words, key=ranks.__getitem__) for term in terms]


def expand_terms(cell: str) -> list[str]:
    """Return the phrases of a `terms` cell: `;` separates them, and `hip/knee pain` expands to two."""
    choices = [[word.split("/") for word in term.split()] for term in cell.split(";")]
    return [" ".join(words) for term in choices if term for words in product(*term)]


def _read_term_tables(code_book: CodeBook, paths: Paths, vocabulary: Vocabulary) -> Iterator[Description]:
    def parse_row(terms: str, icd10: str, icd9: str, custom_code: str) -> tuple[CodeReference | None, str]:
        if not (icd10 or icd9 or custom_code):
            raise ValueError(f"the row needs a code, in a column named {ICD10}, {ICD9} or code")
        cell = custom_code or {ICD9: icd9, ICD10: icd10}.get(code_book.system)
        if NO_CODE in (cell, icd10):
            return CodeReference(NO_CODE, NO_CODE), terms
        resolve_code = code_book.resolve_billable if code_book.is_builtin else code_book.resolve_nearest
        code = resolve_code(cell) if cell else code_book.map_from_icd10(icd10)
        if not code and cell and (custom_code or code_book.is_builtin):
            raise ValueError(f"{cell} is not a billable code of {code_book.system}, and has no default descendant")
        equivalent = code if code_book.system == ICD10 else icd10
        return CodeReference(code, equivalent or code_book.map_to_icd10(code)) if code else None, terms

    for path in paths:
        origin = INDEX_TERM if path.parent == DATA_DIRECTORY else CUSTOM_TERM
        for reference, terms in read_rows([path], parse_row, ("terms",), (ICD10, ICD9, "code")):
            if reference:
                for term in expand_terms(terms):
                    yield Description(vocabulary.extract_words(term), reference, origin, term.startswith("="))


def _read_custom_terms(code_book: CodeBook, vocabulary: Vocabulary) -> Iterator[Description]:
    for code, entry in code_book.items():
        reference = CodeReference(code, code_book.map_to_icd10(code))
        for text in (entry.title, *entry.terms):
            yield Description(vocabulary.parse_title(text).required_words, reference, CUSTOM_TERM)


def _read_alphabetic_index(code_book: CodeBook, vocabulary: Vocabulary) -> Iterator[Description]:
    """Yield the index terms of a built code book. They omit context, so they match only a whole statement."""
    for term, code in code_book.index_terms.items():
        if not vocabulary.is_vague(words := vocabulary.parse_title(term).required_words):
            yield Description(words, CodeReference(code, code), ALPHABETIC_INDEX_TERM, is_restricted=True)


def _read_official_terms(code_book: CodeBook, vocabulary: Vocabulary, table: AttributeTable) -> Iterator[Description]:
    """Return the titles and inclusion terms in ascending order of priority."""
    ranked = []
    variant_count = 1 if code_book.system == ICD9 else None  # ICD-9-CM titles omit the site of their heading
    for code, entry in code_book.items():
        reference = CodeReference(code, code_book.map_to_icd10(code))
        attributes = table.get_attributes(reference)
        is_unlisted = "unlisted" in attributes or "classified elsewhere" in entry.title
        head_words = vocabulary.parse_title(entry.title).required_words
        head_words &= vocabulary.vague_words | vocabulary.strict_words
        for text in (entry.title, *entry.terms):
            is_title = text is entry.title
            for index, (required, words) in enumerate(vocabulary.parse_variants(text)[:variant_count]):
                is_vague, is_variant = vocabulary.is_vague(required), index > 0
                if (is_title and not is_variant) or (
                    _is_self_contained(required, head_words, attributes) and not is_vague
                ):
                    rank = (
                        not is_variant,
                        code_book.is_leaf(code),
                        text.endswith("NOS"),
                        is_title,
                        "nspecified" in text,
                    )
                    description = Description(
                        required, reference, TITLE if is_title else INCLUSION_TERM, is_unlisted or is_vague
                    )
                    ranked.append(((*rank, -len(words - required)), description))
    ranked.sort(key=itemgetter(0), reverse=True)
    return (description for _, description in reversed(ranked))


def _is_self_contained(term: Words, head_words: Words, attributes: Words) -> bool:
    """Return False if the inclusion term `term` omits words that its position in the code book implies."""
    return not ("terse" in attributes and term.isdisjoint(head_words)) and attributes & {"pregnancy", "newborn"} <= term


def _map_icd10_terms(code_book: CodeBook, vocabulary: Vocabulary, table: AttributeTable) -> Iterator[Description]:
    """Yield the ICD-10-CM terms with their ICD-9-CM codes, since ICD-9-CM has no inclusion terms."""
    if code_book.system == ICD9:
        icd10_book = load_code_book(ICD10)
        for words, (icd10, _), origin, is_restricted in _read_official_terms(icd10_book, vocabulary, table):
            if not is_restricted and icd10_book.is_leaf(icd10) and (code := code_book.map_from_icd10(icd10)):
                yield Description(words, CodeReference(code, icd10), f"{ICD10} {origin}")
