import sys
from itertools import pairwise
from unittest.mock import patch

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from clinicas import Document, Tokens
from clinicas.document import get_token_columns
from clinicas.text import (
    SKIPPED_WORD,
    UNKNOWN_WORD,
    PhraseTrie,
    SpanLists,
    TokenColumns,
    pack_trie,
    phrase_trie,
    token_columns,
)

FRAGMENTS = ["no", "Crohn's", "3.5", "1,200", "5th", ".", ",", "-", " ", "\n", "\xa0", "\0", "é", "e\u0301", "👩‍⚕️", "_"]
TEXTS = st.lists(
    st.lists(st.sampled_from(FRAGMENTS) | st.characters(), max_size=12).map("".join), min_size=1, max_size=4
)
KEYS = st.lists(st.sampled_from("abc"), min_size=1, max_size=4).map(tuple)


@pytest.fixture(scope="module", autouse=True, params=[0, 1000], ids=["vectorized", "scalar"])
def min_vectorized_tokens(request):
    with (
        patch.object(phrase_trie, "MIN_VECTORIZED_TOKENS", request.param),
        patch.object(token_columns, "MIN_VECTORIZED_TOKENS", request.param),
    ):
        yield


@given(TEXTS)
def test_a_batch_has_the_tokens_of_each_text(texts):
    columns, expected = TokenColumns.from_texts(texts), list(map(Tokens.from_text, texts))
    assert columns.parts == expected
    assert [part.norms for part in columns.parts] == [tokens.norms for tokens in expected]


def test_every_whitespace_character_separates_tokens():
    text = "a".join(filter(str.isspace, map(chr, range(sys.maxunicode + 1))))
    assert TokenColumns.from_texts([text]).parts == [Tokens.from_text(text)]


@given(TEXTS, st.data())
def test_spans_map_to_the_tokens_that_they_overlap(texts, data):
    spans = [sorted(data.draw(st.tuples(*[st.integers(0, len(text))] * 2))) for text in texts]
    span_lists = [SpanLists([begin], [end]) for begin, end in spans]
    tokenized = TokenColumns.from_texts(texts)
    for columns in tokenized, TokenColumns.from_parts(tokenized.parts):
        starts, stops = columns.find_overlapping_ranges(*columns.join_spans(span_lists))
        for part, span, start, stop, shift in zip(
            columns.parts, spans, starts, stops, columns.part_starts, strict=False
        ):
            expected = part.get_overlapping_indexes(*span)
            assert (start - shift, stop - shift) == (expected.start, expected.stop)
        assert columns.get_token_ranges(span_lists) == list(zip(starts, stops, strict=True))
        assert columns.map_words(len).tolist() == [len(word) for part in columns.parts for word in part.words]


def test_columns_are_shared_until_the_batch_changes():
    docs = [Document("no cough"), Document("fever")]
    for doc in docs:
        doc.tokens = Tokens.from_text(doc.text)
    assert get_token_columns(docs) is get_token_columns(docs)
    assert get_token_columns(docs[:1]).joined.words == ["no", "cough"]


@given(st.dictionaries(KEYS, st.integers(0, 9)), st.lists(st.sampled_from([*"abcx", ""]), max_size=20), st.data())
def test_the_trie_finds_every_phrase_in_order(entries, norms, data):
    ranges = data.draw(st.lists(st.tuples(*[st.integers(0, len(norms))] * 2), max_size=3))
    trie = PhraseTrie(pack_trie(entries.items()))
    word_ids = np.array([trie.word_ids.get(norm, UNKNOWN_WORD) if norm else SKIPPED_WORD for norm in norms], int)
    expected = [
        (number, start, stop, entries[key])
        for number, (first, limit) in enumerate(ranges)
        for start in range(first, limit)
        for stop in range(limit, start, -1)
        if norms[start] and norms[stop - 1] and ("", "") not in pairwise(norms[start:stop])
        if (key := tuple(filter(None, norms[start:stop]))) in entries
    ]
    assert [(*match, trie.values[node]) for *match, node in trie.find_all(word_ids, ranges, max_gap=1)] == expected


@given(st.dictionaries(KEYS, st.integers(0, 9)))
def test_the_trie_retains_every_key(entries):
    trie = PhraseTrie(pack_trie(entries.items()))
    assert {trie.get_key(node): value for node, value in enumerate(trie.values) if value >= 0} == entries
