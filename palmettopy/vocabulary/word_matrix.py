"""The result type of `Index.matrix`."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..coherence.provenance import Provenance
from ..rendering.table import escape_controls


class Matrix(np.ndarray[Any, np.dtype[Any]]):
    """The result of `Index.matrix`: a NumPy array with its words and provenance.

    Indexing it and computing with it give plain arrays. In any other array made from it, the attributes are None.

    Attributes:
        words: The words of the rows and of the columns, as they were given.
        provenance: The index, the compatibility mode and the measure's settings.
        notes: Remarks and warnings, such as which words the index lacks.

    >>> matrix = index.matrix(["river", "lake"], "npmi")
    >>> matrix.shape, matrix.words, matrix.provenance.mode.name
    ((2, 2), ['river', 'lake'], '0.1.5')
    """

    words: list[str] | None = None
    provenance: Provenance | None = None
    notes: list[str] | None = None

    def __new__(cls, values: NDArray[Any], words: list[str], provenance: Provenance, notes: list[str]) -> "Matrix":
        matrix = values.view(cls)
        matrix.words = words
        matrix.provenance = provenance
        matrix.notes = notes
        return matrix

    def __getitem__(self, key: Any) -> Any:
        return np.asarray(self)[key]

    def __array_wrap__(self, array: Any, context: Any = None, return_scalar: bool = False) -> Any:
        # An in-place operation, such as `matrix += 1`, must return this object.
        return array if array is self else np.asarray(array)[()]

    def __reduce__(self) -> Any:
        return Matrix, (np.asarray(self), self.words, self.provenance, self.notes)

    def __repr__(self) -> str:
        lines = [": ".join([*self.provenance.measures, self.provenance.format_summary()])] if self.provenance else []
        return "\n".join([repr(np.asarray(self)), *map(escape_controls, lines + (self.notes or []))])
