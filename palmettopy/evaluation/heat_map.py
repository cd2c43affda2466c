"""Plot an explanation: a heat map of the pair values, beside the change in score without each word."""

import textwrap
from collections.abc import Sequence

import numpy as np
from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.colors import CenteredNorm
from matplotlib.figure import Figure
from numpy.typing import NDArray

from ..rendering.plots import GREY, RED, label_rows, mark_undefined, set_size_and_caption, shorten_label
from ..rendering.table import escape_controls

_MAX_ANNOTATED_WORDS = 15


def create_axes(figure: Figure, words: Sequence[str], title: str, caption: str) -> list[Axes]:
    """Return the axes of the heat map and of the bar chart. The figure grows with `words`, so labels stay legible."""
    side = max(3.0, 0.2 * len(words), min(0.45 * len(words), 6.5))
    set_size_and_caption(figure, side + 5, side + 2, caption)
    figure.suptitle(textwrap.fill(escape_controls(title), 90, max_lines=3), x=0.01, ha="left")
    labels = [shorten_label(word, 28) for word in words]
    pair_axes, change_axes = figure.subplots(ncols=2, width_ratios=[side, 1.8])
    angle = 45 if len(words) <= _MAX_ANNOTATED_WORDS else 90
    pair_axes.set_xticks(range(len(words)), labels, rotation=angle, rotation_mode="xtick")
    pair_axes.grid(visible=False)
    for axes in (pair_axes, change_axes):
        label_rows(axes, labels)
    return figure.axes


def draw_pairs(
    axes: Axes, values: NDArray[np.float64], texts: Sequence[Sequence[str]], is_hatched: NDArray[np.bool_]
) -> None:
    """Draw `values` with a diverging color map. The three arguments have shape (words, words)."""
    # The diagonal has the most extreme values, which would dominate the color scale.
    is_diagonal = np.eye(len(values), dtype=bool)
    values = np.ma.masked_invalid(np.where(is_diagonal, np.nan, values))
    limit = np.abs(values.compressed()).max(initial=0) or 1
    colors = colormaps["RdBu"].with_extremes(bad="#d9d9d9")
    image = axes.imshow(values, colors, CenteredNorm(halfrange=limit), aspect="auto", interpolation="none")
    axes.figure.colorbar(image)
    hatching = np.ma.masked_where(~is_hatched | is_diagonal, is_hatched)
    edges = np.arange(len(values) + 1) - 0.5
    axes.pcolor(edges, edges, hatching, hatch="//", facecolor="none", edgecolor="#00000050", linewidth=0)
    if len(values) <= _MAX_ANNOTATED_WORDS:
        for (row, column), value in np.ndenumerate(values):
            color = "white" if abs(value) > 0.6 * limit else "black"
            axes.text(column, row, texts[row][column], ha="center", va="center", fontsize=7.5, color=color)


def draw_changes(axes: Axes, changes: NDArray[np.float64], weakest: int | None, measure: str) -> None:
    """Draw a bar for each word's change in `measure`. The bar at the index `weakest` is red."""
    colors = [RED if row == weakest else GREY for row in range(len(changes))]
    axes.barh(range(len(changes)), np.nan_to_num(changes, posinf=0, neginf=0), color=colors, height=0.6)
    mark_undefined(axes, changes.tolist())
    axes.locator_params(axis="x", nbins=3)
    axes.set_xlabel(f"change in {shorten_label(measure, 20)}\nwithout the row's word")
