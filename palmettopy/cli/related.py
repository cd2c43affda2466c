"""`palmetto related`."""

from pathlib import Path
from typing import Any

import click

import palmettopy

from . import options
from .explain import parse_word_arguments
from .output import print_result


@click.command("related")
@click.argument("index")
@click.argument("words", nargs=-1, required=True, metavar="WORD...")
@click.option("--top", type=click.IntRange(1), default=10, show_default=True, metavar="N", help="List N words.")
@click.option("--among", type=Path, metavar="FILE", help="The candidate words.  [default: the 20,000 most frequent]")
@options.make_measure_option(default=None, default_label="npmi,window=110,min_count=0")
@options.scoring
@options.where
@options.make_format_option("table", "csv", "json")
@options.details
def command(index: str, words: tuple[str, ...], output_format: str, details: bool, **settings: Any) -> None:
    """List the words most associated with a word or a topic.

    Give its words, as separate arguments or as one quoted string.
    """
    opened_index = palmettopy.open_index(index).filter_documents(settings.pop("where"))
    related = opened_index.related(parse_word_arguments(words).typed[0], warn=False, **settings)
    print_result(related, output_format, details)
