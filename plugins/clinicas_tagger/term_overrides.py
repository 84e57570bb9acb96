"""Per-term overrides from a small corpus. From a few occurrences, a CRF learns the context more than the term."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Annotated

from pydantic import Field

from clinicas import Phrases
from clinicas.text import collect_offsets
from clinicas_tagger.label_encoding import decode_labels
from clinicas_tagger.tagger_input import Fragments, Predictions, TaggerInput

_MIN_OCCURRENCES = 2
_MIN_AGREEMENT = 2 / 3


@dataclass(frozen=True)
class TermOverrides:
    probabilities: Annotated[dict[str, float], Field(alias="chances")] = field(default_factory=dict)
    """The probability of being annotated, for terms that were consistently annotated or consistently not."""

    def with_examples(self, examples: Sequence[tuple[TaggerInput, str]]) -> TermOverrides:
        annotated_counts = Counter(_get_term(item, gold) for item, labels in examples for gold in decode_labels(labels))
        dictionary_terms = {_get_term(item, term) for item, _ in examples for term in item.term_fragments.values()}
        matcher = Phrases((term.split(), term) for term in sorted({*annotated_counts, *dictionary_terms}))
        unannotated_counts = Counter(
            term
            for tagger_input, labels in examples
            for sentence in tagger_input.sentences
            for start, stop, term in matcher.find(tagger_input.tokens.norms, sentence)
            if not labels[start:stop].strip("O")
        )
        probabilities = dict(self.probabilities)
        for term, occurrence_count in (annotated_counts + unannotated_counts).items():
            probabilities.pop(term, None)
            probability = (annotated_counts[term] + 1) / (occurrence_count + 2)
            # A dictionary term gets no positive override: the dictionary checks its context, and this class does not.
            is_accepted = probability > _MIN_AGREEMENT and term not in dictionary_terms
            if occurrence_count >= _MIN_OCCURRENCES and (is_accepted or probability < 1 - _MIN_AGREEMENT):
                probabilities[term] = round(probability, 3)
        return TermOverrides(probabilities)

    @cached_property
    def _accepted_terms(self) -> Phrases[float]:
        return Phrases((term.split(), value) for term, value in self.probabilities.items() if value > 0.5)

    def apply_overrides(self, predictions: Predictions, tagger_input: TaggerInput) -> None:
        """Remove rejected terms, and add accepted ones unless an overlapping prediction extends beyond them."""
        for fragments in list(predictions):
            if self.probabilities.get(_get_term(tagger_input, fragments), 1) < 0.5:
                del predictions[fragments]
        prediction_by_token = {index: fragments for fragments in predictions for index in collect_offsets(fragments)}
        for sentence in tagger_input.sentences:
            for start, stop, probability in self._accepted_terms.find(tagger_input.tokens.norms, sentence):
                competitors = {
                    prediction_by_token[index] for index in range(start, stop) if index in prediction_by_token
                }
                if all(start <= fragments[0][0] and fragments[-1][1] <= stop for fragments in competitors):
                    for fragments in competitors:
                        del predictions[fragments]
                    predictions[((start, stop),)] = probability


def _get_term(tagger_input: TaggerInput, fragments: Fragments) -> str:
    return " ".join(tagger_input.get_norms(fragments))
