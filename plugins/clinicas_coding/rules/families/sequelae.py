"""The residual effects of a past stroke or injury (guidelines I.B.10 and I.C.9.d)."""

from clinicas_coding.code_ranges import CodeSet
from clinicas_coding.rules.families.base import CodeFamily
from clinicas_coding.rules.patient import find_dominant_side
from clinicas_coding.rules.statement import AFFIRMED, Note, Statement
from clinicas_coding.rules.vocabulary import SIDES, Words

_SEQUELA_CUES = {"residual", "sequela"}
_SEQUENCE_WORDS = {"after", "following", "since", "post"}
_SEQUELA_CODES = frozendict(I60="I69.0", I61="I69.1", I62="I69.2", I63="I69.3") | {"Z86.73": "I69.3", "I69.30": "I69.3"}
_DEFICIT_CODES, _CAUSE_CODES = ("I69", "G81", "G83"), (*_SEQUELA_CODES, "S", "T")
_AFFECTED_CODES = _DEFICIT_CODES + _CAUSE_CODES
_STROKE_WORDS = frozenset({"following", "affecting", "nontraumatic", "brain", "infarction", "hemorrhage"}) | {
    *("subarachnoid", "intracerebral", "intracranial", "other")
}


class SequelaFamily(CodeFamily):
    def select_sentences(self, note: Note) -> list[list[Statement]]:
        return note.find_sentences_with_match(lambda match: match.reference.icd10.startswith(_AFFECTED_CODES))

    def update_sentence(self, note: Note, statements: list[Statement], words: list[str]) -> None:
        for cause in statements:
            if cause.has_code(*_DEFICIT_CODES) and len(sides := SIDES.intersection(words)) == 1:
                cause.matches = self.matcher.refine_matches(cause.matches, sides | {_get_dominance(note, sides)})
            if not (cause.matches and cause.mention.affirmed and cause.has_code(*_CAUSE_CODES)):
                continue
            effects = [other for other in statements if other is not cause and other.mention.affirmed]
            is_past = cause.mention.historical or cause.words & self.vocabulary.past_cues
            introducers = note.get_words(max(cause.extent.start - 5, cause.sentence.start), cause.extent.start)
            is_caused = is_past and not self.vocabulary.cause_words.isdisjoint(introducers)
            is_later = not _SEQUENCE_WORDS.isdisjoint(introducers[-3:])
            is_caused = is_caused or (is_later and (is_past or cause.has_code(*_SEQUELA_CODES)))
            if is_caused or not _SEQUELA_CUES.isdisjoint(self.vocabulary.filter_content(words)):
                if cause.has_code(*_SEQUELA_CODES):
                    self._code_stroke(note, cause, effects)
                elif any(map(self._may_be_residual, effects)) and (is_caused or "sequela" in words):
                    cause.matches = self.matcher.match_code(
                        cause.matches[0].reference.code, "sequela", frozenset({"sequela"})
                    )
                    for statement in (cause, *[effect for effect in effects if effect.cause is cause]):
                        statement.assertion = AFFIRMED

    def _may_be_residual(self, statement: Statement) -> bool:
        """Return False for a chronic disease that no injury causes, as in "hypertension, status post overdose"."""
        is_chronic = any(self.matcher.has_attribute(match, "chronic") for match in statement.matches)
        return not is_chronic or statement.has_code("F0", "G40", "G44", "G8", "H", "M")

    def _code_stroke(self, note: Note, stroke: Statement, effects: list[Statement]) -> None:
        code = stroke.matches[0].reference.code
        subcategory = next(value for prefix, value in _SEQUELA_CODES.items() if code.startswith(prefix))
        for effect in effects:
            words = effect.words - self.vocabulary.past_cues
            if sides := words & SIDES or _find_trailing_side(note, stroke):
                words |= sides | {_get_dominance(note, sides)}
                if "weakness" in words and "face" not in words:
                    words |= {"monoplegia" if len(words & {"arm", "leg"}) == 1 else "hemiparesis"}
            if match := self.statement_matcher.match_in_range(
                CodeSet.parse(subcategory), words - _STROKE_WORDS, _STROKE_WORDS
            ):
                effect.matches = self.matcher.match_code(match.codes[0].code, "a residual deficit of a stroke", words)
                effect.assertion = AFFIRMED
                effect.evidence += stroke.evidence
                stroke.combined_code = match.codes[0].code


def _find_trailing_side(note: Note, stroke: Statement) -> Words:
    """Return the side in "hemiparesis after stroke, right side"."""
    words = note.get_words(stroke.extent.stop, stroke.sentence.stop)
    return SIDES.intersection(words) if words[:1] == [","] and len(words) <= 3 else frozenset()


def _get_dominance(note: Note, sides: Words) -> str:
    return "dominant" if find_dominant_side(note.doc) in sides else "nondominant"
