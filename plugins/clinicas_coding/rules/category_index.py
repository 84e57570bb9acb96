"""The parsed titles and inclusion terms of each category, cached on disk because parsing them is slow."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property
from itertools import groupby
from pathlib import Path

from clinicas import Memo
from clinicas.util import PackedMapping, map_cache, pack_mapping
from clinicas_coding.code_book import CodeBook
from clinicas_coding.code_ranges import get_bit_indexes
from clinicas_coding.rules.vocabulary import BILATERAL, NEGATED_PREFIX, SIDES, ParsedTitle, Vocabulary, Words

type Postings = dict[str, str]
"""An inverted index: for each word, a hexadecimal bitmask of the entries that contain it."""

_WORDS_KEY = " words"
"""No code starts with a space."""


class Category:
    """The leaves and inclusion terms of one category. A title is unpacked only when a search selects it."""

    def __init__(
        self,
        words: str,
        titles: dict[str, str],
        leaf_postings: Postings,
        terms: list[tuple[str, str]],
        term_postings: Postings,
    ) -> None:
        self.words = SIDES.union(words.split())
        """The words that can affect the choice of a code in the category."""
        self.packed_titles = titles
        self._leaves, self._leaf_postings = list(titles), leaf_postings
        self._terms, self._term_postings = terms, term_postings

    def find_leaves(self, any_words: Words, all_words: Words, ancestors: tuple[str, ...]) -> list[str]:
        """Return the leaves under `ancestors`, and those whose title implies any of `any_words` and all `all_words`.

        A bilateral title is exempt from `all_words`, since it may omit the site.
        """
        postings = self._leaf_postings
        mask = _find_entries(postings, any_words)
        if mask:
            bilateral_mask = int(postings.get(BILATERAL, "0"), 16)
            for word in all_words:
                mask &= int(postings.get(word, "0"), 16) | bilateral_mask
        if ancestors:
            mask |= sum([1 << index for index, leaf in enumerate(self._leaves) if leaf.startswith(ancestors)])
        return _select_entries(self._leaves, mask)

    def find_terms(self, any_words: Words, stated_words: Words) -> list[tuple[str, Words]]:
        """Return the code and words of each inclusion term that requires any of `any_words` and only `stated_words`."""
        return [
            (code, _unpack_title(line).words)
            for code, line in _select_entries(self._terms, _find_entries(self._term_postings, any_words))
            if stated_words.issuperset(line.partition("\t")[0].split())
        ]


def get_category(code: str) -> str:
    return code.partition(".")[0]


def pack_categories_by_word(entries: Iterable[tuple[str, Iterable[str]]]) -> bytes:
    """Return the packed categories in which each word occurs. `entries` are codes and their words."""
    categories = defaultdict(set)
    for code, words in entries:
        category = get_category(code)
        for word in words:
            categories[word].add(category)
    return pack_mapping(dict(sorted(categories.items())))


class CategoryIndex:
    def __init__(self, code_book: CodeBook, vocabulary: Vocabulary) -> None:
        self._code_book, self._vocabulary = code_book, vocabulary
        cache_name = f"code-categories-{code_book.cache_name}"
        sources = [code_book.path, *vocabulary.cache_sources, Path(__file__)]
        self._packed = PackedMapping(map_cache(cache_name, sources, self._build_index))
        categories = Memo[str, Category](lambda name: Category(*self._packed[name]), 2000)
        self.get_category = Memo[str, Category](lambda code: categories[get_category(code)], 10_000).__getitem__
        self.get_variants = Memo(self._unpack_variants, 8000).__getitem__

    @cached_property
    def categories_by_word(self) -> PackedMapping:
        return self._packed.get_nested(_WORDS_KEY)

    def _unpack_variants(self, code: str) -> list[ParsedTitle]:
        """Return the parsed title of `code`, followed by its variants if `code` is a leaf."""
        if lines := self.get_category(code).packed_titles.get(code):
            return list(map(_unpack_title, lines.split("\n")))
        return [self._vocabulary.parse_title(self._code_book[code].title)]

    def _build_index(self) -> bytes:
        groups = groupby(sorted(self._code_book, key=get_category), get_category)
        categories = {name: self._build_category(codes) for name, codes in groups}
        entries = [(name, words.split()) for name, (words, *_) in categories.items()]
        return pack_mapping({**categories, _WORDS_KEY: pack_categories_by_word(entries)})

    def _build_category(
        self, codes: Iterator[str]
    ) -> tuple[str, dict[str, str], Postings, list[tuple[str, str]], Postings]:
        """Return the arguments of `Category`."""
        code_book, vocabulary = self._code_book, self._vocabulary
        words, titles, terms = set[str](), {}, []
        for code in codes:
            entry = code_book[code]
            terms += [(code, variant) for term in entry.terms for variant in vocabulary.parse_variants(term)]
            if code_book.is_leaf(code):
                titles[code] = vocabulary.parse_variants(entry.title)
                texts = (entry.title, *code_book.expand_seventh_characters(code).values())
                words.update(*[vocabulary.parse_title(text).words for text in texts])
        words.update(*[term.words for _, term in terms])
        words.update([word.removeprefix(NEGATED_PREFIX) for word in words])
        return (
            " ".join(sorted(words)),
            {code: "\n".join(map(_pack_title, variants)) for code, variants in titles.items()},
            _build_postings([vocabulary.add_hypernyms(variants[0].words) for variants in titles.values()]),
            [(code, _pack_title(term)) for code, term in terms],
            _build_postings([term.required_words for _, term in terms]),
        )


def _build_postings(entries: list[Words]) -> Postings:
    masks: dict[str, int] = defaultdict(int)
    for index, words in enumerate(entries):
        for word in words:
            masks[word] |= 1 << index
    return {word: f"{mask:x}" for word, mask in masks.items()}


def _find_entries(postings: Postings, words: Words) -> int:
    """Return the bitmask of the entries that contain any of `words`."""
    mask = 0
    for word in words:
        if word in postings:
            mask |= int(postings[word], 16)
    return mask


def _select_entries[Entry](entries: Sequence[Entry], mask: int) -> list[Entry]:
    return [entries[index] for index in get_bit_indexes(mask)] if mask else []


def _pack_title(title: ParsedTitle) -> str:
    return f"{' '.join(title.required_words)}\t{' '.join(title.words - title.required_words)}"


def _unpack_title(line: str) -> ParsedTitle:
    required, _, optional = line.partition("\t")
    required_words = frozenset(required.split())
    return ParsedTitle(required_words, required_words.union(optional.split()) if optional else required_words)
