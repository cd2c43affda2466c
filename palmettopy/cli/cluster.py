"""`palmetto cluster`."""

import contextlib
from typing import Any

import click

from index_builder.errors import format_count

from ..rendering.table import Table
from . import options
from .output import get_table_width, print_json, print_notes, print_stderr


@click.group("cluster")
def command() -> None:
    """Cluster short texts, assign new ones, or evaluate clusters."""


@command.command()
@click.argument("assignments", nargs=-1, required=True)
@click.argument("labels")
@click.option(
    "--hierarchical",
    type=click.IntRange(1),
    metavar="K",
    help="Make K clusters from the proportions by Ward's method, instead of taking the largest topic.",
)
@click.option(
    "-m",
    "--metric",
    "metrics",
    metavar="NAME",
    multiple=True,
    help="Compute only this metric, such as purity or ami. Repeat for several.  [default: all]",
)
@click.option("--by-cluster", is_flag=True, help="List each cluster's size, majority label and purity.")
@options.label_files
@options.make_format_option("table", "csv", "json")
def score(
    assignments: tuple[str, ...],
    labels: str,
    metrics: tuple[str, ...],
    by_cluster: bool,
    labels_column: str | None,
    output_format: str,
    **score_options: Any,
) -> None:
    """Evaluate clusters or topic proportions against known labels.

    ASSIGNMENTS has a row for each document: its cluster, or its proportions as text, a table, .npy, .mat or MALLET's
    doc-topics. Several files are compared. LABELS has each document's class.
    """
    from ..clustering.metrics import METRICS, ClusterPurity, score_clusters
    from ..io.label_pairing import read_labels

    labels_true = read_labels(labels, labels_column)
    results = {name: score_clusters(name, labels_true, **score_options) for name in assignments}
    scores = {name: result.to_dict(metrics or METRICS) for name, result in results.items()}
    first = scores[assignments[0]]
    if output_format == "json":
        for name, result in results.items() if by_cluster else ():
            scores[name]["by_cluster"] = [row._asdict() for row in result.by_cluster]
        print_json(scores if len(assignments) > 1 else first)
        return
    readings = {name: row.pop("read_as") for name, row in scores.items()}
    table = Table(["assignments", *first], [[name, *row.values()] for name, row in scores.items()])
    tables = [table]
    if by_cluster:
        rows = [[name, *row] for name, result in results.items() for row in result.by_cluster]
        tables.append(Table(["assignments", *ClusterPurity._fields], rows))
    # A CSV file holds one table.
    print(tables[-1].to_csv() if output_format == "csv" else "\n\n".join(map(Table.to_text, tables)) + "\n", end="")
    is_uniform = len(set(readings.values())) == 1
    for name, reading in list(readings.items())[: 1 if is_uniform else None]:
        print_stderr(f"Read {reading}." if is_uniform else f"{name}: read {reading}.")


def _parse_levels(context: click.Context, option: click.Parameter, values: str | None) -> list[int]:
    return [click.IntRange(1)(level, option, context) for level in values.split(",")] if values else []


def _parse_settings(context: click.Context, option: click.Parameter, values: tuple[str, ...]) -> dict[str, Any]:
    settings = {}
    for setting in values:
        name, equals, value = setting.partition("=")
        if not equals:
            raise click.BadParameter(f"write it as NAME=VALUE, such as beta=0.05, not as {setting!r}.")
        settings[name.strip().replace("-", "_")] = _parse_setting_value(value)
    return settings


def _parse_setting_value(value: str) -> Any:
    for number_type in (int, float):
        with contextlib.suppress(ValueError):
            return number_type(value)
    return value


