"""Read the block tree term dictionary, `.tim`. Lookups descend from the root block, so its index, `.tip`, is unused.

    file      two headers, vint 128, blocks, summary, int64 pointer to the summary
    summary   vint field count; per field: vint number, vint term count, vint size, that many bytes that start with
              vint (root pointer << 2), vint sum of ttf if the field has frequencies, vint sum of df, vint
    block     vint (entry count << 1 | is_last), vint (size << 1 | is_leaf), suffixes, vint size, stats, vint size,
              metadata
    suffixes  per entry, in a leaf: vint size, suffix. Otherwise: vint (size << 1 | is_child), suffix, and for a child
              the vint distance back from this block to the child's
    stats     per term: vint df, and with frequencies vint (ttf - df)
    metadata  per term: vint, the only document if df = 1 and otherwise a delta of the .doc pointer; with positions a
              vint delta of the .pos pointer, and a vint if ttf > 128; a vint if df > 128

df is a term's document frequency, and ttf its total term frequency. Pointer deltas start from 0 in each block. A block
without `is_last` is continued by the next block in the file (Lucene's floor blocks).

CORRUPT is a negative status code. On corrupt input, `read_varint` returns an offset past the end of the data.
BLOCK_SIZE is 128, the size of a postings block. In `PackedTerms`, term i is `data[offsets[i]:offsets[i + 1]]`.
"""

from collections.abc import Iterator

import numpy as np

from ...jit import Int64Array, Int64Matrix, UInt8Array, helper, kernel
from ...jit.byte_arrays import count_common_prefix, read_varint
from ..protocol import CORRUPT, PackedTerms
from .data_input import DataInput, LuceneFile
from .packed_ints import BLOCK_SIZE
from .segment_infos import FieldInfo

# Columns of a term's state. If DOC_FREQ is 1, DOC_POINTER is the document itself.
DOC_FREQ, TOTAL_TERM_FREQ, DOC_POINTER, POS_POINTER = range(4)

# Columns of a stack frame of `_enumerate_terms`: the block's offset, the offset of its next entry (0 before the
# first), the number of entries read, and the size of their common prefix.
_BLOCK_OFFSET, _ENTRY_OFFSET, _ENTRIES_READ, _PREFIX_SIZE = range(4)
# Items of the traversal state: the top frame's index, which is -1 at the end, and the size of the latest entry.
_DEPTH, _PREVIOUS_SIZE = range(2)

# Lucene's limit, in bytes. It also bounds the depth of the tree.
_MAX_TERM_SIZE = 32766
_TERM_BATCH_SIZE = 1 << 14
_MAX_BATCH_BYTES = 1 << 20
_NO_CHILD = -1


class TermDictionary:
    """The terms of `field` in one segment, with the totals in the file's summary. `fields` are all of its fields."""

    def __init__(self, file: LuceneFile, field: FieldInfo, fields: dict[str, FieldInfo]) -> None:
        self.file = file
        self._field = field
        reader = DataInput(file)
        reader.expect_header("BLOCK_TREE_TERMS_DICT", 1)
        reader.expect_header("Lucene41PostingsWriterTerms")
        reader.expect_bytes(b"\x80\x01", "a postings block size of 128")
        summary_stop = len(file.data) - 8
        self._summary_offset = int.from_bytes(file.data[summary_stop:].data)
        if not reader.offset <= self._summary_offset < summary_stop:
            raise file.make_corruption_error(f"its summary pointer, {self._summary_offset}, is out of range")

        reader.offset = self._summary_offset
        self.term_count = self.sum_doc_freq = self.sum_total_term_freq = self._root_offset = 0
        fields_with_frequencies = {other.number for other in fields.values() if other.has_frequencies}
        for _ in range(reader.read_vint()):
            field_number = reader.read_vint()
            term_count = reader.read_vint()
            root_code_size = reader.read_vint()
            root_code_stop = reader.offset + root_code_size
            root_offset = reader.read_vint() >> 2
            reader.offset = root_code_stop
            sum_total_term_freq = reader.read_vint() if field_number in fields_with_frequencies else None
            sum_doc_freq = reader.read_vint()
            reader.read_vint()
            if field_number == field.number:
                self.term_count = term_count
                self.sum_doc_freq = sum_doc_freq
                self.sum_total_term_freq = sum_total_term_freq or sum_doc_freq
                self._root_offset = root_offset
        if reader.offset != summary_stop or not self.term_count:
            raise file.make_corruption_error("its summary does not match the segment's fields")

    @property
    def _blocks(self) -> UInt8Array:
        return self.file.data[: self._summary_offset]

    def look_up_terms(self, terms: PackedTerms, states: Int64Matrix) -> None:
        """Fill the first four columns of each term's row in `states`. An absent term's row is left unchanged."""
        field = self._field
        processed_count = _look_up_terms(
            self._blocks,
            self._root_offset,
            field.has_frequencies,
            field.has_positions,
            terms.data,
            terms.offsets,
            states,
        )
        if processed_count < len(terms):
            raise self.file.make_corruption_error(f"the entry for {format_term(terms, processed_count)} is malformed")

    def iter_terms(self) -> Iterator[PackedTerms]:
        stack = np.zeros((_MAX_TERM_SIZE + 1, 4), np.int64)
        stack[0, _BLOCK_OFFSET] = self._root_offset
        traversal = np.array([0, -1], np.int64)
        current_term = np.empty(_MAX_TERM_SIZE, np.uint8)
        total_count = 0
        while traversal[_DEPTH] >= 0:
            data = np.empty(_MAX_BATCH_BYTES, np.uint8)
            offsets = np.zeros(_TERM_BATCH_SIZE + 1, np.int64)
            count = _enumerate_terms(self._blocks, stack, traversal, current_term, data, offsets)
            if count == CORRUPT:
                block_offset = stack[traversal[_DEPTH], _BLOCK_OFFSET]
                raise self.file.make_corruption_error(f"the block at byte {block_offset} is malformed")
            total_count += count
            if total_count > self.term_count or (traversal[_DEPTH] < 0 and total_count < self.term_count):
                raise self.file.make_corruption_error(f"it does not have the {self.term_count} terms of its summary")
            if count:
                yield PackedTerms(data[: offsets[count]], offsets[: count + 1])


