"""Normalize mentions: expand abbreviations and link by rules."""

import re
from collections.abc import Sequence
from functools import cached_property
from itertools import chain, pairwise
from typing import NamedTuple

from clinicas import Document
from clinicas_concepts.lexicon.entry import IGNORED_WORDS, Entry
from clinicas_concepts.linking.rule_linker import Link, RuleLinker, Words
from clinicas_types import Abbreviation, Concept, Mention

MIN_SCORE = 0.6

_MAX_MENTION_TOKENS = 30
_MAX_ABBREVIATION_LENGTH = 10
_BRACKET = re.compile(r"\s*[(\[]\s*")


class NormalizedMention(NamedTuple):
    surface_words: Words
    words: Words
    """The normal forms after abbreviation expansion."""
    link: Link | None
    """The result of the rule linker."""


class MentionNormalizer:
    """Normalizes the mentions of one document."""

    def __init__(self, doc: Document, mentions: Sequence[Mention], rule_linker: RuleLinker) -> None:
        self._doc = doc
        self._tokens = doc.tokens
        self._rule_linker = rule_linker
        self._abbreviations = {short.begin: short for short in doc.select(Abbreviation)}
        self._mentions = mentions

    @cached_property
    def _by_bracket(self) -> dict[str, str]:
        pairs = pairwise(self._mentions)
        return {short.text: long.text for long, short in pairs if _is_short_for(self._doc.text, short, long)}

    @cached_property
    def _by_initials(self) -> dict[str, str]:
        names = [self._doc.text[mention.begin : mention.end] for mention in self._mentions]
        return {_get_initials(name): name for name in names if name.count(" ") + name.count("-") > 1}

    def normalize_mention(self, mention: Mention) -> NormalizedMention:
        tokens = self._tokens
        ranges = [tokens.get_overlapping_indexes(*span)[: _MAX_MENTION_TOKENS + 1] for span in mention.spans]
        indexes = list(chain.from_iterable(ranges))
        if not 0 < len(indexes) <= _MAX_MENTION_TOKENS:
            return NormalizedMention((), (), None)
        surface_words = tuple([tokens.norms[index] for index in indexes if tokens.norms[index] not in IGNORED_WORDS])
        words = self._expand_abbreviations(mention, indexes)
        if words == surface_words or len(surface_words) > 1:
            if entry := self._find_exact_entry(surface_words, indexes, trusted=mention.source is None):
                return NormalizedMention(surface_words, words, None if entry.blocked else Link(entry, 1.0))
            if self._rule_linker.get_senses(surface_words):
                return NormalizedMention(surface_words, words, None)
        link = self._rule_linker.link_nearest(words) or self._link_eponym(words, tokens.words[indexes[-1]])
        if len(surface_words) > 1:
            other = self._rule_linker.link_nearest(self._expand_lexicon_abbreviations(indexes))
            link = other if other and not (link and link.score >= other.score) else link
        return NormalizedMention(surface_words, words, link or self._link_contained_term(mention, surface_words))

    def _find_exact_entry(self, words: Words, indexes: list[int], trusted: bool = False) -> Entry | None:
        """Return the entry for the exact term `words`. If `trusted` (an input mention), constraints may fail."""
        entries = self._rule_linker.get_senses(words)
        for entry, constraint in entries:
            if constraint is None or constraint.is_satisfied(self._doc.text, self._tokens, indexes[0], indexes[-1] + 1):
                return entry
        return entries[0][0] if entries and trusted else None

    def _expand_abbreviations(self, mention: Mention, indexes: list[int]) -> Words:
        tokens = self._tokens
        if long := self._find_long_form(mention):
            return self._rule_linker.get_term_key(long)
        words: list[str] = []
        expanded_end = 0
        for index in indexes:
            short = self._abbreviations.get(tokens.begins[index])
            if short and short.end <= mention.end:
                long_form = self._rule_linker.get_term_key(short.expansion)
                words += () if set(long_form).issubset(words) else long_form
                expanded_end = short.end
            elif tokens.begins[index] >= expanded_end and tokens.norms[index] not in IGNORED_WORDS:
                words.append(tokens.norms[index])
        return tuple(words)

    def _find_long_form(self, mention: Mention) -> str | None:
        """Return the text of the mention that `mention` abbreviates."""
        short = self._doc.text[mention.begin : mention.end]
        if " " in short or short.islower() or len(short) > _MAX_ABBREVIATION_LENGTH:
            return None
        is_initials = short.isupper() and mention.begin not in self._abbreviations
        return self._by_bracket.get(short) or (self._by_initials.get(short) if is_initials else None)

    def _link_eponym(self, words: Words, last: str) -> Link | None:
        """Link a bare eponym: "Crohn's" to "Crohn's disease"."""
        for noun in ("disease", "syndrome") if last.endswith(("'s", "’s")) else ():
            link = self._rule_linker.link_equivalent((*words, noun))
            if link and any("'s " in name for name in link.entry.names):
                return link
        return None

    def _link_contained_term(self, mention: Mention, surface_words: Words) -> Link | None:
        """Link a tagger mention to a dictionary match that it contains."""
        inside = self._doc.select(Concept, within=mention) if mention.source and not mention.pieces else []
        for concept in reversed(inside):
            words = self._rule_linker.get_term_key(concept.text)
            indexes = list(self._tokens.get_overlapping_indexes(concept.begin, concept.end))
            entry = self._find_exact_entry(words, indexes)
            if entry and not entry.blocked and self._rule_linker.is_implied(words, surface_words):
                return Link(entry, MIN_SCORE)
        return None

    def _expand_lexicon_abbreviations(self, indexes: list[int]) -> Words:
        """Return the words at `indexes` with lexicon abbreviations expanded, as in "acute CHF"."""
        words: list[str] = []
        for index in indexes:
            word = self._tokens.words[index]
            is_abbreviation = word.isupper() or len(word) < 4
            entry = self._find_exact_entry((self._tokens.norms[index],), [index]) if is_abbreviation else None
            words += self._rule_linker.get_term_key(entry.name if entry and not entry.blocked else word)
        return tuple(words)


def _get_initials(name: str) -> str:
    return "".join([word[0] for word in name.replace("-", " ").split()]).upper()


def _is_short_for(text: str, short: Mention, long: Mention) -> bool:
    """As in "myotonic dystrophy (DM)", where the letters need not be in order."""
    if not (0 < short.begin - long.end < 4 and _BRACKET.fullmatch(text, long.end, short.begin)):
        return False
    letters = [letter.lower() for letter in short.text if letter.isupper()]
    return len(short.text) <= 3 * len(letters) and set(letters).issubset(long.text.lower())
