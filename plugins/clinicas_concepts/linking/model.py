"""The trained linker model: corpus names and ids, and feature weights."""

from pathlib import Path
from typing import Annotated, Literal

from pydantic import ConfigDict, Field, FiniteFloat

from clinicas import Settings, resource
from clinicas.components import read_model_json, translate_load_errors
from clinicas_concepts.linking.id_mapping import PrefixPair

MODEL_FILE = "linker.json"


class Model(Settings):
    model_config = ConfigDict(serialize_by_alias=True)

    format: Literal[1] = 1
    id_prefixes: list[PrefixPair] = Field(alias="spellings")
    names: list[tuple[str, str, Annotated[int, Field(gt=0, lt=2**31)]]]
    """Normal forms, id ("" for no concept), and the document frequency of that pair."""
    weights: dict[str, FiniteFloat]
    threshold: float = Field(default=0, ge=0, le=1)
    compose: bool = True
    """Whether composed mentions improved accuracy on the training corpus."""


@resource
def load_model(directory: Path) -> Model:
    with translate_load_errors(directory, "linker"):
        return Model.model_validate(read_model_json(directory / MODEL_FILE, 1))
