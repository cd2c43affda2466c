"""One checksum per 4 KiB page, so that a query verifies only the pages that it reads.

    file = content, at least PADDING_SIZE zero bytes up to a page boundary, one little-endian int64 checksum per page

The checksums are the file's **trailer**, whose CRC-32 is in the manifest. The padding lets kernels load whole words
past the end of the content.
"""

import os
import zlib
from pathlib import Path
from typing import BinaryIO

import numpy as np

from ..errors import BadIndexError
from ..jit import Int64Array, Int64Matrix, UInt8Array, helper, kernel
from ..jit.bits import load_word, shift_right_logical
from ..utils.manifest import make_corrupt_index_error
from ..utils.remote_path import IndexPath
from .mapped_file import MappedFile

PAGE_SIZE = 4096
PADDING_SIZE = 64
CHECKSUM_SIZE = 8
_ODD_MULTIPLIER = 0x5851F42D4C957F2D
_PAGE_BATCH_SIZE = 256
_VERIFY_BATCH_BYTES = 1 << 24


@helper
def _compute_page_checksum(data: UInt8Array, page: int) -> int:
    """Sum an xorshift-multiply hash of each 8-byte word.

    The hash is a bijection, so a change within one word always changes the sum.
    """
    checksum = 0
    for index in range(PAGE_SIZE // 8):
        word = load_word(data, page * PAGE_SIZE + 8 * index)
        checksum += (word ^ shift_right_logical(word, 29)) * ((2 * index + 1) * _ODD_MULTIPLIER)
    return checksum


@kernel
def compute_page_checksums(data: UInt8Array, checksums: Int64Array) -> int:
    """Fill `checksums` for the first `len(checksums)` pages of `data`."""
    for page in range(len(checksums)):
        checksums[page] = _compute_page_checksum(data, page)
    return 0


def append_checksums(file: BinaryIO) -> Int64Array:
    """Pad `file`, append its page checksums, and return them. It must be open for both writing and reading."""
    file.write(bytes(PADDING_SIZE + -(file.tell() + PADDING_SIZE) % PAGE_SIZE))
    checksums = np.empty(file.tell() // PAGE_SIZE, np.int64)
    file.seek(0)
    for first_page in range(0, len(checksums), _PAGE_BATCH_SIZE):
        pages = np.frombuffer(file.read(_PAGE_BATCH_SIZE * PAGE_SIZE), np.uint8)
        compute_page_checksums(pages, checksums[first_page : first_page + _PAGE_BATCH_SIZE])
    file.write(checksums.data)
    return checksums


def seal_file(file: BinaryIO) -> dict[str, int]:
    """Append the page checksums to `file`, sync it, and return `pages` and `checksum` for its manifest entry."""
    checksums = append_checksums(file)
    file.flush()
    os.fsync(file.fileno())
    return {"pages": len(checksums), "checksum": zlib.crc32(checksums.data)}


@helper
def is_range_verified(verified_pages: UInt8Array, start: int, stop: int) -> bool:
    """Return whether the bytes `[start, stop)` lie within the content, in pages that have been verified already."""
    if not 0 <= start <= stop <= len(verified_pages) * PAGE_SIZE - PADDING_SIZE:
        return False
    is_verified = 1
    for flag in verified_pages[start // PAGE_SIZE : (stop + PAGE_SIZE - 1) // PAGE_SIZE]:
        is_verified &= flag
    return is_verified != 0


@helper
def verify_range(data: UInt8Array, verified_pages: UInt8Array, start: int, stop: int) -> bool:
    """Return whether the bytes `[start, stop)` lie within the content and their pages match their checksums.

    `verified_pages` has one flag per page, and caches the successful checks.
    """
    trailer_offset = len(verified_pages) * PAGE_SIZE
    if not 0 <= start <= stop <= trailer_offset - PADDING_SIZE:
        return False
    for page in range(start // PAGE_SIZE, (stop + PAGE_SIZE - 1) // PAGE_SIZE):
        if not verified_pages[page]:
            if _compute_page_checksum(data, page) != load_word(data, trailer_offset + CHECKSUM_SIZE * page):
                return False
            verified_pages[page] = 1
    return True


@kernel
def _verify_ranges(data: UInt8Array, verified_pages: UInt8Array, ranges: Int64Matrix) -> int:
    """Return whether `verify_range` holds for each row of `ranges`, which is (start, stop)."""
    for row in range(len(ranges)):
        if not verify_range(data, verified_pages, ranges[row, 0], ranges[row, 1]):
            return 0
    return 1


def compute_trailer_crc(data: UInt8Array, page_count: int) -> int:
    """Return the CRC-32 of everything after the first `page_count` pages."""
    return zlib.crc32(data[page_count * PAGE_SIZE :].data)


class ChecksummedFile(MappedFile):
    """A mapped file whose size and trailer are checked on opening, and whose pages are verified on first use."""

    is_remote = False

    def __init__(self, path: IndexPath, size: int, page_count: int, trailer_crc: int) -> None:
        self.path = path
        self._open(size, page_count, trailer_crc)
        self.verified_pages = np.zeros(page_count, np.uint8)
        self.content_size = page_count * PAGE_SIZE - PADDING_SIZE

    def _open(self, size: int, page_count: int, trailer_crc: int) -> None:
        """Map the file, and check its size and its trailer."""
        path = self.path
        if not (isinstance(path, Path) and path.is_file()):
            raise make_corrupt_index_error(path.parent, f"{path.name} is missing")
        super().__init__(path)
        if not 0 < len(self.data) == size:
            raise make_corrupt_index_error(path, f"it has {len(self.data):,} bytes, but the manifest records {size}")
        self.prefetch_ranges(np.array([[page_count * PAGE_SIZE, size]], np.int64))
        if compute_trailer_crc(self.data, page_count) != trailer_crc:
            raise self.make_corruption_error()

    def make_corruption_error(self) -> BadIndexError:
        return make_corrupt_index_error(self.path, "its content fails a checksum or a consistency check")

    def read(self, start: int, stop: int) -> UInt8Array:
        """Verify the bytes `[start, stop)`, and return a view of them."""
        if not 0 <= start <= stop <= self.content_size:
            raise self.make_corruption_error()
        if not self.verified_pages[start // PAGE_SIZE : -(-stop // PAGE_SIZE)].all():
            self.verify_ranges(np.array([[start, stop]], np.int64))
        return self.data[start:stop]

    def verify_ranges(self, ranges: Int64Matrix) -> None:
        """Verify the byte ranges `[start, stop)` in the rows of `ranges`, after asking for all of them at once."""
        # This starts readahead for a local file, and downloads the missing pages of a remote one.
        self.prefetch_ranges(ranges)
        if not _verify_ranges(self.data, self.verified_pages, ranges):
            raise self.make_corruption_error()

    def verify(self) -> None:
        """Verify every page, including those that were verified before."""
        self.verified_pages[:] = 0
        for start in range(0, self.content_size, _VERIFY_BATCH_BYTES):
            self.read(start, min(start + _VERIFY_BATCH_BYTES, self.content_size))
