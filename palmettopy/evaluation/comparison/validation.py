"""Check a set of runs. Truncated files are an error; missing, identical and undersized runs get a warning.

A run is one training of a topic model, and its key has fields such as `model` and `k`. Runs with the same key differ
only in their seed, and form one table row. A run is regular if it has several topics, all of one length.
"""

import itertools
import math
import statistics
from collections.abc import Iterator, Sequence

from index_builder.errors import InputError, format_count

from ...rendering.messages import join_names
from .ranking import is_similar_size
from .run_files import get_natural_sort_key
from .runs import Key, LoadedRun, format_key, is_path

RunsByRow = Sequence[Sequence[LoadedRun]]
# If this many seeds have the same number of topics, the model is assumed not to choose that number itself.
_MIN_SEEDS_FOR_FIXED_K = 3


def check_complete(rows: RunsByRow) -> None:
    """Raise `InputError` for topic files that are truncated, or that hold a log. Both can be parsed as topics."""
    regular_runs = [run for row in rows for run in row if len(run.topics) > 1 and len(set(map(len, run.topics))) == 1]
    shapes = {(len(run.topics), run.median_length) for run in regular_runs}
    problems = [
        f"{run.name} {problem}"
        for row in rows
        for run in row
        # `source.topics` is the user's argument: a path, a model or word lists.
        if is_path(run.source.topics) and (problem := _describe_defect(run, row, shapes))
    ]
    if problems:
        raise InputError(
            f"Some runs look incomplete: {join_names(problems, '; ')}. Repeat those runs or remove their files. If "
            "they are complete, as when a model chooses its own number of topics, add --allow-uneven "
            "(allow_uneven=True)."
        )


def _describe_defect(run: LoadedRun, row: Sequence[LoadedRun], shapes: set[tuple[int, int]]) -> str | None:
    """Compare `run` with its `row`, and with `shapes`: the (topic count, topic length) of all regular runs."""
    lengths = list(map(len, run.topics))
    expected_count, is_strict = _infer_topic_count(row)
    # `is_similar_size` allows a difference of 10%.
    if len(lengths) < expected_count and (is_strict or not is_similar_size(len(lengths), expected_count)):
        max_count = max(len(seed.topics) for seed in row)
        return f"has {format_count(len(lengths), 'topic')}, where another seed has {max_count:,}"
    other_lengths = {*lengths[:-1], *(len(words) for seed in row if seed is not run for words in seed.topics)}
    if len(row) > 1 and len(other_lengths) == 1 and lengths[-1] < (length := max(other_lengths)):
        return f"ends with a topic of {format_count(lengths[-1], 'word')}, where all others have {length:,}"
    median_length = run.median_length
    is_ragged = len(lengths) == 1 or 2 * lengths.count(median_length) <= len(lengths)
    is_known_shape = any(median_length == length or is_similar_size(len(lengths), count) for count, length in shapes)
    if shapes and is_ragged and not is_known_shape:
        return "differs from the other files in both the number and the length of its lines"
    return None


def _infer_topic_count(row: Sequence[LoadedRun]) -> tuple[float, bool]:
    """Return the number of topics that every seed of `row` should reach, and whether any shortfall is an error."""
    counts = [len(run.topics) for run in row]
    # The key's field `k`: a number, None, or a word such as `auto` if the model chooses its number of topics.
    k = row[0].requested_k
    if isinstance(k, str):
        return 0, False
    if k and k in counts:
        return k, True
    agreeing_count = counts.count(max(counts))
    if 2 * agreeing_count >= len(counts):
        return max(counts), agreeing_count >= _MIN_SEEDS_FOR_FIXED_K
    # The model chooses its number of topics, so only fewer than half of the median is an error.
    return statistics.median_high(counts) / 2, True


def find_distinct_runs(row: Sequence[LoadedRun]) -> list[LoadedRun]:
    """Return one run for each distinct set of topics. The order of the topics and of their words is ignored."""
    return list({tuple(sorted(tuple(sorted(words)) for words in run.topics)): run for run in row}.values())


def list_warnings(rows: RunsByRow) -> Iterator[str]:
    """Yield a warning for missing seeds, missing keys, identical seeds and unusual topic counts, if there are any."""
    if missing_seeds := list(_describe_missing_seeds(rows)):
        yield f"Runs are missing: {join_names(missing_seeds, '; ')}."
    if missing_keys := _find_missing_keys([row[0].key for row in rows]):
        yield f"There is no run with {join_names(map(format_key, missing_keys), '; ')}."
    if repeated := [format_key(row[0].key) for row in rows if len(find_distinct_runs(row)) < len(row)]:
        yield (
            f"Different seeds have identical topics in {join_names(repeated, '; ')}. They count as one run in "
            "significance tests. Unless the model is deterministic, check that it was given the seed."
        )
    if unusual := [f"{run.name} has {len(run.topics):,}" for row in rows for run in row if _is_unusual_size(run, row)]:
        yield f"Some runs do not have the number of topics of their row: {join_names(unusual)}."


def _is_unusual_size(run: LoadedRun, row: Sequence[LoadedRun]) -> bool:
    expected_count, _ = _infer_topic_count(row)
    k = run.requested_k
    return len(run.topics) < expected_count or (
        isinstance(k, int) and k > 0 and not is_similar_size(k, len(run.topics))
    )


def _describe_missing_seeds(rows: RunsByRow) -> Iterator[str]:
    """Name each row's missing seeds. A row is expected to have the seeds of every row with which it shares a seed."""
    seed_sets = [frozenset(run.seed for run in row) - {None} for row in rows]
    distinct_seed_sets = set(seed_sets)
    max_run_count = max(map(len, rows))
    for row, seeds in zip(rows, seed_sets, strict=True):
        if missing := {str(seed) for other in distinct_seed_sets if other & seeds for seed in other - seeds}:
            yield f"{format_key(row[0].key)} lacks seed {join_names(sorted(missing, key=get_natural_sort_key))}"
        elif len(row) < max_run_count:
            yield f"{format_key(row[0].key)} has {len(row):,} of {max_run_count:,}"


def _find_missing_keys(keys: Sequence[Key]) -> list[Key]:
    """If the keys fill more than half of a grid, such as model × k, return its empty cells."""
    # A key with an empty field, or with a word such as `auto` in a numeric field, is outside the grid.
    numeric_fields = {field for key in keys for field, value in key.items() if isinstance(value, int | float)}
    filled = dict.fromkeys(
        tuple(key.values())
        for key in keys
        if None not in key.values() and not any(isinstance(key[field], str) for field in numeric_fields)
    )
    axes = list(map(dict.fromkeys, zip(*filled, strict=True)))
    if math.prod(map(len, axes)) >= 2 * len(filled):
        return []
    return [dict(zip(keys[0], cell, strict=True)) for cell in itertools.product(*axes) if cell not in filled]
