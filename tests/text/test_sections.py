import pytest

from clinicas import ClinicasError, Document, Pipeline
from clinicas_text.sections import SectionFinder
from clinicas_types import Column, Section, Sentence
from support import load_pipeline


def extract_sections(note, custom_pipeline=None):
    doc = (custom_pipeline or load_pipeline("text"))(note)
    return [(section.name, section.text[section.body :].strip()) for section in doc.select(Section)]


def build_row_document(**cells):
    doc = Document("\n".join(cells.values()))
    begin = 0
    for name, cell in cells.items():
        doc.add(Column(begin, begin + len(cell), name=name))
        begin += len(cell) + 1
    return doc


@pytest.mark.parametrize(
    "heading",
    [
        *("Imp: ", "IMPRESSION:", "Impression\n", "IMPRESSION\r\n\r\n", "impression : ", "Impression - ", "Imp- "),
        *("## Impression\n", "**Impression:** ", "**Impression**: ", "[Impression]\n", "3. Impression: "),
        *("  Final impressions:\r", "== Impression ==\n"),
    ],
)
def test_heading_formats(heading):
    assert extract_sections(f"{heading}gout") == [("impression", "gout")]
    assert extract_sections(f"HPI: pain\n{heading}gout") == [
        ("history_of_present_illness", "pain"),
        ("impression", "gout"),
    ]


@pytest.mark.parametrize(
    "line",
    [
        "Wheezing: no",
        "FEVER: NO",
        "Lungs: clear",
        "ABDOMEN:\nsoft",
        "P: 80",
        "PE",
        "Gout: on allopurinol",
        "NO FEVER",
        "We agreed on a plan: rest",
        "- Plan: rest",
        "Seen at 10:30",
    ],
)
def test_non_heading_lines(line):
    assert extract_sections(f"EXAMINATION:\nwell\n{line}") == [("physical_exam", f"well\n{line}")]


def test_heading_after_byte_order_mark():
    assert extract_sections("\ufeffImpression: gout") == [("impression", "gout")]


def test_history_section_name_depends_on_note_type():
    assert extract_sections("History: cough\nImpression: clear")[0] == ("indication", "cough")
    assert extract_sections("History: cough\nPlan: rest")[0] == ("history_of_present_illness", "cough")


def test_inline_headings():
    actual = extract_sections("FH: gout. Social history: smoker ASSESSMENT & PLAN: rest")
    assert actual == [("family_history", "gout."), ("social_history", "smoker"), ("assessment_and_plan", "rest")]


@pytest.mark.parametrize("suffix", ["\nWound check: dry", "\n\nFeels well", ". Wound check: dry", "\n# Wound\ndry"])
def test_family_history_ends_at_unknown_heading_or_paragraph(suffix):
    name, body = extract_sections(f"Family history: gout{suffix}")[0]
    assert (name, body.rstrip(".")) == ("family_history", "gout")


def test_family_history_includes_subheadings_and_list_items():
    body = "Mother: gout\nFather: asthma\n\n- stroke"
    assert extract_sections(f"FAMILY HISTORY\n\n{body}") == [("family_history", body)]


def test_unknown_heading_in_same_style_starts_section():
    assert extract_sections("FINDINGS: clear\nSIGNED BY: me") == [("findings", "clear"), ("other", "me")]


def test_columns_are_sections_and_sentence_boundaries():
    doc = build_row_document(
        Clinical_History="cough and", Remarks="or\nImpression: gout", findings="", plan="Plan: rest"
    )
    assert extract_sections(doc) == [
        ("indication", "cough and"),
        ("Remarks", "or"),
        ("impression", "gout"),
        ("plan", "rest"),
    ]
    assert [sentence.text for sentence in doc.select(Sentence)][:2] == ["cough and", "or"]


def test_custom_heading_file(tmp_path):
    path = tmp_path / "headings.txt"
    path.write_text("[impression]\nBeurteilung\n[wound brief]\nwound {check|review}")
    custom_pipeline = Pipeline.of(SectionFinder(headings=["builtin", path]))
    assert extract_sections("Wound review: dry\n\nWell\nBeurteilung: gout", custom_pipeline) == [
        ("wound", "dry"),
        ("impression", "gout"),
    ]


def test_heading_file_error_has_line_number(tmp_path):
    path = tmp_path / "headings.txt"
    path.write_text("# comment\n[wound care]\nwound")
    with pytest.raises(ClinicasError, match="line 2: unknown label 'care'"):
        SectionFinder(headings=path).prepare()


def test_bare_heading_ends_family_history():
    assert extract_sections("FH: dad had an MI.\nO/E tonsils swollen, tender nodes.\no/edema") == [
        ("family_history", "dad had an MI."),
        ("physical_exam", "tonsils swollen, tender nodes.\no/edema"),
    ]
