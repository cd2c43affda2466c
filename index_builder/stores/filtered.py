"""A view of a store that has only some of its documents.

The view reads like an index that was built from those documents alone: they are renumbered from 0, and the cursors
drop all other postings. Every query therefore works on it unchanged.

A **store** is an open index, and a **segment** has a consecutive range of its documents. The **base** is the unfiltered
store, segment or cursor. A **posting** is `document << DOCUMENT_SHIFT | position`, and a **cursor** decodes the
postings of some terms, one range of documents at a time.
"""

from collections.abc import Callable, Iterator, Sequence
from functools import cached_property
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from ..jit import Int32Array, Int64Array, Int64Matrix, kernel
from .chunks import ReusableBuffer, read_chunks
from .mapped_file import make_closed_error
from .protocol import (
    DOCUMENT_SHIFT,
    OK,
    POSITION_MASK,
    PackedTerms,
    PostingsCursor,
    Segment,
    Store,
    TermFrequencyBatches,
    compute_length_histogram,
)

# These describe the whole index, and are the same for any selection of its documents.
_INDEX_ATTRIBUTES = (
    "path",
    "name",
    "kind",
    "fingerprint",
    "origins",
    "analysis",
    "missing_data",
    "can_seek",
    "attachments",
)


class FilteredStore(Store):
    """The `documents` of `store`. It shares the files of `store`, and does not close them.

    Args:
        store: Any store, which may be filtered itself.
        documents: The ascending, distinct numbers of the documents to keep, as `store` numbers them.
        conditions: The conditions that selected them, which results report.
    """

    def __init__(self, store: Store, documents: Int64Array, conditions: Sequence[str] = ()) -> None:
        # `Store.__init__` records the state of the files, which is the base store's job.
        base = self._base = store.base
        self._base_documents = store.to_base_documents(documents)
        self._is_closed = False
        self.conditions = (*store.conditions, *conditions)
        for name in _INDEX_ATTRIBUTES:
            setattr(self, name, getattr(base, name))

        offsets = np.cumsum([0, *(segment.document_count for segment in base.segments)])
        parts = np.split(self._base_documents, self._base_documents.searchsorted(offsets[1:-1]))
        self.segments = [
            segment if len(part) == segment.document_count else _FilteredSegment(segment, part - offset, base.can_seek)
            for segment, part, offset in zip(base.segments, parts, offsets, strict=False)
            if len(part)
        ]

    @property
    def base(self) -> Store:
        return self._base

    def to_base_documents(self, documents: Int64Array) -> Int64Array:
        return self._base_documents[documents]

    @cached_property
    def histogram(self) -> Int64Matrix:  # type: ignore[override]
        # Rows of (document length, document count).
        return compute_length_histogram(self.segments)

    def iter_term_frequencies(self) -> list[TermFrequencyBatches]:
        return [
            (_drop_absent_terms(terms, counts) for terms, counts in batches)
            for batches in super().iter_term_frequencies()
        ]

    def list_files(self) -> list[Path]:
        return self._base.list_files()

    def count_bytes(self) -> int:
        return self._base.count_bytes()

    def require_unchanged(self) -> None:
        if self._is_closed:
            raise make_closed_error(self.path)
        self._base.require_unchanged()

    def close(self) -> None:
        self._is_closed = True

    def verify(self) -> None:
        self._base.verify()


def _drop_absent_terms(terms: PackedTerms, counts: Int64Array) -> tuple[PackedTerms, Int64Array]:
    """Return the terms whose count is not 0, and their counts."""
    # Term i is `terms.data[terms.offsets[i]:terms.offsets[i + 1]]`.
    is_present: NDArray[np.bool_] = counts > 0
    sizes = np.diff(terms.offsets)
    data = terms.data[terms.offsets[0] : terms.offsets[-1]][is_present.repeat(sizes)]
    return PackedTerms(data, np.append(0, np.cumsum(sizes[is_present]))), counts[is_present]


