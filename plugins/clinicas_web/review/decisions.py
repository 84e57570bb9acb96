"""A reviewer's decisions on one note, and their application to the pipeline's current record."""

from collections.abc import Iterable
from typing import Annotated, Literal

from pydantic import BaseModel, Field

from clinicas import ClinicasError
from clinicas_types import Subject
from clinicas_web.records import Record

type Status = Literal["open", "flagged", "done"]
type Decision = Literal["pending", "accepted", "corrected", "added", "rejected"]
type Spans = list[tuple[int, int]]
type Label = Annotated[str, Field(max_length=10_000)]

FINAL_DECISIONS = frozenset({"accepted", "corrected", "added"})


class CodeDecision(BaseModel):
    """A code as the reviewer saw it, so that the decision is complete without the run that suggested it."""

    decision: Decision
    system: Label = ""
    code: Annotated[str, Field(min_length=1, max_length=200)]
    description: Label | None = None
    edition: Label | None = None
    evidence: Spans = []
    replaces: Label | None = None
    score: float | None = None
    source: Label | None = None
    reason: str | None = None
    assumed: list[Label] = []


class MentionDecision(BaseModel):
    decision: Decision
    spans: Annotated[Spans, Field(min_length=1)]
    original_spans: Spans | None = None
    """The pipeline's spans, if the reviewer changed them."""
    concept: Label | None = None
    name: Label | None = None
    negated: bool = False
    uncertain: bool = False
    historical: bool = False
    conditional: bool = False
    generic: bool = False
    subject: Subject = "patient"
    unlabelled: list[Label] = []


class Decisions(BaseModel):
    """The state of a review. Its JSON is part of the database format."""

    status: Status = "open"
    comment: Label = ""
    codes: list[CodeDecision] = []
    """In the reviewer's order. Pending codes are stored for their position."""
    mentions: list[MentionDecision] = []

    def validate_for_text(self, text: str) -> None:
        spans = [span for code in self.codes for span in code.evidence]
        spans += [span for mention in self.mentions for span in mention.spans]
        for begin, end in spans:
            if not 0 <= begin <= end <= len(text):
                raise ClinicasError(f"the span [{begin}, {end}] is outside a text of {len(text):,} characters")
        if len({(code.system, code.code) for code in self.codes}) < len(self.codes):
            raise ClinicasError("`codes` lists a code more than once")


def apply_decisions(record: Record, decisions: Decisions) -> Record:
    """Return `record` with a `decision` on each code and mention. What the reviewer has not seen is pending."""
    return record | {
        "status": decisions.status,
        "comment": decisions.comment,
        "codes": _merge_codes(record["codes"], decisions),
        "mentions": _merge_mentions(record, decisions),
    }


def _merge_codes(suggestions: Iterable[Record], decisions: Decisions) -> list[Record]:
    remaining = {(code["system"], code["code"]): code | {"decision": "pending"} for code in suggestions}
    codes = []
    for code in decisions.codes:
        suggestion = remaining.pop((code.system, code.code), None)
        if code.decision != "pending":
            is_withdrawn = suggestion is None and code.decision != "added"
            codes.append(code.model_dump() | {"withdrawn": is_withdrawn})
        elif suggestion:
            codes.append(suggestion)
    return [*codes, *remaining.values()]


def _merge_mentions(record: Record, decisions: Decisions) -> list[Record]:
    suggestions = {_get_span_key(mention["spans"]): mention for mention in record["mentions"]}
    mentions, decided_keys = [], set()
    for mention in decisions.mentions:
        if mention.decision != "pending":
            key = _get_span_key(mention.original_spans or mention.spans)
            decided_keys |= {key, _get_span_key(mention.spans)}
            text = " ".join(record["text"][begin:end] for begin, end in mention.spans)
            is_negative = mention.negated or mention.uncertain or mention.conditional or mention.generic
            derived = {"text": text, "affirmed": mention.subject == "patient" and not is_negative}
            mentions.append(suggestions.get(key, {}) | mention.model_dump() | derived)
    if decisions.status != "done":  # the mentions of a completed note are its gold, so a later run adds none
        undecided = (item for item in record["mentions"] if _get_span_key(item["spans"]) not in decided_keys)
        mentions += [mention | {"decision": "pending"} for mention in undecided]
    return sorted(mentions, key=lambda mention: _get_span_key(mention["spans"]))


def _get_span_key(spans: Iterable[Iterable[int]]) -> tuple[tuple[int, ...], ...]:
    return tuple(map(tuple, spans))
