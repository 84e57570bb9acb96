"""Parses a note into history and impression sentences, and resolves its cues. Positions are token indexes."""

from bisect import bisect_right
from collections import Counter
from collections.abc import Iterable, Iterator
from functools import cached_property
from typing import NamedTuple

from clinicas import Document, Phrases, normalize_header
from clinicas.text import CueRule, CueWindow
from clinicas_coding.policy.cue_file import Afterthought
from clinicas_types import Effect, Mention, Offsets, Section, Sentence, Term

# Policy files and trained `mira` models store these names.
HISTORY, IMPRESSION = "history", "impression"
_SECTION_GROUPS = {
    **dict.fromkeys(["indication", "chief_complaint", "history_of_present_illness"], HISTORY),
    **dict.fromkeys(["assessment", "assessment_and_plan", "diagnosis"], IMPRESSION),
}
_MAX_SCOPE_LENGTH = 25
"""In tokens. It keeps the run time linear in a note without sentence boundaries."""
_MAX_AFTERTHOUGHT_LENGTH = 4


class Word(NamedTuple):
    """A token or a multi-token term."""

    norm: str
    start: int
    stop: int


class SentenceBody(NamedTuple):
    """A sentence without its section heading."""

    tokens: range
    sections: tuple[str, ...]
    """The section group (HISTORY or IMPRESSION), if any, and the normalized section name."""


class PhraseMatch(NamedTuple):
    phrase: str
    sentence: SentenceBody
    start: int
    stop: int


class Report:
    def __init__(self, doc: Document, cue_rules: Phrases[CueRule]) -> None:
        self.doc, self.tokens, self.norms = doc, doc.tokens, doc.tokens.norms
        self.cue_window = CueWindow(cue_rules, self.norms, _MAX_SCOPE_LENGTH)

    @cached_property
    def sentences(self) -> list[SentenceBody]:
        find_section = self.doc.finder(Section)
        default_sections = (HISTORY,) if self.doc.select(Section) else (HISTORY, IMPRESSION)
        sentences = []
        for sentence in self.doc.select(Sentence):
            begin, sections = sentence.begin, default_sections
            if section := find_section(begin):
                name = normalize_header(section.name)
                begin = max(begin, section.begin + section.body)
                sections = (_SECTION_GROUPS[section.name], name) if section.name in _SECTION_GROUPS else (name,)
            if begin < sentence.end:
                sentences.append(SentenceBody(self.tokens.get_overlapping_indexes(begin, sentence.end), sections))
        return sentences

    @cached_property
    def section_word_counts(self) -> Counter[str]:
        counts = Counter[str]()
        for sentence in self.sentences:
            word_count = sum(self.norms[index][:1].isalnum() for index in sentence.tokens)
            counts.update(dict.fromkeys(sentence.sections, word_count))
        return counts

    @cached_property
    def terms_by_start(self) -> dict[int, Word]:
        """The normalized numbers and synonyms."""
        return {
            indexes.start: Word(term.normal, indexes.start, indexes.stop)
            for term in self.doc.select(Term)
            if (indexes := self.tokens.get_overlapping_indexes(term.begin, term.end))
        }

    @cached_property
    def distinct_words(self) -> set[str]:
        return set(self.norms).union(*[term.norm.split() for term in self.terms_by_start.values()])

    @cached_property
    def _mentions_by_token(self) -> dict[int, Mention]:
        return {
            index: mention
            for mention in self.doc.mentions
            if "negated" not in mention.unlabelled
            for span in mention.spans
            for index in self.tokens.get_overlapping_indexes(*span)
        }

    def find_phrases(self, phrases: Phrases[str]) -> list[PhraseMatch]:
        """Return the occurrences of `phrases`, literal or as the complete normal form of a synonym."""
        matches = {start: (stop, phrase) for start, stop, phrase in phrases.find(self.norms)}
        covered = {index for start, (stop, _) in matches.items() for index in range(start, stop)}
        for norm, start, stop in self.terms_by_start.values():
            for first, last, phrase in phrases.find(words := norm.split()):
                if last - first == len(words) and covered.isdisjoint(range(start, stop)):
                    matches[start] = (stop, phrase)
        return [
            PhraseMatch(phrase, sentence, start, stop)
            for start, (stop, phrase) in sorted(matches.items())
            if (sentence := self._find_sentence(start)) and stop <= sentence.tokens.stop
        ]

    def _find_sentence(self, token_index: int) -> SentenceBody | None:
        index = bisect_right(self.sentences, token_index, key=lambda sentence: sentence.tokens.start) - 1
        return self.sentences[index] if index >= 0 and token_index in self.sentences[index].tokens else None

    def iterate_words(self, sentence: SentenceBody) -> Iterator[Word]:
        """Yield the words of `sentence`, with numbers and synonyms in their normal form."""
        term_stop = 0
        for index in sentence.tokens:
            if index < term_stop:
                continue
            if term := self.terms_by_start.get(index):
                term_stop = term.stop
                yield term
            elif self.norms[index][:1].isalnum():
                yield Word(self.norms[index], index, index + 1)

    def get_spans(self, items: Iterable[Word | PhraseMatch]) -> list[Offsets]:
        return [self.tokens.get_offsets(item.start, item.stop) for item in items]

    def find_cues(self, indexes: range) -> Iterator[tuple[int, int, CueRule]]:
        return self.cue_window.rules.find(self.norms, indexes)

    def find_cue_effects(self, sentence: SentenceBody, target: Word | PhraseMatch) -> set[Effect]:
        """Return the effects of the cues whose scope contains `target`."""
        effects = self.cue_window.find_effects(sentence.tokens, target.start, target.stop)
        stop = sentence.tokens.stop
        following = self.find_cues(range(target.stop, min(stop, target.stop + _MAX_SCOPE_LENGTH)))
        next_sentence = self.find_cues(range(stop, min(stop + _MAX_AFTERTHOUGHT_LENGTH, len(self.norms))))
        rules = [rule for _, _, rule in following] + [rule for start, _, rule in next_sentence if start == stop]
        if Afterthought in map(type, rules):
            effects.add("uncertain")
        return effects

    def get_assertion(self, match: PhraseMatch) -> set[Effect]:
        """Return the effects on `match`: those of the mention that contains it, else those of the cues."""
        if (mention := self._mentions_by_token.get(match.stop - 1)) is None:
            return self.find_cue_effects(match.sentence, match)
        flags: dict[Effect, bool] = {
            "negated": mention.negated,
            "uncertain": mention.uncertain or mention.conditional or mention.generic,
            "historical": mention.historical,
            "family": mention.subject != "patient",
        }
        return {effect for effect, is_set in flags.items() if is_set}
