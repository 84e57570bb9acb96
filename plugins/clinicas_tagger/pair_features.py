"""Candidate fragment pairs and their attributes.

Saved models contain hashes of the count prefixes, the attribute names and `str()` of the attribute values.
"""

from bisect import bisect
from collections import Counter
from collections.abc import Iterable, Iterator
from itertools import combinations, groupby, permutations, product

from clinicas.text import collect_offsets
from clinicas_tagger.feature_hashing import hash_feature
from clinicas_tagger.label_encoding import encode_contiguous
from clinicas_tagger.tagger_input import Fragments, Predictions, TaggerInput, TokenRange

type FeatureValues = dict[str, object]
type UsageCounts = dict[int, int]
"""Corpus counts of words and terms, by the hash of a prefix such as `left` and the words."""

_MAX_FRAGMENT_LENGTH, _MAX_LIST_ITEM_LENGTH = 7, 3
_MAX_GAP = (0, 10, 20, 20, 20)
"""The maximum gap in tokens, indexed by the pair's evidence: one for each fragment seen in training or tagged."""
_RATE_BINS = (0.003, 0.02, 0.1, 0.3, 0.6, 0.9)
_MIN_FUNCTION_WORD_COUNT, _MAX_FUNCTION_WORD_RATE = 40, 0.1
_STEM_LENGTH = 6


def count_usage(inputs: Iterable[TaggerInput], gold_mentions: Iterable[set[Fragments]]) -> UsageCounts:
    """Return the counts: per occurrence for words, and per document for terms."""
    counts = Counter[str]()
    for tagger_input, gold in zip(inputs, gold_mentions, strict=True):
        words, term_keys = _normalize_words(tagger_input), set[str]()
        counts.update(f"word {word}" for word in words)
        counts.update(f"marked {words[index]}" for index in set().union(*map(collect_offsets, gold)))
        for fragments in gold:
            stems = _get_stems(words[index] for index in collect_offsets(fragments))
            term_keys |= {f"whole {' '.join(stems)}", *(f"together {a} {b}" for a, b in permutations(stems, 2))}
            if len(fragments) > 1:
                term_keys |= {
                    f"left {' '.join(words[slice(*fragments[0])])}",
                    f"right {' '.join(words[slice(*fragments[-1])])}",
                }
        counts.update(term_keys)
    return dict(sorted((hash_feature(key_words), count) for key_words, count in counts.items()))


