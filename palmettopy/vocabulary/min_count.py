"""Detect that Java Palmetto's minimum count has set many joint counts to 0."""

import numpy as np

from index_builder.jit import Int64Matrix
from index_builder.stores.protocol import Store

from ..coherence.notes import MAX_CUT_PAIR_FRACTION, describe_java_min_count
from ..coherence.options import Options


class MinCountMonitor:
    """Tracks the fraction of co-occurring pairs that are below the default minimum count. `options` has one measure.

    Most pairs of a vocabulary never co-occur, so those are not in the denominator.
    """

    def __init__(self, store: Store, options: Options) -> None:
        ((self._label, measure),) = options.resolve_measures(store).items()
        self._store = store
        self._options = options
        # The minimum count is the threshold below which a count becomes 0. `measure` has its resolved value, and
        # `options.measures` has None unless the user set it. A threshold that the user set gets no warning.
        self._min_count = measure.min_count if options.measures[self._label].min_count is None else 0
        # Lists, because appending is thread-safe.
        self._nonzero_counts: list[np.intp] = []
        self._kept_counts: list[np.intp] = []

    def record_counts(self, joint_counts: Int64Matrix) -> None:
        """Record a block of joint counts. Any thread may call this."""
        if self._min_count:
            self._nonzero_counts.append(np.count_nonzero(joint_counts))
            self._kept_counts.append(np.count_nonzero(joint_counts >= self._min_count))

    def list_warnings(self) -> list[str]:
        """Return a warning if the minimum count cut more than `MAX_CUT_PAIR_FRACTION` of the recorded pairs."""
        nonzero_count = sum(self._nonzero_counts)
        if nonzero_count - sum(self._kept_counts) > MAX_CUT_PAIR_FRACTION * nonzero_count:
            # This is empty in palmettopy's own mode, and on an index that is large enough for Java's minimum.
            return describe_java_min_count(self._store, [self._label], self._options)
        return []
