"""The evidence for the assertion values of an annotation, and its conversion to features and cues."""

from collections.abc import Iterable, Mapping
from typing import get_args

from clinicas_types import ASSERTION_VALUES, Assertable, Cue, Effect, Offsets, Span

type Evidence = dict[Effect, tuple[Offsets, Offsets]]
"""The offsets of the cue and of the scope, for each effect on one annotation."""
type CueKey = tuple[Offsets, Effect]

_ASSIGNMENTS = {
    effect: (effect, True) if effect in ASSERTION_VALUES else ("subject", effect) for effect in get_args(Effect)
}
"""The feature that each effect sets, and its value."""


def create_cues(evidence_by_target: Iterable[Evidence]) -> dict[CueKey, Cue]:
    """Return a new Cue for each distinct cue. Its scope covers those of all its targets."""
    scopes: dict[CueKey, Offsets] = {}
    for evidence in filter(None, evidence_by_target):
        for effect, (span, scope) in evidence.items():
            existing = scopes.setdefault((span, effect), scope)
            if existing is not scope:
                scopes[span, effect] = min(scope[0], existing[0]), max(scope[1], existing[1])
    return {key: Cue(*key[0], effect=key[1], scope=Span(*scope)) for key, scope in scopes.items()}


def apply_effects(target: Assertable, effects: Iterable[Effect]) -> None:
    for effect in effects:
        setattr(target, *_ASSIGNMENTS[effect])


def apply_evidence(target: Assertable, evidence: Evidence, cues: Mapping[CueKey, Cue]) -> None:
    """Set the assertion values and the cues of `target`, which has the default values."""
    apply_effects(target, evidence)
    target.cues = tuple([cues[span, effect] for effect, (span, _) in evidence.items()])
