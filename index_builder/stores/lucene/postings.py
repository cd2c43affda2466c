"""Decode the `.doc` and `.pos` files of the Lucene41 postings format.

    .doc  header, the table of packed formats, then per term with df > 1:
          df // 128 times: a packed block of document deltas and, with frequencies, a packed block of frequencies
          df % 128 times: vint delta or, with frequencies, vint (delta << 1 | is_once) and unless is_once vint frequency
    .pos  header, then per term its ttf position deltas, which start from 0 in each document:
          ttf // 128 packed blocks, then ttf % 128 vints

df is a term's document frequency, and ttf its total term frequency. The vints after the last packed block are the
**vint block**. A cursor keeps only the offset of each term's current block, and decodes that block again on the next
read, so its memory use is independent of the postings. A posting is one occurrence of a term, packed as
`document << DOCUMENT_SHIFT | position`. A packed block holds 128 bit-packed integers.
"""

import numpy as np

from ...jit import Int64Array, Int64Matrix, UInt8Array, helper, kernel
from ...jit.byte_arrays import read_varint
from ..protocol import BUFFER_FULL, DOCUMENT_SHIFT, OK, PackedTerms, PostingsCursor
from .data_input import DataInput
from .packed_ints import BLOCK_SIZE, MAX_BIT_WIDTH, read_packed_block, skip_packed_block
from .segment_infos import FieldInfo, SegmentInfo
from .term_dictionary import DOC_FREQ, DOC_POINTER, POS_POINTER, TOTAL_TERM_FREQ, TermDictionary, format_term

# The term dictionary gives DOC_FREQ (df), TOTAL_TERM_FREQ (ttf), and DOC_POINTER and POS_POINTER, the term's offsets in
# `.doc` and `.pos`. If df is 1, DOC_POINTER is the document itself. An absent term's row stays 0.
# Columns of a term's cursor state, after the four that the term dictionary fills. _MIN_DOCUMENT is 1 more than the
# last document of the previous block.
_MIN_DOCUMENT, _DOCUMENTS_READ, _POSITIONS_READ, _COLUMN_COUNT = range(POS_POINTER + 1, POS_POINTER + 5)
_PACKED_FORMATS = bytes([1, 0x20, 0x21, 0x02, 0x23, *range(4, 32)])
# The sign bit marks each document's first posting until the positions are added.
_FIRST_POSTING_FLAG = -(1 << 63)


