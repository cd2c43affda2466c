"""Parse `--memory` and `--shard-size`, and divide the memory among the processes of a build.

A worker buffers tokens until its allowance is used, and then flushes them as one section of its shard file.
"""

import re
import sys
from typing import NamedTuple

from ..errors import InputError
from ..utils.cores import count_usable_cores

# A worker's memory before it buffers any token: Python, the libraries and one block of text.
_WORKER_BASE_BYTES = 110_000_000
# The memory of the main process, which partitions the corpus, and of the pool's two resource trackers.
_MAIN_PROCESS_BYTES = 150_000_000
_NUMBA_BYTES = 120_000_000
_MIN_TOTAL_BYTES = 250_000_000
_MIN_SECTION_BYTES = 50_000_000
# A merge thread holds the source pages of its range, the result, and a result that waits to be written.
_MEMORY_PER_RANGE_BYTE = 8
_MIN_RANGE_BYTES = 10_000_000
_MAX_RANGE_BYTES = 32_000_000
_SMALL_SHARD_BYTES = 1_000_000
_MAX_SMALL_SHARDS = 2000
_UNIT_EXPONENTS = {"": 0, "k": 1, "m": 2, "g": 3, "t": 4}


def parse_size(size: int | str, option_name: str) -> int:
    """Return the bytes in a number, or in a text such as `2GB`, `512MiB` or `1.5g`."""
    match = re.fullmatch(r"\s*(?P<number>\d+(?:\.\d+)?)\s*(?P<unit>[kmgt]?)(?P<binary>i?)b?\s*", str(size).lower())
    if not match or float(match["number"]) < 1e-6:
        raise InputError(f"{option_name} {size}: that is not a size. Write it like 2GB or 500MB.")
    return max(1, int(float(match["number"]) * (1024 if match["binary"] else 1000) ** _UNIT_EXPONENTS[match["unit"]]))


def parse_shard_size(size: int | str | None) -> int | None:
    """Return the bytes of text in a shard, or None for the default."""
    if isinstance(size, str) and size.strip().isdecimal() and int(size) < _SMALL_SHARD_BYTES:
        raise InputError(
            f"--shard-size {size} would mean {int(size):,} bytes of text, not documents or megabytes. "
            "Add a unit, as in 100MB, or leave the option out."
        )
    return None if size is None else parse_size(size, "--shard-size")


def check_shard_count(shard_count: int, shard_bytes: int | None) -> None:
    """Refuse many tiny shards: they come from a mistake in `--shard-size`, and would make every query slow."""
    if shard_bytes and shard_bytes < _SMALL_SHARD_BYTES and shard_count > _MAX_SMALL_SHARDS:
        raise InputError(
            f"A --shard-size (shard_size) of {shard_bytes:,} bytes would split this corpus into more than "
            f"{_MAX_SMALL_SHARDS:,} files. Give a size such as 100MB, or leave the option out."
        )


class MemoryBudget:
    """Divides `memory`. `library_bytes` is what this build's readers and analysis add to every process."""

    def __init__(self, memory: int | str, library_bytes: int) -> None:
        self._worker_base_bytes = _WORKER_BASE_BYTES + library_bytes
        # Small hash tables grow fourfold, so the smallest section can take twice its limit.
        self._min_worker_bytes = self._worker_base_bytes + 2 * _MIN_SECTION_BYTES
        total_bytes = _parse_memory(memory, max(_MIN_TOTAL_BYTES, self._min_worker_bytes))
        self._pool_bytes = total_bytes - _MAIN_PROCESS_BYTES - library_bytes

    def allocate_workers(self, requested_count: int) -> tuple[int, int]:
        """Return how many of the requested workers fit, and the bytes that each may buffer before it flushes."""
        pool_bytes = self._pool_bytes - (_NUMBA_BYTES if "numba" in sys.modules else 0)
        # With a count of 1 there is no pool: the main process does the work.
        worker_count = max(1, min(requested_count, pool_bytes // self._min_worker_bytes))
        return worker_count, max(_MIN_SECTION_BYTES, pool_bytes // worker_count - self._worker_base_bytes)


class MergeBudget(NamedTuple):
    """The threads of a merge. Each merges one range of terms at a time."""

    thread_count: int
    range_bytes: int
    """The size of a range: its posting lists, and the working memory for its dictionary entries."""


def allocate_merge_budget(jobs: int | None, memory: int | str) -> MergeBudget:
    """Fit up to `jobs` threads, by default one for each core, into `memory`."""
    available_bytes = (_parse_memory(memory, _MIN_TOTAL_BYTES) - _MAIN_PROCESS_BYTES) // _MEMORY_PER_RANGE_BYTE
    thread_count = max(1, min(resolve_jobs(jobs), available_bytes // _MIN_RANGE_BYTES))
    return MergeBudget(thread_count, min(_MAX_RANGE_BYTES, available_bytes // thread_count))


def _parse_memory(memory: int | str, min_bytes: int) -> int:
    total_bytes = parse_size(memory, "--memory")
    if total_bytes < min_bytes:
        raise InputError(f"--memory {memory} is too little. This needs at least {-(-min_bytes // 10**6)}MB.")
    return total_bytes


def resolve_jobs(jobs: int | None) -> int:
    """Return `--jobs` after validating it, or by default the number of cores."""
    if jobs is not None and jobs < 1:
        raise InputError(f"--jobs {jobs}: give 1 or more, or leave it out to use all cores.")
    return jobs or count_usable_cores()
