"""Compute scores from counts, for a batch of topics of n words each.

The stages are counts → probabilities → confirmation values → aggregation. Every sum runs along the last axis of a
contiguous array. NumPy then adds each topic's values in an order that is independent of the batch, so a topic's score
is bit-identical in any batch.

A segment (S, C) is a pair of subsets of the topic, in which C confirms S. Its `Evidence` has a = P(S), b = P(C) and
j = P(S ∪ C). `counts.pairs` has the joint counts, of shape (topics, n, n), with the marginal counts on the diagonal,
and `counts.total` is their denominator. The zero rule replaces the value of words that never co-occur.
"""

import numpy as np
from numpy.typing import NDArray

from index_builder.jit import Int64Array

from ..counting.count_models import CONTEXT_WINDOW
from ..counting.counter import BatchCounts, PairCounts
from .aggregation import AGGREGATIONS, IDEMPOTENT_AGGREGATIONS
from .confirmation import CONFIRMATIONS, SYMMETRIC_CONFIRMATIONS, Evidence, Values, check_shape, compute_similarities
from .measure import Measure
from .segmentation import WordSets, segment_topic, to_bit_masks

Mask = NDArray[np.bool_]

# Under the zero rule, a pair that never co-occurs scores at most what two words of this probability would: a PMI of
# -6.8 and an NPMI of -0.25. On Wikipedia, that keeps the mean score of real topics close to the published formulas'.
_ZERO_PAIR_PROBABILITY = np.full(1, 3e-5)


@np.errstate(all="ignore")
def compute_scores(measure: Measure, counts: BatchCounts, weights: Values | None = None) -> Values:
    """Return each topic's score. `weights`, of shape (topics, n), scale the dimensions of context vectors."""
    topic_count, length, _ = counts.pairs.shape
    if counts.total <= 0 or (length < 2 and measure.segmentation != "one_set"):
        return np.full(topic_count, np.nan)
    values = np.ascontiguousarray(_confirm_segments(measure, counts, weights))
    if callable(measure.aggregation):
        return check_shape(np.array(list(map(measure.aggregation, values))), (topic_count,), "aggregation")
    return AGGREGATIONS[measure.aggregation](values)


def compute_pair_scores(measure: Measure, counts: PairCounts) -> Values:
    """Return what `compute_scores` does, for a matrix of two-word topics.

    Under most measures, such a topic's score is the confirmation of its second word by its first. That fast path skips
    segmentation and aggregation.
    """
    # Swapping S and C does not change a symmetric confirmation. An idempotent aggregation of
    # equal values is that value.
    is_symmetric = measure.segmentation == "one_one" and measure.confirmation in SYMMETRIC_CONFIRMATIONS
    has_one_value = (is_symmetric or measure.segmentation == "one_preceding") and measure.similarity is None
    if not has_one_value or measure.aggregation not in IDEMPOTENT_AGGREGATIONS or counts.total <= 0:
        return compute_scores(measure, counts.to_batch(measure.needs_subsets(2))).reshape(counts.joint.shape)

    def to_probabilities(set_counts: Int64Array, last_word_counts: Int64Array) -> Values:
        probabilities = set_counts / counts.total
        if measure.min_count:
            probabilities[(set_counts < measure.min_count) | (last_word_counts < measure.min_count)] = 0
        return probabilities

    # `first` and `second` are the marginal counts of each topic's two words, and broadcast to the shape of `joint`.
    a = to_probabilities(counts.second, counts.second)
    b = to_probabilities(counts.first, counts.first)
    j = to_probabilities(counts.joint, counts.second)
    segment_count = len(segment_topic(measure.segmentation, 2).left)
    return _confirm_directly(measure, Evidence(a, b, j, segment_count, counts))


def compute_pair_confirmations(measure: Measure, counts: BatchCounts) -> Values:
    """Return the direct confirmation of each word (row) by each word (column), of shape (topics, n, n)."""
    length = counts.pairs.shape[1]
    j = np.ascontiguousarray(np.where(is_below_min_count(measure, counts), 0.0, counts.pairs / counts.total))
    marginals = j.diagonal(axis1=1, axis2=2)
    a, b = map(np.ascontiguousarray, np.broadcast_arrays(marginals[:, :, None], marginals[:, None, :]))
    uses_all_pairs = measure.similarity or length < 2
    segment_count = length * length if uses_all_pairs else len(segment_topic(measure.segmentation, length).left)
    values = _confirm_directly(measure, Evidence(a, b, j, segment_count, counts))
    if measure.zero_rule and measure.similarity:
        # A word's value with itself is no evidence. It would give n unrelated words a C_V of 1 / √n.
        return np.where(np.count_nonzero(j, axis=2, keepdims=True) > 1, values, 0.0)
    return values


def is_below_min_count(measure: Measure, counts: BatchCounts) -> Mask:
    """Return where a word's or a pair's probability is set to 0, of shape (topics, n, n).

    As in Java Palmetto, that is where the count of the set, or of its last word alone, is below the minimum count.
    """
    is_below = counts.pairs < (measure.min_count or 0)
    if not is_below.any():
        return is_below
    positions = np.arange(is_below.shape[1])
    return is_below | is_below.diagonal(axis1=1, axis2=2)[:, np.maximum.outer(positions, positions)]


