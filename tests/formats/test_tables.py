import csv
import json

import pandas
import pytest

import clinicas
from support import TOYS, run_cli

NOTES = """\
uid,history,patient,status,impression
001,Dry cough.,p1,final,"No fever.
Has cough."
002,,p2,draft,
003,RAISE,p1,final,x
004,=1+1,p2,@SUM(A1),no fever
001,fever,p1,final,
"""
COLUMNS = ["--id-column", "uid", "--text-column", "history", "--text-column", "impression"]


@pytest.fixture
def run_pipeline(toy, write_file, tmp_path):
    def run_pipeline(*options, name="out.csv"):
        run_cli("run", *toy, write_file("notes.csv", NOTES), *COLUMNS, "-o", tmp_path / name, *options, status=1)
        path = tmp_path / name
        if path.suffix != ".csv":
            return path
        with path.open(newline="") as file:
            return list(csv.DictReader(file))

    return run_pipeline


def test_one_output_row_per_input_row(run_pipeline):
    rows = run_pipeline("--rows", "documents")
    assert list(rows[0])[:6] == ["uid", "history", "patient", "status", "impression", "clinicas_status"]
    assert [(row["uid"], row["clinicas_status"], row["codes"]) for row in rows] == [
        ("001", "coded", "COUGH; COUGH"),
        ("002", "empty", ""),
        ("003", "failed", ""),
        ("004", "no code", ""),
        ("001", "coded", "FEVER"),
    ]
    assert (rows[0]["impression"], rows[0]["not_affirmed"]) == ("No fever.\nHas cough.", "Fever (negated)")
    assert (rows[2]["history"], rows[2]["error"][:21]) == ("RAISE", "step 'trouble' failed")


def test_formula_cells_are_escaped(run_pipeline):
    assert [run_pipeline()[3][name] for name in ("history", "status")] == ["'=1+1", "'@SUM(A1)"]


@pytest.mark.parametrize(("rows", "quote"), [("codes", "evidence"), ("mentions", "text")])
def test_offsets_are_in_the_source_column(run_pipeline, rows, quote):
    first_row = next(csv.DictReader(NOTES.splitlines(keepends=True)))
    result_rows = run_pipeline("--rows", rows)[:2]
    assert [row["column"] for row in result_rows] == ["history", "impression"]
    assert all(first_row[row["column"]][int(row["begin"]) : int(row["end"])] == row[quote] for row in result_rows)


def test_unlabeled_value_is_empty():
    doc = clinicas.from_record({"text": "No fever", "mentions": [{"spans": [[3, 8]], "uncertain": False}]})
    row = clinicas.to_dataframe(doc).iloc[0]
    assert (pandas.isna(row.affirmed), pandas.isna(row.negated), row.uncertain) == (True, True, False)


def test_unknown_patient_column_aborts_run(write_file, tmp_path):
    command = ["convert", write_file("n.csv", NOTES), *COLUMNS, "-o", tmp_path / "o.csv", "--patient-column", "patiant"]
    assert "Did you mean 'patient'" in run_cli(*command, status=2).stderr
    assert [path.name for path in tmp_path.iterdir()] == ["n.csv"]


def test_results_are_aggregated_by_patient(run_pipeline):
    rows = run_pipeline("--patient-column", "Patient")
    assert [[row[name] for name in ("Patient", "documents", "failed", "with_findings", "codes")] for row in rows] == [
        ["p1", "3", "1", "2", "COUGH; FEVER"],
        ["p2", "2", "0", "0", ""],
    ]


@pytest.mark.parametrize("output", ["o.jsonl", "o.tsv --rows codes", "o.tsv --rows mentions", "o.tsv", "o --to omop"])
def test_no_text_omits_note_text(run_pipeline, output):
    name, *options = output.split()
    path = run_pipeline("--no-text", *options, name=name)
    content = (path / "NOTE_NLP.csv" if path.is_dir() else path).read_text()
    assert "001" in content
    assert not any(words in content for words in ("Dry", "Has", "RAISE", "1+1"))


def test_parquet_and_pandas_have_the_same_typed_columns(run_pipeline, toy, tmp_path):
    stored = pandas.read_parquet(run_pipeline("--rows", "mentions", name="out.parquet"))
    docs = clinicas.read(tmp_path / "notes.csv", id_column="uid", text_column=["history", "impression"])
    frame = clinicas.to_dataframe(clinicas.load(toy[0], plugins=[TOYS]).pipe(docs, keep_going=True))
    assert list(frame) == list(stored)
    for table in (stored, frame):
        assert table[table.negated].uid.tolist() == ["001", "004"]
        assert table[table.affirmed].begin.tolist() == [4, 14, 0]


def test_omop_rows_include_assertion_values(run_pipeline):
    with (run_pipeline("--to", "omop", name="omop") / "NOTE_NLP.csv").open(newline="") as file:
        rows = list(csv.DictReader(file))
    assert " ".join(rows[0]) == (
        "note_nlp_id note_id section_concept_id snippet offset lexical_variant note_nlp_concept_id "
        "note_nlp_source_concept_id nlp_system nlp_date nlp_datetime term_exists term_temporal term_modifiers"
    )
    assert [(row["lexical_variant"], row["term_exists"]) for row in rows[:2]] == [("cough", "Y"), ("fever", "N")]
    assert int(rows[1]["note_nlp_id"]) == int(rows[0]["note_nlp_id"]) + 1
    assert {"negated=true", "cui=X-fever"} <= set(rows[1]["term_modifiers"].split(";"))


def test_custom_type_is_written_to_jsonl_and_parquet(write_file, tmp_path):
    pipeline = write_file(
        "p.yaml",
        "types: {Dose: {features: {mg: float, source: [home, ward]}}}\n"
        "steps:\n  - include: text\n"
        "  - {use: pattern, with: {type: Dose, patterns: '(?P<mg>[\\d.]+) mg( at (?P<source>\\w+))?'}}\n"
        "  - use: assertion\n",
    )
    note = write_file("n.txt", "Takes 2.5 mg at Home. No 10 mg dose.")
    run_cli("run", pipeline, note, "-o", tmp_path / "o.jsonl")
    first_row = json.loads((tmp_path / "o.jsonl").read_text())["annotations"][0]
    assert (first_row["type"], first_row["features"]) == ("Dose", {"mg": 2.5, "source": "home"})
    run_cli("convert", tmp_path / "o.jsonl", "-o", tmp_path / "o.parquet", "--rows", "mentions")
    table = pandas.read_parquet(tmp_path / "o.parquet")
    assert (table.mg.tolist(), table.negated.tolist(), table.clinicas_source[0]) == ([2.5, 10], [False, True], "home")
