"""The NPMI matrix of the commonest words beside topic-metrics (Lim and Lauw, ACL 2023), and related words."""

import ctypes
import functools
import importlib.util
import multiprocessing
import shutil
import statistics
from typing import Any

import numpy as np

import palmettopy
from index_builder.utils.cores import count_usable_cores

from .context import BenchmarkContext
from .scale import write_copies
from .timing import PALMETTO, format_duration, measure_seconds, measure_usage, print_header, print_row, run_command

WORDS = 10_000
MANY_WORDS = 40_000
WINDOWS = (10, 110)
_PEER_TOKENS = 225_000
_PEER_FILES = 16


def _start_peer(shared: Any, size: int, lock: Any, ready: Any) -> None:
    """Touch the peer's whole table before the clock starts, since that cost must not be scaled up with its time."""
    from topic_metrics import counting

    counting.init_base(shared, size, lock)
    np.ctypeslib.as_array(shared.get_obj())[::512] = 0
    ready.wait()


def _time_peer(context: BenchmarkContext, words: list[str], window: int) -> float:
    """Its counting alone, scaled from a sample to the corpus, with the faster of one process and all cores."""
    from topic_metrics import counting

    step = max(1, context.index.terms // _PEER_TOKENS)
    texts = context.index.tokenize(text for number, text in enumerate(context.iter_texts()) if number % step == 0)
    names = [f"sample-{number}.txt" for number in range(_PEER_FILES)]
    for number, name in enumerate(names):
        (context.directory / name).write_text("".join(" ".join(text) + "\n" for text in texts[number::_PEER_FILES]))
    word_ids = {word: number for number, word in enumerate(words)}
    count = functools.partial(
        counting.count_windows_helper, directory=context.directory, window_size=window, vocab2id=word_ids
    )
    shared = multiprocessing.Array(ctypes.c_long, len(words) ** 2)
    times = []
    for processes in {1, count_usable_cores()}:
        ready = multiprocessing.Barrier(processes + 1)
        with multiprocessing.Pool(processes, _start_peer, (shared, len(words), multiprocessing.Lock(), ready)) as pool:
            ready.wait()
            times.append(measure_seconds(lambda pool=pool: pool.map(count, names, chunksize=1)))
    return min(times) * context.index.terms / sum(map(len, texts))


def run(context: BenchmarkContext) -> None:
    index = context.index
    has_peer = importlib.util.find_spec("topic_metrics")
    if not has_peer:
        print("topic-metrics is not on PyPI. To time it, install github.com/PreferredAI/topic-metrics.\n")
    words = index.vocabulary(WORDS)
    index.matrix(words[-10:], warn=False)
    print_header(f"NPMI of {len(words):,} words", "palmettopy", "topic-metrics, counts only")
    for window in WINDOWS:
        ours = measure_seconds(functools.partial(index.matrix, words, f"npmi,window={window}", compat="palmettopy"), 3)
        peer = _time_peer(context, list(words), window) if has_peer else None
        print_row(
            f"window {window}", format_duration(ours), f"{format_duration(peer)} ({peer / ours:,.0f}x)" if peer else ""
        )

    def time_related(opened: palmettopy.Index, topic: list[str]) -> float:
        return measure_seconds(lambda: opened.related(topic, compat="palmettopy", warn=False))

    # Every call has another topic. Only the list of candidates is kept between calls, and a new `Index` lacks it.
    time_related(index, context.topics[-1])
    first = statistics.median(time_related(palmettopy.open_index(index.path), topic) for topic in context.topics[:5])
    later = statistics.median(time_related(index, topic) for topic in context.topics[5:14])
    process = measure_seconds(lambda: run_command(PALMETTO, "related", index.path, *context.topics[0]), 3)
    print()
    print_header("related, a topic against 20,000 words", "first call", "later calls", "whole process")
    print_row("", *map(format_duration, (first, later, process)))


def run_scale(context: BenchmarkContext) -> None:
    """Whole processes that write float32 to a file. The peak memory includes the pages of mapped files."""
    output, corpus, path = (context.directory / name for name in ("matrix.npy", "copies.txt", "copies.idx"))

    def print_usage(index: palmettopy.Index, words: int) -> None:
        command = PALMETTO, "matrix", index.path, "--top", words, "-o", output, "--dtype", "float32"
        usages = [
            measure_usage(*command, "--compat", "palmettopy", "-m", f"npmi,window={window}") for window in WINDOWS
        ]
        cells = (f"{format_duration(usage.seconds)}, {usage.peak_bytes / 1e6:,.0f} MB" for usage in usages)
        print_row(f"{index.terms:,}", f"{words:,}", *cells)
        output.unlink()

    print_header("tokens", "words", *(f"window {window}" for window in WINDOWS))
    print_usage(context.index, WORDS)
    print_usage(context.index, MANY_WORDS)
    for times in context.arguments.times:
        write_copies(context.corpus, times, corpus)
        with palmettopy.build_index(corpus, path, tokenizer="palmetto", overwrite=True) as index:
            corpus.unlink()
            print_usage(index, WORDS)
        shutil.rmtree(path)
