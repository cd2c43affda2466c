"""Divide a corpus into partitions of equal size: as few as possible, but enough to keep every worker busy.

A partition is one worker's task, and becomes one shard of the index. It is a list of splits, each a file or a range of
one. Input that cannot be read from the middle is spooled: this process copies it to temporary files, one for each
split.
"""

import math
import os
from collections import deque
from collections.abc import Iterator
from itertools import count, islice, pairwise, repeat
from pathlib import Path
from typing import NamedTuple

from ..utils.tables import PARQUET_MAGIC
from .blocks import SkippedRecords
from .formats.detection import select_reader
from .formats.parquet import ParquetReader
from .formats.plain import FileReader
from .options import ReadOptions
from .records import BadRecordHandler
from .sources import CorpusFile
from .splits import ByteRangeSplit, FileSplit, InputSplit, Partition, RowRangeSplit, SpooledSplit
from .spool import Spooler
from .streams import open_bytes, open_text

MAX_PARTITION_BYTES = 160 << 20
_MIN_PARTITION_BYTES = 16 << 20
_BZIP2_COST = 8
_MIN_BZIP2_SPLIT_BYTES = 1 << 18
"""About one compressed block. Smaller splits would mostly be empty."""
_SNAP_FRACTION = 1 / 16
"""A partition boundary within this fraction of a partition from the end of a file moves to that end."""
_FILE_OVERHEAD_BYTES = 4096
"""Opening a file takes as long as indexing this much text."""
_READ_AHEAD_BYTES = 4 << 20
"""A worker reads past its split to finish the last record, so this much more is downloaded for it."""
_PYARROW_BYTES = 70_000_000
"""The memory that reading Parquet adds to a process."""


class _FileProfile(NamedTuple):
    """An estimate for all files with one suffix."""

    text_per_byte: float = 0
    cost: int = 1
    """The time to index a byte of its text, relative to plain text."""


