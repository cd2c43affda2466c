"""`palmetto vocabulary`."""

from typing import Any

import click

import palmettopy

from ..rendering.table import escape_controls
from . import options
from .output import print_notes, print_result


def _parse_count_or_fraction(text: str) -> float:
    """Parse an int, which is a count, or a float, which is a fraction."""
    return int(text) if text.isdecimal() else float(text)


@click.command("vocabulary")
@click.argument("index")
@click.option("--top", type=click.IntRange(1), metavar="N", help="List the N most frequent words within the limits.")
@click.option("--min-count", type=click.IntRange(0), metavar="N", help="Only words that occur at least N times.")
@click.option("--max-count", type=click.IntRange(0), metavar="N", help="Only words that occur at most N times.")
@click.option("--min-documents", type=_parse_count_or_fraction, metavar="N", help="Only words in at least N documents.")
@click.option(
    "--max-documents",
    type=_parse_count_or_fraction,
    metavar="N",
    help="Only words in at most N documents. For both limits, a float such as 0.5 is a fraction of all documents.",
)
@options.where
@options.make_format_option("table", "words", "csv", "json")
def command(index: str, where: tuple[str, ...], output_format: str, **limits: Any) -> None:
    """List an index's words and counts, most frequent first."""
    vocabulary = palmettopy.open_index(index).filter_documents(where).vocabulary(**limits)
    if output_format == "words":
        print("".join(f"{escape_controls(word)}\n" for word in vocabulary), end="")
        print_notes(vocabulary.notes)
    else:
        print_result(vocabulary, output_format)
