"""Memory-map files as read-only byte arrays."""

import mmap
import os
from pathlib import Path
from typing import BinaryIO

import numpy as np

from ..errors import BadIndexError
from ..jit import Int64Matrix, UInt8Array
from ..utils.limits import raise_open_file_limit
from ..utils.remote_path import IndexPath

# Linux reads no more than this for one `madvise` call, with its default readahead setting.
_PREFETCH_BATCH_BYTES = 1 << 17
# Prefetching a smaller range takes longer than it saves if the pages are cached.
_MIN_PREFETCH_BYTES = 1 << 13


def map_file(path: Path) -> UInt8Array:
    """Map a file. The mapping holds a file descriptor until the last view of the array is garbage-collected."""
    with path.open("rb") as file:
        return map_open_file(file)


def map_open_file(file: BinaryIO) -> UInt8Array:
    raise_open_file_limit(file.fileno())
    is_empty = not os.fstat(file.fileno()).st_size
    return np.frombuffer(b"" if is_empty else mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ), np.uint8)


class MappedFile:
    """A mapped file that can be closed. Do not cache `data`: any view of it keeps the file open."""

    path: IndexPath

    def __init__(self, path: Path) -> None:
        self.path = path
        self._data: UInt8Array | None = map_file(path)

    @property
    def data(self) -> UInt8Array:
        if (data := self._data) is None:
            raise make_closed_error(self.path.parent)
        return data

    def disable_readahead(self) -> None:
        """Make a page fault read one page instead of its neighborhood. Large reads then need `prefetch_ranges`."""
        self._advise("MADV_RANDOM", 0, len(self.data))

    def prefetch_ranges(self, ranges: Int64Matrix) -> None:
        """Start reading the byte ranges `[start, stop)` in the rows of `ranges` into the page cache."""
        for start, stop in ranges[ranges[:, 1] - ranges[:, 0] >= _MIN_PREFETCH_BYTES].clip(0, len(self.data)).tolist():
            for offset in range(start - start % mmap.PAGESIZE, stop, _PREFETCH_BATCH_BYTES):
                self._advise("MADV_WILLNEED", offset, min(_PREFETCH_BATCH_BYTES, stop - offset))

    def release_pages(self) -> None:
        """Remove the pages read so far from this process's resident memory. They stay in the page cache."""
        self._advise("MADV_DONTNEED", 0, len(self.data))

    def _advise(self, advice: str, offset: int, size: int) -> None:
        """Call `madvise` on the mapping, if the platform has this advice."""
        if offset < len(self.data) and hasattr(mmap, advice):
            memoryview(self.data.base).obj.madvise(getattr(mmap, advice), offset, size)  # type: ignore

    def close(self) -> None:
        """Drop the reference to the mapping. A kernel reading it in another thread keeps it alive until it returns."""
        self._data = None


def make_closed_error(index_path: IndexPath) -> BadIndexError:
    return BadIndexError(f"The index {index_path} has been closed. Open it again with open_index.")
