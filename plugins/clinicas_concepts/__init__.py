"""Lexicons, dictionary lookup, MetaMap, concept linking and mention filtering."""

from collections.abc import Callable

lazy from typer import Typer

from clinicas import Annotator, hookimpl
from clinicas_concepts.dictionary import Dictionary
from clinicas_concepts.linking.linker import Linker
from clinicas_concepts.mention_filter import Filter
from clinicas_concepts.metamap.annotator import MetaMap
from clinicas_concepts.type_filter import TypeFilter
from clinicas_concepts.word_sense import SenseFilter
lazy from clinicas_concepts.commands import application


@hookimpl
def clinicas_annotators() -> list[type[Annotator]]:
    return [Dictionary, MetaMap, TypeFilter, Linker, SenseFilter, Filter]


@hookimpl
def clinicas_commands() -> list[Callable[..., object]]:
    def lexicon() -> Typer:
        """Build a lexicon, look terms up, or count a corpus's semantic types."""
        return application

    return [lexicon]
