"""Plain text, with one document in each line or in each file.

Readers yield each document as a record, which is one line of UTF-8. A long record is streamed in fragments that end
in white space.
"""

import os
import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from tempfile import SpooledTemporaryFile

from ...utils.home_directory import abbreviate_home
from ..blocks import BLOCK_BYTES
from ..fields import encode_fields
from ..records import (
    AnnotatedDocument,
    BadRecordError,
    BadRecordHandler,
    check_token_length,
    decode_record,
    encode_entries,
    find_last_token_start,
)
from ..streams import ChunkStream
from .base import LINE_END, Reader, RecordReader

_LINE_FEED = re.compile(b"\n")


@dataclass(frozen=True)
class LineReader(Reader):
    # The pattern at which the file can be split among workers.
    boundary = LINE_END

    def read_records(self, stream: ChunkStream, handler: BadRecordHandler) -> Iterator[bytes]:
        import numpy as np

        line = 1
        for chunk in stream:
            end = chunk.rfind(b"\n") + 1
            stream.unread(chunk[end:])
            lines = chunk[:end]
            try:
                lines.decode()
            except UnicodeDecodeError:
                # Decode line by line, so that `handler` reports or skips only the invalid lines.
                yield from encode_entries(enumerate(lines.splitlines(), line), decode_record, handler)
            else:
                yield lines
            # Five times as fast as `chunk.count`.
            line += int(np.count_nonzero(np.frombuffer(chunk, np.uint8) == ord("\n")))
            if end < len(chunk):
                parts = (part.removesuffix(b"\n") for part in stream.read_through(_LINE_FEED))
                yield from _read_document(parts, line, handler)
                line += 1


@dataclass(frozen=True)
class FileReader(RecordReader):
    """Reads a file as one document, whose id is its path."""

    file_name: str

    def read_records(self, stream: ChunkStream, handler: BadRecordHandler) -> Iterator[bytes]:
        if is_binary(stream.peek()):
            message = "the file is not plain text, or needs --encoding. Name the text files with a glob."
            yield handler.handle_error(1, BadRecordError(message))
        else:
            path = _format_path(self.file_name)
            directory, _, name = path.rpartition("/")
            # Only the id and the fields that the user selected are used. They precede the text, which is streamed.
            annotated = self.annotate_document(
                "", {"path": path, "directory": directory, "name": name}, default_id=path
            )
            assert isinstance(annotated, AnnotatedDocument)
            yield encode_fields(annotated.values, annotated.source_fields)
            yield from _read_document(iter(stream), 1, handler)


def _format_path(file_name: str) -> str:
    """Return `file_name` as the user gave it, but with `~` for the home directory: an index may be shared."""
    return os.fsencode(abbreviate_home(file_name)).decode(errors="replace").replace(os.sep, "/")


def is_binary(head: bytes) -> bool:
    """Return whether a file that starts with `head` is not plain text."""
    return head.startswith((b"%PDF-", b"{\\rtf")) or head.count(b"\0", 0, 512) > 2  # Text can hold a stray NUL.


def _read_document(chunks: Iterator[bytes], line: int, handler: BadRecordHandler) -> Iterator[bytes]:
    """Yield the fragments of one record. With `skip_bad`, none is yielded until all are known to be valid."""
    fragments = _iter_fragments(chunks)
    try:
        yield from _buffer_fragments(fragments) if handler.skip_bad else fragments
    except BadRecordError as error:
        yield handler.handle_error(line, error)
        # Consume the rest of the skipped document.
        for _ in chunks:
            pass


def _iter_fragments(chunks: Iterable[bytes]) -> Iterator[bytes]:
    """Validate one document's `chunks`, and split them after white space so that no token is divided."""
    buffer = b""
    line_offset = 0
    for chunk in chunks:
        check_token_length(buffer)
        # `end` is the offset after the last white space, or 0. `decode_record` only validates the UTF-8 here.
        if len(buffer) >= BLOCK_BYTES and (end := find_last_token_start(buffer, 0, len(buffer))):
            decode_record(buffer[:end], line_offset)
            yield buffer[:end].replace(b"\n", b" ")
            line_offset += buffer.count(b"\n")
            buffer = buffer[end:]
        buffer += chunk
    check_token_length(buffer)
    decode_record(buffer, line_offset)
    yield buffer.removesuffix(b"\n").replace(b"\n", b" ") + b"\n"


def _buffer_fragments(fragments: Iterable[bytes]) -> Iterator[bytes]:
    with SpooledTemporaryFile(8 * BLOCK_BYTES) as buffer:
        sizes = [buffer.write(fragment) for fragment in fragments]
        buffer.seek(0)
        yield from map(buffer.read, sizes)
