"""Two-stage clustering (Wang, Liakata, Zubiaga and Procter, SocInfo 2017).

`TextClusterer.fit` calls `_find_partition` with a `Sample` of the deduplicated texts. Its `text_mask` marks them among
the user's rows, and `first_copies` maps each to the first identical row. A `Partition` holds their labels and,
optionally, an `assigner`: the fitted rule for new texts.
"""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from sklearn.base import clone

from .base import Partition, Sample, TextClusterer
from .gsdmm import GSDMM
from .lda import OnlineLDA
from .partitions import build_membership, cast_indices_to_int32, map_labels, relabel_by_size
from .tolda import TOLDA
from .validation import check_parameters


@dataclass(eq=False, repr=False, kw_only=True)
class TwoStage(TextClusterer):
    """Cluster the texts, pool each cluster into one document, and cluster those (Wang et al., SocInfo 2017).

    A pool's vector and time slice are the means of its texts'. A new text gets the cluster of the pool that the first
    stage gives it. The stages `first_` and `second_` have `labels_` for the texts without duplicates, and for the
    pools. `TextClusterer` has the common parameters and attributes.

    Args:
        first: Any scikit-learn clusterer. By default it is GSDMM, with the settings given here.
        second: The same for the pools. By default it is online LDA. The paper's best was `LFLDA`.

    >>> counts = [[3, 2, 0, 0], [2, 3, 0, 0], [0, 0, 3, 3]]
    >>> TwoStage(second=GSDMM(), random_state=0).fit_predict(counts).tolist()
    [0, 0, 1]
    """

    first: Any = None
    second: Any = None

    @property
    def uses_text_vectors(self) -> bool:
        return any(getattr(stage, "uses_text_vectors", False) for stage in (self.first, self.second))

    def _find_partition(self, sample: Sample) -> Partition:
        self.first_ = self._create_stage(self.first, GSDMM)
        self.second_ = self._create_stage(self.second, OnlineLDA)
        pooling = _fit_stage(self.first_, sample)
        # The (pools, texts) indicator matrix: multiplying by it sums the texts' rows by pool.
        membership = build_membership(pooling.labels)
        pool_sizes = np.diff(membership.indptr)
        pool_count = len(pool_sizes)
        if isinstance(self.second_, TOLDA):
            self.second_.slices = (membership @ self.second_.get_slice_ids(sample) / pool_sizes).round()
        if self.n_clusters and isinstance(self.second_, TextClusterer):
            # Merging cannot make more clusters than there are pools. `fit` splits the result if it is too small.
            parameter = "n_clusters" if self.n_clusters < pool_count else "max_clusters"
            self.second_.set_params(**{parameter: self.n_clusters})
        pools = replace(
            sample,
            counts=membership @ sample.counts,
            vectors=None if sample.vectors is None else membership @ sample.vectors / np.float32(pool_sizes[:, None]),
            text_mask=np.ones(pool_count, bool),
            first_copies=np.arange(pool_count),
        )
        labels = _fit_stage(self.second_, pools).labels
        # `labels` maps pools to clusters. Compose it with the first stage's labels, and with its assigner.
        return Partition(
            map_labels(labels, pooling.labels), pooling.assigner and pooling.assigner.relabel_clusters(labels)
        )

    def _get_min_sample_size(self) -> int:
        return max(getattr(estimator, "n_clusters", None) or 1 for estimator in (self, self.first))

    def _create_stage(self, estimator: Any, default_class: type[TextClusterer]) -> Any:
        """Return a validated clone of `estimator`, or an instance of `default_class` if it is None."""
        if estimator is None:
            return default_class(self.max_clusters, random_state=self.random_state, progress=self.progress)
        stage = clone(estimator)
        if isinstance(stage, TextClusterer):
            check_parameters(stage.get_params(deep=False))
        if stage.get_params().get("random_state", 0) is None:
            stage.set_params(random_state=self.random_state)
        return stage


def _fit_stage(stage: Any, sample: Sample) -> Partition:
    """Fit `stage` on `sample`, whose duplicates are already removed."""
    if not isinstance(stage, TextClusterer):
        # Some of scikit-learn's clusterers label outliers -1. They form one more cluster.
        return Partition(relabel_by_size(stage.fit_predict(cast_indices_to_int32(sample.counts)) + 1))
    vectors = sample.vectors if stage.uses_text_vectors else None
    sample = replace(sample, vectors=vectors, rng=np.random.default_rng(stage.random_state))
    # `_resize_partition` renumbers the clusters by size, and merges or splits them to `n_clusters` if that is set.
    stage.labels_, assigner = stage._resize_partition(sample, stage._find_partition(sample), stage.n_clusters)
    return Partition(stage.labels_, assigner)
