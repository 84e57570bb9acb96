"""A trained CRF: token scoring and serialization."""

from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import numpy as np
from pydantic import BaseModel, Field

from clinicas import resource
from clinicas.components import read_arrays, read_model_json, translate_load_errors, write_arrays, write_model_json
from clinicas_tagger.features import FeatureSet
from clinicas_tagger.label_encoding import CONTIGUOUS_LABEL_COUNT, LABELS
from clinicas_tagger.linear_chain import Array
from clinicas_tagger.pair_classifier import PairClassifier
from clinicas_tagger.term_overrides import TermOverrides
from clinicas_tagger.token_scorer import TokenScorer
from clinicas_tagger.vocabulary import Vocabulary

FORMAT_VERSION = 1
BUILTIN_MODEL_DIRECTORY = Path(__file__).with_name("shipped")
_JSON_FILE, _ARRAYS_FILE = "crf.json", "crf.npz"


class _Metadata(BaseModel):
    """The content of `crf.json`. The keys, including those of the nested dataclasses, are part of the format."""

    features: FeatureSet
    vocabulary: Vocabulary | None = None
    term_overrides: TermOverrides | None = Field(default=None, alias="corrections")
    pair_classifier: PairClassifier | None = Field(default=None, alias="pairer")


@dataclass(frozen=True)
class Model:
    features: FeatureSet
    keys: Array
    """The sorted feature keys."""
    weights: Array
    """A row for each feature, and a column for each label."""
    transitions: Array
    counts: Array
    """The number of occurrences of each feature in training."""
    vocabulary: Vocabulary | None = None
    """If set, new mentions must consist of its words."""
    term_overrides: TermOverrides | None = None
    pair_classifier: PairClassifier | None = None
    """If set, it predicts the discontinuous mentions."""

    @classmethod
    def create_empty(cls, features: FeatureSet) -> Model:
        size = CONTIGUOUS_LABEL_COUNT
        return cls(features, np.zeros(0, np.uint32), np.zeros((0, size)), np.zeros((size, size)), np.zeros(0))

    @cached_property
    def scorer(self) -> TokenScorer:
        return TokenScorer(self.features, self.keys, self.weights)

    def save_files(self, directory: Path) -> None:
        metadata = _Metadata.model_construct(**{name: getattr(self, name) for name in _Metadata.model_fields})
        write_model_json(directory / _JSON_FILE, {"format": FORMAT_VERSION, **metadata.model_dump(by_alias=True)})
        weights, counts = self.weights.astype(np.float16), self.counts.astype(np.float32)
        arrays = {"keys": self.keys, "weights": weights, "transitions": self.transitions, "counts": counts}
        write_arrays(directory / _ARRAYS_FILE, arrays)


@resource
def load_model(directory: Path) -> Model:
    with translate_load_errors(directory, "CRF"):
        metadata = _Metadata.model_validate(read_model_json(directory / _JSON_FILE, FORMAT_VERSION))
        model = Model(**dict(metadata), **read_arrays(directory / _ARRAYS_FILE))
        _validate_arrays(model)
    return model


def _validate_arrays(model: Model) -> None:
    keys, label_count = model.keys, len(model.transitions)
    shapes = model.counts.shape, model.weights.shape, model.transitions.shape
    expected_shapes = keys.shape, (len(keys), label_count), (label_count, label_count)
    if label_count not in (CONTIGUOUS_LABEL_COUNT, len(LABELS)) or shapes != expected_shapes:
        raise ValueError("the array shapes are inconsistent")
    if keys.dtype != np.uint32 or (keys[1:] <= keys[:-1]).any() or not np.isfinite(model.transitions).all():
        raise ValueError("keys must be sorted uint32 values, and transitions must be finite")
