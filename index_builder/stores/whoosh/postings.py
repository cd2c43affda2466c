"""Encode and decode posting lists in Whoosh's W3 format, without using pickle.

    list    "W3Bl", blocks of up to 128 documents
    block   big-endian int32 size, negative in the last block; header pickle; data pickle
    header  ( document count, last document, max frequency, compression level, min length byte, max length byte t .
    data    ( ( document deltas t ( frequencies t ( one value per document t t .
    value   a bytes object: big-endian int32 frequency, then the pickle ( position deltas l .

`(`, `t`, `l` and `.` are the pickle opcodes MARK, TUPLE, LIST and STOP. The only other opcodes are those of integers
and bytes. Deltas start from 0, and nothing is compressed. A length byte is a document length in Whoosh's lossy code.

In memory, a posting is one occurrence of a term, packed as `document << DOCUMENT_SHIFT | position`.

`load_word` and `store_word` access a little-endian int64, so `swap_bytes(value << 32)` is a big-endian int32.
`verify_range` checks a byte range's bounds and page checksums, and caches the result in `verified_pages`.
"""

import pickle

import numpy as np

from ...jit import Int32Array, Int64Array, Int64Matrix, UInt8Array, helper, kernel
from ...jit.bits import load_word, store_word, swap_bytes
from ..page_checksums import verify_range
from ..protocol import BUFFER_FULL, CORRUPT, DOCUMENT_SHIFT, OK, POSITION_MASK

MAX_BLOCK_DOCUMENTS = 128
MAGIC_SIZE = 4
MIN_BYTES_PER_POSITION = 2
# Columns of the statistics that `encode_postings` accumulates for each term. LIST_SIZE is in bytes.
STATISTICS_COLUMNS = range(8)
UNWRITTEN_POSTINGS, LIST_SIZE, DOCUMENT_FREQUENCY, FIRST_DOCUMENT = STATISTICS_COLUMNS[:4]
LAST_DOCUMENT, MAX_FREQUENCY, MIN_LENGTH_BYTE, MAX_LENGTH_BYTE = STATISTICS_COLUMNS[4:]
# Columns of a term's cursor state. PREVIOUS_DOCUMENT is the last document before the current block, or -1.
BLOCK_OFFSET, LIST_STOP, UNREAD_POSTINGS, PREVIOUS_DOCUMENT = STATE_COLUMNS = range(4)

_MAGIC = int.from_bytes(b"W3Bl", "little")
_HEADER_LENGTH = 6
_MARK, _TUPLE, _LIST, _STOP = pickle.MARK + pickle.TUPLE + pickle.LIST + pickle.STOP
_BININT1, _BININT2, _BININT = pickle.BININT1 + pickle.BININT2 + pickle.BININT
_SHORT_BINBYTES, _BINBYTES = pickle.SHORT_BINBYTES + pickle.BINBYTES
# A value with this many positions always fits the 255 bytes of SHORT_BINBYTES.
_MAX_SHORT_VALUE_POSITIONS = 49


def allocate_scratch() -> Int64Matrix:
    """Return the kernels' working memory, with a row each for a block's header, document deltas and frequencies."""
    return np.empty((3, MAX_BLOCK_DOCUMENTS + 1), np.int64)


def compute_max_encoded_size(term_count: int, document_count: int, posting_count: int) -> int:
    """Return an upper bound, in bytes, for the output of `encode_postings`."""
    return 64 * term_count + 24 * min(posting_count, term_count * document_count) + 5 * posting_count


@helper
def _write_bytes(output: UInt8Array, offset: int, word: int, size: int) -> int:
    """Append the `size` low bytes of `word`, and return the next offset. All 8 bytes from `offset` are overwritten."""
    store_word(output, offset, word)
    return offset + size


@helper
def _backpatch_bytes(output: UInt8Array, offset: int, word: int, size: int) -> None:
    """Write the `size` low bytes of `word` without touching the bytes after them."""
    for index in range(size):
        output[offset + index] = word >> 8 * index & 255


@helper
def _write_int(output: UInt8Array, offset: int, value: int) -> int:
    opcode, size = (_BININT1, 2) if value < 1 << 8 else (_BININT2, 3) if value < 1 << 16 else (_BININT, 5)
    return _write_bytes(output, offset, opcode | value << 8, size)


@helper
def _write_int_tuple(output: UInt8Array, offset: int, values: Int64Array, count: int) -> int:
    offset = _write_bytes(output, offset, _MARK, 1)
    for index in range(count):
        offset = _write_int(output, offset, values[index])
    return _write_bytes(output, offset, _TUPLE, 1)


