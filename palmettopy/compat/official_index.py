"""Download a zipped index, and make it the default index."""

import hashlib
import re
from collections.abc import Callable
from pathlib import Path

from index_builder.errors import BadIndexError, InputError
from index_builder.stores import lucene, open_store
from index_builder.utils import manifest
from index_builder.utils.addresses import is_url
from index_builder.utils.download import DownloadError, open_download, require_disk_space
from index_builder.utils.locks import acquire_lock

from ..io.default_index import set_default_index
from .index_archive import OTHER_DISK_HINT, extract_archive


def download_index(url: str, directory: Path, report_status: Callable[[str], None]) -> Path:
    """Download, extract and verify, skipping the steps that an earlier run finished. Then delete the zip file."""
    if not is_url(url):
        raise InputError(f"{url!r} is not an http or https URL. An index on disk needs no download: give its path.")
    directory = directory.expanduser().absolute()
    directory.mkdir(parents=True, exist_ok=True)
    name = _derive_file_name(url)
    archive = directory / f"{name}.zip"
    extracted = directory / name
    with acquire_lock(
        directory / f"{name}.lock", f"Another process is downloading to {archive}. Wait for it to finish."
    ):
        if not extracted.exists():
            if not archive.exists():
                report_status(f"Downloading to {archive}")
                _download_archive(url, archive)
            report_status(f"Unpacking {archive}")
            extract_archive(archive, extracted)
        report_status(f"Checking {extracted}")
        path = _verify_index(extracted, archive)
        set_default_index(path)
        archive.unlink(missing_ok=True)
    return path


def _download_archive(url: str, archive: Path) -> None:
    with open_download(url, archive.with_name(f"{archive.name}.part")) as transfer:
        if transfer.size:
            # `size` is the remote file's length, and `local_size` what an earlier run downloaded. The extracted index
            # is assumed to be as large as the archive.
            required_bytes = 2 * transfer.size - transfer.local_size
            require_disk_space(archive.parent, required_bytes, "Downloading and unpacking the index", OTHER_DISK_HINT)
        transfer.save_as(archive)


def _derive_file_name(url: str) -> str:
    """Return the URL's sanitized file name plus a hash, so that one URL never resumes another's download."""
    stem = url.partition("?")[0].rpartition("/")[2].removesuffix(".zip")
    return f"{re.sub(r'[^A-Za-z0-9_]+', '_', stem)[:50] or 'index'}-{hashlib.sha256(url.encode()).hexdigest()[:8]}"


def _verify_index(extracted: Path, archive: Path) -> Path:
    """Verify the single index under `extracted`, and return its path."""
    try:
        store = open_store(_find_index(extracted))
        store.verify()
    except BadIndexError as error:
        kept_paths = " and ".join(str(path) for path in (archive, extracted) if path.exists())
        raise DownloadError(
            f"The download failed its check, so it is not made the default index.\n{error}\n"
            f"Nothing was deleted. To download it again, first remove {kept_paths}."
        ) from error
    return Path(store.path)


def _find_index(extracted: Path) -> Path:
    directories = [extracted, *(path for path in extracted.rglob("*") if path.is_dir())]
    # An index is either in our own format, or a Lucene index, which has a `segments_N` commit file.
    index_directories = [
        directory
        for directory in directories
        if manifest.is_index_directory(directory) or lucene.find_latest_commit(directory)
    ]
    if len(index_directories) != 1:
        raise BadIndexError(f"{extracted} contains {len(index_directories)} indexes; expected one.")
    return index_directories[0]
