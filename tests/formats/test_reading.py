import csv
import io
import json
from contextlib import suppress

import openpyxl
import pyarrow
import pytest
from hypothesis import given
from hypothesis import strategies as st
from pyarrow import parquet

import clinicas
from clinicas import ClinicasError
from clinicas_formats import BratReader, JsonLinesReader, PubTatorReader, ShareReader, TableReader
from clinicas_types import Column
from support import run_cli

ROWS = [["id", "ward", "note"], ["007", "A", 'Ménière’s; "dizzy", 38 °C'], ["008", "", "No cough"]]
EXPECTED = [("007", {"ward": "A"}, ROWS[1][2]), ("008", {"ward": ""}, "No cough")]


def format_csv(rows=ROWS, **dialect):
    text = io.StringIO()
    csv.writer(text, **dialect).writerows(rows)
    return text.getvalue()


def read_notes(path, **options):
    return [(doc.id, doc.meta, doc.text) for doc in clinicas.read(path, **options)]


@pytest.mark.parametrize(
    "content",
    [
        *(format_csv().encode(encoding) for encoding in ("utf-8", "utf-8-sig", "utf-16", "cp1252")),
        *(format_csv(delimiter=separator) for separator in ";\t|"),
        *(format_csv(lineterminator=end) for end in "\n\r"),
        format_csv(quoting=csv.QUOTE_ALL),
        format_csv(quoting=csv.QUOTE_ALL).replace('","', '", "'),
        "sep=;\n" + format_csv(delimiter=";"),
        "Notes, January export\n\n" + format_csv(delimiter=";"),
        format_csv([["Report", "", ""], [], *ROWS]),
        format_csv([ROWS[0], ["", "", ""], ROWS[1], [], ROWS[2], ["", " ", ""]]),
        format_csv([[" ID ", "ward", "Note "], *ROWS[1:]]),
        format_csv([[*row, "", ""] for row in ROWS]),
    ],
)
def test_table_dialects_and_encodings_are_equivalent(write_file, content):
    assert read_notes(write_file("notes.csv", content)) == EXPECTED


def test_excel_and_parquet_read_like_csv(tmp_path):
    workbook = openpyxl.Workbook()
    workbook.active.append(["Read me first"])
    sheet = workbook.create_sheet("Data")
    for row in [["January"], [], ROWS[0], [7, *ROWS[1][1:]], ROWS[2]]:
        sheet.append(row)
    sheet["A4"].number_format = "000"
    workbook.save(tmp_path / "n.xlsx")
    rows = [dict(zip(ROWS[0], (cell or None for cell in row), strict=True)) for row in ROWS[1:]]
    parquet.write_table(pyarrow.Table.from_pylist(rows), tmp_path / "n.parquet")
    assert read_notes(tmp_path / "n.xlsx") == read_notes(tmp_path / "n.parquet") == EXPECTED
    workbook.copy_worksheet(sheet)
    workbook.save(tmp_path / "n.xlsx")
    with pytest.raises(ClinicasError, match="several sheets"):
        read_notes(tmp_path / "n.xlsx")
    assert read_notes(tmp_path / "n.xlsx", sheet="Data") == EXPECTED


def test_encoding_is_detected_late_in_large_file(write_file):
    assert read_notes(write_file("n.csv", f"id,text\n1,{'a' * 3_000_000}\n2,café\n", "cp1252"))[1][2] == "café"


@given(st.lists(st.lists(st.text(st.sampled_from('a é,;"\r\n\t|🙂')), min_size=2, max_size=2), max_size=4))
def test_cells_round_trip_with_offsets(tmp_path_factory, cells):
    path = tmp_path_factory.getbasetemp() / "cells.csv"
    path.write_bytes(format_csv([["id", "a", "b"], *(["1", *row] for row in cells)]).encode())
    docs = clinicas.read(path, text_column=["a", "b"])
    assert [[column.text for column in doc.select(Column)] for doc in docs] == cells


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("n.csv", "id,body\n1,secret\n", "Choose from: body, id. Name the column of notes with --text-column"),
        ("n.csv", "Jane Doe,secret\n", "needs a header row"),
        ("n.csv", "id,note,report\n", "note and report could each be the note"),
        ("n.csv", "id,text\n1,Cough\nsecret-1, hepatitis C, gout\n", "line 3 is not a row"),
        ("n.csv", 'id,text\n1,"Cough"\nsecret and fever, improving\n', "a sentence where its id should be"),
        ("n.csv", "id,text\n1,secret, cough\n", "line 2: the row has 3 cells, but the header has 2"),
        ("n.csv", 'id,text\n1,"secret\n2,cough\n', "line 2: the row, which extends to line 3, cannot be read"),
        ("n.csv", 'id,text\n1,"Dry"\nsecret cough\n', "line 3: the row ends before its text column"),
        ("n.csv", "id,text,Text\n", "several columns"),
        ("n.csv", "", "the table is empty"),
        ("n.xlsx", "secret", "not a readable Excel workbook"),
        ("n.parquet", "PAR1 secret", "not a readable Parquet file"),
        ("n.txt", "%PDF-1.7 secret", "this is a PDF"),
        ("n.odt", "PK\x03\x04 secret", "a zip or Office file"),
        ("n.json", '["secret"]', "no reader supports this .json file"),
        ("n.bin", bytes(range(256)), "a binary file"),
        ("n.jsonl", '{"body": "secret"}', 'with a "text"'),
        ("n.jsonl", '{"text": "secret", "mentions": [{"spans": [[0, 9]]}]}', '"mentions", item 1: Mention(0, 9)'),
        ("n.jsonl", '{"text": "secret", "codes": ["secret"]}', '"codes", item 1: it should look like'),
    ],
)
def test_error_has_file_name_and_no_note_text(write_file, name, content, message):
    with pytest.raises(ClinicasError) as exc_info:
        read_notes(write_file(name, content), **({"text_column": "TEXT"} if "Text" in str(content) else {}))
    assert name in str(exc_info.value)
    assert message in str(exc_info.value)
    assert "secret" not in str(exc_info.value)


