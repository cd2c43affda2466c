"""The kernels that count thousands of words against each other, by an interval join.

The topic kernels do work for every slot at each occurrence. These do work only for occurrences that are near each
other, so their cost per occurrence is independent of the number of words.

A range of documents is concatenated on one axis, and each word becomes a sorted list of intervals [start, stop) on it.
In the context model, an interval is one occurrence and the `window` positions after it, and each overlap counts 1. In
the other models, it is a run of windows that contain the word, and each overlap counts its length.

Common parameters:

    postings, offsets  list i is `postings[offsets[i]:offsets[i + 1]]`, sorted; a posting is `document << 32 | position`
    list_ids           each word's list
    lengths            each document's declared length, from `first_document` on
    axis_offsets       each document's start on the axis, from `first_document` on
    intervals          shape (intervals, 3); word i has `intervals[word_offsets[i]:word_offsets[i + 1]]`
    sorted_intervals   shape (intervals, 3), sorted by the bucket `start >> bucket_bits`
    statistics         shape (words, 4), accumulated across calls

An occurrence is out of range if its position is at or past its document's declared length, which happens only in
indexes that Java Palmetto built.
"""

import numpy as np

from index_builder.jit import Int32Array, Int32Matrix, Int64Array, Int64Matrix, helper, kernel
from index_builder.jit.bits import prefetch
from index_builder.stores.protocol import DOCUMENT_SHIFT, POSITION_MASK

from .topic_kernels import compute_window_range, find_evicting_posting

# Columns of an interval. The last is its word in `sorted_intervals`, and its row there in `intervals`.
START, STOP, WORD = range(3)
SORTED_ROW = WORD
# Columns of a word's statistics: its marginal count, its document frequency and, in the context model, its number of
# out-of-range occurrences and of their pairs with its in-range occurrences in the same document.
STATISTIC_COUNT = 4
MARGINAL_COUNT, DOCUMENT_FREQUENCY, OUT_OF_RANGE_COUNT, OUT_OF_RANGE_SELF_PAIRS = range(STATISTIC_COUNT)
# The maximum length of an interval, in multiples of the window size.
MAX_INTERVAL_WINDOWS = 2
LOW_COUNT_BITS = 31
INTERVAL_BATCH_SIZE = 256
_PREFETCH_DISTANCE = 8
_INTERVALS_PER_CACHE_LINE = 5
_COUNTS_PER_CACHE_LINE = 16


@kernel
def build_window_intervals(
    postings: Int64Array,
    offsets: Int64Array,
    list_ids: Int64Array,
    first_document: int,
    lengths: Int32Array,
    axis_offsets: Int64Array,
    window: int,
    is_gensim_window: int,
    intervals: Int32Matrix,
    word_offsets: Int64Array,
    statistics: Int64Matrix,
) -> int:
    """Write each word's disjoint runs of sliding windows to `intervals` and `word_offsets`. Return their number.

    Overlapping runs are merged, but only up to MAX_INTERVAL_WINDOWS times `window`, since an overlap search must look
    back as far as the longest interval.
    """
    size = 0
    for word, list_id in enumerate(list_ids):
        evicting_index = offsets[list_id]
        window_count = run_start = run_stop = document_frequency = 0
        previous_posting = -1
        for posting in postings[offsets[list_id] : offsets[list_id + 1]]:
            document = np.uint64((posting >> DOCUMENT_SHIFT) - first_document)
            evicting_posting = posting
            # gensim evicts a word as soon as any occurrence leaves the window: the earliest one in the first window
            # that contains `posting`.
            if is_gensim_window:
                evicting_index = find_evicting_posting(postings, evicting_index, posting, window)
                evicting_posting = postings[evicting_index]
            # The windows in which this occurrence makes its word present, each as `document << 32 | first position`.
            start, stop = compute_window_range(posting, evicting_posting, lengths[document], window)
            axis_shift = axis_offsets[document] - (posting & ~POSITION_MASK)
            start += axis_shift
            stop += axis_shift
            is_separate = (start >= run_stop) | (stop - run_start > MAX_INTERVAL_WINDOWS * window)
            start = max(start, run_stop)
            # Whether an occurrence adds any window is unpredictable, so the rest is branchless.
            added_count = max(0, stop - start)
            starts_run = is_separate & (added_count > 0)
            size += starts_run & (run_stop > 0)
            run_start = start if starts_run else run_start
            run_stop = stop if added_count else run_stop
            intervals[np.uint64(size), START] = run_start
            intervals[np.uint64(size), STOP] = run_stop
            window_count += added_count
            document_frequency += (posting ^ previous_posting) >> DOCUMENT_SHIFT != 0
            previous_posting = posting
        size += run_stop > 0
        word_offsets[word + 1] = size
        statistics[word, MARGINAL_COUNT] += window_count
        statistics[word, DOCUMENT_FREQUENCY] += document_frequency
    return size


