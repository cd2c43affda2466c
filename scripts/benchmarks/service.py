"""The web service over loopback: the cost of a request, the rate for many clients, and waits beside large requests."""

import asyncio
import functools
import itertools
import json
import random
import re
import statistics
import subprocess
import sys
import time
import timeit
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple
from urllib.parse import urlencode

import numpy as np
import psutil

import palmettopy
from palmettopy.palmetto import Palmetto

CLIENTS = 32
LARGE_CLIENTS = 4
LARGE_TOPICS = 10_000
LARGE_WORDS = 25
_ROUNDS = 5
_TIMEOUT = 30
_PROBE_SECONDS = 0.05
_CONTENT_LENGTH = re.compile(rb"content-length: (\d+)", re.IGNORECASE)


class Case(NamedTuple):
    words: list[str]
    request: bytes
    score: float


class Connection:
    """A minimal HTTP client, so that nearly all of the processor's time is left to the server."""

    def __init__(self, port: int) -> None:
        self.port = port

    async def __aenter__(self) -> "Connection":
        self.reader, self.writer = await asyncio.open_connection("127.0.0.1", self.port)
        return self

    async def __aexit__(self, *_: object) -> None:
        self.writer.close()

    async def send(self, request: bytes, timeout: float | None = _TIMEOUT) -> bytes | None:
        """The body of the reply, or None if its status is an error."""
        self.writer.write(request)
        async with asyncio.timeout(timeout):
            head = await self.reader.readuntil(b"\r\n\r\n")
            body = await self.reader.readexactly(int(_CONTENT_LENGTH.findall(head)[0]))
        return body if head.startswith(b"HTTP/1.1 200") else None

    async def check_score(self, case: Case) -> str:
        if (body := await self.send(case.request)) is None:
            return "errors"
        return "right" if repr(float(body)) == repr(case.score) else "wrong"


def run(index: Path, topics: Path, seconds: float) -> None:
    """Print the latency of one C_V request, what 32 clients get in `seconds`, and the latency beside large requests."""
    local = palmettopy.open_index(index)
    cases = [
        Case(words, _format_get(words), local.coherence(words, "c_v", compat="0.1.5", warn=False))
        for words in palmettopy.read_topics(topics, format="plain")
    ]
    _print_fast_score(index, cases)
    with _run_server(index) as (server, port):
        times, outcomes = asyncio.run(_measure_latencies(local, port, cases))
        print(f"One C_V request, median of {len(cases) * _ROUNDS:,}:")
        for interface, durations in times.items():
            extra = statistics.median(one - other for one, other in zip(durations, times["in process"], strict=True))
            print(
                f"  {interface:<16} {statistics.median(durations) * 1000:6.2f} ms"
                + f"  ({extra * 1000:+.2f} ms)" * bool(extra)
            )

        memory = [server.memory_info().rss]
        outcomes += asyncio.run(_generate_load(port, cases, seconds / 10))
        memory.append(server.memory_info().rss)
        start = time.perf_counter()
        cpu = sum(server.cpu_times()[:2])
        loaded = asyncio.run(_generate_load(port, cases, seconds))
        elapsed = time.perf_counter() - start
        cpu = sum(server.cpu_times()[:2]) - cpu
        memory.append(server.memory_info().rss)

        latencies, recovery_seconds = asyncio.run(_measure_under_large_requests(port, cases, seconds / 2))
        start = time.perf_counter()
        server.terminate()
        status = server.wait()
        shutdown_seconds = time.perf_counter() - start
    outcomes += loaded
    print(f"{CLIENTS} clients for {elapsed:.0f} s: {loaded.total() / elapsed:,.0f} requests/s")
    print(f"  server CPU       {cpu / loaded.total() * 1000:.2f} ms a request")
    print(
        "  server RSS       {:.0f} MiB before, {:.0f} at the start (warm), {:.0f} at the end".format(
            *(m / 2**20 for m in memory)
        )
    )
    print(f"All {outcomes.total():,} requests: {outcomes['errors']:,} errors, {outcomes['wrong']:,} wrong answers")
    print(f"A one-topic /api/score beside {LARGE_CLIENTS} requests of {LARGE_TOPICS:,} topics of {LARGE_WORDS} words:")
    median, p99, maximum = np.percentile(latencies, [50, 99, 100]) * 1000
    print(f"  while they wait    median {median:.1f} ms, 99th percentile {p99:.1f} ms, maximum {maximum:.0f} ms")
    print(f"  once they hang up  {recovery_seconds * 1000:.1f} ms")
    print(f"  SIGTERM then       exit {status} after {shutdown_seconds:.2f} s")


