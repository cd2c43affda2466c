"""palmettopy 3.3's own score, from the words' joint document frequencies."""

import itertools
from collections.abc import Sequence

from index_builder.errors import InputError

from .io.default_index import OFFICIAL_DOCUMENT_COUNT
from .topics.words import split_plain

__all__ = ["calculate_coherence_fast"]


def calculate_coherence_fast(
    words: Sequence[str], doc_id_sets: Sequence[tuple[str, set[int]]], corpus_size: int = OFFICIAL_DOCUMENT_COUNT
) -> float:
    """Compute palmettopy 3.3's fast coherence.

    Args:
        words: The topic's words.
        doc_id_sets: The result of `Palmetto.get_df_for_words(words)`. A word without documents adds nothing.
        corpus_size: The number of documents in the index.

    Returns:
        The sum over all i ≤ j of df(i, j) × corpus_size / (df(i) × df(j)), where df is the document frequency.

    >>> calculate_coherence_fast(["a", "b"], [("a", {1, 2}), ("b", {2})], corpus_size=4)
    8.0
    """
    if len(doc_id_sets) not in (len(words), len(split_plain(" ".join(words)))):
        raise InputError(f"There are {len(words)} words but {len(doc_id_sets)} sets of documents. Give one for each.")
    return compute_coherence_from_counts(
        count_shared_documents([documents for _, documents in doc_id_sets]), corpus_size
    )


def count_shared_documents(sets: Sequence[set[int]]) -> list[list[int]]:
    """Count the documents that each word shares with itself and with each earlier word."""
    return [[len(earlier & documents) for earlier in sets[: index + 1]] for index, documents in enumerate(sets)]


def compute_coherence_from_counts(counts: Sequence[Sequence[int]], corpus_size: int) -> float:
    """Compute the fast coherence from a matrix of joint document frequencies. Only its lower triangle is read."""
    known_indices = [index for index, row in enumerate(counts) if row[index]]
    pairs = itertools.combinations_with_replacement(known_indices, 2)
    return sum((counts[j][i] * corpus_size / (counts[i][i] * counts[j][j]) for i, j in pairs), 0.0)


def __dir__() -> list[str]:
    return __all__
