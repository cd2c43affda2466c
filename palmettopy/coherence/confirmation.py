"""Confirmation: how strongly the word set C supports the word set S.

Direct confirmation is a formula over probabilities. Indirect confirmation compares vectors of direct values. Röder,
Both and Hinneburg (WSDM 2015) collect the formulas; the cases in which one is undefined follow Java Palmetto.

A segment is one pair (S, C) of subsets of a topic. A count below the measure's minimum count is treated as 0.
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from index_builder.errors import InputError

from ..counting.counter import BatchCounts, PairCounts
from .segmentation import Segments

Values = NDArray[np.float64]
CustomSimilarity = Callable[[Values, Values], Values]
"""A function that compares two arrays of vectors along their last axis."""

EPSILON = 1e-12
_MAX_BATCH_ELEMENTS = 1 << 20


@dataclass(frozen=True)
class Evidence:
    """The argument of a confirmation function: broadcastable arrays with an element for each segment (S, C).

    Attributes:
        a: P(S), or 0 if its count is below the minimum count.
        b: P(C), likewise.
        j: P(S ∪ C), the joint probability of all the words of both, likewise.
        pairs: The number of segments in a topic.
        counts: The counts that the probabilities come from.
        compute_union: If S or C has several words, a function that returns the probability of any word of S ∪ C.

    >>> def compute_dice(p):
    ...     return np.where(p.seen, 2 * p.j / (p.a + p.b), 0)
    >>> 0 < index.coherence(["river", "lake"], palmettopy.Measure(window=10, confirmation=compute_dice)) < 1
    True
    """

    a: Values
    b: Values
    j: Values
    pairs: int
    counts: BatchCounts | PairCounts
    compute_union: Callable[[], Values] | None = None

    @property
    def seen(self) -> NDArray[np.bool_]:
        """Where both S and C occur."""
        return (self.a > 0) & (self.b > 0)

    @property
    def conditional(self) -> Values:
        """P(S | C)."""
        return np.where(self.b > 0, self.j / self.b, 0.0)

    @property
    def conditional_on_absence(self) -> Values:
        """P(S | not C)."""
        return np.where(self.b < 1, (self.a - self.j) / (1 - self.b), 0.0)

    @property
    def either(self) -> Values:
        """P(S or C)."""
        return self.a + self.b - self.j

    @property
    def pmi(self) -> Values:
        """Pointwise mutual information (Church and Hanks, 1990)."""
        return np.log((self.j + EPSILON) / (self.a * self.b))


def _compute_fitelson(p: Evidence) -> Values:
    """Return Fitelson's (2003) measure, after Kemeny and Oppenheim's factual support."""
    present = p.conditional
    absent = p.conditional_on_absence
    return np.where((present > 0) | (absent > 0), (present - absent) / (present + absent), 0.0)


def _compute_olsson(p: Evidence) -> Values:
    """Return Olsson's (2002) measure: the probability of all the words divided by that of any."""
    union = p.compute_union() if p.compute_union else p.either
    return np.where(union > 0, p.j / union, 0.0)


def _compute_association(p: Evidence) -> Values:
    """Return the confirmation of `c_r`: a logistic function of smoothed, normalized PMI. See docs/measures.md."""
    # The count model defines co-occurrence. `capped_window` is its window size in tokens, limited to the int32 range.
    model = p.counts.model
    # One co-occurrence is counted once in each overlapping window that contains it. `total` is the number of windows.
    windows_per_document = p.counts.total / max(1, p.counts.document_count)
    multiplicity = min(model.capped_window, windows_per_document) if model.spec.has_overlapping_windows else 1
    # The smoothing term is the probability of a tenth of one co-occurrence.
    prior = multiplicity / p.counts.total / 10
    chance = p.a * p.b + prior
    max_pmi = np.log((np.sqrt(p.a * p.b) + prior) / chance)
    normalized_pmi = np.where(max_pmi > 0, np.log((p.j + prior) / chance) / max_pmi, 0.0)
    return np.where(p.seen, 1 / (1 + np.exp(2 - 16 * np.maximum(normalized_pmi, -1))), 0.0)


