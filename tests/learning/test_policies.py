"""Policies, the description coder and the cascade."""

import pytest

import clinicas
from clinicas import ClinicasError
from clinicas_types import CodeCandidate
from learning_corpora import format_report
from support import load_pipeline


def get_codes(doc):
    return sorted(label.code for label in doc.codes)


def get_drop_reasons(doc):
    return {code.code: code.reason for code in doc.select(CodeCandidate)}


@pytest.mark.parametrize(
    ("history", "impression", "expected"),
    [
        ("Cough.", "Right middle lobe pneumonia.", "486"),
        ("Cough.", "Pneumonia without effusion or pneumothorax.", "486"),
        ("Cough.", "Pneumonia, with a possible effusion.", "486"),
        ("Cough.", "No effusion, but there is pneumonia.", "486"),
        ("Cough.", "No change in the pneumonia.", "486"),
        ("Cough.", "No effusion or pneumonia.", "786.2"),
        ("Cough.", "Pneumonia is not seen.", "786.2"),
        ("Cough.", "Pneumonia has resolved.", "786.2"),
        ("Cough.", "Atelectasis versus pneumonia.", "786.2"),
        ("Cough.", "Pneumonia versus atelectasis.", "786.2"),
        ("Cough.", "Pneumonia cannot be excluded.", "786.2"),
        ("Cough.", "Pneumonia, likely.", "786.2"),
        ("Cough.", "Pneumonia?", "786.2"),
        ("Cough.", "Pneumonia. Verify clinically.", "786.2"),
        ("Cough.", "Findings suggest viral or reactive airways disease.", "786.2"),
        ("Cough.", "The heart is normal in size and shape. The bones are intact. There is pneumonia.", "786.2"),
        ("Pneumonia, cough.", "Clear lungs.", "486"),
        ("History of pneumonia, now with cough.", "Clear lungs.", "786.2"),
        ("Fever, r/o pneumonia.", "Clear lungs.", "780.6"),
        ("Rule out pneumonia, fever.", "Clear lungs.", "780.6"),
        ("Known asthma, wheezing.", "Clear lungs.", "493.90"),
        ("Wheezing. Mother has asthma.", "Clear lungs.", "786.07"),
        ("Asthma.", "Pneumonia.", "486"),
        ("Cough, no fever.", "Normal.", "786.2"),
        ("Hay fever and cough.", "Normal.", "786.2"),
        ("UTI and fever.", "Normal kidneys.", "599.0"),
        ("UTI.", "Grade II reflux on the left.", "593.70"),
        ("UTI, evaluate for reflux.", "No vesicoureteral reflux.", "599.0"),
        ("Vomiting.", "Gastroesophageal reflux.", "787.03"),
        ("UTI.", "Left hydronephrosis.", "591 599.0"),
        ("History of urinary tract infection.", "Normal kidneys.", "V13.02"),
        ("Hematuria and flank pain.", "Normal kidneys.", "599.7 789.09"),
        ("Hematuria.", "There is a stone in the left kidney.", "592.0"),
        ("Nocturnal enuresis.", "No hydronephrosis.", "788.30"),
    ],
)
def test_cmc_cascade_codes(history, impression, expected):
    assert get_codes(load_pipeline("cmc-cascade")(format_report(history, impression))) == expected.split()


@pytest.mark.parametrize("pipeline_name", ["cmc-cascade", "cmc-rule"])
@pytest.mark.parametrize(
    "text",
    [
        "Nil pneumonia.",
        "Neg for pneumonia.",
        "Sans pneumonia.",
        "Free from pneumonia.",
        "She doesn't have pneumonia.",
        "Recovered from pneumonia.",
        "Pneumonia: none.",
        "Pneumonia: negative.",
        "Pneumonia ruled out.",
        "Pneumonia was not detected.",
        "Maybe pneumonia.",
        "Presumptive pneumonia.",
        "Opacity c/w pneumonia.",
        "Opacity in keeping with pneumonia.",
        "Pneumonia should be ruled out.",
        "Pneumonia remains a possibility.",
    ],
)
def test_report_cues_agree_with_assertion_step(pipeline_name, text):
    assert [mention.affirmed for mention in load_pipeline("lookup")(text).mentions if "neumonia" in mention.text] == [
        False
    ]
    doc = load_pipeline(pipeline_name)(text)
    assert get_codes(doc) == []
    assert get_drop_reasons(doc)["486"].startswith(("negated", "uncertain"))


@pytest.mark.parametrize(
    "text", ["Gram negative pneumonia.", "Pneumonia, cultures negative.", "Nil change in pneumonia."]
)
def test_pseudo_cues_do_not_negate(text):
    assert get_codes(load_pipeline("cmc-cascade")(text)) == ["486"]


def test_text_with_no_sections_is_both_history_and_impression():
    cascade = load_pipeline("cmc-cascade")
    assert get_codes(cascade("Patient reports cough and fever.")) == ["780.6", "786.2"]
    assert get_codes(cascade("Patient reports cough and fever. Patient has pneumonia.")) == ["486"]
    assert get_codes(cascade("Cough and fever. Patient has pneumonia, verify clinically.")) == ["780.6", "786.2"]


def test_codes_have_source_evidence_and_reason():
    doc = load_pipeline("cmc-cascade")(format_report("Cough. Cystic fibrosis.", "Pneumonia."))
    (label,) = doc.codes
    assert (label.source, label.reason) == ("policy", "policy 'pneumonia', rule 1")
    assert [span.text for span in label.evidence] == ["Pneumonia"]
    assert get_drop_reasons(doc)["277.00"] == "overruled by 486 from policy"
    assert "486" in get_drop_reasons(doc)["786.2"]


