"""The base class of the estimators, which take word counts and return clusters numbered by size.

A subclass implements `_find_partition`, which clusters a `Sample`. An `Assigner` holds the fitted arrays that score a
new text for each cluster. A mass duplicate is a text with very many copies, such as spam.
"""

from collections.abc import Iterator
from dataclasses import KW_ONLY, dataclass, field
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from scipy import sparse
from sklearn.base import BaseEstimator, ClusterMixin
from sklearn.preprocessing import normalize
from sklearn.utils.validation import check_is_fitted

from index_builder.errors import InputError
from index_builder.jit import Int64Array
from index_builder.utils.progress import open_progress_bar

from ..io.vectors import Vectors, WordVectors, validate_vectors
from .assigner import Assigner
from .duplicates import find_duplicates
from .partitions import (
    build_membership,
    has_distinct_rows,
    rank_clusters_by_size,
    relabel_by_size,
    resize_partition,
)
from .validation import check_counts, check_not_constant, check_parameters, check_prediction_vectors


@dataclass(frozen=True, eq=False)
class Sample:
    """The training sample: the texts that have words, without their duplicates."""

    counts: sparse.csr_array  # (texts, words)
    vectors: Vectors | None  # (texts, dimensions)
    text_mask: NDArray[np.bool_]
    """For each row of the user's matrix, whether it is in `counts`."""
    word_mask: NDArray[np.bool_]
    """For each column of the user's matrix, whether it is in `counts`."""
    first_copies: Int64Array
    """For each row of `counts`, the first identical row. Only a very small sample holds copies."""
    rng: np.random.Generator


@dataclass(frozen=True, eq=False)
class Partition:
    """The clusters of a sample's texts."""

    labels: Int64Array
    assigner: Assigner | None = None
    """The model's own rule for new texts. If None, a rule is built from `labels`."""
    levels: dict[int, Int64Array] = field(default_factory=dict)
    """Other partitions of the same texts, by their number of clusters."""