def _print_fast_score(index: Path, cases: list[Case]) -> None:
    client = Palmetto(index)
    interfaces = {
        "get_coherence_fast": client.get_coherence_fast,
        **{name: functools.partial(client.get_coherence, coherence_type=name) for name in ("cv", "umass")},
    }
    print("One call of Palmetto(path), mean over the topics:")
    for interface, call in interfaces.items():
        durations = min(timeit.repeat(lambda call=call: [call(case.words) for case in cases], number=1, repeat=_ROUNDS))
        print(f"  {interface:<18} {durations / len(cases) * 1000:.2f} ms")


def _format_get(words: list[str]) -> bytes:
    return f"GET /service/cv?{urlencode({'words': ' '.join(words)})} HTTP/1.1\r\nHost: 127.0.0.1\r\n\r\n".encode()


def _format_post(topics: list[list[str]]) -> bytes:
    body = json.dumps({"topics": topics}).encode()
    head = "POST /api/score HTTP/1.1\r\nHost: 127.0.0.1\r\nContent-Type: application/json\r\nContent-Length: {}\r\n\r\n"
    return head.format(len(body)).encode() + body


@contextmanager
def _run_server(index: Path) -> Iterator[tuple[psutil.Popen, int]]:
    command = [sys.executable, "-m", "palmettopy", "serve", str(index), "--port", "0", "--compat", "0.1.5"]
    with psutil.Popen(command, stderr=subprocess.PIPE, text=True) as process:
        try:
            log = ""
            for line in process.stderr or ():
                log += line
                if match := re.search(r"http://127\.0\.0\.1:(\d+)/", line):
                    yield process, int(match[1])
                    return
            raise RuntimeError(f"The server did not start:\n{log}")
        finally:
            if process.is_running():
                process.terminate()


async def _measure_latencies(
    local: palmettopy.Index, port: int, cases: list[Case]
) -> tuple[dict[str, list[float]], Counter[str]]:
    """Each interface makes a pass of its own over the topics, so that none finds the caches warmed by another."""
    client = Palmetto(f"http://127.0.0.1:{port}/service/", compat="0.1.5")
    times: dict[str, list[float]] = {"in process": [], "over HTTP": [], "Palmetto(url)": []}
    outcomes: Counter[str] = Counter()
    async with Connection(port) as connection:
        for _, interface, case in itertools.product(range(_ROUNDS), times, cases):
            start = time.perf_counter()
            if interface == "in process":
                local.coherence(case.words, "c_v", compat="0.1.5", warn=False)
            elif interface == "over HTTP":
                outcomes[await connection.check_score(case)] += 1
            else:
                outcomes["right" if repr(client.get_coherence(case.words, "cv")) == repr(case.score) else "wrong"] += 1
            times[interface].append(time.perf_counter() - start)
    return times, outcomes


async def _generate_load(port: int, cases: list[Case], seconds: float) -> Counter[str]:
    outcomes: Counter[str] = Counter()
    end = time.perf_counter() + seconds
    case_cycle = itertools.cycle(cases)

    async def client() -> None:
        while time.perf_counter() < end:
            try:
                async with Connection(port) as connection:
                    while time.perf_counter() < end:
                        outcome = await connection.check_score(next(case_cycle))
                        outcomes[outcome] += 1
            except (OSError, EOFError):
                outcomes["errors"] += 1

    await asyncio.gather(*(client() for _ in range(CLIENTS)))
    return outcomes


async def _measure_under_large_requests(port: int, cases: list[Case], seconds: float) -> tuple[list[float], float]:
    """The times of one-topic requests while large ones keep coming, and of one just after their clients hang up."""
    words = [word for case in cases for word in case.words]
    rng = random.Random(0)
    large = _format_post([rng.sample(words, LARGE_WORDS) for _ in range(LARGE_TOPICS)])
    small = itertools.cycle(_format_post([case.words]) for case in cases)

    async def run_large_client() -> None:
        async with Connection(port) as connection:
            while await connection.send(large, timeout=None):
                pass
        raise RuntimeError("The server refused a large request.")

    async def time_small_request() -> float:
        start = time.perf_counter()
        async with Connection(port) as connection:
            if not await connection.send(next(small)):
                raise RuntimeError("The server refused a small request.")
        return time.perf_counter() - start

    async with asyncio.TaskGroup() as tasks:
        clients = [tasks.create_task(run_large_client()) for _ in range(LARGE_CLIENTS)]
        # Small requests start on a schedule. If each waited for the last, a long pause would count only once.
        probes = []
        end = time.perf_counter() + seconds
        while time.perf_counter() < end:
            probes.append(tasks.create_task(time_small_request()))
            await asyncio.sleep(_PROBE_SECONDS)
        latencies = await asyncio.gather(*probes)
        for client in clients:
            client.cancel()
    return latencies, await time_small_request()


if __name__ == "__main__":
    run(Path(sys.argv[1]), Path(sys.argv[2]), float(sys.argv[3]))
