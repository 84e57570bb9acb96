"""Mines associations between triggers and codes from notes that have only document-level codes."""

from collections import Counter
from collections.abc import Sequence
from itertools import accumulate
from typing import Annotated, NamedTuple

import numpy as np
from pydantic import BaseModel, Field, PositiveInt

from clinicas_coding.learning.candidate_generation import NoteAnalysis, NoteAnalyzer, Stems
from clinicas_coding.learning.mira import Indexes

_MIN_RELATIVE_SCORE = 0.7
_MAX_ENTRIES = 50_000_000


class Association(NamedTuple):
    """The co-occurrence of a trigger and a code. Models store the fields in this order."""

    code: str
    joint_count: PositiveInt
    best_count: PositiveInt
    """The number of notes in which no other trigger scores much higher for the code."""


class AssociationCounts(BaseModel, validate_by_name=True, serialize_by_alias=True):
    """The number of training notes with each code and each trigger, and the associations of each trigger."""

    codes: dict[str, PositiveInt]
    triggers: Annotated[dict[str, tuple[PositiveInt, list[Association]]], Field(alias="clues")]


class AssociationMiner:
    """Stores one entry per (note, trigger, code), so that any subset of the notes can be counted quickly."""

    def __init__(self, notes: Sequence[NoteAnalysis], gold: Sequence[frozenset[str]], analyzer: NoteAnalyzer) -> None:
        entry_counts = accumulate(len(note.trigger_spans) * len(codes) for note, codes in zip(notes, gold, strict=True))
        self.note_count = max(1, sum(count <= _MAX_ENTRIES for count in entry_counts))
        notes, self._gold = notes[: self.note_count], gold[: self.note_count]
        counts = Counter(trigger for note in notes for trigger in note.trigger_spans)
        named = {trigger: stems for note in notes for trigger, stems in note.trigger_stems.items()}
        self._triggers = sorted(trigger for trigger, count in counts.items() if count > 1 or trigger in named)
        self._codes = sorted(frozenset[str]().union(*self._gold))
        trigger_ids = {trigger: index for index, trigger in enumerate(self._triggers)}
        code_ids = {code: index for index, code in enumerate(self._codes)}
        self._note_triggers = [
            np.array([trigger_ids[key] for key in note.trigger_spans if key in trigger_ids], np.intp) for note in notes
        ]
        self._support_triggers = {trigger_ids[support.trigger_key] for note in notes for support in note.supports}
        groups = [
            (index, self._note_triggers[index] * len(self._codes) + code_ids[code])
            for index, codes in enumerate(self._gold)
            for code in sorted(codes)
            if len(self._note_triggers[index])
        ]
        self._group_notes = np.array([index for index, _ in groups], np.intp)
        self._group_sizes = np.array([len(entries) for _, entries in groups], np.intp)
        pairs, self._entries = np.unique(_concatenate_indexes([entries for _, entries in groups]), return_inverse=True)
        self._pair_triggers, self._pair_codes = np.divmod(pairs, len(self._codes))
        stems = [named[trigger] if trigger in named else analyzer.get_stems(trigger) for trigger in self._triggers]
        descriptions = list(map(analyzer.get_descriptions, self._codes))
        code_stems = [frozenset[str]().union(*bags) for bags in descriptions]
        self._similarities = np.array(
            [
                compute_similarity(stems[trigger], descriptions[code]) if stems[trigger] & code_stems[code] else 0.0
                for trigger, code in zip(self._pair_triggers.tolist(), self._pair_codes.tolist(), strict=True)
            ]
        )
        self._is_named = np.array([trigger in named for trigger in self._triggers], bool)[self._pair_triggers]

    def count_associations(self, note_indexes: Sequence[int]) -> AssociationCounts:
        note_indexes = [index for index in note_indexes if index < self.note_count]
        code_counts = Counter(code for index in note_indexes for code in self._gold[index])
        trigger_ids = _concatenate_indexes([self._note_triggers[index] for index in note_indexes])
        trigger_counts = np.bincount(trigger_ids, minlength=len(self._triggers))
        is_selected = np.isin(self._group_notes, note_indexes)
        entries, sizes = self._entries[np.repeat(is_selected, self._group_sizes)], self._group_sizes[is_selected]
        joint_counts = np.bincount(entries, minlength=len(self._pair_triggers))
        pair_code_counts = np.array([code_counts[code] for code in self._codes])[self._pair_codes]
        # The discount suppresses a single co-occurrence, unless the trigger is similar to a description of the code.
        dice = 2 * (joint_counts - 0.7) / (trigger_counts[self._pair_triggers] + pair_code_counts + 1)
        precision = joint_counts / (trigger_counts[self._pair_triggers] + 1)
        scores = (dice * (1 + 0.5 * self._is_named) + self._similarities * (0.3 + precision))[entries]
        maxima = np.repeat(np.maximum.reduceat(scores, np.cumsum(sizes) - sizes), sizes) if len(scores) else scores
        best_counts = np.bincount(entries[scores >= _MIN_RELATIVE_SCORE * maxima], minlength=len(joint_counts))
        is_plausible = (joint_counts > 1) | self._is_named | (self._similarities > 0)
        associations: dict[int, list[Association]] = {
            trigger: [] for trigger in sorted(self._support_triggers) if trigger_counts[trigger]
        }
        for pair in ((best_counts > 0) & (precision >= 0.05) & is_plausible).nonzero()[0].tolist():
            code = self._codes[self._pair_codes.item(pair)]
            association = Association(code, joint_counts.item(pair), best_counts.item(pair))
            associations.setdefault(self._pair_triggers.item(pair), []).append(association)
        triggers = {self._triggers[index]: (trigger_counts.item(index), items) for index, items in associations.items()}
        return AssociationCounts.model_construct(codes=dict(sorted(code_counts.items())), triggers=triggers)


def compute_similarity(stems: Stems, descriptions: Sequence[Stems]) -> float:
    """Return the highest Dice coefficient between `stems` and any of `descriptions`."""
    return max((2 * len(stems & other) / (len(stems) + len(other)) for other in descriptions), default=0.0)


def _concatenate_indexes(arrays: list[Indexes]) -> Indexes:
    return np.concatenate([*arrays, np.zeros(0, np.intp)])
