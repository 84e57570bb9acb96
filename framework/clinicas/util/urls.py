"""URLs given as inputs and outputs, whose credentials must not appear in messages or manifests."""

import re
from typing import TypeGuard

_SCHEME = re.compile(r"[A-Za-z][\w+.:-]+://")


def is_url(value: object) -> TypeGuard[str]:
    return isinstance(value, str) and _SCHEME.match(value) is not None


def redact_url(url: str) -> str:
    """Return `url` without its user, password and query string."""
    scheme, _, remainder = url.partition("://")
    credentials, _, location = remainder.rpartition("@")
    if re.search(r"[?;]\w+=", credentials):  # the @ may be inside a password in the query string
        location = ""
    return f"{scheme}://{re.split(r'[?;]', location)[0]}"
