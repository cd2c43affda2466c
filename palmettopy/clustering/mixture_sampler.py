"""Collapsed Gibbs sampling of models with one topic a text: GSDMM and LFDMM.

`@kernel` compiles a function to machine code, and `@helper` marks a function that kernels can call.
"""

from dataclasses import dataclass

import numpy as np
from scipy import sparse

from index_builder.jit import Float64Array, Int32Array, Int32Matrix, Int64Array, UInt8Array, helper, kernel

from .sampling import Float32Matrix, allocate_weights, count_pairs, draw_index, expand_tokens

# A weight under _UNDERFLOW_LIMIT is stored divided by it, and its scale counts how often. No word's factor is
# under 1e-16, so the words between two checks cannot take a weight below the smallest float.
_UNDERFLOW_LIMIT = 1e-150
_RESCALE_INTERVAL = 8


@helper
def _rescale_weights(weights: Float64Array, scales: Int32Array) -> None:
    """Scale up each weight that is about to underflow, and increment its scale."""
    for cluster in range(len(scales)):
        is_tiny = weights[cluster] < _UNDERFLOW_LIMIT
        weights[cluster] *= 1 / _UNDERFLOW_LIMIT if is_tiny else 1.0
        scales[cluster] += is_tiny


@helper
def _unify_scales(weights: Float64Array, scales: Int32Array) -> None:
    """Convert all weights to the scale of the largest, and reset `scales` to zero."""
    _rescale_weights(weights, scales)
    min_scale = scales[0]
    for cluster in range(len(scales)):
        min_scale = min(min_scale, scales[cluster])
    for cluster in range(len(scales)):
        scale_gap = scales[cluster] - min_scale
        weights[cluster] *= 1.0 if scale_gap == 0 else _UNDERFLOW_LIMIT if scale_gap == 1 else 0.0
        scales[cluster] = 0


@kernel
def _sample_text_clusters(
    offsets: Int64Array,
    words: Int64Array,
    is_latent: UInt8Array,
    order: Int64Array,
    draws: Float64Array,
    labels: Int64Array,
    sizes: Float64Array,
    lengths: Float64Array,
    word_counts: Int32Matrix,
    latent: Float32Matrix,
    alpha: float,
    beta: float,
    weights: Float64Array,
    sums: Float64Array,
    scales: Int32Array,
) -> int:
    """One collapsed Gibbs sweep over the texts in `order`, which updates `labels` and the counts in place.

    With the text removed, let cluster k have m texts and n counted tokens, n_w of them of word w. Then
        p(k) ∝ (m + α) · Π_{latent tokens} latent(w, k) · Π_{counted tokens} (n_w + β + j) / (n + Vβ + i),
    where i counted tokens of the text precede this one, j of them of the same word.

    Text t has the sorted `words[offsets[t]:offsets[t + 1]]`. `draws` (texts,) is uniform in [0, 1). `sizes` (m) and
    `lengths` (n) are (clusters,); `word_counts` (n_w) and `latent` are (words, clusters). `weights`, `sums` and
    `scales` are work buffers, initially zero.
    """
    cluster_count = len(sizes)
    for text in order:
        start = offsets[text]
        end = offsets[text + 1]
        old_cluster = labels[text]
        sizes[old_cluster] -= 1
        for token in range(start, end):
            word_counts[words[token], old_cluster] -= 1 - is_latent[token]
            lengths[old_cluster] -= 1 - is_latent[token]
        for cluster in range(cluster_count):
            weights[cluster] = sizes[cluster] + alpha
        counted_length = 0
        repeat_count = 0
        for token in range(start, end):
            if token > start and words[token] != words[token - 1]:
                repeat_count = 0
            if is_latent[token]:
                probabilities = latent[words[token]]
                for cluster in range(cluster_count):
                    weights[cluster] *= probabilities[cluster]
            else:
                row = word_counts[words[token]]
                word_prior = beta + repeat_count
                total_prior = len(word_counts) * beta + counted_length
                for cluster in range(cluster_count):
                    weights[cluster] *= (row[cluster] + word_prior) / (lengths[cluster] + total_prior)
                counted_length += 1
                repeat_count += 1
            if (token - start) % _RESCALE_INTERVAL == _RESCALE_INTERVAL - 1:
                _rescale_weights(weights, scales)
        if end - start >= _RESCALE_INTERVAL:
            _unify_scales(weights, scales)
        # Sample a cluster in proportion to `weights`, which need not be normalized.
        new_cluster = draw_index(weights, sums, cluster_count, draws[text])
        labels[text] = new_cluster
        sizes[new_cluster] += 1
        lengths[new_cluster] += counted_length
        for token in range(start, end):
            word_counts[words[token], new_cluster] += 1 - is_latent[token]
    return 0


