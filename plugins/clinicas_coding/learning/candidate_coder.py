"""The `mira-candidates` annotator."""

import math
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from functools import cached_property
from typing import ClassVar, NamedTuple

from pydantic import PositiveInt

from clinicas import Document, Example, Many, Training, Types
from clinicas_coding.learning.base import Contribution, Explainer, PositiveFloat, Prediction, TrainableCoder
from clinicas_coding.learning.candidate_generation import FeatureFamily, NoteAnalysis, NoteAnalyzer
from clinicas_coding.policy.report_parser import Report
from clinicas_coding.rules.base import IndexCoder
from clinicas_types import Code, Mention, Sentence, Token
lazy from clinicas_coding.learning.association_mining import AssociationMiner
lazy from clinicas_coding.learning.candidate_features import SOURCE_SEPARATOR, Candidate, CandidateBuilder
lazy from clinicas_coding.learning.candidate_model import CandidateInstance, CandidateMetadata
lazy from clinicas_coding.learning.corrected_codes import build_corrected_codes
lazy from clinicas_coding.learning.correction_model import CorrectionModel, select_correction_model
lazy from clinicas_coding.learning.migrations import get_former_codes
lazy from clinicas_coding.learning.proposals import NoteProposals, extract_proposals

_FOLD_COUNT = 10
_MARGIN_FOLD_COUNT = 3


class _LoadedModel(NamedTuple):
    builder: CandidateBuilder
    weights: dict[str, float]
    aliases: dict[str, str]
    corrections: CorrectionModel | None


