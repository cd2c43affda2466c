"""Read one memory-mapped shard file. A shard is the native store's `Segment`.

A shard indexes a range of documents, in one or more sections that each have a term dictionary and posting lists. The
lists hold global positions: offsets in the concatenated documents, each padded to whole cells of `1 << CELL_BITS`
positions. `_cell_offsets` has each document's first cell, and `_rank_table` is the inverse map.
"""

import heapq
import itertools
from collections.abc import Iterator
from functools import cached_property
from typing import Any

import numpy as np

from ...jit import Int32Array, Int64Array, Int64Matrix
from ...utils.manifest import make_corrupt_index_error
from ...utils.remote_path import IndexPath
from ..protocol import CORRUPT, PackedTerms, PostingsCursor
from ..remote_file import open_index_file
from .elias_fano import BLOCK_COUNT, POSTING_COUNT, STATE_COLUMNS, decode_postings, seek_lists
from .global_positions import CELL_BITS, build_rank_table, compute_cell_offsets
from .section import Section
from .term_dictionary import look_up_terms
from .term_index import SearchWindows, TermIndex

# `look_up_terms` loads 8 bytes from the start of each term.
_TERM_PADDING = np.zeros(8, np.uint8)
_TERM_BATCH_SIZE = 8192
_POSITION_LIMIT = 1 << 36


class Shard:
    """`entry` is the shard's manifest entry, as `ShardWriter.finish` returned it.

    Attributes:
        sections: One row per section: its first global position, its number of positions, and the block count and
            block table offset of its term dictionary.
    """

    def __init__(self, path: IndexPath, entry: dict[str, Any]) -> None:
        self.file = open_index_file(path, entry)
        self.file.disable_readahead()
        self.entry = entry
        self.document_count: int = entry["documents"]
        self._lengths_offset = entry["lengths_at"]
        self._extents_offset = entry["extents_at"]
        rows = entry["runs"]  # The manifest's name for sections.
        self.sections = np.array(rows, np.int64).reshape(-1, 4)

        file_size = len(self.file.data)
        limits = (_POSITION_LIMIT, _POSITION_LIMIT, file_size, file_size)
        is_in_bounds = all(0 <= value < limit for row in rows for value, limit in zip(row, limits, strict=True))
        if not (is_in_bounds and all(row[BLOCK_COUNT] for row in rows) and 0 <= self.document_count < 2**31):
            raise make_corrupt_index_error(path, "its manifest entry has a value that is out of range")

    @property
    def lengths(self) -> Int32Array:
        return self.file.data[self._verified_lengths_slice].view(np.int32)

    @property
    def extents(self) -> Int32Array:
        """Each document's last position plus 1. It equals the length, except in a conversion of a Lucene index."""
        return self._read_document_column(self._extents_offset)

    @property
    def position_count(self) -> int:
        """The number of global positions, including each document's padding."""
        return int(self._cell_offsets[-1]) << CELL_BITS

    def list_sections(self) -> list[Section]:
        return [Section(self.file, *row) for row in self.sections.tolist()]

    @cached_property
    def _verified_lengths_slice(self) -> slice:
        """The byte range of the lengths. Caching a view instead would keep the file open after `close`."""
        if self._read_document_column(self._lengths_offset).min(initial=0) < 0:
            raise self.file.make_corruption_error()
        return slice(self._lengths_offset, self._lengths_offset + 4 * self.document_count)

    @cached_property
    def _cell_offsets(self) -> Int32Array:
        # The result is None if the total cell count overflows int32.
        cell_offsets = compute_cell_offsets(self.extents)
        if cell_offsets is None:
            raise self.file.make_corruption_error()
        return cell_offsets

    @cached_property
    def _rank_table(self) -> Int64Array:
        return build_rank_table(self._cell_offsets)

    @cached_property
    def _term_index(self) -> TermIndex:
        return TermIndex(self.file, self.list_sections(), self.entry.get("term_indexes"))

    def _get_search_windows(self, terms: PackedTerms) -> SearchWindows:
        """Return the dictionary blocks to search for each term: all of them, unless they must be downloaded."""
        if self.file.is_remote:
            return self._term_index.fetch_windows(terms)
        return SearchWindows(np.zeros((len(self.sections), len(terms)), np.int64), self.sections[:, BLOCK_COUNT].copy())

    def _read_document_column(self, offset: int) -> Int32Array:
        """Verify and return the array of one int32 per document that starts at `offset`."""
        return self.file.read(offset, offset + 4 * self.document_count).view(np.int32)

    def open_cursor(self, terms: PackedTerms, with_positions: bool) -> PostingsCursor:
        file = self.file
        # In section s, term i is searched for in the `block_counts[s]` blocks from `first_blocks[s, i]`.
        windows = self._get_search_windows(terms)
        term_data = np.concatenate([terms.data, _TERM_PADDING])
        scratch = np.empty((2, len(terms)), np.int64)
        # The last axis is a posting list's (posting count, file offset in bits).
        list_locations = np.zeros((len(terms), len(self.sections), 2), np.int64)
        # `look_up_terms` writes the (start, stop) bytes of each list whose checksums are unverified, and returns their
        # number.
        unverified_ranges = np.empty((len(terms) * len(self.sections), 2), np.int64)
        range_count = look_up_terms(
            file.data,
            file.verified_pages,
            self.sections,
            windows.first_blocks,
            windows.block_counts,
            term_data,
            terms.offsets,
            scratch,
            list_locations,
            unverified_ranges,
        )
        if range_count == CORRUPT:
            raise file.make_corruption_error()

        def verify_lists() -> None:
            """Verify the posting lists before their first use. A caller that needs only the counts never reads them."""
            nonlocal range_count
            if range_count:
                file.verify_ranges(unverified_ranges[:range_count])
                range_count = 0

        def seek(states: Int64Matrix, document: int) -> None:
            verify_lists()
            target = int(self._cell_offsets[document]) << CELL_BITS
            seek_lists(file.data, self.sections, list_locations, target, states)

        def decode(
            states: Int64Matrix, first_document: int, stop_document: int, postings: Int64Array, offsets: Int64Array
        ) -> int:
            verify_lists()
            status = decode_postings(
                file.data,
                self.sections,
                list_locations,
                states,
                self._cell_offsets,
                self._rank_table,
                first_document,
                stop_document,
                with_positions,
                postings,
                offsets,
            )
            if status == CORRUPT:
                raise file.make_corruption_error()
            return status

        posting_counts = list_locations[:, :, POSTING_COUNT].sum(axis=1)
        return PostingsCursor(posting_counts, np.zeros((len(terms), len(STATE_COLUMNS)), np.int64), decode, seek)

    def iter_terms(self) -> Iterator[PackedTerms]:
        terms_by_section = [
            (term for terms, _ in section.iter_term_frequencies() for term in terms) for section in self.list_sections()
        ]
        distinct_terms = (term for term, _ in itertools.groupby(heapq.merge(*terms_by_section)))
        for batch in itertools.batched(distinct_terms, _TERM_BATCH_SIZE, strict=False):
            yield PackedTerms.from_terms(batch)

    def verify(self) -> None:
        self.file.verify()
        # These properties validate the lengths and the extents on first use.
        _ = self.lengths, self._cell_offsets
