"""`palmetto demo`."""

import os
from pathlib import Path

import click

import palmettopy

from ..rendering.table import DEFAULT_WIDTH
from .info import summarize_index
from .output import print_stderr

_TOPICS = {
    "network": "socket connection host port server address",
    "calendar": "year month day hour minute second",
    "threads": "thread lock acquire release wait timeout",
    "text": "encoding decode encode bytes utf-8 ascii",
    "junk": "socket month lock ascii fraction cookie",
}
# Tests and third-party packages differ most between installations.
_EXCLUDED = {"site-packages", "dist-packages", "test", "tests", "idle_test"}


@click.command("demo")
def command() -> None:
    """Score example topics, with no download and no files.

    Indexes the sources of Python's standard library in a temporary directory, and scores four coherent topics and an
    incoherent one.
    """
    from ..api.building import build_temporary_index

    library = Path(os.__file__).parent
    sources = sorted(path for path in library.rglob("*.py") if _EXCLUDED.isdisjoint(path.relative_to(library).parts))
    print_stderr(f"Indexing the {len(sources):,} source files of Python's standard library, in {library}")
    # A few old modules are not UTF-8; their undecodable bytes do not matter here.
    texts = (path.read_text("utf-8", "replace") for path in sources)
    with build_temporary_index(texts, "Python's standard library") as index:
        print_stderr(f"Built an index of {summarize_index(index)}.\n")
        topics = palmettopy.Topics([words.split() for words in _TOPICS.values()], ids=_TOPICS)
        print(index.score(topics, warn=False).table(width=DEFAULT_WIDTH).to_text())
    print("\nHigher is more coherent. For your own topics, index Wikipedia or any other corpus:")
    print("  palmetto index wikipedia:en --limit 50000 -o wiki.idx\n  palmetto score wiki.idx TOPICS")
