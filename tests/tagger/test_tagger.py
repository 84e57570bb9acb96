"""The `crf` annotator, with the built-in model and trained models."""

import itertools
import json
import re
import shutil

import pytest

import clinicas
from clinicas import ClinicasError, Document
from clinicas_tagger import decoding
from clinicas_tagger.model import BUILTIN_MODEL_DIRECTORY
from clinicas_types import Mention, Sentence
from support import ROOT, load_pipeline

NOTE = (ROOT / "docs/examples/notes/emergency-visit.txt").read_text("utf-8")
OUT_OF_LEXICON_NOTE = "She has paraspinal muscular tenderness and pancreaticoduodenitis."


def parse_markup(markup):
    """Return a document with a mention per `[...]`, and one mention made of all the `{...}` fragments."""
    text, spans, open_offsets = "", {"]": [], "}": []}, []
    for part in re.split(r"([][{}])", markup):
        if part in ("[", "{"):
            open_offsets.append(len(text))
        elif part in spans:
            spans[part].append((open_offsets.pop(), len(text)))
        else:
            text += part
    doc = Document(text)
    doc.extend(
        Mention.from_spans(fragments) for fragments in [*([span] for span in spans["]"]), spans["}"]] if fragments
    )
    return doc


def get_mention_texts(doc):
    return [mention.text for mention in doc.mentions]


@pytest.fixture(scope="module")
def trained_model(tmp_path_factory):
    sites = ["wrist", "scalp", "thigh", "tongue", "eyelid"]
    corpus = [
        parse_markup(
            f"Reports {{{first}}} and [{second} {{{head}}}] today. The [glorp] is back. Takes aspirin for gout."
        )
        for (first, second), head in itertools.product(itertools.permutations(sites, 2), ["throb", "twinge"])
    ]
    directory = tmp_path_factory.mktemp("crf") / "model"
    return clinicas.train("share-crf", corpus, directory).pipeline, corpus, directory


def test_builtin_model_finds_terms_missing_from_the_dictionary():
    mentions = load_pipeline("disorders")(OUT_OF_LEXICON_NOTE).mentions
    assert [mention.text for mention in mentions] == ["paraspinal muscular tenderness", "pancreaticoduodenitis"]
    assert all(mention.source == "crf" and 0.7 <= mention.score <= 1 for mention in mentions)


@pytest.mark.parametrize(
    "text",
    [
        "We had a lengthy discussion about blood thinners, and she drinks pickle juice.",
        "HISTORY OF PRESENT ILLNESS\nHer children took her to the emergency room for analgesia.",
        "Breast ultrasound and skin graft are planned. Lateral rotation and ambulation are good.",
    ],
)
def test_non_disorders_are_not_tagged(text):
    assert get_mention_texts(load_pipeline("disorders")(text)) == []


def test_uncertainty_cue_is_excluded_from_the_mention():
    (mention,) = load_pipeline("disorders")("Seen for a possible kidney stone.").mentions
    assert (mention.text, mention.uncertain) == ("kidney stone", True)


def test_builtin_model_covers_every_dictionary_mention():
    mentions = load_pipeline("disorders")(NOTE).mentions
    for term in load_pipeline("lookup")(NOTE).mentions:
        assert any(mention.begin <= term.begin and term.end <= mention.end for mention in mentions)


def test_input_mentions_are_retained_and_not_overlapped():
    doc = load_pipeline("disorders")(parse_markup(OUT_OF_LEXICON_NOTE.replace("muscular", "[muscular]")))
    assert [(m.text, m.source) for m in doc.mentions if "muscular" in m.text] == [("muscular", None)]


@pytest.mark.parametrize("keep", [True, False])
def test_custom_terms_are_retained(write_file, keep):
    term_fragments = write_file("terms.csv", "term,cui\nmuscular tenderness,C0240419\nthe garden,C9999999\n")
    custom_pipeline = clinicas.load(
        "disorders", {"resources.lexicons": ["builtin", term_fragments], "crf.keep_dictionary": keep}
    )
    assert get_mention_texts(custom_pipeline(f"{OUT_OF_LEXICON_NOTE} She likes the garden."))[::2] == [
        "muscular tenderness",
        "garden",
    ]


def test_processing_is_idempotent():
    doc = load_pipeline("disorders")(f"{NOTE}\n{OUT_OF_LEXICON_NOTE} Reports chest and abdominal pain.")
    record = clinicas.to_record(doc)
    assert clinicas.to_record(load_pipeline("disorders")(doc)) == record
    assert (
        clinicas.to_record(load_pipeline("disorders")(clinicas.from_record(record)))["mentions"] == record["mentions"]
    )


def test_shortened_term_is_not_restored_by_a_second_run(tmp_path):
    corpus = [parse_markup("Has acute [kidney injury] now.") for _ in range(5)]
    trained = clinicas.train("share-crf", corpus, tmp_path / "model").pipeline
    assert get_mention_texts(load_pipeline("share-lookup")(corpus[0].text)) == ["acute kidney injury"]
    assert get_mention_texts(trained(trained(corpus[0].text))) == ["kidney injury"]


def test_batching_and_windowing_give_the_same_mentions(monkeypatch):
    texts = [NOTE, "", OUT_OF_LEXICON_NOTE, "🙂", OUT_OF_LEXICON_NOTE.rstrip(".").lower() * 40]
    expected = [clinicas.to_record(load_pipeline("disorders")(text))["mentions"] for text in texts]
    monkeypatch.setattr(decoding, "_WINDOW_TOKEN_COUNT", 50)
    assert [clinicas.to_record(doc)["mentions"] for doc in load_pipeline("disorders").pipe(texts)] == expected


