import json

import pytest

import clinicas
from clinicas_concepts.linking import feature_names
from clinicas_types import Concept, Mention

MESH = [
    ("chest pain", "D000001"),
    ("hypertension", "D000007"),
    ("Crohn's disease", "OMIM:266600"),
    ("breast and ovarian cancer", "D000022|D000023"),
    ("nephrotoxicity", "D000011"),
    ("meth mouth", None),
    ("pain", "D000001"),
    ("Zed syndrome", "D999999"),
]
SCALAR_FEATURES = """used uses rare_kind several in_lexicon_names in_corpus_names in_any_name head_in_any_name learned
learned_short linked linked_below linked_exactly linked_first below_cosine votes nearby nearby_in_full unknown"""
SIMILARITIES = ("cosine", "same", "within", "said", "head")
SIMILARITY_FEATURES = [f"{source}_{name}" for source in ("lexicon", "corpus") for name in SIMILARITIES]
DIFFERENCE_FEATURES = [prefix + name for prefix in ("", "nothing_", "head_") for name in ("lost", "added")]


def create_corpus(labels, copies=3):
    docs = []
    for name, id in labels * copies:
        doc = clinicas.Document(f"{name} was seen.", str(len(docs)))
        doc.add(Mention(0, len(name), concept=id and Concept(0, len(name), cui=id)))
        docs.append(doc)
    return docs


@pytest.fixture(scope="module")
def model_directory(build_pipeline, tmp_path_factory):
    model_directory = tmp_path_factory.mktemp("trained") / "model"
    clinicas.train(build_pipeline(), create_corpus(MESH), model_directory)
    return model_directory


@pytest.fixture(scope="module")
def trained(model_directory):
    return clinicas.load(model_directory)


@pytest.mark.parametrize(
    ("text", "id"),
    [
        *MESH,
        ("pneumonia", "D000012"),
        ("severe pnuemonia", "D000012"),
        ("kidney toxicity", "D000011"),
        ("lung or breast cancer", "D000024|D000022"),
        ("hypotension", "D000008"),
        ("hypokalemia", None),
        ("xylophone", None),
    ],
)
def test_predicts_corpus_ids(trained, link_text, text, id):
    concept = link_text(trained, text)
    assert (concept and concept.cui) == id


def test_dictionary_mentions_get_corpus_ids_names_and_codes(trained):
    [mention] = trained("Pneumonia.").mentions
    assert (mention.concept.cui, mention.concept.name) == ("D000012", "pneumonia")
    assert set(mention.concept.codes) == {"MSH:D000012", "UMLS:C0000012"}


def test_a_concept_with_no_id_in_the_corpus_keeps_its_name(trained):
    [mention] = trained("Dysphagia.").mentions
    assert (mention.concept.cui, mention.concept.name) == (None, "dysphagia")


def test_id_is_inherited_from_ancestor(build_pipeline, write_file, link_text, tmp_path):
    ontology = write_file(
        "small.obo",
        "[Term]\nid: X:1\nname: rash\nxref: MSH:D000001\n\n"
        "[Term]\nid: X:2\nname: hives\nis_a: X:3\n\n"
        "[Term]\nid: X:3\nname: allergy\nxref: MSH:D000003\n\n"
        "[Term]\nid: X:4\nname: spots\nis_a: X:1\n",
    )
    gold = create_corpus([("rash", "MESH:D000001"), ("spots", "MESH:D000001")], copies=1)
    pipeline = clinicas.train(build_pipeline(lexicons=(ontology,)), gold, tmp_path / "model").pipeline
    assert link_text(pipeline, "hives").cui == "MESH:D000003"


def test_training_continues_from_previous_model(trained, link_text, tmp_path):
    corrections = create_corpus([("pain", "D000004"), ("Wye disease", "D888888")])
    later = clinicas.train(trained, corrections, tmp_path / "later").pipeline
    ids = [link_text(later, text).cui for text in ("pain", "Wye disease", "Zed syndrome", "Crohn's disease")]
    assert ids == ["D000004", "D888888", "D999999", "OMIM:266600"]
    retrained = clinicas.train(trained, corrections, tmp_path / "afresh", from_scratch=True).pipeline
    assert link_text(retrained, "Zed syndrome") is None


def test_previous_names_are_translated_to_new_vocabulary(trained, link_text, tmp_path):
    later = clinicas.train(trained, create_corpus([("diabetes", "C0000010")]), tmp_path / "model").pipeline
    assert link_text(later, "nephrotoxicity").cui == "C0000011"


def test_training_disables_inaccurate_composition(trained, build_pipeline, tmp_path):
    assert [mention.text for mention in trained("Chest and abdominal pain").mentions] == ["abdominal pain"]
    other = clinicas.train(build_pipeline(), create_corpus(MESH[:2]), tmp_path / "model").pipeline
    assert len(other("Chest and abdominal pain").mentions) == 2


def test_unknown_id_scheme_produces_warning(build_pipeline, link_text, tmp_path):
    result = clinicas.train(build_pipeline(), create_corpus([("chest pain", "LOCAL-7")]), tmp_path / "model")
    assert any("not lexicon codes" in warning for warning in result.remarks)
    assert link_text(result.pipeline, "pain in the chest").cui == "LOCAL-7"


def test_training_is_deterministic(build_pipeline, model_directory, tmp_path):
    clinicas.train(build_pipeline(), create_corpus(MESH), tmp_path / "again")
    assert (tmp_path / "again/linker/linker.json").read_text() == (model_directory / "linker/linker.json").read_text()


def test_feature_names_match_stored_format():
    values = [value for name, value in vars(feature_names).items() if name.isupper()]
    keys = {key for value in values for key in ([value] if isinstance(value, str) else value)}
    assert keys == {*SCALAR_FEATURES.split(), *SIMILARITY_FEATURES, *DIFFERENCE_FEATURES}


def test_processing_is_idempotent(trained):
    doc = trained("Pneumonia, dysphagia and chest pain.")
    once, concepts = clinicas.to_record(doc), len(doc.select(Concept))
    assert clinicas.to_record(trained(doc)) == once
    assert len(doc.select(Concept)) == concepts


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda text: text[:50], "damaged"),
        (lambda text: json.dumps(json.loads(text) | {"names": [["a", "b", 0]]}), "damaged"),
        (lambda text: json.dumps(json.loads(text) | {"format": 2}), "newer"),
        (None, "not a linker model"),
    ],
)
def test_invalid_model_raises(build_pipeline, model_directory, write_file, tmp_path, change, message):
    if change:
        write_file("linker.json", change((model_directory / "linker/linker.json").read_text()))
    with pytest.raises(clinicas.ClinicasError, match=message):
        build_pipeline(model=tmp_path)("text")
