"""Users' lexicons and rules in the `entities` pipeline, and its invariants."""

import pytest

import clinicas
from clinicas import ClinicasError
from clinicas_types import AnatomicalSite, Medication, Procedure
from support import ROOT, load_pipeline


def format_rrf(width, *rows):
    """Return RRF lines from rows of cells by column index."""
    return "".join("|".join(row.get(index, "") for index in range(width)) + "|\n" for row in rows)


def load_with_lexicon(step_name, path):
    return clinicas.load("entities", {f"{step_name}.lexicons": [str(path)]})


def test_mentions_and_codes_equal_those_of_clinical():
    for doc in clinicas.read(ROOT / "docs/examples/notes"):
        expected, actual = (clinicas.to_record(load_pipeline(name)(doc.text)) for name in ("clinical", "entities"))
        assert actual["annotations"]
        assert (actual["mentions"], actual["codes"]) == (expected["mentions"], expected["codes"])


def test_concept_has_cui_and_vocabulary_codes():
    [medication] = load_pipeline("entities")("Takes Lasix.").select(Medication)
    assert medication.concept.cui == "C0016860"
    assert {"RXNORM:4603", "MSH:D005665"} <= set(medication.concept.codes)


def test_term_table_adds_drugs_and_synonyms(tmp_path):
    path = tmp_path / "drugs.csv"
    path.write_text("term,concept,ingredient,drug classes\nfuro,furosemide,,\nAB-12,,abezumab,trial drug; biologic\n")
    medications = load_with_lexicon("medications", path)("On furo 20 mg, AB-12 and aspirin.").select(Medication)
    assert [(item.ingredient, item.drug_classes[-1]) for item in medications] == [
        ("furosemide", "diuretic"),
        ("abezumab", "biologic"),
        ("aspirin", "analgesic"),
    ]


def test_rxnorm_brand_has_its_code_and_the_classes_of_its_ingredient(tmp_path):
    names = [("29046", "IN", "lisinopril"), ("900001", "BN", "Zorvex"), ("900002", "SBD", "Zorvex 10 MG")]
    rows = [{0: rxcui, 1: "ENG", 11: "RXNORM", 12: term_type, 14: name, 16: "N"} for rxcui, term_type, name in names]
    (tmp_path / "RXNCONSO.RRF").write_text(format_rrf(18, *rows))
    (tmp_path / "RXNREL.RRF").write_text(format_rrf(16, {0: "900001", 4: "29046", 7: "has_tradename"}))
    [medication] = load_with_lexicon("medications", tmp_path)("Zorvex 10 mg").select(Medication)
    assert (medication.concept.codes, medication.ingredient, medication.dose) == (("RXNORM:900001",), "lisinopril", 10)
    assert "ACE inhibitor" in medication.drug_classes


def test_umls_concepts_are_selected_by_semantic_type(tmp_path):
    concepts = [("C9000001", "T061", "Nuss procedure"), ("C9000002", "T023", "xiphisternum")]
    names = [{0: cui, 1: "ENG", 11: "SNOMEDCT_US", 13: "1", 14: name, 16: "N"} for cui, _, name in concepts]
    (tmp_path / "MRCONSO.RRF").write_text(format_rrf(18, *names))
    (tmp_path / "MRSTY.RRF").write_text(format_rrf(6, *({0: cui, 1: type_id} for cui, type_id, _ in concepts)))
    overrides = {f"{name}.lexicons": [str(tmp_path)] for name in ("procedures", "sites")}
    doc = clinicas.load("entities", overrides)("Nuss procedure near the xiphisternum.")
    assert [item.concept.cui for item in doc.select(Procedure)] == ["C9000001"]
    assert [item.concept.cui for item in doc.select(AnatomicalSite)] == ["C9000002"]


def test_rule_file_extends_the_built_in_rules(tmp_path):
    path = tmp_path / "rules.yaml"
    path.write_text("rules:\n  - {before: paused, set: {status: stopped}}\n")
    doc = clinicas.load("entities", {"medication-rules.rules": [str(path)]})("Paused aspirin. Start heparin.")
    assert [item.status for item in doc.select(Medication)] == ["stopped", "started"]


@pytest.mark.parametrize(
    ("rule", "message"),
    [
        ("{before: paused, set: {state: stopped}}", "rule 1: Medication has no feature 'state'"),
        ("{before: paused, set: {status: paused}}", "rule 1: 'status' must be"),
        ("{before: paused}", "a rule needs"),
        ("{before: '(paused', remove: true}", "line 2"),
    ],
)
def test_invalid_rule_is_reported(tmp_path, rule, message):
    path = tmp_path / "rules.yaml"
    path.write_text(f"rules:\n  - {rule}\n")
    with pytest.raises(ClinicasError, match=message):
        clinicas.load("entities", {"medication-rules.rules": [str(path)]}).prepare()
