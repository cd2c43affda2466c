"""Count thousands of words against each other by an interval join, in memory independent of the corpus size.

The index is read one document range at a time. The range's documents are concatenated on one axis, and each word
becomes a list of intervals on it: the windows that contain the word, or the contexts of its occurrences. The column
words' intervals are bucket-sorted by start, and each row word's intervals then look up those that they overlap. Each
row of the result belongs to one task, so no lock is needed.

A word (`slots[i]`) is a tuple of terms. Its statistics are a row with its marginal count, its document frequency and
two counts of out-of-range occurrences: those at or past their document's declared length, which Java Palmetto's indexes
can have. The context model counts pairs of tokens at most `window` positions apart.
"""

import functools
import itertools
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from index_builder.jit import Int32Array, Int32Matrix, Int64Array, Int64Matrix
from index_builder.stores.chunks import PostingsChunk, ReusableBuffer
from index_builder.stores.protocol import Segment, Store
from index_builder.utils.cores import count_usable_cores

from . import interval_kernels
from .buffers import thread_buffers
from .count_models import CONTEXT_WINDOW, GENSIM_WINDOW, MAX_DOCUMENT_LENGTH, CountModel, Phrase
from .interval_kernels import INTERVAL_BATCH_SIZE, LOW_COUNT_BITS, MAX_INTERVAL_WINDOWS, STATISTIC_COUNT
from .posting_lists import PostingLists, encode_terms, require_positions
from .threads import run_in_parallel

# The size of a document range. A larger one means fewer passes over the count matrix, but more working memory.
POSITIONS_BATCH_SIZE = 1 << 23
# A position takes memory in its word's intervals, in the sorted intervals, and in the bucket offsets.
WORKING_BYTES = 40 * POSITIONS_BATCH_SIZE
MIN_BATCH_POSTINGS = 1 << 16
_TARGET_BATCH_COUNT = 48
_MAX_SORT_TASKS = 8
_MAX_PREFETCH_ROWS = 100
_MIN_BUCKET_COUNT = 1 << 17

ProgressCallback = Callable[[int], object]
"""Called with the number of documents counted since the previous call."""


