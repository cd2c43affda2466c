"""Read each document's declared length from the stored fields, `.fdt`. The scan is sequential, so `.fdx` is unused.

    file      header, vint 1, chunks
    chunk     vint first document, vint n, int list of field counts, int list of sizes, n documents as one LZ4 block
    int list  if n = 1, a vint. Otherwise vint w, then bits(n, w) or, if w = 0, a vint that all n values equal
    document  per field: vint (field number << 3 | type), value
    value     types 0 and 1: vint size, bytes. Type 2: int32. Type 3: 4 bytes. Types 4 and 5: 8 bytes
    LZ4       sequences of: a token byte (literal length << 4 | match length - 4), the literals, and a little-endian
              uint16 match distance. A length of 15 is extended by the following bytes, up to the first below 255.
              The block ends when the output is complete

The declared length is the token count that Java Palmetto stores with a document. `bits(n, w)` is a bit stream of n
values of w bits each.

LZ4 libraries reject these blocks, because their matches come closer to the end than the LZ4 specification allows.

BUFFER_FULL and CORRUPT are negative status codes. On corrupt input, `read_varint` returns an offset past the end of the
data. MAX_BIT_WIDTH is 31, the width of a non-negative Java int.
"""

import numpy as np

from ...jit import Int32Array, UInt8Array, helper, kernel
from ...jit.byte_arrays import read_varint
from ..protocol import BUFFER_FULL, CORRUPT
from .data_input import DataInput, LuceneFile
from .packed_ints import MAX_BIT_WIDTH, read_packed_value

_INT32_TYPE = 2
# LZ4's compression ratio is at most 255, and a stored length takes 5 bytes.
_MAX_DOCUMENTS_PER_BYTE = 51


def read_lengths(file: LuceneFile, field_number: int, document_count: int) -> Int32Array:
    """Return each document's first int32 value of the field, which must exist and be non-negative."""
    reader = DataInput(file)
    reader.expect_header("Lucene41StoredFieldsData")
    reader.expect_bytes(b"\x01", "packed ints version 1")
    if document_count > len(file.data) * _MAX_DOCUMENTS_PER_BYTE:
        raise file.make_corruption_error(f"it is too short for the {document_count} documents of its segment")
    lengths = np.empty(document_count, np.int32)
    # Grow the buffer only when it is full: the sizes in the file may be corrupt, so they cannot drive allocation.
    capacity = 1 << 16
    while True:
        decoded_count = _decode_lengths(file.data, reader.offset, field_number, np.empty(capacity, np.uint8), lengths)
        if decoded_count != BUFFER_FULL:
            break
        capacity *= 4
    if decoded_count == CORRUPT:
        raise file.make_corruption_error(f"it has trailing data after the {document_count} documents of its segment")
    if decoded_count < document_count:
        raise file.make_corruption_error(f"it has no valid length for document {decoded_count} of its segment")
    return lengths


@helper
def _read_int_list_header(data: UInt8Array, offset: int, count: int) -> tuple[int, int, int, int]:
    """Return (bit width, base, offset of the packed values, next offset). Item i is the base plus packed value i."""
    width, offset = read_varint(data, offset) if count > 1 else (0, offset)
    base, offset = (0, offset) if width else read_varint(data, offset)
    if width > MAX_BIT_WIDTH or base >> MAX_BIT_WIDTH:
        return 0, 0, offset, len(data) + 1
    return width, base, offset, offset + ((count * width + 7) >> 3)


@helper
def _read_lz4_length(data: UInt8Array, offset: int, length: int) -> tuple[int, int]:
    """Add its extension bytes to a 4-bit `length`. Return it and the next offset, past the end if truncated."""
    has_more = length == 15
    while has_more and offset < len(data):
        length += data[offset]
        has_more = data[offset] == 255
        offset += 1
    return length, offset + has_more


@helper
def _decompress_lz4(data: UInt8Array, offset: int, decompressed_size: int, output: UInt8Array) -> int:
    """Decompress the LZ4 block at `offset` to `output`. Return the offset after it, BUFFER_FULL or CORRUPT."""
    size = 0
    while offset < len(data):
        token = data[offset]
        literal_length, offset = _read_lz4_length(data, offset + 1, token >> 4 & 15)
        if offset + literal_length > len(data) or size + literal_length > decompressed_size:
            break
        if size + literal_length > len(output):
            return BUFFER_FULL
        for index in range(literal_length):
            output[size + index] = data[offset + index]
        offset += literal_length
        size += literal_length
        if size < decompressed_size:
            if offset + 2 > len(data):
                break
            distance = data[offset] | data[offset + 1] << 8
            match_length, offset = _read_lz4_length(data, offset + 2, token & 15)
            match_length += 4
            if offset > len(data) or not 0 < distance <= size or size + match_length > decompressed_size:
                break
            if size + match_length > len(output):
                return BUFFER_FULL
            for index in range(size, size + match_length):
                output[index] = output[index - distance]
            size += match_length
        if size == decompressed_size:
            return offset
    return CORRUPT


@helper
def _read_int_field(chunk: UInt8Array, offset: int, field_count: int, field_number: int) -> tuple[int, int]:
    """Scan one document. Return the field's first int32, or CORRUPT if absent or negative, and the next offset."""
    value = CORRUPT
    is_found = False
    for _ in range(field_count):
        number_and_type, offset = read_varint(chunk, offset)
        value_type = number_and_type & 7
        size, offset = read_varint(chunk, offset) if value_type < _INT32_TYPE else (4 if value_type < 4 else 8, offset)
        if value_type > 5 or offset + size > len(chunk):
            return CORRUPT, offset
        if number_and_type == field_number << 3 | _INT32_TYPE and not is_found:
            is_found = True
            if chunk[offset] < 128:
                value = chunk[offset] << 24 | chunk[offset + 1] << 16 | chunk[offset + 2] << 8 | chunk[offset + 3]
        offset += size
    return value, offset


@kernel
def _decode_lengths(data: UInt8Array, offset: int, field_number: int, buffer: UInt8Array, lengths: Int32Array) -> int:
    """Decompress each chunk from `offset` on into `buffer`, and fill `lengths` (documents,).

    Return the number of documents decoded before any corruption, BUFFER_FULL if a chunk exceeds `buffer`, or CORRUPT
    if data follows the last document.
    """
    decoded_count = 0
    while decoded_count < len(lengths):
        first_document, offset = read_varint(data, offset)
        count, offset = read_varint(data, offset)
        if first_document != decoded_count or not 0 < count <= len(lengths) - decoded_count:
            return decoded_count
        field_counts_width, base_field_count, field_counts_offset, offset = _read_int_list_header(data, offset, count)
        sizes_width, base_size, sizes_offset, offset = _read_int_list_header(data, offset, count)
        if offset > len(data):
            return decoded_count
        chunk_size = base_size * count
        for index in range(count if sizes_width else 0):
            chunk_size += read_packed_value(data, sizes_offset, index, sizes_width)
        offset = _decompress_lz4(data, offset, chunk_size, buffer)
        if offset < 0:
            return BUFFER_FULL if offset == BUFFER_FULL else decoded_count
        chunk = buffer[:chunk_size]
        chunk_offset = 0
        for index in range(count):
            field_count = base_field_count + read_packed_value(data, field_counts_offset, index, field_counts_width)
            length, chunk_offset = _read_int_field(chunk, chunk_offset, field_count, field_number)
            if length < 0:
                return decoded_count + index
            lengths[decoded_count + index] = length
        if chunk_offset != chunk_size:
            return decoded_count
        decoded_count += count
    return decoded_count if offset == len(data) else CORRUPT
