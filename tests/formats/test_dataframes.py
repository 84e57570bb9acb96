"""`clinicas.read(dataframe)` and `clinicas.write`."""

import json
import os
from datetime import date
from decimal import Decimal

import pandas
import pytest

import clinicas
from clinicas import ClinicasError, Document
from support import load_pipeline


@pytest.fixture
def frame():
    return pandas.DataFrame(
        {
            "note_id": [2**60 + 1, 0],
            "Text": ["Gout.", None],
            "visit": pandas.array([2**60 + 3, None], "Int64"),
            "mrn": ["007", "008"],
            "signed": pandas.to_datetime(["2020-01-02 03:04:05", None]),
            "sent": pandas.to_datetime(["2020-01-02", "2020-01-03"], utc=True),
            "born": [date(1950, 1, 2), None],
            "cost": [Decimal("1.250"), Decimal(3)],
            "urgent": [True, False],
        }
    )


def test_ids_and_metadata_keep_their_types(frame):
    result = clinicas.to_dataframe(load_pipeline("lookup").pipe(clinicas.read(frame)), rows="documents")
    columns = frame.columns.drop("Text")
    pandas.testing.assert_frame_equal(result[columns], frame[columns])
    assert frame.merge(result, on="note_id").affirmed.map(len).tolist() == [1, 0]


def test_parquet_output_keeps_types(frame, tmp_path):
    clinicas.write(clinicas.read(frame), tmp_path / "o.parquet")
    columns = frame.columns.drop(["Text", "visit"])
    pandas.testing.assert_frame_equal(pandas.read_parquet(tmp_path / "o.parquet")[columns], frame[columns])


def test_json_lines_output_has_the_typed_id_in_meta(frame, tmp_path):
    clinicas.write(clinicas.read(frame), tmp_path / "o.jsonl")
    record = json.loads((tmp_path / "o.jsonl").read_text().splitlines()[1])
    assert (record["id"], record["meta"]["note_id"], record["meta"]["signed"]) == ("0", 0, None)


@pytest.mark.parametrize(("index_name", "column"), [(None, "id"), ("note_id", "note_id"), ("visit", "visit")])
def test_index_is_retained(index_name, column):
    frame = pandas.DataFrame({"text": ["a", "b"]}, pandas.Index([30, 10], name=index_name))
    assert clinicas.to_dataframe(clinicas.read(frame), rows="documents")[column].tolist() == [30, 10]
    assert list(frame) == ["text"]


def test_markup_in_a_cell_is_extracted():
    (doc,) = clinicas.read(pandas.DataFrame({"text": [r"{\rtf1\ansi No {\b gout}}"]}))
    assert doc.text.strip() == "No gout"


def test_missing_text_column_is_reported():
    with pytest.raises(ClinicasError, match=r"DataFrame: no column .* Choose from: body, id"):
        list(clinicas.read(pandas.DataFrame({"body": ["a"]})))


def test_only_an_unmodified_output_is_replaced(write_file, tmp_path):
    path = write_file("o.csv", "")
    for text in ("first", "second"):
        clinicas.write(Document(text), path)
    modified = path.read_text().replace("second", "edited")
    for existing in (write_file("o.csv", modified), write_file("other.csv", modified)):
        with pytest.raises(ClinicasError, match="not an unmodified output"):
            clinicas.write(Document("third"), existing)
        assert existing.read_text() == modified


def test_output_of_the_first_release_is_replaced_unless_it_is_newer_than_its_manifest(write_file):
    path, manifest = write_file("o.csv", "old"), write_file("o.csv.manifest.json", '{"folders_read": []}')
    os.utime(manifest, (0, 0))
    with pytest.raises(ClinicasError, match="not an unmodified output"):
        clinicas.write(Document("new"), path)
    os.utime(path, (0, 0))
    clinicas.write(Document("new"), path)
    assert "new" in path.read_text()


@pytest.mark.parametrize(
    ("docs", "options", "message"), [(["a"], {}, "takes Documents"), ([], {"row": "codes"}, "Did you mean 'rows'")]
)
def test_failed_write_leaves_no_files(tmp_path, docs, options, message):
    with pytest.raises(ClinicasError, match=message):
        clinicas.write(docs, tmp_path / "o.csv", **options)
    assert not list(tmp_path.iterdir())
