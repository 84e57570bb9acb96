"""The code features, parameters and custom tables of `rule-coder`."""

import re

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import clinicas
from clinicas import ClinicasError
from clinicas.testing import check_annotator
from clinicas_coding.rules.coder import RuleCoder
from clinicas_coding.rules.index_term_annotator import IndexTermAnnotator
from clinicas_types import CodeCandidate, Mention
from support import load_pipeline

REPORT = """INDICATION: Cough and fever.
FINDINGS: Degenerative changes of the thoracic spine. Small hiatal hernia. No pneumothorax.
IMPRESSION: Right lower lobe pneumonia."""


def get_codes(doc):
    return [code.code for code in doc.codes]


def get_drop_reasons(doc):
    """Return the reason of each candidate without its guideline and source."""
    return {code.code: re.split(r" \(guideline|; from", code.reason)[0] for code in doc.select(CodeCandidate)}


def test_a_code_has_its_evidence_edition_and_reason():
    (code,) = load_pipeline("clinical")("Asthma since June. Assessment: asthma.").codes
    assert (code.code, code.system, code.source) == ("J45.909", "ICD-10-CM", "rule-coder")
    assert code.spans == ((0, 6), (31, 37))
    assert code.edition == "FY2027"
    assert code.reason == "index term of J45.909 (asthma); first-listed diagnosis (guideline IV.G)"


def test_dropped_codes_have_reasons():
    assert get_drop_reasons(load_pipeline("radiology")(REPORT)) == {
        "786.2": "explained by 486",
        "780.60": "explained by 486",
        "512.89": "negated",
    }


@pytest.mark.parametrize(
    ("text", "code", "reason"),
    [
        ("Asthma. Mild persistent asthma.", "J45.909", "less specific than J45.30"),
        ("Hypertension. Heart failure.", "I10", "combined into I11.0"),
        ("Tension headache. Headache.", "R51.9", "explained by G44.209"),
        ("Hypocalcemia. Hypoparathyroidism.", "E83.51", "excluded by E20.9 (Excludes1)"),
        ("HPI: Gout.\nAssessment: No evidence of gout.", "M10.9", "negated"),
        ("Assessment: Gout.\nPlan: ondansetron for nausea.", "R11.0", "only in the plan, and not assessed or treated"),
    ],
)
def test_drop_reason_for_each_rule(text, code, reason):
    assert get_drop_reasons(load_pipeline("clinical")(text))[code] == reason


@pytest.mark.parametrize(
    ("text", "assumed"),
    [
        ("Cough.", set()),
        ("Heart failure.", set()),
        ("Thyroid nodule.", set()),
        ("Chills.", {"without fever"}),
        ("Knee pain.", {"unspecified side"}),
        ("Right ankle sprain.", {"unspecified ligament", "initial encounter"}),
        ("Diabetes.", {"type 2", "without complications"}),
        ("Left olecranon fracture.", {"displaced", "closed", "initial encounter", "without intraarticular extension"}),
    ],
)
def test_assumed_details(text, assumed):
    assert set(load_pipeline("clinical")(text).codes[0].assumed) == assumed


@pytest.mark.parametrize(
    ("text", "order"),
    [
        ("PMH: gout.\nHPI: Headache. Mother has diabetes. Cystitis.", "N30.90 R51.9 M10.9 Z83.3"),
        ("Assessment: heart failure, hypertension.", "I11.0 I50.9"),
        ("Septic shock.", "A41.9 R65.21"),
    ],
)
def test_primary_code_is_first(text, order):
    assert get_codes(load_pipeline("clinical")(text)) == order.split()


def test_diagnosis_explains_only_same_side_and_time():
    assert get_codes(load_pipeline("clinical")("Right knee osteoarthritis. Left knee pain.")) == ["M17.11", "M25.562"]
    assert get_codes(load_pipeline("clinical")("HPI: Cough.\nPMH: Asthma.")) == ["R05.9", "J45.909"]


@pytest.mark.parametrize("text", ["A lesion.", "Pain.", "There is an infection.", "Congestion.", "Mild disease."])
def test_a_vague_word_alone_gets_no_code(text):
    assert not load_pipeline("clinical")(text).codes


def test_incidental_findings_can_be_dropped():
    assert get_codes(load_pipeline("radiology")(REPORT)) == ["486", "553.3", "721.2"]
    doc = clinicas.load("radiology", {"rule-coder.incidental": False})(REPORT)
    assert get_codes(doc) == ["486"]
    assert get_drop_reasons(doc)["553.3"] == "incidental"


