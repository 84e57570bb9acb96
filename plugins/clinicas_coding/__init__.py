"""Code books, the rule coder, coding policies, the cascade and MIRA."""

from collections.abc import Callable

lazy from typer import Typer

from clinicas import Annotator, FileWriter, Reader, hookimpl
from clinicas_coding.cmc.description_coder import DescriptionCoder
from clinicas_coding.cmc.xml_format import ChallengeReader, ChallengeWriter
from clinicas_coding.learning.candidate_coder import CandidateCoder
from clinicas_coding.learning.label_set_coder import LabelSetCoder
from clinicas_coding.policy.cascade import Cascade
from clinicas_coding.policy.policy_coder import PolicyCoder
from clinicas_coding.rules.coder import RuleCoder
from clinicas_coding.rules.index_term_annotator import IndexTermAnnotator
lazy from clinicas_coding.cmc.results_table import cmc_table
lazy from clinicas_coding.commands import application


@hookimpl
def clinicas_annotators() -> list[type[Annotator]]:
    return [IndexTermAnnotator, RuleCoder, PolicyCoder, DescriptionCoder, Cascade, LabelSetCoder, CandidateCoder]


@hookimpl
def clinicas_readers() -> list[type[Reader]]:
    return [ChallengeReader]


@hookimpl
def clinicas_writers() -> list[type[FileWriter]]:
    return [ChallengeWriter]


@hookimpl
def clinicas_commands() -> list[Callable[..., object]]:
    def codebook() -> Typer:
        """Build a code book from the official ICD-10-CM files."""
        return application

    return [cmc_table, codebook]
