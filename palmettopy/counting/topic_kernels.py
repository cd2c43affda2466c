"""The kernels that count co-occurrences within each topic of a group, for one chunk of documents.

A slot is one position in a topic, and holds a term or a phrase. Common parameters:

    postings, offsets  list i is `postings[offsets[i]:offsets[i + 1]]`, sorted; a posting is `document << 32 | position`
    list_ids           shape (topics, slots): each slot's list
    lengths            the declared length of each document, from `first_document` on
    events             a topic's merged postings, each as `chunk-relative posting << SLOT_BITS | slot`
    counts             per topic, shape (slots, slots padded to the SIMD width LANE_COUNT). The diagonal has the
                       marginal counts, and the joint count of {i, j} is the sum of the entries (i, j) and (j, i)

An event is **out of range** if its position is at or past its document's declared length, which happens only in
indexes that Java Palmetto built.

The window types are sliding, GENSIM_WINDOW (sliding, with gensim's eviction rule) and CONTEXT_WINDOW (pairs of tokens
at most `window` positions apart). `merge_posting_lists` returns the start and stop of the sorted events in `scratch`.
"""

import numpy as np

from index_builder.jit import Int32Array, Int64Array, Int64Matrix, Int64Tensor, helper, kernel
from index_builder.jit.bits import count_ones
from index_builder.jit.simd import (
    LANE_COUNT,
    accumulate_vector,
    broadcast_scalar,
    load_vector,
    replace_lane,
    select_minimum,
    store_vector,
    subtract_saturating,
)
from index_builder.stores.protocol import DOCUMENT_SHIFT, POSITION_MASK

from .count_models import CONTEXT_WINDOW, GENSIM_WINDOW
from .merge import SLOT_BITS, SLOT_MASK, merge_posting_lists

BITSET_WORDS = 64
EVENT_BATCH_SIZE = 256
# The columns of `bitsets` after the bits: the list's next unread posting, and whether any bit is set.
_NEXT_POSTING = BITSET_WORDS
_IS_NONEMPTY = BITSET_WORDS + 1


@kernel
def count_documents(
    postings: Int64Array,
    offsets: Int64Array,
    list_ids: Int64Matrix,
    first_document: int,
    stop_document: int,
    bitsets: Int64Matrix,
    counts: Int64Tensor,
) -> int:
    """Count the documents that contain both words of each pair, by the population count of a bitset intersection.

    `bitsets` (lists, at least BITSET_WORDS + 2) is working memory, and covers a block of 4,096 documents at a time.
    """
    for list_id in range(len(bitsets)):
        bitsets[list_id, _NEXT_POSTING] = offsets[list_id]
        bitsets[list_id, _IS_NONEMPTY] = 1
    for block_start in range(first_document, stop_document, 64 * BITSET_WORDS):
        for list_id in range(len(bitsets)):
            bitset = bitsets[list_id]
            list_stop = offsets[list_id + 1]
            if bitset[_IS_NONEMPTY]:
                bitset[:BITSET_WORDS] = 0
            index = bitset[_NEXT_POSTING]
            while index < list_stop:
                document = np.uint64((postings[np.uint64(index)] >> DOCUMENT_SHIFT) - block_start)
                if document >= np.uint64(64 * BITSET_WORDS):
                    break
                bitset[document >> np.uint64(6)] |= 1 << np.int64(document & np.uint64(63))
                index += 1
            bitset[_IS_NONEMPTY] = index > bitset[_NEXT_POSTING]
            bitset[_NEXT_POSTING] = index
        for topic in range(len(list_ids)):
            for slot, list_id in enumerate(list_ids[topic]):
                for other_slot in range(slot + 1 if bitsets[list_id, _IS_NONEMPTY] else 0):
                    other_id = list_ids[topic, other_slot]
                    if bitsets[other_id, _IS_NONEMPTY]:
                        joint_count = 0
                        for word in range(BITSET_WORDS):
                            intersection = bitsets[np.uint64(list_id), word] & bitsets[np.uint64(other_id), word]
                            joint_count += count_ones(intersection)
                        counts[topic, slot, other_slot] += joint_count
    return 0


@helper
def _gather_lengths(events: Int64Array, lengths: Int32Array, event_lengths: Int64Array) -> None:
    """Write the length of each event's document to `event_lengths`."""
    for index in range(len(events)):
        event_lengths[index] = lengths[np.uint64(events[index] >> (SLOT_BITS + DOCUMENT_SHIFT))]


