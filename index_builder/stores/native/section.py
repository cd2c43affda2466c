"""Read the term dictionary of one section sequentially, a range of blocks at a time.

A shard is one file of the native index, and a section is the inverted index of a range of its token offsets (global
positions). Its terms are front-coded in blocks of up to TERMS_PER_BLOCK. The block table has ROW_SIZE bytes per block.
"""

from typing import NamedTuple

import numpy as np

from ...jit import Int64Array, Int64Matrix
from ..page_checksums import ChecksummedFile
from ..protocol import BUFFER_FULL, CORRUPT, PackedTerms, TermFrequencyBatches
from .term_dictionary import ROW_SIZE, TERMS_PER_BLOCK, decode_terms

_BLOCK_BATCH_SIZE = 256


class DictionaryEntries(NamedTuple):
    """Terms in byte order. For each, its frequency, and the file offset in bits of its posting list."""

    terms: PackedTerms
    frequencies: Int64Array
    bit_offsets: Int64Array


class Section(NamedTuple):
    """A shard's file, and one row of its section table. The section covers `span` global positions."""

    file: ChecksummedFile
    first_position: int
    span: int
    block_count: int
    block_table_offset: int

    def read_block_table(self, first_block: int, stop_block: int) -> Int64Matrix:
        """Return (file offset of the entries, file offset in bits of the lists) for each block, and for their end."""
        start = self.block_table_offset + ROW_SIZE * first_block
        return self.file.read(start, start + ROW_SIZE * (stop_block - first_block + 1)).view(np.int64).reshape(-1, 2)

    def read_entries(self, first_block: int, stop_block: int) -> DictionaryEntries:
        """Decode the blocks `[first_block, stop_block)`. The posting lists are not read or verified."""
        file = self.file
        block_table = self.read_block_table(first_block, stop_block)
        # `file.read` verifies the pages' checksums, after downloading them if the file is remote.
        capacity = 2 * len(file.read(block_table[0, 0], block_table[-1, 0])) + 1
        block_count = stop_block - first_block
        row_offset = self.block_table_offset + ROW_SIZE * first_block
        offsets, frequencies, bit_offsets = np.empty((3, block_count * TERMS_PER_BLOCK + 1), np.int64)
        count = BUFFER_FULL
        while count == BUFFER_FULL:
            data = np.empty(capacity, np.uint8)
            # The result is the number of terms, or a status code: BUFFER_FULL if `data` lacks capacity, or CORRUPT.
            count = decode_terms(
                file.data,
                file.verified_pages,
                row_offset,
                block_count,
                self.span,
                data,
                offsets,
                frequencies,
                bit_offsets,
            )
            capacity *= 2
        if count == CORRUPT:
            raise file.make_corruption_error()
        terms = PackedTerms(data[: offsets[count]], offsets[: count + 1])
        return DictionaryEntries(terms, frequencies[:count], bit_offsets[:count])

    def iter_term_frequencies(self) -> TermFrequencyBatches:
        """Yield all terms in batches, with their frequencies in this section."""
        if self.file.is_remote:
            # Two rounds of requests, instead of two for each batch.
            self.file.read(*self.read_block_table(0, self.block_count)[[0, -1], 0])
        for first_block in range(0, self.block_count, _BLOCK_BATCH_SIZE):
            entries = self.read_entries(first_block, min(first_block + _BLOCK_BATCH_SIZE, self.block_count))
            yield entries.terms, entries.frequencies
