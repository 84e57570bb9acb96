"""`icd10-learn` starts from the rule coder, and learns a site's conventions from a few corrected notes."""

import json

import pytest

import clinicas
from clinicas_types import CodeCandidate
from support import load_pipeline

PROBLEMS = ["Asthma", "Anemia", "Hypothyroidism", "Gout", "Psoriasis", "Migraine", "Insomnia", "Epilepsy"]


def build_gold(text, removed=(), added=()):
    codes = [code for code in get_codes(load_pipeline("clinical")(text)) if code not in removed] + list(added)
    return clinicas.from_record({"text": text, "codes": [{"code": code} for code in codes]})


def get_codes(doc):
    return [code.code for code in doc.codes]


def format_note(*problems, history="None"):
    items = "".join(f"{number}. {problem}.\n" for number, problem in enumerate(problems, 1))
    return f"PAST MEDICAL HISTORY: {history}.\nASSESSMENT:\n{items}"


def train_site(directory, corrected_notes):
    accepted_notes = [build_gold(format_note(problem)) for problem in PROBLEMS]
    return clinicas.train("icd10-learn", accepted_notes + corrected_notes, directory / "model").pipeline


def test_model_without_corrections_returns_upstream_codes(tmp_path):
    trained = train_site(tmp_path, [])
    text = "HPI: He fell off a ladder. No fever.\n" + format_note("Left ankle sprain", "Hypertension", history="GERD")
    expected, actual = load_pipeline("clinical")(text), trained(text)
    assert get_codes(actual) == get_codes(expected) == ["S93.402A", "I10"]
    for before, after in zip(expected.codes, actual.codes, strict=True):
        assert (after.spans, after.reason) == (before.spans, f"{before.reason}; rule-coder gave it")
        assert after.score == pytest.approx(before.score, abs=0.15)
    reasons = {code.code: code.reason for code in actual.select(CodeCandidate)}
    assert all(reasons[code.code].startswith(code.reason) for code in expected.select(CodeCandidate))
    assert not json.loads((tmp_path / "model/mira/names.json").read_text())["lessons"]["clues"]


def test_single_corrections_change_no_code(tmp_path):
    notes = [
        build_gold(format_note("Hypertension"), ["I10"], ["I15.9"]),
        build_gold(format_note("Acne"), [], ["R51.9"]),
    ]
    text = format_note("Hypertension", "Acne")
    assert get_codes(train_site(tmp_path, notes)(text)) == get_codes(load_pipeline("clinical")(text))


def test_replacement_has_the_rank_and_evidence_of_the_replaced_code(tmp_path):
    notes = [build_gold(format_note(problem, "Depression"), ["F32.A"], ["F32.9"]) for problem in PROBLEMS[:2]]
    doc = train_site(tmp_path, notes)(format_note("Depression", "Hypertension"))
    assert get_codes(doc) == ["F32.9", "I10"]
    assert [span.text for span in doc.codes[0].evidence] == ["Depression"]
    assert doc.codes[0].reason == "F32.9 is in 2 of the 2 training notes with F32.A given"
    assert "F32.A" in [code.code for code in doc.select(CodeCandidate)]


def test_rejected_status_code_is_dropped(tmp_path):
    notes = [build_gold(format_note(problem, "Status post kidney transplant"), ["Z94.0"]) for problem in PROBLEMS[:3]]
    text = format_note("Hypertension", "Status post kidney transplant")
    assert get_codes(load_pipeline("clinical")(text)) == ["I10", "Z94.0"]
    assert get_codes(train_site(tmp_path, notes)(text)) == ["I10"]


def test_history_convention_generalizes_to_unseen_codes(tmp_path):
    histories = {"Hypertension": "I10", "GERD": "K21.9", "Hyperlipidemia": "E78.5", "Osteoporosis": "M81.0"}
    notes = [build_gold(format_note("Gout", history=name), added=[code]) for name, code in histories.items()]
    assert get_codes(train_site(tmp_path, notes)(format_note("Gout", history="COPD"))) == ["M10.9", "J44.9"]


def test_external_causes_are_reported_if_the_corpus_has_them(tmp_path):
    upstream = clinicas.load("clinical", {"rule-coder.external_causes": True})
    causes = ["fell off a ladder", "slipped on ice", "fell down the stairs", "fell out of bed", "fell off a chair"]
    *docs, test_doc = [upstream(f"HPI: He {cause}.\nASSESSMENT: Left ankle sprain.") for cause in causes]
    trained = train_site(tmp_path, [build_gold(doc.text, added=get_codes(doc)[1:]) for doc in docs])
    assert len(test_doc.codes) > 1
    assert get_codes(trained(test_doc.text)) == get_codes(test_doc)


def test_format_1_model_retains_the_former_code_of_a_moved_term(tmp_path):
    notes = [build_gold(f"{name} and adenopathy.") for name in PROBLEMS]
    clinicas.train(clinicas.load("icd10-learn", {"mira.coders": []}), notes, tmp_path / "model")
    path = tmp_path / "model/mira/names.json"
    path.write_text(path.read_text().replace('"format":2', '"format":1'))
    doc = clinicas.load(tmp_path / "model")("Lymphadenopathy.")
    assert [code.code for code in doc.codes if code.source == "mira"] == ["R59.9"]
