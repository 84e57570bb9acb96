"""The canonical words in which notes and code titles are compared."""

import re
from collections import defaultdict
from collections.abc import Sequence
from functools import lru_cache
from itertools import product, zip_longest
from pathlib import Path
from typing import NamedTuple

import orjson

from clinicas import Memo, cached, phrase_key, resource, suggest
from clinicas.util import read_rows
from clinicas_coding.data_files import Paths
from clinicas_coding.rules.synonyms import Canonicalizer

type Words = frozenset[str]

LEFT, RIGHT, BILATERAL = "left", "right", "bilateral"
SIDES = frozenset({LEFT, RIGHT, BILATERAL})
NEGATED_PREFIX = "no_"
"""Marks a word that follows "without", so that "without aura" does not match "aura"."""
NON = "non"
OTHER = "other"
MULTIPLE = "multiple"
"""Represents a plural, which normalization removes."""

_ROLES = (
    *("same", "site", "kind", "filler", "qualifier", "hollow", "default", "vague", "strict", "detail", "boundary"),
    *("past", "ongoing", "cleared", "advice", "cancel"),
    *("topic", "topical", "spotted", "adjunct", "unrelated", "counted", "paired"),
    *("link", "cause", "narrative", "treated", "status", "reported", "hedge", "misuse", "future", "presenting"),
)
_BRACKETED_TEXT = re.compile(r"\([^()]*\)|\[[^\[\]]*\]")
_IRRELEVANT_DETAIL = re.compile(r"\b(?:unspecified (?:whether|as to|if)|not specified as|with or without)\b[^,]*")
_NEGATED_LIST = re.compile(r"\bwithout (?:[\w ]+, (?!with)){2,}(?:and|or) ")
_NEGATIONS, _NEGATION_ENDS = frozenset({"without", "not", "no"}), frozenset({",", "with", "in"})
_FOREIGN_BODY = NEGATED_PREFIX + "body"
_MAX_VARIANTS = 12


class ParsedTitle(NamedTuple):
    required_words: Words
    """The words that a note must contain to match the title."""
    words: Words
    """The required, bracketed and negated words."""


class Vocabulary:
    """The tables of the `words` parameter. The built-in `words.csv` documents each role."""

    def __init__(self, paths: Paths) -> None:
        self.cache_sources = (*paths, Path(__file__), Path(__file__).with_name("synonyms.py"))
        tables = orjson.loads(cached("code-words", self.cache_sources, lambda: _compile_tables(paths)))
        roles: dict[str, Words] = {role: frozenset(words) for role, words in tables["roles"].items()}
        self._hypernyms: dict[str, dict[str, int]] = tables["hypernyms"]
        self._hyponyms: dict[str, list[str]] = tables["hyponyms"]
        self.topics = {word: tuple(topic) for word, topic in tables["topics"].items()}
        self.sites = roles["site"]
        self.fillers = roles["filler"]
        self.default_words = roles["default"]
        self.vague_words = roles["vague"]
        self.strict_words = roles["strict"]
        self.detail_words = roles["detail"]
        self.boundaries = roles["boundary"] | roles["hedge"]
        self.past_cues = roles["past"]
        self.ongoing_cues = roles["ongoing"]
        self.remission_cues = roles["cleared"]
        self.advice_cues = roles["advice"]
        self.generic_cues = roles["cancel"]
        self.topic_dependent_words = roles["topical"]
        self.standalone_terms = roles["spotted"]
        self.adjuncts = roles["adjunct"]
        self.non_blood_relatives = roles["unrelated"]
        self.countable_words = roles["counted"]
        self.cause_words = roles["cause"]
        self.link_words = roles["link"] | self.cause_words
        self.narrative_words = roles["narrative"]
        self.treatment_cues = roles["treated"]
        self.status_cues = roles["status"]
        self.future_cues = roles["future"]
        self.presentation_cues = roles["presenting"]
        self.hedges = roles["hedge"]
        self.misuse_cues = roles["misuse"]
        self.report_cues = roles["reported"]
        self.qualifiers = self.past_cues | roles["qualifier"] | roles["hollow"]
        self.restrictive_qualifiers = roles["qualifier"] - {MULTIPLE}
        self.modifiers = self.sites | self.qualifiers
        self._location_words = self.sites | SIDES | {"unspecified", "other"}
        synonyms = {tuple(key): tuple(words) for key, words in tables["synonyms"]}
        self.canonicalizer = Canonicalizer(synonyms, self.boundaries)
        self.canonicalize_phrase = self.canonicalizer.canonicalize_phrase
        self._specific_words = frozenset(self._hypernyms)
        self.add_hypernyms = lru_cache(2048)(self._add_hypernyms)
        self.get_related_words = Memo(self._find_related_words, 10_000).__getitem__
        self.is_vague = Memo(self._is_vague, 10_000).__getitem__
        self.paired_sites = {
            word: site for word in self.sites for site in reversed(self.get_hypernyms(word)) if site in roles["paired"]
        }
        self.parse_title = Memo(self._parse_title, 10_000).__getitem__

    def get_hypernyms(self, word: str) -> dict[str, int]:
        """Return `word` and its transitive hypernyms, each with its distance from `word`."""
        return self._hypernyms.get(word) or {word: 0}

    def filter_content(self, words: Sequence[str]) -> list[str]:
        """Return canonical `words` without fillers and punctuation, and with NEGATED_PREFIX on negated words."""
        content: list[str] = []
        prefix = ""
        for word, next_word in zip_longest(words, words[1:]):
            if word in _NEGATIONS:
                prefix = NEGATED_PREFIX
            elif word in _NEGATION_ENDS or (
                word == "of" and (next_word in self._location_words or content[-1:] == [_FOREIGN_BODY])
            ):
                prefix = ""  # as in "without foreign body of left thumb"
            elif content and content[-1] == NON:
                content[-1] += word  # "non-bilious" matches "nonbilious", not "bilious"
            elif word not in self.fillers and word[0].isalnum():
                content.append(prefix + word)
        return content

    def extract_words(self, text: str) -> Words:
        return frozenset(self.filter_content(self.canonicalize_phrase(text)))

    def extract_unbracketed_words(self, text: str) -> Words:
        return self.parse_title(_remove_brackets(text)).words

    def parse_variants(self, text: str) -> list[ParsedTitle]:
        """Return the parsed title `text`, then a variant for each choice among its alternatives.

        In a code title "and" means "and/or", except between complications after "with".
        """
        title = self.parse_title(text)
        if " and " not in text and " or " not in text:
            return [title]
        words, groups = self.canonicalize_phrase(_remove_brackets(text)), []
        for index, word in enumerate(words[1:-1], 1):
            if word in ("and", "or"):
                start = index - 1 - (words[index - 1] == ",")
                while start > 1 and words[start - 1] == "," and {words[start], words[start - 2]} <= self.sites:
                    start -= 2
                group = frozenset(words[start : index + 2]) - {",", word}
                if group <= title.required_words and (
                    word == "or" or group <= self.sites or "with" not in words[:index]
                ):
                    groups.append(group)
        fixed_words = title.required_words.difference(*groups)
        choices = list(product(*map(sorted, groups)))[:_MAX_VARIANTS] if groups else []
        return [title, *[ParsedTitle(fixed_words.union(choice), title.words) for choice in choices]]

    def _is_vague(self, words: tuple[str, ...] | Words) -> bool:
        """Return whether `words` name no condition, like a site alone or "mild pain"."""
        nouns = {word for word in words if not word.startswith(NEGATED_PREFIX)} - self.qualifiers
        return nouns <= self.vague_words or nouns <= self.sites

    def _add_hypernyms(self, words: tuple[str, ...] | Words) -> Words:
        words = frozenset(words)
        specific_words = words & self._specific_words
        return words.union(*map(self._hypernyms.__getitem__, specific_words)) if specific_words else words

    def _find_related_words(self, word: str) -> Words:
        """Return `word` with its transitive hypernyms and hyponyms."""
        return frozenset([*self.get_hypernyms(word), *self._hyponyms.get(word, ())])

    def _parse_title(self, text: str) -> ParsedTitle:
        if "specified" in text or "without" in text:
            text = _NEGATED_LIST.sub(lambda match: match[0].replace(",", ""), _IRRELEVANT_DETAIL.sub("", text))
        unbracketed = _remove_brackets(text)
        words = self.extract_words(unbracketed)
        negated_words = [word for word in words if word.startswith(NEGATED_PREFIX)]
        required_words = words.difference(negated_words) if negated_words else words
        return ParsedTitle(required_words, words if unbracketed == text else words | self.extract_words(text))


