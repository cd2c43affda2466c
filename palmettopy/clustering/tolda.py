"""Online LDA over time slices with a changing vocabulary (Lau, Collier and Baldwin, COLING 2012).

`TextClusterer.fit` calls `_find_partition` with a `Sample` of the deduplicated texts; its `text_mask` marks them among
the user's rows. An `Assigner` is the fitted rule for new texts. `_topic_count` is `n_clusters`, or else `max_clusters`.
"""

from dataclasses import dataclass
from numbers import Integral
from typing import Any

import numpy as np
from numpy.typing import NDArray

from index_builder.errors import InputError, validate_integer
from index_builder.jit import Int32Matrix, Int64Array

from .assigner import Assigner
from .base import Partition, Sample, TextClusterer, track_sweeps
from .partitions import NO_CLUSTER
from .sampling import check_matrix_size, expand_tokens
from .topic_sampler import TopicSampler


@dataclass(frozen=True, eq=False)
class Window:
    """The texts and the vocabulary of one window, as sorted ids, and their counts in each topic."""

    texts: Int64Array
    words: Int64Array
    text_counts: Int32Matrix  # (texts, topics)
    word_counts: Int32Matrix  # (words, topics)


@dataclass(eq=False, repr=False, kw_only=True)
class TOLDA(TextClusterer):
    """LDA on a window that slides over time slices (Lau, Collier and Baldwin, COLING 2012).

    Each window has its own vocabulary, and the counts of the previous window become its priors, so a topic can drift.
    A text's cluster is its largest topic in the last window that holds it. For `predict`, each word likewise has its
    probabilities from the last window that holds it. `TextClusterer` has the common parameters and attributes.

    Args:
        slices: Each text's time slice, as anything that sorts, such as its date. A number instead cuts the texts, in
            the order given, into that many slices of equal size.
        window: The number of slices in a window.
        contribution: The paper's c, which is the fraction of the word prior that comes from the previous window.
        min_count: A word that a window holds less often is not in its vocabulary.
        alpha: The prior count of each topic in a new text.
        beta: The prior count of a new word in each topic.
        sweeps: The sweeps for each window.

    >>> counts = [[9, 9, 0, 0], [0, 0, 9, 9], [9, 8, 0, 0], [0, 0, 8, 9], [8, 9, 0, 0]]
    >>> TOLDA(2, slices=["May 1", "May 1", "May 2", "May 2", "May 3"], random_state=0).fit_predict(counts).tolist()
    [0, 1, 0, 1, 0]
    """

    slices: Any = 10
    window: int = 2
    contribution: float = 0.5
    min_count: int = 1
    alpha: float = 0.001
    beta: float = 0.01
    sweeps: int = 100

    def _find_partition(self, sample: Sample) -> Partition:
        slices = self.get_slice_ids(sample)
        check_matrix_size(max(sample.counts.shape), self._topic_count)
        starts = range(max(int(slices.max()) + 2 - self.window, 1))
        labels = np.full(len(slices), NO_CLUSTER)
        previous = None
        probabilities = np.zeros((sample.counts.shape[1], self._topic_count), np.float32)
        for start in starts:
            texts = np.flatnonzero((start <= slices) & (slices < start + self.window))
            words = np.flatnonzero(sample.counts[texts].sum(axis=0) >= self.min_count)
            if not len(words):
                continue
            sampler = self._create_sampler(sample, texts, words, previous)
            for _ in track_sweeps(self.sweeps, f"TOLDA, window {start + 1} of {len(starts)}", self.progress):
                sampler.sweep()
            # `sampler.labels` has each text's largest topic, or `NO_CLUSTER` (-1) if it has none of the window's words.
            # `sampler.word_probabilities` is P(word | topic), of shape (words, topics).
            labels[texts] = np.where(sampler.labels == NO_CLUSTER, labels[texts], sampler.labels)
            probabilities[words] = sampler.word_probabilities
            previous = Window(texts, words, sampler.text_counts, sampler.word_counts)
        if previous is None:
            raise InputError(f"No window holds any word {self.min_count} times. Lower min_count.")
        return Partition(labels, Assigner.from_admixture(probabilities, self.alpha))

    def _create_sampler(
        self, sample: Sample, texts: Int64Array, words: Int64Array, previous: Window | None
    ) -> TopicSampler:
        # Each token's row and column in this window's part of the (texts, words) counts.
        text_ids, word_ids = expand_tokens(sample.counts[texts][:, words])
        alpha: float | NDArray[Any] = self.alpha
        beta: float | NDArray[Any] = self.beta
        topics = sample.rng.integers(self._topic_count, size=len(word_ids))
        if previous:
            alpha, beta = self._compute_priors(previous, texts, words)
            # The priors are weak, so from a random start the topics would often swap numbers between windows. Each
            # word therefore starts in the topic that its prior favors, unless that prior is uniform.
            topics = np.where(np.ptp(beta, axis=1)[word_ids] > 0, beta.argmax(axis=1)[word_ids], topics)
        return TopicSampler(
            texts=text_ids,
            words=word_ids,
            topics=topics,
            text_count=len(texts),
            word_count=len(words),
            topic_count=self._topic_count,
            alpha=alpha,
            beta=beta,
            rng=sample.rng,
        )

    def _compute_priors(
        self, previous: Window, texts: Int64Array, words: Int64Array
    ) -> tuple[NDArray[Any], NDArray[Any]]:
        """Return α' and β'. With N tokens and D texts in the previous window, T topics, and W words in this one:

        α'(d, t) = n(d, t) / N · D · T · α,  and  β'(t, w) = (1 − c) · β + c · n(t, w) / N · T · W · β.

        Texts and words that are new have α and β.
        """
        scale = self._topic_count / previous.word_counts.sum()
        alpha = np.full((len(texts), self._topic_count), float(self.alpha))
        _, rows, previous_rows = np.intersect1d(texts, previous.texts, return_indices=True)
        alpha[rows] *= previous.text_counts[previous_rows] * scale * len(previous.texts)
        beta = np.full((len(words), self._topic_count), float(self.beta))
        _, rows, previous_rows = np.intersect1d(words, previous.words, return_indices=True)
        beta[rows] *= (
            1 - self.contribution + self.contribution * previous.word_counts[previous_rows] * scale * len(words)
        )
        return alpha, beta

    def get_slice_ids(self, sample: Sample) -> Int64Array:
        """Return the time slice of each of the sample's texts, numbered from 0."""
        text_count = sample.counts.shape[0]
        if isinstance(self.slices, Integral):
            return np.arange(text_count) * min(validate_integer("slices", self.slices, 1), text_count) // text_count
        if np.shape(self.slices) != sample.text_mask.shape:
            raise InputError(f"slices must be a number, or give the time of each of {len(sample.text_mask):,} texts.")
        return np.unique(np.asarray(self.slices)[sample.text_mask], return_inverse=True)[1]
