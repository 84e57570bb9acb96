"""The linear model of `mira`, which scores every code set (label set) seen in training."""

from collections import Counter
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass
from itertools import combinations
from typing import Annotated, Self

import numpy as np
from pydantic import Field

from clinicas_coding.code_book import CodeBook
from clinicas_coding.learning.base import TOP_FEATURE_COUNT, Contribution, Explainer, Prediction
from clinicas_coding.learning.label_set_features import FAMILY_SCALES, UPSTREAM_FEATURE, FeatureFamily, ReportFeatures
from clinicas_coding.learning.mira import Constraints, Floats, Indexes
from clinicas_coding.learning.model_metadata import ModelMetadata

# The last weights of a stored model: one per class set in this order, then one for an exact upstream match.
_CLASS_SETS = ({"disease"}, {"symptom"}, {"ambiguous"}, {"disease", "symptom"})
_SET_FEATURE_COUNT = len(_CLASS_SETS) + 1


class LabelSetMetadata(ModelMetadata):
    label_sets: Annotated[list[list[str]], Field(alias="configurations", min_length=1)]
    features: list[str]
    """Label-specific features, with one weight per code."""
    words: list[str]
    """Word features, with one weight per code pair."""
    transfer_features: Annotated[list[str], Field(alias="traits")]
    """Each has one weight for the codes in the label set and one for the other codes."""

    @classmethod
    def from_corpus(
        cls, reports: Sequence[ReportFeatures], gold: Sequence[frozenset[str]], allowed: Collection[str] | None
    ) -> Self:
        counts = Counter(name for report in reports for name in report.label_features)
        words = {name for report in reports for name in report.word_features}
        # A word that occurs once may be the only evidence for a rare code.
        features = {name for name, count in counts.items() if count > 1 or name in words}
        if allowed is not None:
            features, words = features.intersection(allowed), words.intersection(allowed)
        return cls(
            label_sets=sorted(map(sorted, set(gold))),
            features=sorted(features),
            words=sorted(words),
            transfer_features=sorted({feature.name for report in reports for feature in report.transfer_features}),
        )

    @property
    def sorted_codes(self) -> list[str]:
        return sorted({code for codes in self.label_sets for code in codes})

    @property
    def code_pairs(self) -> list[tuple[str, str]]:
        return sorted({pair for codes in self.label_sets for pair in combinations(codes, 2)})

    @property
    def weight_count(self) -> int:
        label_specific = len(self.features) * len(self.sorted_codes) + len(self.words) * len(self.code_pairs)
        return label_specific + 2 * len(self.transfer_features) + _SET_FEATURE_COUNT


@dataclass(frozen=True)
class FeatureBlock:
    """Label-specific features. `weights[start:stop]` is a matrix with a row per feature and a column per label."""

    start: int
    stop: int
    labels: Floats
    """A binary matrix with a row per label set."""
    rows: Indexes
    values: Floats

    def compute_scores(self, weights: Floats) -> Floats:
        matrix = weights[self.start : self.stop].reshape(-1, self.labels.shape[1])
        return np.asarray(self.labels @ (self.values @ matrix.take(self.rows, axis=0)))

    def compute_update(self, label_deltas: Floats) -> tuple[Indexes, Floats]:
        columns = label_deltas.nonzero()[0]
        indexes = (self.start + self.rows * len(label_deltas))[:, None] + columns
        return indexes.ravel(), (self.values[:, None] * label_deltas[columns]).ravel()


@dataclass(frozen=True)
class EncodedReport:
    blocks: list[FeatureBlock]
    transfer: Floats
    """A row of transfer features per label set. Their weights are last in the weight vector."""

    def compute_scores(self, weights: Floats) -> Floats:
        scores: Floats = self.transfer @ weights[-self.transfer.shape[1] :]
        for block in self.blocks:
            scores += block.compute_scores(weights)
        return scores


@dataclass(frozen=True)
class LabelSetInstance:
    report: EncodedReport
    gold_index: int
    losses: Floats

    def build_constraints(self, weights: Floats, k: int) -> Constraints | None:
        scores, gold = self.report.compute_scores(weights), self.gold_index
        best = np.argsort(-scores, kind="stable")[:k]
        violations = self.losses[best] - (scores[gold] - scores[best])
        if violations.max() <= 0:
            return None
        transfer = self.report.transfer[gold] - self.report.transfer[best]
        label_deltas = [(block, block.labels[gold] - block.labels[best]) for block in self.report.blocks]
        gram = transfer @ transfer.T
        for block, deltas in label_deltas:
            gram += (block.values @ block.values) * (deltas @ deltas.T)

        def compute_update(alpha: Floats) -> tuple[Indexes, Floats]:
            updates = [block.compute_update(alpha @ deltas) for block, deltas in label_deltas]
            updates.append((np.arange(len(weights) - transfer.shape[1], len(weights)), alpha @ transfer))
            indexes, values = zip(*updates, strict=True)
            return np.concatenate(indexes), np.concatenate(values)

        return Constraints(violations, gram, compute_update)


