"""The base class of the code families."""

from abc import ABC, abstractmethod
from collections.abc import Iterable
from dataclasses import dataclass

from clinicas_coding.code_book import CodeBook
from clinicas_coding.rules.code_matcher import CodeMatcher
from clinicas_coding.rules.statement import Note, Statement
from clinicas_coding.rules.statement_matcher import StatementMatcher
from clinicas_coding.rules.vocabulary import Vocabulary


@dataclass
class CodeFamily(ABC):
    code_book: CodeBook
    vocabulary: Vocabulary
    matcher: CodeMatcher
    statement_matcher: StatementMatcher

    def update_note(self, note: Note) -> None:
        for statements in self.select_sentences(note):
            sentence = statements[0].sentence
            self.update_sentence(note, statements, note.get_words(sentence.start, sentence.stop))

    def select_sentences(self, note: Note) -> Iterable[list[Statement]]:
        """Return the sentences of `note` that `update_sentence` may change. This is a prefilter for speed."""
        return note.sentences

    @abstractmethod
    def update_sentence(self, note: Note, statements: list[Statement], words: list[str]) -> None:
        """Replace or add to the matches of the `statements` of one sentence, whose canonical words are `words`."""
