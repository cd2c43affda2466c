"""Read one segment of a Whoosh index.

    .pst  little-endian int32 exact length per document, the posting lists in term order, page checksums

The author of an index can forge its checksums, so every count and offset is also validated against the file sizes.
"""

import itertools
import operator
from collections.abc import Iterator
from functools import cached_property
from typing import Any

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

from ...jit import Int32Array, Int64Array, Int64Matrix
from ..chunks import ReusableBuffer, count_postings
from ..page_checksums import ChecksummedFile
from ..protocol import CORRUPT, PackedTerms, PostingsCursor
from . import postings as codec
from .term_dictionary import RECORD_HEADER_SIZE, TERM_INFO, TERM_INFO_SIZE, look_up_terms

_TERM_BATCH_SIZE = 1 << 13


class WhooshSegment:
    """A `Segment`. `entry` is its manifest entry."""

    def __init__(self, terms_file: ChecksummedFile, postings_file: ChecksummedFile, entry: dict[str, Any]) -> None:
        self.terms_file = terms_file
        self.postings_file = postings_file
        self.document_count = int(entry["documents"])
        self._term_count = int(entry["terms"])
        # The record index is the array of the term records' offsets in the terms file.
        self._record_index_offset = int(entry["offsets_at"])
        # `content_size` is a file's size in bytes without its checksums and minimum padding.
        if not 0 < self.document_count < min(2**31, postings_file.content_size // 4 + 1):
            raise postings_file.make_corruption_error()
        record_index_stop = self._record_index_offset + 8 * self._term_count
        if not 0 <= self._record_index_offset <= record_index_stop < terms_file.content_size:
            raise terms_file.make_corruption_error()

    @cached_property
    def lengths(self) -> Int32Array:
        # Copy, because a cached view would keep the file open after `close`.
        lengths = self.postings_file.read(0, 4 * self.document_count).view(np.int32).copy()
        max_token_count = self.postings_file.content_size // codec.MIN_BYTES_PER_POSITION
        if lengths.min() < 0 or lengths.sum(dtype=np.int64) > max_token_count:
            raise self.postings_file.make_corruption_error()
        return lengths

    def open_cursor(self, terms: PackedTerms, with_positions: bool) -> PostingsCursor:
        info_offsets = np.zeros(len(terms), np.int64)
        status = look_up_terms(
            self.terms_file.data,
            self.terms_file.verified_pages,
            self._record_index_offset,
            self._term_count,
            terms.data,
            terms.offsets,
            info_offsets,
        )
        if status == CORRUPT:
            raise self.terms_file.make_corruption_error()
        # `info_offsets` now has the file offset of each term's TERM_INFO (its statistics and list location), or 0 if
        # the term is absent.
        present = np.flatnonzero(info_offsets)
        infos = self._read_term_infos(info_offsets[present])
        # A row per term: its next block's offset, its list's end, its unread posting count, and the last document
        # before that block. A list starts with a magic number of MAGIC_SIZE bytes.
        states = np.zeros((len(terms), len(codec.STATE_COLUMNS)), np.int64)
        states[present, codec.BLOCK_OFFSET] = infos["postings_offset"] + codec.MAGIC_SIZE
        states[present, codec.LIST_STOP] = infos["postings_offset"] + infos["postings_size"]
        states[present, codec.UNREAD_POSTINGS] = infos["total_frequency" if with_positions else "document_frequency"]
        states[:, codec.PREVIOUS_DOCUMENT] = -1

        def decode(
            states: Int64Matrix, first_document: int, stop_document: int, postings: Int64Array, offsets: Int64Array
        ) -> int:
            status = codec.decode_postings(
                self.postings_file.data,
                self.postings_file.verified_pages,
                self.lengths,
                states,
                codec.allocate_scratch(),
                first_document,
                stop_document,
                with_positions,
                postings,
                offsets,
            )
            if status == CORRUPT:
                raise self.postings_file.make_corruption_error()
            return status

        return PostingsCursor(states[:, codec.UNREAD_POSTINGS].copy(), states, decode)

    def _read_term_infos(self, offsets: Int64Array) -> NDArray[Any]:
        """Return and validate the TERM_INFO records at `offsets`, whose pages must have been verified."""
        infos = sliding_window_view(self.terms_file.data, TERM_INFO_SIZE)[offsets].view(TERM_INFO)[:, 0]
        list_offsets = infos["postings_offset"].astype(np.int64)
        list_sizes = infos["postings_size"].astype(np.int64)
        document_frequencies = infos["document_frequency"].astype(np.int64)
        total_frequencies = infos["total_frequency"].astype(np.int64)
        is_valid = (document_frequencies > 0) & (document_frequencies <= total_frequencies)
        is_valid &= total_frequencies <= list_sizes // codec.MIN_BYTES_PER_POSITION
        is_valid &= (list_offsets >= 0) & (list_offsets <= self.postings_file.content_size - list_sizes)
        # Whoosh can store a short list in the term's record, but palmettopy's writer never does.
        is_valid &= infos["is_inlined"] == 0
        if not is_valid.all():
            raise self.terms_file.make_corruption_error()
        return infos

    def iter_terms(self) -> Iterator[PackedTerms]:
        file = self.terms_file
        previous_term: list[bytes] = []
        next_list_offset = 4 * self.document_count
        for first_term in range(0, self._term_count, _TERM_BATCH_SIZE):
            stop_term = min(first_term + _TERM_BATCH_SIZE, self._term_count)
            index_start = self._record_index_offset + 8 * first_term
            index_stop = self._record_index_offset + 8 * (stop_term + 1)
            record_offsets = file.read(index_start, index_stop).view(">i8")
            if record_offsets.min() < 0 or np.diff(record_offsets).min() < RECORD_HEADER_SIZE + TERM_INFO_SIZE:
                raise file.make_corruption_error()
            records = file.read(int(record_offsets[0]), int(record_offsets[-1])).tobytes()
            record_ranges = itertools.pairwise((record_offsets - record_offsets[0]).tolist())
            terms = [records[start + RECORD_HEADER_SIZE : stop - TERM_INFO_SIZE] for start, stop in record_ranges]
            infos = self._read_term_infos(record_offsets[1:] - TERM_INFO_SIZE)
            # The lists must be contiguous: if terms could share one, a small file could cause unbounded work.
            expected_offsets = np.cumsum(np.append(next_list_offset, infos["postings_size"]))
            is_sorted = all(itertools.starmap(operator.lt, itertools.pairwise(previous_term + terms)))
            if not (is_sorted and np.array_equal(expected_offsets[:-1], infos["postings_offset"])):
                raise file.make_corruption_error()
            previous_term = terms[-1:]
            next_list_offset = int(expected_offsets[-1])
            yield PackedTerms.from_terms(terms)

    def verify(self) -> None:
        self.terms_file.verify()
        self.postings_file.verify()
        buffer = ReusableBuffer()
        cursors = (self.open_cursor(terms, with_positions=True) for terms in self.iter_terms())
        token_count = sum(count_postings(cursor, self.document_count, buffer) for cursor in cursors)
        if token_count != self.lengths.sum(dtype=np.int64):
            raise self.postings_file.make_corruption_error()
