import gzip
import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

import clinicas
from clinicas import ClinicasError, limits


def read_notes(path, **options):
    return [(doc.id, doc.text) for doc in clinicas.read(path, **options)]


@pytest.mark.parametrize(
    ("record", "options", "text"),
    [
        ({"Note ID": 7, "Text": "Gout"}, {}, "Gout"),
        ({"ID": "7", "note_text": "Gout"}, {}, "Gout"),
        ({"id": 7, "text": "Gout", "note": "checked"}, {}, "Gout"),
        ({"id": 7, "report": "Gout", "impression": None, "Addendum": "Acne"}, {}, "Gout\n\n\n\nAcne"),
        ({"id": 1, "key": 7, "Body": "Gout"}, {"text_column": "body", "id_column": "KEY"}, "Gout"),
    ],
)
@pytest.mark.parametrize("name", ["n.jsonl", "n.json"])
def test_json_keys_follow_the_rules_of_headers(write_file, name, record, options, text):
    content = json.dumps(record) if name == "n.jsonl" else json.dumps([record], indent=1)
    assert read_notes(write_file(name, content), **options) == [("7", text)]


def test_other_json_files_in_a_directory_are_skipped(write_file):
    write_file("in/settings.json", '{"theme": {"text": "black"}}')
    assert read_notes(write_file("in/a.txt", "Gout").parent) == [("a", "Gout")]


@given(st.lists(st.text(st.sampled_from('a[]{},"\\\né')), max_size=4), st.sampled_from([None, 2]))
def test_json_array_is_split_across_blocks(tmp_path_factory, texts, indent):
    texts = [text * 9_000 for text in texts]
    path = tmp_path_factory.getbasetemp() / "array.json"
    path.write_text(json.dumps([{"text": text} for text in texts], indent=indent))
    assert [text for _, text in read_notes(path)] == texts


@pytest.mark.parametrize("ending", [',\n{"text": secret}]', ',\n{"text": "secret', "\n"])
def test_invalid_json_array_keeps_the_preceding_records(write_file, ending):
    first, failed = clinicas.read(write_file("n.json", '[{"text": "Gout"}' + ending), keep_going=True)
    assert (first.text, "line 2" in failed.error, "secret" in failed.error) == ("Gout", True, False)


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("n.csv", "id,text\nn,Gout\n"),
        ("n.jsonl", '{"id": "n", "text": "Gout"}'),
        ("n.txt", "Gout"),
        ("n.json", '[{"id": "n", "text": "Gout"}]'),
    ],
)
def test_gzip_file_reads_like_its_content(write_file, name, content):
    path = write_file(f"in/{name}.gz", gzip.compress(content.encode()))
    assert read_notes(path) == read_notes(path.parent) == [("n", "Gout")]


def test_gzip_errors_name_the_file(write_file, monkeypatch):
    data = gzip.compress(b"id,body\n" + b"1,Gout\n" * 100_000)
    with pytest.raises(ClinicasError, match=r"n\.csv\.gz: no column"):
        read_notes(write_file("n.csv.gz", data))
    with pytest.raises(ClinicasError, match=r"n\.csv\.gz: .*truncated"):
        read_notes(write_file("n.csv.gz", data[:-20]))
    monkeypatch.setattr(limits, "GZIP_BYTES", 1_000)
    with pytest.raises(ClinicasError, match=r"n\.csv\.gz: it expands past the limit"):
        read_notes(write_file("n.csv.gz", data))


@pytest.mark.parametrize("name", ["o.csv.gz", "o.jsonl.gz"])
def test_gzip_output_round_trips(tmp_path, name):
    clinicas.write(clinicas.Document("Gout", "1"), tmp_path / name)
    assert read_notes(tmp_path / name) == [("1", "Gout")]