def format_term(terms: PackedTerms, index: int) -> str:
    """Quote term `index` for an error message."""
    return repr(terms.data[terms.offsets[index] : terms.offsets[index + 1]].tobytes().decode(errors="replace"))


@helper
def _read_block_header(data: UInt8Array, block_offset: int) -> tuple[int, int, int, int, int, int, int]:
    """Return (entry count, is_last, is_leaf, and the offsets of the suffixes, stats, metadata and next block).

    The entry count is 0 if the block is corrupt.
    """
    count_code, offset = read_varint(data, block_offset)
    size_code, suffixes_offset = read_varint(data, offset)
    stats_size, stats_offset = read_varint(data, suffixes_offset + (size_code >> 1))
    metadata_size, metadata_offset = read_varint(data, stats_offset + stats_size)
    block_stop = metadata_offset + metadata_size
    entry_count = count_code >> 1 if block_stop <= len(data) else 0
    return entry_count, count_code & 1, size_code & 1, suffixes_offset, stats_offset, metadata_offset, block_stop


@helper
def _read_suffix(data: UInt8Array, offset: int, block_offset: int, is_leaf: int) -> tuple[int, int, int, int]:
    """Return an entry's (suffix offset, suffix size, child block offset or _NO_CHILD, next entry's offset)."""
    size, suffix_offset = read_varint(data, offset)
    if is_leaf or not size & 1:
        size >>= 1 - is_leaf
        return suffix_offset, size, _NO_CHILD, suffix_offset + size
    size >>= 1
    distance, offset = read_varint(data, suffix_offset + size)
    # A child must lengthen the prefix, so that every descent terminates.
    next_offset = offset if size and 0 < distance < block_offset else len(data) + 1
    return suffix_offset, size, block_offset - distance, next_offset


@helper
def _read_term_state(
    data: UInt8Array,
    stats_offset: int,
    metadata_offset: int,
    ordinal: int,
    has_frequencies: int,
    has_positions: int,
    state: Int64Array,
) -> bool:
    """Fill `state` for a block's term number `ordinal`, summing the pointer deltas. Return False if it is corrupt."""
    doc_pointer = pos_pointer = 0
    for _ in range(ordinal + 1):
        doc_freq, stats_offset = read_varint(data, stats_offset)
        extra_freq, stats_offset = read_varint(data, stats_offset) if has_frequencies else (0, stats_offset)
        doc_code, metadata_offset = read_varint(data, metadata_offset)
        doc_pointer += doc_code if doc_freq > 1 else 0
        pos_delta, metadata_offset = read_varint(data, metadata_offset) if has_positions else (0, metadata_offset)
        pos_pointer += pos_delta
        # Skip the offsets of the last position block and of the skip list.
        for _ in range(int(has_positions and doc_freq + extra_freq > BLOCK_SIZE) + int(doc_freq > BLOCK_SIZE)):
            metadata_offset = read_varint(data, metadata_offset)[1]
        if doc_freq == 0 or max(stats_offset, metadata_offset) > len(data) or (doc_pointer | pos_pointer) >> 56:
            return False
        state[DOC_FREQ] = doc_freq
        state[TOTAL_TERM_FREQ] = doc_freq + extra_freq
        state[DOC_POINTER] = doc_pointer if doc_freq > 1 else doc_code
        state[POS_POINTER] = pos_pointer
    return True


