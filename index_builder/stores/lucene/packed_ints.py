"""Decode Lucene's bit-packed integers inside kernels.

A **packed block** (frame of reference, FOR) holds 128 values. Its first byte is their bit width w, followed by:

    w = 0         one vint, which all values equal
    w = 1, 2, 4   2·w int64 words, each with its first value in its least significant bits
    otherwise     one bit stream of 128 values, most significant bit first

On corrupt input, a function returns an offset past the end of the data. Reading from such an offset fails the same
way, so a caller can read several values and check once.
"""

from ...jit import Int64Array, UInt8Array, helper
from ...jit.bits import load_word, swap_bytes
from ...jit.byte_arrays import read_varint

BLOCK_SIZE = 128
# The values are non-negative Java ints.
MAX_BIT_WIDTH = 31


@helper
def read_packed_value(data: UInt8Array, offset: int, index: int, width: int) -> int:
    """Return value `index` of the bit stream at byte `offset`, which must be at least 8.

    This loads the 8 bytes that end with the value, because those that start with it could pass the end of the file.
    """
    # `load_word` reads a little-endian int64, and `swap_bytes` makes that a big-endian read.
    stop_bit = (index + 1) * width
    return swap_bytes(load_word(data, offset + ((stop_bit + 7) >> 3) - 8)) >> (-stop_bit & 7) & ((1 << width) - 1)


@helper
def skip_packed_block(data: UInt8Array, offset: int) -> int:
    """Return the offset after the packed block at `offset`."""
    if offset >= len(data) or data[offset] > MAX_BIT_WIDTH:
        return len(data) + 1
    if data[offset]:
        return offset + 1 + data[offset] * (BLOCK_SIZE // 8)
    value, next_offset = read_varint(data, offset + 1)
    return len(data) + 1 if value >> MAX_BIT_WIDTH else next_offset


@helper
def read_packed_block(data: UInt8Array, offset: int, values: Int64Array) -> int:
    """Decode the packed block at `offset` to `values[:128]`, and return the offset after it."""
    next_offset = skip_packed_block(data, offset)
    if next_offset > len(data):
        return next_offset
    width = data[offset] & MAX_BIT_WIDTH
    if width == 0:
        value = read_varint(data, offset + 1)[0]
        for index in range(BLOCK_SIZE):
            values[index] = value
    elif width <= 4 and width != 3:
        for first in range(0, BLOCK_SIZE, 16):
            bit_offset = first * width
            word = swap_bytes(load_word(data, offset + 1 + (bit_offset >> 6 << 3))) >> (bit_offset & 63)
            for index in range(16):
                values[first + index] = word >> (index * width) & ((1 << width) - 1)
    else:
        # A group of 8 values is byte-aligned, so the inner loop's shifts are invariant in the outer loop.
        for group in range(BLOCK_SIZE // 8):
            for index in range(8):
                values[8 * group + index] = read_packed_value(data, offset + 1 + group * width, index, width)
    return next_offset
