"""The feature groups that a descriptor can select, as templates over the columns of a TokenBatch."""

from typing import Annotated, Literal

from pydantic import Field

MAX_CONTEXT = 8
"""The maximum feature offset."""
WORD_COLUMNS = ("word", "shape", "ending", "beginning")
"""The columns that depend on the word alone."""
ANNOTATION_COLUMNS = ("section", "abbreviation", "flag", "opening", "type", "vocabularies", "cui")
"""The columns that depend on annotations or on the document. Templates read them at offsets from -1 to 1."""

WindowSize = Annotated[int, Field(ge=1, le=MAX_CONTEXT)]
NgramLength = Annotated[int, Field(ge=2, le=10)]
Feature = Literal[
    "word",
    "shape",
    "ngrams",
    "disjunctions",
    "position",
    "cui",
    "semantic_type",
    "dictionary",
    "pairs",
    "vocabularies",
    "layout",
    "sections",
    "abbreviations",
    "consistency",
]

# Saved models contain hashes of these strings, so they must not change.
# `word-1` is the previous word. A space joins columns into one feature; `<` and `>` mean anywhere in the window.
TEMPLATES: dict[Feature, list[str]] = {
    "word": ["word", "word-1", "word+1", "word-2", "word+2"],
    "shape": ["shape", "shape-1", "shape+1"],
    "disjunctions": ["word<", "word>", "shape<", "shape>"],
    "position": ["position"],
    "cui": ["cui"],
    "semantic_type": ["type", "type-1", "type+1"],
    "dictionary": ["flag", "flag-1 flag flag+1"],
    "pairs": [
        "word-1 word",
        "word word+1",
        "word-2 word-1",
        "word+1 word+2",
        "word flag+1",
        "word flag-1",
        "word-1 flag",
        "word+1 flag",
        "ending-1",
        "ending+1",
        "beginning",
        "beginning-1",
        "beginning+1",
    ],
    "vocabularies": ["vocabularies"],
    "layout": ["spacing shape spacing+1", "shape-1 shape shape+1", "opening flag"],
    "sections": ["section flag"],
    "abbreviations": ["abbreviation"],
}