def _remove_brackets(text: str) -> str:
    return _BRACKETED_TEXT.sub(" ", text) if "(" in text or "[" in text else text


def _compile_tables(paths: Paths) -> bytes:
    """Return the JSON form of the tables at `paths`, with every word in canonical form."""
    rows = list(read_rows(paths, _parse_row, ("role", "words"), ("means",)))
    synonyms = {
        phrase_key(phrase): phrase_key(target) for role, phrases, target in rows if role == "same" for phrase in phrases
    }
    canonicalize_phrase = Canonicalizer(synonyms).canonicalize_phrase
    roles: dict[str, list[str]] = {role: [] for role in _ROLES}
    parents: dict[str, set[str]] = defaultdict(set)
    topics: dict[str, tuple[str, ...]] = {}
    for role, phrases, target in rows:
        if role == "topic":
            topics |= {phrase_key(phrase)[0]: phrase_key(target) for phrase in phrases}
        elif role != "same":
            words = [canonicalize_phrase(phrase)[0] for phrase in phrases]
            roles[role] += words
            for word in words:
                parents[word].update(phrase_key(target))
    hypernyms = {word: _find_hypernyms(word, parents) for word in parents if parents[word]}
    hyponyms = defaultdict(list)
    for word, depths in hypernyms.items():
        for hypernym in list(depths)[1:]:
            hyponyms[hypernym].append(word)
    return orjson.dumps(
        {
            "synonyms": [*synonyms.items()],
            "roles": roles,
            "topics": topics,
            "hypernyms": hypernyms,
            "hyponyms": hyponyms,
        }
    )


def _find_hypernyms(word: str, parents: dict[str, set[str]]) -> dict[str, int]:
    depths, queue = {word: 0}, [word]
    for hyponym in queue:
        for hypernym in sorted(parents.get(hyponym, set()) - depths.keys()):
            depths[hypernym] = depths[hyponym] + 1
            queue.append(hypernym)
    return depths


def _parse_row(role: str, words: str, target: str) -> tuple[str, list[str], str]:
    if role not in _ROLES:
        raise ValueError(f"invalid role '{role}'. {suggest(role, _ROLES)}")
    if role in ("same", "kind", "topic") and not phrase_key(target):
        raise ValueError(f"the role '{role}' requires a value in the `means` column")
    return role, [phrase for phrase in words.split(";") if any(map(str.isalnum, phrase))], target


load_vocabulary = resource(Vocabulary)
