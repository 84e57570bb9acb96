"""The built-in editions of ICD-10-CM, and their selection by parameter and by date of service."""

from datetime import date, datetime

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import clinicas
from clinicas import ClinicasError, Document
from clinicas.util import parse_date
from clinicas_coding import editions
from clinicas_coding.code_book import ICD9, ICD10, load_code_book
from clinicas_coding.editions import BUILTIN_EDITIONS, Edition, select_edition
from support import load_pipeline

NOTE = "Assessment: dilated cardiomyopathy."


def get_codes(doc):
    return [(code.code, code.edition[:6]) for code in doc.codes]


def test_every_code_resolves_in_the_other_edition():
    old, new = load_code_book(ICD10, edition="FY2026"), load_code_book(ICD10)
    old_codes, new_codes = set(old.get_billable_codes()), set(new.get_billable_codes())
    assert (len(old_codes), len(new_codes)) == (74_719, 74_879)
    assert (len(new_codes - old_codes), len(old_codes - new_codes)) == (190, 30)
    assert {new.resolve_billable(code) for code in old_codes - new_codes} <= new_codes
    assert {old.resolve_nearest(code) for code in new_codes - old_codes} <= old_codes
    assert [code for code in new_codes - old_codes if not load_code_book(ICD9).map_from_icd10(code)] == ["M04.3"]


@pytest.mark.parametrize(
    ("edition", "code", "expected"),
    [
        ("FY2027", "I42.0", "I42.00"),
        ("FY2027", "I42.8", "I42.89"),
        ("FY2027", "D69.1", "D69.19"),
        ("FY2027", "M72.2", "M72.20"),
        ("FY2027", "M86.8X7", "M86.8X79"),
        ("FY2027", "T52.8X2D", "T52.892D"),
        ("FY2027", "S23.420S", "S43.60XS"),
        ("FY2027", "O31.41", "O31.41X0"),
        ("FY2026", "M67.A01", "M72.2"),
        ("FY2026", "M67.A0", "M72.2"),
        ("FY2026", "O31.42X1", "O31.22X1"),
        ("FY2026", "Z86.17", "Z86.19"),
        ("FY2026", "J34.830", "J32.0"),
    ],
)
def test_replacements(edition, code, expected):
    assert load_code_book(ICD10, edition=edition).resolve_billable(code) == expected


def test_notes_follow_moved_codes():
    book = load_code_book(ICD10)
    assert [code for code in book.find_by_prefix("M") if "Plantar fasciitis" in book[code].terms] == ["M67.A0"]
    assert "Nodal rhythm disorder" in book["I49.89"].terms
    assert "M67.A01" in book.get_excludes("M72.8")
    assert "N18.31" in book.get_additional_codes("E11.22")
    assert "Z3A.20" in book.get_additional_codes("O24.410")
    assert book["T65.851S"].title == "Toxic effect of medetomidine, accidental (unintentional), sequela"


@pytest.mark.parametrize(
    ("meta", "expected", "warning"),
    [
        ({"Date Of Service": "2026-09-30"}, "FY2026", None),
        ({"DOS": "2026-10-01T00:10:00+02:00"}, "FY2027", None),
        ({"serviceDate": 20260930}, "FY2026", None),
        ({"chartdate": "202609302359-0500"}, "FY2026", None),
        ({"note_datetime": datetime(2026, 9, 30, 23, 59)}, "FY2026", None),
        ({"date": "Sep 30, 2026 4:05 PM"}, "FY2026", None),
        ({"date": "30.09.2026"}, "FY2026", None),
        ({"date": "3/4/26"}, "FY2026", None),
        ({"admit_date": "2026-09-28", "discharge_date": "2026-10-02"}, "FY2027", None),
        ({"discharge_date": float("nan"), "date": date(2026, 1, 1)}, "FY2026", None),
        ({"birth_date": "1950-01-01", "date_of_birth": "1950-01-01", "dob": "1950-01-01"}, "FY2027", None),
        ({"date": "10/03/2026"}, "FY2027", "ambiguous"),
        ({"date": "2026"}, "FY2027", "not a date"),
        ({"date": "2019-05-05"}, "FY2026", "before 2025-10-01"),
        ({"date": "2027-10-01"}, "FY2027", "expired on 2027-09-30"),
    ],
)
def test_date_of_service_selects_the_edition(meta, expected, warning, monkeypatch):
    monkeypatch.setattr(editions, "date", type("FixedDate", (date,), {"today": lambda: date(2027, 1, 1)}))
    doc = Document("", meta=meta)
    assert select_edition(doc, BUILTIN_EDITIONS).name == expected
    assert [warning in remark for remark in doc.remarks] == ([True] if warning else [])


@settings(derandomize=True, max_examples=100, deadline=None)
@given(
    st.dates(date(2000, 1, 1), date(2060, 1, 1)),
    st.sampled_from(["%Y-%m-%d", "%Y%m%d", "%Y%m%d%H%M%S", "%m/%d/%Y %H:%M", "%m/%d/%y", "%d-%b-%Y", "%B %d, %Y"]),
)
def test_formatted_dates_round_trip(day, date_format):
    assert parse_date(day.strftime(date_format))[0] == day


def test_a_run_after_the_last_day_is_logged_once(caplog):
    docs = [Document(""), Document("")]
    for doc in docs * 2:
        select_edition(doc, [Edition.from_fiscal_year(2016)])
    assert [list(doc.remarks.values()) for doc in docs] == [[1], [1]]
    assert caplog.text.count("expired on 2016-09-30") == 1


def test_clinical_uses_the_edition_in_force():
    assert get_codes(load_pipeline("clinical")(NOTE)) == [("I42.00", "FY2027")]
    assert get_codes(load_pipeline("clinical")(Document(NOTE, meta={"dos": "2026-05-05"}))) == [("I42.0", "FY2026")]
    fixed = clinicas.load("clinical", ["rule-coder.edition=FY2026"])
    assert get_codes(fixed(Document(NOTE, meta={"dos": "2026-12-12"}))) == [("I42.0", "FY2026")]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [((ICD10, "FY2019"), "codebook build"), ((ICD9, "FY2026"), "other systems")],
)
def test_an_invalid_edition_is_rejected(arguments, message):
    with pytest.raises(ClinicasError, match=message):
        load_code_book(arguments[0], edition=arguments[1])


def test_a_trained_coder_converts_deleted_codes_when_the_edition_is_known(tmp_path):
    (tmp_path / "mira.yaml").write_text("steps: [{use: sections}, {use: tokens}, {use: sentences}, {use: mira}]")
    examples = [(NOTE, "I42.0"), ("Assessment: cough.", "R05.9")] * 3
    corpus = [
        clinicas.from_record({"text": text, "codes": [{"system": ICD10, "code": code}]}) for text, code in examples
    ]
    model = clinicas.train(tmp_path / "mira.yaml", corpus, tmp_path / "model").pipeline
    undated = model(NOTE)
    assert [code.code for code in undated.codes] == ["I42.0"]
    assert any("not billable in FY2027" in remark for remark in undated.remarks)
    assert get_codes(model(Document(NOTE, meta={"date": "2026-12-12"}))) == [("I42.00", "FY2027")]
    assert get_codes(model(Document(NOTE, meta={"date": "2026-01-01"}))) == [("I42.0", "FY2026")]
    assert get_codes(clinicas.load(tmp_path / "model", ["mira.edition=FY2027"])(NOTE)) == [("I42.00", "FY2027")]
