"""The built-in code books, the tables that name their codes, and custom code books."""

import csv

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from clinicas import ClinicasError
from clinicas_coding.code_book import ICD9, ICD10, load_code_book
from clinicas_coding.code_ranges import CodeSet, CodeSetIndex, sort_bounds
from clinicas_coding.data_files import DATA_DIRECTORY


def read_data_rows(pattern):
    for path in sorted(DATA_DIRECTORY.glob(pattern)):
        with path.open(encoding="utf-8") as file:
            yield from csv.DictReader(line for line in file if not line.startswith("#"))


def test_builtin_code_books_are_complete():
    icd9, icd10 = load_code_book(ICD9), load_code_book(ICD10)
    assert len(icd9) == 14_567
    assert icd9["386.00"].title == "Ménière's disease, unspecified"
    assert icd10["S93.401A"].title == "Sprain of unspecified ligament of right ankle, initial encounter"
    assert "S93.401Q" not in icd10
    assert [icd9[code].code_class for code in ("486", "786.2", "591")] == ["disease", "symptom", "ambiguous"]


@pytest.mark.parametrize(
    ("code", "billable", "icd9"),
    [
        ("I10", "I10", "401.9"),
        ("R05", "R05.9", "786.2"),
        ("J45", "J45.909", "493.90"),
        ("E11", "E11.9", "250.00"),
        ("S93.40", "S93.409A", "845.00"),
        ("W19", "W19.XXXA", "E888.9"),
        ("M54.50", "M54.50", "724.2"),
        ("C50", None, None),
        ("nonsense", None, None),
    ],
)
def test_default_codes_and_icd9_mappings(code, billable, icd9):
    assert load_code_book(ICD10).resolve_billable(code) == billable
    assert load_code_book(ICD9).map_from_icd10(code) == icd9


def test_every_index_row_has_a_billable_code_in_both_systems():
    icd9, icd10 = load_code_book(ICD9), load_code_book(ICD10)
    index = [row for row in read_data_rows("index-*.csv") if row[ICD10] != "-"]
    assert len(index) > 1000
    for row in index:
        assert icd10.is_leaf(row[ICD10]), row
        assert (row[ICD9] or icd9.map_from_icd10(row[ICD10])) in icd9, row


def test_rule_results_are_billable():
    codes = [row[key] for row in read_data_rows("history.csv") for key in ("personal", "family")]
    codes += [row["gives"] for row in read_data_rows("combinations.csv")]
    assert all(load_code_book(ICD10)[code].billable for code in codes if code)


def test_rules_reference_existing_codes():
    cells = [row[key] for row in read_data_rows("explains.csv") for key in ("diagnosis", "explains")]
    cells += [row[key] for row in read_data_rows("combinations.csv") for key in ("code", "with", "unless", "drops")]
    single_codes = {code for cell in cells for code in cell.split() if "-" not in code}
    for code in single_codes:
        assert load_code_book(ICD9 if code[0].isdigit() else ICD10).find_by_prefix(code), code


CODES = st.from_regex(r"[AB][01][01](\.[01][01]?)?", fullmatch=True)


@settings(derandomize=True, max_examples=150, deadline=None)
@given(st.lists(st.tuples(CODES, CODES), max_size=4), CODES)
def test_code_set_contains_ranges_and_descendants(ranges, code):
    expected = any(first <= code and code[: len(last)] <= last for first, last in ranges)
    assert (code in CodeSet.parse(" ".join(map("-".join, ranges)))) == expected


CODE_SETS = st.lists(st.tuples(CODES, CODES).map("-".join), max_size=4).map(" ".join).map(CodeSet.parse)


@given(CODE_SETS, st.lists(CODES).map(sorted))
def test_find_members_agrees_with_contains(code_set, codes):
    assert code_set.find_members(codes) == [index for index, code in enumerate(codes) if code in code_set]


@given(st.lists(CODE_SETS, max_size=5), CODES, CODES)
def test_code_set_index_finds_the_rows_with_either_code(column, code, alias):
    expected = {row for row, code_set in enumerate(column) if code in code_set or alias in code_set}
    assert CodeSetIndex(*sort_bounds(column)).find_rows(code, alias) == expected


def test_custom_book_finds_codes_across_prefix_groups(tmp_path):
    codes = ["A", "A1", "A10", "A10.5", "A10.51", "A11.2", "B"]
    (path := tmp_path / "book.csv").write_text("code,title\n" + "".join(f"{code},Title {code}\n" for code in codes))
    book = load_code_book("local", path)
    assert list(book) == codes
    assert book.find_by_prefix("A1") == codes[1:-1]
    assert book.get_children("A1") == ["A10", "A11.2"]
    assert book.get_lineage("A10.51") == ["A10.51", "A10.5", "A10", "A1", "A"]


@pytest.mark.parametrize(
    ("table", "message"),
    [
        ("code,name\nA,Thing\n", "no column is called 'title'"),
        ("code,title\n", "has no codes"),
        ("code,title\nA,Thing\nA,Other\n", "line 3: the code A is listed twice"),
        ("code,title\nA,\n", "line 2: every row needs"),
        ("code,title\nA,Cough, unspecified\n", "line 2: the row has more cells"),
        ("code,title,kind\nA,Thing,symtom\n", "Did you mean 'symptom'"),
        ("code,title,billable\nA,Thing,perhaps\n", "yes or no"),
        ("code,title,excludes\nA,Thing,b?\n", "line 2: 'b\\?' is neither"),
    ],
)
def test_invalid_code_book_is_rejected(tmp_path, table, message):
    (tmp_path / "book.csv").write_text(table)
    with pytest.raises(ClinicasError, match=message):
        load_code_book("Custom", tmp_path / "book.csv")


def test_unknown_system_is_rejected():
    with pytest.raises(ClinicasError, match="Choose from: ICD-10-CM, ICD-9-CM"):
        load_code_book("ICD-11")
