"""Compute each column's value for each run. Both `Index.compare` and the results table use this engine.

A run is one training of a topic model, and runs with the same `key` differ only in their seed. `run.topics` has its
words in lower case, and `run.topics.typed` in their original spelling. A column is a metric with its scoring options,
its index and its topic lengths (`top_words`). `metric.needs` names the metric's input besides the words: `"index"`,
`"seeds"` or `"vectors"`, for instance. A metric returns one number for a run, or `TopicValues` with one for each topic.
"""

import itertools
import math
import statistics
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from index_builder.stores.protocol import Store

from ...coherence.lookup import get_analysis
from ...coherence.measure import Measure
from ...coherence.options import Options
from ...coherence.orientation import check_orientation
from ...coherence.scoring import score
from ...io.vectors import word_vectors
from ...topics import Topics
from .columns import Column
from .metrics import MetricInput, RunScores, TopicValues, WordLists
from .runs import LoadedRun

# Coverage needs only the unknown words, and this measure finds them fastest.
_COVERAGE_MEASURES = {"umass": Measure.parse("umass,min_count=0")}


class RunValue(NamedTuple):
    """One run's value in one column."""

    value: float
    penalized: float
    """The value without any gain from defective topics. It shows whether the best run is best only through those."""
    marks: str = ""
    """Footnote symbols: `<` for a score that the minimum count changed, `?` for an unknown word, `!` for a NaN."""


class ScoringPass(NamedTuple):
    """The columns that agree in these fields are scored together, and share their co-occurrence counts."""

    index_name: str
    compat: str
    top_words: int

    @classmethod
    def from_column(cls, column: Column, length: int) -> "ScoringPass":
        assert column.options.compat
        return cls(column.index or "", column.options.compat.name, length)


class Evaluator:
    """Scores `runs` with the measures of `columns` on construction, and then evaluates one column at a time.

    With `batch_runs`, one call scores the topics of all runs, which is faster. Without it, each run gets its own
    `Scores`, with notes about that run alone. `vectors` is the source of word vectors, if a metric needs them.
    """

    def __init__(
        self,
        runs: Sequence[LoadedRun],
        columns: Sequence[Column],
        stores: Mapping[str, Store],
        vectors: Any = None,
        batch_runs: bool = True,
    ) -> None:
        self.runs = runs
        self.columns = columns
        self.stores = stores
        self._vectors = vectors
        self._keep_case = bool(stores) and all(get_analysis(store).keep_case for store in stores.values())
        # Refuse a topic file that was read transposed, with its columns as words and its rows as topics.
        for store, run in itertools.product(stores.values(), runs):
            check_orientation(store, run.topics, columns[0].options)
        self.scores: dict[ScoringPass, dict[LoadedRun, RunScores]] = defaultdict(dict)
        for scoring_pass, options in _plan_passes(columns).items():
            for batch in [runs] if batch_runs else [[run] for run in runs]:
                store = stores[scoring_pass.index_name]
                self.scores[scoring_pass] |= _score_batch(store, batch, scoring_pass.top_words, options)

    def evaluate(self, column: Column) -> dict[LoadedRun, RunValue]:
        """Return each run's value. Several topic lengths are averaged topic by topic."""
        results: dict[LoadedRun, list[Any]] = {
            run: [column.metric.compute(self._build_input(run, column, length)) for length in column.top_words or [0]]
            for run in self.runs
        }
        if not isinstance(results[self.runs[0]][0], TopicValues):
            means = {run: sum(values) / len(values) for run, values in results.items()}
            return {run: RunValue(mean, mean) for run, mean in means.items()}

        topic_values = {run: _average_lengths(values) for run, values in results.items()}
        min_value = np.fmin.reduce(np.concatenate([topics.values for topics in topic_values.values()]))
        distinct_counts = {
            run: [len(set(words)) for words in self._get_words(run, max(column.top_words))] for run in self.runs
        }
        # A topic is short if it has fewer distinct words than the median topic of any run.
        full_count = max(map(statistics.median_high, distinct_counts.values()))
        return {
            run: _aggregate_topics(topics, np.array(distinct_counts[run]) >= full_count, min_value)
            for run, topics in topic_values.items()
        }

    def _build_input(self, run: LoadedRun, column: Column, length: int) -> MetricInput:
        needs = column.metric.needs
        other_seeds = [other for other in self.runs if needs == "seeds" and other.key == run.key and other is not run]
        words = self._get_words(run, length)
        return MetricInput(
            words=words,
            # `column.diversity_words` is the M of `quality@N/M`: the topic length for its diversity factor.
            diversity_words=self._get_words(run, column.diversity_words) if column.diversity_words else words,
            typed_words=run.topics.typed,
            scores=self.scores[ScoringPass.from_column(column, length)][run] if needs == "index" else None,
            measure=next(iter(column.options.measures), ""),
            other_seeds=[self._get_words(other, length) for other in other_seeds],
            vectors=self._unit_vectors if needs == "vectors" else {},
            clusters=run.clusters,
        )

    def _get_words(self, run: LoadedRun, length: int) -> WordLists:
        return [words[:length] for words in (run.topics.typed if self._keep_case else run.topics)]

    @cached_property
    def _unit_vectors(self) -> dict[str, NDArray[np.float64]]:
        """The vectors of all runs' words, in their original spelling and in lower case, read in one pass."""
        topics = (words for run in self.runs for words in (*run.topics.typed, *run.topics))
        vectors = word_vectors(self._vectors, dict.fromkeys(itertools.chain.from_iterable(topics)))
        # `matrix` has shape (words, dimensions), and `has_vector` is false for the words that the source lacks.
        rows = vectors.matrix[vectors.has_vector].astype(float)
        rows /= np.linalg.norm(rows, axis=1, keepdims=True)
        return dict(zip(itertools.compress(vectors.words, vectors.has_vector), rows, strict=True))


