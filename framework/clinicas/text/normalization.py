"""Word normalization."""

import re
import unicodedata
from collections.abc import Callable
from pathlib import Path

from clinicas.util.memoize import Memo


def _load_irregular_forms() -> dict[str, str]:
    lines = Path(__file__).with_name("word-forms.txt").read_text("utf-8").splitlines()
    entries = [entry.split(">") for line in lines if not line.startswith("#") for entry in line.split()]
    return {entry[0]: entry[-1] for entry in entries}


_IRREGULAR_FORMS = _load_irregular_forms()
_ASCII_EQUIVALENTS = str.maketrans({**dict.fromkeys("’‘´`′ʼ", "'"), "œ": "oe"})
_IGNORED_CHARACTERS = re.compile(r"(?<=\w)[-‐]\s+(?=\w)|[\u0300-\u036f\xad\u200b-\u200f\u2060\ufeff]|'s?$|^[-‐‑]$")
# A pattern that starts with a literal is searched several times faster than one that starts with a lookbehind.
_PLURAL_RULES = [
    (re.compile(pattern), singular)
    for pattern, singular in [
        (r"ies$(?<=..ies)", "y"),
        (r"oses$(?<=...oses)", "osis"),
        (r"es$(?<=(?:stas|ptys|alys|ares|iias|thes)es)", "is"),
        (r"ta$(?<=omata)", ""),
        (r"ae$(?<=...ae)", "a"),
        (r"es$(?:(?<=s[sh]es)|(?<=xes)|(?<=[^a]ches)|(?<=[eo]aches)|(?<=[^aeioubf]uses))", ""),
        (r"s$(?<=..[^siu]s)", ""),
    ]
]
_BRITISH_PATTERN = re.compile(
    r"ae(?=\w)(?!s$|d$|sn)|oe(?=\w)(?!s$|d$|sn)|our(?<=...our)|re$(?<=..[tb]re)"
    r"|s(?=e$|ed$|ing$|ation)(?<=...[iy]s)|leuc|sulph"
)
_AMERICAN_SPELLINGS = {"ae": "e", "oe": "e", "our": "or", "re": "er", "s": "z", "leuc": "leuk", "sulph": "sulf"}


def _normalize_word(word: str) -> str:
    if word[-1:] == "s" and len(word) > 2 and word[:-1].isupper():
        word = word[:-1]  # UTIs
    word = word.casefold()
    if not (word.isascii() and word.isalnum()):
        word = _IGNORED_CHARACTERS.sub("", unicodedata.normalize("NFKD", word.translate(_ASCII_EQUIVALENTS)))
    if word in _IRREGULAR_FORMS:
        return _IRREGULAR_FORMS[word]
    if word.endswith(("s", "ae", "ta")):
        for plural, singular in _PLURAL_RULES if word.endswith(("es", "ae", "ta")) else _PLURAL_RULES[-1:]:
            word, replacement_count = plural.subn(singular, word)
            if replacement_count:
                break
    return _BRITISH_PATTERN.sub(lambda match: _AMERICAN_SPELLINGS[match[0]], word)


normal_form: Callable[[str], str] = Memo(_normalize_word).__getitem__
"""Return a word in lowercase, singular and American spelling, without accents or 's. A hyphen returns ""."""
