"""Index readers and writers: native, Lucene, Whoosh and in-memory, all behind the interfaces in `protocol`."""

import contextlib
import os
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING

from ..errors import BadIndexError, MissingFileError, PalmettoError
from ..utils import manifest
from ..utils.limits import translate_limit_errors
from ..utils.remote_path import IndexPath, RemotePath, parse_remote_path

if TYPE_CHECKING:
    from .protocol import Store

WRITABLE_STORES = ("native", "whoosh")


def open_store(path: str | os.PathLike[str]) -> "Store":
    """Detect the format of the index at `path` and open it. Only the reader of that format is imported."""
    # A URL becomes a `RemotePath`. `translate_limit_errors` reports a lack of file descriptors or address space.
    path = parse_remote_path(path) or path
    with translate_limit_errors(f"open the index {path}"):
        if isinstance(path, RemotePath):
            from .remote_store import open_remote_store

            with _translate_manifest_errors(path):
                return open_remote_store(path)
        directory = Path(path).expanduser().absolute()
        if not directory.exists():
            raise MissingFileError(
                f"{path}: no such index. Check the path, or build one with: palmetto index CORPUS -o {path}"
            )
        if not directory.is_dir():
            raise BadIndexError(
                f"{path} is not an index: it is a file, and an index is a directory. If it is a zip or tar archive of "
                "an index, unpack it first. If it is a corpus, run: palmetto index CORPUS -o INDEX"
            )
        # True for any native or Whoosh index that palmettopy wrote, even a corrupt one.
        if manifest.is_index_directory(directory):
            return _open_manifest_store(directory)
        if any(directory.glob("_*_[0-9]*.toc")):
            raise BadIndexError(
                f"{path} is a Whoosh index without palmettopy's {manifest.FILE_NAME}. It is not opened: Whoosh rounds "
                "document lengths, and its pickles can run code. "
                "Index the texts with: palmetto index CORPUS -o INDEX --store whoosh"
            )

        from . import lucene

        # This is `directory`, or its only subdirectory that is a Lucene index.
        if lucene_directory := lucene.find_index_directory(directory):
            return lucene.LuceneStore(lucene_directory)
        raise BadIndexError(
            f"{path} is not an index: expected a directory with a {manifest.FILE_NAME} from palmettopy, or with a "
            "segments_N file from Java Palmetto. Build one with: palmetto index CORPUS -o INDEX"
        )


def _open_manifest_store(directory: Path) -> "Store":
    with _translate_manifest_errors(directory):
        content = manifest.read_manifest(directory)
        if content["store"] == "whoosh":
            from .whoosh import WhooshStore

            return WhooshStore(directory, content)
        from .native import NativeStore

        return NativeStore(directory, content)


@contextlib.contextmanager
def _translate_manifest_errors(directory: IndexPath) -> Iterator[None]:
    try:
        yield
    except PalmettoError:
        raise
    except (LookupError, TypeError, ValueError, OverflowError) as error:
        raise manifest.make_corrupt_index_error(
            directory / manifest.FILE_NAME, f"it does not describe an index ({error!r})"
        ) from error