def _plan_passes(columns: Sequence[Column]) -> dict[ScoringPass, Options]:
    """Return the options of each scoring pass, with the measures of all its columns."""
    passes: dict[ScoringPass, Options] = {}
    for column in columns:
        for length in column.top_words if column.metric.needs == "index" else ():
            scoring_pass = ScoringPass.from_column(column, length)
            options = passes.get(scoring_pass, column.options)
            passes[scoring_pass] = replace(options, measures=options.measures | column.options.measures)
    return passes


def _score_batch(store: Store, runs: Sequence[LoadedRun], length: int, options: Options) -> dict[LoadedRun, RunScores]:
    """Score the top `length` words of all `runs` in one call."""
    words = [topic[:length] for run in runs for topic in run.topics.typed]
    first = runs[0].topics
    topics = Topics(words, first.ids, first.notes, runs[0].name, first.read_as)
    if len(runs) > 1:
        topics = Topics(words, (f"{topic_id} of {run.name}" for run in runs for topic_id in run.topics.ids))
    scores = score(store, topics, replace(options, measures=options.measures or _COVERAGE_MEASURES))
    bounds = itertools.pairwise(itertools.accumulate((len(run.topics) for run in runs), initial=0))
    return {run: RunScores(scores, slice(start, stop)) for run, (start, stop) in zip(runs, bounds, strict=True)}


def _average_lengths(results: Sequence[TopicValues]) -> TopicValues:
    return TopicValues(
        values=np.mean([result.values for result in results], axis=0),
        is_suspect=np.any([result.is_suspect for result in results], axis=0),
        marks="".join(result.marks for result in results),
    )


def _aggregate_topics(topics: TopicValues, is_full_length: NDArray[np.bool_], min_value: float) -> RunValue:
    """Average a run's topics, without and with a penalty for defective topics.

    A topic that is NaN, is short or repeats a word gets `min_value`, the column's lowest topic value. The other topics
    get the lower of their means with and without the suspect ones, or `min_value` if all of them are suspect. A
    topic is suspect if an unknown word or the minimum count may have raised its value.
    """
    is_defined = ~np.isnan(topics.values)
    marks = topics.marks if is_defined.all() else topics.marks + "!"
    if not is_defined.any():
        return RunValue(math.nan, math.nan, marks)
    is_valid = is_defined & is_full_length
    trusted_values = topics.values[is_valid & ~topics.is_suspect]
    valid_mean = min(topics.values[is_valid].mean(), trusted_values.mean()) if len(trusted_values) else min_value
    penalized = valid_mean if is_valid.all() else valid_mean + (1 - is_valid.mean()) * (min_value - valid_mean)
    return RunValue(float(topics.values[is_defined].mean()), float(penalized), marks)
