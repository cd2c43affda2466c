"""Segmentation: split a topic into segments (S, C), where the word set C confirms the word set S.

The named segmentations are those of Röder, Both and Hinneburg (WSDM 2015).
"""

import functools
from collections.abc import Callable, Collection, Iterable
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from index_builder.errors import InputError
from index_builder.jit import Int64Array

WordSets = NDArray[np.bool_]
"""A membership matrix, with a row for each set and a column for each word position."""
CustomSegmentation = Callable[[int], Iterable[tuple[Collection[int], Collection[int]]]]
"""A user's function from a topic's length to its segments (S, C), as collections of word positions from 0."""


@dataclass(frozen=True)
class Segments:
    """The segments of a topic. Segment i has S = `left_sets[left[i]]` and C = `right_sets[right[i]]`."""

    left_sets: WordSets
    right_sets: WordSets
    left: Int64Array
    right: Int64Array
    is_pairwise: bool
    """Whether set i is word i alone on both sides, so that the counts of word pairs are sufficient."""


def _list_singletons(length: int) -> WordSets:
    return np.eye(length, dtype=bool)


def _list_complements(length: int) -> WordSets:
    return ~_list_singletons(length)


def _list_full_set(length: int) -> WordSets:
    return np.ones((1, length), bool)


def _list_nonempty_subsets(length: int) -> WordSets:
    return (np.arange(1, 1 << length)[:, None] >> np.arange(length) & 1).astype(bool)


def to_bit_masks(sets: WordSets) -> Int64Array:
    """Return each set as an integer in which bit i stands for word i."""
    return sets @ (1 << np.arange(sets.shape[1]))


# Each row has the generators of the sets S and of the sets C, and a predicate on their indices that selects the
# segments. Without a predicate, every two disjoint sets are a segment.
SEGMENTATIONS = {
    "one_one": (_list_singletons, _list_singletons, np.not_equal),
    "one_preceding": (_list_singletons, _list_singletons, np.greater),
    "one_succeeding": (_list_singletons, _list_singletons, np.less),
    "one_all": (_list_singletons, _list_complements, np.equal),
    "all_one": (_list_complements, _list_singletons, np.equal),
    # The only C has the index 0, so every S is paired with it.
    "one_set": (_list_singletons, _list_full_set, np.greater_equal),
    "set_set": (_list_full_set, _list_full_set, np.equal),
    "one_any": (_list_singletons, _list_nonempty_subsets, None),
    "any_any": (_list_nonempty_subsets, _list_nonempty_subsets, None),
}
# At these lengths, both have just over half a million segments.
MAX_TOPIC_LENGTHS: dict[object, int] = {"one_any": 16, "any_any": 12}


# Topics are scored in order of length, so a small cache is enough. One entry can take 20 MB.
@functools.lru_cache(maxsize=8)
def segment_topic(segmentation: str | CustomSegmentation, length: int) -> Segments:
    """Return the segments of a topic of `length` words."""
    if callable(segmentation):
        return _apply_custom_segmentation(segmentation, length)
    list_left_sets, list_right_sets, predicate = SEGMENTATIONS[segmentation]
    left_sets = list_left_sets(length)
    right_sets = list_right_sets(length)
    if predicate:
        is_segment = predicate.outer(np.arange(len(left_sets)), np.arange(len(right_sets)))
    else:
        is_segment = np.bitwise_and.outer(to_bit_masks(left_sets), to_bit_masks(right_sets), dtype=np.int32) == 0
    left, right = np.nonzero(is_segment)
    return Segments(left_sets, right_sets, left, right, list_left_sets is list_right_sets is _list_singletons)


def _apply_custom_segmentation(segmentation: CustomSegmentation, length: int) -> Segments:
    """Validate the segments that `segmentation` returns, and number their distinct sets, singletons first."""
    positions = range(length)
    sides = [side for left, right in segmentation(length) for side in (left, right)]
    if not sides or not all(isinstance(side, Collection) and set() < set(side) <= set(positions) for side in sides):
        raise InputError(
            f"A segmentation must return pairs of collections of positions 0 to {length - 1}, such as ([0], [1, 2])."
        )
    index_by_set = {frozenset([position]): position for position in positions}
    indices = np.array([index_by_set.setdefault(frozenset(side), len(index_by_set)) for side in sides])
    sets = np.array([[position in members for position in positions] for members in index_by_set])
    return Segments(sets, sets, indices[::2], indices[1::2], len(sets) == length)
