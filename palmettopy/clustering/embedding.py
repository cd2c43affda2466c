"""Hierarchical clustering of the texts' vectors.

`TextClusterer.fit` calls `_find_partition` with a `Sample`: the word counts and vectors of the deduplicated texts. An
`Assigner` is the fitted rule for new texts. `_topic_count` is `n_clusters`, or else `max_clusters`.
"""

from dataclasses import dataclass

import numpy as np
from scipy.cluster.hierarchy import fcluster, linkage
from scipy.spatial.distance import squareform
from sklearn.metrics import silhouette_score
from sklearn.metrics.pairwise import cosine_distances
from sklearn.preprocessing import normalize

from index_builder.errors import InputError, make_unknown_name_error
from index_builder.jit import Int64Array

from .assigner import Assigner, center_vectors, compute_mean_direction
from .base import Partition, Sample, TextClusterer
from .partitions import NO_CLUSTER, build_membership

_LINKAGES = ("average", "complete", "ward")
_MAX_TREE_SIZE = 5000
"""The tree needs the distance of every pair of its texts, which takes 300 MB for this many."""
_CANDIDATE_CUT_COUNT = 25


@dataclass(eq=False, repr=False, kw_only=True)
class EmbeddingClusterer(TextClusterer):
    """Agglomerative clustering of text vectors by cosine, a baseline of Wang, Liakata, Zubiaga and Procter (2017).

    `fit` and `predict` need `vectors`. Without `n_clusters`, the tree is cut where the silhouette is best. It is built
    from at most 5,000 random texts, and the others join the cluster with the nearest mean, as new texts do.
    `TextClusterer` has the common parameters and attributes.

    Args:
        linkage: "average", "complete" or "ward".

    >>> vectors = [[1, 0], [1, 0.1], [0.9, 0], [0, 1], [0.1, 1]]
    >>> EmbeddingClusterer().fit_predict(np.eye(5), vectors=vectors).tolist()
    [0, 0, 0, 1, 1]
    """

    linkage: str = "average"

    @property
    def uses_text_vectors(self) -> bool:
        return True

    def _find_partition(self, sample: Sample) -> Partition:
        if self.linkage not in _LINKAGES:
            raise make_unknown_name_error("linkage", self.linkage, _LINKAGES)
        if sample.vectors is None or not sample.vectors.any():
            raise InputError("The method embedding needs vectors. Give --encoder NAME or --vectors FILE.")
        # `sample.vectors` is (texts, dimensions). A row of zeros means that the text has no vector.
        rows = sample.rng.permutation(np.flatnonzero(sample.vectors.any(axis=1)))[:_MAX_TREE_SIZE]
        labels = np.full(len(sample.vectors), NO_CLUSTER)
        labels[rows] = self._cut_dendrogram(
            center_vectors(sample.vectors[rows], compute_mean_direction(sample.vectors))
        )
        predicted = self._build_assigner(sample, labels).assign_clusters(sample.counts, sample.vectors)
        return Partition(np.where(labels == NO_CLUSTER, predicted, labels))

    def _cut_dendrogram(self, vectors: np.ndarray) -> Int64Array:
        """Cluster unit vectors hierarchically, and cut at `n_clusters` or else at the best silhouette."""
        if len(vectors) == 1 or self._topic_count == 1:
            return np.zeros(len(vectors), np.int64)
        distances = cosine_distances(vectors)
        # Rounding error must not separate identical texts.
        distances[distances < 1e-5] = 0
        pairs = squareform(distances, checks=False)
        # Ward's method needs Euclidean distances, which for vectors of length 1 are sqrt(2 · cosine distance).
        tree = linkage(np.sqrt(2 * pairs) if self.linkage == "ward" else pairs, self.linkage)
        max_size = min(self.max_clusters, max(len(vectors) - 1, 2))
        sizes = {self.n_clusters} if self.n_clusters else set(np.geomspace(2, max_size, _CANDIDATE_CUT_COUNT).round())

        def score_cut(cut: Int64Array) -> float:
            return silhouette_score(distances, cut, metric="precomputed") if 0 < cut.max() < len(cut) - 1 else -1

        cuts = [fcluster(tree, size, "maxclust") - 1 for size in sorted(sizes)]
        return cuts[0] if len(cuts) == 1 else max(cuts, key=score_cut)

    def _build_assigner(self, sample: Sample, labels: Int64Array) -> Assigner:
        assert sample.vectors is not None
        center = compute_mean_direction(sample.vectors)
        # (clusters, dimensions): `build_membership` gives the (clusters, texts) indicator matrix, and `center_vectors`
        # gives unit vectors after subtracting `center`. So a text's score for a cluster is their cosine.
        means = normalize(build_membership(labels) @ center_vectors(sample.vectors, center))
        return Assigner.from_arrays(np.zeros(len(means)), centre=center, vector_directions=means.T)
