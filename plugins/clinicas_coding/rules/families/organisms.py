"""The causal organism of an infection (guideline I.C.1.b)."""

from itertools import takewhile

from clinicas_coding.code_ranges import CodeSet
from clinicas_coding.rules.families.base import CodeFamily
from clinicas_coding.rules.statement import Note, Statement

_ORGANISM_CODES = CodeSet.parse("B95-B97")
_TITLE_WORDS = frozenset({"cause", "disease", "infection", "pneumonia", "influenza"})
"""The words of the organism codes that notes omit, including two species names."""
_ESBL_CODE = "Z16.12"
_CULTURE_CUES = {"grew", "growing"}
_MAX_CULTURE_TOKENS = 12


class OrganismFamily(CodeFamily):
    def select_sentences(self, note: Note) -> list[list[Statement]]:
        return note.find_sentences_with_match(lambda match: self.matcher.has_attribute(match, "infection"))

    def update_sentence(self, note: Note, statements: list[Statement], words: list[str]) -> None:
        for statement in statements:
            if statement.matches and self.matcher.has_attribute(statement.matches[0], "infection"):
                self._code_organism(note, statement)
                if "esbl" in self.vocabulary.filter_content(words):
                    statement.matches += self.matcher.match_code(_ESBL_CODE, "the resistance of the organism")

    def _code_organism(self, note: Note, statement: Statement) -> None:
        vocabulary, first = self.vocabulary, statement.matches[0]
        words = [*statement.words, *note.get_words(statement.extent.stop, statement.sentence.stop)]
        following = note.get_words(statement.sentence.stop, statement.sentence.stop + _MAX_CULTURE_TOKENS)
        if not _CULTURE_CUES.isdisjoint(following):
            words += following
        stated = frozenset(vocabulary.filter_content([*takewhile(lambda word: word not in vocabulary.hedges, words)]))
        match = self.statement_matcher.match_in_range(_ORGANISM_CODES, stated - _TITLE_WORDS, _TITLE_WORDS)
        if not match or (organism_words := match.accounted_words - _TITLE_WORDS) <= first.code_words:
            return
        matches = self.matcher.match_with_words(statement.query, *sorted(organism_words))
        if matches and organism_words & matches[0].code_words and not statement.has_code("T"):
            statement.matches = matches
        elif not statement.has_code("A", "B"):
            statement.matches += self.matcher.match_code(match.codes[0].code, f"the organism of {first.reference.code}")
