"""Fit a sliding window to the document lengths of an index.

The chance of co-occurrence, P(a)·P(b), assumes windows of equal size. A document shorter than the window is one smaller
window, and independent words then co-occur mean(s²) / mean(s)² times as often as expected, where s is a window's size.
That ratio is the dispersion. It is 1 if all sizes are equal.
"""

import weakref

from index_builder.stores.protocol import Store

# With these limits, independent words score at most 0.42 in C_V (chance: 0.31) and 0.25 in c_r (chance: 0.12).
MAX_DISPERSION = 1.05
MAX_C_R_DISPERSION = 1.02

_window_cache: weakref.WeakKeyDictionary[Store, dict[tuple[int, float], int]] = weakref.WeakKeyDictionary()


def fit_window(store: Store, max_window: int, max_dispersion: float) -> int:
    """Return the largest window from 2 to `max_window` within `max_dispersion`, or else the least dispersed one."""
    cache = _window_cache.setdefault(store, {})
    key = (max_window, max_dispersion)
    if key not in cache:
        cache[key] = _search_window(store, max_window, max_dispersion)
    return cache[key]


def _search_window(store: Store, max_window: int, max_dispersion: float) -> int:
    # The histogram has a row of (length in tokens, number of documents) for each document length.
    lengths, document_counts = store.histogram.T.astype(float)
    dispersions = {}
    for window in range(max_window, 1, -1):
        sizes = lengths.clip(max=window)
        window_counts = document_counts * (lengths - sizes + 1)
        size_sum = window_counts @ sizes
        dispersions[window] = window_counts.sum() * (window_counts @ sizes**2) / size_sum**2 if size_sum else 1
        if dispersions[window] <= max_dispersion:
            return window
    return min(dispersions, key=dispersions.__getitem__)
