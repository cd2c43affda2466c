"""Resolve a URL or `wikipedia:LANG` to corpus files that can be read while they are downloaded."""

import hashlib
from collections.abc import Generator
from functools import partial
from pathlib import Path

from ..utils.addresses import is_url
from ..utils.download import NotFoundError, open_download, require_disk_space
from .sources import CorpusFile
from .wikipedia.dumps import find_dump_files

_MAX_LISTING_BYTES = 1 << 16


def open_remote_files(
    address: str, directory: Path, mirror: str | None, progress: bool | None, reads_whole_files: bool
) -> Generator[CorpusFile]:
    """Yield the files at `address`, which are downloaded into `directory`.

    Each connection stays open until the next file is requested: Wikimedia limits concurrent connections.
    `mirror` replaces Wikimedia's base URL. `reads_whole_files` is false if the caller may stop early, as with --limit.
    """
    directory.mkdir(parents=True, exist_ok=True)
    # Maps each URL to its expected SHA-256, which is empty if unknown.
    checksums = {address: ""} if is_url(address) else find_dump_files(address, mirror, partial(_fetch_head, directory))
    for url, sha256 in checksums.items():
        path = directory / f"{hashlib.sha256(url.encode()).hexdigest()[:16]}.part"
        with open_download(url, path, progress, reads_whole_files, sha256) as download:
            if reads_whole_files:
                # `size` is the remote length, or None if unknown. `local_size` is the number of bytes already on disk.
                missing_bytes = (download.size or 0) - download.local_size
                hint = "take only the first documents with --limit"
                require_disk_space(directory, missing_bytes, f"Downloading {download.name}", hint)
                if not download.is_resumable:
                    # A retry restarts this download, and may get other content, so nothing is indexed earlier.
                    # Without an end offset, this downloads the whole file.
                    download.fetch_to()
            # Like a pipe, a file of unknown size cannot be split in advance.
            size = download.size
            yield CorpusFile(download.name, str(path), size or 0, is_pipe=size is None, download=download)


def _fetch_head(directory: Path, url: str) -> str | None:
    """Return the first bytes at `url` as text, or None for status 404."""
    path = directory / "listing"
    try:
        with open_download(url, path, progress=False) as download, download.open() as file:
            return file.read(_MAX_LISTING_BYTES).decode(errors="replace")
    except NotFoundError:
        return None
    finally:
        path.unlink(missing_ok=True)
