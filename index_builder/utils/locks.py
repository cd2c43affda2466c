"""An exclusive lock between processes, also on file systems without `flock`."""

import contextlib
import errno
from collections.abc import Iterator
from pathlib import Path

from ..errors import OutputExistsError

# The errors of a network file system if it has no `flock`. 524 is Linux's internal code for "not supported".
_FLOCK_UNSUPPORTED_ERRNOS = (errno.ENOLCK, errno.ENOSYS, errno.EOPNOTSUPP, 524)


@contextlib.contextmanager
def acquire_lock(path: Path, busy_message: str) -> Iterator[None]:
    """Hold the lock file `path`, or raise OutputExistsError(`busy_message`) at once if another process does."""
    # Workers import this module and never lock, so filelock is imported lazily.
    import filelock

    with contextlib.ExitStack() as stack:
        try:
            try:
                stack.enter_context(filelock.FileLock(path, timeout=0))
            except (OSError, NotImplementedError) as error:
                if isinstance(error, OSError) and error.errno not in _FLOCK_UNSUPPORTED_ERRNOS:
                    raise
                # Here the lock is the existence of a file, which a killed process leaves behind.
                marker = path.with_name(f"{path.name}.held")
                busy_message += f" If that process was killed, delete {marker}."
                stack.enter_context(filelock.SoftFileLock(marker, timeout=0))
        except filelock.Timeout:
            raise OutputExistsError(busy_message) from None
        yield
