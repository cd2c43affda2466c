"""String interning: give each distinct string of a text an ID, so that it is analyzed once however often it occurs."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..jit import Int32Array, Int64Array, UInt8Array, kernel
from ..jit.byte_arrays import compare_bytes, compute_sort_prefix
from ..stores.native.writer import TermStrings
from .hash_table import BATCH_BYTES, PADDING, intern_strings, rehash_strings


@kernel
def _compute_sort_prefixes(pool: UInt8Array, offsets: Int64Array, sizes: Int64Array, prefixes: Int64Array) -> int:
    """Write to `prefixes[i]` an int64 that sorts as the first 8 bytes of string i do."""
    for string_id in range(len(prefixes)):
        prefixes[string_id] = compute_sort_prefix(pool, offsets[string_id], sizes[string_id])
    return 0


@kernel
def _sort_ties(
    pool: UInt8Array, offsets: Int64Array, sizes: Int64Array, sorted_prefixes: Int64Array, sorted_ids: Int64Array
) -> int:
    """Shell-sort each run of `sorted_ids` whose `sorted_prefixes` are equal, by the strings' bytes."""
    run_start = 0
    for run_stop in range(1, len(sorted_ids) + 1):
        if run_stop == len(sorted_ids) or sorted_prefixes[run_stop] != sorted_prefixes[run_start]:
            gap = run_stop - run_start
            while gap > 1:
                gap = (gap * 4 // 9) | 1
                for unsorted_index in range(run_start + gap, run_stop):
                    current = sorted_ids[unsorted_index]
                    index = unsorted_index
                    while index - gap >= run_start:
                        other = sorted_ids[index - gap]
                        if (
                            compare_bytes(pool, offsets[other], sizes[other], pool, offsets[current], sizes[current])
                            <= 0
                        ):
                            break
                        sorted_ids[index] = other
                        index -= gap
                    sorted_ids[index] = current
            run_start = run_stop
    return 0


def sort_strings(strings: TermStrings) -> Int64Array:
    """Return the strings' IDs, sorted by their bytes. `strings.data` must end with 8 bytes of padding."""
    prefixes = np.empty(len(strings.sizes), np.int64)
    _compute_sort_prefixes(strings.data, strings.starts, strings.sizes, prefixes)
    sorted_ids = np.argsort(prefixes)
    _sort_ties(strings.data, strings.starts, strings.sizes, prefixes[sorted_ids], sorted_ids)
    return sorted_ids


def ensure_capacity(array: NDArray[Any], used_size: int, capacity: int) -> NDArray[Any]:
    """Return `array` if it has `capacity` items, or else a larger array with the same first `used_size` items."""
    if capacity <= len(array):
        return array
    larger = np.empty(2 * capacity, array.dtype)
    larger[:used_size] = array[:used_size]
    return larger


class StringTable:
    """Assigns IDs from 0, in order of first appearance, to the strings between a text's ASCII white space."""

    def __init__(self) -> None:
        self.string_count = 0
        self.target_count = 0
        """If positive, a new string in lower-case ASCII is usually not stored, and gets the ID 0.

        The first `target_count` strings are those that the caller is searching for.
        """
        # `_buckets` is an open-addressing hash table. String i starts at `_pool[_offsets[i]]` and ends with a line
        # feed. A bucket is a row of (first 8 bytes, last 8 bytes, `size << 32 | ID`). `_scratch` has six work arrays
        # for `intern_strings`, which reads BATCH_BYTES of text at a time.
        self._buckets = np.zeros((8 * BATCH_BYTES, 3), np.int64)
        self._pool = np.empty(0, np.uint8)
        self._offsets = np.zeros(len(self._buckets), np.int64)
        self._scratch = np.empty((6, BATCH_BYTES + 24), np.int64)
        self._output_ids = np.empty(0, np.int32)

    @property
    def nbytes(self) -> int:
        return self._buckets.nbytes + 8 * self.string_count + int(self._offsets[self.string_count])

    def intern_text(self, data: bytes) -> Int32Array:
        """Return the ID of each string in `data`, which must end in white space, with LINE_END for each line feed.

        The next call overwrites the result.
        """
        # The kernel reads past the end of the text, into PADDING.
        text = np.frombuffer(data + PADDING, np.uint8)
        pool_size = int(self._offsets[self.string_count])
        self._pool = ensure_capacity(self._pool, pool_size, pool_size + len(text))
        self._output_ids = ensure_capacity(self._output_ids, 0, len(text))
        # `state` is (bytes read, IDs written, strings in the table). The kernel returns 1 if the table must grow first.
        state = np.array([0, 0, self.string_count], np.int64)
        while intern_strings(
            text, self._buckets, self._pool, self._offsets, state, self._scratch, self.target_count, self._output_ids
        ):
            self._grow_buckets(string_count=int(state[2]))
        _, output_size, self.string_count = state.tolist()
        return self._output_ids[:output_size]

    def _grow_buckets(self, string_count: int) -> None:
        bucket_count = len(self._buckets) * (4 if len(self._buckets) < 1 << 20 else 2)
        self._buckets = np.zeros((bucket_count, 3), np.int64)
        self._offsets = ensure_capacity(self._offsets, string_count + 1, 2 * bucket_count // 3 + 1)
        rehash_strings(self._pool, self._offsets[: string_count + 1], self._buckets)

    def get_string(self, string_id: int) -> str:
        return str(self._pool[self._offsets[string_id] : self._offsets[string_id + 1] - 1].data, "utf-8")

    def join_strings(self) -> str:
        """Return all strings in the order of their IDs, each followed by a line feed."""
        return str(self._pool[: self._offsets[self.string_count]].data, "utf-8")

    def partition_by_ascii(self, first_id: int) -> tuple[Int64Array, list[str]]:
        """Return the IDs from `first_id` on, ASCII strings first, and two texts: the ASCII strings, and the others."""
        offsets = self._offsets[first_id : self.string_count + 1]
        text = self._pool[offsets[0] : offsets[-1]]
        is_non_ascii = np.zeros(self.string_count - first_id, bool)
        is_non_ascii[np.searchsorted(offsets - offsets[0], np.flatnonzero(text > 127), "right") - 1] = True
        byte_mask = np.repeat(is_non_ascii, np.diff(offsets))
        texts = [str(text[mask].data, "utf-8") for mask in (~byte_mask, byte_mask)]
        return first_id + np.argsort(is_non_ascii, kind="stable"), texts

    def get_strings(self) -> TermStrings:
        """Return the bytes of all strings, and each string's offset and size, indexed by ID."""
        offsets = self._offsets[: self.string_count + 1]
        return TermStrings(self._pool[: offsets[-1] + len(PADDING)], offsets[:-1], np.diff(offsets) - 1)
