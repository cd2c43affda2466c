"""The on-disk cache of remote index files: one sparse file for each, with every fetched byte at its own offset.

There is no table of what is present. A reader checks a page against its checksum, and fetches it if that fails, so a
hole, a torn write and a corrupt page are all cache misses. Every writer of a file writes the same verified bytes, so
processes need no lock. Eviction unlinks a file and never truncates it, so a mapping of it stays valid.
"""

import contextlib
import hashlib
import os
import sys
import tempfile
import threading
import weakref
from typing import BinaryIO

from ..errors import InputError, PalmettoError
from ..utils.cache_directory import get_cache_directory

CACHE_SIZE_VARIABLE = "PALMETTO_REMOTE_CACHE_MB"
_DEFAULT_CACHE_MB = "4000"

if sys.platform == "win32":
    _seek_lock = threading.Lock()

    def _read_at(descriptor: int, size: int, offset: int) -> bytes:
        with _seek_lock:
            os.lseek(descriptor, offset, os.SEEK_SET)
            return os.read(descriptor, size)

    def _write_at(descriptor: int, data: bytes, offset: int) -> int:
        with _seek_lock:
            os.lseek(descriptor, offset, os.SEEK_SET)
            return os.write(descriptor, data)
else:
    # A forked process shares its parent's file offset, so seeking is unsafe.
    _read_at = os.pread
    _write_at = os.pwrite


class CacheFile:
    """A sparse file of `size` bytes, shared by everything that opens it with the same `key`."""

    def __init__(self, key: str, size: int) -> None:
        self._max_cache_bytes = _get_max_cache_bytes()
        self._directory = get_cache_directory() / "remote"
        path = self._directory / hashlib.sha256(key.encode()).hexdigest()[:32]
        self.file: BinaryIO
        try:
            # The index may be private, so other users must not read its pages.
            self._directory.mkdir(0o700, parents=True, exist_ok=True)
            path.touch()  # The modification time orders eviction.
            self.file = path.open("r+b", buffering=0)
        except OSError:
            # The cache directory is read-only, or another process has just evicted the file.
            self.file = tempfile.TemporaryFile(buffering=0)  # noqa: SIM115
        self.close = weakref.finalize(self, self.file.close)
        if os.fstat(self.file.fileno()).st_size < size:
            self.file.truncate(size)
        self.evict_files()

    def read(self, byte_range: range) -> bytes:
        """Read without the mapping: on a full tmpfs, touching a mapped hole raises SIGBUS."""
        return _read_at(self.file.fileno(), len(byte_range), byte_range.start)

    def write(self, data: bytes, offset: int) -> None:
        try:
            written = 0
            while written < len(data):
                written += _write_at(self.file.fileno(), data[written:], offset + written)
        except OSError as error:
            raise PalmettoError(
                f"Cannot write to the cache of remote indexes in {self._directory}: {error.strerror}. "
                f"Free some disk space, lower {CACHE_SIZE_VARIABLE}, or set PALMETTO_CACHE_DIR to another directory."
            ) from error

    def evict_files(self) -> None:
        """Keep the most recently used files that fit within the cache's size limit, and unlink the others."""
        statuses = {}
        for path in self._directory.glob("*"):
            with contextlib.suppress(OSError):
                statuses[path] = path.stat()
        free_bytes = self._max_cache_bytes
        for path, status in sorted(statuses.items(), key=lambda item: -item[1].st_mtime_ns):
            allocated_bytes = status.st_size if sys.platform == "win32" else 512 * status.st_blocks
            if allocated_bytes <= free_bytes:
                free_bytes -= allocated_bytes
            else:
                with contextlib.suppress(OSError):
                    path.unlink()


def _get_max_cache_bytes() -> int:
    megabytes = os.environ.get(CACHE_SIZE_VARIABLE) or _DEFAULT_CACHE_MB
    if not megabytes.isdecimal():
        raise InputError(f"{CACHE_SIZE_VARIABLE} must be a whole number of megabytes, such as 4000, not {megabytes!r}.")
    return 1_000_000 * int(megabytes)
