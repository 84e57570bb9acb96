"""Access control and request logging."""

import hmac
import ipaddress
import logging
import re
import time
from functools import lru_cache

from starlette.datastructures import Headers
from starlette.responses import JSONResponse
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from clinicas import ClinicasError, describe_error

log = logging.getLogger(__name__)

_TOKEN_PATTERN = re.compile(r"[\w-]{16,}", re.ASCII)
_PORT_SUFFIX = re.compile(r":\d+$")
_SECURITY_HEADERS = (
    (b"cache-control", b"no-store"),
    (b"cross-origin-opener-policy", b"same-origin"),
    (b"cross-origin-resource-policy", b"same-origin"),
    (b"referrer-policy", b"no-referrer"),
    (b"x-content-type-options", b"nosniff"),
    (b"x-frame-options", b"DENY"),
)


@lru_cache(maxsize=16)
def is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host.strip("[]")).is_loopback
    except ValueError:
        return host.lower() == "localhost"


def validate_token(host: str, token: str | None) -> None:
    """Raise ClinicasError if `token` is weak, or if it is None and `host` is not a loopback address."""
    hint = 'Make one with: export CLINICAS_TOKEN=$(python -c "import secrets; print(secrets.token_urlsafe())")'
    if token is None and not is_loopback(host):
        raise ClinicasError(f"a token is required to listen on a non-loopback address. {hint}")
    if token is not None and not _TOKEN_PATTERN.fullmatch(token):
        raise ClinicasError(f"CLINICAS_TOKEN must be 16 or more letters, digits, hyphens or underscores. {hint}")


class AccessMiddleware:
    """The outermost ASGI layer. It strips the token from the path, so that the application cannot expose it."""

    def __init__(self, app: ASGIApp, host: str, token: str | None, allow_cross_origin: bool = True) -> None:
        """`allow_cross_origin` applies only with a `token`. It permits a proxy that rewrites the Host header."""
        self.app = app
        self.on_loopback = is_loopback(host)
        self.token = token
        self.allow_cross_origin = allow_cross_origin and token is not None

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        start_time, status = time.perf_counter(), None

        async def send_with_headers(message: Message) -> None:
            nonlocal status
            if message["type"] == "http.response.start":
                status = message["status"]
                message["headers"] = [*message["headers"], *_SECURITY_HEADERS]
            await send(message)

        error_message = self._check_origin(Headers(scope=scope)) or self._strip_token(scope)
        handler = JSONResponse({"detail": error_message}, 403) if error_message else self.app
        try:
            await handler(scope, receive, send_with_headers)
        except Exception as error:  # the app has sent status 500; a traceback might quote the note
            log.error("A request failed: %s", describe_error(error))
        route = getattr(scope.get("route"), "name", "-")  # not the path, which the client controls
        log.info("%s %s %.0f ms", route, status, 1000 * (time.perf_counter() - start_time))

    def _check_origin(self, headers: Headers) -> str | None:
        """Return an error message for a DNS rebinding or cross-origin request, or None."""
        host, origin = headers.get("host", ""), headers.get("origin")
        if self.on_loopback and not is_loopback(_PORT_SUFFIX.sub("", host)):
            return "the Host header must be localhost or a loopback address"
        if origin and not self.allow_cross_origin and origin.partition("://")[2] != host:
            return "cross-origin requests are not allowed"
        return None

    def _strip_token(self, scope: Scope) -> str | None:
        if self.token:
            provided_token, _, remaining_path = scope["path"].removeprefix("/").partition("/")
            if not hmac.compare_digest(provided_token.encode(), self.token.encode()):
                return "the URL's path must begin with the server's token"
            scope.update(path=f"/{remaining_path}", raw_path=None, query_string=b"")
        return None
