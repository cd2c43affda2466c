"""Read all postings of a cursor in bounded memory, one document range at a time.

A posting is one occurrence of a term, packed as `document << 32 | position`. A cursor decodes the postings of several
terms in one segment.
"""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from ..jit import Int64Array
from .protocol import PostingsCursor

# The counting kernels pack a chunk-relative document number, a position and a 10-bit word index into one int64.
MAX_CHUNK_DOCUMENTS = 1 << 20


class ReusableBuffer:
    """A growable int64 array. Reusing it avoids the page faults of a fresh allocation."""

    def __init__(self) -> None:
        self._array = np.empty(0, np.int64)

    def get_array(self, size: int) -> Int64Array:
        """Return an uninitialized array that may share its memory with earlier results."""
        if len(self._array) < size:
            self._array = np.empty(size + size // 4, np.int64)
        return self._array[:size]


@dataclass(frozen=True)
class PostingsChunk:
    """Term i's postings in documents `[first_document, stop_document)` are `postings[offsets[i]:offsets[i + 1]]`."""

    postings: Int64Array
    offsets: Int64Array
    first_document: int
    stop_document: int


def read_chunks(
    cursor: PostingsCursor,
    document_count: int,
    buffer: ReusableBuffer,
    capacity: int = 1 << 20,
    documents: range | None = None,
) -> Iterator[PostingsChunk]:
    """Yield chunks of at most `capacity` postings, unless one document has more. Each overwrites the previous one.

    `document_count` is the segment's. `documents` selects a part of it, and needs a store that `can_seek`.
    """
    # `max_posting_counts` has an upper bound for each term's number of postings.
    posting_count = int(cursor.max_posting_counts.sum())
    # Aim to fill half the capacity, since postings are not distributed uniformly over the documents.
    max_step = document_count if posting_count < capacity else document_count * capacity // (2 * posting_count)
    max_step = min(max(1, max_step), MAX_CHUNK_DOCUMENTS)
    step = max_step
    if documents is None:
        documents = range(document_count)
    first_document = documents.start
    if first_document:
        cursor.seek(first_document)
    while posting_count and first_document < documents.stop:
        stop_document = min(first_document + step, documents.stop)
        postings = buffer.get_array(min(posting_count + 1, capacity))
        offsets = np.empty(len(cursor.max_posting_counts) + 1, np.int64)
        # If `postings` lacks capacity, `read` returns False without advancing the cursor.
        if cursor.read(stop_document, postings, offsets):
            yield PostingsChunk(postings, offsets, first_document, stop_document)
            first_document = stop_document
            step = min(2 * step, max_step)
        elif stop_document - first_document > 1:
            step = (stop_document - first_document) // 2
        else:
            capacity *= 2


def count_postings(cursor: PostingsCursor, document_count: int, buffer: ReusableBuffer) -> int:
    """Decode all of a cursor's postings, which detects corruption, and return their number."""
    return sum(int(chunk.offsets[-1]) for chunk in read_chunks(cursor, document_count, buffer, 1 << 22))
