import json

import pytest

import clinicas
from support import load_pipeline, run_cli

FOREIGN_NOTES = [
    *("Kein Diabetes", "KEIN DIABETES", "Diabetes ausgeschlossen.", "Keine Pneumonie, kein Asthma.", "Geen diabetes"),
    *("Pas de diabète", "Pas de psoriasis", "Aucun signe de psoriasis.", "Sin diabetes", "No tiene diabetes."),
    *("Niega asma y diabetes", "Sem diabetes", "Não tem diabetes", "Nessun segno di anemia", "Ingen diabetes"),
    *("Ei diabetesta", "Brak anemii, bez diabetes", "Diabetes yok", "Tidak ada diabetes", "Нет diabetes mellitus"),
    *(
        "无 diabetes",
        "diabetes 없음",
        "لا يوجد diabetes",
        "Δεν έχει diabetes",
        "Z.n. Hepatitis B, V.a. Asthma, kein Ikterus",
    ),
    "Der Patient hat seit drei Tagen Husten. Ein Diabetes mellitus besteht nicht.",
    "Mujer de 54 años con anemia. La madre tuvo diabetes.",
]
ENGLISH_NOTES = [
    *("Diabetes", "HTN, DM2, CAD s/p DES", "2/6 SEM, anemia", "2/6 sem, anemia", "de Quervain tenosynovitis"),
    *(
        "Sjögren syndrome, Ménière disease",
        "café au lait macules, asthma",
        "von Willebrand disease",
        "Von Willebrand, gout",
    ),
    *("β thalassemia, 50 µg", "αβ thalassemia", "Dr. van der Berg: gout", "n/v/d x3d, ?UTI", "PAS stain: esophagitis"),
    *("Anemia, déjà vu", "Asthma sans wheeze", "Pneumonia. Ben Har, MD", "Gout. Signed: Ana de la Cruz"),
    'Pt states "no tengo dolor, nunca". Has diabetes and gout.',
]


@pytest.mark.parametrize("text", FOREIGN_NOTES)
def test_foreign_note_has_warning_and_no_findings(text):
    doc = load_pipeline("clinical")(text)
    assert (doc.mentions, doc.codes) == ([], [])
    assert "not in English" in next(iter(doc.remarks))


@pytest.mark.parametrize("text", ENGLISH_NOTES)
def test_english_shorthand_is_processed(text):
    doc = load_pipeline("lookup")(text)
    assert doc.mentions
    assert not doc.remarks


@pytest.mark.parametrize("name", ["lookup", "disorders", "radiology", "cmc-cascade", "share-lookup"])
def test_only_foreign_note_of_batch_is_skipped(name):
    docs = load_pipeline(name).pipe(["Kein Asthma", "Impression: asthma"])
    assert [bool(doc.mentions or doc.codes) for doc in docs] == [False, True]


def test_step_can_be_skipped():
    assert clinicas.load("lookup", {"language.skip": True})("Kein Diabetes").mentions


def test_command_prints_warning(write_file, tmp_path):
    result = run_cli("run", "lookup", write_file("note.txt", "Kein Diabetes"), "-o", tmp_path / "out.jsonl")
    assert "not in English" in result.stderr


def test_record_has_warning_only_for_foreign_note(tmp_path):
    path = tmp_path / "results.jsonl"
    clinicas.write(load_pipeline("lookup").pipe(["Kein Diabetes", "No diabetes"]), path)
    record, english_record = map(json.loads, path.read_text("utf-8").splitlines())
    assert record["warnings"] == ["documents that are not in English, and have no mentions or codes"]
    assert "warnings" not in english_record


def test_warnings_key_is_metadata_only_outside_results():
    assert clinicas.from_record({"text": "", "warnings": "x"}).meta == {"warnings": "x"}
    assert clinicas.from_record(clinicas.to_record(load_pipeline("lookup")("Kein Diabetes"), warnings=True)).meta == {}
