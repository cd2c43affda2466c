"""Posting lists of the native store: a term's global positions within one section, in Elias-Fano encoding.

A global position is a token's offset in a shard's concatenated documents. Each document starts at global position
`cell_offsets[document] << CELL_BITS`, and `rank_table` is the inverse map. A section is a part of the shard with its
own term dictionary.

Take n positions, relative to the first position of a section that spans U positions, and let w = ⌊log₂(U / n)⌋.

    list        lower bits, upper bits
    lower bits  n · w bits: the low w bits of each position
    upper bits  n + (U >> w) bits, in which the i-th position sets bit (position >> w) + i

Bits are numbered from the least significant bit of the first byte. Lists are concatenated without padding, and n alone
determines a list's size.

The decoder returns postings, each packed as `document << DOCUMENT_SHIFT | position`, with the position in its document.
BUFFER_FULL and CORRUPT are negative status codes. `load_word` reads a little-endian int64 at a byte offset.
"""

import numpy as np

from ...jit import Int32Array, Int64Array, Int64Matrix, Int64Tensor, UInt8Array, helper, kernel
from ...jit.bits import count_leading_zeros, count_ones, count_trailing_zeros, load_word, prefetch
from ..protocol import BUFFER_FULL, CORRUPT, DOCUMENT_SHIFT, OK
from .global_positions import CELL_BITS, find_document

# Columns of a shard's section table: the section's first global position, its U, and the block count and file offset
# of its term dictionary's block table.
FIRST_POSITION, SPAN, BLOCK_COUNT, BLOCK_TABLE_OFFSET = range(4)
# Columns of a list's location: its n, and its offset in the file, in bits.
POSTING_COUNT, BIT_OFFSET = range(2)
# Columns of a term's cursor state: its current section, and the positions and upper bits consumed there.
_SECTION, _POSITIONS_READ, _UPPER_BITS_READ = STATE_COLUMNS = range(3)
# Columns of a term's write cursor: `bit offset of the next lower bits << 6 | w`, and `bit offset of the upper bits +
# number of positions written`.
_LOWER, _UPPER = range(2)
_PREFETCH_DISTANCE = 12
# The most bits that `_load_bits` can return, since it loads one word from a byte boundary.
_SKIP_BITS = 56


@helper
def compute_lower_width(count: int, span: int) -> int:
    """Return w = max(0, ⌊log₂(span / count)⌋). It avoids division, since a lookup calls it for every entry scanned."""
    width = max(0, count_leading_zeros(count) - count_leading_zeros(span))
    return max(0, width - (count << width > span))


@helper
def compute_list_bits(count: int, span: int) -> int:
    """Return the encoded size, in bits, of a list of `count` positions."""
    width = compute_lower_width(count, span)
    return count * (width + 1) + (span >> width)


@helper
def prefetch_list(data: UInt8Array, count: int, bit_offset: int, span: int) -> None:
    """Prefetch the start of a list's lower bits and of its upper bits."""
    for cache_line in range(3):
        prefetch(data, (bit_offset >> 3) + 64 * cache_line)
    prefetch(data, (bit_offset + count * compute_lower_width(count, span)) >> 3)


@kernel
def allocate_lists(sorted_term_ids: Int64Array, frequencies: Int64Array, span: int, write_cursors: Int64Matrix) -> int:
    """Lay out the lists in the order of `sorted_term_ids`, and return their total size in bits.

    `frequencies` (terms,) and the output `write_cursors` (terms, 2) are indexed by term id.
    """
    bit_offset = 0
    for term in sorted_term_ids:
        width = compute_lower_width(frequencies[term], span)
        write_cursors[term, _LOWER] = bit_offset << 6 | width
        write_cursors[term, _UPPER] = bit_offset + frequencies[term] * width
        bit_offset += compute_list_bits(frequencies[term], span)
    return bit_offset


@helper
def _write_position(position: int, lower_cursor: int, upper_cursor: int, output: Int64Array) -> tuple[int, int]:
    """Append `position` to a list in the bit stream `output`, and return the list's advanced write cursor."""
    width = lower_cursor & 63
    lower_offset = lower_cursor >> 6
    lower_bits = position & ((1 << width) - 1)
    upper_offset = upper_cursor + (position >> width)
    output[np.uint64(lower_offset >> 6)] |= lower_bits << (lower_offset & 63)
    output[np.uint64((lower_offset >> 6) + 1)] |= (lower_bits >> 1) >> (63 - (lower_offset & 63))
    output[np.uint64(upper_offset >> 6)] |= 1 << (upper_offset & 63)
    return lower_cursor + (width << 6), upper_cursor + 1


