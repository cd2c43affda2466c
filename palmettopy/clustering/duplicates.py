"""Detection of exact and near-duplicate texts, such as retweets and spam.

The models assume independent texts. Copies of one text form a cluster of their own, and distort the word statistics
and the choice of the number of clusters. So a model is fitted on one representative of each group of duplicates.

`counts` is (texts, words), and `vectors` is (texts, dimensions). The label `NO_CLUSTER` is -1.
"""

import itertools
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from scipy import sparse
from sklearn.preprocessing import normalize

from index_builder.jit import Int64Array, kernel

from ..io.vectors import Vectors
from .assigner import center_vectors, compute_idf, compute_mean_direction, compute_tfidf
from .partitions import NO_CLUSTER, build_membership
from .sampling import expand_tokens

_MIN_JACCARD = 0.6
"""The similarity from which texts can be near duplicates. A false match only shrinks the training sample."""
_MIN_MEAN_COSINE = 0.5
"""The similarity that a group's vectors must have with that of its representative."""
_LARGE_GROUP_SIZE = 20
_MAX_OUTLIER_COSINE = 0.1
"""A mass duplicate with a lower TF-IDF cosine to its cluster is an outlier."""
_MAX_CANDIDATES = 500
"""Comparisons per text, which keeps the search linear in the number of texts."""
_MIN_SAMPLE_SIZE = 60


