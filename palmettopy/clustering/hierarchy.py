"""A hierarchy over clusters, built from their sums alone. No matrix of all pairs of texts is needed."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from index_builder.jit import Int64Array

MAX_CLUSTERS = 6000
"""A hierarchy keeps several matrices of all pairs of clusters, which take 1.7 GB for this many."""
_SELF_PRODUCT_DISCOUNT = 0.7
_MAX_DISTINCT_COSINE = 0.75
"""Two clusters with a higher cosine are parts of one."""


class Hierarchy:
    """Merges the pair of clusters with the lowest (1 − cosine) · (ab / (a + b)) ** size_power, for sizes a and b.

    A power of 0 would leave a few giant clusters and many outliers. A power of 1 is like Ward's method, which splits
    large classes to make clusters of one size.

    Args:
        products: The dot products of the clusters' sums. The texts' vectors are centered, and of about length 1.
        sizes: The number of texts in each cluster.
        merge_order: Replay this hierarchy's merges instead, to measure their overlaps by other features.

    Attributes:
        merges: The (kept, removed) clusters of each merge, from the leaves up.
        overlaps: Entry n is the overlap of the level with n + 1 clusters: neighbor_similarity / cohesion ** 0.75, or
            infinity if two of them are nearly equal. Neighbor similarity is the cosine of a text's cluster with the
            nearest other cluster, and cohesion is the cosine of a text with its own cluster; both are means over the
            texts. So cohesive clusters, such as news stories, are distinct at a similarity at which diffuse ones are
            parts of a broad class.
    """

    def __init__(
        self, products: NDArray[Any], sizes: NDArray[Any], size_power: float, merge_order: "Hierarchy | None" = None
    ) -> None:
        products = products.astype(float)
        sizes = sizes.astype(float)
        # A text's product with itself inflates the norm of a small cluster's sum, and so lowers its cosines. Removing
        # most of it keeps cosines comparable across corpus sizes; removing all would give a singleton the norm 0.
        squares = np.maximum(products.diagonal(), 1e-9)
        np.fill_diagonal(products, squares - _SELF_PRODUCT_DISCOUNT * np.minimum(sizes, squares))
        norms = np.sqrt(products.diagonal())
        is_merged = np.zeros(len(sizes), bool)
        text_count = sizes.sum()

        def compute_distances(cluster: int) -> NDArray[Any]:
            row = np.where(is_merged, np.inf, 1 - products[cluster] / (norms[cluster] * norms))
            row[cluster] = np.inf
            return row

        def compute_costs(cluster: int) -> NDArray[Any]:
            return compute_distances(cluster) * (sizes[cluster] * sizes / (sizes[cluster] + sizes)) ** size_power

        distances = _RowMinima(np.array([compute_distances(cluster) for cluster in range(len(sizes))]))
        costs = _RowMinima(np.array([compute_costs(cluster) for cluster in range(len(sizes))]))
        self.merges: list[tuple[int, int]] = []
        self.overlaps = np.zeros(len(sizes))
        for step in range(len(sizes) - 1):
            kept, removed = merge_order.merges[step] if merge_order else costs.find_minimum()
            self.merges.append((kept, removed))
            nearest_cosines = 1 - distances.minima[~is_merged]
            neighbor_similarity = nearest_cosines @ sizes[~is_merged] / text_count
            cohesion = norms[~is_merged].sum() / text_count
            is_redundant = nearest_cosines.max() > _MAX_DISTINCT_COSINE
            self.overlaps[-1 - step] = np.inf if is_redundant else neighbor_similarity / cohesion**0.75
            products[kept] += products[removed]
            products[:, kept] += products[:, removed]
            sizes[kept] += sizes[removed]
            norms[kept] = np.sqrt(max(products[kept, kept], 1e-9))
            is_merged[removed] = True
            distances.merge_rows(kept, removed, compute_distances(kept))
            costs.merge_rows(kept, removed, compute_costs(kept))

    def cut_tree(self, cluster_count: int) -> Int64Array:
        """Return each leaf's root when at most `cluster_count` clusters remain."""
        roots = np.arange(len(self.overlaps))
        for kept, removed in self.merges[: max(len(roots) - cluster_count, 0)]:
            roots[roots == removed] = kept
        return roots


class _RowMinima:
    """A symmetric matrix and each row's minimum. Searching all of it after each merge would take cubic time."""

    def __init__(self, matrix: NDArray[Any]) -> None:
        self.matrix = matrix
        self.minima = matrix.min(axis=1)

    def find_minimum(self) -> tuple[int, int]:
        """Return the row and column of the smallest entry."""
        row = int(self.minima.argmin())
        return row, int(self.matrix[row].argmin())

    def merge_rows(self, kept: int, removed: int, row: NDArray[Any]) -> None:
        """Give `kept` this row and column, and fill those of `removed` with infinity."""
        is_stale = np.isfinite(self.minima) & (self.matrix[:, [kept, removed]].min(axis=1) == self.minima)
        is_stale[[kept, removed]] = True
        self.matrix[kept] = self.matrix[:, kept] = row
        self.matrix[removed] = self.matrix[:, removed] = np.inf
        np.minimum(self.minima, row, out=self.minima)
        self.minima[is_stale] = self.matrix[is_stale].min(axis=1)
