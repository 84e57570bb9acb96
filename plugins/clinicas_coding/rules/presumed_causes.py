"""The conditions in the history that the classification presumes to cause a problem (guideline I.A.15)."""

import re
from bisect import bisect_right
from itertools import takewhile

from clinicas_coding.rules.rule_tables import CodeRules, RuleTables
from clinicas_coding.rules.statement import Note, Statement
from clinicas_coding.rules.vocabulary import Vocabulary
from clinicas_types import Sentence

_OTHER_CAUSE = re.compile(
    r"\b(?:no[nt][- ]?(?:diabetic|hypertensive)|unrelated|related to|due to|caused by|secondary to|2/2|attribut\w+"
    r"|induced|idiopathic|from)\b",
    re.IGNORECASE,
)
_PLAN_WORDS = frozenset({"on", "continue", "start", "increase", "will", "plan", "check", "refer"})
_MAX_DISCUSSION_CHARACTERS = 150
_MAX_TRAILING_TOKENS = 10


class CausePresumer:
    def __init__(self, vocabulary: Vocabulary, tables: RuleTables) -> None:
        self._vocabulary, self._tables = vocabulary, tables
        self._neutral_words = vocabulary.modifiers | vocabulary.status_cues

    def find_underlying(self, note: Note, sources: list[Statement], problems: list[Statement]) -> set[Statement]:
        """Return the `sources` that have a combination code with one of `problems` that has no stated cause."""
        candidates = [
            source
            for source in sources
            if "underlying" in self._get_rules(source).attributes and source.section != "social_history"
            if "pregnancy" not in note.get_words(source.extent.stop, source.extent.stop + 3)
        ]
        if not candidates:
            return set()
        combinations = self._tables.combinations
        rows = {
            row
            for problem in problems
            if not self._may_have_other_cause(note, problem)
            for row in self._get_rules(problem).secondary_rows
            if combinations[row].result_code and not combinations[row].required_text
        }
        return {source for source in candidates if rows & self._get_rules(source).primary_rows}

    def _get_rules(self, statement: Statement) -> CodeRules:
        return self._tables.get_rules(statement.matches[0].reference)

    def _may_have_other_cause(self, note: Note, problem: Statement) -> bool:
        """Return whether more than its status and treatment follows `problem`, or its discussion names a cause."""
        vocabulary, extent = self._vocabulary, problem.extent
        following = note.get_words(extent.stop, min(extent.stop + _MAX_TRAILING_TOKENS, problem.sentence.stop))
        words = vocabulary.filter_content(list(takewhile(lambda word: word not in _PLAN_WORDS, following)))
        known_words = self._neutral_words | problem.matches[0].code_words
        if problem.cause or not problem.is_initial or any(word.isalpha() and word not in known_words for word in words):
            return True
        (begins, ends), begin = note.doc.get_spans(Sentence), problem.mention.begin
        index = max(bisect_right(begins, begin) - 1, 0)
        stop = min(ends[min(index + 1, len(ends) - 1)], begin + _MAX_DISCUSSION_CHARACTERS)
        return bool(_OTHER_CAUSE.search(note.doc.text, max(begins[index], begin - _MAX_DISCUSSION_CHARACTERS), stop))
