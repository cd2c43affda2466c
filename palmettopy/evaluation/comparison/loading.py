"""Read the runs of a comparison, and give them one topic length. A run that cannot be read is an error.

A run is one training of a topic model, and its key has fields such as `model` and `k`. Runs with the same key differ
only in their seed, and form one table row. `run.source` is the user's `Run`, and `run.topics.typed` has the words in
their original spelling. A column is a metric with its topic lengths (`top_words`), which the user writes as in
`npmi@10`.
"""

import copy
import os
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any

from index_builder.errors import InputError, MissingFileError, collect_warnings
from index_builder.utils.progress import open_progress_bar

from ...coherence.options import Options
from ...rendering.messages import group_names, join_names
from ...topics import Topics, as_topics, read_models
from .columns import Column
from .run_files import find_runs, parse_keys
from .runs import LoadedRun, Run, convert_key_value, format_key, group_by_key, is_path, list_sources


def collect_runs(source: Any, documents: str | os.PathLike[str] | None) -> tuple[list[Run], list[str]]:
    """Convert the arguments of `palmettopy.compare` to runs. Also return a warning about files that are not runs."""
    if isinstance(source, Mapping):
        source = [Run(topics, name) for name, topics in source.items()]
    items = list_sources(source)
    if not items:
        raise InputError("There are no runs to compare.")
    if all(map(is_path, items)):
        runs, mismatches = find_runs(list(map(os.fspath, items)), os.fspath(documents or ""))
        warning = (
            "These files do not match the pattern, because a field is not a number or differs from its repetition: "
            f"{join_names(mismatches)}. To match any text as a seed, write {{seed:s}}."
        )
        return runs, [warning] if mismatches else []
    if not all(isinstance(item, Run) for item in items):
        raise InputError("Give the runs as a list of palmettopy.Run, as patterns of files, or as {name: model}.")
    if documents is not None:
        raise InputError("documents= is a pattern of files. Give each Run its own documents instead.")
    return items, []


def load_runs(runs: Sequence[Run], options: Options, **reader_options: Any) -> list[LoadedRun]:
    """Read each run's topics. `reader_options` apply to files. A file with several models gives a run for each."""

    def read_run(run: Run) -> dict[str, Topics]:
        if is_path(run.topics):
            return read_models(run.topics, **reader_options)
        topics = as_topics(run.topics, vocabulary=run.vocabulary)
        if not any(topics.typed):
            raise InputError("it has no topics.")
        return {run.name: topics}

    loaded_runs = []
    for run, models in zip(runs, _read_all(runs, "topics", read_run, options), strict=True):
        # `topics.group` has the fields that distinguish the models of one file, such as {"method": "LDA"}.
        groups = parse_keys([topics.group for topics in models.values()]) if len(models) > 1 else [{}]
        for (name, topics), group in zip(models.items(), groups, strict=True):
            loaded_runs.append(LoadedRun(run, name, run.fields | group, run.seed, topics))
    return loaded_runs


def normalize_keys(runs: Sequence[LoadedRun]) -> None:
    """Move each key's field `seed` to the run, give all keys the same fields, and reject duplicate runs."""
    for run in runs:
        key_seeds = [run.key.pop(field) for field in list(run.key) if field.lower() == "seed"]
        run.seed = convert_key_value(key_seeds[0] if key_seeds and run.seed is None else run.seed)
    empty_key = dict.fromkeys(field for run in runs for field in run.key) or {"model": None}
    run_by_identity: dict[tuple[object, ...], LoadedRun] = {}
    for run in runs:
        run.key = empty_key | run.key
        duplicate = run_by_identity.setdefault((*run.key.values(), run.seed), run)
        if duplicate is not run:
            raise InputError(
                f"{duplicate.name} and {run.name} are both {format_key({**run.key, 'seed': run.seed})}. Give each run "
                "of a row its own seed, or add a field that distinguishes them."
            )


