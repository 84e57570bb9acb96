"""The names that other tools and corpora use for a mention's features, its assertion values and a missing concept."""

import re

NO_CONCEPT = "CUI-less"
NO_CONCEPT_IDS = (NO_CONCEPT, "-1", "-")

PREANNOTATED_WARNING = "documents whose annotations are still exactly the exported pre-annotations"

FEATURE_SYNONYMS = frozendict(
    concept=("concept", "cui"),
    name=("name",),
    label=("label",),
    pieces=("pieces",),
    negated=("negated", "negation", "polarity", "assertion"),
    uncertain=("uncertain", "uncertainty", "assertion"),
    historical=("historical", "historyof", "assertion"),
    conditional=("conditional", "assertion"),
    subject=("subject", "experiencer", "assertion"),
    generic=("generic",),
)
"""Lowercase external names by mention feature, in order of precedence."""

VALUE_SYNONYMS = frozendict(
    negated=("negated", "neg", "negative", "absent", "-1"),
    uncertain=("uncertain", "possible", "probable", "hedged"),
    historical=("historical", "history", "past"),
    conditional=("conditional", "hypothetical"),
    generic=("generic",),
    family=("family", "family_member", "relative"),
    other=("other", "someone_else", "associated_with_someone_else", "donor_other", "donor_family_member"),
)
"""Lowercase external values by assertion value, for a feature that is known to hold an assertion."""

# Separate from VALUE_SYNONYMS: in an arbitrary attribute, "other", "relative" and "-1" are not assertion values.
_ATTRIBUTE_PATTERNS = frozendict(
    negated=r"neg(ated|ation|ative)?|absent",
    uncertain=r"uncertain(ty)?|speculat\w+|possible|maybe_\w+",
    historical=r"historical|past",
    conditional=r"conditional|hypothetical",
    generic=r"generic",
    family=r"family(_member)?",
    other=r"subject:other",
)


def find_mention_feature(external_name: str) -> str | None:
    """Return the first mention feature that has `external_name` as a synonym, ignoring case."""
    return next((feature for feature, names in FEATURE_SYNONYMS.items() if external_name.lower() in names), None)


def find_assertion_value(name: str, value: str = "") -> str | None:
    """Return the assertion value that the attribute `name` with `value` sets, if any."""
    if value.lower() in ("false", "no", "0"):
        return None
    words = (name,) if value.lower() in ("", "true", "yes", "1") else (value, f"{name}:{value}")
    for assertion_value, pattern in _ATTRIBUTE_PATTERNS.items():
        if any(re.fullmatch(pattern, word, re.IGNORECASE) for word in words):
            return assertion_value
    return None
