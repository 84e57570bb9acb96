"""`POST /annotate`. It is a plain ASGI application: FastAPI takes half as long as annotating a short note."""

import re
from typing import Any

from starlette.exceptions import HTTPException
from starlette.responses import JSONResponse
from starlette.routing import Route
from starlette.types import Receive, Scope, Send

from clinicas import limits
from clinicas_web.server.annotation_pool import AnnotationPool
from clinicas_web.server.schemas import CONTENT_TYPE_MESSAGE, Note

_JSON_CONTENT_TYPE = re.compile(rb"application/([^;]+\+)?json\s*(;|$)", re.IGNORECASE)


def create_annotate_route(pool: AnnotationPool) -> Route:
    return Route("/annotate", _AnnotateEndpoint(pool), name="annotate")


class _AnnotateEndpoint:
    def __init__(self, pool: AnnotationPool) -> None:
        self._pool = pool

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        try:
            body = await _read_json_body(scope, receive)
        except HTTPException as error:
            await JSONResponse({"detail": error.detail}, error.status_code, error.headers)(scope, receive, send)
            return
        result = await self._pool.annotate_body(body)
        headers = [(b"content-length", b"%d" % len(result.body)), (b"content-type", b"application/json")]
        await send({"type": "http.response.start", "status": result.status_code, "headers": headers})
        await send({"type": "http.response.body", "body": result.body})


async def _read_json_body(scope: Scope, receive: Receive) -> bytes:
    """Raise HTTPException unless the request is a complete POST of JSON within `limits.REQUEST_BYTES`."""
    if scope["method"] != "POST":
        raise HTTPException(405, headers={"Allow": "POST"})
    headers = dict(scope["headers"])
    _validate_body_size(int(headers.get(b"content-length", 0)))  # the HTTP parser has validated the number
    body, has_more = bytearray(), True
    while has_more:
        message = await receive()
        if message["type"] == "http.disconnect":
            raise HTTPException(400)
        body += message.get("body", b"")
        _validate_body_size(len(body))
        has_more = message.get("more_body", False)
    if not _JSON_CONTENT_TYPE.match(headers.get(b"content-type", b"")):
        raise HTTPException(422, CONTENT_TYPE_MESSAGE)
    return bytes(body)


def _validate_body_size(byte_count: int) -> None:
    if byte_count > limits.REQUEST_BYTES:
        raise HTTPException(413, "Content Too Large")


def describe_operation() -> dict[str, Any]:
    """Return the OpenAPI description of the route."""
    record = {"description": "Successful Response", "content": {"application/json": {"schema": {"type": "object"}}}}
    return {
        "operationId": "annotate_annotate_post",
        "summary": "Annotate",
        "description": "Annotate one note. The response is its JSON Lines record.",
        "requestBody": {"required": True, "content": {"application/json": {"schema": Note.model_json_schema()}}},
        "responses": {"200": record},
    }
