"""Validation of the estimators' parameters, word counts and vectors."""

from collections.abc import Mapping
from numbers import Real
from typing import Any

import numpy as np
from scipy import sparse
from sklearn.preprocessing import normalize

from index_builder.errors import InputError, validate_integer

from ..io.vectors import Vectors, validate_vectors
from .assigner import Assigner

_POSITIVE_INTEGER_PARAMETERS = [
    "max_clusters",
    "n_clusters",
    "start_clusters",
    "concepts",
    "sweeps",
    "initial_sweeps",
    "passes",
    "window",
    "min_count",
]
_PARAMETER_RANGES = {
    **dict.fromkeys(["beta", "start_beta", "gamma", "variance", "prior_variance", "penalty"], (1e-6, 1e6)),
    **dict.fromkeys(["latent_share", "contribution"], (0, 1)),
    "alpha": (0, 1e6),
}


def check_parameters(parameters: Mapping[str, Any]) -> None:
    """Raise `InputError` for a value that is out of range. A name has the same range in every estimator."""
    for name, value in parameters.items():
        if name in _POSITIVE_INTEGER_PARAMETERS and not (name == "n_clusters" and value is None):
            validate_integer(name, value, 1)
        elif name in _PARAMETER_RANGES:
            minimum, maximum = _PARAMETER_RANGES[name]
            if not (isinstance(value, Real) and minimum <= float(value) <= maximum):
                raise InputError(f"{name} must be a number from {minimum:g} to {maximum:g}, not {value!r}.")


def check_counts(matrix: Any) -> sparse.csr_array:
    """Return a copy of `matrix` as integer word counts, with sorted indices and no explicit zeros."""
    try:
        counts = sparse.csr_array(matrix, dtype=float, copy=True)
    except (ValueError, TypeError):
        counts = None
    if counts is None or counts.ndim != 2:
        raise InputError("Expected word counts, a row for each text. For texts, use cluster_texts() or count_words().")
    counts.sum_duplicates()
    counts.eliminate_zeros()
    if not (counts.data == np.abs(counts.data.round())).all() or counts.data.sum() >= 2**31:
        raise InputError("Word counts must be non-negative integers with a sum below 2**31. Use counts, not TF-IDF.")
    return counts.astype(np.int64)


def check_not_constant(vectors: Vectors, name: str) -> None:
    """Raise `InputError` if `vectors` are all zero, or if those that are not all have the same direction."""
    nonzero = vectors[vectors.any(axis=1)]
    if len(nonzero) == 0 or (len(nonzero) > 1 and np.ptp(normalize(nonzero), axis=0).max() < 1e-6):
        raise InputError(
            f"{name} are constant: all {len(vectors):,} are zero or have the same direction, so they cannot separate "
            "clusters. Check how they were computed."
        )


def check_prediction_vectors(assigner: Assigner, vectors: Any, text_count: int) -> Vectors | None:
    """Return the vectors of new texts as a matrix. They must have the dimension that `assigner` was fitted with."""
    # `centre` is the mean direction of the fitted texts' vectors, and is None if the model does not use vectors.
    if assigner.centre is None:
        if vectors is not None:
            raise InputError("This model assigns texts by their words alone, so omit `vectors`.")
        return None
    if vectors is None:
        raise InputError("This model was fitted with a vector for each text, so pass `vectors` for the new texts.")
    matrix = validate_vectors(vectors, text_count, "The text vectors")
    if matrix.shape[1] != len(assigner.centre):
        raise InputError(f"The model has vectors of dimension {len(assigner.centre)}, not {matrix.shape[1]}.")
    return matrix
