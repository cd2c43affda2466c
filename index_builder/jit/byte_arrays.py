"""Kernel helpers that compare byte strings and read varints. A string is given as an array and a start offset."""

import numpy as np

from . import UInt8Array, helper
from .bits import load_word, shift_right_logical, swap_bytes


@helper
def truncate_word(word: int, size: int) -> int:
    """Return a little-endian 64-bit word with all but its first `size` bytes set to 0."""
    return word & shift_right_logical(-int(size > 0), -8 * min(size, 8) & 63)


@helper
def compute_sort_prefix(text: UInt8Array, offset: int, size: int) -> int:
    """Return an int64 that sorts as the string's first 8 bytes do. `text` must have 8 bytes from `offset`."""
    return swap_bytes(truncate_word(load_word(text, offset), size)) ^ (-1 << 63)


@helper
def count_common_prefix(left: UInt8Array, left_offset: int, right: UInt8Array, right_offset: int, limit: int) -> int:
    """Return the length in bytes of the strings' longest common prefix, up to `limit`."""
    size = 0
    while size < limit and left[np.uint64(left_offset + size)] == right[np.uint64(right_offset + size)]:
        size += 1
    return size


@helper
def compare_bytes(
    left: UInt8Array, left_offset: int, left_size: int, right: UInt8Array, right_offset: int, right_size: int
) -> int:
    """Compare lexicographically: the result is negative, zero or positive as `left` is less, equal or greater."""
    min_size = min(left_size, right_size)
    prefix_size = count_common_prefix(left, left_offset, right, right_offset, min_size)
    if prefix_size == min_size:
        return left_size - right_size
    return -1 if left[np.uint64(left_offset + prefix_size)] < right[np.uint64(right_offset + prefix_size)] else 1


@helper
def read_varint(data: UInt8Array, offset: int) -> tuple[int, int]:
    """Decode an unsigned LEB128 varint. Return it and the offset after it, or (0, len(data) + 1) if it is corrupt.

    Each byte holds 7 bits, lowest first, and has its top bit set if more follow. The value is under 2⁵⁶, so a sum of a
    few cannot overflow.
    """
    value = shift = 0
    while offset < len(data) and shift < 56:
        byte = data[np.uint64(offset)]
        offset += 1
        value |= (byte & 127) << shift
        if byte < 128:
            return value, offset
        shift += 7
    return 0, len(data) + 1