# An undefined formula has the value 0, which still counts in the topic's score.
CONFIRMATIONS: dict[str, Callable[[Evidence], Values]] = {
    "joint": lambda p: p.j,
    "conditional": lambda p: np.where(p.seen, p.conditional, 0.0),
    "log_conditional": lambda p: np.where(p.seen, np.log((p.j + EPSILON) / p.b), 0.0),
    "difference": lambda p: np.where(p.a > 0, p.conditional - p.a, 0.0),
    "ratio": lambda p: np.where(p.seen, p.j / (p.a * p.b), 0.0),
    "pmi": lambda p: np.where(p.seen, p.pmi, 0.0),
    # Bouma (2009).
    "npmi": lambda p: np.where(p.seen, p.pmi / -np.log(p.j + EPSILON), 0.0),
    "likelihood": lambda p: np.where(p.seen & (p.b < 1), p.conditional / (p.conditional_on_absence + EPSILON), 0.0),
    "log_likelihood": lambda p: np.where(
        p.seen & (p.b < 1), np.log((p.conditional + EPSILON) / (p.conditional_on_absence + EPSILON)), 0.0
    ),
    "fitelson": _compute_fitelson,
    "jaccard": lambda p: np.where(p.either > 0, p.j / p.either, 0.0),
    "log_jaccard": lambda p: np.where(p.either > 0, np.log((p.j + EPSILON) / p.either), 0.0),
    "olsson": _compute_olsson,
    # Shogenji (1999), in the form that Java Palmetto computes.
    "shogenji": lambda p: np.log(p.j + EPSILON) - p.pairs * np.log(p.b + EPSILON),
    "association": _compute_association,
}
# These have the same value when S and C are swapped.
SYMMETRIC_CONFIRMATIONS = ("joint", "ratio", "pmi", "npmi", "jaccard", "log_jaccard", "olsson", "association")


def _compute_overlap(u: Values, v: Values, normalizer: Values) -> Values:
    """Return Σ min(u, v) / Σ normalizer along the last axis, or 1 if the divisor is not positive."""
    divisor = normalizer.sum(axis=2)
    return np.where(divisor > 0, np.minimum(u, v).sum(axis=2) / divisor, 1.0)


_OVERLAP_SIMILARITIES: dict[str, CustomSimilarity] = {
    "dice": lambda u, v: _compute_overlap(u, v, (u + v) / 2),
    "jaccard": lambda u, v: _compute_overlap(u, v, np.maximum(u, v)),
}
# Aletras and Stevenson (IWCS 2013) compare vectors in these three ways.
SIMILARITIES = ("cosine", *_OVERLAP_SIMILARITIES)


def compute_similarities(
    similarity: str | CustomSimilarity, left: Values, right: Values, segments: Segments, zero_cosine: float
) -> Values:
    """Return the similarity of each segment's two vectors, of shape (topics, segments).

    `left` and `right` have the vectors of the sets S and C, of shape (topics, sets, n). `zero_cosine` is the cosine of
    two zero vectors. Segment i compares the vectors at the indices `segments.left[i]` and `segments.right[i]`.
    """
    if similarity == "cosine":
        products = (left @ right.mT)[:, segments.left, segments.right]
        left_norms = np.linalg.norm(left, axis=2)[:, segments.left]
        right_norms = np.linalg.norm(right, axis=2)[:, segments.right]
        undefined = np.where(left_norms + right_norms == 0, zero_cosine, 0.0)
        return np.where((left_norms > 0) & (right_norms > 0), products / (left_norms * right_norms), undefined)
    compare = similarity if callable(similarity) else _OVERLAP_SIMILARITIES[similarity]
    # The other similarities need a copy of both vectors for each segment, so segments are processed in batches.
    batch_size = max(1, _MAX_BATCH_ELEMENTS // left[:, 0].size)
    batches = []
    for start in range(0, len(segments.left), batch_size):
        u = left.take(segments.left[start : start + batch_size], axis=1)
        v = right.take(segments.right[start : start + batch_size], axis=1)
        batches.append(check_shape(compare(u, v), u.shape[:2], "similarity"))
    return np.hstack(batches)


def check_shape(values: Values, shape: tuple[int, ...], stage: str) -> Values:
    """Return a stage's `values` as floats if they have `shape`. NumPy would silently broadcast a user's scalar."""
    if np.shape(values) != shape:
        raise InputError(
            f"The {stage} function returned the shape {np.shape(values)}, where {shape} was expected. "
            "See 'Custom stages' in docs/measures.md."
        )
    return np.asarray(values, np.float64)
