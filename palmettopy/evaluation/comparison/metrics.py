"""Metrics of a whole topic model. Each is one function and one entry of `METRICS`.

A run is one training of a topic model. Runs that differ only in their seed form one table row. A count below the
minimum count is treated as 0. Marks are footnote symbols: `<` if that changed a score, and `?` for a word that the
index or the vectors lack.
"""

import itertools
import math
import operator
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any, Literal, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ...coherence.scores import Scores

WordLists = list[list[str]]
# The weight of each rank relative to the previous one, as in Bianchi, Terragni and Hovy (ACL 2021).
RBO_PERSISTENCE = 0.9


class RunScores(NamedTuple):
    """The `Scores` of a batch of runs, and the positions of one run's topics in it."""

    batch: Scores
    positions: slice


@dataclass(frozen=True)
class MetricInput:
    """One run at one topic length. The fields after `typed_words` are set only for a metric that `needs` them.

    Attributes:
        words: Each topic's top words, lower-cased unless every index keeps case.
        diversity_words: The same, at the length M of `quality@N/M`.
        typed_words: All words in their original spelling.
        measure: The label of the metric's coherence measure in `scores`.
        other_seeds: `words` for each other run of the row.
        vectors: Word vectors of unit length.
        clusters: The run's `ClusterScores`.
    """

    words: WordLists
    diversity_words: WordLists
    typed_words: WordLists
    scores: RunScores | None
    measure: str
    other_seeds: Sequence[WordLists]
    vectors: Mapping[str, NDArray[np.float64]]
    clusters: Any


class TopicValues(NamedTuple):
    """A metric's value for each topic, the topics whose value missing data may have raised, and the marks."""

    values: NDArray[np.float64]
    is_suspect: NDArray[np.bool_]
    marks: str


def compute_coherence(run: MetricInput) -> TopicValues:
    """Return each topic's score under `run.measure`."""
    assert run.scores
    scores, positions = run.scores
    # By measure, a flag for each topic: it has a word that the index lacks, or a count that the minimum set to 0.
    has_unknown_word = scores.moved_by_unknown[run.measure][positions]
    is_thresholded = scores.moved_by_minimum[run.measure][positions]
    measure = scores.measures[run.measure]
    # `zero_rule` and c_r's confirmation give a word with count 0 a low value. Otherwise it can raise a score.
    penalizes_zero_counts = measure.zero_rule or measure.confirmation == "association"
    # Log-conditional confirmation also gives its maximum, 0, to a word under the minimum count.
    is_suspect = has_unknown_word | (is_thresholded & (measure.confirmation == "log_conditional"))
    return TopicValues(
        values=scores[run.measure][positions],
        is_suspect=is_suspect & (not penalizes_zero_counts),
        marks=("<" if is_thresholded.any() else "") + ("?" if has_unknown_word.any() else ""),
    )


def compute_diversity(run: MetricInput) -> float:
    """Return distinct words ÷ all words."""
    return _divide_by_word_count(len(_count_words(run.diversity_words)), run.diversity_words)


def compute_uniqueness(run: MetricInput) -> float:
    """Return the mean over topics of the mean over their words of 1 ÷ the word's count in all topics."""
    counts = _count_words(run.words)
    return float(np.mean([sum(1 / counts[word] for word in words) / len(words) for words in run.words if words]))


def compute_singleton_fraction(run: MetricInput) -> float:
    """Return words that occur once ÷ all words."""
    return _divide_by_word_count(operator.countOf(_count_words(run.words).values(), 1), run.words)


def compute_irbo(run: MetricInput) -> float:
    """Return 1 minus the mean extrapolated rank-biased overlap of two topics (Webber et al., TOIS 2010).

    With X(d) words shared among their first d of N, that overlap is (1 - p) Σ p^(d - 1) X(d) / d + p^N X(N) / N.
    """
    pair_count = math.comb(len(run.words), 2)
    max_depth = max(map(len, run.words))
    # X(d) is summed over all pairs at once: a word that enters a topic is shared with each topic that has it already.
    topic_counts: Counter[str] = Counter()
    prefixes: list[set[str]] = [set() for _ in run.words]
    shared_count = 0
    overlap = 0.0
    for depth in range(1, max_depth + 1):
        for words, prefix in zip(run.words, prefixes, strict=True):
            if depth <= len(words) and (word := words[depth - 1]) not in prefix:
                prefix.add(word)
                shared_count += topic_counts[word]
                topic_counts[word] += 1
        overlap += (1 - RBO_PERSISTENCE) * RBO_PERSISTENCE ** (depth - 1) * shared_count / depth
    overlap += RBO_PERSISTENCE**max_depth * shared_count / max_depth
    return 1 - overlap / pair_count if pair_count else math.nan


def compute_quality(run: MetricInput) -> TopicValues:
    """Return NPMI × diversity."""
    npmi = compute_coherence(run)
    return npmi._replace(values=npmi.values * compute_diversity(run))


def compute_coverage(run: MetricInput) -> float:
    """Return words that the index has ÷ all words."""
    assert run.scores
    scores, positions = run.scores
    # For each topic: its words, those that the index lacks, and those that its analysis removes.
    topics = zip(scores.topics[positions], scores.unknown[positions], scores.stop_words[positions], strict=True)
    known_count = sum(word not in unknown + stop_words for words, unknown, stop_words in topics for word in words)
    return _divide_by_word_count(known_count, run.words)


