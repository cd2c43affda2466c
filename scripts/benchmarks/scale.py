"""The corpus many times over, with a vocabulary that grows as real ones do."""

import math
import os
import re
import shutil
import sys
from pathlib import Path

import psutil

import palmettopy

from .context import BenchmarkContext, count_topic_tokens
from .queries import time_scoring
from .timing import (
    PALMETTO,
    format_directory_size,
    format_duration,
    measure_seconds,
    measure_usage,
    print_header,
    print_row,
    run_command,
)

# Names and numbers are where new words come from. Those within a sentence get a new ending in each copy.
_RENAMED = re.compile(rb"(?<=[a-z,] )([A-Z][a-z]{6,}|\d{5,})\b")


def write_copies(corpus: Path, times: float, path: Path) -> None:
    marked = _RENAMED.sub(b"\\1\0", corpus.read_bytes())
    with path.open("wb") as file:
        for copy in range(math.ceil(times)):
            text = marked.replace(b"\0", b"x%d" % copy if copy else b"")
            file.write(text[: text.rfind(b"\n", 0, int(len(text) * min(1, times - copy))) + 1])


def run(context: BenchmarkContext) -> None:
    topic_path = context.directory / "one-topic.txt"
    topic_path.write_text(" ".join(context.topics[0]) + "\n", "utf-8")
    print_header(
        "tokens", "build (per token)", "peak memory", "size", "shards", "c_v (per posting)", "umass", "a process"
    )
    for times in [1, *context.arguments.times]:
        corpus = context.directory / "copies.txt"
        path = context.directory / "copies.idx"
        write_copies(context.corpus, times, corpus)
        run_command("sync")
        usage = measure_usage(PALMETTO, "index", corpus, "-o", path, "--tokenizer", "palmetto", "--overwrite")
        corpus.unlink()
        index = palmettopy.open_index(path)
        posting_count = count_topic_tokens(index, context.topics)
        queries = [time_scoring(index, context.topics, measure) for measure in ("c_v", "umass")]
        print_row(
            f"{index.terms:,}",
            f"{format_duration(usage.seconds)} ({usage.seconds / index.terms * 1e9:.0f} ns)",
            f"{usage.peak_bytes / 1e6:,.0f} MB",
            format_directory_size(path),
            len(index.store.segments),
            *(f"{format_duration(time)} ({time / posting_count * 1e9:.1f} ns)" for time in queries),
            format_duration(
                measure_seconds(lambda path=path: run_command(f"{PALMETTO}-jar", path, "c_v", topic_path), 5)
            ),
        )
        shutil.rmtree(path)


def run_cold(context: BenchmarkContext) -> None:
    """Time the final merge, and measure what queries read from disk once the index is out of the page cache."""
    if sys.platform != "linux":
        print("Skipped: it needs Linux.")
        return
    corpus = context.directory / "copies.txt"
    path = context.directory / "copies.idx"
    print_header("tokens", "index", "shards", "build", "topics", "postings", "read from disk", "time")
    for times in context.arguments.times:
        write_copies(context.corpus, times, corpus)
        for option in ("--no-merge", "--merge"):
            run_command("sync")
            usage = measure_usage(PALMETTO, "index", corpus, "-o", path, "--tokenizer", "palmetto", option)
            for topics in (context.topics[:1], context.topics):
                with palmettopy.open_index(path) as index:
                    cells = f"{index.terms:,}", option, len(index.store.segments), format_duration(usage.seconds)
                    list_bytes = _estimate_list_bytes(index, topics)
                seconds, bytes_read = _score_cold(path, topics)
                sizes = (f"{size / 1e6:,.1f} MB" for size in (list_bytes, bytes_read))
                print_row(*cells, len(topics), *sizes, format_duration(seconds))
            shutil.rmtree(path)
        corpus.unlink()


def _estimate_list_bytes(index: palmettopy.Index, topics: list[list[str]]) -> float:
    """Return the size of the distinct words' posting lists, at Elias-Fano's 2 + log₂(tokens / frequency) bits each."""
    frequencies = [count_topic_tokens(index, [[word]]) for word in {word for words in topics for word in words}]
    return sum(frequency * (2 + math.log2(index.terms / frequency)) for frequency in frequencies if frequency) / 8


def _score_cold(path: Path, topics: list[list[str]]) -> tuple[float, int]:
    """Drop the index from the page cache, then open it and score C_V. Return the time and the bytes read from disk."""
    with palmettopy.open_index(path) as index:
        index.score(topics[:1], "c_v", warn=False)  # This loads the kernels and the libraries.
    for file_path in path.iterdir():
        with file_path.open("rb") as file:
            os.posix_fadvise(file.fileno(), 0, 0, os.POSIX_FADV_DONTNEED)
    bytes_before = psutil.Process().io_counters().read_bytes
    seconds = measure_seconds(lambda: palmettopy.open_index(path).score(topics, "c_v", warn=False))
    return seconds, psutil.Process().io_counters().read_bytes - bytes_before
