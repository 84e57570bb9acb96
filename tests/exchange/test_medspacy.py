"""The import of medspaCy rule files."""

import csv
import json

import pytest

import clinicas
from clinicas import ClinicasError
from clinicas_exchange.medspacy.command import import_medspacy
from clinicas_types import Medication, Section


def import_rules(write_file, directory, **rules):
    import_medspacy([write_file("rules.json", json.dumps(rules))], directory / "imported")
    return list(csv.DictReader((directory / "imported/report.csv").read_text().splitlines()))


def test_imported_rules_run_as_a_pipeline(write_file, tmp_path):
    pattern = [{"LOWER": {"IN": ["zorby", "zorbic"]}}, {"lower": "left", "OP": "?"}, {"LOWER": "lung"}]
    report = import_rules(
        write_file,
        tmp_path,
        target_rules=[
            {"literal": "pneumonia", "category": "PROBLEM", "pattern": pattern},
            {"literal": "quuxamed", "category": "MEDICATION", "pattern": None},
        ],
        context_rules=[
            {"literal": "zilch", "category": "NEGATED_EXISTENCE"},
            {"literal": "howbeit", "category": "NEGATED_EXISTENCE", "direction": "terminate"},
            {"literal": "no joke", "category": "NEGATED_EXISTENCE", "direction": "PSEUDO"},
        ],
        section_rules=[{"literal": "Kin Notes:", "category": "family_history"}],
    )
    assert {row["status"] for row in report} == {"imported"}
    text = "Zilch fever howbeit zorbic left lung. Rash zilch. No joke asthma. Takes quuxamed.\n\nKin notes: gout"
    doc = clinicas.load(tmp_path / "imported/pipeline.yaml")(text)
    assert [mention.concept.name for mention in doc.mentions if mention.affirmed] == ["Pneumonia", "Asthma"]
    assert [mention.text for mention in doc.mentions if mention.negated] == ["fever", "Rash"]
    assert [medication.text for medication in doc.select(Medication)] == ["quuxamed"]
    assert doc.select(Section)[-1].name == "family_history"


@pytest.mark.parametrize(
    ("settings", "status", "reason"),
    [
        ({"max_scope": 3}, "approximated", "max_scope"),
        ({"pattern": [{"LEMMA": "deny"}]}, "approximated", "lemma"),
        ({"allowed_types": ["PROBLEM"]}, "skipped", "allowed_types"),
        ({"category": "SEVERITY"}, "skipped", "SEVERITY"),
        ({"pattern": r"no\s+sign"}, "skipped", "regular expression"),
        ({"pattern": [{"LOWER": {"REGEX": "^no"}}]}, "skipped", "REGEX"),
        ({"pattern": [{"LOWER": "no"}, {"OP": "?"}]}, "skipped", "wildcard"),
        ({"pattern": [{"POS": "NOUN"}]}, "skipped", "POS"),
        ({"pattern": [{"LOWER": "no", "OP": "+"}]}, "skipped", "operator +"),
        ({"literal": "[ignore]"}, "skipped", "reserved"),
        ({"literal": None}, "skipped", "needs"),
    ],
)
def test_differences_are_reported(write_file, tmp_path, settings, status, reason):
    [row] = import_rules(
        write_file, tmp_path, context_rules=[{"literal": "zilch", "category": "HISTORICAL"} | settings]
    )
    assert row["status"] == status
    assert reason in row["reason"]


def test_other_json_is_rejected(write_file, tmp_path):
    with pytest.raises(ClinicasError, match="target_rules"):
        import_rules(write_file, tmp_path, rules=[])
    assert not (tmp_path / "imported").exists()
