"""External clustering metrics, computed from the contingency table of true classes and predicted clusters."""

from collections.abc import Sequence
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from index_builder.errors import InputError, format_count, make_unknown_name_error, validate_integer, warn_user
from index_builder.jit import Int64Array

from ..io.label_pairing import pair_with_labels, read_labels

METRICS = ("purity", "homogeneity", "completeness", "v_measure", "nmi", "ami", "ari", "accuracy")
_MAX_HIERARCHICAL_DOCUMENTS = 20_000
"""Agglomerative clustering holds the pairwise distances twice, which takes 3.2 GB for this many documents."""


class ClusterPurity(NamedTuple):
    """One cluster's size, its most frequent class, and the fraction of its documents that have that class."""

    cluster: Any
    size: int
    label: Any
    purity: float


class ClusterScores:
    """How well clusters match known classes. Each metric is 1 for a perfect match, and is computed on first access.

    Attributes:
        clusters: The number of predicted clusters.
        classes: The number of true classes.
        read_as: One line that names the formats and columns that were read, and how rows were paired. Empty for arrays.

    >>> scores = score_clusters([0, 0, 1, 2], ["a", "a", "b", "b"])
    >>> scores.purity, scores.accuracy, scores.clusters
    (1.0, 0.75, 3)
    >>> scores.by_cluster[0]
    ClusterPurity(cluster=0, size=2, label='a', purity=1.0)
    """

    def __init__(
        self,
        labels_true: NDArray[Any],
        labels_pred: NDArray[Any],
        read_as: str = "",
        class_names: list[Any] | None = None,
        cluster_names: list[Any] | None = None,
    ) -> None:
        classes, class_ids, self._class_sizes = np.unique(labels_true, return_inverse=True, return_counts=True)
        clusters, cluster_ids, self._cluster_sizes = np.unique(labels_pred, return_inverse=True, return_counts=True)
        self._class_names = class_names or classes.tolist()
        self._cluster_names = cluster_names or clusters.tolist()
        self.classes = len(self._class_sizes)
        self.clusters = len(self._cluster_sizes)
        self.read_as = read_as
        self._document_count = len(labels_true)
        # The nonzero cells of the contingency table, in coordinate format.
        cell_ids, self._cell_counts = np.unique(class_ids * self.clusters + cluster_ids, return_counts=True)
        self._cell_classes, self._cell_clusters = np.divmod(cell_ids, self.clusters)
        self._is_perfect = len(cell_ids) == self.classes == self.clusters
        self._class_entropy = _compute_entropy(self._class_sizes)
        self._cluster_entropy = _compute_entropy(self._cluster_sizes)

    @cached_property
    def purity(self) -> float:
        """The fraction of documents that have their cluster's most frequent class."""
        return int(self._cell_counts[self._majority_cells].sum()) / self._document_count

    @cached_property
    def by_cluster(self) -> list[ClusterPurity]:
        """Each cluster's majority label and purity, from the largest cluster. Ties go to the label that comes first."""
        labels = [self._class_names[class_id] for class_id in self._cell_classes[self._majority_cells]]
        purities = self._cell_counts[self._majority_cells] / self._cluster_sizes
        rows = map(ClusterPurity, self._cluster_names, self._cluster_sizes.tolist(), labels, purities.tolist())
        return sorted(rows, key=lambda row: -row.size)

    @cached_property
    def _majority_cells(self) -> Int64Array:
        """For each cluster, the index of its largest cell."""
        order = np.argsort(-self._cell_counts, kind="stable")
        return order[np.unique(self._cell_clusters[order], return_index=True)[1]]

    @property
    def homogeneity(self) -> float:
        """Mutual information over the entropy of the classes (Rosenberg and Hirschberg, EMNLP 2007)."""
        return self._normalize_mutual_information(self._class_entropy)

    @property
    def completeness(self) -> float:
        """Mutual information over the entropy of the clusters."""
        return self._normalize_mutual_information(self._cluster_entropy)

    @property
    def v_measure(self) -> float:
        """The harmonic mean of homogeneity and completeness, which equals `nmi`."""
        return self.nmi

    @property
    def nmi(self) -> float:
        """Mutual information over the mean of the two entropies."""
        return self._normalize_mutual_information((self._class_entropy + self._cluster_entropy) / 2)

    @cached_property
    def ami(self) -> float:
        """Mutual information adjusted for chance, over the larger entropy (Vinh, Epps and Bailey, JMLR 2010)."""
        if self._is_perfect:
            return 1.0
        expected = compute_expected_mutual_information(self._class_sizes, self._cluster_sizes)
        return (self._mutual_information - expected) / (max(self._class_entropy, self._cluster_entropy) - expected)

    @cached_property
    def ari(self) -> float:
        """The Rand index, adjusted for chance (Hubert and Arabie, 1985)."""
        if self._is_perfect:
            return 1.0
        class_pairs = _count_pairs(self._class_sizes)
        cluster_pairs = _count_pairs(self._cluster_sizes)
        expected = class_pairs * cluster_pairs / _count_pairs(self._document_count)
        return (_count_pairs(self._cell_counts) - expected) / ((class_pairs + cluster_pairs) / 2 - expected)

    @cached_property
    def accuracy(self) -> float:
        """The fraction of correct documents under the best one-to-one matching of clusters and classes (Kuhn, 1955)."""
        from scipy import sparse
        from scipy.sparse.csgraph import min_weight_full_bipartite_matching

        # The solver must match every class, so each class gets a dummy cluster. It also reads a weight of 0 as a
        # missing edge, so every weight is incremented.
        weights = sparse.csr_array((self._cell_counts + 1.0, (self._cell_classes, self._cell_clusters)))
        weights = sparse.hstack([weights, sparse.identity(self.classes)], format="csr")
        rows, columns = min_weight_full_bipartite_matching(weights, maximize=True)
        return (int(weights[rows, columns].sum()) - self.classes) / self._document_count

    @cached_property
    def _mutual_information(self) -> float:
        return max(self._class_entropy + self._cluster_entropy - _compute_entropy(self._cell_counts), 0.0)

    def _normalize_mutual_information(self, entropy: float) -> float:
        return min(self._mutual_information / entropy, 1.0) if entropy and not self._is_perfect else 1.0

    def to_dict(self, metrics: Sequence[str] = METRICS) -> dict[str, Any]:
        """Return `metrics` and the counts by name, as `palmetto cluster score --format json` prints them."""
        for name in set(metrics).difference(METRICS):
            raise make_unknown_name_error("clustering metric", name, METRICS)
        values = {name: getattr(self, name) for name in (*metrics, "clusters", "classes")}
        return values | ({"read_as": self.read_as} if self.read_as else {})

    def __eq__(self, other: object) -> bool:
        names = (*METRICS, "clusters", "classes")
        return all(getattr(self, name) == getattr(other, name, None) for name in names)

    def __repr__(self) -> str:
        return f"ClusterScores({', '.join(f'{name}={value!r}' for name, value in self.to_dict().items())})"


