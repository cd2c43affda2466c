"""Count the cores that this process may use."""

import contextlib
import functools
import os
from pathlib import Path

_CGROUP = Path("/sys/fs/cgroup")


def count_usable_cores() -> int:
    """Return the number of cores, which in a batch job or a container is often smaller than the machine's.

    `loky.cpu_count` follows the same rule, but importing loky would noticeably delay a process that scores one topic.
    """
    core_count = os.process_cpu_count() or 1
    return min(core_count, _read_cpu_quota() or core_count)


@functools.cache
def _read_cpu_quota() -> int | None:
    """Return the container's CPU quota, rounded up to whole cores, from cgroups v2 or v1."""
    for names in ["cpu.max"], ["cpu/cpu.cfs_quota_us", "cpu/cpu.cfs_period_us"]:
        # Where there is no quota, the first number is "max" or -1.
        with contextlib.suppress(OSError, ValueError):
            quota, period = (int(number) for name in names for number in (_CGROUP / name).read_bytes().split())
            return -(-quota // period) if quota > 0 else None
    return None
