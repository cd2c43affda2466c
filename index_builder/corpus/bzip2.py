"""Decompress a bzip2 file from the middle, so that workers can share even a single stream.

A file holds one or more streams. Each has a header ("BZh" and a digit), blocks, and a trailer. A block starts with a
48-bit magic number and its CRC. A trailer is another magic number, the stream's CRC, and padding to a whole byte.
Blocks are independent, but can start at any bit. This module searches for the magic numbers, and passes each block to
`bz2` as a stream of its own.
"""

import bz2
from collections.abc import Iterable, Iterator
from contextlib import suppress
from copy import copy
from itertools import count, islice, tee
from typing import BinaryIO

from .blocks import BLOCK_BYTES
from .sources import CorpusFile
from .streams import make_corrupt_file_error

_BLOCK_MAGIC = 0x314159265359
_END_MAGIC = 0x177245385090
_MAGIC_BITS = 48
_CRC_BITS = 32
_HEADER_BITS = 32
_MAX_BLOCK_BITS = 8 * (3 << 20)
_MAX_FALSE_MATCHES = 8
_SEARCH_BYTES = 1 << 18
# Each is (magic, shift, needle): a magic number that starts `shift` bits into a byte fills the next five bytes with
# `needle`.
_NEEDLES = [
    (magic, shift, (magic << 8 - shift).to_bytes(7)[1:6]) for magic in (_BLOCK_MAGIC, _END_MAGIC) for shift in range(8)
]


def decompress_from(raw: BinaryIO, start: int, file: CorpusFile) -> Iterator[tuple[int, bytes]]:
    """Yield (offset of the block in bytes, chunk of its content) for the blocks from byte `start` on.

    A magic number can occur by chance inside a block. So if `start` is not 0, matches are skipped until a block
    decompresses. That may skip corrupt data too, but the worker that reads the preceding range reports it.
    """
    expected_offset = None if start else _HEADER_BITS
    [matches] = tee(_find_magic_numbers(raw, start), 1)  # A tee can be copied, for look-ahead.
    for bit_offset, magic in matches:
        if expected_offset is not None and bit_offset > expected_offset:
            break
        if magic == _END_MAGIC and bit_offset == expected_offset:
            expected_offset = (bit_offset + _MAGIC_BITS + _CRC_BITS + 7) // 8 * 8 + _HEADER_BITS
        elif (
            magic == _BLOCK_MAGIC
            and expected_offset in (None, bit_offset)
            and (block := _decompress_block(raw, bit_offset, copy(matches)))
        ):
            data, expected_offset = block
            for offset in range(0, len(data), BLOCK_BYTES):
                yield bit_offset // 8, data[offset : offset + BLOCK_BYTES]
    if expected_offset is not None and expected_offset != 8 * file.size + _HEADER_BITS:
        raise make_corrupt_file_error(file, f"no valid bzip2 block at byte {expected_offset // 8:,}")


def _find_magic_numbers(raw: BinaryIO, start: int) -> Iterator[tuple[int, int]]:
    """Yield (bit offset, value) for each magic number from byte `start` on."""
    for offset in count(start, _SEARCH_BYTES):
        raw.seek(offset)
        data = raw.read(_SEARCH_BYTES + 6)
        if not data:
            return
        matches = []
        for magic, shift, needle in _NEEDLES:
            index = 0
            while 0 < (index := data.find(needle, index + 1)) <= _SEARCH_BYTES:
                if _read_bits(data[index - 1 : index + 6], shift, _MAGIC_BITS) == magic:
                    matches.append((8 * (offset + index - 1) + shift, magic))
        yield from sorted(matches)


def _decompress_block(raw: BinaryIO, start: int, later_matches: Iterable[tuple[int, int]]) -> tuple[bytes, int] | None:
    """Return the content of the block at bit `start` and its end offset in bits, or None if it is no valid block."""
    for end, _ in islice(later_matches, _MAX_FALSE_MATCHES + 1):
        length = end - start
        if not _MAGIC_BITS + _CRC_BITS < length <= _MAX_BLOCK_BITS:
            continue
        raw.seek(start // 8)
        data = raw.read(length // 8 + 2)
        crc = _read_bits(data[:11], start % 8 + _MAGIC_BITS, _CRC_BITS)  # A stream of only this block has the same CRC.
        stream = _read_bits(data, start % 8, length) << _MAGIC_BITS + _CRC_BITS | _END_MAGIC << _CRC_BITS | crc
        length += _MAGIC_BITS + _CRC_BITS
        with suppress(OSError, ValueError):
            return bz2.decompress(b"BZh9" + (stream << -length % 8).to_bytes((length + 7) // 8)), end
    return None


def _read_bits(data: bytes, start: int, length: int) -> int:
    """Return `length` bits of `data` from bit `start`, most significant first."""
    return (int.from_bytes(data) >> max(0, 8 * len(data) - start - length)) & ((1 << length) - 1)
