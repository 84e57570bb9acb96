"""`clinicas serve`, over a loopback socket: the API, the paste page, and access control."""

import asyncio
import importlib.util
import json
import socket
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack

import httpx
import pytest
import uvicorn
from starlette.responses import PlainTextResponse

import support
from clinicas import ClinicasError, limits
from clinicas_web.cli import review, serve
from clinicas_web.server.base_app import create_base_app
from clinicas_web.server.connections import BufferLimitMiddleware, HttpProtocol
from clinicas_web.server.middleware import AccessMiddleware, validate_token
from inception_client import run_server

TOKEN = "a-token-for-tests-only"
PATIENT_NAME = "Mrs Quillfeather"


def test_annotate_returns_the_record(server):
    response = server.client.post("/annotate", json={"id": "n1", "text": "😀 Cough. No pneumonia.", "ward": "3B"})
    record = response.json()
    assert (record["id"], record["meta"]) == ("n1", {"ward": "3B"})
    assert [(mention["spans"], mention["negated"]) for mention in record["mentions"]] == [
        ([[2, 7]], False),
        ([[12, 21]], True),
    ]
    assert [code["code"] for code in record["codes"]] == ["R05.9"]
    assert response.headers["cache-control"] == "no-store"


@pytest.mark.parametrize(
    ("body", "status", "expected_detail"),
    [
        (f'{{"note": "{PATIENT_NAME}"}}', 422, "body.text: Field required"),
        (f'{{"text": ["{PATIENT_NAME}"]}}', 422, "valid string"),
        (f'{{"text": "{PATIENT_NAME}', 422, "JSON"),
        (f'["{PATIENT_NAME}"]', 422, "valid dictionary"),
        (f'{{"text": "{PATIENT_NAME} é"}}'.encode("latin-1"), 400, "UTF-8"),
        (f'{{"text": "{PATIENT_NAME}", "mentions": [{{"spans": [[0, 99]]}}]}}', 400, "does not fit"),
        (f'{{"text": "{PATIENT_NAME} will explode"}}', 500, "step 'memory' failed: ValueError"),
        (f'{{"text": "{PATIENT_NAME} \\ud800"}}', 422, "unpaired surrogate"),
        (f'{{"text": "{PATIENT_NAME}", "meta": {{"\\udc00": 1}}}}', 422, "unpaired surrogate"),
        (f'{{"text": "{PATIENT_NAME} {"a" * limits.DOCUMENT_CHARACTERS}"}}', 422, "at most"),
    ],
    ids=lambda value: str(value)[:40],
)
def test_errors_state_the_cause_without_note_text(server, body, status, expected_detail):
    response = server.client.post("/annotate", content=body, headers={"Content-Type": "application/json"})
    assert response.status_code == status
    assert expected_detail in response.json()["detail"]
    assert server.client.get("/health").json()["status"] == "ok"
    assert PATIENT_NAME not in response.text + server.log_path.read_text()


