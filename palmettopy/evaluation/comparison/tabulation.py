"""Build the results table: group the runs by key, average over seeds, and mark the best rows.

A run is one training of a topic model, and its key has fields such as `model` and `k`. Runs with the same key differ
only in their seed, and form one table row. Rows compete for the best value if they differ only in the fields `across`.
A `RunValue` has a run's `value`, and a `penalized` value without any gain from defective topics, such as those with
unknown words. A lead is fair if it holds for both. `metric.needs == "seeds"` identifies stability, which compares a
row's runs.
"""

import math
import statistics
from collections.abc import Iterable, Iterator, Sequence

import numpy as np

from ...coherence.provenance import IndexIdentity
from ...rendering.messages import describe_formats, merge_notes
from .columns import Column
from .evaluator import Evaluator, RunValue
from .methods import format_methods
from .ranking import (
    MIN_SEEDS,
    SIGNIFICANCE_LEVEL,
    UNFAIR_LEAD,
    compute_lead_p_value,
    find_leaders,
    group_competing_rows,
    select_competing_fields,
)
from .results_table import ResultsTable
from .rows import Estimate, Row
from .runs import LoadedRun, find_varying_fields, format_key, group_by_key
from .validation import find_distinct_runs, list_warnings


def build_table(evaluator: Evaluator, across: Iterable[str] | None, warnings: Sequence[str]) -> ResultsTable:
    """Evaluate all columns. `warnings` are those from loading the runs."""
    runs_by_row = _sort_rows(group_by_key(evaluator.runs))
    rows = [
        Row(runs[0].key, [run.seed for run in runs], statistics.fmean(len(run.topics) for run in runs))
        for runs in runs_by_row
    ]
    keys = [row.key for row in rows]
    fields = select_competing_fields(keys, across)
    # With an explicit `across`, the number of topics is ignored.
    groups = group_competing_rows(keys, fields, [row.topics if across is None else 0 for row in rows])
    # Seeds with identical topics count as one run in the significance test.
    distinct_runs = list(map(find_distinct_runs, runs_by_row))

    ranking_notes = []
    if len(groups) == len(rows) > 1:
        ranking_notes.append(
            "No row is marked as best. By default, rows compete only if they differ in their model alone and have "
            "a similar number of topics, because most metrics depend on K. To make all rows compete, add "
            f"{' '.join(f'--across {field}' for field in find_varying_fields(keys))} (across=)."
        )
    for column in evaluator.columns:
        values = evaluator.evaluate(column)
        samples = [[values[run] for run in runs] for runs in runs_by_row]
        distinct_samples = [[values[run] for run in runs] for runs in distinct_runs]
        for row, sample in zip(rows, samples, strict=True):
            row.values[column.label] = _compute_estimate(sample, column)
        # `is_ranked` means that a higher value is known to be better.
        for group in groups if column.is_ranked else ():
            leaders = find_leaders({index: samples[index] for index in group})
            for leader, is_fair in leaders.items():
                # A tied lead is not tested.
                rivals = [distinct_samples[index] for index in group if index != leader and len(leaders) == 1]
                ranking_notes += _mark_best(rows[leader], column, is_fair, distinct_samples[leader], rivals)

    warnings = [*warnings, *list_warnings(runs_by_row), *_describe_default_modes(evaluator.columns)]
    evaluator.columns[0].options.emit_warnings(warnings)
    topic_formats = [(run.name, run.topics.read_as) for run in evaluator.runs]
    document_formats = [(run.name, run.clusters.read_as) for run in evaluator.runs if run.clusters]
    return ResultsTable(
        rows=rows,
        columns=list(evaluator.columns),
        methods=format_methods([row.runs for row in rows], evaluator.columns, evaluator.stores),
        indexes={name: IndexIdentity.from_store(store) for name, store in evaluator.stores.items()},
        across=fields,
        groups=groups,
        read_as=list(dict.fromkeys(read_as for _, read_as in topic_formats + document_formats if read_as)),
        format_notes=[*describe_formats(topic_formats), *describe_formats(document_formats, "the documents")],
        notes=list(dict.fromkeys([*warnings, *_collect_notes(evaluator), *ranking_notes])),
    )


