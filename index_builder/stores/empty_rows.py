"""Map document numbers to input row numbers. They differ because an empty text is a row but not a document.

The optional manifest key `empty_rows` is a list of `[first_document, gaps]` pairs, one for each corpus partition that
has empty rows. `gaps` is a base64 string of zlib-compressed little-endian int32 values, one for each empty row: the
number of documents since the previous empty row, or since `first_document` for the first.
"""

import base64
import zlib
from collections.abc import Iterable

import numpy as np

from ..jit import Int64Array, UInt8Array

_GAP_TYPE = np.dtype("<i4")


class EmptyRowEncoder:
    """Encodes the `gaps` of one partition incrementally."""

    def __init__(self) -> None:
        self._compressor = zlib.compressobj()
        self._chunks: list[bytes] = []
        self._open_gap = 0
        """The number of documents since the last empty row."""
        self.last_rows: UInt8Array = np.empty(0, np.uint8)
        """The flags that were added last."""

    def add_rows(self, is_document: UInt8Array) -> None:
        """Append rows, given as one flag for each."""
        self.last_rows = is_document
        empty_rows = np.flatnonzero(is_document == 0)
        gaps = np.diff(empty_rows, prepend=-1 - self._open_gap, append=len(is_document)) - 1
        self._open_gap = int(gaps[-1])
        if len(empty_rows):
            self._chunks.append(self._compressor.compress(gaps[:-1].astype(_GAP_TYPE).tobytes()))

    def finish(self) -> str:
        """Return the encoded gaps, or an empty string if no row was empty."""
        return base64.b64encode(b"".join([*self._chunks, self._compressor.flush()])).decode() if self._chunks else ""


def convert_to_row_numbers(documents: list[Int64Array], empty_rows: Iterable[tuple[int, str]]) -> list[Int64Array]:
    """Return the input row number of each document number, given the manifest's `empty_rows`."""
    next_documents = [np.empty(0, np.int64)]
    for first_document, encoded_gaps in empty_rows:
        gaps = np.frombuffer(zlib.decompress(base64.b64decode(encoded_gaps)), _GAP_TYPE)
        next_documents.append(first_document + np.cumsum(gaps, dtype=np.int64))
    # For each empty row, the number of the first document after it.
    boundaries = np.concatenate(next_documents)
    return [numbers + np.searchsorted(boundaries, numbers, side="right") for numbers in documents]
