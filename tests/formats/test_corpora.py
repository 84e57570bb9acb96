import json

import pytest

import clinicas
from clinicas import SPAN_MISMATCH_WARNING
from support import get_shared_path, run_cli

RECORD = {
    "id": "n1",
    "text": "🙂 No chest\r\npain. Left atrium is dilated.\tMother: gout.",
    "mentions": [
        {"spans": [[5, 16]], "concept": "D1|D2", "negated": True, "subject": "patient"},
        {"spans": [[18, 29], [33, 40]], "concept": None, "negated": False, "subject": "patient"},
        {"spans": [[50, 54]], "concept": "OMIM:138900", "negated": False, "subject": "family"},
    ],
}


def summarize_mentions(doc):
    return [(m.spans, m.get("concept.cui"), m.negated, m.subject) for m in doc.mentions]


@pytest.mark.parametrize("format_name", ["brat", "share", "pubtator"])
def test_round_trip_preserves_concepts_and_assertion(write_file, tmp_path, format_name):
    output = tmp_path / f"out.{format_name}"
    stderr = run_cli("convert", write_file("n.jsonl", json.dumps(RECORD)), "--to", format_name, "-o", output).stderr
    (doc,) = clinicas.read(output)
    expected = summarize_mentions(clinicas.from_record(RECORD))
    if format_name == "pubtator":
        assert "discontinuous mentions" in stderr
        expected[1] = (((18, 40),), *expected[1][1:])
    assert (doc.id, doc.text.split(), summarize_mentions(doc), doc.remarks) == (
        "n1",
        RECORD["text"].split(),
        expected,
        {},
    )


def test_brat_events_labels_and_invalid_spans(write_file, tmp_path):
    write_file("c/a.txt", "No rash. Gout. Aspirin.")
    lines = ["T1\tSign_symptom 3 7\trash", "E1\tSign_symptom:T1", "A1\tPOLARITY E1 NEG", "T2\tDisease 8 12\tGout"]
    write_file(
        "c/a.ann", "\r\n".join([*lines, "T3\tDrug 15 22\tAspirin", "T4\tDisease 90 95\tgone", "*\tOVERLAP E1 E1"])
    )
    (doc,) = clinicas.read(tmp_path / "c")
    assert [(m.text, m.negated, "negated" in m.unlabelled) for m in doc.mentions] == [
        ("rash", True, False),
        (" Gou", False, False),
    ]
    assert (doc.remarks[SPAN_MISMATCH_WARNING], sum(doc.remarks.values())) == (1, 2)
    (doc,) = clinicas.read(tmp_path / "c", label="drug")
    assert [mention.text for mention in doc.mentions] == ["Aspirin"]


def test_share_notes_in_sibling_directory(write_file, tmp_path):
    write_file("notes/r1.txt", "Chest pain.")
    write_file("notes/r2.txt", "Well.")
    write_file("gold/r1.txt", "r1.txt||Disease_Disorder||C0008031||0||10\nr1.txt||Disease_Disorder||CUI-less||0||5\n")
    docs = {doc.id: summarize_mentions(doc) for doc in clinicas.read(tmp_path / "notes", tmp_path / "gold")}
    assert docs == {"r1": [(((0, 5),), None, False, "patient"), (((0, 10),), "C0008031", False, "patient")], "r2": []}


@pytest.mark.parametrize(
    ("corpus", "document_count", "mention_count"),
    [("ncbi-disease/dev.pubtator", 100, 787), ("bc5cdr/dev.pubtator", 500, 4244), ("maccrobat", 200, 4744)],
)
def test_public_corpora_are_read_completely(corpus, document_count, mention_count):
    docs = list(clinicas.read(get_shared_path(f"data/{corpus}")))
    assert (len(docs), sum(len(doc.mentions) for doc in docs)) == (document_count, mention_count)
    assert not any(SPAN_MISMATCH_WARNING in doc.remarks for doc in docs)
