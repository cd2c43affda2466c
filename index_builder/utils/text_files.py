"""Read a user's file whole. Text is UTF-8, unless a byte order mark says otherwise."""

import codecs
import io
import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext

from ..errors import InputError, MissingFileError

MAX_BYTES = 100_000_000
LFS_POINTER_PREFIX = b"version https://git-lfs.github.com/spec/"
LFS_POINTER_MESSAGE = "is a Git LFS pointer, not the file itself. Fetch the file with: git lfs pull"
_COMPRESSION_MAGIC = (b"\x1f\x8b", b"BZh", b"\xfd7zXZ", b"\x28\xb5\x2f\xfd")
# UTF-32 comes first, because its little-endian mark begins with UTF-16's.
_BYTE_ORDER_MARKS: dict[str, tuple[bytes, ...]] = {
    "utf-8": (codecs.BOM_UTF8,),
    "utf-32": (codecs.BOM_UTF32_LE, codecs.BOM_UTF32_BE),
    "utf-16": (codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE),
}


@contextmanager
def prefix_errors(name: object) -> Iterator[None]:
    """Put `name`, usually a file's, before the message of any `InputError` in the block."""
    try:
        yield
    except InputError as error:
        raise InputError(f"{name}: {error}") from None


def read_input_file(path: str | os.PathLike[str], kind: str, limit: int = MAX_BYTES) -> bytes:
    """Return the decompressed content of a file, or of standard input for "-". `kind` names it in messages."""
    try:
        with nullcontext(sys.stdin.buffer) if path == "-" else open(path, "rb") as file:
            data = file.read(limit + 1)
    except FileNotFoundError:
        raise MissingFileError(f"There is no {kind} file {os.fspath(path)!r}.") from None
    except OSError as error:
        raise InputError(f"cannot read {kind} from it: {error.strerror}.") from None
    if len(data) <= limit and data.startswith(_COMPRESSION_MAGIC):
        data = _decompress(data, limit + 1)
    if len(data) > limit:
        raise InputError(f"it is larger than {limit // 10**6:,} MB, the limit for {kind}. Is it a corpus?")
    if data.startswith(LFS_POINTER_PREFIX):
        raise InputError(f"it {LFS_POINTER_MESSAGE}")
    return data


def _decompress(data: bytes, max_size: int) -> bytes:
    from xopen import xopen

    try:
        with xopen(io.BytesIO(data), "rb", threads=0) as file:
            return file.read(max_size)
    except Exception as error:  # Each compression library has its own error class.
        raise InputError(f"it is corrupt or truncated ({error}). Download or copy it again.") from None


def detect_encoding(head: bytes, default: str = "utf-8") -> str:
    """Return the encoding that the byte order mark at the start of `head` names, or else `default`."""
    return next((name for name, marks in _BYTE_ORDER_MARKS.items() if head.startswith(marks)), default)


def decode_text(content: bytes | str) -> str:
    """Return `content` as text, with line feeds for all line ends, and without byte order marks at line starts."""
    try:
        text = content if isinstance(content, str) else content.decode(detect_encoding(content))
    except UnicodeDecodeError as error:
        line = error.object.count(b"\n", 0, error.start) + 1
        raise InputError(f"line {line} is not UTF-8 text. Save the file as text or CSV in UTF-8.") from None
    if "\0" in text:
        raise InputError("it is not UTF-8 text. Save the file as text or CSV in UTF-8.")
    return text.replace("\r\n", "\n").replace("\r", "\n").removeprefix("\ufeff").replace("\n\ufeff", "\n")
