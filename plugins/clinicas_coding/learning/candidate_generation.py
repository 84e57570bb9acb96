"""Extracts the triggers of a note and the candidate codes that need no training.

Trained models store the trigger, source and feature strings of this module, so they must not change.
"""

from bisect import bisect_left
from collections import defaultdict
from collections.abc import Container, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from itertools import pairwise
from typing import Literal, NamedTuple

from clinicas import Memo
from clinicas.text import iterate_offsets
from clinicas_coding.code_book import CodeBook
from clinicas_coding.drop_reasons import get_feature_key
from clinicas_coding.policy.description_index import STOP_WORDS
from clinicas_coding.policy.report_parser import Report, SentenceBody, Word
from clinicas_coding.rules.synonyms import BOUNDARY, CONTINUATION
from clinicas_coding.rules.term_index import NO_CODE, TermIndex
from clinicas_coding.rules.vocabulary import Vocabulary
from clinicas_types import Code, CodeLabel, Mention, Offsets

FeatureFamily = Literal["coders", "book", "phrases", "assertion", "titles", "rivals", "codes"]
type Stems = frozenset[str]

_CODE_BOOK_SOURCE = "the code book"
_MAX_NGRAM_LENGTH = 3
_WINDOW_SIZE = 16
"""The maximum number of consecutive words that a description can span."""
_STEM_LENGTH = 5
_MAX_TRIGGER_SPANS = 5


class Support(NamedTuple):
    """The evidence of one source for a candidate code."""

    code: str
    family: FeatureFamily
    source: str
    features: Sequence[str]
    spans: Sequence[Offsets]
    strength: float
    """An estimate of the probability of the code, for comparison with competing codes."""
    explanation: str = ""
    """Replaces `source` in `Code.reason`."""

    @property
    def trigger_key(self) -> str:
        return f"{self.code} from {self.source}"


class SentenceStems(NamedTuple):
    begin: int
    stems: Stems
    section: str


@dataclass
class NoteAnalysis:
    trigger_spans: defaultdict[str, list[Offsets]] = field(default_factory=lambda: defaultdict(list))
    """A trigger is anything that training can associate with a code: an n-gram, mention, concept or Support."""
    trigger_stems: dict[str, Stems] = field(default_factory=dict)
    """The stems of the triggers that name a disorder or a code."""
    supports: list[Support] = field(default_factory=list)
    mentions_by_offset: dict[int, Mention] = field(default_factory=dict)
    sentences: list[SentenceStems] = field(default_factory=list)

    @cached_property
    def all_stems(self) -> Stems:
        return frozenset[str]().union(*[sentence.stems for sentence in self.sentences])

    def find_sentences(self, end_offsets: Iterable[int]) -> list[SentenceStems]:
        indexes = {bisect_left(self.sentences, end, key=lambda sentence: sentence.begin) for end in end_offsets}
        return [self.sentences[index - 1] for index in indexes if index]

    def add_trigger(self, trigger: str, spans: Sequence[Offsets]) -> None:
        if len(existing_spans := self.trigger_spans[trigger]) < _MAX_TRIGGER_SPANS:
            existing_spans += spans


