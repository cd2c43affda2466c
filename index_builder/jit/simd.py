"""SIMD operations on vectors of sixteen int64 lanes, which a kernel holds in registers.

LLVM vectorizes a loop over an array by itself, but a value that one iteration writes then reaches the next through
memory. These operations keep it in registers. Each Python body is the specification, and `instructions` supplies the
machine instructions.
"""

import numpy as np

from . import Int64Array

LANE_COUNT = 16


def broadcast_scalar(value: int) -> Int64Array:
    """Return a vector with `value` in every lane."""
    return np.full(LANE_COUNT, value, np.int64)


def replace_lane(vector: Int64Array, lane: int, value: int) -> Int64Array:
    """Return `vector` with `value` in `lane`. A lane out of range changes nothing."""
    return np.where(np.arange(LANE_COUNT) == lane, value, vector)


def select_minimum(left: Int64Array, right: Int64Array) -> Int64Array:
    """Return the lane-wise minimum."""
    return np.minimum(left, right)


def count_less_than(left: Int64Array, right: Int64Array) -> int:
    """Return the number of lanes in which `left < right`."""
    return int(np.count_nonzero(left < right))


def subtract_saturating(vector: Int64Array, subtrahend: int) -> Int64Array:
    """Return `max(vector - subtrahend, 0)` in each lane."""
    return np.maximum(vector, subtrahend) - subtrahend


def reverse_lanes(vector: Int64Array) -> Int64Array:
    """Return the lanes in reverse order."""
    return vector[::-1]


def bitonic_sort(vector: Int64Array) -> Int64Array:
    """Sort a bitonic vector, which first ascends and then descends, with Batcher's merging network."""
    return np.sort(vector)


def load_vector(array: Int64Array, offset: int) -> Int64Array:
    """Return the `LANE_COUNT` items of `array` from `offset`."""
    return array[offset : offset + LANE_COUNT].copy()


def store_vector(array: Int64Array, offset: int, vector: Int64Array) -> None:
    """Write `vector` to the items of `array` from `offset`."""
    array[offset : offset + LANE_COUNT] = vector


def accumulate_vector(array: Int64Array, offset: int, vector: Int64Array) -> None:
    """Add `vector` to the items of `array` from `offset`."""
    array[offset : offset + LANE_COUNT] += vector
