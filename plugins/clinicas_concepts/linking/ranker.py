"""Rank candidate ids with a log-linear model."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from math import exp
from typing import NamedTuple

from clinicas import Memo
from clinicas_concepts.lexicon.entry import Entry
from clinicas_concepts.linking.candidates import Candidate, CandidateGenerator, CandidateMap, HeldOut
from clinicas_concepts.linking.discontinuous_mentions import CONJUNCTIONS, JOINERS
from clinicas_concepts.linking.feature_names import IN_DOCUMENT, LONG_FORM_IN_DOCUMENT, UNKNOWN_BIAS
from clinicas_concepts.linking.id_mapping import NO_CONCEPT_ID, SEPARATOR, UMLS, split_id
from clinicas_concepts.linking.mention_normalizer import NormalizedMention
from clinicas_concepts.linking.model import Model
from clinicas_concepts.linking.name_index import NameIndex
from clinicas_concepts.linking.rule_linker import RuleLinker, Words
from clinicas_types import Concept, Mention

FeaturesById = dict[str, dict[str, float]]

UNKNOWN = " "
"""The label for any id that is not a candidate."""

_SHARING_BONUS = 0.1
_MAX_CANDIDATES = 12
_CACHE_SIZE = 1_500
_MAX_CONJUNCTS = 6
_MAX_CONTEXT_SIZE = 20


class Prediction(NamedTuple):
    id: str
    probability: float
    entry: Entry | None = None


class Ranker:
    def __init__(self, model: Model, index: NameIndex, rule_linker: RuleLinker) -> None:
        self.weights = model.weights
        self._generator = CandidateGenerator(model, index)
        self._rule_linker = rule_linker
        self._has_composite_ids = any(SEPARATOR in id for _, id, _ in model.names)
        self._get_entry = Memo(self._generator.id_mapper.find_entry, 10_000).__getitem__
        self._get_top_candidates = Memo(self._find_top_candidates, _CACHE_SIZE).__getitem__

    def predict_id(self, query: NormalizedMention, candidates: CandidateMap, held_out: HeldOut = ()) -> Prediction:
        return self._predict_composite(query, held_out) or self._predict_best(candidates)

    def generate_candidates(
        self, queries: Sequence[NormalizedMention], held_out: HeldOut = ()
    ) -> Iterator[tuple[NormalizedMention, CandidateMap]]:
        """Yield the candidates of each distinct mention, with features from the other mentions of the document."""
        distinct = list(dict.fromkeys(queries))
        mentions_by_id: dict[str, list[Words]] = defaultdict(list)
        for query in distinct:
            for id in self._get_baseline_ids(query, held_out):
                mentions_by_id[id].append(query.words)
        for query in distinct:
            candidates = dict(self._get_candidates(query, held_out))
            for id in candidates.keys() & mentions_by_id.keys():
                if others := [words for words in mentions_by_id[id][:_MAX_CONTEXT_SIZE] if words != query.words]:
                    candidates[id] = Candidate(dict(candidates[id].features), candidates[id].entry)
                    has_long_form = any(_is_short_form(query.words, words) for words in others)
                    candidates[id].add_features({IN_DOCUMENT: 1, LONG_FORM_IN_DOCUMENT: has_long_form})
            yield query, candidates

    def create_concept(self, prediction: Prediction, mention: Mention, origin: str) -> Concept:
        """Return a Concept with the corpus id, and the name, types and codes from the lexicon."""
        ids = split_id(prediction.id)
        entries = [prediction.entry] if prediction.entry else list(filter(None, map(self._get_entry, ids)))
        cuis = [f"{UMLS}:{entry.cui}" for entry in entries if entry.cui not in (None, *ids)]
        return Concept(
            mention.begin,
            mention.end,
            cui=prediction.id,
            name="; ".join(entry.name for entry in entries) or None,
            semantic_types=tuple(dict.fromkeys(type_id for entry in entries for type_id in entry.semantic_types)),
            codes=tuple(dict.fromkeys([*(code for entry in entries for code in entry.codes), *cuis])),
            score=round(prediction.probability, 3),
            origin=origin,
            lexicon=entries[0].lexicon if entries else None,
        )

    def _get_candidates(self, query: NormalizedMention, held_out: HeldOut) -> CandidateMap:
        return self._generator.generate_ids(query, held_out) if held_out else self._get_top_candidates(query)

    def _find_top_candidates(self, query: NormalizedMention) -> CandidateMap:
        candidates = self._generator.generate_ids(query)
        ranked = sorted(candidates.items(), key=lambda item: -self._compute_score(item[1].features))
        return dict(ranked[:_MAX_CANDIDATES])

    def _compute_score(self, features: dict[str, float]) -> float:
        return sum([self.weights.get(key, 0) * value for key, value in features.items()])

    def _get_baseline_ids(self, query: NormalizedMention, held_out: HeldOut) -> list[str]:
        if id_counts := self._generator.count_corpus_ids(query.words, held_out):
            return [max(id_counts, key=id_counts.__getitem__)]
        return self._generator.id_mapper.get_ids(query.link.entry) if query.link else []

    def _predict_best(self, candidates: CandidateMap) -> Prediction:
        if not candidates:
            return Prediction(NO_CONCEPT_ID, 0)
        scores = {id: self._compute_score(features) for id, features in collect_features(candidates).items()}
        max_score = max(scores.values())
        total = sum(exp(score - max_score) for score in scores.values())
        best = max(candidates, key=scores.__getitem__)
        return Prediction(best, exp(scores[best] - max_score) / total, candidates[best].entry)

    def _predict_composite(self, query: NormalizedMention, held_out: HeldOut) -> Prediction | None:
        """Predict one id per conjunct of "breast and ovarian cancer", if the corpus has composite ids."""
        words = query.words
        if not self._has_composite_ids or CONJUNCTIONS.isdisjoint(words):
            return None
        if self._generator.count_corpus_ids(words, held_out) or self._rule_linker.link_equivalent(words):
            return None
        best, best_score = None, 0.0
        for parts, shares_words in _iterate_splits(words):
            queries = [NormalizedMention(part, part, self._rule_linker.link_nearest(part)) for part in parts]
            predictions = [self._predict_best(self._get_candidates(part, held_out)) for part in queries]
            ids = dict.fromkeys(part for id, *_ in predictions if id for part in split_id(id))
            probability = sum(prediction.probability for prediction in predictions) / len(predictions)
            if ids and (score := probability + _SHARING_BONUS * shares_words) > best_score:
                best, best_score = Prediction(SEPARATOR.join(ids), probability), score
        return best


def collect_features(candidates: CandidateMap) -> FeaturesById:
    return {id: candidate.features for id, candidate in candidates.items()} | {UNKNOWN: {UNKNOWN_BIAS: 1}}


def _is_short_form(short: Words, long: Words) -> bool:
    """Return whether `short` is a proper subset of `long`, or consists of its initials."""
    return set(short) < set(long) or (len(short) == 1 and set(short[0]) <= {word[0] for word in long})


def _iterate_splits(words: Words) -> Iterator[tuple[list[Words], bool]]:
    """Yield `(conjuncts, shares_words)`: with a shared suffix, with a shared prefix, and unchanged."""
    conjuncts: list[Words] = [()]
    for word in words:
        if word in JOINERS:
            conjuncts.append(())
        else:
            conjuncts[-1] += (word,)
    conjuncts = list(filter(None, conjuncts))
    if not 1 < len(conjuncts) <= _MAX_CONJUNCTS:
        return
    first, last = conjuncts[0], conjuncts[-1]
    for index in range(1, len(last)):
        yield [*(conjunct + last[index:] for conjunct in conjuncts[:-1]), last], True
    for index in range(len(first) - 1, 0, -1):
        yield [first, *(first[:index] + conjunct for conjunct in conjuncts[1:])], True
    yield conjuncts, False
