"""A lesion on the surface of the body is a skin lesion, whatever code its site has in the index."""

from itertools import pairwise

from clinicas_coding.rules.families.base import CodeFamily
from clinicas_coding.rules.statement import Note, Role, Statement

_SKIN_LESION_CODE = "L98.9"
_SITE_LESION_CODES = ("J34.89", "M75.9")
_SURFACE_SITES = frozenset(
    {"scalp", "face", "forehead", "cheek", "chin", "shoulder", "back", "buttock", "arm", "upperarm", "forearm"}
    | {"hand", "palm", "finger", "thumb", "leg", "thigh", "calf", "foot", "heel", "toe"}
)
_AMBIGUOUS_SITES = frozenset(
    {"nose", "ear", "neck", "chest", "abdomen", "flank", "groin", "axilla", "elbow", "wrist", "hip", "knee", "ankle"}
)
"""A lesion "on" one of these is in the skin. One "of" or "in" it may be deep."""
_DEEP_LESION_WORDS = frozenset(
    {"mri", "ct", "xray", "ultrasound", "scan", "imaging", "arthroscopy", "cystic", "enhancing", "unspecified"}
    | {"inside"}
)
_SURFACE_ADJECTIVES = frozenset(
    {"pigmented", "suspicious", "raised", "crusted", "crusty", "scaly", "bleeding", "changing", "itchy", "new", "dark"}
    | {"red", "brown", "erythematous", "papular", "keratotic", "warty", "ulcerated", "nonhealing", "growing"}
    | {"painful", "tender", "pearly", "enlarging", "atypical"}
)


class SkinLesionFamily(CodeFamily):
    def select_sentences(self, note: Note) -> list[list[Statement]]:
        return [] if note.is_study else note.find_sentences_with_word("lesion")

    def update_sentence(self, note: Note, statements: list[Statement], words: list[str]) -> None:
        if not _DEEP_LESION_WORDS.isdisjoint(words):
            return
        for statement in statements:
            is_lesion = statement.query.context.head_word == "lesion"
            is_uncoded = not statement.matches or statement.has_code(*_SITE_LESION_CODES)
            if is_lesion and is_uncoded and (statement.matches or statement.role is Role.PROBLEM):
                sites = statement.words & self.vocabulary.sites
                start = statement.extent.start
                is_on_surface = not {"on", "over"}.isdisjoint(note.get_words(start, start + 3))
                has_skin_site = sites and sites - _SURFACE_SITES <= (_AMBIGUOUS_SITES if is_on_surface else set())
                if has_skin_site and (is_on_surface or not self._is_named_lesion(words)):
                    statement.matches = self.matcher.match_code(_SKIN_LESION_CODE, "a lesion on the body surface")

    def _is_named_lesion(self, words: list[str]) -> bool:
        """Return whether an eponym or a tissue precedes the noun: "Stener lesion", "osteochondral lesion"."""
        known_words = self.vocabulary.modifiers, self.vocabulary.fillers, _SURFACE_ADJECTIVES
        return any(
            word == "lesion" and previous.isalpha() and not any(previous in group for group in known_words)
            for previous, word in pairwise(words)
        )
