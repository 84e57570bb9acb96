"""Finds the attributes that other clauses separate from their condition: "CKD, creatinine 1.6, stage 3a"."""

import re
from collections.abc import Iterator
from itertools import groupby

from clinicas_coding.rules.code_matcher import CodeMatcher
from clinicas_coding.rules.refinement import CodeRefiner
from clinicas_coding.rules.statement import Note, Statement
from clinicas_coding.rules.synonyms import DASH
from clinicas_coding.rules.vocabulary import BILATERAL, LEFT, RIGHT, SIDES, Vocabulary

_REASON = ", with details from a later clause"
_SEPARATORS = {",", ";", "(", ")", ":", DASH}
_UNITS = frozenset({"cm", "mm", "%"})
_CONTINUATION = re.compile(r"\W*(?:(?:[\w ]+: )?(?:this|it) is )?([^.:]*)(?:\.|$)")
"""The next sentence, without a subject that refers to the condition. Any other heading begins a new topic."""
_EAR_SIDES = frozendict(AD=RIGHT, AS=LEFT, AU=BILATERAL)
_EAR_CODES = ("H6", "H7", "H8", "H9")
_TOPIC_CHANGES = {"post", "history", "hx", "prior", "previous", "due", "from", "versus", "vs"}
"""A later attribute belongs to another condition or to a procedure."""
_MAX_TOKENS = 40


class AttributeCollector:
    def __init__(self, vocabulary: Vocabulary, matcher: CodeMatcher, refiner: CodeRefiner) -> None:
        self._vocabulary, self._matcher, self._refiner = vocabulary, matcher, refiner
        self._terminators = _TOPIC_CHANGES | vocabulary.narrative_words | vocabulary.hedges
        self._strict_mentions = {(word,) for word in vocabulary.strict_words}

    def add_attributes(self, note: Note, problem: Statement, stop: int) -> None:
        """Refine the code of `problem` with the attributes between its mention and the token index `stop`."""
        matcher, matches = self._matcher, problem.matches
        words = tuple(dict.fromkeys(self._generate_attributes(note, problem, stop)))
        if not words or (matches and matches[0].context_words.issuperset(words)):
            return
        # A new lookup can reach a neighboring category, from B19 to B18 for chronic hepatitis C.
        is_from_mention = matches == matcher.find_matches(problem.query)
        found = matcher.match_with_words(problem.query, *words) if is_from_mention else ()
        if not found or (matches and found[0].reference.icd10[:2] != matches[0].reference.icd10[:2]):
            problem.matches = matcher.refine_matches(matches, frozenset(words), _REASON)
        elif not matches or found[0].reference != matches[0].reference:
            problem.matches = tuple([match._replace(reason=match.reason + _REASON) for match in found])

    def _generate_attributes(self, note: Note, problem: Statement, stop: int) -> Iterator[str]:
        """Yield the words of each clause that consists of attributes and measurements, unless it has a second side."""
        vocabulary, start = self._vocabulary, problem.extent.stop
        stop = min(stop, start + _MAX_TOKENS)
        if problem.has_code(*_EAR_CODES):
            yield from filter(None, map(_EAR_SIDES.get, note.doc.tokens.words[start : min(stop, start + 3)]))
        excluded = vocabulary.past_cues if SIDES.isdisjoint(problem.words) else vocabulary.past_cues | SIDES
        for clause in self._generate_clauses(note, problem, stop):
            words = vocabulary.filter_content(clause)
            if not _UNITS.isdisjoint(clause):
                words = [word for word in words if not (word[0].isdigit() or word in _UNITS or word == "x")]
            if excluded.isdisjoint(words) and self._are_attributes(problem, words):
                yield from words

    def _are_attributes(self, problem: Statement, words: list[str]) -> bool:
        """Return whether `words` are modifiers, words of the code's category, or one word of an index term."""
        if problem.query.context.mention_words in self._strict_mentions and self._vocabulary.sites.issuperset(words):
            return False  # "hypertension" and a later "lung" are no pulmonary hypertension
        others = set(words) - self._vocabulary.modifiers
        if not (others and problem.matches):
            return not others
        if any(word[0].isdigit() for word in others):
            return False  # a count, as in "2 exacerbations"
        if others <= self._refiner.get_relevant_words(problem.matches[0].reference.code):
            return True
        matches = self._matcher.match_with_words(problem.query, *words) if len(words) == 1 else ()
        return any(others <= match.code_words for match in matches)

    def _generate_clauses(self, note: Note, problem: Statement, stop: int) -> Iterator[list[str]]:
        """Yield the clauses after the mention, then those of a next sentence like "Severe" or "This is severe"."""
        sentence_stop = min(problem.sentence.stop, stop)
        rest = note.get_words(problem.extent.stop, sentence_stop)
        match = _CONTINUATION.match(" ".join(note.get_words(sentence_stop, stop)))
        following = match[1].split() if match else []
        for is_separator, group in groupby([*rest, ",", *following], _SEPARATORS.__contains__):
            if not self._terminators.isdisjoint(clause := list(group)):
                return
            if not is_separator:
                yield clause
