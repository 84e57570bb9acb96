"""INCEpTION's external recommender protocol, over a loopback socket."""

import json
import re
import stat
import weakref

import cassis
import pytest

import clinicas
import support
from clinicas import limits
from clinicas_web.server.recommender import Recommender
from clinicas_web.server.schemas import Metadata, XmiDocument
from clinicas_web.server.targets import Target
from inception_client import LAYER, build_document, build_request, build_type_system, parse_suggestions, run_server
from uima_samples import write_documents

NOTE = "😀 Cough and malaise.\r\nNo pneumonia. EF 35. Some zorbitis & <b>glumps</b>."
ZORBITIS = [("zorbitis", {"concept": "C0000001"})]


def request_predictions(server, feature="concept", project=0, url="/inception", **metadata):
    body = build_request(feature, project, metadata=metadata, document=build_document(NOTE))
    predicted = parse_suggestions(server.client.post(f"{url}/predict", json=body))
    return [(suggestion.get_covered_text(), suggestion[feature]) for suggestion in predicted]


def request_training(server, project, *documents, feature="concept", url="/inception"):
    return server.client.post(f"{url}/train", json=build_request(feature, project, documents=documents)).status_code


@pytest.mark.parametrize(
    ("url", "feature", "expected"),
    [
        ("", "concept", [("Cough", "C0010200"), ("malaise", "CUI-less"), ("pneumonia", "C0032285")]),
        ("", "negated", [("pneumonia", True)]),
        ("", "CUI", [("Cough", "C0010200"), ("malaise", "CUI-less"), ("pneumonia", "C0032285")]),
        ("", "polarity", [("pneumonia", "negated")]),
        ("", "code", [("Cough", "R05.9")]),
        ("", "kind", [("Cough", "Disorder"), ("malaise", "Disorder"), ("pneumonia", "Disorder")]),
        ("/label=Sign", "kind", [("Cough", "Sign"), ("malaise", "Sign"), ("pneumonia", "Sign")]),
        ("/negated", "kind", [("pneumonia", "true")]),
        ("/Fraction.percent", "percent", [("EF 35", 35)]),
    ],
)
def test_feature_name_or_url_selects_the_target(server, url, feature, expected):
    assert request_predictions(server, feature, url=f"/inception{url}") == expected


def test_scores_and_explanations(server):
    last = parse_suggestions(
        server.client.post("/inception/predict", json=build_request(document=build_document(NOTE)))
    )[-1]
    assert last.concept_score == 0.75
    assert last.concept_score_explanation == 'Pneumonia (C0032285); negated; cue "No"; by memory'


def test_the_range_counts_utf16_units(server):
    assert request_predictions(server, range={"begin": 7, "end": 13}) == [("Cough", "C0010200")]


def test_java_sees_the_request_unchanged_plus_the_suggestions(server, tmp_path):
    payload = build_document(NOTE, ZORBITIS)
    response = server.client.post("/inception/predict", json=build_request(document=payload)).json()["document"]
    build_type_system().to_xml(tmp_path / "types.xml")
    views = []
    for xmi in (payload["xmi"], response):
        (tmp_path / "note.xmi").write_text(xmi, encoding="utf-8")
        views.append(set(support.load_in_java(tmp_path / "types.xml", tmp_path / "note.xmi").splitlines()))
    before, after = views
    assert before < after
    assert [LAYER in line for line in after - before] == [True] * 3


def test_the_recorded_requests(server):
    def post_request(endpoint, name):
        content = support.get_shared_path(f"interop/inception/recommender/{name}_sentence_sentiment.json").read_bytes()
        response = server.client.post(
            f"/inception/{endpoint}", content=content, headers={"Content-Type": "application/json"}
        )
        return json.loads(content), response

    payload, response = post_request("train", "training")
    layer = payload["metadata"]["layer"]
    assert response.status_code == 204
    assert "no document has annotations to learn" in server.wait_for_training(0, layer)["remarks"][0]

    payload, response = post_request("predict", "predict")
    types = cassis.load_typesystem(payload["typeSystem"])
    before, after = (
        cassis.load_cas_from_xmi(xmi, types) for xmi in (payload["document"]["xmi"], response.json()["document"])
    )
    assert after.sofa_string == before.sofa_string
    assert len(after.select_all_fs()) == len(before.select_all_fs()) + 2
    assert [(annotation.get_covered_text().lower(), annotation.value) for annotation in after.select(layer)] == [
        ("pain", "Disorder")
    ] * 2


