"""The default method: over-cluster the texts, merge the clusters into a hierarchy, cut it, and reassign the texts.

`Hierarchy` merges clusters agglomeratively, at a cost of cosine distance times a power of their sizes (`size_power`).
Its `overlaps[n]` rates the level with n + 1 clusters: the similarity of neighboring clusters, relative to their
cohesion. The default cut is the finest level whose overlap is within a threshold. A `Sample` holds the deduplicated
texts' word counts and vectors, and an `Assigner` is the fitted rule for new texts.
"""

import math
import warnings
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any, cast

import numpy as np
from numpy.typing import NDArray
from scipy import sparse
from sklearn.cluster import KMeans
from sklearn.exceptions import ConvergenceWarning
from sklearn.preprocessing import normalize

from index_builder.errors import InputError, validate_integer
from index_builder.jit import Int64Array

from ..io.vectors import Vectors
from .assigner import Assigner, center_vectors, compute_idf, compute_mean_direction, compute_tfidf
from .base import Partition, Sample, TextClusterer, track_sweeps
from .hierarchy import MAX_CLUSTERS, Hierarchy
from .mixture_sampler import MixtureSampler
from .partitions import build_membership, relabel_by_size

# In reassignment, a text's log likelihood is added to these multiples of its cosines with the cluster.
_TFIDF_WEIGHT = 40
_VECTOR_WEIGHT = 25
# When clusters merge, the vectors have this weight in their similarity, and the words have the rest.
_VECTOR_FRACTION = 1 / 3
_SIZE_POWER_OF_WORDS = 0.15
_SIZE_POWER_WITH_VECTORS = 0.25
# Clusters are distinct up to these overlaps. Vectors make all related clusters more similar than shared words do.
_MAX_OVERLAP_OF_WORDS = 0.3
_MAX_OVERLAP_WITH_VECTORS = 0.49
# Some kinds of vectors do this far more than others. So clusters are also distinct up to the first of these overlaps
# if, by their words alone, they overlap no more than the second.
_MAX_OVERLAP_WITH_DISTINCT_WORDS = 0.7
_DISTINCT_WORDS_OVERLAP = 0.27
_K_MEANS_ITERATIONS = 3
_MIN_CONFIRMING_COSINE = 0.2
_PASSES_BEFORE_MERGING = 2


