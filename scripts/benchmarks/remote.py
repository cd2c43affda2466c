"""Queries on an index by URL: the requests, bytes and time of a whole process, from a file server on loopback."""

import contextlib
import http.server
import os
import re
import shutil
import tempfile
import threading
import time
from collections.abc import Iterator
from pathlib import Path

from index_builder.utils.cache_directory import get_cache_directory

from .context import BenchmarkContext
from .timing import PALMETTO, format_duration, measure_seconds, print_header, print_row, run_command


class CountingServer(http.server.ThreadingHTTPServer):
    """Serves `directory` with range requests, and records the size of each response.

    It waits `latency` seconds before each response, and once more for a new connection's handshake.
    """

    request_queue_size = 128

    def __init__(self, directory: Path, latency: float) -> None:
        super().__init__(("127.0.0.1", 0), _RangeHandler)
        self.directory = directory
        self.latency = latency
        self.response_sizes: list[int] = []


class _RangeHandler(http.server.BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def setup(self) -> None:
        time.sleep(self.server.latency)
        super().setup()

    def do_GET(self) -> None:
        path = self.server.directory / Path(self.path).name
        size = path.stat().st_size
        match = re.fullmatch(r"bytes=(\d+)-(\d+)", self.headers.get("Range", ""))
        start, last = map(int, match.groups()) if match else (0, size - 1)
        with path.open("rb") as file:
            file.seek(start)
            body = file.read(last + 1 - start)
        self.server.response_sizes.append(len(body))
        time.sleep(self.server.latency)
        self.send_response(206 if match else 200)
        self.send_header("Content-Length", str(len(body)))
        if match:
            self.send_header("Content-Range", f"bytes {start}-{last}/{size}")
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, *_: object) -> None:
        pass


@contextlib.contextmanager
def start_server(directory: Path, latency: float) -> Iterator[CountingServer]:
    with CountingServer(directory, latency) as server:
        threading.Thread(target=server.serve_forever).start()
        try:
            yield server
        finally:
            server.shutdown()


def run(context: BenchmarkContext) -> None:
    topic_path = context.directory / "one-topic.txt"
    topic_path.write_text(" ".join(context.topics[0]) + "\n", "utf-8")
    latency = context.arguments.latency
    print_header(f"`palmetto score`, {latency:g} ms of latency", "cache", "requests", "transferred", "whole process")
    with tempfile.TemporaryDirectory() as cache, start_server(context.index.path, latency / 1000) as server:
        # The user's compiled kernels are reused, and the user's cached pages are left alone.
        shutil.copytree(get_cache_directory(), cache, ignore=shutil.ignore_patterns("remote"), dirs_exist_ok=True)
        environment = {**os.environ, "PALMETTO_CACHE_DIR": cache, "no_proxy": "127.0.0.1"}
        url = f"http://127.0.0.1:{server.server_port}/"
        for name, path in {"one topic": topic_path, f"{len(context.topics):,} topics": context.topics_file}.items():

            def score_topics(index: object = url, path: Path = path) -> None:
                run_command(PALMETTO, "score", index, path, env=environment)

            score_topics(context.index.path)
            shutil.rmtree(Path(cache, "remote"), ignore_errors=True)
            for cache_state in ("empty", "filled"):
                server.response_sizes.clear()
                duration = format_duration(measure_seconds(score_topics))
                sizes = server.response_sizes
                print_row(name, cache_state, f"{len(sizes):,}", f"{sum(sizes) / 1e6:,.2f} MB", duration)
            print_row(
                name, "local index", 0, "", format_duration(measure_seconds(lambda: score_topics(context.index.path)))
            )
