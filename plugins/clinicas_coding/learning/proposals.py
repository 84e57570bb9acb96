"""The upstream decisions for a note as priors, with the features that can override them.

Trained models store the feature and trigger strings of this module, so they must not change.
"""

import heapq
import math
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from clinicas import Document, phrase_key
from clinicas.components import ResidualInstance
from clinicas_coding.base import copy_code
from clinicas_coding.code_book import ICD10, CodeBook
from clinicas_coding.drop_reasons import DropReason, get_feature_key
from clinicas_types import Code, CodeCandidate, CodeLabel, Offsets

_LABEL_PRIOR_RANGE = 0.5, 0.9
_DROPPED_PRIOR = -3.2
_MAX_MARGIN_COUNT = 50
_OPTIONAL_CHAPTERS = "R", "Z"
"""Sites differ in whether they report symptoms and statuses. Elsewhere, a rejection is mostly about one code."""
_EXTERNAL_CAUSE_CHAPTERS = tuple("VWXY")
_EXTERNAL_CAUSE_REASON = f"{DropReason.ONLY_IN} the circumstances: an external cause"


class Trigger(NamedTuple):
    """An upstream code or an affirmed mention, which a learned rule can map to another code."""

    spans: Sequence[Offsets]
    code: str | None = None


class NoteProposals(NamedTuple):
    upstream: dict[str, Code]
    """The labels in their upstream order, then the candidates."""
    instances: dict[str, ResidualInstance]
    triggers: dict[str, Trigger]

    def is_assigned(self, code: str) -> bool:
        return isinstance(self.upstream.get(code), CodeLabel)

    def add_margins(self, margins: Mapping[str, float]) -> NoteProposals:
        """Return a copy with the MIRA `margins` as features, and with the codes that have the highest of them."""
        instances = dict(self.instances)
        for code in heapq.nlargest(_MAX_MARGIN_COUNT, margins, key=margins.__getitem__):
            instances.setdefault(code, ResidualInstance(_DROPPED_PRIOR, {f"{code} not proposed": 0.5}))
        for code in instances.keys() & margins.keys():
            prior, features = instances[code]
            decision = "given" if self.is_assigned(code) else "dropped" if code in self.upstream else "not proposed"
            extra = {"margin": margins[code], f"margin if {decision}": margins[code] / 2, f"bias if {decision}": 2.0}
            instances[code] = ResidualInstance(prior, {**features, **extra})
        return self._replace(instances=instances)


def extract_proposals(
    doc: Document, upstream_codes: Sequence[Code], code_book: CodeBook, *, drop_external_causes: bool
) -> NoteProposals:
    upstream: dict[str, Code] = {}
    for code in _drop_external_causes(upstream_codes) if drop_external_causes else upstream_codes:
        upstream.setdefault(code.code, code)
    triggers = {_get_code_key(code): Trigger(code.spans, code.code) for code in upstream.values()}
    for mention in doc.mentions:
        if mention.affirmed:
            triggers.setdefault(f'"{" ".join(phrase_key(mention.text))}"', Trigger(mention.spans))
    instances = {value: _build_instance(code, code_book) for value, code in upstream.items()}
    return NoteProposals(upstream, instances, triggers)


def _drop_external_causes(codes: Sequence[Code]) -> Sequence[Code]:
    """Return `codes` with each external cause as a candidate, unless they are the only labels."""
    labels = [code for code in codes if isinstance(code, CodeLabel)]
    causes = [code for code in labels if code.system == ICD10 and code.code.startswith(_EXTERNAL_CAUSE_CHAPTERS)]
    if len(causes) == len(labels):
        return codes
    dropped = [
        copy_code(code, CodeCandidate, reason=f"{_EXTERNAL_CAUSE_REASON}; from {code.reason}") for code in causes
    ]
    return [code for code in codes if code not in causes] + dropped


def _get_code_key(code: Code) -> str:
    decision = "given" if isinstance(code, CodeLabel) else f"dropped as {get_feature_key(code.reason)}"
    return f"{code.code} {decision}"


def _build_instance(code: Code, code_book: CodeBook) -> ResidualInstance:
    """Return the prior and features of `code`. Three consistent corrections of the same code override its prior."""
    code_class = entry.code_class if (entry := code_book.get(code.code)) else "unknown"
    group = f"chapter {code.code[0]}"
    if isinstance(code, CodeLabel):
        probability = min(max(code.score, _LABEL_PRIOR_RANGE[0]), _LABEL_PRIOR_RANGE[1])
        features = {"given": 0.4, f"{code_class} given": 0.7, f"{code.code[:3]}* given": 0.7}
        features[f"{group} given"] = 1.3 if code.code.startswith(_OPTIONAL_CHAPTERS) else 0.4
        return ResidualInstance(math.log(probability / (1 - probability)), features | {_get_code_key(code): 2.5})
    reason = _get_reason_group(code)
    features = {f"dropped as {reason}": 1.5, f"{code_class} dropped as {reason}": 1.5, f"{group} dropped": 0.7}
    return ResidualInstance(_DROPPED_PRIOR, features | {f"{code.code} dropped as {reason}": 2.0})


def _get_reason_group(code: Code) -> str:
    """Return the feature key of the drop reason of `code`, with the section if that is the reason."""
    reason = code.reason or ""
    if reason.startswith(DropReason.ONLY_IN):
        return " ".join(reason.split(",")[0].split(";")[0].split()[:6])
    return get_feature_key(reason)