class PostingsReader:
    """The term dictionary and postings of `field` in one segment, from the files with that `suffix`."""

    def __init__(self, segment: SegmentInfo, field: FieldInfo, suffix: str) -> None:
        self.field = field
        self._document_count = segment.document_count
        self.dictionary = TermDictionary(segment.open_file(f"{suffix}.tim"), field, segment.fields)
        self.doc_file = segment.open_file(f"{suffix}.doc")
        reader = DataInput(self.doc_file)
        reader.expect_header("Lucene41PostingsWriterDoc")
        reader.expect_bytes(_PACKED_FORMATS, "Lucene 4.4's table of packed formats")
        self._doc_header_size = reader.offset
        if field.has_positions:
            self._pos_file = segment.open_file(f"{suffix}.pos")
            reader = DataInput(self._pos_file)
            reader.expect_header("Lucene41PostingsWriterPos")
            self._pos_header_size = reader.offset

    def open_cursor(self, terms: PackedTerms, with_positions: bool) -> PostingsCursor:
        initial_states = np.zeros((len(terms), _COLUMN_COUNT), np.int64)
        self.dictionary.look_up_terms(terms, initial_states)
        posting_counts = initial_states[:, TOTAL_TERM_FREQ if with_positions else DOC_FREQ].copy()
        # Callers allocate memory by these counts, so bound them. A packed block takes at least two bytes.
        max_count = self._document_count
        if with_positions:
            max_count = min(self.dictionary.sum_total_term_freq, len(self._pos_file.data) * BLOCK_SIZE // 2)
        if posting_counts.max(initial=0) > max_count:
            term = format_term(terms, int(posting_counts.argmax()))
            raise self.dictionary.file.make_corruption_error(
                f"the frequency of {term} exceeds {max_count}, the most that the postings can hold"
            )
        scratch = np.empty((2, BLOCK_SIZE), np.int64)

        def decode(
            states: Int64Matrix, first_document: int, stop_document: int, postings: Int64Array, offsets: Int64Array
        ) -> int:
            decoded_count = _decode_documents(
                self.doc_file.data,
                self._doc_header_size,
                self._document_count,
                self.field.has_frequencies,
                with_positions,
                stop_document,
                states,
                scratch,
                postings,
                offsets,
            )
            if decoded_count == BUFFER_FULL:
                return BUFFER_FULL
            if decoded_count < len(terms):
                term = format_term(terms, decoded_count)
                raise self.doc_file.make_corruption_error(f"the documents of {term} are malformed")
            if with_positions:
                pos_data = self._pos_file.data
                decoded_count = _decode_positions(pos_data, self._pos_header_size, states, scratch, postings, offsets)
                if decoded_count < len(terms):
                    term = format_term(terms, decoded_count)
                    raise self._pos_file.make_corruption_error(f"the positions of {term} are malformed")
            return OK

        # The cursor passes `decode` a copy of the states, and discards it on BUFFER_FULL.
        return PostingsCursor(posting_counts, initial_states, decode)


@helper
def _read_vint_block(
    data: UInt8Array, offset: int, count: int, has_frequencies: int, deltas: Int64Array, frequencies: Int64Array
) -> int:
    """Decode `count` document deltas and frequencies, and return the next offset."""
    for index in range(count):
        code, offset = read_varint(data, offset)
        deltas[index] = code >> has_frequencies
        frequencies[index] = 1
        if has_frequencies and not code & 1:
            frequencies[index], offset = read_varint(data, offset)
    return offset


@helper
def _accumulate_deltas(values: Int64Array, count: int, min_document: int) -> int:
    """Turn deltas into documents by an in-place prefix sum. Return the last document + 1, or -1 if one is repeated."""
    # Only a term's first delta, for which `min_document` is 0, may be 0.
    values[0] += min_document == 0
    document = min_document - 1
    sign_bits = 0
    for index in range(count):
        sign_bits |= values[index] - 1
        document += values[index]
        values[index] = document
    return document + 1 if sign_bits >= 0 else -1


@kernel
def _decode_documents(
    data: UInt8Array,
    header_size: int,
    document_count: int,
    has_frequencies: int,
    with_positions: int,
    stop_document: int,
    states: Int64Matrix,
    scratch: Int64Matrix,
    postings: Int64Array,
    offsets: Int64Array,
) -> int:
    """Decode each term's documents before `stop_document` from `.doc` to `postings[offsets[i]:offsets[i + 1]]`.

    With positions, a document's posting gets _FIRST_POSTING_FLAG and is followed by a zero for each further occurrence.
    Shapes: `states` (terms, 7), `scratch` (2, 128), `offsets` (terms + 1,). Return BUFFER_FULL, or the number of terms
    decoded before any corruption.
    """
    documents = scratch[0]
    frequencies = scratch[1]
    size = offsets[0] = 0
    for term in range(len(states)):
        state = states[term]
        unread_positions = state[TOTAL_TERM_FREQ] - state[_POSITIONS_READ]
        while state[_DOCUMENTS_READ] < state[DOC_FREQ]:
            start = state[_DOCUMENTS_READ] & (BLOCK_SIZE - 1)
            block_length = min(BLOCK_SIZE, state[DOC_FREQ] - state[_DOCUMENTS_READ] + start)
            # On corrupt input, the block and vint readers return an offset past the end of `data`.
            offset = state[DOC_POINTER]
            if state[DOC_FREQ] == 1:
                frequencies[0] = state[TOTAL_TERM_FREQ]
                documents[0] = offset
                offset = 0
            elif offset < header_size:
                return term
            elif block_length < BLOCK_SIZE:
                offset = _read_vint_block(data, offset, block_length, has_frequencies, documents, frequencies)
            else:
                offset = read_packed_block(data, offset, documents)
                if has_frequencies:
                    if with_positions:
                        offset = read_packed_block(data, offset, frequencies)
                    else:
                        offset = skip_packed_block(data, offset)
            next_min_document = _accumulate_deltas(documents, block_length, state[_MIN_DOCUMENT])
            if offset > len(data) or not 0 < next_min_document <= document_count:
                return term

            # The block's items `[start, stop)` are in the requested range.
            stop = block_length if next_min_document <= stop_document else start
            while stop < block_length and documents[stop] < stop_document:
                stop += 1
            posting_count = stop - start
            if with_positions:
                posting_count = sign_bits = 0
                for frequency in frequencies[start:stop]:
                    posting_count += frequency
                    sign_bits |= frequency - 1
                unread_positions -= posting_count
                if sign_bits < 0 or unread_positions < 0:
                    return term
            if size + posting_count > len(postings):
                return BUFFER_FULL

            output = postings[size : size + posting_count]
            if with_positions:
                for index in range(posting_count):
                    output[index] = 0
                output_index = 0
                for index in range(start, stop):
                    output[output_index] = documents[index] << DOCUMENT_SHIFT | _FIRST_POSTING_FLAG
                    output_index += frequencies[index]
            else:
                for index, document in enumerate(documents[start:stop]):
                    output[index] = document << DOCUMENT_SHIFT
            size += posting_count
            state[_DOCUMENTS_READ] += stop - start
            if stop < block_length:
                break
            state[DOC_POINTER] = offset
            state[_MIN_DOCUMENT] = next_min_document
        if with_positions and unread_positions and state[_DOCUMENTS_READ] == state[DOC_FREQ]:
            return term
        offsets[term + 1] = size
    return len(states)


@kernel
def _decode_positions(
    data: UInt8Array,
    header_size: int,
    states: Int64Matrix,
    scratch: Int64Matrix,
    postings: Int64Array,
    offsets: Int64Array,
) -> int:
    """Add the positions in `.pos` to the output of `_decode_documents`, by a segmented prefix sum of their deltas.

    Return the number of terms decoded before any corruption.
    """
    deltas = scratch[0]
    for term in range(len(states)):
        state = states[term]
        output_index = offsets[term]
        posting = 0
        while output_index < offsets[term + 1]:
            start = state[_POSITIONS_READ] & (BLOCK_SIZE - 1)
            block_length = min(BLOCK_SIZE, state[TOTAL_TERM_FREQ] - state[_POSITIONS_READ] + start)
            offset = state[POS_POINTER]
            # The OR of all values, which shows whether any position overflows 31 bits.
            set_bits = 0
            if offset < header_size:
                return term
            stop = min(block_length, start + offsets[term + 1] - output_index)
            if block_length == BLOCK_SIZE:
                offset = read_packed_block(data, offset, deltas)
            else:
                for index in range(stop):
                    deltas[index], offset = read_varint(data, offset)
                    set_bits |= deltas[index]
            if offset > len(data) or set_bits >> MAX_BIT_WIDTH:
                return term
            # The sum restarts at each flagged posting. A mask replaces a branch that would mostly be mispredicted.
            output = postings[output_index : output_index + stop - start]
            for index, delta in enumerate(deltas[start:stop]):
                marker = output[index]
                posting = (posting & ~(marker >> 63)) + ((marker & ~_FIRST_POSTING_FLAG) + delta)
                output[index] = posting
                set_bits |= posting
            if set_bits >> MAX_BIT_WIDTH & 1:
                return term
            output_index += stop - start
            state[_POSITIONS_READ] += stop - start
            if stop == block_length:
                state[POS_POINTER] = offset
    return len(states)
