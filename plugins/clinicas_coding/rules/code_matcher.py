"""Matches one mention and its context to a code."""

from collections.abc import Iterator
from functools import lru_cache
from typing import NamedTuple

from clinicas import Memo
from clinicas_coding.code_book import ICD9, ICD10, CodeBook
from clinicas_coding.rules.mention_context import ContextExtractor, MentionContext
from clinicas_coding.rules.refinement import CodeRefiner, RefinedCode
from clinicas_coding.rules.rule_tables import CodeReference, RuleTables
from clinicas_coding.rules.statement_matcher import StatementMatch
from clinicas_coding.rules.term_index import CURATED_ORIGINS, NO_CODE, Description, TermIndex
from clinicas_coding.rules.vocabulary import NEGATED_PREFIX, SIDES, Vocabulary, Words

CONCEPT_LINK = "concept link"
_MAX_QUERY_WORDS = 40
_RESTRICTED_ATTRIBUTES = {"pregnancy", "newborn", "unlisted"}

# The probability that each lookup strategy gives the right code for a statement.
_EXACT_SCORE, RULE_SCORE, _CONCEPT_NAME_SCORE, _SHARED_SITE_SCORE = 0.96, 0.9, 0.86, 0.76
_CONCEPT_LINK_SCORE, _HEAD_WORD_SCORE = 0.66, 0.56

# Score components, relative to 1 for an exact word match.
_HYPERNYM_WEIGHT = 0.6
_SIDE_WEIGHT = 0.25
_TIE_BREAK_WEIGHT = 0.001
_CURATED_BONUS = 0.3


class CodeQuery(NamedTuple):
    context: MentionContext
    topic: tuple[str, ...] = ()
    """The body site of the whole report."""
    concept_name: str = ""
    concept_codes: tuple[str, ...] = ()


class CodeMatch(NamedTuple):
    reference: CodeReference
    base_code: str
    """The code before refinement."""
    condition: str
    """`base_code` in ICD-10-CM, where "CHF" and "heart failure" have the same code."""
    context_words: Words
    code_words: Words
    """The words that the code expresses."""
    reason: str
    assumed_details: tuple[str, ...]
    score: float


