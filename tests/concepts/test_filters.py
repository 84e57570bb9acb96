import pytest

import clinicas
from clinicas import ClinicasError, Document, Example
from clinicas.testing import check_annotator
from clinicas_concepts.mention_filter import Filter
from clinicas_concepts.type_filter import TypeFilter, count_types
from clinicas_types import CodeLabel, Concept, Mention, Span
from support import load_pipeline, run_cli


def apply_filter(doc, **parameters):
    doc = doc if isinstance(doc, Document) else load_pipeline("lookup")(doc)
    Filter(**parameters).process(doc)
    return [mention.text for mention in doc.mentions], [code.code for code in doc.codes]


def create_coded_document():
    doc = load_pipeline("lookup")("CHF. Asthma. No gout.")
    for mention, code in zip(doc.mentions, ["I50.9", "J45.909", "M10.9"], strict=True):
        doc.add(CodeLabel(system="ICD-10-CM", code=code, evidence=[Span(mention.begin, mention.end)]))
    return doc


HEART_FAILURES = [
    "heart failure",
    "CHF",
    "CCF",
    "HFrEF",
    "HFpEF",
    "systolic heart failure",
    "acute on chronic diastolic CHF",
    "right-sided heart failure",
    "left ventricular failure",
    "ADHF",
    "neonatal cardiac failure",
]


@pytest.mark.parametrize("reference", ["heart failure", "C0018801", "MSH:D006333"])
def test_concept_includes_descendants(reference):
    others = ["cardiac arrest", "renal failure", "cardiomyopathy", "PND", "primary pulmonary hypertension"]
    assert apply_filter(". ".join(HEART_FAILURES + others), concepts=reference)[0] == HEART_FAILURES


def test_without_descendants_and_with_exclusions():
    text = "Cardiac failure. CHF. HFpEF. Chronic HFpEF."
    assert apply_filter(text, concepts="heart failure", descendants=False)[0] == ["Cardiac failure"]
    assert apply_filter(text, concepts="heart failure", exclude="HFpEF")[0] == ["Cardiac failure", "CHF"]


def test_mentions_without_a_cui_or_with_a_corpus_id():
    doc = Document("florid CHF; weak pump; sore elbow")
    doc.extend([Mention(0, 10), Mention(12, 21, concept=Concept(12, 21, cui="D006333|D1")), Mention(23, 33)])
    assert apply_filter(doc, concepts="heart failure")[0] == ["florid CHF", "weak pump"]


def test_by_assertion():
    text = "Cough. No fever. Mother has asthma. History of gout."
    assert apply_filter(text, affirmed=True)[0] == ["Cough", "gout"]
    assert apply_filter(text, affirmed=True, historical=False)[0] == ["Cough"]
    assert apply_filter(text, negated=True)[0] == ["fever"]
    assert apply_filter(text, subject="family")[0] == ["asthma"]


def test_codes_are_filtered_with_evidence():
    assert apply_filter(create_coded_document(), codes="i509") == (["CHF"], ["I50.9"])
    assert apply_filter(create_coded_document(), concepts="asthma") == (["Asthma"], ["J45.909"])
    assert apply_filter(create_coded_document(), concepts="asthma", codes="I50") == (
        ["CHF", "Asthma"],
        ["I50.9", "J45.909"],
    )
    assert apply_filter(create_coded_document(), affirmed=True) == (["CHF", "Asthma"], ["I50.9", "J45.909"])
    assert apply_filter(create_coded_document(), codes="M10", affirmed=True) == ([], [])


@pytest.mark.parametrize(
    ("parameters", "message"), [("{concepts: hart failure}", "unknown concept"), ("{codes: I50}", "CodeLabel")]
)
def test_unsatisfiable_filter_raises(write_file, parameters, message):
    with pytest.raises(ClinicasError, match=message):
        clinicas.load(
            write_file("p.yaml", f"steps: [{{include: lookup}}, {{use: filter, with: {parameters}}}]")
        ).prepare()


def test_filter_uses_pipeline_lexicons(write_file):
    write_file("ours.csv", "term,parent\nweak pump,heart failure\n")
    steps = "[{include: lookup}, {use: filter, with: {concepts: heart failure, lexicons: $lexicons}}]"
    run = clinicas.load(write_file("p.yaml", f"resources: {{lexicons: [builtin, ours.csv]}}\nsteps: {steps}"))
    assert [mention.text for mention in run("Weak pump and gout.").mentions] == ["Weak pump"]


def create_gold_document():
    doc = Document("Bad cough, cough, fever, gout, funny turn and asthma.")
    doc.extend(Mention(*span) for span in [(0, 9), (11, 16), (18, 23), (25, 29), (31, 41)])
    return doc


def test_table_of_semantic_types(write_file):
    rows = count_types([Example(load_pipeline("lookup")(create_gold_document().text), create_gold_document())])
    assert rows == [("T184", 2, 3), ("No-type", 0, 1), ("T047", 1, 1)]
    corpus = write_file("gold.jsonl", '{"text": "Cough.", "mentions": [{"spans": [[0, 5]]}]}')
    assert run_cli("lexicon", "types", corpus).stdout.split()[-6:] == ["Sign", "or", "Symptom", "T184", "1", "1"]


def test_type_filter_training(write_file, tmp_path):
    steps = "[{include: text}, {use: dictionary, with: {mentions: false}}, {use: type-filter, with: {top: 1}}]"
    untrained = clinicas.load(write_file("p.yaml", f"steps: {steps}"))
    trained = clinicas.train(untrained, [create_gold_document()], tmp_path / "model").pipeline
    assert [len(run("Wheezing and asthma.").mentions) for run in (untrained, trained)] == [2, 1]


def test_conformance(write_file):
    check_annotator(Filter(concepts="asthma", affirmed=True), ["Asthma, gout. No asthma."], before="lookup")
    concepts = write_file("p.yaml", "steps: [{include: text}, {use: dictionary, with: {mentions: false}}]")
    check_annotator(TypeFilter(), ["Cough."], before=concepts, gold=[create_gold_document()])
