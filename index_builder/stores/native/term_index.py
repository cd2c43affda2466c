"""A section's term index: the first term of every 16th dictionary block. It is new in format 3.

A shard (an index file) has sections, each the inverted index of a range of documents. A section's dictionary is its
sorted terms in blocks, and its block table has a row of two int64 for each block and for the end. The first int64 is
the block's offset in the file.

    term index   int64 offset of each term and of the end, counted from the first term; then the terms' bytes

It follows the block table, and a shard's manifest key `term_indexes` has its start and stop for each section. It
narrows a look-up to 16 blocks before any block is read. So a remote reader needs two round trips for all its terms,
where a binary search would need two for each level. A local reader does not use it.
"""

import bisect
import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from ...jit import Int64Array, Int64Matrix
from ..page_checksums import ChecksummedFile
from ..protocol import PackedTerms
from .section import Section
from .term_dictionary import ROW_SIZE

BLOCKS_PER_TERM = 16


class SearchWindows(NamedTuple):
    """In section s, term i can only be in the `block_counts[s]` blocks that start at `first_blocks[s, i]`."""

    first_blocks: Int64Matrix
    block_counts: Int64Array


def encode_term_index(terms: Sequence[bytes]) -> bytes:
    packed = PackedTerms.from_terms(terms)
    return packed.offsets.tobytes() + packed.data.tobytes()


class TermIndex:
    """The term indexes of a shard's `sections`, at `byte_ranges`. Without those, all blocks must be searched."""

    def __init__(self, file: ChecksummedFile, sections: list[Section], byte_ranges: list[list[int]] | None) -> None:
        self._file = file
        self._sections = sections
        self._block_counts = np.array([section.block_count for section in sections], np.int64)
        self._terms_by_section: list[list[bytes]] = [[] for _ in sections]
        if byte_ranges:
            # `verify_ranges` downloads the (start, stop) byte ranges concurrently, and verifies their checksums.
            file.verify_ranges(np.array(byte_ranges, np.int64))
            self._terms_by_section = [
                self._read_terms(section, start, stop)
                for section, (start, stop) in zip(sections, byte_ranges, strict=True)
            ]
            self._block_counts = self._block_counts.clip(max=BLOCKS_PER_TERM)

    def _read_terms(self, section: Section, start: int, stop: int) -> list[bytes]:
        data_start = start + 8 * (math.ceil(section.block_count / BLOCKS_PER_TERM) + 1)
        return list(PackedTerms(self._file.read(data_start, stop), self._file.read(start, data_start).view(np.int64)))

    def fetch_windows(self, terms: PackedTerms) -> SearchWindows:
        """Return the blocks in which to search for `terms`, after reading their table rows and then their entries."""
        term_list = list(terms)
        first_blocks = np.empty((len(self._sections), len(terms)), np.int64)
        row_ranges = []
        for index, section in enumerate(self._sections):
            block_count = int(self._block_counts[index])
            ranks = np.array([bisect.bisect_right(self._terms_by_section[index], term) for term in term_list])
            first_blocks[index] = ((ranks - 1) * BLOCKS_PER_TERM).clip(0, section.block_count - block_count)
            starts = section.block_table_offset + ROW_SIZE * np.unique(first_blocks[index])
            row_ranges += [(start, start + ROW_SIZE * (block_count + 1)) for start in starts.tolist()]
        if row_ranges:
            self._file.verify_ranges(np.array(row_ranges, np.int64))
            # `table[-2]` is the offset in the last row, at which the window's last block ends.
            tables = (self._file.data[start:stop].view(np.int64) for start, stop in row_ranges)
            self._file.verify_ranges(np.array([(table[0], table[-2]) for table in tables], np.int64))
        return SearchWindows(first_blocks, self._block_counts)
