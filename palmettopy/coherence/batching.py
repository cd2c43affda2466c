"""Score any number of topics in bounded memory. Topics of equal length are counted and scored together, in batches.

A resolved measure has a value for every setting that depends on the index. Its count model defines co-occurrence: in a
document, or in a window. Its minimum count is the threshold below which a count becomes 0. A mode has the rules of the
tool whose scores are reproduced, such as gensim.
"""

import dataclasses
import itertools
from collections import defaultdict
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence

import numpy as np
from numpy.typing import NDArray

from index_builder.jit import Int64Array, Int64Matrix
from index_builder.utils.progress import open_progress_bar

from ..counting.count_models import CountModel, Phrase
from ..counting.counter import BatchCounts
from . import pipeline
from .compat_modes import CompatMode
from .confirmation import Values
from .measure import Measure
from .segmentation import segment_topic

_MAX_BATCH_ELEMENTS = 1 << 21
_MAX_BATCH_TOPICS = 1024

TopicTerms = Sequence[Sequence[Phrase]]
"""For each topic, the index terms of each of its words."""
CountFunction = Callable[
    [TopicTerms, Collection[CountModel], Collection[CountModel]], tuple[dict[CountModel, BatchCounts], Int64Matrix]
]
"""`count(topics, models, subset_models)`: return the counts by model, and each word's number of postings, of shape
(topics, words). `subset_models` also count every subset of a topic's words, and not only its pairs."""

OUTCOME = np.dtype([("score", "f8"), ("below_minimum", "i8"), ("zeroed_count", "i8"), ("known_count", "i8")])
"""One measure's result for one topic: the score, the number of pairs below the minimum count, the number of nonzero
counts that the minimum count set to 0, and the number of words that the index has."""


@dataclasses.dataclass(frozen=True)
class RawScores:
    """Scores and their diagnostics, without words or provenance."""

    outcomes: dict[str, NDArray[np.void]]
    """By measure label, an `OUTCOME` for each topic."""
    absent: dict[int, list[int]]
    """By topic index, the positions of the words that the index lacks."""
    totals: dict[str, int]
    """By measure label, the number of documents or windows that its counts are divided by."""


def score_topics(
    count: CountFunction, topics: TopicTerms, measures: Mapping[str, Measure], mode: CompatMode, progress: bool | None
) -> RawScores:
    """Score `topics` with resolved `measures`, and apply the rules of `mode` for unknown and repeated words."""
    unscored = np.array((np.nan, 0, 0, 0), OUTCOME)
    result = RawScores({label: unscored.repeat(len(topics)) for label in measures}, defaultdict(list), {})
    models = {measure.count_model for measure in measures.values()}
    with open_progress_bar(progress, desc="Scoring", total=len(topics), unit=" topics", delay=0.5) as advance:
        for indices in iter_batches(topics, measures.values()):
            batch = [topics[index] for index in indices]
            length = len(batch[0])
            subset_models = {measure.count_model for measure in measures.values() if measure.needs_subsets(length)}
            counts_by_model, posting_counts = count(batch, models, subset_models)
            for row, position in np.argwhere(posting_counts == 0).tolist():
                result.absent[indices[row]].append(position)
            weights = _compute_repeat_weights(batch) if mode.merges_repeated_words else None
            for label, measure in measures.items():
                counts = counts_by_model[measure.count_model]
                result.totals[label] = counts.total
                outcomes = result.outcomes[label]
                outcomes["known_count"][indices] = (posting_counts > 0).sum(axis=1)
                # A shorter topic keeps the score NaN.
                if length >= mode.min_topic_length:
                    outcomes["score"][indices] = pipeline.compute_scores(measure, counts, weights)
                if measure.min_count:
                    # Shape (topics, words, words), like `counts.pairs`: word pairs, with single words on the diagonal.
                    is_below = pipeline.is_below_min_count(measure, counts)
                    outcomes["below_minimum"][indices] = np.triu(is_below, 1).sum(axis=(1, 2))
                    outcomes["zeroed_count"][indices] = _count_zeroed(measure, counts, is_below)
            advance(len(batch))

    if mode.drops_unknown_words and result.absent:
        shortened = [
            [phrase for position, phrase in enumerate(topics[index]) if position not in positions]
            for index, positions in result.absent.items()
        ]
        for label, outcomes in score_topics(count, shortened, measures, mode, progress).outcomes.items():
            result.outcomes[label][list(result.absent)] = outcomes
    return result


def _count_zeroed(measure: Measure, counts: BatchCounts, is_below: pipeline.Mask) -> Int64Array:
    """Return each topic's number of words, pairs or subsets whose nonzero count the minimum count set to 0."""
    # `subsets` has shape (topics, 2ⁿ) for n words, and is indexed by bit mask. Column 0 is the empty set.
    if counts.subsets is not None and measure.needs_subsets(counts.pairs.shape[1]):
        return ((counts.subsets > 0) & (counts.subsets < (measure.min_count or 0)))[:, 1:].sum(axis=1)
    return np.tril(is_below & (counts.pairs > 0)).sum(axis=(1, 2))


def _compute_repeat_weights(topics: TopicTerms) -> Values | None:
    """Return weights that reproduce gensim's C_V for topics with a repeated word, or None if no topic has one.

    gensim gives a word that occurs m times one dimension, which holds the sum of m equal values. Keeping all m
    dimensions, and scaling each by √m, gives the same cosine.
    """
    if all(len(set(topic)) == len(topic) for topic in topics):
        return None
    return np.sqrt([[topic.count(phrase) for phrase in topic] for topic in topics])


def iter_batches(topics: TopicTerms, measures: Collection[Measure]) -> Iterator[list[int]]:
    """Yield the indices of nonempty topics of equal length, in batches of at most `_MAX_BATCH_ELEMENTS` elements."""
    indices_by_length = defaultdict(list)
    for index, topic in enumerate(topics):
        if topic:
            indices_by_length[len(topic)].append(index)
    for length, indices in indices_by_length.items():
        element_count = sum(_count_elements(measure, length) for measure in measures)
        batch_size = min(_MAX_BATCH_TOPICS, max(1, _MAX_BATCH_ELEMENTS // element_count))
        yield from map(list, itertools.batched(indices, batch_size, strict=False))


def _count_elements(measure: Measure, length: int) -> int:
    """Return an upper bound on the size of the largest array that `measure` needs for one topic of `length` words."""
    # `left_sets` and `right_sets` list the word sets S and C of the segments (S, C).
    segments = segment_topic(measure.segmentation, max(2, length))
    matrix_size = max(length, len(segments.left_sets)) * max(length, len(segments.right_sets))
    return max(matrix_size, measure.needs_subsets(length) << length)