@kernel
def build_context_intervals(
    postings: Int64Array,
    offsets: Int64Array,
    list_ids: Int64Array,
    first_document: int,
    lengths: Int32Array,
    axis_offsets: Int64Array,
    window: int,
    only_out_of_range: int,
    intervals: Int32Matrix,
    word_offsets: Int64Array,
    statistics: Int64Matrix,
) -> int:
    """Write one interval per in-range occurrence to `intervals` and `word_offsets`. Return their number.

    Java Palmetto pairs an occurrence past its document's declared length with the whole document. With
    `only_out_of_range`, those occurrences get the intervals instead, and each covers its document.
    """
    size = 0
    for word, list_id in enumerate(list_ids):
        previous_document = -1
        in_range_count = 0
        for posting in postings[offsets[list_id] : offsets[list_id + 1]]:
            document = (posting >> DOCUMENT_SHIFT) - first_document
            position = posting & POSITION_MASK
            length = lengths[document]
            is_out_of_range = position >= length
            statistics[word, DOCUMENT_FREQUENCY] += document != previous_document
            in_range_count = (in_range_count if document == previous_document else 0) + (not is_out_of_range)
            previous_document = document
            statistics[word, OUT_OF_RANGE_COUNT if is_out_of_range else MARGINAL_COUNT] += 1
            if is_out_of_range:
                statistics[word, OUT_OF_RANGE_SELF_PAIRS] += in_range_count
            if is_out_of_range == bool(only_out_of_range):
                start = 0 if is_out_of_range else position
                stop = length if is_out_of_range else min(position + window + 1, length)
                document_start = axis_offsets[document]
                intervals[size, START] = document_start + start
                intervals[size, STOP] = document_start + stop
                size += 1
        word_offsets[word + 1] = size
    return size


@helper
def _find_lower_bound(intervals: Int32Matrix, word_offsets: Int64Array, word: int, position: int) -> int:
    """Return the row of the word's first interval that starts at or after `position`, by binary search."""
    low = word_offsets[word]
    high = word_offsets[word + 1]
    while low < high:
        middle = (low + high) // 2
        if intervals[middle, START] < position:
            low = middle + 1
        else:
            high = middle
    return low


@kernel
def count_bucket_sizes(
    intervals: Int32Matrix, word_offsets: Int64Array, start: int, stop: int, bucket_bits: int, bucket_sizes: Int32Array
) -> int:
    """The first pass of a counting sort: add the intervals that start in `[start, stop)` to `bucket_sizes`."""
    for word in range(len(word_offsets) - 1):
        low = _find_lower_bound(intervals, word_offsets, word, start)
        high = _find_lower_bound(intervals, word_offsets, word, stop)
        for row in range(low, high):
            bucket_sizes[np.uint64(intervals[np.uint64(row), START] >> bucket_bits)] += 1
    return 0


@kernel
def scatter_into_buckets(
    intervals: Int32Matrix,
    word_offsets: Int64Array,
    start: int,
    stop: int,
    bucket_bits: int,
    next_free_rows: Int32Array,
    first_word: int,
    sorted_intervals: Int32Matrix,
) -> int:
    """The second pass of a counting sort: copy each interval that starts in `[start, stop)` to its bucket.

    `next_free_rows` has each bucket's write position. Words are numbered from `first_word` in `sorted_intervals`.
    """
    for word in range(len(word_offsets) - 1):
        low = _find_lower_bound(intervals, word_offsets, word, start)
        high = _find_lower_bound(intervals, word_offsets, word, stop)
        # Rows are assigned in a separate loop, so that no iteration has two dependent cache misses.
        for row in range(np.uint64(low), np.uint64(high)):
            bucket = np.uint64(intervals[row, START] >> bucket_bits)
            intervals[row, SORTED_ROW] = next_free_rows[bucket]
            next_free_rows[bucket] += 1
        for row in range(low, high):
            prefetch(sorted_intervals, intervals[min(row + 2 * _PREFETCH_DISTANCE, high - 1), SORTED_ROW])
            source = intervals[np.uint64(row)]
            target = sorted_intervals[np.uint64(source[SORTED_ROW])]
            target[START] = source[START]
            target[STOP] = source[STOP]
            target[WORD] = first_word + word
    return 0