def test_system_parameter_selects_code_system():
    doc = clinicas.load("radiology", ["rule-coder.system=ICD-10-CM"])(REPORT)
    assert get_codes(doc) == ["J18.9", "K44.9", "M47.814"]
    doc = clinicas.load("clinical", ["rule-coder.system=ICD-9-CM"])("Hypertension and congestive heart failure.")
    assert [(code.system, code.code) for code in doc.codes] == [("ICD-9-CM", "401.9"), ("ICD-9-CM", "428.0")]


def test_input_mentions_are_coded(tmp_path):
    (tmp_path / "pipeline.yaml").write_text("steps: [{include: text}, {use: rule-coder}]")
    mentions = [
        {"spans": [[5, 9], [19, 23]]},
        {"spans": [[25, 29]], "negated": True},
        {"spans": [[31, 33]], "name": "Multiple sclerosis", "concept": "C0026769"},
        {"spans": [[4, 5]]},
    ]
    doc = clinicas.from_record({"text": "Left knee has some pain. Gout. MS.", "mentions": mentions})
    assert sorted(get_codes(clinicas.load(tmp_path / "pipeline.yaml")(doc))) == ["G35.D", "M25.562"]


def test_custom_code_book(tmp_path):
    (tmp_path / "book.csv").write_text(
        "Code;Title;Terms;Edition\nW1;Wandering at night;sundowning;2031\nR74;Common cold;snuffles|coryza;\n"
    )
    custom_pipeline = clinicas.load("clinical", {"rule-coder.system": "Ward", "rule-coder.book": tmp_path / "book.csv"})
    doc = custom_pipeline("Has the snuffles and gout. No sundowning.")
    assert [(code.system, code.code, code.edition) for code in doc.codes] == [("Ward", "R74", "2031")]
    assert get_drop_reasons(doc) == {"W1": "negated"}


def test_icd_subset_uses_builtin_index(tmp_path):
    (tmp_path / "book.csv").write_text("code,title\n780.6,Fever\n786.2,Cough\n486,Pneumonia\n")
    subset_pipeline = clinicas.load("radiology", {"rule-coder.book": tmp_path / "book.csv"})
    assert get_codes(subset_pipeline("Pyrexia and headache.")) == ["780.6"]
    assert get_codes(subset_pipeline(REPORT)) == ["486"]


def test_custom_rules(tmp_path):
    (tmp_path / "explains.csv").write_text("diagnosis,explains\nI10,R51\n")
    custom_pipeline = clinicas.load("clinical", {"rule-coder.explains": ["builtin", tmp_path / "explains.csv"]})
    assert get_codes(custom_pipeline("Hypertension. Headache.")) == ["I10"]


def test_custom_terms(tmp_path):
    (tmp_path / "index.csv").write_text("ICD-10-CM,terms\nR42,woozy/swimmy\n-,headache\n")
    custom_pipeline = clinicas.load("clinical", {"rule-coder.index": ["builtin", tmp_path / "index.csv"]})
    assert get_codes(custom_pipeline("Feels swimmy. Headache.")) == ["R42"]


@pytest.mark.parametrize(
    ("table", "content", "message"),
    [
        ("index", "ICD-10-CM,terms\nR42.7,woozy\n", "line 2: R42.7 is not a billable code"),
        ("index", "terms\nwoozy\n", "line 2: the row needs a code"),
        ("words", "role,words\nsight,knee\n", "line 2: .*Did you mean 'site'"),
        ("traits", "trait,codes\nchronik,I10\n", "line 2: .*Did you mean 'chronic'"),
        ("explains", "diagnosis,explains\nI10,headache\n", "line 2: 'headache' is neither a code"),
        ("history", "codes,personal,family\nI10,Z999.1,\n", "line 2: Z999.1 is not a code"),
        ("combinations", "code,with,gives\nI10,I50,I111\n", "line 2: I111 is not a code"),
    ],
)
def test_invalid_table_row_is_rejected_with_line_number(tmp_path, table, content, message):
    (tmp_path / "table.csv").write_text(content)
    with pytest.raises(ClinicasError, match=message):
        clinicas.load("clinical", {f"rule-coder.{table}": tmp_path / "table.csv"})("Cough.")


def test_annotator_conformance():
    check_annotator(RuleCoder(), [REPORT], before="lookup")
    check_annotator(IndexTermAnnotator(), ["Former smoker. The aorta is mildly tortuous."], before="text")


