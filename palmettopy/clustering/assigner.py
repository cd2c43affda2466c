"""A fitted model's rule for assigning texts to clusters. It consists of arrays, so it is saved without pickle."""

import dataclasses
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from scipy import sparse
from sklearn.preprocessing import normalize

from index_builder.jit import Int64Array

from ..io.vectors import Vectors
from .partitions import NO_CLUSTER, build_membership, map_labels

_BATCH_SIZE = 1024
_FOLD_IN_ITERATIONS = 30
Weights = NDArray[np.float32]
"""A vector or matrix of model parameters."""


@dataclasses.dataclass(frozen=True, eq=False)
class Assigner:
    """Scores each text for each topic, and assigns it the cluster of its best topic.

    The score is `bias` plus one summand for each matrix that is not None. The field names are part of the format of
    `fit.npz`. A word that the model does not know has a row of zeros.
    """

    clusters: Int64Array
    """(topics,): each topic's cluster, or -1 for a topic without texts."""
    bias: Weights
    """(topics,)"""
    log_words: Weights | None = None
    """(words, topics): log P(word | topic) of a model with one topic per text. Adds the text's log likelihood."""
    mixed_words: Weights | None = None
    """(words, topics): P(word | topic) of a model with one topic per token. Adds the topic's expected token count."""
    idf: Weights | None = None
    """(words,)"""
    tfidf_directions: Weights | None = None
    """(words, topics): adds the dot product with the text's TF-IDF vector."""
    centre: Weights | None = None
    """(dimensions,): the mean direction of the fitted texts' vectors."""
    vector_directions: Weights | None = None
    """(dimensions, topics): adds the dot product with the text's centered unit vector."""

    @classmethod
    def from_arrays(cls, bias: NDArray[Any], **arrays: NDArray[Any] | None) -> Self:
        """Build an assigner in which topic `n` is cluster `n`."""
        fields = {name: np.ascontiguousarray(array, np.float32) for name, array in arrays.items() if array is not None}
        return cls(np.arange(len(bias)), bias.astype(np.float32), **fields)

    @classmethod
    def from_admixture(cls, word_probabilities: NDArray[Any], alpha: float | NDArray[Any]) -> Self:
        """Build the assigner of a model with one topic per token, from P(word | topic) and the topics' prior."""
        return cls.from_arrays(np.full(word_probabilities.shape[1], alpha), mixed_words=word_probabilities)

    @classmethod
    def from_mixture(
        cls, counts: sparse.csr_array, labels: Int64Array, beta: float, **arrays: NDArray[Any] | None
    ) -> Self:
        """Build the assigner of the Dirichlet multinomial mixture with these clusters and the word prior `beta`."""
        # The (clusters, texts) indicator matrix. `counts` is (texts, words).
        membership = build_membership(labels)
        # The matrix can be large, so it is modified in place.
        log_words = (membership @ counts).astype(np.float32).T.toarray("C")
        log_words += beta
        log_words /= log_words.sum(axis=0, dtype=float)
        np.log(log_words, out=log_words)
        # A word of probability 1 would have a row of zeros, which marks an unknown word.
        np.minimum(log_words, -1e-30, out=log_words)
        return cls.from_arrays(np.log(np.maximum(np.diff(membership.indptr), 1e-30)), log_words=log_words, **arrays)

    def relabel_clusters(self, mapping: Int64Array) -> Self:
        """Return a copy in which cluster `n` is `mapping[n]`. Clusters past the end of `mapping` are dropped."""
        # `map_labels` indexes `mapping`, and maps both -1 and `len(mapping)` to `NO_CLUSTER`, which is -1.
        return dataclasses.replace(self, clusters=map_labels(mapping, np.minimum(self.clusters, len(mapping))))

    def assign_clusters(
        self, counts: sparse.csr_array, vectors: Vectors | None, corrections: sparse.csr_array | None = None
    ) -> Int64Array:
        """Return each text's cluster, or -1 if it has no known word and no vector.

        `corrections` (texts, topics) is added to the scores.
        """
        words = self.mixed_words if self.log_words is None else self.log_words
        has_evidence = np.zeros(counts.shape[0], bool) if words is None else counts @ words.any(axis=1) > 0
        if vectors is not None and self.vector_directions is not None:
            has_evidence |= vectors.any(axis=1)
        best_topics = np.empty(counts.shape[0], np.int64)
        for start in range(0, len(best_topics), _BATCH_SIZE):
            batch = slice(start, start + _BATCH_SIZE)
            scores = self._score_topics(counts[batch].astype(np.float32), None if vectors is None else vectors[batch])
            if corrections is not None:
                scores += corrections[batch].toarray()
            scores[:, self.clusters == NO_CLUSTER] = -np.inf
            best_topics[batch] = scores.argmax(axis=1)
        return np.where(has_evidence, self.clusters[best_topics], NO_CLUSTER)

    def compute_confidences(
        self, labels: Int64Array, counts: sparse.csr_array, unknown_counts: Int64Array, vectors: Vectors | None
    ) -> Weights:
        """Return each text's cosine similarity to its cluster in `labels`, from 0 to 1, and 0 for the label -1.

        It is the mean of the cosine by words and that by vectors, of those that the model has. The posterior of the
        cluster would not do: it only compares the clusters, so it can be near 1 for a text that fits none of them.
        `unknown_counts` has each text's number of tokens that are not in `counts`.
        """
        spaces = []
        if self.log_words is not None or self.mixed_words is not None:
            spaces.append(self._build_word_space(counts, unknown_counts))
        if vectors is not None and self.centre is not None and self.vector_directions is not None:
            spaces.append((center_vectors(vectors, self.centre), normalize(self.vector_directions, axis=0)))
        confidences = np.zeros(len(labels), np.float32)
        for topic in np.flatnonzero(self.clusters != NO_CLUSTER):
            rows = np.flatnonzero(labels == self.clusters[topic])
            cosines = np.mean([texts[rows] @ topics[:, topic] for texts, topics in spaces], axis=0)
            # A cluster may consist of several topics.
            confidences[rows] = np.clip(cosines, confidences[rows], 1)
        return confidences

    def _build_word_space(
        self, counts: sparse.csr_array, unknown_counts: Int64Array
    ) -> tuple[sparse.csr_array, Weights]:
        """Return unit vectors for the texts (texts, words) and the topics (words, topics).

        A word's weight is its self-information, which acts as an IDF. Texts have (1 + log count) · weight, and topics
        sqrt(P(word | topic)) · weight. An unknown token has the greatest weight, and counts only in its text's norm.
        """
        if self.log_words is None:
            topics = np.array(self.mixed_words)
        else:
            topics = np.exp(self.log_words, out=np.zeros_like(self.log_words), where=self.log_words != 0)
        background = topics.mean(axis=1, where=self.clusters != NO_CLUSTER)
        weights = -np.log(np.maximum(background, background[background > 0].min()))
        np.sqrt(topics, out=topics)
        topics *= weights[:, None]
        unknown_norms = sparse.csr_array(weights.max() * np.sqrt(unknown_counts)[:, None])
        texts = normalize(sparse.hstack([_weight_counts(counts, weights), unknown_norms], format="csr"))
        return texts[:, :-1], normalize(topics, axis=0, copy=False)

    def _score_topics(self, counts: sparse.csr_array, vectors: Vectors | None) -> Weights:
        scores = np.tile(self.bias, (counts.shape[0], 1))
        if self.log_words is not None:
            scores += counts @ self.log_words
        if self.mixed_words is not None:
            scores += _estimate_topic_counts(counts, self.mixed_words, self.bias)
        if self.idf is not None:
            scores += compute_tfidf(counts, self.idf) @ self.tfidf_directions
        if vectors is not None and self.centre is not None and self.vector_directions is not None:
            scores += center_vectors(vectors, self.centre) @ self.vector_directions
        return scores


