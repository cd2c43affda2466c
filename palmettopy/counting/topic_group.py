"""Accumulate the counts of a group of topics, by feeding a segment's postings to the kernels in chunks.

A slot is one position in a topic, and holds a term or a phrase. A chunk holds the postings of a range of documents, in
one list for each distinct term or phrase. A count model defines co-occurrence: in a document, or in a window. Those in
`with_subsets` also count every subset of slots, and not only the pairs.
"""

import threading
from collections.abc import Collection, Sequence

import numpy as np

from index_builder.jit import Int64Array, Int64Matrix, Int64Tensor
from index_builder.jit.simd import LANE_COUNT
from index_builder.stores.chunks import PostingsChunk, read_chunks
from index_builder.stores.protocol import Segment

from .buffers import allocate_aligned_zeros, thread_buffers
from .count_models import DOCUMENT_MODEL, CountModel, Phrase
from .merge import compute_scratch_size
from .posting_lists import PostingLists
from .threads import raise_if_cancelled
from .topic_kernels import BITSET_WORDS, count_documents, count_subsets, count_windows

# Batch size in postings: fits the CPU cache and amortizes the Python calls.
POSTINGS_BATCH_SIZE = 1 << 19


class TopicGroup:
    """Topics with n slots each, and their counts so far. Several threads may call `count_segment` at once.

    Attributes:
        counts_by_model: Arrays of shape (topics, n, n padded to the SIMD width). The diagonal has the marginal
            counts, and a pair's joint count is the sum of the entries (i, j) and (j, i).
        subset_histograms: By model, the number of windows that contain exactly each subset, of shape (topics, 2ⁿ).
        posting_counts: The size of each posting list, by list id.
    """

    def __init__(
        self, topics: Sequence[Sequence[Phrase]], models: Collection[CountModel], with_subsets: Collection[CountModel]
    ) -> None:
        self.lists = PostingLists(topics)
        # `list_ids` has each slot's posting list.
        topic_count, slot_count = self.lists.list_ids.shape
        # `window` is None for the document model. `capped_window` is the window size, limited to the maximum document
        # length, and equal to that for the document model.
        window_models = [model for model in models if model.window]
        self._window_specs = np.array(
            [(model.spec.window_type, model.capped_window) for model in window_models], np.int64
        )
        self.needs_positions = bool(window_models) or self.lists.needs_positions

        padded_slot_count = -(-slot_count // LANE_COUNT) * LANE_COUNT
        self._counts = np.zeros((len(models), topic_count, slot_count, padded_slot_count), np.int64)
        # The document model, if requested, comes last, so that the window models' counts are contiguous.
        self.counts_by_model = dict(zip([*window_models, DOCUMENT_MODEL], self._counts, strict=False))
        self.subset_histograms = {
            model: np.zeros((topic_count, 1 << slot_count), np.int64)
            for model in with_subsets
            # For the other models, the joint count of three or more words is 0 or undefined.
            if model.spec.subset_counts == "counted"
        }
        self.posting_counts = np.zeros(max(len(self.lists.terms), int(self.lists.list_ids.max()) + 1), np.int64)
        self._lock = threading.Lock()

    def count_segment(self, segment: Segment, documents: range) -> None:
        """Count the `documents` of `segment` into private arrays, then add those to the group's."""
        cursor = segment.open_cursor(self.lists.terms, self.needs_positions)
        counts = allocate_aligned_zeros(self._counts.shape)
        histograms = {model: np.zeros_like(histogram) for model, histogram in self.subset_histograms.items()}
        posting_counts = np.zeros_like(self.posting_counts)
        # A posting is copied once for each slot that it matches: up to `max_multiplicity` times in one topic.
        capacity = max(1, POSTINGS_BATCH_SIZE // self.lists.max_multiplicity)
        for chunk in read_chunks(cursor, segment.document_count, thread_buffers.postings, capacity, documents):
            raise_if_cancelled()
            posting_counts += self._count_chunk(segment, self.lists.append_phrase_lists(chunk), counts, histograms)
        with self._lock:
            self._counts += counts
            self.posting_counts += posting_counts
            for model, histogram in histograms.items():
                self.subset_histograms[model] += histogram

    def _count_chunk(
        self, segment: Segment, chunk: PostingsChunk, counts: Int64Tensor, histograms: dict[CountModel, Int64Matrix]
    ) -> Int64Array:
        """Add one chunk's counts to `counts` and `histograms`, and return the size of each of its lists."""
        list_ids = self.lists.list_ids
        postings = chunk.postings
        offsets = chunk.offsets
        first_document = chunk.first_document
        list_sizes = offsets[1:] - offsets[:-1]
        has_window_models = len(self._window_specs) > 0
        if DOCUMENT_MODEL in self.counts_by_model:
            # Each list has a bitset of documents, followed by the kernel's state for that list.
            row_size = BITSET_WORDS + LANE_COUNT
            bitsets = thread_buffers.scratch.get_array(len(list_sizes) * row_size).reshape(-1, row_size)
            count_documents(postings, offsets, list_ids, first_document, chunk.stop_document, bitsets, counts[-1])
        if not has_window_models and not histograms:
            return list_sizes

        if has_window_models:
            lengths = segment.lengths[first_document : chunk.stop_document]
        else:
            lengths = np.zeros(chunk.stop_document - first_document, np.int32)
        max_event_count = int(list_sizes[list_ids].sum(axis=1).max())
        scratch = thread_buffers.scratch.get_array(compute_scratch_size(list_ids.shape[1], max_event_count))
        # The kernels' working memory: three arrays with an item per padded slot.
        slot_scratch = allocate_aligned_zeros((3, counts.shape[-1]))
        if has_window_models:
            count_windows(
                postings,
                offsets,
                list_ids,
                first_document,
                lengths,
                self._window_specs,
                scratch,
                slot_scratch,
                thread_buffers.batch_scratch,
                counts.reshape(-1, *counts.shape[2:]),
            )
        for model, histogram in histograms.items():
            count_subsets(
                postings,
                offsets,
                list_ids,
                first_document,
                lengths,
                model.capped_window,
                scratch,
                slot_scratch[0],
                histogram,
            )
        return list_sizes
