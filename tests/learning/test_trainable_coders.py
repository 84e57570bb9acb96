"""Training, prediction and model files of `mira` and `mira-candidates`."""

import json
import shutil
from typing import get_args

import pytest

import clinicas
from clinicas import ClinicasError
from clinicas_coding.learning import association_mining, candidate_generation, label_set_coder, label_set_features
from clinicas_types import Code, CodeCandidate
from learning_corpora import NOTES, REPORTS, build_corpus, format_report

# One stored feature per family. `kinds` and `code_pairs` have weights but no feature names.
FAMILY_FEATURES = {
    "words": '"cough" in history',
    "word_pairs": '"cough" then "fever"',
    "descriptions": "description in impression",
    "negative_words": "negative word in impression",
    "hedges": 'negated "pneumonia"',
    "lengths": "history length 1",
    "shared_phrases": '"hydronephrosis" in history and impression',
    "cross_terms": '"cough" in history, "pneumonia" in impression',
    "cascade": "given by an earlier coder",
}


def train_model(pipeline, notes, directory, **settings):
    loaded = clinicas.load(pipeline, {f"mira.{name}": value for name, value in settings.items()})
    return clinicas.train(loaded, build_corpus(notes), directory / "model")


def get_codes(doc):
    return sorted(label.code for label in doc.codes)


def read_metadata(directory):
    return json.loads((directory / "model/mira/names.json").read_text())


@pytest.fixture(scope="module")
def cmc_directory(tmp_path_factory):
    return tmp_path_factory.mktemp("cmc")


@pytest.fixture(scope="module")
def cmc(cmc_directory):
    return train_model("cmc-cascade-learn", REPORTS, cmc_directory).pipeline


@pytest.fixture(scope="module")
def icd10(tmp_path_factory):
    return train_model("icd10-learn", NOTES, tmp_path_factory.mktemp("icd10"))


@pytest.mark.parametrize(
    ("history", "impression", "expected"),
    [
        ("Night cough.", "No evidence of pneumonia.", ["786.2"]),
        ("Fever and a cough.", "The lungs are clear.", ["780.6", "786.2"]),
        ("Fever and a cough.", "Lingular pneumonia.", ["486"]),
    ],
)
def test_trained_model_codes_new_reports(cmc, history, impression, expected):
    assert get_codes(cmc(format_report(history, impression))) == expected


def test_a_code_has_its_evidence_and_top_features(cmc):
    doc = cmc(format_report("Cough.", "Lingular pneumonia."))
    (label,) = doc.codes
    assert (label.source, label.description, label.edition) == (
        "mira",
        "Pneumonia, organism unspecified",
        "CMC challenge 2007",
    )
    assert "pneumonia" in [span.text for span in label.evidence]
    assert label.reason.count(" +") == 3 and label.reason.endswith("; policy gave it")
    scores = [code.score for code in doc.select(CodeCandidate)]
    assert label.score > 0.5 > scores[0] and scores == sorted(scores, reverse=True)


def test_an_overruled_code_becomes_a_candidate(cmc):
    doc = cmc(format_report("Wheezing.", "Clear lungs."))
    reasons = {code.code: code.reason for code in doc.select(CodeCandidate)}
    assert reasons["786.07"] == "not seen in training; policy gave it"


def test_an_empty_note_gets_no_code(cmc, icd10):
    assert not cmc("").codes and not icd10.pipeline(" ").codes


def test_trained_coders_are_idempotent(cmc, icd10):
    for pipeline in (cmc, icd10.pipeline):
        first = clinicas.to_record(pipeline(format_report("Cough and fever.", "Pneumonia.")))
        assert clinicas.to_record(pipeline(clinicas.from_record(first)))["codes"] == first["codes"]
        assert clinicas.to_record(pipeline(pipeline(first["text"]))) == first


@pytest.mark.parametrize("family", get_args(label_set_features.FeatureFamily))
def test_disabled_family_removes_its_features(family, tmp_path):
    notes = 2 * [*REPORTS, (format_report("Left hydronephrosis.", "Stable hydronephrosis."), ["591"])]
    scores, features = [], []
    for without in ([], [family]):
        coder = train_model("cmc-cascade-learn", notes, tmp_path, without=without, passes=1).pipeline
        scores.append([code.score for code in coder(notes[-1][0]).select(Code)])
        metadata = read_metadata(tmp_path)
        features.append({*metadata["features"], *metadata["traits"]})
    assert scores[0] != scores[1]
    removed = features[0] - features[1]
    assert removed & set(FAMILY_FEATURES.values()) == {FAMILY_FEATURES.get(family)} - {None}


