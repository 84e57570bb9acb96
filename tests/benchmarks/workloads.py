"""The texts that the performance benchmarks process."""

import random
import re
import string
import tempfile
from functools import cache
from pathlib import Path

from measurement import scale_count
from peers import get_data_path, load_chest_reports, read_records, write_records

SHORT_REPORT = (
    "FINDINGS: The heart is mildly enlarged. There is a small left pleural effusion with basilar atelectasis. "
    "No pneumothorax or focal consolidation.\nIMPRESSION: Cardiomegaly and a small effusion. No pneumonia."
)
LONG_NOTE_CHARACTERS = scale_count(2_000_000)
_SENTENCE_BOUNDARY = re.compile(r"(?<=[a-z]\.)\s+")


@cache
def load_reports():
    return [record["text"] for record in load_chest_reports()]


@cache
def load_long_notes():
    texts = [path.read_text("utf-8") for path in sorted(get_data_path("maccrobat").glob("*.txt"))]
    return texts + _read_texts("visit-notes/notes.jsonl", "codiesp/train.jsonl")


def _read_texts(*corpora):
    return [record["text"] for corpus in corpora for record in read_records(get_data_path(corpus))]


@cache
def _join_notes():
    return "\n\n".join(load_long_notes() + _read_texts("transcribed-notes/notes.jsonl"))


def build_long_note():
    """Return one note of LONG_NOTE_CHARACTERS, in which no passage is repeated."""
    return _join_notes()[:LONG_NOTE_CHARACTERS]


def generate_notes(count):
    """Return `count` different notes of about 50 words.

    Each has a random name and number, two sentences of chest reports, one of a long note, and one that is spliced from
    two others. So, as in an archive, many sentences recur, but new words and word sequences never stop appearing.
    """
    rng = random.Random(0)
    report_sentences, note_sentences = (
        [sentence for sentence in _SENTENCE_BOUNDARY.split(text) if len(sentence) < 200]
        for text in (" ".join(load_reports()), _join_notes())
    )

    def generate_note():
        name = "".join(rng.choices(string.ascii_lowercase, k=7)).title()
        first, second = (sentence.split() for sentence in rng.choices(note_sentences, k=2))
        spliced = " ".join(first[: len(first) // 2] + second[len(second) // 2 :])
        findings = " ".join(rng.choices(report_sentences, k=2))
        return f"{name}, {rng.randrange(10**8)}. {rng.choice(note_sentences)} {spliced}\nFINDINGS: {findings}"

    return [generate_note() for _ in range(count)]


def create_records(texts):
    return [{"id": str(index), "text": text} for index, text in enumerate(texts)]


def write_notes(texts):
    """Return a JSON Lines file of `texts`, in a new directory under the working directory."""
    return write_records(Path(tempfile.mkdtemp(dir="."), "notes.jsonl"), create_records(texts))


def count_words(texts):
    return sum(len(text.split()) for text in texts)
