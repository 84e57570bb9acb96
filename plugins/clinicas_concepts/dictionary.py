"""Dictionary lookup."""

import re
from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property
from itertools import chain, repeat
from operator import itemgetter
from pathlib import Path
from typing import Any

from pydantic import model_validator

from clinicas import BatchAnnotator, ConceptInfo, DataPath, Document, Sources, TypeName, Types
from clinicas.document import MentionColumns, get_blocked_terms, get_token_columns
from clinicas.text import build_overlap_test, collect_offsets
from clinicas_concepts.annotation_factory import AnnotationFactory
from clinicas_concepts.concept_annotator import ConceptAnnotator
from clinicas_concepts.lexicon.entry import SHORTHAND_PREFIX, Entry
from clinicas_concepts.lexicon.lexicon import Lexicon
from clinicas_concepts.lexicon.loader import open_lexicon
from clinicas_concepts.misspellings import Spellings
from clinicas_concepts.term_matcher import TermMatcher
from clinicas_concepts.word_sense import remove_other_senses
from clinicas_types import Abbreviation, Medication, Offsets, Section, Sentence, Token

Match = tuple[int, int, Entry]

# In "anti-HIV", the disorder is only the target of a drug or antibody.
_ANTI_PREFIXES = ("anti-", "Anti-", "ANTI-", "anti–")
_COPULA = re.compile(r"\s+(?:is|are|remains?|appears?)\s+(?:\w+\s+)?(?=\w+$)", re.IGNORECASE)


