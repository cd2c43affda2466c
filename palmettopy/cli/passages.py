"""`palmetto passages`."""

import sys
from typing import Any

import click

import palmettopy
from index_builder.utils.defaults import PASSAGE_WINDOW

from . import options
from .explain import parse_word_arguments
from .output import get_table_width, print_result


@click.command("passages")
@click.argument("index")
@click.argument("words", nargs=-1, required=True, metavar="WORD...")
@click.option("--top", type=click.IntRange(1), default=5, show_default=True, metavar="N", help="Show N passages.")
@click.option(
    "--window",
    type=click.IntRange(1),
    default=PASSAGE_WINDOW,
    show_default=True,
    metavar="N",
    help="Their length in tokens.",
)
@options.where
@options.word_lookup
@options.make_format_option("table", "csv", "json")
def command(index: str, words: tuple[str, ...], where: tuple[str, ...], output_format: str, **settings: Any) -> None:
    """Show the passages that contain the most of a topic's words.

    Give its words, as separate arguments or as one quoted string. The text is shown if the index was built with
    --store-text.
    """
    opened_index = palmettopy.open_index(index).filter_documents(where)
    passages = opened_index.find_passages(parse_word_arguments(words).typed[0], warn=False, **settings)
    print_result(
        passages, output_format, table=lambda: passages.text(width=get_table_width(), ansi=sys.stdout.isatty())
    )
