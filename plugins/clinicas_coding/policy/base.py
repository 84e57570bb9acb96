"""The base class of the coders that parse reports."""

from functools import cached_property
from typing import ClassVar

from clinicas import Document, Phrases, Sources, Types
from clinicas.text import CueRule
from clinicas_coding.base import Coder
from clinicas_coding.policy.cue_file import load_cue_rules
from clinicas_coding.policy.report_parser import Report
from clinicas_types import CodeCandidate, CodeLabel, Sentence, Token


class ReportCoder(Coder):
    """A coder that uses all words of a note, not only its mentions."""

    needs: ClassVar[Types] = (Token, Sentence)
    gives: ClassVar[Types] = (CodeLabel, CodeCandidate)

    cues: Sources = ("builtin",)
    """YAML files of negation and uncertainty cues."""

    @cached_property
    def _cue_rules(self) -> Phrases[CueRule]:
        return load_cue_rules(self.cues)

    def parse_report(self, doc: Document) -> Report:
        return Report(doc, self._cue_rules)
