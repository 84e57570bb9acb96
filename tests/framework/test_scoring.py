import json
import shutil

import pytest

import clinicas
from clinicas import Annotator, ClinicasError, Pipeline, from_record
from clinicas_types import CodeCandidate, CodeLabel, Concept, Cue, Mention
from support import TOYS, run_cli

TEXT = "aaaa bbbb cccc dddd eeee ffff"


class FixedPredictor(Annotator):
    """Adds the annotations stored in `meta`."""

    name = "predictions"
    gives = (Mention, Concept, Cue, CodeLabel, CodeCandidate)

    def process(self, doc):
        assert not doc.mentions and not doc.codes, "the gold must be hidden"
        predictions = from_record({"text": doc.text, **doc.meta["predictions"]})
        annotations = [*predictions.mentions, *predictions.codes, *predictions.select(CodeCandidate)]
        predictions.remove(*annotations, *predictions.select(Concept))
        doc.extend(annotations)


def evaluate_pairs(*pairs, **options):
    docs = [from_record({"text": TEXT, "meta": {"predictions": predictions}, **gold}) for gold, predictions in pairs]
    return clinicas.evaluate(Pipeline.of(FixedPredictor()), docs, **options)


def create_mentions(*items):
    return {"mentions": [{"spans": spans, **values} for spans, values in items]}


def create_codes(*names):
    return [{"system": "s", "code": name, "score": 1 - index / 10} for index, name in enumerate(names)]


def test_the_share_measures():
    gold = create_mentions(
        ([[0, 4]], {"concept": "C1"}),
        ([[0, 4]], {"concept": "C1"}),  # a duplicate
        ([[5, 9], [15, 19]], {"concept": "C2"}),
        ([[20, 24]], {"concept": "CUI-less"}),
        ([[25, 29]], {"concept": "C3"}),
    )
    predictions = create_mentions(
        ([[0, 4]], {"concept": "C9"}),
        ([[5, 9]], {}),  # two predictions overlap one gold mention
        ([[15, 17]], {}),
        ([[10, 14]], {}),  # in the gap between its fragments
        ([[20, 24]], {}),
    )
    result = evaluate_pairs((gold, predictions))
    assert [result[f"strict.{name}"] for name in ("precision", "recall")] == [2 / 5, 2 / 4]
    assert [result[f"relaxed.{name}"] for name in ("precision", "recall")] == [4 / 5, 4 / 5]
    assert [result[f"concepts.{name}_accuracy"] for name in ("strict", "relaxed")] == [1 / 4, 1 / 2]
    assert [error.category for _, error in result.mistakes] == ["wrong concept", "wrong span", "spurious", "missed"]


def test_only_labeled_assertion_values_are_scored():
    gold = create_mentions(
        ([[0, 4]], {"negated": True}), ([[5, 9]], {"negated": False, "subject": "family"}), ([[10, 14]], {})
    )
    predictions = create_mentions(
        *(([[index, index + 4]], {"negated": True, "uncertain": True, "subject": "other"}) for index in (0, 5, 10))
    )
    result = evaluate_pairs((gold, predictions))
    assert (result["negated.precision"], result["negated.recall"], result["subject.f1"]) == (0.5, 1, 0)
    assert "uncertain.f1" not in result.scores
    assert "concepts.strict_accuracy" not in result.scores


def test_code_measures():
    result = evaluate_pairs(
        ({"codes": create_codes("A.1", "B")}, {"codes": create_codes("a1", "C"), "candidates": create_codes("B")}),
        ({"codes": create_codes("B")}, {"codes": create_codes("B")}),
    )
    assert (result["codes.f1"], result["codes.exact_match"]) == (2 / 3, 1 / 2)
    assert result["codes.macro_f1"] == pytest.approx((1 + 2 / 3 + 0) / 3)
    assert result["codes.mean_average_precision"] == pytest.approx(((1 + 2 / 3) / 2 + 1) / 2)
    assert result.by_code["B"].compute_scores() == {"precision": 1, "recall": 0.5, "f1": 2 / 3}


def test_intervals_narrow_with_more_documents():
    pairs = [({"codes": create_codes("A")}, {"codes": create_codes(prediction)}) for prediction in "AAB"]
    small_interval, large_interval = (evaluate_pairs(*pairs * times).intervals["codes.f1"] for times in (3, 100))
    assert small_interval[0] < large_interval[0] < 2 / 3 < large_interval[1] < small_interval[1]


def create_corpus(*words):
    records = ({"id": word, "text": f"has {word}", "mentions": [{"spans": [[4, 4 + len(word)]]}]} for word in words)
    return "".join(json.dumps(record) + "\n" for record in records)


@pytest.fixture
def memorizer(write_file):
    return [write_file("memorizer.yaml", "steps: [{use: tokens}, {use: memorizer}]"), "--plugin", TOYS]


def test_cross_validation_excludes_test_documents_from_training(memorizer, write_file):
    gold = write_file("gold.jsonl", create_corpus("gout", "acne", "mumps", "rash", "rash", "rash"))
    result = json.loads(run_cli("evaluate", *memorizer, gold, "--folds", 6, "--json", "--errors").stdout)
    assert (result["scores"]["strict.recall"], len(result["splits"])) == (0.5, 6)
    assert [error["gold"] for error in result["errors"]] == ["gout", "acne", "mumps"]


def test_random_splits_follow_the_seed(memorizer, write_file):
    gold = list(clinicas.read(write_file("gold.jsonl", create_corpus(*"aabbccdefg"))))
    pipeline = clinicas.load(memorizer[0], plugins=[TOYS])
    first, again, other = (clinicas.evaluate(pipeline, gold, splits=5, seed=seed) for seed in (1, 1, 2))
    assert first.splits == again.splits != other.splits
    assert first.counts["strict.tp"] + first.counts["strict.fn"] == 10


