"""A store without files that indexes only selected terms, for texts that are scored once.

A posting is one occurrence of a term, packed as `document << DOCUMENT_SHIFT | position`.
"""

from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np
from numpy.typing import ArrayLike

from ..jit import Int64Array, Int64Matrix, kernel
from .protocol import BUFFER_FULL, DOCUMENT_SHIFT, OK, PackedTerms, PostingsCursor, Store, compute_length_histogram


class MemoryStore(Store):
    """Built from a token stream in which each document is followed by one separator token.

    Args:
        terms: The indexed terms. Looking up any other term raises KeyError.
        term_ids: For each occurrence of one of `terms`, in stream order, its index in `terms`.
        token_offsets: The offset of each of those occurrences in the stream.
        separator_offsets: The offset of each document's separator in the stream.
    """

    kind = "memory"

    def __init__(
        self, terms: Sequence[bytes], term_ids: ArrayLike, token_offsets: ArrayLike, separator_offsets: ArrayLike
    ) -> None:
        super().__init__(Path("the given texts"), files=(), mapped_files=())
        segment = _MemorySegment(
            terms,
            np.asarray(term_ids, np.int64),
            np.asarray(token_offsets, np.int64),
            np.asarray(separator_offsets, np.int64),
        )
        self.segments = [segment]
        self.histogram = compute_length_histogram(self.segments)

    def verify(self) -> None:
        """Do nothing: there are no files that could be corrupt."""


class _MemorySegment:
    """A `Segment` whose postings are one array, sorted by term id."""

    def __init__(
        self, terms: Sequence[bytes], term_ids: Int64Array, token_offsets: Int64Array, separator_offsets: Int64Array
    ) -> None:
        self.document_count = len(separator_offsets)
        self.lengths = (np.diff(separator_offsets, prepend=-1) - 1).astype(np.int32)
        postings_per_document = np.diff(token_offsets.searchsorted(separator_offsets), prepend=0)
        documents = np.repeat(np.arange(self.document_count), postings_per_document)
        document_offsets = separator_offsets - self.lengths
        postings = documents << DOCUMENT_SHIFT | token_offsets - document_offsets[documents]
        # NumPy's stable sort is a radix sort for integers of up to 16 bits, which is much faster.
        self._postings = postings[np.argsort(term_ids.astype(np.min_scalar_type(len(terms))), kind="stable")]
        self._offsets = np.cumsum([0, *np.bincount(term_ids, minlength=len(terms))])
        self._term_ids = {term: term_id for term_id, term in enumerate(terms)}

    def open_cursor(self, terms: PackedTerms, with_positions: bool) -> PostingsCursor:
        """Postings have positions even if `with_positions` is false. No co-occurrence count depends on that."""
        term_ids = np.array([self._term_ids[term] for term in terms], np.int64)
        starts = self._offsets[term_ids]
        stops = self._offsets[term_ids + 1]

        def decode(
            states: Int64Matrix, first_document: int, stop_document: int, postings: Int64Array, offsets: Int64Array
        ) -> int:
            return _copy_postings(self._postings, states, stop_document, postings, offsets)

        # The arguments are each term's posting count, its initial state, and the decoder. The cursor passes `decode` a
        # copy of the states, and discards it on BUFFER_FULL.
        return PostingsCursor(stops - starts, np.column_stack([starts, stops]), decode)

    def iter_terms(self) -> Iterator[PackedTerms]:
        frequencies = np.diff(self._offsets)
        yield PackedTerms.from_terms(sorted(term for term, term_id in self._term_ids.items() if frequencies[term_id]))


@kernel
def _copy_postings(
    source: Int64Array, states: Int64Matrix, stop_document: int, postings: Int64Array, offsets: Int64Array
) -> int:
    """Copy each term's postings before `stop_document` to `postings[offsets[i]:offsets[i + 1]]`.

    `states` has shape (terms, 2): the start and stop of each term's unread postings in `source`. Return OK or
    BUFFER_FULL.
    """
    size = offsets[0] = 0
    for term, state in enumerate(states):
        for posting in source[state[0] : state[1]]:
            if posting >> DOCUMENT_SHIFT >= stop_document:
                break
            if size == len(postings):
                return BUFFER_FULL
            postings[size] = posting
            size += 1
        state[0] += size - offsets[term]
        offsets[term + 1] = size
    return OK
