"""List an index's terms by descending frequency.

A term's count is its number of occurrences, and `documents` is its document frequency.
"""

import math
from numbers import Integral, Real
from typing import NamedTuple

import numpy as np

from index_builder.corpus.blocks import INNER_SPACE
from index_builder.errors import InputError, validate_integer
from index_builder.jit import Int64Array
from index_builder.stores.protocol import PackedTerms, Store

from ..coherence.lookup import get_analysis
from ..coherence.provenance import IndexIdentity
from ..counting.count_models import Phrase
from ..counting.term_frequencies import count_document_frequencies, read_term_frequencies
from ..counting.totals import count_documents
from .word_lists import Vocabulary

_TERM_BATCH_SIZE = 1 << 15


class VocabularyLimits(NamedTuple):
    """The unvalidated arguments of `Index.vocabulary`. None means no limit."""

    top: int | None = None
    min_count: int | None = None
    max_count: int | None = None
    min_documents: float | None = None
    max_documents: float | None = None


def list_vocabulary(store: Store, limits: VocabularyLimits) -> Vocabulary:
    """Return the terms within `limits`. Document frequencies are counted only until `top` terms have passed."""
    top = None if limits.top is None else validate_integer("top", limits.top, 1)
    min_count, max_count = _resolve_range("count", limits.min_count, limits.max_count, None)
    min_documents, max_documents = _resolve_range(
        "documents", limits.min_documents, limits.max_documents, count_documents(store)
    )
    # All terms in byte order. A term's id is its index in `terms.counts`.
    terms = read_term_frequencies(store)
    # A term's count is at least its document frequency.
    term_ids = np.flatnonzero((terms.counts >= max(min_count, min_documents)) & (terms.counts <= max_count))
    has_document_limits = min_documents > 1 or max_documents < math.inf
    term_ids = term_ids[argsort_top(terms.counts[term_ids], None if has_document_limits else top)]

    frequencies = np.zeros(len(term_ids), np.int64)
    is_kept = np.zeros(len(term_ids), bool)
    for batch in split_range(len(term_ids), _TERM_BATCH_SIZE):
        frequencies[batch] = count_document_frequencies(store, terms.select_terms(term_ids[batch]))
        is_kept[batch] = (frequencies[batch] >= min_documents) & (frequencies[batch] <= max_documents)
        if top and np.count_nonzero(is_kept) >= top:
            break
    term_ids = term_ids[is_kept][:top]
    notes = []
    if not store.has_positions:
        notes.append(f"The index has no {store.missing_data}, so a word's count is its document frequency.")
    words = decode_terms(terms.select_terms(term_ids))
    identity = IndexIdentity.from_store(store)
    return Vocabulary(words, terms.counts[term_ids], frequencies[is_kept][:top], identity, get_analysis(store), notes)


def argsort_top(counts: Int64Array, top: int | None) -> Int64Array:
    """Return the indices of the `top` largest `counts`, in descending order. The sort is stable."""
    threshold = np.partition(counts, -top)[-top] if top and top < len(counts) else 0
    indices = np.flatnonzero(counts >= threshold)
    return indices[np.argsort(-counts[indices], kind="stable")[:top]]


def split_range(length: int, step: int) -> list[slice]:
    """Split `range(length)` into consecutive slices of at most `step` items."""
    return [slice(start, min(start + step, length)) for start in range(0, length, step)]


def decode_terms(terms: PackedTerms) -> list[str]:
    """Return `terms` as users write them. In a corpus of token lists, a term can contain a space."""
    # The index stores a space within a term as the character `INNER_SPACE`.
    return [term.decode(errors="replace").replace(INNER_SPACE, " ") for term in terms]


def encode_words(words: list[str]) -> list[Phrase]:
    """Invert `decode_terms`, for words that came from the index and must not be analyzed again."""
    return [(word.replace(" ", INNER_SPACE),) for word in words]


def _resolve_range(name: str, minimum: float | None, maximum: float | None, total: int | None) -> tuple[float, float]:
    """Validate `min_NAME` and `max_NAME`. With a `total`, a float is a fraction of it, like scikit-learn's `max_df`."""

    def resolve_limit(parameter: str, limit: float) -> float:
        if total is None or isinstance(limit, Integral) or not isinstance(limit, Real):
            return validate_integer(parameter, limit, 0)
        if not 0 <= float(limit) <= 1:
            raise InputError(f"{parameter} must be an integer, or a fraction from 0.0 to 1.0, not {limit!r}.")
        return round(float(limit) * total, 6)

    lower = 0 if minimum is None else resolve_limit(f"min_{name}", minimum)
    upper = math.inf if maximum is None else resolve_limit(f"max_{name}", maximum)
    if lower > upper:
        raise InputError(f"min_{name} ({minimum}) is above max_{name} ({maximum}), so no word can be within both.")
    return lower, upper
