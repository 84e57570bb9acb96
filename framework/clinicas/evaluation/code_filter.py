"""Selects the codes that an evaluation scores."""

import re
from collections.abc import Iterable

from clinicas.util.errors import ClinicasError
from clinicas_types import Code


def normalize_code(code: str) -> str:
    """Return `code` without case and dots, so that `j189` equals `J18.9`."""
    return code.replace(".", "").strip().upper()


class CodeFilter:
    """Removes codes by prefix, such as `R05`, or by an inclusive range of prefixes, such as `V00-Y99`."""

    def __init__(self, ignore_codes: str | Iterable[str] = ()) -> None:
        text = ignore_codes if isinstance(ignore_codes, str) else " ".join(ignore_codes)
        self._ranges = list(map(_parse_range, re.sub(r"\s*-\s*", "-", text).replace(",", " ").split()))

    def filter_codes[T: Code](self, codes: Iterable[T]) -> list[T]:
        return [code for code in codes if not self._is_ignored(normalize_code(code.code))]

    def _is_ignored(self, code: str) -> bool:
        return any(first <= code and code[: len(last)] <= last for first, last in self._ranges)


def _parse_range(text: str) -> tuple[str, str]:
    match = re.fullmatch(r"(\w+)(?:-(\w*))?", normalize_code(text))
    if not match or (match[2] and match[1][: len(match[2])] > match[2]):
        raise ClinicasError(f"--ignore-codes: '{text}' is neither a code prefix nor an ascending range like V00-Y99")
    return match[1], match[2] or match[1]
