"""Sets of codes in code book notation: `J12-J18 R05 780.6`."""

import re
from bisect import bisect_left, bisect_right
from collections.abc import Iterable
from dataclasses import dataclass
from itertools import accumulate, batched
from operator import xor

from clinicas import Memo

_RANGE_PATTERN = re.compile(r"([A-Z0-9][A-Z0-9.]*)(?:-([A-Z0-9][A-Z0-9.]*))?")


@dataclass(frozen=True, slots=True)
class CodeSet:
    """Codes and code ranges, including their descendants."""

    bounds: tuple[str, ...] = ()
    """The sorted start and stop of each half-open interval."""

    @classmethod
    def parse(cls, text: str) -> CodeSet:
        bounds: list[str] = []
        for start, stop in sorted(map(_parse_range, text.split())):
            if bounds and start <= bounds[-1]:
                bounds[-1] = max(bounds[-1], stop)
            elif start < stop:
                bounds += [start, stop]
        return cls(tuple(bounds))

    def __contains__(self, code: str) -> bool:
        return bisect_right(self.bounds, code) % 2 == 1

    def __bool__(self) -> bool:
        return bool(self.bounds)

    def find_members(self, sorted_codes: list[str]) -> list[int]:
        """Return the indexes of the `sorted_codes` that are in this set."""
        indexes = [bisect_left(sorted_codes, bound) for bound in self.bounds]
        return [
            index for start, stop in batched(indexes, 2, strict=True) if start < stop for index in range(start, stop)
        ]


class CodeSetIndex:
    """An interval index over a table column of code sets: one binary search finds the rows that contain a code."""

    def __init__(self, bounds: list[str], rows: list[int]) -> None:
        """The arguments are the result of `sort_bounds`."""
        self._bounds, self._row_masks = bounds, list(accumulate([1 << row for row in rows], xor, initial=0))
        self._rows = Memo[int, frozenset[int]](lambda mask: frozenset(get_bit_indexes(mask)))

    def find_rows(self, code: str, alias: str) -> frozenset[int]:
        masks, bounds = self._row_masks, self._bounds
        return self._rows[masks[bisect_right(bounds, code)] | masks[bisect_right(bounds, alias)]]


def sort_bounds(column: Iterable[CodeSet]) -> tuple[list[str], list[int]]:
    """Return all bounds of `column` in ascending order, and the row index of each."""
    events = sorted([(bound, row) for row, codes in enumerate(column) for bound in codes.bounds])
    return [bound for bound, _ in events], [row for _, row in events]


def get_bit_indexes(mask: int) -> list[int]:
    """Return the indexes of the set bits of `mask`, in ascending order."""
    indexes = []
    while mask:
        lowest_bit = mask & -mask
        indexes.append(lowest_bit.bit_length() - 1)
        mask ^= lowest_bit
    return indexes


def _parse_range(text: str) -> tuple[str, str]:
    if not (match := _RANGE_PATTERN.fullmatch(text)):
        raise ValueError(f"'{text}' is neither a code, like J18.9, nor a range, like J12-J18")
    return match[1], (match[2] or match[1]) + "~"


INJURY_CODES = CodeSet.parse("S00-T34")
