"""The features of `mira`. A label-specific feature has one weight per code; a transfer feature has a shared weight.

Trained models depend on the feature strings and scales of this module, so they must not change.
"""

from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping, Sequence
from functools import cached_property
from itertools import product
from typing import Literal, NamedTuple

from clinicas_coding.policy.description_index import STOP_WORDS, DescriptionIndex
from clinicas_coding.policy.report_parser import HISTORY, IMPRESSION, Report, SentenceBody, Word
from clinicas_types import Code, CodeLabel, Effect, Offsets

FeatureFamily = Literal[
    "kinds", "words", "word_pairs", "code_pairs", "descriptions", "negative_words", "hedges", "lengths",
    "shared_phrases", "cross_terms", "cascade",
]  # fmt: skip

FAMILY_SCALES: dict[FeatureFamily, float] = {
    "words": 1.0,
    "word_pairs": 0.25,
    "code_pairs": 0.25,
    "hedges": 0.5,
    "lengths": 0.3,
    "shared_phrases": 0.5,
    "cross_terms": 0.25,
    "kinds": 1.0,
    "descriptions": 1.5,
    "negative_words": 1.5,
    "cascade": 1.5,
}
"""The value of each feature. Large families have small values, so that they do not dominate an update."""

UPSTREAM_FEATURE = "given by an earlier coder"
_DESCRIPTION_PREFIX = "description in "
_DEFAULT_SECTION = "text"
_MAX_PAIR_DISTANCE = 12
_MAX_SHORT_LENGTH = 5
_MAX_LENGTH = 20
_MAX_CROSS_TERMS = 20


class LabelFeature(NamedTuple):
    family: FeatureFamily
    name: str
    words: Sequence[Word] = ()


class TransferFeature(NamedTuple):
    family: FeatureFamily
    name: str
    code: str
    spans: Sequence[Offsets]


class _ParsedSentence(NamedTuple):
    body: SentenceBody
    section: str
    words: list[Word]
    word_effects: list[set[Effect]]


