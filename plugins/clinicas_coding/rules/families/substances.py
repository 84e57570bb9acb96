"""Poisoning, adverse effects and underdosing (guideline I.C.19.e), and long-term drug therapy (I.C.21.c.3)."""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from clinicas import Phrases, cached, phrase_key, resource
from clinicas.text import PackedPhrases, pack_phrases
from clinicas.util import PackedMapping, read_rows
from clinicas_coding.code_book import CodeBook, pad_code
from clinicas_coding.data_files import Paths
from clinicas_coding.rules.code_matcher import CodeMatch
from clinicas_coding.rules.families.base import CodeFamily
from clinicas_coding.rules.statement import CONCLUSION_SECTIONS, Note, Role, Statement

# The character that follows the stem of a substance in its code.
_ACCIDENTAL, _ADVERSE_EFFECT = "1", "5"
_INTENTS = frozendict(accidental=_ACCIDENTAL, intentional="2", suicide="2", suicidal="2", assault="3", undetermined="4")
_EVENTS = frozendict(
    overdose=_ACCIDENTAL,
    poisoning=_ACCIDENTAL,
    ingestion=_ACCIDENTAL,
    toxicity=_ADVERSE_EFFECT,
    adverse=_ADVERSE_EFFECT,
) | {"underdosing": "6"}
_UNSPECIFIED_DRUG = "T50.90"
_SUICIDE_ATTEMPT = "T14.91"
_INGESTION_VERBS = {"took", "drank", "ingestion"}
_POISONING_CATEGORIES = tuple(f"T{number}" for number in range(36, 66))
_OTHER_THERAPY_CODE = "Z79.899"
"""It applies to almost any prescription, so only its own title gives it."""
_FIRST_CHEMICAL = "T52"
_THERAPY_CUES = {"on", "taking", "longterm", "requiring", "using", "controlled"}
_NON_THERAPY_CUES = {"not", "no", "off", "stop", "stopped", "start", "consider", "if", "previously", "was"}
_REACTIONS = {"allergy", "anaphylaxis", "reaction"}
_CAUSAL_SUFFIXES = {"induced", "related"}
_DETERMINERS = {"a", "an", "the", "his", "her", "their", "of", "taking"}
_MAX_DISTANCE = 5
"""Tokens between a cue and its substance."""


class Substance(NamedTuple):
    stem: str
    long_term_code: str = ""


type _Mention = tuple[int, int, Substance]
"""The token range of a name, and its substance."""


@resource
def load_substances(code_book: CodeBook, paths: Paths) -> Phrases[Substance]:
    """Return the names in the drug table of `code_book` and in the tables at `paths`."""

    def parse_row(stem: str, terms: str, long_term_code: str) -> list[tuple[str, Substance]]:
        return [(term, Substance(stem, long_term_code)) for term in terms.split(";")]

    def pack_substances() -> bytes:
        entries = [entry for row in read_rows(paths, parse_row, ("code", "terms"), ("long-term",)) for entry in row]
        official_entries = [(name, Substance(stem)) for name, stem in code_book.substances.items()]
        return pack_phrases((phrase_key(name), substance) for name, substance in (*official_entries, *entries))

    packed = cached("code-substances", [code_book.path, *paths, Path(__file__)], pack_substances)
    return PackedPhrases(PackedMapping(packed), Substance._make)


def build_substance_code(code_book: CodeBook, substance: Substance, character: str) -> str | None:
    """Return the initial-encounter code of `substance` whose intent or event is `character`, if there is one."""
    code = pad_code(substance.stem + character) + "A"
    code = code_book.replacements.get(code, code)
    return code if code in code_book else None


