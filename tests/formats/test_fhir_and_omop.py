"""FHIR R4 and OMOP NOTE_NLP output."""

import csv
import json
from base64 import b64decode

import pytest
from fhir.resources.R4B import get_fhir_model_class

import clinicas
from clinicas import ClinicasError, Document
from support import ROOT, load_pipeline

NOTE = """Severe pain in the left knee. No fever. Mother had breast cancer. Possible gout. Status post appendectomy.
Colonoscopy is planned. BP 150/90, LVEF 30-35%, troponin <0.01 ng/mL. Takes ibuprofen 400 mg PO TID for headache.
Stop lisinopril. Not on warfarin. Allergic to penicillin."""


def write_fhir(directory, docs, **options):
    """Return the resources by type, after validating them. R4B does not differ from R4 in these elements."""
    clinicas.write(load_pipeline("entities").pipe(docs), directory / "fhir", "fhir", **options)
    paths = (directory / "fhir").glob("*.ndjson")
    resources = {path.stem: list(map(json.loads, path.read_text().splitlines())) for path in paths}
    for resource_type, items in resources.items():
        for item in items:
            get_fhir_model_class(resource_type).model_validate(item)
        assert len({item["id"] for item in items}) == len(items)
    return resources


def test_only_affirmed_findings_become_resources(tmp_path):
    resources = write_fhir(tmp_path, [Document(NOTE, "n 1", {"patient_id": "P1", "date": "2026-01-20"})])
    conditions = " ".join(item["code"]["text"] for item in resources["Condition"])
    assert "pain" in conditions
    assert not {"fever", "cancer", "gout"} & set(conditions.split())
    assert [item["code"]["text"] for item in resources["Procedure"]] == ["appendectomy"]
    assert [item["code"]["text"] for item in resources["AllergyIntolerance"]] == ["penicillin"]
    ibuprofen, lisinopril = resources["MedicationStatement"]
    assert (ibuprofen["status"], lisinopril["status"]) == ("active", "stopped")
    assert ibuprofen["dosage"][0]["timing"]["repeat"]["frequency"] == 3
    assert ibuprofen["reasonCode"][0]["text"] == "headache"
    assert (ibuprofen["subject"]["reference"], ibuprofen["dateAsserted"]) == ("Patient/P1", "2026-01-20")
    pressure, fraction, troponin = resources["Observation"]
    assert [component["valueQuantity"]["value"] for component in pressure["component"]] == [150, 90]
    assert (fraction["valueRange"]["high"]["value"], troponin["valueQuantity"]["comparator"]) == (35, "<")


def test_planned_operation_is_not_a_condition(tmp_path):
    resources = write_fhir(tmp_path, [Document("Angina. Scheduled for CABG.", "n")])
    assert [item["code"]["text"] for item in resources["Condition"]] == ["Angina"]


def test_resources_point_to_their_note_and_offsets(tmp_path):
    resources = write_fhir(tmp_path, clinicas.read(ROOT / "docs/examples/notes"))
    texts = {
        f"DocumentReference/{note['id']}": b64decode(note["content"][0]["attachment"]["data"]).decode()
        for note in resources["DocumentReference"]
    }
    for condition in resources["Condition"]:
        reference, offset, length = condition["extension"][0]["extension"]
        text = texts[reference["valueReference"]["reference"]][offset["valueInteger"] :][: length["valueInteger"]]
        assert condition["code"]["text"].startswith(" ".join(text.split()))
        assert "reference" not in condition["subject"]


def test_no_text_and_record_number(tmp_path):
    resources = write_fhir(tmp_path, [Document("Known CCF.", "1", {"MRN": 12})], no_text=True)
    assert "CCF" not in json.dumps(resources)
    assert "data" not in resources["DocumentReference"][0]["content"][0]["attachment"]
    assert resources["Condition"][0]["subject"] == {"identifier": {"value": "12"}}


def write_omop(directory, text, **options):
    clinicas.write(load_pipeline("entities")(text), directory / "omop", "omop", **options)
    return list(csv.DictReader((directory / "omop/NOTE_NLP.csv").read_text().splitlines()))


def test_omop_first_id_snippet_and_allergy(tmp_path):
    cough, drug = write_omop(tmp_path, "- Cough\nAllergies: lisinopril.", first_id=41)
    assert (cough["note_nlp_id"], drug["note_nlp_id"], drug["term_exists"]) == ("41", "42", "N")
    assert cough["snippet"].startswith("Cough")
    assert "drug_classes=ACE inhibitor|" in drug["term_modifiers"]


def test_athena_tables_supply_concept_ids(write_file, tmp_path):
    concepts = """concept_id,concept_name,domain_id,vocabulary_id,standard_concept,concept_code
        1,Exercise-induced asthma,Condition,SNOMED,S,31387002
        2,Asthma,Condition,SNOMED,S,195967001
        3,"Lisinopril 5,Drug,RxNorm,S,29046
        4,Excision of appendix,Procedure,MeSH,,D001062
        5,Appendix excision,Procedure,SNOMED,S,80146002
        6,Colonoscopy,Procedure,SNOMED,S,73761001"""
    mappings = "concept_id_1,concept_id_2,relationship_id,invalid_reason\n4,5,Maps to,\n4,6,Maps to,D\n4,1,Is a,"
    write_file("CONCEPT.csv", "\n".join(line.strip().replace(",", "\t") for line in concepts.splitlines()))
    with pytest.raises(ClinicasError, match="has no CONCEPT_RELATIONSHIP"):
        write_omop(tmp_path, "Asthma.", athena=tmp_path)
    write_file("CONCEPT_RELATIONSHIP.csv", mappings.replace(",", "\t"))
    rows = write_omop(tmp_path, "Asthma and gout. Takes Zestril. Had appendectomy and colonoscopy.", athena=tmp_path)
    rows = [row for row in rows if "cui=" in row["term_modifiers"]]
    ids = [row["note_nlp_concept_id"] + row["note_nlp_source_concept_id"] for row in rows]
    assert ids == ["22", "00", "33", "54", "66"]


def test_omop_ids_differ_between_batches(tmp_path):
    ids = []
    for name, text in {"first": "Cough. Fever.", "second": "Gout. Asthma.", "repeated": "Cough. Fever."}.items():
        (tmp_path / name).mkdir()
        ids.append({row["note_nlp_id"] for row in write_omop(tmp_path / name, text)})
    assert ids[0].isdisjoint(ids[1])
    assert ids[0] == ids[2]
