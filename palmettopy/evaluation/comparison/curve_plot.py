"""Plot a `ResultsTable`: each metric against a numeric field such as K, and coherence against diversity."""

import itertools
import math
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from ...rendering.plots import create_panels, label_rows, shorten_label
from .columns import Column
from .rows import Row

# Okabe and Ito's color-blind-safe palette. With the markers, it gives 56 distinct styles.
_COLORS = ("#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#000000")
_MARKERS = "osD^vP<X"
_MAX_TICKS = 8
_LEGEND_COLUMNS = 3


class _Series(NamedTuple):
    """The rows of one line, their x values, and its Matplotlib style. `x` is NaN where a key has no number."""

    rows: Sequence[Row]
    x: Any
    style: dict[str, Any]

    def get_means_and_sds(self, label: str) -> Any:
        """Return an array of shape (2, rows) for the column `label`."""
        return np.array([(row.values[label].mean, row.values[label].sd) for row in self.rows]).T


def draw_results(
    figure: Figure, rows_by_name: Mapping[str, Sequence[Row]], columns: Sequence[Column], x_field: str, caption: str
) -> None:
    """Draw a line for each entry of `rows_by_name`, or a dot if `x_field` is empty."""
    names = list(map(shorten_label, rows_by_name))
    all_series = [
        _Series(rows, np.array([row.get_number(x_field) for row in rows]), {"color": color, "marker": marker})
        for rows, color, marker in zip(rows_by_name.values(), itertools.cycle(_COLORS), itertools.cycle(_MARKERS))
    ]
    # A column is a metric on one index. A `Row` is a model with its settings, such as K, and `row.values` has its mean
    # and standard deviation over seeds, by column label.
    labels = [column.label for column in columns]
    diversities = [column.label for column in columns if column.metric.family == "diversity"]
    coherences = [column.label for column in columns if column.metric.family == "coherence" and diversities]
    caption = f"Bands and bars: one standard deviation. {caption}"
    height = max(2.4, 0 if x_field else 0.22 * len(names))
    panels = create_panels(figure, labels + coherences, caption, max_columns=3, height=height, width=3)

    for axes, label in zip(panels, labels, strict=False):
        if x_field:
            _draw_curves(axes, all_series, label)
            axes.set_xlabel(shorten_label(x_field))
        else:
            for row, series in enumerate(all_series):
                means, sds = series.get_means_and_sds(label)
                axes.errorbar(means, [row], xerr=np.nan_to_num(sds), **series.style)
            label_rows(axes, names)
    for axes, label in zip(panels[len(labels) :], coherences, strict=True):
        _draw_tradeoff(axes, all_series, diversities[0], label)
    if any(names):
        handles = [Line2D([], [], **series.style) for series in all_series]
        figure.legend(handles, names, loc="outside upper center", ncols=_LEGEND_COLUMNS, frameon=False)
        figure.set_figheight(figure.get_figheight() + 0.2 * math.ceil(len(names) / _LEGEND_COLUMNS))


def _draw_curves(axes: Axes, all_series: Sequence[_Series], label: str) -> None:
    """Draw the column `label`. A row without an x value, such as HDP's, is a dashed horizontal line."""
    for series in all_series:
        means, sds = series.get_means_and_sds(label)
        color = series.style["color"]
        # A band needs two adjacent points, so each point also gets an error bar.
        axes.fill_between(series.x, means - sds, means + sds, color=color, alpha=0.15, linewidth=0)
        axes.errorbar(series.x, means, np.nan_to_num(sds), elinewidth=0.7, **series.style)
        for index in np.flatnonzero(np.isnan(series.x)):
            axes.axhline(means[index], color=color, linestyle="--")
            axes.axhspan(means[index] - sds[index], means[index] + sds[index], color=color, alpha=0.15, linewidth=0)
    ticks = sorted({x for series in all_series for x in series.x if not math.isnan(x)})
    # Values such as 10, 20, 50, 100 are spaced more evenly on a logarithmic axis.
    if ticks[0] > 0 and np.median(ticks) < 0.8 * np.mean(ticks):
        axes.set_xscale("log")
        axes.minorticks_off()
    ticks = ticks[:: math.ceil(len(ticks) / _MAX_TICKS)]
    axes.set_xticks(ticks, [f"{tick:g}" for tick in ticks])


def _draw_tradeoff(axes: Axes, all_series: Sequence[_Series], diversity_label: str, coherence_label: str) -> None:
    """Draw coherence against diversity, and annotate both ends of each line with their x values."""
    axes.set(title=f"{axes.get_title()} against diversity", xlabel=shorten_label(diversity_label))
    axes.margins(0.1)
    # Similar models have nearby points, so each model's annotations go to another corner.
    for series, offset in zip(all_series, itertools.cycle([(5, 5), (-14, 5), (5, -11), (-14, -11)])):
        diversity, diversity_sds = series.get_means_and_sds(diversity_label)
        coherence, coherence_sds = series.get_means_and_sds(coherence_label)
        axes.errorbar(diversity, coherence, np.nan_to_num(coherence_sds), np.nan_to_num(diversity_sds), **series.style)
        for end in {0, len(series.x) - 1}:
            if not math.isnan(x := series.x[end]):
                point = (diversity[end], coherence[end])
                axes.annotate(f"{x:g}", point, offset, textcoords="offset points", color=series.style["color"])
