"""Decide which rows compete, which of them leads, and whether the lead is fair and significant.

A row of the results table has a key, with fields such as `model` and `k`, and a `RunValue` for each training seed. Rows
compete if they are compared for the best value. A `RunValue` has the metric's `value`, and a `penalized` value without
any gain from defective topics, such as those with unknown words.
"""

import math
import statistics
from collections.abc import Iterable, Mapping, Sequence

import numpy as np

from index_builder.errors import make_unknown_name_error

from .evaluator import RunValue
from .runs import Key, find_varying_fields

SIGNIFICANCE_LEVEL = 0.05
MIN_SEEDS = 3
UNFAIR_LEAD = "it may owe its lead to topics that are NaN or short, or have unknown, rare or repeated words"
# Scores depend on these fields for every model, so rows that differ in one compete only with `across`.
_CONDITION_FIELDS = ("k", "corpus", "data", "dataset", "lang", "language")


def select_competing_fields(keys: Sequence[Key], across: Iterable[str] | None) -> list[str]:
    """Return the fields in which competing rows may differ: `across`, or else those that identify a model."""
    if across is not None:
        fields = list(across)
        for field in fields:
            if field not in keys[0]:
                raise make_unknown_name_error("field", field, keys[0])
        return fields
    varying_fields = [field for field in find_varying_fields(keys) if field.lower() not in _CONDITION_FIELDS]
    text_fields = [field for field in varying_fields if any(isinstance(key[field], str) for key in keys)]
    candidates = [field for field in varying_fields if field.lower() == "model"] or text_fields or varying_fields
    if len(candidates) != 1:
        return []
    (model_field,) = candidates
    models = {key[model_field] for key in keys}
    # A field with one value, which some models have and the others lack, is a hyperparameter such as LDA's alpha.
    hyperparameters = [
        field
        for field in varying_fields
        if len({(key[model_field], key[field]) for key in keys}) == len(models)
        and len({key[field] for key in keys} - {None}) == 1
    ]
    return list(dict.fromkeys([model_field, *hyperparameters]))


def group_competing_rows(keys: Sequence[Key], fields: Sequence[str], topic_counts: Sequence[float]) -> list[list[int]]:
    """Group the indices of rows that differ only in `fields` and have similar `topic_counts`."""
    rows_by_condition: dict[tuple[object, ...], list[int]] = {}
    for row, key in enumerate(keys):
        rows_by_condition.setdefault(tuple(key[field] for field in key if field not in fields), []).append(row)
    groups: list[list[int]] = []
    for rows in rows_by_condition.values():
        while rows:
            min_count = min(topic_counts[row] for row in rows)
            groups.append([row for row in rows if is_similar_size(topic_counts[row], min_count)])
            rows = [row for row in rows if row not in groups[-1]]
    return groups


def is_similar_size(topic_count: float, other_count: float) -> bool:
    """Whether two topic counts are within 10%. A model that is asked for K topics may give fewer, as BERTopic does."""
    return math.isclose(topic_count, other_count, rel_tol=0.1)


def find_leaders[K](samples: Mapping[K, Sequence[RunValue]]) -> dict[K, bool]:
    """Map the key of each sample with the highest mean to whether it also leads on the penalized values.

    This is the one rule for a fair lead. There is no leader if all means that are not NaN are equal.
    """
    penalized_leaders = _find_maxima(samples, "penalized")
    return {leader: leader in penalized_leaders for leader in _find_maxima(samples, "value")}


def _find_maxima[K](samples: Mapping[K, Sequence[RunValue]], attribute: str) -> list[K]:
    means = {key: statistics.fmean(getattr(run, attribute) for run in sample) for key, sample in samples.items()}
    defined = [mean for mean in means.values() if not math.isnan(mean)]
    maximum = max(defined, default=math.nan)
    maxima = [key for key, mean in means.items() if math.isclose(mean, maximum, rel_tol=1e-12)]
    return maxima if len(maxima) < len(defined) else []


def compute_lead_p_value(samples: Sequence[Sequence[float]]) -> float:
    """Return the largest p-value of the first sample against another, with Holm's (1979) correction."""
    leader, *rivals = samples
    p_values = np.sort([compute_welch_p_value(leader, rival) for rival in rivals])
    return float(np.max(p_values * np.arange(len(p_values), 0, -1)).clip(max=1))


def compute_welch_p_value(first: Sequence[float], second: Sequence[float]) -> float:
    """Return the two-sided p-value of Welch's t-test (Biometrika, 1947), or NaN if neither sample varies."""
    if not (np.ptp(first) > 1e-12 or np.ptp(second) > 1e-12):
        return math.nan
    # `scipy.stats.ttest_ind` gives the same value, but is much slower to import and warns of a constant sample.
    from scipy.special import stdtr

    sizes = np.array([len(first), len(second)])
    squared_errors = [np.var(first, ddof=1), np.var(second, ddof=1)] / sizes
    degrees_of_freedom = squared_errors.sum() ** 2 / (squared_errors**2 / (sizes - 1)).sum()
    t_statistic = abs(np.mean(first) - np.mean(second)) / math.sqrt(squared_errors.sum())
    return 2 * stdtr(degrees_of_freedom, -t_statistic)
