"""The words that occur in disorder mentions. They constrain predictions on out-of-domain notes."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import Annotated

from pydantic import Field

from clinicas import normal_form
from clinicas_tagger.label_encoding import decode_labels
from clinicas_tagger.tagger_input import TaggerInput

type LabeledInputs = Iterable[tuple[TaggerInput, str]]

_PREPOSITIONS = frozenset({"of", "in", "with", "on", "to", "at"})
_SUFFIX_LENGTH = 4
_MIN_WORDS_PER_SUFFIX = 5
_MIN_ALLOWED_RATE = 0.7


@dataclass(frozen=True)
class Vocabulary:
    """Normal forms, and suffixes such as `-itis` that match unseen words."""

    heads: frozenset[str]
    """Valid head words: `pain`, but not `ultrasound`."""
    boundary_words: Annotated[frozenset[str], Field(alias="parts")]
    """Valid first and last words: `abdominal`, but not `possible`."""
    single_words: Annotated[frozenset[str], Field(alias="singles")]
    """Valid one-word mentions. Dictionary terms are excluded, so that a match it rejected is not added again."""

    @classmethod
    def from_examples(cls, examples: LabeledInputs) -> Vocabulary:
        occurrences, heads, word_counts, single_words = (Counter[str]() for _ in range(4))
        dictionary_terms: set[str] = set()
        for tagger_input, labels in examples:
            occurrences.update(filter(str.isalpha, tagger_input.tokens.norms))
            dictionary_terms.update(normal_form(mention.text) for mention in tagger_input.term_fragments)
            for norms in map(tagger_input.get_norms, decode_labels(labels)):
                heads[_find_head(norms)] += 1
                word_counts.update(norms)
                single_words.update(norms if len(norms) == 1 else ())
        rare_or_short_words = {word for word in occurrences if single_words[word] < 2 or len(word) <= _SUFFIX_LENGTH}
        standalone_words = _select_frequent(single_words, occurrences, 0.3) - dictionary_terms - rare_or_short_words
        boundary_words = _select_frequent(word_counts, occurrences, 0.1)
        return cls(_select_frequent(heads, occurrences, 0.3), boundary_words, standalone_words)

    def adapt_to(self, examples: LabeledInputs) -> Vocabulary | None:
        """Return the vocabulary plus the words of `examples`, or None if too few of their mentions are allowed."""
        mentions, allowed_count = [], 0
        for tagger_input, labels in examples:
            dictionary_terms = set(tagger_input.term_fragments.values())
            for fragments in decode_labels(labels):
                mentions.append(tagger_input.get_norms(fragments))
                allowed_count += fragments in dictionary_terms or self.is_allowed(mentions[-1])
        if allowed_count < _MIN_ALLOWED_RATE * len(mentions):
            return None
        single_words = [norms[0] for norms in mentions if len(norms) == 1]
        heads = self.heads.union(map(_find_head, mentions))
        return Vocabulary(heads, self.boundary_words.union(*mentions), self.single_words.union(single_words))

    def is_allowed(self, norms: Sequence[str]) -> bool:
        if len(norms) <= 1:
            return any(_contains_word(self.single_words, word) for word in norms)
        has_boundaries = all(_contains_word(self.boundary_words, word) for word in (norms[0], norms[-1]))
        return has_boundaries and _contains_word(self.heads, _find_head(norms))


def _find_head(norms: Sequence[str]) -> str:
    """Return the word before the first preposition, or else the last word."""
    return next((word for word, next_word in pairwise([*norms, "of"]) if next_word in _PREPOSITIONS), "")


def _get_suffix(word: str) -> str:
    return f"-{word[-_SUFFIX_LENGTH:]}"


def _contains_word(entries: frozenset[str], word: str) -> bool:
    return word in entries or _get_suffix(word) in entries


def _select_frequent(counts: Counter[str], occurrences: Counter[str], min_rate: float) -> frozenset[str]:
    """Return the words with a count of at least `min_rate` of their occurrences, and their typical suffixes."""
    words = {word for word, total in occurrences.items() if counts[word] >= min_rate * total}
    totals, selected = Counter(map(_get_suffix, occurrences)), Counter(map(_get_suffix, words))
    suffixes = {suffix for suffix, count in selected.items() if count >= max(_MIN_WORDS_PER_SUFFIX, totals[suffix] / 2)}
    return frozenset(words | suffixes)
