"""Convert a segment of a Lucene or Whoosh index to a native shard with the same documents and lengths.

A shard stores each token's global position: its offset in the concatenated documents, each padded to a whole number of
cells of `1 << CELL_BITS` positions. It consists of sections, each an inverted index that is built in memory. Here, a
section holds a range of the terms.
"""

from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from ..errors import BadIndexError
from ..jit import Int32Array, Int64Array
from ..stores.chunks import ReusableBuffer, read_chunks
from ..stores.native.global_positions import CELL_BITS, compute_cell_offsets
from ..stores.native.writer import ShardWriter, TermStrings
from ..stores.protocol import DOCUMENT_SHIFT, POSITION_MASK, PackedTerms, Segment, Store

_MAX_SECTION_TOKENS = 1 << 26
_MAX_SECTION_TERMS = 1 << 20


class _TermBatch(NamedTuple):
    terms: PackedTerms
    frequencies: Int64Array


class SegmentConverter:
    """Converts one segment in two passes over its postings.

    Global positions depend on each document's extent, its last position plus 1, which the first pass finds.
    """

    def __init__(self, source: Store, segment: Segment) -> None:
        self._source = source
        self._segment = segment
        self._buffer = ReusableBuffer()

    def write_shard(self, path: Path, advance: Callable[[int], object]) -> dict[str, Any]:
        """Write the shard, and return its manifest entry. Each pass reports half of the tokens to `advance`."""
        document_count = self._segment.document_count
        extents = np.zeros(document_count, np.int32)
        frequencies_by_batch = []
        for terms in self._segment.iter_terms():
            frequencies = np.zeros(len(terms), np.int64)
            for term_ids, postings in self._iter_postings(terms):
                frequencies += np.bincount(term_ids, minlength=len(terms))
                np.maximum.at(extents, postings >> DOCUMENT_SHIFT, ((postings & POSITION_MASK) + 1).astype(np.int32))
            frequencies_by_batch.append(frequencies)
            advance(int(frequencies.sum()) // 2)
        # Each document's first cell, and then the total cell count. None if that exceeds a shard's limit.
        cell_offsets = compute_cell_offsets(extents)
        if cell_offsets is None:
            raise BadIndexError(
                f"{self._source.path} has a segment of more than 34 billion positions, too many for one shard."
            )

        document_starts = cell_offsets.astype(np.int64) << CELL_BITS
        with path.open("w+b") as file:
            writer = ShardWriter(file)
            for batches in _group_into_sections(map(_TermBatch, self._segment.iter_terms(), frequencies_by_batch)):
                advance(self._write_section(writer, batches, document_starts) // 2)
            # `has_positions` is false if the index lacks positions or document lengths. All positions are then 0.
            lengths = self._segment.lengths if self._source.has_positions else np.zeros(document_count, np.int32)
            return writer.finish([np.ascontiguousarray(lengths)], None if np.array_equal(lengths, extents) else extents)

    def _write_section(self, writer: ShardWriter, batches: list[_TermBatch], document_starts: Int64Array) -> int:
        """Write the posting lists of `batches` as one section, and return its number of tokens."""

        def iter_token_batches() -> Iterator[tuple[Int32Array, Int64Array]]:
            first_term_id = 0
            for terms, _ in batches:
                for term_ids, postings in self._iter_postings(terms):
                    global_positions = document_starts[postings >> DOCUMENT_SHIFT] + (postings & POSITION_MASK)
                    yield term_ids + np.int32(first_term_id), global_positions
                first_term_id += len(terms)

        # Term i of a `PackedTerms` is `data[offsets[i]:offsets[i + 1]]`. `TermStrings` takes (data, starts, sizes).
        data = np.concatenate([terms.data[terms.offsets[0] : terms.offsets[-1]] for terms, _ in batches])
        sizes = np.concatenate([np.diff(terms.offsets) for terms, _ in batches])
        frequencies = np.concatenate([batch.frequencies for batch in batches])
        strings = TermStrings(data, np.cumsum(sizes) - sizes, sizes)
        span = range(document_starts[-1])
        # The second argument lists the IDs of the terms to write, in sorted order: those that have postings.
        writer.add_section(strings, np.flatnonzero(frequencies), frequencies, span, iter_token_batches())
        return int(frequencies.sum())

    def _iter_postings(self, terms: PackedTerms) -> Iterator[tuple[Int32Array, Int64Array]]:
        """Yield pairs of parallel arrays: indices into `terms`, and postings (`document << 32 | position`)."""
        cursor = self._segment.open_cursor(terms, self._source.has_positions)
        for chunk in read_chunks(cursor, self._segment.document_count, self._buffer):
            # A chunk covers a range of documents, and term i's postings are `postings[offsets[i]:offsets[i + 1]]`.
            term_ids = np.repeat(np.arange(len(terms), dtype=np.int32), np.diff(chunk.offsets))
            yield term_ids, chunk.postings[: len(term_ids)]


def _group_into_sections(batches: Iterator[_TermBatch]) -> Iterator[list[_TermBatch]]:
    """Group consecutive batches into sections that fit into memory."""
    section: list[_TermBatch] = []
    term_count = token_count = 0
    for batch in batches:
        section.append(batch)
        term_count += len(batch.terms)
        token_count += int(batch.frequencies.sum())
        if term_count >= _MAX_SECTION_TERMS or token_count >= _MAX_SECTION_TOKENS:
            yield section
            section = []
            term_count = token_count = 0
    if section:
        yield section
