"""Topics and corpora of other shapes than the given ones, made from them."""

import itertools
import os
import random
import statistics
import string
import sys
from pathlib import Path

import palmettopy

from .context import BenchmarkContext, count_topic_tokens
from .queries import time_scoring
from .timing import (
    PALMETTO,
    format_duration,
    measure_seconds,
    measure_usage,
    measure_warm_seconds,
    print_header,
    print_row,
    run_command,
)

_MEASURES = ("c_v", "umass")
_CYRILLIC = str.maketrans(string.ascii_letters, "абцдефгхийклмнопщрстувшжызАБЦДЕФГХИЙКЛМНОПЩРСТУВШЖЫЗ")


def _print_result(name: str, index: palmettopy.Index, topics: list[list[str]]) -> None:
    posting_count = count_topic_tokens(index, topics)
    times = [time_scoring(index, topics, measure) for measure in _MEASURES]
    print_row(
        name,
        f"{posting_count:,}",
        *(f"{format_duration(time)} ({time / posting_count * 1e9:,.1f} ns)" for time in times),
    )


def _compare_with_default_index(
    context: BenchmarkContext, index: palmettopy.Index, topics: list[list[str]], measure: str
) -> str:
    """Format the time on `index` and its ratio to that on the default index. The runs are interleaved."""
    rounds = [
        (time_scoring(index, topics, measure), time_scoring(context.index, context.topics, measure)) for _ in range(3)
    ]
    time, default_time = map(statistics.median, zip(*rounds, strict=True))
    return f"{format_duration(time)} ({time / default_time:.2f}x)"


def run(context: BenchmarkContext) -> None:
    index = context.index
    topics = context.topics
    rng = random.Random(0)
    words = [word for topic in topics for word in topic]
    vocabulary = sorted({term for text in context.iter_texts(300) for term in index.analysis.terms(text)})
    frequencies = sorted((count_topic_tokens(index, [[word]]), word) for word in vocabulary)
    rare = [word for _, word in frequencies[: len(frequencies) // 4]]

    def join_topics(count: int) -> list[list[str]]:
        return [[word for topic in rng.sample(topics, min(count, len(topics))) for word in topic] for _ in topics]

    random_topics = [rng.sample(words, 10) for _ in range(10_000)]
    print_header("", "postings", "c_v (per posting)", "umass")
    for name, case_topics in {
        "the given topics": topics,
        "one topic": topics[:1],
        "10,000 topics": random_topics,
        "topics of 2 words": [topic[:2] for topic in topics],
        "two topics joined": join_topics(2),
        "five topics joined": join_topics(5),
        "one topic of 1,000 words": [rng.sample(vocabulary, min(1000, len(vocabulary)))],
        "rare words": [rng.sample(rare, 10) for _ in topics],
        "the three most frequent words": [[word for _, word in frequencies[-3:]]],
    }.items():
        _print_result(name, index, case_topics)
    print()
    print_header("explain, C_V", "time", "times scoring the topic")
    for name, topic in {"50 words": join_topics(5)[0], "100 common words": list(index.vocabulary(top=100))}.items():
        explain_seconds = measure_warm_seconds(lambda topic=topic: index.explain(topic, "c_v", warn=False))
        print_row(
            name, format_duration(explain_seconds), f"{explain_seconds / time_scoring(index, [topic], 'c_v'):.2f}"
        )
    print()
    _run_corpora(context)
    print()
    _run_processes(context, random_topics)


def _run_corpora(context: BenchmarkContext) -> None:
    def split_into_short_lines(text: str) -> str:
        words = text.split(" ")
        return "\n".join(" ".join(words[first : first + 12]) for first in range(0, len(words), 12)) + "\n"

    numbers = itertools.count(1)
    rewrites = {
        "documents of 12 words": split_into_short_lines,
        "500 documents joined": lambda text: text + (" " if next(numbers) % 500 else "\n"),
        "in Cyrillic letters": lambda text: text.translate(_CYRILLIC) + "\n",
    }
    variants = {"100 shards": (context.corpus, ["--shard-size", context.corpus.stat().st_size // 100 + 1])}
    variants["one shard"] = context.corpus, ["--shard-size", "1TB", "--jobs", 1]
    variants["Whoosh store"] = context.corpus, ["--store", "whoosh"]
    for name, rewrite in rewrites.items():

        def write(path: Path, rewrite=rewrite) -> None:
            with path.open("w", encoding="utf-8") as file:
                file.writelines(map(rewrite, context.iter_texts()))

        variants[name] = context.get_or_create(f"{name}.txt", write), []
    path = context.directory / "variant.idx"
    print_header("", *(f"{measure} (relative to the default index)" for measure in _MEASURES), "build per token")
    for name, (corpus, options) in variants.items():
        command = PALMETTO, "index", corpus, "-o", path, "--overwrite", *options
        time = measure_seconds(lambda command=command: run_command(*command), 3)
        index = palmettopy.open_index(path)
        translation = _CYRILLIC if "Cyrillic" in name else {}
        topics = [[word.translate(translation) for word in topic] for topic in context.topics]
        cells = (_compare_with_default_index(context, index, topics, measure) for measure in _MEASURES)
        print_row(name, *cells, f"{time / index.terms * 1e9:.0f} ns")


def _run_processes(context: BenchmarkContext, random_topics: list[list[str]]) -> None:
    print_header("palmetto score, all default measures", "whole process", "peak memory")
    for count in (100, 1000, 10_000):
        path = context.directory / "many.txt"
        path.write_text("".join(" ".join(topic) + "\n" for topic in random_topics[:count]), "utf-8")
        usage = measure_usage(PALMETTO, "score", context.index.path, path)
        print_row(f"{count:,} topics", format_duration(usage.seconds), f"{usage.peak_bytes / 1e6:.0f} MB")
    if sys.platform == "linux":
        # A copy, because pages that this process has mapped cannot be dropped.
        copy = context.get_or_create("cold.idx", lambda path: run_command("cp", "-r", context.index.path, path))
        command = PALMETTO, "score", copy, context.topics_file
        print_row("the given topics", format_duration(measure_warm_seconds(lambda: run_command(*command))), "")
        for path in copy.iterdir():
            with path.open("rb") as file:
                os.fsync(file.fileno())
                os.posix_fadvise(file.fileno(), 0, 0, os.POSIX_FADV_DONTNEED)
        print_row(
            "the same, index not in the file cache", format_duration(measure_seconds(lambda: run_command(*command))), ""
        )
