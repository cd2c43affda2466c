"""The latent concept topic model of Hu and Tsujii (ACL 2016).

A topic is a distribution over concepts, and a concept is a Gaussian among the word vectors. So texts can share a topic
without sharing a word.

`TextClusterer.fit` calls `_find_partition` with the deduplicated texts' word counts. It returns their labels and an
`Assigner`, the fitted rule for new texts. `_topic_count` is `n_clusters`, or else `max_clusters`.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import sparse
from sklearn.cluster import KMeans

from index_builder.jit import Int64Array

from ..io.vectors import Vectors
from .assigner import Assigner
from .base import Partition, Sample, TextClusterer, get_word_matrix, track_sweeps
from .sampling import MIN_PROBABILITY, Float32Matrix, check_matrix_size, expand_tokens
from .topic_sampler import TopicSampler

_GLOVE_LENGTH = 5.0
"""About the length of a GloVe vector. The paper's variances are meant for those."""


@dataclass(eq=False, repr=False, kw_only=True)
class LCTM(TextClusterer):
    """The latent concept topic model (Hu and Tsujii, ACL 2016). A text's cluster is its largest topic.

    `TextClusterer` has the common parameters and attributes.

    Args:
        word_vectors: A row for each column of the counts, as an array or from `word_vectors()`. They are centered and
            scaled to a mean square length of 25. A row of zeros marks a word without a vector, which is left out.
        concepts: The number of concepts. They start as k-means clusters of the words.
        alpha: The prior count of each topic in each text.
        beta: The prior count of each concept in each topic.
        variance: The paper's σ², which is the variance of words around their concept.
        prior_variance: The paper's σ₀², which is the variance of concepts around the mean of all words.
        sweeps: The number of Gibbs sweeps over the tokens.

    >>> model = LCTM(2, word_vectors=[[1, 0], [1, 0.1], [0, 1], [0.1, 1]], concepts=2, random_state=0)
    >>> model.fit_predict([[9, 0, 0, 0], [0, 9, 0, 0], [0, 0, 5, 5]]).tolist()
    [0, 0, 1]
    """

    word_vectors: Any = None
    concepts: int = 500
    alpha: float = 0.1
    beta: float = 0.01
    variance: float = 0.5
    prior_variance: float = 1.0
    sweeps: int = 100

    def _find_partition(self, sample: Sample) -> Partition:
        # (words, dimensions), with a row of zeros for a word without a vector.
        matrix = get_word_matrix(self, sample)
        has_vector = matrix.any(axis=1)
        vectors = matrix[has_vector] - matrix[has_vector].mean(axis=0)
        vectors *= _GLOVE_LENGTH / (np.sqrt((vectors**2).sum(axis=1).mean()) or 1)
        concept_count = min(self.concepts, len(np.unique(vectors, axis=0)))
        check_matrix_size(len(vectors), concept_count)
        seed = sample.rng.integers(2**32)
        initial_concepts = KMeans(concept_count, init="random", n_init=1, max_iter=10, random_state=seed).fit_predict(
            vectors
        )
        sampler = ConceptSampler(self, sample.counts[:, has_vector], vectors, initial_concepts, sample.rng)
        for _ in track_sweeps(self.sweeps, "LCTM", self.progress):
            topic_sampler = sampler.sweep()
        word_probabilities = np.zeros((len(matrix), self._topic_count))
        # (words, concepts) @ (concepts, topics): the topic sampler's "words" are the concepts.
        word_probabilities[has_vector] = sampler.draw_likelihoods() @ topic_sampler.word_probabilities
        return Partition(topic_sampler.labels, Assigner.from_admixture(word_probabilities, self.alpha))


class ConceptSampler:
    """A Gibbs sampler of each token's topic and concept. `initial_concepts` has an entry for each word.

    The paper integrates the concepts' means out, and then saves time by trying only the nearest concepts. Here the
    means are drawn once a sweep. That has the same posterior, and one matrix product gives all the likelihoods.
    """

    def __init__(
        self,
        model: LCTM,
        counts: sparse.csr_array,
        vectors: Vectors,
        initial_concepts: NDArray[Any],
        rng: np.random.Generator,
    ) -> None:
        self._model = model
        self._vectors = vectors
        self._rng = rng
        # Each token's text id and word id. `counts` is (texts, words).
        self._texts, self._words = expand_tokens(counts)
        self._text_count = counts.shape[0]
        self._concept_count = int(initial_concepts.max()) + 1
        self.concepts: Int64Array = initial_concepts[self._words].astype(np.int64)
        self.topics = rng.integers(model._topic_count, size=len(self._words))

    def sweep(self) -> TopicSampler:
        """Draw the concepts' means, each token's concept, and its topic. Return the sampler of the topics."""
        model = self._model
        # p(concept) ∝ (its tokens in the topic + β) · N(word | concept). `TopicSampler` draws from this if it uses only
        # the given likelihoods (`latent_probability=1`), with topics as its texts and concepts as its topics.
        concept_sampler = TopicSampler(
            texts=self.topics,
            words=self._words,
            topics=self.concepts,
            text_count=model._topic_count,
            word_count=len(self._vectors),
            topic_count=self._concept_count,
            alpha=model.beta,
            beta=1,
            rng=self._rng,
        )
        concept_sampler.sweep(self.draw_likelihoods(), latent_probability=1)
        # Given the concepts, this is LDA with concepts as its words. Both samplers update our arrays in place.
        topic_sampler = TopicSampler(
            texts=self._texts,
            words=self.concepts,
            topics=self.topics,
            text_count=self._text_count,
            word_count=self._concept_count,
            topic_count=model._topic_count,
            alpha=model.alpha,
            beta=model.beta,
            rng=self._rng,
        )
        topic_sampler.sweep()
        return topic_sampler

    def draw_likelihoods(self) -> Float32Matrix:
        """Draw each concept's mean, and return N(word | concept) relative to each word's likeliest concept."""
        variance = self._model.variance
        shape = (self._concept_count, len(self._vectors))
        concept_word_counts = sparse.csr_array(
            (np.ones(len(self._words), np.float32), (self.concepts, self._words)), shape
        )
        precision = concept_word_counts.sum(axis=1)[:, None] / variance + 1 / self._model.prior_variance
        means = concept_word_counts @ self._vectors / (variance * precision)
        means = (means + self._rng.normal(size=means.shape) / np.sqrt(precision)).astype(np.float32)
        log_densities = self._vectors @ means.T
        log_densities -= (means**2).sum(axis=1) / 2
        log_densities -= log_densities.max(axis=1, keepdims=True)
        log_densities /= variance
        return np.exp(
            np.maximum(log_densities, np.float32(np.log(MIN_PROBABILITY)), out=log_densities), out=log_densities
        )
