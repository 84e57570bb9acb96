"""Resolution of the scopes of cue phrases within a sentence. All positions are token indexes."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import NamedTuple

from clinicas.text.phrase_matcher import Phrases
from clinicas_types import Effect

MAX_SCOPE_LENGTHS = frozendict(next=9, phrase=9, complement=9, pair=20, premise=30, qualifier=120, clause=120, list=120)
"""The maximum token count of each scope type."""
TARGET_MASK = "\0"
"""Replaces the normal form of each token of a target, so that no cue matches inside the target."""

_TARGET_SEQUENCE_NORMS = frozenset([TARGET_MASK, "", "/", "or", "nor"])
_CLAUSE_TERMINATORS = frozenset(".,;)]|!")
_BARE_LIST_NORMS = _TARGET_SEQUENCE_NORMS | {",", "and", "&"}
_FORWARD_ONLY_BOUNDARIES = (None, "item", "modifier", "participle")
_MAX_SKIPPED_TOKENS = 3
_MAX_ITEM_TOKENS = 4


class Trigger(NamedTuple):
    effect: Effect
    scope_type: str = "clause"


@dataclass(slots=True)
class CueRule:
    """The actions of one phrase. An empty rule still masks the shorter cues inside the phrase."""

    forward: tuple[Trigger, ...] = ()
    backward: tuple[Trigger, ...] = ()
    answer: tuple[Trigger, ...] = ()
    """Applied backward, instead of `forward`, when the phrase ends its clause."""
    undo: tuple[Trigger, ...] = ()
    """Effects removed from the preceding targets, or from the next: "history of cough for three days"."""
    boundaries: dict[str, str] = field(default_factory=dict)
    """The boundary type, such as `stop` or `shield`, by effect or scope type. See docs/assertion.md."""
    connector: str | None = None
    """`separator`, `alternative`, `open` or `close`."""
    is_filler: bool = False
    """Whether `boundaries` is ignored directly after a cue: "might have", "denies:"."""


type TokenRange = tuple[int, int]
type CueMatch = tuple[int, int, CueRule]
type CueScope = tuple[Effect, TokenRange | None, list[TokenRange]]
"""An effect, the range of its cue (None for `CueRule.undo`) and the ranges in its scope."""


@dataclass(slots=True)
class _ForwardScopeBuilder:
    start: int | None
    """The start of the open range; None after a `shield` boundary."""
    stop: int
    ranges: list[TokenRange]
    separators: list[TokenRange]
    tentative_stop: int | None = None
    """Where the scope stops, unless a later "or" continues the list."""
    is_list: bool = False
    is_comma_splice: bool = False
    """Whether the only connector so far is one comma, which may join two clauses."""
    bracket_depth: int = 0

    def add_connector(self, start: int, stop: int, connector: str, is_and: bool, is_phrase_scope: bool) -> None:
        self.bracket_depth += (connector == "open") - (connector == "close")
        if self.bracket_depth < 0:
            self.stop = start
        elif connector == "alternative":
            self.tentative_stop, self.is_list, self.is_comma_splice = None, True, False
        elif connector == "separator" and not self.bracket_depth:
            # In "no A, and B", one item before the comma is too few for a list.
            if is_phrase_scope or (is_and and len(self.separators) == 1 and self._follows_separator(start)):
                self._set_tentative_stop(start)
            self.is_list |= is_and and bool(self.separators) and self.tentative_stop is None
            self.is_comma_splice = not (is_and or self.separators or self.is_list)
            self.separators.append((start, stop))
        if self.start is None and not self.bracket_depth and not is_and:
            self.start = stop

    def add_boundary(self, index: int, boundary: str) -> None:
        if boundary == "weak" or (boundary == "item" and self._follows_separator(index)):
            self._set_tentative_stop(index)
        elif boundary == "item" or (boundary == "participle" and not self.is_comma_splice):
            return
        elif boundary in ("detail", "participle") and self.is_comma_splice:
            self._set_tentative_stop(self.separators[0][0])  # "no fever, cough since Monday"
        elif boundary in ("shield", "detail") or self.bracket_depth:
            self._close_range(index)
        elif boundary == "predicate" and self.separators and not self.is_list:
            self.stop = self.separators[-1][0]  # "no fever, cough is worse"
        else:
            self.stop = index

    def build_ranges(self) -> list[TokenRange]:
        self._close_range(self.stop)
        if self.tentative_stop is None and len(self.ranges) == 1 and self.ranges[0][1] <= self.stop:
            return self.ranges
        limit = self.stop if self.tentative_stop is None else min(self.stop, self.tentative_stop)
        return [(start, min(stop, limit)) for start, stop in self.ranges if start <= limit]

    def is_serial_comma(self, index: int) -> bool:
        """Return whether the token before `index` is the last comma of a list: "denies A, mild B, and C"."""
        return len(self.separators) > 1 and self._follows_separator(index)

    def _follows_separator(self, index: int) -> bool:
        return bool(self.separators) and self.separators[-1][1] == index

    def _set_tentative_stop(self, index: int) -> None:
        if self.tentative_stop is None:
            self.tentative_stop = index

    def _close_range(self, index: int) -> None:
        if self.start is not None:
            self.ranges.append((self.start, index))
            self.start = None


@dataclass(slots=True)
class ScopeResolver:
    """Resolves the scopes of `matches`, the cue phrases of the sentence from `start` to `stop`."""

    words: list[str]
    norms: list[str]
    start: int
    stop: int
    matches: list[CueMatch]

    def find_scopes(self, first_target: int, last_target: int, only_types: tuple[str, ...] = ()) -> Iterator[CueScope]:
        """Yield the scopes that can contain a target starting from `first_target` to `last_target`.

        `only_types` restricts the forward scopes to these scope types.
        """
        exemptions: list[CueScope] = []
        for index, (start, stop, rule) in enumerate(self.matches):
            if not (rule.forward or rule.backward or rule.answer or rule.undo):
                continue
            is_answer = rule.answer and self._is_answer(start, stop)
            if first_target < start:
                for effect, scope_type in rule.answer if is_answer else rule.backward:
                    yield effect, (start, stop), self._scan_backward(effect, scope_type, start, index - 1)
                for effect, scope_type in rule.undo:
                    if scope_type != "next":
                        yield effect, None, self._scan_backward(effect, scope_type, start, index - 1)
            if rule.undo:
                exemptions += [(effect, None, [(stop, stop + 1)]) for effect, kind in rule.undo if kind == "next"]
            if stop <= last_target and not is_answer:
                for effect, scope_type in rule.forward:
                    if scope_type == "qualifier":
                        follows_target = start > self.start and self.norms[start - 1] == TARGET_MASK
                        scope_type = "phrase" if follows_target else "clause"
                    if scope_type == "premise":
                        yield effect, (start, stop), self._scan_premise(index)
                    elif not only_types or scope_type in only_types:
                        yield effect, (start, stop), self.scan_forward(effect, scope_type, stop, index + 1)
        yield from exemptions

    def scan_forward(self, effect: Effect, scope_type: str, cue_stop: int, next_match: int) -> list[TokenRange]:
        """Return the scope that starts at `cue_stop`. `next_match` is an index into `matches`."""
        limit = min(self.stop, cue_stop + MAX_SCOPE_LENGTHS[scope_type])
        if scope_type == "next":
            return [(cue_stop, self._skip_targets(cue_stop, limit))]
        if scope_type == "complement":
            return self._scan_complement(effect, limit, next_match)
        matches = self.matches
        if next_match == len(matches) or matches[next_match][0] >= limit:
            return [(cue_stop, limit)]
        builder = _ForwardScopeBuilder(cue_stop, limit, [], [])
        for index in range(next_match, len(matches)):
            start, stop, rule = matches[index]
            if start >= builder.stop:
                break
            if rule.connector:
                is_and = self.norms[start] == "and"
                is_serial = is_and and scope_type == "list" and builder.is_serial_comma(start)
                connector = "alternative" if is_serial else rule.connector
                builder.add_connector(start, stop, connector, is_and, scope_type == "phrase")
                continue
            boundary = rule.boundaries.get(effect) or rule.boundaries.get(scope_type)
            if scope_type == "list":
                boundary = rule.boundaries.get("list", boundary)
            if boundary == "modifier":
                boundary = None if scope_type == "list" else "item"
            elif boundary == "participle" and self.norms[start - 1] != TARGET_MASK:
                continue
            elif self.norms[start] == ";" and self._is_list_semicolon(effect, scope_type, index):
                builder.add_connector(start, stop, "separator", is_and=False, is_phrase_scope=False)
                continue
            if (rule.is_filler or boundary in (None, "item", "weak")) and self._are_adjacent(cue_stop, start):
                cue_stop = stop
            elif boundary:
                builder.add_boundary(start, boundary)
        return builder.build_ranges()

    def _scan_backward(self, effect: Effect, scope_type: str, cue_start: int, previous_match: int) -> list[TokenRange]:
        scope_stop = cue_start
        while cue_start > self.start and not self.norms[cue_start - 1]:
            cue_start -= 1
        if scope_type == "next":
            return [(max(cue_start - 1, self.start), scope_stop)]
        scope_start = max(self.start, cue_start - MAX_SCOPE_LENGTHS[scope_type])
        if scope_type == "pair":
            return [(self._find_pair_start(scope_start, previous_match), scope_stop)]
        if self._is_list_label(cue_start):
            return [(self.start, scope_stop)]
        is_list = scope_type == "clause"
        conjunction_stop = None  # "A and B resolved" covers both, unless A is the object of a preceding verb
        bracket_depth = 0
        for index in range(previous_match, -1, -1):
            start, stop, rule = self.matches[index]
            if stop <= scope_start:
                break
            connector, boundary = rule.connector, rule.boundaries.get(effect)
            bracket_depth += (connector == "close") - (connector == "open")
            if self._are_adjacent(stop, cue_start):
                cue_start, bracket_depth = start, max(bracket_depth, 0)
            elif bracket_depth > 0:
                continue
            elif connector == "alternative":
                is_list = True
            elif self.norms[start] == "and" and not is_list:
                conjunction_stop, is_list = stop, True
            elif boundary in ("shield", "detail") and not conjunction_stop and self._has_subject(index):
                scope_stop = start
            elif (
                bracket_depth < 0
                or boundary not in _FORWARD_ONLY_BOUNDARIES
                or (connector == "separator" and not is_list)
            ):
                return [(conjunction_stop or stop, scope_stop)]
        return [(scope_start, scope_stop)]

    def _find_pair_start(self, limit: int, previous_match: int) -> int:
        """Return the start of the last two conjuncts before a cue: "A and B, both resolved"."""
        cue_start, conjunction_start = self.matches[previous_match + 1][0], None
        for index in range(previous_match, -1, -1):
            start, stop, rule = self.matches[index]
            if stop <= limit:
                break
            if conjunction_start is None:
                if rule.connector and any(self.norms[stop:cue_start]):
                    conjunction_start = start
            elif (rule.connector or rule.boundaries) and any(self.norms[stop:conjunction_start]):
                return stop
        return limit

    def _scan_premise(self, match_index: int) -> list[TokenRange]:
        """Return the scope of a clause-initial cue if an instruction follows: "any fever, come back"."""
        cue_start, cue_stop, _ = self.matches[match_index]
        if cue_start == self.start or not self.words[cue_start - 1][0].isalpha():
            for start, _, rule in self.matches[match_index + 1 : match_index + MAX_SCOPE_LENGTHS["premise"]]:
                if "premise" in rule.boundaries:
                    return [(cue_stop, start)]
        return []

    def _is_list_semicolon(self, effect: Effect, scope_type: str, match_index: int) -> bool:
        """Return whether the semicolon separates list items. After "no", a single one more often joins two clauses."""
        if effect == "negated" and scope_type == "clause":
            index, distance = self.matches[match_index][0], MAX_SCOPE_LENGTHS["clause"]
            is_list = self.norms[max(index - distance, self.start) : min(index + distance, self.stop)].count(";") > 1
        else:
            is_list = scope_type == "list"
        return is_list and self._is_bare_item(match_index)

    def _is_bare_item(self, match_index: int) -> bool:
        """Return whether only a short noun phrase follows the semicolon at `match_index`, up to the next separator."""
        start, stop = self.matches[match_index][1], self.stop
        if match_index + 1 < len(self.matches):
            stop, _, rule = self.matches[match_index + 1]
            if not (rule.connector or self.norms[stop] == ";"):
                return False
        norms = list(filter(None, self.norms[start:stop]))
        return norms[-1] == TARGET_MASK if TARGET_MASK in norms else len(norms) <= _MAX_ITEM_TOKENS

    def _is_list_label(self, cue_start: int) -> bool:
        """Return whether the sentence is a list of targets with one answer: "Fever, chills: none"."""
        colon = cue_start - (self.norms[cue_start] != ":")
        is_last_field = self.stop - colon <= _MAX_ITEM_TOKENS and self.norms[colon] == ":"
        return is_last_field and _BARE_LIST_NORMS.issuperset(self.norms[self.start : colon])

    def _scan_complement(self, effect: Effect, limit: int, next_match: int) -> list[TokenRange]:
        """Return the scope after the next verb: only "asthma" in "worried that her cough is asthma"."""
        for index in range(next_match, len(self.matches)):
            start, stop, rule = self.matches[index]
            if start >= limit or rule.connector:
                break
            if rule.is_filler and rule.boundaries.get(effect) in ("stop", "predicate"):
                return self.scan_forward(effect, "clause", stop, index + 1)
        return []

    def _is_answer(self, start: int, stop: int) -> bool:
        """Return whether the cue from `start` to `stop` ends a clause, as in "Fever: no"."""
        words = self.words
        if start == self.start:
            return False
        while stop < self.stop and not self.norms[stop] and words[stop] != ".":
            stop += 1
        if stop == self.stop or words[stop] in _CLAUSE_TERMINATORS:
            return True
        if ":" not in words[start - 1 : start + 1]:
            return False
        # The next field label of a form follows on the same line.
        ahead = self.norms[stop : min(stop + 4, self.stop)]
        return ":" in ahead and (words[stop][:1].isupper() or set(ahead[: ahead.index(":")]) == {TARGET_MASK})

    def _are_adjacent(self, stop: int, start: int) -> bool:
        return start - stop <= _MAX_SKIPPED_TOKENS and not any(self.norms[stop:start])

    def _skip_targets(self, start: int, limit: int) -> int:
        """Return the index after the consecutive targets at `start`: "not febrile/hypoxic", "not tired or dizzy"."""
        index = start + (start + 1 < limit and self.norms[start + 1] == "or")
        while index < limit and self.norms[index] in _TARGET_SEQUENCE_NORMS:
            index += 1
        return index

    def _has_subject(self, match_index: int) -> bool:
        """Return whether a word that is not a cue precedes the match: "pain from the fracture resolved"."""
        start = self.matches[match_index][0]
        return start > self.start and (match_index == 0 or self.matches[match_index - 1][1] < start)


@dataclass(slots=True)
class CueWindow:
    """Resolves cues within `size` tokens of one target, for callers that have no targets to mask in advance.

    Scope types are ignored, and the only boundary is `{"clause": "stop"}`.
    """

    rules: Phrases[CueRule]
    norms: list[str]
    size: int

    def get_left_context(self, sentence: range, target_start: int) -> range:
        """Return the tokens of the same clause that precede `target_start`."""
        window = range(max(sentence.start, target_start - self.size), target_start)
        stops = [stop for _, stop, rule in self.rules.find(self.norms, window) if "clause" in rule.boundaries]
        return range(max(stops, default=window.start), target_start)

    def find_effects(self, sentence: range, target_start: int, target_stop: int) -> set[Effect]:
        """Return the effects of all forward cues in the left context, and of the first cue after the target."""
        preceding = self.rules.find(self.norms, self.get_left_context(sentence, target_start))
        triggers = [trigger for _, _, rule in preceding for trigger in rule.forward]
        window = range(target_stop, min(sentence.stop, target_stop + self.size))
        if following := next(self.rules.find(self.norms, window), None):
            _, stop, rule = following
            is_answer = stop == sentence.stop or self.norms[stop] in (".", ",", ";", ")")
            triggers += rule.backward or (rule.answer if is_answer else ())
        return {trigger.effect for trigger in triggers}
