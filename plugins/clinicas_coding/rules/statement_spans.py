"""The token ranges over which the statement of a mention may extend."""

from bisect import bisect_right
from collections.abc import Iterator

from clinicas import Memo
from clinicas_coding.rules.mention_context import ContextExtractor
from clinicas_coding.rules.statement import DIAGNOSIS_SECTIONS, Note, Statement
from clinicas_coding.rules.statement_matcher import MAX_STATEMENT_TOKENS, StatementMatcher
from clinicas_coding.rules.synonyms import BOUNDARY, CONTINUATION
from clinicas_coding.rules.vocabulary import Vocabulary, Words

_MAX_CLAUSES = 5
_LIST_SEPARATORS = {",", "and", "(", ")", "/"}


class SpanGenerator:
    """Omits the spans whose words no single category can account for."""

    def __init__(self, vocabulary: Vocabulary, extractor: ContextExtractor, matcher: StatementMatcher) -> None:
        self._vocabulary, self._extractor, self._matcher = vocabulary, extractor, matcher
        narrative_words = vocabulary.narrative_words - vocabulary.link_words
        self._narrative_tokens = narrative_words | {BOUNDARY + word for word in narrative_words}
        self._has_content = Memo[str, bool](
            lambda token: bool(vocabulary.filter_content(token.replace(BOUNDARY, "").split()))
        )

    def generate_spans(
        self, note: Note, statement: Statement, previous: Statement | None
    ) -> Iterator[tuple[range, Words | None]]:
        """Yield the candidate token ranges, longest first, each with the words that its code must account for."""
        canonical, sentence, extent = note.canonical, statement.sentence, statement.extent
        min_start = max(sentence.start, previous.extent.stop) if previous else sentence.start
        limits = {}  # for each start of a span, its maximum stop
        if statement.section in DIAGNOSIS_SECTIONS:
            if not previous:
                limits[sentence.start] = self._matcher.find_match_limit(canonical, sentence.start, sentence.stop)
                if limits[sentence.start] == sentence.stop:
                    yield sentence, None
            if (clause_start := _find_clause_start(canonical, extent.start, min_start)) not in limits:
                limits[clause_start] = self._matcher.find_match_limit(canonical, clause_start, sentence.stop)
        elif not statement.matches:
            return
        stops = self._find_clause_stops(canonical, extent.stop, sentence.stop)
        link_count = self._count_linked_clauses(canonical, stops[:-1]) if statement.matches else 0
        max_stop = max([stops[link_count] if link_count else 0, *limits.values()])
        for index in reversed(range(bisect_right(stops, max_stop))):
            stop = stops[index]
            clause_start = stops[index - 1] if index else extent.start
            if not any(map(self._has_content.__getitem__, canonical[clause_start:stop])):
                continue
            for start, limit in limits.items():
                if stop <= limit:
                    yield range(start, stop), None
            if 0 < index <= link_count:
                words = frozenset(statement.query.context.mention_words) - self._vocabulary.qualifiers
                words |= self._extractor.find_head_words(note.get_words(clause_start, stop))
                if self._matcher.find_categories(words):
                    yield range(self._find_modifier_start(canonical, extent.start, min_start), stop), words

    def _find_clause_stops(self, canonical: list[str], start: int, stop: int) -> list[int]:
        """Return the end of each clause from `start` to `stop`, or to the first narrative word."""
        stops: list[int] = []
        for index in range(start, min(stop, start + MAX_STATEMENT_TOKENS)):
            token = canonical[index]
            if token in self._narrative_tokens:
                return [*stops, index]
            if token.startswith(BOUNDARY):
                stops.append(index)
                if len(stops) > _MAX_CLAUSES:
                    return stops
        return [*stops, stop]

    def _find_modifier_start(self, canonical: list[str], start: int, min_start: int) -> int:
        """Return the index of the first of the modifiers that directly precede `start`."""
        while start > min_start and self._is_modifier(canonical[start - 1]):
            start -= 1
        return start

    def _is_modifier(self, token: str) -> bool:
        return token == CONTINUATION or self._vocabulary.modifiers.issuperset(token.split())

    def _count_linked_clauses(self, canonical: list[str], boundaries: list[int]) -> int:
        """Return how many of the clauses that begin at `boundaries` state a complication or cause of the condition."""
        count = 0
        for number, index in enumerate(boundaries, 1):
            word = canonical[index].partition(" ")[0].removeprefix(BOUNDARY)
            if word in self._vocabulary.link_words or (count and word in _LIST_SEPARATORS):
                count = number
            elif word != ",":
                break
        return count


def _find_clause_start(canonical: list[str], start: int, min_start: int) -> int:
    while start > min_start and not canonical[start - 1].startswith(BOUNDARY):
        start -= 1
    return start
