"""Extends each statement from its mention over the longest text that a single code accounts for."""

from clinicas import Memo, phrase_key
from clinicas_coding.code_book import CodeBook
from clinicas_coding.rules.code_matcher import CodeMatcher
from clinicas_coding.rules.mention_context import ContextExtractor
from clinicas_coding.rules.statement import AFFIRMED, CONCLUSION_SECTIONS, Note, Statement
from clinicas_coding.rules.statement_matcher import StatementMatch, StatementMatcher
from clinicas_coding.rules.statement_spans import SpanGenerator
from clinicas_coding.rules.term_index import TITLE
from clinicas_coding.rules.vocabulary import BILATERAL, NEGATED_PREFIX, SIDES, Vocabulary, Words
from clinicas_types import Mention


class StatementExtender:
    def __init__(
        self,
        code_book: CodeBook,
        vocabulary: Vocabulary,
        extractor: ContextExtractor,
        matcher: CodeMatcher,
        statement_matcher: StatementMatcher,
    ) -> None:
        self._code_book, self._vocabulary = code_book, vocabulary
        self._matcher, self._statement_matcher = matcher, statement_matcher
        self._generate_spans = SpanGenerator(vocabulary, extractor, statement_matcher).generate_spans
        self._non_diagnostic_cues = vocabulary.generic_cues | vocabulary.advice_cues
        self._phrase_words = Memo[str, Words](lambda phrase: frozenset(phrase_key(phrase)), 5000)

    def extend_statements(self, note: Note) -> None:
        for statements in note.sentences:
            for index, statement in enumerate(statements):
                if statement.extent and not statement.combined_code:
                    self._extend_statement(note, statements, index)

    def _extend_statement(self, note: Note, statements: list[Statement], index: int) -> None:
        statement = statements[index]
        for span, essential_words in self._generate_spans(note, statement, statements[index - 1] if index else None):
            match = self._statement_matcher.match_text(note.get_text(span.start, span.stop), essential_words)
            if not match:
                continue
            members = [other for other in statements[index : index + len(span)] if other.extent.start < span.stop]
            if self._is_compatible(match, span, members, note):
                self._apply_match(match, span, members, note)
                return

    def _is_compatible(self, match: StatementMatch, span: range, members: list[Statement], note: Note) -> bool:
        """Return whether `match` retains what the mention alone gives, and uses no denied or doubted condition."""
        head = members[0]
        if head.matches:
            if self._loses_details(match, head):
                return False
            if len(members) > 1 and head.mention.pieces and self._is_separate_injury(match, head):
                return False  # "wrist and hand contusion" is not one contusion of the arm
            # Only an official title replaces the two codes of a mention such as "metastatic breast cancer".
            if head.matches[0].base_code != head.matches[-1].base_code and match.description.origin != TITLE:
                return False
        elif not head.words <= match.context_words:
            return False
        if self._vocabulary.is_vague(match.accounted_words) and (
            span != head.sentence or head.section not in CONCLUSION_SECTIONS
        ):
            return False
        return len(members) == 1 or all(
            other.mention.affirmed == head.mention.affirmed or self._expresses_cues(match, other.mention, span, note)
            for other in members[1:]
            if self._expresses_condition(match, other)
        )

    def _loses_details(self, match: StatementMatch, statement: Statement) -> bool:
        """Return whether `match` omits a stated word that the current code of `statement` expresses."""
        add_hypernyms, query = self._vocabulary.add_hypernyms, statement.query
        words = statement.matches[0].code_words - match.codes[0].words
        if not (words := words and words - add_hypernyms(match.accounted_words)):
            return False
        return not words.isdisjoint(add_hypernyms(statement.words.union(query.context.shared_sites, query.topic)))

    def _expresses_condition(self, match: StatementMatch, statement: Statement) -> bool:
        words = frozenset(statement.query.context.mention_words) - self._vocabulary.qualifiers
        negated_words = {NEGATED_PREFIX + word for word in words}
        return bool(words) and words <= match.accounted_words and negated_words.isdisjoint(match.accounted_words)

    def _expresses_cues(self, match: StatementMatch, mention: Mention, span: range, note: Note) -> bool:
        """Return whether every cue of `mention` is part of the code's title."""
        begin, end = note.doc.tokens.get_offsets(span.start, span.stop)
        code, title_words = match.codes[0]
        for cue in mention.cues:
            if cue.begin < begin or end < cue.end:
                return False
            if words := self._vocabulary.parse_title(cue.text).words:
                if not words <= title_words | match.description.words:
                    return False
            elif not self._phrase_words[cue.text] <= self._phrase_words[self._code_book[code].title]:
                return False
        return bool(mention.cues)

    def _apply_match(self, match: StatementMatch, span: range, members: list[Statement], note: Note) -> None:
        head = members[0]
        head.matches = self._matcher.convert_statement_match(match, head.query.context)
        head.is_complete = span == head.sentence
        if head.mention.cues and self._expresses_cues(match, head.mention, span, note):
            head.assertion = AFFIRMED
        if not self._non_diagnostic_cues.isdisjoint(match.accounted_words):
            head.query = head.query._replace(context=head.query.context._replace(is_generic=False, is_advice=False))
        code = match.codes[0].code
        for other in members[1:]:
            if self._is_separate_injury(match, other):
                continue
            if self._expresses_condition(match, other) or (head.is_complete and other.mention.affirmed):
                head.evidence += other.evidence
                other.combined_code = code
                if other.mention.affirmed and self._needs_separate_code(code, other):
                    sides = match.context_words & SIDES if other.words.isdisjoint(SIDES) else frozenset()
                    other.matches = self._matcher.refine_matches(other.matches, sides - {BILATERAL} or sides)
                    other.combined_code = ""

    def _is_separate_injury(self, match: StatementMatch, statement: Statement) -> bool:
        """Return True for the second injury of "ACL sprain with meniscus tear", although both are of the knee."""
        sites = self._vocabulary.sites.intersection(statement.query.context.mention_words)
        return statement.has_code("S") and not sites <= self._vocabulary.add_hypernyms(match.codes[0].words)

    def _needs_separate_code(self, code: str, statement: Statement) -> bool:
        """Return whether a note of `code` in the tabular list asks for the code of `statement` as well."""
        code_sets = self._code_book.get_additional_codes(code), self._code_book.get_code_first(code)
        codes = [match.reference.code for match in statement.matches if match.reference.code[:3] != code[:3]]
        return any(other in code_set for other in codes for code_set in code_sets)
