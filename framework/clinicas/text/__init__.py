"""Tokenization, normalization, phrase matching, spans and cue scopes."""

lazy from clinicas.text.arrays import Array, concatenate_ranges, map_to_array
lazy from clinicas.text.cue_scopes import (
    MAX_SCOPE_LENGTHS,
    TARGET_MASK,
    CueMatch,
    CueRule,
    CueScope,
    CueWindow,
    ScopeResolver,
    TokenRange,
    Trigger,
)
lazy from clinicas.text.phrase_matcher import PackedPhrases, pack_phrases
lazy from clinicas.text.phrase_trie import SKIPPED_WORD, UNKNOWN_WORD, PhraseTrie, TrieMatch, pack_trie
lazy from clinicas.text.spans import SpanLists, build_overlap_test, collect_offsets, iterate_offsets, merge_spans
lazy from clinicas.text.token_columns import TokenColumns

__all__ = [
    "MAX_SCOPE_LENGTHS",
    "SKIPPED_WORD",
    "TARGET_MASK",
    "UNKNOWN_WORD",
    "Array",
    "CueMatch",
    "CueRule",
    "CueScope",
    "CueWindow",
    "PackedPhrases",
    "PhraseTrie",
    "ScopeResolver",
    "SpanLists",
    "TokenColumns",
    "TokenRange",
    "TrieMatch",
    "Trigger",
    "build_overlap_test",
    "collect_offsets",
    "concatenate_ranges",
    "iterate_offsets",
    "map_to_array",
    "merge_spans",
    "pack_phrases",
    "pack_trie",
]