@kernel
def encode_positions(
    term_ids: Int32Array, positions: Int64Array, write_cursors: Int64Matrix, output: Int64Array
) -> int:
    """Append `positions[i]` to the list of `term_ids[i]`, and advance its write cursor.

    Each term's positions must ascend. `output` is the bit stream: initially zero, with one word of padding.
    """
    for index in range(len(term_ids)):
        if index + 2 * _PREFETCH_DISTANCE < len(term_ids):
            prefetch(write_cursors, term_ids[index + 2 * _PREFETCH_DISTANCE])
            upcoming = np.uint64(term_ids[index + _PREFETCH_DISTANCE])
            prefetch(output, write_cursors[upcoming, _LOWER] >> 12)
            upcoming_width = write_cursors[upcoming, _LOWER] & 63
            prefetch(output, (write_cursors[upcoming, _UPPER] + (positions[index] >> upcoming_width)) >> 6)
        term = np.uint64(term_ids[index])
        lower_cursor = write_cursors[term, _LOWER]
        upper_cursor = write_cursors[term, _UPPER]
        write_cursors[term, _LOWER], write_cursors[term, _UPPER] = _write_position(
            positions[index], lower_cursor, upper_cursor, output
        )
    return 0


@helper
def _load_bits(data: UInt8Array, bit_offset: int, bit_count: int) -> int:
    """Return the `bit_count` bits from `bit_offset` as an integer."""
    return load_word(data, bit_offset >> 3) >> (bit_offset & 7) & ((1 << bit_count) - 1)


@helper
def _decode_upper_bits(
    data: UInt8Array, start: int, stop: int, bits_read: int, first_index: int, max_value: int, output: Int64Array
) -> int:
    """Decode `position >> w` for the positions from `first_index` on. Return how many were decoded, or CORRUPT.

    The upper bits are `[start, stop)`, of which `bits_read` have been consumed. Decoding stops when `output` is full,
    or at the end of a word after which all values exceed `max_value`.
    """
    word_offset = (start + bits_read) & ~63
    size = 0
    word = load_word(data, word_offset >> 3) & (-1 << ((start + bits_read) & 63))
    while word_offset < stop:
        base = word_offset - start - first_index
        size_after_word = min(len(output), size + count_ones(word))
        while size < size_after_word:
            output[np.uint64(size)] = base + count_trailing_zeros(word) - size
            word &= word - 1
            size += 1
        if size == len(output) or base + 64 - size > max_value:
            return size
        word_offset += 64
        word = load_word(data, word_offset >> 3)
    return CORRUPT


@helper
def _add_lower_bits(
    data: UInt8Array, bit_offset: int, width: int, first_position: int, min_position: int, positions: Int64Array
) -> bool:
    """Turn decoded upper bits into global positions, in place.

    Return whether they are sorted and at least `min_position`, which the unchecked array accesses later rely on.
    """
    for index in range(len(positions)):
        positions[index] = first_position + (positions[index] << width | _load_bits(data, bit_offset, width))
        bit_offset += width
    # A separate loop, so that LLVM vectorizes it. The OR of the differences is negative if any of them is.
    sign_bits = 0
    for position in positions[:1]:
        sign_bits = position | (position - min_position)
    for index in range(len(positions) - 1):
        sign_bits |= positions[index + 1] | (positions[index + 1] - positions[index])
    return sign_bits >= 0


@helper
def _convert_to_postings(values: Int64Array, cell_offsets: Int32Array, rank_table: Int64Array) -> None:
    """Replace each global position by `document << 32 | position`."""
    for index in range(len(values)):
        document = find_document(rank_table, values[index])
        position = values[index] - (np.int64(cell_offsets[np.uint64(document)]) << CELL_BITS)
        values[index] = document << DOCUMENT_SHIFT | position


@helper
def _convert_to_document_postings(values: Int64Array, rank_table: Int64Array) -> int:
    """Replace the global positions by one `document << 32` per distinct document, and return how many there are."""
    size = 0
    previous_document = -1
    for index in range(len(values)):
        document = find_document(rank_table, values[index])
        values[np.uint64(size)] = document << DOCUMENT_SHIFT
        size += document != previous_document
        previous_document = document
    return size


@kernel
def decode_postings(
    data: UInt8Array,
    sections: Int64Matrix,
    list_locations: Int64Tensor,
    states: Int64Matrix,
    cell_offsets: Int32Array,
    rank_table: Int64Array,
    first_document: int,
    stop_document: int,
    with_positions: int,
    postings: Int64Array,
    offsets: Int64Array,
) -> int:
    """Decode each term's postings in `[first_document, stop_document)` to `postings[offsets[i]:offsets[i + 1]]`.

    Shapes: `sections` (sections, 4), `list_locations` (terms, sections, 2), `states` (terms, 3), `offsets`
    (terms + 1,). The lists' checksums must have been verified. Return OK, BUFFER_FULL or CORRUPT.
    """
    stop_position = int(cell_offsets[stop_document]) << CELL_BITS
    size = offsets[0] = 0
    for term in range(len(states)):
        section = states[term, _SECTION]
        positions_read = states[term, _POSITIONS_READ]
        upper_bits_read = states[term, _UPPER_BITS_READ]
        min_position = int(cell_offsets[first_document]) << CELL_BITS
        while section < len(sections):
            count = list_locations[term, section, POSTING_COUNT]
            bit_offset = list_locations[term, section, BIT_OFFSET]
            if count:
                span = sections[section, SPAN]
                first_position = sections[section, FIRST_POSITION]
                width = compute_lower_width(count, span)
                output = postings[size : size + count - positions_read]
                upper_start = bit_offset + count * width
                upper_stop = bit_offset + compute_list_bits(count, span)
                max_upper = (stop_position - first_position) >> width
                decoded = _decode_upper_bits(
                    data, upper_start, upper_stop, upper_bits_read, positions_read, max_upper, output
                )
                if decoded < 0:
                    return CORRUPT
                lower_offset = bit_offset + positions_read * width
                if not _add_lower_bits(data, lower_offset, width, first_position, min_position, output[:decoded]):
                    return CORRUPT
                while decoded and output[decoded - 1] >= stop_position:
                    decoded -= 1
                if decoded:
                    size += decoded
                    positions_read += decoded
                    min_position = output[decoded - 1]
                    upper_bits_read = ((min_position - first_position) >> width) + positions_read
                if positions_read < count:
                    if size == len(postings):
                        return BUFFER_FULL
                    break
            section += 1
            positions_read = upper_bits_read = 0
        states[term, _SECTION] = section
        states[term, _POSITIONS_READ] = positions_read
        states[term, _UPPER_BITS_READ] = upper_bits_read
        if with_positions:
            _convert_to_postings(postings[offsets[term] : size], cell_offsets, rank_table)
        else:
            size = offsets[term] + _convert_to_document_postings(postings[offsets[term] : size], rank_table)
        offsets[term + 1] = size
    return OK


