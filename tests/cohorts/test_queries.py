"""Cohort queries over annotated notes."""

import csv
import gzip
import json
import math
import random

import pytest

import clinicas
from clinicas import ClinicasError, Document
from clinicas.pipeline.conditions import Condition
from clinicas_cohorts import select_cohort
from clinicas_types import Measurement, Mention
from support import ROOT, load_pipeline, run_cli

ON_ACE_INHIBITOR = "{has: Medication, concept: ACE inhibitor}"


@pytest.fixture
def select(write_file):
    """Return a function of a query and notes. Each note is a patient id, a date and a text."""

    def select(query, notes, **options):
        docs = [
            Document(text, f"n{index}", {"Patient ID": patient, "Visit Date": day})
            for index, (patient, day, text) in enumerate(notes, 1)
        ]
        records = [json.dumps(clinicas.to_record(doc)) for doc in load_pipeline("entities").pipe(docs)]
        results = write_file("results [1].jsonl", "\n".join(records))
        return select_cohort(write_file("query.yaml", query), results, pipeline=load_pipeline("entities"), **options)

    return select


def get_patients(cohort):
    return [row[0] for row in cohort.rows]


def create_notes(*texts):
    return [(str(index), "2025-01-01", text) for index, text in enumerate(texts)]


def test_notes_become_a_cohort_in_one_command(write_file, tmp_path):
    query = f"""
        all:
          - concept: heart failure
          - {{has: Measurement, concept: LVEF, where: {{value: "<40"}}}}
          - not: {ON_ACE_INHIBITOR}
    """
    run_cli(
        "cohort", write_file("query.yaml", query), ROOT / "docs/examples/cardiology.csv", "-o", tmp_path / "cohort.csv"
    )
    rows = list(csv.DictReader((tmp_path / "cohort.csv").read_text().splitlines()))
    assert [row["patient"] for row in rows] == ["P1", "P3", "P6"]
    assert rows[1]["LVEF evidence"] == "N4 2025-04-22 6-23 ejection fraction (35-40 %)"
    assert "ramipril (stopped)" in rows[1]["ACE inhibitor evidence"]


def test_existing_file_is_not_replaced(write_file):
    notes = write_file("notes.csv", "patient,text\n1,Cough.\n")
    run_cli("cohort", write_file("query.yaml", "concept: cough"), notes, "-o", notes, status=2)
    assert notes.read_text().endswith("Cough.\n")


@pytest.mark.parametrize(
    ("query", "expected"),
    [
        ("concept: heart failure", "0 4"),
        ("{concept: heart failure, exclude: diastolic heart failure}", "0"),
        ("{concept: heart failure, where: {historical: false}}", "0"),
        ("{concept: heart failure, where: {subject: family}}", "2"),
        ("{concept: heart failure, where: {affirmed: false}}", "1 2 3"),
        ("{concept: heart failure, sections: past_medical_history}", "4"),
        ("{concept: heart failure, descendants: false}", ""),
        ("meta: {patient_id: 1..2}", "1 2"),
        ("any: [{concept: asthma}, {code: I50.2}]", "0 1"),
        ("{code: I30-I52, exclude: I50.3, where: {system: icd-10-cm}}", "0"),
        ("{concept: heart failure, not: {meta: {patient_id: '>=4'}}}", "0"),
        ("""{has: Mention, where: {text: "x') OR true; --"}}""", ""),
    ],
)
def test_assertion_defaults_and_hierarchies(select, query, expected):
    texts = ["Acute systolic heart failure.", "Asthma. No heart failure.", "Father had CHF.", "Possible CHF."]
    assert get_patients(select(query, create_notes(*texts, "PMH: HFpEF."))) == expected.split()


@pytest.mark.parametrize(
    ("texts", "expected"),
    [
        (["Takes Zestoretic."], True),
        (["He is on an ACEi."], True),
        (["PMH: hypertension, on lisinopril."], True),
        (["Takes lisinopril.", "Knee pain."], True),
        (["Takes lisinopril.", "Stop lisinopril."], False),
        (["Stop lisinopril.", "Takes lisinopril."], True),
        (["Takes lisinopril.", "Stop lisinopril and start ramipril."], True),
        (["Takes lisinopril.", "The ACE inhibitor was discontinued."], False),
        (["On an ACE inhibitor.", "Not on enalapril."], False),
        (["Takes lisinopril.", "Her mother stopped lisinopril."], True),
        (["Medications: lisinopril 10 mg daily.\nPlan: stop lisinopril. Lisinopril is the likely cause."], False),
        (["Lisinopril was held on admission.\nDischarge medications:\nLisinopril 5 mg daily"], True),
        (["Allergies: lisinopril."], False),
        (["Consider starting lisinopril."], False),
        (["Was on lisinopril in 2015."], False),
        (["ACE inhibitor induced cough."], False),
        (["Lisinopril 10 mg daily. No ACE inhibitor side effects."], True),
        (["Hold lisinopril if SBP <100."], True),
        (["Takes losartan."], False),
    ],
)
def test_latest_statement_determines_medication_use(select, texts, expected):
    notes = [("P", f"2025-01-0{day}", text) for day, text in enumerate(texts, 1)]
    assert bool(select(ON_ACE_INHIBITOR, notes[::-1]).rows) is expected


