"""The reasons for dropping a code, shared by the coders that report them and the learner that uses them."""

import re
from enum import StrEnum
from functools import lru_cache
from typing import Self


class DropReason(StrEnum):
    """A prefix of `CodeCandidate.reason`, and its `feature_key`, which trained models store and must not change."""

    feature_key: str

    NEGATED = "negated", "negated"
    UNCERTAIN = "uncertain", "uncertain"
    CONDITIONAL = "conditional", "conditional"
    GENERIC = "generic", "generic"
    HISTORICAL = "historical", "historical"
    FAMILY = "family", "family"
    OTHER_SUBJECT = "other", "other"
    INCIDENTAL = "incidental", "incidental"
    ONLY_IN = "only in", "only"
    ONLY_INDICATION = "only the reason for the study", "only"
    LESS_SPECIFIC = "less specific than", "less"
    COMBINED = "combined into", "combined"
    EXPLAINED = "explained by", "explained"
    EXCLUDED = "excluded by", "excluded"
    BLOCKED = "blocked by", "blocked"
    STOPPED = "stopped at", "stopped"
    SECTION_TOO_LONG = "the section has more than", "the"
    OVERRULED = "overruled by", "overruled"
    LOW_SCORE = "scored too low", "scored"
    UNSEEN = "not seen in training", "not"

    def __new__(cls, prefix: str, feature_key: str = "") -> Self:
        member = str.__new__(cls, prefix)
        member._value_, member.feature_key = prefix, feature_key
        return member


_GUIDELINE_SECTIONS = frozendict(
    {
        DropReason.UNCERTAIN: "IV.H",
        DropReason.HISTORICAL: "IV.J",
        DropReason.ONLY_IN: "IV.J",
        DropReason.ONLY_INDICATION: "IV.K",
        DropReason.LESS_SPECIFIC: "IV.F",
        DropReason.COMBINED: "I.B.9",
        DropReason.EXPLAINED: "I.B.5",
        DropReason.EXCLUDED: "I.A.12.a",
    }
)
_PREFIX_PATTERN = re.compile(rf"(?:{'|'.join(map(re.escape, DropReason))})\b")


@lru_cache(1024)
def cite_guideline(reason: str) -> str:
    """Return the drop reason `reason` with the section of the ICD-10-CM guidelines that supports it, if any."""
    section = next((section for prefix, section in _GUIDELINE_SECTIONS.items() if reason.startswith(prefix)), None)
    return f"{reason} (guideline {section})" if section else reason


def get_feature_key(reason: str | None) -> str:
    """Return the `feature_key` of the DropReason in `reason`, or the first word of a third-party coder's reason."""
    text = (reason or "").strip() or "-"
    match = _PREFIX_PATTERN.match(text)
    return DropReason(match[0]).feature_key if match else text.split()[0].strip(",:")
