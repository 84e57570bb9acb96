"""Tables whose rows or text columns could be misread without an error."""

import csv
import io
import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

import clinicas
from clinicas import ClinicasError
from clinicas.io.inputs import Inputs
from support import run_cli


def read_rows(path, **options):
    return [(doc.id, doc.error and "error", doc.text) for doc in clinicas.read(path, keep_going=True, **options)]


def test_section_columns_are_read_with_the_report(write_file):
    (doc,) = clinicas.read(write_file("n.csv", "id,Report,ward,Impression,addendum_1\n1,Cough.,A,Gout,Acne\n"))
    assert (doc.text, doc.meta) == ("Cough.\n\nGout\n\nAcne", {"ward": "A"})


def test_unknown_column_with_sentences_is_rejected(write_file):
    path = write_file("n.csv", "id,text,other\n1,Cough.,Also has gout.\n")
    with pytest.raises(ClinicasError, match="sentences in other, as well as in text"):
        read_rows(path)
    assert read_rows(path, text_column="text") == [("1", None, "Cough.")]


@pytest.mark.parametrize("name", ["o.jsonl", "o.csv", "o.html"])
def test_no_text_omits_unread_text_columns(write_file, tmp_path, name):
    notes = write_file(
        "n.csv", "id,text,remark,dx,patient_id,noteType\n1,Cough,Zorb is worse.,Zorb,P77,Progress note\n"
    )
    clinicas.write(clinicas.read(notes, text_column="text"), tmp_path / name, no_text=True)
    content = (tmp_path / name).read_text()
    assert ("Zorb" in content, "P77" in content, "Progress note" in content) == (False, True, True)


def test_no_text_omits_nested_text():
    meta = {"a": {"b": ["has gout"]}, "count": 3, "seen": "2020-01-02 10:30:00"}
    assert list(clinicas.to_record(clinicas.Document("", "1", meta), text=False)["meta"]) == ["count", "seen"]


@pytest.mark.parametrize("separator", "\t,|")
def test_stray_quotes_do_not_merge_rows(write_file, separator):
    path = write_file("n.csv", 'id,text\n1,"Dizzy\n2,Gout\n3,Scar of 10"\n4,Acne\n'.replace(",", separator))
    assert read_rows(path) == [("n-1", "error", ""), ("4", None, "Acne")]
    assert [text for *_, text in read_rows(path, quoting="none")] == ['"Dizzy', "Gout", 'Scar of 10"', "Acne"]
    assert [id for id, *_ in read_rows(path, quoting="standard")] == ["1", "4"]


@pytest.mark.parametrize("first", ['"Dizzy" he says', '"Dizzy'])
def test_tsv_that_cannot_be_quoted_is_read_unquoted(write_file, first):
    assert read_rows(write_file("n.tsv", f"id\ttext\n1\t{first}\n2\tGout\n")) == [
        ("1", None, first),
        ("2", None, "Gout"),
    ]


@pytest.mark.parametrize(
    "line",
    ["hepatitis, gout", "HIV,stable", "BP 120/80,HR 70", "2019, had a stroke", "pneumonia", "a, b, c", "T2DM, ok"],
)
def test_unquoted_continuation_line_fails_its_own_row(write_file, line):
    path = write_file("n.csv", f"id,text\n1,No\n{line}\n2,Gout\n")
    assert read_rows(path) == [("1", "error", ""), ("2", None, "Gout")]


def test_file_that_quotes_line_breaks_has_no_continuation_lines(write_file):
    path = write_file("n.csv", 'id,text\n1,"No\ngout"\n2,Acne\nextra, asthma\n')
    assert [id for id, error, _ in read_rows(path) if not error] == ["1", "2", "extra"]


def test_irregular_ids_are_not_continuation_lines(write_file):
    ids = ["n1", "A-17", "edge", "9", "1000", "x_2"]
    assert [id for id, *_ in read_rows(write_file("n.csv", "id,text\n" + "".join(f"{id},Gout\n" for id in ids)))] == ids


@given(st.lists(st.text(st.sampled_from('ab ,"\n')), max_size=5), st.sampled_from(",\t"))
def test_quoted_notes_are_never_ambiguous(tmp_path_factory, notes, separator):
    content = io.StringIO()
    csv.writer(content, delimiter=separator).writerows([("id", "text"), *enumerate(notes)])
    path = tmp_path_factory.getbasetemp() / "quoted.csv"
    path.write_bytes(content.getvalue().encode())
    assert read_rows(path) == [(str(index), None, note) for index, note in enumerate(notes)]


def test_duplicate_ids_are_reported(write_file, caplog):
    path = write_file("n.csv", "id,text\n1,Gout\n2,Acne\n1,Cough\n")
    assert "same id as an earlier document: 1 (first in 1)" in run_cli("convert", path).stderr
    assert len(read_rows(path)) == 3
    assert "line 4" in caplog.text


@pytest.mark.parametrize(
    ("content", "expected"),
    [
        ("note_id;Text\n1;Gout\n", "csv"),
        ('Export\n\nid,report\n1,"Gout,\nacne"\n', "csv"),
        ("patient,body\nP1,Gout\nP2,Acne\n", "csv"),
        ("text\nGout\nAcne\n", "csv"),
        ('{"text": "Gout"}\n', "jsonl"),
        ('[\n {"text": "Gout"}]', "json"),
        ("Cough, fever\nNo rash, no itch\nGout, acne\n", "text"),
        ("Report\nHistory, findings\nGout.\n", "text"),
        ("[**Name**] has gout.", "text"),
        ("", "text"),
        ("MSH|^~\\&|A|B\r", "hl7"),
        ('{"resourceType": "Bundle"}', "fhir"),
        ('<ClinicalDocument xmlns="urn:hl7-org:v3">', "ccda"),
        ("%PDF-1.7", "pdf"),
    ],
)
def test_format_of_standard_input_is_detected(monkeypatch, content, expected):
    monkeypatch.setattr("sys.stdin", io.TextIOWrapper(io.BytesIO(content.encode())))
    assert list(Inputs(["-"]).active_readers) == [expected]


def test_csv_on_standard_input_has_one_document_per_row():
    result = run_cli("convert", "-", "--to", "jsonl", input="id,text\n1,Gout\n2,Acne\n")
    assert [json.loads(line)["id"] for line in result.stdout.splitlines()] == ["1", "2"]
