"""The joint counts of all 2ⁿ subsets of a topic's n words, indexed by bit mask."""

import numpy as np

from index_builder.jit import Int64Matrix, Int64Tensor


def compute_subset_counts(pairs: Int64Tensor, histograms: list[Int64Matrix]) -> Int64Matrix:
    """Return the number of windows that contain each subset, of shape (topics, 2ⁿ).

    `histograms` are batches of rows with the number of windows that contain exactly each subset, and the result is
    their superset sum (zeta transform). Without them, words and pairs are taken from `pairs` (topics, n, n), and larger
    subsets count 0.
    """
    word_count = pairs.shape[1]
    if not histograms:
        masks = 1 << np.arange(word_count)
        counts = np.zeros((len(pairs), 1 << word_count), np.int64)
        counts[:, masks[:, None] | masks] = pairs
        return counts
    counts = np.concatenate(histograms)
    for position in range(word_count):
        by_membership = counts.reshape(len(counts), -1, 2, 1 << position)
        by_membership[:, :, 0] += by_membership[:, :, 1]
    return counts
