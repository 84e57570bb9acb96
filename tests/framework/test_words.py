import pytest
from hypothesis import given
from hypothesis import strategies as st

from clinicas import Memo, Phrases, Tokens, normal_form, phrase_key


@given(st.text() | st.text(st.sampled_from("ab1. ,'-\r\n\f🙂\u200d\u0301é")))
def test_tokens_cover_all_non_whitespace_characters(text):
    tokens = Tokens.from_text(text)
    assert [text[begin:end] for begin, end in zip(tokens.begins, tokens.ends, strict=True)] == tokens.words
    assert "".join(tokens.words) == "".join(text.split())
    assert len(tokens.norms) == len(tokens)


@pytest.mark.parametrize(
    ("variant", "base_form"),
    [("Oedema", "edema"), ("tumours", "tumor"), ("UTIs", "uti"), ("Crohn’s", "crohn"), ("stenoses", "stenosis")],
)
def test_variants_have_the_same_normal_form(variant, base_form):
    assert normal_form(variant) == normal_form(base_form)


def test_aids_is_not_the_plural_of_aid():
    assert normal_form("AIDS") != normal_form("aid")


def test_phrases_find_longest_match_and_skip_hyphens():
    phrases = Phrases((phrase_key(phrase), phrase) for phrase in ("chest", "chest x ray", "ray of hope", "pain"))
    matches = phrases.find(Tokens.from_text("Chest X-ray of hope, chest x, pains").norms)
    assert list(matches) == [(0, 4, "chest x ray"), (7, 8, "chest"), (10, 11, "pain")]


def test_memo_size_is_bounded():
    memo = Memo(str, size=10)
    assert [memo[number] for number in range(100)] == list(map(str, range(100)))
    assert len(memo) <= 10
