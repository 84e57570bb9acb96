"""Matching of cue phrases in a batch. Token positions are batch indexes."""

from bisect import bisect_left, bisect_right
from collections.abc import Container, Mapping, Sequence

lazy import numpy as np

from clinicas.text import (
    SKIPPED_WORD,
    TARGET_MASK,
    UNKNOWN_WORD,
    Array,
    CueMatch,
    CueRule,
    ScopeResolver,
    TokenColumns,
    TokenRange,
    Trigger,
    iterate_offsets,
)
from clinicas_text.assertion.cues import CueLexicon, WordClass
from clinicas_text.assertion.pronouns import find_relative_pronouns
from clinicas_text.assertion.signs import normalize_signs
from clinicas_types import Offsets

type Targets = tuple[Sequence[Sequence[Offsets]], Container[int]]
"""The spans of each target of a document, and the indexes of the imported ones, whose spans may include a cue."""

_MAX_TARGET_TOKENS = 40
_MAX_ASIDE_TOKENS = 10
_ASIDE_DELIMITERS = {",": ",", "(": ")", "-": "-", "–": "–", "—": "—"}
_LIST_CUE_WORDS = frozenset(["adverse", "side", "immunization", "vaccination", "vaccine"])
_RELATIVE_RULE = CueRule(forward=(Trigger("family"),), boundaries={"negated": "stop", "uncertain": "stop"})
_POSSESSIVE_RULE = CueRule(forward=(Trigger("family", "next"),))
_PRONOUN_RULES = frozendict(he=_RELATIVE_RULE, she=_RELATIVE_RULE, his=_POSSESSIVE_RULE, her=_POSSESSIVE_RULE)
_NARRATIVE_RULE = CueRule(boundaries=dict.fromkeys(("negated", "uncertain", "historical"), "stop"))