@dataclass
class SubstanceFamily(CodeFamily):
    substances: Phrases[Substance]

    def select_sentences(self, note: Note) -> list[list[Statement]]:
        norms = note.doc.tokens.norms
        return [statements for statements in note.sentences if any(self.substances.find(norms, statements[0].sentence))]

    def update_sentence(self, note: Note, statements: list[Statement], words: list[str]) -> None:
        mentions = list(self.substances.find(note.doc.tokens.norms, statements[0].sentence))
        for statement, following in zip(statements, [*statements[1:], None], strict=True):
            event = next(filter(None, map(_EVENTS.get, statement.query.context.mention_words)), None)
            stop = following.extent.start if following else statement.sentence.stop
            if statement.has_code(_SUICIDE_ATTEMPT) and not _INGESTION_VERBS.isdisjoint(words):
                self._code_event(note, statement, _INTENTS["intentional"], mentions, words)
            elif event and (not statement.matches or statement.has_code(*_POISONING_CATEGORIES)):
                # An official title, which never says "overdose", names its own substance and intent.
                if "overdose" in words or not statement.is_complete or statement.has_code(_UNSPECIFIED_DRUG):
                    self._code_event(note, statement, event, mentions, words)
            elif statement.matches and not statement.has_code(*_POISONING_CATEGORIES):
                self._code_adverse_effects(note, statement, stop, mentions)
                # In "diabetes with neuropathy, on insulin", the first statement has the code of both.
                is_combined = statement.combined_code and statements[0].matches
                self._code_therapy(note, statements[0] if is_combined else statement, stop, mentions)

    def _code_event(
        self, note: Note, statement: Statement, event: str, mentions: list[_Mention], words: list[str]
    ) -> None:
        """Code each substance up to the next verb or "with", or else the first one of the sentence."""
        intent = next(filter(None, map(_INTENTS.get, words)), None)
        if not intent and event == _ACCIDENTAL and note.states_self_harm:
            intent = _INTENTS["intentional"]
        substances = [
            substance
            for start, _, substance in mentions
            if self.vocabulary.narrative_words.isdisjoint(note.get_words(statement.extent.stop, start))
            and "with" not in note.get_words(statement.extent.stop + 1, start)
        ] or [mentions[0][2]]
        if "ingestion" in statement.words and not (
            intent or "child" in note.patient.words | self.vocabulary.add_hypernyms(tuple(words))
        ):
            # An adult who ingests a drug or alcohol is not poisoned by that alone.
            substances = [substance for substance in substances if substance.stem >= _FIRST_CHEMICAL]
        assumed_details = ("accidental",) if not intent and event == _ACCIDENTAL else ()
        matches = [
            match._replace(assumed_details=match.assumed_details + assumed_details)
            for substance in dict.fromkeys(substances)
            for match in self._match_substance(substance, intent or event, statement)
            or self._match_substance(substance, _ACCIDENTAL, statement)  # chemicals have no adverse effect code
        ]
        statement.matches = tuple(matches) or statement.matches

    def _code_adverse_effects(self, note: Note, statement: Statement, stop: int, mentions: list[_Mention]) -> None:
        causes = [
            (cause, self._match_substance(cause, _ADVERSE_EFFECT, statement))
            for cause in self._find_causes(note, statement, stop, mentions)
        ]
        if any(effects for _, effects in causes):
            drug_matches = self.matcher.match_with_words(statement.query, "drug")
            is_drug_induced = drug_matches and "drug" in drug_matches[0].code_words
            if is_drug_induced and statement.matches[0].code_words.isdisjoint({"drug", "chemotherapy"}):
                statement.matches = drug_matches
            for cause, effects in causes:
                statement.matches += effects if cause.stem != _UNSPECIFIED_DRUG else ()

    def _find_causes(
        self, note: Note, statement: Statement, stop: int, mentions: list[_Mention]
    ) -> Iterator[Substance]:
        """Yield the substances in "steroid-induced diabetes" and in "cough due to lisinopril and metoprolol"."""
        vocabulary, extent = self.vocabulary, statement.extent
        link_words = vocabulary.cause_words | ({"to"} if statement.words & _REACTIONS else set())
        if not _REACTIONS.isdisjoint(note.get_words(statement.sentence.start, statement.sentence.stop)):
            link_words |= {"after"}
        previous_end, is_cause = extent.stop, False
        for start, end, substance in mentions:
            is_inducing = not _CAUSAL_SUFFIXES.isdisjoint(note.doc.tokens.norms[end : end + 2])
            if start < extent.stop:
                is_cause = start + _MAX_DISTANCE > extent.start and is_inducing
                is_cause = is_cause or self._is_leading_cause(note, statement, (start, end, substance))
            else:
                between = note.get_words(previous_end, start)
                links = [word for word in between if word not in vocabulary.qualifiers and word not in _DETERMINERS]
                is_listed = is_cause and links in (["and"], ["/"])
                is_linked = start < stop + _MAX_DISTANCE and not link_words.isdisjoint(links[-1:])
                is_linked = is_linked or links == ["associated", "with"] or (links == [","] and is_inducing)
                is_cause = is_listed or (is_linked and vocabulary.hedges.isdisjoint(between))
                previous_end = end
            is_misuse = not vocabulary.misuse_cues.isdisjoint(note.get_words(max(start - 4, 0), end + 2))
            if is_cause and not is_misuse:
                yield substance

    def _is_leading_cause(self, note: Note, statement: Statement, mention: _Mention) -> bool:
        """Return whether the drug opens an item such as "statin myalgia" or "side effect of gabapentin: dizziness"."""
        start, end, substance = mention
        if statement.section not in CONCLUSION_SECTIONS or not substance.long_term_code:
            return False
        is_modifier = end == statement.extent.start and self.matcher.is_symptom(statement.matches[0])
        return note.get_words(statement.sentence.start, start) == ([] if is_modifier else ["due"])

    def _code_therapy(self, note: Note, statement: Statement, stop: int, mentions: list[_Mention]) -> None:
        """Add the Z79 code of "atrial fibrillation, on warfarin" and of "insulin-dependent diabetes"."""
        is_maintained = any(
            self.matcher.has_attribute(statement.matches[0], name) for name in ("chronic", "maintained")
        )
        for start, end, substance in mentions if is_maintained and statement.role is Role.PROBLEM else ():
            if start < statement.extent.stop:
                words = note.get_words(max(start - 2, 0), end + 2)
                is_therapy = "dependent" in words and "non" not in words
            else:
                words = note.get_words(statement.extent.stop, start)
                is_therapy = (
                    start < stop and not _THERAPY_CUES.isdisjoint(words) and _NON_THERAPY_CUES.isdisjoint(words)
                )
            if is_therapy and substance.long_term_code not in ("", _OTHER_THERAPY_CODE):
                statement.matches += self.matcher.match_code(substance.long_term_code, "long-term drug therapy")

    def _match_substance(self, substance: Substance, character: str, statement: Statement) -> tuple[CodeMatch, ...]:
        code = build_substance_code(self.code_book, substance, character)
        words = statement.words & {"subsequent", "sequela"}
        return self.matcher.match_code(code, "the table of drugs", words) if code else ()
