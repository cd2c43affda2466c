"""Topics from a topic-word matrix, which has a row for each topic and a column for each word."""

import re
from collections.abc import Iterable, KeysView, Mapping, ValuesView
from numbers import Number
from typing import Any, NamedTuple

from index_builder.errors import InputError
from index_builder.utils.tables import is_data_frame

from .arrays import get_row_labels, is_tensor, unwrap_array
from .collection import Topics
from .words import extract_words

# Row and column names that pandas, Polars, R and scikit-learn generate, such as 0, "V1" and "truncatedsvd0".
_GENERATED_NAME = re.compile(
    r"(?:x|v|col|column|feature|topic|cluster|component|pca|truncatedsvd|nmf|latentdirichletallocation|umap)?"
    r"[ _#.-]*\d+",
    re.IGNORECASE,
)


class TopicWordMatrix(NamedTuple):
    """Dense, sparse or tensor `weights`, with what their source knows about the rows and columns."""

    description: str
    """Names the source in `Topics.read_as`, which tells the user how the topics were read."""
    weights: Any
    vocabulary: Any = None
    topic_ids: Iterable[object] | None = None

    def rank_words(self, default_vocabulary: Any, topn: int) -> Topics:
        """Return each row's `topn` words by descending weight. Ties go to the earlier column.

        `default_vocabulary` applies only if the matrix has none, because one `vocabulary=` may serve several models.
        """
        import numpy as np

        is_sparse = hasattr(self.weights, "tocsr")
        try:
            matrix: Any = self.weights.tocsr() if is_sparse else np.asarray(unwrap_array(self.weights), float)
        except ValueError:
            raise InputError("the rows of the matrix must be numbers, and of equal length.") from None
        if matrix.ndim != 2:
            raise InputError(f"expected a matrix with a row for each topic, found the shape {matrix.shape}.")
        words = list_vocabulary_words(default_vocabulary if self.vocabulary is None else self.vocabulary)
        row_count, column_count = matrix.shape
        if column_count != len(words):
            hint = "Transpose it." if row_count == len(words) else "Pass the vocabulary that it was fitted on."
            raise InputError(
                f"the matrix has {column_count:,} columns, and the vocabulary {len(words):,} words. {hint}"
            )
        word_lists = []
        for row in range(row_count):
            weights = matrix[[row]].toarray()[0].astype(float) if is_sparse else matrix[row]
            if np.isnan(weights).any():
                raise InputError(f"topic {row} has weights that are NaN. Did the training diverge?")
            columns = np.argsort(-weights, kind="stable")
            columns = columns[weights[columns] != 0][:topn]  # A weight of 0 is padding.
            # `extract_words` strips white space from the words, and drops empty ones.
            word_lists.append(extract_words([words[column] for column in columns]))
        ids = None if self.topic_ids is None else map(str, self.topic_ids)
        origin = "the given" if self.vocabulary is None else "its own"
        return Topics(word_lists, ids, read_as=f"{self.description}, with {origin} vocabulary")


def is_matrix(data: Any) -> bool:
    """Return whether `data` holds only numbers: an array, a sparse matrix, a tensor, or a list of rows of numbers."""
    if isinstance(data, list | tuple):
        data = data[0] if data else None
        if isinstance(data, list | tuple):
            return bool(data) and all(isinstance(cell, Number) for cell in data)
    return is_tensor(data) or getattr(getattr(data, "dtype", None), "kind", "O") in "fiu"


def is_vocabulary(names: Any) -> bool:
    """Return whether these row or column `names` are words, rather than None or generated names."""
    return names is not None and not all(_GENERATED_NAME.fullmatch(str(name)) for name in names)


def list_vocabulary_words(vocabulary: Any) -> list[str]:
    """List the words in column order, from a sequence, a dict in either direction, a vectorizer or a `Dictionary`."""
    if is_data_frame(vocabulary):
        raise InputError("vocabulary= is a data frame. Pass its column of words.")
    if hasattr(vocabulary, "get_feature_names_out"):
        try:
            names = vocabulary.get_feature_names_out()
        except AttributeError as error:  # The base class of scikit-learn's NotFittedError.
            raise InputError(f"the vectorizer gives no words: {error}") from None
        if not hasattr(vocabulary, "vocabulary_") and not is_vocabulary(names):
            raise InputError(f"the vocabulary has names such as {names[0]!r}, not words. Pass the whole Pipeline.")
        vocabulary = names
    if _has_permuted_ids(vocabulary):
        raise InputError("the words are not in the order of their ids. Pass a dict to use the ids, or else a list.")
    vocabulary = getattr(vocabulary, "token2id", None) or unwrap_array(vocabulary)
    if isinstance(vocabulary, Mapping):
        word_count = len(vocabulary)
        if isinstance(next(iter(vocabulary), None), str):
            vocabulary = {column: word for word, column in vocabulary.items()}
        if vocabulary.keys() != set(range(word_count)):
            raise InputError("the vocabulary must number its words 0, 1, 2 ... as the columns are.")
        vocabulary = [vocabulary[column] for column in range(word_count)]
    if isinstance(vocabulary, Iterable) and not isinstance(vocabulary, str | set | frozenset):
        words = list(vocabulary)
        if all(isinstance(word, str) for word in words):
            return words
    raise InputError(
        "weights need their words. Pass vocabulary=: a list in column order, a dict, "
        "a fitted vectorizer or a gensim Dictionary."
    )


def _has_permuted_ids(words: Any) -> bool:
    """Return whether a series' index, or the other side of a dict view, is 0, 1, 2 ... in another order."""
    ids = get_row_labels(words) or []
    if isinstance(words, KeysView | ValuesView) and hasattr(words, "mapping"):
        ids = list(words.mapping.values() if isinstance(words, KeysView) else words.mapping)
    positions = list(range(len(ids)))
    return ids != positions and set(ids) == set(positions)
