"""`palmetto score`."""

from typing import Any

import click

from index_builder.errors import InputError

from . import options
from .output import get_table_width, print_result
from .reference import open_reference

_GROUP_SETTINGS = ("bin_width", "bin_edges", "whole_groups", "sample_tokens", "sample_count")


@click.command("score")
@click.argument("index")
@click.argument("files", nargs=-1, required=True, metavar="TOPICS...")
@options.measures
@options.scoring
@options.where
@options.topic_files
@options.make_format_option("table", "csv", "json", "latex")
@options.details
@click.option("--summary", is_flag=True, help="In a table or CSV, print only a row per file, not one per topic.")
@click.option(
    "--group-by",
    metavar="FIELD",
    multiple=True,
    help="Compare the groups of documents that this metadata field defines.",
)
@click.option(
    "--bin-width",
    metavar="WIDTH",
    help="Group by bins of this width. For dates: years, or decade, year, quarter, month, week or day.",
)
@click.option("--bin-edge", "bin_edges", metavar="VALUE", multiple=True, help="Start a bin here. Repeat for several.")
@click.option("--whole-groups", is_flag=True, help="Score whole groups, not samples of equal size.")
@click.option(
    "--sample-tokens",
    type=click.IntRange(1),
    metavar="N",
    help="Tokens in each sample.  [default: half of the smallest group that is large enough]",
)
@click.option("--sample-count", type=click.IntRange(2), metavar="N", help="Samples from each group.  [default: 20]")
@click.option(
    "--seed", type=click.IntRange(0), default=0, metavar="N", help="Seed of the bootstrap or samples.  [default: 0]"
)
@options.make_plot_option("the scores")
def command(
    index: str,
    files: tuple[str, ...],
    output_format: str,
    details: bool,
    summary: bool,
    where: tuple[str, ...],
    group_by: tuple[str, ...],
    seed: int,
    plot: str | None,
    **settings: Any,
) -> None:
    """Score topics against an index.

    TOPICS is a file with a topic on each line, or as MALLET, gensim and others write it; - is standard input. INDEX can
    also be a corpus file, which is then indexed for this run only.

    With several topic files, compare them: each gets a mean with its bootstrap interval, a diversity and a coverage.
    A table that contains several models is compared in the same way.

    With --group-by, score one topic file on each group of documents. Scores rise with corpus size, so the groups are
    compared on random samples of equal token count.
    """
    group_settings = {name: settings.pop(name) for name in _GROUP_SETTINGS}
    if len(group_by) > 1:
        raise InputError("--group-by takes one field. Select the values of another field with --where.")
    if not group_by and (any(group_settings.values()) or output_format == "latex"):
        raise InputError(
            "--bin-width, --bin-edge, --whole-groups, --sample-tokens, --sample-count and --format latex need "
            "--group-by FIELD. For a LaTeX table of models, use: palmetto compare"
        )
    models = options.read_topic_files(files, settings)
    if group_by and (len(models) > 1 or summary):
        raise InputError("--group-by scores each topic of one model. Give one topic file, and leave out --summary.")
    with open_reference(index, models.values()) as whole_index:
        reference = whole_index.filter_documents(where)
        if group_by:
            (topics,) = models.values()
            scores = reference.score_by_group(topics, group_by[0], seed=seed, warn=False, **group_settings, **settings)
            print_result(scores, output_format, details, latex=scores.to_latex)
            if plot is not None:
                scores.plot(plot)
            return
        if len(models) == 1 and not summary and plot is None:
            print_result(reference.score(next(iter(models.values())), warn=False, **settings), output_format, details)
            return
        comparison = reference.compare(models, seed=seed, warn=False, **settings)
    if summary:
        print_result(
            comparison, output_format, table=lambda: comparison.summary(details=details, width=get_table_width())
        )
    elif len(models) == 1:
        print_result(comparison.first, output_format, details)
    else:
        print_result(comparison, output_format, details, csv=lambda: comparison.topic_records().to_csv())
    if plot is not None:
        comparison.plot(plot)
