"""The latent feature topic models of Nguyen, Billingsley, Du and Johnson (TACL 2015).

Each topic has two distributions over the words. One is made of counts, as in LDA. The other is softmax(τ · ω), for the
topic's vector τ and the words' vectors ω, so it also favours words that are merely similar to the topic's own.

A token is latent if it is drawn from the second distribution, and counted if from the first. `TextClusterer.fit` calls
`_find_partition` with the deduplicated texts' word counts. It returns their labels and an `Assigner`, the fitted rule
for new texts. `_topic_count` is `n_clusters`, or else `max_clusters`.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import optimize, sparse
from threadpoolctl import threadpool_limits

from index_builder.jit import Int64Array

from ..io.vectors import Vectors
from .assigner import Assigner
from .base import Partition, Sample, TextClusterer, get_word_matrix, track_sweeps
from .mixture_sampler import MixtureSampler
from .sampling import MIN_PROBABILITY, Float32Matrix, expand_tokens
from .topic_sampler import TopicSampler

_LBFGS_ITERATIONS_PER_SWEEP = 10


class TopicVectors:
    """The topics' vectors τ. With K(w, k) latent tokens of word w in topic k, they minimise the paper's loss:

    −Σ K(w, k) · log softmax(τ_k · ω)_w + penalty · ‖τ‖².
    """

    def __init__(self, word_vectors: Vectors, topic_count: int, penalty: float) -> None:
        # Neither a shift nor a rotation of the word vectors changes the model. On their principal axes, the loss's
        # curvature is nearly diagonal. A word without a vector is put at the mean.
        has_vector = word_vectors.any(axis=1)
        centered = (word_vectors - word_vectors[has_vector].mean(axis=0)) * has_vector.reshape(-1, 1)
        variances, axes = np.linalg.eigh(centered.T @ centered / len(centered))
        self._words = centered @ axes
        self._variances = np.maximum(variances, 0)
        self._penalty = penalty
        self._vectors = np.zeros((topic_count, len(axes)))

    def fit_tokens(self, words: Int64Array, topics: Int64Array) -> Float32Matrix:
        """Improve the vectors for these latent tokens by L-BFGS. Return P(word | topic), a row for each word."""
        shape = (len(self._vectors), len(self._words))
        totals = sparse.csr_array((np.ones(len(words), np.float32), (topics, words)), shape) @ self._words
        sizes = np.bincount(topics, minlength=shape[0])
        # A topic without latent tokens has its minimum at zero. Of the others, each coordinate is preconditioned by
        # its curvature, or L-BFGS would need hundreds of steps for topics of very different sizes.
        is_used = sizes > 0
        totals = totals[is_used]
        sizes = sizes[is_used, None]
        preconditioner = (sizes * self._variances + 2 * self._penalty) ** -0.5

        def compute_loss(scaled: NDArray[Any]) -> tuple[float, NDArray[Any]]:
            vectors = scaled.reshape(preconditioner.shape) * preconditioner
            weights, sums, log_sums = self._compute_exponentials(vectors)
            value = (sizes * log_sums).sum() - (totals * vectors).sum() + self._penalty * (vectors**2).sum()
            gradient = sizes / sums * (weights @ self._words) - totals + 2 * self._penalty * vectors
            return value, (gradient * preconditioner).ravel()

        self._vectors[~is_used] = 0
        if is_used.any():
            start = (self._vectors[is_used] / preconditioner).ravel()
            options = {"maxiter": _LBFGS_ITERATIONS_PER_SWEEP}
            best = optimize.minimize(compute_loss, start, jac=True, method="L-BFGS-B", options=options).x
            self._vectors[is_used] = best.reshape(preconditioner.shape) * preconditioner
        weights, sums, _ = self._compute_exponentials(self._vectors)
        return np.maximum((weights / sums).T, np.float32(MIN_PROBABILITY), order="C")

    def _compute_exponentials(self, vectors: NDArray[Any]) -> tuple[NDArray[Any], NDArray[Any], NDArray[Any]]:
        """Return exp(τ · ω) divided by each topic's maximum, its row sums, and the log partition functions."""
        weights = vectors.astype(np.float32) @ self._words.T
        largest = weights.max(axis=1, keepdims=True)
        weights -= largest
        # Smaller values would give subnormal floats, which are very slow to multiply.
        np.exp(np.maximum(weights, -60, out=weights), out=weights)
        sums = weights.sum(axis=1, keepdims=True)
        return weights, sums, np.log(sums, dtype=float) + largest