class NoteAnalyzer:
    def __init__(self, code_book: CodeBook, term_index: TermIndex, vocabulary: Vocabulary) -> None:
        self._code_book, self._term_index, self._vocabulary = code_book, term_index, vocabulary
        self.get_stems = Memo(self._extract_stems, 50_000).__getitem__
        self.get_descriptions = Memo(self._stem_descriptions, 20_000).__getitem__

    def _extract_stems(self, phrase: str) -> Stems:
        return frozenset(word[:_STEM_LENGTH] for word in self._vocabulary.parse_title(phrase).required_words)

    def _stem_descriptions(self, code: str) -> list[Stems]:
        """Return the stems of the title and each term of `code`, or of its nearest ancestor in the code book."""
        entry = next(filter(None, map(self._code_book.get, (code, *self._code_book.get_lineage(code)))), None)
        return list(filter(None, map(self.get_stems, (entry.title, *entry.terms)))) if entry else []

    def analyze_report(
        self,
        report: Report,
        upstream_codes: Sequence[Code],
        aliases: Mapping[str, str] = frozendict(),
        known_triggers: Container[str] | None = None,
    ) -> NoteAnalysis:
        """Return the triggers and supports of `report`.

        `aliases` replaces the codes of the supports. If `known_triggers` is given, other n-grams are omitted.
        """
        note, tokens = NoteAnalysis(), report.tokens
        (canonical,) = self._vocabulary.canonicalizer.canonicalize_documents([report.doc])
        for sentence in report.sentences:
            for ngram, span in _extract_ngrams(report, sentence, known_triggers):
                note.add_trigger(ngram, [span])
            words = self._extract_words(canonical, sentence)
            note.supports += self._match_descriptions(report, words)
            implied = self._vocabulary.add_hypernyms(tuple(word.norm for word in words))
            stems = frozenset(word[:_STEM_LENGTH] for word in implied)
            note.sentences.append(SentenceStems(tokens.begins[sentence.tokens.start], stems, sentence.sections[0]))
        for mention in report.doc.mentions:
            note.mentions_by_offset |= dict.fromkeys(iterate_offsets(mention.spans), mention)
            indexes = [index for span in mention.spans for index in tokens.get_overlapping_indexes(*span)]
            text = " ".join([report.norms[index] for index in indexes])
            names = {f'the mention "{" ".join(text.split())}"': text}
            if (concept := mention.concept) and concept.name:
                names[f'the concept "{concept.name}"'] = concept.name
            for trigger, name in names.items():
                note.add_trigger(trigger, mention.spans)
                note.trigger_stems[trigger] = self.get_stems(name)
        note.supports += map(_convert_upstream_code, upstream_codes)
        note.supports = [
            item._replace(code=aliases[item.code]) if item.code in aliases else item for item in note.supports
        ]
        for support in note.supports:
            note.add_trigger(support.trigger_key, support.spans)
            note.trigger_stems[support.trigger_key] = next(iter(self.get_descriptions(support.code)), frozenset())
        return note

    def _extract_words(self, canonical: list[str], sentence: SentenceBody) -> list[Word]:
        starts = [index for index in sentence.tokens if canonical[index] != CONTINUATION]
        return [
            Word(word, start, stop)
            for start, stop in pairwise([*starts, sentence.tokens.stop])
            for word in canonical[start].replace(BOUNDARY, "").split()
            if word[0].isalnum() and word not in self._vocabulary.fillers
        ]

    def _match_descriptions(self, report: Report, words: list[Word]) -> Iterator[Support]:
        """Yield a Support for each description whose words all occur in one window of `words`."""
        get_hypernyms = self._vocabulary.get_hypernyms
        for start in range(0, max(1, len(words) - _WINDOW_SIZE // 2), _WINDOW_SIZE // 2):
            literal = {word.norm: index for index, word in enumerate(words[start : start + _WINDOW_SIZE], start)}
            positions = {norm: index for word, index in literal.items() for norm in get_hypernyms(word)} | literal
            matches = self._term_index.find_subsets(positions)
            for match in matches:
                if (code := match.reference.code) == NO_CODE:
                    continue
                indexes = sorted({positions[word] for word in match.words})
                gap_count = indexes[-1] - indexes[0] + 1 - len(indexes)
                gap_bucket = "no" if not gap_count else "few" if gap_count < 3 else "many"
                features = [
                    match.origin,
                    f"{min(len(indexes), 3)} words with {gap_bucket} between",
                    "words as said" if match.words <= literal.keys() else "words implied",
                    "part of another" if any(match.words < other.words for other in matches) else "the fullest",
                ]
                features.append(", ".join(features))
                spans = report.get_spans([words[index] for index in indexes])
                code = self._code_book.resolve_billable(code) or code
                yield Support(code, "book", _CODE_BOOK_SOURCE, features, spans, 0.3 / (1 + gap_count))


def _convert_upstream_code(code: Code) -> Support:
    decision = "given" if isinstance(code, CodeLabel) else f"dropped as {get_feature_key(code.reason)}"
    features = [decision, f"{decision} at {code.score:.1f}", "details assumed" if code.assumed else "nothing assumed"]
    return Support(code.code, "coders", code.source or "", features, code.spans, 0.5)


def _extract_ngrams(
    report: Report, sentence: SentenceBody, allowed: Container[str] | None
) -> Iterator[tuple[str, Offsets]]:
    """Yield each n-gram of `sentence`, in quotes, with its span. Stop words and hyphens are skipped."""
    window: list[int] = []
    for index in sentence.tokens:
        if not (norm := report.norms[index]) or norm in STOP_WORDS:
            continue
        window = [*window[1 - _MAX_NGRAM_LENGTH :], index] if norm[0].isalpha() else []
        ngram = ""
        for start in reversed(window):
            ngram = f"{report.norms[start]} {ngram}" if ngram else norm
            trigger = f'"{ngram}"'
            if allowed is None or trigger in allowed:
                yield trigger, report.tokens.get_offsets(start, index + 1)
