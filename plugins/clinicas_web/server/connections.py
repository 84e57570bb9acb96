"""Limits on the resources that clients hold. An idle connection holds no buffer, so it blocks no other request."""

import asyncio

import httptools
from starlette.exceptions import HTTPException
from starlette.types import ASGIApp, Message, Receive, Scope, Send
from uvicorn.protocols.http.httptools_impl import HttpToolsProtocol

from clinicas import limits


class HttpProtocol(HttpToolsProtocol):
    """Adds a timeout for incomplete requests and a limit on headers, and ignores requests to upgrade the protocol."""

    _idle_timer: asyncio.TimerHandle | None = None
    _receive_time = 0.0
    _may_keep_alive = True
    _header_byte_count = 0
    """The bytes received since the last body data or the end of the last request."""

    def connection_made(self, transport: asyncio.Transport) -> None:  # type: ignore[override]
        super().connection_made(transport)
        self._extend_idle_timeout()

    def data_received(self, data: bytes | memoryview) -> None:
        self._header_byte_count += len(data)
        super().data_received(data)
        if self._header_byte_count > limits.REQUEST_HEADER_BYTES and not self.transport.is_closing():
            self._reject_headers()
        self._extend_idle_timeout()

    def _reject_headers(self) -> None:
        self.send_400_response(f"The headers exceed {limits.REQUEST_HEADER_BYTES:,} bytes.")

    def send_400_response(self, msg: str) -> None:
        if not self.transport.is_closing():
            super().send_400_response(msg)

    def on_headers_complete(self) -> None:
        # The parsed headers are measured, since `_header_byte_count` includes any body in the same read.
        header_byte_count = sum(len(name) + len(value) + len(b": \r\n") for name, value in self.headers)
        if len(self.url) + header_byte_count > limits.REQUEST_HEADER_BYTES:
            self._reject_headers()
            raise httptools.HttpParserError  # stops the parser
        if not self._requests_upgrade():
            super().on_headers_complete()

    def on_body(self, body: bytes) -> None:
        self._header_byte_count = 0
        super().on_body(body)

    def on_message_complete(self) -> None:
        if not self._requests_upgrade():
            self._header_byte_count = 0
            self.cycle.keep_alive &= self._may_keep_alive
            super().on_message_complete()

    def _requests_upgrade(self) -> bool:
        return self.parser.should_upgrade() and self.parser.get_method() != b"CONNECT"

    def _unsupported_upgrade_warning(self) -> None:
        """Parse the headers again without `Upgrade`. Java sends it with every request, and httptools skips the body."""
        if self._requests_upgrade():
            request_line = b"%s %s HTTP/1.1" % (self.parser.get_method(), self.url)
            headers = [b"%s: %s" % header for header in self.headers if header[0] not in (b"upgrade", b"connection")]
            self._may_keep_alive = self.parser.should_keep_alive()  # applied later, or uvicorn would drop the body
            self.parser = httptools.HttpRequestParser(self)
            super().data_received(b"\r\n".join([request_line, *headers, b"", b""]))

    def _extend_idle_timeout(self) -> None:
        """Record the time of a read, which is faster than replacing the timer."""
        self._receive_time = self.loop.time()
        if self._idle_timer is None:
            self._idle_timer = self.loop.call_later(limits.SERVER_IDLE_SECONDS, self._close_if_idle)

    def _close_if_idle(self) -> None:
        self._idle_timer = None
        if (delay := self._receive_time + limits.SERVER_IDLE_SECONDS - self.loop.time()) > 0:
            self._idle_timer = self.loop.call_later(delay, self._close_if_idle)
        elif not self.cycle or self.cycle.more_body or self.cycle.response_complete:
            self.transport.close()


class BufferLimitMiddleware:
    """Responds with 503 to a request whose body would take the total of the bodies in progress over `max_bytes`."""

    def __init__(self, app: ASGIApp, max_bytes: int = limits.SERVER_BUFFERED_BYTES) -> None:
        self.app, self.max_bytes = app, max_bytes
        self.buffered_bytes = 0

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        request_bytes = 0

        async def receive_within_limit() -> Message:
            nonlocal request_bytes
            message = await receive()
            size = len(message.get("body", b""))
            if self.buffered_bytes + size > self.max_bytes:
                detail = f"the requests in progress exceed {self.max_bytes:,} bytes; try again later"
                raise HTTPException(503, detail, {"Retry-After": "5"})
            request_bytes += size
            self.buffered_bytes += size
            return message

        try:
            await self.app(scope, receive_within_limit, send)
        finally:
            self.buffered_bytes -= request_bytes
