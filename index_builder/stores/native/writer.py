"""Write one shard file: the inverted index of a range of documents.

    shard    sections, int32 length per document, int32 extent per document if they differ, page checksums
    section  posting lists (`elias_fano`), dictionary entries and block table (`term_dictionary`), `term_index`

Every part before the checksums starts at a multiple of 8 bytes, and integers are little-endian.

A **section** is the inverted index of as much text as the builder held in memory at once, like a run in an external
sort. It may end in the middle of a document. The only invariant is that each term's global positions ascend from one
section to the next. A **global position** is a token's offset in the shard's concatenated, padded documents. A
document's **extent** is its last position plus 1.
"""

import os
import shutil
import tempfile
from collections.abc import Callable, Iterable
from typing import Any, BinaryIO, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ...jit import Int32Array, Int64Array, Int64Matrix, UInt8Array
from ..page_checksums import seal_file
from .elias_fano import allocate_lists, encode_positions
from .term_dictionary import MAX_ENTRY_OVERHEAD, TERMS_PER_BLOCK, encode_terms
from .term_index import BLOCKS_PER_TERM, encode_term_index

SUFFIX = ".shard"
_MAX_BUFFERED_BYTES = 1 << 24


class TermStrings(NamedTuple):
    """The term with id i is `data[starts[i]:starts[i] + sizes[i]]`."""

    data: UInt8Array
    starts: Int64Array
    sizes: Int64Array

    def get_term(self, term_id: int) -> bytes:
        return self.data[self.starts[term_id] :][: self.sizes[term_id]].tobytes()


class EncodedTerms(NamedTuple):
    """A range of a section's terms. The offsets in `block_table` are relative to the other two arrays."""

    posting_lists: Int64Array
    entries: UInt8Array
    block_table: Int64Matrix
    first_terms: TermStrings
    """The first term of each block."""


def encode_term_range(
    terms: TermStrings,
    sorted_term_ids: Int64Array,
    frequencies: Int64Array,
    span: int,
    write_lists: Callable[[Int64Matrix, Int64Array], None],
) -> EncodedTerms:
    """Encode the terms in `sorted_term_ids` for a section of `span` positions.

    `write_lists(write_cursors, output)` must append `frequencies[term id]` positions to each term's list, with the
    kernels of `elias_fano`.
    """
    # By term id, the write positions in the lower and upper bits of its Elias-Fano list. `allocate_lists` sets them,
    # and returns the size of all lists in bits.
    write_cursors = np.empty((len(frequencies), 2), np.int64)
    posting_lists = np.zeros(allocate_lists(sorted_term_ids, frequencies, span, write_cursors) // 64 + 2, np.int64)
    write_lists(write_cursors, posting_lists)
    del write_cursors

    # A row per dictionary block, and one for the end: (byte offset in `entries`, bit offset in `posting_lists`).
    block_table = np.empty((-(-len(sorted_term_ids) // TERMS_PER_BLOCK) + 1, 2), np.int64)
    entries = np.empty(len(terms.data) + MAX_ENTRY_OVERHEAD * len(sorted_term_ids), np.uint8)
    entries_size = encode_terms(
        terms.data, terms.starts, terms.sizes, sorted_term_ids, frequencies, span, entries, block_table
    )
    first_term_ids = sorted_term_ids[::TERMS_PER_BLOCK]
    first_terms = TermStrings(terms.data, terms.starts[first_term_ids], terms.sizes[first_term_ids])
    return EncodedTerms(posting_lists, entries[:entries_size], block_table, first_terms)


class ShardWriter:
    """Call `add_section` or `write_section` for each section, then `finish`. `file` must be readable too."""

    def __init__(self, file: BinaryIO) -> None:
        self._file = file
        self._sections: list[list[int]] = []
        self._term_index_ranges: list[list[int]] = []

    def add_section(
        self,
        terms: TermStrings,
        sorted_term_ids: Int64Array,
        frequencies: Int64Array,
        global_positions: range,
        token_batches: Iterable[tuple[Int32Array, Int64Array]],
    ) -> None:
        """Write the posting lists and the term dictionary of one section.

        Args:
            terms: The terms' bytes, by term id.
            sorted_term_ids: The ids of the terms to write, in byte order of the terms.
            frequencies: By term id, exactly how often the term occurs in `token_batches`.
            global_positions: The range that the section covers.
            token_batches: Pairs of arrays: term ids, and their positions relative to `global_positions.start`. Each
                term's positions must ascend.
        """

        def write_lists(write_cursors: Int64Matrix, output: Int64Array) -> None:
            for term_ids, positions in token_batches:
                encode_positions(term_ids, positions, write_cursors, output)

        encoded = encode_term_range(terms, sorted_term_ids, frequencies, len(global_positions), write_lists)
        self.write_section(global_positions, [encoded])

    def write_section(self, global_positions: range, term_ranges: Iterable[EncodedTerms]) -> None:
        """Write one section from consecutive ranges of its terms. A section without terms is left out."""
        block_tables = []
        indexed_terms: list[bytes] = []
        block_count = 0
        with tempfile.SpooledTemporaryFile(_MAX_BUFFERED_BYTES, dir=os.path.dirname(self._file.name)) as entries:
            for term_range in term_ranges:
                if len(term_range.entries):
                    lists_offset = self._write_aligned(term_range.posting_lists)
                    block_tables.append(np.add(term_range.block_table, (entries.tell(), 8 * lists_offset)))
                    entries.write(term_range.entries.data)
                    blocks = range(len(term_range.block_table) - 1)
                    # The term index, which remote readers use, has the first term of every BLOCKS_PER_TERM-th block.
                    indexed_blocks = blocks[-block_count % BLOCKS_PER_TERM :: BLOCKS_PER_TERM]
                    indexed_terms += map(term_range.first_terms.get_term, indexed_blocks)
                    block_count += len(blocks)
            if not block_tables:
                return
            entries_offset = self._write_aligned(np.empty(0))
            entries.seek(0)
            shutil.copyfileobj(entries, self._file)
        # Each range's table ends with a row for its end, which the first row of the next range replaces.
        block_table = np.concatenate([*(table[:-1] for table in block_tables), block_tables[-1][-1:]])
        block_table[:, 0] += entries_offset
        block_table_offset = self._write_aligned(block_table)
        self._sections.append([global_positions.start, len(global_positions), block_count, block_table_offset])
        term_index_offset = self._write_aligned(np.frombuffer(encode_term_index(indexed_terms), np.uint8))
        self._term_index_ranges.append([term_index_offset, self._file.tell()])

    def finish(self, length_batches: Iterable[Int32Array], extents: Int32Array | None = None) -> dict[str, Any]:
        """Complete the file, and return its manifest entry. `extents` defaults to the document lengths."""
        lengths_offset = self._write_aligned(np.empty(0))
        document_count = 0
        for lengths in length_batches:
            self._file.write(lengths.data)
            document_count += len(lengths)
        extents_offset = lengths_offset if extents is None else self._write_aligned(extents)
        # These keys are part of the index format.
        return {
            # Appends the page checksums, syncs the file, and gives the keys `pages` and `checksum`.
            **seal_file(self._file),
            "documents": document_count,
            "lengths_at": lengths_offset,
            "extents_at": extents_offset,
            "runs": self._sections,
            "term_indexes": self._term_index_ranges,
        }

    def _write_aligned(self, array: NDArray[Any]) -> int:
        """Append `array` at the next multiple of 8 bytes, and return that offset."""
        self._file.write(bytes(-self._file.tell() % 8))
        offset = self._file.tell()
        self._file.write(array.data)
        return offset
