"""Prediction of mentions and their confidences with a trained model."""

from collections.abc import Sequence

import numpy as np

from clinicas_tagger import label_consistency, label_encoding
from clinicas_tagger.label_encoding import CONTIGUOUS_LABEL_COUNT, TRANSITION_MASK
from clinicas_tagger.linear_chain import Array, PackedSequences, Posterior, find_best_path
from clinicas_tagger.model import Model
from clinicas_tagger.tagger_input import Predictions, TaggerInput
from clinicas_tagger.token_batch import TokenBatch, Window

_WINDOW_TOKEN_COUNT = 2**15
"""The approximate number of tokens scored at once."""
_TEMPERATURE = 1.5
"""Softmax-margin training inflates the scores. Dividing by this value approximately calibrates them."""


def predict_mentions(model: Model, inputs: Sequence[TaggerInput]) -> list[Predictions]:
    """Return the predictions for each of `inputs`."""
    predictions: list[Predictions] = [{} for _ in inputs]
    batch = TokenBatch(inputs, model.features.max_offset)
    for offset, window in batch.iterate_windows(_WINDOW_TOKEN_COUNT):
        path, starts, stops, confidences = _predict_groups(model, window)
        document_indexes = batch.document_offsets.searchsorted(starts + offset, "right") - 1
        shifts = batch.document_offsets[document_indexes] - offset
        has_head = path[starts] >= CONTIGUOUS_LABEL_COUNT
        columns = document_indexes, starts - shifts, stops - shifts, shifts, has_head, confidences
        for index, start, stop, shift, is_headed, confidence in zip(*map(np.ndarray.tolist, columns), strict=True):
            if is_headed:
                labels = label_encoding.to_label_string(path[shift + start : shift + stop])
                predictions[index] |= dict.fromkeys(label_encoding.decode_labels(labels, start), confidence)
            else:
                predictions[index][((start, stop),)] = confidence
    for mentions, tagger_input in zip(predictions, inputs, strict=True):
        if "consistency" in model.features.names:
            label_consistency.balance_parentheses(mentions, tagger_input)
            label_consistency.propagate_predictions(mentions, tagger_input)
        if model.pair_classifier:
            model.pair_classifier.revise_predictions(mentions, tagger_input)
        if model.term_overrides:
            model.term_overrides.apply_overrides(mentions, tagger_input)
    return predictions


def _predict_groups(model: Model, window: Window) -> tuple[Array, Array, Array, Array]:
    """Return the best path, and the start index, stop index and probability of each label group on it."""
    label_count = len(model.transitions)
    transitions = model.transitions + TRANSITION_MASK[:label_count, :label_count]
    scores = model.scorer.score_tokens(window)
    label_encoding.mask_boundary_labels(scores, window.starts, window.stops)
    sequences = PackedSequences(window.starts, window.stops)
    path = sequences.unpack_columns(find_best_path(sequences, sequences.pack_columns(scores), transitions), window.size)
    labeled_indexes = path.nonzero()[0]
    if not len(labeled_indexes):
        return path, labeled_indexes, labeled_indexes, np.zeros(0)
    starts, lengths = label_encoding.find_groups(path, window.starts)
    has_mention = starts.searchsorted(window.starts) < starts.searchsorted(window.stops)
    sequences = PackedSequences(window.starts[has_mention], window.stops[has_mention])
    posterior = Posterior(sequences, *map(_apply_temperature, (sequences.pack_columns(scores), transitions)))
    columns = sequences.unpack_columns(np.arange(len(sequences.batch_indexes)), window.size)
    confidences = posterior.compute_span_probabilities(columns[labeled_indexes], path[labeled_indexes], lengths)
    return path, starts, starts + lengths, confidences.round(3)


def _apply_temperature(scores: Array) -> Array:
    """Use double precision, so that rounded confidences do not depend on the rest of the batch."""
    return np.divide(scores, _TEMPERATURE, dtype=float)
