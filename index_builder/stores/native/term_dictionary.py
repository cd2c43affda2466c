"""A section's term dictionary: its terms in byte order, front-coded in blocks of up to 32, and found by binary search.

    dictionary   entries, block table
    entry        varint prefix size, varint suffix size, suffix, varint frequency
    block table  one row per block, and a last row for the end
    row          int64 file offset of the block, int64 file offset in bits of its first term's posting list

The prefix is shared with the previous term, and is empty for the first term of a block. A varint has 7 bits per byte,
least significant first, with the top bit set if another byte follows. A posting list's size follows from its term's
frequency and from `span`, the section's number of token positions, so entries need no pointers.

A section is a self-contained inverted index within a shard file. In the kernels, `data` is that whole file, and
`verified_pages` flags the pages whose checksums have been checked.

`sections` has a row per section, with the columns SPAN and BLOCK_TABLE_OFFSET (a file offset). `verify_range` checks a
byte range's bounds and checksums, and `is_range_verified` only reads the flags. `load_word` reads a little-endian
int64. BUFFER_FULL and CORRUPT are negative status codes.
"""

from ...jit import Int64Array, Int64Matrix, Int64Tensor, UInt8Array, helper, kernel
from ...jit.bits import load_word, prefetch
from ...jit.byte_arrays import compare_bytes, compute_sort_prefix, count_common_prefix, read_varint
from ..page_checksums import is_range_verified, verify_range
from ..protocol import BUFFER_FULL, CORRUPT, OK
from .elias_fano import (
    BIT_OFFSET,
    BLOCK_TABLE_OFFSET,
    POSTING_COUNT,
    SPAN,
    compute_list_bits,
    prefetch_list,
)

TERMS_PER_BLOCK = 32
# In bytes: an upper bound for the three varints of an entry, and a row of the block table.
MAX_ENTRY_OVERHEAD = 16
ROW_SIZE = 16


@helper
def _write_varint(output: UInt8Array, offset: int, value: int) -> int:
    """Write `value` at `offset`, and return the next offset."""
    while value >= 128:
        output[offset] = value & 127 | 128
        value >>= 7
        offset += 1
    output[offset] = value
    return offset + 1