@dataclass(eq=False, repr=False, kw_only=True)
class _LatentFeatureModel(TextClusterer):
    """The parameters and the sampling loop of LFLDA and LFDMM."""

    word_vectors: Any = None
    alpha: float = 0.1
    beta: float = 0.1
    latent_share: float = 0.6
    penalty: float = 0.01
    initial_sweeps: int = 200
    sweeps: int = 20

    def _run_sampler(self, sampler: MixtureSampler | TopicSampler, sample: Sample) -> NDArray[Any]:
        """Run the sweeps without and then with word vectors. Return P(word | topic), with a row for each word."""
        # `get_word_matrix` gives (words, dimensions), with a row of zeros for a word without a vector.
        vectors = TopicVectors(get_word_matrix(self, sample), self._topic_count, self.penalty)
        for _ in track_sweeps(self.initial_sweeps, "Without vectors", self.progress):
            sampler.sweep()
        # The sampler's `words`, `topics` and `is_latent` have an item for each token.
        is_latent = sample.rng.random(len(sampler.words)) < self.latent_share
        # NumPy and SciPy each have a BLAS thread pool, and L-BFGS alternates between them. The spinning threads of one
        # pool would starve the other.
        with threadpool_limits(1, "blas"):
            for _ in track_sweeps(self.sweeps, "With vectors", self.progress):
                latent = vectors.fit_tokens(sampler.words[is_latent], sampler.topics[is_latent])
                sampler.sweep(latent, self.latent_share)
                is_latent = sampler.is_latent == 1
        # `word_counts` is (words, topics), and includes only the counted tokens.
        counted = sampler.word_counts + np.float32(self.beta)
        return (1 - self.latent_share) * counted / counted.sum(axis=0) + self.latent_share * latent


class LFLDA(_LatentFeatureModel):
    """LDA whose topics also draw words by their vectors (Nguyen, Billingsley, Du and Johnson, TACL 2015).

    A text's cluster is its largest topic. `TextClusterer` has the common parameters and attributes.

    Args:
        word_vectors: A row for each column of the counts, as an array or from `word_vectors()`. A row of zeros marks a
            word without a vector, which is still learnt from its counts.
        alpha: The prior count of each topic in each text.
        beta: The prior count of each word in each topic.
        latent_share: The paper's λ, which is the probability that a word is drawn by its vector.
        penalty: The paper's μ, which is the weight of the L2 penalty on the topics' vectors.
        initial_sweeps: The sweeps of plain LDA that come first.
        sweeps: The sweeps with vectors. The topics' vectors are fitted again before each.

    >>> model = LFLDA(2, word_vectors=[[1, 0], [1, 0.1], [0, 1], [0.1, 1]], random_state=0)
    >>> model.fit_predict([[5, 4, 0, 0], [4, 5, 0, 0], [0, 0, 5, 5]]).tolist()
    [0, 0, 1]
    """

    def _find_partition(self, sample: Sample) -> Partition:
        text_ids, word_ids = expand_tokens(sample.counts)
        sampler = TopicSampler(
            texts=text_ids,
            words=word_ids,
            topics=sample.rng.integers(self._topic_count, size=len(word_ids)),
            text_count=sample.counts.shape[0],
            word_count=sample.counts.shape[1],
            topic_count=self._topic_count,
            alpha=self.alpha,
            beta=self.beta,
            rng=sample.rng,
        )
        assigner = Assigner.from_admixture(self._run_sampler(sampler, sample), self.alpha)
        return Partition(sampler.labels, assigner)


class LFDMM(_LatentFeatureModel):
    """GSDMM whose topics also draw words by their vectors (Nguyen, Billingsley, Du and Johnson, TACL 2015).

    It has the parameters of `LFLDA`, but `alpha` is GSDMM's, and the initial sweeps are too. The paper approximates a
    text's conditional distribution. Here its topic and its words' sources are drawn in turn, which is exact.

    >>> model = LFDMM(2, word_vectors=[[1, 0], [1, 0.1], [0, 1], [0.1, 1]], random_state=0)
    >>> model.fit_predict([[5, 4, 0, 0], [4, 5, 0, 0], [0, 0, 5, 5]]).tolist()
    [0, 0, 1]
    """

    def _find_partition(self, sample: Sample) -> Partition:
        sampler = MixtureSampler(sample.counts, self._topic_count, self.alpha, self.beta, sample.rng)
        # A new text's score is `bias` plus its log likelihood. `sampler.sizes` is each cluster's number of texts.
        log_words = np.log(self._run_sampler(sampler, sample))
        bias = np.log(np.maximum(sampler.sizes + self.alpha, MIN_PROBABILITY))
        return Partition(sampler.labels, Assigner.from_arrays(bias, log_words=log_words))