@dataclass(eq=False, repr=False, kw_only=True)
class MergedGSDMM(TextClusterer):
    """This project's variant of GSDMM, for narrow and broad classes alike. It uses `vectors` too, if `fit` gets them.

    GSDMM moves one text at a time, so it rarely splits a cluster of two subjects, or joins two halves of one.
    Here it only finds many small clusters; with vectors, so does k-means. These are merged into a hierarchy, which is
    cut at `n_clusters`, or else where the clusters become distinct. Then each text is reassigned.
    `TextClusterer` has the common parameters and attributes.

    Args:
        max_clusters: The largest number of clusters that it may choose.
        levels: Further numbers of clusters at which to cut. `levels_` then maps each to its labels.
        start_clusters: The maximum number of small clusters to start with.
        start_beta: GSDMM's `beta`, which is low to keep subjects apart.
        alpha: GSDMM's `alpha`.
        sweeps: GSDMM's sweeps.
        beta: The prior count of each word in each cluster, during reassignment.
        passes: The maximum number of reassignment passes after the cut.

    >>> model = MergedGSDMM(levels=[1], random_state=0).fit([[3, 2, 0, 0], [2, 3, 0, 0], [0, 0, 3, 3]])
    >>> model.labels_.tolist(), model.levels_[1].tolist()
    ([0, 0, 1], [0, 0, 0])
    """

    max_clusters: int = field(default=1000, kw_only=False)
    levels: Sequence[int] = ()
    start_clusters: int = 1000
    start_beta: float = 0.02
    alpha: float = 0.1
    sweeps: int = 15
    beta: float = 0.1
    passes: int = 10

    @property
    def uses_text_vectors(self) -> bool:
        return True

    def _get_min_sample_size(self) -> int:
        return max([self.n_clusters or 1, *self._get_levels()])

    def _get_levels(self) -> list[int]:
        return [validate_integer("Each level", level, 1) for level in np.array(self.levels, object).ravel()]

    def _find_partition(self, sample: Sample) -> Partition:
        start_count = max(self.start_clusters, min(self.max_clusters, MAX_CLUSTERS), self._get_min_sample_size())
        start_count = min(start_count, sample.counts.shape[0])
        if start_count > MAX_CLUSTERS:
            raise InputError(
                f"This method makes up to {MAX_CLUSTERS:,} clusters, not {start_count:,}. Lower --clusters."
            )
        features = TextFeatures(sample, self.beta, self.progress)
        if features.directions is None:
            leaves = self._run_gsdmm(sample, start_count)
            hierarchy = Hierarchy(
                features.compute_gram_matrix(leaves, vector_fraction=0), np.bincount(leaves), _SIZE_POWER_OF_WORDS
            )
            is_distinct = hierarchy.overlaps <= _MAX_OVERLAP_OF_WORDS
        else:
            leaves = self._run_gsdmm_and_k_means(features, start_count)
            sizes = np.bincount(leaves)
            products = features.compute_gram_matrix(leaves, _VECTOR_FRACTION)
            hierarchy = Hierarchy(products, sizes, _SIZE_POWER_WITH_VECTORS)
            # `merge_order` replays the same merges, so this measures the same levels' overlaps by words alone.
            word_hierarchy = Hierarchy(
                features.compute_gram_matrix(leaves, vector_fraction=0), sizes, size_power=0, merge_order=hierarchy
            )
            has_distinct_words = word_hierarchy.overlaps <= _DISTINCT_WORDS_OVERLAP
            max_overlaps = np.where(has_distinct_words, _MAX_OVERLAP_WITH_DISTINCT_WORDS, _MAX_OVERLAP_WITH_VECTORS)
            is_distinct = hierarchy.overlaps <= max_overlaps
        cluster_count = self.n_clusters or min(int(np.flatnonzero(is_distinct)[-1]) + 1, self.max_clusters)

        def cut_hierarchy(level: int) -> Int64Array:
            # `leaves` maps texts to small clusters, and `cut_tree` maps those to at most `level` merged clusters.
            # `relabel_by_size` numbers clusters from the largest, without gaps.
            return features.refine_labels(relabel_by_size(hierarchy.cut_tree(level)[leaves]), self.passes)

        levels = {level: cut_hierarchy(level) for level in self._get_levels()}
        return Partition(cut_hierarchy(cluster_count), levels=levels)

    def _run_gsdmm(self, sample: Sample, cluster_count: int) -> Int64Array:
        sampler = MixtureSampler(sample.counts, cluster_count, self.alpha, self.start_beta, sample.rng)
        for _ in track_sweeps(self.sweeps, "GSDMM", self.progress):
            sampler.sweep()
        return relabel_by_size(sampler.labels)

    def _run_gsdmm_and_k_means(self, features: "TextFeatures", cluster_count: int) -> Int64Array:
        """Let GSDMM propose half of the small clusters and k-means on the vectors the others, then refine the mix.

        Some subjects are marked by a word, such as a product's name. The texts of others need not share any word.
        """
        sample = features.sample
        half_count = math.ceil(cluster_count / 2)
        word_labels = self._run_gsdmm(sample, half_count)
        seed = sample.rng.integers(2**32)
        k_means = KMeans(half_count, init="random", n_init=1, max_iter=_K_MEANS_ITERATIONS, random_state=seed)
        # Identical vectors leave some clusters empty, which is harmless here.
        with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
            vector_labels = half_count + k_means.fit_predict(features.directions)
        # Texts may share a word by chance, so GSDMM's cluster counts only if its other texts' vectors are similar too.
        is_confirmed = features.compute_leave_one_out_cosines(word_labels) > _MIN_CONFIRMING_COSINE
        labels = np.where(is_confirmed & (sample.rng.random(len(word_labels)) < 0.5), word_labels, vector_labels)
        return features.refine_labels(relabel_by_size(labels), _PASSES_BEFORE_MERGING)

    def _build_assigner(self, sample: Sample, labels: Int64Array) -> Assigner:
        return TextFeatures(sample, self.beta, self.progress).build_assigner(labels)