@helper
def _has_out_of_range_event(events: Int64Array, event_lengths: Int64Array) -> bool:
    sign_bits = 0
    for index in range(len(events)):
        sign_bits |= event_lengths[index] - 1 - (events[index] >> SLOT_BITS & POSITION_MASK)
    return sign_bits < 0


@helper
def compute_window_range(posting: int, evicting_posting: int, length: int, window: int) -> tuple[int, int]:
    """Return the sliding windows `[start, stop)` in which `posting` makes its word present. The range may be empty.

    A window is identified by `document << 32 | first position`. With window size w and document length L, an
    occurrence at position p is in the windows from max(0, p − w + 1) to min(q, L − w), where q is the position of
    `evicting_posting`: p itself, except in gensim's model. A document with L ≤ w is one window.
    """
    document_start = posting & ~POSITION_MASK
    last_window = max(0, length - window)
    start = max(document_start, posting - window + 1) if last_window else document_start
    return start, min(evicting_posting, document_start + last_window) + 1


@helper
def find_evicting_posting(postings: Int64Array, index: int, posting: int, window: int) -> int:
    """Advance `index` to the word's earliest occurrence in the first window that contains `posting`, and return it.

    gensim evicts a word when any of its occurrences leaves the window, even if a later one is still inside.
    """
    while postings[index] < max(posting & ~POSITION_MASK, posting - window + 1):
        index += 1
    return index


@helper
def _find_evicting_events(
    events: Int64Array,
    postings: Int64Array,
    offsets: Int64Array,
    list_ids: Int64Array,
    base_posting: int,
    window: int,
    cursors: Int64Array,
    evicting_events: Int64Array,
) -> None:
    """For gensim's model, set `evicting_events[i]` to the occurrence whose exit evicts the word of `events[i]`.

    The events' postings are relative to `base_posting`. `cursors` is working memory, with one item per slot.
    """
    for slot, list_id in enumerate(list_ids):
        cursors[slot] = offsets[list_id]
    for index in range(len(events)):
        slot = events[index] & SLOT_MASK
        posting = (events[index] >> SLOT_BITS) + base_posting
        cursors[slot] = find_evicting_posting(postings, cursors[slot], posting, window)
        evicting_events[index] = (postings[cursors[slot]] - base_posting) << SLOT_BITS


@helper
def _count_sliding_windows(
    events: Int64Array,
    evicting_events: Int64Array | None,
    event_lengths: Int64Array,
    window: int,
    batch_scratch: Int64Matrix,
    slot_scratch: Int64Matrix,
    counts: Int64Matrix,
) -> None:
    """Count the sliding windows that contain each word and each pair, by a sweep line over batches of events.

    Invariant: `slot_stops[j]` is the end of the windows known so far to contain slot j. An event adds the windows
    [s, e) to its own slot, and max(0, min(slot_stops[j], e) − s) of them also contain slot j. Most events have no other
    word nearby, so that second step runs only for the candidates that `_mark_candidates` selects.

    If `evicting_events` is None, each event evicts itself, so no `slot_stops[j]` exceeds e. numba specializes on that.
    """
    starts = batch_scratch[0]
    # Event i's stop is `stops[i + 1]`, so `stops[i]` is the previous event's, even across batches.
    stops = batch_scratch[1]
    is_candidate = batch_scratch[2]
    candidates = batch_scratch[3]
    slot_stops = slot_scratch[0]
    marginal_counts = slot_scratch[1]
    # `slot_stops` as the pair loop sees it: updated only at candidates.
    pair_stops = slot_scratch[2]
    slot_scratch[:] = 0
    for batch_start in range(0, len(events), EVENT_BATCH_SIZE):
        batch = events[batch_start : batch_start + EVENT_BATCH_SIZE]
        batch_lengths = event_lengths[batch_start:]
        batch_evicting = batch if evicting_events is None else evicting_events[batch_start:]
        stops[0] = stops[EVENT_BATCH_SIZE]
        # The window ranges are computed in a separate loop, so that LLVM vectorizes it.
        for index in range(len(batch)):
            posting = batch[index] >> SLOT_BITS
            evicting_posting = batch_evicting[index] >> SLOT_BITS
            start, stops[index + 1] = compute_window_range(posting, evicting_posting, batch_lengths[index], window)
            starts[index] = min(start, stops[index + 1])
        # False positives are harmless, so a batch's first two events are always candidates, except the very first.
        is_candidate[0] = batch_start > 0
        is_candidate[1] = 1
        _mark_candidates(batch, starts[2:], is_candidate[2:])
        candidate_count = 0
        for index in range(len(batch)):
            slot = np.uint64(batch[index] & SLOT_MASK)
            start = starts[index] = max(starts[index], slot_stops[slot])
            stop = slot_stops[slot] = stops[index + 1]
            marginal_counts[slot] += stop - start
            candidates[np.uint64(candidate_count)] = index
            candidate_count += is_candidate[index]
        for first_slot in range(0, len(slot_stops), LANE_COUNT):
            # A lane per slot. `replace_lane` ignores a lane out of range, and `subtract_saturating` stops at 0.
            stop_vector = load_vector(pair_stops, first_slot)
            for index in candidates[:candidate_count]:
                # Any stop that affects a later event belongs to the event just before some candidate.
                previous_slot = events[np.uint64(batch_start + index - 1)] & SLOT_MASK
                stop_vector = replace_lane(stop_vector, previous_slot - first_slot, stops[np.uint64(index)])
                overlap_stops = (
                    stop_vector
                    if evicting_events is None
                    else select_minimum(stop_vector, broadcast_scalar(stops[np.uint64(index + 1)]))
                )
                row = counts[np.uint64(batch[np.uint64(index)] & SLOT_MASK)]
                accumulate_vector(row, first_slot, subtract_saturating(overlap_stops, starts[np.uint64(index)]))
            store_vector(pair_stops, first_slot, stop_vector)
    for diagonal in range(len(counts)):
        counts[diagonal, diagonal] += marginal_counts[diagonal]


