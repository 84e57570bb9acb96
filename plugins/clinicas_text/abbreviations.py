"""Detection of abbreviation definitions, after Schwartz and Hearst (2003)."""

import re
from collections.abc import Iterator

from clinicas import Annotator, Document, Phrases, Tokens
from clinicas_types import Abbreviation, Token

_ALIAS = r"(?:or|aka|hereafter|henceforth|abbreviated(?:[ ]as|[ ]to)?|(?:also[ ])?known[ ]as|referred[ ]to[ ]as)[ ]"
_PARENTHETICAL = re.compile(
    rf"""[(\[=,] (?: [ ]?{_ALIAS} | (?<!,)[ ]? ) ["“]?
    ([^\W_] (?:[^()\[\]\n;,=."”]|\.(?=\S)){{1,80}}+)
    ["”]? (?:[)\];,.\n]|$)""",
    re.VERBOSE,
)
_ALIAS_AFTER_COMMA = re.compile(rf", {_ALIAS}[a-z]*+[A-Z]")
_SHORT_FORM = re.compile(r"(?=.*[A-Z])[^\W_][\w/&.-]{1,9}")
_CLAUSE_END = re.compile(r"[.;:!?]\s|[()\[\]]|\n\s*\n")
_WORD_START = re.compile(r"(?<![^\W_])[^\W_]")
_MAX_LOOKBEHIND = 150


class AbbreviationFinder(Annotator):
    """Annotates every occurrence of each abbreviation that the document defines."""

    name = "abbreviations"
    needs = (Token,)
    gives = (Abbreviation,)

    def process(self, doc: Document) -> None:
        if not (_may_have_definition(doc.text) and (definitions := list(_find_definitions(doc.text)))):
            return
        forms: Phrases[str] = Phrases()
        for _, short_form, _ in definitions:
            *first, last = Tokens.from_text(short_form).words
            for suffix in ("", "s", "'s", "’s"):
                forms.add([*first, last + suffix], short_form)
        # An occurrence uses the nearest preceding definition, or the first one if none precedes it.
        pending = definitions[::-1]
        expansions = {short_form: expansion for _, short_form, expansion in pending}
        existing_spans = {(abbreviation.begin, abbreviation.end) for abbreviation in doc.select(Abbreviation)}
        tokens = doc.tokens
        for start, stop, short_form in forms.find(tokens.words):
            begin, end = tokens.get_offsets(start, stop)
            while pending and pending[-1][0] <= begin:
                _, defined, expansion = pending.pop()
                expansions[defined] = expansion
            if (begin, end) not in existing_spans:
                doc.add(Abbreviation(begin, end, expansion=expansions[short_form]))


def _may_have_definition(text: str) -> bool:
    """Return False for most short texts, at a lower cost than `_find_definitions`."""
    return "(" in text or "[" in text or "=" in text or bool(_ALIAS_AFTER_COMMA.search(text))


def _find_definitions(text: str) -> Iterator[tuple[int, str, str]]:
    """Yield the offset, short form and expansion of each "long form (LF)", "LF (long form)" and "LF = long form"."""
    for match in _PARENTHETICAL.finditer(text):
        content, offset = match[1].rstrip(), match.start()
        prefix = text[max(offset - _MAX_LOOKBEHIND, 0) : offset].rstrip()
        if _is_short_form(content):
            if expansion := _find_long_form(content, _CLAUSE_END.split(prefix + " ")[-1].split()):
                yield offset, _strip_plural(content), expansion
        elif prefix and _is_short_form(short_form := prefix.rsplit(None, 1)[-1]) and _is_long_form(short_form, content):
            yield text.rfind(short_form, 0, offset), _strip_plural(short_form), content


def _is_short_form(word: str) -> bool:
    """Return whether `word` has an uppercase letter and is not a title-case word, such as a brand name."""
    return bool(_SHORT_FORM.fullmatch(word)) and not (word.istitle() and word.isalpha() and len(word) > 3)


def _is_long_form(short_form: str, phrase: str) -> bool:
    return _find_long_form(short_form, phrase.split()) == phrase


def _strip_plural(short_form: str) -> str:
    is_plural = short_form.endswith("s") and short_form[:-1].isupper() and len(short_form) > 2
    return short_form[:-1] if is_plural else short_form


def _find_long_form(short_form: str, words: list[str]) -> str | None:
    """Return the suffix of `words` that matches `short_form` by initials, or else as a subsequence of letters."""
    letters = [letter for letter in _strip_plural(short_form).lower() if letter.isalnum()]
    phrase = " ".join(words[-min(len(letters) + 5, 2 * len(letters)) :])
    starts = [start.start() for start in _WORD_START.finditer(phrase)][::-1]
    initials = starts[: len(letters)]
    if sorted(phrase[offset].lower() for offset in initials) == sorted(letters) and len(letters) > 1:
        long_form = phrase[initials[-1] :]
    else:
        suffixes = (phrase[offset:] for offset in starts)
        long_form = next((suffix for suffix in suffixes if _matches_letters(letters, suffix.lower())), "")
    is_valid = len(long_form) > len(short_form) + 1 and short_form not in long_form.split()
    return long_form.strip("\"'”’,") if is_valid else None


def _matches_letters(letters: list[str], phrase: str) -> bool:
    characters = iter(phrase)
    return phrase[0] == letters[0] and all(letter in characters for letter in letters)
