"""The registry of clustering methods, and the construction of an estimator from a method's name."""

from collections.abc import Iterator, Mapping
from typing import Any

from sklearn.base import clone

from index_builder.errors import InputError, make_unknown_name_error

from .base import TextClusterer
from .embedding import EmbeddingClusterer
from .gsdmm import GSDMM
from .hdp import HDP
from .latent_features import LFDMM, LFLDA
from .lctm import LCTM
from .lda import OnlineLDA
from .merged_gsdmm import MergedGSDMM
from .tolda import TOLDA
from .two_stage import TwoStage

METHODS: dict[str, type[TextClusterer]] = {
    "gsdmm-merge": MergedGSDMM,
    "gsdmm": GSDMM,
    "lda": OnlineLDA,
    "lflda": LFLDA,
    "lfdmm": LFDMM,
    "lctm": LCTM,
    "tolda": TOLDA,
    "hdp": HDP,
    "embedding": EmbeddingClusterer,
    "two-stage": TwoStage,
}
"""The estimator for each name that `cluster_texts` and `--method` take."""
_RESERVED_PARAMETERS = ("first", "second", "random_state", "progress", "word_vectors")
"""Parameters that have options of their own, and so are not settings."""


def create_estimator(
    method: Any, first: str | None, second: str | None, defaults: Mapping[str, Any], settings: Mapping[str, Any]
) -> TextClusterer:
    """Return a new estimator with `settings`: a clone of `method`, or for a name, its class with `defaults`."""

    def create_by_name(name: str) -> TextClusterer:
        if name not in METHODS:
            raise make_unknown_name_error("clustering method", name, METHODS)
        return METHODS[name](**defaults)

    if not isinstance(method, str | TextClusterer):
        raise InputError(f"A method is a name or an estimator of palmettopy.clustering, not {type(method).__name__}.")
    estimator = create_by_name(method) if isinstance(method, str) else clone(method)
    if isinstance(method, str) and isinstance(estimator, TwoStage):
        estimator.first = create_by_name(first or "gsdmm")
        estimator.second = create_by_name(second or "lda")
    elif first or second:
        raise InputError("Only --method two-stage has a --first and a --second stage.")
    valid_names = [name for name in estimator.get_params() if not name.endswith(_RESERVED_PARAMETERS)]
    for name in settings.keys() - valid_names:
        raise make_unknown_name_error(f"setting of {type(estimator).__name__}", name, valid_names)
    return estimator.set_params(**settings)


def find_stages_without_word_vectors(estimator: Any) -> Iterator[Any]:
    """Yield `estimator`, or its stages, if they need word vectors and have none."""
    if isinstance(estimator, TwoStage):
        yield from find_stages_without_word_vectors(estimator.first)
        yield from find_stages_without_word_vectors(estimator.second)
    # Only estimators that need word vectors have this parameter, and it is None until they are given.
    elif getattr(estimator, "word_vectors", False) is None:
        yield estimator