@helper
def _mark_candidates(events: Int64Array, starts: Int64Array, is_candidate: Int64Array) -> None:
    """Set `is_candidate[i]` if the windows of `events[i + 2]`, from `starts[i]`, may contain another slot's event.

    The test uses the previous event or, if that has the same slot, the one before it, whatever its slot.
    """
    for index in range(len(events) - 2):
        is_same_slot = (events[index + 2] ^ events[index + 1]) & SLOT_MASK == 0
        earlier_event = events[index] if is_same_slot else events[index + 1]
        is_candidate[index] = earlier_event >> SLOT_BITS >= starts[index]


@helper
def _count_context_pairs(
    events: Int64Array, window: int, candidates: Int64Array, slot_histogram: Int64Array, counts: Int64Matrix
) -> None:
    """Count the pairs of events that are at most `window` positions apart. No event may be out of range.

    Most events have no predecessor in their context, and few have two. So a branchless first pass lists the candidates
    that have one. The second pass counts each candidate's immediate predecessor directly, and earlier ones by two
    pointers. Invariant: `slot_histogram[j]` is the number of slot j's events in `events[tail:head]`.
    """
    candidate_count = 0
    for index in range(1, len(events)):
        candidates[np.uint64(candidate_count)] = index
        candidate_count += events[np.uint64(index - 1)] >= _compute_context_start(events[np.uint64(index)], window)

    slot_histogram[:] = 0
    tail = head = 0
    for index in candidates[:candidate_count]:
        slot = events[index] & SLOT_MASK
        previous_slot = events[index - 1] & SLOT_MASK
        context_start = _compute_context_start(events[index], window)
        counts[slot, previous_slot] += previous_slot != slot
        if index == 1 or events[index - 2] < context_start:
            continue
        while tail < head and events[tail] < context_start:
            slot_histogram[events[tail] & SLOT_MASK] -= 1
            tail += 1
        if tail == head:
            tail = index - 1
            while tail > head and events[tail - 1] >= context_start:
                tail -= 1
            head = tail
        for event in events[head : index - 1]:
            slot_histogram[event & SLOT_MASK] += 1
        head = index - 1
        row = counts[slot]
        for other_slot in range(len(slot_histogram)):
            row[other_slot] += slot_histogram[other_slot] if other_slot != slot else 0


@helper
def _compute_context_start(event: int, window: int) -> int:
    """Return the smallest event that is at most `window` positions before `event`."""
    return (event & ~SLOT_MASK) - (window << SLOT_BITS)


@helper
def _filter_out_of_range_events(
    events: Int64Array, event_lengths: Int64Array, kept_events: Int64Array, counts: Int64Matrix
) -> int:
    """Copy the events that are in range to `kept_events`, and return their number.

    Java Palmetto credits an out-of-range occurrence of any word to slot 0, and pairs it with every in-range occurrence
    of another slot in its document. `counts` is adjusted to match.
    """
    size = start = 0
    while start < len(events):
        document = events[start] >> (SLOT_BITS + DOCUMENT_SHIFT)
        stop = start
        kept_start = size
        while stop < len(events) and events[stop] >> (SLOT_BITS + DOCUMENT_SHIFT) == document:
            if events[stop] >> SLOT_BITS & POSITION_MASK < event_lengths[stop]:
                kept_events[size] = events[stop]
                size += 1
            else:
                counts[events[stop] & SLOT_MASK, events[stop] & SLOT_MASK] -= 1
            stop += 1
        dropped_count = (stop - start) - (size - kept_start)
        counts[0, 0] += dropped_count
        for event in kept_events[kept_start : size if dropped_count else 0]:
            counts[0, event & SLOT_MASK] += dropped_count if event & SLOT_MASK else 0
        start = stop
    return size


