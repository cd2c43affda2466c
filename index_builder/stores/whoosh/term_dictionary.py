"""Write and search a segment's term file, `.trm`, which is a Whoosh ordered hash file. Integers are big-endian.

    file        header, one record per term in byte order, 256 hash tables, their directory, a pickle,
                int64 offset per record, int64 end of the records*, page checksums*, int32 size from the pickle on
    record      int32 key size, int32 value size, uint16 field number, term, TERM_INFO
    hash table  buckets of (uint32 CRC-32 of the field number and term, int64 record offset), half of them empty
    directory   per hash table: int64 offset, int32 bucket count

Whoosh does not read the parts marked *, nor the last field of TERM_INFO. It looks terms up by hash, whereas
`look_up_terms` does a binary search over the record offsets.
"""

import pickle
import struct
import zlib
from collections.abc import Iterator
from typing import Any, BinaryIO

import numpy as np
from numpy.typing import NDArray

from ...jit import Int64Array, Int64Matrix, UInt8Array, kernel
from ...jit.bits import load_word, swap_bytes
from ...jit.byte_arrays import compare_bytes
from ..page_checksums import append_checksums, verify_range
from ..protocol import CORRUPT, OK, PackedTerms
from .files import FIELD_NAME

TERM_INFO = np.dtype(
    [
        ("is_inlined", "u1"),
        ("weight", ">f4"),
        ("document_frequency", ">u4"),
        ("min_length_byte", "u1"),
        ("max_length_byte", "u1"),
        ("max_frequency", ">f4"),
        ("first_document", ">u4"),
        ("last_document", ">u4"),
        ("postings_offset", ">i8"),
        ("postings_size", ">i4"),
        # Equal to the weight, which as a float32 is inexact above 2²⁴.
        ("total_frequency", ">i8"),
    ]
)
TERM_INFO_SIZE = TERM_INFO.itemsize
_RECORD_HEADER = struct.Struct(">iiH")
RECORD_HEADER_SIZE = _RECORD_HEADER.size
_FIELD_NUMBER = bytes(2)
# The magic number, hash type 1 (CRC-32), and unused bytes.
_FILE_HEADER = b"HSH3\x01" + bytes(8)
_TABLE_COUNT = 256
_BUCKET_SIZE = 12
_ENTRY_BATCH_SIZE = 1 << 18