def test_directory_input_preserves_newlines_and_skips_system_files(write_file, tmp_path):
    for name in (".DS_Store", "__MACOSX/a.txt", "Thumbs.db", "~$a.txt", "scan.png"):
        write_file(f"in/{name}", b"\0\1")
    write_file("in/b/a.TXT", "one\r\ntwo", "utf-16")
    write_file("in/a.txt", "")
    assert read_notes(tmp_path / "in") == [("a", {}, ""), ("b/a", {}, "one\r\ntwo")]
    assert "no reader supports their extension: .png (1)" in run_cli("convert", tmp_path / "in").stderr


def test_unreadable_row_does_not_affect_other_rows(write_file):
    docs = clinicas.read(write_file("n.csv", 'id,text\n1,"Dizzy" he says\n2,cough\n'), keep_going=True)
    assert [(bool(doc.error), doc.text) for doc in docs] == [(True, ""), (False, "cough")]


def test_failed_row_preserves_cells_before_text_column(write_file):
    notes = write_file("n.csv", "patient,id,note\nP1,V1,Heart failure, acute\nP2,V2,Cough\n")
    failed, _ = clinicas.read(notes, keep_going=True)
    assert (failed.id, failed.meta, "4 cells" in failed.error) == ("V1", {"patient": "P1"}, True)


def test_code_column_provides_gold_codes(write_file):
    notes = write_file("n.csv", "text,icd\nPneumonia. Hypertension.,j18.9; I10\n")
    assert clinicas.evaluate("clinical", clinicas.read(notes, code_column="icd"))["codes.f1"] == 1


def test_outputs_inside_input_directory_are_skipped(write_file, tmp_path):
    write_file("in/a.txt", "Cough")
    for output in ("out.jsonl", "out.csv", "out.jsonl"):
        assert "1 document," in run_cli("convert", tmp_path / "in", "-o", tmp_path / "in" / output).stderr


def test_json_lines_as_pandas_and_databases_write_them(write_file):
    lines = '{"id": 123456789012345678901, "text": NaN, "ward": "A"}\n\n{"text": "cut \\ud83d"}\n'
    assert read_notes(write_file("n.jsonl", lines)) == [
        ("123456789012345678901", {"ward": "A"}, ""),
        ("n-3", {}, "cut \ufffd"),
    ]


def test_standard_input_can_be_a_table():
    result = run_cli("convert", "-", "--text-column", "note", "--to", "jsonl", input=format_csv())
    assert [json.loads(line)["id"] for line in result.stdout.splitlines()] == ["007", "008"]


SAMPLES = {
    "n.csv": format_csv(),
    "n.jsonl": '{"id":1,"text":"a b","meta":{},"mentions":[{"spans":[[0,1]],"text":"a","cues":[{"span":[2,3],"effect":'
    '"negated"}]}],"codes":[{"code":"1","evidence":[[0,1]]}],"annotations":[{"type":"A","spans":[[0,1]],"features":{"b":1}}]}',
    "n.pubtator": "1|t|gout\n1|a|and acne\n1\t0\t4\tgout\tDisease\tD1\tnegated\n",
    "n.ann": "T1\tDisorder 0 4;9 13\tgout acne\nE1\tX:T1\nA1\tNegated E1\nN1\tReference T1 UMLS:C1\tGout\n",
    "n.pipe": "n.txt||Disease_Disorder||C1||0||4||9||13\n",
}
READERS = dict(zip(SAMPLES, [TableReader, JsonLinesReader, PubTatorReader, BratReader, ShareReader], strict=True))


def parse_sample(tmp_path_factory, name, content):
    """Return the documents in `content`. Calls the reader directly, since `clinicas.read` wraps every exception."""
    directory = tmp_path_factory.getbasetemp() / f"sample-{name}"
    directory.mkdir(exist_ok=True)
    (directory / "n.txt").write_text("gout and acne")
    (directory / name).write_bytes(content)
    reader = READERS[name]()
    return [reader.parse(raw) for raw in reader.split(directory / name, "n")]


@pytest.mark.parametrize("name", SAMPLES)
def test_valid_samples_are_parsed(tmp_path_factory, name):
    docs = parse_sample(tmp_path_factory, name, SAMPLES[name].encode())
    expected = {"n.csv": [ROWS[1][2], "No cough"], "n.jsonl": ["a b"]}.get(name, ["gout and acne"])
    assert [doc.text for doc in docs] == expected


@pytest.mark.parametrize("name", SAMPLES)
@given(data=st.data())
def test_corrupt_files_raise_only_clinicas_error(tmp_path_factory, name, data):
    content = SAMPLES[name].encode()
    for _ in range(data.draw(st.integers(1, 3))):
        offset = data.draw(st.integers(0, len(content)))
        noise = st.binary(max_size=2) | st.sampled_from([b"\t", b"|", b"\n", b'"', b"-", b"99", b"[]", b"null", b" "])
        content = content[:offset] + data.draw(noise) + content[offset + data.draw(st.integers(0, 4)) :]
    with suppress(ClinicasError):
        parse_sample(tmp_path_factory, name, content)