@pytest.mark.parametrize("key", ["meta", "ward", "mentions"])
@pytest.mark.parametrize("depth", [limits.NESTING, 300, 5000, 500_000])
def test_deep_nesting_is_rejected(server, key, depth):
    body = f'{{"text": "Cough.", "{key}": {'{"a":' * depth}1{"}" * depth}}}'
    response = server.client.post("/annotate", content=body, headers={"Content-Type": "application/json"})
    assert (response.status_code, "nested more than 50 levels" in response.json()["detail"]) == (422, True)


def test_nesting_at_the_limit_is_returned(server):
    meta = json.loads('{"a":' * (limits.NESTING - 1) + "1" + "}" * (limits.NESTING - 1))
    assert server.client.post("/annotate", json={"text": "Cough.", "meta": meta}).json()["meta"] == meta


def test_idle_connections_block_no_request(server):
    headers = b"POST /annotate HTTP/1.1\r\nHost: localhost\r\nContent-Length: 99\r\n\r\n{"
    with ExitStack() as stack:
        for prefix in [b"", headers[:20], headers] * 70:
            stack.enter_context(socket.create_connection(("127.0.0.1", server.client.base_url.port))).sendall(prefix)
        assert server.client.get("/health").status_code == 200
        assert server.client.post("/annotate", json={"text": "Cough."}).status_code == 200


def test_idle_timeout_closes_only_incomplete_requests(monkeypatch):
    monkeypatch.setattr(limits, "SERVER_IDLE_SECONDS", 0.2)

    async def respond_slowly(scope, receive, send):
        await asyncio.sleep(0.4)
        await PlainTextResponse("ok")(scope, receive, send)

    config = uvicorn.Config(respond_slowly, http=HttpProtocol, interface="asgi3", ws="none", lifespan="off")
    uvicorn_server = uvicorn.Server(config)
    with (
        socket.create_server(("127.0.0.1", 0)) as listener,
        ThreadPoolExecutor(1) as thread,
        socket.create_connection(listener.getsockname(), timeout=30) as idle_connection,
        socket.create_connection(listener.getsockname(), timeout=30) as active_connection,
    ):
        active_connection.sendall(b"GET / HTTP/1.1\r\nHost: localhost\r\n\r\n")
        thread.submit(uvicorn_server.run, [listener])
        try:
            assert active_connection.recv(12) == b"HTTP/1.1 200"
            assert idle_connection.recv(1) == b""
        finally:
            uvicorn_server.should_exit = True


def test_annotate_rejects_other_methods_with_a_json_error(server):
    response = server.client.get("/annotate")
    assert (response.status_code, response.json()) == (405, {"detail": "Method Not Allowed"})


def test_endless_headers_are_rejected(server):
    with socket.create_connection(("127.0.0.1", server.client.base_url.port), timeout=30) as connection:
        connection.sendall(b"GET /health HTTP/1.1\r\nHost: ".ljust(limits.REQUEST_HEADER_BYTES + 1, b"a"))
        assert connection.recv(12) == b"HTTP/1.1 400"


@pytest.mark.parametrize(("extra_byte_count", "status"), [(-200, b"200"), (1, b"400")])
def test_header_limit_applies_to_headers_sent_with_their_body(server, extra_byte_count, status):
    body = json.dumps({"text": "Cough. " * 100}).encode()
    padding = b"a" * (limits.REQUEST_HEADER_BYTES + extra_byte_count)
    headers = b"Host: localhost\r\nContent-Type: application/json\r\nContent-Length: %d\r\nX: %s" % (len(body), padding)
    with socket.create_connection(("127.0.0.1", server.client.base_url.port), timeout=30) as connection:
        connection.sendall(b"POST /annotate HTTP/1.1\r\n%s\r\n\r\n%s" % (headers, body))
        assert connection.recv(12) == b"HTTP/1.1 " + status


def run_requests(app, send_requests):
    """Return the result of `send_requests(client)`, whose client calls `app` in this process."""

    async def run_client():
        async with httpx.AsyncClient(transport=httpx.ASGITransport(app), base_url="http://clinic.example") as client:
            return await send_requests(client)

    with ThreadPoolExecutor(1) as thread:  # the browser's driver may have an event loop on this one
        return thread.submit(asyncio.run, run_client()).result()


def test_buffer_limit_rejects_a_request_and_is_released():
    app = create_base_app()

    @app.post("/")
    def count_values(values: list[int]) -> int:
        return len(values)

    async def fetch_statuses(client):
        return [(await client.post("/", json=[1] * count)).status_code for count in (40, 60, 40, 40)]

    assert run_requests(BufferLimitMiddleware(app, max_bytes=100), fetch_statuses) == [200, 503, 200, 200]


def test_annotate_extracts_markup(server):
    record = server.client.post("/annotate", json={"text": "<p>No&nbsp;pneumonia.</p>"}).json()
    assert (record["text"], record["mentions"][0]["negated"]) == ("No pneumonia.", True)


def test_openapi_is_served_without_documentation_pages(server):
    paths = server.client.get("/openapi.json").json()["paths"]
    assert {"/annotate", "/health", "/inception/predict", "/inception/train"} <= set(paths)
    assert [server.client.get(path).status_code for path in ("/docs", "/redoc")] == [404, 404]


def test_oversized_request_is_rejected(server):
    megabyte, headers = b" " * 1_000_000, {"Content-Type": "application/json"}
    chunked_body = (megabyte for _ in range(limits.REQUEST_BYTES // len(megabyte) + 1))
    assert server.client.post("/annotate", content=chunked_body, headers=headers).status_code == 413
    assert server.client.post("/annotate", content=b" " * (limits.REQUEST_BYTES + 1)).status_code == 413


@pytest.mark.parametrize(
    ("headers", "status"),
    [
        ({"Host": "localhost:8000"}, 200),
        ({"Host": "[::1]:8000"}, 200),
        ({"Host": "clinic.example"}, 403),
        ({"Host": "127.0.0.1.clinic.example:8000"}, 403),
        ({"Host": "localhost:8000", "Origin": "http://localhost:8000"}, 200),
        ({"Origin": "https://clinic.example"}, 403),
        ({"Origin": "null"}, 403),
    ],
)
def test_foreign_hosts_and_origins_are_rejected_on_loopback(server, headers, status):
    assert server.client.get("/health", headers=headers).status_code == status


def test_token_is_required_on_every_route_and_never_logged(memory_arguments, tmp_path, open_url):
    with run_server(tmp_path, *memory_arguments, token=TOKEN) as server:
        assert server.client.get("/health").status_code == 200
        assert server.client.get("/nowhere").status_code == 404
        assert TOKEN not in server.client.get("/openapi.json").text
        for path in ("/", "/health", "/openapi.json", f"/{TOKEN}x/health", f"/health/{TOKEN}", "/é/health"):
            assert server.client.get(server.url + path).status_code == 403

        page = open_url(f"{server.url}/{TOKEN}")
        text = "😀 Cough, no pneumonia. O2 <90% & falling."
        page.fill("textarea", text)
        page.click("button")
        page.click(".of-codes .label")
        assert page.text_content(".text") == text
        assert page.text_content(".text .highlight") == "Cough"
        page.fill("textarea", "<html><style>.cough {}</style><p>No&nbsp;<b>pneumonia</b>.</p></html>")
        assert page.locator(".note").count() == 0  # the results of the previous text
        page.keyboard.press("Control+Enter")
        assert page.text_content(".text").split() == ["No", "pneumonia."]
        assert page.locator(".of-codes").count() == 0
        page.fill("textarea", "explode")
        page.click("button.primary")
        assert "step 'memory' failed" in page.text_content(".failure")
    assert "annotate 200" in server.log_path.read_text()
    assert TOKEN not in server.log_path.read_text()
    assert "Cough" not in server.log_path.read_text()


@pytest.mark.parametrize(("host", "token"), [("0.0.0.0", None), ("", None), ("::1", "short"), ("::1", "a/b" * 9)])
def test_missing_or_weak_token_is_rejected(host, token):
    with pytest.raises(ClinicasError, match="CLINICAS_TOKEN"):
        validate_token(host, token)


def test_non_loopback_server_accepts_any_host_header_with_the_token():
    async def fetch_statuses(client):
        return [(await client.get(path)).status_code for path in (f"/{TOKEN}/health", "/health")]

    assert run_requests(AccessMiddleware(PlainTextResponse("ok"), "0.0.0.0", TOKEN), fetch_statuses) == [200, 403]


def test_port_in_use_is_reported(memory_arguments):
    with socket.create_server(("127.0.0.1", 0)) as listener:
        result = support.run_cli("serve", *memory_arguments, "--port", listener.getsockname()[1], status=2, timeout=60)
    assert "another --port" in result.stderr


def test_missing_server_extra_is_reported(monkeypatch):
    monkeypatch.setattr(importlib.util, "find_spec", lambda name: None)
    with pytest.raises(ClinicasError, match="`server` extra"):
        serve("text")
    with pytest.raises(ClinicasError, match=r"`review` needs .* `server` extra"):
        review("text", ["notes"])


@pytest.mark.parametrize("content_type", ["application/x-www-form-urlencoded", "text/plain; application/json", ""])
def test_wrong_content_type_is_reported(server, content_type):
    response = server.client.post("/annotate", content='{"text": "Cough."}', headers={"Content-Type": content_type})
    assert (response.status_code, "Content-Type: application/json" in response.json()["detail"]) == (422, True)