class PairCandidates:
    """The candidate pairs of one document, described by the CRF's `predictions` and the corpus counts in `usage`."""

    def __init__(self, tagger_input: TaggerInput, predictions: Predictions, usage: UsageCounts) -> None:
        self._sentences, self._predictions, self._usage = tagger_input.sentences, predictions, usage
        self._words = _normalize_words(tagger_input)
        self._tags = ["O"] * len(self._words)
        for start, stop in (fragment for fragments in predictions for fragment in fragments):
            self._tags[start:stop] = encode_contiguous(stop - start)
        counts = {word: self._get_count("word", word) for word in set(self._words)}
        rates = {word: self._get_count("marked", word) / count for word, count in counts.items() if count}
        self._rates = [bisect(_RATE_BINS, rates[word]) if word in rates else -1 for word in self._words]
        self._is_separator = [
            not word.isalnum() or (counts[word] >= _MIN_FUNCTION_WORD_COUNT and rates[word] < _MAX_FUNCTION_WORD_RATE)
            for word in self._words
        ]

    def iterate_pairs(self) -> Iterator[tuple[TokenRange, TokenRange]]:
        for sentence in self._sentences:
            boundaries = combinations(range(sentence.start, sentence.stop + 1), 2)
            token_ranges = [(start, stop) for start, stop in boundaries if stop - start <= _MAX_FRAGMENT_LENGTH]
            fragments = {
                fragment: sum(evidence[:2])
                for fragment in token_ranges
                if any(evidence := self._get_evidence(*fragment))
            }
            for left, right in product(fragments, repeat=2):
                if 0 < right[0] - left[1] <= _MAX_GAP[fragments[left] + fragments[right]]:
                    yield left, right

    def _get_evidence(self, start: int, stop: int) -> tuple[bool, bool, bool]:
        """Return whether the range is a training fragment, a mention's prefix or suffix, and a possible list item."""
        words, tags, is_separator = self._words[start:stop], self._tags[start:stop], self._is_separator
        is_seen = bool(self._get_count("left", *words) or self._get_count("right", *words))
        if not words[0].isalpha() or not words[-1].isalnum():
            return is_seen, False, False
        is_tagged = tags[0] != "O" and {*tags[1:]} <= {"I", "E"} and (tags[0] in "SB" or tags[-1] == "E")
        sides = is_separator[start - 1], is_separator[stop]
        is_delimited = any(sides) if len(words) == 1 else all(sides)
        is_list_item = is_delimited and len(words) <= _MAX_LIST_ITEM_LENGTH and not any(is_separator[start:stop])
        return is_seen, is_tagged, is_list_item

    def describe_fragment(self, start: int, stop: int) -> FeatureValues:
        words, tags = self._words[start:stop], self._tags
        return {
            "name": words,
            "stem": words[0][:_STEM_LENGTH],
            "ending": words[-1][-2:],
            "before": self._words[start - 1],
            "after": self._words[stop],
            "sides": [_bin_count(self._get_count(side, *words)) for side in ("left", "right")],
            "rate": min(self._rates[start:stop]),
            "rates_around": (self._rates[start - 1], self._rates[stop]),
            "edges": (self._is_separator[start - 1], self._is_separator[stop]),
            "tags": tags[start] + tags[stop - 1],
            "tags_around": tags[start - 1] + tags[start] + tags[stop - 1] + tags[stop],
        }

    def describe_gap(self, start: int, stop: int) -> FeatureValues:
        """Represent punctuation and function words literally, and other words by whether they are tagged."""
        symbols = [self._words[i] if self._is_separator[i] else self._tags[i] != "O" for i in range(start, stop)]
        pattern = [symbol for symbol, _ in groupby(symbols)]
        return {
            "length": bisect((2, 3, 4, 5, 6, 8, 12), len(symbols)),
            "outline": pattern[:3] + pattern[3:][-2:],
            "opening": pattern[:2],
            "closing": pattern[-2:],
            "glue": sorted(set(map(str, symbols))),
            "depth": symbols.count("(") - symbols.count(")"),
            "untagged": min(symbols.count(False), 4),
        }

    def describe_pair(self, left: TokenRange, right: TokenRange) -> FeatureValues:
        first, gap, second = (self._words[start:stop] for start, stop in (left, (left[1], right[0]), right))
        pair_counts = [self._get_count("together", *stems) for stems in product(_get_stems(first), _get_stems(second))]
        return {
            "whole": _bin_count(self._get_count("whole", *_get_stems(first + second))),
            "together": _bin_count(max(pair_counts, default=0)),
            "found": bisect(_RATE_BINS, self._predictions.get((left, right), 0)),
            "repeats": (first[-1] in gap, second[0] in gap, not set(first).isdisjoint(second)),
        }

    def _get_count(self, *key_words: str) -> int:
        return self._usage.get(hash_feature(" ".join(key_words)), 0)


def _normalize_words(tagger_input: TaggerInput) -> list[str]:
    """Return the normalized words, and an empty string that pads both ends (as index -1)."""
    return [*("0" if norm[:1].isdigit() else norm or "-" for norm in tagger_input.tokens.norms), ""]


def _get_stems(words: Iterable[str]) -> list[str]:
    """Return sorted stems, which are equal for "increases in ALT" and "ALT increased"."""
    return sorted({word[:_STEM_LENGTH] for word in words} - {"of", "in", "the", "-"})


def _bin_count(count: int) -> int:
    return min(count.bit_length(), 3)
