"""Estimate the memory that this process can still allocate."""

import contextlib
import os
import re
from pathlib import Path

_MEMINFO = Path("/proc/meminfo")
_CGROUP = Path("/sys/fs/cgroup")


def get_available_memory() -> int | None:
    """Return an upper bound in bytes, or None on Windows, which does not overcommit memory."""
    bounds = []
    with contextlib.suppress(AttributeError, ValueError):
        bounds.append(os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE"))
    with contextlib.suppress(OSError):
        bounds += [1024 * int(size) for size in re.findall(r"MemAvailable: *(\d+)", _MEMINFO.read_text())]
    # A container's limit is in version 2 or version 1 of Linux's cgroups. Without a limit, the first holds "max".
    for name in ("memory.max", "memory/memory.limit_in_bytes"):
        with contextlib.suppress(OSError, ValueError):
            bounds.append(int((_CGROUP / name).read_bytes()))
    return min(bounds, default=None)
