"""Operations on cluster labels. The label -1 means that a text is in no cluster."""

import numpy as np
from scipy import sparse
from sklearn.cluster import KMeans
from sklearn.feature_extraction.text import TfidfTransformer
from sklearn.metrics.pairwise import cosine_similarity

from index_builder.errors import InputError
from index_builder.jit import Int64Array

NO_CLUSTER = -1


def rank_clusters_by_size(labels: Int64Array) -> Int64Array:
    """Return each cluster's rank by size: 0 for the largest, and -1 if it is empty. Ties go to the earlier text."""
    clusters, first_rows, sizes = np.unique(labels[labels != NO_CLUSTER], return_index=True, return_counts=True)
    ranks = np.full(labels.max() + 1, NO_CLUSTER)
    ranks[clusters] = np.lexsort((first_rows, -sizes)).argsort()
    return ranks


def relabel_by_size(labels: Int64Array) -> Int64Array:
    """Number the clusters 0, 1, ... from the largest."""
    return map_labels(rank_clusters_by_size(labels), labels)


def map_labels(mapping: Int64Array, labels: Int64Array) -> Int64Array:
    """Return `mapping[labels]`, except that -1 and `len(mapping)` map to -1."""
    return np.append(mapping, NO_CLUSTER)[labels]


def build_membership(labels: Int64Array) -> sparse.csr_array:
    """Return the (clusters, texts) indicator matrix. Multiplying it by a matrix sums that matrix's rows by cluster."""
    rows = np.flatnonzero(labels != NO_CLUSTER)
    return sparse.csr_array((np.ones(len(rows), np.int8), (labels[rows], rows)), (labels.max() + 1, len(labels)))


def cast_indices_to_int32(matrix: sparse.csr_array) -> sparse.csr_array:
    """Return `matrix` with 32-bit indices, which scikit-learn's clusterers require."""
    return sparse.csr_array((matrix.data, *sparse.safely_cast_index_arrays(matrix)), matrix.shape)


def resize_partition(
    counts: sparse.csr_array, labels: Int64Array, cluster_count: int, rng: np.random.Generator
) -> Int64Array:
    """Return labels with exactly `cluster_count` clusters, numbered by size.

    If `labels` has more, each small cluster joins the most similar large one. If it has fewer, the largest clusters
    are bisected by k-means.
    """
    labels = relabel_by_size(labels)
    tfidf = cast_indices_to_int32(TfidfTransformer().fit_transform(counts))
    if labels.max() >= cluster_count:
        sums = build_membership(labels) @ tfidf
        nearest = cosine_similarity(sums, sums[:cluster_count]).argmax(axis=1)
        nearest[:cluster_count] = range(cluster_count)
        return relabel_by_size(map_labels(nearest, labels))
    while labels.max() + 1 < cluster_count:
        rows_by_cluster = (np.flatnonzero(labels == cluster) for cluster in range(labels.max() + 1))
        rows = next((rows for rows in rows_by_cluster if has_distinct_rows(tfidf[rows])), None)
        if rows is None:
            raise InputError(
                f"The texts are too few or too alike for {cluster_count:,} clusters. Lower --clusters (n_clusters)."
            )
        halves = KMeans(2, n_init=1, random_state=rng.integers(2**32)).fit_predict(tfidf[rows])
        labels[rows[halves == 1]] = labels.max() + 1
        labels = relabel_by_size(labels)
    return labels


def has_distinct_rows(matrix: sparse.csr_array) -> bool:
    """Return whether some rows differ by more than rounding error."""
    return bool((matrix.max(axis=0) - matrix.min(axis=0)).max() > 1e-6)