def score_clusters(
    assignments: Any,
    labels: Any,
    *,
    hierarchical: int | None = None,
    column: str | int | None = None,
    labels_column: str | int | None = None,
    match: str | None = None,
) -> ClusterScores:
    """Evaluate clusters or topic proportions against known classes.

    Args:
        assignments: Each document's cluster, or its row of topic proportions, as a file, a table, an array or a model.
        labels: Each document's class, as a file, a table, a sequence or a mapping from the documents' ids.
        hierarchical: Make this many clusters from the proportions by Ward's method. By default, a document's cluster
            is its largest topic.
        column: The name or 1-based number of the clusters' column, if the table is ambiguous.
        labels_column: The same for the labels.
        match: "ids" or "order". By default, rows are paired by their ids if both sides have them.

    Returns:
        The scores. Each metric is computed when it is first read.

    >>> score_clusters([[0.9, 0.1], [0.6, 0.4], [0.2, 0.8]], ["sea", "sea", "sport"]).ari
    1.0
    """
    # `labels_true` has class numbers. `labels_pred` has cluster numbers, or (documents, topics) proportions, in the
    # same order. `class_names` and `cluster_names` map the numbers back to the original labels.
    paired = pair_with_labels(assignments, read_labels(labels, labels_column), column, match)
    labels_pred = paired.labels_pred
    if hierarchical is not None:
        labels_pred = _cluster_proportions(paired.name, labels_pred, hierarchical)
    elif labels_pred.ndim == 2:
        labels_pred = _select_largest_topics(paired.name, labels_pred)
    return ClusterScores(paired.labels_true, labels_pred, paired.read_as, paired.class_names, paired.cluster_names)