@dataclass(eq=False, repr=False)
class TextClusterer(ClusterMixin, BaseEstimator):
    """The base of the estimators, which all take these parameters and have these attributes.

    Exact and near duplicates count once in the fit, and are then assigned to the fitted clusters.

    Args:
        max_clusters: The model's number of topics. A topic that no text is assigned to gives no cluster.
        n_clusters: Make exactly this many clusters, regardless of `max_clusters`. If a model leaves some of this many
            topics empty, its largest clusters are split.
        random_state: The seed.
        progress: Whether to show a progress bar. By default, only a terminal gets one.

    Attributes:
        labels_: Each text's cluster, numbered from the largest. It is -1 for a text with no word that the model can
            use, and for a mass duplicate that resembles no other text, such as `[deleted]`.
        n_clusters_: The number of clusters that hold a text.
        n_duplicates_: The number of texts that were excluded from the fit as duplicates.
        components_: Each cluster's word counts without those duplicates, as a sparse matrix.
        word_mask_: For each column, whether the model has its word. It lacks those that only duplicates have.

    >>> from palmettopy.clustering import GSDMM
    >>> model = GSDMM(n_clusters=2, random_state=0).fit([[3, 2, 0, 0], [2, 3, 0, 0], [0, 0, 3, 3], [0, 0, 0, 0]])
    >>> model.labels_.tolist(), model.predict([[0, 0, 1, 2]]).tolist()
    ([0, 0, 1, -1], [1])
    """

    max_clusters: int = 200
    _: KW_ONLY
    n_clusters: int | None = None
    random_state: Any = None
    progress: bool | None = None

    @property
    def uses_text_vectors(self) -> bool:
        """Whether `fit` takes a vector for each text."""
        return False

    def fit(self, X: Any, y: object = None, *, vectors: Any = None) -> Self:
        """Cluster texts.

        Args:
            X: Word counts with a row for each text, as `count_words` or `CountVectorizer` returns them.
            y: Ignored.
            vectors: A row of numbers for each text, for the methods that use them.
        """
        counts = check_counts(X)
        vectors = self._validate_fit_arguments(counts, vectors)
        duplicates = find_duplicates(counts, vectors)
        # One row for each group of exact or near duplicates, or several if there are very few groups.
        # `duplicates.first_copies` maps each row to the first identical row.
        rows = duplicates.select_training_rows(self._get_min_sample_size())
        # Words that only duplicates have would inflate the vocabulary size, on which the smoothing depends.
        self.word_mask_ = (counts[rows].sum(axis=0) > 0) | (counts.sum(axis=0) == 0)
        model_counts = counts[:, self.word_mask_]
        sample = Sample(
            counts=model_counts[rows],
            vectors=None if vectors is None else vectors[rows],
            text_mask=np.isin(np.arange(counts.shape[0]), rows),
            word_mask=self.word_mask_,
            first_copies=np.searchsorted(rows, duplicates.first_copies[rows]),
            rng=np.random.default_rng(self.random_state),
        )

        def label_all_texts(partition: Partition, cluster_count: int | None) -> tuple[Int64Array, Assigner]:
            labels, assigner = self._resize_partition(sample, partition, cluster_count)
            # Mass duplicates that are unlike their cluster get -1. Then the labels of `rows` are extended to all texts:
            # a duplicate gets its representative's label, unless the assigner separates the two.
            labels = duplicates.unassign_outliers(rows, labels, sample.counts)
            labels = duplicates.propagate_labels(rows, labels, assigner.assign_clusters(model_counts, vectors))
            return relabel_by_size(labels), assigner.relabel_clusters(rank_clusters_by_size(labels))

        partition = self._find_partition(sample)
        self.labels_, self.assigner_ = label_all_texts(partition, self.n_clusters)
        self.levels_ = {level: label_all_texts(Partition(cut), level)[0] for level, cut in partition.levels.items()}
        # `build_membership` gives the (clusters, texts) indicator matrix, so this is (clusters, words).
        self.components_ = build_membership(self.labels_[rows]) @ counts[rows]
        self.n_clusters_, self.n_features_in_ = self.components_.shape
        self.n_duplicates_ = int(np.count_nonzero(counts.sum(axis=1))) - len(rows)
        return self

    def predict(self, X: Any, *, vectors: Any = None) -> Int64Array:
        """Assign new texts to the fitted clusters, which do not change.

        Args:
            X: Word counts, with the columns that `fit` had.
            vectors: A row of numbers for each text, if `fit` had them.

        Returns:
            Each text's most probable cluster, or -1 if the model knows none of its words and it has no vector. A
            sampler's `labels_` are one draw, so some of the fitted texts get another cluster here.
        """
        counts = self._select_model_words(X)
        vectors = check_prediction_vectors(self.assigner_, vectors, counts.shape[0])
        return self.assigner_.assign_clusters(counts, vectors)

    def _select_model_words(self, X: Any) -> sparse.csr_array:
        """Validate the word counts of new texts, and return the columns that the fitted model has."""
        check_is_fitted(self)
        counts = check_counts(X)
        if counts.shape[1] != self.n_features_in_:
            raise InputError(f"The model has {self.n_features_in_:,} words, but X has {counts.shape[1]:,} columns.")
        return counts[:, self.word_mask_]

    @property
    def _topic_count(self) -> int:
        return self.n_clusters or self.max_clusters

    def _find_partition(self, sample: Sample) -> Partition:
        """Run the method's algorithm on `sample`."""
        raise NotImplementedError

    def _build_assigner(self, sample: Sample, labels: Int64Array) -> Assigner:
        """Build a rule that assigns new texts to the clusters `labels`."""
        return Assigner.from_mixture(sample.counts, labels, beta=0.1)

    def _get_min_sample_size(self) -> int:
        """Return the number of distinct texts that the requested clusters need."""
        return self.n_clusters or 1

    def _validate_fit_arguments(self, counts: sparse.csr_array, vectors: Any) -> Vectors | None:
        """Validate the parameters and the input, and return `vectors` as a matrix."""
        check_parameters(self.get_params(deep=False))
        has_words = counts.sum(axis=1) > 0
        if not has_words.any():
            raise InputError("No text has a word, so there is nothing to cluster.")
        if (self.n_clusters or 0) > has_words.sum():
            raise InputError(f"{has_words.sum():,} texts with words cannot make {self.n_clusters:,} clusters.")
        if vectors is None:
            return None
        if not self.uses_text_vectors:
            raise InputError(f"{type(self).__name__} does not use text vectors. Omit them, or change --method.")
        matrix = validate_vectors(vectors, len(has_words), "The text vectors")
        if has_distinct_rows(normalize(counts[has_words])):
            check_not_constant(matrix[has_words], "The text vectors")
        return matrix

    def _resize_partition(
        self, sample: Sample, partition: Partition, cluster_count: int | None
    ) -> tuple[Int64Array, Assigner]:
        """Return labels without gaps, with exactly `cluster_count` clusters if that is given, and their assigner."""
        topics = partition.labels[sample.first_copies]
        labels = relabel_by_size(topics)
        if cluster_count and cluster_count != labels.max() + 1:
            # Merge small clusters into similar large ones, or bisect the largest.
            labels = resize_partition(sample.counts, labels, cluster_count, sample.rng)
        elif partition.assigner:
            return labels, partition.assigner.relabel_clusters(rank_clusters_by_size(topics))
        return labels, self._build_assigner(sample, labels)


def get_word_matrix(estimator: Any, sample: Sample) -> Vectors:
    """Validate the estimator's `word_vectors`, and return the row of each column of `sample.counts`."""
    source = estimator.word_vectors
    if source is None:
        raise InputError(f"{type(estimator).__name__} needs word vectors. Give --vectors FILE or --encoder NAME.")
    rows = source.matrix if isinstance(source, WordVectors) else source
    matrix = validate_vectors(rows, len(sample.word_mask), "word_vectors")[sample.word_mask]
    if not (sample.counts @ matrix.any(axis=1)).any():
        raise InputError("word_vectors: none of the texts' words has a vector.")
    check_not_constant(matrix, "The word vectors")
    return matrix


def track_sweeps(sweep_count: int, description: str, progress: bool | None) -> Iterator[int]:
    """Iterate over `range(sweep_count)` with a progress bar."""
    with open_progress_bar(progress, desc=description, total=sweep_count, unit="sweep") as advance:
        for sweep in range(sweep_count):
            yield sweep
            advance(1)
