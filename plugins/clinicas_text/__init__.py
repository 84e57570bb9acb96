"""Sections, sentences, tokens, abbreviations, synonyms, assertion and patterns."""

from clinicas import Annotator, hookimpl
from clinicas_text.abbreviations import AbbreviationFinder
from clinicas_text.assertion import AssertionFinder
from clinicas_text.language import LanguageFilter
from clinicas_text.patterns import Pattern
from clinicas_text.sections import SectionFinder
from clinicas_text.sentences import SentenceSplitter
from clinicas_text.synonyms import SynonymNormalizer
from clinicas_text.tokenizer import Tokenizer


@hookimpl
def clinicas_annotators() -> list[type[Annotator]]:
    return [
        SectionFinder,
        Tokenizer,
        LanguageFilter,
        SentenceSplitter,
        AbbreviationFinder,
        SynonymNormalizer,
        AssertionFinder,
        Pattern,
    ]
