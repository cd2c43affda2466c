"""Input splits, of which partitions consist: whole files, byte ranges, row ranges, and spooled temporary files.

A record is one input row as a line of UTF-8. A boundary is a match of the format's pattern for the end of a record.
Spooled files hold input that only the main process can read, such as a pipe.
"""

import hashlib
import pickle
import sys
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from functools import cache, partial
from itertools import chain
from pathlib import Path
from typing import BinaryIO

from . import bzip2
from .blocks import BLOCK_BYTES, Block, SkippedRecords
from .formats.base import Reader
from .formats.detection import select_reader
from .formats.parquet import ParquetReader
from .options import ReadOptions
from .records import BadRecordHandler, encode_entries, pack_blocks, unpack_block
from .sources import CorpusFile
from .streams import MAX_BOUNDARY_BYTES, ChunkStream, normalize_chunks, open_bytes, open_text

# A line number requires reading everything before it. Beyond these offsets, messages count from the split's start.
_MAX_LINE_SCAN_BYTES = 1 << 30
_MAX_LINE_SCAN_BZIP2_BYTES = 32 << 20


@dataclass(frozen=True)
class InputSplit:
    """Consecutive whole records. The repr of a split identifies those records."""

    size: int = field(repr=False)
    """Its contribution to the progress total: bytes of the stored file or, with --limit, documents."""

    def read_records(self, handler: BadRecordHandler) -> Iterator[bytes]:
        """Yield the records, in byte strings that hold several of them or a part of one."""
        raise NotImplementedError


@dataclass(frozen=True)
class Partition:
    """Consecutive splits that become one shard. Small when pickled, and readable by any process."""

    splits: list[InputSplit]
    skip_bad: bool | None
    text_bytes: float = field(repr=False)
    """An estimate of the records' total length, by which progress is interpolated."""

    @property
    def identity(self) -> str:
        """Equal in two builds only if the partition yields the same records in both, so its shard can be reused."""
        return hashlib.sha256(repr(self).encode()).hexdigest()

    def iter_blocks(self, skipped: SkippedRecords) -> Iterator[Block]:
        """Yield the records in bounded memory. The last block is empty, and reports the remaining progress."""
        handler = BadRecordHandler(self.skip_bad, skipped)
        remaining_size = sum(split.size for split in self.splits)
        size_per_byte = remaining_size / self.text_bytes
        for block in pack_blocks(chain.from_iterable(split.read_records(handler) for split in self.splits)):
            progress = min(remaining_size, int(len(block.data) * size_per_byte))
            remaining_size -= progress
            yield replace(block, progress=progress)
        yield Block(b"", progress=remaining_size)

    def release(self) -> None:
        """Delete the partition's temporary files, once its shard is finished."""
        for split in self.splits:
            if isinstance(split, SpooledSplit):
                split.path.unlink(missing_ok=True)


@dataclass(frozen=True)
class FileSplit(InputSplit):
    """A whole file, whose format is detected by the process that reads it."""

    file: CorpusFile
    options: ReadOptions

    def read_records(self, handler: BadRecordHandler) -> Iterator[bytes]:
        with open_text(self.file, self.options.encoding) as text:
            reader = select_reader(self.file, text.stream.peek(), self.options)
            if isinstance(reader, ParquetReader):
                yield from RowRangeSplit(self.size, self.file, reader, start=0, end=self.size).read_records(handler)
            else:
                yield from reader.read_records(text.stream, handler.with_location(f"{self.file.name}, line"))


