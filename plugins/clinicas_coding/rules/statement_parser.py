"""Parses the sentences of a note into diagnostic statements."""

from collections import Counter
from itertools import groupby, pairwise
from operator import attrgetter

from clinicas import Document
from clinicas_coding.rules.code_matcher import CodeMatcher, CodeQuery
from clinicas_coding.rules.mention_context import ContextExtractor, MentionContext
from clinicas_coding.rules.statement import Note, Statement, find_sentence_body, find_span
from clinicas_coding.rules.vocabulary import SIDES, Vocabulary
from clinicas_types import Mention, Section, Sentence

_MIN_CONCEPT_SCORE = 0.9
_MAX_SENTENCE_TOKENS = 200
"""A longer sentence is parsed in segments, which bounds the work per statement."""
_LOCALIZED_CODES = ("I82", "L0", "M", "S")
_SHARED_MODIFIERS = (SIDES, {"acute", "chronic", "recurrent"}, {"proximal", "distal", "shaft"})
_VISIT_SECTIONS = {"assessment", "assessment_and_plan", "diagnosis", "history_of_present_illness"}


class StatementParser:
    """Creates a statement for each mention, and links those of one sentence."""

    def __init__(
        self, vocabulary: Vocabulary, extractor: ContextExtractor, matcher: CodeMatcher, assumes_study: bool
    ) -> None:
        self._vocabulary, self._extractor, self._matcher = vocabulary, extractor, matcher
        self._assumes_study = assumes_study
        self._location_words = vocabulary.sites | SIDES

    def create_note(self, doc: Document, canonical: list[str]) -> Note:
        """Return the note of `doc` with an uncoded statement for each mention."""
        sections = {section.name for section in doc.select(Section)}
        has_study_sections = "findings" in sections or {"indication", "impression"} <= sections
        is_study = self._assumes_study or (has_study_sections and sections.isdisjoint(_VISIT_SECTIONS))
        note = Note(doc, canonical, sections, is_study)
        note.statements = self._create_statements(note)
        note.sentences = [list(group) for _, group in groupby(note.statements, attrgetter("sentence"))]
        return note

    def match_mentions(self, note: Note) -> None:
        """Code each statement from its mention and the modifiers of that."""
        for statement in note.statements:
            statement.matches = self._matcher.find_matches(statement.query)

    def link_statements(self, note: Note) -> None:
        for statements in note.sentences:
            for first, second in pairwise(statements):
                self._link_statements(note, first, second)

    def _create_statements(self, note: Note) -> list[Statement]:
        doc, tokens, statements = note.doc, note.doc.tokens, []
        topic = self._find_topic(tokens.norms) if note.is_study else ()
        sentences, find_section = doc.get_spans(Sentence), note.find_section
        location = None
        for mention in doc.select(Mention):
            begin, end = mention.begin, mention.end
            sentence, section = find_span(sentences, begin) or (begin, end), find_section(begin)
            if location != (sentence, section):
                location = sentence, section
                limits = tokens.get_overlapping_indexes(*sentence)
                body, section_name = find_sentence_body(tokens, limits, section), section.name if section else ""
            extent = tokens.get_overlapping_indexes(begin, end)
            context = self._extractor.extract_context(doc.text, tokens, note.canonical, mention, extent, limits)
            query, segment = _build_query(mention, context, topic), _find_segment(body, extent)
            statements.append(Statement(mention, query, section_name, segment, extent, (), mention, [*mention.spans]))
        return statements

    def _find_topic(self, norms: list[str]) -> tuple[str, ...]:
        """Return the most frequent body site in `norms`: the default site of a word such as "nodule"."""
        counts = Counter(filter(None, map(self._vocabulary.topics.get, norms)))
        return counts.most_common(1)[0][0] if counts else ()

    def _link_statements(self, note: Note, first: Statement, second: Statement) -> None:
        words = note.get_words(first.extent.stop, second.extent.start)
        is_vague = self._vocabulary.is_vague(second.query.context.mention_words)
        if not self._vocabulary.cause_words.isdisjoint(words):
            first.cause = second
            self._locate_cause(first, second)
        elif first.mention.pieces or second.mention.pieces:
            self._share_modifiers(first, second)
        elif first.extent.stop == second.extent.start and first.matches and is_vague:
            second.combined_code = first.matches[0].reference.code  # as in "mallet finger deformity"
        elif first.has_code("C") and second.has_code("C79"):
            return  # "breast cancer with metastasis" is no metastasis to the breast
        elif "with" in words[-3:] and second.matches and second.words.isdisjoint(self._location_words):
            # As in "ulcer of the right foot with cellulitis".
            matches = self._matcher.match_with_words(second.query, *sorted(first.words & self._location_words))
            if matches and matches[0].reference.code[:3] == second.matches[0].reference.code[:3]:
                second.matches = matches

    def _locate_cause(self, symptom: Statement, cause: Statement) -> None:
        """Give the cause in "right hip pain due to osteoarthritis" the location of its symptom."""
        location = symptom.words & self._location_words
        is_symptom = symptom.matches and self._matcher.is_symptom(symptom.matches[0])
        if location and is_symptom and cause.words.isdisjoint(self._location_words):
            matches = self._matcher.match_with_words(cause.query, *sorted(location))
            if matches and matches[0].reference.icd10.startswith(_LOCALIZED_CODES):
                cause.matches = matches

    def _share_modifiers(self, first: Statement, second: Statement) -> None:
        """Apply the leading modifiers of "acute frontal and maxillary sinusitis" to the second mention too."""
        if second.extent.start >= first.extent.stop:
            return
        groups = [group for group in _SHARED_MODIFIERS if second.words.isdisjoint(group)]
        if words := [word for group in groups for word in sorted(first.words & group)]:
            second.matches = self._matcher.match_with_words(second.query, *words) or second.matches


def _find_segment(body: range, extent: range) -> range:
    """Return the segment of the sentence `body`, of about _MAX_SENTENCE_TOKENS at most, that includes `extent`."""
    if body.start <= extent.start < extent.stop <= body.stop <= body.start + _MAX_SENTENCE_TOKENS:
        return body
    start = extent.start - max(extent.start - body.start, 0) % _MAX_SENTENCE_TOKENS
    return range(start, max(min(body.stop, start + _MAX_SENTENCE_TOKENS), extent.stop))


def _build_query(mention: Mention, context: MentionContext, topic: tuple[str, ...]) -> CodeQuery:
    if (concept := mention.concept) and concept.name and concept.score >= _MIN_CONCEPT_SCORE:
        return CodeQuery(context, topic, concept.name, tuple(concept.codes))
    return CodeQuery(context, topic)
