"""The inputs that the benchmark sections share, each created on first use."""

import argparse
import functools
import itertools
import shutil
from collections.abc import Callable, Iterator
from functools import cached_property
from pathlib import Path

import numpy as np
from xopen import xopen

import palmettopy
from palmettopy.counting.totals import count_occurrences

from .timing import run_command


class BenchmarkContext:
    def __init__(self, arguments: argparse.Namespace, directory: Path) -> None:
        self.arguments = arguments
        self.directory = directory
        directory.mkdir(parents=True, exist_ok=True)
        self.topics = list(palmettopy.read_topics(arguments.topics))
        self.topics_file = directory / "topics.txt"
        self.topics_file.write_text("".join(" ".join(words) + "\n" for words in self.topics), "utf-8")

    def get_or_create(self, name: str, create: Callable[[Path], object]) -> Path:
        path = self.directory / name
        marker = self.directory / f"{name}.done"
        if not marker.exists():
            create(path)
            marker.touch()
        return path

    @cached_property
    def corpus(self) -> Path:
        """The corpus as plain text, so that no peer's time includes decompression."""

        def decompress_corpus(path: Path) -> None:
            with xopen(self.arguments.corpus, "rb") as source, path.open("wb") as target:
                shutil.copyfileobj(source, target)

        return self.get_or_create("corpus.txt", decompress_corpus)

    def iter_texts(self, limit: int | None = None) -> Iterator[str]:
        with self.corpus.open(encoding="utf-8-sig") as lines:
            yield from itertools.islice((line.rstrip("\n") for line in lines if line.strip(" \t\n\v\f")), limit)

    def get_or_build_index(self, name: str, corpus: object, **options: object) -> palmettopy.Index:
        build = functools.partial(palmettopy.build_index, corpus, tokenizer="palmetto", overwrite=True, **options)
        return palmettopy.open_index(self.get_or_create(f"{name}.idx", build))

    @cached_property
    def index(self) -> palmettopy.Index:
        return self.get_or_build_index("corpus", self.corpus)

    def run_java(self, *arguments: object) -> str:
        return run_command("java", "-Dfile.encoding=UTF-8", "-cp", self.arguments.java, *arguments)

    def build_with_java(self, path: Path) -> None:
        """Build a Lucene index at `path`. Java Palmetto takes the document lengths from its caller, so it gets ours."""
        lengths = self.directory / "lengths.txt"
        np.savetxt(lengths, np.concatenate([shard.lengths for shard in self.index.store.segments]), "%d")
        shutil.rmtree(path, ignore_errors=True)
        self.run_java(Path(__file__).with_name("IndexWithPalmetto.java"), self.corpus, lengths, path)

    @property
    def java_index(self) -> Path:
        return self.get_or_create("corpus_bd", self.build_with_java)


def count_topic_tokens(index: palmettopy.Index, topics: list[list[str]]) -> int:
    """Return the postings that a query reads. A word counts once for each topic that contains it."""
    return int(count_occurrences(index.store, [word for words in topics for word in words]).sum())
