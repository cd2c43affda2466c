"""Collapsed Gibbs sampling of models with one topic a token: LFLDA, LCTM and TOLDA."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from index_builder.jit import Float64Array, Int32Matrix, Int64Array, UInt8Array, kernel

from .partitions import NO_CLUSTER
from .sampling import Float32Array, Float32Matrix, allocate_weights, count_pairs, draw_index

_MIN_PRIOR = 1e-9
"""With a prior of 0, a text's only token would have no topic to go to."""


@kernel
def _sample_token_topics(
    texts: Int64Array,
    words: Int64Array,
    topics: Int64Array,
    is_latent: UInt8Array,
    draws: Float64Array,
    source_draws: Float64Array,
    text_counts: Int32Matrix,
    word_counts: Int32Matrix,
    totals: Float64Array,
    alpha: Float32Matrix,
    beta: Float32Matrix,
    weighted_latent: Float32Matrix,
    latent_probability: float,
    factors: Float32Array,
    weights: Float32Array,
    sums: Float32Array,
) -> int:
    """One collapsed Gibbs sweep over the tokens, which updates `topics`, `is_latent` and the counts in place.

    With the token removed, let topic k have n_d tokens of its text, and n counted tokens, n_w of them of its word. Then
        p(k) ∝ (n_d + α_dk) · [(1 − λ) · (n_w + β_wk) / (n + Σ_w β_wk) + λ · latent(w, k)],
    and the two summands in brackets are the odds that the token is counted or latent.

    The first six arrays are (tokens,). `text_counts` (n_d) and `alpha` are (texts, topics); `word_counts` (n_w), `beta`
    and `weighted_latent` (λ · latent) are (words, topics). A prior or `weighted_latent` with a single row is broadcast.
    `totals` (topics,) holds the denominators. `factors`, `weights` and `sums` are work buffers.
    """
    topic_count = len(totals)
    for topic in range(topic_count):
        factors[topic] = (1 - latent_probability) / totals[topic]
    for token in range(len(words)):
        text = texts[token]
        word = words[token]
        old_topic = topics[token]
        text_row = text_counts[text]
        word_row = word_counts[word]
        alphas = alpha[min(text, len(alpha) - 1)]
        betas = beta[min(word, len(beta) - 1)]
        latent = weighted_latent[min(word, len(weighted_latent) - 1)]
        text_row[old_topic] -= 1
        if not is_latent[token]:
            word_row[old_topic] -= 1
            totals[old_topic] -= 1
            factors[old_topic] = (1 - latent_probability) / totals[old_topic]
        for topic in range(topic_count):
            counted = (np.float32(word_row[topic]) + betas[topic]) * factors[topic]
            weights[topic] = (np.float32(text_row[topic]) + alphas[topic]) * (counted + latent[topic])
        # Sample a topic in proportion to `weights`, which need not be normalized. `draws` is uniform in [0, 1).
        new_topic = draw_index(weights, sums, topic_count, draws[token])
        topics[token] = new_topic
        text_row[new_topic] += 1
        counted = (word_row[new_topic] + betas[new_topic]) * factors[new_topic]
        is_latent[token] = source_draws[token] * (counted + latent[new_topic]) < latent[new_topic]
        if not is_latent[token]:
            word_row[new_topic] += 1
            totals[new_topic] += 1
            factors[new_topic] = (1 - latent_probability) / totals[new_topic]
    return 0


@dataclass(eq=False, kw_only=True)
class TopicSampler:
    """The state of a Gibbs sampler of tokens. `texts`, `words` and `topics` have an id for each token.

    A token is either counted, which means drawn from its topic's word counts, or latent, which means drawn from word
    probabilities that are passed to `sweep`. All tokens start as counted; while they stay so, this is LDA.

    `topics` is updated in place. Each prior is a scalar, or a matrix with a column for each topic and a row for each
    text (`alpha`) or word (`beta`).
    """

    texts: Int64Array
    words: Int64Array
    topics: Int64Array
    text_count: int
    word_count: int
    topic_count: int
    alpha: float | NDArray[Any]
    beta: float | NDArray[Any]
    rng: np.random.Generator

    def __post_init__(self) -> None:
        self._alpha = self._broadcast_prior(self.alpha)
        self._beta = self._broadcast_prior(self.beta)
        self.is_latent = np.zeros(len(self.words), np.uint8)
        self.text_counts = count_pairs(self.texts, self.topics, (self.text_count, self.topic_count))
        self.word_counts = count_pairs(self.words, self.topics, (self.word_count, self.topic_count))
        prior_totals = self._beta.mean(axis=0, dtype=float) * self.word_count
        self._totals = np.bincount(self.topics, minlength=self.topic_count) + prior_totals

    def _broadcast_prior(self, prior: float | NDArray[Any]) -> Float32Matrix:
        return (np.maximum(prior, _MIN_PRIOR) * np.ones((1, self.topic_count))).astype(np.float32)

    @property
    def labels(self) -> Int64Array:
        """Each text's largest topic, or -1 for a text without tokens."""
        return np.where(self.text_counts.any(axis=1), (self.text_counts + self._alpha).argmax(axis=1), NO_CLUSTER)

    @property
    def word_probabilities(self) -> NDArray[Any]:
        """P(word | topic) for the counted tokens, with a row for each word."""
        return (self.word_counts + self._beta) / self._totals

    def sweep(self, latent: Float32Matrix | None = None, latent_probability: float = 0.0) -> None:
        """Resample each token's topic. With `latent` (words, topics), resample `is_latent` too.

        `latent_probability` is λ, the prior probability that a token is latent.
        """
        draws = self.rng.random(len(self.words))
        source_draws = draws if latent is None else self.rng.random(len(self.words))
        # Buffers for `draw_index`: the weights, padded to whole blocks, and the blocks' cumulative sums.
        weights, sums = allocate_weights(self.topic_count, np.float32)
        _sample_token_topics(
            self.texts,
            self.words,
            self.topics,
            self.is_latent,
            draws,
            source_draws,
            self.text_counts,
            self.word_counts,
            self._totals,
            self._alpha,
            self._beta,
            np.zeros((1, self.topic_count), np.float32) if latent is None else latent * np.float32(latent_probability),
            float(latent_probability),
            np.empty(self.topic_count, np.float32),
            weights,
            sums,
        )