@kernel
def encode_terms(
    term_data: UInt8Array,
    term_starts: Int64Array,
    term_sizes: Int64Array,
    sorted_term_ids: Int64Array,
    frequencies: Int64Array,
    span: int,
    output: UInt8Array,
    block_table: Int64Matrix,
) -> int:
    """Front-code the terms in `sorted_term_ids` to `output`, and return the number of bytes written.

    `term_starts`, `term_sizes` and `frequencies` are indexed by term id. `block_table` (blocks + 1, 2) receives offsets
    relative to the first entry and the first posting list. `span` is the section's number of global positions.
    """
    offset = bit_offset = 0
    for rank, term in enumerate(sorted_term_ids):
        # Sorted order is random access by term id. Prefetch in two stages: a term's metadata, then its bytes.
        near_term = sorted_term_ids[min(rank + 8, len(sorted_term_ids) - 1)]
        far_term = sorted_term_ids[min(rank + 16, len(sorted_term_ids) - 1)]
        prefetch(term_data, term_starts[near_term])
        for column in (term_starts, term_sizes, frequencies):
            prefetch(column, far_term)
        prefix_size = 0
        if rank % TERMS_PER_BLOCK:
            previous = sorted_term_ids[rank - 1]
            max_size = min(term_sizes[previous], term_sizes[term])
            prefix_size = count_common_prefix(term_data, term_starts[previous], term_data, term_starts[term], max_size)
        else:
            block_table[rank // TERMS_PER_BLOCK, 0] = offset
            block_table[rank // TERMS_PER_BLOCK, 1] = bit_offset
        offset = _write_varint(output, offset, prefix_size)
        offset = _write_varint(output, offset, term_sizes[term] - prefix_size)
        for index in range(prefix_size, term_sizes[term]):
            output[offset] = term_data[term_starts[term] + index]
            offset += 1
        offset = _write_varint(output, offset, frequencies[term])
        bit_offset += compute_list_bits(frequencies[term], span)
    block_table[len(block_table) - 1, 0] = offset
    block_table[len(block_table) - 1, 1] = bit_offset
    return offset


@helper
def _get_block_range(data: UInt8Array, verified_pages: UInt8Array, row_offset: int) -> tuple[int, int]:
    """Verify a block, and return the start and stop of its entries. The range is empty if the block is corrupt."""
    if verify_range(data, verified_pages, row_offset, row_offset + 2 * ROW_SIZE):
        start = load_word(data, row_offset)
        stop = load_word(data, row_offset + ROW_SIZE)
        if verify_range(data, verified_pages, start, stop):
            return start, stop
    return 0, 0


@helper
def _read_entry(data: UInt8Array, offset: int, block_stop: int) -> tuple[int, int, int, int, int]:
    """Return (prefix size, suffix offset, suffix size, frequency, next offset). A corrupt entry has frequency 0."""
    prefix_size, offset = read_varint(data, offset)
    suffix_size, suffix_offset = read_varint(data, offset)
    if suffix_offset + suffix_size >= block_stop:
        return 0, 0, 0, 0, block_stop
    frequency, offset = read_varint(data, suffix_offset + suffix_size)
    return prefix_size, suffix_offset, suffix_size, frequency, offset


@helper
def _prefetch_block(data: UInt8Array, row_offset: int, cache_line_count: int) -> None:
    """Prefetch the start of a block. The row is not verified yet, but prefetching any address is safe."""
    start = load_word(data, min(row_offset, len(data) - 8))
    for cache_line in range(cache_line_count):
        prefetch(data, start + 64 * cache_line)


@helper
def _find_blocks(
    data: UInt8Array,
    verified_pages: UInt8Array,
    block_count: int,
    term_data: UInt8Array,
    term_offsets: Int64Array,
    sort_keys: Int64Array,
    row_offsets: Int64Array,
) -> int:
    """Advance `row_offsets[i]` to the last of `block_count` blocks that starts at or before term i.

    This is a binary search that advances all terms in lockstep, so that their cache misses overlap. `sort_keys` holds
    each term's first 8 bytes as an integer, which decides most comparisons. Return OK or CORRUPT.
    """
    while block_count > 1:
        step = block_count // 2 * ROW_SIZE
        block_count -= block_count // 2
        for row_offset in row_offsets:
            _prefetch_block(data, row_offset + step, 1)
        for term, row_offset in enumerate(row_offsets):
            start, stop = _get_block_range(data, verified_pages, row_offset + step)
            _, pivot_offset, pivot_size, frequency, _ = _read_entry(data, start, stop)
            if not frequency:
                return CORRUPT
            pivot_key = compute_sort_prefix(data, pivot_offset, pivot_size)
            row_offsets[term] += step * (sort_keys[term] > pivot_key)
            if sort_keys[term] == pivot_key:
                term_size = term_offsets[term + 1] - term_offsets[term]
                order = compare_bytes(term_data, term_offsets[term], term_size, data, pivot_offset, pivot_size)
                row_offsets[term] += step * (order >= 0)
    return OK


@helper
def _scan_block(
    data: UInt8Array,
    verified_pages: UInt8Array,
    row_offset: int,
    span: int,
    term_data: UInt8Array,
    term_offset: int,
    term_size: int,
) -> tuple[int, int]:
    """Find a term in a block. Return its frequency and the list's offset in bits.

    The frequency is 0 if the term is absent, and CORRUPT if the block is corrupt.
    """
    offset, stop = _get_block_range(data, verified_pages, row_offset)
    if offset == stop:
        return CORRUPT, 0
    bit_offset = load_word(data, row_offset + 8)
    # The size of the prefix that the term shares with the previous entry. An entry with a longer prefix still sorts
    # before the term, and one with a shorter prefix sorts after it.
    matched = 0
    while offset < stop:
        prefix_size, suffix_offset, suffix_size, frequency, offset = _read_entry(data, offset, stop)
        if not 0 < frequency <= 2 * span:
            return CORRUPT, 0
        if prefix_size < matched:
            break
        if prefix_size == matched:
            order = compare_bytes(
                data, suffix_offset, suffix_size, term_data, term_offset + matched, term_size - matched
            )
            if order == 0:
                return frequency, bit_offset
            if order > 0:
                break
            max_size = min(suffix_size, term_size - matched)
            matched += count_common_prefix(data, suffix_offset, term_data, term_offset + matched, max_size)
        bit_offset += compute_list_bits(frequency, span)
    return 0, 0


@kernel
def look_up_terms(
    data: UInt8Array,
    verified_pages: UInt8Array,
    sections: Int64Matrix,
    first_blocks: Int64Matrix,
    block_counts: Int64Array,
    term_data: UInt8Array,
    term_offsets: Int64Array,
    scratch: Int64Matrix,
    list_locations: Int64Tensor,
    unverified_ranges: Int64Matrix,
) -> int:
    """Locate each term's posting list in each section. Return the number of unverified lists, or CORRUPT.

    In section s, term i is searched for in the `block_counts[s]` blocks that start at `first_blocks[s, i]`.
    Term i is `term_data[term_offsets[i]:term_offsets[i + 1]]`, and `term_data` must end with 8 bytes of padding.
    `scratch` has shape (2, terms). `list_locations` (terms, sections, 2) receives each list's posting count, which is
    0 for an absent term, and its offset in bits. `unverified_ranges` (terms * sections, 2) receives the byte range of
    each list that the caller must verify before decoding it.
    """
    range_count = 0
    sort_keys = scratch[0]
    row_offsets = scratch[1]
    for term in range(len(sort_keys)):
        sort_keys[term] = compute_sort_prefix(
            term_data, term_offsets[term], term_offsets[term + 1] - term_offsets[term]
        )
    for section_index, section in enumerate(sections):
        for term, first_block in enumerate(first_blocks[section_index]):
            row_offsets[term] = section[BLOCK_TABLE_OFFSET] + ROW_SIZE * first_block
        block_count = block_counts[section_index]
        if _find_blocks(data, verified_pages, block_count, term_data, term_offsets, sort_keys, row_offsets) == CORRUPT:
            return CORRUPT
        for term, row_offset in enumerate(row_offsets):
            _prefetch_block(data, row_offsets[min(term + 3, len(row_offsets) - 1)], 4)
            term_offset = term_offsets[term]
            term_size = term_offsets[term + 1] - term_offset
            frequency, bit_offset = _scan_block(
                data, verified_pages, row_offset, section[SPAN], term_data, term_offset, term_size
            )
            if frequency == CORRUPT:
                return CORRUPT
            list_locations[term, section_index, POSTING_COUNT] = frequency
            list_locations[term, section_index, BIT_OFFSET] = bit_offset
            prefetch_list(data, frequency, bit_offset, section[SPAN])
            list_start = bit_offset >> 3
            list_stop = list_start + (compute_list_bits(frequency, section[SPAN]) + (bit_offset & 7) + 7) // 8
            if frequency and not is_range_verified(verified_pages, list_start, list_stop):
                unverified_ranges[range_count, 0] = list_start
                unverified_ranges[range_count, 1] = list_stop
                range_count += 1
    return range_count


@kernel
def decode_terms(
    data: UInt8Array,
    verified_pages: UInt8Array,
    first_row_offset: int,
    block_count: int,
    span: int,
    term_data: UInt8Array,
    term_offsets: Int64Array,
    frequencies: Int64Array,
    bit_offsets: Int64Array,
) -> int:
    """Decode `block_count` consecutive blocks. Term i is written to `term_data[term_offsets[i]:term_offsets[i + 1]]`.

    `frequencies[i]` and `bit_offsets[i]` locate its posting list, in a section of `span` positions.
    Return the number of terms, BUFFER_FULL if `term_data` lacks capacity, or CORRUPT.
    """
    term_count = size = previous_start = term_offsets[0] = 0
    for block in range(block_count):
        offset, stop = _get_block_range(data, verified_pages, first_row_offset + block * ROW_SIZE)
        if offset == stop:
            return CORRUPT
        bit_offset = load_word(data, first_row_offset + block * ROW_SIZE + 8)
        while offset < stop:
            prefix_size, suffix_offset, suffix_size, frequency, offset = _read_entry(data, offset, stop)
            if not 0 < frequency <= 2 * span or prefix_size > size - previous_start:
                return CORRUPT
            list_bits = compute_list_bits(frequency, span)
            if term_count + 1 == len(term_offsets) or not 0 <= bit_offset <= 8 * (len(data) - 16) - list_bits:
                return CORRUPT
            if size + prefix_size + suffix_size > len(term_data):
                return BUFFER_FULL
            for index in range(prefix_size + suffix_size):
                term_data[size + index] = (
                    term_data[previous_start + index]
                    if index < prefix_size
                    else data[suffix_offset + index - prefix_size]
                )
            frequencies[term_count] = frequency
            bit_offsets[term_count] = bit_offset
            bit_offset += list_bits
            previous_start = size
            size = size + prefix_size + suffix_size
            term_count += 1
            term_offsets[term_count] = size
    return term_count
