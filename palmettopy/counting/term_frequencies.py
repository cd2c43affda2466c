"""The frequencies of all terms of an index, in arrays: millions of terms would be too slow as Python objects."""

import functools
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from index_builder.jit import Int64Array, UInt8Array, kernel
from index_builder.jit.byte_arrays import compare_bytes
from index_builder.stores.chunks import read_chunks
from index_builder.stores.protocol import PackedTerms, Store, TermFrequencyBatches

from .buffers import thread_buffers
from .threads import run_in_parallel
from .topic_group import POSTINGS_BATCH_SIZE

_TERMS_PER_TASK = 256


class TermFrequencies(NamedTuple):
    """Terms in byte order: term i is `data[offsets[i]:offsets[i + 1]]`, and its frequency is `counts[i]`."""

    data: UInt8Array
    offsets: Int64Array
    counts: Int64Array

    def select_terms(self, term_ids: Int64Array) -> PackedTerms:
        """Return the terms with these indices."""
        starts = self.offsets[term_ids]
        sizes = self.offsets[term_ids + 1] - starts
        offsets = np.append(0, np.cumsum(sizes))
        return PackedTerms(self.data[np.repeat(starts - offsets[:-1], sizes) + np.arange(offsets[-1])], offsets)


def read_term_frequencies(store: Store) -> TermFrequencies:
    """Return every term with its total frequency or, in an index without positions, its document frequency."""
    # A store has one or more term dictionaries per segment, so a term can occur in several.
    return _merge_dictionaries(store.iter_term_frequencies())


def _merge_dictionaries(dictionaries: Sequence[TermFrequencyBatches]) -> TermFrequencies:
    """Merge term dictionaries, each an iterator over sorted batches of (terms, frequencies).

    Merging recursively by halves keeps few dictionaries in memory at once, and copies a term only log n times.
    """
    if len(dictionaries) < 2:
        return _concatenate_batches([batch for dictionary in dictionaries for batch in dictionary])
    halves: list[TermFrequencies] = []
    middle = len(dictionaries) // 2

    def merge_half(half: Sequence[TermFrequencyBatches]) -> None:
        halves.append(_merge_dictionaries(half))

    run_in_parallel([functools.partial(merge_half, half) for half in (dictionaries[:middle], dictionaries[middle:])])
    left, right = halves
    capacity = len(left.counts) + len(right.counts)
    data = np.empty(len(left.data) + len(right.data), np.uint8)
    offsets = np.zeros(capacity + 1, np.int64)
    counts = np.zeros(capacity, np.int64)
    size = _merge_terms(*left, *right, data, offsets, counts)
    return TermFrequencies(data[: offsets[size]], offsets[: size + 1], counts[:size])


def _concatenate_batches(batches: Sequence[tuple[PackedTerms, Int64Array]]) -> TermFrequencies:
    return TermFrequencies(
        np.concatenate([np.zeros(0, np.uint8), *(terms.data for terms, _ in batches)]),
        np.cumsum(np.concatenate([[0], *(np.diff(terms.offsets) for terms, _ in batches)])),
        np.concatenate([np.zeros(0, np.int64), *(counts for _, counts in batches)]),
    )


@kernel
def _merge_terms(
    left_data: UInt8Array,
    left_offsets: Int64Array,
    left_counts: Int64Array,
    right_data: UInt8Array,
    right_offsets: Int64Array,
    right_counts: Int64Array,
    data: UInt8Array,
    offsets: Int64Array,
    counts: Int64Array,
) -> int:
    """Merge two sorted `TermFrequencies` into a zeroed third, summing the counts of equal terms. Return its size."""
    left = right = size = 0
    while left < len(left_counts) or right < len(right_counts):
        left_start = left_offsets[left]
        right_start = right_offsets[right]
        order = int(left == len(left_counts)) - int(right == len(right_counts))
        if not order:
            left_size = left_offsets[left + 1] - left_start
            right_size = right_offsets[right + 1] - right_start
            order = compare_bytes(left_data, left_start, left_size, right_data, right_start, right_size)
        if order <= 0:
            counts[size] += left_counts[left]
            left += 1
        if order >= 0:
            counts[size] += right_counts[right]
            right += 1
        term = (
            left_data[left_start : left_offsets[left]] if order <= 0 else right_data[right_start : right_offsets[right]]
        )
        for index in range(len(term)):
            data[offsets[size] + index] = term[index]
        offsets[size + 1] = offsets[size] + len(term)
        size += 1
    return size


def count_document_frequencies(store: Store, terms: PackedTerms) -> Int64Array:
    """Return the document frequency of each of `terms`."""
    frequencies = np.zeros(len(terms), np.int64)

    def count_batch(start: int) -> None:
        batch = PackedTerms(terms.data, terms.offsets[start : start + _TERMS_PER_TASK + 1])
        for segment in store.segments:
            cursor = segment.open_cursor(batch, with_positions=False)
            for chunk in read_chunks(cursor, segment.document_count, thread_buffers.postings, POSTINGS_BATCH_SIZE):
                # Without positions, a term has one posting per document, and `offsets` delimits each term's postings.
                frequencies[start : start + len(batch)] += np.diff(chunk.offsets)

    run_in_parallel([functools.partial(count_batch, start) for start in range(0, len(terms), _TERMS_PER_TASK)])
    return frequencies
