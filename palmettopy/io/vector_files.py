"""Read files of word vectors and text vectors.

- GloVe: each line has a word and its numbers.
- word2vec text, and fastText's `.vec`: the same, below a line with the number of words and of dimensions.
- word2vec binary: that first line; then each word, a space, and its numbers as little-endian 32-bit floats.
- NumPy's `.npy`, for the vectors of texts.
"""

import codecs
import os
import re
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from itertools import chain
from typing import IO, Any

import numpy as np
from numpy.typing import NDArray

from index_builder.errors import InputError, MissingFileError
from index_builder.utils.tables import NUMBER

_MAX_LINE_BYTES = 1 << 20
# word2vec's first line: the number of words, and the number of dimensions.
_HEADER = re.compile(rb"\s*(\d{1,10})[ \t]+([1-9]\d{0,4})\s*")
_NUMBER = re.compile(NUMBER.encode())
_Entries = Iterator[tuple[bytes, NDArray[Any] | None]]
"""Each word of a file, with its vector if the word is requested."""


def read_word_vectors(path: str | os.PathLike[str], words: Iterable[str]) -> dict[str, NDArray[Any]]:
    """Read the vectors of `words`. If the file lists a word twice, the first entry applies."""
    from xopen import xopen

    requested = {word.encode(errors="surrogatepass"): word for word in words}
    vectors: dict[str, NDArray[Any]] = {}
    with _report_errors(path, "GloVe or word2vec vectors"), xopen(path, "rb", threads=0) as file:
        declared_count, entries = _parse_entries(file, requested)
        entry_count = 0
        for word, vector in entries:
            entry_count += 1
            if vector is not None:
                vectors.setdefault(requested[word], vector)
        if declared_count not in (None, entry_count):
            raise InputError(
                f"its header declares {declared_count:,} words, but it holds {entry_count:,}. "
                "Download or copy it again, or correct that line."
            )
    return vectors


def read_text_vectors(path: str | os.PathLike[str]) -> NDArray[Any]:
    """Read a `.npy` file. Pickled objects are rejected."""
    with _report_errors(path, "a matrix saved by numpy.save"), open(path, "rb") as file:
        return np.lib.format.read_array(file, allow_pickle=False)


@contextmanager
def _report_errors(path: object, kind: str) -> Iterator[None]:
    try:
        yield
    except FileNotFoundError:
        raise MissingFileError(f"{path}: no such file of vectors.") from None
    except Exception as error:  # Each compression library has its own error class.
        raise InputError(f"Cannot read {path} as {kind}: {error}") from error


def _parse_entries(file: IO[bytes], requested: dict[bytes, str]) -> tuple[int | None, _Entries]:
    """Return the header's word count, or None without a header, and the entries."""
    lines = enumerate(iter(lambda: file.readline(_MAX_LINE_BYTES), b""), 1)
    nonblank_lines = ((number, text) for number, line in lines if (text := line.removeprefix(codecs.BOM_UTF8)).strip())
    number, line = next(nonblank_lines, (1, b""))
    if header := _HEADER.fullmatch(line):
        declared_count, dimensions = map(int, header.groups())
        number, line = next(nonblank_lines, (number, b""))
        if not _is_text_entry(line, min(dimensions, 3)):
            return declared_count, _iter_binary_entries(line, file, dimensions, requested)
    else:
        declared_count = None
        dimensions = len(line.split()) - 1
        if not _is_text_entry(line, 1):
            raise InputError(
                f"line {number} is not a word and its numbers, separated by spaces. Give a GloVe or word2vec file in "
                "UTF-8: unpack a .zip, take fastText's .vec file, and export gensim's with save_word2vec_format."
            )
    return declared_count, _iter_text_entries(chain([(number, line)], nonblank_lines), dimensions, requested)


def _is_text_entry(line: bytes, min_value_count: int) -> bool:
    values = line.split()[1:]
    return len(values) >= min_value_count and all(map(_NUMBER.fullmatch, values))


def _iter_text_entries(lines: Iterable[tuple[int, bytes]], dimensions: int, requested: dict[bytes, str]) -> _Entries:
    for number, line in lines:
        word = line.split(None, 1)[0]
        vector = None
        # A last line without a newline is validated too, to detect a truncated file.
        if word in requested or not line.endswith(b"\n"):
            fields = line.split()
            # A few of GloVe's words hold spaces, such as "at name@domain.com".
            parts = fields[:-dimensions]
            values = fields[-dimensions:]
            if not parts or any(map(_NUMBER.fullmatch, parts[1:])) or not all(map(_NUMBER.fullmatch, values)):
                raise InputError(f"line {number:,} is not a word and {dimensions} numbers. Correct it or remove it.")
            word = b" ".join(parts)
            vector = np.array(values, float) if word in requested else None
        yield word, vector


def _iter_binary_entries(data: bytes, file: IO[bytes], dimensions: int, requested: dict[bytes, str]) -> _Entries:
    vector_bytes = 4 * dimensions
    start = 0
    while True:
        space = data.find(b" ", start)
        if 0 <= space < len(data) - vector_bytes:
            # The original tool writes a line feed after each vector, and gensim does not.
            word = data[start:space].lstrip(b"\n")
            start = space + 1 + vector_bytes
            yield word, np.frombuffer(data[space + 1 : start], "<f4") if word in requested else None
        elif len(data) - start < _MAX_LINE_BYTES and (more := file.read(_MAX_LINE_BYTES)):
            data = data[start:] + more
            start = 0
        else:
            return