@dataclass(frozen=True, eq=False)
class Duplicates:
    """The groups of duplicates among the texts. Each array has an entry for each text."""

    is_usable: NDArray[np.bool_]
    """False for a text without words, and for a mass duplicate that shares no word with another text."""
    first_copies: Int64Array
    """The first row with the same counts and vector."""
    representatives: Int64Array
    """The row that represents the text's group of exact and near duplicates."""

    def select_training_rows(self, min_group_count: int) -> Int64Array:
        """Return the sorted rows to fit on: one of each usable group, or several if there are very few groups.

        With fewer than `min_group_count` groups of near duplicates, only exact duplicates are grouped.
        """
        rows = np.flatnonzero(self.is_usable)
        groups = self.representatives[rows]
        if len(set(groups)) < min_group_count:
            groups = self.first_copies[rows]
        # In a sample of a few texts, a model's priors outweigh the data, and unrelated texts share a cluster.
        rows_per_group = max(_MIN_SAMPLE_SIZE // len(set(groups)), 1)
        # Within a group, the representative comes first and exact copies come last.
        order = np.lexsort((self.first_copies[rows] != rows, groups != rows, groups))
        return np.sort(rows[order[_rank_within_runs(groups[order]) < rows_per_group]])

    def propagate_labels(
        self, training_rows: Int64Array, training_labels: Int64Array, predicted: Int64Array
    ) -> Int64Array:
        """Return the labels of all texts, given the fitted model's prediction for each.

        An exact duplicate gets the label of its first copy. A near duplicate gets that of its representative, unless
        `predicted` differs for the two; then it gets its own prediction.
        """
        labels = np.full(len(predicted), NO_CLUSTER)
        labels[training_rows] = training_labels
        labels = np.where(predicted == predicted[self.representatives], labels[self.representatives], predicted)
        labels[training_rows] = training_labels
        return labels[self.first_copies]

    def unassign_outliers(self, training_rows: Int64Array, labels: Int64Array, counts: sparse.csr_array) -> Int64Array:
        """Return `labels` with -1 for each mass duplicate, such as spam, that is unlike its cluster's other texts.

        `labels` and `counts` have an entry for each of `training_rows`.
        """
        is_mass_duplicate = _find_mass_duplicates(self.representatives)[training_rows]
        rows = np.flatnonzero(is_mass_duplicate)
        tfidf = compute_tfidf(counts, compute_idf(counts))
        # `build_membership` gives the (clusters, texts) indicator matrix, and `tfidf` has rows of length 1.
        centroids = normalize(build_membership(labels) @ (tfidf * ~is_mass_duplicate[:, None]))[labels[rows]]
        is_outlier = centroids.multiply(tfidf[rows]).sum(axis=1) < _MAX_OUTLIER_COSINE
        labels = labels.copy()
        # A cluster without other texts has a zero centroid, and is kept.
        labels[rows[is_outlier & (centroids.sum(axis=1) > 0)]] = NO_CLUSTER
        return labels


def find_duplicates(counts: sparse.csr_array, vectors: Vectors | None) -> Duplicates:
    """Group the rows of `counts`, which has sorted indices. If there are `vectors`, they must be similar too."""
    first_rows: dict[tuple[bytes, bytes, int], int] = {}
    first_copies = np.empty(counts.shape[0], np.int64)
    for row, (start, end) in enumerate(itertools.pairwise(counts.indptr.tolist())):
        vector_hash = 0 if vectors is None else hash(vectors[row].tobytes())
        key = (counts.indices[start:end].tobytes(), counts.data[start:end].tobytes(), vector_hash)
        first_copies[row] = first_rows.setdefault(key, row)
    # A placeholder such as `[deleted]` is excluded before the search, so the fit is exactly that of the other texts.
    is_shared_word = (counts[np.unique(first_copies)] > 0).sum(axis=0) > 1
    is_placeholder = _find_mass_duplicates(first_copies) & (counts @ is_shared_word == 0)
    is_usable = (counts.sum(axis=1) > 0) & ~is_placeholder
    rows = np.unique(first_copies[is_usable])
    leaders = _drop_chance_matches(_find_leaders(counts[rows]), counts[rows])
    if vectors is not None:
        leaders = _split_dissimilar_groups(leaders, vectors[rows])
    representatives = first_copies.copy()
    representatives[rows] = rows[leaders]
    return Duplicates(is_usable, first_copies, representatives[first_copies])


def _find_mass_duplicates(groups: Int64Array) -> NDArray[np.bool_]:
    """Return whether each text's group has at least 1% of the texts, and 20 times the median group's size."""
    sizes = np.bincount(groups)
    return sizes[groups] >= max(len(groups) / 100, _LARGE_GROUP_SIZE * np.median(sizes[sizes > 0]))


def _find_leaders(counts: sparse.csr_array) -> Int64Array:
    """Return each row's leader, by the Jaccard similarity of the rows' multisets of words.

    Words that occur in one row only, such as user names and links, are ignored. Rows with fewer of them lead.
    """
    is_unique_word = np.bincount(counts.indices, minlength=counts.shape[1]) == 1
    order = np.argsort(counts @ is_unique_word, kind="stable")
    # One item for each token, sorted by text and then by word.
    text_ids, word_ids = expand_tokens(counts[:, ~is_unique_word])
    # A multiset becomes a set of (word, occurrence number) pairs. These elements are numbered from the rarest.
    occurrence_numbers = _rank_within_runs(text_ids * counts.shape[1] + word_ids)
    _, elements, frequencies = np.unique(
        occurrence_numbers * counts.shape[1] + word_ids, return_inverse=True, return_counts=True
    )
    elements = np.argsort(np.argsort(frequencies, kind="stable"))[elements]
    elements = elements[np.lexsort((elements, text_ids))]
    offsets = np.searchsorted(text_ids, np.arange(len(order) + 1))
    leaders = np.arange(len(order))
    list_heads = np.full(len(frequencies), -1)
    list_links = np.empty_like(elements)
    last_text_ids = np.full(len(frequencies), -1)
    _assign_leaders(offsets, elements, text_ids, order, _MIN_JACCARD, leaders, list_heads, list_links, last_text_ids)
    return leaders


@kernel
def _assign_leaders(
    offsets: Int64Array,
    elements: Int64Array,
    text_ids: Int64Array,
    order: Int64Array,
    min_jaccard: float,
    leaders: Int64Array,
    list_heads: Int64Array,
    list_links: Int64Array,
    last_text_ids: Int64Array,
) -> int:
    """Leader clustering (Hartigan, 1975) of sets, with the prefix filter (Chaudhuri, Ganti and Kaushik, 2006).

    In `order`, each text joins the most similar leader that reaches `min_jaccard`, or else becomes a leader. Two sets
    that are so similar share an element in their prefixes, so only the leaders' prefixes are indexed.

    Text t has the ascending `elements[offsets[t]:offsets[t + 1]]`; `text_ids` gives each position's text. `leaders`
    (texts,) starts as the identity. The inverted index is a linked list of positions for each element: `list_heads`
    (elements,), initially -1, and `list_links` (positions,). `last_text_ids` (elements,), initially -1, marks the
    elements of the current text.
    """
    for text in order:
        start = offsets[text]
        end = offsets[text + 1]
        prefix_end = min(end - int((end - start) * min_jaccard) + 1, end)
        for position in range(start, end):
            last_text_ids[elements[position]] = text
        best_similarity = min_jaccard - 1e-9
        candidate_count = 0
        for position in range(start, prefix_end):
            posting = list_heads[elements[position]]
            while posting >= 0 and candidate_count < _MAX_CANDIDATES:
                leader = text_ids[posting]
                overlap = 0
                for element in elements[offsets[leader] : offsets[leader + 1]]:
                    overlap += last_text_ids[element] == text
                similarity = overlap / (end - start + offsets[leader + 1] - offsets[leader] - overlap)
                if similarity > best_similarity:
                    best_similarity = similarity
                    leaders[text] = leader
                posting = list_links[posting]
                candidate_count += 1
        if leaders[text] == text:
            for position in range(start, prefix_end):
                list_links[position] = list_heads[elements[position]]
                list_heads[elements[position]] = position
    return 0


def _drop_chance_matches(leaders: Int64Array, counts: sparse.csr_array) -> Int64Array:
    """Make a text its own leader if it shares only common words with its leader, and their group is small.

    Short texts on one subject often have most of their words in common, and the models need them all. A match is kept
    if the product of the shared words' document frequencies, as fractions of the N texts, is at most 1 / N².
    """
    # `compute_idf` gives log((N + 2) / (document frequency + 1)) for each word.
    shared_idf = (counts.multiply(counts[leaders]) > 0) @ compute_idf(counts)
    is_duplicate = (shared_idf >= 2 * np.log(len(leaders))) | (np.bincount(leaders)[leaders] >= _LARGE_GROUP_SIZE)
    return np.where(is_duplicate, leaders, np.arange(len(leaders)))


def _split_dissimilar_groups(leaders: Int64Array, vectors: Vectors) -> Int64Array:
    """Make every text its own leader in groups whose vectors disagree, as with the placeholders `doc 1`, `doc 2`."""
    rows = np.arange(len(leaders))
    # Unit vectors after subtracting the leaders' mean direction, so their dot products are cosines.
    directions = center_vectors(vectors, compute_mean_direction(vectors[leaders == rows]))
    margins = np.vecdot(directions, directions[leaders]) - _MIN_MEAN_COSINE
    is_dissimilar = np.bincount(leaders, margins * (leaders != rows)) < 0
    return np.where(is_dissimilar[leaders], rows, leaders)


def _rank_within_runs(sorted_values: Int64Array) -> Int64Array:
    """Return each entry's index within its run of equal values."""
    return np.arange(len(sorted_values)) - np.searchsorted(sorted_values, sorted_values)