def _sort_rows(rows: list[list[LoadedRun]]) -> list[list[LoadedRun]]:
    """Sort field by field: numbers ascending, then other values in order of first appearance."""
    values_by_field = {field: list(dict.fromkeys(runs[0].key[field] for runs in rows)) for field in rows[0][0].key}

    def get_sort_key(runs: list[LoadedRun]) -> list[tuple[int, float]]:
        return [
            (0, value) if isinstance(value, int | float) else (1, values_by_field[field].index(value))
            for field, value in runs[0].key.items()
        ]

    return sorted(rows, key=get_sort_key)


def _compute_estimate(sample: Sequence[RunValue], column: Column) -> Estimate:
    """Summarize a row's runs. The mean is NaN if any run is, because the mean of the others would be biased."""
    values = [run.value for run in sample]
    # The runs' stabilities come from the same pairs of seeds, so their spread would understate the uncertainty.
    sd = float(np.std(values, ddof=1)) if len(values) > 1 and column.metric.needs != "seeds" else math.nan
    # Footnote symbols: `<` for the minimum count, `?` for an unknown word, and `!` for a topic that is NaN.
    marks = "".join(mark for mark in "<?!" if any(mark in run.marks for run in sample))
    return Estimate(float(np.mean(values)), sd, values, marks)


def _mark_best(
    row: Row, column: Column, is_fair: bool, sample: Sequence[RunValue], rivals: Sequence[Sequence[RunValue]]
) -> Iterator[str]:
    """Mark the leading `row`, and test its `sample` against `rivals`. Yield a note if a mark is withheld."""
    estimate = row.values[column.label]
    # This applies to `quality`, which is NPMI times diversity.
    if column.metric.best == "highest if positive" and estimate.mean <= 0:
        yield f"{column.label} marks no best row where it is negative, because more diversity then lowers it."
        return
    if not is_fair:
        yield f"{column.label}: {format_key(row.key)} has the highest mean, but is not marked as best: {UNFAIR_LEAD}."
        return
    estimate.best = True
    if not rivals or column.metric.needs == "seeds":
        return
    samples = [sample, *rivals]
    if min(map(len, samples)) < MIN_SEEDS:
        yield (
            f"Too few seeds: no lead is tested where a competing row has fewer than {MIN_SEEDS} distinct runs. "
            "A row's runs are those that differ only in `seed`."
        )
        return
    # The largest p-value of Welch's test of the first sample against each other one, with Holm's correction.
    estimate.p = compute_lead_p_value([[run.value for run in runs] for runs in samples])
    penalized_p = compute_lead_p_value([[run.penalized for run in runs] for runs in samples])
    estimate.significant = estimate.p < SIGNIFICANCE_LEVEL and penalized_p < SIGNIFICANCE_LEVEL


def _describe_default_modes(columns: Sequence[Column]) -> Iterator[str]:
    """Yield a warning if measures that name no compatibility mode get different ones on different indexes."""
    modes = {column.index: column.compat for column in columns if column.measure and not column.measure.compat}
    if len(set(modes.values())) > 1:
        yield (
            "The indexes have different default compatibility modes: "
            f"{', '.join(f'{mode} on {index}' for index, mode in modes.items())}. Choose one with --compat (compat=)."
        )


def _collect_notes(evaluator: Evaluator) -> list[str]:
    """Return the notes of the topic readers and of each scoring pass."""
    reader_notes = {note for run in evaluator.runs for note in run.topics.notes}
    scoring_notes = {
        f"{index or 'The index'}, top {length} words, compat={compat}": [
            note for note in scores[evaluator.runs[0]].batch.notes if note not in reader_notes
        ]
        for (index, compat, length), scores in evaluator.scores.items()
    }
    return [*merge_notes({run.name: run.topics.notes for run in evaluator.runs}), *merge_notes(scoring_notes)]