@kernel
def count_windows(
    postings: Int64Array,
    offsets: Int64Array,
    list_ids: Int64Matrix,
    first_document: int,
    lengths: Int32Array,
    window_specs: Int64Matrix,
    scratch: Int64Array,
    slot_scratch: Int64Matrix,
    batch_scratch: Int64Matrix,
    counts: Int64Tensor,
) -> int:
    """Merge each topic's lists once, and count the events under each window model.

    `window_specs` has a row of (window type, window size) per model. The first axis of `counts` is
    `model * len(list_ids) + topic`. Working memory: `scratch` as `compute_scratch_size` gives it, `slot_scratch`
    (3, padded slots) and `batch_scratch` (4, more than EVENT_BATCH_SIZE).
    """
    for topic in range(len(list_ids)):
        start, stop = merge_posting_lists(postings, offsets, list_ids[topic], first_document, scratch)
        events = scratch[start:stop]
        event_count = stop - start
        event_lengths = scratch[stop:]
        derived_events = scratch[stop + event_count :]
        candidates = scratch[stop + 2 * event_count :]
        _gather_lengths(events, lengths, event_lengths)
        for model in range(len(window_specs) if event_count else 0):
            topic_counts = counts[model * len(list_ids) + topic]
            window_type = window_specs[model, 0]
            window = window_specs[model, 1]
            if window_type == CONTEXT_WINDOW:
                for slot, list_id in enumerate(list_ids[topic]):
                    topic_counts[slot, slot] += offsets[list_id + 1] - offsets[list_id]
                in_range_events = events
                if _has_out_of_range_event(events, event_lengths):
                    kept_count = _filter_out_of_range_events(events, event_lengths, derived_events, topic_counts)
                    in_range_events = derived_events[:kept_count]
                _count_context_pairs(in_range_events, window, candidates, slot_scratch[0], topic_counts)
            elif window_type == GENSIM_WINDOW:
                base_posting = first_document << DOCUMENT_SHIFT
                _find_evicting_events(
                    events, postings, offsets, list_ids[topic], base_posting, window, slot_scratch[0], derived_events
                )
                _count_sliding_windows(
                    events, derived_events, event_lengths, window, batch_scratch, slot_scratch, topic_counts
                )
            else:
                _count_sliding_windows(events, None, event_lengths, window, batch_scratch, slot_scratch, topic_counts)
    return 0


@kernel
def count_subsets(
    postings: Int64Array,
    offsets: Int64Array,
    list_ids: Int64Matrix,
    first_document: int,
    lengths: Int32Array,
    window: int,
    scratch: Int64Array,
    slot_stops: Int64Array,
    histograms: Int64Matrix,
) -> int:
    """Count the sliding windows that contain exactly each non-empty subset of slots, by a sweep line.

    `histograms` has shape (topics, 2 ** slots), and is indexed by bit mask. `slot_stops` is working memory: for each
    slot, the end of the windows known so far to contain it.
    """
    for topic in range(len(list_ids)):
        events_start, events_stop = merge_posting_lists(postings, offsets, list_ids[topic], first_document, scratch)
        events = scratch[events_start:events_stop]
        slot_stops[:] = 0
        next_window = 0
        for index in range(len(events) + 1):
            # After the last event, a start past all windows flushes the rest.
            start = 1 << 62
            stop = 0
            if index < len(events):
                posting = events[index] >> SLOT_BITS
                start, stop = compute_window_range(posting, posting, lengths[posting >> DOCUMENT_SHIFT], window)
            # No later event is in the windows before `start`, so their subsets are final.
            while next_window < start:
                mask = 0
                run_stop = start
                for slot in range(list_ids.shape[1]):
                    if slot_stops[slot] > next_window:
                        mask |= 1 << slot
                        run_stop = min(run_stop, slot_stops[slot])
                histograms[topic, mask] += run_stop - next_window if mask else 0
                next_window = run_stop
            if start < stop:
                slot_stops[events[index] & SLOT_MASK] = stop
    return 0