class CodeMatcher:
    def __init__(
        self,
        code_book: CodeBook,
        term_index: TermIndex,
        vocabulary: Vocabulary,
        tables: RuleTables,
        refiner: CodeRefiner,
        extractor: ContextExtractor,
    ) -> None:
        self._code_book, self._vocabulary, self._tables = code_book, vocabulary, tables
        self._refiner, self._extractor = refiner, extractor
        self._find_subsets = term_index.find_subsets
        self._references = Memo[str, CodeReference](lambda code: CodeReference(code, code_book.map_to_icd10(code)))
        self._convert_statement_match = lru_cache(4096)(self._convert_match)
        self._specific_words = vocabulary.sites | vocabulary.detail_words | vocabulary.strict_words
        self.find_matches = Memo(self._find_matches, 12_000).__getitem__

    def match_with_words(self, query: CodeQuery, *words: str) -> tuple[CodeMatch, ...]:
        """Return the matches that `query` would have with `words` next to its mention."""
        context = query.context._replace(nearby_words=(*words, *query.context.nearby_words))
        return self.find_matches(query._replace(context=context))

    def match_code(self, code: str, reason: str, context: Words = frozenset()) -> tuple[CodeMatch, ...]:
        """Return the matches of a `code` that a rule gives, refined by `context`."""
        if not (base_code := self._code_book.resolve_nearest(code)):
            return ()
        template = CodeMatch(
            CodeReference(base_code, base_code), base_code, base_code, context, frozenset(), reason, (), RULE_SCORE
        )
        return self._apply_codes(template, self._refiner.refine_code(base_code, context))

    def refine_matches(self, matches: tuple[CodeMatch, ...], words: Words, reason: str = "") -> tuple[CodeMatch, ...]:
        """Return `matches` with `words` added to their context. `reason` is appended where the code changes."""
        refined: list[CodeMatch] = []
        for match in matches:
            context = match.context_words | self._vocabulary.add_hypernyms(words)
            codes = self._refiner.refine_code(match.reference.code, context)
            suffix = reason * (codes[0].code != match.reference.code)
            refined += self._apply_codes(match._replace(context_words=context, reason=match.reason + suffix), codes)
        return tuple(refined)

    def convert_statement_match(self, match: StatementMatch, context: MentionContext) -> tuple[CodeMatch, ...]:
        """Return the code matches of a whole statement, whose first mention has `context`."""
        return self._convert_statement_match(match, self._vocabulary.past_cues.intersection(context.nearby_words))

    def has_attribute(self, match: CodeMatch, attribute: str) -> bool:
        return attribute in self._tables.get_rules(match.reference).attributes

    def is_symptom(self, match: CodeMatch) -> bool:
        return self._tables.get_rules(match.reference).is_symptom

    def is_unspecified(self, match: CodeMatch) -> bool:
        return bool(match.assumed_details) or "nspecified" in self._code_book[match.reference.code].title

    def _convert_match(self, match: StatementMatch, past_cues: Words) -> tuple[CodeMatch, ...]:
        context = match.context_words | past_cues if past_cues else match.context_words
        return self._convert_description(match.description, match.codes, context, _EXACT_SCORE)

    def _find_matches(self, query: CodeQuery) -> tuple[CodeMatch, ...]:
        for description, words, score in self._run_lookups(query):
            if description:
                matches = self._build_matches(description, words, score)
                return matches + self._match_adjunct(query.context, description) if matches else ()
        return ()

    def _match_adjunct(self, context: MentionContext, description: Description) -> tuple[CodeMatch, ...]:
        """Return the matches of an adjective that has a separate code, as in "metastatic breast cancer"."""
        words = context.mention_words + context.nearby_words[:1]
        if self._vocabulary.adjuncts.isdisjoint(words):
            return ()
        adjunct = next(filter(self._vocabulary.adjuncts.__contains__, words))
        if adjunct in self._vocabulary.add_hypernyms(description.words):
            return ()
        nearby = tuple([word for word in context.nearby_words if word not in description.words])
        best = self._find_description(MentionContext((adjunct,)), nearby)
        return self._build_matches(best, (*best.words, *nearby), _SHARED_SITE_SCORE) if best else ()

    def _run_lookups(self, query: CodeQuery) -> Iterator[tuple[Description | None, tuple[str, ...], float]]:
        """Yield the result, context words and score of each lookup strategy, the most reliable first."""
        vocabulary, context = self._vocabulary, query.context
        mention_words, nearby, shared = context.mention_words, context.nearby_words, context.shared_sites
        needs_site = context.head_word in vocabulary.topic_dependent_words
        if needs_site and vocabulary.sites.isdisjoint(mention_words + nearby):
            nearby += query.topic
        words = mention_words + nearby
        description = self._find_description(context, nearby)
        concept = self._parse_concept(query) if description and nearby and len(mention_words) == 1 else None
        if description and concept and len(concept.mention_words) > 1:
            # Only the expansion of "MDD" matches the title of the recurrent disorder.
            expanded = self._find_description(concept, nearby)
            if expanded and expanded.words.intersection(nearby) > description.words.intersection(nearby):
                yield expanded, concept.mention_words + words, _EXACT_SCORE
        yield description, words, _EXACT_SCORE
        concept = self._parse_concept(query)
        if concept and concept.mention_words != mention_words:
            yield self._find_description(concept, words), concept.mention_words + words, _CONCEPT_NAME_SCORE
        if shared:
            yield self._find_description(context, nearby + shared), words + shared, _SHARED_SITE_SCORE
        if concept and query.concept_codes:
            concept_words = concept.mention_words + words
            yield self._find_linked_code(query.concept_codes, concept_words), concept_words, _CONCEPT_LINK_SCORE
        if len(mention_words) > 1:
            yield self._find_description(context, nearby, head_only=True), words, _HEAD_WORD_SCORE

    def _parse_concept(self, query: CodeQuery) -> MentionContext | None:
        """Return the parsed concept name, unless it adds a detail, such as malignancy, to a vague mention."""
        vocabulary, context = self._vocabulary, query.context
        if not query.concept_name or vocabulary.is_vague(context.mention_words):
            return None
        concept = self._extractor.parse_concept_name(query.concept_name)
        if context.head_word not in vocabulary.vague_words:
            return concept
        context_words = vocabulary.add_hypernyms(context.mention_words + context.nearby_words)
        return concept if vocabulary.detail_words.intersection(concept.mention_words) <= context_words else None

    def _find_description(
        self, context: MentionContext, nearby: tuple[str, ...], head_only: bool = False
    ) -> Description | None:
        """Return the highest-scoring description that covers the mention, or its head word if `head_only`."""
        words = (context.mention_words + nearby)[:_MAX_QUERY_WORDS]
        implied_words = self._vocabulary.add_hypernyms(words)
        mention_words = self._vocabulary.add_hypernyms(context.mention_words)
        entries = [
            entry
            for entry in self._find_subsets(implied_words)
            if (matched := entry.words & mention_words)
            and self._covers_mention(entry, matched, context, nearby, head_only)
        ]
        if len(entries) > 1:
            entries.sort(key=lambda entry: (self._score_description(entry, words), entry.reference), reverse=True)
        for entry in entries:
            code = entry.reference.code
            # Refinement never fails for a code that has a default leaf.
            if code == NO_CODE or self._code_book.resolve_billable(code) or self._refine_entry(entry, implied_words):
                return entry
        return None

    def _refine_entry(self, entry: Description, context: Words) -> list[RefinedCode]:
        node = entry.reference.code
        return self._refiner.refine_code(self._code_book.resolve_billable(node) or node, context)

    def _covers_mention(
        self, entry: Description, matched: Words, context: MentionContext, nearby: tuple[str, ...], head_only: bool
    ) -> bool:
        """Return whether `entry`, of which the mention implies the words `matched`, is a name of its condition."""
        vocabulary = self._vocabulary
        implied = vocabulary.add_hypernyms(entry.words)
        unmatched = [
            word
            for word in context.mention_words
            if not (word in implied or word in vocabulary.qualifiers or word.startswith(NEGATED_PREFIX))
            and matched.isdisjoint(vocabulary.get_hypernyms(word))
        ]
        is_strict = entry.words - vocabulary.qualifiers <= vocabulary.strict_words
        if is_strict and (unmatched or not vocabulary.sites.isdisjoint(context.mention_words + nearby[:1])):
            return False
        if head_only:
            # The site disambiguates a vague word, so the description must retain it and add only modifiers.
            has_same_site = vocabulary.sites.isdisjoint(unmatched) and entry.words - matched <= vocabulary.modifiers
            return context.head_word not in ("", *unmatched) and (has_same_site or not vocabulary.is_vague(matched))
        return not unmatched

    def _score_description(self, entry: Description, words: tuple[str, ...]) -> float:
        """Return the coverage of `words` by `entry`. Distant words and matches through a hypernym score less."""
        vocabulary, score = self._vocabulary, _CURATED_BONUS * (entry.origin in CURATED_ORIGINS)
        implied = vocabulary.add_hypernyms(entry.words)
        for distance, word in enumerate(words):
            if depths := [depth for hypernym, depth in vocabulary.get_hypernyms(word).items() if hypernym in implied]:
                weight = _SIDE_WEIGHT if word in SIDES else _HYPERNYM_WEIGHT ** min(depths)
                score += weight + _TIE_BREAK_WEIGHT * (10 * len(depths) - distance)
        return score

    def _find_linked_code(self, concept_codes: tuple[str, ...], words: tuple[str, ...]) -> Description | None:
        """Return the closest of `concept_codes` whose title adds no site or detail to `words`."""
        code_book, context = self._code_book, self._vocabulary.add_hypernyms(words)
        scores = {}
        for link in concept_codes:
            system, _, linked_code = link.partition(":")
            icd9 = code_book.resolve_nearest(linked_code) if (system, code_book.system) == ("ICD9CM", ICD9) else None
            if code := code_book.map_from_icd10(linked_code) if system == "ICD10CM" else icd9:
                reference = self._references[code]
                title = self._refiner.get_title(code).required_words
                restrictions = self._tables.get_rules(reference).attributes & _RESTRICTED_ATTRIBUTES
                if (title & self._specific_words) | restrictions <= context:
                    description = Description(title & context, reference, CONCEPT_LINK)
                    scores[description] = len(title & context) - len(title - context) / 10
        return max(scores, key=scores.__getitem__, default=None)

    def _build_matches(self, description: Description, words: tuple[str, ...], score: float) -> tuple[CodeMatch, ...]:
        context = self._vocabulary.add_hypernyms(words)
        codes = self._refine_entry(description, context) if description.reference.code != NO_CODE else []
        return self._convert_description(description, codes, context, score) if codes else ()

    def _convert_description(
        self, description: Description, codes: list[RefinedCode], context: Words, score: float
    ) -> tuple[CodeMatch, ...]:
        (code, code_words), past_cues = codes[0], self._vocabulary.past_cues
        base_code = self._code_book.resolve_billable(description.reference.code) or code
        if not past_cues.isdisjoint(context):
            # An "old granuloma" is still present.
            term_words = description.words if description.origin in CURATED_ORIGINS else frozenset()
            context -= (term_words | self._refiner.get_title(code).words) & past_cues
        reason = f"{description.origin} of {base_code} ({', '.join(sorted(description.words))})"
        if code != base_code and (details := context & code_words - description.words):
            reason += f", refined by the note's words ({', '.join(sorted(details))})"
        reference = self._references[base_code]
        condition = reference.icd10
        if self._code_book.system != ICD10:
            reference = CodeReference(base_code, description.reference.icd10)
        template = CodeMatch(reference, base_code, condition, context, description.words, reason, (), score)
        return self._apply_codes(template, codes)

    def _apply_codes(self, template: CodeMatch, codes: list[RefinedCode]) -> tuple[CodeMatch, ...]:
        """Return a copy of `template` for each of `codes`."""
        reference, base_code, condition, context, code_words, reason, _, score = template
        return tuple(
            [
                CodeMatch(
                    reference if code == reference.code else self._references[code],
                    base_code,
                    condition,
                    context,
                    code_words | words,
                    reason,
                    self._refiner.find_assumed_details(code, context),
                    score,
                )
                for code, words in codes
            ]
        )