@pytest.mark.parametrize(
    ("url", "changes", "status", "expected_detail"),
    [
        ("", {"document": {"xmi": "<xmi Quillfeather"}}, 400, "XML"),
        ("", {"document": "Quillfeather"}, 422, "body.document"),
        ("", {"typeSystem": "Quillfeather"}, 400, "type system"),
        ("", {"metadata": {"layer": "../up", "feature": "concept", "projectId": 1}}, 422, "layer"),
        ("", {"metadata": {"layer": "a.B", "feature": "concept", "projectId": 1}}, 400, "no layer 'a.B'"),
        ("", {"metadata": {"layer": LAYER, "feature": "concpet", "projectId": 1}}, 400, "Did you mean 'concept'"),
        ("/concept", {"metadata": {"layer": LAYER, "feature": "negated", "projectId": 1}}, 400, "cannot hold"),
        ("/negatde", {}, 400, "Did you mean 'negated'"),
    ],
)
def test_malformed_requests(server, url, changes, status, expected_detail):
    response = server.client.post(
        f"/inception{url}/predict", json=build_request(document=build_document(NOTE)) | changes
    )
    assert response.status_code == status
    assert expected_detail in response.json()["detail"]
    assert "Quillfeather" not in response.text + server.log_path.read_text()


def test_training_runs_in_the_background_per_project(server):
    before, lock_file = request_predictions(server, project=1), server.log_path.with_name("lock")
    lock_file.touch()
    assert request_training(server, 1, {"xmi": "<broken"}) == 400
    assert (
        request_training(
            server, 1, build_document("Has zorbitis. Not read yet.", ZORBITIS), build_document("Not opened.")
        )
        == 204
    )
    assert request_training(server, 1, build_document("Has zorbitis.", ZORBITIS)) == 429
    assert request_predictions(server, project=1) == before
    lock_file.unlink()
    status = server.wait_for_training(1)
    assert status["version"] == 1
    assert "memory: 1 documents, 13 characters" in status["remarks"]
    assert request_predictions(server, project=1) == [("zorbitis", "C0000001")]
    assert request_predictions(server, project=2) == before

    assert request_training(server, 1, build_document("Quillfeather will explode with zorbitis.", ZORBITIS)) == 204
    failed = server.wait_for_training(1)
    assert failed["version"] == 1
    assert "ValueError" in failed["remarks"][0]
    assert request_predictions(server, project=1) == [("zorbitis", "C0000001")]
    assert "Quillfeather" not in server.log_path.read_text()


def test_model_directory_persists_the_latest_version(memory_arguments, tmp_path):
    model_directory = tmp_path / "models"
    with run_server(tmp_path, *memory_arguments, "--models", model_directory) as server:
        for term in ("zorbitis", "glumps"):
            assert request_training(server, 5, build_document(NOTE, [(term, {"concept": "C1"})])) == 204
            server.wait_for_training(5)
    assert [path.name for path in model_directory.glob("*/*")] == ["2"]
    assert stat.S_IMODE(model_directory.stat().st_mode) == 0o700
    with run_server(tmp_path, *memory_arguments, "--models", model_directory) as server:
        assert request_predictions(server, project=5) == [("glumps", "C1")]


def test_queue_is_bounded_and_shutdown_removes_temporary_files(memory_arguments, tmp_path):
    (tmp_path / "lock").touch()
    with run_server(tmp_path, *memory_arguments, "--set", f"memory.lock_file={tmp_path / 'lock'}") as server:
        projects = range(limits.SERVER_TRAININGS + 1)
        statuses = [request_training(server, project, build_document(NOTE, ZORBITIS)) for project in projects]
        assert statuses == [204] * limits.SERVER_TRAININGS + [429]
        assert any((tmp_path / "tmp").iterdir())
    assert server.process.returncode == 0
    assert not any((tmp_path / "tmp").iterdir())


def create_recommender(pipeline, feature, target=None):
    metadata = Metadata(layer=LAYER, feature=feature, projectId=0)
    return Recommender(pipeline, build_type_system().to_xml(), metadata, target)


@pytest.mark.parametrize(
    ("target", "feature", "items", "key", "expected"),
    [
        ("label=Sign", "kind", "mentions", "text", ["Cough"]),
        ("concept", "kind", "mentions", "concept", ["Sign", "Disease"]),
        (None, "concept", "mentions", "negated", [False, True]),
        (None, "code", "codes", "code", ["R05.9"]),
        ("Fraction.percent", "percent", "annotations", "features", [{"percent": 35}]),
    ],
)
def test_gold_items_are_read_from_the_layer(memory_arguments, target, feature, items, key, expected):
    annotations = [
        ("Cough", {"kind": "Sign", "code": "R05.9", "percent": 35}),
        ("pneumonia", {"kind": "Disease", "negated": True}),
    ]
    pipeline = clinicas.load(memory_arguments[0], plugins=memory_arguments[2:])
    (gold,) = create_recommender(pipeline, feature, target).read_gold(
        [XmiDocument(**build_document(NOTE, annotations))]
    )
    assert [item[key] for item in clinicas.to_record(gold)[items]] == expected
    assert gold.text.endswith("No pneumonia.")


