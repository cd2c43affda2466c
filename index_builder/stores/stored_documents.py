"""The documents' ids, metadata and texts, in attachments of the kind `documents`: one for each build partition.

An **attachment** is a file of an index other than its segments, and has an entry in the index's manifest. A **build
partition** is a consecutive range of documents that the indexer processed together.

    attachment = column, column, ...
    column     = block, block, ... │ block table

A **column** has one line of UTF-8 for each document, each ending in a line feed. An empty line is a missing value.
A **block** is a zlib stream of whole lines. The **block table** has two little-endian int64 for each block: the number
of lines before it, and its offset in the file. One more pair marks the end of the last block.

A line of the text column is the record as the indexer read it. If that was a token list, the byte FF follows it.

Beside the keys of every attachment, the manifest entry has the keys below. A column's **location** is the pair of its
block table's offset and its block count.

    first_document   the number of its first document in the index, which merging and appending keep up to date
    documents        its document count
    id_field         the field that the ids come from, or null for the format's own ids (titles or paths)
    ids, text        a location, or null if that column is not stored
    metadata         each field's location, by name

Documents that no attachment covers have no id, metadata or text.
"""

import zlib
from bisect import bisect_right
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from ..corpus.options import FieldSelection
from ..errors import InputError
from ..jit import Int32Array, Int64Matrix
from .attachments import Attachment
from .protocol import Store

KIND = "documents"
TOKEN_LIST_MARKER = b"\xff"
BLOCK_TABLE_TYPE = np.dtype("<i8")
MISSING = -1
_BLOCK_TABLE_ROW_BYTES = 2 * BLOCK_TABLE_TYPE.itemsize


@dataclass(frozen=True)
class Column:
    """A dictionary-encoded field: document i has `values[codes[i]]`, or no value if its code is `MISSING`."""

    values: list[str]
    """The distinct values, in order of first occurrence."""
    codes: Int32Array


@dataclass(frozen=True)
class StoredDocument:
    id: str | None
    metadata: dict[str, str]
    """The fields that have a value."""
    text: str | None
    """The text as it was indexed: on one line, and for a token list with its tokens joined by spaces."""
    is_tokenized: bool = False
    """Whether `text` is a token list, which skips the tokenizer."""


class StoredDocuments:
    """Reads the ids, metadata and texts of `store`. Its constructor opens no file."""

    def __init__(self, store: Store) -> None:
        self._store = store
        self._attachments = [attachment for attachment in store.attachments if attachment.entry["kind"] == KIND]
        entries = [attachment.entry for attachment in self._attachments]
        self._first_documents = [entry["first_document"] for entry in entries]
        self._id_field = next((entry["id_field"] for entry in reversed(entries) if entry["id_field"]), None)
        self.field_names: list[str] = list(dict.fromkeys(name for entry in entries for name in entry["metadata"]))
        self.has_ids = any(entry["ids"] for entry in entries)
        self.has_text = any(entry["text"] for entry in entries)

    @property
    def selection(self) -> FieldSelection:
        """The options that store the same fields for further documents."""
        return FieldSelection(self._id_field, tuple(self.field_names), self.has_text)

    def read_column(self, name: str) -> Column:
        """Return the metadata field `name` of all documents."""
        if name not in self.field_names:
            names = ", ".join(map(repr, self.field_names)) or "none"
            raise InputError(f"{self._store.name} has no metadata field {name!r}. Its fields are: {names}.")
        # Raises if the index was closed, or if its files have changed since it was opened.
        self._store.require_unchanged()
        codes = np.full(sum(segment.document_count for segment in self._store.segments), MISSING, np.int32)
        codes_by_line = {b"": MISSING}
        for attachment in self._attachments:
            start = attachment.entry["first_document"]
            for lines in _iter_blocks(attachment, attachment.entry["metadata"].get(name)):
                for line in dict.fromkeys(lines):
                    codes_by_line.setdefault(line, len(codes_by_line) - 1)
                codes[start : start + len(lines)] = np.fromiter(map(codes_by_line.__getitem__, lines), np.int32)
                start += len(lines)
        return Column([line.decode() for line in codes_by_line if line], codes)

    def read_document(self, number: int) -> StoredDocument:
        """Return what is stored for the document `number`. This decompresses one block of each column."""
        self._store.require_unchanged()
        index = bisect_right(self._first_documents, number) - 1
        if index < 0 or number >= self._first_documents[index] + self._attachments[index].entry["documents"]:
            return StoredDocument(None, {}, None)
        attachment = self._attachments[index]
        entry = attachment.entry
        locations = [entry["ids"], entry["text"], *entry["metadata"].values()]
        document_id, text, *values = _read_lines(attachment, locations, number - entry["first_document"])
        return StoredDocument(
            document_id.decode() or None,
            {name: line.decode() for name, line in zip(entry["metadata"], values, strict=True) if line},
            text.removesuffix(TOKEN_LIST_MARKER).decode() if text else None,
            text.endswith(TOKEN_LIST_MARKER),
        )


def _read_ranges(attachment: Attachment, ranges: Sequence[Sequence[int]]) -> list[bytes]:
    """Return the bytes of each range (start, stop). A remote file fetches them together."""
    attachment.file.verify_ranges(np.array(ranges, np.int64).reshape(-1, 2))
    return [attachment.file.read(start, stop).tobytes() for start, stop in ranges]


def _read_block_tables(attachment: Attachment, locations: Iterable[Sequence[int]]) -> list[Int64Matrix]:
    ranges = [(offset, offset + (block_count + 1) * _BLOCK_TABLE_ROW_BYTES) for offset, block_count in locations]
    return [np.frombuffer(data, BLOCK_TABLE_TYPE).reshape(-1, 2) for data in _read_ranges(attachment, ranges)]


def _decompress_lines(block: bytes) -> list[bytes]:
    return zlib.decompress(block).split(b"\n")[:-1]


def _read_lines(attachment: Attachment, locations: list[Sequence[int] | None], line_index: int) -> list[bytes]:
    """Return the line `line_index` of the column at each location, and an empty line where that is None."""
    ranges = []
    indices_in_blocks = []
    for table in _read_block_tables(attachment, filter(None, locations)):
        block = np.searchsorted(table[:, 0], line_index, side="right") - 1
        ranges.append(table[block : block + 2, 1].tolist())
        indices_in_blocks.append(line_index - table[block, 0])
    blocks = _read_ranges(attachment, ranges)
    lines = (_decompress_lines(block)[index] for block, index in zip(blocks, indices_in_blocks, strict=True))
    return [next(lines) if location else b"" for location in locations]


def _iter_blocks(attachment: Attachment, location: Sequence[int] | None) -> Iterator[list[bytes]]:
    """Yield the lines of each block of a column, if the attachment has that column."""
    if location:
        [table] = _read_block_tables(attachment, [location])
        yield from map(_decompress_lines, _read_ranges(attachment, list(pairwise(table[:, 1].tolist()))))