def test_costs_control_precision_and_recall(tmp_path):
    conflicting_notes = [("Cough.", ["786.2"]), ("Cough.", ["786.2", "780.6"])] * 4
    high_recall = train_model("cmc-learn", conflicting_notes, tmp_path, gamma=9, missed_cost=4).pipeline
    assert get_codes(high_recall("Cough.")) == ["780.6", "786.2"]
    high_precision = train_model(
        "cmc-learn", conflicting_notes, tmp_path, gamma=9, extra_cost=4, missed_cost=1
    ).pipeline
    assert get_codes(high_precision("Cough.")) == ["786.2"]


def test_restrict_to_filters_features_without_copying_notes(tmp_path, write_file):
    train_model(
        "cmc-learn", REPORTS, tmp_path, restrict_to=str(write_file("later.txt", format_report("Cough.", "Normal.")))
    )
    assert '"cough"' in read_metadata(tmp_path)["features"] and '"fever"' not in read_metadata(tmp_path)["features"]
    assert not list((tmp_path / "model").rglob("later*"))


def test_training_with_one_label_set_or_no_candidates(tmp_path):
    assert get_codes(train_model("cmc-learn", [("Cough.", ["786.2"])], tmp_path).pipeline("Hello.")) == ["786.2"]
    assert (
        not train_model("icd10-learn", NOTES, tmp_path, without=["coders", "book", "phrases"]).pipeline("Cough.").codes
    )


def test_a_single_note_trains_the_candidate_coder(tmp_path):
    assert get_codes(clinicas.train("icd10-learn", build_corpus(NOTES)[8:9], tmp_path / "m").pipeline("Anemia.")) == [
        "D64.9"
    ]


def test_corpus_in_another_system_is_rejected(tmp_path):
    with pytest.raises(ClinicasError, match="document 0 has ICD-10-CM codes, but 'mira' uses ICD-9-CM"):
        train_model("cmc-learn", NOTES, tmp_path)


def test_too_many_weights_are_rejected(tmp_path, monkeypatch):
    monkeypatch.setattr(label_set_coder, "MAX_WEIGHT_COUNT", 100)
    with pytest.raises(ClinicasError, match="Train `icd10-learn`"):
        train_model("cmc-learn", REPORTS, tmp_path)


@pytest.mark.parametrize(
    ("file", "corrupt_data", "message"),
    [
        ("weights.npz", lambda data: data[:99], "damaged"),
        ("weights.npz", lambda data: b"", "damaged"),
        ("names.json", lambda data: data[:-9], "damaged"),
        ("names.json", lambda data: data.replace(b',"prior"', b""), "damaged"),
        ("names.json", lambda data: data.replace(b'"format":1', b'"format":3'), "newer Clinicas"),
    ],
)
def test_corrupt_model_is_rejected(cmc, cmc_directory, tmp_path, file, corrupt_data, message):
    copy = shutil.copytree(cmc_directory / "model", tmp_path / "copy")
    (copy / "mira" / file).write_bytes(corrupt_data((copy / "mira" / file).read_bytes()))
    with pytest.raises(ClinicasError, match=message):
        clinicas.load(copy).prepare()


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("Acute pancreatitis.", ["K85.90"]),  # never seen in training
        ("No dysphagia.", ["R13.10"]),  # negated, but this corpus codes it
        ("A cough.", ["R05"]),  # no longer billable
        ("Bigtoeitis.", ["M10.9"]),  # in no code book
    ],
)
def test_candidate_coder_learns_corpus_conventions(icd10, text, expected):
    doc = icd10.pipeline(text)
    assert get_codes(doc) == expected
    assert doc.codes[0].evidence and doc.codes[0].reason


def test_training_on_codes_does_not_retrain_tagger(icd10):
    assert icd10.pipeline["crf"].model == "builtin"


def test_training_candidates_are_out_of_fold(tmp_path):
    """Each synthetic word is in one note only, so out-of-fold associations cannot generate its code."""
    notes = [(f"Fever with zorb{letter}.", ["780.60", f"999.{index}"]) for index, letter in enumerate("abcdef")]
    result = clinicas.train(
        clinicas.load("icd10-learn", {"rule-coder.system": "ICD-9-CM"}), build_corpus(notes), tmp_path / "m"
    )
    assert "mira: 6 of 12 gold codes were not among their note's candidates" in result.remarks


def test_mining_truncates_large_corpus(tmp_path, monkeypatch):
    monkeypatch.setattr(association_mining, "_MAX_ENTRIES", 100)
    assert any("learned from the first" in remark for remark in train_model("icd10-learn", NOTES, tmp_path).remarks)


def test_each_candidate_family_can_be_disabled(tmp_path):
    def train_features(**settings):
        train_model("icd10-learn", NOTES, tmp_path, passes=1, **settings)
        return set(read_metadata(tmp_path)["features"])

    all_features = train_features()
    assert all(all_features - train_features(without=family) for family in get_args(candidate_generation.FeatureFamily))
