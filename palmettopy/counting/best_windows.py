"""Find the windows that contain the most distinct words of a topic, at most one for each document.

Windows are ranked by the number of missing words, then by the span from the first match to the last, then by the sum of
the matched words' costs, and then by document and position. A phrase matches at its first token, as in counting.

A **phrase** is the sequence of terms that a word is analyzed into, and a **slot** is a word's index in the topic. A
**posting** is `document << 32 | position`, and an **event** is `posting << SLOT_BITS | slot`. A **chunk** has the
postings of a range of one segment's documents.
"""

import functools
import heapq
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from index_builder.jit import Int32Array, Int64Array, Int64Matrix, kernel
from index_builder.stores.chunks import PostingsChunk, read_chunks
from index_builder.stores.protocol import DOCUMENT_SHIFT, POSITION_MASK, Segment, Store

from .buffers import thread_buffers
from .count_models import MAX_DOCUMENT_LENGTH, Phrase
from .merge import SLOT_BITS, SLOT_MASK, compute_scratch_size, merge_posting_lists
from .posting_lists import PostingLists, require_positions
from .threads import raise_if_cancelled, run_in_parallel
from .topic_group import POSTINGS_BATCH_SIZE

# The columns of the kernel's output. A rank is `missing words << 32 | span`.
_RANK, _COST, _FIRST_POSTING, _COLUMN_COUNT = range(4)


class Window(NamedTuple):
    """A document's best window. Windows sort from best to worst."""

    rank: int
    cost: int
    document: int
    positions: range
    """The shortest span, extended on both sides to the window size, within the document."""
    document_length: int
    matches: list[tuple[int, int]]
    """The (position, slot) of each match in `positions`, in ascending order."""


@kernel
def _scan_documents(
    postings: Int64Array,
    offsets: Int64Array,
    list_ids: Int64Array,
    first_document: int,
    window_size: int,
    slot_costs: Int64Array,
    scratch: Int64Array,
    slot_counts: Int64Array,
    rows: Int64Matrix,
) -> int:
    """Write the best window of each document that has a match to `rows`, and return the number of rows.

    This is the two-pointer algorithm for the minimum covering window. The window ends at each event in turn, and drops
    its first event while that is `window_size` or more tokens back, or its word occurs again. `slot_counts` (slots,)
    must be zeros.

    The postings of slot i are `postings[offsets[list_ids[i]]:offsets[list_ids[i] + 1]]`. They are merged into events in
    `scratch`, with document numbers relative to `first_document`.
    """
    start, stop = merge_posting_lists(postings, offsets, list_ids, first_document, scratch)
    row = -1
    missing_count = len(list_ids)
    cost = 0
    left = start
    for event in scratch[start:stop]:
        slot_counts[event & SLOT_MASK] += 1
        if slot_counts[event & SLOT_MASK] == 1:
            missing_count -= 1
            cost += slot_costs[event & SLOT_MASK]
        posting = event >> SLOT_BITS
        # Postings of different documents are over 2³¹ apart, so they are never in one window.
        while posting - (scratch[left] >> SLOT_BITS) >= window_size or slot_counts[scratch[left] & SLOT_MASK] > 1:
            slot = scratch[left] & SLOT_MASK
            slot_counts[slot] -= 1
            if slot_counts[slot] == 0:
                missing_count += 1
                cost -= slot_costs[slot]
            left += 1
        first_posting = scratch[left] >> SLOT_BITS
        rank = missing_count << DOCUMENT_SHIFT | (posting - first_posting + 1)
        if row < 0 or rows[row, _FIRST_POSTING] >> DOCUMENT_SHIFT != posting >> DOCUMENT_SHIFT:
            row += 1
        elif (rank, cost) >= (rows[row, _RANK], rows[row, _COST]):
            continue
        rows[row, _RANK] = rank
        rows[row, _COST] = cost
        rows[row, _FIRST_POSTING] = first_posting
    return row + 1


