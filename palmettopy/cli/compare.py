"""`palmetto compare`."""

import contextlib
import os
import sys
from typing import Any

import click

import palmettopy
from index_builder.utils.remote_path import parse_remote_path

from ..coherence.named_measures import NAMED_MEASURES
from . import options
from .output import get_table_width, print_result
from .reference import open_reference

_METRIC_HELP = (
    f"A coherence measure ({', '.join(NAMED_MEASURES)}); diversity, uniqueness, once, irbo, quality, coverage, "
    "stability or embedding; or purity, homogeneity, completeness, v_measure, nmi, ami, ari or accuracy. Add @10 for "
    "the top 10 words, or @5,10 to average. A measure can name its compatibility mode: npmi,compat=gensim@10. Repeat "
    "for several.  [default: npmi@10, c_v@10 and diversity@10]"
)


@click.command("compare")
@click.argument("patterns", nargs=-1, required=True, metavar="PATTERN...")
@click.option(
    "--index", "indexes", multiple=True, metavar="[NAME=]INDEX", help="An index, or a corpus file. Repeat for several."
)
@click.option("-m", "--metric", "--measure", "metrics", multiple=True, metavar="METRIC", help=_METRIC_HELP)
@click.option("--documents", metavar="PATTERN", help="Each run's document-topic file, with the same fields.")
@click.option("--labels", metavar="FILE", help="Each document's class, for the clustering metrics.")
@options.label_files
@click.option("--vectors", metavar="FILE", help="GloVe or word2vec vectors, for the embedding metric.")
@click.option(
    "--across",
    multiple=True,
    metavar="FIELD",
    help="Rows that differ only in this field compete for the best value. Repeat for several.  [default: model]",
)
@click.option(
    "--allow-uneven",
    is_flag=True,
    help="Accept files that have fewer topics than their other seeds, or otherwise look truncated.",
)
@options.scoring
@options.topic_files
@options.make_format_option("table", "csv", "json", "markdown", "latex")
@click.option(
    "--decimals", type=click.IntRange(0, 15), default=3, metavar="N", help="Decimals in tables.  [default: 3]"
)
@options.make_plot_option("each metric against K")
@click.option("--plot-x", metavar="FIELD", help="The plot's x axis, a numeric field.  [default: K]")
def command(
    patterns: tuple[str, ...],
    indexes: tuple[str, ...],
    metrics: tuple[str, ...],
    across: tuple[str, ...],
    output_format: str,
    decimals: int,
    plot: str | None,
    plot_x: str | None,
    **settings: Any,
) -> None:
    """Build a paper's results table from a directory of runs.

    PATTERN matches the topic files, as in 'runs/{model}/k{k}/seed{seed}.txt'. Files that differ only in {seed} make one
    row, which has each metric's mean and standard deviation.

    \b
    For example:
      palmetto compare 'runs/{model}/k{k}/seed{seed}.txt' --index wiki.idx
    """
    if not (indexes or metrics or settings["labels"] or settings["vectors"]):
        raise palmettopy.InputError(
            "Coherence needs a reference corpus. Add --index INDEX, or for diversity alone, -m diversity@10."
        )
    if plot_x is not None and plot is None:
        raise palmettopy.InputError("--plot-x chooses the axis of a plot. Add --plot FILE.")
    with contextlib.ExitStack() as stack:
        opened = [
            (name, stack.enter_context(open_reference(path, models=[]))) for name, path in map(_split_name, indexes)
        ]
        table = palmettopy.compare(patterns, opened, metrics or None, across=across or None, warn=False, **settings)
    use_ansi = sys.stdout.isatty() and not os.environ.get("NO_COLOR")
    print_result(
        table,
        output_format,
        table=lambda: table.text(decimals, width=get_table_width(), ansi=use_ansi),
        latex=lambda: table.to_latex(decimals),
        markdown=lambda: table.to_markdown(decimals),
    )
    if plot is not None:
        table.plot(plot, plot_x)


def _split_name(text: str) -> tuple[str, str]:
    """Split `NAME=PATH`, unless `text` is a URL or an existing path that contains an equals sign."""
    name, equals, path = text.partition("=")
    has_name = equals and not (parse_remote_path(text) or os.path.exists(text))
    return (name, os.path.expanduser(path)) if has_name else ("", text)