class WordBatches:
    """The words `slots`, partitioned into consecutive batches with about equally many postings."""

    def __init__(self, store: Store, slots: Sequence[Phrase]) -> None:
        # The largest segment is a sufficient sample of the frequencies.
        sample = max(store.segments, key=lambda segment: segment.document_count)
        first_terms = encode_terms([phrase[0] if phrase else "" for phrase in slots])
        cumulative_postings = np.cumsum(sample.open_cursor(first_terms, store.has_positions).max_posting_counts)
        batch_size = max(MIN_BATCH_POSTINGS, int(cumulative_postings.max(initial=0)) // _TARGET_BATCH_COUNT)
        batch_starts = np.flatnonzero(np.diff(cumulative_postings // batch_size, prepend=-1)).tolist()
        self.slots = slots
        self.lists_by_first_word = {
            start: PostingLists([slots[start:stop]]) for start, stop in itertools.pairwise([*batch_starts, len(slots)])
        }


class CountMatrix:
    """A matrix of int64 counts, stored as two int32 matrices so that the frequently written one is half the size."""

    def __init__(self, row_count: int, column_count: int) -> None:
        # A count is `low_bits + (high_bits << LOW_COUNT_BITS)`.
        self.low_bits = np.zeros((row_count, column_count), np.int32)
        # Zeroed pages take no memory until they are written, and these rarely are.
        self.high_bits = np.zeros((row_count, column_count), np.int32)
        self.has_high_bits = False

    def __getitem__(self, block: tuple[slice, slice]) -> Int64Matrix:
        counts = self.low_bits[block].astype(np.int64)
        return counts + (self.high_bits[block].astype(np.int64) << LOW_COUNT_BITS) if self.has_high_bits else counts


class MatrixCounts(NamedTuple):
    """The joint counts, and the statistics of each row word and of each column word."""

    counts: CountMatrix
    row_statistics: Int64Matrix
    column_statistics: Int64Matrix


def count_matrix(
    store: Store,
    model: CountModel,
    rows: WordBatches,
    columns: WordBatches,
    on_progress: ProgressCallback = lambda _: None,
    only_out_of_range: bool = False,
) -> MatrixCounts:
    """Count each of the words `rows` with each of the words `columns`.

    If `columns` is the same object as `rows`, a pair's count is split between the entries (i, j) and (j, i). With
    `only_out_of_range`, which is for the context model, the rows' out-of-range occurrences are paired with the columns'
    in-range ones, and nothing is split.
    """
    is_self_join = rows is columns and not only_out_of_range
    row_statistics, row_readers = _create_readers(store, model, rows, only_out_of_range)
    if is_self_join:
        column_statistics = row_statistics
        readers = column_readers = row_readers
    else:
        column_statistics, column_readers = _create_readers(store, model, columns, only_out_of_range=False)
        readers = row_readers + column_readers
    counts = CountMatrix(len(rows.slots), len(columns.slots))
    index = _IntervalIndex()
    for segment in store.segments:
        run_in_parallel([functools.partial(reader.open_segment, segment) for reader in readers])
        for documents in _split_segment(segment, model, sum(reader.posting_count for reader in readers)):
            run_in_parallel(
                [functools.partial(reader.read_intervals, documents, reader.buffer) for reader in column_readers]
            )
            index.build(column_readers, documents, model)
            run_in_parallel(
                [
                    functools.partial(reader.count_overlaps, documents, index, is_self_join, counts)
                    for reader in row_readers
                ]
            )
            on_progress(documents.stop - documents.start)
    return MatrixCounts(counts, row_statistics, column_statistics)


@dataclass(frozen=True)
class _DocumentRange:
    """The documents `[start, stop)` of a segment."""

    start: int
    stop: int
    fraction: float
    """Their approximate fraction of the segment."""
    lengths: Int32Array
    axis_offsets: Int64Array
    """Each document's start on the axis, followed by the length of the axis."""


def _split_segment(segment: Segment, model: CountModel, posting_count: int) -> Iterator[_DocumentRange]:
    """Yield ranges that are one document, or whose positions plus expected postings fit the batch size."""
    # `model.window` is None for the document model, in which each document takes one position on the axis.
    lengths = segment.lengths if model.window else np.zeros(segment.document_count, np.int32)
    offsets = np.append(0, np.cumsum(np.maximum(lengths, 1), dtype=np.int64))
    cumulative_cost = offsets + np.arange(len(offsets)) * (posting_count // max(1, segment.document_count))
    start = 0
    while start < segment.document_count:
        max_cost = cumulative_cost[start] + POSITIONS_BATCH_SIZE
        stop = max(start + 1, int(np.searchsorted(cumulative_cost, max_cost, "right")) - 1)
        fraction = (cumulative_cost[stop] - cumulative_cost[start]) / cumulative_cost[-1]
        yield _DocumentRange(start, stop, fraction, lengths[start:stop], offsets[start : stop + 1] - offsets[start])
        start = stop


def _allocate_intervals(buffer: ReusableBuffer, count: int) -> Int32Matrix:
    """Return `count` int32 rows of (start, stop, word or sorted row) in the memory of `buffer`."""
    return buffer.get_array(3 * count // 2 + 1).view(np.int32)[: 3 * count].reshape(count, 3)


def _create_readers(
    store: Store, model: CountModel, words: WordBatches, only_out_of_range: bool
) -> tuple[Int64Matrix, list["_IntervalReader"]]:
    """Return the words' zeroed statistics, and one reader per batch that fills its rows of them."""
    statistics = np.zeros((len(words.slots), STATISTIC_COUNT), np.int64)
    readers = [
        _IntervalReader(lists, first_word, statistics[first_word:], model, only_out_of_range)
        for first_word, lists in words.lists_by_first_word.items()
    ]
    if any(reader.needs_positions for reader in readers):
        require_positions(store)
    return statistics, readers


class _IntervalReader:
    """Reads one batch of words as intervals. The batch's word i has `intervals[offsets[i]:offsets[i + 1]]`."""

    def __init__(
        self, lists: PostingLists, first_word: int, statistics: Int64Matrix, model: CountModel, only_out_of_range: bool
    ) -> None:
        self._lists = lists
        self._statistics = statistics
        self._model = model
        self._only_out_of_range = only_out_of_range
        self.first_word = first_word
        self.buffer = ReusableBuffer()
        self.needs_positions = bool(model.window) or lists.needs_positions
        self.offsets = np.zeros(lists.list_ids.size + 1, np.int64)

    def open_segment(self, segment: Segment) -> None:
        self._cursor = segment.open_cursor(self._lists.terms, self.needs_positions)
        # An upper bound: `max_multiplicity` is the most words of the batch that can match the same posting.
        self.posting_count = int(self._cursor.max_posting_counts.sum()) * self._lists.max_multiplicity

    def read_intervals(self, documents: _DocumentRange, buffer: ReusableBuffer) -> None:
        """Set `intervals` to those of `documents`, the segment's next range. They are stored in `buffer`."""
        offsets = np.empty(len(self._lists.terms) + 1, np.int64)
        capacity = MIN_BATCH_POSTINGS + int(2 * documents.fraction * self.posting_count)
        # `read` returns False without advancing the cursor if `postings` lacks capacity.
        while not self._cursor.read(documents.stop, postings := thread_buffers.postings.get_array(capacity), offsets):
            capacity *= 2
        chunk = self._lists.append_phrase_lists(PostingsChunk(postings, offsets, documents.start, documents.stop))
        # Each word's posting list in `chunk`.
        list_ids = self._lists.list_ids[0]
        intervals = _allocate_intervals(buffer, int(np.diff(chunk.offsets)[list_ids].sum()))
        window_type = self._model.spec.window_type
        is_context = window_type == CONTEXT_WINDOW
        build_intervals = (
            interval_kernels.build_context_intervals if is_context else interval_kernels.build_window_intervals
        )
        interval_count = build_intervals(
            chunk.postings,
            chunk.offsets,
            list_ids,
            documents.start,
            documents.lengths,
            documents.axis_offsets,
            self._model.capped_window,
            # gensim's sliding window evicts a word as soon as any of its occurrences leaves the window.
            self._only_out_of_range if is_context else window_type == GENSIM_WINDOW,
            intervals,
            self.offsets,
            self._statistics,
        )
        self.intervals = intervals[:interval_count]

    def count_overlaps(
        self, documents: _DocumentRange, index: "_IntervalIndex", is_self_join: bool, counts: CountMatrix
    ) -> None:
        """Add the overlaps with `index` to these rows of `counts`. A self-join has read `intervals` already."""
        if not is_self_join:
            self.read_intervals(documents, thread_buffers.scratch)
        max_weight = 1 if self._model.spec.window_type == CONTEXT_WINDOW else MAX_DOCUMENT_LENGTH
        has_carried = interval_kernels.count_overlaps(
            self.intervals,
            self.offsets,
            index.intervals,
            index.bucket_offsets,
            index.bucket_bits,
            index.max_length,
            index.prefetch_rows,
            is_self_join,
            max_weight,
            np.empty((INTERVAL_BATCH_SIZE, 2), np.int64),
            counts.low_bits[self.first_word :],
            counts.high_bits[self.first_word :],
        )
        if has_carried:
            counts.has_high_bits = True


class _IntervalIndex:
    """The column words' intervals in one document range, sorted by the bucket `start >> bucket_bits`."""

    def __init__(self) -> None:
        self._buffer = ReusableBuffer()

    def build(self, readers: Sequence[_IntervalReader], documents: _DocumentRange, model: CountModel) -> None:
        """Replace the content by the readers' current intervals, with a parallel counting sort."""
        interval_count = sum(len(reader.intervals) for reader in readers)
        axis_length = int(documents.axis_offsets[-1])
        # No interval exceeds MAX_INTERVAL_WINDOWS window sizes, or its document. `capped_window` is the window size, or
        # the maximum document length if that is smaller or the model has no window.
        self.max_length = min(MAX_INTERVAL_WINDOWS * model.capped_window, int(np.diff(documents.axis_offsets).max()))
        # An estimate of how many intervals one interval overlaps. It affects only prefetching.
        self.prefetch_rows = min(_MAX_PREFETCH_ROWS, interval_count * self.max_length * 2 // (3 * axis_length) + 5)
        # About one bucket per interval. With few intervals, finer buckets let most lookups end immediately.
        self.bucket_bits = (axis_length // max(interval_count, _MIN_BUCKET_COUNT)).bit_length()
        self.intervals = _allocate_intervals(self._buffer, interval_count)
        # The prefix sum sets entry b + 1 to the start of bucket b. Scattering advances it to the start of bucket b + 1.
        self.bucket_offsets = np.zeros((axis_length >> self.bucket_bits) + 3, np.int32)

        def count_buckets(start: int, stop: int) -> None:
            for reader in readers:
                interval_kernels.count_bucket_sizes(
                    reader.intervals, reader.offsets, start, stop, self.bucket_bits, self.bucket_offsets[2:]
                )

        def scatter_intervals(start: int, stop: int) -> None:
            for reader in readers:
                interval_kernels.scatter_into_buckets(
                    reader.intervals,
                    reader.offsets,
                    start,
                    stop,
                    self.bucket_bits,
                    self.bucket_offsets[1:],
                    reader.first_word,
                    self.intervals,
                )

        # Each task owns a range of buckets. It must search every word's list for that range, so the tasks are few.
        step = (len(self.bucket_offsets) // min(count_usable_cores(), _MAX_SORT_TASKS) + 1) << self.bucket_bits
        starts = range(0, axis_length, step)
        run_in_parallel([functools.partial(count_buckets, start, start + step) for start in starts])
        np.cumsum(self.bucket_offsets, out=self.bucket_offsets)
        run_in_parallel([functools.partial(scatter_intervals, start, start + step) for start in starts])
