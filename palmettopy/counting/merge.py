"""Merge a topic's posting lists into one sorted list of events, by SIMD bitonic merging.

An **event** is a posting tagged with its slot: `posting << SLOT_BITS | slot`. Its document number is relative to the
first document of the range being counted, so that it fits an int64. A posting is `document << 32 | position`, and a
slot is a word's position in its topic. A SIMD vector has LANE_COUNT events.
"""

from index_builder.jit import Int64Array, helper
from index_builder.jit.simd import (
    LANE_COUNT,
    bitonic_sort,
    broadcast_scalar,
    count_less_than,
    load_vector,
    reverse_lanes,
    select_minimum,
    store_vector,
)
from index_builder.stores.protocol import DOCUMENT_SHIFT

SLOT_BITS = 10
SLOT_MASK = (1 << SLOT_BITS) - 1
_SENTINEL = 2**63 - 1


def compute_scratch_size(slot_count: int, event_count: int) -> int:
    """Return the capacity that `merge_posting_lists` needs for all input and merged lists and their sentinels.

    It includes three more arrays of `event_count` items after the result, for the caller's use.
    """
    return event_count * ((slot_count - 1).bit_length() + 4) + (4 + 4 * LANE_COUNT) * slot_count


@helper
def _merge_vector(scratch: Int64Array, left: int, right: int, output: int) -> tuple[int, int]:
    """Write the next vector of events from the lists at offsets `left` and `right` to `output`. Return the new offsets.

    The lane-wise minimum of one vector and the reverse of the other is a bitonic sequence of the smallest events.
    """
    left_vector = load_vector(scratch, left)
    right_vector = reverse_lanes(load_vector(scratch, right))
    store_vector(scratch, output, bitonic_sort(select_minimum(left_vector, right_vector)))
    left_count = count_less_than(left_vector, right_vector)
    return left + left_count, right + LANE_COUNT - left_count


@helper
def _merge_two_lists(scratch: Int64Array, left: int, left_size: int, right: int, right_size: int, output: int) -> None:
    """Merge the sorted lists at offsets `left` and `right` to offset `output`.

    Each step depends on the previous one, so the output is split in two by merge-path partitioning, and the halves'
    steps are interleaved to hide that latency.
    """
    step_count = (left_size + right_size + LANE_COUNT - 1) // LANE_COUNT
    half_size = step_count // 2 * LANE_COUNT
    # Binary search for the number of events in the first half that come from the left list.
    low = max(0, half_size - right_size)
    high = min(half_size, left_size)
    while low < high:
        middle = (low + high) // 2
        is_too_few = scratch[left + middle] <= scratch[right + half_size - middle - 1]
        low = middle + 1 if is_too_few else low
        high = high if is_too_few else middle
    first_half = (left, right)
    second_half = (left + low, right + half_size - low)
    for step in range(step_count // 2):
        first_half = _merge_vector(scratch, first_half[0], first_half[1], output + step * LANE_COUNT)
        second_half = _merge_vector(scratch, second_half[0], second_half[1], output + half_size + step * LANE_COUNT)
    if step_count % 2:
        _merge_vector(scratch, second_half[0], second_half[1], output + 2 * half_size)


@helper
def merge_posting_lists(
    postings: Int64Array, offsets: Int64Array, list_ids: Int64Array, first_document: int, scratch: Int64Array
) -> tuple[int, int]:
    """Merge a topic's lists, and return the start and stop of its sorted events in `scratch`.

    Slot i's list is `postings[offsets[list_ids[i]]:offsets[list_ids[i] + 1]]`. The two shortest lists are always merged
    next (the optimal merge pattern, as in Huffman coding), so a frequent word's events are copied only once.
    """
    slot_count = len(list_ids)
    starts = scratch[: 2 * slot_count]
    sizes = scratch[2 * slot_count : 4 * slot_count]
    free_offset = 4 * slot_count
    list_count = 0
    for slot in range(slot_count):
        start = offsets[list_ids[slot]]
        size = offsets[list_ids[slot] + 1] - start
        if size:
            source = postings[start : start + size]
            target = scratch[free_offset : free_offset + size]
            for index in range(size):
                target[index] = (source[index] - (first_document << DOCUMENT_SHIFT)) << SLOT_BITS | slot
            list_count = _enqueue_list(starts, sizes, list_count, free_offset, size)
            free_offset = _append_sentinels(scratch, free_offset, size)
    while list_count > 1:
        left = list_count - 1
        right = list_count - 2
        size = sizes[left] + sizes[right]
        _merge_two_lists(scratch, starts[left], sizes[left], starts[right], sizes[right], free_offset)
        list_count = _enqueue_list(starts, sizes, list_count - 2, free_offset, size)
        free_offset = _append_sentinels(scratch, free_offset, size)
    return (starts[0], starts[0] + sizes[0]) if list_count else (0, 0)


@helper
def _enqueue_list(starts: Int64Array, sizes: Int64Array, list_count: int, start: int, size: int) -> int:
    """Insert a list into a priority queue of `list_count` lists sorted by descending size. Return the new count."""
    index = list_count
    while index and sizes[index - 1] < size:
        starts[index] = starts[index - 1]
        sizes[index] = sizes[index - 1]
        index -= 1
    starts[index] = start
    sizes[index] = size
    return list_count + 1


@helper
def _append_sentinels(scratch: Int64Array, start: int, size: int) -> int:
    """Write a vector of sentinels after a list, so that merging needs no bounds check. Return the next free offset."""
    store_vector(scratch, start + size, broadcast_scalar(_SENTINEL))
    return start + size + LANE_COUNT
