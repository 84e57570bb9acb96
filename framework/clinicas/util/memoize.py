"""Bounded memoization."""

from collections.abc import Callable


class Memo[Key, Value](dict[Key, Value]):
    """A dictionary that computes missing values with `function`. It is cleared when it reaches `size` entries."""

    def __init__(self, function: Callable[[Key], Value], size: int = 30_000) -> None:
        self._function = function
        self._size = size

    def __missing__(self, key: Key) -> Value:
        if len(self) >= self._size:
            self.clear()
        value = self[key] = self._function(key)
        return value
