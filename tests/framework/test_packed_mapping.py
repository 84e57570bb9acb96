from mmap import mmap

from hypothesis import given
from hypothesis import strategies as st

from clinicas import Phrases
from clinicas.text import PackedPhrases, pack_phrases
from clinicas.util import PackedMapping, map_cache, pack_mapping

MAPPINGS = st.dictionaries(st.text(), st.none() | st.text() | st.lists(st.text()))
WORDS = st.sampled_from(["no", "chest", "pain"])


@given(MAPPINGS, MAPPINGS)
def test_nested_mappings_round_trip(outer, inner):
    assert dict(PackedMapping(pack_mapping(outer))) == outer
    assert dict(PackedMapping(pack_mapping(outer | {"inner": pack_mapping(inner)})).get_nested("inner")) == inner


@given(st.lists(st.tuples(st.lists(WORDS, max_size=3), st.integers(0, 99))), st.lists(WORDS | st.just("")))
def test_packed_phrases_match_like_phrases(entries, norms):
    packed = PackedPhrases(PackedMapping(pack_phrases(entries)), int)
    assert list(packed.find(norms)) == list(Phrases(entries).find(norms))


def test_large_cache_is_memory_mapped(tmp_path, monkeypatch):
    monkeypatch.setenv("CLINICAS_CACHE", str(tmp_path))
    mapping = {"large": "x" * 300_000, "small": [1]}
    built, mapped = (map_cache("test", [], lambda: pack_mapping(mapping)) for _ in range(2))
    assert isinstance(mapped, mmap)
    assert PackedMapping(built) == PackedMapping(mapped) == mapping
