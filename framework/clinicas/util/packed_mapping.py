"""A serialized mapping whose values are decoded on access, so that loading a large table takes almost no time."""

from collections.abc import Iterator, Mapping
from itertools import accumulate, count
from mmap import mmap
from typing import Any

import orjson


def pack_mapping(mapping: Mapping[str, object]) -> bytes:
    """Return a JSON line with the keys and value offsets of `mapping`, followed by the values.

    A value is stored as JSON, with sets as sorted lists, unless it is itself a result of `pack_mapping`.
    """
    values = [
        value if isinstance(value, bytes) else orjson.dumps(value, default=_convert_to_list)
        for value in mapping.values()
    ]
    offsets = list(accumulate(map(len, values), initial=0))
    return b"".join([orjson.dumps([list(mapping), offsets]), b"\n", *values])


def _convert_to_list(value: Any) -> list[Any]:
    return sorted(value) if isinstance(value, set | frozenset) else list(value)


class PackedMapping(Mapping[str, Any]):
    """A reader for the result of `pack_mapping`. Each access decodes the value again."""

    def __init__(self, data: bytes | mmap, start: int = 0) -> None:
        self._data, self._values_start = data, data.find(b"\n", start) + 1
        keys, self._offsets = orjson.loads(data[start : self._values_start])
        self._indexes: dict[str, int] = dict(zip(keys, count()))

    def get_nested(self, key: str) -> PackedMapping:
        """Return the mapping whose packed form is the value of `key`."""
        return PackedMapping(self._data, self._values_start + self._offsets[self._indexes[key]])

    def __getitem__(self, key: str) -> Any:
        index, start = self._indexes[key], self._values_start
        return orjson.loads(self._data[start + self._offsets[index] : start + self._offsets[index + 1]])

    def __contains__(self, key: object) -> bool:
        return key in self._indexes

    def __iter__(self) -> Iterator[str]:
        return iter(self._indexes)

    def __len__(self) -> int:
        return len(self._indexes)