@helper
def _write_positions(output: UInt8Array, offset: int, postings: Int64Array, first: int, count: int) -> int:
    """Append the value of one document, whose postings are `postings[first:first + count]`."""
    opcode, size_width = (_SHORT_BINBYTES, 1) if count <= _MAX_SHORT_VALUE_POSITIONS else (_BINBYTES, 4)
    start = _write_bytes(output, offset, opcode, 1 + size_width)
    offset = _write_bytes(output, start, swap_bytes(count << 32) | _MARK << 32, 5)
    previous = postings[first] & ~POSITION_MASK
    for index in range(first, first + count):
        offset = _write_int(output, offset, postings[index] - previous)
        previous = postings[index]
    offset = _write_bytes(output, offset, _LIST | _STOP << 8, 2)
    _backpatch_bytes(output, start - size_width, offset - start, size_width)
    return offset


@kernel
def encode_postings(
    postings: Int64Array,
    offsets: Int64Array,
    length_bytes: UInt8Array,
    statistics: Int64Matrix,
    scratch: Int64Matrix,
    output: UInt8Array,
) -> int:
    """Encode each term's `postings[offsets[i]:offsets[i + 1]]` as blocks, and return the number of bytes written.

    `length_bytes` has shape (documents,). `statistics` (terms, 8) carries over between calls, so that a long list can
    be encoded in parts. It starts as zeros, except that UNWRITTEN_POSTINGS is the term's total frequency.
    """
    header = scratch[0]
    deltas = scratch[1]
    frequencies = scratch[2]
    offset = 0
    for term in range(len(statistics)):
        totals = statistics[term]
        index = offsets[term]
        stop = offsets[term + 1]
        term_start = offset
        if index < stop and not totals[LIST_SIZE]:
            offset = _write_bytes(output, offset, _MAGIC, MAGIC_SIZE)
            totals[FIRST_DOCUMENT] = postings[index] >> DOCUMENT_SHIFT
            totals[MIN_LENGTH_BYTE] = 255
        while index < stop:
            # Collect the block's documents.
            first = index
            document_count = last_document = max_frequency = max_length = 0
            min_length = 255
            while index < stop and document_count < MAX_BLOCK_DOCUMENTS:
                document = postings[index] >> DOCUMENT_SHIFT
                document_start = index
                while index < stop and postings[index] >> DOCUMENT_SHIFT == document:
                    index += 1
                deltas[document_count] = document - last_document
                frequencies[document_count] = index - document_start
                document_count += 1
                last_document = document
                max_frequency = max(max_frequency, index - document_start)
                min_length = min(min_length, length_bytes[document])
                max_length = max(max_length, length_bytes[document])
            totals[UNWRITTEN_POSTINGS] -= index - first
            totals[DOCUMENT_FREQUENCY] += document_count
            totals[LAST_DOCUMENT] = last_document
            totals[MAX_FREQUENCY] = max(totals[MAX_FREQUENCY], max_frequency)
            totals[MIN_LENGTH_BYTE] = min(totals[MIN_LENGTH_BYTE], min_length)
            totals[MAX_LENGTH_BYTE] = max(totals[MAX_LENGTH_BYTE], max_length)

            # Write the two pickles, then the size in front of them.
            block_start = offset + 4
            header[0] = document_count
            header[1] = last_document
            header[2] = max_frequency
            header[3] = 0
            header[4] = min_length
            header[5] = max_length
            offset = _write_int_tuple(output, block_start, header, _HEADER_LENGTH)
            offset = _write_bytes(output, offset, _STOP | _MARK << 8, 2)
            offset = _write_int_tuple(output, offset, deltas, document_count)
            offset = _write_int_tuple(output, offset, frequencies, document_count)
            offset = _write_bytes(output, offset, _MARK, 1)
            for item in range(document_count):
                offset = _write_positions(output, offset, postings, first, frequencies[item])
                first += frequencies[item]
            offset = _write_bytes(output, offset, _TUPLE | _TUPLE << 8 | _STOP << 16, 3)
            signed_size = offset - block_start if totals[UNWRITTEN_POSTINGS] else block_start - offset
            _backpatch_bytes(output, block_start - 4, swap_bytes(signed_size << 32), 4)
        totals[LIST_SIZE] += offset - term_start
    return offset


@helper
def _has_bytes(data: UInt8Array, offset: int, word: int, size: int) -> bool:
    """Return whether the `size` bytes at `offset` equal the little-endian `word`."""
    return load_word(data, offset) & ((1 << 8 * size) - 1) == word


@helper
def _read_int(data: UInt8Array, offset: int) -> tuple[int, int]:
    """Return a pickled integer, or -1 for any other opcode, and the next offset."""
    word = load_word(data, offset)
    opcode = word & 255
    size = 1 if opcode == _BININT1 else 2 if opcode == _BININT2 else 4
    value = word >> 8 & ((1 << 8 * size) - 1) if size < 4 or opcode == _BININT else -1
    return value, offset + 1 + size