def compute_expected_mutual_information(class_sizes: Int64Array, cluster_sizes: Int64Array) -> float:
    """Return the expected mutual information of two random partitions with these sizes, in nats.

    For N documents, a class of size a and a cluster of size b, their overlap n is hypergeometric, and contributes
    E[n / N · log(N · n / (a · b))]. That depends only on a and b, so each pair of distinct sizes is computed once.
    """
    from scipy.special import gammaln

    total = int(class_sizes.sum())
    log_factorial = gammaln(np.arange(total + 1) + 1)
    distinct_cluster_sizes, cluster_multiplicities = np.unique(cluster_sizes, return_counts=True)
    expected = 0.0
    for a, class_multiplicity in zip(*np.unique(class_sizes, return_counts=True), strict=True):
        # By Bernstein's inequality, overlaps farther than `radius` from the mean have a probability below 1e-17.
        mean = a * distinct_cluster_sizes / total
        radius = 9 * np.sqrt(mean) + 27
        lowest = np.maximum(np.maximum(a + distinct_cluster_sizes - total, mean - radius), 1).astype(np.int64)
        highest = np.minimum(np.minimum(a, distinct_cluster_sizes), mean + radius).astype(np.int64)
        lengths = highest - lowest + 1
        # `b` and `n` enumerate every cluster size with each of its overlaps.
        b = np.repeat(distinct_cluster_sizes, lengths)
        n = np.arange(len(b)) + np.repeat(lowest + lengths - lengths.cumsum(), lengths)
        log_probability = log_factorial[a] + log_factorial[total - a] - log_factorial[total]
        log_probability += log_factorial[b] + log_factorial[total - b] - log_factorial[total - a - b + n]
        log_probability -= log_factorial[n] + log_factorial[a - n] + log_factorial[b - n]
        contributions = np.exp(log_probability) * n / total * np.log(total * n / (a * b))
        expected += class_multiplicity * (contributions * np.repeat(cluster_multiplicities, lengths)).sum()
    return float(expected)


def _compute_entropy(counts: Int64Array) -> float:
    # Sorting makes the rounding independent of how the labels are numbered.
    probabilities = np.sort(counts) / counts.sum()
    return float(-(probabilities * np.log(probabilities)).sum())


def _count_pairs(sizes: Int64Array | int) -> int:
    """Return the number of unordered pairs within groups of these sizes."""
    return int(np.sum(sizes * (sizes - 1) // 2))


def _select_largest_topics(name: str, proportions: NDArray[Any]) -> NDArray[Any]:
    """Return each document's largest topic, or -1 with a warning if its proportions are all zero."""
    has_topic = proportions.any(axis=1)
    if empty_count := int(np.count_nonzero(~has_topic)):
        warn_user(
            f"{name}: no topic is given for {format_count(empty_count, 'document')}. That counts as one more cluster."
        )
    return np.where(has_topic, proportions.argmax(axis=1), -1)


def _cluster_proportions(name: str, proportions: NDArray[Any], cluster_count: int) -> NDArray[Any]:
    """Cluster the rows of `proportions` by Ward's method. `name` identifies their source in errors."""
    from sklearn.cluster import AgglomerativeClustering

    validate_integer("hierarchical", cluster_count, 1)
    if proportions.ndim != 2:
        raise InputError(f"{name} holds clusters, and --hierarchical needs topic proportions.")
    min_documents = max(cluster_count, 2)
    if not min_documents <= len(proportions) <= _MAX_HIERARCHICAL_DOCUMENTS:
        raise InputError(
            f"{name} has {len(proportions):,} documents, and --hierarchical {cluster_count} takes from "
            f"{min_documents:,} to {_MAX_HIERARCHICAL_DOCUMENTS:,}. Omit it to cluster by the largest topic."
        )
    return AgglomerativeClustering(cluster_count).fit_predict(proportions)
