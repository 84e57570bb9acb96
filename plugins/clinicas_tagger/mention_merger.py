"""Merging of the tagger's predictions with a document's existing mentions."""

from collections import defaultdict
from collections.abc import Container, Iterable
from dataclasses import dataclass
from itertools import chain

from clinicas.document import get_blocked_terms
from clinicas.text import collect_offsets, iterate_offsets
from clinicas_tagger.tagger_input import Fragments, Predictions, TaggerInput
from clinicas_tagger.vocabulary import Vocabulary
from clinicas_types import Mention


@dataclass(frozen=True)
class MentionMerger:
    """Only built-in dictionary terms can be replaced. Other mentions are retained, and no new one overlaps them."""

    step: str
    keep_dictionary: bool
    threshold: float
    vocabulary: Vocabulary | None

    def merge_predictions(self, tagger_input: TaggerInput, predictions: Predictions) -> None:
        terms = tagger_input.term_fragments
        if self.keep_dictionary and set(terms.values()).issuperset(predictions):
            return
        replaceable = {term: fragments for term, fragments in terms.items() if self._is_replaceable(term)}
        new_fragments = predictions.keys() - replaceable.values()
        accepted = [item for item in sorted(new_fragments) if self._is_accepted(tagger_input, item, predictions[item])]
        if self.keep_dictionary and not accepted:
            return
        removed, added = self._resolve_overlaps(tagger_input, accepted, replaceable)
        if not self.keep_dictionary:
            predicted_tokens = collect_offsets(chain.from_iterable(new_fragments))
            for term, fragments in replaceable.items():
                term.score = predictions.get(fragments, term.score)
                if predicted_tokens.isdisjoint(iterate_offsets(fragments)):
                    removed.add(term)
        tagger_input.doc.remove(*[term for term in removed if terms[term] not in predictions])
        mentions = [
            Mention.from_spans(tagger_input.to_spans(fragments), score=predictions[fragments], source=self.step)
            for fragments in added
        ]
        tagger_input.doc.extend_unchecked(mentions, [piece for mention in mentions for piece in mention.pieces])

    def _resolve_overlaps(
        self, tagger_input: TaggerInput, candidates: list[Fragments], replaceable: Container[Mention]
    ) -> tuple[set[Mention], list[Fragments]]:
        """Return the terms that `candidates` replace, and those of `candidates` to add."""
        candidate_tokens = collect_offsets(chain.from_iterable(candidates))
        fragments_by_mention, mentions_by_token = {}, defaultdict[int, list[Mention]](list)
        for mention in tagger_input.doc.mentions:
            fragments = tagger_input.term_fragments.get(mention) or tagger_input.to_fragments(mention.spans)
            for start, stop in fragments:
                for index in range(start, stop):
                    if index in candidate_tokens:
                        fragments_by_mention[mention] = fragments
                        mentions_by_token[index].append(mention)

        def get_tokens(mentions: Iterable[Mention]) -> set[int]:
            return collect_offsets([fragment for mention in mentions for fragment in fragments_by_mention[mention]])

        replaced, added = set[Mention](), []
        for fragments in candidates:
            tokens = collect_offsets(fragments)
            competitors = {mention for index in tokens for mention in mentions_by_token.get(index, ())}
            overlapped = {mention for mention in competitors if mention in replaceable}
            if self.keep_dictionary and overlapped:
                term_tokens = get_tokens(overlapped)
                truncates_term, joins_terms = term_tokens - tokens, len(overlapped) > 1 and term_tokens == tokens
                if truncates_term or joins_terms:
                    continue
            if protected := competitors - overlapped:
                # On a second run, the dictionary has restored the terms that the first run replaced.
                is_duplicate = fragments in (
                    fragments_by_mention[other] for other in protected if other.source == self.step
                )
                replaced.update(
                    term for term in overlapped if is_duplicate or get_tokens([term]) <= get_tokens(protected)
                )
            else:
                replaced |= overlapped
                added.append(fragments)
        return replaced, added

    def _is_replaceable(self, term: Mention) -> bool:
        is_built_in = term.concept is None or term.concept.lexicon in (None, "builtin")
        return is_built_in and not (self.keep_dictionary and term.pieces)

    def _is_accepted(self, tagger_input: TaggerInput, fragments: Fragments, confidence: float) -> bool:
        if confidence < self.threshold or self._is_blocked(tagger_input, fragments):
            return False
        return not self.vocabulary or self.vocabulary.is_allowed(tagger_input.get_norms(fragments))

    def _is_blocked(self, tagger_input: TaggerInput, fragments: Fragments) -> bool:
        if len(fragments) > 1 or not (lexicon := get_blocked_terms(tagger_input.doc).get(fragments[0])):
            return False
        # "Non-tender" is blocked as a concept, but is a negated finding.
        return lexicon != "builtin" or (self.keep_dictionary and tagger_input.get_norms(fragments)[0] != "non")
