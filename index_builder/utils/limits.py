"""The resource limits of the process: respect them, and name the one that caused a failure."""

import contextlib
import errno
import os
import sys
from collections.abc import Iterator

from ..errors import PalmettoError

if sys.platform != "win32":
    import resource

# A pool's threads reserve far more address space than they use.
_MIN_POOL_ADDRESS_SPACE = 1_000_000_000
_POOL_FILE_COUNT = 32
_FILES_PER_WORKER = 3


class LimitError(PalmettoError, OSError):
    """The process may not open another file, or may not take more address space."""


@contextlib.contextmanager
def translate_limit_errors(task: str, hint: str = "") -> Iterator[None]:
    """Raise a `LimitError` that begins "Cannot `task`" if the block runs out of file descriptors or address space.

    `hint` is appended to the message. The default hint suits reading an index.
    """
    try:
        yield
    except (OSError, MemoryError, ImportError, RuntimeError) as error:
        if sys.platform == "win32" or isinstance(error, LimitError):
            raise
        # llvmlite and NumPy hide the loader's message behind their own.
        error_text = f"{error!r} {error} {error.__context__}"
        max_open_files, max_address_space = (
            resource.getrlimit(limit)[0] for limit in (resource.RLIMIT_NOFILE, resource.RLIMIT_AS)
        )
        if "Too many open files" in error_text:
            raise LimitError(
                f"Cannot {task}: this process may have only {max_open_files} files open. Raise that limit (ulimit -n), "
                f"{hint or 'close other indexes, or build the index with a larger --shard-size'}."
            ) from error
        markers = (
            "MemoryError",
            f"[Errno {errno.ENOMEM}]",
            "failed to map segment",
            "cannot map zero-fill",
            "new thread",
        )
        if max_address_space != resource.RLIM_INFINITY and any(marker in error_text for marker in markers):
            raise LimitError(
                f"Cannot {task}: this process may take only {max_address_space / 1e6:,.0f} MB of address space. "
                "Raise that limit (ulimit -v, or a batch job's virtual memory)"
                f"{f', {hint}' if hint else ' to a few GB more than the size of the index'}."
            ) from error
        raise


def get_max_workers() -> int:
    """Return how many worker processes the limits allow. A pool that exceeds a limit dies without naming it."""
    if sys.platform == "win32":
        return sys.maxsize
    max_open_files, max_address_space = (
        resource.getrlimit(limit)[0] for limit in (resource.RLIMIT_NOFILE, resource.RLIMIT_AS)
    )
    if 0 <= max_address_space < _MIN_POOL_ADDRESS_SPACE:
        return 1
    return sys.maxsize if max_open_files < 0 else max(1, (max_open_files - _POOL_FILE_COUNT) // _FILES_PER_WORKER)


def raise_open_file_limit(descriptor: int) -> None:
    """Double the soft limit on open files, often only 256, once half of them are in use."""
    if sys.platform != "win32":
        # A copy of any open descriptor gets the lowest free number.
        os.close(open_count := os.dup(descriptor))
        soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
        if 0 <= soft < 2 * open_count:
            with contextlib.suppress(ValueError, OSError):
                resource.setrlimit(resource.RLIMIT_NOFILE, (2 * soft if hard < 0 else min(2 * soft, hard), hard))
