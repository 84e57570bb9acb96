"""Secondary neoplasms: one code for each site of metastasis (guideline I.C.2)."""

from collections.abc import Iterable
from itertools import groupby, takewhile

from clinicas_coding.rules.code_matcher import CodeMatch, CodeQuery
from clinicas_coding.rules.families.base import CodeFamily
from clinicas_coding.rules.mention_context import MentionContext
from clinicas_coding.rules.statement import Note, Statement
from clinicas_coding.rules.vocabulary import SIDES

_METASTASIS = "metastasis"
_SEPARATORS = {",", "and", "/", "&"}
_PREPOSITIONS = {"to", "in", "involving", "of", ":", "("}
_SECONDARY_CODES = ("C77", "C78", "C79", "C7B")


class MetastasisFamily(CodeFamily):
    def select_sentences(self, note: Note) -> list[list[Statement]]:
        return note.find_sentences_with_word(_METASTASIS)

    def update_sentence(self, note: Note, statements: list[Statement], words: list[str]) -> None:
        index = next(index for index in statements[0].sentence if _METASTASIS in note.canonical[index].split())
        owner = next(
            (statement for statement in reversed(statements) if statement.extent.start <= index), statements[0]
        )
        position = words.index(_METASTASIS)
        # In "metastatic breast cancer to the bone", the site that directly follows is the primary one.
        start = next(
            (index for index, word in enumerate(words[position : position + 6], position) if word in _PREPOSITIONS), 0
        )
        if start and (words[start] in ("to", "(") or start == position + 1):
            sites = self._split_sites(words[start + 1 :])
        else:
            sites = [site[::-1] for site in reversed(self._split_sites(reversed(words[:position])))]
        following = statements[statements.index(owner) + 1 :]
        if is_secondary := bool(following and not sites and owner.has_code("C") and _is_primary(note, following[0])):
            sites = [tuple(sorted(owner.words & (self.vocabulary.sites | SIDES)))]
        queries = [CodeQuery(MentionContext((*site, _METASTASIS), head_word=_METASTASIS)) for site in sites]
        matches = [match for query in queries for match in self.matcher.find_matches(query)]
        if matches := [match for match in matches if match.reference.code.startswith(_SECONDARY_CODES)]:
            primary = [match for match in owner.matches if not match.reference.code.startswith(_SECONDARY_CODES)]
            owner.matches = (*(() if is_secondary else primary or self._match_primary(owner)), *matches)

    def _match_primary(self, statement: Statement) -> tuple[CodeMatch, ...]:
        """Return the code of the primary site in a mention such as "prostate cancer metastatic"."""
        words = tuple(takewhile(_METASTASIS.__ne__, statement.query.context.mention_words))
        return (
            self.matcher.find_matches(CodeQuery(MentionContext(words)))
            if "cancer" in self.vocabulary.add_hypernyms(words)
            else ()
        )

    def _split_sites(self, words: Iterable[str]) -> list[tuple[str, ...]]:
        """Return the items of the list of body sites with which `words` begin."""
        vocabulary = self.vocabulary
        allowed = vocabulary.modifiers | vocabulary.fillers - vocabulary.boundaries | _SEPARATORS
        groups = groupby(takewhile(allowed.__contains__, words), _SEPARATORS.__contains__)
        items = [tuple(vocabulary.filter_content(list(group))) for _, group in groups]
        return [item for item in items if not vocabulary.sites.isdisjoint(item)]


def _is_primary(note: Note, statement: Statement) -> bool:
    """Return whether the note marks the cancer as the origin: "colon primary" or "from colon cancer"."""
    nearby = note.doc.tokens.norms[max(statement.extent.start - 2, 0) : statement.extent.stop + 1]
    return statement.has_code("C") and not statement.mention.historical and ("primary" in nearby or "from" in nearby)
