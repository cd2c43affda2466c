"""Extract a downloaded zip file."""

import shutil
import zipfile
import zlib
from pathlib import Path

from index_builder.utils.download import DownloadError, require_disk_space

OTHER_DISK_HINT = "choose another disk with --folder"
# An index has a dozen files for each segment, and rarely 50 segments.
_MAX_MEMBERS = 20_000


def extract_archive(archive: Path, directory: Path) -> None:
    """Extract `archive` into `directory`, which appears atomically.

    zipfile creates no links, keeps every path inside the directory, and writes no more than each file's stated size.
    """
    temporary_directory = directory.with_name(f"{directory.name}.part")
    shutil.rmtree(temporary_directory, ignore_errors=True)
    try:
        with zipfile.ZipFile(archive) as zip_file:
            members = zip_file.infolist()
            if len(members) > _MAX_MEMBERS:
                raise ValueError(f"it holds {len(members):,} files, and the limit is {_MAX_MEMBERS:,}")
            require_disk_space(
                directory.parent, sum(member.file_size for member in members), "Unpacking the index", OTHER_DISK_HINT
            )
            temporary_directory.mkdir()
            zip_file.extractall(temporary_directory)
        temporary_directory.rename(directory)
    except (zipfile.BadZipFile, zlib.error, EOFError, RuntimeError, ValueError, OSError) as error:
        raise DownloadError(
            f"Cannot unpack {archive}: {error}. The file is kept. If it is corrupt, delete it and download again."
        ) from error
    finally:
        shutil.rmtree(temporary_directory, ignore_errors=True)