def test_coder_is_idempotent():
    doc = load_pipeline("clinical")("Former smoker with hypertension and CKD stage 4. The aorta is tortuous. No cough.")
    first_record = clinicas.to_record(doc)
    assert clinicas.to_record(load_pipeline("clinical")(doc)) == first_record


WORDS = "left right bilateral knee pain without with and of | - , ( : . \n fracture stage 3 no diabetes CKD é \u200b 🙂"


@settings(derandomize=True, max_examples=150, deadline=None)
@given(st.lists(st.sampled_from(WORDS.split(" ")), max_size=25))
def test_any_text_gets_billable_codes_with_evidence(words):
    code_book = RuleCoder().code_book
    codes = load_pipeline("clinical")(" ".join(words)).codes
    assert all(code_book[code.code].billable and code.evidence for code in codes)
    assert len({code.code for code in codes}) == len(codes)


@pytest.mark.parametrize("negated_span", [(0, 13), (7, 13)])
def test_nested_mentions_are_dropped_if_either_is_negated(negated_span):
    doc = load_pipeline("text")("Breast cancer. Gout.")
    doc.extend(Mention(*span, negated=span == negated_span) for span in [(0, 13), (7, 13), (15, 19)])
    RuleCoder().process(doc)
    assert [code.code for code in doc.codes] == ["M10.9"]


def test_candidate_reason_names_the_guideline_and_the_index_entry():
    (candidate,) = load_pipeline("clinical")("Assessment: pneumonia with cough.").select(CodeCandidate)
    assert candidate.reason == "explained by J18.9 (guideline I.B.5); from index term of R05.9 (cough)"


@pytest.mark.parametrize(
    ("text", "meta", "expected_code"),
    [
        ("Assessment: cancer of the left breast.", {"Sex": "M"}, "C50.922"),
        ("Assessment: cancer of the left breast.", {}, "C50.912"),
        ("Assessment: bronchitis.", {"age": 6}, "J20.9"),
        ("Her 6-year-old son is well. Assessment: bronchitis.", {}, "J40"),
        ("Assessment: jaundice.", {"age": 0}, "R17"),
    ],
)
def test_age_and_sex_select_the_code(text, meta, expected_code):
    assert get_codes(load_pipeline("clinical")(clinicas.Document(text, meta=meta))) == [expected_code]


def test_excludes1_spares_unrelated_conditions():
    assert get_codes(load_pipeline("clinical")("Hypocalcemia, unrelated to her hypoparathyroidism.")) == [
        "E83.51",
        "E20.9",
    ]


def test_inpatient_setting_puts_the_principal_diagnosis_first():
    inpatient_pipeline = clinicas.load("clinical", {"rule-coder.setting": "inpatient"})
    text = "SECONDARY DIAGNOSES: Gout.\nPRINCIPAL DIAGNOSIS: Probable pneumonia."
    assert get_codes(inpatient_pipeline(text)) == ["J18.9", "M10.9"]
    assert get_codes(load_pipeline("clinical")(text)) == ["M10.9"]


def test_score_is_lower_for_prose_and_for_a_missing_side():
    texts = "Assessment: right knee sprain.", "Assessment: knee sprain.", "Assessment: She has a right knee sprain."
    complete_score, *other_scores = [load_pipeline("clinical")(text).codes[0].score for text in texts]
    assert complete_score > max(other_scores)


@settings(derandomize=True, max_examples=60, deadline=None)
@given(st.sampled_from(["S52.5", "S82.1", "M25.5", "H66.0", "E11.3", "F10.2", "G43.1"]), st.data())
def test_official_title_gets_its_code(prefix, data):
    code_book = load_pipeline("clinical")["rule-coder"].code_book
    leaf = data.draw(st.sampled_from(list(filter(code_book.is_leaf, code_book.find_by_prefix(prefix)))))
    code = data.draw(st.sampled_from(list(code_book.expand_seventh_characters(leaf)) or [leaf]))
    assert code in get_codes(load_pipeline("clinical")(f"ASSESSMENT: {code_book[code].title}."))


def test_an_external_cause_without_a_seventh_character_is_unchanged():
    pipeline = clinicas.load("clinical", {"rule-coder.external_causes": True})
    doc = pipeline("Assessment: Right ankle sprain. He was attacked.")
    assert [code.code for code in doc.codes] == ["S93.401A", "Y09"]


def test_a_drug_beside_a_combined_statement_needs_no_code_of_the_first():
    doc = clinicas.load("clinical")(
        "Azathioprine was restored once the infection was stable acute and chronic gastritis."
    )
    assert any(code.code.startswith("K29") for code in doc.codes)
