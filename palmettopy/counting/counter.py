"""Count co-occurrences for a batch of topics, with one task for each group of topics and range of documents.

A slot is one position in a topic, and holds a term or a phrase. A count model defines co-occurrence: in a document, or
in a window. A store is an open index, made of segments as in Lucene.
"""

import functools
import math
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from index_builder.jit import Int64Matrix, Int64Tensor
from index_builder.stores.protocol import Segment, Store
from index_builder.utils.cores import count_usable_cores

from .count_models import CountModel, Phrase
from .posting_lists import require_positions
from .subsets import compute_subset_counts
from .threads import run_in_parallel
from .topic_group import TopicGroup
from .totals import compute_total, count_documents, count_tokens

# A job within both limits runs on one thread, since waking others would take longer than they save. Its work is the
# number of topics times the number of tokens in the index.
_MAX_SERIAL_WORK = 10_000_000
_MAX_SERIAL_DOCUMENTS = 100_000
_MAX_GROUP_SLOTS = 1024


@dataclass(frozen=True)
class BatchCounts:
    """One count model's counts for a batch of topics with n words each."""

    model: CountModel
    pairs: Int64Tensor
    """Joint counts, of shape (topics, n, n): symmetric, with each word's marginal count on the diagonal."""
    total: int
    """The denominator that turns the counts into probabilities."""
    document_count: int
    """The number of documents in the index."""
    subsets: Int64Matrix | None = None
    """If requested, the joint count of each subset of slots, of shape (topics, 2ⁿ) and indexed by bit mask."""


@dataclass(frozen=True)
class PairCounts:
    """The marginal and joint counts of two-word topics, as broadcastable matrices. The rest is as in `BatchCounts`."""

    first: Int64Matrix
    second: Int64Matrix
    joint: Int64Matrix
    model: CountModel
    total: int
    document_count: int

    def to_batch(self, with_subsets: bool) -> BatchCounts:
        """Return the same counts with one topic per matrix entry, in row-major order."""
        entries = np.broadcast_arrays(self.first, self.joint, self.joint, self.second)
        pairs = np.stack(entries, axis=-1).reshape(-1, 2, 2)
        subsets = compute_subset_counts(pairs, []) if with_subsets else None
        return BatchCounts(self.model, pairs, self.total, self.document_count, subsets)


def count_cooccurrences(
    store: Store,
    topics: Sequence[Sequence[Phrase]],
    models: Collection[CountModel],
    with_subsets: Collection[CountModel] = (),
) -> tuple[dict[CountModel, BatchCounts], Int64Matrix]:
    """Count `topics`, which all have n slots, under each of `models`, and also all subsets under `with_subsets`.

    Return the counts by model, and each slot's number of postings, of shape (topics, n), which is 0 for unknown words.
    """
    slot_count = len(topics[0])
    # A filtered store decodes the postings of all documents, so its work depends on the unfiltered `base`.
    thread_count = 1 if _is_small_job(store.base, len(topics)) else count_usable_cores()
    partitions = _partition_documents(store, thread_count)
    group_size = _choose_group_size(len(topics), slot_count, len(partitions), thread_count)
    groups = [
        TopicGroup(topics[start : start + group_size], models, with_subsets)
        for start in range(0, len(topics), group_size)
    ]
    if any(group.needs_positions for group in groups):
        require_positions(store)
    tasks = [
        functools.partial(group.count_segment, segment, documents)
        for segment, documents in partitions
        for group in groups
    ]
    run_in_parallel(tasks, thread_count)

    counts_by_model = {}
    for model in models:
        # A group's counts have shape (topics, n, n padded to the SIMD width).
        split_counts = np.concatenate([group.counts_by_model[model] for group in groups])[:, :, :slot_count]
        # A pair's count is split between the entries (i, j) and (j, i). Adding the transpose doubles the diagonal.
        pairs = split_counts + split_counts.transpose(0, 2, 1)
        pairs.reshape(len(topics), -1)[:, :: slot_count + 1] //= 2
        # A histogram, of shape (topics, 2ⁿ), counts the windows with exactly each subset. `compute_subset_counts` sums
        # over supersets. Without histograms, it gives subsets of three or more words the count 0.
        histograms = [group.subset_histograms[model] for group in groups if model in group.subset_histograms]
        subsets = compute_subset_counts(pairs, histograms) if model in with_subsets else None
        counts_by_model[model] = BatchCounts(model, pairs, compute_total(store, model), count_documents(store), subsets)
    # `posting_counts` is indexed by posting list, and `list_ids` (topics, n) has each slot's list.
    return counts_by_model, np.concatenate([group.posting_counts[group.lists.list_ids] for group in groups])


def _is_small_job(store: Store, topic_count: int) -> bool:
    """The document count is tested first, because a Lucene index's token count can require reading all its lengths."""
    if count_documents(store) >= _MAX_SERIAL_DOCUMENTS:
        return False
    return 0 < topic_count * (count_tokens(store) or 0) <= _MAX_SERIAL_WORK


def _partition_documents(store: Store, thread_count: int) -> list[tuple[Segment, range]]:
    """Return ranges of each segment's documents. If cursors can seek, a segment is split in proportion to its size."""
    total_count = max(1, count_documents(store))
    partitions = []
    for segment in store.segments:
        range_count = max(1, round(thread_count * segment.document_count / total_count)) if store.can_seek else 1
        boundaries = [segment.document_count * index // range_count for index in range(range_count + 1)]
        partitions += [(segment, range(start, stop)) for start, stop in pairwise(boundaries)]
    return partitions


def _choose_group_size(topic_count: int, slot_count: int, partition_count: int, thread_count: int) -> int:
    """Return the number of topics per group.

    A group decodes a term only once for all its topics, so use as few groups as will keep all threads busy.
    """
    groups_for_balance = math.ceil(4 * thread_count / partition_count) if partition_count % thread_count else 1
    groups_for_memory = math.ceil(topic_count * slot_count / _MAX_GROUP_SLOTS)
    return math.ceil(topic_count / max(groups_for_memory, groups_for_balance))
