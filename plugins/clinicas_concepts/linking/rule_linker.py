"""Rule-based linking to a name that is equivalent to the mention or broader, never narrower."""

from collections.abc import Iterable, Iterator
from itertools import combinations
from typing import NamedTuple

from clinicas import Memo
from clinicas_concepts.lexicon.entry import Entry, compute_term_key
from clinicas_concepts.linking.name_index import Name, NameIndex, is_context_independent
from clinicas_concepts.linking.stemmer import CAUSE_MARK, NEGATION_MARK, Phrase, join_stems

Words = tuple[str, ...]

# Penalties subtracted from a score of 1.
_REWORDING_PENALTY = 0.05
_IMPLICATION_PENALTY = 0.05
_SPELLING_PENALTY = 0.1
_MODIFIER_PENALTY = 0.02
_FILLER_PENALTY = 0.04
_CONTENT_WORD_PENALTY = 0.05
_BROADENING_PENALTY = 0.15
"""Applied once if any omitted word is in no word list."""
_TIE_BREAK = 1e-6

_MIN_SINGLE_STEM_LENGTH = 5
_MAX_OPTIONAL_STEMS = 7
_CACHE_SIZE = 20_000


class Link(NamedTuple):
    entry: Entry
    score: float


type _Variant = tuple[float, tuple[str, ...], bool]
"""A cost, stems, and whether they are broader than the phrase. A NamedTuple is slower to create."""


