"""The features that can override one effect of the rules. Trained models store them, so they must not change."""

from collections.abc import Iterator

from clinicas import Document
from clinicas.components import ResidualInstance
from clinicas.document import Evidence
from clinicas_types import Assertable, Effect, Offsets, Section, Sentence

_RULE_LOG_ODDS = 3.0
_LEFT_TOKEN_COUNT, _RIGHT_TOKEN_COUNT = 5, 3


class TargetContext:
    """The words around one target, in its sentence."""

    def __init__(self, doc: Document, target: Assertable, sentence: Sentence | None, section: Section | None) -> None:
        self._tokens, self._span = doc.tokens, target.spans[-1]
        self._indexes = self._tokens.get_overlapping_indexes(*self._span)
        bounds = self._tokens.get_overlapping_indexes(sentence.begin, sentence.end) if sentence else self._indexes
        self._common_features = {f"mention {self._get_words(self._span)}": 1.5}
        self._common_features[f"section {section.name if section else ''}"] = 1.5
        self.word_spans = dict(self._find_word_features(bounds))
        """The offsets of the words of each feature that is a candidate cue."""

    def _find_word_features(self, bounds: range) -> Iterator[tuple[str, Offsets]]:
        start, stop = self._indexes.start, self._indexes.stop
        windows = {
            "before": range(max(bounds.start, start - _LEFT_TOKEN_COUNT), start),
            "inside": self._indexes[:_LEFT_TOKEN_COUNT],
            "after": range(stop, min(bounds.stop, stop + _RIGHT_TOKEN_COUNT)),
        }
        for side, window in windows.items():
            for index in window:
                for end in range(index + 1, min(index + 2, window.stop) + 1):
                    span = self._tokens.get_offsets(index, end)
                    yield f"{side} {self._get_words(span)}", span

    def _get_words(self, span: Offsets) -> str:
        indexes = self._tokens.get_overlapping_indexes(*span)
        return " ".join(self._tokens.norms[indexes.start : indexes.stop])

    def build_instance(self, effect: Effect, evidence: Evidence) -> ResidualInstance:
        """Return the decision of the rules on `effect` as a prior, with the features for that decision."""
        features = {"bias": 1.0} | self._common_features | dict.fromkeys(self.word_spans, 1.0)
        for name, (cue, _) in evidence.items():
            features |= {f"rule {name}": 1.0, f"rule {name} by {self._get_words(cue)}": 2.0}
        if effect in evidence:
            return ResidualInstance(_RULE_LOG_ODDS, {f"set: {name}": value for name, value in features.items()})
        return ResidualInstance(-_RULE_LOG_ODDS, features)


def build_contexts(doc: Document, targets: list[Assertable]) -> list[TargetContext]:
    find_sentence, find_section = doc.finder(Sentence), doc.finder(Section)
    return [
        TargetContext(doc, target, find_sentence(target.spans[-1][0]), find_section(target.begin)) for target in targets
    ]
