import pytest
from hypothesis import given
from hypothesis import strategies as st

import clinicas
from clinicas_concepts.linking.name_index import NameIndex
from clinicas_concepts.linking.stemmer import BUILTIN_WORDING_PATH
from clinicas_types import Concept, Mention


@pytest.fixture(scope="module")
def pipeline(build_pipeline):
    return build_pipeline()


@pytest.mark.parametrize(
    ("text", "name"),
    [
        ("pain in the chest", "chest pain"),
        ("kidney failure", "renal failure"),
        ("dilated aorta", "aortic dilatation"),
        ("enlarged liver", "hepatomegaly"),
        ("backache", "back pain"),
        ("diabetes, type I", "type 1 diabetes"),
        ("left atrium dilated", "left atrial enlargement"),
        ("severe chronic hypertension", "hypertension"),
        ("stage 2 hypertension", "hypertension"),
        ("right lower lobe cavitary pneumonia", "pneumonia"),
        ("pneumonia due to aspiration", "pneumonia"),
        ("migraine without aura", "migraine"),
        ("non-small cell carcinoma", "carcinoma"),
        ("episode of diarrhea", "diarrhea"),
        ("acute CHF", "CHF"),
        ("Crohn's", "Crohn's disease"),
        ("pnuemonia", "pneumonia"),
        ("hypertention", "hypertension"),
        ("diarhoea", "diarrhea"),
        ("dysphagic", "dysphagia"),
    ],
)
def test_surface_form_variants(pipeline, link_text, text, name):
    concept = link_text(pipeline, text)
    assert (concept and concept.name) == name


@pytest.mark.parametrize(
    "text",
    [
        "hypokalemia",
        "hyprtension",
        "type 2 diabetes",
        "right heart failure",
        "non-pneumonia",
        "carcinoma in situ",
        "left to right shunt",
        "increased low density lipoprotein",
        "afebrile",
        "dysphasia",
        "venous hypertension",
        "pre-diabetes",
        "pain medication",
        "coming",
        "without",
        "severe",
    ],
)
def test_no_link_across_a_change_of_meaning(pipeline, link_text, text):
    assert link_text(pipeline, text) is None


def test_penalties_lower_score_and_threshold_applies(build_pipeline, pipeline, link_text):
    texts = ["failure of the kidneys", "severe renal failure", "renal fialure", "contrast renal failure"]
    scores = [link_text(pipeline, text).score for text in texts]
    assert scores == sorted(set(scores), reverse=True)
    assert [bool(link_text(build_pipeline(threshold=0.9), text)) for text in texts] == [True, True, False, False]


@pytest.mark.parametrize(
    ("text", "names", "name"),
    [
        ("Failure of the kidney (FK). Worse FK.", ["Worse FK"], "renal failure"),
        ("Myotonic dystrophy (DM). DM runs in the family.", ["Myotonic dystrophy", "DM)", "DM"], "myotonic dystrophy"),
        ("Left heart failure. The LHF is worse.", ["Left heart failure", "LHF"], "left heart failure"),
    ],
)
def test_abbreviations_are_expanded(pipeline, text, names, name):
    doc = clinicas.Document(text)
    marked = [
        doc.add(Mention(text.rindex(span_text), text.rindex(span_text) + len(span_text.rstrip(")"))))
        for span_text in names
    ]
    pipeline(doc)
    assert marked[-1].concept.name == name


@pytest.mark.parametrize(
    ("text", "name"),
    [
        ("pneumonia present", "pneumonia"),
        ("pneumonia risk", None),
        ("hypertension sufferer", None),
        ("non-coma state", None),
    ],
)
def test_a_match_inside_a_taggers_mention(pipeline, text, name):
    doc = clinicas.Document(text)
    mention = doc.add(Mention(0, len(text), source="tagger"))
    pipeline(doc)
    assert (mention.concept and mention.concept.name) == name


def test_input_concept_is_preserved(pipeline):
    doc = clinicas.Document("kidney failure")
    mention = doc.add(Mention(0, 14, concept=Concept(0, 14, cui="C9999999")))
    assert pipeline(doc).mentions == [mention]
    assert mention.concept.cui == "C9999999"


def test_later_lexicon_overrides_variants(build_pipeline, terms_path, write_file, link_text):
    custom_path = write_file("ours.csv", "term,cui\nrenal failure,C7777777\n")
    assert link_text(build_pipeline(lexicons=(terms_path, custom_path)), "failure of the kidney").cui == "C7777777"


