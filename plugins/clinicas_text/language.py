"""Detection of notes that are not in English."""

from collections import Counter
from functools import cached_property
from itertools import compress
from pathlib import Path
from typing import Literal

from clinicas import Annotator, Document, Memo, Sources, resource
from clinicas_text.phrase_file import read_groups, resolve_sources
from clinicas_types import Token

type _Category = Literal["english", "foreign", "ambiguous", "accented"]

_REMARK = "documents that are not in English, and have no mentions or codes"
_CATEGORIES: tuple[_Category, ...] = ("english", "foreign", "ambiguous")
_FIRST_NON_LATIN, _LATIN_ADDITIONAL = "\u0370", range(0x1E00, 0x1F00)
_MAX_ACRONYM_LENGTH = 4
_MIN_FOREIGN_RATIO = 2
"""How many times more foreign than English words a foreign note has."""
_MAX_WORDS_PER_FOREIGN_WORD = 15
_SAMPLE_SIZE = 150
"""The maximum number of tokens that are classified, at equal intervals."""


def _classify_word(categories: dict[str, _Category], word: str) -> _Category | None:
    category = categories.get(word) or categories.get(word.lower())
    if category in ("foreign", "ambiguous") and word.isupper() and word.isascii() and len(word) <= _MAX_ACRONYM_LENGTH:
        return categories.get(word)  # MIT, DES and SEM are also English acronyms
    if category or word.isascii() or not word[0].isalpha():
        return category
    non_latin_count = sum(c >= _FIRST_NON_LATIN and c.isalpha() and ord(c) not in _LATIN_ADDITIONAL for c in word)
    if non_latin_count:
        return "foreign" if non_latin_count > 2 or word[-1] >= "\u3040" else None  # αβ is a symbol
    return "accented" if word.islower() and word.isalpha() and max(word) >= "à" else None  # Sjögren is a name


@resource
def _load_categories(paths: tuple[Path, ...]) -> Memo[str, _Category | None]:
    categories: dict[str, _Category] = {}
    for path in paths:
        for group in read_groups(path):
            labels = [" ".join(label) for label in group.labels]
            group.validate_labels(labels, _CATEGORIES)
            category = next(category for category in _CATEGORIES if category in labels)
            categories |= dict.fromkeys(group.phrases, category)
    return Memo(lambda word: _classify_word(categories, word))


class LanguageFilter(Annotator):
    """Ends the pipeline with a warning for a note that is clearly not in English, whose negations would be missed."""

    name = "language"
    needs = (Token,)

    words: Sources = ("builtin",)
    """Files of words that occur only in English notes, or only in others."""

    @cached_property
    def _categories(self) -> Memo[str, _Category | None]:
        return _load_categories(resolve_sources(self.words, "languages.txt"))

    def process(self, doc: Document) -> None:
        words = doc.tokens.words
        if _REMARK not in doc.remarks and self._is_foreign(words[:: len(words) // _SAMPLE_SIZE + 1]):
            doc.remark(_REMARK)

    def ends_pipeline(self, doc: Document) -> bool:
        return _REMARK in doc.remarks

    def _is_foreign(self, words: list[str]) -> bool:
        categories = list(map(self._categories.__getitem__, words))
        if {None, "english"}.issuperset(categories):
            return False
        counts = Counter(filter(None, categories))
        foreign_count = counts["foreign"] + counts["ambiguous"] + counts["accented"]
        if foreign_count <= _MIN_FOREIGN_RATIO * counts["english"]:
            return False
        if foreign_count * _MAX_WORDS_PER_FOREIGN_WORD < sum(map(str.isalpha, words)):
            return False
        weak_words = set(compress(words, (category in ("ambiguous", "accented") for category in categories)))
        return bool(counts["foreign"]) or len(weak_words) > 2
