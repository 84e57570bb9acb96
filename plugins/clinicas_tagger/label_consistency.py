"""Post-processing that makes the CRF's per-sentence predictions consistent within a document."""

from itertools import chain, compress, count, filterfalse

from clinicas import Phrases
from clinicas.text import collect_offsets
from clinicas_tagger.tagger_input import Predictions, TaggerInput

_MIN_CONFIDENCE = 0.75


def balance_parentheses(predictions: Predictions, tagger_input: TaggerInput) -> None:
    """Truncate each prediction before its unclosed parenthesis, or remove it if that does not balance it."""
    words = tagger_input.tokens.words
    if "(" not in words and ")" not in words:
        return
    for fragments in list(predictions):
        start, stop = fragments[0]
        mention_words = words[start:stop]
        if len(fragments) == 1 and mention_words.count("(") != mention_words.count(")"):
            confidence = predictions.pop(fragments)
            if "(" in mention_words and (length := mention_words.index("(")) and ")" not in mention_words[:length]:
                predictions[((start, start + length),)] = confidence


def propagate_predictions(predictions: Predictions, tagger_input: TaggerInput) -> None:
    """Add the other occurrences of each confident multiword or uppercase prediction, unless they overlap one."""
    words = tagger_input.tokens.words
    confident = [
        (confidence, *fragments[0])
        for fragments, confidence in predictions.items()
        if confidence >= _MIN_CONFIDENCE and len(fragments) == 1
        if fragments[0][1] - fragments[0][0] > 1 or words[fragments[0][0]].isupper()
    ]
    if not confident:
        return
    # Most documents have no other occurrence, so first test for the first two words alone.
    starts, first_words = {fragments[0][0] for fragments in predictions}, {words[start] for _, start, _ in confident}
    if not (candidates := set(compress(count(), map(first_words.__contains__, words))) - starts):
        return
    prefixes = {tuple(words[start : min(start + 2, stop)]) for _, start, stop in confident}
    candidates = {
        index for index in candidates if (words[index],) in prefixes or (*words[index : index + 2],) in prefixes
    }
    if not candidates:
        return
    phrases = Phrases((words[start:stop], confidence) for confidence, start, stop in sorted(confident))
    covered_indexes = collect_offsets(chain.from_iterable(predictions))
    for sentence in filterfalse((candidates - covered_indexes).isdisjoint, tagger_input.sentences):
        for start, stop, confidence in phrases.find(words, sentence):
            if covered_indexes.isdisjoint(range(start, stop)):
                predictions[((start, stop),)] = confidence
