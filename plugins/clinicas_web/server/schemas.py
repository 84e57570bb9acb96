"""Request and response bodies, including those of INCEpTION's external recommender protocol."""

import re
from collections.abc import Sequence
from typing import Any, Literal

from pydantic import BaseModel, ConfigDict, Field, model_validator
from pydantic.alias_generators import to_camel

from clinicas import limits

CONTENT_TYPE_MESSAGE = "the body must be JSON, sent with Content-Type: application/json"
ENCODING_MESSAGE = "the body is not valid UTF-8 JSON"
NESTING_MESSAGE = f"the JSON is nested more than {limits.NESTING} levels deep"
_SURROGATE = re.compile(r"[\ud800-\udfff]")


def format_validation_errors(errors: Sequence[Any], *location: str) -> str:
    """Return the first of pydantic's `errors`, without their input values. `location` precedes that of each."""
    return "; ".join(f"{'.'.join(map(str, (*location, *error['loc'])))}: {error['msg']}" for error in errors[:5])


class Note(BaseModel):
    """A JSON Lines record. Other record keys, such as `mentions` and `codes`, are accepted."""

    model_config = ConfigDict(extra="allow")

    text: str = Field(max_length=limits.DOCUMENT_CHARACTERS)
    id: str | int | None = None
    meta: dict[str, Any] | None = None

    @model_validator(mode="before")
    @classmethod
    def validate_json(cls, body: Any) -> Any:
        """Reject a `body` that parses, but could not be serialized in the response."""
        values = [body]
        for _ in range(limits.NESTING + 1):
            if any(isinstance(value, str) and _SURROGATE.search(value) for value in values):
                raise ValueError("a string contains an unpaired surrogate")
            containers = [value for value in values if isinstance(value, dict | list)]
            if not containers:
                return body
            values = [child for value in containers for child in _get_children(value)]
        raise ValueError(NESTING_MESSAGE)


def _get_children(container: dict[str, Any] | list[Any]) -> list[Any]:
    return [*container, *container.values()] if isinstance(container, dict) else container


class Message(BaseModel):
    model_config = ConfigDict(alias_generator=to_camel, serialize_by_alias=True, hide_input_in_errors=True)


class Range(Message):
    """Offsets in UTF-16 code units, as in XMI."""

    begin: int
    end: int


class Metadata(Message):
    layer: str = Field(pattern=r"^\w+(\.\w+)+$", max_length=200)
    feature: str = Field(pattern=r"^\w+$", max_length=200)
    project_id: int = Field(ge=0, lt=2**63)
    anchoring_mode: Literal["characters", "singleToken", "tokens", "sentences"] = "tokens"
    range: Range | None = None

    @property
    def model_name(self) -> str:
        """`PROJECT-LAYER`, which is also the name of the model's directory."""
        return f"{self.project_id}-{self.layer}"


class XmiDocument(Message):
    xmi: str
    document_id: int | None = None


class PredictRequest(Message):
    type_system: str
    document: XmiDocument
    metadata: Metadata


class Prediction(Message):
    document: str = Field(description="The request's XMI, with the suggestions added.")


class TrainRequest(Message):
    type_system: str
    documents: list[XmiDocument]
    metadata: Metadata


class ModelStatus(BaseModel):
    version: int = Field(default=0, description="The number of completed trainings. At 0, the base pipeline is used.")
    training: bool = False
    remarks: list[str] = Field(default=[], description="The warnings or the error of the last training.")


class Health(BaseModel):
    status: Literal["ok"] = "ok"
    pipeline: str
    models: dict[str, ModelStatus] = Field(description="By project and layer.")