@dataclass(frozen=True)
class RowRangeSplit(InputSplit):
    """The same fraction of a Parquet file's rows as the range from `start` to `end` is of its bytes."""

    file: CorpusFile
    reader: ParquetReader
    start: int
    end: int

    def read_records(self, handler: BadRecordHandler) -> Iterator[bytes]:
        handler = handler.with_location(f"{self.file.name}, row")
        with self.reader.open_column(self.file) as column:
            row_count = column.table.metadata.num_rows
            rows = range(row_count * self.start // self.file.size, row_count * self.end // self.file.size)
            entries = enumerate(column.iter_rows(rows), rows.start + 1)
            yield from encode_entries(entries, column.parse_row, handler, column.has_sentence_lists())


@dataclass(frozen=True)
class ByteRangeSplit(InputSplit):
    """The records of a plain or bzip2 file, from the first boundary after `start` to the first one after `end`."""

    file: CorpusFile
    reader: Reader
    start: int
    end: int
    is_bzip2: bool

    def read_records(self, handler: BadRecordHandler) -> Iterator[bytes]:
        max_start = _MAX_LINE_SCAN_BZIP2_BYTES if self.is_bzip2 else _MAX_LINE_SCAN_BYTES
        if self.start > max_start and (self.is_bzip2 or handler.skip_bad):
            handler = handler.with_location(f"{self.file.name}, after byte {self.start:,}, line")
        else:
            handler = handler.with_location(f"{self.file.name}, line", cache(self._count_preceding_lines))
        # A header lies in the file's first block, so beyond that any large line count will do.
        # `adapt_to_split` uses the count to skip only the header lines that lie within this split.
        reader = self.reader.adapt_to_split(
            self._count_preceding_lines if self.start < BLOCK_BYTES else lambda: sys.maxsize
        )
        return reader.read_records(ChunkStream(self._read_text()), handler)

    def _count_preceding_lines(self) -> int:
        preceding_text = replace(self, start=0, end=self.start)._read_text()
        return sum(chunk.count(b"\n") for chunk in preceding_text) if self.start else 0

    def _read_text(self) -> Iterator[bytes]:
        """Yield the decompressed text of the split's records, with normalized line ends."""
        boundary = self.reader.boundary
        assert boundary
        bytes_in_range = 0

        def read_through_last_record(chunks: Iterator[tuple[int, bytes]]) -> Iterator[bytes]:
            nonlocal bytes_in_range
            for offset, chunk in chunks:
                if offset >= self.end:
                    yield from ChunkStream(chain([chunk], (chunk for _, chunk in chunks))).read_through(boundary)
                    return
                bytes_in_range += len(chunk)
                yield chunk

        with open_bytes(self.file) as raw:
            # Both yield (offset in the stored file, chunk). For bzip2, that is the start of the compressed block.
            chunks = bzip2.decompress_from(raw, self.start, self.file) if self.is_bzip2 else self._read_chunks(raw)
            stream = ChunkStream(read_through_last_record(chunks))
            skipped_bytes = 0
            # Skip through the first boundary: that text belongs to the previous split. MAX_BOUNDARY_BYTES is the
            # maximum length of a boundary.
            for part in stream.read_through(boundary) if self.start else ():
                skipped_bytes += len(part)
                if skipped_bytes > bytes_in_range + MAX_BOUNDARY_BYTES:  # The whole range is inside an earlier record.
                    return
            yield from normalize_chunks(stream, is_file_start=not self.start)

    def _read_chunks(self, raw: BinaryIO) -> Iterator[tuple[int, bytes]]:
        """Yield (offset, chunk) from `start` to the end of a plain file. No chunk spans `end`."""
        offset = raw.seek(self.start)
        while chunk := raw.read(min(BLOCK_BYTES, self.end - offset) if offset < self.end else 1 << 16):
            yield offset, chunk
            offset += len(chunk)


@dataclass(frozen=True)
class SpooledSplit(InputSplit):
    """A temporary file that `Spooler` wrote. `digest` is the SHA-256 of its content."""

    path: Path = field(repr=False)
    digest: str


@dataclass(frozen=True)
class SpooledTextSplit(SpooledSplit):
    """Part of a file's decoded text, still in the file's format."""

    file: CorpusFile = field(repr=False)
    reader: Reader
    preceding_lines: int

    def read_records(self, handler: BadRecordHandler) -> Iterator[bytes]:
        with self.path.open("rb") as file:
            handler = handler.with_location(f"{self.file.name}, line", lambda: self.preceding_lines)
            reader = self.reader.adapt_to_split(lambda: self.preceding_lines)
            yield from reader.read_records(ChunkStream(iter(partial(file.read, BLOCK_BYTES), b"")), handler)


@dataclass(frozen=True)
class SpooledBlockSplit(SpooledSplit):
    """Pickled blocks of records that the main process has parsed, with the bad records that it skipped."""

    skipped: SkippedRecords

    def read_records(self, handler: BadRecordHandler) -> Iterator[bytes]:
        handler.skipped.add(self.skipped.examples, self.skipped.count)
        with self.path.open("rb") as file:
            while file.peek():
                yield from unpack_block(pickle.load(file))
