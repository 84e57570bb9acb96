"""Corrections to the upstream codes: a residual model of which to report, and rules that add or replace a code."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple, Self

from pydantic import BaseModel, FiniteFloat, PositiveInt

from clinicas.components import fit_residual_weights, is_significant_gain
from clinicas_coding.learning.proposals import NoteProposals

type LabeledNote = tuple[NoteProposals, frozenset[str]]

_FOLD_COUNT = 5
_MIN_SIBLING_SUPPORT, _MIN_SUPPORT = 2, 3
"""The notes that a rule needs: two if its trigger is a code of the same category, since that is rarely chance."""
_MIN_RULE_PROBABILITY = 0.6
_MIN_OVERRIDE_SCORE = 2.0
"""Without margins, the smallest change of the log-odds that overrides the upstream decision."""


class CodeRule(NamedTuple):
    """The gold codes have `code` in `joint_count` of the `note_count` training notes that have `trigger`."""

    trigger: str
    code: str
    joint_count: PositiveInt
    note_count: PositiveInt
    is_replacement: bool
    """Whether `code` replaces the code of `trigger`."""

    @property
    def probability(self) -> float:
        return self.joint_count / (self.note_count + 1)


class Decision(NamedTuple):
    is_selected: bool
    probability: float
    top_feature: str = ""
    """The feature that contributes most to the decision, with its contribution to the log-odds."""
    rule: CodeRule | None = None
    """The rule that added or replaced the code."""


class CorrectionModel(BaseModel):
    weights: dict[str, FiniteFloat]
    rules: list[CodeRule]
    threshold: FiniteFloat
    uses_margins: bool
    """Whether the notes need the MIRA margins, from `NoteProposals.add_margins`."""

    @classmethod
    def from_corpus(cls, corpus: Sequence[LabeledNote], threshold: float, *, uses_margins: bool) -> Self:
        examples = [(instance, code in gold) for note, gold in corpus for code, instance in note.instances.items()]
        weights = fit_residual_weights(examples)
        # The margins already account for associated codes, and more precisely than a rule does.
        rules = [rule for rule in _mine_rules(corpus) if rule.is_replacement or not uses_margins]
        return cls(weights=weights, rules=rules, threshold=threshold, uses_margins=uses_margins)

    def decide_codes(self, note: NoteProposals) -> dict[str, Decision]:
        decisions = {code: self._decide_code(note, code) for code in note.instances}
        for rule in self.rules:
            if trigger := note.triggers.get(rule.trigger):
                if not decisions.get(rule.code, Decision(False, 0)).is_selected:
                    decisions[rule.code] = Decision(True, rule.probability, rule=rule)
                if rule.is_replacement and trigger.code:
                    probability = min(decisions[trigger.code].probability, 1 - rule.probability)
                    decisions[trigger.code] = Decision(False, probability, rule=rule)
        return decisions

    def _decide_code(self, note: NoteProposals, code: str) -> Decision:
        instance = note.instances[code]
        is_selected = (probability := instance.compute_probability(self.weights)) >= self.threshold
        scores = [(self.weights.get(name, 0.0) * value, name) for name, value in instance.features.items()]
        is_decisive = abs(sum(score for score, _ in scores)) >= _MIN_OVERRIDE_SCORE and is_selected == (
            probability > 0.5
        )
        if not (self.uses_margins or is_decisive):
            is_selected = note.is_assigned(code)
        score, name = max(scores) if is_selected else min(scores)
        return Decision(is_selected, probability, f"{name} {score:+.2f}")


def select_correction_model(
    notes: Sequence[NoteProposals],
    margins: Mapping[int, Mapping[str, float]],
    gold: Sequence[frozenset[str]],
    threshold: float,
) -> CorrectionModel:
    """Return a model that uses the out-of-fold `margins` only if they raise the cross-validated F1 significantly."""
    extended_notes = [note.add_margins(margins.get(index, {})) for index, note in enumerate(notes)]
    corpora = {False: list(zip(notes, gold, strict=True)), True: list(zip(extended_notes, gold, strict=True))}
    baseline, extended = (list(_cross_validate(corpus, threshold, key)) for key, corpus in corpora.items())
    f1 = 2 * sum(correct for correct, _ in baseline) / sum(size for _, size in baseline)
    # F1 exceeds `f1` exactly if the sum of `2 * correct - f1 * size` over the notes is positive.
    gains = [2 * (new[0] - old[0]) - f1 * (new[1] - old[1]) for old, new in zip(baseline, extended, strict=True)]
    uses_margins = is_significant_gain(gains)
    return CorrectionModel.from_corpus(corpora[uses_margins], threshold, uses_margins=uses_margins)


def _cross_validate(corpus: Sequence[LabeledNote], threshold: float, uses_margins: bool) -> Iterator[tuple[int, int]]:
    """Yield for each note the number of correct codes, and the number of predicted plus gold codes."""
    for fold in range(min(_FOLD_COUNT, len(corpus))):
        others = [item for index, item in enumerate(corpus) if index % _FOLD_COUNT != fold]
        model = CorrectionModel.from_corpus(others, threshold, uses_margins=uses_margins)
        for note, gold in corpus[fold::_FOLD_COUNT]:
            predicted = {code for code, decision in model.decide_codes(note).items() if decision.is_selected}
            yield len(predicted & gold), len(predicted) + len(gold)


def _mine_rules(corpus: Sequence[LabeledNote]) -> list[CodeRule]:
    """Return the rules that explain gold codes that were not assigned upstream, by greedy set cover."""
    trigger_notes: dict[str, set[int]] = {}
    missed_notes: dict[str, set[int]] = {}
    for index, (note, gold) in enumerate(corpus):
        for key in note.triggers:
            trigger_notes.setdefault(key, set()).add(index)
        for code in sorted(gold):
            if not note.is_assigned(code):
                missed_notes.setdefault(code, set()).add(index)
    rules = []
    for code, missed in missed_notes.items():
        counts = Counter(key for index in missed for key in corpus[index][0].triggers)
        options = [
            _build_rule(corpus, key, code, trigger_notes[key])
            for key, count in counts.items()
            if count >= _MIN_SIBLING_SUPPORT
        ]
        for rule in sorted(options, key=lambda rule: (-rule.probability, not rule.is_replacement, rule.trigger)):
            covered = missed & trigger_notes[rule.trigger]
            min_support = _MIN_SIBLING_SUPPORT if rule.trigger.startswith(code[:3]) else _MIN_SUPPORT
            if rule.probability >= _MIN_RULE_PROBABILITY and len(covered) >= min_support:
                rules.append(rule)
                missed -= covered
    return rules


def _build_rule(corpus: Sequence[LabeledNote], trigger: str, code: str, note_indexes: set[int]) -> CodeRule:
    joint = [corpus[index] for index in note_indexes if code in corpus[index][1]]
    source = joint[0][0].triggers[trigger].code or ""
    replaced_count = sum(note.is_assigned(source) and source not in gold for note, gold in joint)
    return CodeRule(trigger, code, len(joint), len(note_indexes), 2 * replaced_count > len(note_indexes))
