from itertools import pairwise

import pytest
from hypothesis import given
from hypothesis import strategies as st

import clinicas
from clinicas import ClinicasError, Document
from clinicas.testing import check_annotator
from clinicas_concepts.dictionary import Dictionary
from clinicas_types import Concept, Mention
from support import load_pipeline


def find_mention_texts(text, run=None):
    return [mention.text for mention in (run or load_pipeline("lookup"))(text).mentions]


@pytest.fixture
def load_lookup(write_file):
    def load_with(parameters):
        return clinicas.load(
            write_file("p.yaml", f"steps: [{{include: text}}, {{use: dictionary, with: {parameters}}}]")
        )

    return load_with


@pytest.mark.parametrize(
    ("text", "cui"),
    [
        ("pneumonia", "C0032285"),
        ("HTN", "C0020538"),
        ("a-fib", "C0004238"),
        ("UTIs", "C0042029"),
        ("haematuria", "C0018965"),
        ("diarrhoea", "C0011991"),
        ("vertigo", "C0042571"),
        ("carcinoma of the lung", "C0684249"),
        ("Wolff–Parkinson–White syndrome", "C0043202"),
        ("ankle sprain", "C0160087"),
        ("elbow abrasion", None),
    ],
)
def test_term_links_to_default_concept(text, cui):
    (mention,) = load_pipeline("lookup")(f"Has {text} today.").mentions
    assert (mention.text, mention.concept.cui) == (text, cui)


@pytest.mark.parametrize(
    ("text", "mentions"),
    [
        ("History of ALL, AIDS, MS and PE.", ["ALL", "AIDS", "MS", "PE"]),
        ("ALL LINES REMOVED. MS. SMITH WEARS HEARING AIDS. AS ABOVE.", []),
        ("She has a cold, and a cold sore, and cold hands.", ["cold", "cold sore"]),
        ("98% on RA. Flu shot given. DVT prophylaxis. Follow up in the fall. Anti-HCV pending.", []),
        ("Secondary to the pituitary gland, we met. Yes sir.", []),
        ("Severe chest pain, mild nausea and vomiting.", ["chest pain", "nausea", "vomiting"]),
        ("Pain, chest tightness.", ["Pain", "chest tightness"]),
        ("Pain in his knee.", ["Pain in his knee"]),
        ("ALLERGIES\nNone", []),
        ("ASSESSMENT:\nHYPERTENSION:\nstable\n#anemia", ["HYPERTENSION", "anemia"]),
        ("A cold lunch, a faint smile and a low sodium diet. He has had a cold for days.", ["cold"]),
        ("pt with dm, af and OSA walks 2 mi. PE unremarkable.", ["dm", "af", "OSA"]),
        ("The heart is mildly enlarged. The heart is not enlarged.", ["heart enlarged"]),
        ("Examined the chest\n\nPain is less.", ["Pain"]),
    ],
)
def test_ambiguous_terms_match_by_context(text, mentions):
    assert find_mention_texts(text) == mentions


def test_document_abbreviations_override_lexicon():
    doc = load_pipeline("lookup")(
        "Mitral stenosis (MS) is mild. The MS is stable. Plasma exchange (PE) done, then PE again."
    )
    assert [mention.text for mention in doc.mentions] == ["Mitral stenosis", "MS", "MS"]
    assert len({mention.concept.cui for mention in doc.mentions}) == 1


@pytest.mark.parametrize("type_name", ["T184", "sosy", "sign or symptom"])
def test_semantic_types_filter(load_lookup, type_name):
    assert find_mention_texts("Cough and pneumonia.", load_lookup(f"{{semantic_types: {type_name}}}")) == ["Cough"]


def test_unknown_semantic_type_raises(load_lookup):
    with pytest.raises(ClinicasError, match="Did you mean 'dsyn'"):
        load_lookup("{semantic_types: dysn}")


def test_filtered_term_does_not_mask_shorter_term(load_lookup):
    assert find_mention_texts("Lumbar strain and heel pain.", load_lookup("{vocabularies: MONDO}")) == []
    assert find_mention_texts("Great toe pain.", load_lookup("{vocabularies: MSH}")) == ["pain"]


def test_input_mentions_are_preserved_and_linked():
    doc = Document("Cough, and bad chest pain.")
    doc.extend([Mention(0, 5), Mention(11, 25)])
    cough, pain = load_pipeline("lookup")(doc).mentions
    assert (cough.concept.cui, pain.text) == ("C0010200", "bad chest pain")


def test_mentions_can_be_disabled(load_lookup):
    doc = load_lookup("{mentions: false}")("Cough.")
    assert (doc.mentions, [concept.name for concept in doc.select(Concept)]) == ([], ["Cough"])


DRUGS = """
types: {Drug: {features: {name: str, kind: [statin, opioid], daily_dose: float}}}
steps:
  - include: text
  - {use: dictionary, with: {type: Drug, lexicons: drugs.csv}}
  - use: assertion
"""


def test_table_sets_custom_type_features(write_file):
    write_file("drugs.csv", "Term,Name,Kind,Daily dose\nLipitor,atorvastatin,statin,20\nmorphine,,opioid,\n")
    run = clinicas.load(write_file("p.yaml", DRUGS))
    doc = run(run("Takes lipitor for pain. Denies morphine."))
    drugs = doc.select(next(cls for cls in doc.types if cls.__name__ == "Drug"))
    assert [(drug.name, drug.kind, drug.daily_dose, drug.negated) for drug in drugs] == [
        ("atorvastatin", "statin", 20.0, False),
        ("morphine", "opioid", None, True),
    ]
    assert doc.mentions == []


def test_invalid_feature_value_raises_on_prepare(write_file):
    write_file("drugs.csv", "term,kind\naspirin,nsaid\n")
    with pytest.raises(ClinicasError, match=r"drugs\.csv.*'aspirin'.*'statin' or 'opioid'"):
        clinicas.load(write_file("p.yaml", DRUGS)).prepare()


@given(st.lists(st.sampled_from(["chest", "pain", "a", "cold", "-", "the", "\n", "ALL", "😀", "of", ".", "PE", ":"])))
def test_mentions_are_trimmed_and_disjoint(words):
    mentions = load_pipeline("lookup")(" ".join([*words, "\n\nHas asthma."])).mentions
    assert mentions[-1].text == "asthma"
    assert all(mention.text[0].isalpha() and mention.text[-1].isalpha() for mention in mentions)
    assert all(first.end <= second.begin for first, second in pairwise(mentions))


def test_conformance():
    check_annotator(Dictionary(), ["Pt with HTN. Mitral stenosis (MS), a cold. No MS."], before="text")


def test_match_excludes_trailing_comma_and_count():
    doc = load_pipeline("lookup")("Had myocardial infarction, and diarrhea 13 times.")
    assert [mention.text for mention in doc.mentions] == ["myocardial infarction", "diarrhea"]
