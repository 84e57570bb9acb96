"""The base class of the annotators that use the term index."""

from functools import cached_property

from clinicas import Sources
from clinicas_coding.base import Coder
from clinicas_coding.code_book import CodeBook
from clinicas_coding.data_files import resolve_tables
from clinicas_coding.rules.rule_tables import CodeReference
from clinicas_coding.rules.term_index import CUSTOM_TERM, Description, ExtendedTermIndex, TermIndex, load_term_index
from clinicas_coding.rules.vocabulary import Vocabulary, load_vocabulary


class IndexCoder(Coder):
    """An annotator that looks up terms in the term index of its code book."""

    index: Sources = ("builtin",)
    """Tables of terms and their default codes. A later term overrides an earlier one."""
    words: Sources = ("builtin",)
    """Tables of synonyms, body sites, qualifiers and vague words."""
    traits: Sources = ("builtin",)
    """Tables of code attributes, such as chronic or incidental."""

    def expand_query(self, query: str) -> str:
        return " ".join(self.vocabulary.canonicalize_phrase(query))

    def find_indexed_codes(self, term: str) -> list[str]:
        words = self.vocabulary.extract_words(term)
        return [entry.reference.code for entry in self.term_index.find_subsets(words) if entry.words == words]

    @cached_property
    def vocabulary(self) -> Vocabulary:
        return load_vocabulary(resolve_tables(self.words, "words.csv"))

    @cached_property
    def term_index(self) -> TermIndex:
        return self.load_term_index(self.code_book)

    def load_term_index(self, code_book: CodeBook, coded_terms: tuple[tuple[str, str], ...] = ()) -> TermIndex:
        """Return the index of `code_book`, with `coded_terms`, pairs of a term and a code, taking precedence."""
        term_paths = resolve_tables(self.index, "index-*.csv")
        index = load_term_index(code_book, self.vocabulary, term_paths, resolve_tables(self.traits, "traits.csv"))
        descriptions = [
            Description(words, CodeReference(code, code_book.map_to_icd10(code)), CUSTOM_TERM)
            for term, code in coded_terms
            if (words := self.vocabulary.extract_words(term))
        ]
        return ExtendedTermIndex(index, descriptions) if descriptions else index
