"""Global positions: one coordinate for all tokens of a shard, so that a posting list is a single ascending sequence.

A shard is one file of the native index. Its documents are concatenated, and each is padded to a whole number of
**cells** of 16 positions, at least one:

    global_position = (cell_offsets[document] << CELL_BITS) + position

A document's **extent** is its last position plus 1. Only the extents are stored. The cell offsets, and the rank table
that maps a global position back to its document, are computed from them on first use.
"""

import numpy as np

from ...jit import Int32Array, Int64Array, helper, kernel
from ...jit.bits import count_ones

CELL_BITS = 4
MAX_CELLS = 2**31 - 1


@helper
def count_cells_for_extent(extent: int) -> int:
    return max(1, (extent + (1 << CELL_BITS) - 1) >> CELL_BITS)


@kernel
def _fill_cell_offsets(extents: Int32Array, cell_offsets: Int32Array) -> int:
    """Write the exclusive prefix sum of the documents' cell counts, and return the total, which may exceed int32."""
    cell_count = 0
    for document in range(len(extents)):
        cell_offsets[document] = cell_count
        cell_count += count_cells_for_extent(extents[document])
    cell_offsets[len(extents)] = cell_count
    return cell_count


def compute_cell_offsets(extents: Int32Array) -> Int32Array | None:
    """Return each document's first cell, followed by the total cell count, or None if that exceeds MAX_CELLS."""
    cell_offsets = np.empty(len(extents) + 1, np.int32)
    return cell_offsets if _fill_cell_offsets(extents, cell_offsets) <= MAX_CELLS else None


@kernel
def _fill_rank_table(cell_offsets: Int32Array, rank_table: Int64Array) -> int:
    """Set the start bits, then the ranks, of a zeroed `rank_table`: see `build_rank_table`."""
    for document in range(len(cell_offsets) - 1):
        rank_table[cell_offsets[document] >> 5] |= 1 << (cell_offsets[document] & 31)
    last_document = -1
    for index in range(len(rank_table)):
        start_bits = rank_table[index]
        rank_table[index] |= last_document << 32
        last_document += count_ones(start_bits)
    return 0


def build_rank_table(cell_offsets: Int32Array) -> Int64Array:
    """Return a bit vector of the cells in which a document starts, interleaved with its rank directory.

    Each int64 covers 32 cells. Its low half has their bits, and its high half is the last document that starts before
    them.
    """
    rank_table = np.zeros(int(cell_offsets[-1]) // 32 + 1, np.int64)
    _fill_rank_table(cell_offsets, rank_table)
    return rank_table


@helper
def find_document(rank_table: Int64Array, global_position: int) -> int:
    """Return the document that contains `global_position`, by a constant-time rank query."""
    cell = global_position >> CELL_BITS
    entry = rank_table[np.uint64(cell >> 5)]
    return (entry >> 32) + count_ones(entry << (63 - (cell & 31)))
