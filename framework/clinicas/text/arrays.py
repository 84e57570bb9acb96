"""Array operations of the batch path."""

from collections.abc import Callable, Collection
from typing import Any

lazy import numpy as np
lazy from numpy.typing import NDArray

type Array = NDArray[Any]

MIN_VECTORIZED_TOKENS = 200
"""With fewer tokens, the fixed cost of a series of NumPy calls exceeds that of a Python loop."""


def map_to_array[Item](function: Callable[[Item], object], items: Collection[Item], dtype: type = int) -> Array:
    return np.fromiter(map(function, items), dtype, len(items))


def concatenate_ranges(starts: Array, lengths: Array) -> Array:
    """Return the integers of `range(start, start + length)` for each of `starts` and `lengths`, in one array."""
    offsets: Array = (starts + lengths - lengths.cumsum()).repeat(lengths)
    offsets += np.arange(len(offsets))
    return offsets
