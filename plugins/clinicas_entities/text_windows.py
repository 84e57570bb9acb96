"""The text around annotations, for matching with lowercase patterns."""

import re
from bisect import bisect_right
from collections.abc import Sequence
from pathlib import Path
from typing import Annotated

from pydantic import BeforeValidator

from clinicas import Document
from clinicas_types import Annotation, Offsets, Sentence

DATA_DIRECTORY = Path(__file__).parent / "data"
MAX_WINDOW_LENGTH = 160

Pattern = Annotated[
    re.Pattern[str], BeforeValidator(lambda text: text.replace("\n", "") if isinstance(text, str) else text)
]
"""A regular expression in which line breaks are ignored, so that it can be a YAML block."""


def get_lowercase_text(doc: Document) -> str:
    """Return the text in lower case with unchanged offsets. İ is the only character that `lower` expands."""
    text: str | None = doc.cache.get(get_lowercase_text)
    if text is None:
        text = doc.cache[get_lowercase_text] = doc.text.replace("İ", "i").lower()
    return text


def find_windows(doc: Document, annotations: Sequence[Annotation]) -> list[Offsets]:
    """Return the span around each of the sorted `annotations`, which ends at its neighbors and at its sentence."""
    sentence_begins, sentence_ends = doc.get_spans(Sentence)
    windows, previous_end = [], 0
    next_begins = [*[annotation.begin for annotation in annotations[1:]], len(doc.text)]
    for annotation, next_begin in zip(annotations, next_begins, strict=False):
        begin, end = annotation.begin, annotation.end
        if index := bisect_right(sentence_begins, begin):
            window_begin = max(sentence_begins[index - 1], previous_end, begin - MAX_WINDOW_LENGTH)
            window_end = min(sentence_ends[index - 1], next_begin, end + MAX_WINDOW_LENGTH)
            windows.append((min(window_begin, begin), max(window_end, end)))
        else:
            windows.append((begin, end))
        previous_end = end
    return windows
