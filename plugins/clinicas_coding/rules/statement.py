"""The diagnostic statement: a condition, its stated attributes, and its role in the note."""

from bisect import bisect_left, bisect_right
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from enum import Enum, auto
from functools import cached_property
from itertools import compress
from operator import attrgetter

from clinicas import Document, Tokens
from clinicas.text import SpanLists
from clinicas_coding.rules.code_matcher import CodeMatch, CodeQuery
from clinicas_coding.rules.patient import Patient, find_unconscious_minutes, read_patient, states_self_harm
from clinicas_coding.rules.synonyms import BOUNDARY
from clinicas_coding.rules.vocabulary import Words
from clinicas_types import Assertable, Mention, Offsets, Section, Sentence

ASSESSMENT_SECTIONS = frozenset({"impression", "assessment", "assessment_and_plan"})
CONCLUSION_SECTIONS = ASSESSMENT_SECTIONS | {"diagnosis"}
VISIT_REASON_SECTIONS = frozenset({"indication", "chief_complaint"})
DIAGNOSIS_SECTIONS = CONCLUSION_SECTIONS | VISIT_REASON_SECTIONS | {"problem_list", ""}
PLAN_SECTIONS = frozenset({"plan", "instructions"})
PAST_SECTIONS = frozenset(
    {"past_medical_history", "past_surgical_history", "social_history", "family_history", "comparison"}
)
AFFIRMED = Assertable()


class Role(Enum):
    """How a sentence presents a condition."""

    PROBLEM = auto()
    """As the subject of a list item or a sentence fragment: "1. Gout, stable"."""
    TREATED = auto()
    """As the object of treatment: "For her gout, continue allopurinol"."""
    NARRATIVE = auto()
    """Elsewhere in prose: "She also has gout"."""
    REPORTED = auto()
    """As history, a result or advice: "We discussed gout"."""


@dataclass(slots=True, eq=False)
class Statement:
    mention: Mention
    """The condition."""
    query: CodeQuery
    section: str
    sentence: range
    """Token indexes, without a heading or list marker."""
    extent: range
    """The token indexes of the mention."""
    matches: tuple[CodeMatch, ...]
    assertion: Assertable
    """The mention, or AFFIRMED if the code expresses its cues, as in "history of breast cancer"."""
    evidence: list[Offsets]
    role: Role = Role.NARRATIVE
    is_initial: bool = False
    """Whether only modifiers precede it in its sentence."""
    is_planned: bool = False
    """Whether the next words put it in the future, as in "suture removal in ten days"."""
    is_complete: bool = False
    """Whether its code accounts for the whole sentence."""
    affects_care: bool = False
    """Whether it belongs to the encounter in any section, like an infarction in the last four weeks."""
    cause: Statement | None = None
    """The next statement, if this one is "due to" it."""
    combined_code: str = ""
    """The code of another statement that expresses this condition too."""

    @property
    def words(self) -> Words:
        """The words of the condition and the nearby words that modify it."""
        return frozenset(self.query.context.mention_words + self.query.context.nearby_words)

    def has_code(self, *prefixes: str) -> bool:
        return any(match.reference.icd10.startswith(prefixes) for match in self.matches)


@dataclass
class Note:
    doc: Document
    canonical: list[str]
    """The result of `Canonicalizer.canonicalize_documents`."""
    section_names: set[str]
    is_study: bool
    """Whether it is the report of one study, and not of a visit."""
    statements: list[Statement] = field(default_factory=list)
    """In text order."""
    sentences: list[list[Statement]] = field(default_factory=list)
    """The statements of each sentence that has any."""

    @cached_property
    def find_section(self) -> Callable[[int], Section | None]:
        return self.doc.finder(Section)

    @cached_property
    def patient(self) -> Patient:
        return read_patient(self.doc)

    @cached_property
    def visit_reasons(self) -> list[Statement]:
        return [statement for statement in self.statements if statement.section in VISIT_REASON_SECTIONS]

    @cached_property
    def states_self_harm(self) -> bool:
        return states_self_harm(self.doc)

    @cached_property
    def unconscious_minutes(self) -> float | None:
        return find_unconscious_minutes(self.doc)

    def find_statements(self, indexes: range) -> list[Statement]:
        """Return the statements whose mention starts at one of the token `indexes`."""
        statements, get_start = self.statements, attrgetter("extent.start")
        first = bisect_left(statements, indexes.start, key=get_start)
        return statements[first : bisect_left(statements, indexes.stop, key=get_start)]

    def find_sentences_with_word(self, word: str) -> list[list[Statement]]:
        if word not in self._canonical_text:
            return []
        return [
            statements
            for statements in self.sentences
            if word in self.get_words(statements[0].sentence.start, statements[0].sentence.stop)
        ]

    def find_sentences_with_match(self, predicate: Callable[[CodeMatch], bool]) -> list[list[Statement]]:
        sentences = {
            index: statements
            for index, statements in enumerate(self.sentences)
            for statement in statements
            for match in statement.matches
            if predicate(match)
        }
        return list(sentences.values())

    def find_sentence_spans(self, words: Words) -> Iterator[tuple[str, int, int]]:
        """Yield the section name and offsets of each sentence that has one of the canonical `words`."""
        if words.isdisjoint(self.canonical):
            return
        sentences = self.doc.get_spans(Sentence)
        offsets = compress(self.doc.tokens.begins, map(words.__contains__, self.canonical))
        for begin, end in filter(None, dict.fromkeys(find_span(sentences, offset) for offset in offsets)):
            section = self.find_section(begin)
            yield section.name if section else "", begin, end

    def get_sentence_text(self, offset: int) -> str:
        begin, end = find_span(self.doc.get_spans(Sentence), offset) or (offset, offset)
        return self.doc.text[begin:end]

    @cached_property
    def _canonical_text(self) -> str:
        return " ".join(self.canonical)

    def get_words(self, start: int, stop: int) -> list[str]:
        """Return the canonical words of the tokens from `start` to `stop`, with fillers and punctuation."""
        return " ".join(self.canonical[start:stop]).replace(BOUNDARY, "").split()

    def get_text(self, start: int, stop: int) -> str:
        tokens = self.doc.tokens
        return self.doc.text[tokens.begins[start] : tokens.ends[stop - 1]]


def get_cached_value[Value](doc: Document, key: object, compute: Callable[[], Value]) -> Value:
    """Return `compute()`, which is stored in `doc.cache` under `key` until the tokens of `doc` change."""
    entry: tuple[Tokens, Value] | None = doc.cache.get(key)
    if entry is None or entry[0] is not doc.tokens:
        entry = doc.cache[key] = doc.tokens, compute()
    return entry[1]


def find_span(spans: SpanLists, offset: int) -> Offsets | None:
    """Return the one of the non-overlapping `spans` that contains `offset`."""
    index = bisect_right(spans.begins, offset) - 1
    return (spans.begins[index], spans.ends[index]) if index >= 0 and offset < spans.ends[index] else None


def find_sentence_body(tokens: Tokens, sentence: range, section: Section | None) -> range:
    """Return the token indexes `sentence` without a heading, bullet or item number."""
    start, words = sentence.start, tokens.words
    if section:
        start = bisect_right(tokens.ends, section.begin + section.body, start)
    while start < sentence.stop - 1 and (
        not words[start].isalnum() or (words[start].isdigit() and words[start + 1] in ".):")
    ):
        start += 1
    return range(start, sentence.stop)