def partition_files(
    files: list[CorpusFile], options: ReadOptions, spool_directory: Path, worker_count: int, max_bytes: int
) -> Iterator[Partition]:
    """Concatenate the files, weighted by their estimated text, and split the result at equal intervals.

    Positions and lengths are in units of one partition, so the boundaries lie at the integers.
    """
    weights, partition_count = _estimate_workload(files, options, worker_count, max_bytes)
    text_bytes = sum(weights) / partition_count
    splits: list[InputSplit] = []
    index = 0
    start = 0.0
    for file, weight in zip(files, weights, strict=True):
        length = weight / text_bytes
        boundaries = range(index + 1, math.ceil(start + length - _SNAP_FRACTION))
        offsets = sorted({int((boundary - start) / length * file.size) for boundary in boundaries} - {0})
        # The maximum size in bytes of each temporary file, if the input must be spooled.
        capacities = generate_capacities(worker_count, max_bytes) if file.is_pipe else repeat(max_bytes * 5 // 4)
        offset = 0
        for split in _split_file(file, options, offsets, length, Spooler(spool_directory, capacities)):
            splits.append(split)
            # `size` counts bytes of the stored file, before decompression.
            offset += split.size
            if file.download:
                file.download.fetch_to(offset + _READ_AHEAD_BYTES)
            position = start + length * (offset / file.size if file.size else 1)
            next_index = min(partition_count - 1, int(position + _SNAP_FRACTION))
            if next_index > index or isinstance(split, SpooledSplit):
                yield Partition(splits, options.skip_bad, text_bytes)
                splits = []
                index = next_index
        start += length
    if splits:
        yield Partition(splits, options.skip_bad, text_bytes)


def estimate_library_bytes(files: list[CorpusFile], addresses: list[str]) -> int:
    """Return the memory in each process that the readers of `files` and `addresses` need beyond plain text's."""
    for file in _select_samples(files).values():
        with open_bytes(file) as raw:
            if raw.read(len(PARQUET_MAGIC)) == PARQUET_MAGIC:
                return _PYARROW_BYTES
    return _PYARROW_BYTES if any(".parquet" in address for address in addresses) else 0


def _select_samples(files: list[CorpusFile]) -> dict[str, CorpusFile]:
    """Return the largest file with each suffix."""
    return {_get_suffix(file): file for file in sorted(files, key=lambda file: file.size) if file.size}


def _estimate_workload(
    files: list[CorpusFile], options: ReadOptions, worker_count: int, max_bytes: int
) -> tuple[list[float], int]:
    """Return the estimated bytes of text in each file, and the number of partitions.

    That number is a multiple of `worker_count`, unless that would make partitions too small.
    """
    profiles = {suffix: _profile_file(file, options) for suffix, file in _select_samples(files).items()}
    weights = []
    total_cost = 0.0
    for file in files:
        profile = profiles.get(_get_suffix(file), _FileProfile())
        weights.append(file.size * profile.text_per_byte + _FILE_OVERHEAD_BYTES)
        total_cost += weights[-1] * profile.cost
    min_count = math.ceil(sum(weights) / max_bytes)
    balanced_count = math.ceil(min_count / worker_count) * worker_count
    return weights, max(1, min_count, min(balanced_count, int(total_cost / _MIN_PARTITION_BYTES)))


def _split_file(
    file: CorpusFile, options: ReadOptions, offsets: list[int], length: float, spooler: Spooler
) -> Iterator[InputSplit]:
    """Split a file that fills `length` partitions near `offsets`, by the cheapest method that its format allows."""
    if not offsets and not file.is_pipe:
        yield FileSplit(file.size, file, options)
        return
    ranges = pairwise([0, *offsets, file.size])
    with open_text(file, options.encoding) as text:
        reader = select_reader(file, text.stream.peek(), options)
        # `is_plain` means uncompressed. bzip2 can be decompressed from the start of any of its blocks.
        is_seekable = text.is_plain or (text.is_bzip2 and file.size / length >= _MIN_BZIP2_SPLIT_BYTES)
        # The spooler ends a temporary file whenever `get_position()`, the number of stored bytes read, passes one of
        # `split_offsets`. The last temporary file covers the input up to `input_size`.
        spooler.get_position = text.get_position
        spooler.input_size = file.size
        spooler.split_offsets = deque(offsets)
        # `reader.boundary` is a pattern for the end of a record, or None if the format must be parsed from its start. A
        # `FileReader` reads the whole file as one document, which cannot be split.
        if isinstance(reader, ParquetReader):
            for start, end in ranges:
                yield RowRangeSplit(end - start, file, reader, start, end)
        elif reader.boundary and is_seekable and text.is_utf8 and not file.is_pipe:
            for start, end in ranges:
                yield ByteRangeSplit(end - start, file, reader, start, end, text.is_bzip2)
        elif not file.is_pipe and (length <= 1 or isinstance(reader, FileReader)):
            yield FileSplit(file.size, file, options)
        elif reader.boundary:
            yield from spooler.spool_text(text.stream, file, reader)
        else:
            handler = BadRecordHandler(options.skip_bad, SkippedRecords(), f"{file.name}, line")
            yield from spooler.spool_records(reader.read_records(text.stream, handler), handler.skipped)


def _profile_file(file: CorpusFile, options: ReadOptions) -> _FileProfile:
    with open_text(file, options.encoding) as text:
        reader = select_reader(file, text.stream.peek(), options)
        if isinstance(reader, ParquetReader):
            with reader.open_column(file) as column:
                return _FileProfile(
                    sum(map(column.estimate_text_bytes, range(column.table.num_row_groups))) / file.size
                )
        # Decompressors read ahead, so a short sample would mislead. But a long sample of bzip2 takes too long.
        # A chunk is about 1 MiB of text.
        chunk_count = 1 if text.is_plain else 4 if text.is_bzip2 else 8
        # `text_fraction` is the format's typical ratio of document text to file content, which includes markup.
        text_bytes = reader.text_fraction * sum(map(len, islice(text.stream, chunk_count)))
        return _FileProfile(text_bytes / text.get_position(), _BZIP2_COST if text.is_bzip2 else 1)


def _get_suffix(file: CorpusFile) -> str:
    return os.path.splitext(file.name)[1]


def generate_capacities(worker_count: int, max_bytes: int) -> Iterator[int]:
    """Yield partition sizes for input of unknown length. They start small, so that every worker soon has one."""
    return (min(max_bytes, 2 * _MIN_PARTITION_BYTES << index // worker_count) for index in count())
