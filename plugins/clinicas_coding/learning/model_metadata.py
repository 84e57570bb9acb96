"""The files of a trained coder: metadata as JSON, and the weights as one array."""

from pathlib import Path
from typing import Self

import numpy as np
from pydantic import BaseModel

from clinicas import ClinicasError
from clinicas.components import read_arrays, read_model_json, translate_load_errors, write_arrays, write_model_json
from clinicas_coding.learning.mira import Floats

FORMAT_VERSION = 2
"""The newest version that loads. Version 2 adds `corrections` to the model of `mira-candidates`."""
_METADATA_FILE, _WEIGHTS_FILE, _WEIGHTS_KEY = "names.json", "weights.npz", "weights"


class ModelMetadata(BaseModel, validate_by_name=True, serialize_by_alias=True):
    """The features that index the weights of a model."""

    format: int = 1

    @property
    def weight_count(self) -> int:
        raise NotImplementedError

    def save_model(self, weights: Floats, directory: Path) -> None:
        write_model_json(directory / _METADATA_FILE, self)
        write_arrays(directory / _WEIGHTS_FILE, {_WEIGHTS_KEY: weights.astype(np.float32)}, compress=True)

    @classmethod
    def load_model(cls, directory: Path | str | None, annotator_name: str) -> tuple[Self, Floats]:
        if not isinstance(directory, Path):
            raise ClinicasError("no trained coder ships with Clinicas. Train one with `clinicas train`.")
        with translate_load_errors(directory, annotator_name):
            metadata = cls.model_validate(read_model_json(directory / _METADATA_FILE, FORMAT_VERSION))
            weights = read_arrays(directory / _WEIGHTS_FILE)[_WEIGHTS_KEY].astype(np.float64)
            if weights.shape != (metadata.weight_count,) or not np.isfinite(weights).all():
                raise ValueError("the weights do not match the metadata")
        return metadata, weights
