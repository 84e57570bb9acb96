"""Matches code descriptions, as bags of words, to sentences."""

from collections import defaultdict
from collections.abc import Iterable
from itertools import pairwise
from pathlib import Path
from typing import NamedTuple

from clinicas import phrase_key, read_text
from clinicas_coding.code_book import CodeBook
from clinicas_coding.policy.report_parser import Report, SentenceBody, Word

STOP_WORDS = frozenset(phrase_key(read_text(Path(__file__).with_name("stop-words.txt"))))


def _extract_words(phrase: str) -> tuple[str, ...]:
    return tuple(dict.fromkeys(word for word in phrase_key(phrase) if word[0].isalnum() and word not in STOP_WORDS))


class DescriptionMatch(NamedTuple):
    code: str
    words: list[Word]
    is_contiguous: bool
    """Whether the words are adjacent and in the order of the description."""


class DescriptionIndex:
    """The titles and terms of `codes`."""

    def __init__(self, code_book: CodeBook, codes: Iterable[str]) -> None:
        self.codes_by_word: defaultdict[str, set[str]] = defaultdict(set)
        self._by_longest_word: defaultdict[str, list[tuple[str, tuple[str, ...]]]] = defaultdict(list)
        for entry in filter(None, map(code_book.get, codes)):
            for words in filter(None, dict.fromkeys(map(_extract_words, (entry.title, *entry.terms)))):
                self._by_longest_word[max(words, key=len)].append((entry.code, words))
                for word in words:
                    self.codes_by_word[word].add(entry.code)

    def find_matches(self, report: Report, sentence: SentenceBody) -> list[DescriptionMatch]:
        """Return the descriptions whose words all occur in `sentence`, literally or through a synonym."""
        indexes = [index for index in sentence.tokens if report.norms[index] and report.norms[index] not in STOP_WORDS]
        norms = [report.norms[index] for index in indexes]
        terms = filter(None, map(report.terms_by_start.get, sentence.tokens))
        bag = {word: term for term in terms for word in term.norm.split()}
        bag |= {report.norms[index]: Word(report.norms[index], index, index + 1) for index in reversed(indexes)}
        bigrams = set(pairwise(norms))
        return [
            DescriptionMatch(
                code,
                sorted({bag[word] for word in words}, key=lambda word: word.start),
                bigrams.issuperset(pairwise(words)) and words[0] in norms,
            )
            for key in bag
            for code, words in self._by_longest_word.get(key, ())
            if all(word in bag for word in words)
        ]
