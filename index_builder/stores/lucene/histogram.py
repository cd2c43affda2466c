"""Read `NAME.histogram`: a Java-serialized `int[][]` of unordered (document length, document count) rows.

file  _STREAM_HEADER, int32 row count, rows
row   _FIRST_ROW_HEADER or, after the first row, _ROW_HEADER; int32 length, int32 document count
"""

import numpy as np

from ...jit import Int64Matrix
from .data_input import DataInput, LuceneFile

_STREAM_HEADER = bytes.fromhex("aced0005 757200035b5b49 17f7e44f198f893c 0200007870")
# The first row has the class descriptor of `int[]`, and the other rows have a back-reference to it.
_FIRST_ROW_HEADER = bytes.fromhex("757200025b49 4dba602676eab2a5 0200007870 00000002")
_ROW_HEADER = bytes.fromhex("7571007e0002 00000002")
_ROW_DTYPE = np.dtype([("header", f"S{len(_ROW_HEADER)}"), ("values", ">i4", 2)])


def read_histogram(file: LuceneFile) -> Int64Matrix:
    """Return the rows, sorted by length."""
    reader = DataInput(file)
    reader.expect_bytes(_STREAM_HEADER, "a Java int[][]")
    row_count = reader.read_int32()
    reader.expect_bytes(_FIRST_ROW_HEADER, "a Java int[]")
    body = file.data[reader.offset :]
    if len(_ROW_HEADER) + len(body) != row_count * _ROW_DTYPE.itemsize:
        raise file.make_corruption_error(f"its size does not match its row count, {row_count}")
    rows = np.frombuffer(_ROW_HEADER + body.tobytes(), _ROW_DTYPE)
    values = rows["values"].astype(np.int64)
    invalid_rows = np.flatnonzero((rows["header"] != _ROW_HEADER) | (values < 0).any(axis=1))
    if len(invalid_rows):
        raise file.make_corruption_error(f"row {invalid_rows[0] + 1} is not a length and a document count")
    return values[np.argsort(values[:, 0])]
