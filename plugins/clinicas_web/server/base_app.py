"""The FastAPI configuration and error responses that `serve` and `review` share."""

from importlib.metadata import version

from fastapi import FastAPI, Request
from fastapi.exceptions import RequestValidationError
from fastapi.responses import JSONResponse

from clinicas import ClinicasError, describe_error, limits
from clinicas_web.server.schemas import (
    CONTENT_TYPE_MESSAGE,
    ENCODING_MESSAGE,
    NESTING_MESSAGE,
    format_validation_errors,
)


def create_base_app() -> FastAPI:
    return FastAPI(
        title="Clinicas",
        version=version("clinicas"),
        docs_url=None,  # both pages load external scripts
        redoc_url=None,
        redirect_slashes=False,
        max_body_size=limits.REQUEST_BYTES,
        telemetry={"tracing": False, "metrics": False, "logs": False, "auto_configure": False},
        exception_handlers=dict.fromkeys((ClinicasError, RequestValidationError, Exception), _handle_error)
        | {400: _handle_unparsable_body},
    )


async def _handle_error(request: Request, error: Exception) -> JSONResponse:
    """Return an error response that, unlike FastAPI's default, does not quote the request."""
    if isinstance(error, RequestValidationError):
        if request.method != "GET" and "json" not in request.headers.get("content-type", ""):
            return JSONResponse({"detail": CONTENT_TYPE_MESSAGE}, 422)
        return JSONResponse({"detail": format_validation_errors(error.errors())}, 422)
    return JSONResponse({"detail": describe_error(error)}, 400 if isinstance(error, ClinicasError) else 500)


async def _handle_unparsable_body(request: Request, error: Exception) -> JSONResponse:
    if isinstance(error.__cause__, RecursionError):
        return JSONResponse({"detail": f"body: {NESTING_MESSAGE}"}, 422)
    return JSONResponse({"detail": ENCODING_MESSAGE}, 400)
