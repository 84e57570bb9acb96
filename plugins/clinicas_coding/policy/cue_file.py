"""The YAML cue files of the coders that parse reports."""

from pathlib import Path
from typing import Literal

from clinicas import Many, Phrases, Settings, Source, phrase_key, read_yaml, resource
from clinicas.components import resolve_source
from clinicas.text import CueRule, Trigger

Qualifier = Literal["negated", "uncertain", "historical", "family"]


class Afterthought(CueRule):
    """A cue that makes its sentence uncertain, and the previous sentence too if it is the first phrase."""


class _DirectedCues(Settings):
    before: Many[str] = ()
    after: Many[str] = ()


class _CueFile(Settings):
    negated: _DirectedCues = _DirectedCues()
    uncertain: _DirectedCues = _DirectedCues()
    historical: _DirectedCues = _DirectedCues()
    family: _DirectedCues = _DirectedCues()
    afterthoughts: Many[str] = ()
    clause_ends: Many[str] = ()
    not_cues: Many[str] = ()

    def build_rules(self) -> dict[str, CueRule]:
        groups = [
            (Trigger("negated"), self.negated),
            (Trigger("uncertain"), self.uncertain),
            (Trigger("historical"), self.historical),
            (Trigger("family"), self.family),
        ]
        forward = {phrase: (trigger,) for trigger, cues in groups for phrase in cues.before}
        backward = {phrase: (trigger,) for trigger, cues in groups for phrase in cues.after}
        rules = {
            phrase: CueRule(forward.get(phrase, ()), backward.get(phrase, ()), answer=forward.get(phrase, ()))
            for phrase in forward | backward
        }
        rules |= dict.fromkeys(self.afterthoughts, Afterthought())
        rules |= dict.fromkeys(self.clause_ends, CueRule(boundaries={"clause": "stop"}))
        return rules | dict.fromkeys(self.not_cues, CueRule())


@resource
def load_cue_rules(sources: tuple[Source, ...]) -> Phrases[CueRule]:
    """Return the rules of all `sources`. A phrase in a later file replaces the same phrase in an earlier one."""
    files = [read_yaml(resolve_source(source, Path(__file__).with_name("cues.yaml")), _CueFile) for source in sources]
    return Phrases((phrase_key(phrase), rule) for file in files for phrase, rule in file.build_rules().items())