@command.command()
@click.argument("texts", nargs=-1, required=True)
@click.option("-o", "--output", "directory", metavar="DIR", required=True, help="The output directory.")
@click.option("--overwrite", is_flag=True, help="Replace existing results.")
@click.option("--clusters", type=click.IntRange(1), metavar="K", help="Make exactly K clusters.")
@click.option(
    "--max-clusters",
    type=click.IntRange(1),
    metavar="N",
    help="Find at most N clusters.  [default: 1000 for gsdmm-merge, else 200]",
)
@click.option(
    "--levels", metavar="K,K...", callback=_parse_levels, help="Also write levels.csv, with these many clusters."
)
@click.option("--encoder", metavar="NAME", help="Use the vectors of this sentence-transformers model or directory.")
@click.option("--vectors", metavar="FILE", help="Use these word vectors (GloVe, word2vec), or text vectors (.npy).")
@click.option(
    "--method",
    metavar="NAME",
    default="gsdmm-merge",
    show_default=True,
    help="gsdmm-merge, gsdmm, lda, lflda, lfdmm, lctm, tolda, hdp, embedding or two-stage.",
)
@click.option("--first", metavar="NAME", help="The first method of two-stage.  [default: gsdmm]")
@click.option("--second", metavar="NAME", help="The second method of two-stage.  [default: lda]")
@click.option(
    "--set",
    "settings",
    metavar="NAME=VALUE",
    multiple=True,
    callback=_parse_settings,
    help="A parameter of the method, such as beta=0.05 or second__sweeps=50. Repeat for several.",
)
@click.option("--seed", type=click.IntRange(0), metavar="N", default=0, show_default=True, help="The random seed.")
@click.option(
    "--top", "topn", type=click.IntRange(1), metavar="N", default=10, show_default=True, help="Words per topic."
)
@options.analysis
@options.corpus
def fit(texts: tuple[str, ...], directory: str, overwrite: bool, max_clusters: int | None, **parameters: Any) -> None:
    """Cluster short texts.

    TEXTS is a corpus, as for `palmetto index`. DIR gets assignments.txt, with each text's cluster; topics.txt, with
    each cluster's most frequent words; and fit.npz, for `palmetto cluster predict`. Each cluster's size, words and most
    typical text are printed.

    The stop words of the texts' language are removed by default. `--stopwords none` keeps them.
    """
    if max_clusters and max_clusters < (parameters["clusters"] or 0):
        raise click.UsageError("--clusters asks for more than --max-clusters allows. Give one of them.")
    from ..clustering.fitting import check_output_paths, cluster_texts

    paths = check_output_paths(directory, overwrite)
    clustering = cluster_texts(options.parse_corpus_arguments(texts), max_clusters=max_clusters, **parameters)
    clustering.save(directory, overwrite=overwrite)
    print(clustering.text(width=get_table_width()), flush=True)
    sizes = f"{format_count(len(clustering.assignments), 'text')} in {format_count(len(clustering.topics), 'cluster')}"
    print_stderr(f"Put {sizes}: {paths[0]}, {paths[1]}")
    notes = _describe_unassigned(clustering.assignments)
    if language := clustering.detected_language:
        notes.append(f"Detected the language {language!r} and removed its stop words. To keep them: --stopwords none.")
    if duplicate_count := clustering.estimator.n_duplicates_:
        notes.append(f"Exact or near duplicates do not count in the fit: {duplicate_count:,} here.")
    if not parameters["clusters"]:
        is_at_limit = len(clustering.topics) == clustering.estimator.max_clusters
        source = "the limit of --max-clusters" if is_at_limit else "an estimate, and merges classes that share words"
        notes.append(f"The number of clusters is {source}. If you know the number of classes, set --clusters.")
    print_notes(notes)


@command.command()
@click.argument("directory", metavar="DIR")
@click.argument("texts", nargs=-1, required=True)
@click.option("--encoder", metavar="NAME", help="The fit's encoder, if it has moved or is not on this machine yet.")
@click.option("--vectors", metavar="FILE", help="The new texts' vectors as .npy, if the fit was given such a file.")
@click.option("--confidence", is_flag=True, help="Add a tab and the text's similarity to its cluster, from 0 to 1.")
@options.corpus
def predict(directory: str, texts: tuple[str, ...], confidence: bool, **parameters: Any) -> None:
    """Assign new texts to the clusters of an earlier fit.

    DIR is the directory that `palmetto cluster fit` wrote. TEXTS is a corpus, which is analyzed as the fitted one was.
    Each text's cluster is printed on a line of its own. An off-topic text gets a cluster too, but a low --confidence.
    """
    from ..clustering.fitting import format_assignments
    from ..clustering.predictor import load_fit

    predictor = load_fit(directory)
    corpus = options.parse_corpus_arguments(texts)
    if confidence:
        labels, confidences = predictor.predict(corpus, return_confidence=True, **parameters)
        print("".join(f"{label}\t{value:.4f}\n" for label, value in zip(labels, confidences, strict=True)), end="")
    else:
        labels = predictor.predict(corpus, **parameters)
        print(format_assignments(labels), end="")
    print_notes(_describe_unassigned(labels))


def _describe_unassigned(labels: Any) -> list[str]:
    """Return a note on the labels that are -1, if there are any."""
    count = (labels < 0).sum()
    return (
        [f"Texts without a usable word, and placeholders or spam, get the label -1: {count:,} here."] if count else []
    )
