"""Logistic regression on fragment pairs. Unlike a linear chain, it scores both fragments of a mention jointly."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property, reduce
from itertools import batched, product
from typing import Annotated

import numpy as np
from pydantic import Field

from clinicas_tagger.feature_hashing import KeyIndex, combine_keys, hash_feature
from clinicas_tagger.linear_chain import Array
from clinicas_tagger.pair_features import FeatureValues, PairCandidates, UsageCounts
from clinicas_tagger.tagger_input import Predictions, TaggerInput, TokenRange

type Pair = tuple[TokenRange, TokenRange]

_RECALL_BIAS = 1.8
"""Added to the log odds. Without it, most pairs of unseen words are rejected."""
_BATCH_SIZE = 10_000

# Each attribute is a feature, and so is each of these conjunctions. `a` is the left fragment and `b` the right.
_FRAGMENT_ATTRIBUTES = "name stem ending before after sides rate rates_around edges tags tags_around"
_CONJUNCTIONS = [
    *(f"a.{attribute} + b.{attribute}" for attribute in _FRAGMENT_ATTRIBUTES.split()),
    "a.tags + b.tags + outline opening closing glue depth untagged whole together",
    "a.name a.tags a.sides b.name b.tags b.sides + outline opening closing untagged a.edges b.edges a.rate b.rate",
    "a.name a.ending a.sides b.name b.ending b.sides + a.tags b.tags",
    "a.after + b.before",
    "whole + outline length",
]
_TEMPLATES = [names for choices in _CONJUNCTIONS for names in product(*map(str.split, choices.split("+")))]


@dataclass(frozen=True)
class PairClassifier:
    usage: UsageCounts
    weights: dict[Annotated[int, Field(ge=0, lt=2**32)], float]

    @cached_property
    def _weight_table(self) -> tuple[KeyIndex, Array]:
        keys = sorted(self.weights)
        return KeyIndex(np.array(keys, np.uint32)), np.array([*map(self.weights.get, keys), 0])

    def revise_predictions(self, predictions: Predictions, tagger_input: TaggerInput) -> None:
        """Replace the discontinuous `predictions`, and those equal to a selected fragment, with the best pairs."""
        selected: Predictions = {}
        covered_pairs: set[tuple[int, int]] = set()
        candidates = PairCandidates(tagger_input, predictions, self.usage)
        for pair, confidence in sorted(self._predict_pairs(candidates), key=lambda item: -item[1]):
            token_pairs = set(product(range(*pair[0]), range(*pair[1])))
            if covered_pairs.isdisjoint(token_pairs):  # otherwise it duplicates a more probable pair
                selected[pair] = confidence
                covered_pairs |= token_pairs
        selected_fragments = {fragment for pair in selected for fragment in pair}
        for fragments in list(predictions):
            if len(fragments) > 1 or fragments[0] in selected_fragments:
                del predictions[fragments]
        predictions.update(selected)

    def _predict_pairs(self, candidates: PairCandidates) -> Iterator[tuple[Pair, float]]:
        key_index, weights = self._weight_table
        for pairs in batched(candidates.iterate_pairs(), _BATCH_SIZE, strict=False):
            keys = extract_pair_features(candidates, pairs)
            scores = weights[key_index.find_indexes(keys)].sum(axis=1) + _RECALL_BIAS
            for index in np.flatnonzero(scores > 0):
                yield pairs[index], round(1 / (1 + float(np.exp(-scores[index]))), 3)


def extract_pair_features(candidates: PairCandidates, pairs: Sequence[Pair]) -> Array:
    """Return a row of feature keys for each of `pairs`."""
    lefts, rights = zip(*pairs, strict=True)
    columns = {
        **_hash_attributes(candidates.describe_fragment, lefts, "a."),
        **_hash_attributes(candidates.describe_fragment, rights, "b."),
        **_hash_attributes(candidates.describe_gap, [(left[1], right[0]) for left, right in pairs]),
        **_hash_attributes(candidates.describe_pair, pairs),
    }
    feature_keys = [
        reduce(combine_keys, [columns[name] for name in names], np.array([hash_feature(" ".join(names))], np.uint32))
        for names in (*zip(columns), *_TEMPLATES)
    ]
    return np.stack(feature_keys, axis=1)


def _hash_attributes(
    describe: Callable[..., FeatureValues], items: Sequence[TokenRange | Pair], prefix: str = ""
) -> dict[str, Array]:
    """Return a column of keys per attribute. `describe` is called once for each distinct item."""
    row_by_item = {item: row for row, item in enumerate(dict.fromkeys(items))}
    descriptions = [describe(*item) for item in row_by_item]
    keys = np.array([[hash_feature(str(value)) for value in row.values()] for row in descriptions], np.uint32)
    columns = keys[[row_by_item[item] for item in items]].T
    return {prefix + name: column for name, column in zip(descriptions[0], columns, strict=True)}