def test_pipeline_without_mention_detection_uses_the_layer_spans(memory_arguments, tmp_path):
    (tmp_path / "negator.yaml").write_text("steps:\n  - use: negator\n")
    pipeline = clinicas.load(tmp_path / "negator.yaml", plugins=memory_arguments[2:])
    xmi = create_recommender(pipeline, "negated").predict_xmi(XmiDocument(**build_document(NOTE, ZORBITIS)), pipeline)
    layer = cassis.load_cas_from_xmi(xmi, build_type_system()).select(LAYER)
    assert [annotation.get_covered_text() for annotation in layer if annotation.negated] == ["zorbitis"]


def test_discontinuous_mention_is_suggested_as_its_covering_span():
    doc = clinicas.from_record({"text": "Chest and back pain", "mentions": [{"spans": [[0, 5], [15, 19]]}]})
    (suggestion,) = Target("mentions", "concept").iterate_suggestions(clinicas.to_record(doc))
    assert suggestion.span == (0, 19)
    assert "fragments: Chest … pain" in suggestion.explanation


def test_exported_layer_trains_the_disorders_pipeline(tmp_path):
    """Export for INCEpTION, train on that as corrected, and get the new disorder suggested."""
    layer, text = "webanno.custom.Disorder", "She has glumps today. The glumps persist. Chest and back pain."
    glumps = [{"spans": [match.span()], "concept": "C9999999"} for match in re.finditer("glumps", text)]
    record = {"id": "n", "text": text, "mentions": [*glumps, {"spans": [[42, 47], [57, 61]], "concept": "C0008031"}]}
    (tmp_path / "gold.jsonl").write_text(json.dumps(record))
    support.run_cli("run", "text", tmp_path / "gold.jsonl", "--to", "inception", "-o", tmp_path / "export")
    types = cassis.load_typesystem(tmp_path / "export/TypeSystem.xml")
    types.create_feature(layer, "inception_internal_predicted", "uima.cas.Boolean")
    corrected = {"xmi": (tmp_path / "export/n.xmi").read_text()}

    def post_request(endpoint, **body):
        return server.client.post(
            f"/inception/{endpoint}", json=build_request(types=types, metadata={"layer": layer}, **body)
        )

    def get_suggested_concepts():
        predicted = parse_suggestions(
            post_request("predict", document=build_document("He has glumps today.", types=types)), types, layer
        )
        return {suggestion.get_covered_text(): suggestion.concept for suggestion in predicted}

    with run_server(tmp_path, "disorders") as server:
        assert get_suggested_concepts().get("glumps") != "C9999999"
        assert post_request("train", documents=[corrected] * 5).status_code == 204
        status = server.wait_for_training(0, layer)
        assert status["version"] == 1, status
        assert get_suggested_concepts() == {"glumps": "C9999999"}


def test_deleted_model_is_garbage_collected(tmp_path):
    load = clinicas.resource(lambda path: {path.name})
    old, new = tmp_path / "1", tmp_path / "2"
    old.touch()
    first = weakref.ref(load(old))
    assert load(old) is first()
    old.rename(new)
    load(new)
    assert first() is None


def test_request_with_java_upgrade_header_keeps_its_body(server):
    headers = {"Connection": "Upgrade, HTTP2-Settings", "Upgrade": "h2c", "HTTP2-Settings": ""}
    headers["Content-Type"] = "application/json"
    for text in ("Cough.", "Cough." + " " * 500_000):  # on one connection
        body = json.dumps({"text": text}).encode()
        for content in (body, iter([body[:5], body[5:]])):
            response = server.client.post("/annotate", content=content, headers=headers)
            assert response.json()["text"] == text
    assert server.client.get("/health", headers=headers).status_code == 200
    response = server.client.post("/annotate", json={"text": text}, headers=headers | {"Connection": "Upgrade, close"})
    assert response.json()["text"] == text


def test_training_request_may_exceed_the_limit_of_other_requests(server):
    body = json.dumps(build_request(project=9, documents=[])) + " " * limits.REQUEST_BYTES
    response = server.client.post("/inception/train", content=body, headers={"Content-Type": "application/json"})
    assert response.status_code == 204


def test_number_is_suggested_through_a_string_feature(server):
    assert request_predictions(server, "kind", url="/inception/Fraction.percent") == [("EF 35", "35")]


def test_unedited_preannotations_are_not_gold(tmp_path):
    pipeline = support.load_pipeline("lookup")
    directory = write_documents([pipeline(clinicas.Document("No cough.", "note"))], "inception", tmp_path / "out")
    metadata = Metadata(layer="webanno.custom.Disorder", feature="polarity", projectId=0)
    recommender = Recommender(pipeline, (directory / "TypeSystem.xml").read_text(), metadata, None)
    unedited = (directory / "note.xmi").read_text()
    documents = [unedited, unedited.replace("C0010200", "C0000001")]
    (gold,) = recommender.read_gold(XmiDocument(xmi=xmi) for xmi in documents)
    assert [(mention.concept.cui, mention.negated) for mention in gold.mentions] == [("C0000001", True)]
