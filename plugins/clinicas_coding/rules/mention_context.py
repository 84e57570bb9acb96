"""Extracts the words of each mention and the surrounding words that modify it."""

import re
from functools import lru_cache
from itertools import filterfalse, takewhile
from typing import NamedTuple

from clinicas import Memo, Tokens, normal_form
from clinicas_coding.rules.synonyms import BOUNDARY, CONTINUATION, DASH
from clinicas_coding.rules.vocabulary import MULTIPLE, NON, SIDES, Vocabulary, Words
from clinicas_types import Mention

_LEFT_WINDOW, _RIGHT_WINDOW = 10, 14
_MAX_ADJACENT_WORDS = 3
_MODIFIER_CLAUSE_OPENERS = {",", "(", ":", DASH, "with", "without", "due"}
_COORDINATORS = {"and", "/"}
_CONNECTORS = {":", *_COORDINATORS}
_PREPOSITIONS = {"of", "in", "at", "on", "over", "to"}
_HEAD_TERMINATORS = {*_PREPOSITIONS, "with", "without"}
_LIST_WITH_PLURAL_HEAD = re.compile(r"(?:(?:, |/)[\w-]+){0,5},? (?:and|or) [\w-]+(?: \w)? (\w+s)\b", re.IGNORECASE)
"""A plural head applies to every item of the preceding list, as in "flu, COVID and shingles vaccines"."""


class MentionContext(NamedTuple):
    mention_words: tuple[str, ...]
    nearby_words: tuple[str, ...] = ()
    """Nearest first."""
    shared_sites: tuple[str, ...] = ()
    """The site of a coordinated mention: "knee" for "pain" in "pain and swelling of the knee"."""
    head_word: str = ""
    is_generic: bool = False
    """As in "flu vaccine"."""
    is_ongoing: bool = False
    """As in "breast cancer, receiving chemotherapy"."""
    is_in_remission: bool = False
    """As in "colon cancer, no evidence of disease"."""
    is_advice: bool = False
    """As in "we talked about lymphoma"."""


