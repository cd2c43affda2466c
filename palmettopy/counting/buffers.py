"""Working memory for the JIT-compiled counting kernels, which cannot allocate."""

import math
import threading

import numpy as np

from index_builder.jit import Int64Array
from index_builder.stores.chunks import ReusableBuffer

from .topic_kernels import EVENT_BATCH_SIZE


class _ThreadBuffers(threading.local):
    """Each thread's buffers, which it reuses across queries.

    Attributes:
        postings: A growable int64 array for decoded postings.
        scratch: A growable int64 array for a kernel's intermediate results.
        batch_scratch: The sliding-window kernel's four arrays for one batch of merged postings, with padding.
    """

    def __init__(self) -> None:
        self.postings = ReusableBuffer()
        self.scratch = ReusableBuffer()
        self.batch_scratch = np.zeros((4, EVENT_BATCH_SIZE + 8), np.int64)


thread_buffers = _ThreadBuffers()


def allocate_aligned_zeros(shape: tuple[int, ...]) -> Int64Array:
    """Return zeros aligned to 64 bytes, so that no SIMD access straddles two cache lines."""
    size = math.prod(shape)
    zeros = np.zeros(size + 8, np.int64)
    start = -zeros.ctypes.data % 64 // 8
    return zeros[start : start + size].reshape(shape)