class CueMatcher:
    """Matches cues against a copy of the normal forms, in which targets are masked and asides are empty."""

    def __init__(self, columns: TokenColumns, lexicon: CueLexicon) -> None:
        self._columns, self._lexicon, self._tokens = columns, lexicon, columns.joined
        self._original_ids, self._word_classes = np.divmod(columns.map_words(lexicon.encode_word), WordClass.LIMIT)
        self._present_classes = int(np.bitwise_or.reduce(self._word_classes))
        self._word_ids, self._norms = self._original_ids.copy(), self._tokens.norms.copy()
        (skipped_indexes,) = (self._word_classes & WordClass.SKIPPED).nonzero()
        self._word_ids[skipped_indexes] = SKIPPED_WORD
        for index in skipped_indexes.tolist():
            self._norms[index] = ""
        self._sign_indexes = self.find_words(WordClass.SIGN)
        self._overridden_rules = self._find_overridden_rules()

    def mask_targets(self, targets_by_doc: Sequence[Targets]) -> list[TokenRange]:
        """Exclude the targets from matching, as in "migraine without aura", before `match_sentences` is called.

        Return the range of the last fragment of each, without a cue that it includes: "no fever".
        """
        ranges: list[TokenRange] = []
        norms, last_fragments, unmasked, imported = self._tokens.norms, [], set(), []
        for tokens, shift, (spans_by_target, imported_indexes) in zip(
            self._columns.parts, self._columns.part_starts, targets_by_doc, strict=False
        ):
            for target_index, spans in enumerate(spans_by_target):
                for begin, end in spans:
                    start, stop = shift + bisect_right(tokens.ends, begin), shift + bisect_left(tokens.begins, end)
                    if stop - start > 1:
                        if norms[start] in self._lexicon.prefixes:
                            start += 1
                        elif norms[start] in _LIST_CUE_WORDS and self._starts_generic_cue(start, stop):
                            unmasked.add(len(ranges))
                        elif target_index in imported_indexes:
                            start = max(start, stop - _MAX_TARGET_TOKENS)
                            imported.append(len(ranges))
                    ranges.append((start, stop))
                last_fragments.append(len(ranges) - 1)
        imported_matches = self._match_ranges(self._original_ids, [ranges[number] for number in imported])
        for number, matches in zip(imported, imported_matches, strict=True):
            ranges[number] = _strip_cue(*ranges[number], matches)
        masked = [limits for number, limits in enumerate(ranges) if number not in unmasked] if unmasked else ranges
        mask_id = self._lexicon.trie.word_ids.get(TARGET_MASK, UNKNOWN_WORD)
        self._word_ids[masked_indexes := list(iterate_offsets(masked))] = mask_id
        for index in masked_indexes:
            self._norms[index] = TARGET_MASK
        self._skip_asides()
        return [ranges[number] for number in last_fragments]

    def skip_tokens(self, start: int, stop: int) -> None:
        self._word_ids[start:stop], self._norms[start:stop] = SKIPPED_WORD, [""] * (stop - start)

    def match_sentences(self, sentences: Sequence[TokenRange]) -> list[ScopeResolver]:
        for start, stop in sentences if self._sign_indexes else ():
            signs = self._sign_indexes[bisect_left(self._sign_indexes, start) : bisect_left(self._sign_indexes, stop)]
            for index in normalize_signs(self._tokens, self._norms, range(start, stop), signs) if signs else ():
                self._word_ids[index] = self._lexicon.trie.word_ids.get(self._norms[index], UNKNOWN_WORD)
        matches_by_sentence = self._match_ranges(self._word_ids, sentences, self._overridden_rules)
        return [
            ScopeResolver(self._tokens.words, self._norms, start, stop, matches)
            for (start, stop), matches in zip(sentences, matches_by_sentence, strict=True)
        ]

    def find_words(self, word_class: int) -> list[int]:
        """Return the index of each token of `word_class`."""
        return (self._word_classes & word_class).nonzero()[0].tolist() if word_class & self._present_classes else []

    def get_document_stop(self, index: int) -> int:
        """Return the index after the last token of the document that contains the token `index`."""
        return self._columns.part_starts[bisect_right(self._columns.part_starts, index)]

    def _match_ranges(
        self, word_ids: Array, ranges: Sequence[TokenRange], overridden_rules: Mapping[int, CueRule] = frozendict()
    ) -> list[list[CueMatch]]:
        """Return the leftmost-longest, non-overlapping cues in each of `ranges`."""
        matches_by_range: list[list[CueMatch]] = [[] for _ in ranges]
        rules = self._lexicon.rules_by_node
        for number, start, stop, node in self._lexicon.trie.find_all(word_ids, ranges) if ranges else ():
            matches = matches_by_range[number]
            if not matches or start >= matches[-1][1]:
                matches.append((start, stop, overridden_rules[start] if start in overridden_rules else rules[node]))
        return matches_by_range

    def _starts_generic_cue(self, start: int, stop: int) -> bool:
        """Return whether the tokens from `start` to `stop` begin a cue for a list: "adverse effects include"."""
        window = start, min(stop + _MAX_ASIDE_TOKENS, self.get_document_stop(start))
        for cue_start, cue_stop, rule in self._match_ranges(self._original_ids, [window])[0]:
            return cue_start == start and cue_stop > stop and Trigger("generic") in rule.forward
        return False

    def _skip_asides(self) -> None:
        """Skip the parentheticals that may split a cue: "has not, to his knowledge, had"."""
        asides = [
            (limit, *match)
            for index in self.find_words(WordClass.ASIDE)
            if (match := self._lexicon.asides.match_at(self._norms, index, limit := self.get_document_stop(index)))
        ]
        previous_stop = 0
        for limit, start, stop, precedes_aside in asides:
            if start < previous_stop:
                continue
            previous_stop = stop
            if precedes_aside:
                following = self._tokens.words[stop : min(stop + _MAX_ASIDE_TOKENS, limit)]
                closing = _ASIDE_DELIMITERS.get(following[0]) if following else None
                if closing not in following[1:]:
                    continue
                start, stop = stop, stop + following.index(closing, 1) + 1
                if TARGET_MASK in self._norms[start:stop] or "." in following[: stop - start]:
                    continue
            self.skip_tokens(start, stop)

    def _find_overridden_rules(self) -> dict[int, CueRule]:
        """Return the rules that replace those of the lexicon, by the index of the cue's first token."""
        parts, part_starts = self._columns.parts, self._columns.part_starts
        rules = dict.fromkeys(self.find_words(WordClass.THIRD_PERSON_VERB), _NARRATIVE_RULE)
        for number in {bisect_right(part_starts, index) - 1 for index in self.find_words(WordClass.RELATIVE)}:
            for index in find_relative_pronouns(norms := parts[number].norms):
                rules[part_starts[number] + index] = _PRONOUN_RULES[norms[index]]
        return rules


def _strip_cue(start: int, stop: int, matches: list[CueMatch]) -> TokenRange:
    """Return the range without the first of `matches` that is a leading or a trailing cue."""
    for cue_start, cue_stop, rule in matches:
        has_clause_scope = any(trigger.scope_type in ("qualifier", "clause", "list") for trigger in rule.forward)
        if cue_start == start and cue_stop < stop and has_clause_scope:
            return cue_stop, stop
        if cue_start > start and cue_stop == stop and rule.answer:
            return start, cue_start
    return start, stop
