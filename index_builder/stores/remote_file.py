"""A checksummed file on a server: the usual reader over a sparse local copy, whose pages are fetched on demand.

A file consists of fixed-size pages and then a trailer, which has the checksum of each page. The index's manifest has
the page count and the trailer's CRC. `verified_pages` has a flag for each page whose local bytes match their checksum.
"""

import threading
import zlib
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import numpy as np

from ..errors import BadIndexError, MissingFileError
from ..jit import Int64Array, Int64Matrix, UInt8Array
from ..utils.remote_path import IndexPath, RemotePath
from .mapped_file import make_closed_error, map_open_file
from .page_checksums import CHECKSUM_SIZE, PADDING_SIZE, PAGE_SIZE, ChecksummedFile, compute_page_checksums
from .range_cache import CacheFile

# Two ranges become one request if they are at most this many pages apart.
_MAX_GAP_PAGES = 16
_MAX_REQUEST_PAGES = 512
_MAX_CONCURRENT_REQUESTS = 12


def open_index_file(path: IndexPath, entry: dict[str, Any]) -> ChecksummedFile:
    """Open the local or remote file whose manifest `entry` has `pages` and `checksum`."""
    file_type = RemoteFile if isinstance(path, RemotePath) else ChecksummedFile
    return file_type(path, entry["pages"] * (PAGE_SIZE + CHECKSUM_SIZE), entry["pages"], entry["checksum"])


class RemoteFile(ChecksummedFile):
    """Compiled code may read only ranges that were passed to `read` or `verify_ranges`: other pages may be holes."""

    path: RemotePath
    is_remote = True

    def _open(self, size: int, page_count: int, trailer_crc: int) -> None:
        self._lock = threading.Lock()
        self._trailer_crc = trailer_crc
        self._trailer_range = range(page_count * PAGE_SIZE, size)
        # The key names the content, so two versions of a file never share pages, and an append evicts nothing.
        self._cache = CacheFile(f"{self.path} {size} {trailer_crc}", size)
        trailer = self._cache.read(self._trailer_range)
        if zlib.crc32(trailer) != trailer_crc:
            trailer = self._download_trailer()
            self._cache.write(trailer, self._trailer_range.start)
            # Enforce the cache's size limit by unlinking the least recently used files. Open ones stay readable.
            self._cache.evict_files()
        self._checksums = np.frombuffer(trailer, np.int64)
        self._data = map_open_file(self._cache.file)

    def prefetch_ranges(self, ranges: Int64Matrix) -> None:
        """Make the byte ranges `[start, stop)` in the rows of `ranges` readable, from the cache or the server."""
        # Compiled code loads whole 64-bit words past the end of a range.
        page_ranges = np.add(ranges, (0, PADDING_SIZE + PAGE_SIZE - 1)) // PAGE_SIZE
        page_lists = [np.arange(first, stop) for first, stop in page_ranges.clip(0, len(self._checksums)).tolist()]
        pages = np.unique(np.concatenate([np.empty(0, np.int64), *page_lists]))
        if self.verified_pages[pages].all():
            return
        # Threads that share this file need the same pages, which only the first one fetches.
        with self._lock:
            if self._data is None:
                raise make_closed_error(self.path.parent)
            for page_range in _coalesce_pages(pages[self.verified_pages[pages] == 0], max_gap=0):
                cached_data = self._cache.read(_to_byte_range(page_range))
                self.verified_pages[page_range.start : page_range.stop] = self._match_checksums(cached_data, page_range)
            if missing_ranges := _coalesce_pages(pages[self.verified_pages[pages] == 0], _MAX_GAP_PAGES):
                try:
                    _run_concurrently(self._fetch_pages, missing_ranges)
                finally:
                    self._cache.evict_files()

    def verify(self) -> None:
        """Verify the server's copy. This downloads the whole file, and bypasses the cache."""
        self._download_trailer()
        page_ranges = _coalesce_pages(np.arange(len(self._checksums)), max_gap=0)
        # Return the size, so that no page stays in memory as a pending result.
        _run_concurrently(lambda pages: len(self._download_pages(pages)), page_ranges)

    def close(self) -> None:
        with self._lock:
            super().close()
            self._cache.close()

    def _fetch_pages(self, pages: range) -> None:
        self._cache.write(self._download_pages(pages), pages.start * PAGE_SIZE)
        self.verified_pages[pages.start : pages.stop] = 1

    def _download_pages(self, pages: range) -> bytes:
        data = self._download_range(_to_byte_range(pages))
        if not self._match_checksums(data, pages).all():
            raise self._make_changed_error("fails a checksum")
        return data

    def _download_trailer(self) -> bytes:
        trailer = self._download_range(self._trailer_range)
        if zlib.crc32(trailer) != self._trailer_crc:
            raise self._make_changed_error("does not match the manifest")
        return trailer

    def _download_range(self, byte_range: range) -> bytes:
        try:
            return self.path.read_bytes(byte_range)
        except MissingFileError:
            raise self._make_changed_error("is missing") from None

    def _match_checksums(self, data: bytes, pages: range) -> UInt8Array:
        """Return a flag for each of `pages`: whether its bytes in `data` have the expected checksum."""
        checksums = np.empty(len(pages), np.int64)
        compute_page_checksums(np.frombuffer(data, np.uint8), checksums)
        return (checksums == self._checksums[pages.start : pages.stop]).view(np.uint8)

    def _make_changed_error(self, problem: str) -> BadIndexError:
        return BadIndexError(
            f"{self.path} {problem}: the index has changed on the server, or is corrupt there. "
            "Open it again. If the error remains, upload the index again."
        )


def _to_byte_range(pages: range) -> range:
    return range(pages.start * PAGE_SIZE, pages.stop * PAGE_SIZE)


def _coalesce_pages(pages: Int64Array, max_gap: int) -> list[range]:
    """Return ranges of bounded size that cover the ascending `pages`, and the gaps of up to `max_gap` between them."""
    groups = np.split(pages, np.flatnonzero(np.diff(pages) > max_gap + 1) + 1) if len(pages) else []
    return [
        range(first, min(first + _MAX_REQUEST_PAGES, group[-1] + 1))
        for group in groups
        for first in range(group[0], group[-1] + 1, _MAX_REQUEST_PAGES)
    ]


def _run_concurrently(function: Callable[[range], object], page_ranges: Sequence[range]) -> None:
    """Call `function` for each range and discard its result. The first exception cancels the calls not yet started."""
    with ThreadPoolExecutor(_MAX_CONCURRENT_REQUESTS) as executor:
        for _ in executor.map(function, page_ranges):
            pass
