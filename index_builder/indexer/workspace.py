"""The hidden working directory of a build, from which the index is committed atomically."""

import contextlib
import filecmp
import os
import shutil
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from ..errors import InputError, OutputExistsError, warn_user
from ..utils import manifest
from ..utils.locks import acquire_lock
from ..utils.remote_path import parse_remote_path

RESUME_HINT = "run the same command again: it resumes from the finished shards"
_WORKSPACE_NAME = ".building"
# Old files are found by name, since the old manifest may be corrupt and does not list what an interrupted build left.
_INDEX_FILE_GLOBS = (
    manifest.SHARD_GLOB,
    manifest.ATTACHMENT_GLOB,
    # The files of a Whoosh index.
    "_MAIN_*.toc",
    "MAIN_*.trm",
    "MAIN_*.pst",
    "MAIN_*.col",
    "MAIN_*.seg",
)


def require_local_destination(destination: str | os.PathLike[str]) -> None:
    if remote_path := parse_remote_path(destination):
        raise InputError(f"Cannot write to the URL {remote_path}. Write the index to a directory, and upload that.")


class Workspace:
    """A context manager that holds the write lock on `destination`.

    If the build fails, the checkpoints (finished shards) and the downloads are kept, and all else is deleted.
    """

    def __init__(self, destination: str | os.PathLike[str], overwrite: bool) -> None:
        require_local_destination(destination)
        self._name = os.fspath(destination)
        self._overwrite = overwrite
        if not self._name:
            raise InputError("The index needs a name, such as -o wiki.idx.")
        self.destination = Path(destination).expanduser().resolve()
        # Renaming needs one file system, and an existing directory may be a mount point.
        sibling = self.destination.parent / f".{self.destination.name}{_WORKSPACE_NAME}"
        self.root = self.destination / _WORKSPACE_NAME if self.destination.is_dir() else sibling
        self.checkpoint_directory = self.root / "finished"
        self.download_directory = self.root / "downloads"
        self.scratch_directory = self.root / "scratch"
        self.staging_directory = self.scratch_directory / "index"
        self._locks = contextlib.ExitStack()

    def __enter__(self) -> "Workspace":
        self._check_destination()
        with self._translate_write_errors():
            self.checkpoint_directory.mkdir(parents=True, exist_ok=True)
            busy_message = f"Another build is writing {self._name}. Wait for it to end, or choose another name."
            self._locks.enter_context(acquire_lock(self.root / "lock", busy_message))
            shutil.rmtree(self.scratch_directory, ignore_errors=True)
            self.staging_directory.mkdir(parents=True, exist_ok=True)
        return self

    def __exit__(self, error_type: object, error: BaseException | None, traceback: object) -> None:
        with self._locks:
            # Each finished shard has a `.json` file with its manifest entry, and each download is a `.part` file.
            checkpoints = [*self.checkpoint_directory.glob("*.json"), *self.download_directory.glob("*.part")]
            is_resumable = error is not None and bool(checkpoints)
            shutil.rmtree(self.scratch_directory if is_resumable else self.root, ignore_errors=True)
        # Windows and NFS keep the lock file, and so its directory, for as long as the lock is held.
        with contextlib.suppress(OSError):
            if sys.platform == "win32":
                (self.root / "lock").unlink(missing_ok=True)
            self.root.rmdir()
        if error is not None:
            with self._translate_write_errors():
                raise error

    def discard_checkpoints(self) -> None:
        """Delete the finished shards, after an error that a resumed build would repeat."""
        shutil.rmtree(self.checkpoint_directory, ignore_errors=True)

    @contextlib.contextmanager
    def _translate_write_errors(self) -> Iterator[None]:
        try:
            yield
        except OSError as error:
            if error.errno is None:
                raise
            location = f" ({error.filename})" if error.filename else ""
            raise type(error)(
                error.errno,
                f"Cannot build {self._name}: {error.strerror}{location}. Any old index is intact. Free disk space or "
                f"fix the permissions, and {RESUME_HINT}.",
            ) from error

    def _check_destination(self) -> None:
        path = self.destination
        if not path.exists() or (path.is_dir() and all(child.name == _WORKSPACE_NAME for child in path.iterdir())):
            return
        if not (path.is_dir() and manifest.is_index_directory(path)):
            raise OutputExistsError(
                f"{self._name} exists and is not an index that palmettopy built, so it is never replaced. "
                "Choose another name."
            )
        if not self._overwrite:
            raise OutputExistsError(
                f"{self._name} is an index already. Replace it with --overwrite (overwrite=True), add text to it with "
                "`palmetto index --append` (append=True), or use another name."
            )

    def commit(self, content: dict[str, Any]) -> None:
        """Move the staged files to the destination, and then the manifest `content`, which is the commit point.

        A staged file must not have the name of a different file in the old index.
        """
        names = manifest.list_files(content)
        manifest.write_manifest(self.staging_directory, content)
        self._check_destination()
        if not self.destination.exists():
            self.staging_directory.rename(self.destination)
            return
        # Whatever else the user keeps in the directory stays.
        old_names = {path.name for pattern in _INDEX_FILE_GLOBS for path in self.destination.glob(pattern)}
        for name in [*names, manifest.FILE_NAME]:
            if (self.staging_directory / name).exists():
                _replace_file(self.staging_directory / name, self.destination / name)
        # The new index is live from here on, so nothing below may fail the build.
        obsolete_names = old_names.difference(names)
        for name in obsolete_names:
            with contextlib.suppress(OSError):
                (self.destination / name).unlink()
        if any((self.destination / name).exists() for name in obsolete_names):
            warn_user(
                f"{self._name} is rebuilt, but the old index's files could not be deleted, as on Windows while it is "
                "open. They do no harm, and the next rebuild deletes them. To avoid this, close() the old index first."
            )


def _replace_file(source: Path, target: Path) -> None:
    try:
        source.replace(target)
    except PermissionError:
        # Windows cannot replace a shard of an open index. One with the same name is equal, unless it is corrupt.
        if not (target.is_file() and filecmp.cmp(source, target, shallow=False)):
            raise
