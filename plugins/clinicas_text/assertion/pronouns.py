"""Detection of pronouns that refer to a relative: "His sister is 58. She has epilepsy"."""

import re
from collections.abc import Iterator
from itertools import compress

_RELATIVES = {
    "she": "mother|mom|mum|sister|daughter|aunt|niece|wife|grandmother|grandma|granddaughter",
    "he": "father|dad|brother|son|uncle|nephew|husband|grandfather|grandpa|grandson",
}
_PRONOUN_BY_RELATIVE = {word: pronoun for pronoun, words in _RELATIVES.items() for word in words.split("|")}
_PRONOUN_BY_GENDER_WORD = dict.fromkeys(["he", "his", "him", "man", "male", "gentleman", "boy", "mr"], "he")
_PRONOUN_BY_GENDER_WORD |= dict.fromkeys(["she", "her", "woman", "female", "lady", "girl", "mrs"], "she")
_GENDERED_WORDS = frozenset(_PRONOUN_BY_RELATIVE | _PRONOUN_BY_GENDER_WORD)
RELATIVE_WORDS = frozenset(_PRONOUN_BY_RELATIVE)
_MAX_DISTANCE = 25
_POSSESSIVES = {"she": "her", "he": "his"}
_PREDICATE = re.compile(
    r"(?:, too , |also |too |now |recently )?(?:has|had|is|was|died|passed|suffer|developed|does|take|got|live)"
)
# A clause that only introduces the relative, then one with a diagnosis. The words are normal forms.
_INTRODUCTION = re.compile(
    r"(?:, (?:aged? )?\d+ , )?"
    r"(?:(?:is|was) (?:(?:aged? )?\d+(?: year(?: old| of age)?)?|ill|unwell|sick|(?:still )?(?:alive|living)|elderly"
    r"|in h\w+ \w+)(?: and (?!s?he)\w+)? (?:, )?(?:and|but|\.|;) s?he"
    r" (?:(?:has|had|suffer)(?! been| had)|was diagnosed|has been diagnosed)"
    r"|(?:died|passed away|is deceased)(?: \w+){0,4} [.;] s?he had(?! been| had))\b"
)


def find_relative_pronouns(norms: list[str]) -> Iterator[int]:
    """Yield the index of each "he", "she", "his" or "her" in `norms` whose antecedent is a relative."""
    patient_pronoun = None
    antecedent: tuple[str, int] | None = None
    for index, norm in compress(enumerate(norms), map(_GENDERED_WORDS.__contains__, norms)):
        if norm in _PRONOUN_BY_RELATIVE:
            antecedent = _PRONOUN_BY_RELATIVE[norm], index
        elif norm in _RELATIVES and antecedent and norm == antecedent[0] and index - antecedent[1] <= _MAX_DISTANCE:
            if patient_pronoun not in (None, norm):
                antecedent = norm, index
                if _PREDICATE.match(" ".join(norms[index + 1 : index + 5])):
                    yield index
            elif _INTRODUCTION.match(" ".join(filter(None, norms[antecedent[1] + 1 : index + 4]))):
                antecedent = None
                yield index
        elif antecedent and norm == _POSSESSIVES[antecedent[0]] and patient_pronoun not in (None, antecedent[0]):
            if index - antecedent[1] <= _MAX_DISTANCE and norms[index - 1] == ".":
                yield index
        elif patient_pronoun is None and norm in _PRONOUN_BY_GENDER_WORD:
            patient_pronoun = _PRONOUN_BY_GENDER_WORD[norm]
