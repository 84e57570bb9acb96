"""The model store, atomic writes, caches, XML parsing, data tables and assertion synonyms."""

import io
import os

import numpy as np
import pytest

from clinicas.components import model_store
from clinicas.document.assertion_values import find_assertion_value, find_mention_feature
from clinicas.util.atomic_write import write_atomically
from clinicas.util.cache import cached, cached_file
from clinicas.util.data_tables import parse_yes_no, read_rows
from clinicas.util.errors import ClinicasError
from clinicas.util.tables import MissingColumnError, read_table
from clinicas.util.xml import iterate_elements, parse_xml, replace_illegal_characters


def load_model(directory):
    with model_store.translate_load_errors(directory, "test"):
        return model_store.read_model_json(directory / "a.json", 1), model_store.read_arrays(directory / "a.npz")


@pytest.fixture(params=[False, True], ids=["stored", "compressed"])
def model_directory(request, tmp_path):
    model_store.write_model_json(tmp_path / "a.json", {"format": "1", "words": {"b", "a"}})
    model_store.write_arrays(tmp_path / "a.npz", {"weights": np.arange(3)}, compress=request.param)
    return tmp_path


def test_model_round_trip(model_directory):
    content, arrays = load_model(model_directory)
    assert content == {"format": "1", "words": ["a", "b"]}
    assert arrays["weights"].tolist() == [0, 1, 2]


@pytest.mark.parametrize(
    ("file_name", "data", "message"),
    [
        ("a.json", b'{"format": 2}', "format 2, from a newer Clinicas"),
        *[("a.json", data, "damaged") for data in (b"", b"[]", b"{}", b'{"format": null}')],
        *[("a.npz", data, "damaged") for data in (b"", b"PK\x03\x04", b"text")],
    ],
)
def test_invalid_model_is_rejected(model_directory, file_name, data, message):
    (model_directory / file_name).write_bytes(data)
    with pytest.raises(ClinicasError, match=message):
        load_model(model_directory)


@pytest.mark.skipif(os.name == "nt", reason="requires POSIX file modes")
def test_atomic_write_preserves_file_mode(tmp_path):
    path = tmp_path / "output"
    path.touch(0o600)
    with write_atomically(path) as temp_path:
        temp_path.write_text("new")
        assert path.read_text() == ""
    assert (path.read_text(), path.stat().st_mode & 0o777) == ("new", 0o600)


def test_atomic_write_replaces_directory(tmp_path):
    (tmp_path / "model/old").mkdir(parents=True)
    with write_atomically(tmp_path / "model") as temp_path:
        (temp_path / "new").mkdir(parents=True)
    assert sorted(tmp_path.rglob("*")) == [tmp_path / "model", tmp_path / "model/new"]


def test_failed_atomic_write_preserves_content(tmp_path):
    (tmp_path / "model/old").mkdir(parents=True)
    with pytest.raises(KeyError), write_atomically(tmp_path / "model") as temp_path:
        temp_path.mkdir()
        raise KeyError
    with pytest.raises((IsADirectoryError, PermissionError)), write_atomically(tmp_path / "model") as temp_path:
        temp_path.touch()
    assert sorted(tmp_path.rglob("*")) == [tmp_path / "model", tmp_path / "model/old"]


@pytest.fixture(params=["cached", "cached_file"])
def read_cache(request, tmp_path, monkeypatch):
    monkeypatch.setenv("CLINICAS_CACHE", str(tmp_path / "cache"))
    monkeypatch.setattr("tempfile.tempdir", str(tmp_path))
    if request.param == "cached":
        return lambda source, data: cached("x", [source], lambda: data)
    return lambda source, data: cached_file("x", [source], lambda path: path.write_bytes(data)).read_bytes()


def test_cache_is_invalidated_by_source_change(read_cache, tmp_path):
    source = tmp_path / "source"
    source.write_text("a")
    assert [read_cache(source, b"first"), read_cache(source, b"second")] == [b"first", b"first"]
    source.write_text("b")
    assert read_cache(source, b"third") == b"third"


def test_missing_cache_source_is_rejected(read_cache, tmp_path):
    with pytest.raises(ClinicasError, match=r"renamed\.py does not exist"):
        read_cache(tmp_path / "renamed.py", b"data")


def test_unwritable_cache_directory_is_tolerated(read_cache, tmp_path):
    (tmp_path / "cache").touch()
    assert read_cache(tmp_path / "cache", b"data") == b"data"


def test_missing_column_has_a_distinct_error_class(tmp_path):
    path = tmp_path / "notes.csv"
    path.write_text("id,body\n1,a\n")
    with pytest.raises(MissingColumnError, match="no column is called 'text'"):
        read_table(path, "text")


def test_xml_entities_are_not_expanded():
    data = b'<!DOCTYPE a [<!ENTITY e "expanded">]><a>x<!-- comment -->y&e;</a>'
    assert parse_xml(data).text == "xy"
    assert [element.text for element in iterate_elements(io.BytesIO(data), "end", "a")] == ["xy"]


def test_illegal_xml_characters_are_replaced():
    assert replace_illegal_characters("a\x0cb\x00\ud800\n") == ("a b\ufffd\ufffd\n", 3)


@pytest.mark.parametrize(
    ("invalid_row", "message"), [("B,maybe", "billable should be yes or no"), ("B,no,x", "the row has more cells")]
)
def test_read_rows_reports_line_number(tmp_path, invalid_row, message):
    def parse_row(code, billable, note):
        return code, parse_yes_no(billable, "billable", {"": True}), note

    path = tmp_path / "codes.csv"
    path.write_text(f"Code,Billable\n# a,b,c\nA ,N\n\nC\n{invalid_row}\n")
    rows = read_rows([path], parse_row, ("code", "billable"), ("note",))
    assert [next(rows), next(rows)] == [("A", False, ""), ("C", True, "")]
    with pytest.raises(ClinicasError, match=f"codes.csv, line 6: {message}"):
        next(rows)


def test_find_mention_feature():
    assert list(map(find_mention_feature, ["CUI", "Assertion", "value"])) == ["concept", "negated", None]


@pytest.mark.parametrize(
    ("name", "value", "expected"),
    [("Negation", "", "negated"), ("Negation", "no", None), ("Subject", "Other", "other"), ("Site", "other", None)],
)
def test_find_assertion_value(name, value, expected):
    assert find_assertion_value(name, value) == expected