def test_occurrence_status_and_note_count(select):
    notes = [("A", "2024-01-01", "EF 25%. Takes lisinopril."), ("A", "2025-01-01", "EF 55%. Stop lisinopril.")]
    low_fraction = "has: Measurement, concept: EF, where: {value: '<40'}"
    assert select(f"{{{low_fraction}}}", notes).rows
    assert not select(f"{{{low_fraction}, occurrence: latest}}", notes).rows
    assert select(f"{{{low_fraction}, occurrence: latest, dates: {{until: 2024-12-31}}}}", notes).rows
    assert not select(f"{{{low_fraction}, min_notes: 2}}", notes).rows
    assert select("{has: Medication, concept: Zestril, occurrence: any}", notes).rows
    assert select("{has: Medication, where: {drug_classes: ace inhibitor, status: stopped}}", notes).rows


def test_drug_class_need_not_be_a_term(select):
    notes = create_notes("Takes atorvastatin.", "Takes aspirin.")
    assert get_patients(select("{has: Medication, concept: lipid-lowering agent}", notes)) == ["0"]


def test_later_dose_replaces_an_earlier_one(select):
    texts = {"A": "Takes lisinopril 10 mg.", "B": "Continue lisinopril."}
    notes = [(patient, "2025-01-01", "Takes lisinopril 40 mg.") for patient in texts]
    notes += [(patient, "2025-02-01", text) for patient, text in texts.items()]
    assert get_patients(select("{has: Medication, concept: lisinopril, where: {dose: '>20'}}", notes)) == ["B"]


def test_fraction_is_compared_as_a_percentage(select):
    cohort = select("{has: Measurement, concept: EF, where: {value: '<40'}}", create_notes("LVEF 0.55.", "LVEF 0.35."))
    assert get_patients(cohort) == ["1"]


def test_mixed_units_are_reported(select):
    notes = create_notes("Temp 98.6 F.", "Temp 39 C.")
    assert "°c, °f" in select("{has: Measurement, concept: temperature, where: {value: '>38'}}", notes).warnings[0]


def test_sql_comparisons_agree_with_descriptor_conditions(write_file):
    generator, docs = random.Random(0), []
    for index in range(120):
        doc, value = Document("EF", str(index)), generator.choice([None, 30, 39.5, 40, 50])
        upper, comparator = generator.choice([None, None, 50]), generator.choice([None, "<", "<=", ">", ">="])
        doc.add(Measurement(0, 2, value=value, upper=upper, comparator=comparator))
        docs.append(doc)
    results = write_file("results.jsonl", "\n".join(json.dumps(clinicas.to_record(doc)) for doc in docs))
    for value in ["<40", "<=40", ">40", ">=40", "40", "30..40", None]:
        condition = {"has": "Measurement", "where": {"value": value}}
        query = write_file("query.yaml", json.dumps(condition))
        expected = [doc.id for doc in docs if Condition(**condition | {"has": Measurement}).matches_document(doc)]
        assert expected
        assert get_patients(select_cohort(query, results, pipeline=load_pipeline("entities"), by_note=True)) == expected


def test_window_is_relative_to_the_first_match(select):
    query = "all: [{name: index, concept: pneumonia}, {concept: stroke, days: {of: index, from: 1, until: 30}}]"
    notes = [(patient, "15/01/2025", "Pneumonia.") for patient in "ABCD"]
    days = ["14/02/2025", "15/02/2025", "02/01/2025", ""]
    cohort = select(query, notes + [(patient, day, "Stroke.") for patient, day in zip("ABCD", days, strict=True)])
    assert get_patients(cohort) == ["A"]
    assert cohort.warnings[0].endswith("outside every date window: 1")