def test_baseline_matches_phrases_and_rule_system_matches_words():
    text = format_report("Cough, pain in the left chest.", "No pneumonia.")
    assert get_codes(load_pipeline("cmc-baseline")(text)) == ["486", "786.2"]
    assert get_codes(load_pipeline("cmc-rule")(text)) == ["786.2", "786.50"]
    assert get_codes(load_pipeline("cmc-rule")(format_report("Cough.", "Hydronephrosis."))) == ["591"]


def test_cmc_code_book_has_45_codes():
    assert len(load_pipeline("cmc-rule")["description-coder"].code_book) == 45


@pytest.mark.parametrize("system", ["ICD-9-CM", "ICD-10-CM"])
def test_builtin_policies_yield_to_rule_coder(system):
    settings = {"rule-coder.system": system}
    with_policies = clinicas.load("radiology", settings)
    without_policies = clinicas.load("radiology", settings | {"policy.skip": True, "cascade.skip": True})
    for history, impression in [
        ("Cough.", "Aspiration pneumonia."),
        ("Asthma. Cough.", "Pneumonia. Fracture of the left clavicle."),
        ("Cough and fever.", "Acute bronchitis."),
        ("Pneumonia. Fever.", "No pneumonia."),
    ]:
        text = format_report(history, impression)
        expected = [label.code for label in without_policies(text).codes]
        assert [label.code for label in with_policies(text).codes] == expected


@pytest.mark.parametrize(("system", "expected"), [("ICD-9-CM", "780.60"), ("ICD-10-CM", "R50.9")])
def test_policy_assigns_billable_code_of_each_system(system, expected):
    policy_only = clinicas.load("radiology", {"rule-coder.system": system, "policy.yield_to": []})
    assert [(label.code, label.source) for label in policy_only("Fever.").codes] == [(expected, "policy")]


def test_builtin_policies_code_uncovered_text():
    doc = clinicas.load("radiology", {"rule-coder.sections": "impression"})(format_report("Cough.", "Cardiomegaly."))
    assert [(label.code, label.source) for label in doc.codes] == [("429.3", "rule-coder"), ("786.2", "policy")]


CUSTOM_POLICY = """
policies:
  - name: lobar
    rules:
      - code: [481, J18.1]
        keywords: [lobe pneumonia]
        section: Impression
        stop: true
      - {code: 786.2, keywords: cough, symptom: true}
"""


@pytest.fixture
def load_with_policy(write_file):
    def load_pipeline(text=CUSTOM_POLICY):
        return clinicas.load("radiology", {"policy.policies": ["builtin", str(write_file("custom.yaml", text))]})

    return load_pipeline


def test_custom_policy_overrules_only_overlapping_codes(load_with_policy):
    doc = load_with_policy()(format_report("Cough.", "Right lower lobe pneumonia. Cardiomegaly."))
    assert [(label.code, label.source) for label in doc.codes] == [("481", "policy"), ("429.3", "rule-coder")]
    assert (
        clinicas.to_record(load_with_policy()(doc))["codes"]
        == clinicas.to_record(load_with_policy()(doc.text))["codes"]
    )
    assert "481" not in get_codes(load_with_policy()(format_report("Fever.", "No right lower lobe pneumonia.")))


def test_even_if_accepts_uncertain_keyword(load_with_policy):
    rule = "policies: [{name: x, rules: [{code: 486, keywords: pneumonia, even_if: uncertain}]}]"
    assert get_codes(load_with_policy(rule)("Possible pneumonia.")) == ["486"]
    assert get_codes(load_with_policy(rule)("No pneumonia.")) == []


def test_policy_replaces_policy_with_same_name(write_file):
    path = write_file("custom.yaml", "policies: [{name: pneumonia, rules: []}]")
    doc = clinicas.load("cmc-cascade", {"policy.policies": ["builtin", str(path)]})("Cough.")
    assert [label.source for label in doc.codes] == ["description-coder"]


@pytest.mark.parametrize(
    ("valid_text", "invalid_text", "message"),
    [
        ("keywords: [lobe", "keyword: [lobe", "line 6: unknown key 'keyword'. Did you mean 'keywords'"),
        ("[lobe pneumonia]", '[""]', "line 6: keywords: a phrase cannot be empty"),
        ("stop: true", "stop: soon", "line 8: stop should be"),
        ("[481, J18.1]", "780.6", "line 5: 780.6 is not a billable ICD-9-CM code. Did you mean 780.60"),
    ],
)
def test_invalid_policy_is_rejected_with_line_number(load_with_policy, valid_text, invalid_text, message):
    with pytest.raises(ClinicasError, match=message):
        load_with_policy(CUSTOM_POLICY.replace(valid_text, invalid_text)).prepare()


def test_coders_with_different_systems_are_rejected():
    with pytest.raises(ClinicasError, match="Set the same `system`"):
        clinicas.load("radiology", {"policy.system": "ICD-10-CM", "policy.yield_to": []})("Fever.")


def test_cues_can_be_added(write_file):
    path = write_file("cues.yaml", "negated: {before: [zilch]}")
    assert (
        get_codes(clinicas.load("cmc-rule", {"description-coder.cues": ["builtin", str(path)]})("Zilch fever.")) == []
    )