def compute_stability(run: MetricInput) -> float:
    """Return the mean Jaccard similarity of this run's topics to each other seed's, under the best matching."""
    from scipy.optimize import linear_sum_assignment

    word_ids = {word: word_id for word_id, word in enumerate(_count_words(run.words))}
    # Shape (words + 1, topics). The last row is for words that this run lacks, and terminates each `reduceat` segment.
    incidence = np.zeros((len(word_ids) + 1, len(run.words)), bool)
    for topic, words in enumerate(run.words):
        incidence[[word_ids[word] for word in words], topic] = True
    sizes = incidence.sum(axis=0)
    agreements = []
    for other_words in run.other_seeds:
        other_topics = list(map(set, other_words))
        other_sizes = np.array(list(map(len, other_topics)))
        rows = [word_ids.get(word, -1) for words in other_topics for word in (*words, "")]
        offsets = np.cumsum(other_sizes + 1) - other_sizes - 1
        # Shape (the other seed's topics, this run's topics).
        intersections = np.add.reduceat(incidence[rows], offsets, dtype=np.int32)
        jaccard = intersections / np.maximum(1, np.add.outer(other_sizes, sizes) - intersections)
        # If one run has more topics, the unmatched ones count as 0.
        agreements.append(jaccard[linear_sum_assignment(jaccard, maximize=True)].sum() / max(jaccard.shape))
    return float(np.mean(agreements)) if agreements else math.nan


def compute_embedding_coherence(run: MetricInput) -> TopicValues:
    """Return the mean cosine over the pairs of a topic's words that have vectors."""
    values = np.full(len(run.words), np.nan)
    has_unknown_word = np.zeros(len(run.words), bool)
    for topic, (typed_words, words) in enumerate(zip(run.typed_words, run.words, strict=True)):
        spellings = [typed if typed in run.vectors else word for typed, word in zip(typed_words, words, strict=False)]
        vectors = [run.vectors[word] for word in spellings if word in run.vectors]
        has_unknown_word[topic] = len(vectors) < len(words)
        if (count := len(vectors)) > 1:
            # The squared norm of the sum is twice the sum of the pairs' cosines, plus 1 for each word.
            total = np.sum(vectors, axis=0)
            values[topic] = (total @ total - count) / (count * (count - 1))
    return TopicValues(values, has_unknown_word, "?" if has_unknown_word.any() else "")


def _get_cluster_score(name: str, run: MetricInput) -> float:
    return getattr(run.clusters, name, math.nan)


def _count_words(topics: WordLists) -> Counter[str]:
    return Counter(itertools.chain.from_iterable(topics))


def _divide_by_word_count(count: int, topics: WordLists) -> float:
    return count / sum(map(len, topics))


class Metric(NamedTuple):
    """One metric of a run.

    Attributes:
        definition: Its description in the methods paragraph.
        needs: Its input besides the words. "labels" are the documents' true classes.
        best: Which value of a column is marked as the best.
        family: The plot draws each "coherence" metric against a "diversity" metric.
    """

    compute: Callable[[MetricInput], float | TopicValues]
    definition: str
    needs: Literal["words", "seeds", "index", "vectors", "labels"] = "words"
    best: Literal["highest", "highest if positive", "none"] = "highest"
    family: Literal["coherence", "diversity", "other"] = "other"


_CLUSTER_SCORES = {
    "purity": "the fraction of documents in their cluster's most frequent class",
    "homogeneity": "the degree to which each cluster holds one class",
    "completeness": "the degree to which each class lies in one cluster",
    "v_measure": "the V-measure",
    "nmi": "mutual information over the mean entropy",
    "ami": "adjusted mutual information over the larger entropy, not the mean",
    "ari": "the adjusted Rand index",
    "accuracy": "the fraction of documents that are correct under the best one-to-one matching",
}
COHERENCE = Metric(compute_coherence, "the topics' mean coherence", "index", family="coherence")
METRICS = {
    "diversity": Metric(compute_diversity, "the fraction of distinct words (Dieng et al. 2020)", family="diversity"),
    "uniqueness": Metric(compute_uniqueness, "topic uniqueness (Nan et al. 2019)", family="diversity"),
    "once": Metric(
        compute_singleton_fraction,
        "the fraction of words that occur in only one topic (Wu et al. 2023)",
        family="diversity",
    ),
    "irbo": Metric(
        compute_irbo,
        f"inverted rank-biased overlap with p = {RBO_PERSISTENCE} (Bianchi et al. 2021)",
        family="diversity",
    ),
    # With a negative NPMI, more diversity gives a lower product.
    "quality": Metric(compute_quality, "NPMI times diversity (Dieng et al. 2020)", "index", "highest if positive"),
    # Coverage indicates the reliability of the coherence scores, not the quality of a model.
    "coverage": Metric(compute_coverage, "the fraction of words that the index has", "index", "none"),
    "stability": Metric(
        compute_stability,
        "the mean Jaccard similarity of matched topics over pairs of seeds (Belford et al. 2018)",
        "seeds",
    ),
    "embedding": Metric(
        compute_embedding_coherence,
        "the mean cosine of pairs of word vectors (Fang et al. 2016)",
        "vectors",
        family="coherence",
    ),
    **{name: Metric(partial(_get_cluster_score, name), text, "labels") for name, text in _CLUSTER_SCORES.items()},
}