class TextFeatures:
    """The texts as word counts, as TF-IDF vectors and, if they have vectors, as centered unit vectors."""

    def __init__(self, sample: Sample, beta: float, progress: bool | None) -> None:
        self.sample = sample
        self._beta = beta
        self._progress = progress
        self._idf = compute_idf(sample.counts)
        self._tfidf = compute_tfidf(sample.counts, self._idf)
        self._center = None
        self.directions = None
        if sample.vectors is not None:
            self._center = compute_mean_direction(sample.vectors)
            self.directions = center_vectors(sample.vectors, self._center)

    def build_assigner(self, labels: Int64Array) -> Assigner:
        """Build a rule that adds a text's weighted cosines with each cluster to its log likelihood."""
        # The (clusters, texts) indicator matrix: multiplying by it sums rows by cluster. The assigner takes
        # `tfidf_directions` as (words, clusters), and `vector_directions` as (dimensions, clusters).
        membership = build_membership(labels)
        centroids = None if self.directions is None else _VECTOR_WEIGHT * normalize(membership @ self.directions).T
        return Assigner.from_mixture(
            self.sample.counts,
            labels,
            self._beta,
            idf=self._idf,
            tfidf_directions=(_TFIDF_WEIGHT * normalize(membership @ self._tfidf)).T.toarray("C"),
            centre=self._center,
            vector_directions=centroids,
        )

    def refine_labels(self, labels: Int64Array, max_passes: int) -> Int64Array:
        """Reassign every text to its best cluster until nothing changes, at most `max_passes` times."""
        for _ in track_sweeps(max_passes, "Reassigning", self._progress):
            # (texts, clusters), which `assign_clusters` adds to its scores.
            corrections = self._compute_leave_one_out_corrections(labels)
            new_labels = self.build_assigner(labels).assign_clusters(
                self.sample.counts, self.sample.vectors, corrections
            )
            new_labels = relabel_by_size(new_labels)
            if np.array_equal(new_labels, labels):
                break
            labels = new_labels
        return labels

    def _compute_leave_one_out_corrections(self, labels: Int64Array) -> sparse.csr_array:
        """Return the change of each text's log likelihood in its own cluster when its own words are excluded there.

        GSDMM's sampler does the same. Otherwise a text's rare words would keep it in its current cluster.
        """
        counts = self.sample.counts
        entries = counts.tocoo()
        lengths = counts.sum(axis=1)
        cluster_counts = build_membership(labels) @ counts
        cluster_counts.sort_indices()
        numerators = cluster_counts[labels[entries.row], entries.col] + self._beta
        denominators = cluster_counts.sum(axis=1)[labels] + self._beta * counts.shape[1]
        corrections = np.bincount(entries.row, entries.data * np.log1p(-entries.data / numerators))
        corrections -= lengths * np.log1p(-lengths / denominators)
        return sparse.csr_array((corrections, (np.arange(len(labels)), labels)))

    def compute_leave_one_out_cosines(self, labels: Int64Array) -> NDArray[Any]:
        """Return the cosine of each text's vector with the sum of the other vectors in its cluster."""
        others = (build_membership(labels) @ self.directions)[labels]
        others -= self.directions
        return np.vecdot(normalize(others, copy=False), cast(Vectors, self.directions))

    def compute_gram_matrix(self, labels: Int64Array, vector_fraction: float) -> NDArray[Any]:
        """Return the dot products of the clusters' sums of mean-centered features."""
        membership = build_membership(labels)
        sums = (membership @ self._tfidf).astype(float)
        products = (sums @ sums.T).toarray()
        if vector_fraction:
            sums = (membership @ self.directions).astype(float)
            products = (1 - vector_fraction) * products + vector_fraction * sums @ sums.T
        proportions = np.bincount(labels) / len(labels)
        products -= np.outer(proportions, products.sum(axis=0))
        return products - np.outer(products.sum(axis=1), proportions)
