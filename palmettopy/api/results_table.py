"""`compare`: evaluate runs of topic models, and build a paper's results table.

A run is one training of a topic model. Runs that differ only in their seed form one row, and each metric on each index
is a column.
"""

import os
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any, Unpack

from index_builder.errors import InputError, import_extra

from ..coherence.measure import MeasureChoice, Measures
from ..coherence.options import OptionKeywords, Options
from ..evaluation.comparison.columns import Column, parse_columns
from ..evaluation.comparison.evaluator import Evaluator
from ..evaluation.comparison.loading import align_topic_lengths, collect_runs, load_clusters, load_runs, normalize_keys
from ..evaluation.comparison.results_table import ResultsTable
from ..evaluation.comparison.runs import Run, group_by_key, is_path
from ..evaluation.comparison.tabulation import build_table
from ..evaluation.comparison.validation import check_complete
from ..io.label_pairing import read_labels
from .index import Index, open_index

__all__ = ["compare"]

_DEFAULT_TOP_WORDS = 10


def compare(
    runs: Any,
    indexes: Any = None,
    metrics: Measures = None,
    *,
    labels: Any = None,
    documents: str | os.PathLike[str] | None = None,
    vectors: Any = None,
    across: str | Iterable[str] | None = None,
    allow_uneven: bool = False,
    topics_format: str | None = None,
    topics_column: str | int | None = None,
    labels_column: str | int | None = None,
    column: str | int | None = None,
    match: str | None = None,
    **options: Unpack[OptionKeywords],
) -> ResultsTable:
    """Make a paper's results table: a row for each model and setting, with each metric's mean and sd over seeds.

    docs/results-table.md has each metric's formula and source. This needs the extra `compare`.

    Args:
        runs: A list of `Run`; a pattern of topic files such as "runs/{model}/k{k}/seed{seed}.txt", or a list of such
            patterns; or a mapping from names to models.
        indexes: The reference corpora, as a mapping from names to each `Index` or its path. One index needs no name.
        metrics: Names with a number of top words, such as "npmi@10", "c_v@5,10" or "diversity@25". "wiki:npmi@10" is
            for one index alone, and "npmi,compat=gensim@10" has its own compatibility mode. The default is NPMI, C_V
            and diversity; `labels` adds AMI, and `vectors` adds "embedding".
        labels: Each document's class, for the clustering metrics such as "ami".
        documents: With a pattern of topic files, the pattern of their document-topic files.
        vectors: Word vectors for "embedding": a file, gensim's `KeyedVectors` or a mapping.
        across: The fields in which rows may differ and still compete for the best value. By default, the model alone.
        allow_uneven: Accept topic files that have fewer topics than their other seeds, or otherwise look truncated.
        topics_format, topics_column: The `format` and `column` of `read_topics`, for ambiguous topic files.
        labels_column, column, match: As for `score_clusters`, for ambiguous labels and document-topic files.
        options: As for `Index.score`. `topn` is the number of words for metrics that name none.

    Returns:
        A `ResultsTable`, which prints as a table, and gives LaTeX, Markdown, a DataFrame and a plot.

    >>> runs = [
    ...     palmettopy.Run([["river", "lake"], ["game", "team"]], {"model": "a"}, seed=0),
    ...     palmettopy.Run([["river", "lake"], ["river", "water"]], {"model": "a"}, seed=1),
    ... ]
    >>> (row,) = palmettopy.compare(runs, {"wiki": index}, ["npmi@2", "diversity@2"]).rows
    >>> list(row.values), row.values["diversity@2"].mean
    (['wiki:npmi@2', 'diversity@2'], 0.875)
    """
    import_extra("scipy", "compare")
    stores = {name: index.get_store() for name, index in _open_indexes(indexes).items()}
    validated = Options.from_keywords(**options)
    choices = _select_default_metrics(bool(stores), labels, vectors) if metrics is None else metrics
    choices = [choices] if isinstance(choices, MeasureChoice) else choices
    # A `Column` is one metric on one index. `metric.needs` names its input besides the topics, such as "labels".
    columns = parse_columns(choices, stores, options | {"topn": None})
    run_specs, warnings = collect_runs(runs, documents)
    _check_inputs(columns, run_specs, labels, vectors)

    loaded_runs = load_runs(run_specs, validated, format=topics_format, column=topics_column)
    # A run's key has the fields that identify its row, such as `model` and `k`. This gives all keys the same fields.
    normalize_keys(loaded_runs)
    if not allow_uneven:
        # Raises `InputError` if a topic file looks truncated beside the other seeds of its row.
        check_complete(group_by_key(loaded_runs))
    default_topn = _DEFAULT_TOP_WORDS if metrics is None else None
    # Sets the topic length of each column that has no `@N`.
    columns, length_warnings = align_topic_lengths(loaded_runs, columns, validated.topn, default_topn)
    warnings += length_warnings
    if metrics is None:
        columns = list(map(_add_length_suffix, columns))
    if "labels" in {table_column.metric.needs for table_column in columns}:
        labels_true = read_labels(labels, labels_column)
        warnings += load_clusters(loaded_runs, validated, labels=labels_true, column=column, match=match)
    evaluator = Evaluator(loaded_runs, columns, stores, vectors)
    return build_table(evaluator, [across] if isinstance(across, str) else across, warnings)


def _open_indexes(indexes: Any) -> dict[str, Index]:
    """Return the indexes by name. A single unnamed index has the name ""; several are named after their directories."""
    if isinstance(indexes, Mapping):
        pairs = list(indexes.items())
    elif isinstance(indexes, list | tuple):
        pairs = [item if isinstance(item, tuple) else ("", item) for item in indexes]
    else:
        pairs = [] if indexes is None else [("", indexes)]
    index_by_name: dict[str, Index] = {}
    for name, source in pairs:
        if not (isinstance(source, Index) or is_path(source)):
            raise InputError(f"An index is an Index or its path, not {type(source).__name__}. Use build_index first.")
        index = source if isinstance(source, Index) else open_index(source)
        name = str(name) or (Path(index.path).stem if len(pairs) > 1 else "")
        if name in index_by_name:
            raise InputError(f"Two indexes are named {name!r}. Give each a name of its own: --index NAME=PATH.")
        index_by_name[name] = index
    return index_by_name


def _select_default_metrics(has_index: bool, labels: Any, vectors: Any) -> list[str]:
    metrics = ["npmi", "c_v", "diversity"] if has_index else ["diversity"]
    if vectors is not None:
        metrics.append("embedding")
    if labels is not None:
        metrics.append("ami")
    return metrics


def _add_length_suffix(column: Column) -> Column:
    """Rename a default column such as `npmi` to `npmi@10`."""
    # `top_words` has the column's topic lengths, and is empty for a clustering metric.
    # `required_length` is the maximum.
    return replace(column, name=f"{column.name}@{column.required_length}") if column.top_words else column


def _check_inputs(columns: Sequence[Column], runs: Sequence[Run], labels: Any, vectors: Any) -> None:
    """Raise `InputError` if a metric lacks the vectors, labels or documents that it needs."""
    for column in columns:
        if column.metric.needs == "vectors" and vectors is None:
            raise InputError(f"{column.name} needs word vectors. Give them with --vectors (vectors=).")
        if column.metric.needs == "labels" and labels is None:
            raise InputError(f"{column.name} needs each document's class. Give them with --labels (labels=).")
        if column.metric.needs == "labels" and all(run.documents is None for run in runs):
            raise InputError(
                f"{column.name} needs each document's topics. Give the pattern of their files with --documents, or in "
                "Python give each Run its documents=."
            )
