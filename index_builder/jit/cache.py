"""The on-disk cache of machine code. A file holds the SHA-256 digest of an object file, and then the object file."""

import contextlib
import hashlib
import os
import tempfile
from collections.abc import Iterator
from pathlib import Path

from ..utils.cache_directory import get_cache_directory

_DIGEST_SIZE = hashlib.sha256().digest_size


def iterate_cache_directories() -> Iterator[Path]:
    """Yield the directories for cached code, best first. The code is executed, so no other user may write to them."""
    yield get_cache_directory() / "kernels"
    if hasattr(os, "getuid"):
        with contextlib.suppress(OSError):
            private_directory = Path(tempfile.gettempdir(), f"palmettopy-{os.getuid()}")
            private_directory.mkdir(mode=0o700, exist_ok=True)
            status = private_directory.lstat()
            if status.st_uid == os.getuid() and not status.st_mode & 0o077:
                yield private_directory


def read_object_code(key: str) -> bytes | None:
    """Return the object file that is cached under `key`, or None if it is missing or corrupt."""
    for directory in iterate_cache_directories():
        with contextlib.suppress(OSError):
            content = (directory / key).read_bytes()
            if hashlib.sha256(content[_DIGEST_SIZE:]).digest() == content[:_DIGEST_SIZE]:
                return content[_DIGEST_SIZE:]
    return None


def write_object_code(key: str, code: bytes) -> None:
    """Write `code` atomically to the first writable cache directory, if there is one.

    Other writers' temporary files for `key` are then deleted, since their processes may have been killed.
    """
    for directory in iterate_cache_directories():
        with contextlib.suppress(OSError):
            directory.mkdir(parents=True, exist_ok=True)
            temporary_path = directory / f"{key}.{os.urandom(8).hex()}"
            temporary_path.write_bytes(hashlib.sha256(code).digest() + code)
            with contextlib.suppress(FileNotFoundError):  # A concurrent writer has published the same code.
                temporary_path.replace(directory / key)
            for stale_path in directory.glob(f"{key}.*"):
                stale_path.unlink(missing_ok=True)
            return
