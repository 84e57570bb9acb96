"""The batches and worker processes of POST /annotate."""

from concurrent.futures import ThreadPoolExecutor

from inception_client import run_server


def post_concurrently(server, records):
    with ThreadPoolExecutor(len(records)) as clients:
        return list(clients.map(lambda record: server.client.post("/annotate", json=record), records))


def test_concurrent_requests_get_their_own_results_and_errors(server):
    records = [
        {"id": 2**70, "text": "Cough.", "meta": {"account": 2**70}},
        {"text": "explode"},
        {"text": "Cough.", "mentions": [{"spans": [[0, 99]]}]},
        {"text": "No pneumonia. " * 2 + " " * 500_000},
        *({"id": f"n{count}", "text": "No pain. " * count} for count in range(16)),
    ]
    expected = [server.client.post("/annotate", json=record) for record in records]
    assert [response.status_code for response in expected] == [200, 500, 400, *[200] * 17]
    actual = post_concurrently(server, records)
    assert [(item.status_code, item.json()) for item in actual] == [
        (item.status_code, item.json()) for item in expected
    ]


def test_worker_crash_fails_one_request(memory_arguments, tmp_path):
    with run_server(tmp_path, *memory_arguments, "--workers", 1) as server:
        records = [{"text": text} for text in ("Cough.", "Pain.", "segfault", "No cough.")]
        responses = post_concurrently(server, records)
        assert [response.status_code for response in responses] == [200, 200, 500, 200]
        assert "worker process died" in responses[2].json()["detail"]
        assert server.client.post("/annotate", json=records[0]).json() == responses[0].json()