class Dictionary(BatchAnnotator, ConceptAnnotator):
    """Annotates the terms of lexicons with their concepts, using the longest match."""

    name = "dictionary"
    only_finds = True
    needs = (Token, Sentence)

    type: TypeName | None = None
    """Add this annotation type instead of concepts and mentions. Term table columns set its features."""
    builtin_lexicon: DataPath | None = None
    """The file that `builtin` stands for in `lexicons`. By default, the disorder lexicon."""
    shared_lexicons: Sources = ()
    """The pipeline's disorder lexicons. Of their custom terms, only those with one of `semantic_types` are used."""

    @model_validator(mode="before")
    @classmethod
    def _omit_builtin_lexicon(cls, values: Any) -> Any:
        """The built-in lexicon has disorders, so it is not added to the lexicons of another `type`."""
        has_other_type = isinstance(values, dict) and values.get("type") and not values.get("builtin_lexicon")
        if has_other_type and isinstance(values.get("lexicons"), Path | Sequence):
            return {**values, "lexicons": {"only": values["lexicons"]}}
        return values

    def outputs(self) -> Types:
        return (self.type,) if self.type else super().outputs()

    @cached_property
    def _matcher(self) -> TermMatcher:
        has_disorder_lexicon = "builtin" in self.lexicons and not self.builtin_lexicon
        correct_word = Spellings.read_builtin().correct_word if has_disorder_lexicon else str
        return TermMatcher(self.lexicon, self._is_selected, correct_word)

    def _is_selected(self, entry: Entry) -> bool:
        is_shared = any(isinstance(path, Path) and path.name == entry.lexicon for path in self.shared_lexicons)
        return self.selector.matches_entry(entry) and bool(entry.semantic_types or not is_shared)

    @cached_property
    def lexicon(self) -> Lexicon:
        builtin = self.builtin_lexicon or "builtin"
        lexicon = open_lexicon(tuple(builtin if source == "builtin" else source for source in self.lexicons))
        if all(source == "builtin" for source in self.shared_lexicons):
            return lexicon
        return lexicon.with_custom_stores(open_lexicon(self.shared_lexicons))

    @cached_property
    def _factory(self) -> AnnotationFactory | None:
        return AnnotationFactory(self.type, self.lexicon, self.step) if self.type else None

    def get_concept_descendants(self, reference: str) -> list[ConceptInfo]:
        """A drug class that is no term of the lexicon, such as `vasodilator`, is a concept too."""
        concepts = super().get_concept_descendants(reference)
        if concepts or self.type is not Medication:
            return concepts
        cells = {entry.features.get("drugclasses", "") for entry in self.lexicon}
        classes = {name.strip().lower() for cell in cells for name in re.split("[;|]", cell) if name}
        return [ConceptInfo(reference, [reference])] if reference.lower() in classes else []

    def annotate_batch(self, docs: Sequence[Document]) -> None:
        texts, sentences = [doc.text for doc in docs], [doc.get_spans(Sentence) for doc in docs]
        matches_by_doc = self._matcher.find_matches(texts, get_token_columns(docs), sentences)
        abbreviations_by_doc = [doc.select(Abbreviation) for doc in docs]
        entries = self._matcher.find_suffix_terms({item.expansion for item in chain(*abbreviations_by_doc)})
        for doc, token_matches, abbreviations in zip(docs, matches_by_doc, abbreviations_by_doc, strict=True):
            tokens = doc.tokens
            token_matches = remove_other_senses(doc, self._split_shorthand(token_matches))
            matches = [(tokens.begins[start], tokens.ends[stop - 1], entry) for start, stop, entry in token_matches]
            blocked = {(start, stop): entry.lexicon for start, stop, entry in token_matches if entry.blocked}
            if blocked and not self.type:
                get_blocked_terms(doc).update(blocked)
            if abbreviations:
                matches = _apply_abbreviations(matches, abbreviations, entries)
            if matches:
                self._add_matches(doc, matches)

    def _add_matches(self, doc: Document, matches: list[Match]) -> None:
        text = doc.text
        # An unrecognized heading may be an item of a problem list: "HYPERTENSION:".
        if headings := [section for section in doc.select(Section) if section.body and section.name != "other"]:
            in_heading = collect_offsets((section.begin + 1, section.begin + section.body + 1) for section in headings)
            matches = [match for match in matches if match[1] not in in_heading]
        matches = [match for match in matches if not (match[2].blocked or text.endswith(_ANTI_PREFIXES, 0, match[0]))]
        if self._factory:
            if existing := doc.select(self._factory.annotation_type):
                is_covered = build_overlap_test((annotation.begin, annotation.end) for annotation in existing)
                matches = [match for match in matches if not is_covered(match[0], match[1])]
            doc.extend([self._factory.create_annotation(*match) for match in matches])
        elif matches:
            spans = [_split_at_copula(text, begin, end) for begin, end, _ in matches]
            columns = MentionColumns(self.step, spans, [entry for _, _, entry in matches], [{}] * len(matches))
            if not (self.mentions and "all" not in self.semantic_types and doc.defer_mentions(columns)):
                concepts = [entry.create_concept(begin, end, self.step) for begin, end, entry in matches]
                self.add_concepts(doc, zip(spans, concepts, repeat(False)))

    def _split_shorthand(self, matches: Iterable[Match]) -> Iterator[Match]:
        """Replace a match such as "n/v/d" with one match per letter. The entry's parents are the letters' concepts."""
        for match in matches:
            start, stop, entry = match
            if not entry.id.startswith(SHORTHAND_PREFIX):
                yield match
                continue
            for index, part in zip(range(start, stop, 2), map(self.lexicon.get_entry, entry.parents), strict=False):
                if part:
                    yield index, index + 1, part


def _apply_abbreviations(
    matches: list[Match], abbreviations: list[Abbreviation], entries_by_expansion: dict[str, Entry]
) -> list[Match]:
    """Return `matches` with the abbreviations that the note defines overriding the lexicon, except in longer terms."""
    expansions = {(abbreviation.begin, abbreviation.end): abbreviation.expansion for abbreviation in abbreviations}
    matches = [match for match in matches if match[:2] not in expansions]
    is_covered = build_overlap_test(match[:2] for match in matches)
    for (begin, end), expansion in expansions.items():
        if (entry := entries_by_expansion.get(expansion)) and not is_covered(begin, end):
            matches.append((begin, end, entry))
    return sorted(matches, key=itemgetter(0, 1))


def _split_at_copula(text: str, begin: int, end: int) -> tuple[Offsets, ...]:
    """Return the spans of a match. For "heart is mildly enlarged", these are the subject and the last word."""
    if text.count(" ", begin, end) > 1 and (copula := _COPULA.search(text, begin, end)):
        return (begin, copula.start()), (copula.end(), end)
    return ((begin, end),)