def test_sentences_of_the_input_may_overlap():
    doc = Document(OUT_OF_LEXICON_NOTE)
    doc.extend([Sentence(0, len(OUT_OF_LEXICON_NOTE)), Sentence(0, len(OUT_OF_LEXICON_NOTE)), Sentence(4, 20)])
    assert get_mention_texts(load_pipeline("disorders")(doc)) == get_mention_texts(
        load_pipeline("disorders")(OUT_OF_LEXICON_NOTE)
    )


def test_trained_model_finds_discontinuous_mentions(trained_model):
    doc = trained_model[0]("Reports heel and thumb throb today. The glorp is back. Takes aspirin for gout.")
    assert sorted(get_mention_texts(doc)) == ["glorp", "heel throb", "thumb throb"]
    assert [len(mention.spans) for mention in doc.mentions] == [2, 1, 1]


def test_training_is_deterministic(trained_model, tmp_path):
    _, corpus, directory = trained_model
    clinicas.train("share-crf", corpus, tmp_path / "again")
    for name in ("crf/crf.npz", "crf/crf.json"):
        assert (tmp_path / "again" / name).read_bytes() == (directory / name).read_bytes()


def test_small_corpus_fine_tunes_the_builtin_model(tmp_path):
    others = ["asthma", "gout", "anemia", "migraine", "eczema", "angina"]
    corpus = [
        parse_markup(f"Has [{other}] and [vertigo]. Some [left knee pain]. Noted [GLORP]. No snoring.")
        for other in others
    ]
    trained = clinicas.train("disorders", corpus, tmp_path / "model").pipeline
    note = f"Pneumonia, with snoring. Now left knee pain. GLORP again. {OUT_OF_LEXICON_NOTE}"
    assert get_mention_texts(trained(note)) == [
        "Pneumonia",
        "left knee pain",
        "GLORP",
        *get_mention_texts(load_pipeline("disorders")(OUT_OF_LEXICON_NOTE)),
    ]


def test_unencodable_gold_mentions_are_counted(tmp_path):
    corpus = [parse_markup("A [pneumo]thorax. An [acute [renal] failure]. A [cough.\n\nThen] more.")]
    warnings = "\n".join(clinicas.train("share-crf", corpus, tmp_path / "model").remarks)
    for warning in ("do not fall on token boundaries", "overlap others", "are not inside one sentence"):
        assert f"1 of 4 gold mentions {warning}" in warnings


def test_untrained_tagger_error_names_the_train_command():
    with pytest.raises(ClinicasError, match="clinicas train share-crf"):
        load_pipeline("share-crf")("Cough.")


@pytest.mark.parametrize(
    ("name", "corrupt", "message"),
    [
        ("crf.npz", lambda data: data[:-100], "damaged"),
        ("crf.npz", lambda data: data[:500] + bytes(200) + data[700:], "damaged"),
        ("crf.npz", lambda data: b"", "damaged"),
        ("crf.json", lambda data: b"[]", "damaged"),
        ("crf.json", lambda data: data.replace(b'"window":4', b'"window":4000'), "damaged"),
        ("crf.json", lambda data: data.replace(b'"ngrams"', b'"other"'), "damaged"),
        ("crf.json", lambda data: json.dumps({"format": 2}).encode(), "newer Clinicas"),
    ],
)
def test_invalid_model_is_rejected(trained_model, tmp_path, name, corrupt, message):
    directory = shutil.copytree(trained_model[2], tmp_path / "model")
    path = directory / "crf" / name
    path.write_bytes(corrupt(path.read_bytes()))
    with pytest.raises(ClinicasError, match=message):
        clinicas.load(directory)("Cough.")


def test_builtin_model_is_small():
    assert sum(path.stat().st_size for path in BUILTIN_MODEL_DIRECTORY.iterdir()) < 15_000_000


def test_scores_do_not_depend_on_the_word_score_cache(monkeypatch):
    pipeline = clinicas.load("disorders", {"crf.keep_dictionary": False})
    text = "She has worsening left flank tenderness and chronic kidney disease."

    def predict_scores():
        return [(mention.spans, mention.score) for mention in pipeline(text).mentions]

    pipeline["crf"].crf.scorer._packed_word_scores.clear()
    pipeline("Left kidney stone.")
    partly_cached = predict_scores()
    monkeypatch.setattr("clinicas_tagger.token_scorer._MAX_CACHED_WORDS", 0)
    assert any(score < 1 for _, score in partly_cached)
    assert predict_scores() == partly_cached


@pytest.mark.parametrize("feature", ["word", "ngrams", "position", "dictionary"])
def test_model_with_one_feature_group_is_trained_and_applied(feature, tmp_path):
    corpus = [parse_markup("[Asthma] is stable today.") for _ in range(20)]
    pipeline = clinicas.load("share-crf", {"crf.features": [feature]})
    [mention] = clinicas.train(pipeline, corpus, tmp_path / "model").pipeline("Asthma is stable today.").mentions
    assert mention.text == "Asthma"
    assert 0.5 < mention.score < 1


def test_builtin_model_does_not_add_a_blocked_term(tmp_path):
    terms = tmp_path / "terms.csv"
    terms.write_text("term,block\npancreaticoduodenitis,yes\n")
    assert "pancreaticoduodenitis" in get_mention_texts(load_pipeline("disorders")(OUT_OF_LEXICON_NOTE))
    pipeline = clinicas.load("disorders", {"resources.lexicons": [str(terms)]})
    assert "pancreaticoduodenitis" not in get_mention_texts(pipeline(OUT_OF_LEXICON_NOTE))
