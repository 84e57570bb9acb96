"""32-bit feature hashes, which NumPy combines and looks up a batch at a time. Saved models depend on them."""

from zlib import crc32

import numpy as np

from clinicas_tagger.linear_chain import Array

_ALL_BITS = 2**32 - 1
_CRC_TABLE = np.array([crc32(bytes([byte]), _ALL_BITS) ^ _ALL_BITS for byte in range(256)], np.uint32)


def hash_feature(text: str) -> int:
    return crc32(text.encode("utf-8", "replace"))


def hash_substrings(data: bytes, max_size: int) -> Array:
    """Return the CRC-32 of `data[index : index + size]` at `[size - 1, index]`. `data` is padded with zeros."""
    byte_values = np.frombuffer(data + bytes(max_size), np.uint8)
    registers = np.full((max_size + 1, len(data)), _ALL_BITS, np.uint32)
    for size, register in enumerate(registers[:-1]):
        table_indexes = register.astype(np.uint8) ^ byte_values[size : size + len(data)]
        registers[size + 1] = _CRC_TABLE.take(table_indexes) ^ (register >> 8)
    return ~registers[1:]


def combine_keys(keys: Array, other_keys: Array) -> Array:
    """Return the keys of the conjunctions of `keys` and `other_keys`."""
    mixed: Array = keys ^ other_keys
    mixed *= np.uint32(0x9E3779B1)
    mixed ^= mixed >> 15
    return mixed


class KeyIndex:
    """An index of sorted keys, bucketed by their high bits. Many times faster than binary search."""

    def __init__(self, keys: Array) -> None:
        self._keys = np.append(keys, np.uint32(_ALL_BITS))
        bucket_bits = len(keys).bit_length() + 1
        self._shift = 32 - bucket_bits
        # A bucket starts after the last key of any earlier bucket. For a repeated index, the last value is assigned.
        self._bucket_starts = starts = np.zeros(2**bucket_bits + 1, np.int32)
        starts[1:][keys >> self._shift] = np.arange(1, len(keys) + 1, dtype=np.int32)
        np.maximum.accumulate(starts, out=starts)

    def find_indexes(self, query_keys: Array) -> Array:
        """Return the index of each of `query_keys`, or the number of indexed keys for an unknown key."""
        keys, flat_keys = self._keys, query_keys.ravel()
        # All indexes are valid, and "wrap" is the fastest mode.
        indexes: Array = self._bucket_starts.take(flat_keys >> self._shift, mode="wrap").astype(np.intp)
        indexes += keys.take(indexes, mode="wrap") < flat_keys
        found_keys = keys.take(indexes, mode="wrap")
        if len(pending := (found_keys < flat_keys).nonzero()[0]):  # about 2% come after a bucket's first two keys
            indexes[pending] = keys.searchsorted(flat_keys[pending])
            found_keys[pending] = keys[indexes[pending]]
        np.maximum(indexes, (found_keys != flat_keys) * (len(keys) - 1), out=indexes)
        return indexes.reshape(query_keys.shape)
