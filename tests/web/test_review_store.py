"""The review database, in this process: decisions, later runs, search and export."""

import csv
import io
import json
import shutil
import sqlite3
import stat
from contextlib import closing
from pathlib import Path

import pytest

import clinicas
import support
from clinicas import ClinicasError
from clinicas.io import Inputs
from clinicas_web.cli import review_export
from clinicas_web.review.annotation_run import AnnotationRun
from clinicas_web.review.database import ReviewDatabase
from clinicas_web.review.decisions import Decisions
from clinicas_web.review.export import export_notes
from clinicas_web.review.notes import RevisionConflictError, StoredNote
from clinicas_web.review.search import QueueFilter, find_notes, get_summaries

NOTES = {"a": "Pneumonia. No cough.", "b": "No pneumonia. Cough.", "c": "STEMI. Hypertension."}


class Review:
    def __init__(self, directory):
        self.input_path, self.database = directory / "notes.jsonl", ReviewDatabase(directory / "review.db")
        self.database.create_if_missing()

    def annotate_notes(self, notes, pipeline=None, **meta):
        pairs = notes.items() if isinstance(notes, dict) else notes
        self.input_path.write_text("".join(json.dumps({"id": id, "text": text, **meta}) + "\n" for id, text in pairs))
        AnnotationRun(
            self.database, pipeline or support.load_pipeline("clinical"), Inputs([self.input_path])
        ).annotate_inputs()

    def find_summaries(self, **filters):
        with self.database.connect() as connection:
            return get_summaries(connection, find_notes(connection, QueueFilter(**filters))["keys"])

    def get_note(self, id):
        key = next(summary["key"] for summary in self.find_summaries() if summary["id"] == id)
        with self.database.connect() as connection:
            return StoredNote(connection, key).build_view()

    def save_note(self, view, action="Edit"):
        with self.database.begin_transaction() as connection:
            note = StoredNote(connection, view["key"])
            note.validate_revision(view["digest"], view["revision"])
            note.save_decisions(Decisions.model_validate(view["record"]), "coder-1", action)

    def finish_note(self, view):
        for item in view["record"]["codes"] + view["record"]["mentions"]:
            item["decision"] = item["decision"].replace("pending", "accepted")
        view["record"]["status"] = "done"
        self.save_note(view)

    def export_text(self, format, include_earlier=False):
        export_notes(self.database, format, out := io.BytesIO(), include_earlier)
        return out.getvalue().decode()


@pytest.fixture
def review(tmp_path):
    review = Review(tmp_path)
    review.annotate_notes(NOTES)
    return review


def get_decisions(view):
    return [(code["code"], code["decision"]) for code in view["record"]["codes"]]


def test_decisions_survive_a_run_that_gives_other_codes(review):
    done, started = review.get_note("a"), review.get_note("c")
    review.finish_note(done)
    started["record"]["codes"][0]["decision"] = "rejected"
    review.save_note(started)
    expected_gold = review.export_text("jsonl")

    review.annotate_notes(NOTES, clinicas.load("clinical", ["rule-coder.system=ICD-9-CM"]))
    assert get_decisions(review.get_note("a")) == [("J18.9", "accepted"), ("486", "pending")]
    assert review.get_note("a")["record"]["codes"][0]["withdrawn"]
    assert get_decisions(review.get_note("c"))[0] == ("I21.3", "rejected")
    assert "I10" not in dict(get_decisions(review.get_note("c")))  # it was pending
    assert review.export_text("jsonl") == expected_gold


def test_decisions_follow_the_text(review):
    review.finish_note(review.get_note("a"))
    review.annotate_notes({"c": NOTES["c"], "a": "Pneumonia! No cough."})
    changed = review.get_note("a")
    assert (changed["text_changed"], changed["revision"], get_decisions(changed)) == (True, 0, [("J18.9", "pending")])
    assert [summary["id"] for summary in review.find_summaries()] == ["c", "a"]
    assert review.export_text("jsonl") == ""
    assert json.loads(review.export_text("jsonl", include_earlier=True))["text"] == NOTES["a"]
    review.annotate_notes(NOTES)
    assert review.get_note("a")["record"]["status"] == "done"


def test_duplicate_ids_are_separate_notes(review):
    notes = [("a", "Cough."), ("a", "Fever."), ("a", "Cough.")]
    review.annotate_notes(notes)
    review.finish_note(review.get_note("a"))
    review.annotate_notes(notes)
    assert [summary["status"] for summary in review.find_summaries()] == ["done", "open", "open"]


def test_stale_revision_is_rejected(review):
    view = review.get_note("a")
    review.save_note(view, "Accept J18.9")
    with pytest.raises(RevisionConflictError, match=r"coder-1 \(Accept J18.9\)"):
        review.save_note(view)


def test_undo_steps_back_through_branches(review):
    def save_comment(comment):
        view = review.get_note("a")
        view["record"]["comment"] = comment
        review.save_note(view, comment)

    def undo_action():
        with review.database.begin_transaction() as connection:
            note = StoredNote(connection, key)
            note.undo_last_action("coder-2")
            view = note.build_view()
        return view["history"][0]["action"], view["record"]["comment"]

    key = review.get_note("a")["key"]
    save_comment("first")
    save_comment("second")
    assert undo_action() == ("Undo: second", "first")
    save_comment("third")
    assert [undo_action(), undo_action()] == [("Undo: third", "first"), ("Undo: first", "")]
    with pytest.raises(ClinicasError, match="nothing to undo"):
        undo_action()