@helper
def _read_int_tuple(data: UInt8Array, offset: int, stop: int, values: Int64Array, count: int) -> int:
    """Read a tuple of exactly `count` integers to `values`. Return the next offset, or `stop` if it is malformed."""
    if offset >= stop or data[offset] != _MARK or not 0 < count <= MAX_BLOCK_DOCUMENTS:
        return stop
    offset += 1
    for index in range(count):
        values[index], offset = _read_int(data, offset)
        if values[index] < 0 or offset >= stop:
            return stop
    return offset + 1 if data[offset] == _TUPLE else stop


@helper
def _read_positions(data: UInt8Array, offset: int, stop: int, document: int, length: int, postings: Int64Array) -> bool:
    """Fill `postings` from the value in `[offset, stop)`. Return whether it has ascending positions below `length`."""
    if not _has_bytes(data, offset, swap_bytes(len(postings) << 32) | _MARK << 32, 5):
        return False
    offset += 5
    position = 0
    for index in range(len(postings)):
        delta, offset = _read_int(data, offset)
        position += delta
        if delta < min(index, 1) or position >= length or offset >= stop:
            return False
        postings[index] = document << DOCUMENT_SHIFT | position
    return offset + 2 == stop and _has_bytes(data, offset, _LIST | _STOP << 8, 2)


@kernel
def decode_postings(
    data: UInt8Array,
    verified_pages: UInt8Array,
    lengths: Int32Array,
    states: Int64Matrix,
    scratch: Int64Matrix,
    first_document: int,
    stop_document: int,
    with_positions: int,
    postings: Int64Array,
    offsets: Int64Array,
) -> int:
    """Decode each term's postings in `[first_document, stop_document)` to `postings[offsets[i]:offsets[i + 1]]`.

    Shapes: `lengths` (documents,), `states` (terms, 4), `offsets` (terms + 1,). Each LIST_STOP must lie within the
    file. A partly consumed block is parsed again by the next call. Return OK, BUFFER_FULL or CORRUPT.
    """
    header = scratch[0]
    deltas = scratch[1]
    frequencies = scratch[2]
    size = offsets[0] = 0
    for term in range(len(states)):
        state = states[term]
        document = -1
        while state[BLOCK_OFFSET] < state[LIST_STOP] and document < stop_document:
            signed_size = swap_bytes(load_word(data, state[BLOCK_OFFSET])) >> 32
            block_stop = state[BLOCK_OFFSET] + 4 + abs(signed_size)
            if block_stop > state[LIST_STOP] or not verify_range(data, verified_pages, state[BLOCK_OFFSET], block_stop):
                return CORRUPT
            offset = _read_int_tuple(data, state[BLOCK_OFFSET] + 4, block_stop, header, _HEADER_LENGTH)
            is_last_block = block_stop == state[LIST_STOP]
            if (signed_size < 0) != is_last_block or not _has_bytes(data, offset, _STOP | _MARK << 8, 2):
                return CORRUPT
            document_count = header[0]
            offset = _read_int_tuple(data, offset + 2, block_stop, deltas, document_count)
            offset = _read_int_tuple(data, offset, block_stop, frequencies, document_count)
            compression_level = header[3]
            if offset >= block_stop or data[offset] != _MARK or compression_level:
                return CORRUPT
            if deltas[0] <= state[PREVIOUS_DOCUMENT]:
                return CORRUPT
            offset += 1
            document = 0
            for index in range(document_count):
                document += deltas[index]
                if (index and not deltas[index]) or document >= len(lengths):
                    return CORRUPT
                if document >= stop_document:
                    break
                opcode = data[offset]
                size_width = 1 if opcode == _SHORT_BINBYTES else 4
                value_start = offset + 1 + size_width
                offset = value_start + (load_word(data, offset + 1) & ((1 << 8 * size_width) - 1))
                if offset >= block_stop or (size_width == 4 and opcode != _BINBYTES):
                    return CORRUPT
                if document >= first_document:
                    count = frequencies[index] if with_positions else 1
                    if not 0 < count <= state[UNREAD_POSTINGS]:
                        return CORRUPT
                    if size + count > len(postings):
                        return BUFFER_FULL
                    postings[size] = document << DOCUMENT_SHIFT
                    output = postings[size : size + count]
                    if with_positions and not _read_positions(
                        data, value_start, offset, document, lengths[document], output
                    ):
                        return CORRUPT
                    size += count
                    state[UNREAD_POSTINGS] -= count
            if document < stop_document:
                if offset + 3 != block_stop or not _has_bytes(data, offset, _TUPLE | _TUPLE << 8 | _STOP << 16, 3):
                    return CORRUPT
                state[BLOCK_OFFSET] = block_stop
                state[PREVIOUS_DOCUMENT] = document
        if state[BLOCK_OFFSET] >= state[LIST_STOP] and state[UNREAD_POSTINGS]:
            return CORRUPT
        offsets[term + 1] = size
    return OK
