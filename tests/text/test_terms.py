import pytest

from clinicas import ClinicasError, Pipeline
from clinicas_text.build_synonyms import build_table
from clinicas_text.synonyms import SynonymNormalizer
from clinicas_text.tokenizer import Tokenizer
from clinicas_types import Abbreviation, Term
from support import load_pipeline


def extract_abbreviations(text):
    return [(match.text, match.expansion) for match in load_pipeline("text")(text).select(Abbreviation)]


def extract_terms(text, custom_pipeline=None):
    return [(term.text, term.normal) for term in (custom_pipeline or load_pipeline("text"))(text).select(Term)]


@pytest.mark.parametrize(
    ("text", "short", "expansion"),
    [
        ("She has ulcerative colitis (UlC).", "UlC", "ulcerative colitis"),
        ("An acute attack of acute angle closure (AAC; left eye)", "AAC", "acute angle closure"),
        ("Has type 2 diabetes\nmellitus (T2DM)", "T2DM", "type 2 diabetes mellitus"),
        ("Known diabetes mellitus type 2 (T2DM)", "T2DM", "diabetes mellitus type 2"),
        ("Two urinary tract infections (UTIs)", "UTIs", "urinary tract infections"),
        ("Has PV (polycythemia vera).", "PV", "polycythemia vera"),
        ("Atopic dermatitis [AtD]", "AtD", "Atopic dermatitis"),
        ('Has lichen planus (hereafter "LP").', "LP", "lichen planus"),
        ("Ulcerative colitis, or UlC, is treated.", "UlC", "Ulcerative colitis"),
        ("PsA = psoriatic arthritis. It is active.", "PsA", "psoriatic arthritis"),
        ("With B-cell lymphoma (B-CL)", "B-CL", "B-cell lymphoma"),
    ],
)
def test_abbreviation_definitions(text, short, expansion):
    assert extract_abbreviations(text) == [(short, expansion)]


@pytest.mark.parametrize(
    "text",
    [
        "Pain (left)",
        "A lump (MRI)",
        "Takes losartan six (Lasix)",
        "(AB)",
        "A big one. (BO)",
        "BP = 120",
        "Cough, or TB.",
    ],
)
def test_text_without_definition(text):
    assert extract_abbreviations(text) == []


def test_abbreviation_uses_nearest_preceding_definition():
    actual = extract_abbreviations("MS? Mitral stenosis (MS), 5 ms, MSU. Multiple sclerosis (MS). MS is quiet.")
    assert [expansion for _, expansion in actual] == ["Mitral stenosis"] * 2 + ["Multiple sclerosis"] * 2


def test_synonyms_of_any_length_share_a_normal_form():
    actual = extract_terms("Bedwetting, night-time, nighttime urinary incontinence, NOCTURNAL ENURESIS")
    assert [normal for _, normal in actual] == ["nocturnal enuresis"] * 3


def test_numbers_are_one_token_except_inside_a_term():
    assert extract_terms("3.5 or 1,200 in type 2 diabetes") == [
        ("3.5", "<num>"),
        ("1,200", "<num>"),
        ("type 2 diabetes", "diabetes mellitus type 2"),
    ]


def test_custom_synonym_table(tmp_path):
    path = tmp_path / "synonyms.csv"
    path.write_text("Term;Synonym\nFever;high temperature\npyrexia;pyrexia\n")
    custom_pipeline = Pipeline.of(Tokenizer(), SynonymNormalizer(tables=["builtin", path]))
    assert extract_terms("High temperatures, pyrexia, fevers", custom_pipeline) == [("High temperatures", "fever")]
    path.write_text("term,synonym\nfever,\n")
    with pytest.raises(ClinicasError, match="line 2: a row needs both"):
        SynonymNormalizer(tables=path).prepare()


def test_synonym_row_with_extra_cells_is_rejected(tmp_path):
    path = tmp_path / "synonyms.csv"
    path.write_text("term,synonym\nfever,pyrexia,\nfever,hot,febrile\n")
    with pytest.raises(ClinicasError, match=r"synonyms\.csv, line 3: .*more cells than the header"):
        SynonymNormalizer(tables=path).prepare()


def test_mesh_table_excludes_inverted_and_ambiguous_terms():
    mappings = [
        "D1\tFever\tFevers|Pyrexia|Fever, High|FUO|Heat\tC23.1",
        "D2\tFlushing\tHeat\tC23.2",
        "D3\tAspirin\tAcetylsalicylic Acid\tD02.1",
    ]
    assert build_table("\n".join(mappings)) == "Fever\tPyrexia\n"
