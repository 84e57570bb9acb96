"""Separates identifiers, dates and categories in `meta` from values that may be note text."""

import re
from collections.abc import Mapping
from functools import lru_cache
from typing import Any

_MAX_LABEL_LENGTH = 80
_LABEL_KEY = re.compile(
    r"(.*[\W_])?(u?id|mrn|csn|number|date|time|datetime|type|category|status|sex|gender|race|ethnicity|language|patient"
    r"|ward|unit|department|service|specialty|site|facility|hospital|modality|author|provider|cohort|split)"
)
_WORD_BOUNDARY = re.compile(r"(?<=[a-z])(?=[A-Z])")
_IDENTIFIER = re.compile(r"(?=\S*\d)\S+( \d\d?:\S+( ?[AaPp][Mm])?)?|\S?")  # a token with a digit, or a date and time


def remove_free_text(meta: Mapping[str, Any]) -> dict[str, Any]:
    """Return the items of `meta` that are not note text. A string is assumed to be text unless shown otherwise."""
    return {key: value for key, value in meta.items() if not _may_be_text(str(key), value)}


def _may_be_text(key: str, value: object) -> bool:
    match value:
        case str():
            if len(value) > _MAX_LABEL_LENGTH:
                return True
            is_label = _is_label_key(key) and len(value.split()) <= 5 and not value.rstrip().endswith(".")
            return not (is_label or _IDENTIFIER.fullmatch(value.strip()))
        case Mapping():
            return len(remove_free_text(value)) < len(value)
        case list() | tuple() | set():
            return any(_may_be_text(key, item) for item in value)
    return isinstance(value, bytes)


@lru_cache(maxsize=1024)
def _is_label_key(key: str) -> bool:
    return _LABEL_KEY.fullmatch(_WORD_BOUNDARY.sub("_", key.strip()).lower()) is not None
