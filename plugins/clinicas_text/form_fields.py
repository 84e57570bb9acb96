"""Detection of lines that contain several form fields: "Fever No  Rash Yes"."""

import re
from collections.abc import Iterator

_WORD_VALUES = ("yes", "no", "y", "n", "none", "denied", "present", "absent", "neg", "negative", "pos", "positive")
_BOXES = "☐☑☒□"
_VALUE = rf"(?:\b(?:{'|'.join(_WORD_VALUES)})(?![\w/])|\((?:yes|no)\)|\[[ x✓]?\]|[{_BOXES}])"
_FIELD = re.compile(
    rf"[ \t/|]*+(?:[\w ]{{1,30}}+:[ ]++)?(?:(?!{_VALUE})\w[\w/'’-]*+[?:]?[ \t-]*+){{1,4}}+{_VALUE}[,;]?", re.IGNORECASE
)
_FIELDS = re.compile(rf"(?>{_FIELD.pattern}){{2,}}+", re.IGNORECASE)
# "There is no rash present" is a sentence, although it has two values.
_SENTENCE = re.compile(
    r"(?i:\b(?:is|are|was|were|has|have|had|with|and|at|shows?) no\b)"
    r"|\b(?i:no|none|denied|neg|negative) (?![A-Z][a-z]|[ /|]).*(?i:ent|ied|one|neg|pos|ive)$"
)
# Matched on the reversed text, since a line's last word rejects almost every line.
_LAST_VALUE = re.compile(
    rf"\n[. ]*+(?:(?:{'|'.join(word[::-1] for word in _WORD_VALUES)})[ :-]|\)sey\(|\)on\(|[]{_BOXES}])[^\n]*+",
    re.IGNORECASE,
)


def find_form_field_ends(text: str) -> Iterator[int]:
    """Yield the end offset of each field in the lines, or sentences, that consist of several fields."""
    lines = text.replace(". ", "\n ").replace("\t", " ") + "\n"
    for line in _LAST_VALUE.finditer(lines[::-1]):
        begin, row = len(lines) - line.end(), line[0][:0:-1].rstrip(". ")
        if _FIELDS.fullmatch(row) and not _SENTENCE.search(text, begin, begin + len(row)):
            yield from (begin + field.end() for field in _FIELD.finditer(row))
