"""`palmetto index`."""

import time
from typing import Any

import click

import palmettopy
from index_builder.errors import format_count
from index_builder.stores import WRITABLE_STORES
from index_builder.utils.defaults import DEFAULT_MEMORY

from . import options
from .info import summarize_index
from .output import print_stderr


@click.command("index")
@click.argument("corpus", nargs=-1, required=True)
@options.destination
@click.option("--append", is_flag=True, help="Add the corpus to an existing index, with that index's analysis.")
@click.option("--allow-duplicates", is_flag=True, help="Append text even if the index has it already.")
@click.option("--limit", type=int, metavar="N", help="Index, and download, only the first N documents.")
@click.option("--url", metavar="URL", help="A mirror of Wikimedia's dumps, for wikipedia:LANG.")
@options.analysis
@options.corpus
@click.option("--id-field", metavar="FIELD", help="The column or field that identifies a document.")
@click.option(
    "--metadata-field",
    "metadata_fields",
    metavar="FIELD",
    multiple=True,
    help="Store this column or field, to filter and group by. Repeatable.",
)
@click.option(
    "--store-text/--no-store-text",
    default=None,
    help="Keep the texts, to quote passages.  [default: no; with --append, as in the index]",
)
@click.option("--skip-bad", is_flag=True, help="Count and report bad records, instead of stopping at the first.")
@click.option(
    "--store",
    type=options.make_choice(WRITABLE_STORES),
    default=WRITABLE_STORES[0],
    show_default=True,
    help="The index format.",
)
@click.option("-j", "--jobs", type=int, metavar="N", help="Worker processes.  [default: all cores]")
@click.option(
    "--memory", metavar="SIZE", default=DEFAULT_MEMORY, show_default=True, help="Total memory for all processes."
)
@click.option(
    "--shard-size", metavar="SIZE", help="Text per shard, such as 100MB.  [default: chosen to keep all workers busy]"
)
@click.option(
    "--merge/--no-merge", default=True, show_default=True, help="End by merging the shards, if there are over 8."
)
@click.option("--scheduler", metavar="ADDRESS", help="Build on this Dask cluster, whose workers share your storage.")
def command(corpus: tuple[str, ...], path: str, **settings: Any) -> None:
    """Index a reference corpus.

    CORPUS is files, directories, globs or http(s) URLs, plain or compressed, or - for standard input. wikipedia:LANG
    downloads that language's Wikipedia. After an interruption, the same command resumes.

    \b
    For a good English reference:
      palmetto index wikipedia:en --limit 50000 -o wiki.idx
    """
    if click.get_current_context().get_parameter_source("tokenizer") is click.core.ParameterSource.DEFAULT:
        # Without the option, the default depends on the corpus.
        del settings["tokenizer"]
    if settings["scheduler"]:
        import logging

        # Dask logs a traceback for a lost connection, which the build reports as an error of its own.
        logging.disable()
    start_time = time.perf_counter()
    index = palmettopy.build_index(options.parse_corpus_arguments(corpus), path, **settings)
    reused = f", reusing {format_count(index.reused_shards, 'finished shard')}" if index.reused_shards else ""
    seconds = time.perf_counter() - start_time
    action = "Extended" if settings["append"] else "Built"
    print_stderr(f"{action} {path} in {seconds:.1f} s{reused}: {summarize_index(index)}. Read as {index.read_as}.")
