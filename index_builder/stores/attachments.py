"""Attachments: checksummed files of an index that hold something other than postings.

The manifest key `attachments` lists them in order. An entry has `kind`, `file`, `pages` and `checksum` (see
`page_checksums.seal_file`), and whatever else its kind needs. The module that owns a kind specifies the content.
Merging and appending concatenate these lists and never rewrite a file, so no attachment may depend on its neighbors.
One that is about a range of documents has the key `first_document`, which they update in the manifest.
"""

from functools import cached_property
from typing import Any

from ..utils.remote_path import IndexPath
from .page_checksums import ChecksummedFile
from .remote_file import open_index_file

ATTACHMENT_SUFFIX = ".data"


def shift_entry(entry: dict[str, Any], document_count: int) -> dict[str, Any]:
    """Return an attachment's `entry` for an index in which `document_count` more documents precede its own."""
    return entry | {"first_document": entry["first_document"] + document_count} if "first_document" in entry else entry


class Attachment:
    """One attachment at `path`, with its manifest `entry`. The file is opened on first use."""

    def __init__(self, path: IndexPath, entry: dict[str, Any]) -> None:
        self.path = path
        self.entry = entry

    @cached_property
    def file(self) -> ChecksummedFile:
        # The file is local or remote. `pages` is its page count, and `checksum` the CRC-32 of its page checksums.
        return open_index_file(self.path, self.entry)

    def close(self) -> None:
        if "file" in vars(self):
            self.file.close()