class ContextExtractor:
    """Operates on `Canonicalizer.canonicalize_documents`. Results are memoized because notes are repetitive."""

    def __init__(self, vocabulary: Vocabulary) -> None:
        self._vocabulary = vocabulary
        self._parse_window_cached = lru_cache(4096)(self._parse_window)
        self._parsed_mentions = Memo(self._parse_mention, 10_000)
        self.parse_concept_name = Memo(self._parse_concept_name, 10_000).__getitem__

    def extract_context(
        self, text: str, tokens: Tokens, canonical: list[str], mention: Mention, extent: range, limits: range
    ) -> MentionContext:
        """Return the context of `mention`, whose tokens are `extent`, from the tokens of its sentence, `limits`."""
        start, stop, last_fragment = extent.start, extent.stop, extent
        while 0 < start < len(canonical) and canonical[start] == CONTINUATION:
            start -= 1  # do not split a phrase such as "pressure ulcer"
        if mention.pieces:
            words = canonical[start : extent.start]
            for span in mention.spans:
                last_fragment = tokens.get_overlapping_indexes(*span)
                words += canonical[last_fragment.start : last_fragment.stop]
        else:
            words = canonical[start:stop]
        if not (countable := self._vocabulary.countable_words).isdisjoint(words):
            plurals = [canonical[index] for index in last_fragment if tokens.words[index][-1] in "sS"]
            words += [MULTIPLE] * (not countable.isdisjoint(plurals))
        before = " ".join(canonical[max(start - _LEFT_WINDOW, limits.start) : start])
        after = " ".join(canonical[stop : min(stop + _RIGHT_WINDOW, limits.stop)])
        context = self._parse_window_cached(" ".join(words), before, after)
        match = _LIST_WITH_PLURAL_HEAD.match(text, mention.end)
        is_generic = match and normal_form(match[1]) in self._vocabulary.generic_cues
        return context._replace(is_generic=True) if is_generic else context

    def find_head_words(self, clause: list[str]) -> Words:
        """Return the head word of the canonical words `clause`, or its modifiers if it has no head word."""
        words, head_word = self._parsed_mentions[" ".join(clause[1:])]
        return frozenset([head_word] if head_word else words)

    def _parse_concept_name(self, name: str) -> MentionContext:
        words, head_word = self._parsed_mentions[" ".join(self._vocabulary.canonicalize_phrase(name))]
        return MentionContext(words, head_word=head_word)

    def _parse_mention(self, text: str) -> tuple[tuple[str, ...], str]:
        """Return the content words and the head word of the canonical `text`."""
        vocabulary = self._vocabulary
        # "Other injuries" in a note must not match the title "Other injury".
        words = [word for word in text.replace(BOUNDARY, "").split() if word != "other"]
        content = head_phrase = vocabulary.filter_content(words)
        if not _HEAD_TERMINATORS.isdisjoint(words[1:]):
            end = next(index for index, word in enumerate(words) if index and word in _HEAD_TERMINATORS)
            head_phrase = vocabulary.filter_content(words[:end])
        return tuple(content), next(filterfalse(vocabulary.modifiers.__contains__, reversed(head_phrase)), "")

    def _parse_window(self, mention_text: str, before: str, after: str) -> MentionContext:
        vocabulary = self._vocabulary
        previous_clauses, has_boundary, clause_start = before.rpartition(BOUNDARY)
        clause_end, *next_clauses = after.split(BOUNDARY)
        leading, trailing = clause_start.split(), clause_end.split()
        opener = leading.pop(0) if has_boundary else ""
        leading = vocabulary.filter_content(leading)[::-1] if NON in leading else leading[::-1]
        has_preposition = bool(trailing) and trailing[0] in _PREPOSITIONS
        while has_preposition and next_clauses and self._is_site_continued(trailing, next_clauses[0].split()):
            trailing += next_clauses.pop(0).split()[1:]
        nearby = self._take_adjacent_words(leading) + self._take_adjacent_words(trailing[has_preposition:])
        nearby += filter(vocabulary.modifiers.__contains__, leading + trailing)
        following = next_clauses[0].split() if next_clauses else [""]
        if following[0] in _MODIFIER_CLAUSE_OPENERS:
            for clause in takewhile(self._is_modifier_clause, map(str.split, next_clauses)):
                nearby += vocabulary.filter_content(clause)
            nearby += vocabulary.past_cues.intersection(following[1:2])  # as in ", cured by surgery"
        previous = previous_clauses.rpartition(BOUNDARY)[2].split() if opener in _CONNECTORS else []
        if opener == ":" and self._is_modifier_clause([opener, *previous]):
            nearby += vocabulary.filter_content(previous)
        words, head_word = self._parsed_mentions[mention_text]
        is_coordinated = opener in _COORDINATORS or following[0] in _COORDINATORS
        sites = self._find_shared_sites([] if opener == ":" else previous, following) if is_coordinated else ()
        is_generic = bool(trailing) and trailing[0] in vocabulary.generic_cues
        right_words = after.split()
        is_ongoing = not vocabulary.ongoing_cues.isdisjoint(right_words)
        is_in_remission = not (is_ongoing or vocabulary.remission_cues.isdisjoint(right_words))
        is_advice = not vocabulary.advice_cues.isdisjoint(before.split())
        nearby_words = tuple(dict.fromkeys(nearby))
        return MentionContext(words, nearby_words, sites, head_word, is_generic, is_ongoing, is_in_remission, is_advice)

    def _take_adjacent_words(self, words: list[str]) -> list[str]:
        """Return the first `words`, up to a filler. They can be part of the term even if they are not modifiers."""
        for index, word in enumerate(words):
            if index == _MAX_ADJACENT_WORDS or word in self._vocabulary.fillers:
                return words[:index]
        return words

    def _is_site_continued(self, phrase: list[str], clause: list[str]) -> bool:
        """Return whether the noun of `phrase` is in the next `clause`, as in "of the left 5th and 6th ribs"."""
        is_incomplete = phrase[-1] in self._vocabulary.qualifiers or phrase[-1][0].isdigit()
        return is_incomplete and clause[0] in (",", *_COORDINATORS) and self._vocabulary.sites.isdisjoint(phrase)

    def _is_modifier_clause(self, clause: list[str]) -> bool:
        """Return whether `clause` contains only modifiers, as in "asthma, mild persistent, with exacerbation"."""
        vocabulary, (opener, *words) = self._vocabulary, clause
        allowed = vocabulary.qualifiers if opener in ("with", "due") else vocabulary.modifiers
        has_only_modifiers = opener in _MODIFIER_CLAUSE_OPENERS and set(words) - vocabulary.fillers <= allowed
        return opener == "without" or has_only_modifiers

    def _find_shared_sites(self, previous: list[str], following: list[str]) -> tuple[str, ...]:
        sites, words = self._vocabulary.sites, previous
        if following[0] in _COORDINATORS:
            start = next((index for index, word in enumerate(following) if word in _PREPOSITIONS), len(following))
            words = previous if sites.isdisjoint(following[start:]) else following[start:]
        return tuple([word for word in words if word in sites or word in SIDES])
