"""Correlate coherence measures with human ratings of the same topics."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from index_builder.errors import format_count, import_extra
from index_builder.stores.protocol import Store

from ..coherence.measure import MeasureChoice
from ..coherence.options import Options
from ..coherence.scores import Scores, describe_marks
from ..coherence.scoring import score
from ..io.ratings import read_ratings
from ..rendering.report import ExportableReport
from ..rendering.table import Cell, MarkedValue, Table, to_json_data
from ..topics import Topics

# By coefficient, the name of its function in `scipy.stats`.
_SCIPY_FUNCTIONS = {"pearson": "pearsonr", "spearman": "spearmanr", "kendall": "kendalltau"}


@dataclass(eq=False, repr=False)
class Evaluation(ExportableReport, Mapping[str, dict[str, float]]):
    """The result of `Index.evaluate`: a mapping from each measure to its Pearson, Spearman and Kendall (tau-b) values.

    Attributes:
        scores: The topics' `Scores`.
        ratings: Each topic's rating, or NaN if it has none.
        correlations: The same mapping, as a plain dict.
        used: By measure, the number of topics that have both a score and a rating.
        notes: Warnings and remarks, such as how many topics are excluded.
        read_as: The formats and columns that the topics and the ratings were read from. It is empty for lists.

    >>> topics = [["river", "lake"], ["river", "water"], ["river", "coach"]]
    >>> sorted(index.evaluate(topics, [3, 2.5, 1], "npmi")["npmi"])
    ['kendall', 'pearson', 'spearman']
    """

    scores: Scores
    ratings: NDArray[np.float64]
    correlations: dict[str, dict[str, float]]
    used: dict[str, int]
    notes: list[str]
    read_as: str

    def __getitem__(self, measure: MeasureChoice) -> dict[str, float]:
        return self.correlations[self.scores.resolve_label(measure)]

    def __iter__(self) -> Iterator[str]:
        return iter(self.correlations)

    def __len__(self) -> int:
        return len(self.correlations)

    def to_dict(self) -> dict[str, dict[str, Any]]:
        """Return what `--format json` prints: each measure's correlations, with None for NaN, and its provenance."""
        source = {"read_as": self.read_as} if self.read_as else {}
        return {
            label: {**to_json_data(values), **source, "provenance": self.scores.provenance.to_dict(label)}
            for label, values in self.items()
        }

    def records(self) -> Table:
        """Return a row for each measure, for CSV and pandas."""
        source = {**self.scores.provenance.to_columns(), "read_as": self.read_as}
        rows: list[list[Cell]] = [
            [label, *values.values(), self.used[label], *source.values()] for label, values in self.items()
        ]
        return Table(["measure", *_SCIPY_FUNCTIONS, "topics", *source], rows)

    def table(self) -> Table:
        """Return a row for each measure, with footnote symbols if unknown words or the minimum count affect it."""
        rows: list[list[Cell]] = [
            [label, *(MarkedValue(value, self.scores.get_marks(label)) for value in values.values()), self.used[label]]
            for label, values in self.items()
        ]
        return Table(["measure", *_SCIPY_FUNCTIONS, "topics"], rows)

    def footer(self) -> list[str]:
        read_as = [f"Read {self.read_as}."] if self.read_as else []
        return [self.scores.provenance.format_summary(), *read_as, *describe_marks(map(self.scores.get_marks, self))]

    def _list_settings(self) -> list[str]:
        return self.scores.provenance.list_settings()

    def _get_caption(self) -> str:
        return "Correlation with human ratings"


def evaluate(store: Store, topics: Topics, ratings: Any, options: Options, column: str | int | None) -> Evaluation:
    """Score `topics`, and correlate each measure with `ratings`. `column` selects the ratings in a table."""
    stats = import_extra("scipy.stats", "evaluate")
    # `parsed.values` has a rating for each topic, in the order of `topics`, with NaN for an unrated one.
    parsed = read_ratings(topics, ratings, column)
    ratings = np.array(parsed.values)
    # A mapping from each measure's label to an array with a score for each topic.
    scores = score(store, topics, options)

    warnings = list(parsed.notes)
    is_rated = ~np.isnan(ratings)
    if not is_rated.all():
        warnings.append(f"{np.sum(~is_rated):,} of {len(ratings):,} topics have no rating, and are left out.")
    correlations = {}
    topic_counts = {}
    for label, values in scores.items():
        is_used = is_rated & np.isfinite(values)
        topic_counts[label] = int(is_used.sum())
        if undefined_count := int(is_rated.sum()) - topic_counts[label]:
            warnings.append(f"{label} leaves out {format_count(undefined_count, 'rated topic')} without a score.")
        samples = (values[is_used], ratings[is_used])
        is_defined = all(len(set(sample)) > 1 for sample in samples)
        if not is_defined:
            warnings.append(f"{label} has no correlation: that needs topics that differ both in score and in rating.")
        correlations[label] = {
            coefficient: float(getattr(stats, function)(*samples).statistic) if is_defined else np.nan
            for coefficient, function in _SCIPY_FUNCTIONS.items()
        }
    options.emit_warnings(warnings)
    formats = {"topics": topics.read_as, "ratings": parsed.read_as}
    read_as = "; ".join(f"{source}: {format_name}" for source, format_name in formats.items() if format_name)
    return Evaluation(scores, ratings, correlations, topic_counts, [*scores.notes, *warnings], read_as)
