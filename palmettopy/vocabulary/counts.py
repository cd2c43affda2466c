"""The raw co-occurrence counts of one topic."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from ..coherence.provenance import IndexIdentity
from ..counting.count_models import CountModel
from ..rendering.table import Table

_MAX_PREVIEW_WORDS = 30


@dataclass(frozen=True, eq=False, repr=False)
class Counts:
    """The result of `Index.counts`: co-occurrence counts, before scoring sets those below its threshold to 0.

    Attributes:
        words: The words of the rows and of the columns.
        matrix: The joint count of each pair of words, with each word's marginal count on the diagonal.
        total: The number of documents or windows, which is the denominator of the probabilities.
        model: How co-occurrence was counted: in documents, or in windows of some size.
        identity: The index's path, fingerprint, sources and size.

    >>> counts = index.counts(["river", "lake"], "sliding", 10)
    >>> counts.matrix.shape, bool(counts.matrix[0, 1] <= counts.matrix[0, 0] <= counts.total)
    ((2, 2), True)
    """

    words: list[str]
    matrix: NDArray[np.int64]
    total: int
    model: CountModel
    identity: IndexIdentity

    @property
    def index(self) -> str:
        """The path of the index."""
        return self.identity.name

    def _build_preview_table(self) -> Table:
        words = self.words[:_MAX_PREVIEW_WORDS]
        rows = [[word, *row[: len(words)].tolist()] for word, row in zip(words, self.matrix, strict=False)]
        return Table(["", *words], rows)

    def _get_caption(self) -> str:
        caption = f"Index {self.identity}, {self.model}, total {self.total:,}"
        if len(self.words) > _MAX_PREVIEW_WORDS:
            caption += f", the first {_MAX_PREVIEW_WORDS} of {len(self.words):,} words"
        return caption

    def __repr__(self) -> str:
        return f"{self._build_preview_table().to_text()}\n{self._get_caption()}"

    def _repr_html_(self) -> str:
        return self._build_preview_table().to_html(self._get_caption())