def test_batches_and_partitions_do_not_change_the_result(select, monkeypatch):
    generator = random.Random(0)
    texts = ["CHF. Takes lisinopril.", "Stop lisinopril.", "No CHF. Temp 39 C.", "Temp 98.6 F.", "Knee pain."]
    days = ["", *(f"2025-01-{day:02}" for day in range(1, 20))]
    notes = [(generator.choice(["", *"ABCDEFGH"]), generator.choice(days), generator.choice(texts)) for _ in range(40)]
    query = f"""
        any:
          - {{name: index, concept: heart failure}}
          - {{has: Measurement, where: {{value: ">38"}}, days: {{of: index, from: 0}}}}
          - {ON_ACE_INHIBITOR}
    """
    expected = select(query, notes, all_patients=True)
    assert 0 < expected.member_count < expected.patient_count
    monkeypatch.setattr("clinicas_cohorts.records._MAX_BATCH_ROW_COUNT", 12)
    monkeypatch.setattr("clinicas_cohorts.notes._PARTITION_ROW_COUNT", 50)
    assert select(query, notes, all_patients=True) == expected


def test_subtype_of_mention_is_found(write_file):
    class Symptom(Mention):
        pass

    class SymptomAnnotator(clinicas.Annotator):
        name = "symptoms"
        gives = (Symptom,)

        def process(self, doc):
            pass

    pipeline = clinicas.Pipeline.of(SymptomAnnotator())
    docs = [Document("Cough.", "n1"), Document("Cough.", "n2")]
    docs[0].add(Mention(0, 5))
    docs[1].add(Symptom(0, 5))
    results = write_file("results.jsonl", "\n".join(json.dumps(clinicas.to_record(doc)) for doc in docs))
    cohort = select_cohort(write_file("query.yaml", "has: Symptom"), results, pipeline=pipeline, by_note=True)
    assert get_patients(cohort) == ["n2"]


def test_nan_is_a_missing_patient_id(select):
    cohort = select("concept: cough", [("A", None, "Cough."), (math.nan, None, "Cough.")])
    assert get_patients(cohort) == ["A", None]


def test_ambiguous_date_order_must_be_specified(select):
    query, notes = "{concept: cough, dates: {from: 2025-04-01}}", [("A", "03/04/2025", "Cough.")]
    with pytest.raises(ClinicasError, match="--day-first"):
        select(query, notes)
    assert select(query, notes, day_first=True).rows
    assert not select(query, notes, day_first=False).rows


def test_window_requires_valid_dates(select):
    with pytest.raises(ClinicasError, match="'Visit Date' has no date"):
        select("{concept: cough, dates: {from: 2025-04-01}}", [("A", 45667, "Cough.")])


def test_notes_without_a_patient_id_are_not_merged(select):
    notes = [("", None, "Cough."), (None, None, "Fever."), (7.0, None, "Cough."), (" 7", None, "Fever.")]
    cohort = select("all: [{concept: cough}, {concept: fever}]", notes)
    assert (get_patients(cohort), cohort.patient_count) == (["7"], 3)
    assert "no patient id" in cohort.warnings[0]


def test_no_text_replaces_words_with_concept_names(select):
    [row] = select("concept: heart failure", create_notes("Known CCF."), no_text=True).rows
    assert row[-1] == "n1 2025-01-01 6-9 Congestive heart failure"


@pytest.mark.parametrize(
    ("query", "message"),
    [
        ("all:\n  - concept: cough\n  - concept: zorbitis", "line 3: no Mention concept"),
        ("{has: Measurement, where: {value: under 40}}", "is not a number"),
        ("{has: Medicaton}", "Medication"),
        ("{format: 2, concept: cough}", "up to version 1"),
        ("{concept: cough, any: []}", "is empty"),
        ("{concept: cough, meta: {ward: 9}}", "no column 'ward'"),
        ("{concept: cough, days: {of: index}}", "no earlier criterion"),
        ("{concept: cough, dates: {from: 2024}}", "line 1"),
        (f"not: {ON_ACE_INHIBITOR}", "only mentions and codes"),
    ],
)
def test_invalid_query_is_rejected(select, query, message):
    with pytest.raises(ClinicasError, match=message):
        select(query, create_notes("Cough."))


def test_converted_notes_are_annotated(write_file, tmp_path):
    clinicas.write(Document("Cough.", "n1", {"mrn": "7"}), tmp_path / "notes.jsonl")
    cohort = select_cohort(
        write_file("query.yaml", "concept: cough"), tmp_path / "notes.jsonl", pipeline=load_pipeline("entities")
    )
    assert get_patients(cohort) == ["7"]


def test_damaged_results_are_reported_without_note_text(write_file, tmp_path):
    record = json.dumps(clinicas.to_record(load_pipeline("entities")("Cough.")))
    path = tmp_path / "results.jsonl.gz"
    path.write_bytes(gzip.compress(f'{record}\n{{"id": "2", "mentions": "SECRET"}}\n'.encode()))
    with pytest.raises(ClinicasError, match=r"results\.jsonl\.gz, line 2") as error:
        select_cohort(
            write_file("query.yaml", "concept: cough"), path, pipeline=load_pipeline("entities"), by_note=True
        )
    assert "SECRET" not in str(error.value)
