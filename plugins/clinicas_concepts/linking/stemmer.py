"""Reduce names to stems, so that "pain in the kidneys" equals "renal pain"."""

import re
from collections.abc import Collection, Iterable, Sequence
from itertools import pairwise
from pathlib import Path
from typing import NamedTuple

from clinicas import Many, Memo, Settings, normal_form, read_yaml, resource

BUILTIN_WORDING_PATH = Path(__file__).with_name("wording.yaml")

NEGATION_MARK, CAUSE_MARK = "!", ">"
"""Prefixes for stems after "without" and "due to". They occur in stored feature names."""

_ROMAN = {"i": "1", "ii": "2", "iii": "3", "iv": "4", "vi": "6", "vii": "7", "viii": "8", "ix": "9"}
_SYMBOL = re.compile(r"\d|^[ivxy]+[a-e]?$")
_SUFFIX_RULES = [
    (tuple(suffixes.split()), replacement)
    for suffixes, replacement in [
        ("itis itic", "itis"),
        ("osis otic", "osis"),
        ("plasia plastic", "plas"),
        ("omatous", "om"),
        ("ation ated ating ative ate atory", "at"),
        ("ency ence ent", "ent"),
        ("ancy ance ant", "ant"),
        ("ousness iness ness ening ened ment ically ical ity ism ing ion ive ied ed", ""),
        ("ial eal ium eum ous iac ia ea ic al ar um us is a e y", ""),
    ]
]
"""The first rule with a matching suffix applies, and replaces its longest match."""
_MIN_ROOT_LENGTH = 3


class WordingFile(Settings):
    same: Many[str] = ()
    implies: str = ""
    roots: str = ""
    endings: str = ""
    prepositions: str = ""
    ignored: str = ""
    denials: str = ""
    causes: str = ""
    modifiers: str = ""
    scales: str = ""
    fillers: str = ""
    essential: str = ""
    narrowing: str = ""
    alone: str = ""
    opposites: str = ""
    contrasting_beginnings: str = ""
    contrasting_endings: str = ""
    local_findings: str = ""
    predicates: str = ""
    links: str = ""
    adverbs: str = ""


class Phrase(NamedTuple):
    stems: tuple[str, ...]
    head: str
    """The stem of the head noun."""

    @property
    def bag(self) -> str:
        return join_stems(self.stems)


def join_stems(stems: Iterable[str]) -> str:
    return " ".join(sorted(stems))


