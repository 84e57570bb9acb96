"""Shorthand, misspellings, and terms that do not denote a disorder in their context."""

import pytest

import clinicas
from support import load_pipeline


def find_concept_names(text, name="lookup"):
    return [mention.concept and mention.concept.name for mention in load_pipeline(name)(text).mentions]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("Denies N/V/D.", {"N": "Nausea", "V": "Vomiting", "D": "Diarrhea"}),
        ("Denies cp/f/c/ns.", {"cp": "Chest pain", "f": "Fever", "c": "Chills", "ns": "Night sweats"}),
        ("No g/m/r.", {"g": "Gallop", "m": "Heart murmur", "r": "Friction rub"}),
        ("No d&v.", {"d": "Diarrhea", "v": "Vomiting"}),
        ("Dressing c/d/i, s/p repair. Will d/c home and f/u.", {}),
    ],
)
def test_shorthand_has_one_mention_per_initial(text, expected):
    mentions = load_pipeline("disorders")(text).mentions
    assert {mention.text: mention.concept.name for mention in mentions} == expected
    assert all(mention.negated for mention in mentions)


@pytest.mark.parametrize(
    ("misspelled", "correct"),
    [
        ("pnuemonia", "pneumonia"),
        ("atrial fibrilation", "atrial fibrillation"),
        ("abdomnal pain", "abdominal pain"),
        ("vomitting", "vomiting"),
        ("hypertention", "hypertension"),
        ("osteoperosis", "osteoporosis"),
    ],
)
def test_misspelled_term_has_concept_of_correct_term(misspelled, correct):
    assert find_concept_names(f"Has {misspelled}.") == find_concept_names(f"Has {correct}.") != []


def test_valid_words_are_not_corrected():
    assert find_concept_names("The structure of the lesson on inflection, a concession, and a blaster.") == []


@pytest.mark.parametrize("text", ["In addition, she walks.", "She proposes a plan.", "Mediation failed."])
def test_common_word_is_no_typo_of_a_term(text):
    assert find_concept_names(text) == []


@pytest.mark.parametrize(
    "text",
    [
        "He underwent PTCA of the circumflex.",
        "The PSIS was palpated, and the EDSS is 3.",
        "Cortex was removed with the irrigation and aspiration (I&A) handpiece.",
        "A short leg cast was applied.",
        "An area of dullness was marked.",
        "He reports some dribbling.",
        "HEAD SHAKING: normal.",
        "Full motion of the knee without crepitation.",
    ],
)
def test_clinical_wording_is_no_synonym_of_an_unrelated_disorder(text):
    assert find_concept_names(text) == []


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("diabetic nephropathy", "Diabetic nephropathy"),
        ("lumbar spinal stenosis", "Lumbar spinal stenosis"),
        ("cervical spinal stenosis", "Cervical spinal stenosis"),
        ("fungal nail infection", "Onychomycosis"),
        ("thyroid tumor", "Thyroid neoplasm"),
        ("oral lesions", "Oral lesion"),
        ("RCVS", "Reversible cerebral vasoconstriction syndrome"),
        ("FSGS", "Focal segmental glomerulosclerosis"),
    ],
)
def test_term_links_to_its_own_concept(text, expected):
    assert find_concept_names(f"She has {text}.") == [expected]


def test_custom_term_takes_precedence_over_correction(write_file):
    terms = write_file("terms.csv", "term,name\natrial fibrilation,Custom\n")
    doc = clinicas.load("lookup", {"dictionary.lexicons": ["builtin", str(terms)]})("Has atrial fibrilation.")
    assert [mention.concept.name for mention in doc.mentions] == ["Custom"]


@pytest.mark.parametrize(
    "text",
    [
        "Drew hepatitis B surface antigen and measles IgG.",
        "Measles, mumps and rubella titers were drawn.",
        "Hepatitis B and C serologies, HIV 1/2 Ab and a Lyme Western blot were sent.",
        "Vaccinated against measles and polio.",
        "Edinburgh Postnatal Depression Scale and GAD-7 were given.",
        "Seen by Dr. Parkinson, Mr. Rash and Dr. Alan Crohn.",
        "Signed by James Parkinson, MD.",
        "Lives in Lyme, Connecticut.",
        "Seizure pads are in place. Sickle cell screen sent.",
        "MS improved. Her MS has returned to baseline.",
        "Excused from PE. PE was unremarkable.",
        "O2 sat was good, RA. The RA and RV are normal.",
        "Rubella immune. Hep B sAg, C. diff toxin and an H. pylori breath test were sent.",
        "PCP: Alzheimer, John. Her MS is waxing and waning.",
        "He denies smoking or living with anyone who smokes.",
        "At the tender age of five.",
    ],
)
def test_other_senses_are_not_coded(text):
    codes = [code.code for code in load_pipeline("clinical")(text).codes]
    assert [code for code in codes if not code.startswith(("Z0", "Z1", "Z2"))] == []  # encounter codes are allowed
    assert find_concept_names(text) == []


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("Known HIV, hepatitis B vaccine given.", ["HIV infection"]),
        ("Hypertension and flu shot.", ["Hypertension"]),
        ("Influenza swab positive.", ["Influenza"]),
        ("Has MS, and is alert.", ["Multiple sclerosis"]),
        ("Acute PE. Lungs are clear.", ["Pulmonary embolism"]),
        ("Chest pain score 7/10.", ["Chest pain"]),
        ("Worsening anemia Test stool for blood.", ["Anemia"]),
        ("Seen by Dr. Smith. Pneumonia is better.", ["Pneumonia"]),
    ],
)
def test_disorder_senses_are_retained(text, expected):
    assert find_concept_names(text) == expected


@pytest.mark.parametrize("name", ["disorders", "radiology", "clinical"])
def test_later_steps_do_not_restore_rejected_terms(name):
    assert not load_pipeline(name)("Meningitis/encephalitis PCR panel sent. Order HIV and hepatitis C.").mentions
