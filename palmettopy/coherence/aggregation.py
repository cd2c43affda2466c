"""Aggregation: reduce confirmation values of shape (topics, segments) to one score per topic.

All functions but `by_word` are those of Röder, Both and Hinneburg (WSDM 2015).
"""

import math
from collections.abc import Callable

import numpy as np

from .confirmation import Values


def _compute_geometric_mean(values: Values) -> Values:
    return np.where((values <= 0).any(axis=1), 0.0, np.exp(np.log(values).mean(axis=1)))


def _compute_harmonic_mean(values: Values) -> Values:
    reciprocal_sums = (1 / values).sum(axis=1)
    return np.where((values == 0).any(axis=1) | (reciprocal_sums == 0), 0.0, values.shape[1] / reciprocal_sums)


def _aggregate_by_word(values: Values) -> Values:
    """Return the mean of each word's median value, weighted by 1 / log₂(rank + 1), where the first word has rank 1.

    A row has n · (n − 1) values: those of the first word with each other word, then those of the second, and so on.
    """
    word_count = math.isqrt(values.shape[1]) + 1
    medians = np.median(values.reshape(-1, word_count, word_count - 1), axis=2)
    return np.average(medians, axis=1, weights=1 / np.log2(np.arange(word_count) + 2))


AGGREGATIONS: dict[str, Callable[[Values], Values]] = {
    "mean": lambda values: values.mean(axis=1),
    "median": lambda values: np.median(values, axis=1),
    "min": lambda values: values.min(axis=1),
    "max": lambda values: values.max(axis=1),
    "quadratic": lambda values: np.sqrt((values * values).mean(axis=1)),
    "geometric": _compute_geometric_mean,
    "harmonic": _compute_harmonic_mean,
    "by_word": _aggregate_by_word,
}
# If all of a topic's values are equal, these aggregations return that value.
IDEMPOTENT_AGGREGATIONS = ("mean", "median", "min", "max", "by_word")