def test_model_directory_can_be_moved_and_retrained(write_file, tmp_path):
    write_file("site/words.txt", "fever")
    descriptor = write_file(
        "site/p.yaml", "steps: [{use: tokens}, {use: memorizer}, {use: spotter, with: {file: words.txt}}]"
    )
    assert "clinicas train" in run_cli("run", descriptor, "-", "--plugin", TOYS, input="x", status=2).stderr
    run_cli(
        "train", descriptor, write_file("a.jsonl", create_corpus("gout")), "-o", tmp_path / "first", "--plugin", TOYS
    )
    shutil.rmtree(tmp_path / "site")
    model = shutil.move(tmp_path / "first", tmp_path / "moved")
    for options, expected in ([[], ["gout", "acne", "fever"]], [["--from-scratch"], ["acne", "fever"]]):
        run_cli(
            "train",
            model,
            write_file("b.jsonl", create_corpus("acne")),
            "-o",
            tmp_path / "next",
            "--plugin",
            TOYS,
            *options,
        )
        doc = clinicas.load(tmp_path / "next", plugins=[TOYS])("gout acne fever")
        assert [mention.text for mention in doc.mentions] == expected


def test_several_pipelines_share_a_table(memorizer, toy, write_file):
    gold = write_file("gold.jsonl", create_corpus("cough", "gout"))
    rows = [
        line.split()
        for line in run_cli("evaluate", *memorizer, gold, "--train", gold, "--compare", toy[0]).stdout.split("\n")
    ]
    assert [row[3:6] for row in rows if row[:2] == ["spans,", "strict"]] == [["1.000"] * 3, ["1.000", "0.500", "0.667"]]


def test_bad_gold_and_labels_that_cannot_be_learned_are_reported(memorizer, write_file, tmp_path):
    spans = [{"spans": [[0, 2]], "negated": True}, {"spans": [[5, 9]], "text": "acne"}]
    gold = write_file("gold.jsonl", json.dumps({"id": "n7", "text": "gout rash", "mentions": spans}))
    report = run_cli("train", *memorizer, gold, "-o", tmp_path / "model").stderr
    assert "no step can learn from these labels: negated (1)" in report
    assert f"{clinicas.SPAN_MISMATCH_WARNING}: 1 (first in n7)" in report
    report = run_cli("evaluate", tmp_path / "model", gold, "--plugin", TOYS).stderr
    assert "do not fall on token boundaries: 1 (first in n7)" in report


def test_training_rejects_invalid_arguments(memorizer, write_file, tmp_path):
    pipeline = clinicas.load(memorizer[0], plugins=[TOYS])
    gold = list(clinicas.read(write_file("gold.jsonl", create_corpus("gout"))))
    for arguments, message in [
        ((pipeline, [], tmp_path / "m"), "the corpus is empty"),
        ((pipeline, [clinicas.Document("x")], tmp_path / "m"), "has no gold spans"),
        (("text", gold, tmp_path / "m"), "no trainable step"),
        ((pipeline, gold, tmp_path), "is not a model"),
    ]:
        with pytest.raises(ClinicasError, match=message):
            clinicas.train(*arguments)
    assert not (tmp_path / "m").exists()


def test_code_categories_and_thresholds():
    result = evaluate_pairs(
        ({"codes": create_codes("J18.9", "I10", "E11.9")}, {"codes": create_codes("I10", "j181", "J18.0", "E11.9")})
    )
    assert [result.counts[f"code_categories.{cell}"] for cell in ("tp", "fp", "fn")] == [3, 0, 0]
    assert (result["code_categories.f1"], result["codes.precision"]) == (1, 0.5)
    rows = {row.threshold: (row.accepted_count, row.coverage, row.precision, row.recall) for row in result.by_threshold}
    assert [rows[0], rows[0.9], rows[0.95]] == [(4, 1, 0.5, 2 / 3), (2, 0.5, 0.5, 1 / 3), (1, 0.25, 1, 1 / 3)]


@pytest.mark.parametrize("ignore_codes", ["V00-Y99", ["w19", "Y92 - Y93"], "W19.-, y92.0"])
def test_ignored_codes_are_not_scored(ignore_codes):
    pair = {"codes": create_codes("S93.401A", "W19.XXXA")}, {"codes": create_codes("S93.401A", "Y92.009", "Z00.00")}
    result = evaluate_pairs(pair, ignore_codes=ignore_codes)
    assert set(result.by_code) == {"S93.401A", "Z00.00"}
    assert (result["codes.precision"], result["codes.recall"]) == (0.5, 1)


@pytest.mark.parametrize("ignore_codes", ["Y99-V00", "V*"])
def test_an_invalid_code_range_is_rejected(ignore_codes):
    with pytest.raises(ClinicasError, match="--ignore-codes"):
        evaluate_pairs(({"codes": create_codes("I10")}, {}), ignore_codes=ignore_codes)


@pytest.mark.parametrize("name", ["report.json", "report.html"])
def test_report_replaces_only_a_report(toy, write_file, tmp_path, name):
    command = ["evaluate", *toy, write_file("gold.jsonl", create_corpus("cough")), "-o", tmp_path / name]
    run_cli(*command)
    run_cli(*command)
    existing = write_file(name, '{"pipeline": "mine"}')
    assert "is not an evaluation report" in run_cli(*command, status=2).stderr
    assert existing.read_text() == '{"pipeline": "mine"}'
