"""Write one partition's ids, metadata and texts as the attachment that `stores.stored_documents` specifies."""

import shutil
import tempfile
import zlib
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path
from typing import IO, Any

import numpy as np

from ..corpus.blocks import Block
from ..corpus.fields import DEFAULT_ID, decode_fields
from ..corpus.options import FieldSelection
from ..jit import UInt8Array
from ..stores.page_checksums import seal_file
from ..stores.stored_documents import BLOCK_TABLE_TYPE, KIND, TOKEN_LIST_MARKER

# A block ends with the line that brings it to this many uncompressed bytes.
_BLOCK_BYTES = 1 << 16
_COMPRESSION_LEVEL = 4
_MAX_SOURCE_FIELDS = 50


@dataclass(frozen=True)
class DocumentsResult:
    """What a partition has stored."""

    entry: dict[str, Any] | None
    """The attachment's manifest entry without `first_document`, or None if there is no attachment."""
    found_fields: list[str]
    """The selected fields that occur in some record."""
    source_fields: list[str]
    """The fields of the records that lack a selected one, for an error message."""


class DocumentWriter(ExitStack):
    """A context manager that buffers each column in a temporary file, and joins them at `path`.

    A partition whose records have no fields costs nothing and writes no file, unless its text is to be stored.
    """

    def __init__(self, path: Path, selection: FieldSelection) -> None:
        super().__init__()
        self.path = path
        self._selection = selection
        self._text = self._create_column() if selection.store_text else None
        self._ids = self._create_column()
        self._metadata = {name: self._create_column() for name in selection.metadata_fields}
        self._document_count = 0
        self._values: dict[str, str] = {}
        """The fields of the current row."""
        self._found_fields: set[str] = set()
        self._source_fields: dict[str, None] = {}

    def _create_column(self) -> "_ColumnWriter":
        return _ColumnWriter(self.enter_context(tempfile.SpooledTemporaryFile(_BLOCK_BYTES, dir=str(self.path.parent))))

    def add_block(self, block: Block, is_document: UInt8Array, is_document_open: bool) -> None:
        """Store the documents of `block`, given the inverter's flags for the rows that end in it and for the rest."""
        if not (self._text or block.fields or self._values):
            self._document_count += int(np.count_nonzero(is_document))
            return
        offset = 0
        for row, is_stored in zip(block.data.split(b"\n"), [*is_document.tolist(), is_document_open], strict=True):
            # `block.fields` maps a row's byte offset in `block.data` to its encoded id and metadata.
            if offset in block.fields:
                self._start_row(block.fields[offset])
            offset += len(row) + 1
            if is_stored and self._text:
                self._text.write(row)
            # The text after the last line feed belongs to a row that continues in the next block.
            if offset <= len(block.data):
                if is_stored:
                    self._end_document(block.is_tokenized)
                self._values = {}

    def _start_row(self, fields: bytes) -> None:
        self._values, source_fields = decode_fields(fields)
        self._found_fields.update(self._values)
        if len(self._source_fields) < _MAX_SOURCE_FIELDS:
            self._source_fields |= dict.fromkeys(source_fields)

    def _end_document(self, is_tokenized: bool) -> None:
        if self._text:
            # The marker tells readers that the line is a token list, which skips the tokenizer.
            self._text.end_line(self._document_count, TOKEN_LIST_MARKER if is_tokenized else b"")
        # DEFAULT_ID is the key of the format's own id, such as an article's title.
        if document_id := self._values.get(self._selection.id_field or DEFAULT_ID, self._values.get(DEFAULT_ID)):
            self._ids.end_line(self._document_count, document_id.encode())
        for name, column in self._metadata.items():
            column.end_line(self._document_count, self._values.get(name, "").encode())
        self._document_count += 1

    def finish(self) -> DocumentsResult:
        """Write the attachment, unless it would have no document or no column."""
        entry = None
        if self._document_count and (self._text or self._ids.line_count or self._metadata):
            with self.path.open("w+b") as file:
                count = self._document_count
                entry = {
                    "kind": KIND,
                    "documents": count,
                    "id_field": self._selection.id_field,
                    "ids": self._ids.copy_to(file, count) if self._ids.line_count else None,
                    "metadata": {name: column.copy_to(file, count) for name, column in self._metadata.items()},
                    "text": self._text.copy_to(file, count) if self._text else None,
                    # This appends page checksums to the file, and returns the keys `pages` and `checksum`.
                    **seal_file(file),
                }
        return DocumentsResult(entry, sorted(self._found_fields), list(self._source_fields))


class _ColumnWriter:
    """Compresses one column into `file` as a stream, so that a line of any length needs bounded memory."""

    def __init__(self, file: IO[bytes]) -> None:
        self.line_count = 0
        self._file = file
        self._block_table = [(0, 0)]
        self._compressor: Any = None
        self._block_size = 0

    def write(self, data: bytes) -> None:
        """Append `data` to the current line."""
        if data:
            self._compressor = self._compressor or zlib.compressobj(_COMPRESSION_LEVEL)
            self._file.write(self._compressor.compress(data))
            self._block_size += len(data)

    def end_line(self, line_index: int, data: bytes) -> None:
        """End the line `line_index` with `data`. Earlier lines that were never written become empty."""
        self._pad_lines(line_index)
        self._write_lines(data + b"\n", 1)

    def copy_to(self, destination: IO[bytes], line_count: int) -> tuple[int, int]:
        """Append the column, padded to `line_count` lines, to `destination`, and return its location."""
        self._pad_lines(line_count)
        self._end_block()
        # Shape (blocks + 1, 2): each compressed block's first line and byte offset, and a last row for the end.
        table = np.array(self._block_table, BLOCK_TABLE_TYPE)
        table[:, 1] += destination.tell()
        self._file.seek(0)
        shutil.copyfileobj(self._file, destination)
        destination.write(table.tobytes())
        # The location is the table's byte offset and the number of blocks.
        return int(table[-1, 1]), len(table) - 1

    def _pad_lines(self, line_count: int) -> None:
        while self.line_count < line_count:
            count = min(line_count - self.line_count, _BLOCK_BYTES)
            self._write_lines(b"\n" * count, count)

    def _write_lines(self, data: bytes, line_count: int) -> None:
        self.write(data)
        self.line_count += line_count
        if self._block_size >= _BLOCK_BYTES:
            self._end_block()

    def _end_block(self) -> None:
        if self._compressor:
            self._file.write(self._compressor.flush())
            self._block_table.append((self.line_count, self._file.tell()))
            self._compressor = None
            self._block_size = 0