class RuleLinker:
    def __init__(self, index: NameIndex) -> None:
        self._index = index
        self.stemmer = index.stemmer
        self.get_senses = Memo(index.lexicon.get_senses, _CACHE_SIZE).__getitem__
        self.get_term_key = Memo(compute_term_key, _CACHE_SIZE).__getitem__
        self.link_equivalent = Memo(self._link_equivalent, _CACHE_SIZE).__getitem__
        self.link_nearest = Memo(self._link_nearest, _CACHE_SIZE).__getitem__

    def _link_equivalent(self, words: Words) -> Link | None:
        """Link to a name with all of `words`, in any order and inflection."""
        phrase = self.stemmer.parse_phrase(words)
        return self._find_best_link(words, phrase, [(0, phrase.stems, False)])

    def _link_nearest(self, words: Words) -> Link | None:
        """Link to the name with the lowest penalty for omitted `words`."""
        if link := self.link_equivalent(words):
            return link
        corrected = tuple(map(self._index.spell_corrector.correct_spelling, words))
        phrase = self.stemmer.parse_phrase(corrected)
        link = self._find_best_link(corrected, phrase, self._iterate_subsets(phrase))
        return Link(link.entry, round(link.score - _SPELLING_PENALTY, 2)) if link and corrected != words else link

    def is_implied(self, term_words: Words, phrase_words: Words) -> bool:
        """Return whether `phrase_words` preserves the sense of the contained term `term_words`."""
        stemmer = self.stemmer
        retained, stems = set(stemmer.parse_phrase(term_words).stems), set(stemmer.parse_phrase(phrase_words).stems)
        is_specific = not retained - stemmer.modifiers <= stemmer.context_dependent
        return retained <= stems and is_specific and stemmer.essential.isdisjoint(stems - retained)

    def _find_best_link(self, words: Words, phrase: Phrase, variants: Iterable[_Variant]) -> Link | None:
        by_bag: dict[str, _Variant] = {}
        for variant in self._add_implied_variants(variants):
            if self._index.may_contain_bag(bag := join_stems(variant[1])):
                by_bag[bag] = min(variant, by_bag.get(bag, variant))
        for bag in sorted(by_bag, key=by_bag.__getitem__) if by_bag else ():
            names = [name for name in self._index.find_by_bag(bag) if _is_reliable_match(name, words)]
            entry = self._select_entry(names, words)
            if entry and entry.blocked:
                return None
            if entry and not self._is_narrower(entry, phrase, by_bag[bag]):
                return Link(entry, round(1 - _REWORDING_PENALTY - by_bag[bag][0], 2))
        return None

    def _select_entry(self, names: list[Name], words: Words) -> Entry | None:
        """Select among `names`, preferring a concept with a CUI, then the fewest words not in `words`."""
        fallback = None
        for name in sorted(names, key=lambda name: (len(set(name.words.split()).difference(words)), name.rank)):
            # Resolve through the lexicon, since custom terms may override or block a name.
            entries = self.get_senses(tuple(name.words.split()))
            entry = next((entry for entry, constraint in entries if is_context_independent(constraint, words)), None)
            if entry and (entry.cui or entry.blocked):
                return entry
            fallback = fallback or entry
        return fallback

    def _is_narrower(self, entry: Entry, phrase: Phrase, variant: _Variant) -> bool:
        """Return whether `entry` is narrower than the phrase: "distension" is abdominal, unlike a jugular one."""
        cost, stems, is_broader = variant
        name_stems = self.stemmer.parse_phrase(self.get_term_key(entry.name)).stems
        if cost and self.stemmer.are_contradictory(phrase.stems, name_stems):
            return True
        extra_stems = set(name_stems).difference(phrase.stems, stems) - self.stemmer.fillers
        if extra_stems & self.stemmer.narrowing:
            return True
        return is_broader and bool(extra_stems) and set(stems) < set(name_stems)

    def _add_implied_variants(self, variants: Iterable[_Variant]) -> Iterator[_Variant]:
        implied = self.stemmer.implied
        for cost, stems, is_broader in variants:
            yield cost, stems, is_broader
            for stem in stems:
                if stem in implied and len(stems) > 1:
                    for position, other in enumerate(implied[stem], 1):
                        implied_stems = tuple(sorted({*stems, other} - {stem}))
                        yield cost + _IMPLICATION_PENALTY + position * _TIE_BREAK, implied_stems, is_broader

    def _iterate_subsets(self, phrase: Phrase) -> Iterator[_Variant]:
        """Yield the subsets of stems that `phrase` entails."""
        stems = list(dict.fromkeys(phrase.stems))
        modifiers = self.stemmer.find_modifiers(phrase.stems)
        # Ties favor later words, which are nearer the head.
        costs = {
            stem: (_MODIFIER_PENALTY if stem in modifiers else self._get_omission_cost(stem)) + position * _TIE_BREAK
            for position, stem in enumerate(stems)
            if stem in modifiers or not (stem == phrase.head or stem in self.stemmer.essential)
        }
        retained = [stem for stem in stems if stem not in costs]
        costliest = sorted(costs, key=costs.__getitem__, reverse=True)[:_MAX_OPTIONAL_STEMS]
        for size in range(len(costliest) + 1):
            for selected in combinations(costliest, size):
                omitted_costs = [cost for stem, cost in costs.items() if stem not in selected]
                is_broader = bool(omitted_costs) and max(omitted_costs) >= _CONTENT_WORD_PENALTY
                core = {*retained, *selected} - modifiers
                if not omitted_costs or (core and not (is_broader and core <= self.stemmer.context_dependent)):
                    cost = sum(omitted_costs) + _BROADENING_PENALTY * is_broader
                    yield cost, (*retained, *selected), is_broader

    def _get_omission_cost(self, stem: str) -> float:
        is_filler = stem in self.stemmer.fillers or stem.startswith((CAUSE_MARK, NEGATION_MARK))
        return _FILLER_PENALTY if is_filler else _CONTENT_WORD_PENALTY


def _is_reliable_match(name: Name, words: Words) -> bool:
    """Reject unreliable single-stem matches, such as "coming" for coma or "neutrophil" for neutrophilia."""
    if " " in name.bag or name.words in words:
        return True
    return len(name.bag) >= _MIN_SINGLE_STEM_LENGTH and name.bag not in words