def _read_all[T](runs: Sequence[Run], attribute: str, read: Callable[[Run], T], options: Options) -> list[T]:
    """Call `read`, which reads this `attribute`, on every run. Raise one error for all runs that fail."""
    results = []
    errors: list[Exception] = []
    with open_progress_bar(
        options.progress, desc=f"Reading {attribute}", total=len(runs), unit=" runs", delay=0.5
    ) as advance:
        for run in runs:
            try:
                results.append(read(run))
            except (InputError, MissingFileError) as error:
                # An error about a file names it already.
                errors.append(error if is_path(getattr(run, attribute)) else InputError(f"Run {run.name}, {error}"))
            advance(1)
    if len(errors) > 1:
        details = join_names(map(str, errors), "\n", limit=5)
        raise InputError(f"Cannot read the {attribute} of {len(errors):,} of {len(runs):,} runs:\n{details}")
    if errors:
        raise errors[0]
    return results


def align_topic_lengths(
    runs: Sequence[LoadedRun], columns: Sequence[Column], topn: int | None, default_topn: int | None = None
) -> tuple[list[Column], list[str]]:
    """Give every column a number of top words that all runs have, since every metric depends on it.

    A column without `@N` gets `topn`, or else the runs' shortest topic length, up to `default_topn`. A run with too few
    words is read again. Return the columns, and a warning if that shortest length cuts other runs.
    """
    lengths = {run.name: run.median_length for run in runs}
    if len(set(lengths.values())) == 1 and not default_topn:
        lengths = {run.name: max(map(len, run.topics.typed)) for run in runs}
    lengths = {name: topn or min(length, default_topn or length) for name, length in lengths.items()}
    shared_length = min(lengths.values())
    # A metric that needs "labels" scores the clustering of documents, and has no topic length.
    unsized_columns = [column for column in columns if not column.top_words and column.metric.needs != "labels"]
    aligned = [
        replace(column, top_words=(shared_length,)) if column in unsized_columns else column for column in columns
    ]

    # `required_length` is the largest topic length that a column uses, or 0 if it has none.
    longest_column = max(aligned if topn else columns, key=lambda column: column.required_length)
    for run in runs if longest_column.required_length else ():
        run.topics = _extend_topics(run, longest_column)
    if not unsized_columns or shared_length == max(lengths.values()):
        return aligned, []
    shortest = join_names(name for name, length in lengths.items() if length == shared_length)
    return aligned, [f"Topics are cut to their top {shared_length:,} words, because these have no more: {shortest}."]


def _extend_topics(run: LoadedRun, column: Column) -> Topics:
    """Return the run's topics with the words that `column` requires. A fitted model gives only 10 by default."""
    topics = run.topics
    length = column.required_length
    if run.median_length >= length:
        topics = copy.copy(topics)
        topics.notes = as_topics(topics, topn=length).notes  # These count the few topics that are shorter.
        return topics
    is_consumed = is_path(run.source.topics) or isinstance(run.source.topics, Iterator)
    try:
        return as_topics(topics if is_consumed else run.source.topics, vocabulary=run.source.vocabulary, topn=length)
    except InputError:
        raise InputError(
            f"{column.name} needs {length:,} words of each topic, but most topics of {run.name} have fewer. "
            "Ask for fewer, or save more words for each topic."
        ) from None


def load_clusters(runs: Sequence[LoadedRun], options: Options, **keywords: Any) -> list[str]:
    """Set `clusters` on the runs that have documents, and return the warnings. `keywords` go to `score_clusters`."""
    from ...clustering import score_clusters

    warnings: list[tuple[str, str]] = []

    def score_run(run: Run) -> Any:
        # The readers' warnings start with the path, or with "assignments" for an array or a model.
        path = os.fspath(run.documents) if is_path(run.documents) else None
        with collect_warnings() as messages:
            scores = score_clusters(run.documents, **keywords)
        warnings.extend((path or run.name, text.removeprefix(f"{path or 'assignments'}: ")) for text in messages)
        return scores

    # A run's `documents` has each document's topic proportions or cluster.
    for row in group_by_key(runs):
        missing = [run.name for run in row if run.source.documents is None]
        if 0 < len(missing) < len(row):
            raise InputError(f"Give documents= to every run of a row. These have none: {join_names(missing, '; ')}.")
    runs = [run for run in runs if run.source.documents is not None]
    if shared := [run.name for run in runs if run.name != run.source.name]:
        raise InputError(f"{shared[0]} shares its file with other models. With --documents, save each in its own file.")
    cluster_scores = _read_all([run.source for run in runs], "documents", score_run, options)
    for run, scores in zip(runs, cluster_scores, strict=True):
        run.clusters = scores
    return [f"{join_names(names, '; ')}: {text}" for text, names in group_names(warnings).items()]
