"""Scalar machine instructions that kernels need and numba does not offer.

Each Python body is the specification, and `instructions` supplies the machine instruction. A word is a signed 64-bit
integer, stored little-endian.
"""

from . import UInt8Array

_UINT64_MASK = 2**64 - 1


def load_word(data: UInt8Array, offset: int) -> int:
    """Return the word in `data[offset : offset + 8]`. It may be unaligned, but all 8 bytes must exist."""
    return int.from_bytes(data[offset : offset + 8].tobytes(), "little", signed=True)


def store_word(data: UInt8Array, offset: int, word: int) -> None:
    """Write `word` to `data[offset : offset + 8]`."""
    data[offset : offset + 8] = list(word.to_bytes(8, "little", signed=True))


def match_byte_range(data: UInt8Array, offset: int, low: int, high: int) -> int:
    """Return a 64-bit mask in which bit i is set if `low <= data[offset + i] <= high`."""
    mask = sum(1 << index for index, byte in enumerate(data[offset : offset + 64].tolist()) if low <= byte <= high)
    return mask - (mask >> 63 << 64)


def swap_bytes(word: int) -> int:
    """Return `word` with its bytes in reverse order."""
    return int.from_bytes((word & _UINT64_MASK).to_bytes(8, "little"), "big", signed=True)


def shift_right_logical(word: int, bit_count: int) -> int:
    """Shift by 0 to 63 bits, filling with zeros where `>>` would copy the sign bit."""
    return (word & _UINT64_MASK) >> bit_count


def count_ones(word: int) -> int:
    """Return the number of set bits (popcount)."""
    return (word & _UINT64_MASK).bit_count()


def count_trailing_zeros(word: int) -> int:
    """Return the index of the lowest set bit, or 64 if `word` is 0."""
    return (word & -word).bit_length() - 1 if word else 64


def count_leading_zeros(word: int) -> int:
    """Return the number of bits above the highest set bit."""
    return 64 - (word & _UINT64_MASK).bit_length()


def prefetch(array: object, index: int) -> None:
    """Hint that `array[index]`, an item or a row, will be read soon. An index out of bounds is safe."""
