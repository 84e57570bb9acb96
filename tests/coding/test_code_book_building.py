"""`clinicas codebook build`."""

import gzip
import io
from datetime import date
from zipfile import ZipFile

import pytest

import clinicas
from clinicas import ClinicasError
from clinicas.util import parse_xml
from clinicas_coding.building.alphabetic_index import read_index
from clinicas_coding.code_book import ICD10, load_code_book
from clinicas_coding.commands import build_code_book
from support import get_shared_path

ADDENDA = """\
Delete:      R054    Cough syncope
Add:         R0541   Cough syncope, single episode
Add:         R0549   Cough syncope, unspecified
Add:         T65861A Toxic effect of glitter, accidental (unintentional), initial encounter
Add:         T65862A Toxic effect of glitter, intentional self-harm, initial encounter
  74879 codes in icd10cm_order_2027.txt
  74882 codes in icd10cm_order_2028.txt
"""
INDEX = """<ICD10CM.index><version>2027</version><title>ICD-10-CM INDEX TO DISEASES and INJURIES</title><letter>
<mainTerm><title>Ache<nemod>(s)</nemod></title><see>Pain</see></mainTerm>
<mainTerm><title>Gastralgia</title><seeAlso>Pain, abdomen</seeAlso></mainTerm>
<mainTerm><title>Pain<nemod>(dull)</nemod> NEC</title><code>R52</code>
  <term level="1"><title>abdomen, abdominal</title><code>R10.9</code></term>
  <term level="1"><title>knee</title><code>M25.56-</code></term>
</mainTerm></letter></ICD10CM.index>"""


def create_zip(**members):
    buffer = io.BytesIO()
    with ZipFile(buffer, "w") as archive:
        for name, data in members.items():
            archive.writestr(name.replace("_", "."), data)
    return buffer.getvalue()


def build_book(directory, *inputs):
    build_code_book(list(inputs), directory / "output.book")
    return load_code_book(ICD10, directory / "output.book")


def test_index_entries_become_phrases():
    assert dict(read_index(parse_xml(INDEX))) == {
        **dict.fromkeys(["ache", "pain"], "R52"),
        **dict.fromkeys(["gastralgia", "ache abdomen", "ache abdominal", "pain abdomen", "pain abdominal"], "R10.9"),
        **dict.fromkeys(["ache knee", "pain knee"], "M25.56"),
    }


def test_addenda_in_a_nested_zip_extend_a_builtin_edition(tmp_path):
    inner = create_zip(a_txt=ADDENDA.replace("\n", "\r\n"), b_XML=INDEX)
    (tmp_path / "download.zip").write_bytes(create_zip(inner_zip=inner, readme_txt="Read me.", copy_txt=ADDENDA))
    book = build_book(tmp_path, tmp_path)
    assert book.period == ("FY2028", date(2027, 10, 1), date(2028, 9, 30))
    assert [book.resolve_billable(code) for code in ("R05.4", "I42.8", "T65.861")] == ["R05.49", "I42.89", "T65.861A"]
    assert book["T65.86"].title == "Toxic effect of glitter"
    assert book.index_terms["gastralgia"] == "R10.9"


def test_the_rule_coder_uses_curated_and_index_terms_of_a_built_book(tmp_path):
    (tmp_path / "index.xml").write_text(INDEX.replace("Gastralgia", "Ventralgia"))
    coder = clinicas.load("clinical", {"rule-coder.book": build_book(tmp_path, tmp_path / "index.xml").path})
    doc = coder("Assessment:\n1. Ventralgia.\n2. Right plantar fasciitis.\n3. Brugada syndrome.")
    assert {code.code for code in doc.codes} == {"R10.9", "M67.A01", "I49.81"}


def test_the_fy2017_download(tmp_path):
    book = build_book(tmp_path, get_shared_path("terminology/icd10cm/ICD10CM_FY2017_Full_XML.zip"))
    assert (book.edition, len(book.get_billable_codes())) == ("FY2017", 71_486)
    assert [book.resolve_billable(code) for code in ("R05.9", "F32.A", "U07.1")] == ["R05", "F32.9", None]
    assert book.index_terms["benign neoplasm of adrenal"] == "D35.0"
    assert book.substances["acetaminophen"] == "T39.1X"


def test_the_official_addenda_reproduce_the_builtin_edition(tmp_path):
    names = "icd10cm-tables-April-1-2026.zip", "icd10cm_codes_addenda_2027.txt"
    book, builtin = (
        build_book(tmp_path, *[get_shared_path(f"terminology/icd10cm/{name}") for name in names]),
        load_code_book(ICD10),
    )
    assert list(map(book.get_row, book)) == list(map(builtin.get_row, builtin))
    assert book.replacements == builtin.replacements
    assert (book.substances["warfarin"], builtin.substances) == ("T45.51", {})
    assert "T52.8X" not in book.substances.values()


@pytest.mark.parametrize(
    ("data", "message"),
    [
        (b"%PDF-1.7", "no ICD-10-CM XML file"),
        (create_zip(a_xml=INDEX)[:-30], "input: the zip file is corrupt"),
        (INDEX[:-30].encode(), "input, line 7: the XML is malformed"),
        (INDEX.replace("2027", "2019").encode(), "FY2019 is not built in"),
        (create_zip(a_xml=INDEX, b_xml=INDEX + " "), "both the alphabetic index"),
        (ADDENDA.replace("74882", "75000").encode(), "state 75,000 billable codes"),
    ],
    ids=["pdf", "truncated zip", "truncated xml", "no tabular list", "two indexes", "wrong total"],
)
def test_invalid_downloads_are_rejected(tmp_path, data, message):
    (tmp_path / "input").write_bytes(data)
    with pytest.raises(ClinicasError, match=message):
        build_book(tmp_path, tmp_path / "input")
    assert not (tmp_path / "output.book").exists()


def test_another_file_is_not_overwritten(tmp_path):
    (tmp_path / "index.xml").write_text(INDEX)
    with pytest.raises(ClinicasError, match="is not a code book"):
        build_code_book([tmp_path], tmp_path / "index.xml")


@pytest.mark.parametrize(("content", "message"), [("2\nedition\nFY2040", "Upgrade"), ("1\nedition", "corrupt")])
def test_unreadable_book_files_are_rejected(tmp_path, content, message):
    (tmp_path / "book").write_bytes(gzip.compress(f"clinicas code book\n{content}".encode()))
    with pytest.raises(ClinicasError, match=message):
        load_code_book(ICD10, tmp_path / "book")
