"""Load word vectors and text vectors from a file, a mapping, an array or an encoder.

An encoder is any object whose `encode(texts)` returns a row of numbers for each text.
"""

import os
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from index_builder.errors import InputError, import_extra
from index_builder.utils.tables import is_data_frame, wrap_frame

from ..topics.arrays import get_row_labels, unwrap_array
from .vector_files import read_text_vectors, read_word_vectors

Vectors = NDArray[np.float32]


@dataclass(frozen=True, eq=False)
class WordVectors:
    """The vectors of the requested words."""

    words: list[str]
    matrix: Vectors
    """A row for each word, in the same order. A word without a vector has a row of zeros."""

    @property
    def has_vector(self) -> NDArray[np.bool_]:
        """For each word, whether it has a vector."""
        return np.asarray(self.matrix.any(axis=1))

    @property
    def missing(self) -> list[str]:
        """The words that have no vector."""
        return [self.words[row] for row in np.flatnonzero(~self.has_vector)]


def word_vectors(source: Any, words: Iterable[str]) -> WordVectors:
    """Look up the vectors of some words. Words must match exactly, letter case included.

    Args:
        source: The path of a GloVe or word2vec file (text or binary, compressed or not), gensim's `KeyedVectors` or a
            model that has them, a mapping from words to vectors, a data frame, or an encoder from `load_encoder`.
        words: The words to look up. Only their vectors are kept from a file.

    Returns:
        A row for each word, and which words have no vector. It is an error if none has one.

    >>> vectors = word_vectors({"river": [1, 0], "lake": [0.5, 0.5]}, ["lake", "xqzt"])
    >>> vectors.matrix.tolist(), vectors.missing
    ([[0.5, 0.5], [0.0, 0.0]], ['xqzt'])
    """
    words = list(words)
    name = "The word vectors"
    if isinstance(source, str | os.PathLike):
        name = os.fspath(source)
        source = read_word_vectors(source, words)
    elif is_data_frame(source):
        source = _select_frame_vectors(source, set(words))
    elif hasattr(source, "encode"):
        source = dict(zip(words, load_text_vectors(source, words), strict=True))
    source = getattr(source, "wv", source)
    if isinstance(source, Sequence | np.ndarray) or not hasattr(source, "__getitem__"):
        raise InputError(
            f"Word vectors are a file, KeyedVectors, a mapping, a frame or an encoder, not {type(source).__name__}."
        )
    rows = [row for row, word in enumerate(words) if word in source]
    if not rows:
        raise InputError(
            f"{name}: none of the words has a vector, such as {', '.join(map(repr, words[:3]))}. "
            "The vectors must be of the same language, letter case and word forms."
        )
    row_vectors = validate_vectors([source[words[row]] for row in rows], len(rows), name)
    matrix = np.zeros((len(words), row_vectors.shape[1]), np.float32)
    matrix[rows] = row_vectors
    return WordVectors(words, matrix)


def _select_frame_vectors(source: Any, words: set[str]) -> dict[str, Any]:
    """Return the vectors of `words`, which are in the frame's only text column, in its index or in its header."""
    frame = wrap_frame(source)
    text_columns = [name for name, dtype in frame.schema.items() if not dtype.is_numeric()]
    row_labels = get_row_labels(source) or []
    if len(text_columns) == 1:
        row_labels = frame.get_column(text_columns[0]).to_list()
        frame = frame.drop(text_columns)
    elif len(words.intersection(frame.columns)) > len(words.intersection(row_labels)):
        return {word: frame.get_column(word).to_numpy() for word in words.intersection(frame.columns)}
    return {word: row for word, row in zip(row_labels, frame.to_numpy(), strict=False) if word in words}


def load_text_vectors(source: Any, texts: Sequence[str]) -> Vectors:
    """Return a vector for each text.

    Args:
        source: An encoder; or the vectors themselves, as an array or a `.npy` file with a row for each text.
        texts: The texts, as they were written.

    >>> class LengthEncoder:
    ...     def encode(self, texts):
    ...         return [[len(text), text.count(" ")] for text in texts]
    >>> load_text_vectors(LengthEncoder(), ["a river", "lake"]).tolist()
    [[7.0, 1.0], [4.0, 0.0]]
    """
    if isinstance(source, str | os.PathLike):
        return validate_vectors(read_text_vectors(source), len(texts), os.fspath(source))
    if hasattr(source, "encode"):
        return validate_vectors(source.encode(list(texts)), len(texts), "The encoder's output")
    return validate_vectors(source, len(texts), "The vectors")


def load_encoder(model: Any, *, download: bool = True) -> Any:
    """Load a sentence-transformers model, which needs the extra `encoder`.

    Args:
        model: The model's directory, or its name on Hugging Face, from where it is downloaded on first use. Code that
            comes with a model is never run. An object that is an encoder already is returned as it is.
        download: If false, only a model that is on this machine is loaded.

    Returns:
        An encoder.
    """
    if not isinstance(model, str | os.PathLike):
        if not hasattr(model, "encode"):
            raise InputError(f"An encoder is a model's name or path, or has encode(texts): {type(model).__name__}.")
        return model
    library = import_extra("sentence_transformers", "encoder")
    try:
        return library.SentenceTransformer(os.fspath(model), trust_remote_code=False, local_files_only=not download)
    except Exception as error:  # The hub, the file formats and PyTorch each have error classes of their own.
        cause = str(error).strip().partition("\n")[0]
        raise InputError(
            f"Cannot load the encoder {os.fspath(model)}: {cause}\n"
            "Give --encoder a sentence-transformers model, such as sentence-transformers/all-MiniLM-L6-v2, or a path."
        ) from error


def validate_vectors(rows: Any, row_count: int, name: str) -> Vectors:
    """Return `rows` as a float32 matrix of `row_count` rows of finite numbers. Errors begin with `name`."""
    try:
        with np.errstate(over="ignore"):
            matrix = np.asarray(wrap_frame(rows).to_numpy() if is_data_frame(rows) else unwrap_array(rows), np.float32)
    except (ValueError, TypeError):
        raise InputError(f"{name}: every vector must be a row of numbers, and all of the same length.") from None
    if matrix.ndim != 2 or len(matrix) != row_count or not matrix.shape[1]:
        raise InputError(f"{name}: expected {row_count:,} rows of numbers, but found the shape {matrix.shape}.")
    if not (is_finite := np.isfinite(matrix).all(axis=1)).all():
        raise InputError(f"{name}: vector {is_finite.argmin() + 1:,} has a value that is not a finite number.")
    return matrix
