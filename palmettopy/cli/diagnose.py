"""`palmetto diagnose`."""

from typing import Any

import click

from . import options
from .output import print_result
from .reference import open_reference


@click.command("diagnose")
@click.argument("index")
@click.argument("files", nargs=-1, required=True, metavar="TOPICS...")
@options.make_measure_option("c_r")
@options.scoring
@options.where
@options.topic_files
@options.make_format_option("table", "csv", "json", "latex")
@options.details
@click.option("--seed", type=click.IntRange(0), default=0, metavar="N", help="Seed of the random topics.  [default: 0]")
def command(index: str, files: tuple[str, ...], output_format: str, details: bool, **settings: Any) -> None:
    """Find the weak, mixed and duplicate topics of a model.

    Each topic gets its score, its percentile among random topics with the same word frequencies, a verdict, its two
    themes if it mixes two, and its nearest other topic.

    Several TOPICS files are runs of one model with different seeds. Each topic then also gets the number of runs in
    which it recurs.
    """
    runs = options.read_topic_files(files, settings).values()
    with open_reference(index, runs) as reference:
        subset = reference.filter_documents(settings.pop("where"))
        diagnosis = subset.diagnose_topics(*runs, warn=False, **settings)
    print_result(diagnosis, output_format, details, latex=diagnosis.to_latex)
