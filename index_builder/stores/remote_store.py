"""A native index at a URL. Its manifest is fetched on every opening, and its pages on demand (see `remote_file`).

Native is palmettopy's own index format. Its `manifest.json` lists shards (files of postings) and attachments (other
files, such as stored texts). Each file consists of fixed-size pages and their checksums.
"""

from typing import Any

from ..errors import BadIndexError, MissingFileError
from ..utils import manifest
from ..utils.remote_path import RemotePath
from .native import NativeStore
from .page_checksums import CHECKSUM_SIZE, PAGE_SIZE

_CONVERT_HINT = "must first be converted, with `palmetto merge INDEX -o NEW`, and uploaded again"


class RemoteStore(NativeStore):
    """It stays the version that was opened: a page that has changed on the server fails its checksum."""

    def __init__(self, path: RemotePath, content: dict[str, Any], manifest_size: int) -> None:
        super().__init__(path, content)
        self._manifest_size = manifest_size

    def count_bytes(self) -> int:
        entries = [shard.entry for shard in self.segments] + [attachment.entry for attachment in self.attachments]
        page_count = sum(entry["pages"] for entry in entries)
        return self._manifest_size + page_count * (PAGE_SIZE + CHECKSUM_SIZE)


def open_remote_store(path: RemotePath) -> RemoteStore:
    """Open the index whose directory, or whose manifest, is at `path`."""
    directory = path.parent if path.name == manifest.FILE_NAME else path
    try:
        data = (directory / manifest.FILE_NAME).read_bytes()
    except MissingFileError:
        data = b""
    # FORMAT is the string "palmettopy-index", which tells our manifest from another program's manifest.json.
    if manifest.FORMAT.encode() not in data:
        raise MissingFileError(
            f"{directory} is not an index: it has no {manifest.FILE_NAME} from palmettopy. Give the URL of an index's "
            "directory: a zip or tar archive must be downloaded and unpacked first. "
            f"A Java Palmetto index {_CONVERT_HINT}. If this is a corpus, run: palmetto index URL -o "
            "my.idx. If it is a Palmetto server, POST the topics to its /api/score, which scores as `palmetto score` "
            "does. (The client palmettopy.palmetto.Palmetto gives Java Palmetto's numbers, which can differ widely.)"
        )
    content = manifest.parse_manifest(directory, data)
    if content["store"] != "native":
        raise BadIndexError(f"{directory} is a Whoosh index. To be read by URL, it {_CONVERT_HINT}.")
    return RemoteStore(directory, content, len(data))
