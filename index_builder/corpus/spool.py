"""Copy input that only one process can read into temporary files for the workers, split at record boundaries.

Such input is a pipe or a compressed stream, for instance. A record is the raw text of one document. A split describes
one temporary file to the worker that indexes it: the amount of input that it covers, its path and its SHA-256.
"""

import hashlib
import os
import pickle
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field
from pathlib import Path

from .blocks import SkippedRecords
from .formats.base import Reader
from .records import pack_blocks
from .sources import CorpusFile
from .splits import SpooledBlockSplit, SpooledTextSplit
from .streams import ChunkStream


@dataclass
class Spooler:
    """Copies one input into a series of temporary files in `directory`."""

    directory: Path
    capacities: Iterator[int]
    """The maximum size in bytes of each temporary file, not counting the rest of its last record."""
    get_position: Callable[[], int] = lambda: 0
    """Returns how far the input has been read."""
    input_size: int = 0
    """The input's final position, or 0 if that is unknown."""
    split_offsets: deque[int] = field(default_factory=deque)
    """Input positions at which a temporary file ends even if it has capacity left: the planned partition boundaries."""

    def spool_text(self, stream: ChunkStream, file: CorpusFile, reader: Reader) -> Iterator[SpooledTextSplit]:
        """Copy unparsed text. `reader.boundary` must be set: it is the pattern that matches between two records."""
        boundary = reader.boundary
        assert boundary
        line_count = 0

        def take_chunks(capacity: int) -> Iterator[bytes]:
            for chunk in stream:
                stream.unread(chunk[capacity:])
                yield chunk[:capacity]
                capacity -= len(chunk)
                if capacity <= 0 or self._is_past_split_offset():
                    break
            # Complete the last record.
            yield from stream.read_through(boundary)

        def count_lines(chunk: bytes) -> bytes:
            nonlocal line_count
            line_count += chunk.count(b"\n")
            return chunk

        preceding_lines = 0
        for size, path, digest in self._write_files(stream, lambda capacity: map(count_lines, take_chunks(capacity))):
            yield SpooledTextSplit(size, path, digest, file, reader, preceding_lines)
            preceding_lines = line_count

    def spool_records(self, records: Iterator[bytes], skipped: SkippedRecords) -> Iterator[SpooledBlockSplit]:
        """Copy parsed records, as pickled blocks of documents.

        Each record ends with a newline, and `records` yields fragments: several records, or a part of one. Their
        reader counts the bad records in `skipped`, which the last split reports.
        """
        stream = ChunkStream(records)

        def take_records(capacity: int) -> Iterator[bytes]:
            for fragment in stream:
                # A fragment may hold many records. Those beyond the capacity are left for the next file.
                if end := fragment.find(b"\n", max(0, capacity - 1), -1) + 1:
                    # Slicing loses the subclass of `bytes` that marks a record as already tokenized.
                    stream.unread(type(fragment)(fragment[end:]))
                    fragment = type(fragment)(fragment[:end])
                yield fragment
                capacity -= len(fragment)
                if (capacity <= 0 or self._is_past_split_offset()) and fragment.endswith(b"\n"):
                    return

        for size, path, digest in self._write_files(
            stream, lambda capacity: map(pickle.dumps, pack_blocks(take_records(capacity)))
        ):
            yield SpooledBlockSplit(size, path, digest, SkippedRecords() if stream.peek() else skipped)

    def _is_past_split_offset(self) -> bool:
        return bool(self.split_offsets) and self.get_position() >= self.split_offsets[0]

    def _write_files(
        self, stream: ChunkStream, take_content: Callable[[int], Iterable[bytes]]
    ) -> Iterator[tuple[int, Path, str]]:
        """Write `take_content(capacity)` to one file after another until `stream` ends.

        Yield the amount of input that each file covers, its path, and its SHA-256.
        """
        self.directory.mkdir(parents=True, exist_ok=True)
        position = 0
        for capacity in self.capacities:
            path = self.directory / f"{os.urandom(8).hex()}.spool"
            digest = hashlib.sha256()
            with path.open("xb") as file:
                for chunk in take_content(capacity):
                    digest.update(chunk)
                    file.write(chunk)
            is_last = not stream.peek()
            while self._is_past_split_offset():
                self.split_offsets.popleft()
            previous_position = position
            position = self.input_size if self.input_size and is_last else self.get_position()
            yield position - previous_position, path, digest.hexdigest()
            if is_last:
                return