class Stemmer:
    """Applies the word lists of wording.yaml. Methods take normal forms, as returned by `phrase_key`."""

    def __init__(self, files: Sequence[WordingFile]) -> None:
        def parse_groups(texts: Iterable[str]) -> list[list[str]]:
            word_groups = [list(map(normal_form, group.split())) for text in texts for group in text.split(",")]
            return list(filter(None, word_groups))

        def read_words(name: str) -> frozenset[str]:
            return frozenset(word for group in parse_groups(getattr(file, name) for file in files) for word in group)

        def read_stems(name: str) -> frozenset[str]:
            return frozenset(map(self._stem_word, read_words(name)))

        self._synonyms: dict[str, str] = {}
        for group in parse_groups(text for file in files for text in file.same):
            default_stem = _strip_suffix(group[0]) if group[1:] else group[0]
            stem = next(filter(None, map(self._synonyms.get, group)), default_stem)
            self._synonyms.update(dict.fromkeys(group, stem))
        implications = parse_groups(file.implies for file in files)
        self.implied = {self._stem_word(word): list(map(self._stem_word, rest)) for word, *rest in implications}
        self._roots = {group[0]: group[-1] for group in parse_groups(file.roots for file in files)}
        self._compounds = {group[0]: group[-1] for group in parse_groups(file.endings for file in files)}
        self._compound_suffixes = tuple(self._compounds)
        self._get_contrast_keys = Memo(self._compute_contrast_keys).__getitem__
        self.get_stems = Memo(self._split_into_stems).__getitem__
        self.prepositions, self.ignored = read_words("prepositions"), read_words("ignored")
        self._marks = dict.fromkeys(read_words("denials"), NEGATION_MARK)
        self._marks |= dict.fromkeys(read_words("causes"), CAUSE_MARK)
        self.modifiers, self.fillers, self._scales = map(read_stems, ("modifiers", "fillers", "scales"))
        self._non_heads = self.modifiers | self.fillers | self._scales
        self._levels = {self._stem_word("high"), self._stem_word("low")}
        self.essential, self.narrowing, self.context_dependent = map(read_stems, ("essential", "narrowing", "alone"))
        opposites = parse_groups(file.opposites for file in files)
        self._opposites = [frozenset(map(self._stem_word, group)) for group in opposites]
        self.prefixes, self.suffixes = read_words("contrasting_beginnings"), read_words("contrasting_endings")
        self.local_findings, self.predicates, self.links = map(read_words, ("local_findings", "predicates", "links"))
        self.adverbs = read_words("adverbs")

    def is_listed(self, word: str) -> bool:
        return word in self._synonyms or self._stem_word(word) in self.modifiers

    def are_contradictory(self, stems: Collection[str], other_stems: Collection[str]) -> bool:
        """Return whether the stems contrast, as in hyper and hypo, type 1 and type 2, or X and non-X."""
        unique, other_unique = set(stems).difference(other_stems), set(other_stems).difference(stems)
        if not (unique and other_unique):
            return False
        return any(self._are_opposed(stem, other) for stem in unique for other in other_unique)

    def _are_opposed(self, stem: str, other: str) -> bool:
        if _is_label(stem) and _is_label(other):
            return True
        return not self._get_contrast_keys(stem).isdisjoint(self._get_contrast_keys(other))

    def _compute_contrast_keys(self, stem: str) -> frozenset[object]:
        """Return keys that opposed stems share: a group of opposites, or the stem without a contrasting prefix."""
        base_forms = {stem.removeprefix(prefix) for prefix in (*self.prefixes, NEGATION_MARK)}
        return frozenset([*base_forms, *(group for group in self._opposites if stem in group)])

    def _stem_word(self, word: str) -> str:
        return self._synonyms.get(word) or _ROMAN.get(word) or _strip_suffix(word)

    def _split_into_stems(self, word: str) -> tuple[str, ...]:
        is_function_word = word in self.ignored or word in self.prepositions or word in self._marks
        if is_function_word or not (word[:1].isalnum() or word == "+"):
            return ()
        for suffix, finding in self._compounds.items() if word.endswith(self._compound_suffixes) else ():
            if word.endswith(suffix):
                root = word.removesuffix(suffix)
                if site := self._roots.get(root) or self._roots.get(root.removesuffix("o")):
                    return self._stem_word(site), self._stem_word(finding)
        return (self._stem_word(word),)

    def parse_phrase(self, words: Sequence[str]) -> Phrase:
        stems: list[str] = []
        head = mark = previous = ""
        past_head = False
        for word in words:
            if word in self._marks:
                mark = self._marks[word]
            elif word == "induced":
                stems, head = [CAUSE_MARK + stem for stem in stems], ""
            elif word in self.prepositions:
                past_head = bool(head)
                mark = "" if word == "with" else mark
            elif word != "non" and not (word == "a" and (not previous or previous in self.prepositions)):
                for stem in self.get_stems("non" + word if previous == "non" else word):
                    stems.append(mark + stem)
                    if not (past_head or mark or stem in self._non_heads) and len(stem) > 2:
                        head = stem
            previous = word
        return Phrase(tuple(stems), head)

    def find_modifiers(self, stems: Sequence[str]) -> set[str]:
        modifiers = {stem for stem in stems if stem in self.modifiers or stem in self._scales}
        for stem, next_stem in pairwise(stems):
            if next_stem in self._scales and (stem in self._levels or _is_label(stem)):
                modifiers.add(stem)
            elif stem in self._scales and _is_label(next_stem):
                modifiers.add(next_stem)
        return modifiers


def _is_label(stem: str) -> bool:
    """Match subtype labels: the 2 of type 2, the B of hepatitis B, and the C7 of C7 deficiency."""
    return len(stem) == 1 or any(map(str.isdigit, stem))


def _strip_suffix(word: str) -> str:
    tail = "" if _SYMBOL.search(word) else word[_MIN_ROOT_LENGTH:]
    for suffixes, replacement in _SUFFIX_RULES:
        if tail.endswith(suffixes):
            return word.removesuffix(max(filter(tail.endswith, suffixes), key=len)) + replacement
    return word


@resource
def load_stemmer(paths: tuple[Path, ...]) -> Stemmer:
    return Stemmer([read_yaml(path, WordingFile) for path in paths])
