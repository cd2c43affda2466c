"""`manifest.json`: the file that describes an index. Replacing it commits a new index.

Its keys are part of the index format, and docs/index-format.md lists them.
"""

import json
import os
import zlib
from pathlib import Path
from typing import Any

from ..errors import BadIndexError
from .remote_path import IndexPath

FILE_NAME = "manifest.json"
FORMAT = "palmettopy-index"
VERSION = 3
"""The format that is written. Every older format is read too."""
# A file is named by its number and its checksum, such as `000003-9f86d081`. A shard holds the postings of a range of
# documents, and an attachment holds other data, such as stored texts.
_FILE_STEM_GLOB = f"{'[0-9]' * 6}-{'[0-9a-f]' * 8}"
SHARD_GLOB = f"{_FILE_STEM_GLOB}.shard"
ATTACHMENT_GLOB = f"{_FILE_STEM_GLOB}.data"


def make_corrupt_index_error(path: IndexPath, reason: str) -> BadIndexError:
    return BadIndexError(f"{path} is corrupt: {reason}. Copy the index again, or rebuild it with --overwrite.")


def is_index_directory(directory: Path) -> bool:
    """Test for one of our indexes, even a corrupt one. Other programs write a manifest.json too."""
    if any(directory.glob(SHARD_GLOB)):
        return True
    return (directory / FILE_NAME).is_file() and FORMAT.encode() in (directory / FILE_NAME).read_bytes()


def write_manifest(directory: Path, content: dict[str, Any]) -> None:
    """Write and sync the manifest. `content` has at least `store`, and `files`, the names of the other files."""
    manifest = {"format": FORMAT, "version": VERSION, **content}
    manifest["checksum"] = _compute_checksum(manifest)
    with (directory / FILE_NAME).open("w", encoding="ascii") as file:
        file.write(
            "{\n" + ",\n".join(f"  {json.dumps(key)}: {json.dumps(manifest[key])}" for key in manifest) + "\n}\n"
        )
        file.flush()
        os.fsync(file.fileno())


def read_manifest(directory: Path) -> dict[str, Any]:
    try:
        return parse_manifest(directory, (directory / FILE_NAME).read_bytes())
    except FileNotFoundError:
        raise make_corrupt_index_error(directory, f"{FILE_NAME} is missing") from None


def parse_manifest(directory: IndexPath, data: bytes) -> dict[str, Any]:
    """Return the content of the manifest `data`, after validating its version, checksum and file names."""
    path = directory / FILE_NAME
    try:
        manifest = json.loads(data)
        version = manifest["version"]
        # Before the checksum, which a later format may compute otherwise.
        is_newer = version > VERSION
    except (ValueError, KeyError, TypeError, RecursionError):
        raise make_corrupt_index_error(path, "it is not a complete manifest") from None
    if is_newer:
        raise BadIndexError(
            f"{directory} has index format {version}, which is newer than the format {VERSION} that this release "
            "reads. Upgrade palmettopy."
        )
    if manifest.pop("checksum", None) != _compute_checksum(manifest):
        raise make_corrupt_index_error(path, "its content does not match its checksum")
    if not all(name == Path(name).name and name != ".." for name in list_files(manifest)):
        raise make_corrupt_index_error(path, "it lists a file outside the index")
    # Formats 1 and 2 store the libraries' versions beside `analysis`.
    if "versions" in manifest:
        manifest["analysis"]["versions"] = manifest.pop("versions")
    return manifest


def list_files(content: dict[str, Any]) -> list[str]:
    """Return the names of all files of the index, except the manifest."""
    return [*content["files"], *(entry["file"] for entry in content.get("attachments", ()))]


def _compute_checksum(manifest: dict[str, Any]) -> int:
    return zlib.crc32(json.dumps(manifest, sort_keys=True).encode())
