"""Finds the one code that accounts for a whole diagnostic statement."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import lru_cache
from itertools import count, repeat
from operator import lshift
lazy from difflib import SequenceMatcher

from clinicas import Memo, phrase_key, resource
from clinicas_coding.code_book import CodeBook
from clinicas_coding.code_ranges import CodeSet
from clinicas_coding.rules.category_index import get_category
from clinicas_coding.rules.refinement import CodeRefiner, RefinedCode
from clinicas_coding.rules.synonyms import BOUNDARY
from clinicas_coding.rules.term_index import CURATED_ORIGINS, NO_CODE, Description, TermIndex
from clinicas_coding.rules.vocabulary import NEGATED_PREFIX, NON, SIDES, Vocabulary, Words

MAX_STATEMENT_TOKENS = 70
_MAX_DESCRIPTIONS = 12
_ALL_CATEGORIES = -1
_EXEMPTING_WORDS = frozenset({"without", "not", "no", NON, "unspecified", "(", "["})
"""The words after one of these may be negated or irrelevant, and then need not be in a title."""


@dataclass(slots=True, eq=False)
class StatementMatch:
    description: Description
    """The entry of the term index from which the descent began."""
    codes: list[RefinedCode]
    context_words: Words
    accounted_words: Words
    """The stated words that the code expresses."""


class StatementMatcher:
    def __init__(self, code_book: CodeBook, term_index: TermIndex, vocabulary: Vocabulary, refiner: CodeRefiner):
        self._code_book, self._term_index, self._vocabulary, self.refiner = code_book, term_index, vocabulary, refiner
        self.match_text = lru_cache(8192)(self._match_text)
        self.match_in_range = lru_cache(2048)(self._match_in_range)
        self._find_best_matches = lru_cache(4096)(self._search_best_matches)
        self._title_words = Memo(self._split_titles, 5000)
        self._category_bits: dict[str, int] = defaultdict(map(lshift, repeat(1), count()).__next__)
        self._word_masks, self._token_masks = Memo(self._compute_word_mask), Memo(self._compute_token_mask)

    def find_match_limit(self, canonical: list[str], start: int, stop: int) -> int:
        """Return the end, up to `stop`, of the longest run of tokens from `start` that one category can account for.

        `canonical` is a result of `Canonicalizer.canonicalize_documents`. The text of a longer run has no match.
        """
        mask, token_masks = _ALL_CATEGORIES, self._token_masks
        stop = min(stop, start + MAX_STATEMENT_TOKENS)
        for index in range(start, stop):
            token_mask, is_exempting = token_masks[canonical[index]]
            if not (mask := mask & token_mask):
                return index
            if is_exempting:
                break
        return stop

    def find_categories(self, words: Iterable[str]) -> int:
        """Return a bitmask of the categories that can account for all of `words`."""
        mask = _ALL_CATEGORIES
        for word in words:
            if not (mask := mask & self._word_masks[word]):
                break
        return mask

    def _compute_token_mask(self, token: str) -> tuple[int, bool]:
        """Return the categories of the words of `token` before any exempting word, and whether it has such a word."""
        words = token.replace(BOUNDARY, "").split()
        if any(len(phrase_key(word)) > 1 for word in words if not word.isalnum()):
            return _ALL_CATEGORIES, True  # an imported token, such as "acne.", that parsing the text will split
        stop = next((index for index, word in enumerate(words) if word in _EXEMPTING_WORDS), len(words))
        return self.find_categories(words[:stop]), stop < len(words)

    def _compute_word_mask(self, word: str) -> int:
        vocabulary = self._vocabulary
        is_optional = word in vocabulary.qualifiers or word in SIDES or word.startswith(NEGATED_PREFIX)
        if is_optional or not vocabulary.filter_content([word]):
            return _ALL_CATEGORIES
        categories: set[str] = set()
        for related_word in vocabulary.get_related_words(word):
            categories.update(self._term_index.get_categories(related_word), self.refiner.get_categories(related_word))
        return sum(map(self._category_bits.__getitem__, categories))

    def _match_text(self, text: str, essential_words: Words | None = None) -> StatementMatch | None:
        """Return the best match that accounts for `essential_words`, by default every word of `text` but qualifiers."""
        vocabulary = self._vocabulary
        words = vocabulary.parse_title(text).words
        matches = self._find_best_matches(words, vocabulary.extract_unbracketed_words(text), essential_words)
        if not matches:
            return None
        match = self._select_match(matches, text, words) if len(matches) > 1 else matches[0]
        return None if match.description.reference.code == NO_CODE else match

    def _search_best_matches(
        self, words: Words, unbracketed_words: Words, essential_words: Words | None
    ) -> list[StatementMatch]:
        """Return the matches that account for the most `words`, or only the first if all have the same code."""
        if essential_words is None:
            essential_words = unbracketed_words - self._vocabulary.qualifiers
        matches = [
            match
            for match in self._generate_matches(words, essential_words)
            if (unbracketed_words if match.description.is_restricted else essential_words) <= match.accounted_words
        ]
        if len(matches) < 2:
            return matches
        max_count = max([len(match.accounted_words) for match in matches])
        matches = [match for match in matches if len(match.accounted_words) == max_count]
        return matches if len({match.codes[0].code for match in matches}) > 1 else matches[:1]

    def _match_in_range(self, codes: CodeSet, words: Words, implied_words: Words) -> StatementMatch | None:
        """Return the code in `codes` that accounts for most of `words`. Its title may also use `implied_words`."""
        matches = self._generate_matches(words | implied_words, frozenset(), codes)
        return max(
            (match for match in matches if match.accounted_words & words - SIDES),
            key=lambda match: (len(match.accounted_words & words), -len(match.description.words - words)),
            default=None,
        )

    def _generate_matches(
        self, words: Words, essential_words: Words, code_range: CodeSet | None = None
    ) -> Iterator[StatementMatch]:
        vocabulary, refiner, code_book = self._vocabulary, self.refiner, self._code_book
        if not (essential_words <= words and (categories := self.find_categories(essential_words))):
            return
        context = vocabulary.add_hypernyms(words)
        descriptions = self._term_index.find_subsets(context, include_restricted=True)
        if code_range is not None:
            descriptions = [description for description in descriptions if description.reference.is_in(code_range)]
        descriptions.sort(key=lambda entry: len(entry.words) + (entry.origin in CURATED_ORIGINS), reverse=True)
        for description in descriptions[:_MAX_DESCRIPTIONS]:
            node = description.reference.code
            if node == NO_CODE:
                yield StatementMatch(description, [RefinedCode(node, description.words)], context, description.words)
            elif self._can_account(description, essential_words, categories):
                results = [refiner.refine_code(code_book.resolve_billable(node) or node, context)]
                if code_book.is_leaf(stem := code_book.get_stem(node)):
                    unrefined = [refiner.complete_leaf(stem, context, node)]
                    if unrefined != results[0]:
                        results.append(unrefined)
                for codes in filter(None, results):
                    accounted_words = self._find_accounted(words, description.words | codes[0].words)
                    yield StatementMatch(description, codes, context, accounted_words)

    def _can_account(self, description: Description, words: Words, categories: int) -> bool:
        """Return whether `description` and the titles of its category express `words`, whose mask is `categories`."""
        code = description.reference.code
        if categories != _ALL_CATEGORIES and not categories & self._category_bits.get(get_category(code), 0):
            return False
        if not (words := words - description.words):
            return True
        relevant_words = self.refiner.get_relevant_words(code)
        return words <= relevant_words or words <= self._find_accounted(words, description.words | relevant_words)

    def _find_accounted(self, words: Words, code_words: Words) -> Words:
        """Return the `words` that `code_words` express, directly or by a broader or narrower word."""
        get_related_words = self._vocabulary.get_related_words
        # A code that does not name a complication is the right one for "without" that complication.
        missing_words = [
            word
            for word in words - code_words
            if code_words.isdisjoint(get_related_words(word))
            and (not word.startswith(NEGATED_PREFIX) or word.removeprefix(NEGATED_PREFIX) in code_words)
        ]
        return words.difference(missing_words) if missing_words else words

    def _select_match(self, matches: list[StatementMatch], text: str, words: Words) -> StatementMatch:
        """Return the best of `matches`, which account for equally many `words` of `text`."""
        text_words = _split_words(text)
        ranks = [self._rank_match(match, text_words, words) for match in matches]
        best_rank = max(ranks)
        best_matches = [match for match, rank in zip(matches, ranks, strict=True) if rank == best_rank]
        if len({match.codes[0].code for match in best_matches}) == 1:
            return best_matches[0]

        # Word order and fillers such as "unspecified" distinguish titles with equal bags of words.
        def compute_similarity(match: StatementMatch) -> float:
            titles = self._title_words[match.codes[0].code]
            return max(SequenceMatcher(None, text_words, title).ratio() for title in titles)

        return max(best_matches, key=compute_similarity)

    def _rank_match(self, match: StatementMatch, text_words: list[str], words: Words) -> tuple[int, ...]:
        code, code_words = match.codes[0]
        description = match.description
        title_words = frozenset() if code == NO_CODE else self.refiner.get_title(code).required_words
        return (
            len(words) > 1 and text_words in self._title_words[code],
            -len(match.codes),
            len(words & (code_words | description.words)),
            not description.is_restricted,
            description.origin in CURATED_ORIGINS,
            len(description.words),
            -len(title_words - match.context_words - self._vocabulary.default_words),
        )

    def _split_titles(self, code: str) -> list[list[str]]:
        """Return the literal words of the title of `code`, with and without its seventh character."""
        if code == NO_CODE:
            return [[]]
        return [_split_words(self._code_book[node].title) for node in {code, self._code_book.get_stem(code)}]


@resource
def load_statement_matcher(code_book: CodeBook, term_index: TermIndex, vocabulary: Vocabulary) -> StatementMatcher:
    return StatementMatcher(code_book, term_index, vocabulary, CodeRefiner(code_book, vocabulary))


def _split_words(text: str) -> list[str]:
    return re.findall(r"\w+", text.lower())