@helper
def _seek_term(
    data: UInt8Array, block_offset: int, term_data: UInt8Array, start: int, stop: int
) -> tuple[int, int, int]:
    """Descend to `term_data[start:stop]`. Return its block's stats and metadata offsets, and its ordinal there.

    The stats offset is 0 if the term is absent, and CORRUPT if a block is corrupt.
    """
    while True:
        header = _read_block_header(data, block_offset)
        entry_count, is_last, is_leaf, offset, stats_offset, metadata_offset, block_stop = header
        if not entry_count:
            return CORRUPT, 0, 0
        ordinal = 0
        for _ in range(entry_count):
            suffix_offset, suffix_size, child_offset, offset = _read_suffix(data, offset, block_offset, is_leaf)
            if offset >= stats_offset:
                return CORRUPT, 0, 0
            max_size = min(suffix_size, stop - start)
            matched = count_common_prefix(data, suffix_offset, term_data, start, max_size)
            if matched < suffix_size:
                if matched == max_size or data[suffix_offset + matched] > term_data[start + matched]:
                    return 0, 0, 0
            elif child_offset != _NO_CHILD:
                block_offset = child_offset
                start += suffix_size
                break
            elif start + suffix_size == stop:
                return stats_offset, metadata_offset, ordinal
            ordinal += child_offset == _NO_CHILD
        else:
            if is_last:
                return 0, 0, 0
            block_offset = block_stop


@kernel
def _look_up_terms(
    data: UInt8Array,
    root_offset: int,
    has_frequencies: int,
    has_positions: int,
    term_data: UInt8Array,
    term_offsets: Int64Array,
    states: Int64Matrix,
) -> int:
    """Fill `states` (terms, at least 4) for the terms present. Return how many were processed before any corruption."""
    for term in range(len(states)):
        stats_offset, metadata_offset, ordinal = _seek_term(
            data, root_offset, term_data, term_offsets[term], term_offsets[term + 1]
        )
        if stats_offset == CORRUPT:
            return term
        if stats_offset and not _read_term_state(
            data, stats_offset, metadata_offset, ordinal, has_frequencies, has_positions, states[term]
        ):
            return term
    return len(states)


@kernel
def _enumerate_terms(
    data: UInt8Array,
    stack: Int64Matrix,
    traversal: Int64Array,
    current_term: UInt8Array,
    term_data: UInt8Array,
    term_offsets: Int64Array,
) -> int:
    """Resume a depth-first traversal until `term_data` or `term_offsets` is full. Return the term count, or CORRUPT.

    `stack` (max depth, 4), `traversal` (2,) and `current_term` carry the state between calls. Each entry must sort
    after the previous one, which guarantees the order and that no block is visited twice.
    """
    count = 0
    while (
        traversal[_DEPTH] >= 0
        and count + 1 < len(term_offsets)
        and term_offsets[count] + len(current_term) <= len(term_data)
    ):
        frame = stack[traversal[_DEPTH]]
        header = _read_block_header(data, frame[_BLOCK_OFFSET])
        entry_count, is_last, is_leaf, suffixes_offset, stats_offset, _, block_stop = header
        if not entry_count:
            return CORRUPT
        if frame[_ENTRIES_READ] == entry_count:
            frame[_BLOCK_OFFSET] = block_stop
            frame[_ENTRY_OFFSET] = frame[_ENTRIES_READ] = 0
            traversal[_DEPTH] -= is_last
            continue
        offset = max(frame[_ENTRY_OFFSET], suffixes_offset)
        suffix_offset, suffix_size, child_offset, offset = _read_suffix(data, offset, frame[_BLOCK_OFFSET], is_leaf)
        prefix_size = frame[_PREFIX_SIZE]
        term_size = prefix_size + suffix_size
        if offset >= stats_offset or term_size > len(current_term):
            return CORRUPT
        frame[_ENTRY_OFFSET] = offset
        frame[_ENTRIES_READ] += 1
        order = 0
        for index in range(prefix_size, term_size):
            byte = data[suffix_offset + index - prefix_size]
            if not order and index < traversal[_PREVIOUS_SIZE]:
                order = int(byte > current_term[index]) - int(byte < current_term[index])
            current_term[index] = byte
        if (order or term_size - traversal[_PREVIOUS_SIZE]) <= 0:
            return CORRUPT
        traversal[_PREVIOUS_SIZE] = term_size
        if child_offset == _NO_CHILD:
            for index in range(term_size):
                term_data[term_offsets[count] + index] = current_term[index]
            term_offsets[count + 1] = term_offsets[count] + term_size
            count += 1
        else:
            traversal[_DEPTH] += 1
            # The child's first term may equal the child's prefix, and must still pass the order check.
            traversal[_PREVIOUS_SIZE] = term_size - 1
            frame = stack[traversal[_DEPTH]]
            frame[_BLOCK_OFFSET] = child_offset
            frame[_ENTRY_OFFSET] = frame[_ENTRIES_READ] = 0
            frame[_PREFIX_SIZE] = term_size
    return count
