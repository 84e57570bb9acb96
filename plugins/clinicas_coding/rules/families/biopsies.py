"""The neoplasm that a biopsy finds replaces the mass that was sampled (guidelines I.B.5 and IV.K)."""

import re

from clinicas_coding.code_ranges import CodeSet
from clinicas_coding.rules.families.base import CodeFamily
from clinicas_coding.rules.statement import CONCLUSION_SECTIONS, Note, Statement
from clinicas_coding.rules.vocabulary import SIDES, Words

_NEOPLASMS, _MALIGNANCIES = CodeSet.parse("C00-D48"), CodeSet.parse("C00-C96 Z85")
_UNSPECIFIED_SITE_CODE = "C80.1"
_PATHOLOGY_WORDS = frozenset({"biopsy", "pathology", "histology", "cytology", "fna"})
_RESULT = re.compile(
    rf"\b(?:{'|'.join(sorted(_PATHOLOGY_WORDS))})\b[\w ,]{{0,30}}? "
    r"(?:show(?:ed|s)|reveal(?:ed|s)|demonstrate[ds]|confirm(?:ed|s)|positive for) [\w -]{0,40}$",
    re.IGNORECASE,
)
_OTHER_ORIGIN = re.compile(
    r"\b(?:metasta\w+|primary|origin|from|prior|previous|(?:19|20)\d\d|ago|treated|excised|will|if|until)\b",
    re.IGNORECASE,
)
"""The neoplasm may be secondary, past or hypothetical, so the site of the mass is not its code."""
_MASS_WORDS = frozenset({"mass", "nodule", "lesion"})
_ITEM_NUMBER = re.compile(r"[\n,.] *\d\d?[.)] +[A-Z]")
_MAX_DISTANCE = 60
"""Tokens between a mass and its result."""
_MAX_CONTEXT_TOKENS = 1000


class BiopsyFamily(CodeFamily):
    def select_sentences(self, note: Note) -> list[list[Statement]]:
        if _PATHOLOGY_WORDS.isdisjoint(note.canonical):
            return []
        return note.find_sentences_with_match(lambda match: match.reference.code in _NEOPLASMS)

    def update_sentence(self, note: Note, statements: list[Statement], words: list[str]) -> None:
        for result in statements:
            if _is_biopsy_result(note, result):
                preceding = note.get_words(result.sentence.start, result.extent.start)
                location = result.words.union(preceding) & (self.vocabulary.sites | SIDES)
                if masses := _find_masses(note, result, location):
                    self._replace_masses(note, result, masses, location | self.vocabulary.modifiers & masses[-1].words)
                elif location - SIDES <= {*result.query.context.mention_words} and not result.has_code("C80"):
                    result.affects_care |= result.section in CONCLUSION_SECTIONS

    def _replace_masses(self, note: Note, result: Statement, masses: list[Statement], location: Words) -> None:
        code = result.matches[0].reference.code
        if result.has_code("C43") and masses[-1].query.context.head_word != "lesion":
            return  # a melanoma in an organ is a metastasis
        if not self.vocabulary.sites.isdisjoint(result.words):
            matches = self.matcher.refine_matches(result.matches, location)
        else:
            matches = self.matcher.match_with_words(result.query, *sorted(location))
            category = matches[0].reference.code[:3] if matches else ""
            if code == _UNSPECIFIED_SITE_CODE and category and _has_other_malignancy(note, result, category):
                return  # the mass may be its metastasis
            if not category or (code != _UNSPECIFIED_SITE_CODE and category != code[:3]):
                matches = result.matches
        result.matches = matches
        result.affects_care |= result.section in CONCLUSION_SECTIONS
        for mass in masses:
            mass.cause = result


def _is_biopsy_result(note: Note, statement: Statement) -> bool:
    mention, sentence = statement.mention, statement.sentence
    if not (statement.matches and statement.matches[0].reference.code in _NEOPLASMS and mention.affirmed):
        return False
    text, (begin, end) = note.doc.text, note.doc.tokens.get_offsets(sentence.start, sentence.stop)
    is_result = not mention.historical and _RESULT.search(text, begin, mention.begin)
    return bool(is_result) and not _OTHER_ORIGIN.search(text, begin, end)


def _find_masses(note: Note, result: Statement, location: Words) -> list[Statement]:
    """Return the statements of the last problem before `result`, if it is a mass at `location`."""
    start = result.extent.start
    problems = [
        statement
        for statement in note.find_statements(range(start - _MAX_DISTANCE, start))
        if statement.section == result.section and statement.matches and statement.mention.affirmed
    ]
    if not problems or problems[-1].query.context.head_word not in _MASS_WORDS:
        return []
    match = problems[-1].matches[0]
    is_other_item = _ITEM_NUMBER.search(note.doc.text, problems[-1].mention.end, result.mention.begin)
    if is_other_item or not location <= match.context_words | match.code_words:
        return []
    return [problem for problem in problems if problem.matches[0].reference == match.reference]


def _has_other_malignancy(note: Note, result: Statement, category: str) -> bool:
    start = result.extent.start
    return any(
        match.reference.code in _MALIGNANCIES and not match.reference.code.startswith((category, "C80"))
        for statement in note.find_statements(range(start - _MAX_CONTEXT_TOKENS, start + _MAX_CONTEXT_TOKENS))
        if statement.mention.affirmed
        for match in statement.matches
    )