def is_order_invariant(measure: Measure) -> bool:
    """Return whether the topics (a, b) and (b, a) must have equal scores. The context model's counts can differ."""
    return (
        measure.count_model.spec.window_type != CONTEXT_WINDOW
        and measure.segmentation not in ("one_preceding", "one_succeeding")
        and not any(map(callable, (measure.segmentation, measure.similarity, measure.aggregation)))
    )


def _confirm_segments(measure: Measure, counts: BatchCounts, weights: Values | None) -> Values:
    """Return the confirmation value of each segment (S, C), of shape (topics, segments)."""
    length = counts.pairs.shape[1]
    # True for direct confirmation in which S or C has several words, so that the counts of pairs do not suffice.
    if measure.needs_subsets(length):
        return _confirm_directly(measure, _build_subset_evidence(measure, counts))
    # Segment i has S = `left_sets[left[i]]` and C = `right_sets[right[i]]`. Those sets are boolean matrices of shape
    # (sets, n). If the sets are single words, `left` and `right` are word positions.
    segments = segment_topic(measure.segmentation, length)
    direct_values = compute_pair_confirmations(measure, counts)
    if measure.similarity is None:
        return direct_values[:, segments.left, segments.right]
    vectors = direct_values**measure.gamma
    if weights is not None:
        vectors *= weights[:, None, :]
    left = _sum_vectors(segments.left_sets, vectors)
    right = _sum_vectors(segments.right_sets, vectors)
    values = compute_similarities(measure.similarity, left, right, segments, measure.zero_cosine)
    if measure.zero_rule and measure.similarity != "cosine":
        # Dice and Jaccard similarity would give a zero vector the value 1.
        values[~(left.any(axis=2)[:, segments.left] & right.any(axis=2)[:, segments.right])] = 0
    # If `gamma` takes a root of a negative value or divides by 0, the topic is NaN and not a zero vector.
    values[(np.isfinite(direct_values) & ~np.isfinite(vectors)).any(axis=(1, 2))] = np.nan
    return values


@np.errstate(all="ignore")
def _confirm_directly(measure: Measure, evidence: Evidence) -> Values:
    """Return the direct confirmation of each element of `evidence`.

    The zero rule applies here, to each element whose joint probability is 0. In a vector, it becomes 0, because equal
    negative entries would make the vectors of unrelated words parallel. Otherwise it gets a fixed low value, or its
    value with a joint count of 1 if that is lower, so that losing the last co-occurrence never raises a score.
    """
    formula = measure.confirmation if callable(measure.confirmation) else CONFIRMATIONS[measure.confirmation]
    if not measure.zero_rule:
        return check_shape(formula(evidence), evidence.j.shape, "confirmation")
    is_zero_pair = evidence.j == 0
    if not measure.similarity:
        # Raise each joint count of 0 to 1, unless a word never occurs. This overwrites `evidence.j` to save a copy.
        lower_bound = np.minimum(np.minimum(evidence.a, 1 / evidence.counts.total), evidence.b)
        np.maximum(evidence.j, lower_bound, out=evidence.j)
    values = check_shape(formula(evidence), evidence.j.shape, "confirmation")
    if measure.similarity:
        return np.where(is_zero_pair, 0.0, values)
    zero_pair = Evidence(_ZERO_PAIR_PROBABILITY, _ZERO_PAIR_PROBABILITY, np.zeros(1), evidence.pairs, evidence.counts)
    return np.fmin(values, formula(zero_pair), out=values, where=is_zero_pair)


def _sum_vectors(sets: WordSets, vectors: Values) -> Values:
    """Return the sum of the word vectors in each set. A NaN must reach only its word's sets, but 0 × NaN is NaN."""
    membership = sets.astype(float)
    is_nan = np.isnan(vectors)
    if not is_nan.any():
        return membership @ vectors
    return np.where(sets @ is_nan, np.nan, membership @ np.where(is_nan, 0.0, vectors))


def _build_subset_evidence(measure: Measure, counts: BatchCounts) -> Evidence:
    """Return the probabilities of each segment's word sets, from counts that are indexed by bit mask."""
    assert counts.subsets is not None
    length = counts.pairs.shape[1]
    # Shape (topics, 2ⁿ). Bit i of a column's index stands for word i.
    is_below = counts.subsets < (measure.min_count or 0)
    for position in range(length):
        # This range holds the sets whose last word is at `position`.
        is_below[:, 1 << position : 2 << position] |= is_below[:, [1 << position]]
    probabilities = np.where(is_below, 0.0, counts.subsets / counts.total)
    probabilities[:, 0] = 0

    segments = segment_topic(measure.segmentation, length)
    left = to_bit_masks(segments.left_sets)[segments.left]
    right = to_bit_masks(segments.right_sets)[segments.right]

    def compute_union() -> Values:
        """Return the probability of any word of S ∪ C, by inclusion–exclusion over one word at a time."""
        sums = -probabilities
        for position in range(length):
            halves = sums.reshape(len(sums), -1, 2, 1 << position)
            halves[:, :, 1] = halves[:, :, 0] - halves[:, :, 1]
        return sums.take(left | right, axis=1)

    a, b, j = (probabilities.take(masks, axis=1) for masks in (left, right, left | right))
    return Evidence(a, b, j, len(left), counts, compute_union)