def test_span_outside_the_text_is_rejected(review):
    view = review.get_note("a")
    view["record"]["codes"][0]["evidence"] = [[0, 99]]
    with pytest.raises(ClinicasError, match="outside a text"):
        review.save_note(view)


def test_search(review):
    def find_ids(**filters):
        return "".join(summary["id"] for summary in review.find_summaries(**filters))

    assert find_ids(query="PNEUMONIA") == "ab"
    assert find_ids(query="pneumonia", assertion="negated") == find_ids(query="no  pneumonia") == "b"
    assert find_ids(query="pneumonia", assertion="affirmed") == find_ids(query="j18.9") == "a"
    assert find_ids(query="heart disease") == "c"
    assert find_ids(query="heart disease", assertion="negated") == find_ids(query="%") == ""
    confidences = [summary["confidence"] for summary in review.find_summaries(order="confidence")]
    assert confidences == sorted(confidences)

    view = review.get_note("a")
    view["record"]["mentions"][0] |= {"negated": True, "decision": "corrected"}
    review.finish_note(view)
    assert find_ids(query="pneumonia", assertion="negated") == "ab"
    assert (find_ids(status="done"), find_ids(status="open")) == ("a", "bc")


def test_gold_has_only_done_notes_and_trains_a_coder(review, tmp_path):
    view = review.get_note("a")
    view["record"]["codes"] = [{"system": "ICD-10-CM", "code": "J15.9", "decision": "added", "evidence": [[0, 9]]}]
    view["record"]["mentions"][0] |= {"uncertain": True, "decision": "corrected"}
    view["record"]["mentions"][1]["decision"] = "rejected"
    review.finish_note(view)
    review.finish_note(review.get_note("c"))
    review.save_note(review.get_note("b"))
    path = tmp_path / "gold.jsonl"
    review_export(path, review.database.path)

    first, second = clinicas.read(path)
    assert ([code.code for code in first.codes], second.id) == (["J15.9"], "c")
    [mention] = first.mentions
    assert (mention.text, mention.uncertain, list(mention.unlabelled)) == ("Pneumonia", True, ["concept"])
    counts = clinicas.evaluate(support.load_pipeline("clinical"), path).counts
    assert (counts["codes.fn"], counts["uncertain.fn"], counts["strict.fp"]) == (1, 1, 1)
    assert clinicas.train("icd10-learn", path, tmp_path / "model").pipeline("Hypertension.").codes[0].code == "I10"
    with pytest.raises(ClinicasError, match="--force"):
        review_export(path, review.database.path)
    assert {stat.S_IMODE(file.stat().st_mode) for file in (path, review.database.path)} == {0o600}


def test_csv_has_final_codes_and_no_formula(review):
    review.annotate_notes({"=1+1": "Hypertension. Asthma.", "none": "Feels well."}, code="@SUM(A1)")
    view = review.get_note("=1+1")
    view["record"]["codes"][0]["decision"] = "rejected"
    view["record"]["comment"] = "+cmd"
    review.finish_note(view)
    review.finish_note(review.get_note("none"))
    rows = csv.DictReader(io.StringIO(review.export_text("csv")))
    assert [[row[name] for name in ("id", "position", "code", "evidence", "comment", "meta.code")] for row in rows] == [
        ["'=1+1", "1", "J45.909", "Asthma", "'+cmd", "'@SUM(A1)"],
        ["none", "", "", "", "", "'@SUM(A1)"],
    ]


@pytest.mark.parametrize(
    ("statement", "expected_message"),
    [("PRAGMA user_version = 2", "newer Clinicas"), ("PRAGMA application_id = 0", "not a review database")],
)
def test_other_format_is_rejected(tmp_path, statement, expected_message):
    database = Review(tmp_path).database
    with closing(sqlite3.connect(database.path)) as connection:
        connection.execute(statement)
    with pytest.raises(ClinicasError, match=expected_message):
        database.validate_format()


def test_other_file_is_not_modified(tmp_path):
    (tmp_path / "review.db").write_text("A file that is not a database.")
    with pytest.raises(ClinicasError, match="not a database"):
        Review(tmp_path).database.validate_format()
    assert (tmp_path / "review.db").read_text() == "A file that is not a database."


def test_format_1_opens_with_its_decisions(tmp_path):
    shutil.copy(Path(__file__).with_name("review-format-1.db"), tmp_path / "review.db")
    review = Review(tmp_path)
    review.database.validate_format()
    stored_gold = review.export_text("jsonl")
    review.annotate_notes(NOTES)
    assert review.export_text("jsonl") == stored_gold
    gold = json.loads(stored_gold)
    assert [code["code"] for code in gold["codes"]] == ["J15.9"]
    assert [(mention["spans"], mention["uncertain"]) for mention in gold["mentions"]] == [([[0, 9]], True)]
    assert review.get_note("a")["history"][0]["reviewer"] == "coder-1"
