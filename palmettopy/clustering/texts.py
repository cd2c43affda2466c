"""Convert a corpus to the estimators' input: word counts, and a vector for each text.

A `Block` is a batch of texts in UTF-8, one per line. In it, `INNER_SPACE` stands for a space within a token. An
`Analysis` is a tokenizer and its token filters, like Lucene's `Analyzer`.
"""

import os
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import batched, chain
from typing import Any

import numpy as np
from scipy import sparse
from sklearn.feature_extraction.text import CountVectorizer

from index_builder.analysis import Analysis
from index_builder.analysis.stopwords import detect_stopword_language
from index_builder.corpus import Corpus
from index_builder.corpus.blocks import INNER_SPACE, Block
from index_builder.errors import InputError
from index_builder.indexer.tokenization import tokenize_corpus
from index_builder.utils.progress import open_progress_bar

from ..io.vectors import Vectors, load_text_vectors
from ..io.vectors import word_vectors as word_vectors

_ENCODER_BATCH_SIZE = 2048


@dataclass(frozen=True, eq=False)
class TermCounts:
    """A document-term matrix with a row for each record of a corpus, empty ones included."""

    matrix: sparse.csr_array
    terms: list[str]
    """The term of each column, as an index with the same analysis stores it."""
    words: list[str]
    """The terms as users read them: a stem is replaced by its most frequent word."""


def count_words(
    texts: Any, *, format: str | None = None, field: str | None = None, encoding: str | None = None, **settings: Any
) -> tuple[sparse.csr_array, list[str]]:
    """Count each text's words, for the estimators.

    Args:
        texts: A corpus, as `build_index` takes it: files, texts or lists of tokens.
        format: The corpus format. This, `field` and `encoding` are as for `build_index`.
        **settings: The analysis options of `build_index`, such as `stopwords` and `stem`.

    Returns:
        A sparse matrix with a row for each text, empty ones too, and the word of each column. A stem is given as its
        most frequent word.

    >>> counts, words = count_words(["The river, the lake", "A lake"], stopwords="en")
    >>> counts.toarray().tolist(), words
    ([[1, 1], [1, 0]], ['lake', 'river'])
    """
    counts = count_terms(Corpus(texts, format, field, encoding).iter_blocks(), Analysis.from_options(**settings))
    return counts.matrix, counts.words


def count_terms(blocks: Iterable[Block], analysis: Analysis) -> TermCounts:
    """Count the terms that an index with `analysis` would hold."""
    documents = tokenize_corpus(blocks, analysis)
    if not any(documents):
        raise InputError("No text has a word, so there is nothing to cluster. Check the input and --stopwords.")
    vectorizer = CountVectorizer(analyzer=list)
    matrix = sparse.csr_array(vectorizer.fit_transform(documents))
    words = vectorizer.get_feature_names_out().tolist()
    # `tokenize_corpus` represents each term by one word, so the words and their terms correspond one to one.
    # `reduce_words` applies the stop word, lemma and stem filters to each line.
    terms = analysis.reduce_words("\n".join(words).replace(" ", INNER_SPACE)).split("\n")
    return TermCounts(matrix, terms, words if analysis.stem else [term.replace(INNER_SPACE, " ") for term in terms])


def detect_language(blocks: Iterable[Block], tokenizer: str) -> str | None:
    """Return the language whose built-in stop words are frequent in the distinct texts, if there is one."""
    documents = set(map(tuple, tokenize_corpus(blocks, Analysis(tokenizer))))
    return detect_stopword_language(Counter(chain.from_iterable(documents)))


def decode_texts(blocks: Iterable[Block]) -> list[str]:
    """Return each record as it was written. A token list is joined by spaces."""
    return "".join(block.data.decode().replace(INNER_SPACE, " ") for block in blocks).split("\n")[:-1]


def encode_texts(encoder: Any, texts: Sequence[str], progress: bool | None) -> Vectors:
    """Return a vector for each text. Copies are encoded once, since an encoder's rounding depends on the batch."""
    vectors: dict[str, Vectors] = {}
    distinct_texts = dict.fromkeys(texts)
    with open_progress_bar(progress, desc="Encoding", total=len(distinct_texts), unit="text") as advance:
        for batch in batched(distinct_texts, _ENCODER_BATCH_SIZE, strict=False):
            vectors.update(zip(batch, load_text_vectors(encoder, batch), strict=True))
            advance(len(batch))
    return np.array([vectors[text] for text in texts])


def sum_word_vectors(counts: sparse.csr_array, word_matrix: Vectors) -> Vectors:
    """Return the sum of each text's word vectors, which has the direction of their mean, or zero if it has none."""
    return counts.astype(np.float32) @ word_matrix


def is_text_matrix(source: Any) -> bool:
    """Return whether the argument `vectors` has a row for each text, rather than the vectors of words."""
    if isinstance(source, str | os.PathLike):
        return os.fspath(source).lower().endswith(".npy")
    return isinstance(source, Sequence) or hasattr(source, "shape")