@kernel
def seek_lists(
    data: UInt8Array, sections: Int64Matrix, list_locations: Int64Tensor, target: int, states: Int64Matrix
) -> int:
    """Advance each term's initial state to its first global position from `target` on.

    Zeros in the upper bits count the high part of a position, so whole words are skipped by population count. Shapes
    are as for `decode_postings`. The lists' checksums must have been verified.
    """
    for term in range(len(states)):
        for section in range(len(sections)):
            count = list_locations[term, section, POSTING_COUNT]
            bit_offset = list_locations[term, section, BIT_OFFSET]
            span = sections[section, SPAN]
            relative_target = target - sections[section, FIRST_POSITION]
            positions_read = upper_bits_read = 0
            if count and relative_target < span:
                width = compute_lower_width(count, span)
                upper_start = bit_offset + count * width
                upper_size = count + (span >> width)
                while upper_bits_read + _SKIP_BITS <= upper_size:
                    ones = count_ones(_load_bits(data, upper_start + upper_bits_read, _SKIP_BITS))
                    if upper_bits_read + _SKIP_BITS - positions_read - ones >= relative_target >> width:
                        break
                    upper_bits_read += _SKIP_BITS
                    positions_read += ones
                while upper_bits_read < upper_size and positions_read < count:
                    if _load_bits(data, upper_start + upper_bits_read, 1):
                        lower_bits = _load_bits(data, bit_offset + positions_read * width, width)
                        if (upper_bits_read - positions_read) << width | lower_bits >= relative_target:
                            break
                        positions_read += 1
                    upper_bits_read += 1
                if positions_read < count:
                    states[term, _POSITIONS_READ] = positions_read
                    states[term, _UPPER_BITS_READ] = upper_bits_read
                    break
            states[term, _SECTION] = section + 1
    return OK


@kernel
def transcode_lists(
    data: UInt8Array,
    span: int,
    start: int,
    stop: int,
    counts: Int64Array,
    bit_offsets: Int64Array,
    term_ids: Int64Array,
    buffer: Int64Array,
    write_cursors: Int64Matrix,
    output: Int64Array,
) -> int:
    """Decode lists of a section with `span` positions, and append them to lists of a merged section.

    List i has `counts[i]` positions at `bit_offsets[i]`, and goes to the list of `term_ids[i]`. The section becomes the
    positions `[start, stop)` of the merged one. `write_cursors` and `output` are as for `encode_positions`, and
    `buffer` is scratch space of any size. Return OK or CORRUPT.
    """
    for index in range(len(counts)):
        count = counts[index]
        width = compute_lower_width(count, span)
        upper_start = bit_offsets[index] + count * width
        upper_stop = bit_offsets[index] + compute_list_bits(count, span)
        lower_cursor = write_cursors[term_ids[index], _LOWER]
        upper_cursor = write_cursors[term_ids[index], _UPPER]
        positions_read = upper_bits_read = 0
        min_position = start
        while positions_read < count:
            positions = buffer[: count - positions_read]
            size = _decode_upper_bits(
                data, upper_start, upper_stop, upper_bits_read, positions_read, span + 64, positions
            )
            if size < len(positions):
                return CORRUPT
            upper_bits_read = positions[size - 1] + positions_read + size
            lower_offset = bit_offsets[index] + positions_read * width
            if not _add_lower_bits(data, lower_offset, width, start, min_position, positions):
                return CORRUPT
            min_position = positions[size - 1]
            if min_position >= stop:
                return CORRUPT
            for position in positions:
                lower_cursor, upper_cursor = _write_position(position, lower_cursor, upper_cursor, output)
            positions_read += size
        write_cursors[term_ids[index], _LOWER] = lower_cursor
        write_cursors[term_ids[index], _UPPER] = upper_cursor
    return OK
