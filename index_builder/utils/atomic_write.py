"""Atomic file writes: a target is replaced completely or not at all, even on a full disk or after a crash."""

import glob
import os
import secrets
import shutil
import stat
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

from ..errors import OutputExistsError
from .locks import acquire_lock

_MAX_NAME_LENGTH = 50
"""Characters of the target's name in a temporary name. At 4 bytes each, that stays below the limit of 255 bytes."""


@contextmanager
def write_atomically(*targets: str | os.PathLike[str]) -> Iterator[list[Path]]:
    """Yield a temporary path for each target, and replace the targets once all temporary files are on disk.

    A temporary file is in its target's directory and has the same suffix, because libraries choose a format by it.
    Symbolic links are followed, and a replaced file keeps its permissions.
    """
    real_paths = {}
    with ExitStack() as stack:
        for target in targets:
            path = Path(os.path.realpath(target))
            if path.exists() and not path.is_file():
                raise OutputExistsError(f"{target} is not an ordinary file. Use another name.")
            temporary = stack.enter_context(reserve_temporary_path(target))
            temporary.touch()
            if path.exists():
                temporary.chmod(stat.S_IMODE(path.stat().st_mode) | stat.S_IRUSR | stat.S_IWUSR)
            real_paths[temporary] = path
        yield list(real_paths)
        for temporary in real_paths:
            # Some file systems report a full disk only on fsync.
            with temporary.open("r+b") as file:
                os.fsync(file.fileno())
        for temporary, path in real_paths.items():
            temporary.replace(path)


@contextmanager
def reserve_temporary_path(target: str | os.PathLike[str]) -> Iterator[Path]:
    """Yield an unused hidden path beside `target`, and delete the file or directory at that path on exit.

    What killed processes left at such paths of `target` is deleted first. An OSError about the temporary path, or
    about no path, is raised with `target` as its filename.
    """
    directory, name = os.path.split(os.path.realpath(target))
    name = name[-_MAX_NAME_LENGTH:]
    for stale_path in Path(directory).glob(f".palmetto-????????-{glob.escape(name)}"):
        # OSError covers a held lock, and another user's file.
        with suppress(OSError), _own_path(stale_path):
            pass
    path = Path(directory, f".palmetto-{secrets.token_hex(4)}-{name}")
    try:
        with _own_path(path):
            yield path
    except OSError as error:
        if error.strerror and (error.filename is None or str(error.filename).startswith(str(path))):
            error.filename = os.fspath(target)
        raise


@contextmanager
def _own_path(path: Path) -> Iterator[None]:
    """Lock `path`, and delete it on exit. Raise OutputExistsError if a running writer holds the lock.

    A writer takes the lock before it creates `path`, and the operating system releases a killed process's locks.
    The lock is a separate file, because Windows refuses writes to a locked one.
    """
    lock_path = Path(f"{path}.lock")
    lock_path.touch()  # Raises if the directory is missing, which filelock would create.
    with ExitStack() as stack:
        stack.enter_context(acquire_lock(lock_path, f"Another process is writing {path}."))
        try:
            yield
        finally:
            shutil.rmtree(path, ignore_errors=True)
            with suppress(OSError):
                path.unlink()
            stack.close()  # Windows cannot delete an open file.
            with suppress(OSError):
                lock_path.unlink()
