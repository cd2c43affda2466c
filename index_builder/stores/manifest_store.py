"""The base class of the native and Whoosh stores, whose metadata is in `manifest.json`.

Attachments are files with data other than postings, such as stored texts. Origins describe each build's input.
`missing` names what the index lacks for counting windows, if anything. `empty_rows` encodes the input rows that are not
documents, and `histogram` has the document count for each length.
"""

import hashlib
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from ..analysis import Analysis
from ..utils import manifest
from ..utils.remote_path import IndexPath
from .attachments import Attachment
from .mapped_file import MappedFile
from .origins import read_origins
from .protocol import Store


class ManifestStore(Store):
    """`content` is the parsed manifest, and `mapped_files` are the files that the segments keep open."""

    def __init__(self, path: IndexPath, content: dict[str, Any], mapped_files: Sequence[MappedFile]) -> None:
        names = [manifest.FILE_NAME, *manifest.list_files(content)]
        super().__init__(path, [path / name for name in names] if isinstance(path, Path) else [], mapped_files)
        self.attachments = [Attachment(path / entry["file"], entry) for entry in content.get("attachments", ())]
        self.origins = read_origins(content)
        self.analysis = content["analysis"]
        # Validate the recorded analysis settings: this raises if they have unknown keys or values of the wrong type.
        hash(Analysis(**(self.analysis or {})))
        self.missing_data = content["missing"]
        self.empty_rows = content.get("empty_rows", ())
        # The manifest has all lengths and then all counts. The result has rows of (length, document count).
        self.histogram = np.array(content["histogram"], np.int64).reshape(2, -1).T
        # The manifest contains a checksum of every other file, so its hash identifies the whole index.
        self.fingerprint = hashlib.sha256(repr(content).encode()).hexdigest()[:16]

    def verify(self) -> None:
        self.require_unchanged()
        for attachment in self.attachments:
            attachment.file.verify()
