"""`palmetto evaluate`."""

from typing import Any

import click

import palmettopy

from . import options
from .output import print_notes, print_result


@click.command("evaluate")
@click.argument("index")
@click.argument("topics")
@click.argument("ratings")
@options.measures
@options.scoring
@options.where
@options.topic_files
@click.option("--ratings-column", metavar="NAME|N", help="The column with the ratings, if it is ambiguous.")
@options.make_format_option("table", "csv", "json")
@options.details
def command(index: str, topics: str, ratings: str, output_format: str, details: bool, **settings: Any) -> None:
    """Correlate the measures with human ratings.

    RATINGS has a number for each topic: one per line, or in a column named "rating".
    """
    rated_topics = palmettopy.read_topics(topics, **options.pop_reader_arguments(settings))
    opened_index = palmettopy.open_index(index).filter_documents(settings.pop("where"))
    evaluation = opened_index.evaluate(rated_topics, ratings, warn=False, **settings)
    print_result(evaluation, output_format, details)
    if output_format == "json":
        print_notes([evaluation.scores.provenance.format_summary()])
