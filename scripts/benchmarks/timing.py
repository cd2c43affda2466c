"""Measure time and memory, and print the results as Markdown tables."""

import contextlib
import statistics
import subprocess
import sys
import time
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

import psutil

PALMETTO = str(Path(sys.executable).with_name("palmetto"))


def measure_seconds(action: Callable[[], object], repeats: int = 1) -> float:
    """Return the median wall time of `action`."""
    times = []
    for _ in range(repeats):
        started = time.perf_counter()
        action()
        times.append(time.perf_counter() - started)
    return statistics.median(times)


def measure_warm_seconds(action: Callable[[], object]) -> float:
    """Run `action` once to load kernels and warm the page cache. Return its median time over about a second."""
    return measure_seconds(action, max(3, min(25, int(1 / measure_seconds(action)))))


def run_command(*command: object, **options: object) -> str:
    result = subprocess.run(list(map(str, command)), capture_output=True, text=True, **options)
    if result.returncode:
        sys.exit(f"{command[0]} failed:\n{result.stdout}{result.stderr}")
    return result.stdout


class Usage(NamedTuple):
    seconds: float
    peak_bytes: int


def measure_usage(*command: object) -> Usage:
    """Return the wall time of `command`, and the peak resident memory of its process tree."""
    started = time.perf_counter()
    peak = 0
    process = psutil.Popen(list(map(str, command)), stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
    while process.poll() is None:
        with contextlib.suppress(psutil.Error):
            peak = max(peak, sum(each.memory_info().rss for each in [process, *process.children(recursive=True)]))
        with contextlib.suppress(psutil.TimeoutExpired):
            process.wait(0.1)
    if process.returncode:
        sys.exit(f"Failed: {command}")
    return Usage(time.perf_counter() - started, peak)


def format_duration(time: float) -> str:
    return f"{time:,.2f} s" if time >= 1 else f"{time * 1e3:.3g} ms"


def format_directory_size(directory: Path) -> str:
    return f"{sum(path.stat().st_size for path in directory.iterdir()) / 2**20:,.0f} MiB"


def print_header(*cells: str) -> None:
    print_row(*cells)
    print_row(*["---"] * len(cells))


def print_row(*cells: object) -> None:
    print(f"| {' | '.join(map(str, cells))} |", flush=True)