class TermDictionaryWriter:
    """Writes in bounded memory, unlike Whoosh's writer: each record's (hash, offset) entry goes to `spill_file`."""

    def __init__(self, file: BinaryIO, spill_file: BinaryIO) -> None:
        self._file = file
        self._spill_file = spill_file
        self._bucket_counts = np.zeros(_TABLE_COUNT, np.int64)
        file.write(_FILE_HEADER)

    def add_terms(self, terms: PackedTerms, term_infos: NDArray[Any]) -> None:
        """Append records. `terms` must continue the byte order, and `term_infos` has the dtype TERM_INFO."""
        term_list = list(terms)
        record_sizes = np.diff(terms.offsets) + RECORD_HEADER_SIZE + TERM_INFO_SIZE
        record_offsets = self._file.tell() + np.cumsum(record_sizes) - record_sizes
        hashes = np.array([zlib.crc32(_FIELD_NUMBER + term) for term in term_list], np.int64)
        self._bucket_counts += 2 * np.bincount(hashes % _TABLE_COUNT, minlength=_TABLE_COUNT)
        self._spill_file.write(np.column_stack([hashes, record_offsets]).data)
        self._file.writelines(
            _RECORD_HEADER.pack(len(_FIELD_NUMBER) + len(term), TERM_INFO_SIZE, 0) + term + term_info
            for term, term_info in zip(term_list, term_infos.view(f"V{TERM_INFO_SIZE}").tolist(), strict=True)
        )

    def finish(self) -> dict[str, int]:
        """Write everything after the records, and return the dictionary's part of the segment's manifest entry."""
        file = self._file
        records_stop = file.tell()
        table_starts = np.cumsum([0, *self._bucket_counts])
        term_count = int(table_starts[-1]) // 2
        pass_count = min(_TABLE_COUNT, 1 + term_count // _ENTRY_BATCH_SIZE)
        for tables in np.array_split(np.arange(_TABLE_COUNT), pass_count):
            relative_starts = table_starts[tables[0] : tables[-1] + 2] - table_starts[tables[0]]
            buckets = np.zeros((relative_starts[-1], 2), np.int64)
            for entries in self._iter_spilled_entries():
                _insert_entries(entries, tables[0], relative_starts, buckets)
            file.write(_pack_columns(">u4,>i8", *buckets.T))
        file.write(_pack_columns(">i8,>i4", records_stop + _BUCKET_SIZE * table_starts[:-1], self._bucket_counts))

        pickle_offset = file.tell()
        pickle.dump({"fieldmap": {FIELD_NAME: 0}, "indextype": "q", "indexlen": term_count}, file, 2)
        record_index_offset = file.tell()
        file.writelines(entries[:, 1].astype(">i8").data for entries in self._iter_spilled_entries())
        file.write(records_stop.to_bytes(8))
        append_checksums(file)
        file.write((file.tell() - pickle_offset).to_bytes(4))
        # These keys are part of the index format.
        return {"terms": term_count, "offsets_at": record_index_offset}

    def _iter_spilled_entries(self) -> Iterator[Int64Matrix]:
        self._spill_file.seek(0)
        while batch := self._spill_file.read(16 * _ENTRY_BATCH_SIZE):
            yield np.frombuffer(batch, np.int64).reshape(-1, 2)


def _pack_columns(dtype: str, *columns: Int64Array) -> bytes:
    return np.rec.fromarrays(list(columns), dtype=dtype).tobytes()


@kernel
def _insert_entries(entries: Int64Matrix, first_table: int, table_starts: Int64Array, buckets: Int64Matrix) -> int:
    """Insert by linear probing those `entries` that belong to the hash tables from `first_table` on.

    `entries` and `buckets` have rows of (hash, record offset), with offset 0 in an empty bucket. Table
    `first_table + i` is `buckets[table_starts[i]:table_starts[i + 1]]`.
    """
    for entry in range(len(entries)):
        term_hash = entries[entry, 0]
        table = term_hash % _TABLE_COUNT - first_table
        if 0 <= table < len(table_starts) - 1:
            start = table_starts[table]
            size = table_starts[table + 1] - start
            probe = term_hash // _TABLE_COUNT
            while buckets[start + probe % size, 1]:
                probe += 1
            bucket = start + probe % size
            buckets[bucket, 0] = term_hash
            buckets[bucket, 1] = entries[entry, 1]
    return 0


@kernel
def look_up_terms(
    data: UInt8Array,
    verified_pages: UInt8Array,
    record_index_offset: int,
    record_count: int,
    term_data: UInt8Array,
    term_offsets: Int64Array,
    info_offsets: Int64Array,
) -> int:
    """Find each term by binary search over the record offsets at `record_index_offset`. Return OK or CORRUPT.

    Term i is `term_data[term_offsets[i]:term_offsets[i + 1]]`. If it is present, `info_offsets[i]` is set to the file
    offset of its TERM_INFO.
    """
    for term in range(len(info_offsets)):
        low = 0
        high = record_count
        while low < high:
            middle = (low + high) // 2
            offset = record_index_offset + 8 * middle
            # `verify_range` checks bounds and page checksums. `swap_bytes(load_word(...))` reads a big-endian int64.
            if not verify_range(data, verified_pages, offset, offset + 16):
                return CORRUPT
            start = swap_bytes(load_word(data, offset))
            stop = swap_bytes(load_word(data, offset + 8))
            if not verify_range(data, verified_pages, start, stop):
                return CORRUPT
            if stop - start < RECORD_HEADER_SIZE + TERM_INFO_SIZE:
                return CORRUPT
            pivot_size = stop - start - RECORD_HEADER_SIZE - TERM_INFO_SIZE
            term_size = term_offsets[term + 1] - term_offsets[term]
            order = compare_bytes(
                data, start + RECORD_HEADER_SIZE, pivot_size, term_data, term_offsets[term], term_size
            )
            if order == 0:
                info_offsets[term] = stop - TERM_INFO_SIZE
                break
            if order < 0:
                low = middle + 1
            else:
                high = middle
    return OK
