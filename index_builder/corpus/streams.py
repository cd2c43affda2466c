"""A file's text as a stream of chunks: decompressed, in UTF-8, with line feeds for line ends."""

import bz2
import codecs
import os
import re
import sys
from collections.abc import Callable, Iterable, Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager, nullcontext
from dataclasses import dataclass
from typing import BinaryIO

from ..errors import InputError, PalmettoError
from ..utils.text_files import detect_encoding
from .blocks import BLOCK_BYTES
from .records import normalize_newlines
from .sources import STANDARD_INPUT, CorpusFile

MAX_BOUNDARY_BYTES = 256
"""The longest match of a `boundary`, the pattern for the end of a record in a corpus format."""
# A byte that cannot be decoded becomes a surrogate, which is not valid UTF-8. It then fails later, as one bad record.
codecs.register_error("palmetto.mark", lambda error: ("\udcff", error.end))


class ChunkStream:
    """An iterator over chunks of bytes, with push-back."""

    def __init__(self, chunks: Iterable[bytes]) -> None:
        self._chunks = filter(None, chunks)
        self._pushed_back: list[bytes] = []

    def __iter__(self) -> Iterator[bytes]:
        return iter(self.read, b"")

    def read(self) -> bytes:
        """Return the next chunk, which is empty only at the end."""
        return self._pushed_back.pop() if self._pushed_back else next(self._chunks, b"")

    def unread(self, data: bytes) -> None:
        if data:
            self._pushed_back.append(data)

    def peek(self) -> bytes:
        chunk = self.read()
        self.unread(chunk)
        return chunk

    def read_through(self, boundary: re.Pattern[bytes]) -> Iterator[bytes]:
        """Yield everything up to the end of the next match of `boundary`, or of the stream."""
        tail = b""
        for chunk in self:
            data = tail + chunk
            if match := boundary.search(data):
                self.unread(data[match.end() :])
                yield data[: match.end()]
                return
            yield data[:-MAX_BOUNDARY_BYTES]
            tail = data[-MAX_BOUNDARY_BYTES:]
        yield tail


@dataclass(frozen=True)
class DecodedFile:
    """An open file's decoded text, with its compression and encoding."""

    stream: ChunkStream
    get_position: Callable[[], int]
    """Returns the number of compressed bytes read so far, or 0 for a pipe."""
    is_plain: bool
    """Whether the file is uncompressed."""
    is_bzip2: bool
    is_utf8: bool


def open_bytes(file: CorpusFile) -> AbstractContextManager[BinaryIO]:
    """Open a file as it is stored. Raise InputError if it has changed since the corpus was listed."""
    if file.path == STANDARD_INPUT:
        return nullcontext(sys.stdin.buffer)
    # A remote file downloads the bytes that each read needs.
    if file.download:
        return file.download.open()
    try:
        status = os.stat(file.path)
        if not file.is_pipe and (status.st_size, status.st_mtime_ns) != (file.size, file.mtime_ns):
            raise InputError(f"{file.name} changed while the corpus was being read. Run again once it is complete.")
        return open(file.path, "rb")
    except OSError as error:
        raise InputError(f"Cannot read {file.name}: {error.strerror}.") from error


@contextmanager
def open_text(file: CorpusFile, encoding: str) -> Iterator[DecodedFile]:
    """Open a file, decompressing it if need be. A byte order mark overrides `encoding`."""
    from xopen import xopen

    with open_bytes(file) as raw, ExitStack() as stack:
        content = xopen(raw, "rb", threads=0)
        if content is not raw:
            stack.enter_context(content)
        stream = ChunkStream(_read_chunks(content, file))
        encoding = detect_encoding(stream.peek(), encoding)
        yield DecodedFile(
            ChunkStream(
                normalize_chunks(stream if encoding == "utf-8" else _transcode_to_utf8(stream, encoding, file))
            ),
            (lambda: 0) if file.is_pipe else raw.tell,
            is_plain=content is raw,
            is_bzip2=isinstance(content, bz2.BZ2File),
            is_utf8=encoding == "utf-8",
        )


def normalize_chunks(chunks: Iterable[bytes], is_file_start: bool = True) -> Iterator[bytes]:
    """Normalize line ends to LF, also across chunks, and drop a byte order mark at the start of the file."""
    prefix_to_drop = codecs.BOM_UTF8 if is_file_start else b""
    for chunk in filter(None, chunks):
        data = chunk.removeprefix(prefix_to_drop)
        prefix_to_drop = b"\n" if chunk.endswith(b"\r") else b""
        yield normalize_newlines(data)


def make_corrupt_file_error(file: CorpusFile, cause: object) -> InputError:
    return InputError(f"{file.name} is corrupt or truncated ({cause}). Download or copy it again.")


def _read_chunks(content: BinaryIO, file: CorpusFile) -> Iterator[bytes]:
    try:
        while chunk := content.read(BLOCK_BYTES):
            yield chunk
    except (PalmettoError, MemoryError):
        raise
    except Exception as error:  # Each compression library has an error class of its own.
        raise make_corrupt_file_error(file, error) from error


def _transcode_to_utf8(chunks: Iterable[bytes], encoding: str, file: CorpusFile) -> Iterator[bytes]:
    try:
        for text in codecs.iterdecode(chunks, encoding, "palmetto.mark"):
            yield text.encode(errors="surrogatepass")
    except UnicodeError as error:
        raise InputError(f"{file.name} is not {encoding} ({error}). Try --encoding {encoding}-le.") from error
