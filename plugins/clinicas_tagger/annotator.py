"""The `crf` annotator. Modules that need NumPy are imported on first use."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property
from typing import get_args

from pydantic import Field

from clinicas import BatchAnnotator, ClinicasError, Document, Example, Many, Trainable, Training, TypeName, Types
from clinicas.components import resolve_source
from clinicas_tagger.tagger_input import TaggerInput
from clinicas_tagger.templates import Feature, NgramLength, WindowSize
from clinicas_tagger.typed_spans import add_annotations, select_gold_spans
from clinicas_types import Mention, Sentence, Token
lazy from clinicas_tagger.decoding import predict_mentions
lazy from clinicas_tagger.features import FeatureSet
lazy from clinicas_tagger.mention_merger import MentionMerger
lazy from clinicas_tagger.model import BUILTIN_MODEL_DIRECTORY, Model, load_model
lazy from clinicas_tagger.training import CrfTrainer, encode_gold


class CrfTagger(BatchAnnotator, Trainable):
    """Finds disorder mentions, also discontinuous ones, with a conditional random field. `score` is the confidence."""

    name = "crf"
    only_finds = True
    needs = (Token, Sentence)
    gives = (Mention,)
    learns = ("spans",)

    type: TypeName | None = None
    """Find and learn this annotation type instead of mentions. Its features keep their default values."""
    dictionaries: Many[str] = ("dictionary", "metamap")
    """The steps whose concepts are features, and whose mentions the tagger may replace or remove."""
    keep_dictionary: bool | None = None
    """Keep the dictionary's mentions, unless a longer one contains them. By default, only the built-in model does."""
    threshold: float | None = Field(default=None, ge=0, le=1)
    """The minimum confidence for a new mention. By default 0.45, or 0.7 where the dictionary's are kept."""
    features: Many[Feature] = Field(default=get_args(Feature), min_length=1)
    """In training: the feature groups to use."""
    window: WindowSize = 4
    """In training: the number of tokens on each side that `disjunctions` covers."""
    ngram_length: NgramLength = 6
    """In training: the maximum length of the character `ngrams`."""
    l2: float = Field(default=4.0, gt=0, le=1e6)
    """In training: the strength of regularization toward the base model's weights, or toward zero."""
    inertia: float = Field(default=0.004, ge=0, le=1e3)
    """In fine-tuning: the amount added to `l2` per occurrence of a feature in the base model's training data."""
    iterations: int = Field(default=60, ge=1)
    """In training: the maximum number of L-BFGS iterations."""

    def outputs(self) -> Types:
        return (self.type,) if self.type else self.gives

    def get_learned_labels(self) -> tuple[str, ...]:
        return (self.type.__name__,) if self.type else self.learns

    @cached_property
    def crf(self) -> Model:
        if self.model is None:
            raise ClinicasError(f"the step '{self.step}' is not trained")
        return load_model(resolve_source(self.model, BUILTIN_MODEL_DIRECTORY))

    def prepare(self) -> None:
        super().prepare()
        self.crf.scorer  # noqa: B018 (built before workers are forked, so that they share it)

    @cached_property
    def _merger(self) -> MentionMerger:
        keep_dictionary = self.model == "builtin" if self.keep_dictionary is None else self.keep_dictionary
        threshold = (0.7 if keep_dictionary else 0.45) if self.threshold is None else self.threshold
        return MentionMerger(self.step, keep_dictionary, threshold, self.crf.vocabulary)

    def annotate_batch(self, docs: Sequence[Document]) -> None:
        inputs = TaggerInput.from_documents(docs, self.dictionaries)
        for tagger_input, predictions in zip(inputs, predict_mentions(self.crf, inputs), strict=True):
            if self.type:
                add_annotations(self.type, tagger_input, predictions, self._merger.threshold, self.step)
            elif tagger_input.sentences:
                self._merger.merge_predictions(tagger_input, predictions)

    def train(self, examples: Sequence[Example], training: Training) -> None:
        warning_counts = Counter[str]()
        inputs = TaggerInput.from_documents([example.doc for example in examples], self.dictionaries)
        gold_mentions = [select_gold_spans(example.gold, self.type) for example in examples]
        labels = [encode_gold(item, gold, warning_counts) for item, gold in zip(inputs, gold_mentions, strict=True)]
        for warning, count in warning_counts.items():
            training.remark(f"{count:,} of {sum(map(len, gold_mentions)):,} gold mentions {warning}")
        if not any(label_string.strip("O") for label_string in labels):
            raise ClinicasError(f"'{self.step}' has nothing to learn from: no gold mention is in an input sentence")
        base = self.crf if self.model else None
        trainer = self.create_trainer()
        model = trainer.train_model(inputs, labels, base, training.progress)
        gold_fragments = [set(map(item.to_fragments, gold)) for item, gold in zip(inputs, gold_mentions, strict=True)]
        pair_classifier = trainer.train_pair_classifier(inputs, labels, gold_fragments, base, training.progress)
        replace(model, pair_classifier=pair_classifier).save_files(training.folder)

    def create_trainer(self) -> CrfTrainer:
        features = FeatureSet(self.features, self.window, self.ngram_length)
        return CrfTrainer(features, self.l2, self.inertia, self.iterations)