@kernel
def count_overlaps(
    intervals: Int32Matrix,
    word_offsets: Int64Array,
    sorted_intervals: Int32Matrix,
    bucket_offsets: Int32Array,
    bucket_bits: int,
    max_length: int,
    prefetch_rows: int,
    is_self_join: int,
    max_weight: int,
    candidates: Int64Matrix,
    low_bits: Int32Matrix,
    high_bits: Int32Matrix,
) -> int:
    """Add the length of each overlap of `intervals` with `sorted_intervals`, up to `max_weight`, to their words' count.

    `bucket_offsets[b]` is the first sorted row in bucket b or later, and no sorted interval exceeds `max_length`. In a
    self-join, an interval is compared only with the rows after its own, so that each overlap is counted once.
    `candidates` (INTERVAL_BATCH_SIZE, 2) is working memory.

    The loop is memory-bound, so it prefetches `prefetch_rows` sorted rows per interval, and splits each count between
    `low_bits` and `high_bits`, both of shape (words, column words). Return 1 if `high_bits` changed, and otherwise 0.
    """
    word = -1
    counts = low_bits[0]
    sign_bits = 0
    for batch_start in range(0, len(intervals), INTERVAL_BATCH_SIZE):
        # Without branching, list the intervals that may have overlaps, each with the first sorted row to compare.
        candidate_count = 0
        for row in range(batch_start, min(batch_start + INTERVAL_BATCH_SIZE, len(intervals))):
            interval = intervals[np.uint64(row)]
            if is_self_join:
                low = interval[SORTED_ROW] + 1
                high = len(sorted_intervals)
            else:
                low = bucket_offsets[np.uint64(max(0, interval[START] - max_length + 1) >> bucket_bits)]
                high = bucket_offsets[np.uint64(((interval[STOP] - 1) >> bucket_bits) + 1)]
            candidates[np.uint64(candidate_count), 0] = row
            candidates[np.uint64(candidate_count), 1] = low
            candidate_count += low < high
        for index in range(candidate_count):
            for step in range(0, prefetch_rows, _INTERVALS_PER_CACHE_LINE):
                prefetch(sorted_intervals, candidates[min(index + _PREFETCH_DISTANCE, candidate_count - 1), 1] + step)
            row = candidates[index, 0]
            other = np.uint64(candidates[index, 1])
            if row >= word_offsets[word + 1]:
                while row >= word_offsets[word + 1]:
                    word += 1
                counts = low_bits[word]
                if (word_offsets[word + 1] - row) * prefetch_rows > len(counts) // _COUNTS_PER_CACHE_LINE:
                    sign_bits |= _load_into_cache(counts)
            start = intervals[row, START]
            stop = intervals[row, STOP]
            # The last position of the last bucket in which an overlapping interval can start.
            max_start = (stop - 1) | ((1 << bucket_bits) - 1)
            while other < np.uint64(len(sorted_intervals)) and sorted_intervals[other, START] <= max_start:
                overlap = min(stop, sorted_intervals[other, STOP]) - max(start, sorted_intervals[other, START])
                column = np.uint32(sorted_intervals[other, WORD])
                count = counts[column] + min(max(overlap, 0), max_weight)
                if count >> LOW_COUNT_BITS:
                    high_bits[word, column] += 1
                    count -= 1 << LOW_COUNT_BITS
                    sign_bits = -1
                counts[column] = count
                other += np.uint64(1)
    return int(sign_bits < 0)


@helper
def _load_into_cache(counts: Int32Array) -> int:
    """Read one item per cache line, sequentially, which is much faster than later random misses.

    The result is never negative. The caller must use it, or LLVM would remove the loads.
    """
    bits = 0
    for column in range(0, len(counts), _COUNTS_PER_CACHE_LINE):
        bits |= counts[np.uint64(column)]
    return bits
