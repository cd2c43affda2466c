"""Corpus and term statistics that need no postings to be decoded.

`store.histogram` has a row of (length in tokens, number of documents) for each document length.
"""

from collections.abc import Sequence

import numpy as np

from index_builder.jit import Int64Array
from index_builder.stores.protocol import Store

from .count_models import CountModel
from .posting_lists import encode_terms


def count_documents(store: Store) -> int:
    """Return the number of documents in all segments."""
    return sum(segment.document_count for segment in store.segments)


def count_tokens(store: Store) -> int | None:
    """Return the number of tokens, which is the sum of the document lengths, or None without positions or lengths."""
    return int(store.histogram[:, 0] @ store.histogram[:, 1]) if store.has_positions else None


def compute_total(store: Store, model: CountModel) -> int:
    """Return the number of documents or windows: the denominator that turns `model`'s counts into probabilities."""
    # The document model has neither. `count_windows` gives what a document of each length adds to the total.
    if model.window is None or model.spec.count_windows is None:
        return count_documents(store)
    lengths, document_counts = store.histogram.T
    # The window size is unbounded, so beyond the maximum document length use Python integers, which cannot overflow.
    if model.window > model.capped_window:
        lengths = lengths.astype(object)
    return int(model.spec.count_windows(lengths, model.window) @ document_counts)


def count_occurrences(store: Store, terms: Sequence[str]) -> Int64Array:
    """Return each term's total frequency or, in an index without positions, its document frequency."""
    packed_terms = encode_terms(terms)
    per_segment = (segment.open_cursor(packed_terms, store.has_positions).posting_counts for segment in store.segments)
    return sum(per_segment, np.zeros(len(terms), np.int64))
