"""Training of a model from gold mentions."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace

import numpy as np

from clinicas_tagger import label_encoding
from clinicas_tagger.decoding import predict_mentions
from clinicas_tagger.features import FeatureSet
from clinicas_tagger.label_encoding import CONTIGUOUS_LABEL_COUNT, LABELS, decode_labels, encode_mentions
from clinicas_tagger.linear_chain import PackedSequences
from clinicas_tagger.model import Model
from clinicas_tagger.optimization import DesignMatrix, ProgressCallback, TrainingProblem, fit_logistic, ignore_progress
from clinicas_tagger.pair_classifier import PairClassifier, extract_pair_features
from clinicas_tagger.pair_features import PairCandidates, count_usage
from clinicas_tagger.tagger_input import Fragments, TaggerInput
from clinicas_tagger.term_overrides import TermOverrides
from clinicas_tagger.token_batch import TokenBatch
from clinicas_types import Offsets

_LARGE_CORPUS_MENTION_COUNT = 1000
"""With at least this many gold mentions, the model has no vocabulary and no term overrides."""
_MIN_FEATURE_COUNT = 2
_MIN_WEIGHT = 0.005
_MIN_PAIR_COUNT = 100
_FOLD_COUNT = 3
_PAIR_L2 = 3.0


def encode_gold(tagger_input: TaggerInput, gold: Iterable[Sequence[Offsets]], warning_counts: Counter[str]) -> str:
    """Return a label per token for the `gold` mentions. Count those not encoded exactly in `warning_counts`."""
    sentence_by_token = {index: sentence for sentence in tagger_input.sentences for index in sentence}
    by_sentence: dict[range, set[Fragments]] = defaultdict(set)
    for spans in set(map(tuple, gold)):
        fragments = tagger_input.to_fragments(spans)
        sentence = sentence_by_token.get(fragments[0][0]) if fragments else None
        if sentence is None or fragments[-1][1] > sentence.stop:
            warning_counts["are not inside one sentence that the step reads, and were not learned"] += 1
            continue
        if tagger_input.to_spans(fragments) != spans:
            warning_counts["do not fall on token boundaries, and were learned as runs of whole tokens"] += 1
        by_sentence[sentence].add(tuple((start - sentence.start, stop - sentence.start) for start, stop in fragments))
    labels = ["O"] * len(tagger_input.tokens)
    for sentence, mentions in by_sentence.items():
        labels[sentence.start : sentence.stop] = encoded = encode_mentions(mentions, len(sentence))
        if count := len(mentions.difference(decode_labels(encoded))):
            warning_counts["overlap others or have fragments that labels cannot encode, and were not learned"] += count
    return "".join(labels)


@dataclass(frozen=True)
class CrfTrainer:
    features: FeatureSet
    l2: float
    inertia: float
    iterations: int
    margin: float = 2.0
    """The margin between each token's gold label and the others (softmax-margin training)."""

    def train_model(
        self,
        inputs: Sequence[TaggerInput],
        labels: Sequence[str],
        base: Model | None,
        progress: ProgressCallback = ignore_progress,
    ) -> Model:
        """Return a trained model. With a `base`, weights are regularized toward its weights instead of zero."""
        base = base or Model.create_empty(self.features)
        problem = self.build_problem(inputs, labels, base)
        label_count = len(problem.transition_mask)
        label_padding = (0, label_count - len(base.transitions))
        keys = np.union1d(base.keys, problem.design_matrix.keys)
        weights, counts = np.zeros((len(keys), label_count), np.float32), np.zeros(len(keys))
        base_rows = keys.searchsorted(base.keys)
        weights[base_rows, : len(base.transitions)], counts[base_rows] = base.weights, base.counts
        rows = keys.searchsorted(problem.design_matrix.keys)
        prior = np.concatenate([weights[rows], np.pad(base.transitions, label_padding)], dtype=np.float32)
        # Features that are frequent in `base` are regularized more. Transitions get the maximum count.
        l2 = self.l2 + self.inertia * np.append(counts[rows], np.full(label_count, counts.max(initial=0)))
        counts[rows] += problem.design_matrix.count_features()
        weights[rows], transitions = np.split(problem.fit_weights(prior, l2, self.iterations, progress), [-label_count])
        retained = np.abs(weights).max(axis=1) >= _MIN_WEIGHT
        model = Model(self.features, keys[retained], weights[retained], transitions, counts[retained])
        mention_count = sum(len(decode_labels(label_string)) for label_string in labels)
        if not (base.vocabulary or base.term_overrides) or mention_count >= _LARGE_CORPUS_MENTION_COUNT:
            return model
        examples = list(zip(inputs, labels, strict=True))
        term_overrides = (base.term_overrides or TermOverrides()).with_examples(examples)
        vocabulary = base.vocabulary and base.vocabulary.adapt_to(examples)
        return replace(model, vocabulary=vocabulary, term_overrides=term_overrides)

    def train_pair_classifier(
        self,
        inputs: Sequence[TaggerInput],
        labels: Sequence[str],
        gold_mentions: Sequence[set[Fragments]],
        base: Model | None,
        progress: ProgressCallback,
    ) -> PairClassifier | None:
        """Return a pair classifier trained on out-of-fold predictions and counts, which resemble new text."""
        examples = [example for example in zip(inputs, labels, gold_mentions, strict=True) if example[0].sentences]
        base_classifier = base.pair_classifier if base else None
        pair_count = sum(len(fragments) == 2 for gold in gold_mentions for fragments in gold)
        if len(examples) < _FOLD_COUNT or pair_count < _MIN_PAIR_COUNT:
            return base_classifier
        rows, is_positive = [], []
        for fold in range(_FOLD_COUNT):
            progress(fold, _FOLD_COUNT)
            # Folds are contiguous, because adjacent documents often share a source.
            start, stop = (len(examples) * boundary // _FOLD_COUNT for boundary in (fold, fold + 1))
            fold_inputs, fold_labels, fold_gold = zip(*examples[:start], *examples[stop:], strict=True)
            model, usage = self.train_model(fold_inputs, fold_labels, base), count_usage(fold_inputs, fold_gold)
            held_out_inputs, _, held_out_gold = zip(*examples[start:stop], strict=True)
            predictions = predict_mentions(model, held_out_inputs)
            for tagger_input, predicted, gold in zip(held_out_inputs, predictions, held_out_gold, strict=True):
                candidates = PairCandidates(tagger_input, predicted, usage)
                if pairs := list(candidates.iterate_pairs()):
                    rows.append(extract_pair_features(candidates, pairs))
                    is_positive += [pair in gold for pair in pairs]
        progress(_FOLD_COUNT, _FOLD_COUNT)
        if not any(is_positive):
            return base_classifier
        weights = fit_logistic(np.concatenate(rows), np.array(is_positive), _PAIR_L2, self.iterations)
        return PairClassifier(count_usage(inputs, gold_mentions), weights)

    def build_problem(self, inputs: Sequence[TaggerInput], labels: Sequence[str], base: Model) -> TrainingProblem:
        batch = TokenBatch(inputs, self.features.max_offset)
        gold = np.zeros(batch.size, int)
        for shift, label_string in zip(batch.document_offsets, labels, strict=True):
            gold[shift : shift + len(label_string)] = label_encoding.to_label_ids(label_string)
        label_count = len(LABELS) if gold.max() >= CONTIGUOUS_LABEL_COUNT else len(base.transitions)
        score_offsets = np.where(np.arange(label_count)[:, None] == gold, 0, self.margin).astype(np.float32)
        label_encoding.mask_boundary_labels(score_offsets, batch.starts, batch.stops)
        sequences = PackedSequences(batch.starts, batch.stops)
        design_matrix = DesignMatrix.from_batch(batch, sequences, self.features, base.keys, _MIN_FEATURE_COUNT)
        gold, score_offsets = gold[sequences.batch_indexes], sequences.pack_columns(score_offsets)
        transition_mask = label_encoding.TRANSITION_MASK[:label_count, :label_count]
        return TrainingProblem(design_matrix, sequences, gold, score_offsets, transition_mask)