def compute_idf(counts: sparse.csr_array) -> Weights:
    """Return each word's inverse document frequency. scikit-learn's adds 1, which overweights stop words."""
    document_frequencies = np.bincount(counts.indices, minlength=counts.shape[1])
    return np.log((counts.shape[0] + 2) / (document_frequencies + 1)).astype(np.float32)


def compute_tfidf(counts: sparse.csr_array, idf: Weights) -> sparse.csr_array:
    """Return unit rows with the weight (1 + log count) · idf for each word."""
    return normalize(_weight_counts(counts, idf), copy=False)


def _weight_counts(counts: sparse.csr_array, weights: Weights) -> sparse.csr_array:
    weighted = counts.astype(np.float32)
    weighted.data = (1 + np.log(weighted.data)) * weights[weighted.indices]
    return weighted


def compute_mean_direction(vectors: Vectors) -> Weights:
    """Return the mean of the normalized nonzero `vectors`. Many encoders put all texts in a narrow cone around it."""
    return normalize(vectors).sum(axis=0) / max(int(vectors.any(axis=1).sum()), 1)


def center_vectors(vectors: Vectors, center: Weights) -> Vectors:
    """Normalize `vectors`, subtract `center` and normalize again. A row of zeros is a missing vector, and is kept."""
    centered = normalize(vectors)
    np.subtract(centered, center, out=centered, where=vectors.any(axis=1, keepdims=True))
    return normalize(centered, copy=False)


def _estimate_topic_counts(counts: sparse.csr_array, word_probabilities: Weights, alpha: Weights) -> Weights:
    """Return each text's expected token count in each topic, by EM with the topics held fixed (fold-in)."""
    entry_rows = np.repeat(np.arange(counts.shape[0]), np.diff(counts.indptr))
    entry_counts = sparse.csr_array((counts.data, np.arange(counts.nnz), counts.indptr), (counts.shape[0], counts.nnz))
    likelihoods = word_probabilities[counts.indices]
    expected = np.ones((counts.shape[0], len(alpha)), np.float32)
    for _ in range(_FOLD_IN_ITERATIONS):
        responsibilities = (expected + alpha)[entry_rows] * likelihoods
        responsibilities /= np.maximum(responsibilities.sum(axis=1, keepdims=True), 1e-37)
        expected = entry_counts @ responsibilities
    return expected
