"""The Whoosh store: a Whoosh index with a palmettopy manifest.

Whoosh unpickles the files that it opens, and a pickle can run code. This reader therefore uses neither Whoosh nor
pickle: it parses terms and postings in the one encoding that `writer` produces, and only checksums the other files.
"""

from pathlib import Path
from typing import Any

import numpy as np

from ...errors import BadIndexError
from ...utils import manifest
from ..manifest_store import ManifestStore
from ..protocol import compute_length_histogram
from . import files
from .segment import WhooshSegment


class WhooshStore(ManifestStore):
    kind = "whoosh"
    path: Path

    def __init__(self, path: Path, content: dict[str, Any]) -> None:
        self.path = path
        self._manifest = content
        self._generation = int(content["generation"])
        self._require_no_whoosh_commits()
        segments = self._open_segments()
        self.segments = segments
        mapped_files = [file for segment in segments for file in (segment.terms_file, segment.postings_file)]
        super().__init__(path, content, mapped_files)

    def verify(self) -> None:
        self._require_no_whoosh_commits()
        super().verify()
        # Opening again also verifies the files that have no page checksums.
        for segment in self._open_segments():
            segment.verify()
        if not np.array_equal(compute_length_histogram(self.segments), self.histogram):
            raise manifest.make_corrupt_index_error(
                self.path / manifest.FILE_NAME, "its histogram does not match the document lengths"
            )

    def _open_segments(self) -> list[WhooshSegment]:
        """Check every file's size and CRC. Only the term and postings files stay mapped."""
        checksums = self._manifest["checksums"]
        entries = self._manifest["segments"]
        segment_names = [files.format_segment_name(self._generation, number) for number in range(len(entries))]
        file_names = {name + suffix for name in segment_names for suffix in files.SEGMENT_SUFFIXES}
        file_names.add(files.format_toc_name(self._generation))
        if not segment_names or file_names != set(self._manifest["files"]):
            raise manifest.make_corrupt_index_error(
                self.path / manifest.FILE_NAME, "its file list does not match its segments"
            )
        all_files = (files.open_checksummed_file(self.path / name, checksums[name]) for name in sorted(file_names))
        # `verified_pages` has a flag per checksummed page, so it is empty except for the term and postings files.
        paged_files = {file.path.name: file for file in all_files if len(file.verified_pages)}
        return [
            WhooshSegment(paged_files[name + files.TERMS_SUFFIX], paged_files[name + files.POSTINGS_SUFFIX], entry)
            for name, entry in zip(segment_names, entries, strict=True)
        ]

    def _require_no_whoosh_commits(self) -> None:
        """Reject an index that Whoosh has modified. A commit adds a generation, and may keep the previous one."""
        # A generation is the number of a table of contents file. palmettopy writes multiples of GENERATION_STEP, and
        # each Whoosh commit adds 1.
        generations = files.list_generations(self.path)
        own_generation = self._generation if self._generation in generations else 0
        if any(generation > own_generation and generation % files.GENERATION_STEP for generation in generations):
            raise BadIndexError(
                f"{self.path} was changed with Whoosh after palmettopy built it, so its documents may differ from its "
                "manifest. Copy the original index into an empty directory, or rebuild it with --overwrite."
            )
