"""Helpers of the Gibbs samplers: token arrays, count matrices and categorical sampling."""

import math
from typing import Annotated, Any

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from index_builder.errors import InputError
from index_builder.jit import Int32Matrix, Int64Array, helper

# The metadata is the dtype and the number of dimensions, from which a JIT kernel's signature is derived.
Float32Array = Annotated[NDArray[np.float32], "float32", 1]
Float32Matrix = Annotated[NDArray[np.float32], "float32", 2]

MIN_PROBABILITY = 1e-16
"""Probabilities from word vectors have this lower bound, so that a product of a few cannot underflow."""
_MAX_CELLS = 500_000_000
"""The size limit of a dense matrix, such as words by clusters. This many cells take 2 GB."""
_BLOCK_SIZE = 8


def expand_tokens(counts: sparse.csr_array) -> tuple[Int64Array, Int64Array]:
    """Return each token's text id and word id, sorted by text and then by word."""
    entries = counts.sorted_indices().tocoo()
    return np.repeat(entries.row, entries.data).astype(np.int64), np.repeat(entries.col, entries.data).astype(np.int64)


def count_pairs(rows: Int64Array, columns: Int64Array, shape: tuple[int, int]) -> Int32Matrix:
    """Return the matrix of `shape` that counts each (row, column) pair."""
    check_matrix_size(*shape)
    matrix = np.zeros(shape, np.int32)
    np.add.at(matrix, (rows, columns), np.int32(1))
    return matrix


def check_matrix_size(row_count: int, cluster_count: int) -> None:
    """Raise `InputError` if a dense matrix with a row for each word or text would be too large."""
    if row_count * cluster_count > _MAX_CELLS:
        raise InputError(
            f"A matrix of {row_count:,} words or texts by {cluster_count:,} clusters is over the limit of "
            f"{_MAX_CELLS:,} cells. Use fewer texts, or lower --clusters or --max-clusters."
        )


def allocate_weights(size: int, dtype: type[np.floating]) -> tuple[NDArray[Any], NDArray[Any]]:
    """Allocate `size` weights, padded with zeros, and the cumulative sums of their blocks, for `draw_index`."""
    block_count = math.ceil(size / _BLOCK_SIZE)
    return np.zeros(block_count * _BLOCK_SIZE, dtype), np.zeros(block_count + 1, dtype)


@helper
def draw_index(weights: NDArray[Any], sums: NDArray[Any], size: int, draw: float) -> int:
    """Inverse transform sampling: return the index at the quantile `draw` of the first `size` weights.

    A running sum over all the weights is one long dependency chain. Blocks of 8 are summed independently, so
    the search first finds the block and then looks inside it.
    """
    total = sums[0]
    for block in range(len(sums) - 1):
        w = weights[block * _BLOCK_SIZE :]
        total += ((w[0] + w[1]) + (w[2] + w[3])) + ((w[4] + w[5]) + (w[6] + w[7]))
        sums[block + 1] = total
    target = draw * total
    block = 0
    for boundary in range(1, len(sums) - 1):
        block += sums[boundary] <= target
    w = weights[block * _BLOCK_SIZE :]
    total = sums[block]
    index = block * _BLOCK_SIZE
    for offset in range(_BLOCK_SIZE - 1):
        total += w[offset]
        index += total <= target
    return min(index, size - 1)