def find_best_windows(
    store: Store, slots: Sequence[Phrase], slot_costs: Int64Array, window_size: int, top: int
) -> list[Window]:
    """Return the `top` windows of `window_size` tokens for the distinct phrases `slots`, best first.

    `slot_costs` has a cost for each phrase. Of two windows with equal ranks, the one with the lower sum is better.
    """
    require_positions(store)
    # There is a posting list per distinct term or phrase, and `list_ids` has each slot's. The cursor reads the terms'
    # lists, from which `append_phrase_lists` derives those of the phrases.
    lists = PostingLists([slots])
    list_ids = lists.list_ids[0]
    window_size = min(window_size, MAX_DOCUMENT_LENGTH)
    windows: list[Window] = []

    def search_segment(segment: Segment, document_offset: int) -> None:
        cursor = segment.open_cursor(lists.terms, with_positions=True)
        chunks = read_chunks(cursor, segment.document_count, thread_buffers.postings, POSTINGS_BATCH_SIZE)
        best: list[Window] = []
        for chunk in map(lists.append_phrase_lists, chunks):
            raise_if_cancelled()
            rows = _select_top_rows(_scan_chunk(chunk, list_ids, slot_costs, window_size), top)
            candidates = _build_windows(rows, chunk, list_ids, segment.lengths, window_size, document_offset)
            best = heapq.nsmallest(top, [*best, *candidates])
        windows.extend(best)

    offsets = np.cumsum([0, *(segment.document_count for segment in store.segments)]).tolist()
    run_in_parallel([functools.partial(search_segment, *pair) for pair in zip(store.segments, offsets, strict=False)])
    return heapq.nsmallest(top, windows)


def _scan_chunk(chunk: PostingsChunk, list_ids: Int64Array, slot_costs: Int64Array, window_size: int) -> Int64Matrix:
    """Return the kernel's row for each document of `chunk` that has a match, in document order."""
    event_count = int(np.diff(chunk.offsets)[list_ids].sum())
    scratch = thread_buffers.scratch.get_array(compute_scratch_size(len(list_ids), event_count))
    rows = np.empty((min(event_count, chunk.stop_document - chunk.first_document), _COLUMN_COUNT), np.int64)
    slot_counts = np.zeros_like(list_ids)
    row_count = _scan_documents(
        chunk.postings,
        chunk.offsets,
        list_ids,
        chunk.first_document,
        window_size,
        slot_costs,
        scratch,
        slot_counts,
        rows,
    )
    return rows[:row_count]


def _select_top_rows(rows: Int64Matrix, top: int) -> Int64Matrix:
    """Return the `top` best `rows`. Only those with a rank that can qualify are sorted, and the sort is stable."""
    if len(rows) > top:
        rows = rows[rows[:, _RANK] <= np.partition(rows[:, _RANK], top)[top]]
    return rows[np.lexsort((rows[:, _COST], rows[:, _RANK]))[:top]]


def _build_windows(
    rows: Int64Matrix,
    chunk: PostingsChunk,
    list_ids: Int64Array,
    lengths: Int32Array,
    window_size: int,
    document_offset: int,
) -> Iterator[Window]:
    """Yield a window that is centered on each row's span. `document_offset` is the segment's first document number."""
    slot_postings = [chunk.postings[chunk.offsets[list_id] : chunk.offsets[list_id + 1]] for list_id in list_ids]
    for rank, cost, first_posting in rows.tolist():
        document = chunk.first_document + (first_posting >> DOCUMENT_SHIFT)
        first_position = first_posting & POSITION_MASK
        span = rank & POSITION_MASK
        # In an index from Java, positions can exceed the declared length.
        length = max(int(lengths[document]), first_position + span)
        start = max(0, min(first_position - (window_size - span) // 2, length - window_size))
        positions = range(start, min(start + window_size, length))
        bounds = np.array([positions.start, positions.stop]) + (document << DOCUMENT_SHIFT)
        matches = [
            (posting & POSITION_MASK, slot)
            for slot, postings in enumerate(slot_postings)
            for posting in postings[slice(*postings.searchsorted(bounds))].tolist()
        ]
        yield Window(rank, cost, document_offset + document, positions, length, sorted(matches))
