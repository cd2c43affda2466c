"""Bootstrap intervals over a model's topics, and the test of whether one model leads the others."""

import math
from collections.abc import Mapping
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ...rendering.messages import join_names
from .evaluator import RunValue
from .ranking import UNFAIR_LEAD, find_leaders

RESAMPLE_COUNT = 2000
CONFIDENCE = 0.95
# With fewer topics, a bootstrap interval is far too narrow.
MIN_TOPICS = 5
# The number of values drawn at a time, which bounds memory.
_BATCH_SIZE = 1 << 20

Interval = tuple[float, float]


class Lead(NamedTuple):
    """The model with the highest mean under one measure, and its margin.

    Attributes:
        model: The leader's name.
        caveat: The reason why it is not clearly better than all others, or None if it is.
        runner_up: The model with the second highest mean.
        difference: The leader's mean minus the runner-up's.
        interval: The 95% bootstrap interval of `difference`.
    """

    model: str
    caveat: str | None
    runner_up: str
    difference: float
    interval: Interval


def find_lead(
    means: Mapping[str, RunValue],
    samples: Mapping[str, NDArray[np.float64]],
    intervals: Mapping[str, Interval],
    seed: int,
) -> Lead | None:
    """Return the lead, or None if the highest mean is tied. The mappings are by model; `samples` has the topic scores.

    Each of `means` has a `value`, and a `penalized` value without any gain from defective topics, such as those that
    are NaN or repeat a word. A lead is fair if it holds for both values. It is clear if the leader's interval is also
    above all others, both before and after each model's interval is lowered by the difference of its two values.
    """
    # Maps each model with the highest mean to whether its lead is fair. `UNFAIR_LEAD` is the caveat's text if not.
    leaders = find_leaders({name: [mean] for name, mean in means.items()})
    if len(leaders) != 1:
        return None
    ((leader, is_fair),) = leaders.items()
    rivals = [name for name in means if name != leader]
    margins = {name: intervals[leader][0] - intervals[name][1] for name in rivals}
    penalties = {name: mean.value - mean.penalized for name, mean in means.items()}

    caveat = None
    if not is_fair:
        caveat = UNFAIR_LEAD
    elif any(np.count_nonzero(~np.isnan(sample)) < MIN_TOPICS for sample in samples.values()):
        caveat = f"it takes {MIN_TOPICS} topics in each model to tell"
    elif overlapping := [name for name in rivals if margins[name] <= 0]:
        caveat = f"its interval overlaps that of {join_names(overlapping)}"
    elif any(margins[name] <= penalties[leader] - penalties[name] for name in rivals):
        caveat = UNFAIR_LEAD
    runner_up = max(rivals, key=lambda name: np.nan_to_num(means[name].value, nan=-math.inf))
    interval = compute_bootstrap_interval(samples[leader], seed, baseline=samples[runner_up])
    return Lead(leader, caveat, runner_up, means[leader].value - means[runner_up].value, interval)


def compute_bootstrap_interval(
    values: NDArray[np.float64], seed: int, baseline: NDArray[np.float64] | None = None
) -> Interval:
    """Return the percentile interval of the mean, or of its difference from the independent sample `baseline`.

    Each call starts from `seed`, so other models do not affect it.
    """
    generator = np.random.default_rng(seed)
    estimates = _resample_means(values, generator)
    if baseline is not None:
        estimates -= _resample_means(baseline, generator)
    low, high = np.quantile(estimates, [(1 - CONFIDENCE) / 2, (1 + CONFIDENCE) / 2]).tolist()
    return low, high


def _resample_means(values: NDArray[np.float64], generator: np.random.Generator) -> NDArray[np.float64]:
    """Return the means of `RESAMPLE_COUNT` bootstrap resamples. They are NaN with fewer than two defined values."""
    values = values[~np.isnan(values)]
    means = np.full(RESAMPLE_COUNT, np.nan)
    if len(values) > 1:
        for batch in np.array_split(means, math.ceil(RESAMPLE_COUNT * len(values) / _BATCH_SIZE)):
            batch[:] = generator.choice(values, (len(batch), len(values))).mean(axis=1)
    return means
