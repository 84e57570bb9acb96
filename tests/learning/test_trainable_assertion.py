"""`assertion` learns corrections to its rules from gold mentions."""

import pytest

import clinicas
from clinicas import ClinicasError
from clinicas.testing import check_annotator
from clinicas_text.assertion import AssertionFinder

TERMS = ["fever", "cough", "rash", "nausea", "edema", "anemia", "gout", "asthma", "pain", "vertigo", "acne", "ulcer"]


def build_doc(template, term, **values):
    begin = template.index("{}")
    mention = {"spans": [[begin, begin + len(term)]], **values}
    return clinicas.from_record({"text": template.format(term), "mentions": [mention]})


def build_corpus(template, terms=TERMS, **values):
    regular_docs = [build_doc("She has {} today.", term, negated=False, subject="patient") for term in TERMS]
    regular_docs += [build_doc("She denies {}.", term, negated=True, subject="patient") for term in TERMS]
    return regular_docs + [build_doc(template, term, **values) for term in terms]


def classify_mention(model, template):
    return model(build_doc(template, "syncope")).mentions[0]


def train_model(corpus, directory):
    return clinicas.train("assertion", corpus, directory / "model").pipeline


def test_learned_cue_sets_the_value(tmp_path):
    model = train_model(build_corpus("Zilch {} today.", negated=True), tmp_path)
    mention = classify_mention(model, "Zilch {} since May.")
    assert mention.negated and [cue.text for cue in mention.cues] == ["Zilch"]
    assert not classify_mention(model, "She has {}.").negated
    assert classify_mention(model, "No evidence of {}.").negated


def test_learned_exception_removes_the_value(tmp_path):
    model = train_model(build_corpus("Likely {}.", uncertain=False), tmp_path)
    assert classify_mention(clinicas.load("assertion"), "Likely {}.").uncertain
    mention = classify_mention(model, "Likely {}.")
    assert not mention.uncertain and not mention.cues


def test_subject_is_learned(tmp_path):
    model = train_model(build_corpus("Oma has {}.", subject="family"), tmp_path)
    assert classify_mention(model, "Oma has {}.").subject == "family"


def test_few_corrections_leave_the_rules_unchanged(tmp_path):
    result = clinicas.train("assertion", build_corpus("No {}.", TERMS[:3], negated=False), tmp_path / "model")
    assert classify_mention(result.pipeline, "No {}.").negated
    assert any("the rules are unchanged" in remark for remark in result.remarks)


def test_unlabelled_values_are_not_gold(tmp_path):
    model = train_model(build_corpus("Likely {}.", negated=False), tmp_path)
    assert classify_mention(model, "Likely {}.").uncertain


def test_corrupt_model_is_rejected(tmp_path):
    train_model(build_corpus("Zilch {}.", negated=True), tmp_path)
    (tmp_path / "model/assertion/corrections.json").write_text('{"format": 1, "weights": 3}')
    with pytest.raises(ClinicasError, match="damaged"):
        clinicas.load(tmp_path / "model").prepare()


def test_trained_annotator_conforms():
    gold = build_corpus("Zilch {}.", negated=True)
    assert check_annotator(AssertionFinder(), ["Zilch fever. No cough."], before="disorders", gold=gold) is None