class ReportFeatures:
    def __init__(
        self,
        report: Report,
        upstream_codes: Sequence[Code],
        descriptions: DescriptionIndex,
        negative_words: Mapping[str, Collection[str]],
        without: Collection[FeatureFamily],
    ) -> None:
        self._report, self._upstream_codes, self._disabled_families = report, upstream_codes, without
        self._descriptions, self._negative_words = descriptions, negative_words
        self._sentences = list(map(self._parse_sentence, report.sentences))
        self.get_spans = report.get_spans

    def _parse_sentence(self, body: SentenceBody) -> _ParsedSentence:
        report = self._report
        words = [word for word in report.iterate_words(body) if word.norm not in STOP_WORDS]
        has_cues = any(report.find_cues(body.tokens))
        effects = [report.find_cue_effects(body, word) if has_cues else set() for word in words]
        section = _DEFAULT_SECTION if body.sections == (HISTORY, IMPRESSION) else body.sections[0]
        return _ParsedSentence(body, section, words, effects)

    @cached_property
    def word_features(self) -> dict[str, LabelFeature]:
        """The unigrams, which also have weights for code pairs."""
        features: dict[str, LabelFeature] = {}
        for sentence in reversed(self._sentences):
            for word in sentence.words:
                names = [f'"{word.norm}"']
                if sentence.section != _DEFAULT_SECTION:
                    names.append(f'"{word.norm}" in {sentence.section}')
                features |= {name: LabelFeature("words", name, (word,)) for name in names}
        return features

    @cached_property
    def label_features(self) -> dict[str, LabelFeature]:
        features = [*self.word_features.values(), *self._extract_cue_features(), *self._extract_length_features()]
        features += [*self._extract_cross_section_features(), *self._extract_cross_code_features()]
        features += [] if "word_pairs" in self._disabled_families else self._extract_word_pairs()
        enabled = [feature for feature in reversed(features) if feature.family not in self._disabled_families]
        return {feature.name: feature for feature in (LabelFeature("words", "prior"), *enabled)}

    @cached_property
    def transfer_features(self) -> list[TransferFeature]:
        features = [*self._match_descriptions(), *self._match_code_words()]
        labels = [code for code in self._upstream_codes if isinstance(code, CodeLabel)]
        features += [TransferFeature("cascade", UPSTREAM_FEATURE, label.code, label.spans) for label in labels]
        unique = {(feature.name, feature.code): feature for feature in features}
        return [feature for feature in unique.values() if feature.family not in self._disabled_families]

    def _extract_cross_code_features(self) -> Iterator[LabelFeature]:
        """Yield the evidence for one code as a feature of all codes: pneumonia is evidence against cough."""
        for family, name, code, _ in self.transfer_features:
            if name == UPSTREAM_FEATURE or name.startswith(_DESCRIPTION_PREFIX):
                yield LabelFeature(family, f"{code} {name}")

    def _extract_word_pairs(self) -> Iterator[LabelFeature]:
        for sentence in self._sentences:
            for index, first in enumerate(sentence.words, 1):
                for second in sentence.words[index : index + _MAX_PAIR_DISTANCE]:
                    yield LabelFeature("word_pairs", f'"{first.norm}" then "{second.norm}"', (first, second))

    def _extract_cue_features(self) -> Iterator[LabelFeature]:
        for sentence in self._sentences:
            for word, effects in zip(sentence.words, sentence.word_effects, strict=True):
                for effect in sorted(effects):
                    yield LabelFeature("hedges", f'{effect} "{word.norm}"', (word,))

    def _extract_length_features(self) -> Iterator[LabelFeature]:
        for sentence in self._sentences:
            length = self._report.section_word_counts[sentence.body.sections[0]]
            name = f"{sentence.section} length {length if length < _MAX_LENGTH else f'{_MAX_LENGTH}+'}"
            yield LabelFeature("lengths", name)
            if length <= _MAX_SHORT_LENGTH:
                yield from (LabelFeature("lengths", f'{name} and "{word.norm}"', (word,)) for word in sentence.words)

    def _extract_cross_section_features(self) -> Iterator[LabelFeature]:
        ngrams: defaultdict[str, dict[str, list[Word]]] = defaultdict(dict)
        terms: defaultdict[str, dict[str, Word]] = defaultdict(dict)
        for sentence in self._sentences:
            for length, start in product((1, 2, 3), range(len(sentence.words))):
                words = sentence.words[start : start + length]
                ngrams[sentence.section].setdefault(" ".join([word.norm for word in words]), words)
            for section, word in product(sentence.body.sections, sentence.words):
                if not self._descriptions.codes_by_word.keys().isdisjoint(word.norm.split()):
                    terms[section].setdefault(word.norm, word)
        for ngram, words in ngrams[IMPRESSION].items():
            if ngram in ngrams[HISTORY]:
                yield LabelFeature("shared_phrases", f'"{ngram}" in history and impression', words)
        for pair in product(*[list(terms[section].values())[:_MAX_CROSS_TERMS] for section in (HISTORY, IMPRESSION)]):
            yield LabelFeature("cross_terms", f'"{pair[0].norm}" in history, "{pair[1].norm}" in impression', pair)

    def _match_descriptions(self) -> Iterator[TransferFeature]:
        for sentence in self._sentences:
            for match in self._descriptions.find_matches(self._report, sentence.body):
                spans = self.get_spans(match.words)
                yield TransferFeature("descriptions", _DESCRIPTION_PREFIX + sentence.section, match.code, spans)
                for effect in sorted(self._report.find_cue_effects(sentence.body, match.words[-1])):
                    yield TransferFeature("descriptions", f"{effect} description", match.code, spans)

    def _match_code_words(self) -> Iterator[TransferFeature]:
        tables: list[tuple[FeatureFamily, str, Mapping[str, Collection[str]]]] = [
            ("descriptions", "description word", self._descriptions.codes_by_word),
            ("negative_words", "negative word", self._negative_words),
        ]
        for sentence, (family, name, codes_by_word) in product(self._sentences, tables):
            for word, effects in zip(sentence.words, sentence.word_effects, strict=True):
                for norm in {*word.norm.split(), *self._report.norms[word.start : word.stop]}:
                    for code in codes_by_word.get(norm, ()):
                        spans = self.get_spans([word])
                        yield TransferFeature(family, f"{name} in {sentence.section}", code, spans)
                        if "negated" in effects:
                            yield TransferFeature(family, f"negated {name}", code, spans)