@kernel
def _sample_token_sources(
    words: Int64Array,
    clusters: Int64Array,
    is_latent: UInt8Array,
    draws: Float64Array,
    lengths: Float64Array,
    word_counts: Int32Matrix,
    latent: Float32Matrix,
    latent_probability: float,
    beta: float,
) -> int:
    """Resample `is_latent` (tokens,) given each token's cluster, and update `word_counts` and `lengths` in place.

    With the token removed, p(latent) : p(counted) = λ · latent(w, k) : (1 − λ) · (n_w + β) / (n + Vβ).
    """
    for token in range(len(words)):
        word = words[token]
        cluster = clusters[token]
        word_counts[word, cluster] -= 1 - is_latent[token]
        lengths[cluster] -= 1 - is_latent[token]
        latent_weight = latent_probability * latent[word, cluster]
        counted_weight = (
            (1 - latent_probability)
            * (word_counts[word, cluster] + beta)
            / (lengths[cluster] + len(word_counts) * beta)
        )
        is_latent[token] = draws[token] * (latent_weight + counted_weight) < latent_weight
        word_counts[word, cluster] += 1 - is_latent[token]
        lengths[cluster] += 1 - is_latent[token]
    return 0


@dataclass(eq=False)
class MixtureSampler:
    """The state of a Gibbs sampler of a mixture with `cluster_count` clusters. `labels` has each text's cluster.

    A token is either counted, which means drawn from its cluster's word counts, or latent, which means drawn from word
    probabilities that are passed to `sweep`. All tokens start as counted; while they stay so, this is GSDMM.
    """

    counts: sparse.csr_array
    cluster_count: int
    alpha: float
    beta: float
    rng: np.random.Generator

    def __post_init__(self) -> None:
        text_count, word_count = self.counts.shape
        self.labels = self.rng.integers(self.cluster_count, size=text_count)
        # Each token's text id and word id, sorted by text and then by word.
        self._texts, self.words = expand_tokens(self.counts)
        self._offsets = np.searchsorted(self._texts, np.arange(text_count + 1))
        self.is_latent = np.zeros(len(self.words), np.uint8)
        self.word_counts = count_pairs(self.words, self.topics, (word_count, self.cluster_count))
        self.sizes = np.bincount(self.labels, minlength=self.cluster_count).astype(float)
        self._lengths = self.word_counts.sum(axis=0, dtype=float)

    @property
    def topics(self) -> Int64Array:
        """Each token's cluster."""
        return self.labels[self._texts]

    def sweep(self, latent: Float32Matrix | None = None, latent_probability: float = 0.0) -> None:
        """Resample each text's cluster, in random order. With `latent` (words, clusters), resample `is_latent` too.

        `latent_probability` is λ, the prior probability that a token is latent.
        """
        order = self.rng.permutation(len(self.labels))
        draws = self.rng.random(len(self.labels))
        weights, sums = allocate_weights(self.cluster_count, np.float64)
        _sample_text_clusters(
            self._offsets,
            self.words,
            self.is_latent,
            order,
            draws,
            self.labels,
            self.sizes,
            self._lengths,
            self.word_counts,
            np.zeros((0, 0), np.float32) if latent is None else latent,
            float(self.alpha),
            float(self.beta),
            weights,
            sums,
            np.zeros(self.cluster_count, np.int32),
        )
        if latent is not None:
            _sample_token_sources(
                self.words,
                self.topics,
                self.is_latent,
                self.rng.random(len(self.words)),
                self._lengths,
                self.word_counts,
                latent,
                float(latent_probability),
                float(self.beta),
            )
