"""Train the ranker. Each document is ranked with its own names held out."""

from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray
from scipy.optimize import minimize
from scipy.sparse import csr_array

from clinicas_concepts.lexicon.lexicon import Lexicon
from clinicas_concepts.linking import feature_names
from clinicas_concepts.linking.candidates import CandidateMap, LabeledName
from clinicas_concepts.linking.id_mapping import NO_CONCEPT_ID, SEPARATOR, IdMapper, learn_id_prefixes, split_id
from clinicas_concepts.linking.mention_normalizer import NormalizedMention
from clinicas_concepts.linking.model import Model
from clinicas_concepts.linking.ranker import UNKNOWN, FeaturesById, Prediction, Ranker, collect_features

INITIAL_WEIGHTS = {
    feature_names.CORPUS_MATCH: 6.0,
    feature_names.RULE_SCORE: 4.0,
    feature_names.RULE_EXACT: 1.0,
    feature_names.LEXICON_COSINE: 3.0,
    feature_names.CORPUS_COSINE: 2.0,
    feature_names.UNKNOWN_BIAS: 5.0,
}
"""The prior: prefer the corpus id, then the rule linker's. Weights from a small corpus stay near it."""

_L2_PENALTY = 0.5
_LEXICAL_L2_PENALTY = 2.0
"""L2 regularization toward the prior, which is stronger for lexical features."""
_MIN_WEIGHT = 0.01
_ERROR_COST = 0.1
"""The cost of a wrong concept relative to no concept; a correct one gains 1."""

Floats = NDArray[np.float64]


@dataclass
class TrainingExample:
    """One document's gold mentions."""

    labels: list[tuple[NormalizedMention, str]]

    @cached_property
    def queries(self) -> list[NormalizedMention]:
        return [query for query, _ in self.labels]

    @cached_property
    def names(self) -> set[LabeledName]:
        return {
            (" ".join(words), id) for query, id in self.labels for words in (query.surface_words, query.words) if words
        }


def initialize_model(examples: Sequence[TrainingExample], previous: Model | None, lexicon: Lexicon) -> Model:
    """Return a model with the names of `examples` and `previous`, and the initial weights."""
    labels = [(id, query.link and query.link.entry) for example in examples for query, id in example.labels]
    id_prefixes = learn_id_prefixes(labels)
    names = Counter(name for example in examples for name in example.names)
    if previous and (not id_prefixes or not previous.id_prefixes or set(id_prefixes) & set(previous.id_prefixes)):
        id_prefixes = list(dict.fromkeys([*id_prefixes, *previous.id_prefixes]))
        inherited = previous.names
    elif previous:
        source, target = IdMapper(previous.id_prefixes, lexicon), IdMapper(id_prefixes, lexicon)
        inherited = list(_translate_names(previous, source, target))
    else:
        inherited = []
    corrected = {words for words, _ in names}
    for words, id, count in inherited:
        if words not in corrected or (words, id) in names:
            names[words, id] += count
    rows = [(words, id, count) for (words, id), count in sorted(names.items())]
    return Model(spellings=id_prefixes, names=rows, weights=previous.weights if previous else INITIAL_WEIGHTS)


def _translate_names(model: Model, old: IdMapper, new: IdMapper) -> Iterator[tuple[str, str, int]]:
    for words, id, count in model.names:
        ids = [
            next((other for entry in old.find_entries(part) for other in new.get_ids(entry)), None)
            for part in split_id(id)
        ]
        if all(ids):
            yield words, SEPARATOR.join(filter(None, ids)), count


def fit_model(
    model: Model, ranker: Ranker, examples: Sequence[TrainingExample], progress: Callable[[int, int], None]
) -> Model:
    """Return `model` with fitted weights and threshold."""
    generated: list[tuple[TrainingExample, dict[NormalizedMention, CandidateMap]]] = []
    for completed_count, example in enumerate(examples, 1):
        generated.append((example, dict(ranker.generate_candidates(example.queries, example.names))))
        progress(completed_count, len(examples))
    instances = [
        (collect_features(candidates[query]), id if id in candidates[query] else UNKNOWN)
        for example, candidates in generated
        for query, id in dict.fromkeys(example.labels)
    ]
    ranker.weights = _fit_weights(instances, model.weights)
    predictions = [
        (ranker.predict_id(query, candidates[query], example.names), id)
        for example, candidates in generated
        for query, id in example.labels
    ]
    return model.model_copy(update={"weights": ranker.weights, "threshold": _fit_threshold(predictions)})


def _fit_weights(instances: Sequence[tuple[FeaturesById, str]], prior: dict[str, float]) -> dict[str, float]:
    """Return maximum likelihood weights, regularized toward `prior`."""
    rows = [row for options, _ in instances for row in options.values()]
    keys = sorted({key for row in rows for key in row} | prior.keys())
    column = {key: index for index, key in enumerate(keys)}
    values = [float(value) for row in rows for value in row.values()]
    columns = [column[key] for row in rows for key in row]
    features = csr_array((values, columns, np.cumsum([0, *map(len, rows)])), shape=(len(rows), len(keys)))
    is_gold = np.array([id == label for options, label in instances for id in options])
    sizes = np.array([len(options) for options, _ in instances])
    starts = np.cumsum(sizes) - sizes
    prior_weights = np.array([prior.get(key, 0) for key in keys], float)
    penalties = np.array([_L2_PENALTY if key.isidentifier() else _LEXICAL_L2_PENALTY for key in keys])

    def compute_loss(weights: Floats) -> tuple[float, Floats]:
        scores = features @ weights
        scores -= np.repeat(np.maximum.reduceat(scores, starts), sizes)
        log_probabilities = scores - np.repeat(np.log(np.add.reduceat(np.exp(scores), starts)), sizes)
        penalty_gradient = penalties * (weights - prior_weights)
        loss = penalty_gradient @ (weights - prior_weights) / 2 - log_probabilities[is_gold].sum()
        return loss, penalty_gradient + (np.exp(log_probabilities) - is_gold) @ features

    fitted = minimize(compute_loss, prior_weights, jac=True, method="L-BFGS-B", options={"maxiter": 100}).x
    weights = zip(keys, fitted.tolist(), strict=True)
    return {key: round(weight, 3) for key, weight in weights if abs(weight) >= _MIN_WEIGHT}


def _fit_threshold(predictions: Sequence[tuple[Prediction, str]]) -> float:
    def score_threshold(threshold: float) -> float:
        predicted = [(best.id if best.probability >= threshold else NO_CONCEPT_ID, id) for best, id in predictions]
        return sum(1 if label == id else 0 if label == NO_CONCEPT_ID else -_ERROR_COST for label, id in predicted)

    return max((step / 20 for step in range(2, 13)), key=score_threshold)
