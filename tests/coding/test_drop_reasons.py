"""The feature keys that trained `mira-candidates` models store for each drop reason."""

import pytest

from clinicas_coding.drop_reasons import DropReason, get_feature_key


def test_feature_keys_match_stored_models():
    stored_keys = (
        "negated uncertain conditional generic historical family other incidental only only less combined explained "
        "excluded blocked stopped the overruled scored not"
    )
    assert [get_feature_key(f"{reason}: detail") for reason in DropReason] == stored_keys.split()


@pytest.mark.parametrize(("reason", "expected"), [("incidentally, seen", "incidentally"), (None, "-"), (" ", "-")])
def test_third_party_reason_uses_its_first_word(reason, expected):
    assert get_feature_key(reason) == expected
