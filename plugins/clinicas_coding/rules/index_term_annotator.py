"""The `index-terms` annotator."""

import re
from bisect import bisect_left, bisect_right
from collections.abc import Sequence
from functools import cached_property
from itertools import compress, count, filterfalse

from clinicas import BatchAnnotator, Document, Tokens
from clinicas.text import SpanLists
from clinicas_coding.rules.base import IndexCoder
from clinicas_coding.rules.device_complications import ComplicationFinder, load_complication_finder
from clinicas_coding.rules.statement import CONCLUSION_SECTIONS, VISIT_REASON_SECTIONS, find_sentence_body, find_span
from clinicas_coding.rules.statement_matcher import MAX_STATEMENT_TOKENS, StatementMatcher, load_statement_matcher
from clinicas_coding.rules.synonyms import CONTINUATION
from clinicas_coding.rules.term_index import AnchoredTerms, Description
from clinicas_types import Concept, Mention, Section, Sentence, Token

_MAX_DISTANCE = 8
_OFFSETS = sorted(range(-_MAX_DISTANCE, _MAX_DISTANCE + 1), key=abs, reverse=True)
_STATEMENT_SECTIONS = CONCLUSION_SECTIONS | VISIT_REASON_SECTIONS
_CLAUSE_ENDS = {",", ":", ";", "–"}
_ESSENTIAL_TITLE_WORD = re.compile(r"^Encounter|\bnot(?= carried out| resuscitate)")
"""Matching treats these words as optional, but "Vaccination" is not the title "Immunization not carried out"."""


def _ends_clause(tokens: Tokens, index: int) -> bool:
    """The hyphen in "pre-op" does not: "pre" would match the acronym PRES."""
    if tokens.words[index] == "-" and 0 < index < len(tokens) - 1:
        return tokens.ends[index - 1] + 1 < tokens.begins[index + 1]
    return tokens.words[index] in _CLAUSE_ENDS


class IndexTermAnnotator(BatchAnnotator, IndexCoder):
    """Adds mentions for the terms of the coding index that no other step found, such as "former smoker".

    The words of a term may occur in any order, as in "the aorta is mildly tortuous".
    """

    name = "index-terms"
    only_finds = True
    needs = (Token, Sentence)
    gives = (Mention, Concept)

    @cached_property
    def _terms(self) -> AnchoredTerms:
        return self.term_index.load_anchored_terms()

    @cached_property
    def _statement_matcher(self) -> StatementMatcher:
        return load_statement_matcher(self.code_book, self.term_index, self.vocabulary)

    @cached_property
    def _complication_finder(self) -> ComplicationFinder:
        return load_complication_finder(self.vocabulary)

    def annotate_batch(self, docs: Sequence[Document]) -> None:
        for doc, canonical in zip(docs, self.vocabulary.canonicalizer.canonicalize_documents(docs), strict=True):
            get_indexes = doc.tokens.get_overlapping_indexes
            covered = {index for mention in doc.mentions for span in mention.spans for index in get_indexes(*span)}
            self._annotate_complications(doc, covered)
            sentences = doc.get_spans(Sentence)
            for section in doc.select(Section):
                if section.name in _STATEMENT_SECTIONS:
                    self._annotate_statements(doc, canonical, section, sentences, covered)
            self._annotate_terms(doc, canonical, sentences, covered)

    def _annotate_complications(self, doc: Document, covered: set[int]) -> None:
        """Add a mention for each complication of a device that has none, with the device if that has none either."""
        for item in self._complication_finder.find_complications(doc):
            span = item.span if covered.isdisjoint(item.span) and not item.has_own_code else item.term
            if covered.isdisjoint(span):
                covered.update(span)
                self._add_mention(doc, *doc.tokens.get_offsets(span.start, span.stop), item.code)

    def _annotate_statements(
        self, doc: Document, canonical: list[str], section: Section, sentences: SpanLists, covered: set[int]
    ) -> None:
        """Add a mention for each sentence, or first clause, that has none and consists of the words of one code."""
        tokens, (begins, ends) = doc.tokens, sentences
        for number in range(bisect_left(begins, section.begin), bisect_right(ends, section.end)):
            sentence = tokens.get_overlapping_indexes(begins[number], ends[number])
            body = find_sentence_body(tokens, sentence, section)[:MAX_STATEMENT_TOKENS]
            clause_stop = next((index for index in body if _ends_clause(tokens, index)), body.stop)
            for span in dict.fromkeys([body, range(body.start, clause_stop)]):
                if span and covered.isdisjoint(span) and self._may_match(canonical, span):
                    begin, end = tokens.get_offsets(span.start, span.stop)
                    text = doc.text[begin:end].rstrip(" .;,")
                    if code := self._find_code(text):
                        covered.update(span)
                        self._add_mention(doc, begin, begin + len(text), code)

    def _may_match(self, canonical: list[str], span: range) -> bool:
        """Return a necessary condition for `_find_code` that does not require parsing the text of `span`."""
        splits_phrase = canonical[span.stop : span.stop + 1] == [CONTINUATION]
        return splits_phrase or self._statement_matcher.find_match_limit(canonical, span.start, span.stop) == span.stop

    def _find_code(self, text: str) -> str | None:
        if not (match := self._statement_matcher.match_text(text)):
            return None
        (code, code_words), description = match.codes[0], match.description
        if not self.vocabulary.extract_unbracketed_words(text) <= code_words | description.words:
            return None
        essential = description.is_restricted and _ESSENTIAL_TITLE_WORD.search(self.code_book[code].title)
        return None if essential and essential[0].lower() not in text.lower() else code

    def _add_mention(self, doc: Document, begin: int, end: int, code: str) -> None:
        entry = self.code_book.get(code)
        concept = Concept(begin, end, name=entry.title if entry else None, origin=self.step)
        doc.add(Mention(begin, end, concept=concept, source=self.step))

    def _annotate_terms(self, doc: Document, canonical: list[str], sentences: SpanLists, covered: set[int]) -> None:
        """Add a mention for each index term whose tokens are not in `covered`."""
        tokens, terms = doc.tokens, self._terms
        for anchor in filterfalse(covered.__contains__, compress(count(), map(terms.anchors.__contains__, canonical))):
            start, stop = max(anchor - _MAX_DISTANCE, 0), anchor + _MAX_DISTANCE + 1
            for term in terms.find_terms(canonical[anchor], canonical[start:stop]):
                indexes = self._locate_term(term, canonical, anchor)
                if indexes and covered.isdisjoint(indexes):
                    begin, end = tokens.get_offsets(indexes.start, indexes.stop)
                    if (sentence := find_span(sentences, begin)) and end <= sentence[1]:
                        covered.update(indexes)
                        self._add_mention(doc, begin, end, term.reference.code)

    def _locate_term(self, term: Description, canonical: list[str], anchor: int) -> range | None:
        """Return the token range of `term` nearest to `anchor`, if only fillers and modifiers separate its words."""
        farthest_first = [anchor + offset for offset in _OFFSETS if 0 <= anchor + offset < len(canonical)]
        nearest_indexes = {word: index for index in farthest_first for word in canonical[index].split()}
        indexes = [nearest_indexes[word] for word in term.words]
        start, stop = min(indexes), max(indexes) + 1
        while canonical[stop : stop + 1] == [CONTINUATION]:
            stop += 1
        gap_words = set(" ".join(canonical[start:stop]).split()) - term.words - self.vocabulary.fillers
        return range(start, stop) if gap_words <= self.vocabulary.modifiers else None