def test_custom_word_lists(build_pipeline, write_file, link_text):
    custom_path = write_file("ours.yaml", "same: kidney nephric\n")
    assert link_text(build_pipeline(wording=("builtin", custom_path)), "nephric failure").name == "renal failure"
    with pytest.raises(clinicas.ClinicasError, match=r"bad.yaml, line 2.*modifiers"):
        build_pipeline(wording=write_file("bad.yaml", "same: a b\nmodifers: c\n"))("text")


def test_corrupt_index_is_rebuilt(terms_path, tmp_path, monkeypatch):
    monkeypatch.setenv("CLINICAS_CACHE", str(tmp_path))
    assert NameIndex((terms_path,), (BUILTIN_WORDING_PATH,)).find_by_bag("pain")
    [cached] = tmp_path.glob("linker-*")
    cached.write_bytes(cached.read_bytes()[:100])
    assert NameIndex((terms_path,), (BUILTIN_WORDING_PATH,)).find_by_bag("pain")


def summarize_mentions(doc):
    return [(mention.text, len(mention.spans), mention.concept and mention.concept.name) for mention in doc.mentions]


@pytest.mark.parametrize(
    ("text", "mentions"),
    [
        ("Chest and abdominal pain.", [("Chest pain", 2), ("abdominal pain", 1)]),
        ("Back, chest, or abdominal pain", [("Back pain", 2), ("chest pain", 2), ("abdominal pain", 1)]),
        ("Abdominal pain and distension", [("Abdominal pain", 1), ("Abdominal distension", 2)]),
        ("Pain in her left chest and back.", [("Pain in her left chest", 1), ("Pain back", 2)]),
        ("The left atrium is moderately dilated.", [("left atrium dilated", 2)]),
        ("Abdomen: soft, not distended", [("Abdomen distended", 2)]),
        ("Rash on his chest and abdominal pain", [("abdominal pain", 1)]),
        ("Chest, abdominal pain", [("abdominal pain", 1)]),
        ("Renal failure and hypertension", [("Renal failure", 1), ("hypertension", 1)]),
        ("Liver: enlarged lymph nodes", []),
        ("We saw the liver.\n\nEnlarged, it was.", []),
    ],
)
def test_composed_mentions(pipeline, text, mentions):
    doc = pipeline(text)
    assert [row[:2] for row in summarize_mentions(doc)] == mentions
    assert all(mention.concept for mention in doc.mentions)


@pytest.mark.parametrize(("source", "count"), [("crf", 2), (None, 1)])
def test_a_taggers_coordination_is_split_and_the_inputs_is_not(build_pipeline, source, count):
    doc = clinicas.Document("chest and abdominal pain")
    doc.add(Mention(0, 24, source=source))
    assert len(build_pipeline(dictionary=False)(doc).mentions) == count


def test_composing_can_be_turned_off(build_pipeline):
    assert summarize_mentions(build_pipeline(compose=False)("Chest and abdominal pain")) == [
        ("abdominal pain", 1, "abdominal pain")
    ]


WORDS = "chest abdominal back pain pain and or , in the is not liver enlarged distension left severe . - a / é"


@given(st.lists(st.sampled_from([*WORDS.split(), "chest pain", "abdominal pain", "pain in"]), max_size=14))
def test_processing_is_idempotent(pipeline, words):
    doc = pipeline(" ".join(words))
    once = clinicas.to_record(doc)
    assert len({mention.spans for mention in doc.mentions}) == len(doc.mentions)
    assert clinicas.to_record(pipeline(doc)) == once


@given(st.text(max_size=30), st.data())
def test_arbitrary_input_span_is_preserved(pipeline, text, data):
    doc = clinicas.Document(text + " pain")
    begin = data.draw(st.integers(0, len(doc.text)))
    mention = doc.add(Mention(begin, data.draw(st.integers(begin, len(doc.text)))))
    assert mention in pipeline(doc).mentions


@given(st.text(" \n.;", max_size=5))
def test_span_is_linked_at_any_offset(pipeline, link_text, prefix):
    assert link_text(pipeline, f"{prefix}failure of the kidney", "failure of the kidney").name == "renal failure"


def test_a_long_line(pipeline):
    assert len(pipeline("chest and abdominal pain and " * 2000).mentions) == 4000


def test_mentions_added_after_assertion_are_asserted(write_file):
    descriptor = write_file("p.yaml", "steps: [{include: lookup}, {use: linker}, {use: rule-coder}]")
    doc = clinicas.load(descriptor)("No chest or abdominal pain.")
    assert {mention.text: mention.negated for mention in doc.mentions} == {"chest pain": True, "abdominal pain": True}
    assert doc.codes == []
