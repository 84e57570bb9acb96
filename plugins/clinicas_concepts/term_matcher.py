"""Longest-match search for lexicon terms."""

from bisect import bisect_left
from collections.abc import Callable, Collection, Sequence
from functools import partial
from itertools import pairwise
from operator import itemgetter

from clinicas import Memo
from clinicas.text import SKIPPED_WORD, UNKNOWN_WORD, PhraseTrie, SpanLists, TokenColumns, TrieMatch
from clinicas_concepts.lexicon.entry import IGNORED_WORDS, Entry, MatchConstraint
from clinicas_concepts.lexicon.lexicon import Lexicon

type TokenMatch = tuple[int, int, Entry]
"""The start and stop token index of a term in its document, and its entry."""

_MAX_IGNORED_WORDS = 2
_MAX_NODE_COUNT = 2**32
_get_start = itemgetter(1)


class TermMatcher:
    """Matches the terms of the selected entries of a lexicon. `correct_word` applies to words that begin no term."""

    def __init__(
        self,
        lexicon: Lexicon,
        is_selected: Callable[[Entry], bool] = lambda entry: True,
        correct_word: Callable[[str], str] = str,
    ) -> None:
        self._lexicon, self._is_selected, self._correct_word = lexicon, is_selected, correct_word
        self._tries = lexicon.get_tries()
        self._word_ids = [Memo(partial(self._find_word_id, trie), 100_000) for trie in self._tries]
        self._senses = Memo(self._load_senses)

    def find_matches(
        self, texts: Sequence[str], columns: TokenColumns, sentences: Sequence[SpanLists] = ()
    ) -> list[list[TokenMatch]]:
        """Return the leftmost-longest matches in each of `texts`, none of which continues into one of `sentences`."""
        candidates = self._find_candidates(columns, sentences)
        limits = [bisect_left(candidates, start, key=_get_start) for start in columns.part_starts]
        matches_by_text = []
        for number, (text, tokens, shift) in enumerate(zip(texts, columns.parts, columns.part_starts, strict=False)):
            matches, next_start = [], 0
            for _, start, stop, term_id in candidates[limits[number] : limits[number + 1]]:
                if start < next_start:
                    continue
                for entry, constraint in self._senses[term_id]:
                    if constraint is None or constraint.is_satisfied(text, tokens, start - shift, stop - shift):
                        # "Non-bilious vomiting" is vomiting, but not "bilious vomiting".
                        if stop - start > 1 and _follows_non(tokens.norms, start - shift):
                            next_start = start + 1
                        else:
                            matches.append((start - shift, stop - shift, entry))
                            next_start = stop
                        break
            matches_by_text.append(matches)
        return matches_by_text

    def find_suffix_terms(self, phrases: Collection[str]) -> dict[str, Entry]:
        """Return the entry for the term that ends each phrase: "optic neuropathy" for "toxic optic neuropathy"."""
        if not phrases:
            return {}
        columns = TokenColumns.from_texts(texts := list(phrases))
        results = zip(texts, columns.parts, self.find_matches(texts, columns), strict=True)
        return {text: matches[-1][2] for text, tokens, matches in results if matches and matches[-1][1] == len(tokens)}

    def _find_candidates(self, columns: TokenColumns, sentences: Sequence[SpanLists]) -> list[TrieMatch]:
        """Return each occurrence of a term, by start and the longest first. A term id replaces the node."""
        sentence_starts = [
            shift + index
            for tokens, shift, spans in zip(columns.parts, columns.part_starts, sentences, strict=False)
            for begin in spans.begins
            if not (index := bisect_left(tokens.begins, begin)) or tokens.ends[index - 1] <= begin  # not inside a token
        ]
        ranges = list(pairwise(sorted({*columns.part_starts, *sentence_starts})))
        candidates: list[TrieMatch] = []
        for number, (trie, word_ids) in enumerate(zip(self._tries, self._word_ids, strict=True)):
            matches = trie.find_all(columns.map_norms(word_ids.__getitem__), ranges, _MAX_IGNORED_WORDS)
            if number:
                candidates += [(*match[:3], match[3] + number * _MAX_NODE_COUNT) for match in matches]
                candidates.sort(key=lambda match: (match[1], -match[2]))
            else:
                candidates = matches
        return candidates

    def _find_word_id(self, trie: PhraseTrie, norm: str) -> int:
        if norm in IGNORED_WORDS:
            return SKIPPED_WORD
        if word_id := trie.word_ids.get(norm):
            return word_id
        corrected = self._correct_word(norm)
        if corrected == norm or any(other.is_first_word(norm) for other in self._tries):
            return UNKNOWN_WORD
        return trie.word_ids.get(corrected, UNKNOWN_WORD)

    def _load_senses(self, term_id: int) -> list[tuple[Entry, MatchConstraint | None]]:
        """Return the selected and the blocked senses of a term, up to the first that has no constraint."""
        trie_number, node = divmod(term_id, _MAX_NODE_COUNT)
        senses = []
        for entry, constraint in self._lexicon.iterate_senses(self._tries[trie_number].get_key(node)):
            if entry.blocked or self._is_selected(entry):
                senses.append((entry, constraint))
                if constraint is None:
                    break
        return senses


def _follows_non(norms: list[str], index: int) -> bool:
    return index > 0 and (norms[index - 1] == "non" or (index > 1 and norms[index - 2 : index] == ["non", ""]))
