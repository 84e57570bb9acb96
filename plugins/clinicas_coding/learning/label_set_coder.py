"""The `mira` annotator."""

from collections import defaultdict
from collections.abc import Sequence
from functools import cached_property, partial
from pathlib import Path

from pydantic import field_serializer

import clinicas
from clinicas import ClinicasError, DataPath, Example, Many, Training, phrase_key
from clinicas.util import read_rows
from clinicas_coding.learning.base import Explainer, PositiveFloat, Prediction, TrainableCoder
from clinicas_coding.learning.label_set_features import FeatureFamily, ReportFeatures
from clinicas_coding.policy.description_index import DescriptionIndex
from clinicas_coding.policy.report_parser import Report
from clinicas_types import Code
lazy from clinicas_coding.learning.label_set_model import LabelSetMetadata, LabelSetModel
lazy from clinicas_coding.learning.mira import Floats

MAX_WEIGHT_COUNT = 50_000_000


class LabelSetCoder(TrainableCoder):
    """Learns to select one of the code sets seen in training. For a corpus with up to about 100 codes."""

    name = "mira"

    gamma: PositiveFloat = 0.03
    """The slack penalty. A lower value gives smaller updates, which suits noisy labels."""
    without: Many[FeatureFamily] = ()
    """Feature families to disable."""
    negative_words: DataPath | None = None
    """A table of `codes` and the `words` that are evidence against them."""
    restrict_to: DataPath | None = None
    """Unlabeled notes. Training then uses only the features that occur in them."""

    @field_serializer("restrict_to")
    def _omit_notes_path(self, path: Path | None) -> None:
        """Return None, so that the notes are not copied into the model directory."""

    @cached_property
    def _codes_by_negative_word(self) -> dict[str, list[str]]:
        paths = [self.negative_words] if self.negative_words else []
        codes_by_word: defaultdict[str, list[str]] = defaultdict(list)
        for codes, words in read_rows(paths, lambda codes, words: (codes, words), ("codes", "words")):
            for word in phrase_key(words.replace(",", " ")):
                codes_by_word[word] += codes.replace(",", " ").split()
        return dict(codes_by_word)

    @cached_property
    def _model(self) -> tuple[LabelSetModel, Floats, DescriptionIndex]:
        metadata, weights = LabelSetMetadata.load_model(self.model, self.name)
        descriptions = DescriptionIndex(self.code_book, metadata.sorted_codes)
        return LabelSetModel(metadata, self.code_book, self.without), weights, descriptions

    def _extract_features(self, report: Report, upstream: Sequence[Code], index: DescriptionIndex) -> ReportFeatures:
        return ReportFeatures(report, upstream, index, self._codes_by_negative_word, self.without)

    def predict_codes(self, report: Report, upstream_codes: Sequence[Code]) -> tuple[list[Prediction], Explainer]:
        model, weights, descriptions = self._model
        features = self._extract_features(report, upstream_codes, descriptions)
        return model.predict_codes(features, weights), model.create_explainer(features, weights)

    def train(self, examples: Sequence[Example], training: Training) -> None:
        gold = self.get_gold_codes(examples)
        descriptions = DescriptionIndex(self.code_book, sorted(frozenset[str]().union(*gold)))
        reports = [
            self._extract_features(self.parse_report(example.doc), self.get_upstream_codes(example.doc), descriptions)
            for example in examples
        ]
        metadata = LabelSetMetadata.from_corpus(reports, gold, self._find_allowed_features(descriptions))
        if metadata.weight_count > MAX_WEIGHT_COUNT:
            raise ClinicasError(
                f"{len(metadata.sorted_codes):,} codes in {len(metadata.label_sets):,} distinct sets are too many for "
                f"'{self.step}'. Train `icd10-learn`, or disable features: `without: [word_pairs, code_pairs]`."
            )
        model = LabelSetModel(metadata, self.code_book, self.without)
        build_instance = partial(model.build_instance, missed_cost=self.missed_cost, extra_cost=self.extra_cost)
        instances = list(map(build_instance, reports, gold, strict=True))
        metadata.save_model(self.fit_weights(instances, metadata.weight_count, training), training.folder)

    def _find_allowed_features(self, descriptions: DescriptionIndex) -> set[str] | None:
        if self.restrict_to is None:
            return None
        docs = clinicas.load("text").pipe(clinicas.read(self.restrict_to))
        reports = (self._extract_features(self.parse_report(doc), (), descriptions) for doc in docs)
        return {name for report in reports for name in (*report.label_features, *report.word_features)}