class CandidateCoder(TrainableCoder, IndexCoder):
    """Learns corrections to the upstream codes and, from a larger corpus, to select among all candidate codes."""

    name = "mira-candidates"
    needs: ClassVar[Types] = (Token, Sentence, Mention)

    k: PositiveInt = 5
    """The number of best code sets in each update."""
    missed_cost: PositiveFloat = 3.0
    """The loss per false negative. Increase it for recall."""
    without: Many[FeatureFamily] = ()
    """Candidate sources and feature families to disable."""
    learn_external_causes: bool = False
    """Report the external causes (V00-Y99) of the upstream coders only if the training corpus does."""

    @cached_property
    def _analyzer(self) -> NoteAnalyzer:
        return NoteAnalyzer(self.code_book, self.term_index, self.vocabulary)

    @cached_property
    def _model(self) -> _LoadedModel:
        metadata, weights = CandidateMetadata.load_model(self.model, self.name)
        builder = CandidateBuilder(self.code_book, self._analyzer, metadata.counts, self.without)
        aliases = get_former_codes(metadata.counts.codes) if metadata.format == 1 else {}
        weights_by_feature = dict(zip(metadata.features, weights.tolist(), strict=True))
        return _LoadedModel(builder, weights_by_feature, aliases, metadata.corrections)

    def build_codes(self, report: Report, upstream_codes: Sequence[Code]) -> list[Code]:
        corrections = self._model.corrections
        if corrections is None:
            return super().build_codes(report, upstream_codes)
        note = self._extract_proposals(report.doc, upstream_codes)
        if not corrections.uses_margins:
            return build_corrected_codes(self, note, corrections.decide_codes(note), lambda code: ())
        predictions, explain_code = self.predict_codes(report, upstream_codes)
        decisions = corrections.decide_codes(note.add_margins({item.code: item.margin for item in predictions}))
        return build_corrected_codes(self, note, decisions, explain_code)

    def _extract_proposals(self, doc: Document, upstream_codes: Sequence[Code]) -> NoteProposals:
        return extract_proposals(doc, upstream_codes, self.code_book, drop_external_causes=self.learn_external_causes)

    def predict_codes(self, report: Report, upstream_codes: Sequence[Code]) -> tuple[list[Prediction], Explainer]:
        builder, weights, aliases, _ = self._model
        note = self._analyzer.analyze_report(report, upstream_codes, aliases, builder.triggers)
        candidates = {candidate.code: candidate for candidate in builder.build_candidates(note)}
        scores = {
            code: sum([weights.get(name, 0.0) * value for name, value in candidate.features.items()])
            for code, candidate in candidates.items()
        }

        def explain_code(code: str) -> Iterator[Contribution]:
            candidate = candidates[code]
            source_scores = defaultdict[str, float](float)
            for name, value in candidate.features.items():
                source_scores[name.partition(SOURCE_SEPARATOR)[0]] += weights.get(name, 0.0) * value
            for source, score in source_scores.items():
                support = candidate.best_by_source.get(source)
                yield Contribution(score, (support and support.explanation) or source, candidate.spans)

        book = self.select_code_book(report.doc)

        def is_assignable(code: str) -> bool:
            is_heading = code in book and not book[code].billable and code not in book.replacements
            return not is_heading or builder.is_in_corpus(code)

        predictions = [Prediction(code, score > 0, score) for code, score in scores.items()]
        return [item for item in predictions if not item.is_selected or is_assignable(item.code)], explain_code

    def train(self, examples: Sequence[Example], training: Training) -> None:
        gold = self.get_gold_codes(examples)
        docs = [example.doc for example in examples]
        notes = [self._analyzer.analyze_report(self.parse_report(doc), self.get_upstream_codes(doc)) for doc in docs]
        miner = AssociationMiner(notes, gold, self._analyzer)
        if miner.note_count < len(notes):
            training.remark(f"phrases were learned from the first {miner.note_count:,} notes only, to save memory")
        feature_ids: dict[str, int] = {}
        instances = {
            index: CandidateInstance.from_candidates(
                candidates, gold[index], feature_ids, self.missed_cost, self.extra_cost
            )
            for index, candidates in self._build_out_of_fold_candidates(notes, miner)
            if candidates
        }
        gold_count = sum(map(len, gold))
        if missing_count := gold_count - int(sum(instance.gold_mask.sum() for instance in instances.values())):
            training.remark(f"{missing_count:,} of {gold_count:,} gold codes were not among their note's candidates")
        corrections = None
        if self.coders and "coders" not in self.without:
            margins = self._predict_out_of_fold_margins(instances, len(feature_ids), training)
            proposals = [self._extract_proposals(doc, self.get_upstream_codes(doc)) for doc in docs]
            threshold = 1 / (1 + math.sqrt(self.missed_cost / self.extra_cost))
            corrections = select_correction_model(proposals, margins, gold, threshold)
            if not corrections.uses_margins:
                training.remark(
                    "learned corrections to the upstream codes only: MIRA was no better in cross-validation"
                )
                instances, feature_ids = {}, {}
        counts = miner.count_associations(range(len(notes)) if instances else ())
        metadata = CandidateMetadata(features=list(feature_ids), counts=counts, corrections=corrections)
        weights = self.fit_weights(list(instances.values()), metadata.weight_count, training)
        metadata.save_model(weights, training.folder)

    def _predict_out_of_fold_margins(
        self, instances: Mapping[int, CandidateInstance], weight_count: int, training: Training
    ) -> dict[int, dict[str, float]]:
        """Return the margin of each candidate by note index, from weights that were trained on the other folds."""
        margins = {}
        for fold in range(_MARGIN_FOLD_COUNT):
            others = [instance for index, instance in instances.items() if index % _MARGIN_FOLD_COUNT != fold]
            weights = self.fit_weights(others, weight_count, training)
            for index, instance in instances.items():
                if index % _MARGIN_FOLD_COUNT == fold:
                    margins[index] = dict(zip(instance.codes, instance.compute_margins(weights).tolist(), strict=True))
        return margins

    def _build_out_of_fold_candidates(
        self, notes: Sequence[NoteAnalysis], miner: AssociationMiner
    ) -> Iterator[tuple[int, list[Candidate]]]:
        """Yield the index and candidates of each note, mined from the other folds to prevent label leakage."""
        for fold in range(min(_FOLD_COUNT, len(notes))):
            counts = miner.count_associations([index for index in range(len(notes)) if index % _FOLD_COUNT != fold])
            builder = CandidateBuilder(self.code_book, self._analyzer, counts, self.without)
            for index in range(fold, len(notes), _FOLD_COUNT):
                yield index, builder.build_candidates(notes[index])