class LabelSetModel:
    """Encodes features as arrays, and decodes scores as codes."""

    def __init__(self, metadata: LabelSetMetadata, code_book: CodeBook, without: Collection[FeatureFamily]) -> None:
        self._scales = {family: 0.0 if family in without else scale for family, scale in FAMILY_SCALES.items()}
        self._set_ids = _assign_ids([frozenset(codes) for codes in metadata.label_sets])
        self._code_ids, self._transfer_ids = _assign_ids(metadata.sorted_codes), _assign_ids(metadata.transfer_features)
        self._feature_ids, self._word_ids = _assign_ids(metadata.features), _assign_ids(metadata.words)
        self._code_block_size = len(self._feature_ids) * len(self._code_ids)
        pairs = metadata.code_pairs
        self._has_code = np.array([[code in codes for code in self._code_ids] for codes in self._set_ids], float)
        self._has_pair = np.array([[codes.issuperset(pair) for pair in pairs] for codes in self._set_ids], float)
        classes = [{code_book[code].code_class for code in codes if code in code_book} for codes in self._set_ids]
        has_classes = [[required <= present for required in _CLASS_SETS] for present in classes]
        self._class_features = self._scales["kinds"] * np.array(has_classes, float)

    def _encode_report(self, report: ReportFeatures) -> EncodedReport:
        features = [feature for name, feature in report.label_features.items() if name in self._feature_ids]
        rows = np.array([self._feature_ids[feature.name] for feature in features], np.intp)
        values = np.array([FAMILY_SCALES[feature.family] for feature in features])
        blocks = [FeatureBlock(0, self._code_block_size, self._has_code, rows, values)]
        if self._has_pair.size and (scale := self._scales["code_pairs"]):
            rows = np.array([self._word_ids[word] for word in report.word_features if word in self._word_ids], np.intp)
            stop = self._code_block_size + len(self._word_ids) * self._has_pair.shape[1]
            blocks.append(FeatureBlock(self._code_block_size, stop, self._has_pair, rows, np.full(len(rows), scale)))
        return EncodedReport(blocks, self._encode_transfer_features(report))

    def _encode_transfer_features(self, report: ReportFeatures) -> Floats:
        by_code = np.zeros((len(self._code_ids), len(self._transfer_ids)))
        for family, name, code, _ in report.transfer_features:
            if code in self._code_ids and name in self._transfer_ids:
                by_code[self._code_ids[code], self._transfer_ids[name]] = FAMILY_SCALES[family]
        included = self._has_code @ by_code
        excluded = np.minimum(by_code.sum(axis=0) - included, by_code.max(axis=0))
        exact_match = np.zeros((len(self._set_ids), 1))
        upstream = frozenset(feature.code for feature in report.transfer_features if feature.name == UPSTREAM_FEATURE)
        if upstream and upstream in self._set_ids:
            exact_match[self._set_ids[upstream]] = FAMILY_SCALES["cascade"]
        return np.hstack([included, excluded, self._class_features, exact_match])

    def build_instance(
        self, report: ReportFeatures, gold: frozenset[str], missed_cost: float, extra_cost: float
    ) -> LabelSetInstance:
        overlaps = self._has_code @ self._has_code[self._set_ids[gold]]
        losses = missed_cost * (len(gold) - overlaps) + extra_cost * (self._has_code.sum(axis=1) - overlaps)
        return LabelSetInstance(self._encode_report(report), self._set_ids[gold], losses)

    def predict_codes(self, report: ReportFeatures, weights: Floats) -> list[Prediction]:
        scores = self._encode_report(report).compute_scores(weights)[:, None]
        floor = scores.min() - 1
        margins = np.where(self._has_code, scores, floor).max(0) - np.where(self._has_code, floor, scores).max(0)
        is_selected = self._has_code[scores.argmax()] > 0
        return list(map(Prediction, self._code_ids, is_selected.tolist(), margins.tolist(), strict=True))

    def create_explainer(self, report: ReportFeatures, weights: Floats) -> Explainer:
        names = sorted(filter(self._feature_ids.__contains__, report.label_features))
        features = [report.label_features[name] for name in names]
        scales = np.array([FAMILY_SCALES[feature.family] for feature in features])
        has_evidence = np.array([bool(feature.words) for feature in features], bool)
        rows = np.array([self._feature_ids[name] for name in names], np.intp)
        label_weights = weights[: self._code_block_size].reshape(-1, len(self._code_ids))[rows]
        transfer_weights = weights[-2 * len(self._transfer_ids) - _SET_FEATURE_COUNT :]

        def explain_code(code: str) -> Iterator[Contribution]:
            scores = scales * label_weights[:, self._code_ids[code]]
            order = (-scores).argsort(kind="stable")
            ranked, with_evidence = order.tolist(), order[has_evidence[order]][:TOP_FEATURE_COUNT].tolist()
            for index in {*ranked[:TOP_FEATURE_COUNT], *ranked[-TOP_FEATURE_COUNT:], *with_evidence}:
                yield Contribution(scores.item(index), names[index], report.get_spans(features[index].words))
            for family, name, feature_code, spans in report.transfer_features:
                if feature_code == code and name in self._transfer_ids:
                    score = FAMILY_SCALES[family] * transfer_weights.item(self._transfer_ids[name])
                    yield Contribution(score, name, spans)

        return explain_code


def _assign_ids[T](items: Sequence[T]) -> dict[T, int]:
    return {item: index for index, item in enumerate(items)}
