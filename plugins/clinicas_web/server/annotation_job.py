"""The work of a worker of `POST /annotate`: parsing, annotating and serializing a batch of request bodies."""

import json
from typing import Any, NamedTuple

from pydantic import TypeAdapter, ValidationError

from clinicas import ClinicasError, Document, Pipeline, describe_error, from_record, to_record
from clinicas_web.server.schemas import ENCODING_MESSAGE, NESTING_MESSAGE, Note, format_validation_errors

_serialize_record = TypeAdapter(dict[str, Any]).dump_json


class AnnotationResult(NamedTuple):
    status_code: int
    body: bytes
    """JSON."""

    @classmethod
    def from_error(cls, status_code: int, detail: str) -> AnnotationResult:
        return cls(status_code, _serialize_record({"detail": detail}))


class AnnotationJob:
    def __init__(self, pipeline: Pipeline) -> None:
        self._pipeline, self._types = pipeline, pipeline.types

    def __call__(self, bodies: list[bytes]) -> list[AnnotationResult]:
        items = list(map(self._parse_body, bodies))
        self._pipeline.annotate([item for item in items if isinstance(item, Document)])
        return [_render_document(item) if isinstance(item, Document) else item for item in items]

    def _parse_body(self, body: bytes) -> Document | AnnotationResult:
        try:
            record = Note.model_validate(json.loads(body)).model_dump()
        except ValidationError as error:
            return AnnotationResult.from_error(422, format_validation_errors(error.errors(), "body"))
        except json.JSONDecodeError as error:
            return AnnotationResult.from_error(422, f"body.{error.pos}: JSON decode error")
        except RecursionError:
            return AnnotationResult.from_error(422, f"body: {NESTING_MESSAGE}")
        except ValueError:
            return AnnotationResult.from_error(400, ENCODING_MESSAGE)
        try:
            return self._pipeline.registry.extract_text(from_record(record, self._types))
        except Exception as error:
            return AnnotationResult.from_error(400 if isinstance(error, ClinicasError) else 500, describe_error(error))


def _render_document(doc: Document) -> AnnotationResult:
    if doc.error:
        return AnnotationResult.from_error(500, doc.error)
    try:
        return AnnotationResult(200, _serialize_record(to_record(doc, warnings=True)))
    except Exception as error:
        return AnnotationResult.from_error(500, describe_error(error))
