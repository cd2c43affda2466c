"""`palmetto merge`."""

import time
from typing import Any

import click

import palmettopy
from index_builder.errors import format_count
from index_builder.utils.defaults import DEFAULT_MEMORY

from . import options
from .info import summarize_index
from .output import print_stderr


@click.command("merge")
@click.argument("sources", metavar="INDEX...", nargs=-1, required=True)
@options.destination
@click.option("--allow-duplicates", is_flag=True, help="Merge the indexes even if they share text.")
@click.option("-j", "--jobs", type=int, metavar="N", help="Threads.  [default: all cores]")
@click.option("--memory", metavar="SIZE", default=DEFAULT_MEMORY, show_default=True, help="The memory limit.")
def command(sources: tuple[str, ...], path: str, **settings: Any) -> None:
    """Join indexes that have the same analysis into one.

    The scores are those of a single build of all the texts. With one INDEX, this converts it to the newest native
    format, with few shards. After an interruption, the same command resumes.
    """
    started = time.perf_counter()
    index = palmettopy.merge_indexes(sources, path, **settings)
    elapsed = time.perf_counter() - started
    inputs = format_count(len(sources), "input")
    print_stderr(f"Merged {inputs} into {path} in {elapsed:.1f} s: {summarize_index(index)}.")
