"""Converts the decisions of a CorrectionModel to codes. An unchanged code retains its order, evidence and reason."""

from collections.abc import Mapping

from clinicas_coding.base import copy_code
from clinicas_coding.drop_reasons import DropReason
from clinicas_coding.learning.base import Explainer, Prediction, TrainableCoder, describe_decision
from clinicas_coding.learning.correction_model import CodeRule, Decision
from clinicas_coding.learning.proposals import NoteProposals
from clinicas_types import Code, CodeCandidate, CodeLabel


def build_corrected_codes(
    coder: TrainableCoder, note: NoteProposals, decisions: Mapping[str, Decision], explain_code: Explainer
) -> list[Code]:
    """Return the labels, with a replacement at the rank of the code that it replaces, then the candidates."""
    ranks = {code: rank for rank, code in enumerate(note.upstream) if note.is_assigned(code)}
    for code, rank in list(ranks.items()):
        if rule := decisions[code].rule:
            ranks.setdefault(rule.code, rank)
    ranked = sorted(decisions, key=lambda code: (-decisions[code].probability, code))
    labels = [code for code in ranked if decisions[code].is_selected]
    labels.sort(key=lambda code: ranks.get(code, len(note.upstream)))
    rejected = [code for code in ranked if not decisions[code].is_selected]
    candidates = [code for rank, code in enumerate(rejected) if rank < coder.suggestions or code in note.upstream]
    return [_build_code(coder, note, code, decisions[code], explain_code) for code in labels + candidates]


def _build_code(
    coder: TrainableCoder, note: NoteProposals, code: str, decision: Decision, explain_code: Explainer
) -> Code:
    code_type: type[Code] = CodeLabel if decision.is_selected else CodeCandidate
    score, rule = round(decision.probability, 4), decision.rule
    if upstream := note.upstream.get(code):
        if decision.is_selected == note.is_assigned(code):
            reason = (upstream.reason or "") + describe_decision(upstream, with_reason=False)
        else:
            reason = (_describe_rule(rule) if rule else decision.top_feature) + describe_decision(upstream)
            reason = reason if decision.is_selected else f"{DropReason.LOW_SCORE}: {reason}"
        return copy_code(upstream, code_type, source=coder.step, score=score, reason=reason)
    if rule:
        spans = note.triggers[rule.trigger].spans
        return coder.create_code(code_type, code, spans, score=score, reason=_describe_rule(rule))
    result = coder.convert_prediction(Prediction(code, decision.is_selected, 0), explain_code(code), None)
    result.score = score
    return result


def _describe_rule(rule: CodeRule) -> str:
    return f"{rule.code} is in {rule.joint_count} of the {rule.note_count} training notes with {rule.trigger}"