class _FilteredSegment:
    """A `Segment` with the `base_documents` of the segment `base`. It lists all the terms of `base`."""

    def __init__(self, base: Segment, base_documents: Int64Array, can_seek: bool) -> None:
        self.base = base
        self.base_documents = base_documents
        self.can_seek = can_seek
        self.document_count = len(base_documents)
        self.new_numbers = np.full(base.document_count, -1, np.int32)
        """For each document of `base`, its number in this segment, or -1."""
        self.new_numbers[base_documents] = np.arange(self.document_count)

    @cached_property
    def lengths(self) -> Int32Array:
        return self.base.lengths[self.base_documents]

    def open_cursor(self, terms: PackedTerms, with_positions: bool) -> PostingsCursor:
        return _FilteredCursor(self, lambda: self.base.open_cursor(terms, with_positions))

    def iter_terms(self) -> Iterator[PackedTerms]:
        return self.base.iter_terms()


class _FilteredCursor(PostingsCursor):
    """Reads the postings of `segment` from a cursor of its base segment, which `open_base_cursor` returns."""

    def __init__(self, segment: _FilteredSegment, open_base_cursor: Callable[[], PostingsCursor]) -> None:
        self._segment = segment
        self._open_base_cursor = open_base_cursor
        self._base_cursor = open_base_cursor()
        self.max_posting_counts = self._base_cursor.max_posting_counts
        self.next_document = 0

    @cached_property
    def posting_counts(self) -> Int64Array:  # type: ignore[override]
        """The term dictionary has the counts of all documents only, so this decodes the postings."""
        cursor = _FilteredCursor(self._segment, self._open_base_cursor)
        chunks = read_chunks(cursor, self._segment.document_count, ReusableBuffer())
        return sum((np.diff(chunk.offsets) for chunk in chunks), np.zeros_like(self.max_posting_counts))

    def seek(self, document: int) -> None:
        self.next_document = document

    def read(self, stop_document: int, postings: Int64Array, offsets: Int64Array) -> bool:
        # A cursor's `read` returns False without advancing if `postings` lacks capacity.
        base_documents = self._segment.base_documents
        if not (
            self._skip_to(int(base_documents[self.next_document]), postings, offsets)
            and self._base_cursor.read(int(base_documents[stop_document - 1]) + 1, postings, offsets)
        ):
            return False
        _filter_postings(self._segment.new_numbers, postings, offsets)
        self.next_document = stop_document
        return True

    def _skip_to(self, base_document: int, postings: Int64Array, offsets: Int64Array) -> bool:
        """Advance the base cursor to `base_document`, so that a long gap never needs a buffer of its size.

        `postings` and `offsets` are scratch space. Return False if they lack the capacity for one document.
        """
        cursor = self._base_cursor
        # `can_seek`: the format can start at any document, but only before the first read. `next_document` is the first
        # unread one.
        if self._segment.can_seek and cursor.next_document == 0 < base_document:
            cursor.seek(base_document)
        step = base_document - cursor.next_document
        while step and cursor.next_document < base_document:
            if not cursor.read(min(cursor.next_document + step, base_document), postings, offsets):
                step //= 2
        return cursor.next_document == base_document


@kernel
def _filter_postings(new_numbers: Int32Array, postings: Int64Array, offsets: Int64Array) -> int:
    """Renumber each posting's document by `new_numbers`, and drop those that map to -1: an in-place stream compaction.

    Term i's postings are `postings[offsets[i]:offsets[i + 1]]`, before and after. Return OK.
    """
    size = start = 0
    for term in range(1, len(offsets)):
        stop = offsets[term]
        for index in range(start, stop):
            posting = postings[np.uint64(index)]
            document = np.int64(new_numbers[np.uint64(posting >> DOCUMENT_SHIFT)])
            # The store is unconditional, because a branch on a scattered selection would be mispredicted.
            postings[np.uint64(size)] = document << DOCUMENT_SHIFT | posting & POSITION_MASK
            size += int(document >= 0)
        offsets[term] = size
        start = stop
    return OK
